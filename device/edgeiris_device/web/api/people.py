"""Who is enrolled."""

import time
from datetime import date, datetime, tzinfo
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from edgeiris.storage.database import Database
from edgeiris.storage.people import DAMAGED, HELD, NUMBER, People, Person
from edgeiris.storage.twins import Twins
from edgeiris_device.access.dates import day_of
from edgeiris_device.access.many import Plan, Wanted, change_many, plan_changes
from edgeiris_device.access.rules import Access, Rules
from edgeiris_device.access.selection import MOST_DAYS, Filter, State, select_page, standings
from edgeiris_device.access.site import Site
from edgeiris_device.fleet.entry import Answer, read_time, would_enter
from edgeiris_device.fleet.logs.search import past_entries
from edgeiris_device.web.api.bodies import AccessFields, Body, Text
from edgeiris_device.web.api.site import daemon_status
from edgeiris_device.web.api.versions import Version, require_current, version_of
from edgeiris_device.web.callers import Administrator, Operator

router = APIRouter(prefix="/api/people", tags=["people"])
Status = Literal["active", "suspended", "expired", "not_yet_valid", "no_group", "no_eyes", "damaged"]
_PREVIEWED = 100  # people
_MOST_IDS = 1000


class PersonState(BaseModel):
    id: str
    name: str
    number: str | None = Field(description="The employee number.")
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
    number: Text | None = Field(default=None, description="The employee number.")
    suspended: bool = False
    version: Version = None


class Who(BaseModel):
    """Whoever fits every part that is given."""

    q: str = Field(default="", max_length=200, description="Words of a name, an employee number, a group or a card.")
    group: Text | None = None
    state: State | None = Field(default=None, description="Somebody can be in several. Waiting is for eyes.")
    expires_by: date | None = Field(default=None, description="Their last day is this one or an earlier one.")
    expires_in: int | None = Field(default=None, ge=0, le=MOST_DAYS, description="Days to a last day that is to come.")

    def filter(self, ids: list[str] | None = None) -> Filter:
        return Filter(self.q, self.group, self.state, self.expires_by, self.expires_in, ids)


class Search(Who):
    start: int = Field(default=0, ge=0)
    limit: int = Field(default=50, ge=1, le=500)


class Selection(Who):
    model_config = ConfigDict(extra="forbid")  # a mistyped filter would select everybody

    ids: list[Text] | None = Field(default=None, max_length=_MOST_IDS)


class ManyChanges(Body):
    people: Selection = Field(description="An empty one is everybody.")
    suspended: bool = False
    valid_until: Text | None = Field(default=None, description="Their last day; null clears it.")
    add_groups: list[Text] = Field(default=[], max_length=100)
    remove_groups: list[Text] = Field(default=[], max_length=100)
    dry_run: bool = False
    version: Version = None


class ChangedPerson(BaseModel):
    id: str
    name: str
    text: str


class ManyChanged(BaseModel):
    selected: int
    changed: int
    people: list[ChangedPerson] = Field(description=f"The first {_PREVIEWED} of those who change.")
    warnings: list[str]
    version: str = Field(description="Send that of a dry run, and exactly what it showed is done, or nothing.")


class Entry(BaseModel):
    time: datetime = Field(description="In the site's zone.")
    doors: list[Answer]


class Erasure(BaseModel):
    past_entries: int = Field(description="They stay in the log, with no name.")


@router.get("")
def search_people(caller: Operator, search: Annotated[Search, Query()]) -> PeoplePage:
    with caller.database() as database:
        people, total = select_page(database, search.filter(), search.start, search.limit)
        return PeoplePage(total=total, people=states_of(database, people))


@router.patch("")
def change_people(changes: ManyChanges, caller: Operator) -> ManyChanged:
    """Suspend, resume, regroup or set a last day, for all who are selected or for none."""
    access = changes.model_dump(exclude_unset=True, include={"suspended", "valid_until"})
    wanted = Wanted(access, changes.add_groups, changes.remove_groups)
    who = changes.people.filter(changes.people.ids)

    def version(plan: Plan) -> str:
        return version_of([(person.id, own) for person, own in plan.edits])

    def check(plan: Plan) -> None:
        require_current(changes.version, version(plan), "some of these people")

    with caller.database() as database:
        plan = plan_changes(database, who, wanted) if changes.dry_run else change_many(database, who, wanted, check)
        describe = Site(database).describe_all
        people = [ChangedPerson(id=one.id, name=one.name, text=describe(own)) for one, own in plan.edits[:_PREVIEWED]]
    return ManyChanged(
        selected=plan.selected, changed=len(plan.edits), people=people, warnings=plan.warnings, version=version(plan)
    )


@router.get("/{person_id}/entry")
def would_they_enter(
    person_id: str,
    caller: Operator,
    door: Annotated[Text | None, Query(description="A name or code. By default, each door.")] = None,
    at: Annotated[Text | None, Query(description="ISO 8601, in the site's zone. By default, now.")] = None,
) -> Entry:
    """Whether they would get in, and if not, why."""
    status = daemon_status(caller)
    with caller.database() as database:
        moment = read_time(Site(database), at)
        return Entry(time=moment, doors=would_enter(database, person_with(database, person_id), moment, door, status))


@router.get("/{person_id}/erasure")
def preview_erasure(person_id: str, caller: Administrator) -> Erasure:
    """What erasing them would leave."""
    with caller.database() as database:
        return Erasure(past_entries=past_entries(database, person_with(database, person_id).id))


@router.get("/{person_id}")
def show_person(person_id: str, caller: Operator) -> PersonState:
    with caller.database() as database:
        return states_of(database, [person_with(database, person_id)])[0]


@router.patch("/{person_id}")
def edit_person(person_id: str, changes: PersonChanges, caller: Operator) -> PersonState:
    """Rename, change access, suspend or resume. A suspension by itself is taken whatever its version."""
    with caller.database() as database, database.writing():
        person = person_with(database, person_id)
        if DAMAGED in person.details:
            raise HTTPException(400, "their record is damaged; erase it, and enrol them again")
        access: dict[str, Any] = changes.model_dump(exclude_unset=True, exclude={"name", "version"})
        if access != {"suspended": True} or changes.name is not None:
            require_current(changes.version, _version(person), "this person")
        Site(database).set_access(person.name, access, changes.name)
        return states_of(database, [person_with(database, person_id)])[0]


@router.delete("/{person_id}", status_code=204)
def erase_person(person_id: str, caller: Administrator, eye: Literal["left", "right"] | None = None) -> None:
    """Erase the person, or one eye, for good. Any other name that has the same eye is suspended."""
    with caller.database() as database:
        People(database).erase(person_with(database, person_id), eye)


@router.post("/{person_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_person(person_id: str, caller: Administrator) -> Response:
    """Their details, audit records and eye images, unencrypted."""
    from edgeiris_device.transfer.person_export import as_archive  # OpenCV is large, and seldom needed here

    with caller.database() as database:
        person = person_with(database, person_id)
        headers = {"Content-Disposition": f'attachment; filename="{person.id}.zip"'}
        return Response(as_archive(database, person), media_type="application/zip", headers=headers)


def person_with(database: Database, person_id: str) -> Person:
    if not (person := People(database).listed(person_id)):
        raise HTTPException(404, "nobody with that id is enrolled")
    return person


def _version(person: Person) -> str:
    """A fleet's merge drops the details that are empty, which changes nothing."""
    return version_of([person.name, {key: value for key, value in person.details.items() if value}])


def states_of(database: Database, people: list[Person]) -> list[PersonState]:
    site = Site(database)
    zone, rules = site.zone(), site.rules()
    standing = standings(rules, zone, time.time())
    return [_state(database, person, standing(person).states[0], zone, rules) for person in people]


def _state(database: Database, person: Person, state: State, zone: tzinfo | None, rules: Rules) -> PersonState:
    access = Access.of(person.details)
    start, end = access.span(zone)
    twins = (People(database).listed(twin.other_id) for twin in Twins(database).of(person.id))
    return PersonState(
        id=person.id,
        name=person.name,
        number=person.details.get(NUMBER),
        eyes=person.eyes,
        groups=[rules.spelling(group) or group for group in access.groups],
        card=access.card,
        valid_from=start and start.astimezone(zone),
        valid_until=end and end.astimezone(zone),
        first_day=access.valid_from and day_of(access.valid_from, zone, last=False),
        last_day=access.valid_until and day_of(access.valid_until, zone, last=True),
        suspended=access.suspended,
        suspended_here=bool(person.details.get(HELD)),
        status="no_eyes" if state == "waiting" else state,
        same_eye_as=sorted({twin.name for twin in twins if twin}),
        consent=person.details.get("consent"),
        version=_version(person),
    )
