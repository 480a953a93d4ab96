"""Write what a search of the audit logs finds, for people, spreadsheets or programs."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from types import SimpleNamespace

from edgeiris.formats.tables import as_cell
from edgeiris.storage.audit import Record
from edgeiris.storage.audit_index import kind_of
from edgeiris.system.console import printable

_FIRST_COLUMNS = ("number", "time", "event", "decision", "reason", "name", "person", "eye", "score", "threshold")
_LAST_COLUMNS = ("door", "zone", "label", "text")  # after `details`
_NO_DETAILS = {*_FIRST_COLUMNS, *_LAST_COLUMNS, "local_time", "door_id"}


def readable(record: Record) -> Record:
    return record | {"time": datetime.fromtimestamp(record["time"], timezone.utc).isoformat(timespec="milliseconds")}


def as_text(record: Record) -> str:
    """For the daemon's journal."""
    told = _FIRST_COLUMNS[:4]
    rest = (f"{key}={value}" for key, value in record.items() if key not in told and value is not None)
    return printable(f"{record['number']} {record['time']} {record.get('decision', record['event'])} {' '.join(rest)}")


def lines(records: Iterable[Record], form: str) -> Iterator[str]:
    """The records are as `Teller` tells them."""
    if form != "csv":
        yield from (f"{json.dumps(record) if form == 'jsonl' else _in_words(record)}\n" for record in records)
        return
    as_line = csv.writer(SimpleNamespace(write=str)).writerow  # which returns what `write` does
    yield as_line([*_FIRST_COLUMNS, "details", *_LAST_COLUMNS])
    for record in records:
        details = {key: value for key, value in record.items() if key not in _NO_DETAILS}
        row = record | {"time": record["local_time"], "details": json.dumps(details) if details else ""}
        yield as_line([as_cell(row.get(key)) for key in (*_FIRST_COLUMNS, "details", *_LAST_COLUMNS)])


def _in_words(record: Record) -> str:
    """The event is given as `--event` and `--decision` take it."""
    when = f"{record['local_time'][:19].replace('T', ' ')} {record['zone']}"
    kind = record.get("decision") if record["event"] == "decision" else kind_of(record)
    who = record.get("name") or (record.get("person") and f"person {record['person']}")
    parts = (record["number"] or "-", when, record["door"], kind or record["event"], who, record["text"])
    return printable("  ".join(str(part) for part in parts if part))
