// A person's name and access, as the enrolment and the edit form both ask for them.

import { field, h, row } from "./dom.js";

const NO_GROUP = "(no group)";

export const valuesOf = (person) => ({
  name: person.name ?? "",
  groups: person.groups?.length === 0 ? ["default"] : [...(person.groups ?? [])].sort(),
  card: person.card ?? null,
  valid_from: person.first_day ?? null,
  valid_until: person.last_day ?? null,
});

export function accessFields(site, person = {}) {
  const values = valuesOf(person);
  const chips = [...new Set([...site.groups, ...values.groups])].map((value) => {
    const box = h("input", { type: "checkbox", name: "groups", value, checked: values.groups.includes(value) });
    return h("label.chip", {}, box, value);
  });
  return [
    row(
      field("Name", "name", { value: values.name, required: true, maxLength: 200 }),
      field("Card (bits:facility:number)", "card", { value: values.card ?? "", placeholder: "optional, as 26:123:45678" }),
    ),
    h("fieldset", {}, h("legend", {}, person.id ? "Groups (with none, they are let in nowhere)" : "Groups (with none, they are in default)"), chips),
    row(
      field("First day", "valid_from", { type: "date", value: values.valid_from ?? "" }),
      field("Last day", "valid_until", { type: "date", value: values.valid_until ?? "" }),
    ),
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
