"""What a running terminal says about itself. This file imports nothing of ours, so that any folder can read it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class DeviceStatus:
    """Another device of the fleet, as the broker last heard from it."""

    online: bool
    problems: tuple[str, ...] = ()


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

    @classmethod
    def from_json(cls, said: Mapping[str, Any]) -> FleetStatus:
        devices = {key: DeviceStatus(own["online"], tuple(own["problems"])) for key, own in said["devices"].items()}
        waiting = None if said.get("waiting") is None else tuple(WaitingDevice(**own) for own in said["waiting"])
        return cls(**_known(cls, {**said, "devices": devices, "waiting": waiting}))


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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, said: Mapping[str, Any]) -> Status:
        fleet = FleetStatus.from_json(said["fleet"]) if said.get("fleet") else None
        lockout = LockoutStatus(**said["lockout"]) if said.get("lockout") else None
        upgrade = UpgradeStatus(**said["upgrade"]) if said.get("upgrade") else None
        names = {key: tuple(said.get(key, ())) for key in ("alarms", "barring")}
        return cls(**_known(cls, {**said, **names, "fleet": fleet, "lockout": lockout, "upgrade": upgrade}))


def _known(kind: type[Status | FleetStatus], said: Mapping[str, Any]) -> dict[str, Any]:
    """During an upgrade, the daemon that answers may be of another release."""
    return {own.name: said[own.name] for own in fields(kind) if own.name in said}
