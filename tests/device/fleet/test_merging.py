import math
import random
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeiris import EdgeIrisError, GalleryError
from edgeiris_device.access.rules import Rules
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.replication.change import Change, pack, unpack
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.roster import read_roster
from tests.device.fleet.paired import make_site

ACTIONS = {
    "left": lambda kiosk, name: kiosk.enrol(name),
    "right": lambda kiosk, name: kiosk.enrol(name, "right", valid_until="2030-01-01"),
    "suspend": lambda kiosk, name: kiosk.site.set_access(name, {"suspended": True}),
    "resume": lambda kiosk, name: kiosk.site.set_access(name, {"suspended": False}),
    "card": lambda kiosk, name: kiosk.site.set_access(name, {"card": f"26:{kiosk.folder.name[-1]}:{ord(name)}"}),
    "clear": lambda kiosk, name: kiosk.site.set_access(name, {"card": None, "valid_until": None}),
    "rename": lambda kiosk, name: kiosk.site.set_access(name, {}, "b" if name == "a" else "a"),
    "erase": lambda kiosk, name: kiosk.people.remove(name),
    "erase left": lambda kiosk, name: kiosk.people.remove(name, "left"),
    "rules": lambda kiosk, name: kiosk.site.set_rules(Rules(timezone="UTC", groups={name: {"hours": "always"}})),
    "collect": lambda kiosk, name: kiosk.records(),
}


@settings(max_examples=40)
@given(
    steps=st.lists(
        st.tuples(
            st.integers(0, 1), st.sampled_from([*ACTIONS, "left", "right", "send", "send"]), st.sampled_from("ab")
        ),
        min_size=10,
        max_size=30,
    ),
    seed=st.integers(),
)
@pytest.mark.slow
def test_two_kiosks_changes_merge_the_same_way_everywhere_in_any_order(tmp_path_factory, steps, seed):
    site, ever, shuffler = make_site(tmp_path_factory.mktemp("site"), kiosks=2), [], random.Random(seed)
    for who, action, name in steps:
        kiosk = site.kiosks[who]
        if action == "send":
            before = kiosk.state()[0].values()
            ever += (sent := kiosk.records())
            assert all(own in before for own in kiosk.state()[0].values())  # recording a change does not alter it
            site.kiosks[1 - who].take(shuffler.sample(sent, len(sent) * 3 // 4))
        else:
            with suppress(EdgeIrisError):  # such as nobody of that name
                ACTIONS[action](kiosk, name)
    ever += site.kiosks[0].records() + site.kiosks[1].records()
    for device in site.all:
        device.take(shuffler.sample(ever, len(ever)))
    assert site.kiosks[0].state() == site.kiosks[1].state() == site.doors[0].state()
    assert set(site.kiosks[0].records()) == set(site.kiosks[1].records()) == set(site.doors[0].records())


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path, kiosks=2, doors=2)
    site.kiosks[0].enrol("ann", valid_until="2030-01-01")
    site.kiosks[0].stick_to(*site.all[1:3])
    return site


def test_replaying_old_records_brings_nobody_back(site):
    (kiosk, _), (door, late_door) = site.kiosks, site.doors
    old = kiosk.records()
    for suspended in (True, False, True):
        kiosk.site.set_access("ann", {"suspended": suspended})
        old, newest = kiosk.records(), [wire for wire in kiosk.records() if wire not in old]
    door.take(newest + old)
    assert door.site.access("ann").suspended and door.take(old) == 0
    kiosk.people.remove("ann")
    for each in (door, late_door):
        each.take(kiosk.records() + old)
        assert not each.names()


def test_a_revocation_beats_a_later_resumption_that_did_not_know_of_it(site):
    first, second = site.kiosks
    second.site.set_access("ann", {"suspended": True})
    second.records()
    first.site.set_access("ann", {"suspended": True})
    first.records()
    second.site.set_access("ann", {"suspended": False})
    second.stick_to(first), first.stick_to(second, site.doors[0])
    assert all(device.site.access("ann").suspended for device in site.all[:3])


def test_erasure_wipes_the_stored_records(site):
    kiosk, door = site.kiosks[0], site.doors[0]
    (enrolment,) = kiosk.records()
    kiosk.people.remove("ann")

    def on_disk(device):
        return any(enrolment[50:90] in file.read_bytes() for file in device.folder.glob("gallery.db*"))

    assert not on_disk(kiosk) and on_disk(door)
    kiosk.stick_to(door)
    assert not on_disk(door) and enrolment[50:90] not in (kiosk.folder / "stick").read_bytes()


def test_namesakes_from_two_kiosks_are_both_kept(site):
    first, second = site.kiosks
    first.enrol("bo"), second.enrol("bo")
    first.stick_to(second), second.stick_to(first)
    assert first.names() == second.names() and first.names()[1:2] == ["bo"] and first.names()[2].startswith("bo (")
    first.people.remove("bo")
    first.stick_to(second)
    assert first.names() == second.names() == ["ann", "bo"]


def test_a_door_makes_no_changes_of_its_own(site):
    door = site.doors[0]
    for action in ("left", "clear", "erase", "rules"):
        with pytest.raises(GalleryError, match="make the change on one"):
            ACTIONS[action](door, "ann")
    forged = Change(kind="revoke", subject=door.people.named("ann").id, stamp=1)
    with pytest.raises(FleetError, match="not a kiosk"):
        site.doors[1].ledger.check(envelope.seal(door.ledger.member, envelope.CHANGE, pack(forged, [])))
    door.site.set_lockdown(True)
    assert door.site.lockdown()


def test_distrust_undoes_the_thiefs_work_keeps_the_rest_and_shuts_out_the_old_key(site):
    (safe, stolen), (door, late_door) = site.kiosks, site.doors
    stolen.enrol("bo"), stolen.enrol("cy")
    stolen.stick_to(safe, door)
    theft, old_roster = time.time(), safe.ledger.member.signed_roster
    stolen.enrol("thief")
    stolen.site.set_access("ann", {"valid_until": None})
    stolen.stick_to(safe, door)
    stolen.people.remove("cy")
    stolen.stick_to(door)
    with pytest.raises(FleetError, match="'ann', 'thief'; add --undo"):
        pairing.distrust(safe.ledger, site.authority, "kiosk1", theft, undo=False)
    assert pairing.distrust(safe.ledger, site.authority, "kiosk1", theft, undo=True) == 2
    safe.enrol("dee")
    safe.stick_to(door)
    door.stick_to(safe)
    safe.stick_to(door, late_door)
    assert door.state() == late_door.state() == safe.state()
    assert door.names() == ["ann", "bo", "dee"] and door.site.access("ann").valid_until

    stolen.enrol("accomplice")
    with pytest.raises(EdgeIrisError, match="distrusted"):
        stolen.stick_to(door)
    assert not door.ledger.take_roster(old_roster) and "accomplice" not in door.names()
    with pytest.raises(EdgeIrisError, match="site key"):
        safe.stick_to(stolen)
    with pytest.raises(FleetError, match="site key"):
        stolen.take(safe.records()[-1:])


def test_an_outdated_copy_of_the_authority_cannot_restore_trust(site, tmp_path):
    (safe, stolen), door = site.kiosks, site.doors[0]
    (copy := tmp_path / "copy").write_bytes(site.authority.read_bytes())
    pairing.distrust(safe.ledger, site.authority, "kiosk1", math.inf, undo=False)
    safe.stick_to(door)
    for _ in range(3):
        pairing.rotate(stolen.ledger, copy)
    with pytest.raises(FleetError, match="outdated copy"):
        door.ledger.take_roster(stolen.ledger.member.signed_roster)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("sample"))
    site.kiosks[0].enrol("ann", card="26:1:2", valid_until="2030-01-01")
    return site.kiosks[0].ledger.member, site.doors[0], site.kiosks[0].records()[0]


EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8)), min_size=1, max_size=3)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["26:1:2", "2030-01-01T00:00Z"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["timezone", "groups"]), inner),
)


def mangled(content, edits):
    for where, cut, insert in edits:
        at = int(where * len(content))
        content = content[:at] + insert + content[at + cut :]
    return content


@settings(max_examples=400)
@given(edits=EDITS)
def test_fuzz_an_altered_record_or_roster_is_always_refused(sample, edits):
    member, door, wire = sample
    for good, read in ((wire, door.ledger.check), (member.signed_roster, lambda it: read_roster(it, member.site))):
        if (bad := mangled(good, edits)) != good:
            with pytest.raises(FleetError):
                read(bad)


@settings(max_examples=400)
@given(edits=EDITS, fields=st.dictionaries(st.sampled_from(["name", "groups", "card", "valid_until", "rules"]), JSON))
@pytest.mark.slow
def test_fuzz_even_signed_nonsense_is_refused_or_leaves_a_door_that_can_decide(sample, edits, fields):
    member, door, wire = sample
    change, _ = unpack(content := envelope.content_of(member, wire))
    edit = change.model_copy(update={"kind": "edit", "sizes": (), "fields": fields})
    of_site = edit.model_copy(update={"subject": "site"})
    for nonsense in (mangled(content, edits), pack(edit, []), pack(of_site, [])):
        with suppress(FleetError):
            door.take([wire, envelope.seal(member, envelope.CHANGE, nonsense)])
    assert door.site.rules() and all(door.site.access(name) for name in door.names())
