"""What pairing adds to a gallery. Its triggers see every change, whichever program makes it."""

from typing import Any

from edgeiris.storage.database import Database
from edgeiris.storage.fleet import log_copies
from edgeiris.storage.settings import RULES, SITE_LOCKDOWN, Setting

SITE = "site"  # the subject of changes that concern no one person
SITE_SETTINGS: tuple[Setting[Any], ...] = (RULES, SITE_LOCKDOWN)  # those that every device of a site shares

_NOW = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"  # Unix milliseconds
_LOCAL = "(SELECT NOT merging FROM fleet)"
_IS_SITE_SETTING = f"new.name IN {tuple(setting.name for setting in SITE_SETTINGS)}"
# For each kind of local change: the subject and the erased eye that it leaves in `touched`, and when it counts.
_WATCHED = {
    "INSERT ON people": ("new.id", "''", "1"),
    "UPDATE ON people": ("new.id", "''", "1"),
    "DELETE ON people": ("old.id", "''", "1"),
    "INSERT ON crops": ("new.person", "''", "1"),
    "DELETE ON crops": ("old.person", "old.side", "1"),
    "INSERT ON settings": (f"'{SITE}'", "''", _IS_SITE_SETTING),
}
_SCHEMA = (
    "CREATE TABLE fleet (door INTEGER NOT NULL, merging INTEGER NOT NULL, roster INTEGER NOT NULL)",
    # `wire` is the record as it travels, and NULL once it is erased.
    """CREATE TABLE changes (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, subject TEXT NOT NULL,
        author TEXT NOT NULL, kind TEXT NOT NULL, stamp INTEGER NOT NULL, received REAL NOT NULL, wire BLOB)""",
    "CREATE INDEX changes_by_subject ON changes (subject)",
    "CREATE INDEX changes_listed ON changes (number, id, kind, wire IS NULL)",
    "CREATE TABLE origins (crop INTEGER PRIMARY KEY REFERENCES crops ON DELETE CASCADE, change TEXT NOT NULL)",
    "CREATE TABLE namesakes (person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE)",
    "CREATE TABLE touched (subject TEXT NOT NULL, erased_eye TEXT NOT NULL, stamp INTEGER NOT NULL)",
    "CREATE INDEX touched_by_subject ON touched (subject)",
    *(
        f"""CREATE TRIGGER watch_{number} BEFORE {event} WHEN {_LOCAL} AND {when} BEGIN
            SELECT RAISE(ABORT, 'this door follows the site''s kiosks; make the change on one') FROM fleet WHERE door;
            INSERT INTO touched VALUES ({subject}, {eye}, {_NOW}); END"""
        for number, (event, (subject, eye, when)) in enumerate(_WATCHED.items())
    ),
    f"""CREATE TRIGGER wipe_person BEFORE DELETE ON people WHEN {_LOCAL} BEGIN
        UPDATE changes SET wire = NULL WHERE subject = old.id AND kind IN ('enrol', 'edit'); END""",
    f"""CREATE TRIGGER wipe_eye BEFORE DELETE ON crops WHEN {_LOCAL} BEGIN
        UPDATE changes SET wire = NULL WHERE id = (SELECT change FROM origins WHERE crop = old.id); END""",
)


def create(database: Database, door: bool, first: bool) -> None:
    """A kiosk brings along whoever it has enrolled. Unless it is the site's `first`, its rules yield to the site's."""
    sql = database.sql
    with sql.writing():
        for statement in _SCHEMA:
            sql.execute(statement)
        sql.execute("INSERT INTO fleet VALUES (?, 0, 0)", door)
        if not door:
            sql.execute(f"INSERT INTO touched SELECT id, '', {_NOW} FROM people")
            sql.execute(f"INSERT INTO touched VALUES ('{SITE}', '', {_NOW} * ?)", first)


def drop(database: Database) -> None:
    """Take away all that `create` added, with every change record and the copies of other devices' logs."""
    with database.sql.writing():
        log_copies.drop_all(database)
        for statement in reversed(_SCHEMA):
            _, kind, name = statement.split()[:3]
            database.sql.execute(f"DROP {kind} {name}")
