"""Work out the status afresh from the parts, and hold the latest one for other threads."""

import math
import time
from collections import Counter
from dataclasses import replace

from edgeiris_device.daemon.chores import SiteState
from edgeiris_device.daemon.status import LockoutStatus, Status
from edgeiris_device.daemon.supervisor import Supervisor
from edgeiris_device.daemon.systemd import notify
from edgeiris_device.decision.controller import Decision
from edgeiris_device.health import Event, Health, changes

_STUCK_SECONDS = 5.0
_STUCK = Health.of("recognition", "the loop is stuck", barring=True)
_STARTING = Health.of("recognition", "starting", barring=True)
_RATE_SECONDS = 2.0  # over which frames are counted
_WATCHDOG_SECONDS = 0.5


class Monitor:
    def __init__(self) -> None:
        self._latest = _with(Status(), _STARTING), time.monotonic()
        self._health = Health()
        self._decisions = Counter[str]()
        self._counted = time.monotonic(), 0
        self._frame_rate = 0.0
        self._fed_at = -math.inf

    def status(self) -> Status:
        """Any thread may ask. A stuck loop publishes nothing, so it is the age of the status that shows it."""
        status, published_at = self._latest
        if time.monotonic() - published_at > _STUCK_SECONDS:
            return _with(status, _STUCK)
        return status

    def count(self, decision: Decision) -> None:
        self._decisions[decision.record["reason"] or "granted"] += 1

    def publish(
        self,
        supervisor: Supervisor,
        health: Health,
        site: SiteState,
        lockout: LockoutStatus | None,
        enrolment: str | None,
        look_seconds: float,
    ) -> list[Event]:
        """Returns the faults, alarms and lockouts that began or ended since the last status."""
        now = time.monotonic()
        loaded = supervisor.loaded
        frames = supervisor.camera.frames
        # Nobody enters during a first load, nor early in an upgrade, so the status must not look well.
        # It is no fault to record, though.
        shown = health | Health.of("recognition", supervisor.nobody_enters, barring=True)
        status = Status(
            backend=loaded.recognizer.backend if loaded else None,
            backend_note=loaded.recognizer.runner.note if loaded else "",
            bundle=loaded.recognizer.bundle.id if loaded and loaded.recognizer.bundle else None,
            templates=len(loaded.gallery.templates.index) if loaded else None,
            loading=supervisor.loading,
            upgrade=supervisor.upgrade,
            frames_per_second=round(self._rate(now, frames), 1),
            frames=frames,
            look_ms=round(1000 * look_seconds, 1),
            door=supervisor.outputs.state(),
            own_groups=supervisor.config.door.groups,
            needs_card=supervisor.config.has_door and not supervisor.config.relay,
            lockdown=site.lockdown,
            lockout=lockout,
            alarms=tuple(sorted(health.alarms)),
            nobody_enters=_closed(supervisor, site, enrolment),
            decisions=dict(self._decisions),
            enrolment=enrolment,
            web=supervisor.services.web_address(),
            fleet=supervisor.services.fleet_status(),
            joining=supervisor.services.joining(),
        )
        switched = [Event("lockout" if lockout else "lockout_ended")] * (bool(lockout) != bool(self._latest[0].lockout))
        before = self._health
        meanwhile = before | _STUCK if now - self._latest[1] > _STUCK_SECONDS else before
        self._latest = _with(status, shown), now
        self._health = health
        if now - self._fed_at >= _WATCHDOG_SECONDS and not supervisor.hung:
            self._fed_at = now
            notify("WATCHDOG=1")
        return changes(before, meanwhile) + changes(meanwhile, health) + switched

    def _rate(self, now: float, frames: int) -> float:
        then, frames_then = self._counted
        if now - then >= _RATE_SECONDS:
            self._frame_rate = max(0, frames - frames_then) / (now - then)
            self._counted = now, frames
        return self._frame_rate


def _with(status: Status, health: Health) -> Status:
    """With these faults as well as its own."""
    both = health | Health(status.faults, barring=frozenset(status.barring))
    barring = tuple(sorted(both.barring))
    why = both.faults[barring[0]] if barring else status.nobody_enters
    return replace(status, faults=both.faults, barring=barring, nobody_enters=why)


def _closed(supervisor: Supervisor, site: SiteState, enrolment: str | None) -> str | None:
    """Why a door that has no fault admits nobody."""
    if not supervisor.config.has_door or not supervisor.loaded:
        return None
    causes = {
        "the door is in lockdown": site.lockdown,
        "an enrolment is under way": enrolment,
        "nobody is enrolled": not supervisor.loaded.gallery.templates.count(),
        "the camera is starting": supervisor.camera.live and not supervisor.camera.frames,
    }
    return next((cause for cause, holds in causes.items() if holds), None)
