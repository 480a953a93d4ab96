#!/usr/bin/env python3
"""Install edgeiris as a service, offline, onto this system or into a mounted image. Safe to run again.

It needs only Python with pip, runs nothing inside the image, and makes no key: each device makes its own at first boot.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_UNIT = "etc/systemd/system/edgeiris.service"
_FILES = {
    "edgeiris.service": (_UNIT, 0o644),
    "edgeiris.sysusers": ("etc/sysusers.d/edgeiris.conf", 0o644),
    "70-edgeiris.rules": ("etc/udev/rules.d/70-edgeiris.rules", 0o644),
    "edgeiris.launcher": ("usr/local/bin/edgeiris", 0o755),
}
_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64"}  # ELF e_machine


def install(wheels: Path, root: Path) -> None:
    live = root == Path("/")
    state = _inside(root, "var/lib/edgeiris")
    if not live and state.is_dir() and any(state.iterdir()):
        sys.exit(f"{state}: this image has keys or a gallery, which every clone would share; empty that folder first")
    changed = _install_packages(wheels, root)
    for name, (place, mode) in _FILES.items():
        changed |= _copy(_HERE / name, _inside(root, os.path.dirname(place)) / os.path.basename(place), mode)
    if not (config := _inside(root, "etc/edgeiris/door.toml")).exists():
        _copy(_HERE / "door.toml", config, 0o644)
    _link(_inside(root, "etc/systemd/system/multi-user.target.wants") / "edgeiris.service", f"/{_UNIT}")
    subprocess.run(["systemd-sysusers", f"--root={root}", _inside(root, _FILES["edgeiris.sysusers"][0])], check=True)
    if live and Path("/run/systemd/system").is_dir():
        for command in (
            "udevadm control --reload",
            "udevadm trigger --subsystem-match=tty --subsystem-match=gpio --subsystem-match=tpmrm",
            "udevadm settle",
            "systemctl daemon-reload",
            f"systemctl --no-block {'restart' if changed else 'start'} edgeiris",
        ):
            subprocess.run(command.split(), check=True)
    print(f"{'installed' if changed else 'already up to date'}; the config is {config}")


def _install_packages(folder: Path, root: Path) -> bool:
    """Into a folder named for the wheels, which one link then makes current."""
    wheels = sorted(folder.glob("*.whl"))
    if not any(wheel.name.startswith("edgeiris-") for wheel in wheels):
        sys.exit(f"{folder}: there is no edgeiris wheel here; make the folder with: pip wheel . --wheel-dir {folder}")
    version, machine = _target_python(root)
    digest = hashlib.sha256(f"{version} {machine}".encode())
    for wheel in wheels:
        digest.update(wheel.read_bytes())
    base = _inside(root, "opt/edgeiris")
    target, draft = base / digest.hexdigest()[:16], base / "draft"
    if not target.exists():
        shutil.rmtree(draft, ignore_errors=True)
        tags = {tag for wheel in wheels for tag in wheel.stem.split("-")[-1].split(".") if tag.endswith(machine)}
        command = [sys.executable, "-m", "pip", "--isolated", "install", "--quiet", "--no-index", "--no-warn-conflicts"]
        command += ["--find-links", str(folder), "--target", str(draft), "--only-binary", ":all:"]
        command += ["--python-version", version, *(f"--platform={tag}" for tag in tags | {f"linux_{machine}"})]
        # Every wheel is named: pip judges a conditional dependency by this machine, not by the target.
        if subprocess.run([*command, *{wheel.name.split("-")[0] for wheel in wheels}]).returncode:
            sys.exit(f"{folder}: these wheels do not make a whole install for Python {version} on {machine}")
        os.sync()
        draft.rename(target)
    before = (base / "current").resolve()
    changed = _link(base / "current", target.name)
    for old in base.iterdir() if changed else ():
        if re.fullmatch("[0-9a-f]{16}", old.name) and old not in (target, before):
            shutil.rmtree(old)
    return changed


def _target_python(root: Path) -> tuple[str, str]:
    python = _inside(root, "usr/bin/python3")
    if not python.is_file() or not (version := re.fullmatch(r"python(3\.\d+)", python.name)):
        sys.exit(f"{root}: has no /usr/bin/python3; is this the image's root folder?")
    with python.open("rb") as file:
        machine = _MACHINES.get(int.from_bytes(file.read(20)[18:], "little"))
    if not machine or int(version[1][2:]) < 10:
        sys.exit(f"{python}: edgeiris needs Python 3.10 or later, on x86-64 or aarch64")
    return version[1], machine


def _inside(root: Path, path: str, links: int = 0) -> Path:
    """Follow links as the image would: an absolute one must not lead out onto this machine."""
    place = root
    for part in Path(path).parts:
        place = root if part == "/" else (place if place == root else place.parent) if part == ".." else place / part
        if place != root and place.is_symlink():
            if links > 20:
                sys.exit(f"{place}: its links go round in a circle")
            place = _inside(root, os.path.join(place.parent.relative_to(root), os.readlink(place)), links + 1)
    return place


def _copy(source: Path, target: Path, mode: int) -> bool:
    if target.exists() and target.read_bytes() == source.read_bytes():
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(shutil.copyfile(source, target.with_name(f".{target.name}.new")))
    draft.chmod(mode)
    draft.replace(target)
    return True


def _link(link: Path, target: str) -> bool:
    if link.is_symlink() and os.readlink(link) == target:
        return False
    link.parent.mkdir(parents=True, exist_ok=True)
    draft = link.with_name(f".{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheels", required=True, type=Path, help="edgeiris and all that it depends on")
    parser.add_argument("--root", type=Path, default=Path("/"), help="where an image is mounted")
    options = parser.parse_args()
    os.umask(0o022)
    try:
        install(options.wheels.resolve(), options.root.resolve())
    except PermissionError as error:
        sys.exit(f"{error.filename}: {error.strerror}; run this with sudo")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
