// What kiosks that were out of touch have left to settle.

import { call, isAdministrator } from "./api.js";
import { actions, button, confirmed, fill, h, sentence, toast } from "./dom.js";
import { mergePair } from "./merging.js";

const HEADINGS = {
  same_eye: "One eye under two names",
  same_card: "One card on two people",
  same_number: "One employee number on two people",
  same_name: "Namesakes",
  rules: "Rules edited in two places",
  suspended_here: "Suspended on this device alone",
  distrusted: "Known to this device alone",
};
const ADVICE = {
  same_eye: "Merge them if they are one person. Otherwise open the wrong one, and erase them.",
  same_name: "Merge them if they are one person. Otherwise open one, and change their name.",
  suspended_here: "Open them to resume them.",
};
const SHARED = { same_card: "card", same_number: "number" };

export async function conflictsPage() {
  const [site, list] = [await call("GET", "site"), h("div")];
  const editable = site.fleet_role !== "door";

  // `action` resolves to whether it changed anything.
  const settling = (label, action, style) => button(label, async () => (await action()) && show(), style);

  async function clear(key, person) {
    if (!(await confirmed(`Remove the ${key} of ${person.name}?`, "Remove"))) return false;
    await call("PATCH", `people/${person.id}`, { [key]: null });
    toast("Settled");
    return true;
  }

  async function settle(id, take) {
    await call("POST", `conflicts/${id}/settle`, { take });
    toast("Settled");
    return true;
  }

  function card({ kind, problem, fix, id, ids, people: names, versions }) {
    const people = ids.map((id, at) => ({ id, name: names[at] }));
    const key = SHARED[kind];
    const ways = [
      people.map(({ id, name }) => h("a.tab", { href: `#people/${id}` }, `Open ${name}`)),
      editable && key && people.map((person) => settling(`Remove the ${key} of ${person.name}`, () => clear(key, person))),
      editable && isAdministrator() && [
        people.length > 1 && settling("Merge", () => mergePair(...people.slice(0, 2)), "primary"),
        Object.keys(versions).map((kiosk) => settling(`Use the version of ${kiosk}`, () => settle(id, kiosk))),
        id && settling("Keep what holds", () => settle(id, null), "primary"),
      ],
    ];
    const others = !isAdministrator() && ["same_eye", "rules"].includes(kind) && "An administrator settles this.";
    const advice = kind === "distrusted" ? `To pass it on: ${fix}.` : others || ADVICE[kind];
    return h("article.conflict", {}, h("h2", {}, HEADINGS[kind]), h("p", {}, `${sentence(problem)}.`), advice && h("p.quiet", {}, advice), actions(ways));
  }

  async function show() {
    const found = await call("GET", "conflicts");
    const more = found.length - 50;
    fill(list, found.slice(0, 50).map(card), more > 0 && h("p", {}, `${more} more come after these.`), !found.length && h("p.banner.good", {}, "There are no conflicts."));
  }

  await show();
  const heading = h("div.heading", {}, h("a.tab", { href: "#people?back=1" }, "Back"), h("h1", {}, "Conflicts"));
  return h("section", {}, heading, !editable && h("p.quiet", {}, "Most of these are settled at a kiosk."), list);
}
