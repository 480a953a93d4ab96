"""Which doors have each revocation. A door counts only once it has said so in a signed state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from edgeiris.storage.fleet.changes import Authored, Changes
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import People
from edgeiris.storage.settings import RULES, SITE_LOCKDOWN
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import LIMITS, same, stricter, stricter_rules
from edgeiris_device.fleet.doors.register import stored_doors
from edgeiris_device.fleet.doors.state import own_restrictions
from edgeiris_device.fleet.replication.change import Change, unpack
from edgeiris_device.fleet.replication.days import from_wire
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError

Kind = Literal["suspension", "erasure", "eye_erasure", "narrowing", "rules", "lockdown"]
_RECENT = 200  # records that are looked at even if every door has them
_SHOWN = 20  # revocations of those
_MOST = 100  # in all
_WORDS = {
    "suspension": "suspension of {}",
    "erasure": "erasure of {}",
    "eye_erasure": "erasure of an eye of {}",
    "narrowing": "narrower groups, dates or card for {}",
    "rules": "narrower rules",
    "lockdown": "lockdown of the site",
}


@dataclass(frozen=True)
class Revocation:
    kind: Kind
    time: float
    person: str | None  # the id
    name: str | None  # None once they are erased
    text: str
    have: tuple[str, ...]  # doors, by name
    lacking: tuple[str, ...]  # they have not said that they have it


def revocations(ledger: Ledger) -> list[Revocation]:
    """The latest ones that still hold, and any earlier one that a door says it lacks. The latest come first."""
    ledger.collect()
    with ledger.database.reading():
        records = own_restrictions(ledger)
        lacked = _lacked(ledger, records)
        missed = set[str]().union(*filter(None, lacked.values()))
        shown = list(islice(_revoking(ledger, records[:_RECENT]), _SHOWN))
        missed -= {record.id for record, _ in shown}
        shown += islice(_revoking(ledger, [own for own in records if own.id in missed]), _MOST - len(shown))
        found = []
        for record, kind in shown:
            person = People(ledger.database).listed(record.subject)
            lacking = _lacking(lacked, {record.id})
            have = tuple(name for name in lacked if name not in lacking)
            subject = None if record.subject == SITE else record.subject
            name = person.name if person else None
            text = _WORDS[kind].format(name or "somebody")
            found.append(Revocation(kind, record.stamp / 1000, subject, name, text, have, tuple(lacking)))
        return found


def doors_lacking(ledger: Ledger, person_id: str) -> list[str]:
    """The names of the doors that have not said that they have all that was taken from this person."""
    if ledger.member.role != "kiosk":
        return []
    if LocalChanges(ledger.database).to(person_id):
        ledger.reconciler.record({person_id})
    with ledger.database.reading():
        records = [own for own in own_restrictions(ledger) if own.subject == person_id]
        records = [record for record, _ in _revoking(ledger, records)]
        return _lacking(_lacked(ledger, records), {own.id for own in records}) if records else []


def _lacked(ledger: Ledger, records: Sequence[Authored]) -> dict[str, set[str] | None]:
    """The ids that each door lacks, by its name. None for one that has said nothing."""
    member, ids = ledger.member, [record.id for record in records]
    lacked: dict[str, set[str] | None] = {}
    for door, state in stored_doors(ledger.database, member).items():
        said = state.condition.holdings.lacks(ids) if state else None
        lacked[member.name_of(door)] = set() if door == member.id else said
    return lacked


def _lacking(lacked: Mapping[str, set[str] | None], ids: set[str]) -> list[str]:
    return [name for name, own in lacked.items() if own is None or not ids.isdisjoint(own)]


def _revoking(ledger: Ledger, records: Sequence[Authored]) -> Iterator[tuple[Authored, Kind]]:
    zone = Site(ledger.database).zone()
    harmless = _harmless(ledger.database.path, ledger.member.roster.version)
    histories: dict[str, dict[str, Change]] = {}
    for record in (own for own in records if own.id not in harmless):
        if record.subject not in histories:
            histories[record.subject] = _history(ledger, record.subject)
        if record.id not in (history := histories[record.subject]):
            continue
        if kind := _kind(record.id, history, zone):
            yield record, kind
        else:
            harmless.add(record.id)


@lru_cache(1)
def _harmless(gallery: Path, roster: int) -> set[str]:
    """The ids that were found to take nothing away, so that a live page does not open thousands again and again."""
    return set()


def _history(ledger: Ledger, subject: str) -> dict[str, Change]:
    """By id, the earliest first."""
    member, history = ledger.member, {}
    for held in sorted(Changes(ledger.database).about(subject), key=lambda held: (held.stamp, held.id)):
        with suppress(FleetError):  # it is damaged, and comes again at the next sync
            if not member.roster.voids(held.author, held.id):
                history[held.id] = unpack(envelope.content_of(member, held.wire))[0]
    return history


def _kind(record_id: str, history: Mapping[str, Change], zone: tzinfo | None) -> Kind | None:
    """None if it takes nothing away, or has been lifted."""
    change, changes, at = history[record_id], list(history.values()), list(history).index(record_id)
    if change.kind == "erase":
        return "eye_erasure" if change.eye else "erasure"
    if change.kind == "revoke":
        return None if any(record_id in own.lifts for own in changes) else "suspension"
    if change.fields.get(SITE_LOCKDOWN.name) and not any(SITE_LOCKDOWN.name in own.fields for own in changes[at + 1 :]):
        return "lockdown"
    before = {field: value for own in changes[:at] for field, value in own.fields.items()}
    if change.fields.get(RULES.name):
        return "rules" if _rules_narrow(before.get(RULES.name), change.fields[RULES.name]) else None
    for field in change.fields.keys() & set(LIMITS):
        old, new = (from_wire(field, fields.get(field)) for fields in (before, change.fields))
        if not same(field, stricter(field, old, new, zone), old, zone):
            return "narrowing"
    return None


def _rules_narrow(older: Any, newer: Any) -> bool:
    old, new = Rules.model_validate(older or {"timezone": "UTC"}), Rules.model_validate(newer)
    both = stricter_rules(old, new)
    kept = [name for name in (*old.groups, *new.groups) if old.spelling(name)]
    return any(both.periods(name) != old.periods(name) for name in kept) or not {*new.holidays} <= {*old.holidays}
