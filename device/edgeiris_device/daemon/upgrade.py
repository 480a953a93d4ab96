"""Derive the templates that a gallery lacks in the background, while the door admits those who are ready."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from threading import Event, Thread

from edgeiris.errors import GalleryError
from edgeiris.gallery.cache import DERIVED_AT_ONCE, Cache
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Entry
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris_device.access.clock import Reading
from edgeiris_device.daemon.status import UpgradeStatus
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.site_clock import SiteClock
from edgeiris_device.decision.waiting import refused_among

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 5.0
_PLAN_SECONDS = 1.0  # between looks at who is refused, which a suspension or the hour can change
_PLAN_SHARE = 0.05  # of the time, at most, for those looks
_RECENT_RECORDS = 20_000  # of the audit log, which say who entered lately


class Upgrade:
    """The loop's thread calls `step`, and alone changes the index. The deriving thread has its own connection."""

    def __init__(self, loaded: Loaded, clock: SiteClock) -> None:
        self.loaded = loaded
        self.status: UpgradeStatus | None = None  # None while every crop has its template
        self.problem: Exception | None = None
        self.moved_at = time.monotonic()  # when the work last went forward
        self._site_clock = clock
        self._now = Reading(0.0)
        self._thread: Thread | None = None
        self._stopping = Event()
        self._retry_at = 0.0
        self._derived: deque[list[Entry]] = deque()  # on the disk, and not yet in the index
        self._refused: frozenset[int] | None = None  # the crops of people who are refused; None at the start
        self._counted_for: object = None

    def step(self) -> None:
        """Put what has been derived into the index, and start on whatever is lacking. It never waits."""
        gallery = self.loaded.gallery
        working = self._thread is not None and self._thread.is_alive()
        while self._derived:
            gallery.templates.take_up(self._derived.popleft())
        if self.loaded.catch_up():
            if self.status:
                _log.info("everybody's templates are ready")
            self.status = self.problem = self._counted_for = None
            self._refused = frozenset()
            return
        self._now = self._site_clock.read(gallery)
        if not working and time.monotonic() >= self._retry_at:
            self.moved_at = time.monotonic()
            self._thread = Thread(target=self._run, name="edgeiris-upgrade")
            self._thread.start()
        self._count()

    def stop(self) -> None:
        """What is derived so far is kept."""
        self._stopping.set()

    def close(self) -> None:
        """Wait for the thread, and close what was loaded."""
        self.stop()
        if self._thread:
            self._thread.join()
        self.loaded.close()

    def _count(self) -> None:
        templates = self.loaded.gallery.templates
        refused = self._refused
        if self._counted_for != (state := (templates.revision, len(templates.waiting), refused)):
            self._counted_for = state
            people = People(self.loaded.gallery.database).count()
            ready = max(0, people - len(templates.waiting_people()))
            clear = refused is not None and templates.waiting.keys().isdisjoint(refused)
            self.status = UpgradeStatus(ready, people, admitting=clear and len(templates.index) > 0)

    # The rest runs on the deriving thread.

    def _run(self) -> None:
        running = self.loaded.gallery.database
        try:
            with closing(Database(running.path.parent, running.key_file)) as database:
                cache = Cache(database, self.loaded.recognizer)
                for people in self._batches(database):
                    entries = [entry for own in people for entry in own]
                    cache.derive(cache.stored.lacking(entries))  # another process may have been first
                    self._derived.append(entries)
                    self.moved_at = time.monotonic()
                    self.problem = None
        except Exception as error:  # whatever it was, those who are ready go on entering
            self.problem = error
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _batches(self, database: Database) -> Iterator[list[list[Entry]]]:
        """A few people at a time, each with all their crops."""
        recency = _recency(database)
        tried: set[int] = set()
        queue: deque[list[Entry]] = deque()
        plan_at = 0.0
        while not self._stopping.is_set():
            if not queue or time.monotonic() >= plan_at:
                began = time.monotonic()
                if not (queue := self._plan(database, recency, tried)):
                    return
                plan_at = began + max(_PLAN_SECONDS, (time.monotonic() - began) / _PLAN_SHARE)
            people: list[list[Entry]] = []
            while queue and sum(map(len, people)) < DERIVED_AT_ONCE:
                people.append(queue.popleft())
            tried.update(entry.crop for own in people for entry in own)
            yield people

    def _plan(self, database: Database, recency: dict[str, int], tried: set[int]) -> deque[list[Entry]]:
        """First those who are refused, as nobody enters before them; then those who entered most recently."""
        waiting = self.loaded.gallery.templates.waiting.copy().values()  # a copy, as the loop changes it
        refused = refused_among({entry.person_id for entry in waiting}, database, self.loaded.config, self._now)
        self._refused = frozenset(entry.crop for entry in waiting if entry.person_id in refused)
        crops = defaultdict(list)
        for entry in waiting:
            if entry.crop not in tried:
                crops[entry.person_id].append(entry)
        order = sorted(crops, key=lambda person: (person not in refused, recency.get(person, _RECENT_RECORDS)))
        return deque(crops[person] for person in order)


def _recency(database: Database) -> dict[str, int]:
    """For each person who entered lately, how many audit records ago that was."""
    recency: dict[str, int] = {}
    with suppress(GalleryError):  # a damaged log only spoils the order
        for age, record in enumerate(islice(AuditLog(database).records(newest_first=True), _RECENT_RECORDS)):
            if record.get("decision") == "granted":
                recency.setdefault(record["person"], age)
    return recency
