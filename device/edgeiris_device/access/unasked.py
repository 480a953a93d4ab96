"""What a list may change about somebody when nobody has asked to give access back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from edgeiris.errors import EnrolmentRefused
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.people import HELD, NUMBER, People, canonical
from edgeiris_device.access.dates import ENDS, are_days
from edgeiris_device.access.rules import NO_GROUP
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import LIMITS, same, stricter

# What can be given back, each by itself.
KINDS = ("groups", "dates", "card", "suspended", "erased")
_KIND_OF = {"valid_from": "dates", "valid_until": "dates"}


@dataclass(frozen=True)
class Allowed:
    details: dict[str, Any]  # for `Site.set_access`
    eyes: list[str]  # the sides that may be stored
    withheld: list[str]  # a sentence for each thing that stays as it was


def without_loosening(
    database: Database, name: str, details: Mapping[str, Any], eyes: Collection[str], give_back: Collection[str] = ()
) -> Allowed:
    """Call it before anything is stored, in the transaction that stores it."""
    site = Site(database)
    erasures = Erasures(database)
    if not (person := People(database).find(name)):
        if "erased" not in give_back and erasures.is_former(canonical(name), details.get(NUMBER)):
            raise EnrolmentRefused("erased", was_erased(name))
        return Allowed(dict(details), list(eyes), [])
    changes, kept = limited(person.details, site.normalised(details), site.zone(), give_back)
    lacking = [side for side in eyes if side not in person.eyes and "erased" not in give_back]
    erased = [side for side in lacking if erasures.has(person.id, side)]
    withheld = [stays(site, field, value) for field, value in kept.items()]
    withheld += [f"their {side} eye was erased, and is not enrolled again" for side in erased]
    return Allowed(changes, [side for side in eyes if side not in erased], withheld)


def limited(
    stored: Mapping[str, Any], wanted: Mapping[str, Any], zone: tzinfo | None, give_back: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The changes that may be made, and what holds in place of each limit that was asked to be looser."""
    changes, kept = {}, {}
    for field, value in wanted.items():
        now: Any = bool(stored.get(field) or stored.get(HELD)) if field == "suspended" else stored.get(field)
        if value == now:
            continue
        free = field not in LIMITS or kind_of(field) in give_back
        if field in ENDS and now and are_days(value, now):
            if free or (value < now) == (field == "valid_until"):
                changes[field] = value
            else:
                kept[field] = now
            continue
        allowed = value if free else stricter(field, value, now, zone)
        if not same(field, allowed, value, zone):
            # A list that shares no group with the record is out of date, and is no reason to lock them out.
            allowed = kept[field] = now if allowed == [NO_GROUP] else allowed
        if not same(field, allowed, now, zone):
            changes[field] = allowed
    return changes, kept


def kind_of(field: str) -> str:
    return _KIND_OF.get(field, field)


def stays(site: Site, field: str, value: Any) -> str:
    return f"{site.describe(field, value)}, as only an operator gives access back"


def was_erased(name: str) -> str:
    return f"somebody called {name!r} was erased or renamed here"
