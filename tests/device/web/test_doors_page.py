"""The Device and Doors pages in Chromium."""

import time
from dataclasses import replace

from edgeiris_device.daemon.status import DoorStatus, FleetStatus, Status
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.doors.known import known_doors
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import Identity
from edgeiris_device.fleet.trust.roster import Request
from tests.device.web.browsing import MARKUP, expect

FLEET = FleetStatus("broker", True, True, 0, "", {})
NAMES = ["Pharmacy", "Main entrance", "Staff entrance, east car park", MARKUP, *(f"Ward {n}" for n in range(1, 17))]


def twenty_doors(desk, folder):
    pairing.found(desk.database, folder / "authority", "Front desk")
    with pairing.changing_roster(desk.ledger, Authority.load(folder / "authority", desk.ledger.member)) as authority:
        for name in NAMES:
            authority.admit(Request(name=name, public=Identity().public), "door")
    well = {"last_contact": time.time() - 300, "version": "0.3.0", "door": "locked", "groups": ("staff",)}
    return {own.name: DoorStatus(own.id, own.name, "door", True, "online", **well) for own in known_doors(desk.ledger)}


def test_twenty_doors_are_watched_and_run_by_touch(desk, browse, tmp_path):
    doors, fleet = twenty_doors(desk, tmp_path), [FLEET]
    visit = browse(desk, lambda: Status("cpu", fleet=replace(fleet[0], doors=tuple(doors.values()))))
    page = visit.page

    def card(name):
        return page.locator(".door").filter(has=page.get_by_text(name, exact=True))

    def change(name, **changes):
        doors[name] = replace(doors[name], **changes)

    visit.go("doors")
    visit.see("No faults or alarms")
    expect(page.locator(".door.good")).to_have_count(20)
    change(
        "Pharmacy", link="silent", faults={"silent": "not heard from for 5 minutes; check its power and its network"}
    )
    change("Ward 1", alarms=("held_open",)), change("Ward 2", link="stick")
    change("Ward 3", version=None, earlier_release=True, groups=None)
    desk.site.set_access("p-001", {"suspended": True})
    visit.see("Needs attention: Pharmacy, Ward 1")
    expect(card("Pharmacy")).to_contain_text("Silent")
    expect(page.get_by_role("table")).to_contain_text("Suspension of p-001")
    visit.looks_right("doors")

    card("Pharmacy").tap()
    visit.press("Groups…")
    page.get_by_label("visitors").tap()
    visit.looks_right("doors-groups")
    visit.answer("Save")
    visit.see("It has not confirmed the groups")
    visit.press("Lock down")
    visit.see("from when the broker or a stick next reaches it")
    visit.answer("Lock down")
    visit.see("A lockdown waits for it")
    visit.looks_right("doors-door")
    stored = next(own for own in known_doors(desk.ledger) if own.name == "Pharmacy")
    assert stored.desk_groups == ("staff", "visitors") and stored.lockdown_waits

    fleet[0] = replace(FLEET, connected=False, problem="no route to host")
    visit.see("does not reach the broker")
    visit.open("Device")
    visit.see("The broker is not reached")
    expect(page.locator(".banner.good")).to_have_count(0)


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
