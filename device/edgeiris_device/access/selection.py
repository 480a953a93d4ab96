"""Find people by the words of their record, their group, their state and their last day."""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import Literal

from edgeiris.storage.database import Database
from edgeiris.storage.people import DAMAGED, HELD, NUMBER, People, Person, folded
from edgeiris_device.access.dates import day_of
from edgeiris_device.access.rules import DEFAULT_GROUP, Access, Rules, group_key
from edgeiris_device.access.site import Site

State = Literal["active", "suspended", "waiting", "expired", "not_yet_valid", "no_group", "damaged"]
MOST_DAYS = 36_500


@dataclass(frozen=True)
class Filter:
    """Whoever fits every part that is given."""

    words: str = ""  # each is somewhere in their name, employee number, card or groups
    group: str | None = None
    state: State | None = None
    expires_by: date | None = None  # their last day is this one or an earlier one
    expires_in: int | None = None  # days: their last day has not passed, and is at most so far off
    ids: Collection[str] | None = None


@dataclass(frozen=True)
class Standing:
    states: tuple[State, ...]  # all that apply, the gravest first
    last_day: date | None


def groups_of(person: Person) -> list[str]:
    return list(person.details.get("groups") or [DEFAULT_GROUP])


def standings(rules: Rules, zone: tzinfo | None, now: float) -> Callable[[Person], Standing]:
    """What keeps a person out, apart from the hours and the doors' groups. People who are alike are judged once."""

    @cache
    def judged(
        groups: tuple[str, ...], first: str | None, last: str | None, suspended: bool, eyes: bool, damaged: bool
    ) -> Standing:
        access = Access.of({"valid_from": first, "valid_until": last})
        start, end = access.span(zone)
        applies: dict[State, object] = {
            "damaged": damaged,
            "suspended": suspended,
            "expired": end and end.timestamp() <= now,
            "no_group": not any(map(rules.periods, groups)),
            "waiting": not eyes,
            "not_yet_valid": start and start.timestamp() > now,
        }
        states = tuple(state for state in applies if applies[state])
        return Standing(states or ("active",), access.valid_until and day_of(access.valid_until, zone, last=True))

    def standing(person: Person) -> Standing:
        details = person.details
        ends = details.get("valid_from"), details.get("valid_until")
        suspended = bool(details.get("suspended") or details.get(HELD))
        return judged(tuple(groups_of(person)), *ends, suspended, bool(person.eyes), DAMAGED in details)

    return standing


def select(database: Database, wanted: Filter) -> list[Person]:
    """In the order of their names. Raises for a group that neither the rules nor anybody has."""
    with database.reading():
        return sorted(_fitting(database, People(database).all(), wanted), key=lambda person: folded(person.name))


def select_page(database: Database, wanted: Filter, start: int, most: int) -> tuple[list[Person], int]:
    """Some of what `select` gives, and how many there are in all."""
    people = People(database)
    with database.reading():
        everybody = people.all() if wanted.state in ("active", "waiting") else people.without_eyes()
        found = sorted((folded(person.name), person.id) for person in _fitting(database, everybody, wanted))
        return list(filter(None, (people.listed(key) for _, key in found[start : start + most]))), len(found)


def _fitting(database: Database, people: Iterable[Person], wanted: Filter) -> Iterable[Person]:
    site = Site(database)
    rules, zone = site.rules(), site.zone()
    if wanted.group is not None:
        key, key_of = group_key(wanted.group), cache(group_key)
        people = [person for person in people if key in map(key_of, groups_of(person))]
        if not people:
            rules.spelled(wanted.group)
    if wanted.ids is not None:
        ids = set(wanted.ids)
        people = [person for person in people if person.id in ids]
    if words := folded(wanted.words).split():
        people = (person for person in people if all(map(_searched_text(person).__contains__, words)))
    standing = standings(rules, zone, now := time.time())
    if wanted.state:
        people = [person for person in people if wanted.state in standing(person).states]
    if wanted.expires_by:
        people = [person for person in people if _ends_by(standing(person), wanted.expires_by)]
    if wanted.expires_in is not None:
        day = datetime.fromtimestamp(now, zone).date() + timedelta(min(wanted.expires_in, MOST_DAYS))
        people = [own for own in people if _ends_by(standing(own), day) and "expired" not in standing(own).states]
    return people


def _ends_by(standing: Standing, day: date) -> bool:
    return bool(standing.last_day and standing.last_day <= day)


def _searched_text(person: Person) -> str:
    details = person.details
    return folded(" ".join([person.name, details.get(NUMBER) or "", details.get("card") or "", *groups_of(person)]))
