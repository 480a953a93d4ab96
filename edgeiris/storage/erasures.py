"""What stays of an erasure, so that no old list or backup undoes it: an opaque id, and keyed hashes apart from it."""

from edgeiris.storage.database import Database
from edgeiris.storage.indexes import Numbers, name_key


class Erasures:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql
        self._vault = database.vault
        self._numbers = Numbers(database.sql, database.vault)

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

    def add_former_name(self, name: str, numbered: bool) -> None:
        """Of somebody who had an employee number, or had none."""
        self.add_former_names([self._marks(name)[numbered]])

    def add_former_number(self, number: str) -> None:
        self.add_former_names([self._numbers.blind(number)])

    def has_any_former(self) -> bool:
        return bool(self._sql.value("SELECT 1 FROM former_names LIMIT 1"))

    def is_former(self, name: str, number: str | None = None) -> bool:
        """Whether this may be somebody who was erased or renamed. One who had another number is somebody else."""
        blinds = self._vault.blind(name), *self._marks(name), self._numbers.blind(number or "")
        query = "SELECT blind FROM former_names WHERE blind IN (?, ?, ?, ?)"
        found = {blind for (blind,) in self._sql.rows(query, *blinds)}
        exact, unnumbered, numbered, by_number = (blind in found for blind in blinds)
        return (by_number or unnumbered or (exact and not numbered)) if number else bool(found)

    def _marks(self, name: str) -> list[bytes]:
        return [self._vault.blind(f"{kind}\n{name_key(name)}") for kind in ("unnumbered", "numbered")]
