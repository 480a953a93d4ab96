import { h } from "./dom.js";

export async function conflictsPage() {
  return h("section");
}
