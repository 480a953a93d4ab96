"""The change records that may take access away: all but enrolments and the edits that say how things began."""

from edgeiris.storage.database import Database
from edgeiris.storage.fleet.changes import Authored


def restrictions(database: Database, after_stamp: int) -> list[Authored]:
    """The latest come first. Those that were wiped or found damaged are left out."""
    query = """SELECT id, subject, kind, stamp, received FROM changes INDEXED BY changes_listed
        WHERE kind != 'enrol' AND stamp > ? AND length(wire) ORDER BY number DESC"""
    return [Authored(*row) for row in database.sql.rows(query, after_stamp)]


def count_records(database: Database) -> int:
    """Of every kind, but for those that were wiped."""
    return int(database.sql.value("SELECT count(*) FROM changes INDEXED BY changes_listed WHERE NOT (wire IS NULL)"))
