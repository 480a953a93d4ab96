// The site's rules: the time zone, holidays, and each group's hours.

import { call, isAdministrator, session } from "./api.js";
import { dateField } from "./dates.js";
import { actions, button, choice, confirmed, field, fill, form, h, row, submit, toast } from "./dom.js";
import { guarded } from "./leaving.js";

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function groupRow(name = "", hours = []) {
  const element = row(
    field("Group", "group", { value: name, required: true }),
    field("Hours, one period a line", "hours", { value: hours.join("\n"), rows: 2, placeholder: "mon-fri 08:00-18:00" }, "textarea"),
    h("input", { type: "hidden", name: "was", value: name }),
    button("Remove", () => element.remove()),
  );
  return element;
}

function holidayChip(value) {
  const remove = Object.assign(button(`${value} ✕`, () => chip.remove()), { ariaLabel: `Remove ${value}` });
  const chip = h("span", {}, h("input", { type: "hidden", name: "holidays", value }), remove);
  return chip;
}

// A date that is typed and not yet added is saved too.
function holidayFields(days) {
  const [chips, another] = [h("fieldset", {}, days.map(holidayChip)), dateField("Another holiday", "holidays")];
  function add() {
    const input = another.querySelector("input");
    if (!input.value || !input.validity.valid) throw new Error(input.validationMessage || "type or pick a date first");
    chips.append(holidayChip(input.value));
    input.value = "";
  }
  return [h("h2", {}, "Holidays"), chips, row(another, button("Add it", add))];
}

function inPlainWords(error) {
  throw new Error(error.message.replace(/^groups\.(.*?)\.hours(\.\d+)?: /, "The hours of $1: "));
}

async function save(data, old) {
  const names = data.getAll("group").map((name) => name.trim());
  if (new Set(names).size < names.length) throw new Error("two groups have the same name");
  const groups = Object.fromEntries(data.getAll("hours").map((hours, at) => [names[at], { hours: linesOf(hours) }]));
  const renamed = data.getAll("was").map((was, at) => [was, names[at]]).filter(([was, name]) => was && was !== name);
  const dropped = Object.keys(old.groups).filter((name) => !names.includes(name) && !data.getAll("was").includes(name));
  const question = `Remove ${dropped.join(" and ")}? Members who are in no other group will be locked out.`;
  if (dropped.length && !(await confirmed(question, "Remove"))) throw new Error("nothing was saved");
  const moves = Object.fromEntries([...renamed, ...dropped.map((name) => [name, null])]);
  const holidays = [...new Set(data.getAll("holidays").filter(Boolean))].sort();
  const base = { timezone: old.timezone, holidays: old.holidays, groups: old.groups };
  return call("PUT", "rules", { timezone: data.get("timezone"), holidays, groups, moves, base }).catch(inPlainWords);
}

export async function schedulesPage() {
  const [site, first, zones] = await Promise.all(["site", "rules", "zones"].map((path) => call("GET", path)));
  const editable = isAdministrator() && site.fleet_role !== "door";
  const [fields, warnings] = [h("fieldset.bare", { disabled: !editable }), h("div")];
  let rules = first;

  function show(zone) {
    const groups = h("div", {}, Object.entries(rules.groups).map(([name, { hours }]) => groupRow(name, hours)));
    const names = [...new Set([zone, ...zones])].sort().map((name) => [name, name.replaceAll("_", " ")]);
    const help = "Write hours as mon-fri 08:00-18:00, as sat,sun,holiday 22:00-06:00, or as always.";
    const more = " The default group is open at all hours unless you define it. A renamed group keeps its members and doors.";
    fill(
      fields,
      row(choice("Time zone", "timezone", Object.fromEntries(names), zone), editable && button("Add a group", () => add(groups))),
      groups,
      h("p.quiet", {}, help, more),
      holidayFields(rules.holidays),
    );
  }

  const add = (groups) => groups.appendChild(groupRow()).scrollIntoView({ block: "center" });
  show(site.has_rules ? rules.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone);
  const element = form(
    async (data) => {
      rules = await save(data, rules);
      show((session.timezone = rules.timezone));
      fill(warnings, rules.warnings.map((text) => h("p.banner.warn", {}, `${text}.`))).scrollIntoView({ block: "center" });
      toast(rules.warnings.length ? "Saved, but see the warning" : "Saved", rules.warnings.length > 0);
    },
    fields,
    warnings,
    editable ? h("div.actions.pinned", {}, submit("Save")) : h("p.quiet", {}, "An administrator changes these, at a kiosk."),
  );
  return guarded(element);
}
