import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgeiris import EdgeIrisError
from edgeiris_device.config.terminal import read_config
from edgeiris_device.daemon.control import read_status
from edgeiris_device.hardware.cameras.command import CommandConfig
from edgeiris_device.simulation.soak.rig import wait_until

NOISE = "echo $$ > pid; while head -c 4096 /dev/urandom; do sleep 0.03; done"


def sensor(script, *arguments, **more):
    return closing(CommandConfig(type="command", command=["sh", "-c", script, *map(str, arguments)], **more).sensor())


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


def test_padded_yuv420_comes_on_its_own_descriptor_while_the_program_chatters(tmp_path, picture, capfd):
    grey = cv2.resize(picture(1, 0), (752, 480))
    even = np.full((2, 240, 376), 128, np.uint8)
    patchy = np.random.default_rng(0).integers(60, 200, (2, 6, 8), np.uint8).repeat(40, 1).repeat(47, 2)
    with (tmp_path / "frames").open("wb") as file:
        for chroma in (even, patchy, even):
            file.write(np.pad(grey, ((0, 0), (0, 16))).tobytes() + np.pad(chroma, ((0, 0), (0, 0), (0, 8))).tobytes())
    script = 'echo GST_ARGUS: Running; dd bs=999 status=none if="$0" of=/dev/fd/{fd}'
    with sensor(script, tmp_path / "frames", width=752, format="YUV420", stride=768) as camera:
        frames = [camera.read() for _ in range(3)]
        with pytest.raises(EdgeIrisError, match="has ended"):
            camera.read()
    assert all(np.array_equal(camera.decode(frame), grey) for frame in frames)
    assert [camera.in_colour(frame) for frame in frames] == [False, True, False]
    assert capfd.readouterr() == ("", "GST_ARGUS: Running\n")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('format = "Y16"\nstride = 640', "camera.stride: a row of 640 Y16 pixels takes 1280 bytes"),
        ('format = "YUV420"\nheight = 481', "camera.height: should be an even number"),
    ],
)
def test_a_layout_that_cannot_be_names_its_key(tmp_path, keys, words):
    (tmp_path / "door.toml").write_text(f'[web]\n[camera]\ntype = "command"\ncommand = ["cat"]\n{keys}')
    with pytest.raises(EdgeIrisError, match=words):
        read_config(tmp_path / "door.toml")


def test_closing_ends_every_program_of_a_script():
    with sensor("trap '' TERM; sleep 60 & printf %4096d $!", width=64, height=64) as camera:
        pid = int(camera.read().tobytes())
        assert is_running(pid)
    assert wait_until(lambda: not is_running(pid), 5)


def test_ctrl_c_stops_the_daemon_and_its_camera_with_no_fault(tmp_path, home):
    (tmp_path / "door.toml").write_text(
        f'[web]\nport = 0\n[model]\nbackend = "classic"\n[camera]\ntype = "command"\nwidth = 64\nheight = 64\n'
        f"command = {json.dumps(['sh', '-c', NOISE])}"
    )
    command = [sys.executable, "-m", "edgeiris_device", "run", "--config", "door.toml"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as daemon:
        try:
            assert wait_until(lambda: (status := read_status(home)) and status.backend and status.frames, 60)
        finally:
            os.killpg(daemon.pid, signal.SIGINT)  # as a terminal does
        said = daemon.communicate(timeout=30)[1]
    assert (daemon.returncode, said.splitlines()) == (0, [f"made a new, empty gallery in {home}"])
    assert not is_running(int((tmp_path / "pid").read_text()))
