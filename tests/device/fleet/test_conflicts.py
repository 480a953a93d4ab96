"""Conflicts between kiosks are listed and settled, and people are merged."""

import random
import shutil
import time
from contextlib import nullcontext
from itertools import permutations
from types import SimpleNamespace

import pytest

from edgeiris import EdgeIrisError, Gallery
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.merges import Merges
from edgeiris.storage.twins import Twin, Twins
from edgeiris_device.fleet import merging, pairing
from edgeiris_device.fleet.conflicts import conflicts, settle_rules
from edgeiris_device.fleet.logs.search import past_entries
from tests.device.fleet.paired import Device, make_site, rules

HOURS = {"staff": "mon-fri 08:00-18:00", "night": "always", "vault": "always"}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    site = make_site(folder := tmp_path_factory.mktemp("template"), kiosks=2)
    site.kiosks[0].site.set_rules(rules(**HOURS))
    site.kiosks[0].stick_to(*site.all[1:])
    for device in site.all:
        device.database.close()
    return folder


@pytest.fixture
def site(template, tmp_path):
    shutil.copytree(template, folder := tmp_path / "site")
    devices = [Device(folder / name) for name in ("kiosk0", "kiosk1", "door0")]
    return SimpleNamespace(all=devices, authority=folder / "authority")


@pytest.fixture
def twins(site):
    """One eye, as ann and as anne. Whichever is merged, it is anne's id that goes."""
    first, second, _ = site.all
    first.enrol("one"), second.enrol("other")
    exchange(site)
    low, high = sorted(first.people.all(), key=lambda person: person.id)
    first.site.set_access(low.name, {"groups": ["night", "vault"]}, "ann")
    first.site.set_access(high.name, {"groups": ["night"], "valid_until": "2031-01-31", "card": "26:1:2"}, "anne")
    exchange(site)
    for device in site.all:
        Twins(device.database).add(Twin(low.id, "left", high.id, "left"))
    return site


def exchange(site):
    first, second, door = site.all
    first.stick_to(second), second.stick_to(first), first.stick_to(second, door)


def merge(kiosk, goes, stays, override=False):
    merger = merging.plan_merge(kiosk.database, kiosk.people.named(goes), kiosk.people.named(stays))
    return merging.merge_people(kiosk.database, merger, override)


def kinds(*devices):
    return [conflict.kind for device in devices for conflict in conflicts(device.ledger)]


def edit_rules(kiosk, holidays=None, **hours):
    old = kiosk.site.rules()
    new = {"groups": old.groups | rules(**hours).groups, "holidays": old.holidays if holidays is None else holidays}
    kiosk.site.set_rules(type(old)(timezone=old.timezone, **new))
    kiosk.records()


def test_a_merge_gives_both_eyes_and_the_stricter_access_whichever_record_comes_first(twins, tmp_path):
    kiosk, other, door = twins.all
    kiosk.enrol("anne", "right")
    exchange(twins)
    gone, known = kiosk.people.named("anne").id, set(kiosk.records())
    assert kinds(kiosk, other) == ["same_eye"] * 2
    AuditLog(other.database).append("decision", decision="granted", person=gone)
    ann = merge(kiosk, "anne", "ann")
    assert ann.eyes == {"left": 2, "right": 1}
    assert ann.details == {"groups": ["night"], "valid_until": "2031-01-31", "card": "26:1:2"}
    new = sorted(set(kiosk.records()) - known, key=lambda wire: kiosk.ledger.check(wire).change.kind)
    door.database.close()
    for number, order in enumerate(permutations([new[:1], new[1:-1], new[-1:]])):
        copy = Device(shutil.copytree(door.folder, tmp_path / str(number)))
        for wires in order:
            copy.take(wires)
            assert "anne" in copy.names() or copy.refusal("ann", ["vault"])
        assert copy.state() == kiosk.state() and Merges(copy.database).all_ids(gone) == [ann.id, gone]
    for wire in reversed(new):  # a kiosk does not mistake the first half of a merge for a suspension
        other.take([wire]), other.records()
    other.stick_to(kiosk)
    assert other.state() == kiosk.state() and kiosk.refusal("ann") is None and not kinds(kiosk, other)
    assert next(AuditLog(other.database).records(event="merged"))["other"] == gone
    assert past_entries(other.database, ann.id) == 1


@pytest.mark.parametrize("where", ["before", "at the other kiosk", "at the door"])
def test_a_suspension_of_the_name_that_goes_is_not_lost(twins, where):
    kiosk, other, door = twins.all
    suspends = {"before": kiosk, "at the other kiosk": other, "at the door": door}[where]
    suspends.site.set_access("anne", {"suspended": True})
    merge(kiosk, "anne", "ann")
    kiosk.stick_to(door), other.stick_to(door)
    assert door.names() == ["ann"] and door.refusal("ann") == "suspended"
    exchange(twins)
    assert door.refusal("ann") == "suspended"
    (door if suspends is door else kiosk).site.set_access("ann", {"suspended": False})
    exchange(twins)
    assert door.refusal("ann") is None and door.state() == kiosk.state()


@pytest.mark.parametrize("erased", [False, True])
def test_a_restriction_that_the_merge_had_not_seen_suspends_the_one_who_stays(twins, erased):
    kiosk, other, door = twins.all
    other.people.remove("anne") if erased else other.site.set_access("anne", {"valid_until": "2026-01-01"})
    merge(kiosk, "anne", "ann")
    exchange(twins)
    assert door.people.named("ann").details["suspended"]  # by a revocation, which every release obeys


def test_two_kiosks_that_merge_in_opposite_directions_leave_one_person(twins):
    first, second, door = twins.all
    merge(first, "anne", "ann"), merge(second, "ann", "anne")
    exchange(twins)
    [name] = door.names()
    assert door.refusal(name) is None and door.refusal(name, ["vault"]) == "group"


def test_undoing_a_thiefs_merge_gives_nobody_else_the_past_entries(twins):
    safe, stolen, door = twins.all
    gone = safe.people.named("anne").id
    theft = time.time()
    merge(stolen, "anne", "ann")
    stolen.stick_to(safe, door)
    pairing.distrust(safe.ledger, twins.authority, "kiosk1", theft, undo=True)
    safe.stick_to(door)
    assert door.state() == safe.state() and door.people.named("ann").eyes == {"left": 1}
    assert Merges(door.database).current_id(gone) == gone and not safe.ledger.collect()


def test_people_whose_eyes_differ_are_not_merged(home, recognizer, picture, cli, monkeypatch):
    monkeypatch.setattr("edgeiris.recognizer.Recognizer", lambda *_, **__: nullcontext(recognizer))
    device = Device(home)
    with Gallery(home, recognizer) as gallery:
        for name, eye, side in (("ann", 1, "left"), ("bo", 2, "left"), ("cy", 3, "right")):
            gallery.enroll(name, [picture(eye, 0)], side)
    device.enrol("anne", image=picture(1, 1))
    assert "would let a stranger in" in cli("merge", "bo", "--into", "ann", "--override")[2]
    assert "--override" in cli("merge", "cy", "--into", "bo")[2]
    assert "would merge anne into ann" in cli("merge", "anne", "--into", "ann", "--dry-run")[1]
    assert device.names() == ["ann", "anne", "bo", "cy"]
    assert cli("merge", "anne", "--into", "ann")[0] == cli("merge", "cy", "--into", "bo", "--override")[0] == 0
    assert {own.name: own.eyes for own in device.people.all()} == {"ann": {"left": 2}, "bo": {"left": 1, "right": 1}}
    with Gallery(home, recognizer) as gallery:
        assert gallery.identify(picture(3, 1)).person == "bo"


def test_cards_numbers_and_namesakes_leave_every_list_once_they_are_settled(site, run):
    first, second, door = site.all
    first.enrol("ann", card="26:1:2"), second.enrol("bo", card="26:1:2")
    first.enrol("cy", number="7"), second.enrol("dee", "right", number="007")
    first.enrol("eve"), second.enrol("eve")
    first.enrol("Flo"), second.enrol("flo")
    exchange(site)
    assert kinds(first) == kinds(second) == ["same_card", "same_number", "same_name", "same_name"]
    with pytest.raises(EdgeIrisError, match="make the change on one"):
        merge(door, "dee", "cy", override=True)
    run(second, "access", "bo", "--card", "none")
    run(second, "merge", "dee", "--into", "cy", "--override")
    run(second, "access", next(name for name in second.names() if name.startswith("eve (")), "--name", "eva")
    run(second, "access", "flo", "--name", "Florence")
    assert not kinds(second)
    second.stick_to(first, door)
    assert not kinds(first, door) and first.people.named("cy").details["number"] == "7"


def test_edits_to_different_groups_and_holidays_both_survive(site):
    first, second, door = site.all
    edit_rules(first, ["2031-12-25"], night="sat 20:00-23:00"), edit_rules(second, ["2031-01-01"], guests="always")
    ours, theirs = first.records(), second.records()
    first.take(theirs), second.take(ours), first.records(), second.records()  # each writes down its own merge
    edit_rules(first, night="always"), edit_rules(second, vault="sun 09:00-10:00")
    exchange(site)
    assert door.site.rules().groups == rules(**HOURS | {"guests": "always", "vault": "sun 09:00-10:00"}).groups
    assert len(door.site.rules().holidays) == 2 and not kinds(first, second)


@pytest.mark.parametrize("how", ["keep", "take", "edit"])
def test_hours_that_two_kiosks_changed_are_listed_until_somebody_settles_them(site, run, how):
    first, second, door = site.all
    edit_rules(first, staff="mon-fri 07:00-16:00"), edit_rules(second, staff="mon-fri 09:00-20:00")
    exchange(site)
    edit_rules(first, guests="always")
    exchange(site)
    [found] = run(second, "fleet", "conflicts")
    assert found["versions"] == {"kiosk0": "mon-fri 07:00-16:00", "kiosk1": "mon-fri 09:00-20:00"}
    assert [conflict.id for conflict in conflicts(first.ledger)] == [found["id"]]
    if how == "edit":
        edit_rules(second, staff="always")
    else:
        run(second, "fleet", "settle", found["id"], *["--take", "kiosk0"] * (how == "take"))
    exchange(site)
    hours = {"keep": "mon,tue,wed,thu,fri 09:00-16:00", "take": "mon-fri 07:00-16:00", "edit": "always"}[how]
    assert door.site.rules().periods("staff") == (hours,) and not kinds(*site.all)
    with pytest.raises(EdgeIrisError, match="may be settled"):
        settle_rules(first.ledger, found["id"])


@pytest.mark.parametrize("seed", range(2))
def test_random_merges_end_alike_everywhere_and_lose_no_suspension(site, monkeypatch, seed):
    monkeypatch.setattr(merging, "_same_eye", lambda *_: True)
    chance, kiosks, ever, suspended = random.Random(seed), site.all[:2], [], set()
    for name in "abcde":
        kiosks[0].enrol(name)
    exchange(site)
    ids = [person.id for person in kiosks[0].people.all()]
    for step in chance.choices(["merge", "suspend", "send"], [3, 1, 3], k=10):
        kiosk, other = chance.sample(kiosks, 2)
        names = chance.sample(kiosk.names(), len(kiosk.names()))
        if step == "merge" and names[1:]:
            merge(kiosk, *names[:2], override=True)
        elif step == "suspend" and names:
            kiosk.site.set_access(names[0], {"suspended": True})
            suspended.add(kiosk.people.named(names[0]).id)
        ever += (sent := kiosk.records())
        if step == "send":
            other.take(chance.sample(sent, len(sent) * 3 // 4))
    door = site.all[2]
    door.take(chance.sample(ever, len(ever)))
    exchange(site), exchange(site)
    assert door.state() == kiosks[0].state() == kiosks[1].state()
    for key in ids:
        person = door.people.listed(Merges(door.database).current_id(key))
        assert person.eyes and (person.details.get("suspended") or key not in suspended)
