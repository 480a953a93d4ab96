"""Who is enrolled. Needs no model, so listing and removing work when the networks do not."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.indexes import NUMBER as NUMBER
from edgeiris.storage.indexes import Cards, Names, Numbers
from edgeiris.storage.twins import Twins

_NOT_ON_ONE_LINE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")  # controls, breaks and surrogates
_LONGEST_NAME = 200
_LONGEST_NUMBER = 64
_ID = "[0-9a-f]{24}"
# Two keys of a person's details that this package writes.
HELD = "held"  # the causes for which this device alone has suspended them
DAMAGED = "damaged"  # their record cannot be read, so a list shows them as suspended and nameless


@dataclass(frozen=True)
class Person:
    id: str  # random; the audit log knows people only by this
    name: str
    eyes: dict[str, int]  # images enrolled, by side
    details: dict[str, Any]  # what an application keeps about the person, such as access rules


def canonical(name: str) -> str:
    """One spelling for a name, however a keyboard composed it."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= _LONGEST_NAME or _NOT_ON_ONE_LINE.search(name):
        raise GalleryError(f"a name is 1 to {_LONGEST_NAME} characters on one line, not {name[:_LONGEST_NAME]!r}")
    return name


def new_id() -> str:
    return secrets.token_hex(12)


def canonical_number(number: str) -> str:
    """One spelling for an employee number."""
    text = unicodedata.normalize("NFKC", number).strip().upper()
    if not 0 < len(text) <= _LONGEST_NUMBER or not text.isprintable():
        limit = f"1 to {_LONGEST_NUMBER} characters on one line"
        raise GalleryError(f"an employee number is {limit}, not {number[:_LONGEST_NUMBER]!r}")
    return text


def changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The old and new values that an audit record keeps. The log outlives an erasure, so none of them names anybody."""
    values = {key: [own.get(key) or None for own in (before, after)] for key in ("groups", "valid_from", "valid_until")}
    values["suspended"] = [bool(own.get("suspended") or own.get(HELD)) for own in (before, after)]
    return {key: pair for key, pair in values.items() if pair[0] != pair[1]}


class People:
    """Asking for one person raises `DamagedRecord` if theirs cannot be read. A list marks them, and goes on."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sql = database.sql
        self._cards = Cards(database.sql, database.vault)
        self._numbers = Numbers(database.sql, database.vault)
        self._names = Names(database.sql, database.vault)
        self._audit = AuditLog(database)
        self._erasures = Erasures(database)
        self._twins = Twins(database)

    def all(self) -> list[Person]:
        return sorted(self._select(), key=lambda person: person.name)

    def with_id(self, person_id: str) -> Person | None:
        return self._one("WHERE people.id = ?", person_id)

    def find(self, name: str) -> Person | None:
        return self._one("WHERE blind_name = ?", self._database.vault.blind(canonical(name)))

    def id_named(self, name: str) -> str | None:
        """Also of somebody whose record is damaged."""
        query = "SELECT id FROM people WHERE blind_name = ?"
        person_id: str | None = self._sql.value(query, self._database.vault.blind(canonical(name)))
        return person_id

    def listed(self, person_id: str) -> Person | None:
        """As a list shows them."""
        return next(iter(self._select("WHERE people.id = ?", person_id)), None)

    def damaged(self) -> list[str]:
        """The ids of the records that cannot be read. It reads them all."""
        return [key for key, _, details in self._records() if DAMAGED in details]

    def with_card(self, card: str) -> list[Person]:
        where = "WHERE people.id IN (SELECT person FROM cards WHERE blind = ?)"
        return self._select(where, self._cards.blind(card))

    def with_number(self, number: str) -> list[Person]:
        """Several only where kiosks that were out of touch each gave it to somebody."""
        return list(filter(None, map(self.listed, self._numbers.holders(canonical_number(number)))))

    def sharing(self, key: str) -> list[list[str]]:
        """The ids of each set of people who have one card, one number or, but for its case, one name."""
        return {"card": self._cards, NUMBER: self._numbers, "name": self._names}[key].shared()

    def details_of(self, person_ids: Collection[str]) -> dict[str, dict[str, Any]]:
        """By id, for those who are still enrolled."""
        records = self._records("WHERE id IN (SELECT value FROM json_each(?))", json.dumps(list(person_ids)))
        return {key: details for key, _, details in records}

    def without_eyes(self) -> Iterator[Person]:
        """Everybody, in no order and with their eyes left out, which is quicker than `all`."""
        return (Person(key, name, {}, details) for key, name, details in self._records())

    def matching(self, text: str) -> list[str]:
        """The ids of those with every word of `text` in their name."""
        words = folded(text).split()
        return [key for key, name, _ in self._records() if all(map(folded(name).__contains__, words))]

    def count(self) -> int:
        return int(self._sql.value("SELECT count(*) FROM people"))

    def named(self, name: str) -> Person:
        if not (person := self.find(name) or (self.mend_indexes() and self.find(name))):
            raise GalleryError(f"nobody called {name!r} is enrolled")
        return person

    def mend_indexes(self) -> bool:
        """Build them again if a flipped bit hides somebody. True if so. Raises if the table itself is at fault."""
        if self._sql.value("PRAGMA integrity_check(people)") == "ok":
            return False
        with self._database.writing():
            rows = self._sql.rows("SELECT id, CAST(blind_name AS BLOB), CAST(sealed AS BLOB) FROM people NOT INDEXED")
            blind = self._database.vault.blind
            if len(rows) < self.count() or any(own != blind(self._opened(key, sealed)[1]) for key, own, sealed in rows):
                raise DamagedRecord(f"{self._sql.path}: its list of people is damaged; restore a backup")
            self._sql.execute("REINDEX people")
        return True

    def id_for(self, name_or_id: str) -> str:
        """An id stands for itself, as the audit log goes on using that of an erased person."""
        return self.id_named(name_or_id) or (name_or_id if re.fullmatch(_ID, name_or_id) else self.named(name_or_id).id)

    def add(self, name: str) -> Person:
        with self._database.writing():
            self._refuse_alike(name)
            self.put(person := Person(new_id(), canonical(name), {}, {}))
        return person

    def alike(self, name: str) -> list[Person]:
        """Those who have this name in any case or spacing."""
        return list(filter(None, map(self.listed, self._names.holders(canonical(name)))))

    def put(self, person: Person) -> None:
        """Store a new or known person's name and details."""
        write = self.prepared([person])
        with self._database.writing():
            if (holder := self.id_named(person.name)) not in (None, person.id):
                raise GalleryError(f"somebody else is called {person.name!r}; add something to tell them apart")
            if not holder:
                self._give_up_name(person.id)
            write()

    def prepared(self, people: Sequence[Person], indexed: bool = True) -> Callable[[], None]:
        """Seals their records now, so that the transaction which calls the result is short. Only `put` renames.

        Without `indexed`, their names, cards and numbers must be as they are stored.
        """
        vault = self._database.vault
        records = (json.dumps({"name": own.name, "details": own.details}).encode() for own in people)
        rows = [
            (own.id, vault.blind(own.name), vault.seal(f"person/{own.id}", record))
            for own, record in zip(people, records, strict=True)
        ]
        keyed = people if indexed else ()
        blinds = {
            self._names: self._names.blinds((own.id, own.name) for own in keyed),
            self._cards: self._cards.blinds((own.id, own.details.get("card")) for own in keyed),
            self._numbers: self._numbers.blinds((own.id, own.details.get(NUMBER)) for own in keyed),
        }

        def write() -> None:
            with self._database.writing():
                upsert = "VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET blind_name = ?2, sealed = ?3"
                self._sql.execute_many(f"INSERT INTO people {upsert}", rows)
                for index, own in blinds.items():
                    index.write(own)

        return write

    def revision(self) -> bytes:
        """Changes whenever anybody is stored or erased, or gains or loses an eye."""
        nonces = self._sql.value("SELECT group_concat(hex(substr(CAST(sealed AS BLOB), 1, 12))) FROM people")
        eyes = self._sql.rows("SELECT count(*), max(id), (SELECT count(*) FROM erasures) FROM crops")
        return hashlib.sha256(repr((nonces, eyes)).encode()).digest()

    def update(self, name: str, details: dict[str, Any], new_name: str | None = None) -> None:
        """Change some of a person's details, and keep the rest."""
        with self._database.writing():
            person = self.named(name)
            edited = replace(person, name=canonical(name if new_name is None else new_name))
            if edited.name != person.name:
                self._refuse_alike(edited.name, person.id)
            if details.get(NUMBER):
                details = details | {NUMBER: self.free_number(details[NUMBER], person)}
            self.put(edited := replace(edited, details=person.details | details))
            fields = sorted(details) + ["name"] * (edited.name != person.name)
            self._audit.change(
                "edited", person=person.id, fields=fields, changed=changed(person.details, edited.details)
            )

    def free_number(self, number: str, person: Person | None) -> str:
        """As it is stored for a known or a new person. Raises if it is somebody else's."""
        holders = self.with_number(number := canonical_number(number))
        if holders and not (person and person.id in (holder.id for holder in holders)):
            raise GalleryError(f"employee number {number} belongs to {holders[0].name!r}; clear it there first")
        return number

    def hold(self, person_id: str, cause: str) -> None:
        """Suspend them on this device."""
        with self._database.writing():
            person = self.listed(person_id)
            if person and DAMAGED not in person.details and cause not in (causes := person.details.get(HELD) or []):
                self.put(held := replace(person, details=person.details | {HELD: [*causes, cause]}))
                difference = changed(person.details, held.details)
                self._audit.change("edited", person=person_id, fields=["suspended"], changed=difference)

    def remove(self, name: str, eye: str | None = None) -> list[str]:
        """As `erase`, by name or by id."""
        if person := self._meant(name) or (self.mend_indexes() and self._meant(name)):
            return self.erase(person, eye)
        if not (ids := self._only_in_copies(name)):
            raise GalleryError(f"nobody called {name!r} is enrolled")
        with self._database.writing():
            for person_id in ids:
                self._erasures.add(person_id, eye)
                self._audit.change("removed", person=person_id, eye=eye)
            if eye is None:
                self._erasures.add_former_names([self._database.vault.blind(canonical(name))])
        self._database.scrub()
        return []

    def erase(self, who: Person, eye: str | None = None) -> list[str]:
        """Erase a person, or one eye of theirs, and overwrite the space that it took.

        Their record outlives their last eye, as their restrictions are in it. Returns what `delete` does.
        """
        earlier_ids = self._only_in_copies(who.name)
        with self._database.writing():
            if not (person := self.listed(who.id)):
                raise GalleryError(f"{who.name!r} was erased meanwhile")
            if eye is not None and eye not in person.eyes:
                raise GalleryError(f"{person.name!r} has no {eye} eye enrolled")
            suspended = self.delete(person.id, eye)
            for person_id in earlier_ids:
                self._erasures.add(person_id, eye)
            self._audit.change("removed", person=person.id, eye=eye)
        self._database.scrub()
        return suspended

    def delete(self, person_id: str, eye: str | None = None) -> list[str]:
        """An erasure's rows: the caller writes the audit record, and scrubs the file.

        Whoever has one of these eyes under another name is suspended, or it would still open. Returns their ids.
        """
        with self._database.writing():
            suspended = self.hold_twins(person_id, eye)
            self._erasures.add(person_id, eye)
            if eye is None:
                if number := self.details_of([person_id]).get(person_id, {}).get(NUMBER):
                    self._erasures.add_former_number(number)
                self.drop(person_id)
            else:
                self._sql.execute("DELETE FROM crops WHERE person = ? AND side = ?", person_id, eye)
        return suspended

    def hold_twins(self, person_id: str, eye: str | None = None) -> list[str]:
        """Suspend the other names of eyes that are about to go. Returns their ids."""
        twins = self._twins.of(person_id, eye)
        for twin in twins:
            self.hold(twin.other_id, f"twin:{person_id}:{eye or 'both'}")
            self._twins.forget(person_id, twin.side)
        return sorted({twin.other_id for twin in twins})

    def drop(self, person_id: str) -> None:
        """Delete somebody without erasing them for good, as when their enrolment is undone."""
        self._give_up_name(person_id)
        self._sql.execute("DELETE FROM people WHERE id = ?", person_id)

    def _refuse_alike(self, name: str, own_id: str | None = None) -> None:
        for other in self.alike(name):
            if other.id != own_id and other.name != canonical(name):
                fix = "write it so if that is who is meant, or add something to tell them apart"
                raise GalleryError(f"somebody is called {other.name!r} already; {fix}")

    def _meant(self, name_or_id: str) -> Person | None:
        return self.listed(self.id_named(name_or_id) or name_or_id)

    def _only_in_copies(self, name: str) -> list[str]:
        """The ids under this name that a restore set aside. Somebody who is enrolled under a new name is not one."""
        return [key for key in sorted(self._database.copies.ids_named(canonical(name))) if not self.listed(key)]

    def _give_up_name(self, person_id: str) -> None:
        rows = self._sql.rows("SELECT blind_name FROM people WHERE id = ?", person_id)
        self._erasures.add_former_names([blind for (blind,) in rows])
        for _, name, details in self._records("WHERE id = ?", person_id) if rows else ():
            self._erasures.add_former_name(name, numbered=bool(details.get(NUMBER)))

    def _one(self, where: str, value: object) -> Person | None:
        person = next(iter(self._select(where, value)), None)
        if person and DAMAGED in person.details:
            fix = f"erase it with edgeiris remove {person.id}, and enrol them again"
            raise DamagedRecord(f"the record of {person.id} was altered or damaged; {fix}")
        return person

    def _select(self, where: str = "", *values: object) -> list[Person]:
        eyes: dict[str, dict[str, int]] = defaultdict(dict)
        with self._database.reading():
            records = self._records(where, *values)
            counts = f"SELECT person, side, count(*) FROM people JOIN crops ON person = people.id {where} GROUP BY 1, 2"
            for person_id, side, count in self._sql.rows(counts, *values):
                eyes[person_id][side] = count
        return [Person(key, name, eyes[key], details) for key, name, details in records]

    def _records(self, where: str = "", *values: object) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Ids, names and details. They are read now, and opened as they are taken."""
        rows = self._sql.rows(f"SELECT id, CAST(sealed AS BLOB) FROM people {where}", *values)
        return (self._opened(*row) for row in rows)

    def _opened(self, key: str, sealed: bytes) -> tuple[str, str, dict[str, Any]]:
        try:
            record = json.loads(self._database.vault.open(f"person/{key}", sealed).decode())
        except DamagedRecord:
            return key, f"(damaged record {key})", {DAMAGED: True, "suspended": True}
        return key, record["name"], record["details"]


def folded(text: str) -> str:
    """Without case or accents, which a touch keyboard makes hard to type."""
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return text.casefold()
