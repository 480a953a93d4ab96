"""Those of doctor's checks that cannot disturb a door, in a process of their own: HOME [KEY_FILE]."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError
from edgeiris.storage.damage import damage_in
from edgeiris.storage.database import Database
from edgeiris_device.access.site import Site
from edgeiris_device.cli.checks import examine
from edgeiris_device.cli.finding import Finding
from edgeiris_device.cli.site_checks import examine_site
from edgeiris_device.cli.storage_checks import examine_storage
from edgeiris_device.daemon.control import read_status


def examine_gently(home: Home, key_file: Path | None) -> Iterator[Finding]:
    """No hardware is opened, as a daemon may be about to start.

    Beside a daemon no model is loaded either, which could build engines and derive templates.
    """
    with suppress(EdgeIrisError):  # a daemon that does not answer is still there
        if not read_status(home.folder):
            yield from examine(home, key_file, None)
            return
    yield Finding("daemon", "ok", "running, so its status stands for the models and the hardware")
    try:
        with closing(Database(home.folder, key_file, create=False)) as database:
            damage = [Finding("gallery", "fail", problem) for problem in damage_in(database)]
            yield from damage or [Finding("gallery", "ok", "no damage was found")]
            yield from examine_storage(database)
            yield from examine_site(Site(database))
    except EdgeIrisError as error:
        yield Finding("gallery", "fail", str(error))


if __name__ == "__main__":
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # if memory runs out, this ends and not the daemon
    os.nice(10)
    for finding in examine_gently(Home(Path(sys.argv[1])), Path(sys.argv[2]) if sys.argv[2:] else None):
        print(json.dumps(asdict(finding)), flush=True)
