"""What this kiosk has yet to put in change records. The schema's triggers add a row for every change."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from edgeiris.errors import DamagedRecord
from edgeiris.storage.database import Database

# A row's `erased_eye` holds a side, nothing, or one of these marks.
_INSISTED = "insisted:"
_RECORDED = "recorded:"
_REVIEW = "review"
_KNOWN = "known"


@dataclass(frozen=True, slots=True)
class Pending:
    """The changes to one subject."""

    stamp: int  # of the latest, in Unix milliseconds
    erased_eyes: frozenset[str]
    insisted: frozenset[str]  # what was set on purpose, even if to the value that it had
    changed: bool  # False if the subject is only up for review
    recorded: dict[str, Any]  # their limits before these changes, where an edit kept them
    known: bool  # other devices may have records of the subject, even if this one has none


class LocalChanges:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql
        self._vault = database.vault

    def newest_subjects(self, count: int) -> set[str]:
        """The subjects of the last `count` changes."""
        rows = self._sql.rows("SELECT subject FROM touched ORDER BY rowid DESC LIMIT ?", count)
        return {subject for (subject,) in rows}

    def all(self) -> dict[str, Pending]:
        """By subject."""
        subjects = self._sql.rows("SELECT DISTINCT subject FROM touched")
        return {subject: pending for (subject,) in subjects if (pending := self.to(subject))}

    def to(self, subject: str) -> Pending | None:
        if not (rows := self._sql.rows("SELECT erased_eye, stamp FROM touched WHERE subject = ?", subject)):
            return None
        marks = {mark for mark, _ in rows}
        insisted = frozenset(mark.removeprefix(_INSISTED) for mark in marks if mark.startswith(_INSISTED))
        eyes = frozenset(marks & {"left", "right"})
        recorded = {}
        for mark in (mark.removeprefix(_RECORDED) for mark in marks if mark.startswith(_RECORDED)):
            with suppress(DamagedRecord, ValueError):
                recorded = json.loads(self._vault.open(f"recorded/{subject}", bytes.fromhex(mark)))
        return Pending(max(stamp for _, stamp in rows), eyes, insisted, marks != {_REVIEW}, recorded, _KNOWN in marks)

    def keeping_recorded(self, limits: dict[str, dict[str, Any]]) -> Callable[[], None]:
        """Seals the limits of each subject, and keeps them when the result is called, which is before an edit.

        Erasing an eye wipes its record, which may be the only one with these limits.
        """
        statement = f"""INSERT INTO touched SELECT ?1, ?2, 0 WHERE EXISTS (SELECT 1 FROM changes WHERE subject = ?1)
            AND NOT EXISTS (SELECT 1 FROM touched WHERE subject = ?1 AND erased_eye LIKE '{_RECORDED}%')"""
        rows = [
            (subject, _RECORDED + self._vault.seal(f"recorded/{subject}", json.dumps(own).encode()).hex())
            for subject, own in limits.items()
        ]
        return partial(self._sql.execute_many, statement, rows)

    @contextmanager
    def without_hurry(self) -> Iterator[None]:
        """The changes that are made in this block become records after those that were waiting before it."""
        newest = "SELECT coalesce(max(rowid), 0) FROM touched"
        with self._sql.writing():
            before = self._sql.value(newest)
            yield
            self._sql.execute("UPDATE touched SET rowid = rowid + ? WHERE rowid <= ?", self._sql.value(newest), before)

    def insist(self, subject: str, fields: Iterable[str]) -> None:
        self._mark(subject, [_INSISTED + field for field in fields], int(time.time() * 1000))

    def adopt(self, subject: str, pending: Pending) -> None:
        """Take over the changes of a gallery that this one replaces."""
        marks = ["", *pending.erased_eyes, *(_INSISTED + field for field in pending.insisted)]
        self._mark(subject, marks, max(pending.stamp, int(time.time() * 1000)))

    def mark_all_known(self) -> None:
        """After a restore, somebody who seems new here may have been sent before."""
        for subject, pending in self.all().items():
            if pending.changed:
                self._mark(subject, [_KNOWN], 0)

    def review(self, subject: str) -> None:
        """Nothing was changed here, but other devices may need to hear how this one merged the subject."""
        self._mark(subject, [_REVIEW], 0)

    def clear(self, subject: str) -> None:
        self._sql.execute("DELETE FROM touched WHERE subject = ?", subject)

    def _mark(self, subject: str, marks: list[str], stamp: int) -> None:
        self._sql.execute_many("INSERT INTO touched VALUES (?, ?, ?)", [(subject, mark, stamp) for mark in marks])
