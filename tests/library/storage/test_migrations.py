import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from edgeiris import GalleryError
from edgeiris.storage import migrations
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from tests.library.storage.raw import on_disk, raw
from tests.stored.test_stored import STORED


def layout(home):
    return raw(home, "PRAGMA user_version"), raw(home, "SELECT type, name, sql FROM sqlite_master ORDER BY name")


@pytest.fixture
def old(tmp_path):
    zipfile.ZipFile(STORED / "gallery-format-1.zip").extractall(tmp_path / "old")
    return tmp_path / "old"


def test_an_upgraded_gallery_has_the_layout_of_a_new_one(home, old):
    Database(home).close()
    assert layout(old) != layout(home)
    Database(old).close()
    assert layout(old) == layout(home)


def test_a_failed_upgrade_leaves_the_old_format_whole(old):
    raw(old, "UPDATE people SET sealed = x'00' WHERE rowid = 2")
    before = layout(old)
    with pytest.raises(GalleryError, match="altered or damaged"):
        Database(old)
    assert layout(old) == before


def test_racing_openers_upgrade_once(old):
    def holders(_):
        with closing(Database(old)) as database:
            return [person.name for person in People(database).with_card("26:1:2")]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(holders, range(6))) == [["Zoë"]] * 6


def test_opening_a_current_gallery_waits_for_no_writer(home):
    with closing(Database(home)) as writer, writer.writing():
        People(writer).add("ann")
        with closing(Database(home)) as reader:
            assert People(reader).count() == 0
    assert raw(home, "PRAGMA user_version") == [(migrations.FORMAT,)]


def test_another_programs_database_is_refused_untouched(home):
    home.mkdir(exist_ok=True)
    raw(home, "CREATE TABLE notes (text)")
    before = on_disk(home)
    with pytest.raises(GalleryError, match="not an edgeiris gallery"):
        Database(home)
    assert on_disk(home) == before


def test_a_newer_format_is_refused_untouched(home):
    Database(home).close()
    raw(home, "PRAGMA user_version = 99")
    before = on_disk(home)
    with pytest.raises(GalleryError, match="format 99 is newer"):
        Database(home)
    assert on_disk(home) == before


def test_an_upgrade_says_so_and_keeps_a_private_copy_in_the_old_format(old, cli, caplog):
    before = layout(old), raw(old, "SELECT * FROM people"), raw(old, "SELECT * FROM audit")
    assert cli("--home", old, "list")[0] == cli("--home", old, "list")[0] == 0
    assert caplog.text.count("upgraded from format 1") == 1 and str(copy := old / "before-upgrade") in caplog.text
    assert (layout(copy), raw(copy, "SELECT * FROM people"), raw(copy, "SELECT * FROM audit")) == before
    assert (copy / "gallery.db").stat().st_mode & 0o777 == 0o600


def test_without_room_for_the_copy_nothing_is_upgraded(old, monkeypatch):
    before = layout(old)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(GalleryError, match=r"needs .* MB, and 1 MB are free"):
        Database(old)
    assert layout(old) == before and sorted(os.listdir(old)) == ["gallery.db", "gallery.key"]
