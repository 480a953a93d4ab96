"""audit."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

from edgeiris.storage.audit import DAMAGED, AuditLog, Record
from edgeiris.system.console import complain
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.transfer import audit_export


def audit(options: Namespace) -> None:
    with open_database(options) as database:
        if options.verify:
            log = AuditLog(database)
            count, caveats = log.verify(), log.caveats()
            state = "what is left of the audit log verifies" if caveats else "the audit log is intact"
            text = "; ".join([f"{state}: {count:,} records", *caveats])
            say(options, {"intact": not caveats, "records": count, "caveats": caveats}, text)
            return
        wanted = {key: getattr(options, key) for key in ("since", "until", "person", "event", "decision")}
        records = _noting_damage(audit_export.search(database, **wanted))
        sys.stdout.writelines(audit_export.lines(records, "jsonl" if options.json else options.format))


def _noting_damage(records: Iterable[Record]) -> Iterator[Record]:
    damaged = 0
    for record in records:
        damaged += record["event"] == DAMAGED
        yield record
    if damaged:
        complain(f"edgeiris: damaged records, of which only the number and time are shown: {damaged:,}")
