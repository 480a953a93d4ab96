"""What all pages share, and the pages for accounts, the camera and the door, in Chromium."""

import json
import os
import re
import subprocess
import sys
from functools import partial

import httpx

from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.web.browsing import PASSWORD, expect


def test_logging_in_and_an_operators_account(visit):
    page = visit.page
    visit.log_in(password="not the password")
    visit.see("Wrong name or password")
    assert not page.locator("[type=password]").count()  # which the browser would offer to save
    expect(page.locator("[name=password]")).to_have_css("-webkit-text-security", "disc")
    page.locator("[name=name]").clear()
    page.locator("[name=name]").tap()
    for key in "admix⌫n":
        visit.press(key)
    expect(page.locator("[name=name]")).to_have_value("admin")
    visit.looks_right("login")
    visit.log_in()

    visit.open("Accounts")
    page.get_by_label("New account").fill("desk")
    page.get_by_label("Its password").fill(PASSWORD)
    visit.press("Add")
    expect(page.get_by_role("cell", name="desk")).to_be_visible()
    visit.looks_right("accounts")
    visit.press("Log out")
    expect(page.get_by_role("button", name="Log in")).to_be_visible()
    visit.log_in("desk", PASSWORD)
    visit.open("People")
    visit.press("p-001", "link")
    visit.see("Suspend")
    assert not page.get_by_role("button", name="Erase").count() + page.get_by_role("link", name="Audit").count()


def test_the_camera_page_draws_the_eyes_and_says_what_to_change_while_the_door_goes_on(visit_terminal):
    visit, page = visit_terminal, visit_terminal.page
    visit.go("camera")
    visit.see("Stand where people will")
    visit.looks_right("camera-empty")
    decided = httpx.get(f"{visit.url}/metrics", timeout=60).text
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
    assert wait_until(lambda: counts(httpx.get(f"{visit.url}/metrics", timeout=60).text) != counts(decided), 30)


def test_the_demo_serves_its_pages_and_touches_no_home_or_key_that_is_named(browse, tmp_path):
    command = [sys.executable, "-m", "edgeiris_device", "demo", "--serve", "--port", "0", "--json"]
    environment = os.environ | {"EDGEIRIS_KEY_FILE": str(tmp_path / "key")}
    with subprocess.Popen([*command, "--home", tmp_path / "named"], stdout=subprocess.PIPE, env=environment) as demo:
        try:
            said = next(line for line in map(json.loads, demo.stdout) if line["event"] == "serving")
            assert wait_until(lambda: httpx.get(f"{said['url']}/healthz", timeout=60).is_success, 60)
            visit = browse(said["url"])
            visit.go("people", said["name"], said["password"])
            visit.see("p-001")
        finally:
            demo.terminate()
            demo.communicate(timeout=60)
    assert demo.returncode == 0 and not list(tmp_path.iterdir())
