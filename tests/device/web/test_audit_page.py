"""The Audit page in Chromium."""

from tests.device.web.browsing import expect


def test_the_log_is_searched_and_saved(visit, desk):
    page = visit.page
    visit.go("audit")
    token = page.request.get(f"{visit.url}/api/session").json()["csrf"]
    for changes in ({"groups": ["staff"]}, {"suspended": True}):
        person = f"{visit.url}/api/people/{desk.people.named('p-002').id}"
        assert page.request.patch(person, data=changes, headers={"X-CSRF-Token": token}).ok
    visit.fill(person="p-002")
    page.locator("[name=event]").select_option("edited")
    visit.press("Search")
    expect(page.locator("tbody tr")).to_have_count(2)
    visit.see("by web:admin")
    visit.looks_right("audit")
    with page.expect_download() as download:
        visit.press("CSV")
    assert download.value.path().read_text("utf-8-sig").count("p-002") == 2
