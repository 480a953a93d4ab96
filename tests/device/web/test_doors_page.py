"""The Device and Doors pages in Chromium."""

from tests.device.web.browsing import expect


def test_the_door_is_unlocked_and_locked_down(visit_terminal):
    visit, page = visit_terminal, visit_terminal.page
    visit.go("device")
    visit.press("Unlock")
    expect(page.locator(".tile").first).to_contain_text("Unlocked")
    visit.looks_right("device")
    visit.press("Lock down this door")
    visit.press("Lock down this door", within=page.get_by_role("dialog"))
    visit.see("Lockdown: nobody is let in")
    visit.open("Events")
    expect(page.get_by_role("table")).to_contain_text("Denied")
    visit.looks_right("events")
