"""Damage a gallery as a failing disk would, for the soak."""

from typing import Literal

from edgeiris.storage.database import Database

Table = Literal["people", "crops", "codes", "strips", "settings"]
_KEYS = {"people": "id", "crops": "id", "codes": "crop", "strips": "crop", "settings": "name"}


def flip_bit(database: Database, table: Table, key: int | str) -> None:
    """Of the sealed value of this person, crop or setting. Flipping it again puts it right."""
    with database.writing():
        for row, sealed in database.sql.rows(f"SELECT rowid, sealed FROM {table} WHERE {_KEYS[table]} = ?", key):
            flipped = sealed[:-1] + bytes([sealed[-1] ^ 1])
            database.sql.execute(f"UPDATE {table} SET sealed = ? WHERE rowid = ?", flipped, row)


def delete_strip(database: Database, crop: int) -> None:
    database.sql.execute("DELETE FROM strips WHERE crop = ?", crop)
