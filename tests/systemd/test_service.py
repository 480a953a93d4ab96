import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "systemd"
UNITS = sorted(FOLDER.glob("*.service"))
pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="systemd-sysusers needs root")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_the_unit_verifies_and_is_hardened(unit, tmp_path):
    (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/local/bin/edgeiris", "/bin/true"))
    verified = run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / unit.name)
    assert (verified.returncode, verified.stderr) == (0, "")
    assert run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit).returncode == 0


def test_the_unit_locks_after_any_end_and_allows_the_hardware():
    lines = (FOLDER / "edgeiris.service").read_text().splitlines()
    assert {
        "Type=notify",
        *(f"DeviceAllow=char-{kind} rw" for kind in ("video4linux", "ttyUSB", "gpiochip", "tpm", "nvidia*")),
    } <= {*lines}
    assert any(line.startswith("ExecStopPost=/usr/local/bin/edgeiris lock") for line in lines)


def wheel(folder, name, tag, requires=""):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-1-{tag}.whl", "w") as archive:
        archive.writestr(f"{name}.py", "")
        archive.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{requires}")
        archive.writestr(f"{name}-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{name}-1.dist-info/RECORD", "")


@pytest.fixture
def image(tmp_path):
    """A Jetson's root: Python 3.10 on aarch64, behind an absolute link."""
    root = tmp_path / "image"
    (root / "usr/bin").mkdir(parents=True)
    (root / "usr/bin/python3.10").write_bytes(b"\x7fELF".ljust(18, b"\0") + b"\xb7\0")
    (root / "usr/bin/python3").symlink_to("/usr/bin/python3.10")
    wheel(tmp_path / "wheels", "edgeiris", "py3-none-any", "Requires-Dist: native\n")
    return root


def install(image):
    return run(sys.executable, FOLDER / "install.py", "--wheels", image.parent / "wheels", "--root", image)


@as_root
def test_install_into_a_foreign_image_is_idempotent_and_makes_no_secret(image):
    wheel(image.parent / "wheels", "native", "cp310-cp310-manylinux_2_28_aarch64")
    done = install(image)
    assert done.returncode == 0, done.stderr
    assert (image / "opt/edgeiris/current/native.py").exists()
    assert "edgeiris" in (image / "etc/passwd").read_text()
    assert re.search("(?m)^tss:.*:edgeiris$", (image / "etc/group").read_text())
    assert os.readlink(image / "etc/systemd/system/multi-user.target.wants/edgeiris.service").startswith("/etc/")
    assert not list(image.rglob("*.key"))
    (image / "etc/edgeiris/door.toml").write_text("# mine")
    before = {path: path.lstat().st_mtime_ns for path in image.rglob("*") if not path.is_dir()}
    assert "already up to date" in install(image).stdout
    assert {path: path.lstat().st_mtime_ns for path in before} == before


def test_wheels_for_another_machine_and_an_image_with_keys_are_refused(image):
    wheel(image.parent / "wheels", "native", "cp311-cp311-manylinux_2_28_x86_64")
    assert "Python 3.10 on aarch64" in install(image).stderr
    (image / "var/lib/edgeiris").mkdir(parents=True)
    (image / "var/lib/edgeiris/gallery.key").touch()
    assert "every clone would share" in install(image).stderr
    assert not (image / "etc").exists()


@as_root
def test_units_are_installed_by_pattern_and_enabled_by_their_own_lines(image, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "systemd")
    (folder / "edgeiris-a.path").write_text("[Install]\nWantedBy=paths.target basic.target\n")
    (folder / "edgeiris-b@.service").write_text("[Install]\nWantedBy=paths.target\n")
    (folder / "edgeiris-c.timer").write_text("")
    (tmp_path / "key.pub").write_bytes(b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 made on Windows\r\n")
    (tmp_path / "key").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n")
    wheel(tmp_path / "wheels", "native", "cp310-cp310-manylinux_2_28_aarch64")
    command = sys.executable, folder / "install.py", "--wheels", tmp_path / "wheels", "--root", image, "--signer"
    assert "name the .pub file" in run(*command, tmp_path / "key").stderr
    assert run(*command, tmp_path / "key.pub").returncode == 0
    units = image / "etc/systemd/system"
    assert {str(path.relative_to(units)) for path in units.rglob("edgeiris-[abc][.@]*")} == {
        *("edgeiris-a.path", "edgeiris-b@.service", "edgeiris-c.timer"),
        *("paths.target.wants/edgeiris-a.path", "basic.target.wants/edgeiris-a.path"),
    }
    assert (image / "etc/edgeiris/allowed-signers").read_bytes().endswith(b"made on Windows\n")
    assert (image / "opt/edgeiris/current/compiled").exists() == (sys.version_info[:2] == (3, 10))


@as_root
def test_a_filled_root_waits_for_its_setup_file_and_keeps_a_config_that_it_has(image, tmp_path):
    wheel(image.parent / "wheels", "native", "cp310-cp310-manylinux_2_28_aarch64")
    (image / "boot/firmware").mkdir(parents=True)
    (tmp_path / "my setup").write_text("# the site's")
    fill = FOLDER.parent / "image/fill.sh", image, image.parent / "wheels"
    assert "cage, chromium and polkitd" in run("env", "SCREEN=1", *fill).stderr
    done = run("env", f"SETUP={tmp_path}/my setup", f"PYTHON={sys.executable}", *fill)
    assert done.returncode == 0, done.stderr
    assert (image / "boot/firmware/edgeiris.toml").read_text() == "# the site's"
    assert "RuntimeWatchdogSec" in (image / "etc/systemd/system.conf.d/edgeiris.conf").read_text()
    assert (image / "etc/systemd/system/multi-user.target.wants/edgeiris-setup.service").is_symlink()
    config = image / "etc/edgeiris/door.toml"
    assert not config.exists()
    config.write_text("# mine")
    assert run("env", f"PYTHON={sys.executable}", *fill).returncode == 0
    assert config.read_text() == "# mine"
