// The device's health, and the door's remote controls.

import { call, isAdministrator, poll } from "./api.js";
import { actions, button, confirmed, h, sentence, toast } from "./dom.js";
import { banner, problemsOf, tile } from "./doors.js";
import { patch } from "./live.js";

const RESTORED = "Admit people as the backup had them? Anybody suspended or erased since then may get in until this door has synced.";
const MOVED = "Accept this board as the device's own? Do so only if no copy of the disk runs anywhere else.";

function fleetState({ broker, connected, up_to_date }) {
  if (!broker) return "By file";
  return connected ? (up_to_date ? "Up to date" : "Catching up") : "Broker not reached";
}

function report({ status, people, free_bytes }) {
  const problems = [...(status.barring.length ? ["Nobody can enter"] : []), ...problemsOf(status)];
  const cutOff = status.fleet?.broker && !status.fleet.connected && !status.joining;
  return [
    status.upgrade && h("p.banner.warn", {}, `Deriving templates: ${status.upgrade.ready.toLocaleString()} of ${status.upgrade.people.toLocaleString()} people are ready. Nobody need enrol again`),
    status.lockout && h("p.banner.warn", {}, `Lockout: repeated denials have raised the threshold by ${status.lockout.threshold_rise}`),
    problems.map((text) => banner(text, "bad")),
    cutOff && !status.faults.broker && banner(`The broker is not reached, so no change or revocation passes: ${status.fleet.problem}`, "warn"),
    status.nobody_enters && !status.barring.length && !status.lockdown && h("p.banner.warn", {}, `Nobody can enter: ${status.nobody_enters}`),
    !status.nobody_enters && !problems.length && !cutOff && h("p.banner.good", {}, "No faults or alarms"),
    h(
      "div.tiles",
      {},
      tile("Door", sentence(status.door)),
      tile("Camera", `${status.frames_per_second} frames/s`),
      tile("Back end", status.backend ?? "None"),
      tile("Last look", `${status.look_ms} ms`),
      tile("People", people.toLocaleString()),
      tile("Free space", `${(free_bytes / 1e9).toFixed(1)} GB`),
      status.fleet && tile("Fleet", status.joining ? `Asking to join: ${status.joining}` : fleetState(status.fleet)),
    ),
  ];
}

export async function devicePage(signal) {
  const site = await call("GET", "site");
  const [controls, health] = [h("div"), h("div")];

  function lockdownButton(on, wholeSite) {
    const label = `${on ? "Lift lockdown of" : "Lock down"} ${wholeSite ? "the site" : "this door"}`;
    const change = async () => {
      if (await confirmed(`${label}?${on ? "" : " Nobody will be let in. Exit buttons still work."}`, label)) {
        await call("PUT", "lockdown", { on: !on, site: wholeSite });
      }
    };
    return button(label, change, on ? "primary" : "danger");
  }

  async function vouch(doubt) {
    if (await confirmed(doubt, "Vouch")) await call("POST", "vouch");
  }

  async function refresh() {
    const state = await call("GET", "health");
    const [{ lockdowns }, hasDoor] = [state, state.status.door !== "none"];
    const restored = state.status.barring.includes("fleet");
    const moved = state.status.faults.clone?.includes("fleet vouch");
    const waiting = state.status.fleet?.waiting?.filter(({ refused }) => !refused).length;
    patch(health, report(state));
    const buttons = actions(
      isAdministrator() && [
        waiting >= 0 && button(`New terminals (${waiting})`, () => (location.hash = "joining"), waiting ? "primary" : "plain"),
        site.fleet_role === "kiosk" && lockdownButton(lockdowns.site, true),
        hasDoor && lockdownButton(lockdowns.device, false),
        restored && button("Vouch for this door", () => vouch(RESTORED)),
        moved && button("This disk was moved", () => vouch(MOVED)),
        hasDoor && button("Unlock", () => call("POST", "unlock").then(() => toast("Unlocked"))),
      ],
    );
    patch(controls, buttons, (lockdowns.site || lockdowns.device) && h("p.banner.bad", {}, "Lockdown: nobody is let in"));
  }

  await refresh();
  poll(signal, 700, refresh, (error) => patch(health, banner(`The device's health is unknown: ${error.message}`, "bad")));
  return h("section", {}, controls, health);
}
