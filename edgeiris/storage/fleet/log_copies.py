"""A kiosk's copies of other devices' audit logs.

A device's numbers can jump, and come twice once its log was put back. So each record also has a place, which counts
the records of that copy as they arrive. It is sealed to that place, and the copy's first and last places are sealed
too, so that changing, moving or cutting out records shows.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage.audit import Record, decoded
from edgeiris.storage.connection import Row
from edgeiris.storage.database import Database
from edgeiris.storage.runs import Run, count, runs_of, without
from edgeiris.storage.settings import Setting

_PREFIX = "log-copy/"  # of each setting that goes with the copies
_DEVICES = Setting[Sequence[str]](f"{_PREFIX}devices", ())  # a copy's key is its position here, from 1
_SELECT = "SELECT place, history, number, time, CAST(sealed AS BLOB) FROM log_copies WHERE log = ? AND"
_AMONG = "IN (SELECT value FROM json_each(?))"
_USUAL = 512  # bytes; a record weighs one more for each of these, so that long ones cannot fill the disk
_PAGE = 2000


class Copied(NamedTuple):
    place: int
    history: int  # 1, and one more after each time that the log was put back
    number: int | None  # None for a kiosk's own note about the log
    time: float
    content: bytes | None  # None if it is damaged

    def record(self) -> Record:
        record = decoded(self.number, self.time, self.content)
        return record | {"history": self.history} if self.content and self.history > 1 else record


@dataclass(frozen=True)
class Span:
    first: int = 1
    last: int = 0
    weight: int = 0
    written_off: Sequence[Run] = ()  # places
    dropped_number: int = 0  # the highest number, and the latest time, among the records that retention has dropped
    dropped_time: float = 0.0


class LogCopy:
    def __init__(self, database: Database, device: str, key: int) -> None:
        self.device = device
        self.key = key
        self._database = database
        self._sql = database.sql

    def setting(self, name: str) -> Setting[dict[str, Any]]:
        """One that goes when the copy does."""
        return Setting(f"{_PREFIX}{self.device}/{name}", {})

    def span(self) -> Span:
        return Span(**self._database.setting(self.setting("span")))

    def add(self, records: Sequence[tuple[int | None, float, bytes]], history: int) -> None:
        """Each is a number, a time and the rest as JSON."""
        seal = self._database.vault.seal
        with self._database.writing():
            span = self._sound_span() if records else self.span()
            rows = [
                (self.key, place, history, number, at, seal(self._label(place, history, number, at), content))
                for place, (number, at, content) in enumerate(records, span.last + 1)
            ]
            self._sql.execute_many("INSERT OR REPLACE INTO log_copies VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
            weight = span.weight + sum(_weight(content) for _, _, content in records)
            self._set_span(replace(span, last=span.last + len(rows), weight=weight))

    def numbered(self, numbers: Sequence[int]) -> list[Copied]:
        """Those with these numbers, in any history."""
        return self._select(f"number {_AMONG}", json.dumps(numbers))

    def numbers_within(self, first: int, last: int) -> list[Run]:
        query = "SELECT DISTINCT number FROM log_copies WHERE log = ? AND number BETWEEN ? AND ? ORDER BY number"
        return runs_of(number for (number,) in self._sql.rows(query, self.key, first, last))

    def copied_at(self, places: Sequence[int]) -> list[Copied]:
        return self._select(f"place {_AMONG}", json.dumps(places))

    def pages(self) -> Iterator[list[Copied]]:
        span = self.span()
        for place in range(span.first, span.last + 1, _PAGE):
            yield self._select("place BETWEEN ? AND ? ORDER BY place", place, min(place + _PAGE - 1, span.last))

    # The next four are what `audit_index.Log` asks for.

    def extent(self) -> tuple[int, int]:
        span = self.span()
        return span.first, span.last

    def between(self, first: int, last: int, most: int) -> list[tuple[int, Record]]:
        rows = self._select("place BETWEEN ? AND ? ORDER BY place LIMIT ?", first, last, most)
        return [(own.place, own.record()) for own in rows]

    def at(self, places: Sequence[int]) -> dict[int, Record]:
        return {own.place: own.record() for own in self.copied_at(places)}

    def place_of(self, number: int, before: int) -> int | None:
        query = "SELECT max(place) FROM log_copies WHERE log = ? AND number = ? AND place < ?"
        place: int | None = self._sql.value(query, self.key, number, before)
        return place

    def verify(self) -> int:
        """The number of records, all as they came. Raises if any is missing or damaged, and not written off."""
        held, lost = self._survey()
        if lost:
            raise GalleryError(
                f"the copy of the log of device {self.device} was damaged or tampered with: it has lost "
                f"{count(lost):,} of its records; once you know why, run edgeiris salvage"
            )
        return held

    def lost(self) -> list[Run]:
        """The places of the records that are missing or damaged, and not written off."""
        return self._survey()[1]

    def caveats(self) -> list[str]:
        gone = count(self.span().written_off)
        return [f"salvage wrote off {gone:,} of its copied records, which may have come again"] * bool(gone)

    def write_off_losses(self) -> int:
        """Acknowledge them, so that the next one shows. Returns how many records that is."""
        if not self._has_span():
            ends = "SELECT coalesce(min(place), 1), coalesce(max(place), 0), count(*) FROM log_copies WHERE log = ?"
            self._set_span(Span(*self._sql.rows(ends, self.key)[0]))
        if lost := self.lost():
            with self._database.writing():
                delete = "DELETE FROM log_copies WHERE log = ? AND place BETWEEN ? AND ?"
                self._sql.execute_many(delete, [(self.key, *run) for run in lost])
                self._sql.execute("DELETE FROM audit_index WHERE log = ?", self.key)
                span = self.span()
                self._set_span(replace(span, written_off=[*span.written_off, *lost]))
        return count(lost)

    def merge(self, other: "LogCopy") -> int:
        """Add the records of another gallery's copy that this one lacks. Returns how many."""
        notes = self._select("number IS NULL")
        added = 0
        for page in other.pages():
            with self._database.writing():
                held = {own[2:] for own in [*notes, *self.numbered([own.number for own in page if own.number])]}
                for history, alike in groupby((own for own in page if own[2:] not in held), lambda own: own.history):
                    self.add(new := [(own.number, own.time, own.content) for own in alike if own.content], history)
                    added += len(new)
        span, theirs = self.span(), other.span()
        number, at = max(span.dropped_number, theirs.dropped_number), max(span.dropped_time, theirs.dropped_time)
        self._set_span(replace(span, dropped_number=number, dropped_time=at))
        return added

    def drop_surplus(self, weight: int) -> None:
        """Drop the records that came first, of this weight but no more than a page."""
        with self._database.writing():
            going = []
            for own in self._oldest(min(weight, _PAGE)):
                if weight > 0:
                    going.append(own)
                    weight -= _weight(own.content)
            self._drop(going)

    def drop_older(self, before: float, now: float) -> bool:
        """Drop a page of the records made before a time. True if there were any.

        One that is damaged, or whose time is doubted or yet to come, goes only once a later, believed one has expired.
        """
        first, going = self.span().first, 0
        oldest = self._oldest(1)
        if not oldest or (before <= oldest[0].time <= now and _believed(oldest[0])):
            return False
        for length, own in enumerate(oldest := self._oldest(_PAGE), 1):
            if own.time <= now and _believed(own):
                if own.time >= before:
                    break
                going = length
        if going:
            with self._database.writing():
                if self.span().first == first:
                    self._drop(oldest[:going])
        return bool(going)

    def _oldest(self, most: int) -> list[Copied]:
        return self._select("place BETWEEN ? AND ? ORDER BY place LIMIT ?", *self.extent(), most)

    def _drop(self, going: Sequence[Copied]) -> None:
        """With none, the copy is empty whatever its span says."""
        span = self.span()
        first = going[-1].place + 1 if going else span.last + 1
        whole = [own for own in going if own.content and own.number]
        self._sql.execute("DELETE FROM log_copies WHERE log = ? AND place < ?", self.key, first)
        weight = span.weight - sum(_weight(own.content) for own in going) - (first - span.first - len(going))
        self._set_span(
            Span(
                first=first,
                last=span.last,
                weight=weight if first <= span.last else 0,
                written_off=without(span.written_off, [(0, first - 1)]),
                dropped_number=max([span.dropped_number, *(own.number or 0 for own in whole)]),
                dropped_time=max([span.dropped_time, *(own.time for own in whole)]),
            )
        )

    def _survey(self) -> tuple[int, list[Run]]:
        with self._database.reading():
            span = self._sound_span()
            held = runs_of(own.place for page in self.pages() for own in page if own.content)
        return count(held), without([(span.first, span.last)], [*held, *span.written_off])

    def _sound_span(self) -> Span:
        if not self._has_span():
            problem = "was damaged or tampered with: the record of its span is gone; run edgeiris salvage"
            raise GalleryError(f"the copy of the log of device {self.device} {problem}")
        return self.span()

    def _has_span(self) -> bool:
        with suppress(DamagedRecord):
            return bool(self._database.setting(self.setting("span")))
        return False

    def _select(self, where: str, *values: object) -> list[Copied]:
        return [self._opened(row) for row in self._sql.rows(f"{_SELECT} {where}", self.key, *values)]

    def _opened(self, row: Row) -> Copied:
        place, history, number, at, sealed = row
        try:
            content = self._database.vault.open(self._label(place, history, number, at), sealed)
        except DamagedRecord:
            return Copied(place, 1, number if isinstance(number, int) else None, decoded(0, at, None)["time"], None)
        return Copied(place, history, number, at, content)

    def _label(self, place: int, history: int, number: int | None, at: float) -> str:
        return f"log/{self.device}/{place}/{history}/{number}/{at!r}"

    def _set_span(self, span: Span) -> None:
        self._database.set_setting(self.setting("span"), asdict(span))


def all_copies(database: Database) -> list[LogCopy]:
    return [LogCopy(database, device, key) for key, device in enumerate(database.setting(_DEVICES), 1)]


def copy_of(database: Database, device: str) -> LogCopy | None:
    devices = database.setting(_DEVICES)
    return LogCopy(database, device, devices.index(device) + 1) if device in devices else None


def begin_copy(database: Database, device: str) -> LogCopy:
    with database.writing():
        database.set_setting(_DEVICES, devices := [*database.setting(_DEVICES), device])
        (copy := LogCopy(database, device, len(devices))).add([], 1)
    return copy


def last_arrival(database: Database) -> int:
    """It rises with each record that any copy gains."""
    return int(database.sql.value("SELECT seq FROM sqlite_sequence WHERE name = 'log_copies'") or 0)


def arrivals(database: Database, after: int, last: int) -> list[tuple[str, Record]]:
    """Each record with its device, in the order in which they came."""
    copies = {copy.key: copy for copy in all_copies(database)}
    query = "SELECT log, place FROM log_copies WHERE arrival > ? AND arrival <= ? ORDER BY arrival"
    rows = [(copies[key], place) for key, place in database.sql.rows(query, after, last) if key in copies]
    return [(copy.device, own.record()) for copy, place in rows for own in copy.copied_at([place])]


def drop_all(database: Database) -> None:
    with database.writing():
        database.sql.execute("DELETE FROM log_copies")
        database.sql.execute("DELETE FROM audit_index WHERE log > 0")
        database.sql.execute("DELETE FROM settings WHERE name LIKE ? || '%'", _PREFIX)


def _believed(copied: Copied) -> bool:
    return bool(copied.content) and not copied.record().get("time_doubted")


def _weight(content: bytes | None) -> int:
    return 1 + len(content or b"") // _USUAL
