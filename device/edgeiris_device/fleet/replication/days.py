"""A first or last day, as a record carries it.

Release 0.2.0 reads only instants, and must obey these records too. So a day travels as its own first or last moment
in the site's zone, and a mark in the microseconds says that the day is meant.
"""

import re
from collections.abc import Mapping
from datetime import datetime, timezone, tzinfo
from typing import Any

_TIMES = {"valid_from": "T00:00:00.000003", "valid_until": "T23:59:59.999997"}
_DAY = r"\d{4}-\d\d-\d\d"


def to_wire(fields: Mapping[str, Any], zone: tzinfo | None) -> dict[str, Any]:
    wire = dict(fields)
    for field, time in _TIMES.items():
        if re.fullmatch(_DAY, str(day := fields.get(field))):
            offset = f"{datetime.fromisoformat(f'{day}{time}').replace(tzinfo=zone or timezone.utc):%z}"
            wire[field] = f"{day}{time}{offset[:3]}:{offset[3:5]}"
    return wire


def from_wire(field: str, value: Any) -> Any:
    day = field in _TIMES and re.match(f"({_DAY}){re.escape(_TIMES[field])}", str(value))
    return day[1] if day else value
