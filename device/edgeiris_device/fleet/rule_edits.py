"""Change the site's rules together with what depends on a group's name: its members, and the doors' settings."""

from collections import Counter
from collections.abc import Iterator

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris_device.access.regrouping import Moves
from edgeiris_device.access.rules import Group, Rules, group_key
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.doors import settings
from edgeiris_device.fleet.doors.known import known_doors
from edgeiris_device.fleet.replication.ledger import Ledger


def change_rules(database: Database, rules: Rules, moves: Moves, status: Status | None) -> list[str]:
    """As `Site.set_rules`. Returns a warning for each door that needs somebody's hand.

    `status` is that of this device's daemon, if it runs.
    """
    site = Site(database)
    with database.writing():
        old = site.rules()
        site.set_rules(rules, moves)
        new = site.rules()
        moves = {name: target and new.spelling(target) for name, target in moves.items()}
        moves = {name: target for name, target in moves.items() if group_key(name) != group_key(target or "")}
        renames = _renames(old, moves)
        warnings = list(_warnings(database, moves, renames, status)) if moves else []
        # By way of names that no group has, as two groups may swap theirs.
        interim = {name: target and f"(renaming {number})" for number, (name, target) in enumerate(renames.items())}
        if not any(map(old.spelling, filter(None, renames.values()))):
            interim = dict(renames)
        for name, target in interim.items():
            settings.rename_group(database, name, target)
        for name, target in interim.items():
            if target and target != renames[name]:
                settings.rename_group(database, target, renames[name])
    return warnings


def rename_group(database: Database, old: str, new: str, status: Status | None) -> list[str]:
    """Its hours, members and doors stay as they are. Returns what `change_rules` does."""
    with database.writing():
        rules, new = Site(database).rules(), new.strip()
        old = rules.spelled(old)
        if rules.spelling(new) not in (None, old):
            raise EdgeIrisError(f"there is a group {rules.spelling(new)!r} already; choose another name")
        if not Site(database).has_rules():
            raise EdgeIrisError("there are no rules yet, and so no group to rename; see edgeiris rules")
        groups = rules.groups | {old: Group(hours=rules.periods(old) or ())}
        renamed = {new if name == old else name: group for name, group in groups.items()}
        return change_rules(database, rules.model_copy(update={"groups": renamed}), {old: new}, status)


def _renames(old: Rules, moves: Moves) -> dict[str, str | None]:
    """What the doors get. Where members join others, a door loses the group, as it would else admit those too."""
    sources = Counter(moves.values())
    vacated = set(map(group_key, moves))

    def is_own(target: str) -> bool:
        return sources[target] == 1 and (not old.spelling(target) or group_key(target) in vacated)

    return {name: target if target and is_own(target) else None for name, target in moves.items()}


def _warnings(database: Database, moves: Moves, renames: Moves, status: Status | None) -> Iterator[str]:
    doors = known_doors(Ledger(database)) if Site(database).fleet_role() == "kiosk" else []
    files = {door.name: door.own_groups for door in doors}
    if not doors and status:
        files["this door"] = status.own_groups
    for name, target in ((name, target) for name, target in moves.items() if target):
        key = group_key(name)
        if stale := [door for door, own in files.items() if key in map(group_key, own or ())]:
            fix = f"write {target!r} there, or its members are refused"
            yield f"door.groups still names {name!r} in the file of {', '.join(stale)}; {fix}"
        losing = [door.name for door in doors if key in map(group_key, door.desk_groups or ())]
        if losing and not renames[name]:
            fix = f"set the groups of {', '.join(losing)} again"
            yield f"{target!r} has other members too, so it does not replace {name!r} at any door; {fix}"
    if any(moves.values()) and (silent := [door.name for door in doors if door.groups is None]):
        yield f"the file of {', '.join(silent)} is not known here; check that its door.groups has the new name"
