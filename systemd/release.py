#!/usr/bin/env python3
"""Make what a terminal installs: a folder of wheels for install.py, and from that a signed file for edgeiris update."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from email import message_from_bytes
from pathlib import Path

import install

_PROJECT = Path(__file__).resolve().parents[1]
_SOURCES = ("pyproject.toml", "README.md", "edgeiris", "device", "export")
_TARGET = "target.json"  # in a folder of wheels
_GLIBC = range(17, 36)  # minor versions, up to JetPack 6's
_MAGIC = b"edgeiris release 1\n"
_BLOCK = 4096


def wheels(folder: Path, python: str, machine: str) -> None:
    if any(folder.glob("*.whl")):
        sys.exit(f"{folder}: has wheels in it already; name a new folder")
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        # In a venv, as JetPack's own pip and setuptools would build an empty wheel called UNKNOWN.
        venv.create(work / "venv", with_pip=True)
        pip = [work / "venv/bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
        # From a copy, as setuptools would ship whatever an earlier build left in the project's folder.
        (source := work / "source").mkdir()
        _run("cp", "-r", *(_PROJECT / name for name in _SOURCES), source)
        for stale in list(source.rglob("*.egg-info")):
            shutil.rmtree(stale)
        _run(*pip, "wheel", "--no-deps", "--wheel-dir", made := work / "wheels", source)
        platforms = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in _GLIBC)]
        download = [*pip, "download", "--only-binary", ":all:", "--python-version", python]
        download += [f"--platform={platform}" for platform in reversed(platforms)]
        wanted = [str(next(made.glob("edgeiris-*.whl")))]
        while True:
            _run(*download, "--dest", all_wheels := Path(tempfile.mkdtemp(dir=work)), *wanted)
            if not (lacking := _lacking(all_wheels, python, machine) - {*wanted}):
                break
            wanted += lacking
        shutil.copytree(all_wheels, folder, dirs_exist_ok=True)
    folder.chmod(0o755)
    (folder / _TARGET).write_text(json.dumps({"python": python, "machine": machine}))
    print(f"{folder}: wheels for Python {python} on {machine}")


def _lacking(folder: Path, python: str, machine: str) -> set[str]:
    """What only the target needs, such as tomli: pip judges a conditional dependency by the machine that it runs on."""
    from pip._vendor.packaging.requirements import Requirement
    from pip._vendor.packaging.utils import canonicalize_name

    target = {"python_version": python, "python_full_version": f"{python}.0", "platform_machine": machine}
    target |= {"sys_platform": "linux", "platform_system": "Linux", "extra": ""}
    needs, held = [], set()
    for wheel in folder.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            name = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
            metadata = message_from_bytes(archive.read(name))
        held.add(canonicalize_name(metadata["Name"]))
        needs += map(Requirement, metadata.get_all("Requires-Dist", []))
    return {
        f"{need.name}{need.specifier}"
        for need in needs
        if canonicalize_name(need.name) not in held and need.marker and need.marker.evaluate(target)
    }


def sign(file: Path, folder: Path, key: Path, python: str | None, machine: str | None) -> None:
    """The file is a first line, a manifest on one line, the manifest's signature, and the archive that it describes."""
    target = json.loads((folder / _TARGET).read_text()) if (folder / _TARGET).exists() else {}
    python, machine = python or target.get("python"), machine or target.get("machine")
    if not python or not machine:
        sys.exit(f"{folder}: does not say which terminal it is for; add --python and --machine")
    if not key.is_file():
        sys.exit(f"{key}: there is no such key; make one with: ssh-keygen -t ed25519 -f {key}")
    with tempfile.TemporaryDirectory(dir=file.parent) as temporary:
        tree, archive, signed = (Path(temporary, name) for name in ("tree", "archive", "signed"))
        install.build(folder, python, machine, tree)
        _run("tar", "--create", "--gzip", "--owner=0", "--group=0", "--file", archive, "--directory", tree, ".")
        content = archive.read_bytes()
        manifest = json.loads((tree / install.MANIFEST).read_text()) | {
            "bytes": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
            "unpacked": sum(path.lstat().st_size + _BLOCK for path in tree.rglob("*")),
        }
        line = json.dumps(manifest).encode() + b"\n"
        signature = _run("ssh-keygen", "-q", "-Y", "sign", "-f", key, "-n", install.NAMESPACE, given=line)
        signed.write_bytes(_MAGIC + line + signature + content)
        signed.replace(file)
    print(f"{file}: edgeiris {manifest['version']} (build {manifest['id']}), for Python {python} on {machine}")


def _run(*command: str | Path, given: bytes | None = None) -> bytes:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def _python(text: str) -> str:
    if not re.fullmatch(r"3\.[1-9]\d", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version from 3.10 on, such as 3.11")
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    gathering = commands.add_parser("wheels", help="build our wheel, and download the others for the terminal")
    gathering.add_argument("folder", type=Path, metavar="DIR")
    gathering.set_defaults(handler=wheels)
    signing = commands.add_parser("sign", help="make a release file from such a folder")
    signing.add_argument("file", type=Path, metavar="FILE")
    signing.add_argument("--wheels", dest="folder", type=Path, required=True, metavar="DIR")
    signing.add_argument("--key", type=Path, required=True, help="a private SSH key")
    signing.set_defaults(handler=sign)
    for command in (gathering, signing):
        command.add_argument("--python", type=_python, required=command is gathering, help="the terminal's version")
        command.add_argument("--machine", choices=("aarch64", "x86_64"), required=command is gathering)
    options = vars(parser.parse_args())
    os.umask(0o022)
    try:
        options.pop("handler")(**options)
    except OSError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{Path(error.cmd[0]).name} failed, as it says above; nothing was made")
