"""A gallery that has lost something says so, and is never made anew in its place."""

import shutil
import subprocess
from contextlib import closing

import pytest

from edgeiris import GalleryError
from edgeiris.bundle.bundle import PACKAGED
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris_device.access.site import Site
from tests.library.storage.raw import flipped, raw


@pytest.fixture
def database(home):
    with closing(Database(home)) as database:
        People(database).add("ann")
        yield database


def restrict(database):
    AuditLog(database).append("decision")
    Site(database).set_access("ann", {"suspended": True})
    Site(database).set_lockdown(True)


def as_a_kill_leaves_it(home, place):
    subprocess.run(["cp", "-a", home, place], check=True)
    return place


def test_restrictions_outlive_a_kill_and_a_damaged_log(database, home, tmp_path):
    restrict(database)
    AuditLog(database).append("decision")
    log = as_a_kill_leaves_it(home, tmp_path / "killed") / "gallery.db-wal"
    log.write_bytes(flipped(log.read_bytes(), 100))
    with closing(Database(log.parent)) as after:
        assert Site(after).lockdown() and Site(after).access("ann").suspended
        with pytest.raises(GalleryError, match=r"lost 1 record \(4\)"):
            AuditLog(after).verify()
        assert AuditLog(after).append("decision") == 5


def test_where_a_reader_kept_them_in_the_log_no_damaged_byte_takes_them_unnoticed(database, home, tmp_path):
    with closing(Database(home)) as reader, reader.reading():
        People(reader).count()
        restrict(database)
        whole = (as_a_kill_leaves_it(home, tmp_path / "killed") / "gallery.db-wal").read_bytes()
    for at in (0, 17, *range(40, len(whole), len(whole) // 8), len(whole) - 1):
        damaged = shutil.copytree(tmp_path / "killed", tmp_path / str(at))
        (damaged / "gallery.db-wal").write_bytes(flipped(whole, at))
        for _ in range(2):
            with pytest.raises(GalleryError, match="lost its latest changes"):
                Database(damaged)


def test_an_older_copy_admits_nobody_until_it_is_salvaged_and_the_lockdown_lifted(database, home, tmp_path, cli):
    database.copy_to(tmp_path / "older")
    restrict(database)
    database.close()
    shutil.copy(tmp_path / "older", home / "gallery.db")
    for command in (["audit", "--verify"], ["list"], ["lockdown", "off"]):
        code, _, err = cli(*command)
        assert (code, "edgeiris salvage" in err) == (2, True)
    assert "3 records (1 to 3)" in (out := cli("salvage")[1]) and "locked down" in out
    with closing(Database(home)) as after:
        assert Site(after).lockdown()
        assert [(own["number"], own["event"]) for own in AuditLog(after).records()] == [
            (4, "audit_gap"),
            (5, "lockdown"),
        ]
    assert cli("lockdown", "off")[0] == 0 and cli("salvage")[1] == "nothing was lost\n"


def test_an_audit_log_put_back_under_a_running_door_never_verifies_again(database, home, tmp_path):
    log = AuditLog(database)
    log.append("decision")
    settings = raw(home, "SELECT name, hex(sealed) FROM settings")
    log.append("decision"), log.append("decision")
    raw(home, "DELETE FROM audit WHERE number > 1")
    for name, sealed in settings:
        raw(home, f"UPDATE settings SET sealed = x'{sealed}' WHERE name = '{name}'")
    for _ in range(4):
        with pytest.raises(GalleryError, match=r"\(2 to 3\)"):
            log.verify()
        log.append("decision")


def test_a_write_that_fails_is_not_witnessed(database, home):
    with pytest.raises(KeyError), database.writing():
        restrict(database)
        raise KeyError
    AuditLog(database).append("decision")
    with closing(Database(home)) as after:
        assert AuditLog(after).verify() == 1


@pytest.mark.parametrize("left", [None, b"", b"x" * 9000])
def test_a_lost_witness_stops_nobody_and_is_owned_up_to(database, home, cli, caplog, left):
    restrict(database)
    database.close()
    (home / "gallery.witness").unlink() if left is None else (home / "gallery.witness").write_bytes(left)
    for _ in range(2):
        code, out, _ = cli("audit", "--verify")
        assert (code, "intact" in out, "witness" in out) == (0, False, True)
    assert caplog.text.count("missing or damaged") == 1


@pytest.mark.parametrize(("size", "witness"), [(None, True), (0, True), (0, False), (1, False), (100, False)])
def test_a_gallery_that_is_cut_or_gone_is_not_made_anew(database, home, cli, size, witness):
    database.close()
    path = home / "gallery.db"
    path.unlink() if size is None else path.write_bytes(path.read_bytes()[:size])
    if not witness:
        (home / "gallery.witness").unlink()
    before = {own.name: own.read_bytes() for own in home.iterdir()}
    assert [cli(*command)[0] for command in (["lockdown", "on"], ["list"], ["token", "add", "t"])] == [2, 2, 2]
    with pytest.raises(GalleryError, match=r"gallery\.db"):
        Database(home)
    assert {name: (home / name).read_bytes() for name in before} == before and path.exists() == (size is not None)


def test_a_mistyped_home_is_refused_and_a_new_one_is_announced(cli, tmp_path, caplog):
    for command in ("lockdown on", "list", "remove ann", "rules", "audit --verify", "identify a.png", "salvage"):
        code, _, err = cli("--home", tmp_path / "hoem", *command.split())
        assert (code, "no gallery here" in err, (tmp_path / "hoem").exists()) == (2, True, False)
    for command in ("fleet import changes", "rules missing.toml", "model install missing"):
        assert (cli("--home", tmp_path / "hoem", *command.split())[0], (tmp_path / "hoem").exists()) == (2, False)
    assert cli("token", "add", "one")[0] == cli("token", "add", "two")[0] == 0
    assert caplog.text.count("made a new, empty gallery") == 1


def test_installing_a_model_announces_a_new_gallery(cli, caplog):
    assert cli("model", "install", PACKAGED)[0] == 0 and "made a new, empty gallery" in caplog.text


def test_doctor_fails_a_home_whose_gallery_is_gone(database, home, cli):
    database.close()
    (home / "gallery.db").unlink()
    code, out, _ = cli("doctor")
    assert (code, "gallery.db: is gone" in out) == (2, True)
