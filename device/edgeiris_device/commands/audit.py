"""audit."""

import math
import sys
from argparse import Namespace

from edgeiris.gallery.audit import AuditLog
from edgeiris.gallery.people import People
from edgeiris_device import audit_export
from edgeiris_device.access.site import Site
from edgeiris_device.commands.opening import open_database, say


def audit(options: Namespace) -> None:
    with open_database(options) as database:
        if options.verify:
            count = AuditLog(database).verify()
            say(options, {"intact": True, "records": count}, f"the audit log is intact: {count:,} records")
            return
        site, person = Site(database), options.person
        since = site.moment(options.since).timestamp() if options.since else -math.inf
        until = site.moment(options.until, end=True).timestamp() if options.until else math.inf
        if person is not None:
            person = People(database).id_for(person)
        records = audit_export.search(
            database, since, until, person=person, event=options.event, decision=options.decision
        )
        audit_export.write(records, "jsonl" if options.json else options.format, sys.stdout)
