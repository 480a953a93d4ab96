"""A part of every day, such as 22:00-06:00, on a zone's wall clock."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timezone, tzinfo
from functools import cache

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

    @cache
    def edges(day: int) -> list[int]:
        """Where the hours begin and end within one day of UTC."""
        found = []
        for first, last, ahead in _stretches(day * _DAY, zone):
            for midnight in range((day - 2) * _DAY - ahead, (day + 2) * _DAY - ahead, _DAY):
                start, end = max(first, midnight + 60 * hours.start), min(last, midnight + 60 * hours.end)
                found += [start, end] * (start < end)
        return found

    def include(times: Array) -> Array:
        days = np.floor(np.clip(times, 0, LATEST - 3 * _DAY) / _DAY)
        present = {*days[:1].tolist(), *days[1:][days[1:] != days[:-1]].tolist()}
        all_edges = np.array([edge for day in sorted(present) for edge in edges(int(day))], float)
        return np.asarray(np.searchsorted(all_edges, times, side="right") & 1, bool)

    return include


def _stretches(midnight: int, zone: tzinfo | None) -> list[tuple[int, int, int]]:
    """A day of UTC, cut where the clocks change: each part's start and end, and the seconds that they are ahead."""

    def ahead(second: int) -> int:
        offset = datetime.fromtimestamp(second, timezone.utc).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    end = midnight + _DAY
    if (before := ahead(midnight)) == (after := ahead(end)):
        return [(midnight, end, before)]
    change = midnight + bisect_left(range(_DAY), True, key=lambda at: ahead(midnight + at) == after)
    return [(midnight, change, before), (change, end, after)]
