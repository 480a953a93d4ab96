"""A terminal in a temporary root, with a stand-in for systemd and for the daemon that it runs."""

import json
import platform
import runpy
import subprocess
import sys
import zipfile
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from edgeiris.errors import EdgeIrisError
from edgeiris.storage import migrations
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Settings
from edgeiris_device.cli.commands import update as command
from edgeiris_device.daemon.status import FleetStatus, Status
from edgeiris_device.update import gallery, request, system, trial, watch
from edgeiris_device.update.releases import Releases, UpdateError, version_of
from tests.device.fleet.paired import Device

SYSTEMD = Path(__file__).parents[3] / "systemd"
PYTHON = "{}.{}".format(*sys.version_info)


class PowerCut(BaseException):
    pass


@cache
def script(name):
    """One of the files in systemd/, as a module."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SYSTEMD)
        return SimpleNamespace(**runpy.run_path(str(SYSTEMD / name)))


def unpip(run):
    """In place of `subprocess.run`: pip takes a second only to start, and systemd-sysusers needs root."""

    def quick(command, **how):
        if "pip" in command:
            for wheel in Path(command[command.index("--find-links") + 1]).glob("*.whl"):
                zipfile.ZipFile(wheel).extractall(command[command.index("--target") + 1])
        elif command[0] not in ("systemd-sysusers", "sync"):
            return run(command, **how)
        return subprocess.CompletedProcess(command, 0, "", "")

    return quick


def wheels(folder, version, note=""):
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / f"edgeiris-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("edgeiris.py", f"# {note}")
    return folder


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def signed(file, key, version, python=PYTHON, machine=None, note=""):
    script("release.py").sign(
        file, wheels(file.with_suffix(".d"), version, note), key, python, machine or platform.machine()
    )
    return file


def well(seconds, **changes):
    """A healthy daemon's status, so long after it started."""
    fleet = FleetStatus("broker", True, True, 0, "", {})
    return Status(**{"backend": "cpu", "frames": 1 + int(30 * seconds), "fleet": fleet} | changes)


def crashing(seconds):
    raise SystemExit


def adding(sql, vault):
    sql.execute("CREATE TABLE badges (person TEXT)")
    sql.execute("ALTER TABLE people ADD COLUMN colour TEXT GENERATED ALWAYS AS ('') VIRTUAL")


def moving(sql, vault):
    sql.execute("CREATE TABLE suspensions (person TEXT)")
    Settings(sql, vault).put(migrations.OLDEST_READER, migrations.FORMAT)


class Terminal:
    """Release 1.0 is installed and healthy. The others behave as `daemon`, `migration` and `meanwhile` say."""

    def __init__(self, root, patch):
        self.releases, self.root = Releases(root), root
        self.now = self.started = 0.0
        self.runs, self.running, self.unit_is_busy = 0, "1.0", False
        self.old_daemon = well
        self.daemon = well  # seconds since it started -> its status, or None; raises SystemExit to crash
        self.migration = None
        self.meanwhile = None  # is given the gallery once, while the new release has it
        self.steps_left = None  # until the power fails
        self.calls = []
        for module in (watch, trial, request):
            patch.setattr(module, "sleep", self._sleep)
        patch.setattr(watch, "monotonic", lambda: self.now)
        patch.setattr(watch, "ask", self._ask)
        patch.setattr(system, "systemctl", self._systemctl)
        patch.setattr(system, "as_service", self._as_service)
        patch.setattr(system, "run", self._run(system.run))
        patch.setattr(command, "Releases", lambda: self.releases)
        patch.setattr(command, "os", SimpleNamespace(**vars(command.os) | {"geteuid": int, "umask": int}))

    def linked(self):
        links = {name: self.releases.linked(name) for name in ("current", "previous", "trial")}
        return {name: version_of(release) for name, release in links.items() if release}

    @contextmanager
    def gallery(self, version=None):
        """As that release, or the current one, opens it."""
        with self._code_of(version or self.linked()["current"]):
            device = Device(self.releases.home)
            with closing(device.database):
                yield device

    def boot(self):
        self.steps_left, self.running, self.unit_is_busy = None, None, False
        with suppress(UpdateError):
            command._take_step(self.releases, "boot")
        self._start()

    def step(self):
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise PowerCut

    @contextmanager
    def _code_of(self, version):
        with pytest.MonkeyPatch.context() as patch:
            if self.migration and version != "1.0":
                patch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, self.migration))
                patch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
            yield

    def _sleep(self, seconds):
        self.now += seconds

    def _start(self):
        if not self.running:
            self.running, self.started, self.runs = self.linked()["current"], self.now, self.runs + 1
            with self._code_of(self.running), suppress(EdgeIrisError):
                Database(self.releases.home).close()

    def _ask(self, home, action):
        if self.meanwhile and self.running not in (None, "1.0"):
            work, self.meanwhile = self.meanwhile, None
            with self.gallery() as device:
                work(device)
        try:
            status = self.running and (self.old_daemon if self.running == "1.0" else self.daemon)(
                self.now - self.started
            )
        except SystemExit:
            status, self.started, self.runs = None, self.now, self.runs + 1
        if not status:
            raise EdgeIrisError("no daemon is running")
        return json.loads(json.dumps(status.to_json()))

    def _systemctl(self, *arguments):
        self.calls.append(arguments := tuple(own for own in arguments if own not in ("--no-block", "--value")))
        match arguments:
            case "show", "--property=InvocationID", _:
                return f"{self.runs}\n" if self.running else "\n"
            case "show", "--property=ActiveState", unit:
                busy = {system.DAEMON: self.running, "edgeiris-update.service": self.unit_is_busy}.get(unit)
                return "active\n" if busy else "inactive\n"
        self.step()
        match arguments:
            case "stop", system.DAEMON:
                self.running = None
            case "start", system.DAEMON:
                self._start()
            case verb, "edgeiris-update.service":
                self.unit_is_busy = True
                for step in ("try", "finish")[verb == "stop" :]:
                    with suppress(Exception):
                        command._take_step(self.releases, step)
                self.unit_is_busy = False
        return ""

    def _run(self, run):
        def in_process(*arguments):
            if "--activate" not in arguments:
                return run(*arguments)
            script("install.py").activate(arguments[2].parents[1], self.root)

        return in_process

    def _as_service(self, releases, release, *arguments):
        if arguments[0] != "-m":
            if "cannot start" in (release / "edgeiris.py").read_text():
                raise UpdateError("ImportError: no module")
            return ""
        with self._code_of(version_of(release)):
            try:
                return json.dumps(gallery.take(*arguments[2:], releases.home))
            except (EdgeIrisError, OSError) as error:
                raise UpdateError(str(error)) from None
