"""Tell whoever is installing a terminal how far it is, with no login: on its consoles, and on their stick."""

from contextlib import suppress
from pathlib import Path

from edgeiris.system.console import printable
from edgeiris_device.daemon.status import Status
from edgeiris_device.provision.files import put

ON_STICK = "edgeiris-status.txt"
_BANNER = "run/edgeiris.issue"  # /etc/issue.d has a link to it


def progress(configured: bool, status: Status | None) -> str:
    """It names no fault's cause, as anybody can read it."""
    if not configured:
        return "This terminal is not set up. Plug in a stick that holds edgeiris.toml."
    if not status or status.loading:
        return "This terminal is starting."
    if status.joining:
        return f"This terminal asks to join, with the code {status.joining}. Approve that code at the kiosk."
    if status.faults:
        return f"This terminal is set up, and these parts have a fault: {', '.join(sorted(status.faults))}."
    return "This terminal is set up and running."


def show(root: Path, lines: list[str], sticks: list[Path]) -> bool:
    """True if the consoles have something new to show."""
    text = "".join(f"{printable(line)}\n" for line in lines)
    for stick in sticks:
        with suppress(OSError):  # it may be full, locked or gone
            put(stick / ON_STICK, text)
    return put(root / _BANNER, text.replace("\\", "\\\\") + "\n")  # agetty reads a backslash as an escape
