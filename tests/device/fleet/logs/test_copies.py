"""A kiosk's copy of a door's log: each record once, and whatever is amiss shows."""

import json
import shutil
import time
import zlib
from contextlib import closing

import pytest

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.damage import damage_in
from edgeiris.storage.database import Database
from edgeiris_device.access.clock import Reading
from edgeiris_device.config.terminal import AuditConfig
from edgeiris_device.daemon.log_upkeep import LogUpkeep, upkeep
from edgeiris_device.daemon.retention import EXPIRY, Retention
from edgeiris_device.fleet import leaving, pairing
from edgeiris_device.fleet.logs import by_stick as enclosed
from edgeiris_device.fleet.logs import sending
from edgeiris_device.fleet.logs.arrivals import arrived
from edgeiris_device.fleet.logs.keeping import MOST_COPIED
from edgeiris_device.fleet.logs.problems import log_problems
from edgeiris_device.fleet.logs.receiving import receipt_for, take_batch
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.fleet.trust import envelope
from tests.device.fleet.logs.carrying import by_receipts, by_stick, found, notes, snapshot, tags, visits
from tests.device.fleet.paired import make_site
from tests.device.fleet.rig import eventually
from tests.device.transfer.test_restore import backed_up, restored
from tests.library.storage.raw import damage, on_disk, raw

each_way = pytest.mark.parametrize("carry", [by_receipts, by_stick])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sending, "MOST_RECORDS", 7)
    monkeypatch.setattr("os.sync", lambda: None)


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path)
    site.kiosk, site.door = site.all
    return site


def problem(site):
    return " ".join(log_problems(site.kiosk.database).values())


def test_each_record_comes_once_by_any_mix_of_ways_and_old_sticks(tmp_path):
    (first, second, door) = make_site(tmp_path, kiosks=2).all
    visits(door, 20, "early")
    sync_file.export(door.ledger, old := tmp_path / "old")
    by_receipts(door, first)
    visits(door, 20, "late")
    by_stick(door, first)
    sync_file.take_in(first.ledger, old)
    sync_file.take_in(second.ledger, old)
    visits(door, 1, "last")
    for kiosk in (first, second):
        by_receipts(door, kiosk)
        sync_file.take_in(kiosk.ledger, old)
        assert [own["number"] for own in found(kiosk, door="DOOR0")] == [own["number"] for own in found(door)]
        assert len(tags(kiosk, "door0")) == 41 and not log_problems(kiosk.database)
    first.enrol("Ann Lee", suspended=True)
    first.stick_to(second, door)
    assert [own["name"] for own in found(second, door="kiosk0", event="suspended")] == ["Ann Lee"]
    assert not raw(door.folder, "SELECT 1 FROM log_copies")
    assert not [word for word in (b"Ann", b"denied", b"early") if word in on_disk(second.folder) + old.read_bytes()]


@each_way
@pytest.mark.parametrize(
    ("harm", "cause", "missing"),
    [
        (lambda door: AuditLog(door.database).prune(None, 5), "pruned", 15),
        (lambda door: damage(door.folder, "audit", "number = 15"), "damaged", 1),
        (lambda door: raw(door.folder, "DELETE FROM audit WHERE number IN (15, 16)"), "missing", 2),
    ],
)
def test_a_gap_shows_once_until_it_is_acknowledged(site, run, carry, harm, cause, missing):
    visits(site.door, 3)
    by_receipts(site.door, site.kiosk)
    visits(site.door, 20)
    harm(site.door)
    for _ in range(2):
        carry(site.door, site.kiosk)
    assert [(own["cause"], own["missing"]) for own in notes(site.kiosk, "door0")] == [(cause, missing)]
    assert "a gap" in problem(site) and "edgeiris audit --door door0 --acknowledge" in problem(site)
    assert not run(site.kiosk, "audit", "--verify", "--door", "all")[0]["intact"]
    assert run(site.kiosk, "audit", "--door", "door0", "--acknowledge") == [{"acknowledged": ["door0"]}]
    carry(site.door, site.kiosk)
    assert not problem(site) and len(notes(site.kiosk, "door0")) == 1


def test_an_earlier_stick_fills_a_gap(site, tmp_path):
    by_receipts(site.door, site.kiosk)
    visits(site.door, 20)
    sync_file.export(site.door.ledger, old := tmp_path / "old")
    AuditLog(site.door.database).prune(None, 5)
    by_receipts(site.door, site.kiosk)
    assert problem(site)
    sync_file.take_in(site.kiosk.ledger, old)
    assert not problem(site) and sorted(tags(site.kiosk, "door0")) == sorted(f"visit {n}" for n in range(20))


@each_way
@pytest.mark.parametrize("since", [0, 3, 60], ids=["idle", "shorter", "grown past"])
def test_a_log_that_was_put_back_shows_and_both_histories_stay(site, carry, since):
    visits(site.door, 30, "shared")
    older = snapshot(site.door)
    visits(site.door, 20, "lost")
    carry(site.door, site.kiosk)
    visits(older, since, "new")
    for _ in range(2):
        carry(older, site.kiosk)
    visits(older, 30, "later")
    carry(older, site.kiosk)
    assert "was put back to before record 32" in problem(site)
    assert [own["event"] for own in notes(site.kiosk, "door0")] == ["log_put_back"]
    assert sorted(tags(site.kiosk, "door0")) == sorted({*tags(site.door), *tags(older)})
    histories = {own["tag"].split()[0]: own.get("history") for own in found(site.kiosk, door="door0") if "tag" in own}
    assert (histories["lost"], histories["later"]) == (None, 2)


def test_a_batch_that_a_stick_overtook_is_no_sign_of_a_log_put_back(site):
    member = site.door.ledger.member
    late = sending.answer(site.door.database, member, receipt := receipt_for(site.kiosk.database, member.id))
    visits(site.door, 3)
    by_stick(site.door, site.kiosk)
    assert take_batch(site.kiosk.database, member.id, late, receipt) and not problem(site)


def test_a_gallery_put_back_under_its_witness_shows(site):
    older = snapshot(site.door)
    visits(site.door, 10, "lost")
    by_receipts(site.door, site.kiosk)
    shutil.copy(site.door.folder / "gallery.witness", older.folder)
    visits(older, 2, "new")
    by_receipts(older, site.kiosk)
    assert [own["event"] for own in notes(site.kiosk, "door0")] == ["log_put_back"]


def test_two_copies_of_a_disk_lose_nothing_and_raise_one_note(site):
    visits(site.door, 10, "shared")
    clone = snapshot(site.door)
    for turn in range(4):
        for name, door in (("original", site.door), ("clone", clone)):
            visits(door, 3 + turn * len(name), f"{name}{turn}")
            by_receipts(door, site.kiosk)
    assert sorted(tags(site.kiosk, "door0")) == sorted({*tags(site.door), *tags(clone)})
    assert len(notes(site.kiosk, "door0")) == 1


@each_way
@pytest.mark.parametrize("wiped", [False, True])
def test_a_restored_door_raises_a_problem_only_if_its_log_went_back(site, carry, wiped):
    visits(site.door, 10, "saved")
    backup = backed_up(site.door)
    visits(site.door, 10, "later")
    carry(site.door, site.kiosk)
    door, _ = restored(site.door, backup, wiped)
    visits(door, 2, "new")
    for _ in range(2):
        carry(door, site.kiosk)
    assert len({*tags(site.kiosk, "door0")}) == len(tags(site.kiosk, "door0")) == 22
    assert [own["event"] for own in notes(site.kiosk, "door0")] == ["log_put_back", "log_gap"] * wiped


@pytest.mark.parametrize("wiped", [False, True])
def test_a_restored_kiosk_keeps_its_later_copies_or_gets_them_again(site, wiped):
    visits(site.door, 10, "saved")
    by_receipts(site.door, site.kiosk)
    backup = backed_up(site.kiosk)
    visits(site.door, 10, "later")
    by_receipts(site.door, site.kiosk)
    site.kiosk, _ = restored(site.kiosk, backup, wiped)
    assert len(tags(site.kiosk, "door0")) == (10 if wiped else 20)
    visits(site.door, 1, "last")
    by_receipts(site.door, site.kiosk)
    assert tags(site.kiosk, "door0") == tags(site.door) and not problem(site) and not damage_in(site.kiosk.database)


def pair_again(site, door, name):
    request = pairing.request(door.database, name)
    (file := door.folder / "request").write_text(request.model_dump_json())
    pairing.admit(site.kiosks[0].ledger, site.authority, file, "door", pairing.short_id(request.public))
    pairing.join(door.database, site.kiosks[0].ledger.member.signed_roster, site.code)


@each_way
def test_after_a_reset_the_site_gets_nothing_twice_and_another_site_nothing_old(site, carry, tmp_path):
    visits(site.door, 10, "sent")
    carry(site.door, site.kiosk)
    visits(site.door, 10, "unsent")
    leaving.reset(site.door.database, discard=True)
    pair_again(site, site.door, "again")
    carry(site.door, site.kiosk)
    carry(site.door, site.kiosk)
    assert tags(site.kiosk, "all") == tags(site.door) and not problem(site)
    other = make_site(tmp_path / "other", doors=0)
    leaving.reset(site.door.database, discard=True)
    pair_again(other, site.door, "moved")
    visits(site.door, 1, "theirs")
    carry(site.door, other.kiosks[0])
    assert tags(other.kiosks[0], "moved") == ["theirs 0"] and not notes(other.kiosks[0], "moved")
    leaving.reset(site.kiosk.database, discard=True)
    assert not raw(site.kiosk.folder, "SELECT 1 FROM log_copies") and not tags(site.kiosk, "all")


def test_logs_go_on_through_a_new_key_and_end_with_distrust(site):
    pairing.rotate(site.kiosk.ledger, site.authority)
    visits(site.door, 2, "old key")
    by_stick(site.door, site.kiosk)
    site.kiosk.stick_to(site.door)
    visits(site.door, 2, "new key")
    by_receipts(site.door, site.kiosk)
    pairing.distrust(site.kiosk.ledger, site.authority, "door0", time.time(), undo=False)
    visits(site.door, 2, "thief")
    with pytest.raises(EdgeIrisError, match="distrusted"):
        enclosed.take_enclosure(site.kiosk.ledger, next(enclosed.enclosures(site.door.ledger)))
    assert tags(site.kiosk, "door0") == tags(site.door)[:4]


def test_a_stick_with_a_part_cut_out_is_refused_there(site):
    visits(site.door, 20)
    first, _, third = enclosed.enclosures(site.door.ledger)
    enclosed.take_enclosure(site.kiosk.ledger, first)
    with pytest.raises(EdgeIrisError, match="left out"):
        enclosed.take_enclosure(site.kiosk.ledger, third)
    by_stick(site.door, site.kiosk)
    assert tags(site.kiosk, "door0") == tags(site.door)


@pytest.mark.parametrize(
    "records",
    [
        [[2, 1.0, '{"event": "exit"}'], [2, 2.0, '{"event": "exit"}']],
        [[1, 1e300, '{"event": "exit"}']],
        [[1, 1.0, "[]"]],
        [[1, 1.0, '{"event": "exit", "time": "soon"}']],
        [[1, 1.0, json.dumps({"event": "exit", "more": "x" * 2_000_000})]],
    ],
)
def test_a_malformed_batch_is_refused_whole(site, records):
    batch = {"made": 1.0, "last": 2, "inherited": 0, "after": None, "records": records, "holes": []}
    wire = envelope.seal(site.door.ledger.member, envelope.LOG, zlib.compress(json.dumps(batch).encode()))
    with pytest.raises(EdgeIrisError, match="cannot read"):
        enclosed.take_enclosure(site.kiosk.ledger, wire)
    assert not raw(site.kiosk.folder, "SELECT 1 FROM log_copies")


def test_an_odd_record_holds_up_no_other(site):
    log = AuditLog(site.door.database)
    log.append("fault", reason="x" * 100_000)
    log.append("fault", reason="\udc80", score=float("nan"))
    log.append("edited", -5.0, changed=7, person=["x"], by=3, door="Pharmacy", name="Ann", device={})
    log.append("undelivered", record="many")
    visits(site.door, 1)
    by_receipts(site.door, site.kiosk)
    records = found(site.kiosk, door="door0")[1:]
    assert [own.get("abridged") for own in records] == [True, True, None, None, None]
    assert (records[2]["door"], records[2]["name"], records[4]["tag"]) == ("door0", None, "visit 0")


def test_a_flood_costs_only_its_own_door_and_what_was_dropped_never_returns(tmp_path):
    kiosk, quiet, flooding = make_site(tmp_path, doors=2).all
    kiosk.database.set_setting(MOST_COPIED, 40)
    visits(quiet, 9, at=time.time() - 1000)
    by_receipts(quiet, kiosk)
    visits(flooding, 100)
    by_receipts(flooding, kiosk)
    by_stick(flooding, kiosk)
    assert (len(found(kiosk, door="door0")), tags(kiosk, "door1")) == (10, tags(flooding)[-30:])
    kiosk.database.set_setting(EXPIRY, time.time())
    list(upkeep(kiosk.database))
    for door in (quiet, flooding):
        visits(door, 1, "new")
        by_stick(door, kiosk)
    assert tags(kiosk, "all") == ["new 0"] * 2 and not log_problems(kiosk.database) and not damage_in(kiosk.database)


def test_the_daemons_thread_drops_copies_by_the_kiosks_own_retention(site):
    for age in (40, 20):
        visits(site.door, 2, f"{age} days", at=time.time() - age * 86400)
    AuditLog(site.door.database).prune(None, 4)
    by_receipts(site.door, site.kiosk)
    Retention().apply(site.kiosk.database, Reading(time.time()), AuditConfig(keep_days=30, keep_records=5000))
    with closing(LogUpkeep(lambda: Database(site.kiosk.folder))):
        assert eventually(lambda: tags(site.kiosk, "door0") == ["20 days 0", "20 days 1"])
    assert site.kiosk.database.setting(MOST_COPIED) == 5000


@each_way
@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM log_copies WHERE place > 18",
        "UPDATE log_copies SET time = time + 1 WHERE place = 4",
    ],
)
def test_a_damaged_copy_shows_and_after_salvage_is_sent_again(site, run, carry, tampering):
    visits(site.door, 20)
    by_receipts(site.door, site.kiosk)
    raw(site.kiosk.folder, tampering)
    assert "door0: the copy" in run(site.kiosk, "audit", "--verify", "--door", "all", code=2)
    assert damage_in(site.kiosk.database) and run(site.kiosk, "salvage")[0]["copied_records"]
    carry(site.door, site.kiosk)
    assert sorted(tags(site.kiosk, "door0")) == sorted(tags(site.door))
    assert not damage_in(site.kiosk.database) and not problem(site)


def test_a_follower_misses_no_arrival_and_sees_none_twice(site, monkeypatch):
    monkeypatch.setattr("edgeiris_device.fleet.logs.arrivals._AT_ONCE", 5)
    _, cursor = arrived(site.kiosk.database, None, {"alarm"})
    seen = []
    for alarm in ("forced", "tamper"):
        for device in site.all:
            AuditLog(device.database).changes("edited", [{}] * 12)
            AuditLog(device.database).append("alarm", 5.0, alarm=alarm)
        by_receipts(site.door, site.kiosk)
        while (news := arrived(site.kiosk.database, cursor, {"alarm"}))[1] != cursor:
            seen += [(own["door"], own["alarm"]) for own in news[0]]
            cursor = news[1]
    assert seen == [(door, alarm) for alarm in ("forced", "tamper") for door in ("kiosk0", "door0")]
