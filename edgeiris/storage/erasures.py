"""What stays of an erasure, so that no old list or backup undoes it: an opaque id, and a keyed hash of the name."""

from edgeiris.storage.database import Database


class Erasures:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql
        self._vault = database.vault

    def add(self, person_id: str, side: str | None = None) -> None:
        """With no side, the whole person."""
        self._sql.execute("INSERT OR IGNORE INTO erasures VALUES (?, ?)", person_id, side or "")

    def all(self) -> list[tuple[str, str | None]]:
        return [(person_id, side or None) for person_id, side in self._sql.rows("SELECT person, side FROM erasures")]

    def has(self, person_id: str, side: str | None = None) -> bool:
        return bool(self._sql.value("SELECT 1 FROM erasures WHERE person = ? AND side = ?", person_id, side or ""))

    def former_names(self) -> list[bytes]:
        """As keyed hashes."""
        return [blind for (blind,) in self._sql.rows("SELECT blind FROM former_names")]

    def add_former_names(self, blinds: list[bytes]) -> None:
        self._sql.execute_many("INSERT OR IGNORE INTO former_names VALUES (?)", [(blind,) for blind in blinds])

    def is_former(self, name: str) -> bool:
        """Whether somebody of this name was erased or renamed."""
        return bool(self._sql.value("SELECT 1 FROM former_names WHERE blind = ?", self._vault.blind(name)))
