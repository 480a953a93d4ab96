import { h } from "./dom.js";

export async function staffListPage() {
  return h("section");
}
