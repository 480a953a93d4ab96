// One change to many people: what to change, a preview, and then all of it or none.

import { call } from "./api.js";
import { dateField } from "./dates.js";
import { actions, button, choice, choose, dialog, fill, form, h, sentence, submit, toast } from "./dom.js";
import { people } from "./standing.js";

// For each: its label, the field that it needs, and the request that it makes of that field's value.
const CHANGES = {
  suspend: ["Suspend them", null, () => ({ suspended: true })],
  resume: ["Resume them", null, () => ({ suspended: false })],
  add: ["Add them to a group", "group", (group) => ({ add_groups: [group] })],
  remove: ["Take them out of a group", "group", (group) => ({ remove_groups: [group] })],
  end: ["Set their last day", "valid_until", (day) => ({ valid_until: day })],
  endless: ["Clear their last day", null, () => ({ valid_until: null })],
};

// Resolves to the request and its preview, or to null.
function ask(site, who, count) {
  const fields = {
    group: choice("Group", "group", Object.fromEntries(site.groups.map((name) => [name, name]))),
    valid_until: dateField("Last day", "valid_until", { required: true }),
  };
  const what = choice("What to do", "what", Object.fromEntries(Object.entries(CHANGES).map(([key, [label]]) => [key, label])));
  const detail = h("div.row");
  what.onchange = ({ target }) => fill(detail, fields[CHANGES[target.value][1]]);
  return dialog((close) =>
    form(
      async (data) => {
        const [, name, build] = CHANGES[data.get("what")];
        const request = { people: who, ...build(data.get(name)) };
        close([request, await call("PATCH", "people", { ...request, dry_run: true })]);
      },
      h("h2", {}, `Change ${people(count)}`),
      h("div.row", {}, what),
      detail,
      actions(button("Cancel", () => close()), submit("Preview")),
    ),
  );
}

// `who` is a filter, or has `ids`. Resolves to whether anything was changed.
export async function changeMany(site, who, count) {
  const [request, preview] = (await ask(site, who, count)) ?? [];
  if (!preview) return false;
  const [more, same] = [preview.changed - preview.people.length, preview.selected - preview.changed];
  const shown = [
    h("h2", {}, `This changes ${people(preview.changed)}`),
    preview.warnings.map((text) => h("p.banner.warn", {}, `${sentence(text)}.`)),
    h("ul.preview", {}, preview.people.map(({ name, text }) => h("li", {}, h("strong", {}, name), `: ${text}`)), more > 0 && h("li", {}, `and ${people(more)} more`)),
    same > 0 && h("p.quiet", {}, `Nothing changes for ${people(same)}.`),
  ];
  if (!(await choose(h("div", {}, shown), preview.changed ? { yes: [`Change ${people(preview.changed)}`, "primary"] } : {}))) return false;
  const done = await call("PATCH", "people", { ...request, version: preview.version });
  toast(`Changed ${people(done.changed)}`);
  return true;
}
