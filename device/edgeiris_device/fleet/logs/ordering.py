"""Put what the index found in several logs into one order, a page at a time."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit_index import Hits

_FIRST_PAGE, _PAGE = 128, 2000  # records


class Position(NamedTuple):
    """Several logs are ordered by this. One alone is ordered by its places, which a wrong clock does not upset."""

    time: float
    log: int
    place: int

    def __str__(self) -> str:
        return f"{np.format_float_positional(self.time, trim='0')}_{self.log}_{self.place}"

    @classmethod
    def of(cls, text: str) -> "Position":
        if not (parts := re.fullmatch(r"(-?\d+\.\d+)_(\d{1,9})_(\d{1,18})", text)):
            raise EdgeIrisError(f"cannot read the page {text!r}; pass what the page before gave as next")
        return cls(float(parts[1]), int(parts[2]), int(parts[3]))


Page = list[tuple[Position, bool]]  # and whether each is an undelivered grant


def pages(each: Mapping[int, Hits], newest_first: bool, beyond: Position | None) -> Iterator[Page]:
    """`each` is by the logs' keys, which must rise."""
    by_time = len(each) > 1
    if beyond:
        each = {key: _beyond(key, hits, beyond, newest_first, by_time) for key, hits in each.items()}
    # Most searches want one page, for which a million hits need not be sorted.
    leading = {key: _leading(hits, newest_first, by_time) for key, hits in each.items()}
    yield from _sorted(leading, newest_first, by_time, slice(_FIRST_PAGE))
    yield from _sorted(each, newest_first, by_time, slice(_FIRST_PAGE, None))


def _beyond(key: int, hits: Hits, position: Position, newest_first: bool, by_time: bool) -> Hits:
    ahead = np.less if newest_first else np.greater
    if not by_time:
        return hits.only(ahead(hits.places, position.place))
    if_tied = ahead(hits.places, position.place) if key == position.log else ahead(key, position.log)
    return hits.only(ahead(hits.times, position.time) | ((hits.times == position.time) & if_tied))


def _leading(hits: Hits, newest_first: bool, by_time: bool) -> Hits:
    """At least those that may be on the first page."""
    if len(hits.places) <= _FIRST_PAGE:
        return hits
    values = hits.times if by_time else hits.places
    if newest_first:
        return hits.only(values >= values[-_FIRST_PAGE:].min())
    return hits.only(values <= values[:_FIRST_PAGE].max())


def _sorted(each: Mapping[int, Hits], newest_first: bool, by_time: bool, part: slice) -> Iterator[Page]:
    places, times, undelivered = map(np.concatenate, zip(*each.values(), strict=True))
    keys = np.repeat(list(each), [len(hits.places) for hits in each.values()])
    order = np.argsort(times, kind="stable") if by_time else np.arange(len(places))
    order = (order[::-1] if newest_first else order)[part]
    for start in range(0, len(order), _PAGE):
        columns = (column[order[start : start + _PAGE]].tolist() for column in (times, keys, places, undelivered))
        yield [(Position(at, key, place), failed) for at, key, place, failed in zip(*columns, strict=True)]
