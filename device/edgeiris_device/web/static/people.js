// Searching for people, and one person's page.

import { accessFields, changesIn, valuesOf } from "./access-fields.js";
import { call, isAdministrator, query, request } from "./api.js";
import { actions, badge, button, complain, confirmed, download, fill, form, h, submit, table, toast, when } from "./dom.js";

const PAGE = 25;

export const peoplePage = (signal, personId) => (personId ? personPage(personId) : listPage());

function standing(person) {
  if (person.suspended) return badge("Suspended", "bad");
  if (Date.parse(person.valid_until) <= Date.now()) return badge("Expired", "warn");
  return Date.parse(person.valid_from) > Date.now() ? badge("Not yet valid", "warn") : badge("Active", "good");
}

async function listPage() {
  const search = h("input", { type: "search", placeholder: "Search by name, group or card", ariaLabel: "Search" });
  const results = h("div");
  let [latest, timer] = [0, 0];

  async function show(start) {
    const mine = ++latest;
    const { total, people } = await call("GET", `people?${query({ q: search.value, start, limit: PAGE })}`);
    if (mine !== latest) return;
    const rows = people.map((person) => [
      h("a", { href: `#people/${person.id}` }, person.name),
      person.groups.join(", ") || "default",
      person.card,
      valuesOf(person).valid_until,
      standing(person),
    ]);
    const pages = actions(
      h("span.quiet", {}, `${start + 1} to ${start + people.length} of ${total.toLocaleString()}`),
      start > 0 && button("Previous", () => show(start - PAGE)),
      start + PAGE < total && button("Next", () => show(start + PAGE)),
    );
    fill(results, table(["Name", "Groups", "Card", "Last day", "Status"], rows, "Nobody was found."), total > 0 && pages);
  }

  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => show(0).catch(complain), 150);
  };
  await show(0);
  return h("section", {}, search, results);
}

async function personPage(id) {
  const path = `people/${encodeURIComponent(id)}`;
  const [site, first] = await Promise.all([call("GET", "site"), call("GET", path)]);
  const page = h("section");

  async function erase(person) {
    if (!(await confirmed(`Erase ${person.name}, with every image of their eyes? This cannot be undone.`, "Erase"))) return;
    await call("DELETE", path);
    toast("Erased");
    location.hash = "people";
  }

  function show(person) {
    const change = async (changes) => {
      if (Object.keys(changes).length) show(await call("PATCH", path, changes));
      toast("Saved");
    };
    const eyes = Object.entries(person.eyes).map(([side, count]) => `${count} of the ${side} eye`);
    const consent = person.consent ? `recorded ${when(person.consent.time)} by ${person.consent.by}` : "not recorded";
    const editable = site.fleet_role !== "door";
    const editing = form(
      (data) => change(changesIn(data, person)),
      accessFields(site, person),
      h("p.quiet", {}, `Images: ${eyes.join(", ")}. Consent: ${consent}.`),
      actions(
        editable && isAdministrator() && button("Erase", () => erase(person), "danger"),
        isAdministrator() && button("Export", async () => download(await request("POST", `${path}/export`), `${id}.zip`)),
        editable && [
          button("Add images", () => (location.hash = `enrol/${id}`)),
          button(person.suspended ? "Resume" : "Suspend", () => change({ suspended: !person.suspended })),
          submit("Save"),
        ],
      ),
    );
    fill(page, h("h1", {}, person.name, " ", standing(person)), editing);
  }

  show(first);
  return page;
}
