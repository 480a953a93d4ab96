"""Upgrade a site of release 0.2.0 one device at a time, with real daemons of both releases and a real Mosquitto.

python -m tests.peers.mixed_fleet DIR, where DIR holds the source of 0.2.0. It stops at the first thing that is wrong.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import cv2

from edgeiris.synthetic import Capture, draw
from edgeiris_device.daemon.control import read_status
from edgeiris_device.simulation.soak.rig import wait_until
from edgeiris_device.simulation.virtual_relay import VirtualRelay
from tests.device.fleet.rig import Mosquitto, door_config, free_port


class Terminal:
    def __init__(self, folder, old, stack):
        self.folder, self.name, self.daemon = folder, folder.name, None
        self.environment = os.environ | {"PYTHONPATH": f"{old}:{old}/device"}
        folder.mkdir()
        self.relay = stack.enter_context(closing(VirtualRelay(folder / "relay")))
        stack.callback(self.stop)

    def __call__(self, *arguments):
        done = subprocess.run(self._command(*arguments, "--json"), **self._how(), capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def start(self, port):
        (config := self.folder / "door.toml").write_text(door_config(port))
        with (self.folder / "log").open("a") as log:
            self.daemon = subprocess.Popen(self._command("run", "--config", config), **self._how(), stderr=log)

    def stop(self):
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait()

    def upgrade(self):
        self.stop()
        self.environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}

    def _command(self, *arguments):
        return [sys.executable, "-m", "edgeiris_device", *map(str, arguments), "--home", str(self.folder)]

    def _how(self):
        return {"env": self.environment, "cwd": self.folder}


def shown(what, condition):
    assert wait_until(lambda: condition() or time.sleep(2), 120), what
    print(what, flush=True)


def main(old, folder, stack):
    kiosk, north, south, shed = (Terminal(folder / name, old, stack) for name in ("desk", "north", "south", "shed"))
    authority, stick = ("--authority", folder / "authority"), folder / "stick"
    broker = Mosquitto(folder / "broker", port := free_port())
    stack.callback(broker.stop)
    people = [f"person {number}" for number in range(4)]

    def write_broker():
        kiosk("fleet", "broker", broker.folder, "--host", "127.0.0.1", "--port", port, *authority)
        broker.confine()

    def revoke(stage):
        kiosk("access", name := people.pop(), "--suspend")
        for door in (north, south):
            shown(f"{stage}: a suspension reaches {door.name}", lambda door=door: door("access", name)[0]["suspended"])
        return name

    def seen():
        status = read_status(kiosk.folder)
        return (
            {door.name: (door.link, door.earlier_release) for door in status.fleet.doors}
            if status and status.fleet
            else {}
        )

    def sees(**expected):
        shown(f"the desk sees {expected}", lambda: expected.items() <= seen().items())

    def unlock(door):
        return kiosk("doors", "unlock", door.name)[0]["outcome"]

    site = kiosk("fleet", "init", "--name", kiosk.name, *authority)[0]["site"]
    for number, name in enumerate(people):
        cv2.imwrite(str(image := folder / "eye.png"), draw(number, Capture())[0])
        kiosk("enroll", name, image, "--eye", "left")
    for door in (north, south, shed):
        code = door("fleet", "request", request := folder / f"{door.name}.request", "--name", door.name)[0]["code"]
        kiosk("fleet", "admit", request, "--code", code, *authority)
    kiosk("fleet", "export", stick)
    for door in (north, south, shed):
        door("fleet", "import", stick, "--site", site)
    write_broker(), broker.start()
    north.upgrade()
    for terminal in (kiosk, north, south):
        terminal.start(port)
    revoke("only north is upgraded")

    kiosk.upgrade(), kiosk.start(port)
    sees(north=("online", False), south=("online", True))
    shown("the old access list is a fault", lambda: "fleet broker" in kiosk("status")[0]["faults"].get("topics", ""))
    revoke("the desk too, with the old access list")

    write_broker(), broker.stop(), broker.start()
    shown("restarting the broker ends it", lambda: "topics" not in read_status(kiosk.folder).fleet.faults)
    name = revoke("with the new access list")
    shown("north confirms it, and south cannot", lambda: "north" in kiosk("doors", "revocations")[0]["have"])
    assert kiosk("doors", "revocations")[0]["lacking"] == ["shed", "south"]
    shown("north unlocks, and south is refused", lambda: (unlock(north), unlock(south)) == ("done", "refused"))
    assert north.relay.openings and not south.relay.openings

    kiosk("doors", "groups", "south", "none"), kiosk("fleet", "export", stick), shed("fleet", "import", stick)
    shown("a new kiosk's file suspends at an old door", lambda: shed("access", name)[0]["suspended"])
    shed("fleet", "export", stick), kiosk("fleet", "import", stick)
    sees(shed=("stick", True))

    south.upgrade(), south.start(port)
    sees(south=("online", False))
    shown("south takes the groups that waited", lambda: kiosk("doors", "groups", "south")[0]["groups"] == [])
    revoke("south too")
    shown(
        "both confirm each",
        lambda: all(own["have"][-2:] == ["north", "south"] for own in kiosk("doors", "revocations")),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as opened:
        try:
            main(Path(sys.argv[1]).absolute(), Path(scratch), opened)
        except AssertionError:
            for log in Path(scratch).glob("*/log"):
                print(log.parent.name, log.read_text()[-2000:], sep="\n", file=sys.stderr)
            raise
