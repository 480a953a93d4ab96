// Searching for people, and one person's page.

import { accessFields, changesIn } from "./access-fields.js";
import { call, isAdministrator, query, request } from "./api.js";
import { actions, badge, button, complain, confirmed, download, fill, form, h, submit, table, toast, when } from "./dom.js";

const PAGE = 25;

export const peoplePage = (signal, personId) => (personId ? personPage(personId) : listPage());

const STANDINGS = {
  active: ["Active", "good"],
  suspended: ["Suspended", "bad"],
  damaged: ["Damaged record", "bad"],
  expired: ["Expired", "warn"],
  not_yet_valid: ["Not yet valid", "warn"],
  no_group: ["In no open group", "warn"],
  no_eyes: ["No eyes", "warn"],
};

const standing = (person) => [badge(...STANDINGS[person.status]), person.same_eye_as.length > 0 && [" ", badge("Two names", "warn")]];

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
      person.last_day,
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
    const twins = person.same_eye_as.map((name) => ` ${name} has the same eye, and will be suspended until you resume them.`);
    const question = `Erase ${person.name}, with every image of their eyes? This cannot be undone.${twins.join("")}`;
    if (!(await confirmed(question, "Erase"))) return;
    await call("DELETE", path);
    toast("Erased");
    location.hash = "people";
  }

  function show(person) {
    const change = async (changes) => {
      if (Object.keys(changes).length) show(await call("PATCH", path, { ...changes, version: person.version }));
      toast("Saved");
    };
    const eyes = Object.entries(person.eyes).map(([side, count]) => `${count} of the ${side} eye`);
    const consent = person.consent ? `recorded ${when(person.consent.time)} by ${person.consent.by}` : "not recorded";
    const editable = site.fleet_role !== "door";
    const twins = person.same_eye_as.join(" and ");
    const [suspended, where] = editable ? [person.suspended, ""] : [person.suspended_here, " at this door"];
    const editing = form(
      (data) => change(changesIn(data, person)),
      twins && h("p.banner.warn", {}, `An eye of theirs is also enrolled as ${twins}. Erase the name that is wrong.`),
      accessFields(site, person),
      h("p.quiet", {}, `Images: ${eyes.join(", ") || "none"}. Consent: ${consent}.`),
      actions(
        editable && isAdministrator() && button("Erase", () => erase(person), "danger"),
        isAdministrator() && button("Export", async () => download(await request("POST", `${path}/export`), `${id}.zip`)),
        editable && button("Add images", () => (location.hash = `enrol/${id}`)),
        button((suspended ? "Resume" : "Suspend") + where, () => change({ suspended: !suspended })),
        editable && submit("Save"),
      ),
    );
    fill(page, h("h1", {}, person.name, " ", standing(person)), editing);
  }

  show(first);
  return page;
}
