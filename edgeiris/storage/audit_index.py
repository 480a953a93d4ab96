"""The index by which audit logs are searched: each record's time, person and kind, in sealed blocks.

An index of SQLite's would show anybody who has the file which records are one person's. These blocks show nothing, and
a million entries are few enough to read whole. A block covers an unbroken run of places and is sealed to it. Whatever
no sound block covers is read from the log itself, so a block that is lost or altered hides no record.
"""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import DamagedRecord, StorageError
from edgeiris.storage.audit import DAMAGED, Record
from edgeiris.storage.database import Database

UNDELIVERED = "undelivered"  # the event that follows a grant which an output did not take, and that grant's kind
_BLOCK = 2048  # places; no block crosses a multiple of this
_LEAST = 64  # records at a log's end that are worth a write
_PERSON_BITS = 24
# `person` and `kind` are hashes. For an `undelivered` record, `person` is how many places back its grant is.
_ENTRY = np.dtype([("time", "<f8"), ("person", "<u4"), ("kind", "<u4")])
_BLOCKS = """FROM audit_index WHERE log = ? AND last >= ? AND first <= ?
    AND typeof(first) = 'integer' AND typeof(last) = 'integer' ORDER BY first"""


class Log(Protocol):
    """A device's own log, or a copy of another's. Places rise as records are added."""

    key: int

    def extent(self) -> tuple[int, int]:
        """The first place and the last."""

    def between(self, first: int, last: int, most: int) -> list[tuple[int, Record]]:
        """Places and their records, in order."""

    def at(self, places: Sequence[int]) -> dict[int, Record]: ...

    def place_of(self, number: int, before: int) -> int | None:
        """Of the latest record with this number."""


@dataclass(frozen=True)
class Wanted:
    """None stands for any."""

    kinds: Collection[str] | None = None
    people: Collection[str] | None = None
    when: Callable[[Array], Array] | None = None  # takes Unix seconds, and says which are wanted
    delivered: bool | None = None


class Hits(NamedTuple):
    """They include each record that was damaged when it was indexed, and a few of other people."""

    places: Array
    times: Array
    undelivered: Array

    def only(self, wanted: Array) -> "Hits":
        return self if wanted.all() else Hits(*(column[wanted] for column in self))


def kind_of(record: Record) -> str:
    """Its event, told more finely where a search needs that. Stored blocks depend on it."""
    event = str(record["event"])
    if event == "decision":
        return str(record.get("decision", event))
    changed = record.get("changed")
    if event == "edited" and isinstance(changed, dict) and isinstance(suspended := changed.get("suspended"), list):
        return "suspended" if any(suspended[1:]) else "resumed"
    return event


def find(database: Database, logs: Sequence[Log], wanted: Wanted, newest: int | None = None) -> Iterator[Hits]:
    """For each log. With `newest`, only about so many places at its end are looked at."""
    people = np.zeros(0 if wanted.people is None else 1 << _PERSON_BITS, bool)
    people[[_person(own) for own in wanted.people or ()]] = True
    for log in logs:
        places, entries = _entries(database, log, newest)
        kinds, times = entries["kind"].copy(), entries["time"].copy()
        notices = np.flatnonzero(kinds == _hash(UNDELIVERED))
        grants = (places[notices] - entries["person"][notices])[entries["person"][notices] > 0]
        undelivered = np.zeros(len(places), bool)
        at = np.searchsorted(places, grants)
        undelivered[at[places[at] == grants]] = True
        matches = np.ones(len(places), bool)
        if wanted.kinds is not None:
            matches = np.isin(kinds, [_hash(kind) for kind in wanted.kinds], kind="sort")
        if wanted.people is not None:
            matches &= people.take(entries["person"], mode="clip")
        if wanted.delivered is not None:
            matches &= undelivered != wanted.delivered
        matches |= kinds == _hash(DAMAGED)
        if wanted.when and matches.any():
            matches &= wanted.when(times)
        hits = np.flatnonzero(matches)
        yield Hits(places.take(hits), times.take(hits), undelivered.take(hits))


def catch_up(database: Database, log: Log) -> Iterator[None]:
    """Index what is new, and forget what retention has dropped. Each step is a short transaction."""
    sql = database.sql
    first, last = log.extent()
    if sql.value("SELECT 1 FROM audit_index WHERE log = ?1 AND first < ?2 AND last < ?2", log.key, first):
        sql.execute("DELETE FROM audit_index WHERE log = ? AND last < ?", log.key, first)
    for start, end in [*sql.rows(f"SELECT first, last {_BLOCKS}", log.key, first, last), (last + 1, last)]:
        if start <= last or last + 1 - first >= _LEAST:
            for place, entries in _read(log, first, start - 1):
                _store(database, log, place, entries)
                yield
        first = max(first, end + 1)


def _entries(database: Database, log: Log, newest: int | None) -> tuple[Array, Array]:
    """Places, and their entries."""
    first, last = log.extent()
    pieces = list(_pieces(database, log, max(first, last + 1 - newest) if newest else first, last))
    places = [np.arange(place, place + len(entries) // _ENTRY.itemsize) for place, entries in pieces]
    return np.concatenate([np.arange(0), *places]), np.frombuffer(b"".join(own for _, own in pieces), _ENTRY)


def _pieces(database: Database, log: Log, first: int, last: int) -> Iterator[tuple[int, bytes]]:
    """Each is a place, and the entries from there on."""
    rows = database.sql.rows(f"SELECT first, last, CAST(sealed AS BLOB) {_BLOCKS}", log.key, first, last)
    blocks = [(start, end, own) for start, end, sealed in rows if (own := _opened(database, log, start, end, sealed))]
    for start, end, block in [*blocks, (last + 1, last, b"")]:
        for place, entries in _read(log, first, start - 1):
            if len(entries) == _BLOCK * _ENTRY.itemsize:  # where no daemon runs, the first search builds the index
                with suppress(StorageError):
                    _store(database, log, place, entries)
            yield place, entries
        first = max(first, start)
        yield first, block[(first - start) * _ENTRY.itemsize :]
        first = max(first, end + 1)


def _read(log: Log, first: int, last: int) -> Iterator[tuple[int, bytes]]:
    """Pieces made from the records themselves, each fit to be a block."""
    while first <= last and (rows := log.between(first, last, _BLOCK - first % _BLOCK)):
        rows = sorted((row for row in rows if first <= row[0] <= last), key=lambda row: row[0])  # if SQLite is misled
        for _, run in groupby(enumerate(rows), lambda own: (own[1][0] - own[0], own[1][0] // _BLOCK)):
            records = [row for _, row in run]
            yield records[0][0], np.array([_entry(log, *row) for row in records], _ENTRY).tobytes()
        first = rows[-1][0] + 1 if rows else last + 1


def _entry(log: Log, place: int, record: Record) -> tuple[float, int, int]:
    person = _person(record["person"]) if record.get("person") else 0
    if (kind := kind_of(record)) == UNDELIVERED:
        number = record.get("record")
        grant = log.place_of(number, place) if isinstance(number, int) and 0 < number < 2**62 else None
        person = place - grant if grant and 0 < place - grant < 2**32 else 0
    return record["time"], person, _hash(kind)


def _store(database: Database, log: Log, first: int, entries: bytes) -> None:
    """It is joined to the block before it, where that has room."""
    sql = database.sql
    last = first + len(entries) // _ENTRY.itemsize - 1
    before = "SELECT first, last, CAST(sealed AS BLOB) FROM audit_index WHERE log = ? AND first >= ? AND last = ?"
    with sql.writing():
        for start, end, sealed in sql.rows(f"{before} LIMIT 1", log.key, first - first % _BLOCK, first - 1):
            if earlier := _opened(database, log, start, end, sealed):
                first, entries = start, earlier + entries
            else:
                sql.execute("DELETE FROM audit_index WHERE log = ? AND last = ?", log.key, end)
        sql.execute("DELETE FROM audit_index WHERE log = ? AND last >= ? AND first <= ?", log.key, first, last)
        sealed = database.vault.seal(_label(log, first, last), entries)
        sql.execute("INSERT INTO audit_index VALUES (?, ?, ?, ?)", log.key, first, last, sealed)


def _opened(database: Database, log: Log, first: int, last: int, sealed: bytes) -> bytes | None:
    with suppress(DamagedRecord):
        return database.vault.open(_label(log, first, last), sealed)
    return None


def _label(log: Log, first: int, last: int) -> str:
    return f"audit-index/{log.key}/{first}/{last}"


def _hash(text: object) -> int:
    return zlib.crc32(str(text).encode(errors="replace"))


def _person(person_id: object) -> int:
    return _hash(person_id) % (1 << _PERSON_BITS)
