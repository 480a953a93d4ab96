"""The journal's latest lines, boot by boot."""

import json
import subprocess
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from edgeiris_device.cli.support.redaction import redacted

SERVICES = ("--unit=edgeiris*", "--lines=2000")
KERNEL = ("--dmesg", "--priority=warning", "--lines=300")
_BOOTS = 5  # each has its own share, so that a flood in this one does not push out why the last one ended
_SECONDS = 30


def read_journal(selection: tuple[str, ...]) -> str:
    lines = []
    for boot in range(1 - _BOOTS, 1):
        command = ["journalctl", f"--boot={boot}", *selection, "--output=json", "--output-fields=MESSAGE,_SYSTEMD_UNIT"]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            lines.append(f"-- boot {boot}: journalctl did not answer in {_SECONDS} s")
            continue
        if entries := [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]:
            lines += [f"-- boot {boot}", *(line for entry in entries for line in _lines(entry))]
        elif not boot:
            lines.append(f"-- boot 0: nothing to read, or not in the systemd-journal group. {redacted(done.stderr)}")
    return "\n".join(lines) + "\n"


def _lines(entry: dict[str, Any]) -> Iterator[str]:
    """journalctl gives a message that is not plain text as a list of bytes, and one of over 4 KiB as null."""
    message = entry.get("MESSAGE") or "…"
    if isinstance(message, list) and all(isinstance(own, int) for own in message):
        message = bytes(message).decode(errors="replace")
    when = datetime.fromtimestamp(int(entry["__REALTIME_TIMESTAMP"]) / 1e6, timezone.utc)
    unit = redacted(entry.get("_SYSTEMD_UNIT", "").replace("init.scope", "systemd"))
    for line in str(message).splitlines()[:10]:
        yield f"{when.isoformat(timespec='milliseconds')} {unit and f'{unit}: '}{redacted(line)}"
