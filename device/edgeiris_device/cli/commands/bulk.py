"""import. Exits 2 if any row failed."""

import csv
import gc
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import fields
from tempfile import TemporaryDirectory

from edgeiris.bundle.home import Home
from edgeiris.formats.destination import refuse_other_content
from edgeiris.formats.tables import as_cell, content_of
from edgeiris.storage.database import Database, has_had_gallery
from edgeiris.system.console import complain, progress_bar
from edgeiris_device.access.unasked import KINDS
from edgeiris_device.cli.commands.opening import open_database, open_gallery, say
from edgeiris_device.transfer.bulk_apply import apply_list
from edgeiris_device.transfer.bulk_columns import ASIDE, Columns
from edgeiris_device.transfer.bulk_layout import Layout
from edgeiris_device.transfer.bulk_list import Item, columns_of, open_list, people_in
from edgeiris_device.transfer.bulk_outcomes import STATUSES, Outcome, planned
from edgeiris_device.transfer.bulk_plan import Choices, make_plan

_HEADER = [column.name for column in fields(Outcome)]


def bulk(options: Namespace) -> int:
    choices = Choices(KINDS if options.give_back else options.allow, options.suspend_missing, options.leavers)
    with ExitStack() as stack:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)  # a long list is many objects, and none of them garbage
        database, columns, listed = _read(options, stack)
        has_images = not options.dry_run and any(item.has_images for items in listed for item in items)
        gallery = stack.enter_context(open_gallery(options)) if has_images else None
        report = None
        if options.report:
            refuse_other_content(options.report, ",".join(_HEADER).encode("utf-8-sig"))
            report = csv.writer(stack.enter_context(options.report.open("w", encoding="utf-8-sig", newline="")))
            report.writerow(_HEADER)
        if options.dry_run:
            plan = make_plan(database, listed, choices)
        else:
            plan = apply_list(database, listed, choices, columns, options.expect)
        outcomes: Iterable[Outcome] = (outcome for step in plan.steps for outcome in planned(step))
        if gallery:
            from edgeiris_device.transfer.bulk import enrol_all

            outcomes = enrol_all(gallery, plan.steps, options.source.parent, options.override, choices.give_back)
        progress = stack.enter_context(progress_bar("enrolling")) if gallery else None
        counts, rows = Counter[str](), sum(len(step.items) or 1 for step in plan.steps)
        for outcome in outcomes:
            counts[outcome.status] += 1
            if report:
                report.writerow(map(as_cell, vars(outcome).values()))
            note = f": {outcome.message}" if outcome.message else ""
            who = ": ".join(filter(None, dict.fromkeys((outcome.row, outcome.person))))
            say(options, vars(outcome), f"{who}: {outcome.status}{note}")
            if progress:
                progress(counts.total(), rows)
    complain(", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status]))
    if plan.obstacle:
        raise plan.obstacle
    if options.dry_run:
        complain(f"nothing was changed; to do exactly this, give --expect {plan.code} in place of --dry-run")
    return 2 if counts["failed"] else 0


def _read(options: Namespace, stack: ExitStack) -> tuple[Database, Columns | None, list[list[Item]]]:
    """A source that cannot be read is refused before any gallery is made."""
    if options.source.is_dir():
        from edgeiris_device.transfer.bulk import people_in_folder

        listed = people_in_folder(options.source)
        return _database(options, stack), None, listed
    layout = Layout(
        encoding=options.encoding,
        columns=dict(options.column) | dict.fromkeys(options.ignore),
        consent=options.consent,
        date_order=options.date_order,
        statuses=dict(options.status),
        facility=options.facility,
        sheet=options.sheet,
        hidden_rows=options.hidden_rows,
    )
    grids = open_list(str(options.source), content_of(options.source), layout)
    database = _database(options, stack)
    columns = columns_of(database, str(options.source), grids, layout)
    listed = people_in(columns)
    read = (f"{own.heading} ({'set aside' if own.meaning == ASIDE else own.meaning})" for own in columns.columns)
    order = f"; dates as {columns.layout.date_order}" if columns.layout.date_order else ""
    complain(f"columns{', as remembered' * columns.remembered}: {', '.join(read)}{order}")
    return database, columns, listed


def _database(options: Namespace, stack: ExitStack) -> Database:
    if options.dry_run and not has_had_gallery(home := Home.find(options.home).folder):
        complain(f"{home}: there is no gallery here yet, so everybody is new")
        return stack.enter_context(closing(Database(stack.enter_context(TemporaryDirectory()))))
    return stack.enter_context(open_database(options))
