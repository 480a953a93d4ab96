"""What is wrong now, and the events that wait for the audit log."""

import logging
import threading
import time
from collections import deque
from dataclasses import dataclass, field

_log = logging.getLogger(__name__)
_MOST_WAITING = 10_000  # events kept in memory while the disk is full


@dataclass(frozen=True)
class Event:
    name: str
    fields: dict[str, object]
    happened: float = field(default_factory=time.monotonic)


class Faults:
    """Any thread reports here without waiting for a disk; the recognition loop writes the events down."""

    def __init__(self) -> None:
        self.waiting: deque[Event] = deque()
        self._current: dict[str, str] = {}
        self._lock = threading.Lock()

    def note(self, name: str, **fields: object) -> None:
        if len(self.waiting) < _MOST_WAITING:
            self.waiting.append(Event(name, fields))

    def report(self, part: str, problem: object | None) -> None:
        """Say what is wrong with a part, or None once it works. Only a change between the two is logged."""
        with self._lock:
            known = part in self._current
            if problem is not None:
                self._current[part] = str(problem)
                if not known:
                    _log.warning("%s: %s", part, problem)
                    self.note("fault", part=part, reason=str(problem))
            elif known:
                del self._current[part]
                _log.info("%s: working again", part)
                self.note("recovered", part=part)

    def alarm(self, name: str, raised: bool) -> None:
        _log.log(logging.WARNING if raised else logging.INFO, "alarm %s: %s", "raised" if raised else "cleared", name)
        self.note("alarm" if raised else "alarm_cleared", alarm=name)

    def current(self) -> dict[str, str]:
        with self._lock:
            return dict(self._current)
