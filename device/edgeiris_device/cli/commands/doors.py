"""doors and its actions. Each exits 1 where a door has a fault, lacks a revocation, or has not done as it was told."""

from argparse import Namespace
from dataclasses import asdict
from datetime import datetime, tzinfo

from edgeiris.storage.database import Database
from edgeiris.system.console import complain
from edgeiris_device.access.site import Site
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.doors import commands
from edgeiris_device.fleet.doors.overview import Door, overview
from edgeiris_device.fleet.doors.revocations import revocations as latest_revocations
from edgeiris_device.fleet.doors.settings import find_door, kiosk_member, set_groups
from edgeiris_device.fleet.replication.ledger import Ledger

_LINKS = {"stick": "by stick", "never": "not heard from yet"}


def doors(options: Namespace) -> int:
    with open_database(options) as database:
        kiosk_member(database)
        status = read_status(database.path.parent)
        listed, zone = overview(Ledger(database), status), Site(database).zone()
    for door in listed:
        first, *more = _lines(door, zone)
        say(options, asdict(door), first)
        for line in () if options.json else more:
            say(options, {}, f"    {line}")
    if not listed and not options.json:
        print("the site has no doors yet; see edgeiris fleet invite")
    faults = _own_faults(status)
    for fault in faults:
        complain(fault)
    return int(bool(faults) or any(door.faults or door.alarms for door in listed))


def revocations(options: Namespace) -> int:
    with open_database(options) as database:
        kiosk_member(database)
        (ledger := Ledger(database)).collect_all()
        found, zone = latest_revocations(ledger), Site(database).zone()
    for own in found:
        reach = f"not confirmed by {', '.join(own.lacking)}" if own.lacking else "at every door"
        say(options, asdict(own), f"{_time(own.time, zone)}  {own.text}: {reach}")
    if not found and not options.json:
        print("there are no revocations")
    return int(any(own.lacking for own in found))


def unlock(options: Namespace) -> int:
    return _order(options, "unlock")


def lockdown(options: Namespace) -> int:
    return _order(options, "lockdown" if options.state == "on" else "lift")


def groups(options: Namespace) -> None:
    with open_database(options) as database:
        key = find_door(database, options.door)
        if options.groups is not None:
            set_groups(database, key, [] if options.groups == "none" else options.groups.split(","))
        door = _door(database, key)
    fields = {"door": door.name} | {key: getattr(door, key) for key in ("desk_groups", "own_groups", "groups")}
    given = "are not set here" if door.desk_groups is None else f"are {', '.join(door.desk_groups) or 'none'}"
    say(options, fields, ". ".join([f"{door.name}: its groups {given}", *door.notes]))


def _order(options: Namespace, action: commands.Action) -> int:
    with open_database(options) as database:
        name = kiosk_member(database).name_of(door := find_door(database, options.door))
        answer = commands.order(database, door, action)
    say(options, {"door": name, **answer.model_dump()}, commands.in_words(name, action, answer))
    return int(answer.outcome != "done")


def _door(database: Database, key: str) -> Door:
    status = read_status(database.path.parent)
    return next(door for door in overview(Ledger(database), status) if door.id == key)


def _own_faults(status: Status | None) -> list[str]:
    if not status:
        return ["this kiosk's daemon is not running, so this is how the doors were when it last heard them"]
    return list(status.fleet.faults.values()) if status.fleet else []


def _lines(door: Door, zone: tzinfo | None) -> list[str]:
    words = [
        _LINKS.get(door.link, door.link),
        door.door if door.is_door else "a kiosk",
        "in lockdown" * door.lockdown,
        door.version and f"version {door.version}",
        None if door.groups is None or not door.is_door else f"admits {', '.join(door.groups) or 'nobody'}",
        f"last contact {_time(door.last_contact, zone)}" if door.last_contact and door.link != "online" else None,
    ]
    return [
        f"{door.name}: {'; '.join(filter(None, words))}",
        *(f"alarm  {alarm}" for alarm in door.alarms),
        *(f"fault  {part}: {problem}" for part, problem in door.faults.items()),
        *door.waiting,
        *(door.notes if door.earlier_release else ()),
    ]


def _time(at: float, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(at).astimezone(zone):%F %T %Z}"
