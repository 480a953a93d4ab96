"""The pages in Chromium, against the demo. With EDGEIRIS_SCREENSHOTS=DIR, each step is saved there as a picture."""

import os
import re
import shutil
import zipfile
from functools import partial

import httpx
import pytest

from edgeiris_device.simulation.soak.rig import wait_until

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright, from the dev extra")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
SIZES = {"kiosk": {"width": 800, "height": 480}, "desktop": {"width": 1280, "height": 800}}
MARKUP = '<img src=x onerror="document.title=1">'


class Visit:
    def __init__(self, page, demo, size):
        self.page, self.demo, self.size = page, demo, size

    def press(self, name, role="button", within=None):
        target = (within or self.page).get_by_role(role, name=name, exact=True).first
        target.tap() if self.size == "kiosk" else target.click()

    def open(self, name):
        self.press(name, "link", self.page.get_by_role("navigation"))

    def fill(self, **values):
        for name, value in values.items():
            self.page.locator(f"[name={name}]").last.fill(value)

    def see(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible(timeout=30_000)

    def log_in(self, name=None, password=None):
        self.page.goto(self.demo.url)
        self.fill(name=name or self.demo.name, password=password or self.demo.password)
        self.press("Log in")

    def enrol(self, name):
        self.fill(name=name)
        self.page.locator("[name=consent]").check()
        self.press("Start capture")

    def enrolling(self):
        return httpx.get(f"{self.demo.url}/api/screen").json()["state"] == "enrolment"

    def looks_right(self, step):
        assert self.page.evaluate(
            "[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= e.clientWidth)"
        )
        boxes = [each.bounding_box() for each in self.page.locator("button:visible, nav a:visible").all()]
        assert all(box["height"] >= 44 for box in boxes if box)
        if folder := os.environ.get("EDGEIRIS_SCREENSHOTS"):
            expect(self.page.locator("#toast")).to_be_hidden(timeout=10_000)
            self.page.screenshot(path=f"{folder}/{self.size}-{step}.png")


@pytest.fixture(params=SIZES)
def visit(request, serve_demo):
    with serve_demo() as demo, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        context = browser.new_context(viewport=SIZES[request.param], has_touch=request.param == "kiosk", locale="en-GB")
        page = context.new_page()
        trouble = []
        page.on("pageerror", trouble.append)
        page.on("console", lambda said: "Content Security" in said.text and trouble.append(said.text))
        page.on("request", lambda sent: re.match(f"(blob:)?{demo.url}|data:", sent.url) or trouble.append(sent.url))
        yield Visit(page, demo, request.param)
        browser.close()
    assert not trouble


def leave_captures_unfinished(visit):
    """By a reload, and by Cancel with the network down. A double tap on the way presses nothing."""
    page = visit.page
    visit.press("Back")
    page.evaluate("""() => {
        const look = () => {
            const buttons = [...document.querySelectorAll('.capture button')].map((own) => own.getBoundingClientRect());
            const hit = ({ x, y }) => document.elementFromPoint(x + 9, y + 9).matches('.capture button');
            if (buttons.length) window.exposed ??= buttons.some(hit);
        };
        new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
    }""")
    visit.enrol("Reloaded")
    visit.see("Left eye")
    assert page.evaluate("exposed") is False
    page.reload()
    assert wait_until(lambda: not visit.enrolling(), 5)

    visit.enrol("Cut Off")
    visit.see("Left eye")
    page.context.set_offline(True)
    visit.see("The device does not answer")
    visit.press("Cancel")
    expect(page.locator("[name=name]")).to_have_value("Cut Off")
    page.context.set_offline(False)


def test_a_newcomer_is_guided_enrolled_and_greeted_and_a_duplicate_is_refused(visit):
    page = visit.page
    visit.log_in()
    page.get_by_label("staff").check()
    visit.fill(name="Demo Person", card="26:123:45678", valid_until="2099-12-31")
    visit.looks_right("enrol")
    page.evaluate("""() => {
        window.advised = new Set();
        const note = () => advised.add(document.querySelector('.advice')?.textContent);
        new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
    }""")
    visit.enrol("Demo Person")
    visit.see("Remove your glasses")
    visit.looks_right("guidance")
    page.wait_for_function("() => document.querySelector('progress')?.value >= 2")
    assert page.evaluate("document.querySelector('.view img').naturalWidth") == 480
    visit.looks_right("capture")
    visit.see("Is this Demo Person?")
    page.wait_for_function("() => [...document.querySelectorAll('.taken img')].filter(e => e.naturalWidth).length == 3")
    visit.looks_right("confirm")
    assert page.evaluate("document.querySelector('main').scrollHeight <= innerHeight")
    visit.press("Store")
    visit.see("Demo Person is enrolled")
    visit.see("Stored: both eyes")
    assert {"Come closer", "Open your eye wide", "Good. Stay like that"} <= set(page.evaluate("[...advised]"))
    visit.looks_right("enrolled")
    visit.press("Their details", "link")
    visit.see("3 of the left eye, 3 of the right eye")
    visit.see("by web:admin")
    expect(page.locator("[name=valid_until]")).to_have_value("2099-12-31")
    visit.looks_right("person")

    page.goto(f"{visit.demo.url}/door")
    visit.see("Demo Person")
    visit.looks_right("door")

    page.goto(visit.demo.url)
    visit.enrol("Demo Person")
    visit.see("is called 'Demo Person' already")
    visit.enrol("Changed Their Mind")
    visit.press("Cancel")
    expect(page.locator("[name=name]")).to_have_value("Changed Their Mind")
    expect(page.locator("[name=consent]")).not_to_be_checked()
    assert wait_until(lambda: not visit.enrolling(), 5)
    visit.enrol("Second Name")
    visit.see("already enrolled as the left eye of 'p-001'")
    visit.looks_right("duplicate")
    if visit.size == "kiosk":
        leave_captures_unfinished(visit)
    visit.open("People")
    visit.see("1 to 4 of 4")


def test_administration(visit):
    page = visit.page
    visit.log_in(password="not the password")
    visit.see("Wrong name or password")
    assert not page.locator("[type=password]").count()  # which the browser would offer to save
    expect(page.locator("[name=password]")).to_have_css("-webkit-text-security", "disc")
    if visit.size == "kiosk":
        page.locator("[name=name]").clear()
        page.locator("[name=name]").tap()
        for key in "admix⌫n":
            visit.press(key)
        expect(page.locator("[name=name]")).to_have_value("admin")
    visit.looks_right("login")
    visit.log_in()

    visit.open("Schedules")
    visit.press("Add a group")
    visit.fill(group="night", hours="sun-thu 25:00-06:00")
    visit.press("Save")
    visit.see("is not a period")
    visit.fill(hours="sun-thu 22:00-06:00", timezone="Europe/Oslo")
    visit.press("Save")
    visit.see("Saved")
    visit.looks_right("schedules")

    visit.open("People")
    visit.press("p-002", "link")
    page.get_by_label("night").check()
    visit.press("Save")
    expect(page.locator("form[aria-busy=true]")).to_have_count(0)
    visit.press("Suspend")
    visit.see("Suspended")
    other_tab = Visit(page.context.new_page(), visit.demo, visit.size)
    other_tab.page.goto(f"{visit.demo.url}/#schedules")
    other_tab.fill(group="late night")
    other_tab.press("Save")
    other_tab.see("Saved")
    other_tab.page.close()
    visit.press("Resume")
    visit.see("Somebody else changed this person")
    visit.open("People")
    visit.see("late night")
    visit.see("1 to 3 of 3")
    visit.looks_right("people")
    page.get_by_role("searchbox").fill("NIGHT")
    visit.see("1 to 1 of 1")
    visit.press("p-002", "link")
    with page.expect_download() as download:
        visit.press("Export")
    assert "left-1.png" in zipfile.ZipFile(download.value.path()).namelist()

    visit.open("Device")
    visit.press("Unlock")
    expect(page.locator(".tile").first).to_contain_text("Unlocked")
    visit.looks_right("device")
    visit.press("Lock down this door")
    visit.press("Lock down this door", within=page.get_by_role("dialog"))
    visit.see("Lockdown: nobody is let in")
    visit.open("Events")
    expect(page.get_by_role("table")).to_contain_text("Denied", timeout=30_000)
    visit.looks_right("events")

    visit.open("Audit")
    visit.fill(person="p-002")
    page.locator("[name=event]").select_option("edited")
    visit.press("Search")
    expect(page.locator("tbody tr")).to_have_count(2)
    visit.see("by web:admin")
    visit.looks_right("audit")
    with page.expect_download() as download:
        visit.press("CSV")
    assert download.value.path().read_text("utf-8-sig").count("p-002") == 2

    visit.open("People")
    visit.press("p-003", "link")
    visit.fill(name=MARKUP)
    page.locator("[name=groups]:checked").uncheck()
    visit.press("Save")
    visit.see("In no open group")
    expect(page.get_by_role("heading")).to_contain_text(MARKUP)
    visit.press("Erase")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert not page.locator("img").count()
    visit.press("Erase", within=page.get_by_role("dialog"))
    visit.see("1 to 2 of 2")

    visit.open("Accounts")
    page.get_by_label("New account").fill("desk")
    page.get_by_label("Its password").fill("green lamp at noon")
    visit.press("Add")
    expect(page.get_by_role("cell", name="desk")).to_be_visible()
    visit.looks_right("accounts")
    visit.press("Log out")
    expect(page.get_by_role("button", name="Log in")).to_be_visible()
    visit.log_in("desk", "green lamp at noon")
    visit.open("People")
    visit.press("p-001", "link")
    visit.see("Suspend")
    assert not page.get_by_role("button", name="Erase").count() + page.get_by_role("link", name="Audit").count()


def test_the_camera_page_draws_the_eyes_and_says_what_to_change_while_the_door_goes_on(visit):
    page = visit.page
    visit.log_in()
    visit.open("Camera")
    visit.see("Stand where people will")
    visit.looks_right("camera-empty")
    decided = httpx.get(f"{visit.demo.url}/metrics").text
    page.evaluate("""() => new Promise((resolve) => {
        const asked = window.fetch;
        let last;
        window.fetch = async (...given) => {  // the drawn visitor soon goes, so hold the first good report
            if (last) return last.clone();
            const response = await asked(...given);
            const report = await response.clone().json();
            if (report.eyes?.length === 2 && !report.changes.length) resolve((last = response.clone()));
            return response;
        };
    }).then(() => {})""")
    for text in ("Nothing to change", "sharp", "of 255, good", "px across, good", "Eyes found: 2"):
        visit.see(text)
    page.wait_for_function("""() => {
        const pen = new OffscreenCanvas(480, 300).getContext('2d');
        pen.drawImage(document.querySelector('.view img'), 0, 0);
        const { data } = pen.getImageData(0, 0, 480, 300);
        return data.filter((red, at) => at % 4 === 0 && Math.abs(red - data[at + 1]) > 40).length > 100;
    }""")
    visit.looks_right("camera")
    assert page.evaluate("[...document.querySelectorAll('nav, main')].every(e => e.scrollHeight <= e.clientHeight)")
    counts = partial(re.findall, "edgeiris_decisions_total.*")
    assert wait_until(lambda: counts(httpx.get(f"{visit.demo.url}/metrics").text) != counts(decided), 30)


def test_the_demo_touches_no_home_or_key_that_is_named(serve_demo, home, tmp_path):
    with serve_demo("--home", str(tmp_path / "named"), EDGEIRIS_KEY_FILE=str(tmp_path / "key")):
        pass
    assert not list(tmp_path.iterdir())
