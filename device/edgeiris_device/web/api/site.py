"""Schedules, and the door's remote controls."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from edgeiris_device.access.rules import DEFAULT_GROUP, Rules
from edgeiris_device.access.site import Site
from edgeiris_device.web.api.bodies import Body
from edgeiris_device.web.api.versions import Version, require_current, version_of
from edgeiris_device.web.callers import Administrator, Operator

router = APIRouter(prefix="/api", tags=["site"])


class SiteState(BaseModel):
    groups: list[str]
    consent: str = Field(description="The wording that people agree to.")
    fleet_role: str | None = Field(description="kiosk or door, on a paired device.")
    has_rules: bool
    restored: bool = Field(description="It admits nobody by eye until it has synced, or is vouched for.")


class CurrentRules(Rules):
    model_config = ConfigDict(defer_build=False)

    version: Version = None


class NewRules(CurrentRules):
    moves: dict[str, str | None] = Field(
        default={}, description="For each group that goes and has members: their new group, or null for none."
    )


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
        role, restored = site.fleet_role(), bool(site.restored())
        return SiteState(groups=groups, consent=wording, fleet_role=role, has_rules=site.has_rules(), restored=restored)


@router.get("/rules")
def show_rules(caller: Operator) -> CurrentRules:
    with caller.database() as database:
        return _current(Site(database))


@router.put("/rules")
def replace_rules(new: NewRules, caller: Administrator) -> CurrentRules:
    with caller.database() as database, database.writing():
        site = Site(database)
        if new.version:
            require_current(new.version, str(_current(site).version), "the rules")
        site.set_rules(Rules(timezone=new.timezone, holidays=new.holidays, groups=new.groups), new.moves)
        return _current(site)


@router.put("/lockdown", status_code=204)
def set_lockdown(lockdown: Lockdown, caller: Administrator) -> None:
    """Admit nobody. The exit button still works."""
    with caller.database() as database:
        Site(database).set_lockdown(lockdown.on, lockdown.site)


@router.post("/vouch", status_code=204)
def vouch(caller: Administrator) -> None:
    """Let a restored device of a fleet admit people before it has synced, or accept the board of a moved disk."""
    with caller.database() as database:
        Site(database).vouch()


@router.post("/unlock")
def unlock(caller: Administrator) -> Unlocked:
    """Open the door once. Refused in lockdown, and during an enrolment."""
    return Unlocked(**caller.terminal.order("unlock", caller.label))


def _current(site: Site) -> CurrentRules:
    rules = site.rules().model_dump(mode="json")
    return CurrentRules(**rules, version=version_of(rules))
