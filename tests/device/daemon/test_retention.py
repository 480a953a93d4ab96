import time
import zipfile
from contextlib import closing

import pytest

from edgeiris import Gallery
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris_device.access.clock import MARK, Clock, Reading
from edgeiris_device.access.site import Site
from edgeiris_device.config.terminal import AuditConfig, read_config
from edgeiris_device.daemon.chores import Chores
from edgeiris_device.daemon.retention import Retention, days_behind
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.site_clock import SiteClock
from tests.device.daemon.rig import CONFIG
from tests.library.storage.raw import raw
from tests.stored.test_stored import STORED

DAY, NOW = 86400, time.time()


def run(database, start, days, keep_days=365):
    """One run of the daemon, with the wall clock `start` days from now."""
    hours = range(0, round(days * 24) + 1, 12)
    retention = Retention(iter(hour * 3600 for hour in hours).__next__)
    for hour in hours:
        retention.apply(database, Reading(NOW + start * DAY + hour * 3600), AuditConfig(keep_days=keep_days))


def ages(database):
    return [own["age"] for own in AuditLog(database).records(event="decision")]


@pytest.fixture
def database(gallery):
    for age in (400, 364.2, 100, 1):
        gallery.audit.append("decision", NOW - age * DAY, age=age)
    gallery.database.set_setting(MARK, NOW)
    return gallery.database


@pytest.mark.parametrize(
    ("mark", "left"), [(NOW, [364.2, 100, 1]), (None, [400, 364.2, 100, 1])], ids=["marked", "never marked"]
)
def test_one_start_with_the_clock_a_year_ahead_deletes_nothing_that_is_not_old(database, gallery, tmp_path, mark, left):
    database.set_setting(MARK, mark)
    (tmp_path / "door.toml").write_text(CONFIG)
    loaded = Loaded(read_config(tmp_path / "door.toml"), gallery.recognizer, gallery)
    for _ in range(2):
        chores = Chores(SiteClock(Clock(lambda: NOW + 370 * DAY, vouched=lambda: True)))
        chores.run(loaded)
        assert (ages(database), chores.health().faults) == (left, {})


def test_records_age_as_the_daemon_runs_whatever_the_clock_has_said(database):
    run(database, 370, 0.5)
    assert ages(database) == [364.2, 100, 1]
    run(database, 0.5, 0.5)
    assert ages(database) == [100, 1]


def test_time_switched_off_counts_a_day_after_somebody_vouches_for_the_clock(database):
    database.set_setting(MARK, NOW - 300 * DAY)
    run(database, -1, 1)
    assert len(ages(database)) == 4 and days_behind(database) == pytest.approx(299, abs=0.1)
    Site(database).accept_clock()
    run(database, 0.1, 0.5)
    assert len(ages(database)) == 4
    run(database, 0.6, 0.5)
    assert ages(database) == [100, 1]


def test_the_copy_from_an_upgrade_goes_when_the_daemon_has_run_for_a_day_in_all(home):
    zipfile.ZipFile(STORED / "gallery-format-1.zip").extractall(home)
    with closing(Database(home)) as database:
        run(database, 300, 0.5)
        assert (home / "before-upgrade").exists()
        run(database, 301, 0.5)
        assert not (home / "before-upgrade").exists()


def test_the_daemon_finishes_an_erasure_that_a_kill_kept_from_the_copies(home, recognizer, tmp_path):
    zipfile.ZipFile(STORED / "gallery-format-1.zip").extractall(home)
    (tmp_path / "door.toml").write_text(CONFIG)
    with Gallery(home, recognizer, derive=False) as gallery:
        people = People(gallery.database)
        people.delete(people.named("bob").id)
        Chores(SiteClock(Clock())).run(Loaded(read_config(tmp_path / "door.toml"), recognizer, gallery))
    assert raw(home / "before-upgrade", "SELECT count(*) FROM people") == [(1,)]
