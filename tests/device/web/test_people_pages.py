"""The People, Conflicts and Schedules pages in Chromium."""

import zipfile

from edgeiris.storage.audit import AuditLog
from tests.device.fleet.paired import make_site, rules
from tests.device.web.browsing import MARKUP, expect


def test_a_group_is_made_and_somebody_is_put_in_it_suspended_found_and_exported(visit):
    page = visit.page
    visit.go("schedules")
    visit.press("Add a group")
    visit.fill(group="night", hours="sun-thu 25:00-06:00")
    visit.press("Save")
    visit.see("The hours of night: 'sun-thu 25:00-06:00' is not a period")
    visit.fill(hours="sun-thu 22:00-06:00", holidays="25 Dec 2031")
    page.locator("[name=timezone]").select_option("Europe/Oslo")
    visit.press("Add it")
    visit.looks_right("schedules")
    visit.open("People")
    visit.answer("Save them")
    visit.see("Saved")

    visit.press("p-002", "link")
    page.get_by_label("night").check()
    visit.press("Save")
    expect(page.locator("form[aria-busy=true]")).to_have_count(0)
    visit.press("Suspend")
    visit.see("Suspended")
    other_tab = visit.another_tab()
    other_tab.page.goto(f"{visit.url}/#schedules")
    other_tab.fill(group="late night")
    other_tab.press("Save")
    other_tab.see("Saved")
    other_tab.page.close()
    visit.press("Resume")
    visit.see("Somebody else changed this person")
    visit.open("People")
    visit.see("default, late night")
    visit.see("1 to 3 of 3")
    visit.looks_right("people")
    page.get_by_role("searchbox").fill("NIGHT")
    visit.see("1 to 1 of 1")
    visit.press("p-002", "link")
    with page.expect_download() as download:
        visit.press("Export")
    assert "left-1.png" in zipfile.ZipFile(download.value.path()).namelist()


def test_a_name_stays_text_until_it_is_erased(visit):
    page = visit.page
    visit.go("people")
    visit.press("p-003", "link")
    visit.fill(name=MARKUP)
    page.locator("[name=groups]:checked").uncheck()
    visit.press("Save")
    visit.see("In no open group")
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    visit.press("Erase")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert not page.locator("img").count()
    visit.press("Erase", within=page.get_by_role("dialog"))
    visit.see("1 to 2 of 2")


def test_suspending_keeps_what_was_typed_and_a_last_day_that_has_passed_is_questioned(visit, desk):
    page, key = visit.page, desk.people.named("p-001").id
    AuditLog(desk.database).append("decision", decision="granted", person=key)
    visit.go("people")
    page.get_by_role("searchbox").fill("default 001")
    visit.see("1 to 1 of 1")
    visit.press("p-001", "link")
    visit.press("Erase")
    visit.see("Their 1 past entry stays in the log")
    visit.looks_right("erase")
    visit.answer("Cancel")
    visit.fill(number="e-17", valid_until="2025-06-30")
    visit.double_tap("Suspend")
    visit.see("Your other changes are not saved yet")
    visit.looks_right("person")
    visit.press("Save")
    visit.answer("Shut them out")
    expect(page.locator("#toast.bad")).to_contain_text("their access has ended")
    assert desk.people.named("p-001").details == {"suspended": True, "number": "E-17", "valid_until": "2025-06-30"}
    visit.press("Ask")
    visit.see("They are suspended")
    visit.looks_right("why")
    visit.press("Back", "link")
    visit.see("1 to 1 of 1")


def test_those_whom_a_filter_finds_are_changed_after_a_preview(visit, desk):
    for name in ("Ida Berg", "Sam Roe"):
        desk.people.add(name)
    visit.go("people")
    visit.page.locator("[name=state]").select_option("waiting")
    visit.press("Change all 2…")
    visit.page.locator("[name=what]").select_option("end")
    visit.fill(valid_until="30 June 2025")
    visit.looks_right("change-many")
    visit.answer("Preview")
    visit.see("shuts out 2 people at once")
    visit.looks_right("change-preview")
    assert not desk.site.access("Sam Roe").valid_until
    visit.answer("Change 2 people")
    visit.see("Changed 2 people")
    assert [own.name for own in desk.people.all() if own.details.get("valid_until")] == ["Ida Berg", "Sam Roe"]


def test_conflicts_are_counted_and_settled(browse, tmp_path):
    first, second = make_site(tmp_path, kiosks=2, doors=0).all
    for kiosk, name, side, hours in ((first, "Ann Lee", "left", "07:00"), (second, "Anne Lee", "right", "09:00")):
        kiosk.site.set_rules(rules(staff=f"mon-fri {hours}-18:00"))
        kiosk.enrol(name, side, card="26:1:2", groups=["staff"])
    second.stick_to(first)
    visit = browse(first)
    visit.go("people")
    visit.press("Conflicts (2)", "link")
    visit.see("have one card")
    visit.looks_right("conflicts")
    visit.press("Use the version of kiosk0")
    expect(visit.page.locator("article")).to_have_count(1)
    visit.press("Merge")
    visit.answer("Ann Lee")
    visit.see("no eye in common")
    visit.looks_right("merge")
    visit.answer("Merge")
    visit.see("There are no conflicts")
    assert first.names() == ["Ann Lee"] and first.site.rules().periods("staff") == ("mon-fri 07:00-18:00",)
