"""A job that the daemon repeats on a thread of its own. The door never waits for it."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Protocol

from edgeiris.storage.database import Database
from edgeiris_device.health import Health

_RETRY_SECONDS = 10.0


class Job(Protocol):
    def step(self, database: Database) -> float:
        """Do what is due, and return the seconds until the next step. Whatever it raises is a fault."""

    def stop(self) -> None:
        """End a step that is under way. Called from another thread."""


class Routine:
    """`part` names its fault."""

    def __init__(self, part: str, job: Job, open_database: Callable[[], Database]) -> None:
        self._part, self._job, self._open_database = part, job, open_database
        self._health = Health()
        self._closing = threading.Event()
        threading.Thread(target=self._keep, name=f"edgeiris-{part}", daemon=True).start()

    def health(self) -> Health:
        return self._health

    def close(self) -> None:
        self._closing.set()
        self._job.stop()

    def _keep(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._open_database()) as database:
                    pause = 0.0
                    while not self._closing.wait(pause):
                        pause = self._job.step(database)
                        self._health = self._health.then(Health())
            except Exception as error:
                self._health = self._health.then(Health.of(self._part, str(error) or repr(error)))
                self._closing.wait(_RETRY_SECONDS)
