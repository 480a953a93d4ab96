"""import. Exits 2 if any row failed."""

import csv
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, astuple, fields

from edgeiris.formats.destination import refuse_other_content
from edgeiris.formats.tables import as_cell
from edgeiris.system.console import complain, progress_bar
from edgeiris_device.cli.commands.opening import open_gallery, say
from edgeiris_device.transfer.bulk import STATUSES, Outcome, enrol_all
from edgeiris_device.transfer.bulk_list import Layout, read_people


def bulk(options: Namespace) -> int:
    columns = dict(options.column) | dict.fromkeys(options.ignore)
    people = read_people(options.source, Layout(options.encoding, columns, options.consent, options.date_order))
    rows = sum(map(len, people))
    counts, header, report = Counter[str](), [column.name for column in fields(Outcome)], None
    with ExitStack() as stack:
        gallery = stack.enter_context(open_gallery(options))
        if options.report:
            refuse_other_content(options.report, ",".join(header).encode("utf-8-sig"))
            report = csv.writer(stack.enter_context(options.report.open("w", encoding="utf-8-sig", newline="")))
            report.writerow(header)
        progress = stack.enter_context(progress_bar("enrolling"))
        for done, outcome in enumerate(enrol_all(gallery, people, options.override, options.give_back), 1):
            counts[outcome.status] += 1
            if report:
                report.writerow(map(as_cell, astuple(outcome)))
            note = f": {outcome.message}" if outcome.message else ""
            who = ": ".join(filter(None, dict.fromkeys((outcome.row, outcome.person))))
            say(options, asdict(outcome), f"{who}: {outcome.status}{note}")
            progress(done, rows)
    complain(", ".join(f"{counts[status]:,} {status}" for status in STATUSES))
    return 2 if counts["failed"] else 0
