"""The change records that a device holds, each as it travels: encrypted and signed by its author."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from edgeiris.storage.database import Database

Kind = Literal["enrol", "edit", "revoke", "erase"]


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    kind: Kind
    erased: bool  # its content was wiped, and only this entry remains


@dataclass(frozen=True, slots=True)
class Held:
    id: str
    author: str
    kind: Kind
    stamp: int
    wire: bytes  # empty once it was found damaged


@dataclass(frozen=True, slots=True)
class Authored:
    id: str
    subject: str
    kind: Kind
    stamp: int
    received: float  # Unix seconds, by this device's clock


@dataclass(frozen=True, slots=True)
class Revision:
    roster: int  # the roster's version
    last_record: int  # rises with each record


class Changes:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql

    @contextmanager
    def merging(self) -> Iterator[None]:
        """A transaction whose writes come from records, so that the triggers do not take them for local changes."""
        with self._sql.writing():
            self._sql.execute("UPDATE fleet SET merging = merging + 1")
            yield
            self._sql.execute("UPDATE fleet SET merging = merging - 1")

    def revision(self) -> Revision:
        return Revision(*self._sql.rows("SELECT roster, (SELECT coalesce(max(number), 0) FROM changes) FROM fleet")[0])

    def set_roster_version(self, version: int) -> None:
        self._sql.execute("UPDATE fleet SET roster = ?", version)

    def add(self, record: Held, subject: str) -> bool:
        """False if it is there already, and sound."""
        statement = """INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET wire = excluded.wire WHERE length(wire) = 0"""
        row = record.id, subject, record.author, record.kind, record.stamp, time.time(), record.wire
        return bool(self._sql.execute(statement, *row))

    def knows(self, record_id: str) -> bool:
        """True of an erased record too, and false of a damaged one."""
        return bool(self._sql.value("SELECT 1 FROM changes WHERE id = ? AND length(wire) IS NOT 0", record_id))

    def mark_damaged(self, record_id: str) -> str:
        """Returns its subject."""
        self._sql.execute("UPDATE changes SET wire = x'' WHERE id = ? AND length(wire)", record_id)
        return str(self._sql.value("SELECT subject FROM changes WHERE id = ?", record_id))

    def wire(self, record_id: str) -> bytes | None:
        """None if it is erased or unknown."""
        wire: bytes | None = self._sql.value("SELECT CAST(wire AS BLOB) FROM changes WHERE id = ?", record_id)
        return wire

    def after(self, last_record: int) -> list[Listed]:
        """Those that came since a revision, in the order of their arrival."""
        query = "SELECT id, kind, wire IS NULL FROM changes INDEXED BY changes_listed WHERE number > ? ORDER BY number"
        return [Listed(record_id, kind, bool(erased)) for record_id, kind, erased in self._sql.rows(query, last_record)]

    def about(self, subject: str) -> list[Held]:
        """In the order of their arrival, and without the erased ones."""
        query = """SELECT id, author, kind, stamp, CAST(wire AS BLOB) FROM changes
            WHERE subject = ? AND wire IS NOT NULL ORDER BY number"""
        return [Held(*row) for row in self._sql.rows(query, subject)]

    def by(self, author: str) -> list[Authored]:
        rows = self._sql.rows("SELECT id, subject, kind, stamp, received FROM changes WHERE author = ?", author)
        return [Authored(*row) for row in rows]

    def latest_stamp(self, subject: str) -> int:
        return self._sql.value("SELECT max(stamp) FROM changes WHERE subject = ?", subject) or 0

    def erase(self, record_ids: Iterable[str]) -> None:
        """Wipe their content. Their ids stay, so that they are not taken in again."""
        rows = [(record_id,) for record_id in record_ids]
        self._sql.execute_many("UPDATE changes SET wire = NULL WHERE id = ?", rows)

    def forget(self, record_ids: Iterable[str]) -> None:
        self._sql.execute_many("DELETE FROM changes WHERE id = ?", [(record_id,) for record_id in record_ids])
