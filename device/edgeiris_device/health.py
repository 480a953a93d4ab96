"""What is wrong with a part, as a frozen value, and the events that lie between two such values."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

MOST_WAITING = 10_000  # events that are kept in memory while nothing can be written
_REMEMBERED = 256  # changes in one part's history


@dataclass(frozen=True, eq=False)
class Event:
    """Something for the audit log. Two events are the same only if they are one object."""

    name: str
    fields: Mapping[str, object] = field(default_factory=dict)
    happened: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Health:
    """A part replaces its own health whole, so any thread can read it without a lock."""

    faults: Mapping[str, str] = field(default_factory=dict)  # the name of each thing that fails, and why
    alarms: frozenset[str] = frozenset()
    history: tuple[Event, ...] = ()  # the latest changes, so that a fault between two readings is not lost
    barring: frozenset[str] = frozenset()  # the faults of the kind that keeps everybody out

    @classmethod
    def of(cls, part: str, problem: object | None, barring: bool = False) -> Health:
        """The health of one part, which is well if there is no problem."""
        return cls({part: str(problem)}, barring=frozenset([part] * barring)) if problem else cls()

    def then(self, new: Health) -> Health:
        """The new faults and alarms, with the change added to this history."""
        if (new.faults, new.alarms, new.barring) == (self.faults, self.alarms, self.barring):
            return self
        return replace(new, history=(*self.history, *_difference(self, new))[-_REMEMBERED:])

    def __or__(self, other: Health) -> Health:
        """Both together. Where both name one part, the left one's reason is given, unless only the other bars entry."""
        graver = {part: other.faults[part] for part in other.barring - self.barring}
        faults = {**other.faults, **self.faults, **graver}
        return Health(faults, self.alarms | other.alarms, self.history + other.history, self.barring | other.barring)


def changes(before: Health, after: Health) -> list[Event]:
    """Every fault and alarm that began or ended between two readings, in order."""
    known = set(before.history)
    events = []
    state = before
    for event in sorted((event for event in after.history if event not in known), key=lambda event: event.happened):
        following = _applied(state, event)
        if _difference(state, following):
            events.append(event)
        state = following
    return events + _difference(state, after)


def drain(waiting: deque[Event]) -> list[Event]:
    """Take the events that another thread has left so far."""
    return [waiting.popleft() for _ in range(len(waiting))]


def _difference(before: Health, after: Health) -> list[Event]:
    return [
        *(Event("recovered", {"part": part}) for part in _missing(before.faults, after.faults)),
        *(Event("alarm_cleared", {"alarm": name}) for name in _missing(before.alarms, after.alarms)),
        *(Event("fault", {"part": p, "reason": after.faults[p]}) for p in _missing(after.faults, before.faults)),
        *(Event("alarm", {"alarm": name}) for name in _missing(after.alarms, before.alarms)),
    ]


def _missing(names: Iterable[str], others: Iterable[str]) -> list[str]:
    return sorted(set(names).difference(others))


def _applied(health: Health, event: Event) -> Health:
    name = str(event.fields.get("part") or event.fields["alarm"])
    if event.name == "fault":
        return health | Health.of(name, event.fields["reason"])
    if event.name == "recovered":
        return Health({part: reason for part, reason in health.faults.items() if part != name}, health.alarms)
    return Health(health.faults, health.alarms | {name} if event.name == "alarm" else health.alarms - {name})
