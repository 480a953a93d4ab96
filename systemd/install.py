#!/usr/bin/env python3
"""Install edgeiris as a service, offline, onto this system or into a mounted image. Safe to run again.

It needs only Python with pip, runs nothing inside the image, and makes no key: each device makes its own at first boot.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_BASE = "opt/edgeiris"
_UNITS = "etc/systemd/system"
_PLACES = {".service": _UNITS, ".path": _UNITS, ".timer": _UNITS, ".rules": "etc/udev/rules.d"}
_UPDATER = "edgeiris-update"  # how the names of its units begin
_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64"}  # ELF e_machine
MANIFEST = "release.json"
NAMESPACE = "edgeiris-release"  # of a signature


def install(wheels: Path, root: Path, signers: list[Path]) -> None:
    live = root == Path("/")
    state, base = _inside(root, "var/lib/edgeiris"), _inside(root, _BASE)
    if not live and state.is_dir() and any(state.iterdir()):
        sys.exit(f"{state}: this image has keys or a gallery, which every clone would share; empty that folder first")
    if (base / "trial").is_symlink():
        sys.exit(f"{base}: an update is under way; wait for it, or end it with: sudo edgeiris update --rollback")
    allowed = "".join(map(_allowed_signer, signers))
    python, machine = _target_python(root)
    release, before = base / describe(wheels, python, machine)["id"], (base / "current").resolve()
    if not release.exists():
        shutil.rmtree(draft := base / "draft", ignore_errors=True)
        build(wheels, python, machine, draft)
        os.sync()
        draft.rename(release)
    changed = activate(release, root)
    changed |= _put(_inside(root, "usr/local/bin") / "edgeiris", (_HERE / "edgeiris.launcher").read_bytes(), 0o755)
    if not (config := _inside(root, "etc/edgeiris/door.toml")).exists():
        _put(config, (_HERE / "door.toml").read_bytes())
    if allowed:
        changed |= _put(_inside(root, "etc/edgeiris/allowed-signers"), allowed.encode())
    if before != release:
        _keep_only(release, before)
    if live and Path("/run/systemd/system").is_dir():
        for command in (
            "udevadm control --reload",
            "udevadm trigger --subsystem-match=tty --subsystem-match=gpio --subsystem-match=tpmrm",
            "udevadm settle",
            "systemctl daemon-reload",
            f"systemctl --no-block {'restart' if changed else 'start'} {' '.join(_enabled(release))}",
        ):
            subprocess.run(command.split(), check=True)
    print(f"{'installed' if changed else 'already up to date'}; the config is {config}")


def describe(folder: Path, python: str, machine: str) -> dict[str, str]:
    """The manifest of the release that these wheels make with the files beside this one."""
    wheels = sorted(folder.glob("*.whl"))
    if len(own := [wheel for wheel in wheels if wheel.name.startswith("edgeiris-")]) != 1:
        found = "more than one" if own else "no"
        sys.exit(f"{folder}: there is {found} edgeiris wheel here; make a new folder with: systemd/release.py wheels")
    digest = hashlib.sha256(f"{python} {machine}".encode())
    for file in (*wheels, *_own_files()):
        digest.update(file.name.encode() + file.read_bytes())
    return {"id": digest.hexdigest()[:16], "version": own[0].name.split("-")[1], "python": python, "machine": machine}


def build(folder: Path, python: str, machine: str, release: Path) -> None:
    """Make a release's folder: the packages, its own copy of this folder, and its manifest."""
    manifest, wheels = describe(folder, python, machine), sorted(folder.glob("*.whl"))
    compiles = python == "{}.{}".format(*sys.version_info)  # pip makes bytecode only for the Python that it runs on
    tags = {tag for wheel in wheels for tag in wheel.stem.split("-")[-1].split(".") if tag.endswith(machine)}
    command = [sys.executable, "-m", "pip", "--isolated", "install", "--quiet", "--no-index", "--no-warn-conflicts"]
    command += ["--find-links", str(folder), "--target", str(release), "--only-binary", ":all:"]
    command += ["--python-version", python, *(f"--platform={tag}" for tag in tags | {f"linux_{machine}"})]
    command += ["--compile" if compiles else "--no-compile"]
    # Every wheel is named: pip judges a conditional dependency by this machine, not by the target.
    if subprocess.run([*command, *{wheel.name.split("-")[0] for wheel in wheels}]).returncode:
        sys.exit(f"{folder}: these wheels do not make a whole install for Python {python} on {machine}")
    (release / "systemd").mkdir()
    for file in _own_files():
        shutil.copyfile(file, release / "systemd" / file.name)
    (release / MANIFEST).write_text(json.dumps(manifest))
    if compiles:
        (release / "compiled").touch()


def activate(release: Path, root: Path) -> bool:
    """Make a release current, and put its units, rules and users in place. True if anything changed."""
    own = _placed(release)
    others = {name for other in release.parent.iterdir() for name in _placed(other)}
    on_trial = (release.parent / "trial").is_symlink()
    changed = _link(release.parent / "current", release.name)  # first, so that nothing below can bar going back
    for name in sorted(others):
        if on_trial and name.startswith(_UPDATER):  # the way back must not depend on what is being tried
            continue
        changed |= _place(root, name, own.get(name))
    users = _inside(root, "etc/sysusers.d") / "edgeiris.conf"
    changed |= _put(users, (release / "systemd/edgeiris.sysusers").read_bytes())
    subprocess.run(["systemd-sysusers", f"--root={root}", users], check=True)
    return changed


def _own_files() -> list[Path]:
    return sorted(file for file in _HERE.iterdir() if file.is_file() and not file.name.startswith("."))


def _placed(release: Path) -> dict[str, str]:
    """The text of each unit and rules file, by its name."""
    return {file.name: file.read_text() for file in release.glob("systemd/*") if file.suffix in _PLACES}


def _wanted_by(name: str, text: str) -> list[str]:
    return [] if "@." in name else " ".join(re.findall(r"(?m)^WantedBy=(.*)$", text)).split()


def _enabled(release: Path) -> list[str]:
    return sorted(name for name, text in _placed(release).items() if _wanted_by(name, text))


def _place(root: Path, name: str, text: str | None) -> bool:
    """Install and enable a file or, with no text, take it away."""
    folder = _PLACES[Path(name).suffix]
    file = _inside(root, folder) / name
    wanted = {_inside(root, f"{folder}/{target}.wants") / name for target in _wanted_by(name, text or "")}
    stale = {wants / name for wants in file.parent.glob("*.wants") if (wants / name).is_symlink()} - wanted
    changed = text is not None and _put(file, text.encode())
    for link in wanted:
        changed |= _link(link, f"/{folder}/{name}")
    for path in (*stale, *[file] * (text is None and file.exists())):
        path.unlink()
        _flush(path.parent)
        changed = True
    return changed


def _keep_only(release: Path, before: Path) -> None:
    if before.name != "current" and (before / MANIFEST).exists():  # there was one, and it can go back
        _link(release.parent / "previous", before.name)
    for old in release.parent.iterdir():
        if re.fullmatch("[0-9a-f]{16}", old.name) and old not in (release, before):
            shutil.rmtree(old.parent / "draft", ignore_errors=True)
            shutil.rmtree(old.rename(old.parent / "draft"))  # under its own name, a release is always whole


def _allowed_signer(file: Path) -> str:
    key = re.fullmatch(r"((?:ssh|ecdsa|sk)-\S+ AAAA[\w+/=]+)( .*)?", file.read_text("utf-8-sig", "replace").strip())
    if not key:
        sys.exit(f"{file}: is not one public SSH key; name the .pub file that ssh-keygen made")
    return f'edgeiris namespaces="{NAMESPACE}" {key[0]}\n'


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


def _put(target: Path, content: bytes, mode: int = 0o644) -> bool:
    if target.exists() and target.read_bytes() == content:
        return False

    def write(draft: Path) -> None:
        draft.write_bytes(content)
        draft.chmod(mode)
        _flush(draft)

    return _replace(target, write)


def _link(link: Path, target: str) -> bool:
    if link.is_symlink() and os.readlink(link) == target:
        return False
    return _replace(link, lambda draft: draft.symlink_to(target))


def _replace(path: Path, make: Callable[[Path], None]) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    make(draft)
    draft.replace(path)
    _flush(path.parent)
    return True


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    os.fsync(handle)
    os.close(handle)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--wheels", type=Path, help="edgeiris and all that it depends on")
    # `edgeiris update` runs a release's own copy of this file, so every release must take this option.
    source.add_argument("--activate", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--root", type=Path, default=Path("/"), help="where an image is mounted")
    parser.add_argument(
        "--signer",
        type=Path,
        action="append",
        default=[],
        metavar="KEY.pub",
        help="whose releases edgeiris update accepts; may be repeated, and replaces the earlier list",
    )
    options = parser.parse_args()
    os.umask(0o022)
    try:
        if options.activate:
            activate(_HERE.parent, options.root.resolve())
        else:
            install(options.wheels.resolve(), options.root.resolve(), options.signer)
    except PermissionError as error:
        sys.exit(f"{error.filename}: {error.strerror}; run this with sudo")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
