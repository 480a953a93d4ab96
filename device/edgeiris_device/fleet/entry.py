"""Would this person get in at this door at this time, and if not, why? The door's own policy answers."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from edgeiris.errors import EdgeIrisError
from edgeiris.matching.fusion import Evidence
from edgeiris.storage.database import Database
from edgeiris.storage.people import DAMAGED, People, Person
from edgeiris.storage.twins import Twins
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.reasons import Reason
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.selection import groups_of
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.status import Status
from edgeiris_device.decision.attempt import Verdict
from edgeiris_device.decision.groups import DESK_GROUPS, in_both, in_effect
from edgeiris_device.decision.policy import Circumstances, judge
from edgeiris_device.fleet.doors.known import KnownDoor, known_doors
from edgeiris_device.fleet.doors.settings import find_door
from edgeiris_device.fleet.replication.ledger import Ledger

_SIMPLE_REASONS = {
    Reason.NO_MATCH: "no eye of theirs is enrolled",
    Reason.DAMAGED: "their record is damaged",
    Reason.SUSPENDED: "they are suspended",
    Reason.LOCKDOWN: "the door is locked down",
    Reason.AMBIGUOUS: "their eye is also enrolled under a name that would be refused",
    Reason.NO_CARD: "the door's panel needs a card number, and they have none",
    Reason.RESTORED: "the door was restored, and has not synced since",
}


@dataclass(frozen=True)
class Answer:
    door: str
    admitted: bool | None  # None if that depends on the door's groups, and they are not known here
    reason: Reason | None
    text: str
    behind: bool  # the door may lack the latest change, and so decide otherwise


@dataclass(frozen=True)
class _Door:
    name: str
    groups: Collection[str] | None  # None for all
    unknown: str = ""  # why its groups are not known
    lockdown: bool = False
    needs_card: bool = False
    restored: bool = False
    behind: bool = False


def read_time(site: Site, text: str | None) -> datetime:
    """In the site's zone. A time of day is today's, and none is now."""
    now = datetime.fromtimestamp(time.time()).astimezone(site.zone())
    if not text:
        return now
    if re.fullmatch(r"\d\d?:\d\d", text := text.strip()):
        text = f"{now:%F}T{text:0>5}"
    if re.fullmatch(r"[\d-]+", text):
        raise EdgeIrisError(f"{text!r} has no time of day; write 2027-03-31T17:30, or 17:30 for today")
    return site.moment(text).astimezone(site.zone())


def would_enter(
    database: Database, person: Person, at: datetime, door: str | None, status: Status | None
) -> list[Answer]:
    """At the door of this name or code, or else at each. `status` is that of this device's daemon, if it runs."""
    site = Site(database)
    with database.reading():
        twins = Twins(database).of(person.id)
        others = filter(None, (People(database).listed(twin.other_id) for twin in twins))
        people = {own.id: own for own in (person, *others)}
        rules, site_lockdown, doors = site.rules(), site.lockdowns()["site"], _doors(database, door, status)
    answers = []
    for own in doors:
        lockdown, clock = site_lockdown or own.lockdown, Reading(at.timestamp())
        now = Circumstances(people, rules, lockdown, own.groups, own.needs_card, clock, restored=own.restored)
        reasons = []
        for side in person.eyes or ["left"]:
            rivals = tuple(twin.other_id for twin in twins if twin.side == side)
            reasons.append(judge(Verdict(None, 1, Evidence(0.0, person.id, side), 0.0, rivals), now)[1])
        reason = Reason.DAMAGED if DAMAGED in person.details else None if None in reasons else reasons[0]
        admitted: bool | None
        if reason:
            admitted, text = False, f"no, as {_why(reason, person, own, rules, site)}"
        else:
            admitted, text = (None, f"only if it admits their group; {own.unknown}") if own.unknown else (True, "yes")
        caveat = ". This door may not have the latest change" * own.behind
        answers.append(Answer(own.name, admitted, reason, text + caveat, own.behind))
    return answers


def _doors(database: Database, name: str | None, status: Status | None) -> list[_Door]:
    site = Site(database)
    if site.fleet_role() == "kiosk":
        wanted = name and find_door(database, name)
        if known := [own for own in known_doors(Ledger(database)) if wanted in (None, own.id)]:
            return list(map(_far_door, known))
    elif name:
        raise EdgeIrisError("only a kiosk knows a site's doors by name; name none, to ask about this one")
    own = status.own_groups if status else None
    groups = in_effect(database.setting(DESK_GROUPS), own) if status and site.fleet_role() else own
    unknown = "" if status else "its daemon is not running, so its groups are not known"
    needs_card = bool(status and status.needs_card)
    return [_Door("this door", groups, unknown, site.lockdowns()["device"], needs_card, bool(site.restored()))]


def _far_door(door: KnownDoor) -> _Door:
    unknown = "it has not said which groups it admits" if door.groups is None else ""
    lockdown = door.lockdown or door.lockdown_waits
    return _Door(door.name, door.groups, unknown, lockdown, door.needs_card, behind=door.behind)


def _why(reason: Reason, person: Person, door: _Door, rules: Rules, site: Site) -> str:
    if reason in (Reason.NOT_YET_VALID, Reason.EXPIRED):
        end = "valid_until" if reason == Reason.EXPIRED else "valid_from"
        return site.describe(end, person.details[end])
    if reason not in (Reason.GROUP, Reason.SCHEDULE):
        return _SIMPLE_REASONS[reason]
    theirs = groups_of(person)
    here = theirs if door.groups is None else in_both(theirs, list(door.groups))
    if not here:
        return f"the door admits {', '.join(door.groups or ()) or 'no group'}, and they are in {', '.join(theirs)}"
    hours = (f"{group} is {_opening(rules.periods(group))}" for group in here)
    return f"that is outside their hours: {'; '.join(hours)}"


def _opening(periods: Collection[str] | None) -> str:
    return f"open {' and '.join(periods)}" if periods else "never open"
