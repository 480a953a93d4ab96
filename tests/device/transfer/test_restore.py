"""What a restore keeps of the gallery that it replaces, and what it says that it could not."""

import shutil
import time

import pytest

from edgeiris.bundle.home import Home
from edgeiris.storage.audit import AuditLog
from edgeiris_device.access import accounts
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.access.rules import Access
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.transfer.backup import back_up
from edgeiris_device.transfer.recovery_key import take_up
from edgeiris_device.transfer.restore import restore
from tests.device.fleet.paired import Device, make_site, rules
from tests.library.storage.raw import damage, raw

PASSWORD = "green lamp at noon"


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setitem(accounts._SCRYPT, "n", 16)
    monkeypatch.setattr("os.sync", lambda: None)


def backed_up(device, name="backup"):
    take_up(device.database, device.folder.with_name("recovery"))
    back_up(device.database, path := device.folder.with_name(name))
    return path


def restored(device, backup, wiped=False):
    """The same device, opened again, and what the restore said."""
    device.database.close()
    if wiped:
        shutil.rmtree(device.folder)
    done = restore(backup, backup.with_name("recovery"), Home(device.folder), None, replace=True)
    return Device(device.folder), done


@pytest.fixture
def device(home):
    device = Device(home)
    device.site.set_rules(rules(staff="always", night="always"))
    for name in ("ann", "bo", "cy"):
        device.enrol(name, groups=["staff", "night"], card=f"26:1:{ord(name[0])}")
    device.enrol("cy", "right")
    return device


def test_all_that_was_taken_away_since_stays_away(device, cli, tmp_path):
    staff = Accounts(device.database)
    for name in ("root", "leaver"):
        staff.add(name, "administrator", PASSWORD)
    kept, revoked = staff.add_token("kept", "monitor"), staff.add_token("revoked", "operator")
    backup = backed_up(device)
    device.people.remove("ann"), device.people.remove("cy", "right")
    device.site.set_access("bo", {"suspended": True, "valid_until": "2031-03-31", "groups": ["night"], "card": None})
    device.site.set_rules(rules(staff="mon 08:00-12:00", night="always"))
    device.site.set_lockdown(True)
    staff.remove_token("revoked"), staff.remove("leaver"), staff.set_password("root", "another good password")
    before, log = device.state(), list(AuditLog(device.database).records())
    device.database.close()

    code, out, err = cli("restore", backup, "--recovery-key", tmp_path / "recovery", "--replace")
    assert (code, err) == (0, "")
    assert all(words in out for words in ("erasure of 'ann'", "'bo'", "the lockdown", "token 'revoked'", "'leaver'"))
    device = Device(device.folder)
    staff = Accounts(device.database)
    assert device.state() == before
    assert staff.with_token(kept) and not staff.with_token(revoked) and not staff.find("leaver")
    assert staff.with_password("root", "another good password")
    assert list(AuditLog(device.database).records())[: len(log)] == log and AuditLog(device.database).verify()


def test_what_was_given_since_is_undone(device):
    device.site.set_access("ann", {"suspended": True, "valid_until": "2031-03-31", "groups": ["night"]})
    backup, before = backed_up(device), device.state()
    device.site.set_access("ann", {"suspended": False, "valid_until": None, "groups": ["staff", "night"]})
    device.enrol("later")
    device, done = restored(device, backup)
    assert (device.state(), done.kept, done.warnings) == (before, [], [])


def test_a_renamed_group_and_a_move_lock_nobody_out(device):
    device.site.set_access("bo", {"groups": ["night"]})
    backup = backed_up(device)
    device.site.set_rules(rules(team="always", night="always"), {"staff": "team"})
    device.site.set_access("bo", {"groups": ["team"]})
    device, _ = restored(device, backup)
    assert [set(device.site.access(name).groups) for name in ("ann", "bo")] == [{"team", "night"}, {"team"}]
    assert device.refusal("bo") is None


def test_somebody_enrolled_since_keeps_their_suspension(device):
    backup = backed_up(device)
    device.enrol("later", suspended=True)
    device, _ = restored(device, backup)
    assert not device.people.named("later").eyes
    device.enrol("later")
    assert device.refusal("later") == "suspended"


def test_a_newer_backup_brings_its_own_restrictions_and_people(device):
    token = Accounts(device.database).add_token("old", "operator")
    older = backed_up(device, "older")
    Accounts(device.database).remove_token("old")
    device.site.set_access("ann", {"suspended": True}), device.enrol("later")
    newer = backed_up(device, "newer")
    device, _ = restored(restored(device, older, wiped=True)[0], newer)
    assert (device.refusal("ann"), device.refusal("later")) == ("suspended", None)
    assert not Accounts(device.database).with_token(token)


def test_an_erasure_by_0_2_0_is_known_from_the_audit_log(device):
    backup = backed_up(device)
    device.people.remove("ann")
    raw(device.folder, "DELETE FROM erasures")
    assert restored(device, backup)[0].names() == ["bo", "cy"]


def test_what_cannot_be_read_is_named_and_counts_as_taken_away(device):
    token = Accounts(device.database).add_token("some", "operator")
    backup = backed_up(device)
    device.site.set_lockdown(False), device.site.set_access("bo", {"valid_until": "2031-03-31"})
    damage(device.folder, "people", f"id = '{device.people.named('ann').id}'")
    damage(device.folder, "settings", "name LIKE 'lockdown%' OR name LIKE 'web-tokens%'")
    device, done = restored(device, backup)
    assert all(words in " ".join(done.warnings) for words in ("record of 'ann'", "in lockdown", "the tokens"))
    assert device.site.access("ann").suspended and device.site.access("bo").valid_until and device.site.lockdown()
    assert not Accounts(device.database).with_token(token)


@pytest.mark.parametrize("wiped", [False, True])
def test_with_nothing_to_read_it_says_so_and_uses_no_audit_number_twice(device, wiped):
    backup, used = backed_up(device), set()
    for _ in range(2):
        device.site.set_access("ann", {"suspended": True})
        used.add(AuditLog(device.database).last())
        device.database.close()
        (device.folder / "gallery.db").write_bytes(b"")
        device, done = restored(device, backup, wiped)
        assert "may be back" in done.warnings[-1] and ("could not read anything" in done.warnings[0]) != wiped
        assert next(AuditLog(device.database).records(event="restored"))["number"] > max(used)
        assert AuditLog(device.database).verify()


@pytest.mark.parametrize("wiped", [False, True])
def test_a_restored_door_admits_nobody_until_it_has_a_file_made_since(tmp_path, wiped):
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("ann"), kiosk.enrol("bo"), kiosk.enrol("cy")
    kiosk.stick_to(door)
    backup = backed_up(door)
    sync_file.export(kiosk.ledger, old_file := tmp_path / "old")
    kiosk.site.set_access("ann", {"suspended": True})
    kiosk.stick_to(door)
    door.site.set_access("cy", {"suspended": True})
    door, done = restored(door, backup, wiped)
    sync_file.take_in(door.ledger, old_file)
    assert "fleet vouch" in done.warnings[-1] and "fleet vouch" in door.site.closed()
    assert [door.refusal(name) for name in ("ann", "bo")] == ["restored" if wiped else "suspended", "restored"]
    kiosk.stick_to(door)
    assert [door.refusal(name) for name in ("ann", "bo", "cy")] == ["suspended", None, None if wiped else "suspended"]


def test_an_administrator_can_vouch_for_a_restored_door(tmp_path, cli):
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("ann"), kiosk.stick_to(door)
    door, _ = restored(door, backed_up(door), wiped=True)
    assert cli("--home", door.folder, "fleet", "vouch")[0] == 0
    assert door.refusal("ann") is None and next(AuditLog(door.database).records(event="vouched"))["by"]


def test_a_kiosks_unsent_changes_are_kept_and_then_sent(tmp_path):
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("ann"), kiosk.enrol("bo")
    backup = backed_up(kiosk)
    kiosk.enrol("later"), kiosk.enrol("last"), kiosk.stick_to(door)
    kiosk.site.set_access("ann", {"valid_until": "2025-06-30"})
    kiosk.people.remove("bo"), kiosk.people.remove("later"), kiosk.people.remove("last", "left")
    kiosk.site.set_lockdown(True, whole_site=True)
    restored(kiosk, backup)[0].stick_to(door)
    assert {person.name: person.eyes for person in door.people.all()} == {"ann": {"left": 1}, "last": {}}
    assert door.site.lockdown() and door.site.access("ann") != Access()


def test_a_lost_kiosks_suspension_outlives_its_spare_and_distrust(tmp_path, cli):
    site = make_site(tmp_path, doors=2)
    kiosk, door, other_door = site.all
    kiosk.enrol("ann"), kiosk.enrol("bo"), kiosk.stick_to(door, other_door)
    backup = backed_up(kiosk)
    kiosk.site.set_access("ann", {"suspended": True}), kiosk.site.set_access("bo", {"valid_until": "2025-06-30"})
    kiosk.stick_to(door)
    spare, _ = restored(kiosk, backup, wiped=True)

    def fleet(device, *arguments):
        code, out, err = cli("--home", device.folder, "fleet", *arguments)
        assert code == 0, err
        return out

    fleet(spare, "distrust", "kiosk0", "--since", "now", "--authority", site.authority)
    code = fleet(spare, "request", tmp_path / "request", "--name", "spare").split()[-1]
    fleet(spare, "admit", tmp_path / "request", "--code", code, "--role", "kiosk", "--authority", site.authority)
    spare.stick_to(door)
    assert [door.refusal(name, at=time.time()) for name in ("ann", "bo")] == ["suspended", "expired"]
    assert "what a distrusted kiosk took from 'ann' holds here" in fleet(door, "conflicts")

    door.stick_to(spare)
    spare.ledger.collect_all()
    other_door.ledger.take_roster(spare.ledger.member.signed_roster)
    other_door.take(spare.records(trusted=True))  # all that a broker carries, or 0.2.0 takes
    assert [other_door.refusal(name, at=time.time()) for name in ("ann", "bo")] == ["suspended", "expired"]
    spare.site.set_access("ann", {"suspended": False}), spare.site.set_access("bo", {"valid_until": None})
    spare.stick_to(door)
    assert [door.refusal(name) for name in ("ann", "bo")] == [None, None]
