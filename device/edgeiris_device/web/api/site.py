"""Schedules, and the door's remote controls."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from edgeiris_device.access.rules import DEFAULT_GROUP, Rules
from edgeiris_device.access.site import Site
from edgeiris_device.web.api.bodies import Body
from edgeiris_device.web.callers import Administrator, Operator

router = APIRouter(prefix="/api", tags=["site"])


class SiteState(BaseModel):
    groups: list[str]
    consent: str = Field(description="The wording that people agree to.")
    fleet_role: str | None = Field(description="kiosk or door, on a paired device.")
    has_rules: bool


class Lockdown(Body):
    on: bool
    site: bool = Field(default=False, description="At every door of the fleet, and not only here.")


class Unlocked(BaseModel):
    record: int = Field(description="Its number in the audit log.")


@router.get("/site")
def show_site(caller: Operator) -> SiteState:
    with caller.database() as database:
        site = Site(database)
        groups, wording = sorted({DEFAULT_GROUP, *site.rules().groups}), caller.terminal.config.consent
        return SiteState(groups=groups, consent=wording, fleet_role=site.fleet_role(), has_rules=site.has_rules())


@router.get("/rules")
def show_rules(caller: Operator) -> Rules:
    with caller.database() as database:
        return Site(database).rules()


@router.put("/rules")
def replace_rules(rules: Rules, caller: Administrator) -> Rules:
    with caller.database() as database:
        Site(database).set_rules(rules)
    return rules


@router.put("/lockdown", status_code=204)
def set_lockdown(lockdown: Lockdown, caller: Administrator) -> None:
    """Admit nobody. The exit button still works."""
    with caller.database() as database:
        Site(database).set_lockdown(lockdown.on, lockdown.site)


@router.post("/unlock")
def unlock(caller: Administrator) -> Unlocked:
    """Open the door once. Refused in lockdown, and during an enrolment."""
    return Unlocked(**caller.terminal.order("unlock", caller.label))
