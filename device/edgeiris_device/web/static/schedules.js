// The site's rules: the time zone, holidays, and each group's hours.

import { call, isAdministrator } from "./api.js";
import { actions, button, field, form, h, row, submit, toast } from "./dom.js";

const linesOf = (text, between) => text.split(between).map((line) => line.trim()).filter(Boolean);

function groupRow(name = "", hours = []) {
  const element = row(
    field("Group", "group", { value: name, required: true }),
    field("Hours, one period a line", "hours", { value: hours.join("\n"), rows: 2, placeholder: "mon-fri 08:00-18:00" }, "textarea"),
    button("Remove", () => element.remove()),
  );
  return element;
}

async function save(data) {
  const names = data.getAll("group").map((name) => name.trim());
  if (new Set(names).size < names.length) throw new Error("two groups have the same name");
  const groups = data.getAll("hours").map((hours, at) => [names[at], { hours: linesOf(hours, "\n") }]);
  const holidays = linesOf(data.get("holidays"), /[\s,;]+/);
  await call("PUT", "rules", { timezone: data.get("timezone").trim(), holidays, groups: Object.fromEntries(groups) });
  toast("Saved");
}

export async function schedulesPage() {
  const [site, rules] = await Promise.all([call("GET", "site"), call("GET", "rules")]);
  const zone = site.has_rules ? rules.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const groups = h("div", {}, Object.entries(rules.groups).map(([name, { hours }]) => groupRow(name, hours)));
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
    save,
    fields,
    h("p.quiet", {}, help, " The default group is open at all hours unless you define it."),
    editable
      ? actions(button("Add a group", () => groups.append(groupRow())), submit("Save"))
      : h("p.quiet", {}, "An administrator changes these, at a kiosk."),
  );
}
