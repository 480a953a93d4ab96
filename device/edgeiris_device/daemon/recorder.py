"""Write the terminal's own events to the journal and the audit log. They wait in memory while the disk fails."""

import logging
import time
from collections import deque
from collections.abc import Iterable
from itertools import islice

from edgeiris.errors import GalleryError
from edgeiris.gallery.gallery import Gallery
from edgeiris_device.access.clock import Reading
from edgeiris_device.decision.site_clock import SiteClock, append_record
from edgeiris_device.health import MOST_WAITING, Event, Health

_log = logging.getLogger(__name__)
_WRITE_SECONDS = 0.1  # between writes; short, as an alarm is on the desk's page within a second
_RETRY_SECONDS = 0.5
_AT_ONCE = 200  # events in one transaction
_LINES = {
    "fault": (logging.WARNING, "%(part)s: %(reason)s"),
    "recovered": (logging.INFO, "%(part)s: working again"),
    "alarm": (logging.WARNING, "alarm raised: %(alarm)s"),
    "lockout": (logging.WARNING, "lockout: repeated denials have raised the threshold"),
    "lockout_ended": (logging.INFO, "the lockout has ended"),
    "alarm_cleared": (logging.INFO, "alarm cleared: %(alarm)s"),
}


class Recorder:
    def __init__(self, clock: SiteClock) -> None:
        self._clock = clock
        self._waiting: deque[Event] = deque()
        self._health = Health()
        self._write_at = 0.0

    def health(self) -> Health:
        return self._health

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if len(self._waiting) < MOST_WAITING:
                self._waiting.append(event)
            if event.name in _LINES:
                level, line = _LINES[event.name]
                _log.log(level, "%s", line % event.fields)

    def unrecorded(self, error: GalleryError) -> None:
        """Somebody got no decision. The fault lasts until the audit log takes a record again."""
        self._set_problem(f"{error}; nobody enters without an audit record")
        self.add([Event("unrecorded")])

    def write(self, gallery: Gallery) -> None:
        """Write some of the waiting events, if it is time to."""
        if self._waiting and time.monotonic() >= self._write_at:
            pause = _WRITE_SECONDS if self._write_some(gallery) else _RETRY_SECONDS
            self._write_at = time.monotonic() + pause

    def flush(self, gallery: Gallery) -> None:
        while self._waiting and self._write_some(gallery):
            pass

    def _write_some(self, gallery: Gallery) -> bool:
        events = list(islice(self._waiting, _AT_ONCE))
        try:
            with gallery.database.writing():
                now = self._clock.read(gallery)
                for event in events:
                    then = Reading(now.time - (time.monotonic() - event.happened), now.doubt)
                    append_record(gallery, event.name, then, event.fields)
        except GalleryError as error:
            self._set_problem(f"{error}; nobody enters without an audit record")
            return False
        for _ in events:
            self._waiting.popleft()
        self._set_problem(None)
        return True

    def _set_problem(self, problem: str | None) -> None:
        self._health = self._health.then(Health.of("gallery", problem, barring=True))
