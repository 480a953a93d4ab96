// The full-screen view for the person at the door.

import { ADVICE } from "./advice.js";
import { call, poll } from "./api.js";

const STATES = {
  ready: ["", "Look at the camera", ""],
  looking: ["", "", ""],
  granted: ["✓", "Welcome", ""],
  denied: ["✕", "No entry", "Step back and try again, or ask for help"],
  enrolment: ["…", "Enrolment in progress", "The door stays shut"],
  updating: ["…", "This door is being updated", "Step back, and try again shortly"],
  joining: ["…", "", "Approve this code at the kiosk"],
  lockdown: ["!", "This door is closed", "Ask for help"],
  out_of_service: ["!", "Out of service", "Ask for help"],
};
const PASSING = ["looking", "granted", "denied"]; // true of one visitor, and wrong for the next
const FRESH_MILLISECONDS = 1500;
let expiry;

function show({ state, advice, name, code, problem }) {
  const [sign, heading, note] = STATES[state];
  clearTimeout(expiry);
  if (PASSING.includes(state)) expiry = setTimeout(() => show({ state: "ready" }), FRESH_MILLISECONDS);
  document.body.dataset.state = state;
  const title = state === "looking" ? ADVICE[advice] : (code ?? heading);
  const line = state === "looking" ? note : problem ? `Cannot join yet: ${problem}` : (name ?? ADVICE[advice] ?? note);
  for (const [selector, text] of [[".sign", sign], ["h1", title], ["p", line]]) {
    const element = document.querySelector(selector);
    if (element.textContent !== text) element.textContent = text;
  }
}

document.querySelector("a").onclick = () => sessionStorage.setItem("fromDoor", "yes");
document.body.onclick = () => document.documentElement.requestFullscreen().catch(() => {});
poll(new AbortController().signal, 150, () => call("GET", "screen").then(show), () => show({ state: "out_of_service" }));
