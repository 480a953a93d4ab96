// The site's doors: how each is, its controls and its groups, and which doors have each revocation.

import { call, isAdministrator, poll } from "./api.js";
import { actions, badge, button, confirmed, dialog, fill, form, h, sentence, submit, table, toast, when, zone } from "./dom.js";
import { patch } from "./live.js";

const LINKS = {
  online: ["Online", "good"],
  offline: ["Offline", "warn"],
  silent: ["Silent", "bad"],
  stick: ["By stick", "plain"],
  unknown: ["Unknown", "plain"],
  never: ["Not heard from yet", "warn"],
};
const UNITS = { day: 86400, hour: 3600, minute: 60, second: 1 };
const MOST_NAMED = 3;
const OUTCOME_MILLISECONDS = 10_000; // for which a command that was done stays on show

export const banner = (text, tone) => h(`p.banner.${tone}`, {}, sentence(text));
export const tile = (label, value) => h("div.tile", {}, h("span", {}, label), h("strong", {}, value));
export const problemsOf = ({ alarms, faults }) => [
  ...alarms.map((alarm) => `Alarm: ${alarm.replaceAll("_", " ")}`),
  ...Object.entries(faults).map(([part, problem]) => `${sentence(part)}: ${problem}`),
];
const byName = new Intl.Collator("en", { numeric: true }).compare;
const inTrouble = (door) => problemsOf(door).length > 0;
const some = (names) => names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");
const versionOf = (door) => door.version ?? (door.earlier_release ? "Old release" : null);

function lastContact(door, now) {
  if (door.link === "online") return "now";
  if (!door.last_contact) return null;
  const seconds = Math.max(0, now - door.last_contact);
  const [unit, size] = Object.entries(UNITS).find(([, size]) => seconds >= size) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en", { style: "narrow" }).format(-Math.floor(seconds / size), unit);
}

// The one thing to know of a door. Only one that is heard now is green.
function headline(door) {
  const [link, tone] = LINKS[door.link];
  const [faults, away] = [Object.keys(door.faults), door.link !== "online"];
  if (door.link === "silent") return [link, tone];
  if (door.alarms.length) return [`Alarm: ${door.alarms[0].replaceAll("_", " ")}`, "bad"];
  if (faults.length) return [`Fault: ${faults.join(", ")}`, "bad"];
  if (door.lockdown_waits) return ["Lockdown waits", "warn"];
  if (door.lockdown) return [away ? `${link}, lockdown` : "Lockdown", "warn"];
  if (door.waiting.length) return [away ? `${link}, behind` : "Behind", "warn"];
  if (away || !door.is_door) return [door.is_door ? link : `Kiosk, ${link.toLowerCase()}`, tone];
  return door.nobody_enters ? ["Admits nobody", "warn"] : [sentence(door.door), tone];
}

export function groupChips(groups, chosen, otherwise = "nobody") {
  const chip = (value) => h("label.chip", {}, h("input", { type: "checkbox", name: "groups", value, checked: chosen.includes(value) }), value);
  return h("fieldset", {}, h("legend", {}, `Groups that it admits (with none, ${otherwise})`), groups.map(chip));
}

// Says, for as long as it is so, which doors have not confirmed what was taken from this person.
export function reach(signal, person) {
  const element = h("div");
  poll(signal, 1000, async () => {
    const doors = await call("GET", `revocations/${person}`);
    patch(element, doors.length > 0 && banner(`The change is not confirmed by ${doors.join(", ")}, so they may still get in there`, "warn"));
  });
  return element;
}

function revocationTable(revocations, reachOf) {
  const rows = revocations.map((own) => [h("time", {}, when(1000 * own.time)), sentence(own.text), reachOf(own)]);
  return table([`When (${zone()})`, "What", "Where"], rows, "There are none.");
}

function summary({ doors, problem, lockdown }, revocations) {
  const names = (wanted) => some(doors.filter(wanted).map(({ name }) => name));
  const lacking = new Set(revocations.flatMap((own) => own.lacking));
  if (problem) return banner(problem, "bad");
  const troubled = doors.filter(inTrouble);
  if (troubled.length) {
    const links = troubled.slice(0, MOST_NAMED).map(({ id, name }, at) => [at > 0 && ", ", h("a", { href: `#doors/${id}` }, name)]);
    return h("p.banner.bad", {}, "Needs attention: ", links, troubled.length > MOST_NAMED && ` and ${troubled.length - MOST_NAMED} more`);
  }
  if (lockdown) return banner("The site is in lockdown", "bad");
  if (lacking.size) return banner(`A revocation is not confirmed by ${some([...lacking])}`, "warn");
  const unheard = (door) => door.is_door && !["online", "stick"].includes(door.link);
  if (doors.some(unheard)) return banner(`Not in touch: ${names(unheard)}`, "warn");
  return doors.length ? banner("No faults or alarms", "good") : banner("There are no doors yet; add them on the Device page", "plain");
}

function siteView(site, revocations) {
  function card(door) {
    const [state, tone] = headline(door);
    const about = [versionOf(door), lastContact(door, site.now)].filter(Boolean).join(" · ");
    return h(`a.door.${tone}`, { href: `#doors/${door.id}`, key: door.id }, h("strong", {}, door.name), h("span", {}, state), h("small", {}, about));
  }
  function reachOf({ have, lacking }) {
    if (!lacking.length) return badge("Every door", "good");
    if (!have.length) return badge("No door yet", "warn");
    return [badge(`${have.length} of ${have.length + lacking.length}`, "warn"), ` not confirmed by ${lacking.toSorted(byName).join(", ")}`];
  }
  return [
    summary(site, revocations),
    h("div.doors", {}, site.doors.map(card)),
    h("h2", {}, "Revocations"),
    revocationTable(revocations, reachOf),
  ];
}

function doorView(door, site, revocations, controls) {
  const [online, contact] = [door.link === "online", lastContact(door, site.now)];
  const dated = (label) => (online ? label : `${label}, at last contact`);
  const reachOf = ({ lacking }) => (lacking.includes(door.name) ? badge("Not confirmed", "warn") : badge("It has it", "good"));
  return [
    h("div.door-head", {}, h("a", { href: "#doors" }, "‹ Doors"), h("h1", {}, door.name), badge(...LINKS[door.link])),
    h("div", {}, controls),
    site.problem && banner(site.problem, "bad"),
    problemsOf(door).map((text) => banner(text, "bad")),
    door.lockdown && banner(`${site.lockdown && !door.own_lockdown ? "The site" : "It"} is in lockdown: nobody is let in`, "bad"),
    door.nobody_enters && !door.lockdown && !inTrouble(door) && banner(`Nobody can enter: ${door.nobody_enters}`, "warn"),
    door.waiting.map((text) => banner(text, "warn")),
    h(
      "div.tiles",
      {},
      door.is_door && tile(dated("Door"), sentence(door.door ?? "unknown")),
      door.is_door && tile(dated("Admits"), door.groups ? door.groups.join(", ") || "Nobody" : "Unknown"),
      tile("Version", versionOf(door) ?? "Unknown"),
      tile(online || !contact ? "Last contact" : `Last contact (${zone()})`, online ? "Now" : contact ? when(1000 * door.last_contact) : "None"),
    ),
    door.notes.map((text) => h("p.quiet", {}, `${text}.`)),
    door.is_door && [h("h2", {}, "Revocations"), revocationTable(revocations, reachOf)],
  ];
}

async function editGroups(door) {
  const { groups } = await call("GET", "site");
  await dialog((close) => {
    async function save(data) {
      await call("PUT", `doors/${door.id}/groups`, { groups: data.getAll("groups"), was: door.desk_groups });
      close();
      toast("Saved");
    }
    const chosen = (door.desk_groups ?? door.groups ?? []).map((own) => groups.find((name) => name.toLowerCase() === own.toLowerCase()) ?? own);
    const notes = door.notes.map((text) => h("p.quiet", {}, `${text}.`));
    return form(save, h("h1", {}, door.name), groupChips(groups, chosen), notes, actions(button("Cancel", () => close()), submit("Save")));
  });
}

// What came of the last command stays on show, as a toast would be missed by somebody who is looking at the door.
function controlsOf(door, report) {
  async function order(method, path, body) {
    report(["Asking the door…", "plain"]);
    const { outcome, text } = await call(method, `doors/${door.id}/${path}`, body).catch((error) => ({ text: error.message }));
    report(outcome === "queued" ? null : [text, outcome === "done" ? "good" : "bad"]); // the door's own banner says what waits
  }
  async function lockdown(on, label) {
    const later = door.link === "online" ? "" : " It is not in touch now, so this holds from when the broker or a stick next reaches it.";
    if (await confirmed(`${label}: ${door.name}?${on ? ` Nobody will be let in. Its exit button still works.${later}` : ""}`, label)) {
      await order("PUT", "lockdown", { on });
    }
  }
  const on = !door.own_lockdown && !door.lockdown_waits;
  const label = on ? "Lock down" : door.own_lockdown ? "Lift lockdown" : "Withdraw lockdown";
  return actions(
    h("a", { href: `#audit/${door.id}` }, "Its log"),
    button("Groups…", () => editGroups(door)),
    !door.earlier_release && button(label, () => lockdown(on, label), on ? "danger" : "plain"),
    !door.earlier_release && !door.needs_card && door.link === "online" && button("Unlock", () => order("POST", "unlock"), "primary"),
  );
}

export async function doorsPage(signal, id) {
  const page = h("section");
  const { fleet_role } = await call("GET", "site");
  if (fleet_role !== "kiosk") {
    const why = fleet_role ? "The site's doors are run from a kiosk." : "This device is in no site, so it has no other doors.";
    return fill(page, h("h1", {}, "Doors"), h("p", {}, why, " Its own door is on the ", h("a", { href: "#device" }, "Device page"), "."));
  }
  let site, revocations, outcome, timer;

  function report(latest) {
    outcome = latest;
    clearTimeout(timer);
    if (latest?.[1] === "good") timer = setTimeout(() => report(null), OUTCOME_MILLISECONDS);
    show();
  }

  function show() {
    const door = site.doors.find((own) => own.id === id);
    if (!door) return patch(page, siteView(site, revocations));
    const said = outcome && h(`p.banner.${outcome[1]}`, { role: "status" }, outcome[0]);
    return patch(page, doorView(door, site, revocations, [door.is_door && isAdministrator() && controlsOf(door, report), said]));
  }

  async function refresh() {
    [site, revocations] = await Promise.all([call("GET", "doors"), call("GET", "revocations")]);
    site.doors.sort((one, other) => byName(one.name, other.name));
    show();
  }

  await refresh();
  poll(signal, 700, refresh);
  return page;
}
