"""What becomes of the gallery, and of the door, when a release is not kept."""

import os
import shutil
from itertools import count

import pytest

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.copies import census
from edgeiris.storage.damage import damage_in
from edgeiris.storage.keys import is_sealed, seal_in_place
from edgeiris_device.access import accounts
from edgeiris_device.access.accounts import Accounts
from tests.device.update.rig import PowerCut, adding, crashing, moving
from tests.library.storage.raw import raw


def changes(device):
    device.site.set_access("ann", {"suspended": True})
    device.people.remove("bo")
    device.people.remove("cy", "right")
    device.enrol("di", groups=["staff"])


def assert_changed(device):
    assert {person.name: person.eyes for person in device.people.all()} == {
        key: {"left": 1} for key in ("ann", "cy", "di")
    }
    assert [device.refusal(name) for name in ("ann", "cy", "di")] == ["suspended", None, None]
    assert damage_in(device.database) == [] and AuditLog(device.database).caveats() == []


def events(device):
    return [record["event"] for record in AuditLog(device.database).records() if "release" in record]


@pytest.mark.parametrize("migration", [None, adding])
@pytest.mark.parametrize("asked", [False, True])
def test_revocations_and_enrolments_outlive_going_back(terminal, made, cli, migration, asked):
    terminal.migration, terminal.meanwhile = migration, changes
    if asked:
        assert cli("update", made.file)[0] == 0
        code, out, _ = cli("update", "--rollback")
    else:
        terminal.daemon = crashing
        code, out, _ = cli("update", made.file)
    assert (code, terminal.linked(), terminal.running) == (int(not asked), {"current": "1.0"}, "1.0")
    assert ("changed its format" in out) == bool(migration)
    with terminal.gallery() as device:
        assert_changed(device)
        assert events(device) == ["update_begun", *["updated"] * asked, "rolled_back"]
        assert [copy.name[:14] for copy in device.database.copies.all()] == ["before-restore"] * bool(migration)


def test_accounts_tokens_and_lockdown_are_carried_out_of_a_later_format(terminal, made, cli, monkeypatch):
    monkeypatch.setitem(accounts._SCRYPT, "n", 16)
    with terminal.gallery() as device:
        for name in ("root", "leaver"):
            Accounts(device.database).add(name, "administrator", "green lamp at noon")
        Accounts(device.database).add_token("old", "operator")

    def revoke(device):
        Accounts(device.database).remove("leaver")
        Accounts(device.database).remove_token("old")
        device.site.set_lockdown(True)

    terminal.migration, terminal.meanwhile, terminal.daemon = adding, revoke, crashing
    assert cli("update", made.file)[0] == 1
    with terminal.gallery() as device:
        assert [own.name for own in Accounts(device.database).all()] == ["root"]
        assert not Accounts(device.database).tokens() and device.site.lockdown()


def test_a_key_that_the_new_release_sealed_opens_the_copy_and_stays_sealed(terminal, made, cli, monkeypatch):
    def seal(device):
        monkeypatch.setenv("EDGEIRIS_TPM", os.devnull)
        assert seal_in_place(device.database.key_file)
        changes(device)

    monkeypatch.setattr("edgeiris.storage.tpm.derive", lambda device, salt: salt[::-1])
    terminal.migration, terminal.meanwhile, terminal.daemon = adding, seal, crashing
    assert "changed its format" in cli("update", made.file)[1]
    assert list(map(is_sealed, terminal.releases.home.rglob("*.key"))) == [True]
    with terminal.gallery() as device:
        assert_changed(device)


def test_erasure_reaches_the_copy(terminal, made, cli):
    assert cli("update", made.file)[0] == 0
    with terminal.gallery() as device:
        ann, (copy,) = device.people.named("ann").id, device.database.copies.all()
        assert (ann, "left") in census(copy)[0]
        device.people.remove("ann")
        assert not {(ann, "left"), (ann, None)} & census(copy)[0]


def test_a_release_that_looks_well_but_loses_people_is_not_kept(terminal, made, cli):
    def lose(device):
        device.site.set_access("ann", {"suspended": True})
        device.database.sql.execute("DELETE FROM people WHERE id = ?", device.people.named("bo").id)

    terminal.meanwhile = lose
    code, out, _ = cli("update", made.file)
    assert code == 1 and "lost people or eyes that nobody erased" in out
    with terminal.gallery() as device:
        assert [device.refusal(name) for name in ("ann", "bo", "cy")] == ["suspended", None, None]


def lose_the_suspended(device):
    device.database.sql.execute("DELETE FROM people WHERE id = ?", device.people.named("ann").id)


def scribble(device):
    device.database.close()
    device.database.path.write_bytes(b"?" * 50_000)


def delete(device):
    device.database.close()
    device.database.path.unlink()


def drop_the_log(device):
    device.database.sql.execute("DELETE FROM audit WHERE number = (SELECT max(number) FROM audit)")


@pytest.mark.parametrize(
    ("migration", "harm"),
    [(moving, id), (None, lose_the_suspended), (None, scribble), (None, delete), (adding, drop_the_log)],
)
def test_where_a_revocation_may_be_unread_nobody_enters_until_somebody_vouches(terminal, made, cli, migration, harm):
    def work(device):
        device.site.set_access("ann", {"suspended": True})
        harm(device)

    terminal.migration, terminal.meanwhile, terminal.daemon = migration, work, crashing
    code, out, _ = cli("update", made.file)
    assert code == 1 and "a revocation may be missing" in out and "fleet vouch" in out
    with terminal.gallery() as device:
        assert all(map(device.refusal, ("ann", "bo", "cy")))
    assert cli("--home", terminal.releases.home, "fleet", "vouch")[0] == 0
    with terminal.gallery() as device:
        assert device.refusal("bo") is None


@pytest.mark.parametrize(("migration", "harm"), [(moving, id), (None, scribble), (None, delete)])
def test_the_door_stays_open_where_the_witness_shows_that_nothing_was_changed(terminal, made, cli, migration, harm):
    def work(device):
        numbers.append(AuditLog(device.database).append("decision"))
        harm(device)

    terminal.migration, terminal.meanwhile, terminal.daemon, numbers = migration, work, crashing, []
    code, out, _ = cli("update", made.file)
    assert code == 1 and "back as it was" in out and "vouch" not in out
    with terminal.gallery() as device:
        assert not any(map(device.refusal, ("ann", "bo", "cy")))
        assert damage_in(device.database) == [] and AuditLog(device.database).last() > numbers[0]


def test_damage_from_before_the_update_does_not_bring_the_copy_back(terminal, made, cli):
    raw(terminal.releases.home, "UPDATE crops SET sealed = x'00' WHERE side = 'right'")
    terminal.meanwhile, terminal.daemon = lambda device: device.site.set_access("ann", {}, "anna"), crashing
    assert "back as it was" not in cli("update", made.file)[1]
    with terminal.gallery() as device:
        assert device.refusal("anna") is None


def test_a_key_that_cannot_be_read_leaves_the_gallery_alone_and_going_back_unfinished(terminal, made, cli):
    key, away = terminal.releases.home / "gallery.key", terminal.root / "key"
    terminal.migration, terminal.daemon = adding, crashing
    terminal.meanwhile = lambda device: (changes(device), key.rename(away))
    code, out, _ = cli("update", made.file)
    assert code == 1 and "cannot read the gallery's key" in out and "--rollback" in out
    assert (terminal.linked(), terminal.running) == ({"current": "1.0", "trial": "1.0"}, "1.0")
    assert "has not finished going back" in cli("update", made.file)[2]
    away.rename(key)
    assert (cli("update", "--rollback")[0], terminal.linked()) == (0, {"current": "1.0"})
    with terminal.gallery() as device:
        assert_changed(device)


def test_rollback_is_refused_where_the_old_release_would_have_no_gallery(terminal, made, cli):
    terminal.migration = adding
    cli("update", made.file)
    shutil.rmtree(next(terminal.releases.home.glob("before-update-*")))
    code, _, error = cli("update", "--rollback")
    assert code == 2 and "no copy was kept" in error
    assert terminal.linked() == {"current": "2.0", "previous": "1.0"}


@pytest.mark.parametrize("healthy", [True, False])
def test_a_power_cut_at_any_step_leaves_one_working_release(terminal, made, cli, monkeypatch, tmp_path, healthy):
    def cutting(call):
        return lambda *arguments, **named: (terminal.step(), call(*arguments, **named))[1]

    def acknowledged(device):
        left, terminal.steps_left = terminal.steps_left, None
        changes(device)
        terminal.steps_left = left

    for name in ("rename", "replace", "symlink", "rmdir"):
        monkeypatch.setattr(os, name, cutting(getattr(os, name)))
    start, ends = shutil.copytree(terminal.root, tmp_path / "start", symlinks=True), set()
    terminal.migration, terminal.daemon = adding, terminal.daemon if healthy else crashing
    for steps in count():
        shutil.rmtree(terminal.root)
        shutil.copytree(start, terminal.root, symlinks=True)
        terminal.running, terminal.meanwhile, terminal.steps_left = "1.0", acknowledged, steps
        try:
            cli("update", made.file)
            break
        except PowerCut:
            terminal.boot()
        assert terminal.linked() in ({"current": "1.0"}, {"current": "2.0", "previous": "1.0"}), steps
        ends.add(terminal.running)
        with terminal.gallery() as device:
            if terminal.meanwhile:
                assert [device.refusal(name) for name in ("ann", "bo", "cy")] == [None] * 3
            else:
                assert_changed(device)
    assert steps > 15 and ends == ({"1.0", "2.0"} if healthy else {"1.0"})
