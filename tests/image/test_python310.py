"""The board as a Jetson has it: Python 3.10 with ONNX Runtime 1.23, and half of its cores offline."""

import re
import shutil

import pytest

from tests.image.board import run, until
from tests.image.conftest import BUILT, copy_project, door_config
from tests.image.terminal import GRANTED

# Those that depend on the kernel, its cores or NEON. test_library.py runs them all, with no board.
LIBRARY_TESTS = "tests/library/matching/test_screening.py tests/library/runners/test_offline_cores.py"
AS_A_JETSON = """set -e
mount /dev/vdb /mnt
for core in 1 2; do echo 0 >/sys/devices/system/cpu/cpu$core/online; done
printf '#!/bin/sh\\nexec /mnt/python/bin/python3.10 "$@"\\n' >/mnt/python3
chmod +x /mnt/python3
systemctl stop edgeiris edgeiris-setup
mount --bind /mnt/python3 /usr/bin/python3
mount --bind /mnt/packages /opt/edgeiris/current
systemctl start edgeiris
"""
PYTHON = "cd /mnt/project; PYTHONPATH=/mnt/packages HOME=/mnt python3"


@pytest.fixture(scope="module")
def jetson(flash, tmp_path_factory):
    folder = tmp_path_factory.mktemp("python310")
    shutil.copytree(BUILT / "python3.10", folder / "disk", symlinks=True)
    copy_project(folder / "disk/project")
    run("mke2fs", "-t", "ext4", "-d", folder / "disk", folder / "disk.ext4", "4G")
    shutil.rmtree(folder / "disk")
    terminal = flash(
        door_config(),
        cores="-smp 4 -icount shift=1",
        options=["-drive", f"if=virtio,format=raw,file={folder}/disk.ext4"],
    )
    terminal.plug_relay()
    terminal.plug_camera()
    terminal.power_on()
    until(terminal.boot_id)
    terminal.shell(AS_A_JETSON)
    assert terminal.shell("cd /sys/devices/system/cpu; cat present online; python3 -V").startswith(
        "0-3\n0,3\nPython 3.10"
    )
    return terminal


def test_the_service_and_the_commands_run_the_networks_and_pass_the_self_test(jetson):
    assert jetson.wait_until_working()["backend"] == "cpu"
    jetson.enrol("ann", 1)
    assert jetson.visit(1) == GRANTED
    print(report := jetson.shell("edgeiris doctor"))
    assert re.search(r"(?m)^ok +cpu +self-test passed", report)


def test_outside_the_service_the_library_names_the_offline_cores_where_onnx_runtime_aborts(jetson):
    assert jetson.attempt(f"{PYTHON} -c 'import onnxruntime'").returncode not in (0, 1)
    done = jetson.attempt(f"""{PYTHON} -c 'import edgeiris; edgeiris.Recognizer("cpu")'""")
    assert done.returncode == 1
    assert "offline" in done.stderr.decode().splitlines()[-1]


def test_screening_passes_on_the_neon_kernels(jetson):
    jetson.unplug("camera")
    jetson.shell("systemctl stop edgeiris")
    assert "'neon': True" in jetson.shell(f"{PYTHON} -c 'import numkong; print(numkong.get_capabilities())'")
    bind = "mount --bind /run/edgeiris-cores /sys/devices/system/cpu/present"
    tests = f"{PYTHON} -m pytest -q --basetemp /mnt/tmp {LIBRARY_TESTS}"
    print(report := jetson.shell(f"unshare --mount sh -c '{bind}; {tests}' >/mnt/log; cat /mnt/log", seconds=3600))
    assert re.search(r"^\d+ passed", report.splitlines()[-1])
