"""The audit log. A record is sealed to its number and time, and the log's span is sealed too, so that changing,
moving or cutting out records shows. People appear only by opaque id.
"""

import getpass
import json
import math
import operator
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import islice, takewhile
from typing import Any

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage.database import WITNESSED_FROM, Database
from edgeiris.storage.runs import Run, count, described, runs_of, without
from edgeiris.storage.settings import AUDIT_SPAN, Setting
from edgeiris.storage.witness import Reached

Record = dict[str, Any]  # number, time (Unix seconds), event, and the event's own fields
Stored = tuple[int, float, bytes | None]  # a record's number, its time, and the rest as JSON unless it is damaged
DAMAGED = "damaged"  # the event of what is shown in place of a record that cannot be read
_SKIPPED = Setting[Sequence[Run]]("audit-skipped", ())  # never used
_WRITTEN_OFF = Setting[Sequence[Run]]("audit-written-off", ())  # lost, as an administrator has acknowledged
PERSONAL = ("name", "card", "number")  # erasure does not reach a log, so a change says only whether these were set
LATEST = 253_402_214_400.0  # the last day that a date can show
_FIRST_PAGE = 64  # records; most readers want only a few
_PAGE = 2000  # records per transaction, so that a long search does not hold the gallery
_SELECT = "SELECT number, time, CAST(sealed AS BLOB) FROM audit WHERE"
_actor: ContextVar[str | None] = ContextVar("actor", default=None)


@contextmanager
def acting_as(who: str) -> Iterator[None]:
    """Changes made in this block, on this thread, are put down to `who`."""
    token = _actor.set(who)
    try:
        yield
    finally:
        _actor.reset(token)


def actor() -> str:
    """Who is making changes: by default, the person logged in to this machine."""
    with suppress(KeyError, OSError):
        return _actor.get() or f"local:{os.environ.get('SUDO_USER') or getpass.getuser()}"
    return f"local:{os.getuid()}"


class AuditLog:
    key = 0  # in the index

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sql = database.sql

    def append(self, event: str, at: float | None = None, **fields: object) -> int:
        """Returns the record's number, once it is on the disk."""
        return self._append(event, at, [fields])

    def change(self, event: str, **fields: object) -> int:
        """Append something that somebody did, and who. A gallery that loses its transaction refuses to open.

        `changed` gives the old and the new value of each field.
        """
        return self.changes(event, [fields])

    def changes(self, event: str, each: Iterable[Mapping[str, Any]]) -> int:
        """As `change`, for many at once. Returns the number of the last."""
        by = {"by": actor()}
        with self._database.writing():
            if not (records := [_impersonal(fields) | by for fields in each]):
                return self.last()
            number = self._append(event, None, records)
            self._sql.after_commit("change", partial(self._secure, number))
        return number

    def skip_to(self, number: int) -> None:
        """Give the next record this number, if it would have had a lower one."""
        with self._database.writing():
            first, last = self._span()
            if number > last + 1:
                self._database.set_setting(_SKIPPED, [*self._database.setting(_SKIPPED), [last + 1, number - 1]])
                self._database.set_setting(AUDIT_SPAN, [first, number - 1])

    def records(
        self,
        since: float = -math.inf,
        until: float = math.inf,
        beyond: int | None = None,
        newest_first: bool = False,
        show_damaged: bool = False,
        **wanted: str | None,
    ) -> Iterator[Record]:
        """Those whose fields have the wanted values, going on from number `beyond`.

        A damaged record might have been one of them. It is passed over or, with `show_damaged`, shown as `DAMAGED`.
        """
        wanted = {key: value for key, value in wanted.items() if value is not None}
        # Finding a value among the bytes is several times faster than parsing them.
        needle = max((json.dumps(value).encode() for value in wanted.values()), key=len, default=b"")
        for stored in self.stored(since, until, beyond, newest_first):
            if (content := stored[2]) is None:
                if show_damaged:
                    yield decoded(*stored)
            elif needle in content and wanted.items() <= (record := decoded(*stored)).items():
                yield record

    def stored(
        self, since: float = -math.inf, until: float = math.inf, beyond: int | None = None, newest_first: bool = False
    ) -> Iterator[Stored]:
        step, order, number = ("<", "DESC", 2**62) if newest_first else (">", "ASC", 0)
        query = f"{_SELECT} number {step} ? AND time >= ? AND time < ? ORDER BY number {order} LIMIT ?"
        number = number if beyond is None else beyond
        page = _FIRST_PAGE
        # SQLite trusts its own order, so after a damaged number it gives rows that were passed, without end.
        ahead = operator.lt if newest_first else operator.gt
        while rows := [row for row in self._sql.rows(query, number, since, until, page) if ahead(row[0], number)]:
            for number, at, sealed in rows:
                yield self._opened(number, at, sealed)
            page = _PAGE

    def stored_at(self, numbers: Sequence[int]) -> list[Stored]:
        rows = self._sql.rows(f"{_SELECT} number IN (SELECT value FROM json_each(?))", json.dumps(numbers))
        return [self._opened(*row) for row in rows]

    # The next four are what `audit_index.Log` asks for. Here a record's place is its number.

    def extent(self) -> tuple[int, int]:
        ends = "SELECT coalesce((SELECT min(number) FROM audit), 1), coalesce((SELECT max(number) FROM audit), 0)"
        first, last = self._sql.rows(ends)[0]
        return first, last

    def between(self, first: int, last: int, most: int) -> list[tuple[int, Record]]:
        rows = self._sql.rows(f"{_SELECT} number BETWEEN ? AND ? ORDER BY number LIMIT ?", first, last, most)
        return [(row[0], decoded(*self._opened(*row))) for row in rows]

    def at(self, places: Sequence[int]) -> dict[int, Record]:
        return {stored[0]: decoded(*stored) for stored in self.stored_at(places)}

    def place_of(self, number: int, before: int) -> int | None:
        return number

    def first(self) -> int:
        """Retention has dropped every record below this number."""
        return self._span()[0]

    def skipped(self) -> Sequence[Run]:
        """The numbers that a restore passed over."""
        return self._database.setting(_SKIPPED)

    def last(self) -> int:
        return self._span()[1]

    def count(self) -> int:
        """How many records there should be."""
        return count(self._expected(*self._span()))

    def verify(self) -> int:
        """The number of records, all as written. Raises if any is missing or damaged, and not written off."""
        held, lost = self._survey()
        if lost:
            raise GalleryError(
                f"the audit log was damaged or tampered with: it has lost {described(lost)}; "
                "once you know why, run edgeiris salvage"
            )
        return held

    def lost(self) -> list[Run]:
        """The records that are missing or damaged, and not written off."""
        return self._survey()[1]

    def write_off(self, lost: Sequence[Run]) -> None:
        """Acknowledge a loss, so that the next one shows."""
        with self._database.writing():
            self._database.set_setting(_WRITTEN_OFF, [*self._database.setting(_WRITTEN_OFF), *lost])
            self.change("audit_gap", missing=count(lost))

    def caveats(self) -> list[str]:
        """What a log that verifies does not vouch for, until retention would have dropped it anyway."""
        first, found = self._span()[0], []
        if gone := without(self._database.setting(_WRITTEN_OFF), [(0, first - 1)]):
            found.append(f"salvage wrote off {described(gone)}")
        if (begun := self._database.setting(WITNESSED_FROM) or 0) >= first:
            found.append(f"its witness file was lost before record {begun}, so a loss just before that would not show")
        return found

    def prune(self, before: float | None, keep: int) -> bool:
        """Drop a page of the oldest records: those beyond `keep`, and those made before a time. True if more are due.

        A damaged record, or one with `time_doubted`, goes only once a later, believed one has expired.
        """
        with self._database.writing():
            first, last = self._span()
            surplus = self.count() - keep
            new_first = first
            for place, record in enumerate(islice(self.records(beyond=first - 1), _PAGE)):
                believed = not record.get("time_doubted")
                if place < surplus or (believed and before is not None and record["time"] < before):
                    new_first = record["number"] + 1
                elif believed or before is None:
                    break
            if new_first == first:
                return False
            expected = self._expected(first, new_first - 1)
            missing = without(expected, self._held(new_first))
            deleted = self._sql.execute("DELETE FROM audit WHERE number < ?", new_first)
            self._database.set_setting(AUDIT_SPAN, [new_first, last])
            if missing:
                self.append("audit_gap", missing=count(missing))  # pruning must not hide a gap
        return deleted >= _PAGE

    def _append(self, event: str, at: float | None, each: Sequence[Mapping[str, object]]) -> int:
        at = float(time.time() if at is None else at)
        with self._database.writing():
            first, last = self._span()
            number = max(last, self._witnessed())  # the number of a lost record is not used again
            for fields in each:
                number += 1
                sealed = self._database.vault.seal(_label(number, at), json.dumps({"event": event, **fields}).encode())
                self._sql.execute("INSERT INTO audit VALUES (?, ?, ?)", number, at, sealed)
            self._database.set_setting(AUDIT_SPAN, [first, number])
            self._sql.after_commit("record", partial(self._database.witness.note, Reached(number, 0)))
        return number

    def _opened(self, number: int, at: float, sealed: bytes) -> Stored:
        try:
            return number, at, self._database.vault.open(_label(number, at), sealed)
        except DamagedRecord:
            return number, at, None

    def _survey(self) -> tuple[int, list[Run]]:
        witnessed = self._witnessed()  # before the gallery is read, or it could be ahead of what is seen there
        with self._database.reading():
            first, last = self._span()
            held = without(self._held(), [(0, first - 1)])
            return count(held), without(self._expected(first, max(last, witnessed)), held)

    def _expected(self, first: int, last: int) -> list[Run]:
        return without([(first, last)], [*self._database.setting(_SKIPPED), *self._database.setting(_WRITTEN_OFF)])

    def _held(self, below: float = math.inf) -> list[Run]:
        """The runs of records that can be read."""
        readable = (number for number, _, content in self.stored() if content is not None)
        return runs_of(takewhile(lambda number: number < below, readable))

    def _secure(self, change: int) -> None:
        """Settled, a change outlives any damage to the write-ahead log. Witnessed, it is at least not lost unseen."""
        self._database.witness.note(Reached(change, change))
        self._sql.settle()

    def _witnessed(self) -> int:
        reached = self._database.witness.read()
        return reached.record if reached else 0

    def _span(self) -> tuple[int, int]:
        if not (span := self._database.setting(AUDIT_SPAN)):
            raise GalleryError("the audit log was tampered with: the record of its span is gone")
        return span[0], span[1]


def decoded(number: int | None, at: float, content: bytes | None) -> Record:
    if content is None:
        shown = min(max(at, 0.0), LATEST) if isinstance(at, float) else 0.0
        return {"number": number, "time": shown, "event": DAMAGED}
    return {"number": number, "time": at, **json.loads(content.decode())}


def _impersonal(fields: Mapping[str, Any]) -> dict[str, Any]:
    if not (changed := fields.get("changed")):
        return dict(fields)
    told = {key: [bool(own) for own in pair] if key in PERSONAL else pair for key, pair in changed.items()}
    return {**fields, "changed": told}


def _label(number: int, at: float) -> str:
    return f"audit/{number}/{at!r}"
