"""In a fleet: what was taken away outlives a merge, distrust, a second name and damage."""

import json
from collections import Counter
from datetime import datetime

import pytest
from pydantic import AwareDatetime, TypeAdapter

from edgeiris import EdgeIrisError, Gallery
from edgeiris.storage.audit import AuditLog
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.replication.change import Change, pack, unpack
from edgeiris_device.fleet.replication.ledger import CONTACT
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.fleet.trust import envelope
from tests.device.fleet.paired import make_site, rules
from tests.device.fleet.stateful.machine import Fleet, paired_site, run
from tests.library.storage.raw import damage, raw


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path, kiosks=2)
    site.kiosks[0].site.set_rules(rules("Asia/Tokyo", staff="always", night="always", vault="always"))
    site.kiosks[0].enrol("ann", groups=["staff", "vault"], valid_until="2031-12-31")
    site.kiosks[0].stick_to(*site.all[1:])
    return site


def exchange(site):
    first, second, door = site.all
    first.stick_to(second), second.stick_to(first), first.stick_to(second, door)
    assert first.state() == second.state() == door.state()
    return door


def changes(device):
    opened = (unpack(envelope.content_of(device.ledger.member, wire))[0] for wire in device.records())
    return sorted(opened, key=lambda change: change.stamp)


def test_nobody_whom_the_model_refuses_is_ever_granted():
    tally = run(steps=500, first_seed=2)
    assert tally["grants"] > 100 and tally["refusals"] > 100


@pytest.fixture
def fleet(tmp_path):
    fleet = type("Site", (Fleet,), {"template": paired_site(tmp_path / "template"), "tally": Counter()})()
    fleet.begin([(["staff"], None)] * 2, "bo")
    yield fleet
    fleet.teardown()


def test_a_limit_set_at_a_restored_kiosk_that_lost_the_persons_records_is_an_edit_like_any_other(fleet):
    fleet.distrust(0, 1, undo=False, pair_again=True, crash=None)
    fleet.enrol(1, "cy", "cy", "right", ["staff"], None, None)
    fleet.sync(1, 0, None)
    fleet.restore(1, 0, wiped=False, vouch=True, crash=None)  # to its distrusted identity, which lacks the new key
    fleet.pair_again(1)
    for kiosk, day in zip(fleet.devices, ("2032-01-01", "2031-04-01"), strict=False):
        kiosk.site.set_access("cy", {"valid_until": day})
    fleet.sync(1, 0, None)
    assert str(fleet.devices[0].site.access("cy").valid_until) == "2031-04-01"


def test_every_arriving_image_of_an_eye_is_searched_for_a_second_name(fleet):
    fleet.enrol(0, "cy", "cy", "right", ["staff"], None, None)
    for human in ("cy", "ann"):  # two operators can give one side of one person different eyes
        fleet.enrol(1, "bo", human, "right", ["staff"], None, None)
    fleet.sync(1, 0, None)
    fleet.devices[0].people.remove("cy")
    assert fleet.devices[0].site.access("bo").suspended


def test_of_two_edits_that_did_not_know_of_each_other_the_stricter_holds(site):
    first, second, _ = site.all
    first.site.set_access("ann", {"groups": ["staff"], "valid_until": "2031-01-31"})
    first.site.set_lockdown(True, whole_site=True)
    second.site.set_access("ann", {"groups": ["staff", "vault", "night"], "valid_until": "2032-12-31"})
    second.site.set_lockdown(True, whole_site=True), second.records(), second.site.set_lockdown(False, whole_site=True)
    door = exchange(site)
    assert door.people.named("ann").details == {"groups": ["staff"], "valid_until": "2031-01-31"}
    assert door.site.lockdown()
    conflict = next(AuditLog(second.database).records(event="conflict", person=door.people.named("ann").id))
    assert conflict["fields"] == ["groups", "valid_until"]
    latest = {key: value for change in changes(first) for key, value in change.fields.items()}  # as 0.2.0 merges
    assert (latest["groups"], latest["valid_until"][:10], latest["site-lockdown"]) == (["staff"], "2031-01-31", True)

    second.site.set_access("ann", {"groups": ["night"], "valid_until": None}), second.site.set_lockdown(False, True)
    assert exchange(site).refusal("ann", ["night"]) is None


def test_suspending_again_counts_against_a_resumption_elsewhere(site):
    first, second, _ = site.all
    first.site.set_access("ann", {"suspended": True}), first.stick_to(second)
    second.site.set_access("ann", {"suspended": False}), first.site.set_access("ann", {"suspended": True})
    assert exchange(site).refusal("ann") == "suspended"


def test_two_kiosks_changes_to_the_rules_are_both_kept(site):
    first, second, _ = site.all
    first.site.set_rules(rules("UTC", staff="mon-fri 08:00-18:00", night="always"), {"vault": None})
    second.site.set_rules(
        rules("Asia/Tokyo", staff="fri-sat 12:00-20:00", night="always", vault="always", new="always")
    )
    assert exchange(site).site.rules() == rules("UTC", staff="fri 12:00-18:00", night="always", new="always")


def test_a_joining_kiosks_rules_yield_to_the_sites(tmp_path):
    site = make_site(
        tmp_path, kiosks=2, prepare=lambda device: device.site.set_rules(rules(**{device.folder.name: "always"}))
    )
    assert list(exchange(site).site.rules().groups) == ["kiosk0"]


def test_restrictions_outlive_the_last_eye_on_every_device(site):
    first, second, _ = site.all
    first.site.set_access("ann", {"suspended": True}), first.people.remove("ann", "left")
    assert not exchange(site).people.named("ann").eyes
    second.enrol("ann")
    details = exchange(site).people.named("ann").details
    assert details == {"groups": ["staff", "vault"], "valid_until": "2031-12-31", "suspended": True}


def test_a_day_travels_as_an_instant_that_0_2_0_reads(site):
    site.kiosks[0].site.set_access("ann", {"valid_from": "2031-03-01"})
    sent = {key: value for change in changes(site.kiosks[0]) for key, value in change.fields.items()}
    for key, meant in (("valid_from", "2031-03-01T00:00+09:00"), ("valid_until", "2032-01-01T00:00+09:00")):
        assert abs(TypeAdapter(AwareDatetime).validate_python(sent[key]) - datetime.fromisoformat(meant)).seconds == 0
    assert str(exchange(site).site.access("ann").valid_from) == "2031-03-01"


def test_an_edit_by_0_2_0_replaces_those_before_it(site):
    first, second, door = site.all
    first.site.set_access("ann", {"valid_until": "2031-01-31"}), first.stick_to(door)
    old = Change(kind="edit", subject=first.people.named("ann").id, stamp=2**61, fields={"valid_until": None})
    door.take([envelope.seal(second.ledger.member, envelope.CHANGE, pack(old, []))])
    assert door.site.access("ann").valid_until is None


def test_undoing_a_thief_keeps_what_he_took_and_nothing_that_he_gave(site):
    safe, stolen, door = site.all
    stolen.site.set_access("ann", {"groups": ["staff", "night"], "valid_until": None})
    stolen.site.set_rules(rules("UTC", staff="mon 08:00-09:00", night="always", vault="always", own="always"))
    stolen.site.set_lockdown(True, whole_site=True)
    stolen.stick_to(safe, door)
    safe.people.remove("ann", "left"), safe.enrol("ann")
    pairing.distrust(safe.ledger, site.authority, "kiosk1", 0, undo=True)
    safe.stick_to(door)
    assert door.people.named("ann").details == {"groups": ["staff"], "valid_until": "2031-12-31"}
    assert door.site.rules() == rules("Asia/Tokyo", staff="mon 08:00-09:00", night="always", vault="always")
    assert door.site.lockdown()


def test_a_thief_cannot_erase_the_limits_with_the_eye_that_carried_them(site):
    safe, stolen, _ = site.all
    stolen.people.remove("ann", "left"), stolen.site.set_access("ann", {"valid_until": None})
    stolen.stick_to(safe)
    pairing.distrust(safe.ledger, site.authority, "kiosk1", 0, undo=True)
    assert safe.people.named("ann").details["valid_until"] == "2031-12-31"


def test_a_door_that_is_out_of_touch_takes_a_suspension_of_its_own(site, cli):
    kiosk, _, door = site.all
    door.database.set_setting(CONTACT, 0.0)
    assert cli("--home", door.folder, "access", "ann", "--suspend")[0] == 0
    for suspended in (True, False):
        kiosk.site.set_access("ann", {"suspended": suspended}), kiosk.stick_to(door)
    assert door.refusal("ann") == "suspended" and "suspended" in cli("--home", door.folder, "list")[1]
    door.site.set_access("ann", {"suspended": False})
    assert door.refusal("ann") is None
    kiosk.site.set_access("ann", {"suspended": True}), kiosk.stick_to(door)
    with pytest.raises(EdgeIrisError, match="resume them on one"):
        door.site.set_access("ann", {"suspended": False})


@pytest.mark.parametrize("kiosk_knows", [True, False])
def test_erasing_one_of_an_eyes_two_names_suspends_the_other(
    tmp_path, recognizer, picture, cli, monkeypatch, kiosk_knows
):
    monkeypatch.setattr("edgeiris.recognizer.Recognizer", lambda *_, **__: recognizer)
    first, second, door = make_site(tmp_path, kiosks=2).all

    def carry(source, target):
        sync_file.export(source.ledger, tmp_path / "stick")
        return cli("--home", target.folder, "fleet", "import", tmp_path / "stick")[2]

    for kiosk, name, eye, number in ((first, "ann", 1, 0), (second, "anne", 1, 1), (second, "bo", 2, 0)):
        with Gallery(kiosk.folder, recognizer) as gallery:
            gallery.enroll(name, [picture(eye, number)], "left")
        carry(kiosk, door)
    if kiosk_knows:
        assert "fleet conflicts" in carry(second, first)
        for device in (first, door):
            found = json.loads(cli("--home", device.folder, "--json", "fleet", "conflicts")[1])
            assert (found["kind"], sorted(found["people"])) == ("same_eye", ["ann", "anne"])
    assert ("anne has the same eye" in cli("--home", first.folder, "remove", "ann")[1]) == kiosk_knows
    carry(first, door)
    assert [door.refusal(name) for name in door.names()] == ["suspended", None]
    (first if kiosk_knows else door).site.set_access("anne", {"suspended": False})
    carry(first, door)
    assert door.refusal("anne") is None


@pytest.mark.parametrize("kind", ["revoke", "edit", "enrol"])
def test_a_damaged_record_gives_nothing_back_and_is_replaced(site, kind):
    kiosk, _, door = site.all
    kiosk.site.set_access("ann", {"suspended": True, "valid_until": "2031-01-31"}), kiosk.stick_to(door)
    sound, before = set(kiosk.records()), door.state()[0].values()
    raw(door.folder, f"UPDATE changes SET wire = substr(wire, 1, 70) || zeroblob(200) WHERE kind = '{kind}'")
    kiosk.site.set_access("ann", {}, "anna")
    door.take(set(kiosk.records()) - sound)
    assert list(door.state()[0].values()) == list(before)
    door.stick_to(kiosk), kiosk.stick_to(door)
    assert set(door.records()) == set(kiosk.records()) and door.state() == kiosk.state()


def test_a_kiosk_writes_again_what_only_its_damaged_records_held(site):
    kiosk, _, door = site.all
    kiosk.site.set_access("ann", {"suspended": True}), kiosk.stick_to(door)
    kiosk.site.set_access("ann", {"suspended": False, "groups": ["night"]})
    kiosk.site.set_rules(rules("UTC", staff="always", night="always", vault="always", new="always"))
    kiosk.records()
    raw(kiosk.folder, "UPDATE changes SET wire = zeroblob(200) WHERE kind = 'edit'")
    before = kiosk.state()
    kiosk.stick_to(door)
    assert kiosk.state() == before and door.state()[1] == before[1] and door.refusal("ann", ["night"]) is None


def test_a_damaged_image_that_is_yet_to_be_sent_holds_up_nothing(site):
    kiosk, _, door = site.all
    kiosk.enrol("ann", "right", suspended=True)
    damage(kiosk.folder, "crops", "side = 'right'")
    kiosk.stick_to(door)
    assert door.refusal("ann") == "suspended"


def test_damaged_people_and_rules_are_made_again_from_the_records(site):
    kiosk, _, door = site.all
    before = kiosk.state()
    for device in (kiosk, door):
        raw(device.folder, "UPDATE fleet SET merging = 1")  # damage sets off no trigger
        damage(device.folder, "people", "1"), damage(device.folder, "settings", "name LIKE 'rules%'")
        raw(device.folder, "UPDATE fleet SET merging = 0")
        device.ledger.reconciler.mend()
    assert kiosk.state() == before
    assert door.refusal("ann") == "suspended"  # a suspension of the door's own may have been in it
    door.site.set_access("ann", {"suspended": False})
    assert door.state() == before
