"""Search this device's log and the copies of the others', as one."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from edgeiris.arrays import Array
from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris.storage.audit import DAMAGED, Record
from edgeiris.storage.audit_index import UNDELIVERED, Wanted, find
from edgeiris.storage.database import Database
from edgeiris.storage.merges import Merges
from edgeiris.storage.people import People
from edgeiris_device.access.events import LABELS
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.logs.ordering import Position, pages
from edgeiris_device.fleet.logs.sources import ALL, Source, sources
from edgeiris_device.fleet.logs.times_of_day import times_of_day

# The kinds that the index tells apart within one event.
_KINDS = {"decision": {"decision", "granted", "denied"}, "edited": {"edited", "suspended", "resumed"}}
_LOOKED_AT_FIRST = 256  # records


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


class Found(NamedTuple):
    position: Position
    source: Source
    record: Record


def search(
    database: Database, filters: Filters, newest_first: bool = False, beyond: Position | None = None
) -> Iterator[Found]:
    """A bad filter raises at once. A record that is too damaged to tell whether it matches is shown as `DAMAGED`."""
    chosen, wanted = sources(database, filters.door), _wanted(database, filters)
    if newest_first and len(chosen) == 1:
        return _newest_first(database, chosen[0], wanted, beyond)
    return _found(database, chosen, wanted, newest_first, beyond)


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
        return wanted & in_hours(times) if in_hours else wanted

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
    logs = {source.log.key: source for source in chosen}
    each = dict(zip(logs, find(database, [source.log for source in chosen], wanted, looked_at), strict=True))
    for page in pages(each, newest_first, beyond):
        places = defaultdict(list)
        for position, _ in page:
            places[position.log].append(position.place)
        records = {key: logs[key].log.at(own) for key, own in places.items()}
        for position, undelivered in page:
            if (record := records[position.log].get(position.place)) and _is_theirs(record, wanted):
                yield Found(position, logs[position.log], _as_undelivered(record) if undelivered else record)


def _newest_first(database: Database, source: Source, wanted: Wanted, beyond: Position | None) -> Iterator[Found]:
    """The end of a log often has all that is asked for, and is quick to read even before it has an index."""
    for found in _found(database, [source], wanted, True, beyond, _LOOKED_AT_FIRST):
        beyond = found.position
        yield found
    yield from _found(database, [source], wanted, True, beyond)


def _is_theirs(record: Record, wanted: Wanted) -> bool:
    return wanted.people is None or record["event"] == DAMAGED or str(record.get("person")) in wanted.people


def _as_undelivered(record: Record) -> Record:
    return record | ({"decision": UNDELIVERED} if record.get("decision") == "granted" else {UNDELIVERED: True})
