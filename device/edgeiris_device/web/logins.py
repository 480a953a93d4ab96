"""Sessions, and the throttle on guessing. Both live in memory, and take the time as an argument."""

import secrets
import threading
from dataclasses import dataclass, field

from edgeiris_device.access.accounts import Holder, folded

IDLE_SECONDS = 600.0
_LONGEST_SECONDS = 12 * 3600.0
_MOST_SESSIONS = 1000
# Failures that cost no wait. One address cannot lock an account for others, and many cannot share out the guessing.
_FREE = {"both": 5, "address": 20, "name": 100}
_FIRST_WAIT, _LONGEST_WAIT, _FORGOTTEN = 15.0, 900.0, 3600.0  # seconds
_MOST_REMEMBERED = 50_000


@dataclass
class Session:
    account: Holder  # as it was at login; a change to it ends the session
    began: float
    used: float
    csrf: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    id: str = field(default_factory=lambda: secrets.token_hex(12))  # tells two logins of one account apart


class Sessions:
    def __init__(self) -> None:
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()

    def begin(self, account: Holder, now: float) -> tuple[str, Session]:
        key, session = secrets.token_urlsafe(32), Session(account, now, now)
        with self._lock:
            self._open[key] = session
            if len(self._open) > _MOST_SESSIONS:
                del self._open[next(iter(self._open))]
        return key, session

    def find(self, key: str, now: float) -> Session | None:
        session = self._open.get(key)
        return (
            session
            if session and now - session.used < IDLE_SECONDS and now - session.began < _LONGEST_SECONDS
            else None
        )

    def end(self, key: str) -> None:
        with self._lock:
            self._open.pop(key, None)


class Throttle:
    """An attempt counts as a failure from its start, so that guesses made at once gain nothing."""

    def __init__(self) -> None:
        self._failures: dict[tuple[str, ...], tuple[int, float]] = {}  # how many, and when the last was
        self._lock = threading.Lock()

    def attempt(self, name: str, address: str, now: float) -> float:
        """Zero if it may go ahead; else the seconds to wait."""
        with self._lock:
            known = {key: self._failures.get(key, (0, now)) for key in _keys(name, address)}
            known = {key: (count * (now - last < _FORGOTTEN), last) for key, (count, last) in known.items()}
            waits = [
                last + min(_FIRST_WAIT * 2 ** min(count - _FREE[key[0]], 10), _LONGEST_WAIT) - now
                for key, (count, last) in known.items()
                if count >= _FREE[key[0]]
            ]
            if (wait := max(waits, default=0.0)) > 0:
                return wait
            for key, (count, _) in known.items():
                self._failures.pop(key, None)
                self._failures[key] = count + 1, now
            while len(self._failures) > _MOST_REMEMBERED:
                del self._failures[next(iter(self._failures))]
            return 0.0

    def succeeded(self, name: str, address: str) -> None:
        with self._lock:
            both, *wider = _keys(name, address)
            self._failures.pop(both, None)
            for key in wider:
                count, last = self._failures.get(key, (1, 0.0))
                self._failures[key] = count - 1, last


def _keys(name: str, address: str) -> list[tuple[str, ...]]:
    return [("both", folded(name), address), ("address", address), ("name", folded(name))]
