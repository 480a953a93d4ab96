"""Make one person of two records that show the same person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.crops import Crops
from edgeiris.storage.database import Database
from edgeiris.storage.merges import Merges
from edgeiris.storage.people import DAMAGED, HELD, NUMBER, People, Person
from edgeiris.storage.twins import Twins
from edgeiris_device.access.dates import ENDS
from edgeiris_device.access.rules import Access
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import LIMITS, tightened

SameEye = Callable[[Sequence[bytes], Sequence[bytes]], bool]  # whether two sets of pictures show one eye
_FILLED_IN = ("card", NUMBER, "consent")  # whoever stays takes these from the other only if they have none


@dataclass(frozen=True)
class Merger:
    goes: Person
    stays: Person
    result: Person  # with the id of the one who stays
    unproven: bool  # each has an eye that the other lacks, and nothing shows that the two are of one face

    @property
    def shown(self) -> dict[str, Any]:
        """What an administrator must see of the result before they agree to it."""
        return {"groups": None} | {key: own for key, own in self.result.details.items() if key in (*LIMITS, NUMBER)}


def planned(database: Database, goes: Person, stays: Person, same_eye: SameEye) -> Merger:
    """The result allows only what both do. Raises if their eyes show that they are two people."""
    if goes.id == stays.id:
        raise EdgeIrisError(f"{goes.name!r} cannot be merged with themselves; name two people")
    for person in (person for person in (goes, stays) if DAMAGED in person.details):
        raise EdgeIrisError(f"the record of {person.id} is damaged, so it cannot be merged; erase it")
    shared = goes.eyes.keys() & stays.eyes.keys()
    twins = [twin for twin in Twins(database).of(goes.id) if twin.other_id == stays.id]
    for twin in (twin for twin in twins if twin.side != twin.other_side):
        raise EdgeIrisError(
            f"the {twin.side} eye of {goes.name!r} is the {twin.other_side} eye of {stays.name!r}; "
            "erase the eye that is enrolled on the wrong side first"
        )
    for side in sorted(shared - {twin.side for twin in twins}):
        if not same_eye(_pictures(database, goes, side), _pictures(database, stays, side)):
            raise EdgeIrisError(
                f"the {side} eyes of {goes.name!r} and {stays.name!r} do not match, so merging them would let a "
                "stranger in; rename or erase one of them"
            )
    details = {key: value for key, value in stays.details.items() if key != HELD}
    details |= tightened(details, goes.details, Site(database).zone())
    details |= {key: stays.details.get(key) or goes.details.get(key) for key in _FILLED_IN}
    details["suspended"] = any(Access.of(person.details).suspended for person in (goes, stays))
    eyes = {side: goes.eyes.get(side, 0) + stays.eyes.get(side, 0) for side in sorted({*goes.eyes, *stays.eyes})}
    result = replace(stays, eyes=eyes, details={key: value for key, value in details.items() if value})
    return Merger(goes, stays, result, unproven=bool(goes.eyes and stays.eyes and not shared))


def move_eyes(database: Database, gone: Person, kept: Person) -> None:
    """Give `kept` the pictures of `gone`, and the other names under which those eyes are enrolled."""
    crops, twins = Crops(database), Twins(database)
    for side in gone.eyes:
        known = _pictures(database, kept, side)
        for picture in _pictures(database, gone, side):
            if picture not in known:
                crops.add(kept.id, side, picture)
    for twin in twins.of(gone.id):
        if twin.other_id != kept.id:
            twins.add(replace(twin, person_id=kept.id))


def retire(database: Database, gone_id: str, kept_id: str) -> None:
    """Erase a record whose eyes live on under another id, so that nobody is suspended for sharing them."""
    for side in ("left", "right"):
        Twins(database).forget(gone_id, side)
    People(database).delete(gone_id)
    Merges(database).put(gone_id, kept_id)


def store_result(database: Database, merger: Merger, gone: Person, kept: Person) -> None:
    """Call it once `gone` is retired, as their name and card may be among what `kept` gets."""
    result = merger.result
    changes: dict[str, Any] = {
        key: result.details.get(key)
        for key in ("groups", *ENDS, "suspended", *_FILLED_IN)
        if key in ("groups", *ENDS, *result.details)
    }
    Site(database).store_access(kept, changes, result.name)
    AuditLog(database).change("merged", person=kept.id, other=gone.id)
    if merger.unproven:
        AuditLog(database).change("override", person=kept.id, eyes=sorted(gone.eyes))


def _pictures(database: Database, person: Person, side: str) -> list[bytes]:
    crops = Crops(database)
    return list(filter(None, (crops.sound_picture(entry) for entry in crops.of(person.id) if entry.side == side)))
