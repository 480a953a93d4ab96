"""access, rules, lockdown and clock."""

import json
from argparse import Namespace
from datetime import date, datetime, timezone, tzinfo
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import NUMBER, People
from edgeiris.system.console import complain, printable
from edgeiris_device.access.dates import as_day_if_whole, day_of
from edgeiris_device.access.regrouping import Moves
from edgeiris_device.access.rules import DEFAULT_GROUP, NO_GROUP, Access, Rules
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import LIMITS
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.settings import read_settings


def access(options: Namespace) -> None:
    given = {key: getattr(options, key) for key in (*LIMITS, NUMBER)}
    changes: dict[str, Any] = {
        key: None if value == "none" else value for key, value in given.items() if value is not None
    }
    if "groups" in changes:
        changes["groups"] = [] if changes["groups"] is None else [part.strip() for part in changes["groups"].split(",")]
    with open_database(options) as database:
        site = Site(database)
        if changes or options.name:
            site.set_access(options.person, changes, options.name)
        name = options.name or options.person
        details, zone = People(database).named(name).details, site.zone()
    current, number = Access.of(details), details.get(NUMBER)
    if changes.get("valid_until") and (ends := current.span(zone)[1]) and ends <= datetime.now(timezone.utc):
        complain("that last day has passed, so they are shut out from now on")
    start, end = (moment and f"{moment.astimezone(timezone.utc):%FT%TZ}" for moment in current.span(zone))
    first, last = (own and day_of(own, zone, is_last).isoformat() for own, is_last in _ends(current))
    fields = current.model_dump(mode="json") | {"valid_from": start, "valid_until": end}
    text = f"{name}: {_in_words(current, zone)}" + f"; employee number {number}" * bool(number)
    say(options, {"person": name, **fields, "first_day": first, "last_day": last, NUMBER: number}, text)


def _ends(access: Access) -> list[tuple[date | None, bool]]:
    return [(access.valid_from, False), (access.valid_until, True)]


def _in_words(access: Access, zone: tzinfo | None) -> str:
    parts = [f"groups {','.join(access.groups) or DEFAULT_GROUP}"]
    for end, last in _ends(access):
        if isinstance(end := end and as_day_if_whole(end, zone, last), datetime):
            parts.append(f"valid {'until' if last else 'from'} {end.astimezone(zone).isoformat()}")
        elif end:
            parts.append(f"{'last' if last else 'first'} day {end}")
    return "; ".join(parts + ["suspended"] * access.suspended + [f"card {access.card}"] * bool(access.card))


def rules(options: Namespace) -> None:
    moves: dict[str, str | None] = dict(options.rename) | dict.fromkeys(options.drop)
    new = options.file and read_settings(Rules, options.file)
    with open_database(options) as database:
        site = Site(database)
        for warning in _change_rules(database, new, moves) if new or moves else ():
            complain(warning)
        current = site.rules()
        in_use = {group for person in People(database).all() for group in person.details.get("groups", ())}
    for group in current.unknown(sorted(in_use - {NO_GROUP})):
        complain(f"the rules have no group {group!r}, so it admits none of the people who are in it")
    if options.json:
        print(current.model_dump_json())
        return
    print(f'timezone = "{current.timezone}"\nholidays = [{", ".join(map(str, current.holidays))}]')
    for name, hours in current.groups.items():
        print(f"\n[groups.{printable(json.dumps(name, ensure_ascii=False))}]\nhours = {json.dumps(hours.hours)}")


def _change_rules(database: Database, new: Rules | None, moves: Moves) -> list[str]:
    from edgeiris_device.daemon.control import read_status
    from edgeiris_device.fleet.rule_edits import change_rules, rename_group

    status = read_status(database.path.parent) if moves else None
    if new:
        return change_rules(database, new, moves, status)
    if None in moves.values():
        raise EdgeIrisError("--drop goes with a file of new rules")
    with database.writing():
        return [text for old, name in moves.items() for text in rename_group(database, old, str(name), status)]


def lockdown(options: Namespace) -> None:
    with open_database(options) as database:
        site = Site(database)
        site.set_lockdown(options.state == "on", options.site)
        on = site.lockdown()
    other = f", but this {'device' if options.site else 'site'}'s goes on" if on and options.state == "off" else ""
    say(options, {"lockdown": on}, f"lockdown is {options.state}{other}")


def clock(options: Namespace) -> None:
    with open_database(options) as database:
        Site(database).accept_clock()
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    say(options, {"time": now}, f"the time is taken to be {now}")
