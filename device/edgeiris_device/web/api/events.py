"""Live events, and the audit logs."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.erasures import Erasures
from edgeiris_device.access.events import DOOR_EVENTS, LIVE_EVENTS, TOPICS
from edgeiris_device.fleet.logs.arrivals import cursor_now
from edgeiris_device.fleet.logs.ordering import Position
from edgeiris_device.fleet.logs.problems import LogProblem, acknowledge, problems_of
from edgeiris_device.fleet.logs.search import Filters, latest, search
from edgeiris_device.fleet.logs.sources import ALL, sources, unheard_from
from edgeiris_device.fleet.logs.telling import Teller
from edgeiris_device.transfer import audit_export
from edgeiris_device.web.callers import Administrator, Operator

router = APIRouter(prefix="/api", tags=["events"])
_Number = Annotated[int | None, Query(ge=0, lt=2**62)]
_Word = Annotated[str | None, Query(max_length=200)]
_DOOR = f"A device's name or id, or `{ALL}`."
_RECENT = 100  # live events given
_LOOKED_AT = 12_000  # audit records at the end of each log, which is more than an import of a whole staff list leaves
_PIECE = 5000  # records


class Events(BaseModel):
    last: int = Field(description="Pass this as `after` to get only what is new.")
    records: list[dict[str, Any]] = Field(description="Newest first.")


class SiteEvents(BaseModel):
    version: str = Field(description="Pass this as `seen`.")
    zone: str | None = None
    records: list[dict[str, Any]] | None = Field(default=None, description="Newest first; null if nothing is new.")


class AuditPage(BaseModel):
    records: list[dict[str, Any]] = Field(description="Newest first.")
    more: bool
    next: str | None = Field(description="Pass this as `page` for the next page.")
    zone: str = Field(description="In which times are typed, and given as `local_time`.")
    problems: list[LogProblem] = Field(description="Of the logs that were searched.")


class AuditChoices(BaseModel):
    doors: dict[str, str] = Field(description="The names of the devices whose logs are here, by id.")
    unheard: list[str] = Field(description="The names of the site's devices from which no log has come.")
    events: dict[str, dict[str, str]] = Field(description="What each event is called, by topic.")


class Acknowledgement(BaseModel):
    door: str = Field(max_length=200, description=_DOOR)


async def _filters(
    door: Annotated[str | None, Query(max_length=200, description=f"{_DOOR} By default, this device.")] = None,
    person: Annotated[
        str | None, Query(max_length=200, description="A name or a part of one, an employee number, or an id.")
    ] = None,
    event: _Word = None,
    decision: Literal["granted", "denied", "undelivered"] | None = None,
    since: _Word = None,
    until: _Word = None,
    hours: Annotated[str | None, Query(max_length=200, description="Of every day, such as 22:00-06:00.")] = None,
) -> Filters:
    return Filters(door, person, event, decision, since, until, hours)


_Filters = Annotated[Filters, Depends(_filters)]


@router.get("/events")
def live_events(caller: Operator, after: _Number = None) -> Events:
    """What has lately happened at this device's own door."""
    with caller.database() as database:
        last = AuditLog(database).last()
        if last == after:
            return Events(last=last, records=[])
        found = (own for own in latest(database, None, DOOR_EVENTS, _LOOKED_AT) if own.position.place <= last)
        unseen = takewhile(lambda own: own.position.place > (after or 0), found)
        return Events(last=last, records=list(Teller(database).each(islice(unseen, _RECENT))))


@router.get("/events/site")
def site_events(caller: Operator, door: Annotated[str, Query(max_length=200)] = ALL, seen: _Word = None) -> SiteEvents:
    """What has lately happened at every door. The whole list comes anew, as a name in it may have been erased."""
    with caller.database() as database:
        if (version := "-".join(map(str, cursor_now(database)))) == seen:
            return SiteEvents(version=version)
        teller = Teller(database)
        records = teller.each(islice(latest(database, door, LIVE_EVENTS, _LOOKED_AT), _RECENT))
        return SiteEvents(version=version, zone=teller.zone, records=list(records))


@router.get("/audit")
def search_audit(
    caller: Administrator,
    filters: _Filters,
    page: _Word = None,
    before: Annotated[int | None, Query(ge=0, lt=2**62, description="A number of this device's own log.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> AuditPage:
    if before is not None and filters.door is not None:
        raise EdgeIrisError("before is a number of this device's own log; with door, pass next as page")
    beyond = Position.of(page) if page else None if before is None else Position(0, 0, before)
    with caller.database() as database:
        found = list(islice(search(database, filters, newest_first=True, beyond=beyond), limit + 1))
        teller, more = Teller(database), len(found) > limit
        return AuditPage(
            records=list(teller.each(found[:limit])),
            more=more,
            next=str(found[limit - 1].position) if more else None,
            zone=teller.zone,
            problems=problems_of(database, filters.door),
        )


@router.get("/audit/choices")
def audit_choices(caller: Administrator) -> AuditChoices:
    with caller.database() as database:
        doors = {own.device: own.name for own in sources(database, ALL) if own.device and own.name}
        return AuditChoices(doors=doors, unheard=unheard_from(database), events=TOPICS)


@router.get("/audit/erased")
def erased_people(caller: Administrator) -> list[str]:
    """The ids that no longer have a name, so that whoever shows records can drop it."""
    with caller.database() as database:
        return [person for person, side in Erasures(database).all() if not side]


@router.post("/audit/acknowledge", status_code=204)
def acknowledge_log(caller: Administrator, asked: Acknowledgement) -> None:
    """End the fault of a log that has a gap or was put back. The notes in the log stay."""
    with caller.database() as database:
        acknowledge(database, asked.door)


@router.get("/audit.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def download_audit(caller: Administrator, filters: _Filters) -> StreamingResponse:
    """Every match, oldest first."""

    def pieces() -> Iterator[str]:
        with caller.terminal.database() as database:
            lines = audit_export.lines(Teller(database).each(search(database, filters)), "csv")
            yield "\ufeff"  # or a spreadsheet misreads the names
            while piece := "".join(islice(lines, _PIECE)):
                yield piece

    start = next(rest := pieces())  # so that a bad filter is an error, and not a cut file
    headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
    return StreamingResponse(chain([start], rest), media_type="text/csv", headers=headers)
