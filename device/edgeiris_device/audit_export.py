"""Search the audit log, and write it for people, spreadsheets or programs."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from typing import TextIO

from edgeiris.console import printable
from edgeiris.gallery.audit import AuditLog, Record
from edgeiris.gallery.database import Database
from edgeiris.gallery.people import People

_COLUMNS = ("number", "time", "event", "decision", "reason", "name", "person", "eye", "score", "threshold")


def search(database: Database, since: float, until: float, **wanted: str | None) -> Iterator[Record]:
    """The records whose fields have the wanted values, with the names of those people who are still enrolled."""
    names = {person.id: person.name for person in People(database).all()}
    wanted = {key: value for key, value in wanted.items() if value is not None}
    for record in AuditLog(database).records(since, until):
        if all(record.get(key) == value for key, value in wanted.items()):
            yield readable(record) | ({"name": names.get(record["person"])} if "person" in record else {})


def readable(record: Record) -> Record:
    return record | {"time": datetime.fromtimestamp(record["time"], timezone.utc).isoformat(timespec="milliseconds")}


def as_text(record: Record) -> str:
    rest = (f"{key}={value}" for key, value in record.items() if key not in _COLUMNS[:4] and value is not None)
    return printable(f"{record['number']} {record['time']} {record.get('decision', record['event'])} {' '.join(rest)}")


def write(records: Iterable[Record], form: str, out: TextIO) -> None:
    if form != "csv":
        out.writelines(f"{json.dumps(record) if form == 'jsonl' else as_text(record)}\n" for record in records)
        return
    table = csv.writer(out)
    table.writerow([*_COLUMNS, "details"])
    for record in records:
        details = {key: value for key, value in record.items() if key not in _COLUMNS}
        table.writerow([*(_cell(record.get(key)) for key in _COLUMNS), json.dumps(details) if details else ""])


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value
