"""The eyes that are enrolled under two names, as kiosks that are out of touch can do."""

from dataclasses import dataclass

from edgeiris.storage.database import Database


@dataclass(frozen=True, slots=True)
class Twin:
    person_id: str
    side: str
    other_id: str
    other_side: str


class Twins:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql

    def add(self, twin: Twin) -> None:
        """Nothing is added if either eye was erased meanwhile."""
        eyes = (twin.person_id, twin.side), (twin.other_id, twin.other_side)
        enrolled = "EXISTS (SELECT 1 FROM crops WHERE person = ?{} AND side = ?{})".format
        statement = f"INSERT OR IGNORE INTO twins SELECT ?1, ?2, ?3, ?4 WHERE {enrolled(1, 2)} AND {enrolled(3, 4)}"
        self._sql.execute_many(statement, [eyes[0] + eyes[1], eyes[1] + eyes[0]])

    def pairs(self) -> list[Twin]:
        """Each pair once."""
        return [Twin(*row) for row in self._sql.rows("SELECT * FROM twins WHERE person < other")]

    def of(self, person_id: str, side: str | None = None) -> list[Twin]:
        twins = [Twin(*row) for row in self._sql.rows("SELECT * FROM twins WHERE person = ?", person_id)]
        return [twin for twin in twins if side in (None, twin.side)]

    def forget(self, person_id: str, side: str) -> None:
        statement = "DELETE FROM twins WHERE (person = ?1 AND side = ?2) OR (other = ?1 AND other_side = ?2)"
        self._sql.execute(statement, person_id, side)
