"""The Camera page, the screen at the door and the demo, in Chromium."""

import json
import os
import re
import subprocess
import sys
from functools import partial

import httpx
import pytest

from edgeiris_device.daemon.status import Status
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.web.browsing import expect
from tests.device.web.serving import ACCOUNT, PASSWORD


def test_the_doors_screen_drops_a_stale_greeting_names_a_lockdown_and_comes_back_from_staff(visit, desk):
    page = visit.page
    page.clock.install()
    answers = [{"state": "granted", "name": "Ann"}]
    stalled = []
    page.route("**/api/screen", lambda route: route.fulfill(json=answers[0]) if answers else stalled.append(route))
    page.goto(f"{visit.url}/door")
    visit.see("Welcome")
    answers.clear()
    visit.see("Out of service")
    expect(page.get_by_text("Ann")).to_have_count(0)
    desk.status = Status(backend="cpu", lockdown=True)
    page.unroute("**/api/screen")
    visit.see("This door is closed")

    visit.press("Staff", "link")
    visit.see("Password")
    page.clock.fast_forward("00:31")
    visit.see("This door is closed")
    visit.press("Staff", "link")
    visit.fill(name=ACCOUNT, password=PASSWORD)
    visit.press("Log in")
    visit.press("Log out")
    visit.see("This door is closed")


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


@pytest.mark.slow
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
            visit.open("Doors")
            for door in ("Main entrance", "Pharmacy", "Stores"):
                visit.see(door)
            visit.open("Events")
            expect(visit.page.get_by_role("table")).to_contain_text("Main entrance")
        finally:
            demo.terminate()
            demo.communicate(timeout=60)
    assert demo.returncode == 0 and not list(tmp_path.iterdir())
