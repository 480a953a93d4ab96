"""audit."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import fields

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import DAMAGED, Record
from edgeiris.storage.database import Database
from edgeiris.system.console import complain
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.fleet.logs import problems
from edgeiris_device.fleet.logs.search import Filters, search
from edgeiris_device.fleet.logs.sources import ALL, sources
from edgeiris_device.fleet.logs.telling import Teller
from edgeiris_device.transfer import audit_export


def audit(options: Namespace) -> None:
    with open_database(options) as database:
        (_verify if options.verify else _acknowledge if options.acknowledge else _search)(options, database)


def _search(options: Namespace, database: Database) -> None:
    found = search(database, Filters(**{own.name: getattr(options, own.name) for own in fields(Filters)}))
    records = _noting_damage(Teller(database).each(found))
    sys.stdout.writelines(audit_export.lines(records, "jsonl" if options.json else options.format))
    for problem in problems.problems_of(database, options.door):
        complain(f"edgeiris: {problem.name}: its log {problem.findings}")
    if options.door is None and sys.stderr.isatty() and len(sources(database, ALL)) > 1:
        complain(f"edgeiris: that was this device's own log; for the site's, add --door {ALL}")


def _verify(options: Namespace, database: Database) -> None:
    count, caveats = problems.verify(database, options.door)
    state = "what is left of the audit log verifies" if caveats else "the audit log is intact"
    text = "; ".join([f"{state}: {count:,} records", *caveats])
    say(options, {"intact": not caveats, "records": count, "caveats": caveats}, text)


def _acknowledge(options: Namespace, database: Database) -> None:
    if options.door is None:
        raise EdgeIrisError(f"say whose log is acknowledged: add --door NAME, or --door {ALL}")
    names = problems.acknowledge(database, options.door)
    text = f"acknowledged for {', '.join(names)}; the notes stay in the log" if names else "nothing to acknowledge"
    say(options, {"acknowledged": names}, text)


def _noting_damage(records: Iterable[Record]) -> Iterator[Record]:
    damaged = 0
    for record in records:
        damaged += record["event"] == DAMAGED
        yield record
    if damaged:
        complain(f"edgeiris: damaged records, of which only the number and time are shown: {damaged:,}")
