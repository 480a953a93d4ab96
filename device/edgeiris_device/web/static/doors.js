import { h } from "./dom.js";

export async function doorsPage() {
  return h("section");
}
