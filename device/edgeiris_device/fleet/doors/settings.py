"""A door's groups, as they are set at the desk."""

from collections.abc import Sequence

from edgeiris.storage.database import Database
from edgeiris_device.access.rules import group_key
from edgeiris_device.access.site import Site
from edgeiris_device.config.fleet import typed_code
from edgeiris_device.fleet.doors import edits
from edgeiris_device.fleet.doors.register import stored_doors
from edgeiris_device.fleet.doors.state import State
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member


def kiosk_member(database: Database) -> Member:
    """Raises on any device but a trusted kiosk."""
    member = Member.load(database)
    if member.role != "kiosk":
        raise FleetError("only a kiosk runs the site's doors; do this on one")
    return member


def find_door(database: Database, name_or_code: str) -> str:
    """Its id. The case of a name counts only where two differ in nothing else."""
    member = kiosk_member(database)
    names = {door: member.name_of(door) for door in stored_doors(database, member)}
    exact = [door for door, name in names.items() if name == name_or_code or door == typed_code(name_or_code)]
    found = exact or [door for door, name in names.items() if group_key(name) == group_key(name_or_code)]
    if len(found) != 1:
        raise FleetError(f"no door has the name or code {name_or_code!r}; see edgeiris doors")
    return found[0]


def checked_groups(database: Database, groups: Sequence[str]) -> list[str]:
    """As the rules spell them. Raises for one that they lack."""
    return sorted(set(map(Site(database).rules().spelled, groups)))


def set_groups(database: Database, door: str, groups: Sequence[str]) -> list[str]:
    """With none, the door admits nobody. Returns them as they are stored."""
    with database.writing():
        groups = checked_groups(database, groups)
        edits.write(database, kiosk_member(database), door, groups)
    return groups


def rename_group(database: Database, old: str, new: str | None) -> None:
    """In what the desk has set for each door; None drops it. A door's own file is out of reach."""
    if Site(database).fleet_role() != "kiosk":
        return
    with database.writing():
        member = Member.load(database)
        held = edits.held_edits(database, member)
        for door in member.roster.devices if member.role else ():
            desk = edits.desk_groups(held, door)
            if desk and desk["trusted"] and group_key(old) in map(group_key, desk["groups"]):
                renamed = (new if group_key(group) == group_key(old) else group for group in desk["groups"])
                edits.write(database, member, door, sorted(set(filter(None, renamed))))


def retire_lockdown_orders(database: Database, member: Member, door: str, state: State) -> None:
    """Once the door has obeyed them, so that a restore of it does not find them waiting again."""
    orders = [own.id for own in edits.lockdown_orders(edits.held_edits(database, member), door)]
    if member.role == "kiosk" and orders and not state.condition.holdings.lacks(orders):
        edits.write(database, member, door, lockdown=False)
