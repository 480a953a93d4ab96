"""The other programs that an update runs."""

import compileall
import os
import pwd
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgeiris_device.update.releases import Releases, UpdateError

DAEMON = "edgeiris.service"
UPDATER = "edgeiris-update"  # how the names of its units begin
_LOCK = "edgeiris-lock.service"
_USER = "edgeiris"
_LONGEST_SECONDS = 900  # for any one program, which may be a broken release's


def run(*command: str | Path, **how: Any) -> str:
    """Returns what it printed. Raises with the last line of its complaint."""
    program = Path(command[0]).name
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_LONGEST_SECONDS, **how
        )
    except subprocess.TimeoutExpired:
        raise UpdateError(f"{program} did not end within {_LONGEST_SECONDS} s") from None
    if done.returncode:
        raise UpdateError((done.stderr.strip() or f"{program} ended with {done.returncode}").splitlines()[-1])
    return str(done.stdout)


def systemctl(*arguments: str) -> str:
    return run("systemctl", *arguments)


def shown(unit: str, name: str) -> str:
    """One property of a unit."""
    return systemctl("show", "--value", f"--property={name}", unit).strip()


def is_busy(unit: str) -> bool:
    return shown(unit, "ActiveState") not in ("inactive", "failed")


def activate(releases: Releases, release: Path) -> None:
    """Make it current. Its own installer does so, as only that knows all the files that it has."""
    run(sys.executable, "-I", release / "systemd/install.py", "--activate", "--root", releases.root)
    systemctl("daemon-reload")


def lock_door(release: Path) -> None:
    """For after a release that may not have been able to."""
    if (release / "systemd" / _LOCK).exists():
        with suppress(UpdateError):  # systemd starts nothing while it shuts down
            systemctl("--no-block", "start", _LOCK)


def start_services(release: Path) -> None:
    """Start the daemon, and move the release's other services that are running over to its code."""
    systemctl("--no-block", "start", DAEMON)
    units = sorted(unit.name for unit in release.glob("systemd/*.service"))
    if others := [unit for unit in units if unit != DAEMON and "@" not in unit and not unit.startswith(UPDATER)]:
        systemctl("--no-block", "try-restart", *others)


def as_service(releases: Releases, release: Path, *arguments: str) -> str:
    """Run Python on a release's code, as the daemon's user and with its folders."""
    user = pwd.getpwnam(_USER)
    releases.home.mkdir(mode=0o700, exist_ok=True)
    os.chown(releases.home, user.pw_uid, user.pw_gid)
    environment = {
        "PYTHONPATH": release,
        "HOME": releases.home,
        "EDGEIRIS_HOME": releases.home,
        "EDGEIRIS_TPM": os.environ.get("EDGEIRIS_TPM", "/dev/tpmrm0"),
        "OPENBLAS_NUM_THREADS": "1",
    }
    who = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": os.getgrouplist(_USER, user.pw_gid)}
    return run(sys.executable, "-s", *arguments, env=environment, cwd=release, umask=0o077, **who)


def compile_once(release: Path) -> None:
    """The daemon cannot write bytecode, and without it would compile everything at every start."""
    if not (done := release / "compiled").exists():
        compileall.compile_dir(release, quiet=2, force=True)  # some packages ship files that are not meant to compile
        sync(release)
        done.touch()


def sync(folder: Path) -> None:
    """One wait for the whole file system costs less than one for each of thousands of files."""
    run("sync", "--file-system", folder)
