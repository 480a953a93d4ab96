"""Search this device's log and the copies of the others', as one."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris.storage.audit import DAMAGED, Record
from edgeiris.storage.audit_index import UNDELIVERED, Wanted, find
from edgeiris.storage.database import Database
from edgeiris.storage.merges import Merges
from edgeiris.storage.people import People
from edgeiris_device.access.events import LABELS
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.logs.sources import ALL, Source, sources
from edgeiris_device.fleet.logs.times_of_day import times_of_day

# The kinds that the index tells apart within one event.
_KINDS = {"decision": {"decision", "granted", "denied"}, "edited": {"edited", "suspended", "resumed"}}
_FIRST_PAGE, _PAGE = 128, 2000  # records


@dataclass(frozen=True)
class Filters:
    """As somebody typed them. None stands for any, but for `door`, where it is this device."""

    door: str | None = None
    person: str | None = None
    event: str | None = None
    decision: str | None = None
    since: str | None = None
    until: str | None = None
    hours: str | None = None


class Position(NamedTuple):
    """Several logs are ordered by this. One alone is ordered by its places, which a wrong clock does not upset."""

    time: float
    log: int
    place: int

    def __str__(self) -> str:
        return f"{np.format_float_positional(self.time, trim='0')}_{self.log}_{self.place}"

    @classmethod
    def of(cls, text: str) -> "Position":
        if not (parts := re.fullmatch(r"(-?\d+\.\d+)_(\d{1,9})_(\d{1,18})", text)):
            raise EdgeIrisError(f"cannot read the page {text!r}; pass what the page before gave as next")
        return cls(float(parts[1]), int(parts[2]), int(parts[3]))


class Found(NamedTuple):
    position: Position
    source: Source
    record: Record


def search(
    database: Database, filters: Filters, newest_first: bool = False, beyond: Position | None = None
) -> Iterator[Found]:
    """A bad filter raises at once. A record that is too damaged to tell whether it matches is shown as `DAMAGED`."""
    return _found(database, sources(database, filters.door), _wanted(database, filters), newest_first, beyond)


def latest(database: Database, door: str | None, events: frozenset[str], looked_at: int) -> Iterator[Found]:
    """Newest first, from among about so many records at the end of each log."""
    kinds = {kind for event in events for kind in _KINDS.get(event, [event])}
    return _found(database, sources(database, door), Wanted(kinds), True, None, looked_at)


def past_entries(database: Database, person_id: str) -> int:
    """How often they were let in, by this device's log and its copies of the others'."""
    wanted = Wanted({"granted"}, set(Merges(database).all_ids(person_id)), delivered=True)
    return sum(own.record["event"] != DAMAGED for own in _found(database, sources(database, ALL), wanted, False, None))


def event_named(text: str) -> str:
    """An event that this release does not know may come from a later one, so only a likely slip is refused."""
    event = "_".join(text.lower().replace("-", " ").split())
    known = [*LABELS, *chain.from_iterable(_KINDS.values())]
    if event not in known and (meant := get_close_matches(event, known, 1, 0.8)):
        raise EdgeIrisError(f"there is no event {text!r}; did you mean {meant[0]}?")
    return event


def _wanted(database: Database, filters: Filters) -> Wanted:
    site = Site(database)
    start = site.moment(filters.since).timestamp() if filters.since else -math.inf
    end = site.moment(filters.until, end=True).timestamp() if filters.until else math.inf
    in_hours = times_of_day(filters.hours, site.zone()) if filters.hours else None

    def when(times: Array) -> Array:
        wanted: Array = (times >= start) & (times < end)
        if in_hours:
            wanted[wanted] = in_hours(times[wanted])
        return wanted

    event = event_named(filters.event) if filters.event else None
    wanted = Wanted(
        kinds=_KINDS.get(event, {event}) if event else None,
        people=None if filters.person is None else _people(database, filters.person),
        when=when if filters.since or filters.until or in_hours else None,
        delivered=True if event == "granted" else None,
    )
    if not filters.decision:
        return wanted
    kinds = {"denied" if filters.decision == "denied" else "granted"}
    kinds = kinds if wanted.kinds is None else kinds.intersection(wanted.kinds)
    return replace(wanted, kinds=kinds, delivered=filters.decision != UNDELIVERED)


def _people(database: Database, text: str) -> set[str]:
    """Whoever has just this name, id or employee number; failing that, everybody with its words in their name."""
    people, merges = People(database), Merges(database)
    ids: list[str] = []
    with suppress(GalleryError):
        ids += [person.id for person in people.with_number(text)]
    with suppress(GalleryError):
        ids += filter(None, [people.id_named(text)])
    ids += re.findall("^[0-9a-f]{24}$", text.strip())  # the log goes on using the id of somebody who was erased
    if not (ids := ids or (people.matching(text) if text.strip() else [])):
        raise EdgeIrisError(f"nobody called {text!r} is enrolled; give a part of a name, or an employee number")
    return {own for person_id in ids for own in merges.all_ids(person_id)}


def _found(
    database: Database,
    chosen: Sequence[Source],
    wanted: Wanted,
    newest_first: bool,
    beyond: Position | None,
    looked_at: int | None = None,
) -> Iterator[Found]:
    each = list(find(database, [source.log for source in chosen], wanted, looked_at))
    times = np.concatenate([hits.times for hits in each])
    places = np.concatenate([hits.places for hits in each])
    undelivered = np.concatenate([hits.undelivered for hits in each])
    keys = np.repeat([source.log.key for source in chosen], [len(hits.places) for hits in each])
    order = np.argsort(times, kind="stable") if len(chosen) > 1 else np.arange(len(places))
    if beyond:
        ahead = np.less if newest_first else np.greater
        left = ahead(places, beyond.place)
        if len(chosen) > 1:
            left = ahead(keys, beyond.log) | ((keys == beyond.log) & left)
            left = ahead(times, beyond.time) | ((times == beyond.time) & left)
        order = order[left[order]]
    by_key = {source.log.key: source for source in chosen}
    order, size = order[::-1] if newest_first else order, _FIRST_PAGE
    while len(page := order[:size]):
        order, size = order[size:], _PAGE
        logs = keys[page]
        records = {key: by_key[key].log.at(places[page][logs == key].tolist()) for key in set(logs.tolist())}
        columns = (column[page].tolist() for column in (times, keys, places, undelivered))
        for at, key, place, failed in zip(*columns, strict=True):
            if (record := records[key].get(place)) and _is_theirs(record, wanted):
                yield Found(Position(at, key, place), by_key[key], _as_undelivered(record) if failed else record)


def _is_theirs(record: Record, wanted: Wanted) -> bool:
    return wanted.people is None or record["event"] == DAMAGED or str(record.get("person")) in wanted.people


def _as_undelivered(record: Record) -> Record:
    return record | ({"decision": UNDELIVERED} if record.get("decision") == "granted" else {UNDELIVERED: True})
