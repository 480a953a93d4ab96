from contextlib import closing

import pytest

from edgeiris import GalleryError
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting, mend_settings
from tests.library.storage.raw import raw

VOLUME = Setting[int | None]("volume", 7)


@pytest.fixture
def database(home):
    with closing(Database(home)) as database:
        yield database


def test_the_default_stands_only_for_nothing_and_null(database):
    assert database.setting(VOLUME) == 7
    for stored, read in ((3, 3), (0, 0), (None, 7)):
        database.set_setting(VOLUME, stored)
        assert database.setting(VOLUME) == read


def test_a_setting_is_rolled_back_with_its_transaction(database):
    with pytest.raises(ZeroDivisionError), database.writing():
        database.set_setting(VOLUME, 3)
        database.set_setting(VOLUME, 1 // 0)
    assert database.setting(VOLUME) == 7


@pytest.mark.parametrize("sealed", ["x''", "(SELECT sealed FROM settings WHERE name = 'audit-span')"])
def test_an_emptied_or_moved_value_is_not_taken_for_the_default(database, home, sealed):
    database.set_setting(VOLUME, 3)
    raw(home, f"UPDATE settings SET sealed = {sealed} WHERE name LIKE 'volume%'")
    with pytest.raises(GalleryError, match="altered"):
        database.setting(VOLUME)


@pytest.mark.parametrize("harm", ["UPDATE settings SET sealed = x'00'", "DELETE FROM settings"])
@pytest.mark.parametrize("row", ["volume", "volume/spare"])
def test_one_damaged_or_missing_row_loses_no_setting(database, home, harm, row):
    for volume in (2, 3):
        database.set_setting(VOLUME, volume)
    raw(home, f"{harm} WHERE name = '{row}'")
    assert database.setting(VOLUME) == 3


def test_a_mended_setting_outlives_damage_to_each_row_in_turn(database, home):
    database.set_setting(VOLUME, 3)
    raw(home, "DELETE FROM settings WHERE name = 'volume/spare'")  # as earlier releases stored it
    for row in ("volume", "volume/spare", "volume"):
        mend_settings(database)
        raw(home, f"UPDATE settings SET sealed = x'00' WHERE name = '{row}'")
        assert database.setting(VOLUME) == 3
