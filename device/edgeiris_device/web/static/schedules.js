// The site's rules: the time zone, holidays, and each group's hours.

import { call, isAdministrator } from "./api.js";
import { actions, button, confirmed, field, fill, form, h, row, submit, toast } from "./dom.js";

const linesOf = (text, between) => text.split(between).map((line) => line.trim()).filter(Boolean);

function groupRow(name = "", hours = []) {
  const element = row(
    field("Group", "group", { value: name, required: true }),
    field("Hours, one period a line", "hours", { value: hours.join("\n"), rows: 2, placeholder: "mon-fri 08:00-18:00" }, "textarea"),
    h("input", { type: "hidden", name: "was", value: name }),
    button("Remove", () => element.remove()),
  );
  return element;
}

// Resolves to the rules as they were saved, or to nothing if the administrator thinks again.
async function save(data, old) {
  const names = data.getAll("group").map((name) => name.trim());
  if (new Set(names).size < names.length) throw new Error("two groups have the same name");
  const groups = Object.fromEntries(data.getAll("hours").map((hours, at) => [names[at], { hours: linesOf(hours, "\n") }]));
  const renamed = data.getAll("was").map((was, at) => [was, names[at]]).filter(([was, name]) => was && was !== name);
  const dropped = Object.keys(old.groups).filter((name) => !names.includes(name) && !data.getAll("was").includes(name));
  const question = `Remove ${dropped.join(" and ")}? Members who are in no other group will be locked out.`;
  if (dropped.length && !(await confirmed(question, "Remove"))) return undefined;
  const moves = Object.fromEntries([...renamed, ...dropped.map((name) => [name, null])]);
  const holidays = linesOf(data.get("holidays"), /[\s,;]+/);
  return call("PUT", "rules", { timezone: data.get("timezone").trim(), holidays, groups, moves, version: old.version });
}

export async function schedulesPage() {
  const [site, first] = await Promise.all([call("GET", "site"), call("GET", "rules")]);
  let rules = first;
  const zone = site.has_rules ? rules.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const rows = () => Object.entries(rules.groups).map(([name, { hours }]) => groupRow(name, hours));
  const groups = h("div", {}, rows());
  const editable = isAdministrator() && site.fleet_role !== "door";
  const fields = h(
    "fieldset.bare",
    { disabled: !editable },
    row(
      field("Time zone", "timezone", { value: zone, required: true }),
      field("Holidays", "holidays", { value: rules.holidays.join(", "), placeholder: "2027-12-25, 2027-12-26" }),
    ),
    groups,
  );
  const help = "Write hours as mon-fri 08:00-18:00, as sat,sun,holiday 22:00-06:00, or as always.";
  return form(
    async (data) => {
      const saved = await save(data, rules);
      if (!saved) return;
      rules = saved;
      fill(groups, rows());
      toast("Saved");
    },
    fields,
    h("p.quiet", {}, help, " The default group is open at all hours unless you define it."),
    editable
      ? actions(button("Add a group", () => groups.append(groupRow())), submit("Save"))
      : h("p.quiet", {}, "An administrator changes these, at a kiosk."),
  );
}
