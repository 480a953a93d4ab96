// Logging in, and which page is on show.

import { accountsPage } from "./accounts.js";
import { call, isAdministrator, session, stalled } from "./api.js";
import { cameraPage } from "./camera.js";
import { conflictsPage } from "./conflicts.js";
import { devicePage } from "./device.js";
import { actions, button, field, fill, form, h, sentence, shield, submit, when, zone } from "./dom.js";
import { doorsPage } from "./doors.js";
import { enrolPage } from "./enrol.js";
import { auditPage, eventsPage } from "./events.js";
import { joiningPage } from "./joining.js";
import { offerKeyboard } from "./keyboard.js";
import { editedForms, markSaved, settleEdits } from "./leaving.js";
import { peoplePage } from "./people.js";
import { schedulesPage } from "./schedules.js";
import { staffListPage } from "./staff-list.js";

// A page that is `under` another has no link of its own in the navigation.
const PAGES = {
  enrol: { label: "Enrol", build: enrolPage },
  people: { label: "People", build: peoplePage },
  import: { label: "Import a list", build: staffListPage, restricted: true, under: "people" },
  conflicts: { label: "Conflicts", build: conflictsPage, under: "people" },
  doors: { label: "Doors", build: doorsPage },
  schedules: { label: "Schedules", build: schedulesPage },
  events: { label: "Events", build: eventsPage },
  audit: { label: "Audit", build: auditPage, restricted: true },
  camera: { label: "Camera", build: cameraPage },
  device: { label: "Device", build: devicePage },
  joining: { label: "New terminals", build: joiningPage, restricted: true, under: "device" },
  accounts: { label: "Accounts", build: accountsPage },
};
const [nav, main, notLive] = ["nav", "main", "#not-live"].map((name) => document.querySelector(name));
const BACK_TO_DOOR_SECONDS = 30;
let leaving = new AbortController();
let shown = { address: null, place: 0 };
const scrolled = new Map(); // by place in the history, for Back

// The door's screen sets this when Staff is tapped.
const fromDoor = () => Boolean(sessionStorage.fromDoor);

const placeInHistory = () => history.state?.place ?? shown.place + 1;

async function showPage() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  scrolled.set(shown.place, main.scrollTop);
  const top = scrolled.get(history.state?.place) ?? 0;
  shown = { address: location.href, place: placeInHistory() };
  history.replaceState({ ...history.state, place: shown.place }, "");
  const allowed = Object.keys(PAGES).filter((key) => isAdministrator() || !PAGES[key].restricted);
  const [asked, argument] = location.hash.slice(1).split("?")[0].split("/");
  const current = allowed.includes(asked) ? asked : "enrol";
  const link = (key) => h("a", { href: `#${key}`, ariaCurrent: String(key === (PAGES[current].under ?? current)) }, PAGES[key].label);
  const links = allowed.filter((key) => !PAGES[key].under).map(link);
  const leave = async () => (await settleEdits()) && logOut();
  fill(nav, h("strong", {}, session.title), links, button("Log out", leave)).hidden = false;
  fill(main, h("p.quiet.loading", {}, "Loading…"));
  const page = await renewSession()
    .then(() => PAGES[current].build(signal, argument))
    .catch((error) => [h("p.problem", {}, sentence(error.message)), button("Try again", showPage)]);
  if (!signal.aborted) fill(main, page).scrollTo(0, top);
}

// The address has changed already, so it is put back while the question is asked.
async function followAddress() {
  if (location.href === shown.address) return;
  if (!editedForms().length) return showPage();
  const steps = placeInHistory() - shown.place;
  history.go(-steps);
  await new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
  if (!(await settleEdits())) return;
  editedForms().forEach(markSaved);
  history.go(steps);
}

// Another tab may have logged in afresh, or changed the site's zone.
async function renewSession() {
  const state = await call("GET", "session");
  if (state.name !== session.name) startAfresh();
  Object.assign(session, state);
}

// Drops all that was on show, even if the device cannot be reached.
function startAfresh() {
  fill(main);
  if (fromDoor()) location.replace("/door");
  else location.reload();
}

async function logOut() {
  leaving.abort();
  fill(main);
  await call("DELETE", "session").catch(() => {});
  location.replace(fromDoor() ? "/door" : "/");
}

// All of a browser's tabs share one login, so a touch in any of them counts for all.
const touch = () => (localStorage.touched = Date.now());
const idleSeconds = () => (Date.now() - localStorage.touched) / 1000;

// A kiosk that is left alone must not go on showing names.
function watchForIdleness() {
  let told = Date.now();
  setInterval(() => {
    if (idleSeconds() > session.idle_seconds) logOut();
    else if (localStorage.touched > told) renewSession().then(() => call("PUT", "session")).then(() => (told = Date.now()), () => {});
  }, 30_000);
}

function showLiveness() {
  const [first] = stalled.values();
  const text = first ? `Not live since ${when(first.since).slice(11)} (${zone()}): ${first.why}` : "";
  if (notLive.textContent !== text) notLive.textContent = text;
}

// Leaving a field may show a note, which would move the button from under the finger. So it is left after the tap.
function leaveFieldsLate() {
  const leavesField = ({ target, detail }) =>
    detail && target.closest(":is(main, nav) :is(button, a):not(.keyboard *)") && document.activeElement.matches("input, textarea");
  addEventListener("mousedown", (event) => leavesField(event) && event.preventDefault(), true);
  addEventListener("click", (event) => leavesField(event) && document.activeElement.blur(), true);
}

function enter(state) {
  Object.assign(session, state);
  document.title = session.title;
  if (!session.name) return showLogin();
  addEventListener("hashchange", followAddress);
  watchForIdleness();
  return showPage();
}

function showLogin() {
  const login = form(
    async (data) => enter(await call("POST", "session", Object.fromEntries(data))),
    h("h1", {}, session.title),
    field("Name", "name", { required: true, autocapitalize: "none" }),
    field("Password", "password", { type: "password", required: true }),
    actions(h("a", { href: "/door" }, "Door screen"), submit("Log in")),
  );
  const command = h("code", {}, "edgeiris account add NAME --role administrator");
  fill(main, h("div.login", {}, login, h("p.quiet", {}, "The first account is made on the device itself: ", command)));
  if (fromDoor()) setInterval(() => session.name || idleSeconds() < BACK_TO_DOOR_SECONDS || location.replace("/door"), 1000);
}

touch();
for (const kind of ["pointerdown", "keydown", "wheel"]) addEventListener(kind, touch, true);
main.addEventListener("click", ({ target }) => target.closest("a") && shield(target.closest("a").getBoundingClientRect()));
addEventListener("liveness", showLiveness);
addEventListener("loggedout", startAfresh);
addEventListener("beforeunload", (event) => editedForms().length && event.preventDefault());
leaveFieldsLate();
offerKeyboard();
call("GET", "session").then(enter, showLogin);
