import platform
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.device.fleet.paired import rules
from tests.device.update.rig import PYTHON, Terminal, new_key, script, signed, unpip, wheels


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The maker's key, a root with release 1.0 in it, and release 2.0 as a file."""
    if sys.platform != "linux" or not shutil.which("ssh-keygen"):
        pytest.skip("updates need Linux and ssh-keygen")
    folder = tmp_path_factory.mktemp("made")
    key, root = new_key(folder / "key"), folder / "root"
    (root / "usr/bin").mkdir(parents=True)
    elf_machine = b"\xb7\0" if platform.machine() == "aarch64" else b"\x3e\0"
    (root / f"usr/bin/python{PYTHON}").write_bytes(bytes(18) + elf_machine)
    (root / "usr/bin/python3").symlink_to(f"python{PYTHON}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "run", unpip(subprocess.run))
        patch.setattr("os.sync", lambda: None)
        script("install.py").install(wheels(folder / "1.0", "1.0"), root, [key.with_suffix(".pub")])
        return SimpleNamespace(key=key, root=root, file=signed(folder / "2.0.release", key, "2.0"))


@pytest.fixture
def blank(made, tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "run", unpip(subprocess.run))
    monkeypatch.setattr("os.fsync", lambda handle: None)
    return Terminal(shutil.copytree(made.root, tmp_path / "root", symlinks=True), monkeypatch)


@pytest.fixture
def terminal(blank):
    with blank.gallery() as device:
        device.site.set_rules(rules(staff="always"))
        for name in ("ann", "bo", "cy"):
            device.enrol(name, groups=["staff"])
        device.enrol("cy", "right")
    return blank
