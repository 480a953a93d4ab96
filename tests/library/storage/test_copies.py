"""Erasure reaches the galleries that an upgrade or a restore has kept."""

import subprocess
import zipfile
from contextlib import closing

import pytest

from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.people import People
from tests.library.storage.raw import raw
from tests.stored.test_stored import STORED

RESTORE = "restore", "backup", "--recovery-key", "recovery", "--replace"


def enrol(home, name):
    with closing(Database(home)) as database:
        person = People(database).add(name)
        for side in ("left", "right"):
            Crops(database).add(person.id, side, b"an eye" * 50)
    return person.id


def traces(folder, person_id, side="%"):
    """Pieces of their sealed images and fleet records."""
    pieces = raw(folder, f"SELECT substr(sealed, 1, 40) FROM crops WHERE person = '{person_id}' AND side LIKE '{side}'")
    if raw(folder, "SELECT 1 FROM sqlite_master WHERE name = 'changes'"):
        pieces += raw(
            folder, f"SELECT substr(wire, 50, 40) FROM changes WHERE subject = '{person_id}' AND kind = 'enrol'"
        )
    assert pieces
    return [piece for (piece,) in pieces]


def anywhere(home, pieces):
    everything = subprocess.check_output(["cat", *home.rglob("gallery.db*")])
    return [piece in everything for piece in pieces]


@pytest.fixture
def restored(cli, home, tmp_path, monkeypatch):
    """Restored twice. Ann and Bob are in the backup, and Cy only in the first copy."""
    monkeypatch.chdir(tmp_path)
    ids = {name: enrol(home, name) for name in ("ann", "bob")}
    assert cli("recovery-key", "recovery")[0] == cli("backup", "backup")[0] == 0
    ids["cy"] = enrol(home, "cy")
    found = {name: traces(home, key) for name, key in ids.items()}
    assert cli(*RESTORE)[0] == cli(*RESTORE)[0] == 0
    return found


def test_a_person_or_an_eye_goes_from_every_copy_and_the_others_stay(restored, cli, home):
    assert cli("remove", "ann")[0] == cli("remove", "bob", "--eye", "left")[0] == 0
    found = {name: anywhere(home, pieces) for name, pieces in restored.items()}
    assert found == {"ann": [False, False], "bob": [False, True], "cy": [True, True]}
    assert sorted(raw(copy, "SELECT count(*) FROM people")[0][0] for copy in home.glob("before-restore-*")) == [1, 2]


@pytest.mark.parametrize("enrolled_again", [False, True])
def test_somebody_whom_the_backup_lacked_is_erased_by_name(restored, cli, home, enrolled_again):
    if enrolled_again:
        enrol(home, "cy")
    assert cli("remove", "cy")[0] == 0 and not any(anywhere(home, restored["cy"]))
    assert "nobody called" in cli("remove", "cy")[2]


@pytest.mark.parametrize("enrolled_again", [False, True])
def test_an_erasure_from_a_copy_is_recorded_and_outlives_a_restore(cli, home, tmp_path, monkeypatch, enrolled_again):
    monkeypatch.chdir(tmp_path)
    assert cli("recovery-key", "recovery")[0] == cli("backup", "backup")[0] == 0
    enrol(home, "cy")
    assert cli("backup", "later")[0] == cli(*RESTORE)[0] == 0
    if enrolled_again:
        enrol(home, "cy")
    assert cli("remove", "cy")[0] == cli("restore", "later", *RESTORE[2:])[0] == 0
    assert not raw(home, "SELECT id FROM people") and "removed" in str(cli("audit")[1])
    with closing(Database(home)) as database:
        assert Erasures(database).is_former("cy")


def test_a_name_that_somebody_had_in_a_copy_erases_nothing_of_them(restored, cli, home):
    assert cli("access", "ann", "--name", "anne")[0] == 0
    assert cli("remove", "ann")[0] == 2
    enrol(home, "ann")
    assert cli("remove", "ann")[0] == 0
    assert all(raw(copy, "SELECT count(*) FROM people")[0][0] >= 2 for copy in home.glob("before-restore-*"))


def test_a_copy_too_damaged_to_erase_from_is_deleted_with_a_word(restored, cli, home, caplog):
    first, second = home.glob("before-restore-*")
    (first / "gallery.db").write_bytes(b"damaged" + (first / "gallery.db").read_bytes()[7:])
    assert cli("remove", "ann")[0] == 0 and not any(anywhere(home, restored["ann"]))
    assert (first.exists(), second.exists(), "was deleted" in caplog.text) == (False, True, True)


def test_the_copy_from_an_upgrade_is_reached_and_so_is_the_scratch_folder_of_0_2_0(home, cli):
    for folder in (home, home / ".restore-x1y2z3_4"):
        zipfile.ZipFile(STORED / "gallery-format-1.zip").extractall(folder)
    with closing(Database(home)) as database:
        pieces = traces(home, People(database).named("bob").id)
    assert cli("remove", "bob")[0] == 0 and not any(anywhere(home, pieces))
    assert raw(home / "before-upgrade", "SELECT count(*) FROM people") == [(1,)]


def test_an_erasure_from_a_kiosk_reaches_a_doors_copy(cli, tmp_path, monkeypatch):
    def run(home, *arguments):
        code, _, err = cli("--home", home, *arguments)
        assert code == 0, err

    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(STORED / "site-format-1.zip").extractall()
    run("kiosk", *RESTORE)
    run("door", "fleet", "import", "changes", "--site", (tmp_path / "code").read_text())
    run("door", "recovery-key", "recovery"), run("door", "backup", "backup"), run("door", *RESTORE)
    with closing(Database("door")) as database:
        pieces = traces(tmp_path / "door", People(database).named("bob").id)
    run("kiosk", "remove", "bob"), run("kiosk", "fleet", "export", "stick"), run("door", "fleet", "import", "stick")
    assert not any(anywhere(tmp_path / "door", pieces))
    (copy,) = (tmp_path / "door").glob("before-restore-*")
    assert raw(copy, "SELECT count(*), door FROM people, fleet") == [(1, 1)]
