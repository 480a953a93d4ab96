"""Enrol many people. Each is stored whole or not at all, and running it again adds only what is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from edgeiris.dropped import Dropped
from edgeiris.errors import EdgeIrisError, EnrolmentRefused, StorageError
from edgeiris.gallery.enrolment import Candidate, dropped_from
from edgeiris.gallery.gallery import Gallery
from edgeiris.gallery.shots import MOST_IMAGES, Picture
from edgeiris.storage.people import NUMBER, People
from edgeiris.system.parallel import in_order
from edgeiris_device.access.consent import consent
from edgeiris_device.access.enrolling import enrol
from edgeiris_device.access.proof import UNPROVEN
from edgeiris_device.access.unasked import without_loosening
from edgeiris_device.transfer.bulk_list import Item

STATUSES = ("enrolled", "updated", "unchanged", "failed")
_IF_TWO = "if these are two people, tell them apart by name or by an employee_number column"
_GIVE_BACK = "if the list is right, add --give-back"
_WAYS_ON = {UNPROVEN: f"list an image of it, or vouch with --override; {_IF_TWO}", "erased": _GIVE_BACK}


@dataclass(frozen=True)
class Outcome:
    row: str
    person: str  # as the gallery calls them
    status: str  # one of STATUSES
    added: int  # images
    message: str


@dataclass
class _Plan:
    """All the rows of one person."""

    items: list[Item]
    name: str
    details: dict[str, Any] = field(default_factory=dict)
    pictures: list[tuple[Item, Picture]] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    dropped: tuple[Dropped, ...] = ()
    withheld: list[str] = field(default_factory=list)
    updated: bool = False  # their details
    problem: str | None = None


def enrol_all(
    gallery: Gallery, people: Sequence[list[Item]], override: bool = False, give_back: bool = False
) -> Iterator[Outcome]:
    """One outcome an item, person by person. Only a gallery that cannot be written stops it.

    `override` is as for `enrol`. Without `give_back`, the list undoes no restriction and no erasure.
    """
    enrolled = gallery.people() if any(items[0].number for items in people) else []
    ids = {person.details[NUMBER]: person.id for person in enrolled if person.details.get(NUMBER)}
    for plan in in_order(partial(_read, gallery), people, gallery.recognizer.threads):
        try:
            if not plan.problem:
                with gallery.database.writing():
                    _identify(People(gallery.database), plan, ids)
                    if not give_back:
                        _withhold(gallery, plan)
                    _store(gallery, plan, override)
        except StorageError:
            raise
        except EnrolmentRefused as refusal:
            plan.problem = "; ".join(filter(None, [str(refusal), _WAYS_ON.get(refusal.reason)]))
        except EdgeIrisError as error:
            plan.problem = str(error)
        yield from _outcomes(plan)


def _read(gallery: Gallery, items: list[Item]) -> _Plan:
    plan = _Plan(items, items[0].name)
    for item in items:
        clash = [key for key, value in item.details.items() if plan.details.setdefault(key, value) != value]
        if item.problem or clash:  # the row may hold a limit, so the person's other rows wait for it
            plan.problem = (
                f"row {item.place}: {item.problem or f'its {clash[0]} differs from an earlier row of theirs'}"
            )
            return plan
    try:
        pictures = ((item, picture) for item in items for picture in item.pictures())
        plan.pictures = list(islice(pictures, 2 * MOST_IMAGES + 1))  # enough to be refused
        plan.candidates = gallery.candidates([picture for _, picture in plan.pictures], threads=1)
        plan.dropped = dropped_from(plan.candidates)
    except EnrolmentRefused as refusal:
        plan.problem, plan.dropped = str(refusal), refusal.dropped
    except EdgeIrisError as error:
        plan.problem = str(error)
    return plan


def _identify(people: People, plan: _Plan, ids: dict[str, str]) -> None:
    """Settle what the gallery calls an employee. Names are unique there, so a namesake's has the number added."""
    if not (number := plan.items[0].number):
        return
    plan.details[NUMBER] = number
    if person := number in ids and people.with_id(ids[number]):
        plan.name = person.name
    elif (holder := people.find(plan.name)) and holder.details.get(NUMBER):
        plan.name = f"{plan.name} ({number})"


def _withhold(gallery: Gallery, plan: _Plan) -> None:
    allowed = without_loosening(gallery.database, plan.name, plan.details, [own.eye for own in plan.candidates])
    plan.details = allowed.details
    plan.candidates = [own for own in plan.candidates if own.eye in allowed.eyes]
    plan.withheld = [*allowed.withheld, _GIVE_BACK] if allowed.withheld else []
    if not any(own.templates for own in plan.candidates):
        raise EdgeIrisError("; ".join(plan.withheld))


def _store(gallery: Gallery, plan: _Plan, override: bool) -> None:
    people, details = People(gallery.database), dict(plan.details)
    known = people.find(plan.name)
    wording = details.pop("consent", None)
    if wording and (not known or (known.details.get("consent") or {}).get("text") != wording):
        details["consent"] = consent(wording)
    plan.candidates = enrol(gallery, plan.name, plan.candidates, details, override)
    plan.dropped = dropped_from(plan.candidates)
    plan.updated = bool(known and known.details != people.named(plan.name).details)
    if len(plan.items) > 1 and not plan.items[0].number and any(drop.reason == "mismatch" for drop in plan.dropped):
        raise EdgeIrisError(f"the rows of this name show different eyes; {_IF_TWO}")


def _outcomes(plan: _Plan) -> Iterator[Outcome]:
    for item in plan.items:
        pictures = {at: picture for at, (own, picture) in enumerate(plan.pictures) if own is item}
        drops = [drop for drop in plan.dropped if drop.position in pictures]
        notes = [
            f"{pictures[drop.position].name(drop.eye)}: {drop.advice} ({drop.reason})"
            for drop in drops
            if drop.reason != "repeat"
        ]
        added = 0 if plan.problem else sum(at in pictures for own in plan.candidates for at in own.templates)
        failed = plan.problem or len(notes) == len(drops)
        status = "enrolled" if added else "failed" if failed else "updated" if plan.updated else "unchanged"
        message = "; ".join([item.problem or plan.problem, *notes] if plan.problem else plan.withheld + notes)
        yield Outcome(item.place, item.name if plan.problem else plan.name, status, added, message)
