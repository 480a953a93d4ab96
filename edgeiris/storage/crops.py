"""The stored pictures of enrolled eyes, as PNG. Every template can be made again from them."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgeiris.errors import DamagedRecord
from edgeiris.storage.database import Database


@dataclass(frozen=True, slots=True)
class Entry:
    crop: int
    person_id: str
    side: str

    def label(self, kind: str) -> str:
        """What a sealed value is bound to, so that it cannot be moved to another person."""
        return f"{kind}/{self.crop}/{self.person_id}/{self.side}"


@dataclass(frozen=True, slots=True)
class Removal:
    number: int  # rises with each removal
    crop: int


class Crops:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql
        self._vault = database.vault

    def add(self, person_id: str, side: str, picture: bytes) -> Entry:
        with self._sql.writing():
            # The picture is sealed to its number, which is known only once the row is there.
            crop = self._sql.insert("INSERT INTO crops (person, side, sealed) VALUES (?, ?, x'')", person_id, side)
            entry = Entry(crop, person_id, side)
            sealed = self._vault.seal(entry.label("crop"), picture)
            self._sql.execute("UPDATE crops SET sealed = ? WHERE id = ?", sealed, crop)
        return entry

    def of(self, person_id: str) -> list[Entry]:
        rows = self._sql.rows("SELECT id, person, side FROM crops WHERE person = ? ORDER BY id", person_id)
        return [Entry(*row) for row in rows]

    def exists(self, entry: Entry) -> bool:
        query = "SELECT 1 FROM crops NOT INDEXED WHERE id = ? AND person = ? AND side = ?"
        return bool(self._sql.value(query, entry.crop, entry.person_id, entry.side))

    def picture(self, entry: Entry) -> bytes:
        """Empty if it was removed meanwhile."""
        sealed = self._sql.value("SELECT CAST(sealed AS BLOB) FROM crops WHERE id = ?", entry.crop)
        return b"" if sealed is None else self._vault.open(entry.label("crop"), sealed)

    def sound_picture(self, entry: Entry) -> bytes:
        """Empty if it is damaged, too."""
        try:
            return self.picture(entry)
        except DamagedRecord:
            return b""

    def delete(self, crops: Iterable[int]) -> None:
        """Their templates go with them."""
        self._sql.execute_many("DELETE FROM crops WHERE id = ?", [(crop,) for crop in crops])

    def last_removal(self) -> int:
        return self._sql.value("SELECT max(number) FROM removals") or 0

    def removals_after(self, number: int) -> list[Removal]:
        rows = self._sql.rows("SELECT number, crop FROM removals WHERE number > ? ORDER BY number", number)
        return [Removal(*row) for row in rows]
