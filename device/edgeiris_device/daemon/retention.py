"""What is deleted because it is old. The wall clock alone never decides that, as it may be a year out.

Age is counted on the monotonic clock while the daemon runs, and never beyond the wall clock. The time for which a
device was switched off counts once somebody has vouched for the clock, and has had a day to think again.
"""

import time
from collections.abc import Callable

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import all_copies
from edgeiris.storage.settings import Setting
from edgeiris_device.access.clock import MARK, Reading
from edgeiris_device.access.site import Site
from edgeiris_device.config.terminal import AuditConfig
from edgeiris_device.fleet.logs.keeping import MOST_COPIED

EXPIRY = Setting[float | None]("log-copies-expiry", None)  # copied records from before it are old
_COUNTED = Setting[float | None]("counted-time", None)  # Unix seconds that have surely come
_SINCE_VOUCHED = Setting[float]("run-since-vouched", 0.0)  # seconds
_SINCE_UPGRADE = Setting[float]("run-since-upgrade", 0.0)
_DAY = 86400.0


class Retention:
    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._at: float | None = None

    def apply(self, database: Database, now: Reading, kept: AuditConfig) -> bool:
        """Call it before the time is first marked. True if more is due."""
        at = self._monotonic()
        elapsed, self._at = 0.0 if self._at is None else at - self._at, at
        with database.writing():
            before = None if now.doubt else _count(database, now.time, elapsed) - kept.keep_days * _DAY
            more_is_due = AuditLog(database).prune(before, kept.keep_records)
            if all_copies(database):
                database.set_setting(EXPIRY, before)
            if database.setting(MOST_COPIED) != kept.keep_records:
                database.set_setting(MOST_COPIED, kept.keep_records)
            proved = database.copies.before_upgrade.exists() and _has_run_for_a_day(database, _SINCE_UPGRADE, elapsed)
        if proved:
            database.copies.drop_before_upgrade()
            AuditLog(database).append("upgrade_kept", now.time)
        return more_is_due


def days_behind(database: Database) -> float:
    return (time.time() - (database.setting(_COUNTED) or time.time())) / _DAY


def _count(database: Database, wall: float, elapsed: float) -> float:
    counted = database.setting(_COUNTED) or database.setting(MARK) or _first_record_time(database) or wall
    vouched = Site(database).clock_accepted() or 0.0
    if counted < vouched <= wall and _has_run_for_a_day(database, _SINCE_VOUCHED, elapsed):
        counted = vouched + _DAY
    database.set_setting(_COUNTED, counted := min(counted + elapsed, wall))
    return counted


def _first_record_time(database: Database) -> float | None:
    return next((own["time"] for own in AuditLog(database).records() if not own.get("time_doubted")), None)


def _has_run_for_a_day(database: Database, tally: Setting[float], elapsed: float) -> bool:
    run = database.setting(tally) + elapsed
    database.set_setting(tally, run if run < _DAY else 0.0)
    return run >= _DAY
