// Searching for people.

import { call, isAdministrator, query } from "./api.js";
import { changeMany } from "./change-many.js";
import { actions, button, choice, complain, fill, h, row, table } from "./dom.js";
import { keepState, pageState } from "./leaving.js";
import { personPage } from "./person.js";
import { groupsOf, standing, STATES } from "./standing.js";

const PAGE = 25;
const ENDINGS = { 7: "Within 7 days", 30: "Within 30 days", 90: "Within 90 days" };
let lastSearch = {}; // for the link back from a person, as a kiosk's browser has no Back

export const peoplePage = (signal, personId) => (personId ? personPage(signal, personId) : listPage(signal));

function conflictsLink() {
  const link = h("a.tab", { href: "#conflicts" }, "Conflicts");
  const show = ({ length }) => fill(link, `Conflicts (${length})`).classList.toggle("warn", length > 0);
  call("GET", "conflicts").then(show, complain);
  return link;
}

async function listPage(signal) {
  const site = await call("GET", "site");
  const kept = pageState().back ? lastSearch : pageState();
  const editable = site.fleet_role !== "door";
  const search = h("input", { type: "search", name: "q", value: kept.q ?? "", placeholder: "Name, number, group or card", ariaLabel: "Search" });
  const filters = [
    choice("Group", "group", { "": "Any", ...Object.fromEntries(site.groups.map((name) => [name, name])) }, kept.group ?? ""),
    choice("State", "state", { "": "Any", ...STATES }, kept.state ?? ""),
    choice("Last day", "expires_in", { "": "Any", ...ENDINGS }, kept.expires_in ?? ""),
  ];
  const inputs = [search, ...filters.map((element) => element.querySelector("select"))];
  const [results, ticked] = [h("div.people"), new Set()];
  const change = button("Change…", async () => {
    if (!(await changeMany(site, ticked.size ? { ids: [...ticked] } : shown.filter, ticked.size || shown.total))) return;
    ticked.clear();
    await show(shown.start);
  });
  let [latest, timer, shown] = [0, 0, {}];

  function label() {
    change.textContent = ticked.size ? `Change ${ticked.size} ticked…` : `Change all ${shown.total.toLocaleString()}…`;
    change.disabled = !ticked.size && !shown.total;
  }

  function tick({ id, name }) {
    const onchange = ({ target }) => (ticked[target.checked ? "add" : "delete"](id), label());
    return h("label.tick", {}, h("input", { type: "checkbox", checked: ticked.has(id), ariaLabel: `Tick ${name}`, onchange }));
  }

  async function show(start) {
    const mine = ++latest;
    const filter = Object.fromEntries(inputs.filter(({ value }) => value).map(({ name, value }) => [name, value]));
    keepState((lastSearch = { ...filter, start }));
    const { total, people } = await call("GET", `people?${query({ ...filter, start, limit: PAGE })}`);
    if (mine !== latest || signal.aborted) return;
    if (start && !people.length) return show(0);
    shown = { filter, start, total };
    const rows = people.map((person) => [
      editable && tick(person),
      h("a", { href: `#people/${person.id}` }, person.name),
      person.number,
      groupsOf(person),
      h("time", {}, person.last_day),
      standing(person),
    ]);
    const pages = actions(
      h("span.quiet", {}, `${start + 1} to ${start + people.length} of ${total.toLocaleString()}`),
      start > 0 && button("Previous", () => show(start - PAGE)),
      start + PAGE < total && button("Next", () => show(start + PAGE)),
    );
    fill(results, table(["", "Name", "Number", "Groups", "Last day", "Status"], rows, "Nobody was found."), total > 0 && pages);
    label();
  }

  for (const input of inputs) {
    input.oninput = () => {
      ticked.clear(); // or somebody who is no longer on show would be changed
      clearTimeout(timer);
      timer = setTimeout(() => signal.aborted || show(0).catch(complain), 150);
    };
  }
  await show(Number(kept.start) || 0);
  const links = [site.fleet_role && conflictsLink(), editable && isAdministrator() && h("a.tab", { href: "#import" }, "Import a list")];
  return h("section", {}, row(search, links), h("div.row.filters", {}, filters, editable && change), results);
}
