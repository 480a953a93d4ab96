"""The audit log. A record is sealed to its number and time, and the log's span is sealed too, so that changing,
moving or cutting out records shows. People appear only by opaque id.
"""

import json
import math
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from edgeiris.errors import GalleryError
from edgeiris.gallery.database import AUDIT_SPAN, Database

Record = dict[str, Any]  # number, time (Unix seconds), event, and the event's own fields
_PAGE = 2000  # records a transaction, so that a long search does not hold the gallery


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, event: str, at: float | None = None, **fields: object) -> int:
        """Returns the record's number, once it is on the disk."""
        at = float(time.time() if at is None else at)
        with self._database.writing() as sql:
            first, last = self._span()
            sealed = self._database.vault.seal(_label(last + 1, at), json.dumps({"event": event, **fields}).encode())
            sql.execute("INSERT INTO audit VALUES (?, ?, ?)", (last + 1, at, sealed))
            self._database.set_setting(AUDIT_SPAN, [first, last + 1])
        return last + 1

    def records(self, since: float = -math.inf, until: float = math.inf) -> Iterator[Record]:
        """Oldest first. Raises at a record that was altered."""
        query = f"SELECT * FROM audit WHERE number > ? AND time >= ? AND time < ? ORDER BY number LIMIT {_PAGE}"
        number = 0
        while True:
            with self._database.reading() as sql:
                rows = sql.execute(query, (number, since, until)).fetchall()
            if not rows:
                return
            for number, at, sealed in rows:
                yield {
                    "number": number,
                    "time": at,
                    **json.loads(self._database.vault.open(_label(number, at), sealed)),
                }

    def verify(self) -> int:
        """The number of records, all present and as written. Raises otherwise."""
        with self._database.reading():
            first, last = self._span()
            expected = first
            for record in self.records():
                if record["number"] != expected:
                    break
                expected += 1
            else:
                if expected == last + 1:
                    return expected - first
        raise GalleryError(
            f"the audit log was tampered with: it should hold records {first} to {last}, and breaks at {expected}"
        )

    def prune(self, before: float | None, keep: int) -> bool:
        """Drop a page of the oldest records: those beyond `keep`, and those made before a time. True if more are due.

        A record with `time_doubted` goes only once a later, believed one has expired.
        """
        with self._database.writing() as sql:
            first, last = self._span()
            new_first = max(first, min(last + 1 - keep, first + _PAGE))
            for record in islice(self.records(), _PAGE if before is not None else 0):
                if not record.get("time_doubted"):
                    if record["time"] >= before:
                        break
                    new_first = max(new_first, record["number"] + 1)
            if new_first > first:
                doomed = sql.execute("DELETE FROM audit WHERE number >= ? AND number < ?", (first, new_first)).rowcount
                if doomed != new_first - first:
                    self.append("audit_gap", missing=new_first - first - doomed)  # or pruning would hide it
                self._database.set_setting(AUDIT_SPAN, [new_first, self._span()[1]])
        return new_first - first >= _PAGE

    def _span(self) -> tuple[int, int]:
        if not (span := self._database.setting(AUDIT_SPAN)):
            raise GalleryError("the audit log was tampered with: the record of its span is gone")
        return span[0], span[1]


def _label(number: int, at: float) -> str:
    return f"audit/{number}/{at!r}"
