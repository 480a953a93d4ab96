"""What a running terminal says about itself. This file imports nothing of ours, so that any folder can read it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

# An offline door becomes silent, which is a fault. It is unknown while this kiosk does not hear the broker.
Link = Literal["online", "offline", "silent", "stick", "unknown", "never"]


@dataclass(frozen=True)
class DeviceStatus:
    """Another device of the fleet, as the broker last heard from it."""

    online: bool
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class DoorStatus:
    """A device of the site, as a kiosk sees it. Unless it is online, this is how it was at the last contact."""

    id: str
    name: str
    role: str
    is_door: bool  # a kiosk that drives a lock is one too
    link: Link
    last_contact: float | None = None
    version: str | None = None
    earlier_release: bool = False  # it sends only plain health: it takes no command or setting, and sends no log
    door: str | None = None
    lockdown: bool = False  # its own, or the site's
    nobody_enters: str | None = None
    faults: Mapping[str, str] = field(default_factory=dict)
    alarms: tuple[str, ...] = ()
    groups: tuple[str, ...] | None = None  # that it says it admits


@dataclass(frozen=True)
class Problem:
    device: str | None  # its name; None for one that is in no site
    kind: Literal["fault", "alarm"]
    part: str  # or the alarm's name
    text: str
    sends_log: bool = True  # whether that device's audit records come to this one


@dataclass(frozen=True)
class WaitingDevice:
    """A terminal that asks to join. Only its code is sure: the name and the hardware are what it claims."""

    code: str
    public: str  # its keys, in hex
    name: str | None
    hardware: str
    refused: bool


@dataclass(frozen=True)
class FleetStatus:
    broker: str | None
    connected: bool
    up_to_date: bool
    behind: int | None  # change records that are still to be fetched
    problem: str
    devices: Mapping[str, DeviceStatus]
    waiting: tuple[WaitingDevice, ...] | None = None  # None but on a kiosk that has invited terminals
    reception_problem: str = ""  # why some of them may not be heard
    patience: float | None = None  # the seconds for which this device may be out of touch
    doors: tuple[DoorStatus, ...] = ()  # on a kiosk: every device of the site
    problems: tuple[Problem, ...] = ()  # on a kiosk: those of other devices
    faults: Mapping[str, str] = field(default_factory=dict)  # of the broker, which are not this device's doing

    @classmethod
    def from_json(cls, said: Mapping[str, Any]) -> FleetStatus:
        devices = {key: DeviceStatus(own["online"], tuple(own["problems"])) for key, own in said["devices"].items()}
        waiting = None if said.get("waiting") is None else tuple(WaitingDevice(**own) for own in said["waiting"])
        doors = tuple(DoorStatus(**_known(DoorStatus, _with_tuples(own))) for own in said.get("doors", ()))
        problems = tuple(Problem(**_known(Problem, own)) for own in said.get("problems", ()))
        return cls(
            **_known(cls, {**said, "devices": devices, "waiting": waiting, "doors": doors, "problems": problems})
        )


@dataclass(frozen=True)
class LockoutStatus:
    threshold_rise: float
    seconds_left: float  # unless somebody else is denied meanwhile


@dataclass(frozen=True)
class UpgradeStatus:
    """How far the daemon is with deriving the templates that its model lacks."""

    ready: int  # people
    people: int
    admitting: bool  # those who are ready can enter

    def __str__(self) -> str:
        progress = f"deriving templates, {self.ready:,} of {self.people:,} people are ready"
        return progress if self.admitting else f"{progress}; nobody enters yet"


@dataclass(frozen=True)
class Status:
    backend: str | None = None  # None while no model and gallery are loaded
    backend_note: str = ""
    bundle: str | None = None
    templates: int | None = None
    loading: str | None = None  # what is being done in the background, at the start or for a reload
    upgrade: UpgradeStatus | None = None
    frames_per_second: float = 0.0
    frames: int = 0
    look_ms: float = 0.0
    door: str = "none"
    own_groups: tuple[str, ...] | None = None  # as its config names them
    needs_card: bool = False  # only a panel can open this door
    lockdown: bool = False
    lockout: LockoutStatus | None = None
    alarms: tuple[str, ...] = ()
    faults: Mapping[str, str] = field(default_factory=dict)
    barring: tuple[str, ...] = ()  # the faults of the kind that keeps everybody out
    nobody_enters: str | None = None  # why, be it a fault or not
    decisions: Mapping[str, int] = field(default_factory=dict)  # counted by "granted", or by the reason for refusal
    enrolment: str | None = None  # the stage of one that is under way
    web: str | None = None  # the server's address
    fleet: FleetStatus | None = None
    joining: str | None = None  # this device's code, while it asks to join a site

    @property
    def working(self) -> bool:
        """Recognition runs, and no part has a fault."""
        return bool(self.backend and not self.faults)

    def with_site_faults(self) -> Status:
        """As it is shown. The daemon leaves them out, as an updater takes any new fault for the release's own."""
        if not self.fleet:
            return self
        names = ", ".join(f"{own.device} ({own.part})" for own in self.fleet.problems)
        return replace(self, faults={**self.faults, **self.fleet.faults, **({"doors": names} if names else {})})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, said: Mapping[str, Any]) -> Status:
        fleet = FleetStatus.from_json(said["fleet"]) if said.get("fleet") else None
        lockout = LockoutStatus(**said["lockout"]) if said.get("lockout") else None
        upgrade = UpgradeStatus(**said["upgrade"]) if said.get("upgrade") else None
        return cls(**_known(cls, {**_with_tuples(said), "fleet": fleet, "lockout": lockout, "upgrade": upgrade}))


def _with_tuples(said: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in said.items()}


def _known(kind: type[Status | FleetStatus | DoorStatus | Problem], said: Mapping[str, Any]) -> dict[str, Any]:
    """During an upgrade, the daemon that answers may be of another release."""
    return {own.name: said[own.name] for own in fields(kind) if own.name in said}
