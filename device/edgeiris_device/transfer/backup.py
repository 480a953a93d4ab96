"""Backups. A device keeps only the public half of the recovery key, so it can write them and not read them."""

import hashlib
import itertools
import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import FILE_NAME, Database
from edgeiris.storage.keys import read_key, write_new_key
from edgeiris.storage.settings import Setting
from edgeiris.system.files import replacing
from edgeiris.system.parallel import Progress
from edgeiris_device.sealed_box import EPHEMERAL_KEY_BYTES, cipher_for, cipher_from

_MAGIC = b"EIRB"
_FORMAT = b"\x01"
_RECOVERY = Setting[str | None]("recovery-key", None)  # its public half, in hex
_CHUNK = 1 << 20  # bytes
_TAG = 16  # bytes
BESIDE = ("osdp.key", "bundles")  # what else of the home folder is kept; engines are built again


def use_recovery_key(database: Database, path: Path) -> bool:
    """Later backups open with the key in this file. True if the file is new."""
    if new := not os.path.lexists(path):
        write_new_key(path)
    with database.writing():
        database.set_setting(_RECOVERY, _private(path).public_key().public_bytes_raw().hex())
        AuditLog(database).change("recovery_key")
    return new


def back_up(database: Database, path: Path, progress: Progress | None = None) -> int:
    """Safe while the daemon runs. Needs twice the gallery's size beside `path`. Returns the bytes written."""
    if not (public := database.setting(_RECOVERY)):
        raise EdgeIrisError("there is no recovery key; make one with: edgeiris recovery-key FILE")
    refuse_other_content(path, _MAGIC)
    home = database.path.parent
    ephemeral_key, cipher = cipher_for(bytes.fromhex(public), _MAGIC + _FORMAT)
    with tempfile.TemporaryDirectory(prefix=".edgeiris-", dir=path.parent) as scratch, replacing(path, 0o600) as out:
        database.copy_to(snapshot := Path(scratch, FILE_NAME))
        beside = (own for name in BESIDE for own in (home / name, *sorted((home / name).rglob("*"))) if own.is_file())
        files = {FILE_NAME: snapshot} | {str(own.relative_to(home)): own for own in beside}
        sizes = {name: own.stat().st_size for name, own in files.items()}
        index = json.dumps({"time": time.time(), "root": database.vault.root.hex(), "files": sizes}).encode()
        out.write(_MAGIC + _FORMAT + ephemeral_key)
        for number, chunk in enumerate(itertools.chain([index], *map(_chunks, files.values()))):
            out.write(len(chunk).to_bytes(4, "big") + cipher.encrypt(number.to_bytes(12, "big"), chunk, None))
            if progress:
                progress(number, sum(-(-size // _CHUNK) for size in sizes.values()))
    AuditLog(database).change("backup")
    return path.stat().st_size


def unpack(path: Path, recovery_key: Path, folder: Path, progress: Progress | None = None) -> tuple[bytes, float]:
    """Write out a backup's files. Returns the root of its vault, and when it was made."""
    private = _private(recovery_key)
    with path.open("rb") as file:
        return _unpack(path, _opened(path, file, private), folder, progress)


def _private(path: Path) -> X25519PrivateKey:
    secret = read_key(path, "the recovery key", "--recovery-key")
    return X25519PrivateKey.from_private_bytes(hashlib.sha256(_MAGIC + secret).digest())


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def _opened(path: Path, file: BinaryIO, private: X25519PrivateKey) -> Iterator[bytes]:
    """The decrypted chunks. Asking for one beyond the last raises, which is how a cut file shows."""
    if file.read(len(_MAGIC)) != _MAGIC:
        raise EdgeIrisError(f"{path}: not an edgeiris backup")
    if file.read(1) > _FORMAT:
        raise EdgeIrisError(f"{path}: made by a newer release; upgrade edgeiris")
    number = 0
    try:
        cipher = cipher_from(file.read(EPHEMERAL_KEY_BYTES), private, _MAGIC + _FORMAT)
        for number in itertools.count():
            size = min(int.from_bytes(file.read(4), "big"), _CHUNK)
            yield cipher.decrypt(number.to_bytes(12, "big"), file.read(size + _TAG), None)
    except (InvalidTag, ValueError):
        cause = "cut short or damaged" if number else "damaged, or made under another recovery key"
        raise EdgeIrisError(f"{path}: {cause}; nothing was changed") from None


def _unpack(path: Path, chunks: Iterator[bytes], folder: Path, progress: Progress | None) -> tuple[bytes, float]:
    index = json.loads(next(chunks))
    done = 0
    for name, size in index["files"].items():
        if Path(name).parts[0] not in (FILE_NAME, *BESIDE) or ".." in Path(name).parts:
            raise EdgeIrisError(f"{path}: holds {name!r}, which no backup does")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name, 0o600) as file:
            while file.tell() < size:
                done += file.write(next(chunks))
                if progress:
                    progress(done, sum(index["files"].values()))
    return bytes.fromhex(index["root"]), index["time"]
