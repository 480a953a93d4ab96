"""Named values, sealed as JSON. Each is declared once as a `Setting`, beside the code that owns it.

A setting holds for everybody and cannot be derived again, so each is stored twice.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from edgeiris.errors import DamagedRecord
from edgeiris.storage.connection import Connection
from edgeiris.storage.keys import Vault

if TYPE_CHECKING:
    from edgeiris.storage.database import Database

T = TypeVar("T")
_SPARE = "/spare"  # after the name of a setting's second row


@dataclass(frozen=True)
class Setting(Generic[T]):
    """`T` is the value's type as JSON gives it back. The name is part of the file format."""

    name: str
    default: T  # read while nothing, or null, is stored


# The schema itself depends on these, so they are declared here.
AUDIT_SPAN = Setting[Sequence[int]]("audit-span", ())  # the numbers of the first and the last audit record
RULES = Setting[dict[str, Any] | None]("rules", None)
SITE_LOCKDOWN = Setting[bool | None]("site-lockdown", None)


class Settings:
    def __init__(self, sql: Connection, vault: Vault) -> None:
        self._sql = sql
        self._vault = vault

    def get(self, setting: Setting[T]) -> T:
        content = self._content(setting.name)
        value: T | None = None if content is None else json.loads(content)
        return setting.default if value is None else value

    def put(self, setting: Setting[T], value: T) -> None:
        content = json.dumps(value).encode()
        with self._sql.writing():
            for row in (setting.name, setting.name + _SPARE):
                self._sql.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", row, self._sealed(row, content))

    def mend(self) -> None:
        """Write each damaged row again from its twin, and add the spares that are missing."""
        if self._repairs():
            with self._sql.writing():
                for row, content in self._repairs().items():
                    sealed = self._sealed(row, content)
                    # To a fleet, inserting a site's setting is a change to pass on. A repair is none.
                    if not self._sql.execute("UPDATE settings SET sealed = ? WHERE name = ?", sealed, row):
                        self._sql.execute("INSERT INTO settings VALUES (?, ?)", row, sealed)

    def _repairs(self) -> dict[str, bytes]:
        repairs: dict[str, bytes] = {}
        with self._sql.reading():
            for (name,) in self._sql.rows("SELECT name FROM settings WHERE name NOT LIKE '%' || ?", _SPARE):
                with suppress(DamagedRecord):  # both are, and whoever reads it is told
                    if content := self._content(name):
                        repairs |= {row: content for row in (name, name + _SPARE) if not self._holds(row, content)}
        return repairs

    def _content(self, name: str) -> bytes | None:
        try:
            return self._read(name) or self._read(name + _SPARE)
        except DamagedRecord:
            if spare := self._read(name + _SPARE):
                return spare
            raise

    def _holds(self, row: str, content: bytes) -> bool:
        with suppress(DamagedRecord):
            return self._read(row) == content
        return False

    def _read(self, row: str) -> bytes | None:
        sealed = self._sql.value("SELECT CAST(sealed AS BLOB) FROM settings WHERE name = ?", row)
        return None if sealed is None else self._vault.open(f"setting/{row}", sealed)

    def _sealed(self, row: str, content: bytes) -> bytes:
        return self._vault.seal(f"setting/{row}", content)


def mend_settings(database: "Database") -> None:
    Settings(database.sql, database.vault).mend()
