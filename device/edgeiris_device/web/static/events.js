// Live events, and the audit search.

import { call, poll, query, request } from "./api.js";
import { dateField, timeField } from "./dates.js";
import { actions, badge, button, choice, confirmed, download, field, fill, form, h, row, sentence, submit, table } from "./dom.js";
import { keepState, pageState } from "./leaving.js";
import { patch } from "./live.js";

const ALARMING = new Set([
  ...["denied", "alarm", "fault", "lockdown", "lockout", "login_failed", "undelivered", "unrecorded", "damaged"],
  ...["log_gap", "log_put_back", "audit_gap", "door_silent", "command_refused"],
]);
const DECISIONS = { "": "Any", granted: "Granted", denied: "Denied", undelivered: "Not delivered" };
const LIVE_MILLISECONDS = 200;
const NAMES_MILLISECONDS = 2000;

function cells({ local_time, door, event, decision, undelivered, label, person, current_person, name, text }) {
  const kind = decision ?? event;
  const tone = kind === "granted" ? "good" : undelivered || ALARMING.has(kind) ? "bad" : "plain";
  return [
    h("time", { dateTime: local_time }, h("span", {}, local_time.slice(0, 10)), " ", local_time.slice(11, 19)),
    door,
    badge(label, tone),
    name ? h("a", { href: `#people/${current_person ?? person}` }, name) : person && h("span.quiet", {}, "(erased)"),
    sentence(text),
  ];
}

// A device that is in no site has no column for the door.
function listing(records, zone, empty) {
  const shown = (columns) => columns.filter((_, at) => at !== 1 || records[0]?.door);
  const headings = shown([`Time (${zone})`, "Door", "Event", "Person", "Details"]);
  const keys = records.map(({ door_id, number, time }) => `${door_id} ${number} ${time}`);
  return h("div.log", {}, table(headings, records.map(cells).map(shown), empty, keys));
}

export async function eventsPage(signal) {
  const page = h("section");
  let seen;
  async function refresh() {
    const { version, records, zone } = await call("GET", `events/site?${query({ seen })}`);
    if (records) patch(page, listing(records, zone, "Nothing has happened at a door yet."));
    seen = version;
  }
  await refresh();
  poll(signal, LIVE_MILLISECONDS, refresh);
  return page;
}

// The API's filters, from the form's fields.
function filters({ from_day, from_time, to_day, to_time, each_from, each_to, ...rest }) {
  for (const [day, time, name] of [[from_day, from_time, "from_day"], [to_day, to_time, "to_day"]]) {
    if (time && !day) throw new Error(`${name}: give the day too, or use the hours of each day`);
  }
  const moment = (day, time) => (time ? `${day}T${time}` : day);
  const hours = each_from || each_to ? `${each_from || "00:00"}-${each_to || "24:00"}` : "";
  return { ...rest, since: moment(from_day, from_time), until: moment(to_day, to_time), hours };
}

function eventChoice(topics, chosen) {
  const element = choice("Event", "event", { "": "Any" });
  const options = (events) => Object.entries(events).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  element.querySelector("select").append(...Object.entries(topics).map(([label, events]) => h("optgroup", { label }, options(events))));
  return element;
}

function doorChoice(doors, chosen) {
  const named = Object.entries(doors).sort(([, one], [, other]) => one.localeCompare(other, undefined, { numeric: true }));
  const id = named.find(([key, name]) => [key, name].includes(chosen))?.[0];
  return named.length > 1 && choice("Door", "door", { all: "All doors", ...Object.fromEntries(named) }, id);
}

export async function auditPage(signal, argument = "") {
  const linked = argument.startsWith("person-") ? { person: argument.slice("person-".length) } : { door: argument };
  const kept = { ...linked, ...pageState() };
  const { doors, unheard, events } = await call("GET", "audit/choices");
  const [notices, results, zoneNote] = [h("div"), h("div"), h("span.quiet")];
  const typed = () => Object.fromEntries(new FormData(search));
  let shown = null; // the filters and the records on show

  function notice({ device, name, findings }) {
    async function acknowledge() {
      if (!(await confirmed(`End the fault of ${name}? The note in its log stays.`, "Acknowledge"))) return;
      await call("POST", "audit/acknowledge", { door: device });
      await show(shown.wanted);
    }
    return h("div.banner.bad.notice", {}, h("span", {}, `The log of ${name} ${findings}.`), button("Acknowledge", acknowledge));
  }

  function draw(wanted, records, page) {
    shown = { wanted, records, page };
    const older = page.next && actions(button("Older records", () => show(wanted, records, page.next)));
    fill(notices, page.problems.map(notice));
    fill(zoneNote, `Times are in ${page.zone}`);
    patch(results, listing(records, page.zone, "No record matches."), older);
  }

  async function show(wanted, earlier = [], next = null) {
    const page = await call("GET", `audit?${query({ ...wanted, page: next })}`);
    draw(wanted, [...earlier, ...page.records], page);
  }

  // A search stays as it was found, but for the names of people who were erased since.
  async function dropErasedNames() {
    const erased = new Set(await call("GET", "audit/erased"));
    const gone = ({ name, person, current_person }) => name && erased.has(current_person ?? person);
    if (shown?.records.some(gone)) draw(shown.wanted, shown.records.map((own) => (gone(own) ? { ...own, name: null } : own)), shown.page);
  }

  async function find() {
    shown = null;
    fill(results); // or an earlier search's records would pass for this one's
    keepState(typed());
    await show(filters(typed()));
  }

  const own = (name) => ({ value: kept[name] ?? "" });
  const times = ["from_day", "from_time", "to_day", "to_time", "each_from", "each_to"];
  const search = form(
    find,
    row(
      field("Name or number", "person", own("person")),
      doorChoice(doors, kept.door),
      eventChoice(events, kept.event),
      choice("Decision", "decision", DECISIONS, kept.decision),
    ),
    h(
      "details",
      { open: times.some((name) => kept[name]) },
      h("summary", {}, "Days and times"),
      row(dateField("From day", "from_day", own("from_day")), timeField("From time", "from_time", own("from_time")), timeField("Each day from", "each_from", own("each_from"))),
      row(dateField("To day", "to_day", own("to_day")), timeField("To time", "to_time", own("to_time")), timeField("Each day until", "each_to", own("each_to"))),
    ),
    actions(zoneNote, button("CSV", save), submit("Search")),
  );

  // It searches first, so that the file has what the page shows.
  async function save() {
    if (await search.send()) await download(await request("GET", `audit.csv?${query(shown.wanted)}`), "audit.csv");
  }

  await show(filters(typed())).catch((error) => fill(results, h("p.problem", {}, sentence(error.message))));
  poll(signal, NAMES_MILLISECONDS, dropErasedNames);
  const silent = unheard.length > 0 && h("p.quiet", {}, `No log has come yet from: ${unheard.join(", ")}.`);
  return h("section.audit", {}, notices, search, silent, results);
}
