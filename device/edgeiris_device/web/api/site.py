"""Schedules, and the door's remote controls."""

from contextlib import suppress

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from edgeiris_device.access.regrouping import checked_rules
from edgeiris_device.access.rules import DEFAULT_GROUP, Rules, zones
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import clashes, stricter_rules
from edgeiris_device.daemon.control import NoDaemon
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.rule_edits import change_rules, rename_group
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.api.versions import Version, outdated, require_current, version_of
from edgeiris_device.web.callers import Administrator, Caller, Operator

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


class SavedRules(CurrentRules):
    warnings: list[str] = Field(default=[], description="About doors that still name a group as it was called.")


class NewRules(SavedRules):
    """It takes back all that a save gave."""

    moves: dict[str, str | None] = Field(
        default={}, description="For each group that goes and has members: their new group, or null for none."
    )
    base: Rules | None = Field(
        default=None, description="The rules that these were made from. Others' changes to other parts then stay."
    )


class GroupRename(Body):
    old: Text
    new: Text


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
def replace_rules(new: NewRules, caller: Administrator) -> SavedRules:
    rules = Rules(timezone=new.timezone, holidays=new.holidays, groups=new.groups)
    status = daemon_status(caller) if new.moves else None
    with caller.database() as database, database.writing():
        site = Site(database)
        if new.version:
            require_current(new.version, str(_current(site).version), "the rules")
        if new.base and new.base != (current := site.rules()):
            for part in clashes(current, rules, new.base):
                raise outdated(str(part))
            rules = stricter_rules(current, checked_rules(new.base, rules, new.moves), new.base)
        warnings = change_rules(database, rules, new.moves, status)
        return SavedRules(**dict(_current(site)), warnings=warnings)


@router.post("/rules/rename")
def rename_a_group(names: GroupRename, caller: Administrator) -> SavedRules:
    """With its members, and in the doors' settings."""
    status = daemon_status(caller)
    with caller.database() as database:
        warnings = rename_group(database, names.old, names.new, status)
        return SavedRules(**dict(_current(Site(database))), warnings=warnings)


@router.get("/zones")
def list_zones(caller: Operator) -> list[str]:
    return zones()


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


def daemon_status(caller: Caller) -> Status | None:
    with suppress(NoDaemon):
        return caller.terminal.status()
    return None


def _current(site: Site) -> CurrentRules:
    rules = site.rules().model_dump(mode="json")
    return CurrentRules(**rules, version=version_of(rules))
