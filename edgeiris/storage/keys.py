"""Where the gallery's key comes from, and the sealing of everything that is stored."""

import hashlib
import hmac
import logging
import os
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage import tpm
from edgeiris.system.files import folder_lock, replacing

KEY_NAME = "gallery.key"
_SHORTEST, _LONGEST = 32, 4096  # bytes in a key file
_NONCE = 12
_TPM = Path("/dev/tpmrm0")
_SEALED = b"edgeiris key, sealed to a TPM\n"  # then a salt, and the key under what the TPM derives from that
_SALT = 32
_LONGEST_SEALED = len(_SEALED) + _SALT + _NONCE + _LONGEST + 16
_log = logging.getLogger(__name__)


def named_key_file(key_file: str | os.PathLike[str] | None = None) -> Path | None:
    """The argument, else `EDGEIRIS_KEY_FILE`, else the systemd credential; None means the gallery's own folder."""
    if named := key_file or os.environ.get("EDGEIRIS_KEY_FILE"):
        return Path(named)
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(credentials, KEY_NAME) if credentials and Path(credentials, KEY_NAME).exists() else None


def sealing_tpm() -> Path | None:
    """The TPM to which keys are sealed: the one that `EDGEIRIS_TPM` names, as the installed command has it do."""
    named = os.environ.get("EDGEIRIS_TPM")
    return Path(named) if named and os.path.exists(named) else None


def new_key(size: int = 32) -> bytes:
    return secrets.token_hex(size).encode() + b"\n"


def write_new_key(path: Path, size: int = 32) -> None:
    write_key(path, new_key(size))


def write_key(path: Path, content: bytes) -> None:
    """Sealed, where there is a TPM. One that fails does not keep a door from starting, and `doctor` reports it."""
    try:
        content = sealed(content)
    except GalleryError as error:
        _log.warning("%s: is not sealed: %s", path, error)
    with replacing(path, 0o600) as file:
        file.write(content)


def sealed(content: bytes) -> bytes:
    """Unchanged where there is no TPM."""
    if not (device := sealing_tpm()):
        return content
    salt = os.urandom(_SALT)
    return _SEALED + salt + _vault_of(device, salt).seal("key", content)


def seal_in_place(path: Path) -> bool:
    """False if it was sealed already. The old file is overwritten, though flash storage may keep its blocks."""
    with folder_lock(path.parent), path.open("r+b") as old:
        if (content := old.read()).startswith(_SEALED):
            return False
        with replacing(path, 0o600) as file:
            file.write(sealed(content))
        if not os.fstat(old.fileno()).st_nlink:  # or it lives on under another name, which is somebody's own copy
            os.pwrite(old.fileno(), bytes(len(content)), 0)
            os.fsync(old.fileno())
    return True


def unseal_in_place(path: Path) -> None:
    if is_sealed(path):
        with replacing(path, 0o600) as file:
            file.write(unsealed(path))


def is_sealed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SEALED)) == _SEALED


def unsealed(path: Path) -> bytes:
    """The content of a key file, sealed or not. Raises `OSError` if it cannot be read."""
    with path.open("rb") as file:
        content = file.read(_LONGEST_SEALED)
    if not content.startswith(_SEALED):
        return content
    content = content.removeprefix(_SEALED)
    try:
        return _vault_of(Path(os.environ.get("EDGEIRIS_TPM") or _TPM), content[:_SALT]).open("key", content[_SALT:])
    except DamagedRecord:
        raise GalleryError(f"{path}: is damaged, or sealed to another or a cleared TPM; restore a backup") from None
    except GalleryError as error:
        raise GalleryError(f"{path}: is sealed, and {error}; if the TPM is gone for good, restore a backup") from None


def _vault_of(device: Path, salt: bytes) -> "Vault":
    try:
        return Vault(tpm.derive(device, salt))
    except OSError as error:
        raise GalleryError(f"the TPM at {device} cannot be used ({error.strerror})") from None


def read_key(path: Path, what: str = "the gallery's key", option: str = "--key-file") -> bytes:
    try:
        content = unsealed(path)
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
