"""The rest of a site, on this machine: a kiosk's daemon and a real Mosquitto."""

import json
import subprocess
import sys

from tests.device.fleet.rig import Mosquitto, free_port
from tests.image.board import BROKER, run

BROKER_NAME = "broker.test"
KIOSK = """
[camera]
type = "command"
command = ["sleep", "100000"]
[model]
backend = "cpu"
[web]
port = 0
[fleet]
broker = "127.0.0.1"
port = {port}
"""


class Desk:
    def __init__(self, folder):
        self.folder, self.home, self.port = folder, folder / "kiosk", free_port()
        self.authority = "--authority", folder / "authority"
        self("fleet", "init", "--name", "Front desk", *self.authority)
        hosts = "--host", BROKER, "--host", BROKER_NAME, "--host", "127.0.0.1"
        self("fleet", "broker", folder / "broker", *hosts, "--port", self.port, *self.authority)
        self.broker = Mosquitto(folder / "broker", self.port)
        self.broker.confine()
        (folder / "kiosk.toml").write_text(KIOSK.format(port=self.port))
        self._log = (folder / "desk.log").open("a")
        self.broker.start()
        command = self._command("run", "--config", folder / "kiosk.toml")
        self._daemon = subprocess.Popen(command, stdout=self._log, stderr=self._log)

    def __call__(self, *arguments):
        """What the command prints, as objects."""
        return [json.loads(line) for line in run(*self._command(*arguments), "--json").splitlines()]

    def agrees(self, *arguments):
        return subprocess.run(self._command(*arguments)).returncode == 0

    def invitation(self, door_config):
        (self.folder / "door.toml").write_text(door_config)
        file = self.folder / "edgeiris.toml"
        where = "--host", BROKER, "--port", self.port
        self("fleet", "invite", file, *where, "--config", self.folder / "door.toml", *self.authority)
        return file

    def close(self):
        self._daemon.terminate()
        self._daemon.wait()
        self.broker.stop()
        self._log.close()

    def _command(self, *arguments):
        return [sys.executable, "-m", "edgeiris_device", "--home", str(self.home), *map(str, arguments)]
