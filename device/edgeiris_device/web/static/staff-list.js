// Importing the staff list: choose a file, say what it cannot, see what would change, and apply that.

import { call } from "./api.js";
import { actions, badge, button, choice, field, fill, form, h, row, sentence, submit, table } from "./dom.js";

const LARGEST = 8 << 20; // bytes
const ROWS_AT_ONCE = 50;
const MEANINGS = {
  "": "Choose…",
  aside: "Not used",
  name: "Whole name",
  first_name: "First name",
  surname: "Surname",
  employee_number: "Employee number",
  groups: "Groups",
  card: "Badge or card",
  valid_from: "First day",
  valid_until: "Last day",
  status: "Status, in words",
  active: "Active, yes or no",
  suspended: "Suspended, yes or no",
};
const ENCODINGS = {
  "utf-8-sig": "UTF-8",
  cp1252: "Windows, Western",
  cp1250: "Windows, Central Europe",
  cp1251: "Windows, Cyrillic",
  "utf-16": "Unicode text (UTF-16)",
  mac_roman: "Old Macintosh",
};
// In the order in which they need a look: each one's words before it is applied, its words after, and its tone.
const OUTCOMES = {
  failed: ["cannot be used", "not used", "bad"],
  suspended: ["to suspend", "suspended", "warn"],
  updated: ["to change", "changed", "plain"],
  added: ["to add", "added", "good"],
  unchanged: ["unchanged", "unchanged", "plain"],
};
const GIVING_BACK = {
  groups: "Give the groups that the list adds",
  dates: "Give the longer dates that it has",
  card: "Give the new badges that it has",
  suspended: "Resume those whom it calls active",
  erased: "Bring back people and names that were erased or given up",
};

const count = (number) => number.toLocaleString("en");
const people = (number) => `${count(number)} ${number === 1 ? "person" : "people"}`;

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read; choose it again`));
    reader.readAsDataURL(file);
  });
}

function changing(element, act) {
  element.onchange = ({ target }) => act(target.type === "checkbox" ? target.checked : target.value);
  return element;
}

const tickBox = (text, checked, act) => changing(h("label.chip", {}, h("input", { type: "checkbox", checked }), text), act);

function rowsOf(changes, applied) {
  const order = Object.keys(OUTCOMES);
  const urgency = (own) => (own.withheld.length && own.status !== "suspended" ? 1.5 : order.indexOf(own.status));
  const rows = [...changes.rows].sort((one, other) => urgency(one) - urgency(other));
  const cells = ({ row, person, status, notes, withheld }) => [
    row,
    person,
    badge(OUTCOMES[status][Number(applied)], OUTCOMES[status][2]),
    [sentence(notes.join("; ")), withheld.map((text) => h("div.withheld", {}, sentence(text)))],
  ];
  const element = h("div.listed");
  function show(most) {
    const more = rows.length > most && button(`Show more of the other ${count(rows.length - most)}`, () => show(most * 4));
    const shown = table(["Row", "Name", "", "Details"], rows.slice(0, most).map(cells), "The list changes nobody.");
    return fill(element, shown, more && actions(more));
  }
  return show(ROWS_AT_ONCE);
}

function totals({ counts }, applied) {
  const each = Object.entries(OUTCOMES).filter(([status]) => counts[status]);
  return h("p.totals", {}, each.map(([status, words]) => badge(`${count(counts[status])} ${words[Number(applied)]}`, words[2])));
}

function columnsOf(changes, given, change) {
  const cells = ({ heading, meaning, example }) => {
    const chosen = choice("", "meaning", MEANINGS, meaning ?? "");
    chosen.querySelector("select").ariaLabel = heading;
    const map = (value) => value && change({ columns: { ...given.columns, [heading]: value === "aside" ? null : value } });
    return [heading, h("span.quiet", {}, example), changing(chosen, map)];
  };
  const unused = changes.columns.filter(({ meaning }) => meaning === "aside").map(({ heading }) => heading);
  const summary = `Columns${changes.remembered ? ", as last time" : ""}${unused.length ? `. Not used: ${unused.join(", ")}` : ""}`;
  return h("details", { open: Boolean(changes.questions.columns) }, h("summary", {}, summary), table(["Heading", "First row", "Holds"], changes.columns.map(cells)));
}

// The answer to each stays on show, so that a slip can be undone.
function questionsOf(changes, given, change, sheets) {
  const { questions } = changes;
  const ask = (key, label, options, chosen = given[key]) =>
    (questions[key] || chosen) && changing(choice(label, key, { "": "Choose…", ...options }, chosen), (value) => value && change({ [key]: value }));
  const facility = form(
    (data) => change({ facility: data.get("facility").trim() }),
    row(field("The site's facility code (34:123 if the cards have 34 bits)", "facility", { value: changes.facility ?? "", required: true }), submit("Use")),
  );
  const statuses = { ...Object.fromEntries((questions.statuses ?? []).map((wording) => [wording, ""])), ...changes.statuses };
  const meanings = { "": "Choose…", active: "May come in", suspended: "Suspended" };
  return [
    ask("encoding", "The file's encoding", ENCODINGS),
    ask("sheet", "The sheet with the list", Object.fromEntries(sheets.map((name) => [name, name]))),
    ask("hidden_rows", "Hidden rows", { read: "Are part of the list", skip: "Are left out" }),
    ask("date_order", "01/02/2027 means", { dmy: "1 February (day first)", mdy: "January 2 (month first)" }, changes.date_order),
    Object.entries(statuses).map(([wording, chosen]) =>
      changing(choice(`The status “${wording}” means`, "status", meanings, chosen), (value) => value && change({ statuses: { ...given.statuses, [wording]: value } })),
    ),
    (questions.facility || given.facility) && facility,
  ];
}

function optionsOf(changes, given, change) {
  const allow = given.allow ?? [];
  const giving = (kind) => {
    const text = `${GIVING_BACK[kind]}${changes.withheld[kind] ? ` (${people(changes.withheld[kind])})` : ""}`;
    return tickBox(text, allow.includes(kind), (on) => change({ allow: on ? [...allow, kind] : allow.filter((own) => own !== kind) }));
  };
  const leavers = changes.rows.filter((own) => !own.row).length;
  return h(
    "fieldset",
    {},
    tickBox("Suspend employees who are not on this list", given.suspend_missing, (on) => change({ suspend_missing: on, leavers: 0 })),
    (changes.questions.leavers || given.leavers > 0) &&
      tickBox(`The list is whole: ${people(leavers)} have left`, given.leavers > 0, (on) => change({ leavers: on ? leavers : 0 })),
    Object.keys(GIVING_BACK).filter((kind) => changes.withheld[kind] || allow.includes(kind)).map(giving),
  );
}

export async function staffListPage() {
  const site = await call("GET", "site");
  if (site.fleet_role === "door") return h("p.quiet", {}, "This door follows the site's kiosks. Import the list on one.");
  const page = h("section.import");
  const body = h("div");
  const trouble = h("p.problem", { role: "alert" });
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.xlsm", hidden: true, onchange: take });
  let [given, sheets] = [{}, []];

  async function take() {
    const [file] = picker.files;
    if (!file) return;
    [given, sheets] = [{}, []];
    fill(body);
    try {
      if (file.size > LARGEST) throw new Error(`${file.name} is over ${LARGEST >> 20} MiB; use edgeiris import for it`);
      await change({ file_name: file.name, content: await base64Of(file) });
    } catch (error) {
      fill(trouble, sentence(error.message));
    }
    picker.value = ""; // so that the same file can be chosen again, once it is corrected
  }

  // Nothing can be pressed meanwhile, so Apply always belongs to the options that are on show.
  async function change(options, notice = "") {
    const asked = (given = { ...given, ...options });
    body.inert = true;
    fill(trouble);
    const changes = await call("POST", "staff-list/preview", asked).catch((error) => ({ error }));
    if (asked !== given) return;
    body.inert = false;
    fill(trouble, sentence(changes.error?.message ?? notice));
    if (changes.error) body.querySelector(".apply")?.remove();
    else preview(changes, asked);
  }

  function preview(changes, asked) {
    sheets = changes.questions.sheet ?? sheets;
    const planned = Object.keys(changes.counts).length > 0;
    const doing = ["added", "updated", "suspended"].reduce((sum, status) => sum + (changes.counts[status] ?? 0), 0);
    const applying = changes.code && doing > 0 && button(`Apply to ${people(doing)}`, () => apply(asked, changes.code), "primary.apply");
    fill(
      body,
      h("div.verdict", {}, h("div", {}, h("strong", {}, asked.file_name), planned && totals(changes, false)), applying),
      changes.problem && h("p.banner.warn", {}, sentence(changes.problem.replace(`${asked.file_name}: `, ""))),
      h("div.questions", {}, questionsOf(changes, asked, change, sheets)),
      changes.columns.length > 0 && columnsOf(changes, asked, change),
      planned && [optionsOf(changes, asked, change), rowsOf(changes, false)],
    );
  }

  async function apply(asked, expect) {
    if (asked !== given) return;
    body.inert = true;
    try {
      const done = await call("POST", "staff-list", { ...asked, expect });
      fill(trouble);
      const waiting = done.counts.added > 0 && h("a", { href: "#enrol" }, "Enrol those who are waiting");
      fill(body, h("h2", {}, `${asked.file_name} was applied`), totals(done, true), actions(waiting), rowsOf(done, true));
    } catch (error) {
      if (error.status === 409) await change({}, "somebody was changed since the preview, so nothing was applied. This is the preview as it is now");
      else fill(trouble, sentence(error.message));
    }
    body.inert = false;
  }

  fill(body, h("p.quiet", {}, "A CSV or .xlsx file with a row for each person, and no images. You see what would change before anything does."));
  const heading = h("div.verdict", {}, h("h1", {}, "Import the staff list"), button("Choose a file", () => picker.click()), picker);
  return fill(page, heading, trouble, body);
}
