"""What this kiosk has yet to put in change records. The schema's triggers add a row for every change."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from edgeiris.storage.database import Database

# A row's `erased_eye` holds a side, nothing, or one of these marks.
_INSISTED = "insisted:"
_REVIEW = "review"


@dataclass(frozen=True, slots=True)
class Pending:
    """The changes to one subject."""

    stamp: int  # of the latest, in Unix milliseconds
    erased_eyes: frozenset[str]
    insisted: frozenset[str]  # what was set on purpose, even if to the value that it had
    changed: bool  # False if the subject is only up for review


class LocalChanges:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql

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
        return Pending(max(stamp for _, stamp in rows), eyes, insisted, marks != {_REVIEW})

    def insist(self, subject: str, fields: Iterable[str]) -> None:
        self._mark(subject, [_INSISTED + field for field in fields], int(time.time() * 1000))

    def adopt(self, subject: str, pending: Pending) -> None:
        """Take over the changes of a gallery that this one replaces."""
        marks = ["", *pending.erased_eyes, *(_INSISTED + field for field in pending.insisted)]
        self._mark(subject, marks, max(pending.stamp, int(time.time() * 1000)))

    def review(self, subject: str) -> None:
        """Nothing was changed here, but other devices may need to hear how this one merged the subject."""
        self._mark(subject, [_REVIEW], 0)

    def clear(self, subject: str) -> None:
        self._sql.execute("DELETE FROM touched WHERE subject = ?", subject)

    def _mark(self, subject: str, marks: list[str], stamp: int) -> None:
        self._sql.execute_many("INSERT INTO touched VALUES (?, ?, ?)", [(subject, mark, stamp) for mark in marks])
