"""Change the access of many people at once: all of them, or none."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import DAMAGED, HELD, People, Person
from edgeiris_device.access.rules import NO_GROUP, Access, group_key
from edgeiris_device.access.selection import Filter, groups_of, select, standings
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import same, stricter


@dataclass(frozen=True)
class Wanted:
    access: Mapping[str, Any] = field(default_factory=dict)  # `suspended` and `valid_until`, as for `Site.set_access`
    add_groups: Sequence[str] = ()
    remove_groups: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    selected: int  # people, whether or not anything changes for them
    edits: list[tuple[Person, dict[str, Any]]]  # the changes are as they would be stored
    warnings: list[str]


def plan_changes(database: Database, who: Filter, wanted: Wanted) -> Plan:
    """It changes nothing, and raises if any one of the changes could not be made."""
    site = Site(database)
    if not (wanted.access or wanted.add_groups or wanted.remove_groups):
        raise EdgeIrisError("say what to change: suspend, resume, add or remove a group, or set a last day")
    if site.fleet_role() == "door":
        raise EdgeIrisError("this door follows the site's kiosks; make the change on one")
    rules, zone, people = site.rules(), site.zone(), select(database, who)
    added = list(map(rules.spelled, wanted.add_groups))
    removed = set(map(group_key, wanted.remove_groups))
    for name in rules.unknown(wanted.remove_groups):
        if not any(group_key(name) in map(group_key, groups_of(person)) for person in people):
            rules.spelled(name)
    for name in (name for name in added if group_key(name) in removed):
        raise EdgeIrisError(f"the group {name!r} cannot be both added and removed; nothing changed")
    access = site.normalised(wanted.access)
    edits = []
    for person in (person for person in people if DAMAGED not in person.details):
        before = person.details | {"suspended": bool(person.details.get("suspended") or person.details.get(HELD))}
        after = access | ({"groups": _regrouped(person, added, removed)} if added or removed else {})
        if changes := {key: value for key, value in after.items() if not same(key, value, before.get(key), zone)}:
            _require_a_span(person, changes, zone)
            edits.append((person, changes))
    return Plan(len(people), edits, list(_warnings(site, people, edits)))


def change_many(
    database: Database, who: Filter, wanted: Wanted, check: Callable[[Plan], None] = lambda _: None
) -> Plan:
    """If `check` raises, nothing changes. Most of the work is done before the gallery is locked for writing."""
    site = Site(database)

    def prepare() -> tuple[Plan, Callable[[], None]]:
        check(plan := plan_changes(database, who, wanted))
        return plan, site.storing_many(plan.edits)

    with database.reading():
        seen = People(database).revision(), site.rules()
        plan, write = prepare()
    with database.writing():
        if seen != (People(database).revision(), site.rules()):
            plan, write = prepare()
        write()
    return plan


def _regrouped(person: Person, added: Sequence[str], removed: set[str]) -> list[str]:
    """Somebody who is in the default group stays there when they gain another."""
    groups = {group_key(name): name for name in (*groups_of(person), *added) if name != NO_GROUP}
    return [name for key, name in groups.items() if key not in removed] or [NO_GROUP]


def _require_a_span(person: Person, changes: Mapping[str, Any], zone: tzinfo | None) -> None:
    if changes.get("valid_until") and person.details.get("valid_from"):
        start, end = Access.of({**person.details, **changes}).span(zone)
        if start and end and start >= end:
            raise EdgeIrisError(f"that last day comes before the first day of {person.name!r}; nothing changed")


def _warnings(site: Site, people: Sequence[Person], edits: Sequence[tuple[Person, dict[str, Any]]]) -> Iterator[str]:
    zone = site.zone()
    standing = standings(site.rules(), zone, time.time())
    counts = {"expired": 0, "no_group": 0, "longer": 0, "damaged": sum(DAMAGED in own.details for own in people)}
    for person, changes in edits:
        for state in standing(Person(person.id, person.name, person.eyes, person.details | changes)).states:
            if state in ("expired", "no_group"):
                counts[state] += state not in standing(person).states
        if "valid_until" in changes and (before := person.details.get("valid_until")):
            counts["longer"] += stricter("valid_until", before, changes["valid_until"], zone) == before
    texts = {
        "expired": "that last day has passed, so it shuts out {} at once",
        "no_group": "this leaves {} in no open group, and so let in nowhere",
        "longer": "this gives {} a later last day than they have",
        "damaged": "this leaves out {} whose record is damaged",
    }
    for key, count in counts.items():
        if count:
            yield texts[key].format(in_number(count))


def in_number(people: int) -> str:
    return "1 person" if people == 1 else f"{people:,} people"
