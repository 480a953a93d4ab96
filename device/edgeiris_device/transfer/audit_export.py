"""Search the audit log, and write it for people, spreadsheets or programs."""

import csv
import json
import math
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import cache
from types import SimpleNamespace
from typing import Any

from edgeiris.formats.tables import as_cell
from edgeiris.storage.audit import AuditLog, Record
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris.system.console import printable
from edgeiris_device.access.site import Site

_COLUMNS = ("number", "time", "event", "decision", "reason", "name", "person", "eye", "score", "threshold")


def search(
    database: Database,
    since: str | None = None,
    until: str | None = None,
    person: str | None = None,
    **more: Any,
) -> Iterator[Record]:
    """Audit records, with the names of those people who are still enrolled. `more` goes to `AuditLog.records`."""
    site, people = Site(database), People(database)
    start = site.moment(since).timestamp() if since else -math.inf
    end = site.moment(until, end=True).timestamp() if until else math.inf
    person_id = None if person is None else people.id_for(person)
    records = AuditLog(database).records(start, end, show_damaged=True, person=person_id, **more)

    @cache
    def name_of(person_id: str | None) -> str | None:
        return found.name if person_id and (found := people.listed(person_id)) else None

    return (
        readable(record) | ({"name": name_of(record["person"])} if "person" in record else {}) for record in records
    )


def readable(record: Record) -> Record:
    return record | {"time": datetime.fromtimestamp(record["time"], timezone.utc).isoformat(timespec="milliseconds")}


def as_text(record: Record) -> str:
    rest = (f"{key}={value}" for key, value in record.items() if key not in _COLUMNS[:4] and value is not None)
    return printable(f"{record['number']} {record['time']} {record.get('decision', record['event'])} {' '.join(rest)}")


def lines(records: Iterable[Record], form: str) -> Iterator[str]:
    if form != "csv":
        yield from (f"{json.dumps(record) if form == 'jsonl' else as_text(record)}\n" for record in records)
        return
    as_line = csv.writer(SimpleNamespace(write=str)).writerow  # which returns what `write` does
    yield as_line([*_COLUMNS, "details"])
    for record in records:
        details = {key: value for key, value in record.items() if key not in _COLUMNS}
        yield as_line([*(as_cell(record.get(key)) for key in _COLUMNS), json.dumps(details) if details else ""])
