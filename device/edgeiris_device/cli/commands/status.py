"""status. Exits 0 if all is well, 1 with a fault or an alarm or while nobody can enter, and 2 if no daemon runs."""

import json
from argparse import Namespace

from edgeiris.bundle.home import Home
from edgeiris.system.console import printable
from edgeiris_device.daemon.control import ask_status
from edgeiris_device.daemon.status import FleetStatus, LockoutStatus, Status


def status(options: Namespace) -> int:
    state = ask_status(Home.find(options.home).folder).with_site_faults()
    if options.json:
        print(json.dumps(state.to_json()))
    else:
        print("\n".join(f"{name:9}{printable(text)}" for name, text in _rows(state) if text))
    return int(bool(state.faults or state.alarms or state.nobody_enters))


def _rows(state: Status) -> list[tuple[str, str | None]]:
    note = f" ({state.backend_note})" if state.backend_note else ""
    faults = [("fault", f"{part}: {problem}") for part, problem in state.faults.items() if part != "doors"]
    for own in state.fleet.problems if state.fleet else ():
        faults.append((own.kind, f"{own.device}: {own.part}" + f": {own.text}" * (own.kind == "fault")))
    return [
        ("back end", f"{state.backend}{note}" if state.backend else "none"),
        ("gallery", f"{state.templates:,} templates" if state.backend else "not open"),
        ("bundle", state.bundle or "none"),
        ("busy", state.loading),
        ("camera", f"{state.frames_per_second} frames a second; the last look took {state.look_ms} ms"),
        ("door", f"{state.door}, in lockdown" if state.lockdown else state.door),
        ("entry", state.nobody_enters and f"nobody can enter: {state.nobody_enters}"),
        ("lockout", _lockout(state.lockout) if state.lockout else None),
        ("web", state.web),
        ("joining", state.joining and f"approve code {state.joining} at a kiosk"),
        ("fleet", _fleet(state.fleet, bool(state.joining)) if state.fleet else None),
        ("alarms", ", ".join(state.alarms) or "none"),
        *(faults or [("faults", "none")]),
    ]


def _lockout(lockout: LockoutStatus) -> str:
    return f"repeated denials have raised the threshold by {lockout.threshold_rise}, for {lockout.seconds_left:.0f} s"


def _fleet(sync: FleetStatus, joining: bool) -> str:
    if joining:
        return sync.problem or f"asking through {sync.broker}"
    if not sync.connected:
        return sync.problem or "changes come by file"
    waiting = sum(not device.refused for device in sync.waiting or ())
    asking = f"; terminals that wait for approval: {waiting}" * bool(waiting)
    return f"connected to {sync.broker}, {'up to date' if sync.up_to_date else 'catching up'}{asking}"
