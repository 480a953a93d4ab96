"""What the display at the door shows. It never says why somebody was refused, but for advice on a poor picture."""

import time
from collections.abc import Callable
from typing import Any

from edgeiris.pipeline.advice import Advice
from edgeiris_device.access.reasons import Reason
from edgeiris_device.daemon.status import Status
from edgeiris_device.decision.controller import Decision, Look
from edgeiris_device.decision.view import View

_SHOWN_SECONDS = 3.0
_ADVICE_SECONDS = 0.7
_UPDATING: dict[str, Any] = {"state": "updating"}
_DENIED: dict[str, Any] = {"state": "denied", "advice": None}


class Display:
    """The loop tells it what happens, and any thread may ask what it shows."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._shown: tuple[float, dict[str, Any]] = 0.0, {}  # until when, and what
        self._advice: tuple[float, Advice] = 0.0, Advice.LOOK
        self._answered: int | None = None  # the last visitor who had a verdict
        self._poor_image = False  # that was the verdict, so advice can still get them in

    def advise(self, view: View, look: Look) -> None:
        """Advice stays up for a moment, so that a blink does not make it flicker."""
        if view.sighting and look.answered:
            self._answered = view.sighting.visitor
        # Eyes that are too far away to tell whose they are, just after a verdict, are those of somebody who leaves.
        leaving = not view.sighting and (self._answered in view.present or self._now() < self._shown[0])
        if (look.answered or leaving) and (not self._poor_image or view.advice is Advice.GOOD):
            self._advice = 0.0, Advice.LOOK
        elif look.held:
            self._advice = self._now() + _ADVICE_SECONDS, Advice.HOLD_STILL
        elif view.advice is not Advice.LOOK:
            self._advice = self._now() + _ADVICE_SECONDS, view.advice

    def show(self, decision: Decision) -> None:
        denied = _UPDATING if decision.record["reason"] == Reason.NOT_READY else _DENIED
        shown = {"state": "granted", "name": decision.name} if decision.granted else denied
        self._poor_image = decision.record["reason"] == Reason.POOR_IMAGE
        self._shown = self._now() + _SHOWN_SECONDS, shown
        self._advice = 0.0, Advice.LOOK

    def now(self, status: Status) -> dict[str, Any]:
        (shown_until, shown), (advised_until, advice) = self._shown, self._advice
        advised = advice.value if self._now() < advised_until else None
        if status.joining:
            return {"state": "joining", "code": status.joining, "problem": status.fleet and status.fleet.problem}
        if status.lockdown and not status.enrolment:  # no advice and no second try would help
            return {"state": "lockdown"}
        if status.upgrade and not status.upgrade.admitting and "templates" not in status.faults:
            return _UPDATING
        if status.barring:
            return {"state": "out_of_service"}
        if status.enrolment:
            return {"state": "enrolment"}
        if self._now() < shown_until and self._poor_image:
            return _DENIED | {"advice": advised}  # for where they stand now, not for where they stood
        if advised:
            return {"state": "looking", "advice": advised}
        if self._now() < shown_until:
            # Every denial looks alike during an upgrade, so that it does not give away who was recognised.
            return _UPDATING if status.upgrade and shown == _DENIED else shown
        return {"state": "ready"}
