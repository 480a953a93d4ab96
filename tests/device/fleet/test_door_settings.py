"""Groups, lockdown orders and states, by stick."""

import itertools
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from edgeiris.storage.audit import AuditLog
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.daemon.control import Requests, serving
from edgeiris_device.daemon.status import FleetStatus, Status
from edgeiris_device.daemon.systemd import only_daemon
from edgeiris_device.decision.groups import admitted_groups
from edgeiris_device.fleet import leaving, pairing
from edgeiris_device.fleet.doors import by_stick, edits, register
from edgeiris_device.fleet.doors.known import known_doors
from edgeiris_device.fleet.doors.revocations import doors_lacking
from edgeiris_device.fleet.doors.settings import rename_group, set_groups
from edgeiris_device.fleet.doors.watch import Watch
from edgeiris_device.fleet.transport import sync_file
from tests.device.fleet.paired import Device, make_site, rules

RULES = rules(staff="always", pharmacy="always", cleaners="always")
DAY = 86400


def site_of(folder, **sizes):
    site = make_site(folder, **sizes)
    site.kiosks[0].site.set_rules(RULES)
    site.kiosks[0].stick_to(*site.all[1:])
    return site


def admits(door, own=None):
    return set(admitted_groups(SimpleNamespace(door=SimpleNamespace(groups=own)), door.database))


def give(kiosk, door, *groups):
    set_groups(kiosk.database, door.ledger.member.id, groups)


def file_of(device, name):
    sync_file.export(device.ledger, file := device.folder / name)
    return file


@contextmanager
def running(device, **status):
    """Something that answers for its daemon."""
    said = Status("cpu", door="locked", fleet=FleetStatus(None, False, False, None, "", {}, patience=2 * DAY), **status)
    with only_daemon(device.folder), serving(device.folder, {"status": said.to_json}, Requests()):
        yield


def test_the_desk_gives_groups_that_the_file_only_narrows_and_no_old_file_brings_back(tmp_path, run):
    kiosk, door, other = site_of(tmp_path, doors=2).all
    assert admits(door) == set() and admits(door, ["staff"]) == {"staff"}
    files = []
    for groups in ["staff,Cleaners, pharmacy"] * 12 + ["staff,pharmacy"]:
        set_groups(kiosk.database, door.ledger.member.id, groups.split(","))
        files += [file_of(kiosk, "old")] * (not files)
    whole = (cut := file_of(kiosk, "cut")).read_bytes()
    cut.write_bytes(whole[: whole.index(next(by_stick.enclosures(kiosk.ledger))) - 4])
    assert "cut short" in run(door, "fleet", "import", cut, code=2)
    kiosk.stick_to(other), other.stick_to(door)
    sync_file.take_in(door.ledger, files[0])
    assert admits(door) == {"staff", "pharmacy"} and admits(other) == set()
    assert admits(door, ["STAFF", "cleaners"]) == {"staff"} and admits(door, []) == set()
    assert len(edits.held_edits(door.database, door.ledger.member)) == 10
    (change,) = AuditLog(door.database).records(event="door_groups")
    assert change["changed"] == {"groups": [None, ["pharmacy", "staff"]]} and change["by"].endswith("@kiosk0")

    assert "no group 'nurses'" in run(kiosk, "doors", "groups", "door0", "nurses", code=2)
    assert "no door has the name" in run(kiosk, "doors", "groups", "kiosk0", "staff", code=2)
    assert "only a kiosk" in run(door, "doors", "groups", "door0", "cleaners", code=2)
    with running(door, own_groups=("staff", "cleaners")):
        door.stick_to(kiosk)
    assert [own.groups for own in known_doors(kiosk.ledger)] == [("staff",), None]
    rename_group(kiosk.database, "Pharmacy", "dispensary"), rename_group(kiosk.database, "staff", None)
    assert run(kiosk, "doors", "groups", "DOOR0")[0]["desk_groups"] == ["dispensary"]
    run(kiosk, "doors", "groups", "door0", "none"), kiosk.stick_to(door)
    assert admits(door, ["staff"]) == set()
    leaving.reset(door.database, discard=True)
    assert not door.database.setting(edits.DESK_GROUPS) and not register.contacts(door.database)


def test_two_kiosks_agree_on_the_stricter_until_one_edits_again(tmp_path):
    first, second, *doors = site_of(tmp_path, kiosks=2, doors=2).all
    for door in doors:
        give(first, door, "staff", "pharmacy"), give(second, door, "staff", "cleaners")
    for door, kiosks in zip(doors, itertools.permutations([first, second]), strict=True):
        for kiosk in kiosks:
            kiosk.stick_to(door)
        assert admits(door) == {"staff"}
    doors[0].stick_to(first, second)
    assert {door.desk_groups for kiosk in (first, second) for door in known_doors(kiosk.ledger)} == {("staff",)}
    give(second, doors[0], "cleaners"), second.stick_to(doors[0])
    assert admits(doors[0]) == {"cleaners"}


def test_a_distrusted_kiosks_groups_give_nothing_and_what_they_took_stays_away(tmp_path):
    site = site_of(tmp_path, kiosks=2, doors=3)
    kiosk, stolen, early, fresh, unseen = site.all
    give(stolen, early, "staff", "pharmacy"), give(kiosk, unseen, "staff", "pharmacy")
    stolen.stick_to(kiosk), kiosk.stick_to(stolen)
    since = time.time()
    give(stolen, early, "staff", "cleaners"), give(stolen, fresh, "cleaners")
    stolen.stick_to(kiosk)
    give(stolen, unseen, "staff", "cleaners")
    stolen.stick_to(*site.doors)
    with pytest.raises(pairing.FleetError, match="the groups of 'door0', the groups of 'door1'; add --undo"):
        pairing.distrust(kiosk.ledger, site.authority, "kiosk1", since, undo=False)
    pairing.distrust(kiosk.ledger, site.authority, "kiosk1", since, undo=True)
    for door in site.doors:
        door.ledger.take_roster(kiosk.ledger.member.signed_roster)
    assert [admits(door) for door in site.doors] == [{"staff"}, set(), {"staff"}]
    give(stolen, early, "cleaners")
    by_stick.take_enclosures(early.ledger, list(by_stick.enclosures(stolen.ledger)))
    assert admits(early) == {"staff"}
    give(kiosk, unseen, "pharmacy"), kiosk.stick_to(unseen)
    assert admits(unseen) == {"pharmacy"}


def test_a_restore_brings_no_earlier_groups_back(tmp_path, run):
    kiosk, door = site_of(tmp_path).all
    give(kiosk, door, "staff", "cleaners"), kiosk.stick_to(door)
    run(door, "recovery-key", key := tmp_path / "key"), run(door, "backup", backup := tmp_path / "backup")
    give(kiosk, door, "staff"), kiosk.stick_to(door)
    door.database.close()
    run(door, "restore", backup, "--recovery-key", key, "--replace")
    assert admits(Device(door.folder)) == {"staff"}


def test_a_lockdown_waits_for_a_door_and_holds_once_but_an_unlock_never_waits(tmp_path, run):
    kiosk, door = site_of(tmp_path).all
    assert run(kiosk, "doors", "unlock", "door0", code=1)[0]["outcome"] == "unreachable"
    assert run(kiosk, "doors", "lockdown", "door0", "on", code=1)[0]["outcome"] == "queued"
    assert "withdrawn" in run(kiosk, "doors", "lockdown", "door0", "off", code=1)[0]["reason"]
    kiosk.stick_to(door)
    assert not door.site.lockdown()

    run(kiosk, "doors", "lockdown", "door0", "on", code=1)
    assert run(kiosk, "doors", code=1)[0]["lockdown_waits"]
    sync_file.take_in(door.ledger, file := file_of(kiosk, "order"))
    assert door.site.lockdown() and next(AuditLog(door.database).records(event="lockdown"))["by"].endswith("@kiosk0")
    door.stick_to(kiosk), kiosk.stick_to(door)
    (listed,) = run(kiosk, "doors", code=1)
    assert listed["own_lockdown"] and not listed["lockdown_waits"] and door.site.lockdown()
    door.site.set_lockdown(False)
    sync_file.take_in(door.ledger, file)
    assert not door.site.lockdown()


def test_a_door_that_is_served_by_stick_is_silent_after_its_patience_whatever_is_replayed(tmp_path, monkeypatch):
    kiosk, door, other = site_of(tmp_path, doors=2).all

    def seen():
        (watch := Watch(kiosk.ledger, FleetConfig())).refresh(Status())
        view = watch.view()
        return [own.link for own in view.doors if own.is_door], [(own.device, own.part) for own in view.problems]

    assert seen() == (["never", "never"], [])
    with running(door):
        old = file_of(door, "old")
    with running(door, faults={"camera": "unplugged"}, alarms=("tamper",)):
        new = file_of(door, "new")
    for file in (new, old):
        sync_file.take_in(kiosk.ledger, file)
    assert seen() == (["stick", "never"], [("door0", "tamper"), ("door0", "camera")])
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3 * DAY)
    sync_file.take_in(kiosk.ledger, new)
    assert seen()[0] == ["silent", "never"]
    monkeypatch.setattr(time, "time", lambda: now + 8 * DAY)
    assert seen()[0] == ["silent", "silent"]
    with running(door):
        door.stick_to(other)
    other.stick_to(kiosk)
    assert seen() == (["stick", "stick"], [("door1", "daemon")])


def test_each_revocation_shows_which_doors_have_it(tmp_path, run):
    kiosk, door, other = site_of(tmp_path, doors=2).all
    for name in ("ann", "bo", "cy", "di"):
        kiosk.enrol(name, groups=["staff"], valid_until="2031-01-01")
    kiosk.stick_to(door, other), other.stick_to(kiosk)
    ann, bo, di = (kiosk.people.named(name).id for name in ("ann", "bo", "di"))
    for change in (
        lambda: kiosk.site.set_access("di", {"groups": ["staff", "pharmacy"], "valid_until": "2032-01-01"}, "dinah"),
        lambda: kiosk.site.set_rules(rules(staff="always", pharmacy="always", cleaners="always", night="always")),
        lambda: kiosk.site.set_access("ann", {"suspended": True}),
        lambda: kiosk.site.set_access("bo", {"valid_until": "2030-01-01"}),
        lambda: kiosk.people.remove("cy"),
        lambda: kiosk.site.set_rules(rules(staff="mon 08:00-09:00", pharmacy="always", cleaners="always")),
        lambda: kiosk.site.set_lockdown(True, whole_site=True),
    ):
        kiosk.ledger.collect_all()
        change()
    assert [doors_lacking(kiosk.ledger, own) for own in (ann, bo, di)] == [["door0", "door1"]] * 2 + [[]]
    kiosk.stick_to(door)
    assert doors_lacking(kiosk.ledger, ann) == ["door0", "door1"]
    door.stick_to(kiosk)
    listed = run(kiosk, "doors", "revocations", code=1)
    assert [(own["kind"], own["name"]) for own in listed] == [
        *(("lockdown", None), ("rules", None), ("erasure", None)),
        *(("narrowing", "bo"), ("suspension", "ann")),
    ]
    assert all((own["have"], own["lacking"]) == (["door0"], ["door1"]) for own in listed)
    assert [own.behind for own in known_doors(kiosk.ledger)] == [False, True]
    kiosk.site.set_access("ann", {"suspended": False})
    assert doors_lacking(kiosk.ledger, ann) == []
    kiosk.site.set_access("ann", {"suspended": True})
    assert doors_lacking(kiosk.ledger, ann) == ["door0", "door1"]
