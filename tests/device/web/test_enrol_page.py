"""The Enrol page in Chromium."""

import httpx
import pytest

from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.web.browsing import expect


def enrol(visit, name):
    visit.fill(name=name)
    visit.page.locator("[name=consent]").check()
    visit.press("Start capture")


def enrolling(visit):
    return httpx.get(f"{visit.url}/api/screen", timeout=60).json()["state"] == "enrolment"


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
    enrol(visit, "Reloaded")
    visit.see("Left eye")
    assert page.evaluate("exposed") is False
    page.reload()
    assert wait_until(lambda: not enrolling(visit), 10)

    enrol(visit, "Cut Off")
    visit.see("Left eye")
    page.context.set_offline(True)
    visit.see("The device does not answer")
    visit.press("Cancel")
    expect(page.locator("[name=name]")).to_have_value("Cut Off")
    page.context.set_offline(False)


@pytest.mark.slow
def test_a_newcomer_is_guided_enrolled_and_greeted_and_a_duplicate_is_refused(visit_terminal):
    visit, page = visit_terminal, visit_terminal.page
    visit.go("enrol")
    page.get_by_label("staff").check()
    visit.fill(name="Demo Person", card="26:123:45678", valid_until="2099-12-31")
    visit.looks_right("enrol")
    page.evaluate("""() => {
        window.advised = new Set();
        const note = () => document.querySelectorAll('.advice, .which').forEach((own) => advised.add(own.textContent));
        new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
    }""")
    enrol(visit, "Demo Person")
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
    assert {"Show both eyes", "Show both eyes again"} <= set(page.evaluate("[...advised]"))
    visit.looks_right("enrolled")
    visit.press("Their details", "link")
    visit.see("3 of the left eye, 3 of the right eye")
    visit.see("by web:admin")
    expect(page.locator("[name=valid_until]")).to_have_value("2099-12-31")
    visit.looks_right("person")

    page.goto(f"{visit.url}/door")
    visit.see("Demo Person")
    visit.looks_right("door")

    page.goto(visit.url)
    enrol(visit, "Demo Person")
    visit.see("is called 'Demo Person' already")
    enrol(visit, "Changed Their Mind")
    visit.press("Cancel")
    expect(page.locator("[name=name]")).to_have_value("Changed Their Mind")
    expect(page.locator("[name=consent]")).not_to_be_checked()
    assert wait_until(lambda: not enrolling(visit), 10)
    enrol(visit, "Second Name")
    visit.see("already enrolled as the left eye of 'p-001'")
    expect(page.locator(".outcome")).not_to_contain_text("erase")
    visit.looks_right("duplicate")
    leave_captures_unfinished(visit)
    visit.open("People")
    visit.see("1 to 4 of 4")
