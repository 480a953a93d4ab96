"""list and remove."""

from argparse import Namespace

from edgeiris.storage.people import HELD, People
from edgeiris_device.cli.commands.opening import open_database, say


def show_all(options: Namespace) -> None:
    with open_database(options) as database:
        for person in People(database).all():
            eyes = ", ".join(f"{side} eye ({count} image{'s' * (count > 1)})" for side, count in person.eyes.items())
            suspended = {"suspended": True} if person.details.get("suspended") or person.details.get(HELD) else {}
            fields = {"person": person.name, "id": person.id, "eyes": person.eyes, **person.details, **suspended}
            say(options, fields, f"{person.name}: {eyes or 'no eyes'}{', suspended' * bool(suspended)}")


def remove(options: Namespace) -> None:
    with open_database(options) as database:
        people = People(database)
        twins = [twin.name for twin in map(people.listed, people.remove(options.person, options.eye)) if twin]
    what = f"the {options.eye} eye of {options.person}" if options.eye else options.person
    notes = "".join(f"; {name} has the same eye, and is suspended until you resume them" for name in twins)
    fields = {"person": options.person, "eye": options.eye, "removed": True, "suspended": twins}
    say(options, fields, f"erased {what}{notes}")
