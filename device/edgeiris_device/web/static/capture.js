// One enrolment at the camera, from its start until the operator stores it or it ends.

import { ADVICE } from "./advice.js";
import { call, poll } from "./api.js";
import { actions, button, fill, h, sentence } from "./dom.js";

const STAGES = { left: "Left eye", right: "Right eye", both: "Both eyes", test: "Test" };
const PATIENCE_MILLISECONDS = 4000; // for an answer, since a cut cable gives no error

const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;

export const eyesInWords = (eyes) => (eyes.length === 2 ? "both eyes" : `the ${eyes[0]} eye only`);

// `show` puts a screen up. `ended` is given the last state, or nothing after Cancel. Leaving the page cancels.
// `replaced` is the side whose enrolled images go.
export function capture(started, left, show, ended, replaced) {
  const send = (method, action = "") =>
    call(method, `enrolment/${started.id}${action}`, undefined, {
      keepalive: method === "DELETE",
      signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
    });
  const over = new AbortController();
  const trouble = h("p.problem", { role: "alert" });
  let storing = false;

  // It need not wait for the device, which stores nothing unconfirmed.
  function drop() {
    over.abort();
    send("DELETE").catch(() => {});
  }
  if (left.aborted) return drop();
  left.addEventListener("abort", drop, { signal: over.signal });
  const giveUp = () => (drop(), ended());
  addEventListener("pagehide", giveUp, { signal: over.signal });

  const cancel = button("Cancel", giveUp);
  const skip = button("Skip this eye", () => send("POST", "/skip"));
  const store = button("Store", () => {
    storing = cancel.hidden = true; // from here on, only the device can say what happened
    return send("POST", "/confirm").then(update, failed);
  }, "primary");

  const guide = guidance(started, [trouble, actions(cancel, skip)]);
  let confirming = false;

  function update(state) {
    if (over.signal.aborted) return;
    fill(trouble);
    if (state.stage === "done" || state.stage === "failed") {
      over.abort();
      ended(state);
    } else if (state.stage === "confirm" && !confirming) {
      confirming = true;
      show(confirmation(state, [trouble, actions(cancel, store)], replaced));
    } else if (!confirming) {
      guide.update(state);
      skip.hidden = !state.may_skip || state.stage === "both";
    }
  }

  function failed(error) {
    fill(trouble, sentence(error.message), storing && ". It is not yet known whether they were stored.");
  }

  show(guide.screen);
  update(started);
  poll(over.signal, 80, async () => document.hidden || update(await send("GET")), failed);
}

function eyesToShow({ stage, to_test }, together) {
  if (stage !== "test") return stage === "both" ? "both eyes" : `the ${stage} eye`;
  return `${to_test.length === 1 ? `the ${to_test[0]} eye` : together ? "both eyes" : "either eye"} again`;
}

function guidance({ name }, footer) {
  const preview = h("img", { alt: "The camera's view" });
  const steps = h("ol.steps");
  const which = h("p.which");
  const advice = h("p.advice", { role: "status" });
  const progress = h("progress");
  let order = ["test"];

  function update(state) {
    preview.hidden = !state.preview;
    if (state.preview) preview.src = jpeg(state.preview);
    if (state.stage !== "test") order = state.stage === "both" ? ["both", "test"] : ["left", "right", "test"];
    fill(steps, order.map((key) => h("li", { ariaCurrent: String(key === state.stage) }, STAGES[key])));
    fill(which, `Show ${eyesToShow(state, order.includes("both"))}`);
    fill(advice, ADVICE[state.advice]).classList.toggle("good", state.advice === "good");
    Object.assign(progress, { max: state.wanted, value: state.stage === "test" ? state.wanted : state.captured });
  }

  const beside = h("div", {}, h("h1", {}, name), steps, which, advice, progress, footer);
  return { screen: h("div.capture", {}, h("div.view", {}, preview), beside), update };
}

function confirmation({ name, preview, taken }, footer, replaced) {
  const figure = (picture, title, note) =>
    h("figure", {}, h("img", { src: jpeg(picture), alt: title }), h("figcaption", {}, title, h("span.quiet", {}, note)));
  const eyes = taken.map(({ eye, picture, matched }) =>
    figure(picture, sentence(`${eye} eye`), matched ? "Matches their enrolled eye" : eye === replaced ? "Replaces the enrolled one" : "New"),
  );
  return h(
    "div",
    {},
    h("h1", {}, `Is this ${name}?`),
    h("p", {}, `Store ${eyesInWords(taken.map(({ eye }) => eye))} if you saw them, and nobody else, at the camera.`),
    h("div.taken", {}, figure(preview, "At the camera", "The test recognised them"), eyes),
    footer,
  );
}
