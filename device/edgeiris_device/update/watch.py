"""Judge a new release by its daemon, against how the old one was doing."""

import math
from collections.abc import Mapping
from time import monotonic, sleep
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris_device.daemon.control import ask
from edgeiris_device.update import system
from edgeiris_device.update.releases import Releases, UpdateError

Status = Mapping[str, Any]  # as JSON, since the daemon is of another release
STEADY_SECONDS = 40  # longer than the watchdog takes to end a daemon that hangs
_LOOK_SECONDS = 2
_FRAME_SECONDS = 10  # without one, the camera has stopped
_LOAD_SECONDS = 120
_OUTSIDE = {"backup", "webhook"}  # faults that come of a stick or a server, whatever the release
_CRASH_LOOP = 3  # restarts


def once_loaded(releases: Releases) -> Status | None:
    """How the daemon is doing. None if it has not loaded, even given time."""
    deadline = monotonic() + _LOAD_SECONDS
    while not ((status := _status(releases)) and status.get("backend")):
        if monotonic() > deadline:
            return None
        sleep(_LOOK_SECONDS)
    return status


def await_health(releases: Releases, before: Status | None, within: int) -> None:
    """Returns once one run of the daemon has been healthy for `STEADY_SECONDS`. Raises with why it was not."""
    began = well_since = monotonic()
    runs: set[str] = set()
    frames, frame_at = 0, -math.inf
    problem = "it did not start"
    while (now := monotonic()) - began <= within:
        status = _status(releases)
        if (run := system.shown(system.DAEMON, "InvocationID")) and run not in runs:
            problem = "it restarted" if runs else problem
            runs.add(run)
            well_since = now
        if len(runs) > _CRASH_LOOP:
            raise UpdateError("its daemon kept ending; see journalctl -u edgeiris")
        if status and (count := status.get("frames")) and count != frames:
            frames, frame_at = count, now
        if found := _problem(status, before, now - frame_at < _FRAME_SECONDS):
            problem, well_since = found, now
        elif now - well_since >= STEADY_SECONDS:
            return
        sleep(_LOOK_SECONDS)
    raise UpdateError(f"it was not healthy for {STEADY_SECONDS} s on end within {within} s: {problem}")


def _problem(status: Status | None, before: Status | None, takes_frames: bool) -> str | None:
    if not status:
        return "its daemon did not answer"
    faults = status.get("faults", {})
    if not status.get("backend") or "recognition" in faults:
        return f"recognition: {faults.get('recognition', 'nothing is loaded')}"
    if not before:
        return None
    if new := sorted(faults.keys() - before["faults"].keys() - _OUTSIDE):
        return f"{new[0]}: {faults[new[0]]}"
    if before["frames"] and "camera" not in before["faults"] and not takes_frames:
        return "it took no frames"
    if "classic_fallback" in {*status.get("alarms", ())} - {*before["alarms"]}:
        return "its networks did not run"
    if _connected(before) and not _connected(status):
        return "it did not reach the broker"
    return None


def _connected(status: Status) -> bool:
    return bool((status.get("fleet") or {}).get("connected"))


def _status(releases: Releases) -> Status | None:
    try:
        return ask(releases.home, "status")
    except EdgeIrisError:
        return None
