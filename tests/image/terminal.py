"""A board at a door: its relay, its camera, and who stands before that."""

import json
import random
import shlex
import time
from functools import cache
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from edgeiris.synthetic import capture
from edgeiris_device.simulation.virtual_relay import VirtualRelay
from tests.image.board import Board, until
from tests.image.usb import HEIGHT, WIDTH, Ch340, Webcam

DOOR = """
[camera]
type = "v4l2"
[relay]
type = "lcus"
port = "/dev/edgeiris-relay"
open_seconds = {open_seconds}
[door]
groups = ["default"]
[web]
[system]
ssh_keys = ["{key}"]
"""
GRANTED, REFUSED = ({"granted"}, True), ({"no_match"}, False)  # as `visit` gives them
ON_BOARD = Path(__file__).with_name("on_board")
picture = cache(capture)


def png(eye, number=0):
    return cv2.imencode(".png", picture(eye, number))[1].tobytes()


class Terminal(Board):
    def __init__(self, folder, *arguments, **options):
        super().__init__(folder, *arguments, **options)
        self.relay = VirtualRelay(folder / "relay")
        self.visitor = None  # the number of the eye that is in view
        self._frames = count()

    def plug_relay(self):
        self.plug("relay", Ch340(self.relay))

    def plug_camera(self):
        self.plug("camera", Webcam(self._frame))

    def close(self):
        self.cut_power()
        self.relay.close()

    def cut_power_with_the_door_open(self):
        """The relay has its own supply, and stays on."""
        self.cut_power()
        self.devices["relay"].written(bytes.fromhex("A00101A2"))
        until(lambda: self.relay.on, 10, 0.05)

    def cut_power_soon(self, program, seconds):
        """At a random moment after the program's next line. Returns the lines that it had printed."""
        lines = [program.stdout.readline()]
        time.sleep(delay := random.uniform(0, seconds))
        self.cut_power_with_the_door_open()
        lines += program.stdout.readlines()
        print(f"cut {delay:.2f} s after the first of {len(lines)} lines")
        return [line.strip() for line in lines if line.endswith("\n")]

    def boot_locked(self):
        """The relay is locked before the daemon has started, and nothing opens it."""
        openings, began = self.relay.openings, time.monotonic()
        self.power_on()
        until(lambda: not self.relay.on)
        locked_after = time.monotonic() - began
        self.wait_until_working()
        assert "edgeiris[" in self.shell("journalctl -b -u edgeiris-lock --grep '^locked$'")
        assert (self.relay.on, self.relay.openings) == (False, openings)
        print(f"locked {locked_after:.0f} s and working {time.monotonic() - began:.0f} s after power came back")

    def start_python(self, script, *arguments):
        program = shlex.join(["python3", "-c", (ON_BOARD / script).read_text(), *arguments])
        return self.start(f"cd /; runuser -u edgeiris -- env PYTHONPATH=/opt/edgeiris/current {program}")

    def enrol(self, name, eye):
        self.shell(f"cat >/tmp/eye.png && edgeiris enroll {name} /tmp/eye.png --eye left", png(eye))

    def names(self):
        return {json.loads(line)["person"] for line in self.shell("edgeiris list --json").splitlines()}

    def unit(self, name):
        return self.shell(f"systemctl show edgeiris --value --property {name}")

    def visit(self, eye):
        """The verdicts that one visit gets, and whether the relay opened. It ends once the visitor is forgotten."""
        before, openings = self.wait_until_working()["decisions"], self.relay.openings
        self.visitor = eye
        self.wait_for(lambda status: status["decisions"] != before)
        self.visitor = None
        self.shell("sleep 2.5")  # by the board's own clock
        after = self.wait_for(lambda status: status["door"] == "locked")["decisions"]
        until(lambda: not self.relay.on)
        return {
            verdict for verdict in after if after[verdict] != before.get(verdict, 0)
        }, self.relay.openings > openings

    def _frame(self):
        number = next(self._frames)
        noise = np.random.default_rng(number).integers(0, 4, (HEIGHT, WIDTH), np.uint8)
        eye = self.visitor
        return noise + 40 if eye is None else cv2.add(picture(eye, 1 + number % 3), noise)
