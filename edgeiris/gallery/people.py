"""Who is enrolled. Needs no model, so listing and removing work when the networks do not."""

from __future__ import annotations

import json
import re
import secrets
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from edgeiris.errors import GalleryError
from edgeiris.gallery.audit import AuditLog
from edgeiris.gallery.database import Database

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Person:
    id: str  # random; the audit log knows people only by this
    name: str
    eyes: dict[str, int]  # images enrolled, by side
    details: dict[str, Any]  # what an application keeps about the person, such as access rules


def canonical(name: str) -> str:
    """One spelling for a name, however a keyboard composed it."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= _LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name):
        raise GalleryError(f"a name is 1 to {_LONGEST_NAME} characters on one line, not {name[:_LONGEST_NAME]!r}")
    return name


class People:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._audit = AuditLog(database)

    def all(self) -> list[Person]:
        return sorted(self._select("", ()), key=lambda person: person.name)

    def with_id(self, person_id: str) -> Person | None:
        return next(iter(self._select("WHERE people.id = ?", (person_id,))), None)

    def find(self, name: str) -> Person | None:
        return next(iter(self._select("WHERE blind_name = ?", (self._database.vault.blind(canonical(name)),))), None)

    def named(self, name: str) -> Person:
        if not (person := self.find(name)):
            raise GalleryError(f"nobody called {name!r} is enrolled")
        return person

    def id_for(self, name_or_id: str) -> str:
        """An id stands for itself, as the audit log goes on using that of an erased person."""
        is_id = re.fullmatch("[0-9a-f]{24}", name_or_id) and not self.find(name_or_id)
        return name_or_id if is_id else self.named(name_or_id).id

    def add(self, name: str) -> Person:
        person = Person(secrets.token_hex(12), canonical(name), {}, {})
        with self._database.writing() as sql:
            blind_name = self._database.vault.blind(person.name)
            sql.execute("INSERT INTO people VALUES (?, ?, ?)", (person.id, blind_name, self._sealed(person, {})))
        return person

    def update(self, name: str, details: dict[str, Any]) -> None:
        """Change some of a person's details, and keep the rest."""
        with self._database.writing() as sql:
            person = self.named(name)
            sql.execute("UPDATE people SET sealed = ? WHERE id = ?", (self._sealed(person, details), person.id))
            self._audit.append("edited", person=person.id, fields=sorted(details))

    def remove(self, name: str, eye: str | None = None) -> None:
        """Erase a person, or one eye of theirs, and overwrite the space that it took."""
        with self._database.writing() as sql:
            person = self.named(name)
            if eye is not None and eye not in person.eyes:
                raise GalleryError(f"{name!r} has no {eye} eye enrolled")
            if eye is None or list(person.eyes) == [eye]:
                sql.execute("DELETE FROM people WHERE id = ?", (person.id,))
            else:
                sql.execute("DELETE FROM crops WHERE person = ? AND side = ?", (person.id, eye))
            self._audit.append("removed", person=person.id, eye=eye)
        self._database.scrub()

    def _sealed(self, person: Person, changes: dict[str, Any]) -> bytes:
        record = {"name": person.name, "details": person.details | changes}
        return self._database.vault.seal(f"person/{person.id}", json.dumps(record).encode())

    def _select(self, where: str, values: tuple[object, ...]) -> list[Person]:
        eyes: dict[str, dict[str, int]] = defaultdict(dict)
        with self._database.reading() as sql:
            rows = sql.execute(f"SELECT id, sealed FROM people {where}", values).fetchall()
            counts = f"SELECT person, side, count(*) FROM people JOIN crops ON person = people.id {where} GROUP BY 1, 2"
            for person_id, side, count in sql.execute(counts, values):
                eyes[person_id][side] = count
        records = ((key, json.loads(self._database.vault.open(f"person/{key}", sealed))) for key, sealed in rows)
        return [Person(key, record["name"], eyes[key], record["details"]) for key, record in records]
