"""The site's doors."""

from fastapi import APIRouter

from edgeiris_device.access.site import Site
from edgeiris_device.fleet.doors.revocations import doors_lacking
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.web.callers import Operator

router = APIRouter(prefix="/api", tags=["doors"])


@router.get("/revocations/{person_id}")
def list_doors_lacking(person_id: str, caller: Operator) -> list[str]:
    """The names of the doors that have not confirmed all that was taken from this person."""
    with caller.database() as database:
        return doors_lacking(Ledger(database), person_id) if Site(database).fleet_role() else []
