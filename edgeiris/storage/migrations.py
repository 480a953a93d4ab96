"""The gallery's format, as the list of steps that lead to it.

A new gallery takes every step, and an old one takes those that it lacks. A released step never changes: a change of
format is a new step at the end. A device that is paired also gains the tables in `fleet/schema.py`.

Going back from an update, an earlier release reads revocations out of a later format. A step that would make it
misread them, as by keeping one in a new place, must set `OLDEST_READER` to its own number. No step may change the
witness file, or the columns that `copies.py` reads.
"""

import json
from collections.abc import Callable

from edgeiris.errors import GalleryError
from edgeiris.storage.connection import Connection
from edgeiris.storage.indexes import Cards, index_names_and_numbers
from edgeiris.storage.keys import Vault
from edgeiris.storage.settings import AUDIT_SPAN, Setting, Settings

_APPLICATION_ID = 0x45495253  # "EIRS"
OLDEST_READER = Setting[int]("oldest-reader", 1)  # the format of the earliest release that reads this gallery rightly

# Every column called `sealed` is encrypted. Crop numbers only rise, and `removals` lists those that went, so that
# another process catches up by reading only what changed.
_FIRST_TABLES = (
    "CREATE TABLE vault (salt BLOB NOT NULL, sealed BLOB NOT NULL)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, sealed BLOB NOT NULL)",
    "CREATE TABLE people (id TEXT PRIMARY KEY, blind_name BLOB NOT NULL UNIQUE, sealed BLOB NOT NULL)",
    """CREATE TABLE crops (id INTEGER PRIMARY KEY AUTOINCREMENT,
        person TEXT NOT NULL REFERENCES people ON DELETE CASCADE, side TEXT NOT NULL, sealed BLOB NOT NULL)""",
    "CREATE INDEX crops_by_person ON crops (person, side)",
    "CREATE INDEX crops_in_order ON crops (id, person, side)",
    """CREATE TABLE codes (crop INTEGER NOT NULL REFERENCES crops ON DELETE CASCADE,
        model TEXT NOT NULL, sealed BLOB, UNIQUE (crop, model))""",
    """CREATE TABLE strips (crop INTEGER NOT NULL REFERENCES crops ON DELETE CASCADE,
        model TEXT NOT NULL, sealed BLOB NOT NULL, UNIQUE (crop, model))""",
    "CREATE TABLE removals (number INTEGER PRIMARY KEY AUTOINCREMENT, crop INTEGER NOT NULL)",
    "CREATE TRIGGER note_removal AFTER DELETE ON crops BEGIN INSERT INTO removals (crop) VALUES (old.id); END",
    "CREATE TABLE audit (number INTEGER PRIMARY KEY, time REAL NOT NULL, sealed BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)


def _create_tables(sql: Connection, vault: Vault) -> None:
    for statement in _FIRST_TABLES:
        sql.execute(statement)
    Settings(sql, vault).put(AUDIT_SPAN, [1, 0])


def _index_cards(sql: Connection, vault: Vault) -> None:
    sql.execute("CREATE TABLE cards (person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE, blind BLOB NOT NULL)")
    sql.execute("CREATE INDEX cards_by_value ON cards (blind)")
    cards = Cards(sql, vault)
    for person_id, sealed in sql.rows("SELECT id, sealed FROM people"):
        details = json.loads(vault.open(f"person/{person_id}", sealed))["details"]
        cards.put(person_id, details.get("card"))


def _remember_erasures(sql: Connection, vault: Vault) -> None:
    person = "TEXT NOT NULL REFERENCES people ON DELETE CASCADE"
    for statement in (
        "CREATE TABLE erasures (person TEXT NOT NULL, side TEXT NOT NULL, PRIMARY KEY (person, side))",  # '' for both
        "CREATE TABLE former_names (blind BLOB PRIMARY KEY)",
        f"""CREATE TABLE twins (person {person}, side TEXT NOT NULL, other {person}, other_side TEXT NOT NULL,
            PRIMARY KEY (person, side, other, other_side))""",
        "CREATE INDEX twins_by_other ON twins (other)",
    ):
        sql.execute(statement)


def _serve_a_desk(sql: Connection, vault: Vault) -> None:
    index_names_and_numbers(sql, vault)
    # The index begins empty, and is built later, so that a long log does not hold up the upgrade.
    sql.execute("""CREATE TABLE audit_index (log INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        sealed BLOB NOT NULL, UNIQUE (log, first, last))""")
    sql.execute("""CREATE TABLE log_copies (arrival INTEGER PRIMARY KEY AUTOINCREMENT, log INTEGER NOT NULL,
        place INTEGER NOT NULL, history INTEGER NOT NULL, number INTEGER, time REAL NOT NULL, sealed BLOB NOT NULL,
        UNIQUE (log, place))""")
    sql.execute("CREATE INDEX log_copies_by_number ON log_copies (log, number, place)")


# The first step gives format 1, the second format 2, and so on.
MIGRATIONS: tuple[Callable[[Connection, Vault], None], ...] = (
    _create_tables,
    _index_cards,
    _remember_erasures,
    _serve_a_desk,
)
FORMAT = len(MIGRATIONS)


def is_empty(sql: Connection, any_format: bool = False) -> bool:
    """Raises if the file is another program's or, without `any_format`, a newer release's."""
    with sql.reading():
        if not sql.value("SELECT 1 FROM sqlite_master LIMIT 1"):
            return True
        if sql.value("PRAGMA application_id") != _APPLICATION_ID:
            raise GalleryError(f"{sql.path}: not an edgeiris gallery; choose another folder")
        if (stored := _stored_format(sql)) > FORMAT and not any_format:
            raise GalleryError(f"{sql.path}: format {stored} is newer than this release's {FORMAT}; upgrade edgeiris")
    return False


def migrate(sql: Connection, vault: Vault) -> None:
    """Take the steps that the file lacks, all or none. A file that lacks none is not written to."""
    if _stored_format(sql) < FORMAT:
        with sql.writing():
            done = _stored_format(sql)  # read again, as another process may have been first
            for number, step in enumerate(MIGRATIONS[done:], done + 1):
                step(sql, vault)
                sql.execute(f"PRAGMA user_version = {number}")


def _stored_format(sql: Connection) -> int:
    return int(sql.value("PRAGMA user_version"))
