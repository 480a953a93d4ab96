import itertools
import json
import sys

import cv2
import numpy as np
import pytest

from edgeiris_device.daemon.control import ask
from edgeiris_device.hardware.cameras import picture as faults
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import CONFIG, visit

SPOILED = {
    faults.BLACK: np.zeros_like,
    faults.WHITE: lambda image: np.full_like(image, 255),
    faults.SHEARED: lambda image: np.resize(np.pad(image, ((0, 0), (0, 16))), image.shape),
}


@pytest.fixture
def lens(cast, monkeypatch):
    """Whatever `spoil` is set to happens to the stand-in camera's frames."""
    drawn = cast.frame

    class Lens:
        spoil = staticmethod(np.asarray)

    monkeypatch.setattr(cast, "frame", lambda eye: np.ascontiguousarray(Lens.spoil(drawn(eye))))
    return Lens


@pytest.mark.parametrize("fault", SPOILED, ids=["black", "white", "sheared"])
@pytest.mark.parametrize("source", ["replay", "pipe"])
def test_one_bad_picture_again_and_again_is_a_fault_that_clears(running, lens, config, cli, picture, fault, source):
    image, file = SPOILED[fault](picture(1, 0)), config.parent / "frame"
    lens.spoil = lambda _: image
    file.write_bytes(image.tobytes())
    if source == "pipe":
        program = (
            "import os, sys, time\nwhile not time.sleep(0.03):\n"
            " sys.stdout.buffer.write(open(sys.argv[1], 'rb').read() or os.urandom(640 * 480))"
        )
        command = json.dumps([sys.executable, "-uc", program, str(file)])
        config.write_text(CONFIG.replace('"replay"\npath = "frames"\nfps = 50', f'"command"\ncommand = {command}'))
    with running(stand_in=source == "replay") as door:
        assert wait_until(lambda: door.faults() == {"camera": fault}, 10)
        code, out, _ = cli("status")
        assert (code, fault in out) == (1, True)
        assert cli("camera", "--once")[0] == 1
        lens.spoil = np.asarray
        file.with_name("empty").touch()
        file.with_name("empty").replace(file)
        assert wait_until(lambda: not door.faults(), 15)
        assert source == "pipe" or visit(door, 100) == "ann"


def test_a_blurring_lens_is_a_fault_that_keeps_no_sharp_eye_out(running, lens, cli, config, home):
    serial, made = itertools.count(), {}

    def blurred(image):
        """Blurring each frame afresh would not keep up with the camera on a busy machine."""
        if (row := image[len(image) // 2].tobytes()) not in made:
            made[row] = cv2.GaussianBlur(image, (0, 0), 5.5)
        soft = made[row].copy()
        soft[0, :4] = list(next(serial).to_bytes(4, "little"))
        return soft

    lens.spoil = blurred
    with running() as door:
        door.in_view = 110
        code, out, _ = cli("doctor", "--config", config)
        assert (code, out.count(faults.BLURRED)) == (2, 1)
        assert wait_until(lambda: door.faults() == {"camera": faults.BLURRED}, 20)
        door.in_view = None
        assert wait_until(lambda: ask(home, "display")["state"] == "ready", 10)
        lens.spoil = np.asarray
        assert visit(door, 100) == "ann"
        assert wait_until(lambda: not door.faults(), 5)


def test_an_upside_down_camera_enrols_nobody_until_it_is_turned_over(running, lens, home, gallery, monkeypatch):
    monkeypatch.setattr("edgeiris_device.kiosk.session._PATIENCE_SECONDS", 0.5)  # the drawn eye follows no advice

    def enrolment():
        started = ask(home, "enrol", "test", owner="me", name="bob", details={}, existing=False)
        mine = {"owner": "me", "id": started["id"]}
        assert wait_until(lambda: ask(home, "enrolment", **mine)["stage"] != "left", 30)
        if ask(home, "enrolment", **mine)["stage"] == "right":
            ask(home, "skip", "test", **mine)
        assert wait_until(lambda: ask(home, "enrolment", **mine)["stage"] in ("confirm", "failed"), 30)
        return ask(home, "enrolment", **mine)["problem"]

    lens.spoil = lambda image: image[::-1, ::-1]
    with running() as door:
        door.in_view = 101
        assert wait_until(lambda: door.faults() == {"camera": faults.UPSIDE_DOWN}, 20)
        assert enrolment() == faults.UPSIDE_DOWN and len(gallery.people()) == 1
        door.in_view, lens.spoil = None, np.asarray
        assert wait_until(lambda: not ask(home, "camera")["eyes"], 5)
        door.in_view = 101
        assert enrolment() is None and not door.faults()
