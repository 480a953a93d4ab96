"""A kiosk's view of the site's devices: how each is, and which have gone silent."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from edgeiris.errors import StorageError
from edgeiris.storage.audit import AuditLog
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.daemon.status import DoorStatus, Link, Problem, Status
from edgeiris_device.fleet.doors import register
from edgeiris_device.fleet.doors.messages import sealed
from edgeiris_device.fleet.doors.problems import problems_of
from edgeiris_device.fleet.doors.register import Contact
from edgeiris_device.fleet.doors.settings import retire_lockdown_orders
from edgeiris_device.fleet.doors.state import Holdings, State, own_condition
from edgeiris_device.fleet.logs.problems import log_problems
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.reports import HEALTH_SECONDS, PlainHealth
from edgeiris_device.fleet.trust import envelope

OLD_ACCESS_LIST = (
    "the broker drops the doors' states, logs, settings and commands; run edgeiris fleet broker again, and restart it"
)
_log = logging.getLogger(__name__)
# Silence is counted in the rounds of calls that came back from the broker, so that no trouble of its own, or of this
# kiosk's, is laid at the doors.
_ROUNDS = 4  # within the config's patience
_OFFLINE_ROUNDS = 2
_REFRESH_SECONDS = 1.0  # while nothing is heard
_SAVE_SECONDS = 60.0  # for the time of a contact
_RESAVE_SECONDS = 3600.0  # for a state that has not changed, which a stick may take to another kiosk
_STALE_SECONDS = 30.0
_PLAIN_SECONDS = 1.5 * HEALTH_SECONDS
_STICK_PATIENCE = FleetConfig().patience
_NOTHING = Holdings(distrusted=0, records=0, restrictions="", edits="")


@dataclass(frozen=True)
class View:
    doors: tuple[DoorStatus, ...] = ()
    problems: tuple[Problem, ...] = ()  # of other devices
    faults: dict[str, str] = field(default_factory=dict)  # of hearing them
    made: float = 0.0  # by the monotonic clock


@dataclass
class _Device:
    contact: Contact
    stored: State | None = None
    live: tuple[State, bytes] | None = None
    health: PlainHealth | None = None
    changes: dict[str, Any] = field(default_factory=dict)  # to the contact, unsaved
    missed: int = 0  # rounds
    excused_until: float = 0.0  # plain health comes at its own pace
    heard: bool = False  # on this connection
    gone: bool = False

    @property
    def state(self) -> State | None:
        return self.live[0] if self.live else self.stored

    @property
    def now(self) -> Contact:
        return replace(self.contact, **self.changes)

    def hear(self) -> None:
        self.changes["last"] = time.time()
        self.missed, self.heard, self.gone = 0, True, False


class Watch:
    """The sync's thread feeds it, and any may ask for the `view`.

    One that is `unheard` serves a command that has no daemon to ask, and leaves the doors on the broker as they were.
    """

    def __init__(self, ledger: Ledger, config: FleetConfig, unheard: bool = False) -> None:
        self.round_seconds = config.silent_seconds / _ROUNDS
        self.topics_dropped = False
        self._ledger, self._config = ledger, config
        self._has_broker = bool(config.broker) or unheard
        self._devices: dict[str, _Device] = {}
        self._log_problems: dict[str, str] = {}
        self._view = View()
        self._connected = False
        self._round_at = time.monotonic()  # when one last came back
        self._counted_at = -math.inf
        self._refresh_at = 0.0
        self._save_at = 0.0
        self._load()

    def view(self) -> View:
        """A thread that is stuck leaves no door online."""
        view = self._view
        if time.monotonic() - view.made < _STALE_SECONDS:
            return view
        doors = (replace(own, link="unknown") if own.link == "online" else own for own in view.doors)
        return replace(view, doors=tuple(doors))

    def hear_state(self, key: str, state: State, wire: bytes) -> None:
        """One that is known to be new."""
        if device := self._device(key):
            device.hear()
            device.live = state, wire
            device.changes |= {"by_broker": True, "earlier_release": False}

    def hear_health(self, key: str, health: PlainHealth, live: bool) -> None:
        """It is not signed, so it shows that a device is alive only where nothing better can come."""
        if not (device := self._device(key)):
            return
        if not health.online:
            device.gone, device.excused_until, self._save_at = True, 0.0, 0.0
            device.changes |= {} if device.state else {"by_broker": True}
            return
        is_new = bool(live and (not device.health or health.time > device.health.time))
        device.health = health
        if device.state and health.time <= device.state.made:
            return
        device.changes["by_broker"] = True
        if earlier := health.version is None:
            device.live = device.stored = None
        if earlier or not device.state:
            device.changes["earlier_release"] = earlier
        if is_new and (earlier or self.topics_dropped):
            device.hear()
            device.excused_until = time.monotonic() + _PLAIN_SECONDS

    def hear_round(self, topics_dropped: bool) -> None:
        now = self._round_at = time.monotonic()
        for device in () if self._connected else self._devices.values():
            if (topics_dropped or device.now.earlier_release) and not device.gone:
                device.excused_until = now + _PLAIN_SECONDS
        self._connected, self.topics_dropped, self._refresh_at = True, topics_dropped, 0.0
        if now - self._counted_at > self.round_seconds / 2:
            self._counted_at = now
            for device in self._devices.values():
                device.missed = device.missed + (now >= device.excused_until) if device.now.by_broker else 0

    def lose_broker(self) -> None:
        if self._connected:
            self._connected, self._refresh_at, self._save_at = False, 0.0, 0.0
            for device in self._devices.values():
                device.heard = device.gone = False

    def refresh(self, status: Status | None, broker_problem: str = "") -> None:
        """If it is time to. With no daemon's `status`, it only reads what is stored."""
        if time.monotonic() < self._refresh_at:
            return
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        self._load()
        if status:
            self._note_own(status)
        doors = sorted(map(self._status, self._devices), key=lambda door: door.name.casefold())
        if status:
            with suppress(StorageError):  # the page goes on, and so do revocations
                self._save(doors)
        faults = {"topics": OLD_ACCESS_LIST} if self.topics_dropped else {}
        if self._config.broker and time.monotonic() - self._round_at > self._config.silent_seconds:
            faults = {"broker": f"no door can be heard, as the broker is not: {broker_problem or 'it does not answer'}"}
        problems: list[Problem] = []
        for door in (own for own in doors if own.id != self._ledger.member.id):
            problems += problems_of(door.name, door.faults, door.alarms, sends_log=not door.earlier_release)
        self._view = View(tuple(doors), tuple(problems), faults, time.monotonic())

    def _device(self, key: str) -> _Device | None:
        self._refresh_at = 0.0
        if key not in self._devices and key in self._ledger.member.roster.devices:
            self._load()
        return None if key == self._ledger.member.id else self._devices.get(key)

    def _load(self) -> None:
        """An import in another process stores states too."""
        database, member = self._ledger.database, self._ledger.member
        contacts, known = register.contacts(database), self._devices
        self._log_problems = log_problems(database)
        self._devices = {}
        for key in member.roster.devices:
            contact = contacts.get(key) or Contact(time.time())
            device = known.get(key) or _Device(replace(contact, state=""), missed=(_ROUNDS + 1) * contact.silent)
            if contact.state != device.contact.state:
                device.stored = register.stored_state(database, member, key)
                device.live = device.live if self._link(key, device) == "online" else None
            device.contact = contact
            device.changes |= {} if key in contacts else {"since": contact.since}
            self._devices[key] = device

    def _note_own(self, status: Status) -> None:
        member = self._ledger.member
        if device := self._devices.get(member.id):
            condition = own_condition(self._ledger, status, _NOTHING)
            if not device.live or (device.live[0].condition, device.live[0].door) != (condition, status.door):
                state = State(condition=condition, door=status.door, made=time.time(), record=0)
                device.live = state, sealed(member, envelope.STATE, state)

    def _save(self, doors: list[DoorStatus]) -> None:
        database, member = self._ledger.database, self._ledger.member
        if routine := time.monotonic() >= self._save_at:
            self._save_at = time.monotonic() + _SAVE_SECONDS
        due = []
        for door in doors:
            device = self._devices[door.id]
            device.changes["silent"] = door.link == "silent"
            wire = _unsaved_state(device)
            contact = device.now if routine else replace(device.now, last=device.contact.last)
            if wire is not None or contact != device.contact or "since" in device.changes:
                due.append((door, device, wire))
        if not due:
            return
        with database.writing():
            for door, device, wire in due:
                register.note(database, door.id, wire, **device.changes)
                if device.now.silent != device.contact.silent:
                    AuditLog(database).append("door_silent" if device.now.silent else "door_heard", device=door.id)
                    _log.warning("%s %s", door.name, "has gone silent" if device.now.silent else "is heard again")
                if wire and device.live:
                    retire_lockdown_orders(database, member, door.id, device.live[0])
        contacts = register.contacts(database)
        for door, device, wire in due:
            device.contact, device.changes = contacts[door.id], {}
            device.stored = device.state if wire else device.stored

    def _link(self, key: str, device: _Device) -> Link:
        contact, state = device.now, device.state
        if key == self._ledger.member.id:
            return "online" if device.live else "unknown"
        if not (contact.by_broker and self._has_broker):
            patience = state and not state.condition.by_broker and state.condition.patience
            if abs(time.time() - (contact.last or contact.since)) > (patience or _STICK_PATIENCE):
                return "silent"
            return "stick" if contact.last else "never"
        if device.missed > _ROUNDS:
            return "silent"
        if not self._connected or time.monotonic() - self._round_at > _OFFLINE_ROUNDS * self.round_seconds:
            return "unknown"
        if device.gone or device.missed > _OFFLINE_ROUNDS:
            return "offline"
        return "online" if device.heard else "unknown"

    def _status(self, key: str) -> DoorStatus:
        device, listed = self._devices[key], self._ledger.member.roster.devices[key]
        contact = device.now
        door = DoorStatus(key, listed.name, listed.role, listed.role == "door", self._link(key, device), contact.last)
        door = replace(door, earlier_release=contact.earlier_release)
        if device.state:
            door = _with_state(door, device.state)
        if device.health and (not device.state or (self.topics_dropped and device.health.time > device.state.made)):
            door = _with_health(door, device.health)
        if door.link == "silent" and not door.is_door:  # a spare desk may well be switched off
            door = replace(door, link="offline")
        faults = {"log": self._log_problems[key]} if key in self._log_problems else {}
        if door.link == "silent":
            by_broker = contact.by_broker and self._has_broker
            advice = "check its power and its network" if by_broker else "run fleet export there, and import the file"
            faults = {"silent": f"not heard from {_since(contact.last)}; {advice}"} | faults
        return replace(door, faults={**faults, **(door.faults if door.is_door or door.link == "online" else {})})


def _unsaved_state(device: _Device) -> bytes | None:
    """Empty where the stored one is of a release that the device no longer runs."""
    if not device.live:
        return b"" if device.contact.state and device.now.earlier_release else None
    (state, wire), stored = device.live, device.stored
    same = stored and stored.condition == state.condition and abs(state.made - stored.made) < _RESAVE_SECONDS
    return None if same else wire


def _with_state(door: DoorStatus, state: State) -> DoorStatus:
    said = state.condition
    return replace(
        door,
        is_door=door.is_door or said.has_door,
        version=said.version,
        door=state.door,
        lockdown=any(said.lockdowns.values()),
        nobody_enters=said.nobody_enters,
        faults=said.faults,
        alarms=said.alarms,
        groups=said.groups,
    )


def _with_health(door: DoorStatus, health: PlainHealth) -> DoorStatus:
    return replace(
        door,
        is_door=door.is_door or health.door != "none",
        version=health.version,
        door=health.door,
        lockdown=health.lockdown,
        nobody_enters=None,
        faults=dict.fromkeys(health.faults, "it gives no cause; run edgeiris status there"),
        alarms=health.alarms,
    )


def _since(last: float | None) -> str:
    return "yet" if last is None else f"for {_duration(abs(time.time() - last))}"


def _duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds)} s"
