"""What a list may change about somebody when nobody has asked to give access back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from edgeiris.errors import EnrolmentRefused
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.people import People, canonical
from edgeiris_device.access.rules import NO_GROUP, Access
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import LIMITS, same, stricter


@dataclass(frozen=True)
class Allowed:
    details: dict[str, Any]  # for `Site.set_access`
    eyes: list[str]  # the sides that may be stored
    withheld: list[str]  # a sentence for each thing that stays as it was


def without_loosening(database: Database, name: str, details: Mapping[str, Any], eyes: Collection[str]) -> Allowed:
    """Call it before anything is stored, in the transaction that stores it."""
    site = Site(database)
    erasures = Erasures(database)
    if not (person := People(database).find(name)):
        if erasures.is_former(canonical(name)):
            raise EnrolmentRefused("erased", f"somebody called {name!r} was erased or renamed here")
        return Allowed(dict(details), list(eyes), [])
    zone = site.zone()
    wanted = site.normalised(details)
    stored = person.details | {"suspended": Access.of(person.details).suspended}
    withheld = []
    for field in (field for field in LIMITS if field in wanted):
        allowed = stricter(field, wanted[field], stored.get(field), zone)
        if not same(field, allowed, wanted[field], zone):
            # A list that shares no group with the record is out of date, and is no reason to lock them out.
            allowed = stored.get(field) if allowed == [NO_GROUP] else allowed
            withheld.append(site.describe(field, allowed) + ", as only an operator gives access back")
        wanted[field] = allowed
        if same(field, allowed, stored.get(field), zone):
            del wanted[field]
    erased = [side for side in eyes if side not in person.eyes and erasures.has(person.id, side)]
    withheld += [f"their {side} eye was erased, and is not enrolled again" for side in erased]
    return Allowed(wanted, [side for side in eyes if side not in erased], withheld)
