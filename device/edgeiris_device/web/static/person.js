// One person's page.

import { accessFields, changesIn, hasPassed, valuesOf } from "./access-fields.js";
import { call, isAdministrator, query, request } from "./api.js";
import { dateField, timeField, today } from "./dates.js";
import { actions, badge, button, choose, confirmed, download, fill, form, h, row, sentence, submit, table, toast, when, zone } from "./dom.js";
import { reach } from "./doors.js";
import { edited, guarded, leaveFor, settleEdits } from "./leaving.js";
import { mergeWithAnother } from "./merging.js";
import { imagesOf, standing } from "./standing.js";

const LIST = "people?back=1";
const VERDICTS = { true: ["Yes", "good"], false: ["No", "bad"], null: ["Perhaps", "warn"] };

function wouldTheyEnter(path) {
  const answers = h("div");
  async function ask(data) {
    const [day, time] = [data.get("day"), data.get("time")];
    const at = (day || time) && `${day || today()}T${time || when(Date.now()).slice(11, 16)}`;
    const entry = await call("GET", `${path}/entry?${query({ at })}`);
    const rows = entry.doors.map(({ door, admitted, text }) => [
      sentence(door),
      badge(...VERDICTS[admitted]),
      sentence(text.replace(/^(no, as |yes\.? ?)/, "")),
    ]);
    fill(answers, h("p.quiet", {}, `At ${when(entry.time).slice(0, 16)} (${zone()}), as their details are saved:`), table(["Door", "Let in", "Why"], rows));
    answers.scrollIntoView({ block: "nearest" });
  }
  const fields = row(dateField("Day", "day", { placeholder: "today" }), timeField(`Time (${zone()})`, "time", { placeholder: "now" }), submit("Ask"));
  return [h("h2", {}, "Would they get in?"), form(ask, fields), answers];
}

// Resolves to "erase", "suspend" or null.
async function askToErase(path, person) {
  const { past_entries: count } = await call("GET", `${path}/erasure`);
  const entries = count === 1 ? "Their 1 past entry stays" : `Their ${count.toLocaleString()} past entries stay`;
  const question = [
    `Erase ${person.name}, with every image of their eyes? This cannot be undone.`,
    count ? `${entries} in the log, but with no name.` : "The log here has no past entry of theirs. Any that arrives will have no name.",
    ...person.same_eye_as.map((name) => `${name} has the same eye, and will be suspended until you resume them.`),
    person.suspended ? "They are suspended already, which shuts them out and keeps their name." : "Suspending them shuts them out too, and keeps their name.",
  ];
  return choose(question, { ...(!person.suspended && { suspend: "Suspend instead" }), erase: ["Erase", "danger"] });
}

export async function personPage(signal, id) {
  const path = `people/${encodeURIComponent(id)}`;
  const [site, first] = await Promise.all([call("GET", "site"), call("GET", path)]);
  const editable = site.fleet_role !== "door";
  const [top, details, reached] = [h("div"), h("div"), h("div")];
  let [person, editing, base] = [first]; // `base` is the person whom the form was filled from

  async function save(data) {
    const changes = changesIn(data, base);
    if (!Object.keys(changes).length) return toast("There was nothing to save");
    const ends = hasPassed(changes.valid_until);
    const question = `${changes.valid_until} has passed. With that last day, ${person.name} is shut out at once.`;
    if (ends && !(await confirmed(question, "Shut them out"))) throw new Error("nothing was saved");
    show(await call("PATCH", path, { ...changes, version: base.version }));
    toast(ends ? "Saved: their access has ended" : "Saved", ends);
  }

  // It asks nothing first, and leaves what was typed as it is.
  async function suspend(suspended) {
    const changed = await call("PATCH", path, { suspended, version: base.version });
    const typing = edited(editing);
    if (typing && JSON.stringify(valuesOf(changed)) === JSON.stringify(valuesOf(base))) base = changed;
    (typing ? showTop : show)(changed);
    toast((suspended ? "Suspended" : "Resumed") + (typing ? ". Your other changes are not saved yet" : ""));
  }

  async function erase() {
    const answer = await askToErase(path, person);
    if (answer === "suspend") await suspend(true);
    if (answer !== "erase") return;
    await call("DELETE", path);
    toast("Erased");
    leaveFor(LIST);
  }

  async function merge() {
    const merged = (await settleEdits()) && (await mergeWithAnother(person));
    if (merged?.id === id) show(merged);
    else if (merged) leaveFor(`people/${merged.id}`);
  }

  function showTop(shown) {
    person = shown;
    const [suspended, where] = editable ? [person.suspended, ""] : [person.suspended_here, " at this door"];
    const twins = person.same_eye_as.join(" and ");
    fill(
      top,
      h(
        "div.heading",
        {},
        h("a.tab", { href: `#${LIST}` }, "Back"),
        h("h1", {}, person.name, " ", standing(person)),
        button((suspended ? "Resume" : "Suspend") + where, () => suspend(!suspended)),
      ),
      twins && h("p.banner.warn", {}, `An eye of theirs is also enrolled as ${twins}. `, h("a", { href: "#conflicts" }, "Settle this")),
      reached,
    );
  }

  function show(shown) {
    showTop((base = shown));
    const consent = person.consent ? `recorded ${when(person.consent.time)} (${zone()}) by ${person.consent.by}` : "not recorded";
    const mayErase = editable && isAdministrator();
    editing = form(
      save,
      h("fieldset.bare", { disabled: !editable }, accessFields(site, person)),
      h("p.quiet", {}, `Images: ${imagesOf(person)}. Consent: ${consent}.`),
      actions(
        mayErase && [button("Erase", erase, "danger"), button("Merge", merge)],
        isAdministrator() && button("Export", async () => download(await request("POST", `${path}/export`), `${id}.zip`)),
        editable && h("a.tab", { href: `#enrol/${id}` }, Object.keys(person.eyes).length ? "Add or replace eyes" : "Capture eyes"),
        editable && submit("Save"),
      ),
    );
    fill(details, guarded(editing));
  }

  show(first);
  if (site.fleet_role === "kiosk") fill(reached, reach(signal, id));
  const log = isAdministrator() && actions(h("a", { href: `#audit?person=${id}` }, "Their entries and changes"));
  return h("section.person", {}, top, details, wouldTheyEnter(path), log);
}
