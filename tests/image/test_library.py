"""All of the library's tests, on Python 3.10 for aarch64. Only the processor is emulated, which is faster."""

import os
import shutil
import subprocess

from tests.image.board import run
from tests.image.conftest import BUILT, PROJECT, copy_project

GLIBC = "./lib", "./usr/lib/ld-linux-aarch64.so.1", "./usr/lib/aarch64-linux-gnu"


def test_the_librarys_tests_pass(tmp_path):
    run("tar", "-xf", BUILT / "debian-screen.tar", "-C", tmp_path, *GLIBC)
    shutil.copytree(BUILT / "python3.10", python := tmp_path / "python3.10", symlinks=True)
    copy_project(tmp_path / "project")
    (python / "python/lib/python3.10/site-packages/packages.pth").write_text(str(python / "packages"))
    emulated = {"QEMU_LD_PREFIX": tmp_path, "QEMU_CPU": "cortex-a72"}
    command = [PROJECT / "image/with-arm64.sh", python / "python/bin/python3.10", "-m", "pytest", "-v", "tests/library"]
    with (log := tmp_path / "log").open("w") as output:
        environment = {"PATH": os.environ["PATH"], "HOME": tmp_path, **emulated}
        done = subprocess.run(command, cwd=tmp_path / "project", env=environment, stdout=output, stderr=output)
    print(log.read_text().splitlines()[-1])
    assert done.returncode == 0, log
