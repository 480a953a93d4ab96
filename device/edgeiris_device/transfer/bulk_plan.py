"""What a list would change. The preview shows this, and exactly this is applied."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import HELD, NUMBER, People, Person
from edgeiris.storage.settings import RULES
from edgeiris_device.access.dates import ENDS, are_days, stored_end
from edgeiris_device.access.rules import DEFAULT_GROUP, Access
from edgeiris_device.access.site import Site
from edgeiris_device.access.unasked import kind_of, limited, stays, was_erased
from edgeiris_device.transfer.bulk_identity import Directory
from edgeiris_device.transfer.bulk_layout import Unclear
from edgeiris_device.transfer.bulk_list import Item

GIVE_BACK = "if the list is right, add --give-back"
_MOST_CHANGES = 50_000  # people in one transaction, for which a door on this device waits
_USUAL_LEAVERS = 0.1  # of those who have a number and are not suspended
_WORDS = {NUMBER: "employee number", "valid_from": "first day", "valid_until": "last day"}


@dataclass(frozen=True)
class Choices:
    give_back: Collection[str] = ()  # of `unasked.KINDS`
    suspend_missing: bool = False
    leavers: int = 0  # how many the operator expects, where that is more than usual


@dataclass(slots=True)
class Step:
    """All the rows of one person. Somebody who has left the list has none."""

    items: list[Item]
    name: str  # as the gallery will call them
    known: Person | None = None
    id: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # all that the list says, as it would be stored
    changes: dict[str, Any] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)  # a sentence for each field that stays stricter
    error: EdgeIrisError | None = None
    has_images: bool = False

    @property
    def renames(self) -> bool:
        return bool(self.known and self.known.name != self.name)

    @property
    def status(self) -> str:
        """What becomes of somebody with images is known only once those are read."""
        if self.error or self.has_images:
            return "failed" if self.error else "pending"
        if not self.known:
            return "added"
        if self.changes.get("suspended"):
            return "suspended"
        return "updated" if self.changes or self.renames else "unchanged"

    def notes(self) -> list[str]:
        """The changes in words."""
        if not self.items:
            return ["no longer on the list"]
        notes = [f"was called {self.known.name!r}"] if self.known and self.renames else []
        for key, value in self.changes.items():
            if key == "suspended":
                notes += ["the list suspends them" if value else "the list resumes them"]
            elif key != "consent":
                before = f" (was {_shown(key, self.known.details.get(key))})" if self.known else ""
                notes += [f"{_WORDS.get(key, key)} {_shown(key, value)}{before}"]
        return notes


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    revision: object  # of the gallery that it was made from
    obstacle: EdgeIrisError | None  # why it cannot be applied

    @property
    def code(self) -> str:
        """The same for two plans only if they do the same."""
        done = [
            (step.name, step.known and step.known.id, step.status, step.changes, [own.images for own in step.items])
            for step in self.steps
            if step.status != "unchanged"
        ]
        return hashlib.sha256(json.dumps(done).encode()).hexdigest()[:12]


def revision(database: Database) -> object:
    return People(database).revision(), database.setting(RULES)


def make_plan(database: Database, listed: Sequence[list[Item]], choices: Choices) -> Plan:
    """It writes nothing, and holds up no writer."""
    with database.reading():
        site = Site(database)
        if site.fleet_role() == "door":
            raise EdgeIrisError("this door follows the site's kiosks; import the list on one")
        people = People(database).all()
        directory = Directory(database, people, [items[0] for items in listed])
        planner = _Planner(site, directory, choices.give_back)
        steps = [planner.step(items) for items in listed]
        _refuse_clashes(steps)
        obstacle = None
        if choices.suspend_missing:
            present = [own for own in people if own.details.get(NUMBER) and not _is_suspended(own)]
            leavers = list(_leavers(present, directory, steps))
            obstacle = _doubt(listed, len(leavers), len(present), choices.leavers)
            steps += leavers
        if sum(step.status in ("added", "updated", "suspended") for step in steps) > _MOST_CHANGES:
            obstacle = EdgeIrisError(f"the list changes over {_MOST_CHANGES:,} people at once; split it")
        return Plan(steps, revision(database), obstacle)


class _Planner:
    def __init__(self, site: Site, directory: Directory, give_back: Collection[str]) -> None:
        self._site = site
        self._directory = directory
        self._give_back = give_back
        self._zone = site.zone()
        self._stored = cache(self._as_stored)  # a long list has few different groups and days

    def step(self, items: list[Item]) -> Step:
        step = Step(items, items[0].name, has_images=any(item.has_images for item in items))
        try:
            step.details = self._details(items)
            self._fill(step, items[0])
        except EdgeIrisError as error:
            step.error, step.changes = error.with_traceback(None), {}
        return step

    def _as_stored(self, key: str, value: Any) -> Any:
        if key in ENDS:  # the site would read its zone anew for each
            return stored_end(value, self._zone, last=key == "valid_until")
        return self._site.normalised({key: value})[key]

    def _ends_too_soon(self, first: Any, last: Any) -> bool:
        if not (first and last) or are_days(first, last):
            return bool(first and last and last < first)
        start, end = Access.of({"valid_from": first, "valid_until": last}).span(self._zone)
        return bool(start and end and start >= end)

    def _details(self, items: list[Item]) -> dict[str, Any]:
        details: dict[str, Any] = {NUMBER: items[0].number} if items[0].number else {}
        for item in items:  # a row at fault may hold a limit, so the person's other rows wait for it
            if item.error:
                raise item.error if len(items) == 1 else EdgeIrisError(f"row {item.place}: {item.error}")
            for key, cell in item.details.items():
                value = self._stored(key, tuple(cell) if key == "groups" else cell)
                if details.setdefault(key, value) != value:
                    raise EdgeIrisError(f"row {item.place}: its {key} differs from an earlier row of theirs")
        return details

    def _fill(self, step: Step, item: Item) -> None:
        directory = self._directory
        known = step.known = directory.find(item, step.details.get("card"))
        stored = known.details if known else {}
        if known:
            if stored.get(NUMBER):
                step.details.pop(NUMBER, None)  # it may have lost its leading zeros
            step.changes, kept = limited(stored, step.details, self._zone, self._give_back)
            step.withheld = {key: stays(self._site, key, value) for key, value in kept.items()}
        elif "erased" not in self._give_back and directory.was_erased(item):
            raise Unclear(was_erased(item.name), GIVE_BACK, "give_back", ["erased"])
        else:
            step.changes = {key: value for key, value in step.details.items() if value}
        for other in directory.by_card.get(step.changes.get("card", ""), ()):
            raise EdgeIrisError(f"card {step.changes['card']} belongs to {other.name!r}; clear it there first")
        ends = [step.changes.get(key, stored.get(key)) for key in ENDS]
        if not step.changes.keys().isdisjoint(ENDS) and self._ends_too_soon(*ends):
            raise EdgeIrisError("their last day would come before their first; correct one of them")
        if known and "erased" not in self._give_back and directory.gave_up_name(item, known):
            step.name = known.name
            step.withheld["erased"] = f"they keep their name, as {item.name!r} was given up here"
        else:
            step.name = directory.name_for(item, known)
        step.id = known.id if known else directory.id_for(item)


def withheld_kinds(step: Step) -> list[str]:
    """What giving back would change for them."""
    erased = isinstance(step.error, Unclear) and step.error.option == "give_back"
    return ["erased"] if erased else [] if step.error else list(dict.fromkeys(map(kind_of, step.withheld)))


def _refuse_clashes(steps: list[Step]) -> None:
    """Nothing says which of the rows is right, so all of them fail."""
    cards = Counter(step.changes.get("card") for step in steps)
    meant = Counter(step.known.id for step in steps if step.known)
    for step in (step for step in steps if not step.error):
        if (card := step.changes.get("card")) and cards[card] > 1:
            step.error = EdgeIrisError(f"the list gives card {card} to {cards[card]} people")
        elif step.known and meant[step.known.id] > 1:
            step.error = EdgeIrisError(f"another row may mean {step.known.name!r} too; give each its own number")


def _leavers(present: list[Person], directory: Directory, steps: list[Step]) -> Iterator[Step]:
    """Whoever a row at fault may mean is still on the list."""
    listed = {step.known.id for step in steps if step.known}
    for item in (item for step in steps if step.error for item in step.items):
        listed.update(own.id for own in directory.with_number(item.number) or directory.with_name(item.name))
    for person in present:
        if person.id not in listed:
            yield Step([], person.name, person, person.id, changes={"suspended": True})


def _doubt(listed: Sequence[list[Item]], leavers: int, present: int, expected: int) -> EdgeIrisError | None:
    if not any(item.number for items in listed for item in items):
        return EdgeIrisError("only a list with employee numbers can show who has left; nothing was changed")
    if leavers > max(1, _USUAL_LEAVERS * present, expected):
        cause = f"{leavers:,} of {present:,} people are not on the list, so it may be cut off or filtered"
        return Unclear(cause, f"nothing was changed. If they have all left, add --leavers {leavers}", "leavers")
    return None


def _is_suspended(person: Person) -> bool:
    return bool(person.details.get("suspended") or person.details.get(HELD))


def _shown(key: str, value: Any) -> str:
    return ", ".join(value or [DEFAULT_GROUP]) if key == "groups" else str(value or "none")
