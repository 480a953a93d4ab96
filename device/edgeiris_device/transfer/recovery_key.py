"""The key that opens backups: an age identity, or the random secret that 0.2.0 made, which stands for one.

A device keeps only the public half, so it can write backups and cannot read them.
"""

import hashlib
import os
import re
import secrets
from pathlib import Path

import bech32
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.keys import read_key
from edgeiris.storage.settings import Setting
from edgeiris.system.files import replacing

_PUBLIC_HALF = Setting[str | None]("recovery-key", None)  # in hex
_SECRET, _PUBLIC = "age-secret-key-", "age"  # how age's keys begin


def take_up(database: Database, path: Path) -> bool:
    """Later backups open with the key in this file, which may hold only its public half. True if the file is new."""
    if new := not os.path.lexists(path):
        _write(path, [secrets.token_bytes(32)])
    content = _read(path)
    only_public = not _found(path, content, _SECRET) and _found(path, content, _PUBLIC)
    public = only_public[0] if only_public else _public(secrets_in(path)[0])
    with database.writing():
        database.set_setting(_PUBLIC_HALF, public.hex())
        AuditLog(database).change("recovery_key")
    return new


def recipient(database: Database) -> str:
    """The public half, as age writes it."""
    if not (public := database.setting(_PUBLIC_HALF)):
        raise EdgeIrisError("there is no recovery key; make one with: edgeiris recovery-key FILE")
    return _encoded(_PUBLIC, bytes.fromhex(public))


def secrets_in(path: Path) -> list[bytes]:
    """The X25519 keys that a file stands for. A device on 0.2.0 takes even an age identity for a random secret."""
    content = _read(path)
    return [*_found(path, content, _SECRET), hashlib.sha256(b"EIRB" + content).digest()]


def identity(secret: bytes) -> str:
    return _encoded(_SECRET, secret).upper()


def save_for_age(path: Path, destination: Path) -> None:
    refuse_other_content(destination)
    _write(destination, secrets_in(path))


def _read(path: Path) -> bytes:
    return read_key(path, "the recovery key", "--recovery-key")


def _write(path: Path, keys: list[bytes]) -> None:
    with replacing(path, 0o600) as file:
        for key in keys:
            file.write(f"# public key: {_encoded(_PUBLIC, _public(key))}\n{identity(key)}\n".encode())


def _found(path: Path, content: bytes, kind: str) -> list[bytes]:
    if content.startswith((b"age-encryption.org/", b"-----BEGIN AGE")) or b"AGE-PLUGIN-" in content:
        raise EdgeIrisError(f"{path}: is encrypted, or needs a plugin; name a plain age key")
    keys = []
    for line in re.findall(rf"(?im)^\s*({kind}1\S*)", content.decode("latin-1")):
        key = bytes(bech32.convertbits(bech32.bech32_decode(line)[1] or [], 5, 8, False) or [])
        if len(key) != 32:
            raise EdgeIrisError(f"{path}: its age key is mistyped or cut short")
        keys.append(key)
    return keys


def _public(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def _encoded(kind: str, key: bytes) -> str:
    return bech32.bech32_encode(kind, bech32.convertbits(key, 8, 5) or [])
