// Logging in, and which page is on show.

import { accountsPage } from "./accounts.js";
import { call, isAdministrator, session } from "./api.js";
import { cameraPage } from "./camera.js";
import { conflictsPage } from "./conflicts.js";
import { devicePage } from "./device.js";
import { actions, button, field, fill, form, h, sentence, submit } from "./dom.js";
import { doorsPage } from "./doors.js";
import { enrolPage } from "./enrol.js";
import { auditPage, eventsPage } from "./events.js";
import { joiningPage } from "./joining.js";
import { offerKeyboard } from "./keyboard.js";
import { peoplePage } from "./people.js";
import { schedulesPage } from "./schedules.js";
import { staffListPage } from "./staff-list.js";

const PAGES = {
  enrol: { label: "Enrol", build: enrolPage },
  people: { label: "People", build: peoplePage },
  import: { label: "Import a list", build: staffListPage, restricted: true, unlisted: true },
  conflicts: { label: "Conflicts", build: conflictsPage, unlisted: true },
  doors: { label: "Doors", build: doorsPage },
  schedules: { label: "Schedules", build: schedulesPage },
  events: { label: "Events", build: eventsPage },
  audit: { label: "Audit", build: auditPage, restricted: true },
  camera: { label: "Camera", build: cameraPage },
  device: { label: "Device", build: devicePage },
  joining: { label: "New terminals", build: joiningPage, restricted: true, unlisted: true },
  accounts: { label: "Accounts", build: accountsPage },
};
const [nav, main] = ["nav", "main"].map((name) => document.querySelector(name));
let leaving = new AbortController();

async function showPage() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const allowed = Object.keys(PAGES).filter((key) => isAdministrator() || !PAGES[key].restricted);
  const [asked, argument] = location.hash.slice(1).split("/");
  const current = allowed.includes(asked) ? asked : "enrol";
  const links = allowed.filter((key) => !PAGES[key].unlisted).map((key) => h("a", { href: `#${key}`, ariaCurrent: String(key === current) }, PAGES[key].label));
  fill(nav, h("strong", {}, session.title), links, button("Log out", logOut)).hidden = false;
  const page = await PAGES[current].build(signal, argument).catch((error) => h("p.problem", {}, sentence(error.message)));
  if (!signal.aborted) fill(main, page).scrollTo(0, 0);
}

async function logOut() {
  await call("DELETE", "session").catch(() => {});
  location.replace("/");
}

// A kiosk that is left alone must not go on showing names.
function watchForIdleness() {
  let [touched, told] = [Date.now(), Date.now()];
  for (const kind of ["pointerdown", "keydown", "wheel"]) addEventListener(kind, () => (touched = Date.now()));
  setInterval(() => {
    if (Date.now() - touched > 1000 * session.idle_seconds) logOut();
    else if (touched > told) call("PUT", "session").then(() => (told = Date.now()), () => {});
  }, 30_000);
}

function enter(state) {
  Object.assign(session, state);
  document.title = session.title;
  if (!session.name) return showLogin();
  addEventListener("hashchange", showPage);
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
}

offerKeyboard();
call("GET", "session").then(enter, showLogin);
