"""What the display at the door shows. It never says why somebody was refused, but for advice on a poor picture."""

import time
from typing import Any

from edgeiris.pipeline.advice import Advice
from edgeiris_device.access.reasons import Reason
from edgeiris_device.daemon.status import Status
from edgeiris_device.decision.controller import Decision, Look
from edgeiris_device.decision.view import View

_SHOWN_SECONDS = 3.0
_ADVICE_SECONDS = 0.7
_UPDATING: dict[str, Any] = {"state": "updating"}


class Display:
    """The loop tells it what happens, and any thread may ask what it shows."""

    def __init__(self) -> None:
        self._shown: tuple[float, dict[str, Any]] = 0.0, {}  # until when, and what
        self._advice: tuple[float, Advice] = 0.0, Advice.LOOK

    def advise(self, view: View, look: Look) -> None:
        """Advice stays up for a moment, so that a blink does not make it flicker."""
        if look.answered:
            self._advice = 0.0, Advice.LOOK
        elif look.held:
            self._advice = time.monotonic() + _ADVICE_SECONDS, Advice.HOLD_STILL
        elif view.advice is not Advice.LOOK:
            self._advice = time.monotonic() + _ADVICE_SECONDS, view.advice

    def show(self, decision: Decision) -> None:
        granted = {"state": "granted", "name": decision.name}
        denied = {"state": "denied", "advice": decision.record.get("advice")}
        denied = _UPDATING if decision.record["reason"] == Reason.NOT_READY else denied
        self._shown = time.monotonic() + _SHOWN_SECONDS, granted if decision.granted else denied
        self._advice = 0.0, Advice.LOOK

    def now(self, status: Status) -> dict[str, Any]:
        (shown_until, shown), (advised_until, advice) = self._shown, self._advice
        if status.joining:
            return {"state": "joining", "code": status.joining, "problem": status.fleet and status.fleet.problem}
        if status.upgrade and not status.upgrade.admitting and "templates" not in status.faults:
            return _UPDATING
        if status.barring:
            return {"state": "out_of_service"}
        if status.enrolment:
            return {"state": "enrolment"}
        if time.monotonic() < advised_until:
            return {"state": "looking", "advice": advice.value}
        if time.monotonic() < shown_until:
            # Every denial looks alike during an upgrade, so that it does not give away who was recognised.
            return _UPDATING if status.upgrade and shown == {"state": "denied", "advice": None} else shown
        return {"state": "lockdown" if status.lockdown else "ready"}
