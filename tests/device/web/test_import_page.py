"""The Import page, and picking somebody who is waiting, in Chromium."""

from tests.device.web.browsing import MARKUP, expect

LIST = f"""Vorname;Surname;Staff no;Group;End date;Badge;Status;E-mail
Zoë;Müller;17;staff;01/02/2031;451;Active;z@example.org
Sam;Roe;18;staff;;452;On leave;
Sam;Roe;19;visitors;01/02/2020;453;Active;
Bo;{MARKUP.replace('"', "")};20;cellar;;;Active;
"""


def choose(visit, content):
    visit.page.set_input_files("[type=file]", {"name": "staff.csv", "mimeType": "text/csv", "buffer": content})


def test_a_list_is_explained_previewed_and_applied_and_reception_picks_from_it(visit, desk):
    page = visit.page
    visit.go("import")
    choose(visit, LIST.encode("cp1252"))
    page.get_by_label("The file's encoding").select_option("cp1252")
    expect(page.get_by_label("Vorname")).to_be_visible()
    visit.looks_right("import-columns")
    page.get_by_label("Vorname").select_option("first_name")
    visit.fill(facility="123")
    visit.press("Use")
    page.get_by_label("01/02/2027 means").select_option("dmy")
    page.get_by_label("On leave").select_option("suspended")
    visit.see("3 to add")
    visit.looks_right("import-preview")
    desk.enrol("zoë müller")
    visit.press("Apply to 3 people")
    visit.see("nothing was applied")
    assert desk.people.count() == 4
    visit.press("Apply to 3 people")
    visit.see("2 added")
    visit.looks_right("import-applied")
    assert desk.people.named("zoë müller").details == {"number": "17", "valid_until": "2031-02-01"}

    choose(visit, LIST.splitlines()[0].encode() + b"\nSam;Roe;18;staff;;452;Active;")
    visit.see("Columns, as last time")
    page.get_by_label("Suspend employees").check()
    visit.see("2 of 2 people are not on the list")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    visit.looks_right("import-leavers")

    visit.open("Enrol")
    visit.see("2 waiting to be enrolled")
    visit.looks_right("waiting")
    visit.fill(q="19")
    expect(page.get_by_role("link", name="Sam Roe")).to_have_count(1)
    visit.press("Sam Roe (19)", "link")
    visit.see("their last day was 2020-02-01")
    expect(page.locator("[name=consent]")).not_to_be_checked()
    visit.looks_right("enrol-waiting")


def test_consent_is_not_kept_for_another_name_and_an_eye_can_be_replaced(visit, desk):
    page = visit.page
    visit.go("enrol")
    visit.fill(name="Ann")
    page.locator("[name=consent]").check()
    visit.fill(name="Bo")
    expect(page.locator("[name=consent]")).not_to_be_checked()
    page.goto(f"{visit.url}/#enrol/{desk.people.id_named('p-001')}")
    page.get_by_label("What to do").select_option(label="Replace the left eye")
    page.locator("[name=consent]").check()
    visit.looks_right("enrol-replace")
    with page.expect_request("**/api/enrolment") as sent:
        visit.press("Start capture")
    assert sent.value.post_data_json.items() >= {"name": "p-001", "existing": True, "replace": "left"}.items()
