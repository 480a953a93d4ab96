"""The support file. A part that cannot be gathered says why, and the others are still there."""

import json
import os
import zipfile
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.system.files import replacing
from edgeiris_device.cli.support import health, logs
from edgeiris_device.cli.support.configuration import describe_config
from edgeiris_device.cli.support.machine import describe_machine
from edgeiris_device.cli.support.redaction import redacted


def save_support_file(named: Path, home: Home, key_file: Path | None, config_file: Path) -> Path:
    """`named` is a new file, or a folder for one."""
    path = _destination(named)
    parts: dict[str, Callable[[], object]] = {
        "versions.json": lambda: describe_machine(home),
        "config.json": lambda: describe_config(config_file),
        "status.json": lambda: health.describe_status(home),
        "journal.txt": lambda: logs.read_journal(logs.SERVICES),
        "kernel.txt": lambda: logs.read_journal(logs.KERNEL),
        "events.txt": lambda: health.latest_events(home, key_file),
        "doctor.txt": lambda: health.doctors_findings(home, key_file),
    }
    with replacing(path, 0o644) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, gather in parts.items():
            try:
                content = gather()
            except Exception as error:  # this file is wanted most when things fail in ways that nobody foresaw
                content = f"not gathered: {type(error).__name__}: {redacted(error)}"
            is_json = name.endswith(".json")
            archive.writestr(name, json.dumps(content, indent=1, ensure_ascii=False) if is_json else str(content))
    return path


def _destination(named: Path) -> Path:
    path = named.absolute()
    if named == Path() or os.path.isdir(named):  # a current folder that may not be entered is still a folder
        path /= f"edgeiris-support-{datetime.now(timezone.utc):%Y%m%d-%H%M%S}.zip"
    try:
        refuse_other_content(path)
        writable = os.access(path.parent, os.R_OK | os.W_OK | os.X_OK)
    except PermissionError:
        writable = False
    if not writable:
        raise EdgeIrisError(
            f"{path.parent}: this command cannot write there (on an installed terminal it runs as the edgeiris user, "
            "also under sudo); name another folder, as in edgeiris support /tmp"
        )
    return path
