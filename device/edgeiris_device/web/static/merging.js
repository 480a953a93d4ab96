// Making one person of two.

import { call, query } from "./api.js";
import { actions, button, choose, complain, dialog, fill, h, toast } from "./dom.js";
import { groupsOf, imagesOf, standing } from "./standing.js";

// Each has an `id` and a `name`. Resolves to the person who is left, or to null.
export async function mergePair(...pair) {
  const answer = await choose("Which name stays?", Object.fromEntries(pair.map(({ id, name }) => [id, name])));
  if (!answer) return null;
  const goes = pair.find(({ id }) => id !== answer);
  const merge = (more) => call("POST", `people/${goes.id}/merge`, { into: answer, ...more });
  const { person, unproven, version } = await merge({ dry_run: true });
  const facts = {
    Groups: groupsOf(person),
    Days: [person.first_day && `from ${person.first_day}`, person.last_day && `until ${person.last_day}`].filter(Boolean).join(" ") || "no limit",
    Number: person.number ?? "none",
    Card: person.card ?? "none",
    Images: imagesOf(person),
  };
  const question = [
    h("h2", {}, person.name, " ", standing({ ...person, same_eye_as: [] })),
    h("dl.facts", {}, Object.entries(facts).map(([label, text]) => [h("dt", {}, label), h("dd", {}, text)])),
    `They get the eyes and past entries of ${goes.name}, and only the access that both have. This cannot be undone.`,
    ...(unproven ? [h("p.banner.warn", {}, "They have no eye in common. Merge them only if you know that they are one person.")] : []),
  ];
  if (!(await choose(question, { yes: ["Merge", "danger"] }))) return null;
  const merged = await merge({ version, override: unproven });
  toast("Merged");
  return merged.person;
}

export async function mergeWithAnother(person) {
  const other = await dialog((close) => {
    const found = h("div.candidates");
    async function search({ target }) {
      const q = target.value;
      const { people } = await call("GET", `people?${query({ q, limit: 4 })}`);
      const others = people.filter(({ id }) => q && id !== person.id).slice(0, 3);
      const label = ({ name, number }) => (number ? `${name}, number ${number}` : name);
      if (q === target.value) fill(found, others.map((own) => button(label(own), () => close(own))));
    }
    const input = h("input", { type: "search", ariaLabel: "The other name", placeholder: "Search", oninput: (event) => search(event).catch(complain) });
    return [h("p", {}, `Under which other name is ${person.name} enrolled?`), input, found, actions(button("Cancel", () => close()))];
  });
  return other && mergePair(person, other);
}
