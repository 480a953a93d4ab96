"""The door's state machine: a pure function of its inputs and the time."""

import math
from dataclasses import dataclass, field, replace

_LATCH_SECONDS = 1.0  # a door that was being pulled as the lock closed has not been forced
STUCK_SECONDS = 30.0


@dataclass(frozen=True)
class Inputs:
    exit: bool = False  # the button is pressed
    contact: bool = False  # the door is open
    tamper: bool = False


@dataclass(frozen=True)
class Timing:
    open_seconds: float
    held_seconds: float


@dataclass(frozen=True)
class Door:
    unlocked_until: float = -math.inf
    pressed_since: float | None = None
    open_since: float | None = None
    alarms: frozenset[str] = field(default_factory=frozenset)  # forced, held_open, tamper, exit_stuck
    for_next: bool = False  # the pulse is for the next person too, so it outlasts the door's shutting

    def unlocked(self, now: float) -> bool:
        return now < self.unlocked_until


def as_found(door: Door, now: float, inputs: Inputs) -> Door:
    """A door that stands open when its contact is first read has not been forced."""
    return replace(door, open_since=now) if inputs.contact and door.open_since is None else door


def step(door: Door, now: float, inputs: Inputs, granted: bool, timing: Timing) -> Door:
    """No alarm and no rule is an input to unlocking: the exit button always releases the lock."""
    until = door.unlocked_until
    was_open = door.open_since is not None
    just_shut = was_open and not inputs.contact
    if just_shut and not door.for_next:
        until = min(until, now)  # it has shut behind somebody, so nobody follows them
    if granted or inputs.exit:
        until = now + timing.open_seconds
    just_pressed = inputs.exit and door.pressed_since is None
    follows = (granted or just_pressed) if was_open else (granted and door.unlocked(now))
    for_next = now < until and not just_shut and (follows or (door.for_next and door.unlocked(now)))
    pressed_since = _since(door.pressed_since, inputs.exit, now)
    open_since = _since(door.open_since, inputs.contact, now)
    just_opened = inputs.contact and not was_open
    alarms = {
        "forced": inputs.contact and ("forced" in door.alarms or (just_opened and now > until + _LATCH_SECONDS)),
        "held_open": open_since is not None and now - open_since > timing.held_seconds,
        "tamper": inputs.tamper,
        "exit_stuck": pressed_since is not None and now - pressed_since > STUCK_SECONDS,
    }
    raised = frozenset(name for name, holds in alarms.items() if holds)
    return Door(until, pressed_since, open_since, raised, for_next)


def _since(start: float | None, active: bool, now: float) -> float | None:
    return None if not active else now if start is None else start
