"""A thread that keeps the search index up to date, and drops old copies of other devices' logs.

It works in short steps on a connection of its own, and rests between them, so the door does not wait for it.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.audit_index import catch_up
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import all_copies
from edgeiris_device.daemon.retention import EXPIRY
from edgeiris_device.fleet.logs.keeping import drop_surplus

_log = logging.getLogger(__name__)
_ROUND_SECONDS = 10.0
_REST = 3  # times as long as each step took


class LogUpkeep:
    def __init__(self, open_database: Callable[[], Database]) -> None:
        self._open_database = open_database
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="edgeiris-logs", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)

    def _run(self) -> None:
        problem = None
        while not self._closing.is_set():
            try:
                with closing(self._open_database()) as database:
                    self._work(database)
            except Exception as error:  # searches are only slower meanwhile, and the door reports a failing disk
                if problem != (problem := str(error)):
                    _log.warning("the audit log's index is not kept up: %s", problem)
                self._closing.wait(_ROUND_SECONDS)

    def _work(self, database: Database) -> None:
        while not self._closing.is_set():
            began = time.monotonic()
            for _ in upkeep(database):
                if self._closing.wait(min(_REST * (time.monotonic() - began), _ROUND_SECONDS)):
                    return
                began = time.monotonic()
            self._closing.wait(_ROUND_SECONDS)


def upkeep(database: Database) -> Iterator[None]:
    """All that is due, a step at a time."""
    yield from catch_up(database, AuditLog(database))
    while drop_surplus(database):
        yield
    for copy in all_copies(database):
        while (before := database.setting(EXPIRY)) and copy.drop_older(before, time.time()):
            yield
        yield from catch_up(database, copy)
