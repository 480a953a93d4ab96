"""Which change record carries each crop. A crop with none was enrolled here, and is yet to be sent."""

from edgeiris.storage.crops import Entry
from edgeiris.storage.database import Database


class Origins:
    def __init__(self, database: Database) -> None:
        self._sql = database.sql

    def add(self, crop: int, record_id: str) -> None:
        self._sql.execute("INSERT INTO origins VALUES (?, ?)", crop, record_id)

    def of(self, person_id: str) -> dict[int, str]:
        """Record ids, by crop."""
        rows = self._sql.rows("SELECT crop, change FROM origins JOIN crops ON crop = id WHERE person = ?", person_id)
        return dict(rows)

    def first_crops_after(self, crop: int) -> list[Entry]:
        """One for each later record of an enrolment, in order."""
        query = (
            "SELECT min(id), person, side FROM origins JOIN crops ON crop = id WHERE id > ? GROUP BY change ORDER BY 1"
        )
        return [Entry(*row) for row in self._sql.rows(query, crop)]
