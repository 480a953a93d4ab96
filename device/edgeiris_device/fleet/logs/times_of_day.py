"""A part of every day, such as 22:00-06:00, on a zone's wall clock."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timezone, tzinfo

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import LATEST
from edgeiris_device.access.hours import Hours

_DAY = 86400


def times_of_day(text: str, zone: tzinfo | None) -> Callable[[Array], Array]:
    """The result takes Unix seconds, and says which are in that part of their day."""
    try:
        hours = Hours.parse(f"mon-sun {text}")
    except ValueError:
        form = "write them as 08:00-18:00 or 22:00-06:00, with two different times"
        raise EdgeIrisError(f"cannot read the hours {text!r}; {form}") from None
    shifts: dict[int, tuple[int, int, int]] = {}

    def include(times: Array) -> Array:
        seconds = np.clip(times, 0, LATEST - 2 * _DAY).astype(np.int64)
        days = seconds // _DAY
        starts = np.flatnonzero(np.diff(days, prepend=-1))
        known, which = np.unique(days[starts], return_inverse=True)
        shifts.update({day: _shifts(day * _DAY, zone) for day in known.tolist() if day not in shifts})
        table = np.array([shifts[day] for day in known.tolist()], np.int64).reshape(-1, 3)[which]
        change, before, after = (np.repeat(own, np.diff(starts, append=len(days))) for own in table.T)
        since_start = (seconds + np.where(seconds < change, before, after) - 60 * hours.start) % _DAY
        return np.asarray(since_start < 60 * (hours.end - hours.start))

    return include


def _shifts(midnight: int, zone: tzinfo | None) -> tuple[int, int, int]:
    """When the clocks change in this day of UTC, if they do, and the seconds that they are ahead before and after."""

    def ahead(second: int) -> int:
        offset = datetime.fromtimestamp(second, timezone.utc).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    before, after = ahead(midnight), ahead(midnight + _DAY)
    if before == after:
        return midnight, before, after
    return midnight + bisect_left(range(_DAY), True, key=lambda at: ahead(midnight + at) == after), before, after
