import errno
import itertools
import sys
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from videodev2 import V4L2_CID_EXPOSURE_ABSOLUTE, V4L2_CID_GAIN

from edgeiris import EdgeIrisError
from edgeiris_device.config.terminal import read_config
from edgeiris_device.hardware.cameras import live, pixels
from edgeiris_device.hardware.cameras.command import CommandConfig
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.hardware.cameras.v4l2 import V4l2Config
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.health import Health, changes
from edgeiris_device.simulation.soak.rig import wait_until
from tests.standins.videodev import StandInDriver, refusal


@pytest.mark.parametrize(("name", "shift"), [("Y10", 2), ("Y12", 4), ("Y16", 8), ("Y16", 2), ("Y10", 8)])
def test_deep_formats_wherever_their_bits_are(picture, name, shift):
    image = picture(1, 0)
    padded = np.pad(image.astype("<u2") << shift, ((0, 0), (0, 32)))
    assert np.abs(pixels.decode(padded.view(np.uint8).reshape(1, -1), name, 640, 480).astype(int) - image).max() <= 1


def test_grey_yuyv_and_mjpeg(picture):
    image = picture(1, 0)
    assert np.array_equal(pixels.decode(image, "GREY", 640, 480), image)
    assert np.array_equal(pixels.decode(np.dstack([image, image * 0 + 128]), "YUYV", 640, 480), image)
    assert np.abs(pixels.decode(cv2.imencode(".jpg", image)[1], "MJPEG", 640, 480).astype(int) - image).mean() < 2
    for name in ("Y16", "MJPEG"):
        with pytest.raises(DeviceError):
            pixels.decode(image, name, 640, 480)


def test_mounting():
    image = np.array([[1, 2], [3, 4]], np.uint8)
    assert Mounting(rotate=90).upright(image).tolist() == [[3, 1], [4, 2]]
    assert Mounting(rotate=90, mirror=True).upright(image).tolist() == [[1, 3], [2, 4]]


class Counter:
    """A 64×64 YUYV camera that numbers its frames."""

    def __init__(self):
        self.mode, self.values, self.count = "working", {}, itertools.count(1)
        self.controls = dict.fromkeys((V4L2_CID_EXPOSURE_ABSOLUTE, V4L2_CID_GAIN), 100)

    def set(self, name, value):
        self.values[name] = value
        return value <= 100

    def read(self):
        time.sleep(0.005)
        while self.mode == "stalled":
            time.sleep(0.01)
        if self.mode == "unplugged":
            raise refusal(errno.ENODEV)
        if self.mode == "working":
            self.number = next(self.count)
        frame = np.zeros((64, 64, 2), np.uint8)
        if self.mode != "dark":
            frame[0, :2, 0] = divmod(self.number, 256)
        return None if self.mode == "silent" else frame


@pytest.fixture
def driver(monkeypatch, tmp_path):
    monkeypatch.setattr(live, "STALL_SECONDS", 0.4)
    monkeypatch.setattr("edgeiris_device.hardware.cameras.v4l2._PATIENCE", 0.6)
    return StandInDriver(Counter(), (64, 64), "YUYV", stride=192).plug(monkeypatch, tmp_path)


def v4l2(driver, **more):
    return V4l2Config(**{"type": "v4l2", "device": driver.path, "width": 64, "height": 64} | more)


def number_of(frame):
    return int.from_bytes(frame.decode()[0, :2].tobytes(), "big")


def test_controls_are_set_the_lamp_is_lit_and_only_the_newest_frame_is_kept(driver, chip):
    with closing(v4l2(driver, exposure=80, gain=4, illuminator={"chip": chip.path, "line": 7}).open()) as camera:
        assert wait_until(lambda: camera.frames > 20, 5)
        assert number_of(camera.take(5)) > 20
        assert driver.camera.values == {V4L2_CID_EXPOSURE_ABSOLUTE: 80, V4L2_CID_GAIN: 4}
    assert chip.history == [(7, True), (7, False)]


@pytest.mark.parametrize("mode", ["unplugged", "stalled", "silent", "frozen"])
def test_a_lost_camera_is_reported_reopened_and_never_repeats_a_frame(driver, mode):
    seen, readings = [], [Health()]

    def watch(until):
        def look():
            seen.extend(map(number_of, filter(None, [camera.take(0.02)])))
            readings.append(camera.health())
            return until()

        assert wait_until(look, 10)

    with closing(v4l2(driver).open()) as camera:
        watch(lambda: seen)
        driver.camera.mode = mode
        watch(lambda: readings[-1].faults and (mode == "stalled" or driver.opened > 1))
        count, driver.camera.mode = len(seen), "working"
        watch(lambda: len(seen) > count and not readings[-1].faults)
    assert len(set(seen)) == len(seen)
    assert [event.name for pair in itertools.pairwise(readings) for event in changes(*pair)] == ["fault", "recovered"]


def test_a_dark_room_is_not_a_frozen_camera(driver):
    driver.camera.mode = "dark"
    with closing(v4l2(driver).open()) as camera:
        assert wait_until(lambda: camera.frames > 150, 10)
        assert camera.health() == Health()


@pytest.mark.parametrize(
    ("more", "words"),
    [({"format": "Y16"}, "does not offer"), ({"gain": 500}, "camera.gain"), ({"device": "/none"}, "not exist")],
)
def test_what_the_camera_cannot_do_is_named(driver, more, words):
    with pytest.raises(DeviceError, match=words):
        v4l2(driver, **more).sensor()


def test_frames_come_from_a_command_which_is_restarted():
    source = "import os, sys, time\nfor _ in range(9): sys.stdout.buffer.write(os.urandom(64 * 80)); time.sleep(0.01)"
    with closing(
        CommandConfig(type="command", command=[sys.executable, "-uc", source], width=80, height=64).open()
    ) as camera:
        assert camera.take(10).decode().shape == (64, 80)
        assert wait_until(lambda: [event.name for event in camera.health().history][:2] == ["fault", "recovered"], 10)


def test_a_crop_is_cut_from_the_upright_picture():
    image = np.random.default_rng(0).integers(256, size=(100, 200), dtype=np.uint8)
    mounting = Mounting(rotate=90, mirror=True, crop={"left": 10, "top": 120, "width": 64, "height": 80})
    assert np.array_equal(mounting.upright(image), image.T[120:, 10:74])


@pytest.mark.parametrize(
    "camera", ['type = "v4l2"', 'type = "command"\ncommand = ["cat"]', 'type = "replay"\npath = "."']
)
@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("crop = [0, 0, 100, 100]", r"camera.crop: write it as \{ left"),
        ("crop = { width = 100 }", "camera.crop.height: missing"),
        ("crop = { x = 1, width = 100, height = 100 }", "camera.crop.x: unknown key"),
        ("crop = { left = -1, width = 100, height = 100 }", "camera.crop.left: should be greater"),
        ("crop = { left = 41, width = 600, height = 100 }", r"camera.crop: left \+ width is 641, but .* 640 wide"),
        ("rotate = 90\ncrop = { width = 480, height = 641 }", r"camera.crop: top \+ height is 641, but .* 640 high"),
    ],
)
def test_a_mistake_in_a_crop_names_the_key_and_the_fix(tmp_path, saved, picture, camera, setting, words):
    saved("1.png", picture(1, 0))
    (tmp_path / "door.toml").write_text(f"[web]\n[camera]\n{camera}\n{setting}")
    with pytest.raises(EdgeIrisError, match=words):
        read_config(tmp_path / "door.toml").camera.open()


def test_a_later_picture_that_is_too_small_for_the_crop_is_a_fault_that_clears(picture):
    images = iter([picture(1, 0), picture(1, 1)[:100], picture(1, 2)])
    camera = Replay(images, 10, Mounting(crop={"width": 300, "height": 200}), paced=False)
    assert camera.take(0).decode().shape == (200, 300)
    small = camera.take(0)
    assert not camera.health().faults  # nothing is converted before it is wanted
    with pytest.raises(EdgeIrisError, match="100 high"):
        small.decode()
    assert camera.health().barring == {"camera"}
    assert (camera.take(0).decode().shape, camera.health().faults) == ((200, 300), {})
