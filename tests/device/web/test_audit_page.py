"""The Audit and Events pages in Chromium."""

import csv
import io
from datetime import datetime

import pytest

from edgeiris.storage.audit import AuditLog
from edgeiris_device.daemon.status import Status
from tests.device.fleet.logs.carrying import by_receipts, visits
from tests.device.fleet.paired import make_site, rules
from tests.device.web.browsing import MARKUP, expect

NIGHT = datetime.fromisoformat("2025-06-01T23:30:00+02:00").timestamp()


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path, doors=2)
    site.kiosk = site.kiosks[0]
    site.kiosk.site.set_rules(rules("Europe/Berlin", staff="always"))
    site.kiosk.enrol("Ann Lee", groups=["staff"], valid_until="2031-05-01")
    site.kiosk.enrol(MARKUP, suspended=True)
    site.grant = {"decision": "granted", "person": site.kiosk.people.named("Ann Lee").id, "eye": "left", "score": 31.2}
    for door in site.doors:
        for at in (NIGHT - 36_000, NIGHT):
            number = AuditLog(door.database).append("decision", at, **site.grant)
        by_receipts(door, site.kiosk)
    AuditLog(door.database).append("undelivered", NIGHT + 2, record=number, to="relay")
    by_receipts(door, site.kiosk)
    return site


def test_all_doors_are_searched_in_the_sites_zone_and_saved_as_shown(site, browse):
    visits(site.doors[0], 9)
    AuditLog(site.doors[0].database).prune(None, 1)
    by_receipts(site.doors[0], site.kiosk)
    visit = browse(site.kiosk, Status)
    page, rows = visit.page, visit.page.locator("tbody tr")
    visit.go("audit")
    visit.see("The log of door0 has a gap")
    visit.see("groups: default → staff")
    visit.looks_right("audit")
    visit.press("Acknowledge")
    visit.answer("Acknowledge")
    expect(page.locator(".notice")).to_have_count(0)
    page.get_by_text("Days and times").tap()
    visit.fill(person="ann l", to_day="2025-06-30", each_from="22:00", each_to="6")
    with page.expect_download() as download:
        visit.press("CSV")
    expect(rows).to_contain_text(["2025-06-01 23:30:00door1Not deliveredAnn Lee", "23:30:00door0GrantedAnn Lee"])
    visit.see("Time (Europe/Berlin)")
    visit.looks_right("audit-search")
    saved = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [(row["time"][11:19], row["decision"]) for row in saved] == [
        ("23:30:00", "granted"),
        ("23:30:00", "undelivered"),
    ]
    site.kiosk.people.remove("Ann Lee")
    expect(rows).to_contain_text(["(erased)"] * 2)


def test_events_come_live_from_every_door_and_lose_an_erased_name(site, browse):
    visit = browse(site.kiosk, Status)
    visit.go("events")
    expect(visit.page.get_by_text("Ann Lee")).to_have_count(4)
    AuditLog(site.doors[0].database).append("alarm", alarm="held_open")
    by_receipts(site.doors[0], site.kiosk)
    expect(visit.page.locator("tbody tr").first).to_contain_text("door0AlarmHeld open")
    visit.looks_right("events")
    site.kiosk.people.remove("Ann Lee")
    expect(visit.page.get_by_text("(erased)")).to_have_count(4)
