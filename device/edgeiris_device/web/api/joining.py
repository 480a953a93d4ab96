"""Terminals that ask to join the site."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from edgeiris_device.fleet import approval
from edgeiris_device.fleet.pairing import grouped
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.callers import Administrator

router = APIRouter(prefix="/api/joining", tags=["joining"])


class Asking(BaseModel):
    code: str = Field(description="To be compared with the terminal's own screen.")
    name: str | None = Field(description="As it suggests.")
    hardware: str = Field(description="As it claims: a hint, and no proof.")
    refused: bool


class Joining(BaseModel):
    waiting: list[Asking]
    problem: str = Field(description="Why some may be missing.")
    stick: bool = Field(description="Whether the site's authority is on a stick in this kiosk.")
    groups: list[str] | None = Field(description="That a door gets if none are chosen.")


class Approval(Body):
    name: Text
    groups: list[Text] | None = Field(default=None, max_length=100, description="That the door is to admit.")
    authority: str | None = Field(default=None, description="The file's text, unless it is on a stick. It is not kept.")


@router.get("")
def list_waiting(caller: Administrator) -> Joining:
    status = caller.terminal.status()
    waiting = [
        Asking(code=grouped(own.code), name=own.name, hardware=own.hardware, refused=own.refused)
        for own in approval.waiting(status)
    ]
    with caller.database() as database:
        stick = bool(approval.authority_on_a_stick(Member.load(database)))
        groups = database.setting(approval.USUAL_GROUPS)
    problem = status.fleet.reception_problem if status.fleet else ""
    return Joining(waiting=waiting, problem=problem, stick=stick, groups=groups)


@router.post("/{code}", status_code=204)
def approve(code: str, given: Approval, caller: Administrator) -> None:
    """Make it a door of the site."""
    device = approval.asking(caller.terminal.status(), code)
    with caller.database() as database:
        ledger = Ledger(database)
        if given.authority is not None:
            authority = Authority.parse(given.authority.encode(errors="replace"), ledger.member)
        elif found := approval.authority_on_a_stick(ledger.member):
            authority = found
        else:
            raise FleetError("this site's authority is on no stick here; plug that stick into the kiosk")
        try:
            approval.approve(ledger, authority, device, given.name, "door", given.groups)
        except OSError as error:
            raise FleetError(f"{error.filename}: {error.strerror}; the stick must stay in, and be writable") from None


@router.delete("/{code}", status_code=204)
def refuse(code: str, caller: Administrator) -> None:
    device = approval.asking(caller.terminal.status(), code)
    with caller.database() as database:
        approval.refuse(database, device)
