"""change, merge and why."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import People, Person
from edgeiris.system.console import complain
from edgeiris_device.access.many import Wanted, change_many, in_number, plan_changes
from edgeiris_device.access.site import Site
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.cli.commands.people import eyes_in_words, filter_in, is_filtered
from edgeiris_device.daemon.control import read_status
from edgeiris_device.fleet.entry import read_time, would_enter
from edgeiris_device.fleet.merging import merge_people, plan_merge


def change(options: Namespace) -> None:
    if not (options.people or options.all or is_filtered(options)):
        raise EdgeIrisError("say whom to change: give names, a filter such as --group, or --all")
    access: dict[str, Any] = {} if options.suspended is None else {"suspended": options.suspended}
    if options.valid_until is not None:
        access["valid_until"] = None if options.valid_until == "none" else options.valid_until
    with open_database(options) as database:
        who = filter_in(options, [_person(database, name).id for name in options.people] or None)
        wanted = Wanted(access, options.add_group, options.remove_group)
        plan = plan_changes(database, who, wanted) if options.dry_run else change_many(database, who, wanted)
        site = Site(database)
        for person, changes in plan.edits:
            fields = {"person": person.name, "id": person.id, "changes": changes, "dry_run": options.dry_run}
            say(options, fields, f"{person.name}: {site.describe_all(changes)}")
    for warning in plan.warnings:
        complain(warning)
    if not options.json:
        verb = "would change" if options.dry_run else "changed"
        print(f"{verb} {in_number(len(plan.edits))}, of {plan.selected:,} selected")


def merge(options: Namespace) -> None:
    with open_database(options) as database:
        merger = plan_merge(database, _person(database, options.person), _person(database, options.into))
        result = merger.result if options.dry_run else merge_people(database, merger, options.override)
        access = Site(database).describe_all(merger.shown)
    if options.dry_run and merger.unproven and not options.override:
        complain("they have no eye in common, so this needs --override")
    fields = {"person": result.name, "id": result.id, "merged": merger.goes.name, "eyes": result.eyes}
    verb = "would merge" if options.dry_run else "merged"
    text = f"{verb} {merger.goes.name} into {result.name}: {eyes_in_words(result)}"
    say(options, {**fields, **result.details, "dry_run": options.dry_run}, f"{text}; {access}")


def why(options: Namespace) -> int:
    with open_database(options) as database:
        person, site = _person(database, options.person), Site(database)
        at = read_time(site, options.at)
        answers = would_enter(database, person, at, options.door, read_status(database.path.parent))
    for answer in answers:
        fields = {"person": person.name, "time": at.isoformat(timespec="seconds"), **asdict(answer)}
        say(options, fields, f"{person.name} at {answer.door}, {at:%a %F %H:%M} {at.tzinfo}: {answer.text}")
    return 0 if any(answer.admitted for answer in answers) else 1


def _person(database: Database, name_or_id: str) -> Person:
    people = People(database)
    return people.with_id(name_or_id) or people.named(name_or_id)
