// A person's name and access, as the enrolment and the edit form both ask for them.

import { dateField, today } from "./dates.js";
import { field, fill, h, row } from "./dom.js";

const NO_GROUP = "(no group)";

export const valuesOf = (person) => ({
  name: person.name ?? "",
  number: person.number ?? null,
  groups: person.groups?.length === 0 ? ["default"] : [...(person.groups ?? [])].sort(),
  card: person.card ?? null,
  valid_from: person.first_day ?? null,
  valid_until: person.last_day ?? null,
});

export const hasPassed = (day) => /^\d{4}-\d\d-\d\d$/.test(day ?? "") && day < today();

// It warns of a last day that has passed. Nobody is enrolled with one, as they could never get in.
function lastDayField(person) {
  const element = dateField("Last day", "valid_until", { value: person.last_day ?? "" });
  const [input, warning] = [element.querySelector("input"), h("p.problem")];
  function check() {
    const passed = hasPassed(input.value);
    if (passed && !person.id) input.setCustomValidity(`${input.value} has passed; give a later day, or none`);
    fill(warning, passed && person.id && "That last day has passed, so they are let in nowhere.");
  }
  for (const kind of ["input", "change"]) input.addEventListener(kind, check);
  check();
  return [element, warning];
}

export function accessFields(site, person = {}) {
  const values = valuesOf(person);
  const chips = [...new Set([...site.groups, ...values.groups])].filter((value) => value !== NO_GROUP).map((value) => {
    const box = h("input", { type: "checkbox", name: "groups", value, checked: values.groups.includes(value) });
    return h("label.chip", {}, box, value);
  });
  const [lastDay, warning] = lastDayField(person);
  return [
    row(
      field("Name", "name", { value: values.name, required: true, maxLength: 200 }),
      field("Employee number", "number", { value: values.number ?? "", placeholder: "optional", maxLength: 64 }),
      field("Card (bits:facility:number)", "card", { value: values.card ?? "", placeholder: "as 26:123:45678" }),
    ),
    h("fieldset", {}, h("legend", {}, person.id ? "Groups (with none, they are let in nowhere)" : "Groups (with none, they are in default)"), chips),
    row(dateField("First day", "valid_from", { value: values.valid_from ?? "" }), lastDay),
    warning,
  ];
}

// Only what differs is sent, so that another operator's change to something else is not undone.
export function changesIn(data, person = {}) {
  const groups = data.getAll("groups").sort();
  if (person.id && !groups.length) groups.push(NO_GROUP); // to untick their last group must not put them in default
  const typed = (key) => (key === "groups" ? groups : data.get(key).trim() || null);
  const differing = Object.entries(valuesOf(person)).filter(([key, was]) => JSON.stringify(typed(key)) !== JSON.stringify(was));
  return Object.fromEntries(differing.map(([key]) => [key, typed(key)]));
}
