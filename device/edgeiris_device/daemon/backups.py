"""A backup each day. It is due while the folder lacks that day's file, so one that was missed is made up."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from glob import escape, glob
from pathlib import Path

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris.system.children import python_environment
from edgeiris_device.access.site import Site
from edgeiris_device.config.backup import BackupConfig

_LOOK_SECONDS = 30.0
_RETRY_SECONDS = 900.0  # after a backup that failed, as each try reads the whole gallery
_MARK = Setting[str | None]("backup-mark", None)  # in each file's name, so that devices can share a folder
_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


class Backups:
    def __init__(self, config: BackupConfig, key_file: Path | None, clock: Callable[[], float] = time.time) -> None:
        self._config, self._key_file, self._clock = config, key_file, clock
        self._child: subprocess.Popen[str] | None = None
        self._failure = "", 0.0  # why, and when

    def step(self, database: Database) -> float:
        now = datetime.fromtimestamp(self._clock(), Site(database).zone())
        day = now.date() - timedelta(days=now.time() < self._config.at)
        if not (mark := database.setting(_MARK)):
            database.set_setting(_MARK, mark := secrets.token_hex(3))
        folder = self._folder()
        if not (file := folder / f"edgeiris-{mark}-{day}.backup").exists():
            self._make(database, file)
            # By name, and none from after today: a clock that was once wrong must not cost the right ones.
            earlier = sorted(own for own in folder.glob(f"edgeiris-{mark}-{_DAY}.backup") if own <= file)
            for old in earlier[: -self._config.keep]:
                old.unlink()
        return _LOOK_SECONDS

    def stop(self) -> None:
        if child := self._child:
            child.terminate()

    def _folder(self) -> Path:
        """It is never made, as it would then land on the terminal's own disk while the stick is out."""
        wanted = self._config.folder
        found = sorted(filter(os.path.isdir, glob(escape(str(wanted)).replace("[*]", "*"))))
        if not found:
            raise EdgeIrisError(f"there is no folder {wanted}; plug the stick in, or make the folder")
        return Path(found[0])

    def _make(self, database: Database, file: Path) -> None:
        problem, failed_at = self._failure
        if not problem or not 0 <= self._clock() - failed_at < _RETRY_SECONDS:
            problem = self._run(database.path.parent, file)
            self._failure = problem, self._clock()
        if problem:
            if file.exists():  # it holds a damaged gallery, and must not count as one of those that are kept
                file.replace(file.with_name(f"{file.name.rsplit('-', 3)[0]}.damaged"))
            raise EdgeIrisError(problem)

    def _run(self, home: Path, file: Path) -> str:
        """In a process of its own, which yields to the door. Returns what went wrong."""
        command = ["nice", "-n", "19", sys.executable, "-m", "edgeiris_device", "backup", f"--home={home}"]
        command += [f"--key-file={self._key_file}"] * bool(self._key_file)
        self._child = subprocess.Popen(
            [*command, "--", str(file)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env=python_environment(),
        )
        said = self._child.communicate()[1].strip().rpartition("\n")[2].removeprefix("edgeiris: ")
        code = self._child.returncode
        return (said or f"the backup ended with code {code}") if code else ""
