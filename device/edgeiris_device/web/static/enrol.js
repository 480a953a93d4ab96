// Enrolment: the form, the guided capture, the operator's confirmation, and the outcome.

import { accessFields, changesIn } from "./access-fields.js";
import { call, isAdministrator } from "./api.js";
import { capture, eyesInWords } from "./capture.js";
import { actions, button, confirmed, fill, form, h, sentence, settling, submit } from "./dom.js";

const tickBox = (name, text, required) => h("label.consent", {}, h("input", { type: "checkbox", name, required }), h("span", {}, text));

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

function aboutKnown(person) {
  const eyes = Object.keys(person.eyes).sort();
  const vouching = `They cannot show that eye. I vouch that this is ${person.name}; the audit log will say so.`;
  return [
    h("h1", {}, `Add images to ${person.name}`),
    eyes.length > 0 && h("p", {}, `They must show their enrolled ${eyes.join(" or ")} eye, to prove who they are.`),
    eyes.length === 1 && isAdministrator() && tickBox("override", vouching),
  ];
}

export async function enrolPage(signal, personId) {
  const site = await call("GET", "site");
  if (site.fleet_role === "door") return h("p.quiet", {}, "This door follows the site's kiosks. Enrol people on one.");
  const known = personId && (await call("GET", `people/${personId}`));
  const page = h("section");
  const show = (screen) => fill(page, settling(screen)).parentElement?.scrollTo(0, 0);

  function ask() {
    const asking = form(
      async (data) => {
        const who = known ? { name: known.name, existing: true, override: data.has("override") } : changesIn(data);
        const started = await start({ ...who, consent: data.has("consent") });
        if (started) capture(started, signal, show, (ended) => (ended ? finish(ended, back) : back()));
      },
      known ? aboutKnown(known) : accessFields(site),
      tickBox("consent", site.consent, true),
      actions(submit("Start capture")),
    );
    function back() {
      asking.elements.consent.checked = false; // the next to stand there may be somebody else
      show(asking);
    }
    return asking;
  }

  function finish(state, back) {
    const next = () => (known ? (location.hash = "enrol") : show(ask()));
    const done = [
      h("h1", {}, known ? `Images were added to ${state.name}` : `${state.name} is enrolled`),
      h("p", {}, state.eyes.length ? `Stored: ${eyesInWords(state.eyes)}.` : "Those images were stored already."),
      actions(h("a", { href: `#people/${state.person}` }, "Their details"), button("Enrol the next person", next, "primary")),
    ];
    const failed = [
      h("h1", {}, known ? `Nothing was added to ${state.name}` : `${state.name} was not enrolled`),
      h("p.problem", { role: "alert" }, sentence(state.problem ?? "")),
      actions(button("Back", back, "primary")),
    ];
    show(h(`div.outcome.${state.stage}`, {}, state.stage === "done" ? done : failed));
  }

  return fill(page, ask());
}
