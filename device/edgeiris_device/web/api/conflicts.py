"""Conflicts, and how they are settled."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from edgeiris_device.access.site import Site
from edgeiris_device.fleet.conflicts import Conflict, conflicts, settle_rules
from edgeiris_device.fleet.merging import merge_people, plan_merge
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.api.people import PersonState, person_with, states_of
from edgeiris_device.web.api.versions import Version, require_current, version_of
from edgeiris_device.web.callers import Administrator, Operator

router = APIRouter(prefix="/api", tags=["conflicts"])


class Settlement(Body):
    take: Text | None = Field(default=None, description="The kiosk whose version is to hold. Null keeps what holds.")


class Merge(Body):
    into: Text = Field(description="The id of the person whose name stays.")
    override: bool = Field(default=False, description="Vouch for two who have no eye in common.")
    dry_run: bool = False
    version: Version = None


class Merged(BaseModel):
    person: PersonState = Field(description="In a site with several kiosks, they keep the lower of the two ids.")
    unproven: bool = Field(description="They have no eye in common.")
    version: str = Field(description="Send that of a dry run, and exactly what it showed is done, or nothing.")


@router.get("/conflicts")
def list_conflicts(caller: Operator) -> list[Conflict]:
    """It compares no eyes, as a kiosk does that when they arrive."""
    with caller.database() as database, database.reading():
        return list(conflicts(Ledger(database))) if Site(database).fleet_role() else []


@router.post("/conflicts/{conflict_id}/settle", status_code=204)
def settle_conflict(conflict_id: str, settlement: Settlement, caller: Administrator) -> None:
    """One about the rules. The others end with a merge or an edit."""
    with caller.database() as database:
        settle_rules(Ledger(database), conflict_id, settlement.take)


@router.post("/people/{person_id}/merge")
def merge_person(person_id: str, merge: Merge, caller: Administrator) -> Merged:
    """Make one person of two, with the eyes of both and only the access that both have."""
    with caller.database() as database:
        merger = plan_merge(database, person_with(database, person_id), person_with(database, merge.into))
        version = version_of([merger.result.name, merger.result.eyes, merger.shown])
        require_current(merge.version, version, "one of these people")
        person = merger.result if merge.dry_run else merge_people(database, merger, merge.override)
        return Merged(person=states_of(database, [person])[0], unproven=merger.unproven, version=version)
