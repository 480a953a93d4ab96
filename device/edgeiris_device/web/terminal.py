"""The device as the routes reach it: its gallery and its daemon."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeiris.storage.database import Database
from edgeiris_device.config.web import WebConfig
from edgeiris_device.daemon.control import Message, ask
from edgeiris_device.daemon.status import Status
from edgeiris_device.web.logins import Sessions, Throttle

_FRESH_SECONDS = 0.1


class Terminal:
    def __init__(self, config: WebConfig, home: Path, key_file: Path | None) -> None:
        self.config, self._home, self._key_file = config, home, key_file
        self.sessions, self.throttle = Sessions(), Throttle()
        self._idle: list[Database] = []
        self._heard: dict[str, tuple[float, Message, Message]] = {}  # until when, the question, and the answer
        self._locks = {action: threading.Lock() for action in ("status", "display", "enrolment", "camera_preview")}

    @contextmanager
    def database(self) -> Iterator[Database]:
        try:
            database = self._idle.pop()
        except IndexError:
            database = Database(self._home, self._key_file)
        try:
            yield database
        finally:
            self._idle.append(database)

    def status(self) -> Status:
        return Status.from_json(self.watch("status"))

    def watch(self, action: str, **given: str) -> Message:
        """However many clients poll for one thing, the daemon is asked ten times a second at most."""
        with self._locks[action]:
            until, asked, answer = self._heard.get(action, (0.0, {}, {}))
            if time.monotonic() >= until or asked != given:
                answer = ask(self._home, action, **given)
                self._heard[action] = time.monotonic() + _FRESH_SECONDS, given, answer
            return answer

    def order(self, action: str, by: str, **given: object) -> Message:
        with self._locks["enrolment"]:  # so that no answer from before the order is served after it
            self._heard.clear()
            return ask(self._home, action, by, **given)
