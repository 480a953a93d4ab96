"""Where the gallery's key comes from, and the sealing of everything that is stored."""

import hashlib
import hmac
import os
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.system.files import replacing

KEY_NAME = "gallery.key"
_SHORTEST, _LONGEST = 32, 4096  # bytes in a key file
_NONCE = 12


def named_key_file(key_file: str | os.PathLike[str] | None = None) -> Path | None:
    """The argument, else `EDGEIRIS_KEY_FILE`, else the systemd credential; None means the gallery's own folder."""
    if named := key_file or os.environ.get("EDGEIRIS_KEY_FILE"):
        return Path(named)
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(credentials, KEY_NAME) if credentials and Path(credentials, KEY_NAME).exists() else None


def write_new_key(path: Path, size: int = 32) -> None:
    with replacing(path, 0o600) as file:
        file.write(secrets.token_hex(size).encode() + b"\n")


def read_key(path: Path, what: str = "the gallery's key", option: str = "--key-file") -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST + 1)
    except OSError as error:
        raise GalleryError(f"{path}: cannot read {what} ({error.strerror}); name it with {option}") from None
    if not _SHORTEST <= len(content) <= _LONGEST or len(set(content)) < 8:
        raise GalleryError(
            f"{path}: a key is {_SHORTEST} to {_LONGEST} random bytes; make one with: openssl rand -hex 32"
        )
    return content.removeprefix(b"\xef\xbb\xbf").strip()  # a key survives an editor's line ending


class Vault:
    """AES-256-GCM. Each value is bound to a label that names its place, so it cannot be moved to another row."""

    def __init__(self, root: bytes) -> None:
        self.root = root
        self._cipher = AESGCM(hmac.digest(root, b"seal", hashlib.sha256))
        self._naming = hmac.digest(root, b"name", hashlib.sha256)

    @classmethod
    def of_key(cls, key: bytes, salt: bytes) -> "Vault":
        return cls(hmac.digest(salt, key, hashlib.sha256))

    def seal(self, label: str, content: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, content, label.encode())

    def open(self, label: str, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], label.encode())
        except (InvalidTag, ValueError, TypeError):
            raise DamagedRecord(f"the gallery's record {label} was altered or damaged; restore a backup") from None

    def blind(self, name: str) -> bytes:
        """A keyed hash, by which a name can be looked up without being stored."""
        return hmac.digest(self._naming, name.encode(), hashlib.sha256)
