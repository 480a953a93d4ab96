import ctypes
import errno
import functools
import itertools
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import videodev2 as v4l2

from edgeiris_device.hardware.cameras import v4l2 as camera_module
from edgeiris_device.hardware.cameras import videodev
from edgeiris_device.hardware.cameras.v4l2 import V4l2Config
from edgeiris_device.hardware.errors import DeviceError
from tests.standins.videodev import StandInDriver, refusal

GREY = cv2.resize(np.random.default_rng(0).integers(256, size=(30, 47), dtype=np.uint8), (752, 480))
FRAMES = {
    "GREY": (GREY, 768),
    "YUYV": (np.dstack([GREY, np.full_like(GREY, 128)]), 1536),
    "Y10 ": (GREY.astype("<u2") << 2, 1536),
    "Y12 ": (GREY.astype("<u2") << 4, 1536),
    "Y16 ": (GREY.astype("<u2") << 2, 1536),
    "YU12": (np.pad(GREY, ((0, 240), (0, 16)), constant_values=128), 768),
    "MJPG": (cv2.imencode(".jpg", GREY, [cv2.IMWRITE_JPEG_QUALITY, 100])[1], 768),
}
FIELDS = {
    "capability": "capabilities device_caps",
    "format": "type fmt.pix.width fmt.pix.height fmt.pix.pixelformat fmt.pix.bytesperline fmt.pix_mp.width "
    "fmt.pix_mp.height fmt.pix_mp.pixelformat fmt.pix_mp.plane_fmt",
    "plane_pix_format": "bytesperline",
    "streamparm": "type parm.capture.timeperframe.numerator parm.capture.timeperframe.denominator",
    "queryctrl": "id maximum flags",
    "control": "id value",
    "requestbuffers": "count type memory",
    "buffer": "index type bytesused flags memory m.offset m.planes length",
    "plane": "bytesused length m.mem_offset data_offset",
}


@pytest.fixture
def plugged(monkeypatch, tmp_path):
    """A driver with no controls, and its config."""

    def plug(frames, *how, **more):
        camera = SimpleNamespace(read=functools.partial(next, iter(frames), None), controls={})
        driver = StandInDriver(camera, (752, 480), *how, **more).plug(monkeypatch, tmp_path)
        return driver, V4l2Config(type="v4l2", device=driver.path, width=752, height=480)

    monkeypatch.setattr(videodev, "_AWAY_SECONDS", 60)
    return plug


def numbered():
    return (np.full((480, 752), number, np.uint8) for number in range(1, 256))


@pytest.mark.skipif(not (shutil.which("gcc") and Path("/usr/include/linux/videodev2.h").exists()), reason="needs gcc")
def test_every_structure_and_constant_in_use_is_the_kernels():
    source = Path(videodev.__file__).read_text() + Path(camera_module.__file__).read_text()
    ours = {name: getattr(v4l2, name) for name in re.findall(r"v4l2\.([A-Z]\w+)", source)}
    for name, paths in FIELDS.items():
        whole = videodev.Plane if name == "plane" else getattr(v4l2, f"v4l2_{name}")
        ours[f"sizeof(struct v4l2_{name})"] = ctypes.sizeof(whole)
        for path in paths.split():
            kind, offset = whole, 0
            for part in path.split("."):
                kind, offset = dict(kind._fields_)[part], offset + getattr(kind, part).offset
            ours[f"__builtin_offsetof(struct v4l2_{name}, {path})"] = offset
    checks = "".join(f'_Static_assert({name} == {value}u, "{name}");\n' for name, value in ours.items())
    program = f"#include <linux/videodev2.h>\n{checks}"
    done = subprocess.run(["gcc", "-fsyntax-only", "-xc", "-"], input=program, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("more", [{}, {"planar": True}, {"strict": True}])
@pytest.mark.parametrize("fourcc", FRAMES)
def test_padded_rows_come_out_straight_in_every_format(plugged, fourcc, more):
    frame, stride = FRAMES[fourcc]
    _, config = plugged(itertools.repeat(frame), fourcc, stride, **more)
    with closing(config.sensor()) as sensor:
        first, *_, last = (sensor.read() for _ in range(5))
    assert np.abs(sensor.decode(first).astype(int) - GREY).max() <= 1
    assert np.array_equal(first, last) and not sensor.in_colour(first)


def test_a_short_or_damaged_buffer_is_never_a_frame(plugged, monkeypatch):
    monkeypatch.setattr(camera_module, "_PATIENCE", 0.5)
    driver, config = plugged(numbered())
    driver.mishaps += [None, "error", "short", "signal", "error", "short", None, *["error"] * 255]
    with closing(config.sensor()) as sensor:
        assert [sensor.read()[0], sensor.read()[0]] == [1, 6]
        with pytest.raises(DeviceError, match="only damaged ones"):
            sensor.read()


def test_frames_that_waited_while_nobody_read_are_dropped(plugged, monkeypatch):
    with closing(plugged(numbered())[1].sensor()) as sensor:
        assert sensor.read()[0] == 1
        monkeypatch.setattr(videodev, "_AWAY_SECONDS", 0)
        assert sensor.read()[0] == 5


@pytest.mark.parametrize(
    ("call", "number", "words"),
    [
        ("querycap", errno.ENOTTY, "not a capture device"),
        ("s_fmt", errno.EBUSY, "is busy"),
        ("streamon", errno.ENOSPC, r"does not start \(No space"),
        ("dqbuf", errno.ENODEV, r"no frames \(No such device"),
    ],
)
def test_a_refusal_is_named_and_leaves_the_node_closed(plugged, call, number, words):
    def refuse(_):
        raise refusal(number)

    driver, config = plugged(numbered())
    setattr(driver, call, refuse)
    with pytest.raises(DeviceError, match=words), closing(config.sensor()) as sensor:
        sensor.read()
    assert str(driver.path) not in [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
