import { call, poll } from "./api.js";
import { fill, h } from "./dom.js";

// Says, for as long as it is so, which doors have not confirmed what was taken from this person.
export function reach(signal, person) {
  const element = h("div");
  const show = (text) => fill(element, text && h("p.banner.warn", {}, text));
  const refresh = async () => {
    const doors = await call("GET", `revocations/${person}`);
    show(doors.length > 0 && `May still get in at: ${doors.join(", ")}. ${doors.length > 1 ? "They have" : "It has"} not confirmed the change`);
  };
  poll(signal, 1000, refresh, () => show("It is unknown which doors have the latest change"));
  return element;
}

export async function doorsPage() {
  return h("section");
}
