"""The People and Schedules pages in Chromium."""

import zipfile

from tests.device.web.browsing import MARKUP, expect


def test_a_group_is_made_and_somebody_is_put_in_it_suspended_found_and_exported(visit):
    page = visit.page
    visit.go("schedules")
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
    other_tab = visit.another_tab()
    other_tab.page.goto(f"{visit.url}/#schedules")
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


def test_a_name_stays_text_until_it_is_erased(visit):
    page = visit.page
    visit.go("people")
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
