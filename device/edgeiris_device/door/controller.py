"""The door's own thread, so that the lock closes and the exit button works whatever else has failed.

The thread waits only for its own hardware. It takes no lock, writes no log and touches no database. Grants come to it
on a queue; its health and its events are left for the loop to collect.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from edgeiris_device.door import noise
from edgeiris_device.door.state import Door, Inputs, Timing, as_found, step
from edgeiris_device.door.wiring import Wiring
from edgeiris_device.hardware.relays.relay import DELIVERY_SECONDS
from edgeiris_device.health import MOST_WAITING, Event, Health, drain

_POLL_SECONDS = 0.025  # with inputs to read
_IDLE_SECONDS = 0.2
_HELD_UP_SECONDS = 0.1  # a step that waited this long for its board is followed by the next at once
_RELOCK_SECONDS = 5.0  # a locked relay is told so again, as a board may have missed it, or been replugged
_CHECK_SECONDS = 0.15  # between looks at whether the relay is still there
_RENEW_SECONDS = 0.5  # a board's timer is restarted this often while the exit button is held
_STUCK_SECONDS = 5.0


@dataclass(frozen=True)
class _Grant:
    record: int
    decided: float
    receipt: SimpleQueue[bool]


@dataclass(frozen=True)
class _Loan:
    """Of the relay's port, between two steps."""

    use: Callable[[], bool]
    receipt: SimpleQueue[bool]


class DoorController:
    def __init__(self, wiring: Wiring, timing: Timing) -> None:
        self.timing = timing  # a reload may replace it
        self._door = Door()
        self._signals: dict[str, noise.Signal] = {}
        self._health = Health()
        self._events: deque[Event] = deque(maxlen=MOST_WAITING)
        self.start(wiring)

    def start(self, wiring: Wiring) -> None:
        """After `close`, go on with other wiring. The pulse and the alarms carry over."""
        self._wiring = wiring
        self._contact_was_read = False
        self._orders: SimpleQueue[_Grant | _Loan | None] = SimpleQueue()
        self._granted = 0
        self._handled = 0
        # Until when the relay knows to stay unlocked; None if it may have missed the last command.
        self._told: float | None = -math.inf if wiring.locked else None
        self._told_at = self._checked_at = self._stepped_at = time.monotonic()
        self._read()
        self._note_health()
        self._thread = threading.Thread(target=self._run, name="edgeiris-door", daemon=True)
        self._thread.start()

    def grant(self, record: int, decided: float) -> SimpleQueue[bool]:
        """Unlock for the audit record with this number, decided at this monotonic time.

        Returns a receipt, on which comes whether the relay took the command.
        """
        self._granted += 1
        self._orders.put(grant := _Grant(record, decided, SimpleQueue()))
        return grant.receipt

    def lend_port(self, use: Callable[[], bool]) -> bool:
        """Call `use`, which must be brief and never raise, while the relay's port is free. The pulse goes on."""
        self._orders.put(loan := _Loan(use, SimpleQueue()))
        with suppress(Empty):
            return loan.receipt.get(timeout=_STUCK_SECONDS)
        return False

    def busy(self) -> bool:
        """A pulse is due or under way."""
        return self._thread.is_alive() and (self._handled < self._granted or self._door.unlocked(time.monotonic()))

    @property
    def stuck(self) -> bool:
        return time.monotonic() - self._stepped_at > _STUCK_SECONDS

    def state(self) -> str:
        door = self._door
        lock = "unknown" if self._told is None else "unlocked" if door.unlocked(time.monotonic()) else "locked"
        return f"{lock}, open" if door.open_since is not None else lock

    def health(self) -> Health:
        return self._health | Health.of("door", "its thread is stuck" if self.stuck else None)

    def take_events(self) -> list[Event]:
        return drain(self._events)

    def close(self) -> None:
        """Lock the door, and let go of the hardware."""
        self._orders.put(None)
        self._thread.join(_STUCK_SECONDS)

    def _run(self) -> None:
        wiring = self._wiring
        orders = self._orders
        usual = poll = _POLL_SECONDS if wiring.names else _IDLE_SECONDS
        try:
            while True:
                left = self._door.unlocked_until - time.monotonic()
                try:
                    if not (order := orders.get(timeout=min(poll, left) if left > 0 else poll)):
                        return
                except Empty:
                    order = None
                began = time.monotonic()
                if isinstance(order, _Loan):
                    wiring.disconnect()
                    order.receipt.put(order.use())
                grant = order if isinstance(order, _Grant) else None
                self._step(grant)
                self._handled += bool(grant)
                self._stepped_at = time.monotonic()
                poll = 0.0 if self._stepped_at - began > _HELD_UP_SECONDS else usual
        finally:
            wiring.close()
            self._note_health()

    def _step(self, grant: _Grant | None) -> None:
        inputs = self._read()
        self._check_relay()
        now = time.monotonic()
        before = self._door
        granted = bool(grant and now - grant.decided < DELIVERY_SECONDS)
        door = step(before, now, inputs, granted, self.timing)
        self._tell(door, now, granted)
        delivered = granted and self._told is not None
        # A relay that comes back must not begin a pulse for somebody who has left.
        self._door = door if delivered else step(before, now, inputs, False, self.timing)
        self._note_health()
        if grant:
            if not delivered:
                self._events.append(Event("undelivered", {"record": grant.record, "to": "relay"}))
            grant.receipt.put(delivered)
        if inputs.exit and before.pressed_since is None:
            self._events.append(Event("exit"))

    def _read(self) -> Inputs:
        wiring = self._wiring
        read, now = wiring.read(), time.monotonic()
        known = self._signals
        self._signals = {name: known[name] for name in wiring.names if name in known} | {
            name: noise.followed(known.get(name), now, getattr(read, name), name in wiring.flickered, name == "exit")
            for name in wiring.names
            if name not in wiring.unread
        }
        inputs = noise.sifted(self._signals, wiring.unread)
        if not self._contact_was_read and "contact" not in wiring.unread:
            self._contact_was_read = True
            self._door = as_found(self._door, now, inputs)
        return inputs

    def _check_relay(self) -> None:
        """A relay that went away may have lost its state, so it is told again until it answers."""
        if self._told is None or time.monotonic() - self._checked_at < _CHECK_SECONDS:
            return
        if not self._wiring.check():
            self._told = None
        self._checked_at = time.monotonic()

    def _note_health(self) -> None:
        alarms = self._door.alarms | noise.alarms(self._signals, time.monotonic())
        self._health = self._health.then(Health(self._wiring.health().faults, alarms))

    def _tell(self, door: Door, now: float, granted: bool) -> None:
        unlocked = door.unlocked(now)
        until = door.unlocked_until if unlocked else -math.inf
        if granted or self._needs_telling(unlocked, until, now):
            taken = self._wiring.drive(until - now if unlocked else None)
            self._told = until if taken else None
            self._told_at = now

    def _needs_telling(self, unlocked: bool, until: float, now: float) -> bool:
        if self._told is None:
            return True
        if unlocked:
            return until - self._told >= min(_RENEW_SECONDS, self.timing.open_seconds / 2)
        return until != self._told or now - self._told_at >= _RELOCK_SECONDS
