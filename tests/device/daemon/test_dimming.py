import numpy as np
import pytest

from edgeiris_device.daemon.control import ask
from edgeiris_device.hardware.cameras import illuminator
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import CONFIG
from tests.standins.camera import StandInCamera


@pytest.fixture
def sensor(config, chip, monkeypatch, tmp_path):
    """A V4L2 camera with an illuminator, in an empty corridor."""
    made = StandInCamera(np.full((480, 640), 12, np.uint8), lambda: chip.levels[7], latency=3, shutter=(0.2, 0.9))
    node = made.plug(monkeypatch, tmp_path)
    camera = f'"v4l2"\ndevice = "{node}"\nilluminator = {{ chip = "{chip.path}", line = 7 }}'
    config.write_text(CONFIG.replace('"replay"\npath = "frames"\nfps = 50', camera))
    monkeypatch.setattr(illuminator, "_FIRST_SECONDS", 0.5)
    return made


def dims(chip, count=1):
    chip.history.clear()
    return wait_until(lambda: chip.history.count((7, False)) >= count, 15)


def arrive(door, sensor, scene):
    count, empty, sensor.scene = len(door.decisions), sensor.scene, scene
    assert wait_until(lambda: len(door.decisions) > count, 30)
    sensor.scene = empty
    return door.decisions[-1].record["reason"] or door.decisions[-1].name


@pytest.mark.parametrize(("daylight", "adapts"), [(0, 0.15), (0.6, 0.3)])
def test_a_member_is_noticed_in_the_dark_and_let_in_once(running, sensor, chip, picture, gallery, daylight, adapts):
    sensor.daylight, sensor.adapts = daylight, adapts
    with running(stand_in=False) as door:
        assert dims(chip, 4)
        sensor.scene = picture(100, 3)
        assert wait_until(lambda: door.decisions, 30)
        chip.history.clear()
        frames = door.daemon.status().frames
        assert wait_until(lambda: door.daemon.status().frames > frames + 45, 10)
        assert [decision.name for decision in door.decisions if decision.granted] == ["ann"] and not chip.history
    assert len(door.decisions) == 1 and "fault" not in {record["event"] for record in gallery.audit.records()}


def test_a_still_with_fresh_noise_is_refused_and_named_until_a_live_eye_comes(running, sensor, chip, picture, cli):
    wired, sensor.lamp = sensor.lamp, lambda: True
    with running(stand_in=False) as door:
        assert arrive(door, sensor, picture(100, 3)) == "spoof"
        assert wait_until(lambda: door.faults() == {"illuminator": illuminator.NOT_FOLLOWED}, 5)
        assert cli("status")[0] == 1
        sensor.lamp = wired
        assert dims(chip)
        assert arrive(door, sensor, picture(100, 4)) == "ann"
        assert wait_until(lambda: not door.faults(), 5)


def test_the_kiosk_has_steady_light(running, sensor, chip, picture, home):
    with running(stand_in=False):
        assert dims(chip)
        started = ask(home, "enrol", "test", owner="me", name="bob", details={}, existing=False)
        mine = {"owner": "me", "id": started["id"]}
        ask(home, "skip", "test", **mine)
        assert wait_until(lambda: ask(home, "enrolment", **mine)["preview"] and chip.levels[7], 5)
        sensor.scene = picture(101, 0)
        assert wait_until(lambda: ask(home, "enrolment", **mine)["captured"], 10)
        chip.history.clear()
        assert wait_until(lambda: ask(home, "enrolment", **mine)["stage"] in ("confirm", "failed"), 30)
        assert ask(home, "confirm", "test", **mine)["eyes"] == ["right"] and not chip.history
