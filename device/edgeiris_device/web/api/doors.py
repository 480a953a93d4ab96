"""The site's doors, on a kiosk."""

import time
from contextlib import suppress

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from edgeiris_device.access.site import Site
from edgeiris_device.daemon.control import NoDaemon
from edgeiris_device.fleet.doors import commands
from edgeiris_device.fleet.doors.known import known_doors
from edgeiris_device.fleet.doors.overview import Door, overview
from edgeiris_device.fleet.doors.revocations import Revocation, doors_lacking, revocations
from edgeiris_device.fleet.doors.settings import find_door, kiosk_member, set_groups
from edgeiris_device.fleet.doors.state import Outcome
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.api.versions import require_current, version_of
from edgeiris_device.web.callers import Administrator, Caller, Operator

router = APIRouter(prefix="/api", tags=["doors"])
_CODES = {"done": 200, "queued": 202, "refused": 409, "failed": 502, "unreachable": 503, "unknown": 504}


class Doors(BaseModel):
    doors: list[Door] = Field(description="As `edgeiris doors --json` prints them.")
    problem: str | None = Field(description="Why this kiosk does not hear the doors, or not all that they send.")
    lockdown: bool = Field(description="Of the whole site.")
    now: float = Field(description="By the clock that timed each last contact.")


class DoorLockdown(Body):
    on: bool


class DoorGroups(Body):
    groups: list[Text] = Field(max_length=100, description="With none, the door admits nobody.")
    was: list[Text] | None = Field(
        default=None,
        max_length=100,
        description="`desk_groups` as it was read. If that has changed, the answer is 409.",
    )


class Result(BaseModel):
    outcome: Outcome
    text: str
    error: str | None = Field(description="The text again, unless it was done or queued.")


_ANSWERS: dict[int | str, dict[str, object]] = {code: {"model": Result} for code in _CODES.values()}


@router.get("/doors")
def list_doors(caller: Operator) -> Doors:
    status, problem = None, None
    with suppress(NoDaemon):
        status = caller.terminal.status()
    if not status or not status.fleet:
        problem = "this kiosk's daemon is not running, or is still starting"
    elif status.fleet.broker and not status.fleet.connected:
        problem = f"this kiosk does not reach the broker ({status.fleet.problem})"
    else:
        problem = next(iter(status.fleet.faults.values()), None)
    with caller.database() as database:
        kiosk_member(database)
        doors = overview(Ledger(database), status)
        return Doors(doors=doors, problem=problem, lockdown=Site(database).lockdowns()["site"], now=time.time())


@router.post("/doors/{door}/unlock", responses=_ANSWERS)
def unlock_door(door: str, caller: Administrator, response: Response) -> Result:
    """Open it once. `door` is its id or its name."""
    return _order(caller, door, "unlock", response)


@router.put("/doors/{door}/lockdown", responses=_ANSWERS)
def lock_door_down(door: str, lockdown: DoorLockdown, caller: Administrator, response: Response) -> Result:
    """A lockdown that the door does not confirm is queued. Lifting withdraws one that is."""
    return _order(caller, door, "lockdown" if lockdown.on else "lift", response)


@router.put("/doors/{door}/groups", status_code=204)
def set_door_groups(door: str, given: DoorGroups, caller: Administrator) -> None:
    with caller.database() as database, database.writing():
        key = find_door(database, door)
        if "was" in given.model_fields_set:
            now = next(own.desk_groups for own in known_doors(Ledger(database)) if own.id == key)
            require_current(version_of(given.was), version_of(now), "this door's groups")
        set_groups(database, key, given.groups)


@router.get("/revocations")
def list_revocations(caller: Operator) -> list[Revocation]:
    """The latest 20 that still hold, and earlier ones that a door lacks, up to 100 in all."""
    with caller.database() as database:
        kiosk_member(database)
        return revocations(Ledger(database))


@router.get("/revocations/{person_id}")
def list_doors_lacking(person_id: str, caller: Operator) -> list[str]:
    """The names of the doors that have not confirmed all that was taken from this person."""
    with caller.database() as database:
        return doors_lacking(Ledger(database), person_id) if Site(database).fleet_role() else []


def _order(caller: Caller, door: str, action: commands.Action, response: Response) -> Result:
    with caller.database() as database:
        name = kiosk_member(database).name_of(key := find_door(database, door))
        answer = commands.order(database, key, action)
    response.status_code = _CODES[answer.outcome]
    text = commands.in_words(name, action, answer)
    return Result(outcome=answer.outcome, text=text, error=text if response.status_code >= 400 else None)
