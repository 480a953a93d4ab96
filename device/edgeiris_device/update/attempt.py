"""The latest update or rollback: what was asked, and how it went. The command and the units share it as a file.

It only informs. The links alone say what is still to be done.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields

from edgeiris.system.files import replacing
from edgeiris_device.update.releases import Releases

_FILE = "attempt.json"


@dataclass(frozen=True)
class Attempt:
    """Two releases read it, so a field is never renamed, and each has a default."""

    build: str | None = None  # of the release to try; None for a rollback
    release: str = ""  # the name of the one that is tried, or left
    within: int = 0  # seconds
    by: str = "system"
    key_file: str | None = None
    why: str = "the update was cut short"  # it goes back
    notes: list[str] = field(default_factory=list)  # on what became of the gallery


def read(releases: Releases) -> Attempt:
    with suppress(OSError, ValueError):
        said = json.loads((releases.folder / _FILE).read_bytes())
        return Attempt(**{own.name: said[own.name] for own in fields(Attempt) if own.name in said})
    return Attempt()


def write(releases: Releases, attempt: Attempt) -> None:
    with replacing(releases.folder / _FILE, 0o600) as file:  # the notes may name people
        file.write(json.dumps(asdict(attempt)).encode())
