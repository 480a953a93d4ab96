"""Who in the gallery a list means, and what they are called there. Nobody is matched by a guess."""

import hashlib
import hmac
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.indexes import name_key, number_key
from edgeiris.storage.people import DAMAGED, NUMBER, People, Person, canonical, folded, new_id
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.transfer.bulk_list import Item


class Directory:
    """Everybody in the gallery, beside the `listed` people, who are each given by their first row."""

    def __init__(self, database: Database, people: Sequence[Person], listed: Sequence[Item]) -> None:
        self._people = People(database)
        self._has_damaged = any(DAMAGED in person.details for person in people)
        self._erasures = Erasures(database)
        self._has_former = self._erasures.has_any_former()
        self._site_key = Member.load(database).site_keys[0] if Site(database).fleet_role() else None
        self._used_ids = {person.id for person in people} | {key for key, _ in self._erasures.all()}
        self._taken = {name_key(person.name) for person in people}
        self._by_number: dict[str, list[Person]] = defaultdict(list)
        self._by_name: dict[str, list[Person]] = defaultdict(list)
        self.by_card: dict[str, list[Person]] = defaultdict(list)
        for person in people:
            name, number = name_key(person.name), person.details.get(NUMBER)
            for own in {name, name.removesuffix(f" ({name_key(number or '')})")}:
                self._by_name[own].append(person)
            if number:
                self._by_number[number_key(number)].append(person)
            if card := person.details.get("card"):
                self.by_card[card].append(person)
        self._has_numbers = any(item.number for item in listed)
        unmatched = [item for item in listed if not self.with_number(item.number)]
        self._unmatched = Counter(name_key(item.name) for item in unmatched)
        self._carded = {(name_key(item.name), item.details["card"]) for item in unmatched if "card" in item.details}

    def with_number(self, number: str | None) -> list[Person]:
        return self._by_number.get(number_key(number), []) if number else []

    def with_name(self, name: str) -> list[Person]:
        return self._by_name.get(name_key(name), [])

    def find(self, item: Item, card: str | None) -> Person | None:
        """None for somebody new. Raises if it is in doubt."""
        if len(holders := self.with_number(item.number)) > 1:
            names = " and ".join(repr(own.name) for own in holders)
            raise EdgeIrisError(f"{names} both have this employee number; merge them, or clear it on one")
        if holders:
            return holders[0]
        if self._has_damaged:  # only the indexes know whose such a record is, and asking for it raises
            self._people.find(item.name)
            for holder in self._people.with_number(item.number) if item.number else ():
                self._people.with_id(holder.id)
        return self._link(item, card) if item.number else self._named(item)

    def was_erased(self, item: Item) -> bool:
        return self._has_former and self._erasures.is_former(item.name, item.number)

    def gave_up_name(self, item: Item, known: Person) -> bool:
        """Whether the list may only have failed to catch up with a rename here."""
        return self._has_former and not _is_called(known, name_key(item.name)) and self._erasures.is_former(item.name)

    def name_for(self, item: Item, known: Person | None) -> str:
        """Names are unique in the gallery, so a namesake's has their number added."""
        wanted = name_key(item.name)
        if known:
            if _is_called(known, wanted):
                return known.name
            if known.eyes and _words(known.name).isdisjoint(_words(wanted)):
                fix = "if this is the same person, rename them first"
                raise EdgeIrisError(f"this employee number belongs to {known.name!r}, whose eyes are enrolled; {fix}")
        name = canonical(f"{item.name} ({item.number})") if wanted in self._taken and item.number else item.name
        if name_key(name) in self._taken:
            raise EdgeIrisError(f"somebody else is called {name!r}; rename them first")
        self._taken.add(name_key(name))
        return name

    def id_for(self, item: Item) -> str:
        """Every kiosk of a site gives a listed employee the same id, so that their imports merge into one person."""
        if self._site_key and item.number:
            who = f"employee\n{number_key(item.number)}\n{name_key(item.name)}"
            if (key := hmac.digest(self._site_key, who.encode(), hashlib.sha256)[:12].hex()) not in self._used_ids:
                return key
        return new_id()

    def _named(self, item: Item) -> Person | None:
        found = self.with_name(item.name)
        if len(found) > 1 and not any(own.details.get(NUMBER) for own in found):
            found = [own for own in found if own.name == item.name] or found
        if len(found) > 1 or (found and self._has_numbers and found[0].details.get(NUMBER)):
            raise EdgeIrisError(f"this may be {' or '.join(repr(own.name) for own in found)}; add the employee number")
        return found[0] if found else None

    def _link(self, item: Item, card: str | None) -> Person | None:
        """Somebody from before there were numbers: by their name and card, or by a name that only one row has."""
        found = [own for own in self.with_name(item.name) if not own.details.get(NUMBER)]
        if len(by_card := [own for own in found if card and own.details.get("card") == card]) == 1:
            return by_card[0]
        # Whoever has the name and the card of another row is that row's.
        found = [own for own in found if (name_key(item.name), own.details.get("card")) not in self._carded]
        if not found:
            return None
        other_card = card and found[0].details.get("card")
        if len(found) == 1 and self._unmatched[name_key(item.name)] == 1 and not other_card:
            return found[0]
        why = "another card" if other_card else "a name that is not theirs alone"
        fix = "give them their own number on their page, or rename them if they are not on the list"
        raise EdgeIrisError(f"this may be {found[0].name!r}, who has no employee number yet and {why}; {fix}")


def _is_called(person: Person, key: str) -> bool:
    """With or without something that tells them from a namesake."""
    return f"{name_key(person.name)} (".startswith(f"{key} (")


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", folded(name)))
