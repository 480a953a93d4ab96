"""Whether the wall clock can be believed."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass

from edgeiris.storage.settings import Setting

MARK = Setting[float | None]("clock-mark", None)  # the latest believed time
_EARLIEST = 1_735_689_600.0  # 2025-01-01 UTC: a clock before this was never set
_STEP = 600.0  # seconds by which a running clock may be stepped either way
_JITTER = 2.0  # seconds
_CORRECTIONS = 15 * 3600.0  # seconds that NTP may take back in one run: enough for a clock that kept any local time
_SWITCHED_OFF = 400 * 86400.0  # seconds that a terminal may plausibly have been off
_SLOWEST = 0.999  # of the wall clock against the monotonic one
_UNSYNCHRONISED = 5  # TIME_ERROR


@dataclass(frozen=True)
class Reading:
    time: float  # Unix seconds; before an earlier believed reading only if NTP says so
    doubt: str | None = None


def synchronised() -> bool:
    """Whether the kernel says that NTP is steering the clock."""
    query = getattr(ctypes.CDLL(None), "ntp_adjtime", None)
    return bool(query) and query(ctypes.create_string_buffer(512)) not in (-1, _UNSYNCHRONISED)  # type: ignore[misc]


class Clock:
    """A doubted reading is not remembered, so a clock that is put right is believed again."""

    def __init__(
        self,
        wall: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
        vouched: Callable[[], bool] = synchronised,
    ) -> None:
        self._wall, self._monotonic, self._vouched = wall, monotonic, vouched
        self.restart(None)

    def remember(self, mark: float | None) -> None:
        """Take up the latest time that an earlier run believed, unless this run has its own."""
        if self._latest is None:
            self.restart(mark)

    def restart(self, mark: float | None) -> None:
        self._latest, self._at, self._leap = mark, self._monotonic(), _SWITCHED_OFF
        self._corrections_left = _CORRECTIONS

    def read(self) -> Reading:
        wall, at = self._wall(), self._monotonic()
        expected = wall if self._latest is None else self._latest + (at - self._at) * _SLOWEST
        if wall < _EARLIEST:
            return Reading(expected, "it was never set")
        if _JITTER < expected - wall <= self._corrections_left and self._vouched():
            self._corrections_left -= expected - wall
            expected = wall
        if wall < expected - _STEP:
            return Reading(expected, "it has gone backwards")
        if wall > expected + self._leap and not self._vouched():
            return Reading(expected, "it has jumped forwards")
        self._latest, self._at, self._leap = max(wall, expected), at, _STEP
        return Reading(self._latest)
