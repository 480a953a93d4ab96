"""list and remove. They import little, so that they start quickly."""

import sys
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.people import HELD, People, Person
from edgeiris.system.console import complain
from edgeiris_device.cli.commands.opening import open_database, say

if TYPE_CHECKING:
    from edgeiris_device.access.selection import Filter

_INSTEAD = "suspending them instead shuts them out, and keeps their name in the log"


def show_all(options: Namespace) -> None:
    with open_database(options) as database:
        if is_filtered(options):
            from edgeiris_device.access.selection import select

            people = select(database, filter_in(options))
        else:
            people = People(database).all()
    for person in people:
        suspended = {"suspended": True} if person.details.get("suspended") or person.details.get(HELD) else {}
        fields = {"person": person.name, "id": person.id, "eyes": person.eyes, **person.details, **suspended}
        say(options, fields, f"{person.name}: {eyes_in_words(person)}{', suspended' * bool(suspended)}")


def remove(options: Namespace) -> None:
    with open_database(options) as database:
        people = People(database)
        person = people.listed(people.id_named(options.person) or options.person)
        entries = _past_entries(database, person) if person and not options.eye else 0
        what = f"the {options.eye} eye of {options.person}" if options.eye else options.person
        fields = {"person": options.person, "eye": options.eye, "past_entries": entries}
        count = "1 past entry stays" if entries == 1 else f"{entries:,} past entries stay"
        notes = [f"their {count} in the log, with no name"] * bool(entries)
        warning = "; ".join([f"this would erase {what} for good", *notes, *[_INSTEAD] * (not options.eye)])
        if options.dry_run:
            if options.eye and options.eye not in (person or people.named(options.person)).eyes:
                raise EdgeIrisError(f"{options.person!r} has no {options.eye} eye enrolled")
            say(options, fields | {"id": (person or people.named(options.person)).id, "removed": False}, warning)
            return
        at_a_keyboard = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and not options.json
        if person and entries and at_a_keyboard and not options.yes and _would_rather_suspend(warning):
            from edgeiris_device.access.site import Site

            Site(database).set_access(person.name, {"suspended": True})
            say(options, {}, f"suspended {person.name}")
            return
        twins = [twin.name for twin in map(people.listed, people.remove(options.person, options.eye)) if twin]
    notes += [f"{name} has the same eye, and is suspended until you resume them" for name in twins]
    say(options, fields | {"removed": True, "suspended": twins}, "; ".join([f"erased {what}", *notes]))


def is_filtered(options: Namespace) -> bool:
    parts = options.search and options.search.strip(), options.state, options.expires_by
    return any(parts) or options.group is not None or options.expires_in is not None


def filter_in(options: Namespace, ids: list[str] | None = None) -> "Filter":
    from edgeiris_device.access.selection import Filter

    return Filter(options.search or "", options.group, options.state, options.expires_by, options.expires_in, ids)


def eyes_in_words(person: Person) -> str:
    eyes = (f"{side} eye ({count} image{'s' * (count > 1)})" for side, count in person.eyes.items())
    return ", ".join(eyes) or "no eyes"


def _past_entries(database: Database, person: Person) -> int:
    from edgeiris_device.fleet.logs.search import past_entries

    with suppress(EdgeIrisError):  # an erasure does not wait for a log that cannot be read
        return past_entries(database, person.id)
    return 0


def _would_rather_suspend(warning: str) -> bool:
    complain(warning)
    print("Type erase, or suspend: ", end="", flush=True)
    if (answer := sys.stdin.readline().strip().lower()) not in ("erase", "suspend"):
        raise EdgeIrisError("nothing changed; --yes erases without asking")
    return answer == "suspend"
