// Enrolment: who it is, the guided capture, the operator's confirmation, and the outcome.

import { accessFields, changesIn } from "./access-fields.js";
import { call, isAdministrator, query } from "./api.js";
import { capture, eyesInWords } from "./capture.js";
import { actions, badge, button, choice, complain, confirmed, field, fill, form, h, row, sentence, settling, submit, table } from "./dom.js";

const WAITING_AT_ONCE = 20;
const TYPING_MILLISECONDS = 200;
const KEPT_OUT = {
  suspended: () => "they are suspended",
  expired: (person) => `their last day was ${person.last_day}`,
  not_yet_valid: (person) => `their first day is ${person.first_day}`,
  no_group: () => "they are in no group that has any hours",
};

const tickBox = (name, text, required) => h("label.consent", {}, h("input", { type: "checkbox", name, required }), h("span", {}, text));
const waiting = (q) => call("GET", `people?${query({ state: "waiting", q, limit: WAITING_AT_ONCE })}`);
const hasEyes = (person) => Object.keys(person.eyes).length > 0;

function keptOut(person) {
  const why = KEPT_OUT[person?.status]?.(person);
  return why && h("p.banner.warn", {}, `No door lets them in now: ${why}.`);
}

// Null if somebody else has the camera, and is left to finish.
async function start(wanted) {
  try {
    return await call("POST", "enrolment", wanted);
  } catch (error) {
    if (error.status !== 409) throw error;
    if (!(await confirmed(`${sentence(error.message)}. End it, and start this one?`, "End it and start"))) return null;
    await call("DELETE", "enrolment");
    return call("POST", "enrolment", wanted);
  }
}

function picker(first, somebodyNew) {
  const found = h("div");
  function show({ people, total }) {
    const cells = (person) => [
      h("a", { href: `#enrol/${person.id}` }, person.name),
      person.number,
      person.groups.join(", "),
      KEPT_OUT[person.status] && badge(KEPT_OUT[person.status](person), "warn"),
    ];
    const more = total > people.length && h("p.quiet", {}, `${(total - people.length).toLocaleString("en")} more. Type a name or a number.`);
    fill(found, table(["Name", "Employee number", "Groups", ""], people.map(cells), "Nobody who is waiting fits that."), more);
  }
  let latest;
  function search({ target }) {
    clearTimeout(latest);
    const own = (latest = setTimeout(() => waiting(target.value).then((page) => own === latest && show(page), complain), TYPING_MILLISECONDS));
  }
  show(first);
  return h(
    "div",
    {},
    h("h1", {}, `${first.total.toLocaleString("en")} waiting to be enrolled`),
    row(field("Name or employee number", "q", { type: "search", maxLength: 200, autocomplete: "off", oninput: search }), button("Somebody new", somebodyNew)),
    found,
  );
}

function aboutWaiting(person) {
  const facts = [person.number && `Employee number ${person.number}`, `groups: ${person.groups.join(", ") || "default"}`];
  return [h("h1", {}, `Enrol ${person.name}`), h("p", {}, sentence(facts.filter(Boolean).join("; ")), ". Check who they are first.")];
}

function aboutEnrolled(person) {
  const eyes = Object.keys(person.eyes).sort();
  const adding = eyes.length === 1 ? "Add images, or the other eye" : "Add images";
  const tasks = { "": adding, ...Object.fromEntries(eyes.map((eye) => [eye, `Replace the ${eye} eye`])) };
  const vouching = `They cannot show that eye. I vouch that this is ${person.name}; the audit log will say so.`;
  return [
    h("h1", {}, `The eyes of ${person.name}`),
    choice("What to do", "replace", tasks),
    h("p", {}, `They must show their enrolled ${eyes.join(" or ")} eye, to prove who they are. What is enrolled stays until you store the new images.`),
    isAdministrator() && tickBox("override", vouching),
  ];
}

export async function enrolPage(signal, personId) {
  const site = await call("GET", "site");
  if (site.fleet_role === "door") return h("p.quiet", {}, "This door follows the site's kiosks. Enrol people on one.");
  const known = personId && (await call("GET", `people/${personId}`));
  const adds = known && hasEyes(known);
  const page = h("section");
  const show = (screen) => fill(page, settling(screen)).parentElement?.scrollTo(0, 0);

  async function begin() {
    const first = await waiting();
    return first.total ? picker(first, () => show(ask(true))) : ask();
  }

  function ask(othersWait) {
    const leave = known ? h("a", { href: adds ? `#people/${known.id}` : "#enrol" }, "Back") : othersWait && button("Back", async () => show(await begin()));
    const asking = form(
      async (data) => {
        const replace = data.get("replace") || null;
        const who = known ? { name: known.name, existing: true, override: data.has("override"), replace } : changesIn(data);
        const started = await start({ ...who, consent: data.has("consent") });
        if (started) capture(started, signal, show, (ended) => (ended ? finish(ended, back, replace) : back()), replace);
      },
      known ? [adds ? aboutEnrolled(known) : aboutWaiting(known), keptOut(known)] : accessFields(site),
      tickBox("consent", site.consent, true),
      actions(leave, submit("Start capture")),
    );
    // Consent is one person's, and the next to stand there may be somebody else.
    const forgetConsent = () => (asking.elements.consent.checked = false);
    asking.elements.name?.addEventListener("input", forgetConsent);
    function back() {
      forgetConsent();
      show(asking);
    }
    return asking;
  }

  async function finish(state, back, replaced) {
    if (state.stage !== "done") {
      const heading = h("h1", {}, adds ? `Nothing was changed for ${state.name}` : `${state.name} was not enrolled`);
      const problem = h("p.problem", { role: "alert" }, sentence(state.problem ?? ""));
      return show(h("div.outcome.failed", {}, heading, problem, actions(button("Back", back, "primary"))));
    }
    const warning = keptOut(await call("GET", `people/${state.person}`).catch(() => known));
    const next = async () => (known ? (location.hash = "enrol") : show(await begin()));
    const added = replaced ? `The ${replaced} eye of ${state.name} was replaced` : `Images were added to ${state.name}`;
    const said = [
      h("h1", {}, adds ? added : `${state.name} is enrolled`),
      h("p", {}, state.eyes.length ? `Stored: ${eyesInWords(state.eyes)}.` : "Those images were stored already."),
      warning,
      actions(h("a", { href: `#people/${state.person}` }, "Their details"), button("Enrol the next person", next, "primary")),
    ];
    show(h(warning ? "div.outcome" : "div.outcome.done", {}, said));
  }

  return fill(page, known ? ask() : await begin());
}
