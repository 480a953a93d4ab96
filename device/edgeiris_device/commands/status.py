"""status. Exits 0 if all is well, 1 with a fault or an alarm, and 2 if no daemon runs."""

import json
from argparse import Namespace

from edgeiris.console import printable
from edgeiris.errors import EdgeIrisError
from edgeiris.home import Home
from edgeiris_device.service import read_status


def status(options: Namespace) -> int:
    home = Home.find(options.home).folder
    if not (state := read_status(home)):
        raise EdgeIrisError(f"{home}: no daemon is running there; see systemctl status edgeiris")
    note = f" ({state['backend_note']})" if state["backend_note"] else ""
    rows = [
        ("back end", f"{state['backend']}{note}" if state["backend"] else "none"),
        ("gallery", f"{state['templates']:,} templates" if state["backend"] else "not open"),
        ("bundle", state["bundle"] or "none"),
        ("camera", f"{state['frames_per_second']} frames a second; the last look took {state['look_ms']} ms"),
        ("door", state["door"] + ", in lockdown" * state["lockdown"]),
        ("alarms", ", ".join(state["alarms"]) or "none"),
        *([("fault", f"{part}: {problem}") for part, problem in state["faults"].items()] or [("faults", "none")]),
    ]
    print(json.dumps(state) if options.json else "\n".join(f"{name:9}{printable(text)}" for name, text in rows))
    return int(bool(state["faults"] or state["alarms"]))
