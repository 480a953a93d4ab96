"""The two ends of a person's access. Each is a day, which follows the site's zone, or an instant."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Strict

from edgeiris.errors import EdgeIrisError

ENDS = ("valid_from", "valid_until")
# Every zone can show the times between these. Spreadsheets write a date beyond them for "no limit".
_EARLIEST = datetime(1901, 1, 1, tzinfo=timezone.utc)
_LATEST = datetime(9999, 1, 1, tzinfo=timezone.utc)


def _day_if_one(value: object) -> object:
    return date.fromisoformat(value) if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value) else value


def _in_range(end: date) -> date:
    if isinstance(end, datetime):
        return min(max(end, _EARLIEST), _LATEST)
    return min(max(end, _EARLIEST.date()), _LATEST.date())


End = Annotated[Annotated[date, Strict()] | AwareDatetime, BeforeValidator(_day_if_one), AfterValidator(_in_range)]


def are_days(*ends: str | None) -> bool:
    """Whether stored ends are all days. Those are in the order of their text, which is far quicker than parsing."""
    return all(end and len(end) == len("2027-12-31") for end in ends)


def instant(end: date, zone: tzinfo | None, last: bool) -> datetime:
    """When access begins, or for the `last` end the first moment without it. No zone means the machine's."""
    if isinstance(end, datetime):
        return end
    return datetime.combine(end + timedelta(days=last), time(), zone).astimezone(timezone.utc)


def day_of(end: date, zone: tzinfo | None, last: bool) -> date:
    """The first or the `last` day on which there is any access."""
    return (end - timedelta(microseconds=last)).astimezone(zone).date() if isinstance(end, datetime) else end


def as_day_if_whole(end: date, zone: tzinfo | None, last: bool) -> date:
    """An instant that is midnight in the zone stands for a day."""
    day = day_of(end, zone, last)
    return day if instant(day, zone, last) == end else end


def read_end(text: str, zone: tzinfo | None, last: bool) -> date:
    """An ISO date or time, as somebody typed it."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(re.sub("Z$", "+00:00", text))
    except ValueError:
        raise EdgeIrisError(f"cannot read the time {text!r}; write 2027-03-31 or 2027-03-31T17:30") from None
    if re.fullmatch(r"[\d-]{8,10}", text) or not _EARLIEST.year <= moment.year < _LATEST.year:
        return _in_range(moment.date())
    return moment.replace(tzinfo=moment.tzinfo or zone, microsecond=0).astimezone(timezone.utc)


def stored_end(text: str, zone: tzinfo | None, last: bool) -> str | None:
    """How a typed end is stored. A day needs the site's zone, so it is kept as an instant until there is one."""
    end = read_end(text, zone, last)
    if end == (_LATEST if last else _EARLIEST).date():
        return None
    return (as_day_if_whole(end, zone, last) if zone else instant(end, None, last)).isoformat()
