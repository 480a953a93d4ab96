"""A release file, as `systemd/release.py` writes it: a first line, a manifest, its signature, and an archive.

The manifest holds the archive's hash. So a wrong file is refused at once, and the archive is read from the stick once.
"""

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO

from edgeiris.system.files import SPARE_BYTES, flush, need_room, scratch
from edgeiris_device.update import system
from edgeiris_device.update.releases import UpdateError

_MAGIC = b"edgeiris release 1\n"
_HEAD = re.compile(rb"([^\n]*\n)(-----BEGIN SSH SIGNATURE-----\n[\w+/=\n]+-----END SSH SIGNATURE-----\n)")
_LONGEST_HEAD = 1 << 14
_NAMESPACE = "edgeiris-release"
_AGAIN = "copy it again from where it was made"


@dataclass(frozen=True)
class Manifest:
    id: str
    version: str
    python: str
    machine: str
    bytes: int  # of the archive
    sha256: str
    unpacked: int  # bytes on a disk


def read_manifest(file: BinaryIO, signers: Path) -> Manifest:
    """Raises unless an allowed signer made the file for a terminal like this one. Leaves it open at the archive."""
    head = file.read(_LONGEST_HEAD)
    if not head.startswith(_MAGIC):
        raise UpdateError(f"{file.name}: is not a signed edgeiris release; make one with systemd/release.py sign")
    if not (parts := _HEAD.match(head, len(_MAGIC))):
        raise UpdateError(f"{file.name}: has no signature, or is cut short; {_AGAIN}")
    _verify(file.name, parts[1], parts[2], signers)
    said = json.loads(parts[1])
    manifest = Manifest(**{own.name: said[own.name] for own in fields(Manifest)})
    python, machine = "{}.{}".format(*sys.version_info), platform.machine()
    if (manifest.python, manifest.machine) != (python, machine):
        raise UpdateError(
            f"{file.name}: is for Python {manifest.python} on {manifest.machine}; "
            f"make one for this terminal, with --python {python} --machine {machine}"
        )
    if (size := file.seek(0, os.SEEK_END) - parts.end()) != manifest.bytes:
        raise UpdateError(f"{file.name}: {'is cut short' if size < manifest.bytes else 'was altered'}; {_AGAIN}")
    file.seek(parts.end())
    return manifest


def unpack(file: BinaryIO, manifest: Manifest, release: Path) -> None:
    """The folder appears whole or not at all."""
    need_room(release.parent, manifest.bytes + manifest.unpacked + SPARE_BYTES, "the new release")
    with scratch(release.parent) as private:
        archive, tree = private / "archive", private / "tree"
        digest = hashlib.sha256()
        with archive.open("wb") as copy:  # a stick could give other bytes at a second reading
            while chunk := file.read(min(1 << 20, manifest.bytes - copy.tell())):
                digest.update(chunk)
                copy.write(chunk)
        if digest.hexdigest() != manifest.sha256:
            raise UpdateError(f"{file.name}: was altered or damaged after it was signed; {_AGAIN}")
        tree.mkdir()
        system.run("tar", "--extract", "--gzip", "--no-same-owner", "--file", archive, "--directory", tree)
        archive.unlink()
        system.compile_once(tree)
        system.sync(tree)
        tree.rename(release)
        flush(release.parent)


def _verify(name: str, manifest: bytes, signature: bytes, signers: Path) -> None:
    if not signers.exists():
        raise UpdateError(f"{signers}: is missing, so no release is trusted; run systemd/install.py --signer KEY.pub")
    with tempfile.NamedTemporaryFile(buffering=0) as saved:
        saved.write(signature)

        def passes(*check: str | Path) -> bool:
            command = ["ssh-keygen", "-Y", *map(str, check), "-n", _NAMESPACE, "-s", saved.name]
            return not subprocess.run(command, input=manifest, capture_output=True).returncode

        if passes("verify", "-f", signers, "-I", "edgeiris"):
            return
        if passes("check-novalidate"):
            raise UpdateError(f"{name}: is signed by a key that is not in {signers}; sign it with one that is")
    raise UpdateError(f"{name}: was altered or damaged after it was signed; {_AGAIN}")
