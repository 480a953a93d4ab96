"""The daemon's status, doctor's findings, and the latest audit records without whoever they are about."""

import json
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.keys import named_key_file
from edgeiris.system.children import python_environment
from edgeiris_device.cli.support.redaction import redacted, redacted_fields
from edgeiris_device.daemon.control import ask_status
from edgeiris_device.transfer.audit_export import readable

_DOCTOR_SECONDS = 180
_MOST_FINDINGS = 200
_RECORDS = 1000
_FIELDS = ("event", "decision", "reason", "advice", "score", "threshold", "frames", "part", "alarm")


def describe_status(home: Home) -> object:
    return redacted_fields(ask_status(home.folder).to_json())


def doctors_findings(home: Home, key_file: Path | None) -> str:
    """What it found before a crash, or before its time ran out, is kept."""
    paths = [path.absolute() for path in (home.folder, named_key_file(key_file)) if path]
    command = [sys.executable, "-m", "edgeiris_device.cli.support.examination", *map(str, paths)]
    try:
        done = subprocess.run(command, capture_output=True, env=python_environment(), cwd="/", timeout=_DOCTOR_SECONDS)
        printed, ending = done.stdout, []
        if done.returncode:
            last_words = map(redacted, done.stderr.decode(errors="replace").splitlines()[-40:])
            ending = [f"the checks ended with code {done.returncode}", *last_words]
    except subprocess.TimeoutExpired as error:
        printed, ending = error.stdout or b"", [f"the checks were stopped after {_DOCTOR_SECONDS} s"]
    findings = [json.loads(line) for line in printed.splitlines() if line.startswith(b'{"part"')][:_MOST_FINDINGS]
    lines = [f"{own['state']:5}{redacted_fields(own['part'])!s:15}{redacted(own['detail'])}" for own in findings]
    return "\n".join([*lines, *ending, ""])


def latest_events(home: Home, key_file: Path | None) -> str:
    with closing(Database(home.folder, key_file, create=False, salvaging=True)) as database:
        records = list(islice(AuditLog(database).records(newest_first=True, show_damaged=True), _RECORDS))
    lines = []
    for record in map(readable, reversed(records)):
        fields = (f"{key}={redacted_fields(record[key])}" for key in _FIELDS if record.get(key) is not None)
        lines.append(f"{record['time']} {' '.join(fields)}\n")
    return "".join(lines)
