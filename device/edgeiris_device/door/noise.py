"""Keep an input that chatters from working the lock, and report one that sticks. These functions are pure."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from edgeiris_device.door.state import STUCK_SECONDS, Inputs

_WINDOW_SECONDS = 20.0
_CHATTER, _CALM = 120, 8  # changes in that time with which chatter begins, and ends; no queue presses so often
_STEADY_SECONDS = 0.5  # for which an input that chatters must keep a level, to be believed
_MOSTLY = 2 / 3  # an exit that chatters, and is active for this share of the time, looks pressed without being so
_REST_SECONDS = 0.25  # a shorter release does not end a press
_REST_IN_CHATTER_SECONDS = 5.0
_FOUND_SECONDS = 1.0  # after which an exit that is active at its first reading counts as stuck


@dataclass(frozen=True)
class Signal:
    """What is known of one input."""

    read: bool
    read_since: float
    believed: bool
    read_at: float
    share: float = 0.0  # of recent time in which it read active
    changes: tuple[float, ...] = ()
    chatters: bool = False
    active_at: float = -math.inf  # when it was last believed active
    stuck_at: float = math.inf  # when the press under way will have lasted too long


def followed(signal: Signal | None, now: float, read: bool, flickered: bool, unlocks: bool) -> Signal:
    """An unsteady input keeps its value, unless it `unlocks`."""
    if signal is None:  # somebody may be waiting to leave, but more likely it is wired the wrong way
        return Signal(read, now, read, now, active_at=now, stuck_at=now + _FOUND_SECONDS if read else math.inf)
    changed = flickered or read != signal.read
    changes = tuple(then for then in signal.changes[-_CHATTER:] if now - then < _WINDOW_SECONDS) + (now,) * changed
    chatters = len(changes) >= (_CALM if signal.chatters else _CHATTER)
    read_since = now if changed else signal.read_since
    share = read + (signal.share - read) * math.exp(2 * (signal.read_at - now) / _WINDOW_SECONDS)
    steady = not chatters or (now - read_since >= _STEADY_SECONDS and not (unlocks and share > _MOSTLY))
    believed = read if steady else signal.believed and not unlocks
    signal = replace(
        signal, read=read, read_since=read_since, read_at=now, share=share, changes=changes, chatters=chatters
    )
    if believed:
        return replace(signal, believed=True, active_at=now, stuck_at=min(signal.stuck_at, now + STUCK_SECONDS))
    rested = now - signal.active_at >= (_REST_IN_CHATTER_SECONDS if chatters else _REST_SECONDS)
    return replace(signal, believed=False, stuck_at=math.inf if rested else signal.stuck_at)


def sifted(signals: Mapping[str, Signal], unread: Collection[str]) -> Inputs:
    """An input that cannot be read keeps its value, except that a dead exit button does not hold the door."""
    values = {name: signal.believed for name, signal in signals.items()}
    return Inputs(**values | ({"exit": False} if "exit" in unread else {}))


def alarms(signals: Mapping[str, Signal], now: float) -> frozenset[str]:
    """A stuck exit goes on holding the door: it may be a fire alarm's contact, or somebody's only way out."""
    stuck = "exit" in signals and now >= signals["exit"].stuck_at
    return frozenset([f"{name}_chatters" for name in signals if signals[name].chatters] + ["exit_stuck"] * stuck)
