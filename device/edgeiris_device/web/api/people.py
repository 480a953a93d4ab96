"""Who is enrolled."""

import time
from datetime import date, datetime, tzinfo
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from edgeiris.storage.database import Database
from edgeiris.storage.people import DAMAGED, HELD, People, Person
from edgeiris.storage.twins import Twins
from edgeiris_device.access.dates import day_of
from edgeiris_device.access.rules import DEFAULT_GROUP, Access, Rules
from edgeiris_device.access.site import Site
from edgeiris_device.web.api.bodies import AccessFields, Text
from edgeiris_device.web.api.versions import Version, require_current, version_of
from edgeiris_device.web.callers import Administrator, Operator

router = APIRouter(prefix="/api/people", tags=["people"])
Status = Literal["active", "suspended", "expired", "not_yet_valid", "no_group", "no_eyes", "damaged"]


class PersonState(BaseModel):
    id: str
    name: str
    eyes: dict[str, int] = Field(description="Images enrolled, by side.")
    groups: list[str]
    card: str | None
    valid_from: datetime | None
    valid_until: datetime | None = Field(description="The first moment that is no longer valid.")
    first_day: date | None
    last_day: date | None
    suspended: bool
    suspended_here: bool = Field(description="By this device of a fleet alone.")
    status: Status = Field(description="Whether anything but the hours and the door's own groups keeps them out.")
    same_eye_as: list[str] = Field(description="The other names under which an eye of theirs is enrolled.")
    consent: dict[str, str] | None
    version: str


class PeoplePage(BaseModel):
    total: int
    people: list[PersonState]


class PersonChanges(AccessFields):
    name: Text | None = None
    suspended: bool = False
    version: Version = None


@router.get("")
def search_people(
    caller: Operator,
    q: Annotated[str, Query(max_length=200, description="Words of a name, a group or a card.")] = "",
    start: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> PeoplePage:
    with caller.database() as database:
        people, total = People(database).search(q, start, limit)
        return PeoplePage(total=total, people=_states(database, people))


@router.get("/{person_id}")
def show_person(person_id: str, caller: Operator) -> PersonState:
    with caller.database() as database:
        return _states(database, [_person(database, person_id)])[0]


@router.patch("/{person_id}")
def edit_person(person_id: str, changes: PersonChanges, caller: Operator) -> PersonState:
    """Rename, change access, suspend or resume. A suspension by itself is taken whatever its version."""
    with caller.database() as database, database.writing():
        person = _person(database, person_id)
        if DAMAGED in person.details:
            raise HTTPException(400, "their record is damaged; erase it, and enrol them again")
        if changes.changes() != {"suspended": True} or changes.name is not None:
            require_current(changes.version, _version(person), "this person")
        Site(database).set_access(person.name, changes.changes(), changes.name)
        return _states(database, [_person(database, person_id)])[0]


@router.delete("/{person_id}", status_code=204)
def erase_person(person_id: str, caller: Administrator, eye: Literal["left", "right"] | None = None) -> None:
    """Erase the person, or one eye, for good. Any other name that has the same eye is suspended."""
    with caller.database() as database:
        People(database).erase(_person(database, person_id), eye)


@router.post("/{person_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_person(person_id: str, caller: Administrator) -> Response:
    """Their details, audit records and eye images, unencrypted."""
    from edgeiris_device.transfer.person_export import as_archive  # OpenCV is large, and seldom needed here

    with caller.database() as database:
        person = _person(database, person_id)
        headers = {"Content-Disposition": f'attachment; filename="{person.id}.zip"'}
        return Response(as_archive(database, person), media_type="application/zip", headers=headers)


def _person(database: Database, person_id: str) -> Person:
    if not (person := People(database).listed(person_id)):
        raise HTTPException(404, "nobody with that id is enrolled")
    return person


def _version(person: Person) -> str:
    """A fleet's merge drops the details that are empty, which changes nothing."""
    return version_of([person.name, {key: value for key, value in person.details.items() if value}])


def _states(database: Database, people: list[Person]) -> list[PersonState]:
    site = Site(database)
    zone, rules = site.zone(), site.rules()
    return [_state(database, person, zone, rules) for person in people]


def _state(database: Database, person: Person, zone: tzinfo | None, rules: Rules) -> PersonState:
    access = Access.of(person.details)
    start, end = access.span(zone)
    twins = (People(database).listed(twin.other_id) for twin in Twins(database).of(person.id))
    obstacles: dict[Status, object] = {
        "damaged": DAMAGED in person.details,
        "suspended": access.suspended,
        "expired": end and end.timestamp() <= time.time(),
        "no_group": not any(map(rules.periods, access.groups or [DEFAULT_GROUP])),
        "no_eyes": not person.eyes,
        "not_yet_valid": start and start.timestamp() > time.time(),
    }
    return PersonState(
        id=person.id,
        name=person.name,
        eyes=person.eyes,
        groups=[rules.spelling(group) or group for group in access.groups],
        card=access.card,
        valid_from=start and start.astimezone(zone),
        valid_until=end and end.astimezone(zone),
        first_day=access.valid_from and day_of(access.valid_from, zone, last=False),
        last_day=access.valid_until and day_of(access.valid_until, zone, last=True),
        suspended=access.suspended,
        suspended_here=bool(person.details.get(HELD)),
        status=next((status for status, applies in obstacles.items() if applies), "active"),
        same_eye_as=sorted({twin.name for twin in twins if twin}),
        consent=person.details.get("consent"),
        version=_version(person),
    )
