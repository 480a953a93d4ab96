"""The indexes that find somebody without opening every person's record. They hold only keyed hashes."""

import json
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from edgeiris.errors import DamagedRecord
from edgeiris.storage.connection import Connection
from edgeiris.storage.keys import Vault

NUMBER = "number"  # the key of the employee number in a person's details


def name_key(value: str) -> str:
    """Names with one key differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFC", value.casefold()).split())


def number_key(value: str) -> str:
    """Employee numbers with one key are one number. A spreadsheet drops leading zeros unasked."""
    return (value.lstrip("0") or "0") if value.isdecimal() else value.upper()


class Index:
    table: str
    _kind: str

    def __init__(self, sql: Connection, vault: Vault) -> None:
        self._sql = sql
        self._vault = vault

    def put(self, person_id: str, value: str | None) -> None:
        self.write(self.blinds([(person_id, value)]))

    def blinds(self, values: Iterable[tuple[str, str | None]]) -> list[tuple[str, bytes | None]]:
        return [(person_id, self.blind(value) if value else None) for person_id, value in values]

    def write(self, blinds: list[tuple[str, bytes | None]]) -> None:
        """By id. None takes somebody out."""
        with self._sql.writing():
            self._sql.execute_many(f"DELETE FROM {self.table} WHERE person = ?", [(key,) for key, _ in blinds])
            self._sql.execute_many(f"INSERT INTO {self.table} VALUES (?, ?)", [row for row in blinds if row[1]])

    def holders(self, value: str) -> list[str]:
        """Their ids."""
        rows = self._sql.rows(f"SELECT person FROM {self.table} WHERE blind = ? ORDER BY person", self.blind(value))
        return [person_id for (person_id,) in rows]

    def shared(self) -> list[list[str]]:
        """For each value that several people have, their ids."""
        query = f"SELECT group_concat(person) FROM {self.table} GROUP BY blind HAVING count(*) > 1"
        return sorted(sorted(ids.split(",")) for (ids,) in self._sql.rows(query))

    def blind(self, value: str) -> bytes:
        """What the index holds in the value's place."""
        # A name has one line, so this never equals a blinded name.
        return self._vault.blind(f"{self._kind}\n{self._key(value)}")

    @staticmethod
    def _key(value: str) -> str:
        return value


class Cards(Index):
    table = "cards"
    _kind = "card"


class Numbers(Index):
    table = "employee_numbers"
    _kind = "number"
    _key = staticmethod(number_key)


class Names(Index):
    table = "name_keys"
    _kind = "name"
    _key = staticmethod(name_key)


def index_names_and_numbers(sql: Connection, vault: Vault) -> None:
    """Part of the step to format 4. Before it, an import kept the number as `employee_number`, on one device."""
    indexes: list[Index] = [Names(sql, vault), Numbers(sql, vault)]
    for index in indexes:
        person = "person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE"
        sql.execute(f"CREATE TABLE IF NOT EXISTS {index.table} ({person}, blind BLOB NOT NULL)")
        sql.execute(f"CREATE INDEX IF NOT EXISTS {index.table}_by_value ON {index.table} (blind)")
    is_door = sql.value("SELECT 1 FROM sqlite_master WHERE name = 'fleet'") and sql.value("SELECT door FROM fleet")
    for person_id, sealed in sql.rows("SELECT id, CAST(sealed AS BLOB) FROM people"):
        with suppress(DamagedRecord):
            record = json.loads(vault.open(label := f"person/{person_id}", sealed))
            details = record["details"]
            if "employee_number" in details and not is_door:
                details[NUMBER] = details.pop("employee_number")
                sealed = vault.seal(label, json.dumps(record).encode())
                sql.execute("UPDATE people SET sealed = ? WHERE id = ?", sealed, person_id)
            for index, value in zip(indexes, (record["name"], details.get(NUMBER)), strict=True):
                index.put(person_id, value)
