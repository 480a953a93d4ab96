"""A backup's formats.

Format 2 is a home folder as a tar archive, encrypted with age. Its gallery opens with a key that is in the archive.
Format 1, which is only read, is an index and then the files, in chunks under AES-256-GCM.
"""

import io
import itertools
import json
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from edgeiris.errors import EdgeIrisError
from edgeiris.system.parallel import Progress
from edgeiris_device.sealed_box import EPHEMERAL_KEY_BYTES, cipher_from
from edgeiris_device.transfer import age
from edgeiris_device.transfer.recovery_key import identity

_FIRST_MAGIC = b"EIRB\x01"
MAGICS = (age.MAGIC, _FIRST_MAGIC)
_FORMAT = 2
_INDEX = "backup.json"
_CHUNK = 1 << 20  # bytes
_TAG = 16  # bytes


@dataclass(frozen=True)
class Contents:
    made: float  # Unix seconds
    files: Iterator[tuple[str, Iterator[bytes]]]  # names and contents, each to be read before the next is taken
    root: bytes | None = None  # of the gallery's vault, where the gallery's key is not among the files


def write(
    file: BinaryIO, recipient: str, made: float, files: Mapping[str, Path | bytes], progress: Progress | None = None
) -> None:
    files = {_INDEX: json.dumps({"format": _FORMAT, "time": made}).encode(), **files}
    sizes = {name: len(own) if isinstance(own, bytes) else own.stat().st_size for name, own in files.items()}
    with age.encrypting(file, recipient) as plain:
        counted = _Counted(plain, sum(sizes.values()), progress)
        with tarfile.open(fileobj=counted, mode="w", copybufsize=_CHUNK) as archive:  # type: ignore[call-overload]
            for name, own in files.items():
                member = tarfile.TarInfo(name)
                member.size, member.mode, member.mtime = sizes[name], 0o600, int(made)
                with io.BytesIO(own) if isinstance(own, bytes) else own.open("rb") as content:
                    archive.addfile(member, content)


@contextmanager
def reading(path: Path, secrets: Sequence[bytes]) -> Iterator[Contents]:
    """Only leaving the block shows that the backup was whole."""
    with path.open("rb") as file:
        start = file.peek(len(age.MAGIC))
        if not start.startswith(MAGICS):
            raise EdgeIrisError(f"{path}: not an edgeiris backup")
        try:
            with _second(path, file, secrets) if start.startswith(age.MAGIC) else _first(file, secrets) as contents:
                yield contents
        except age.WrongKey:
            raise EdgeIrisError(f"{path}: damaged, or made under another recovery key; nothing was changed") from None
        except age.Unreadable:
            raise EdgeIrisError(f"{path}: cut short or damaged; nothing was changed") from None


class _Counted:
    def __init__(self, file: BinaryIO, total: int, progress: Progress | None) -> None:
        self._file = file
        self._total = total
        self._progress = progress
        self._done = 0

    def write(self, content: bytes) -> None:
        self._done += self._file.write(content)
        if self._progress:
            self._progress(min(self._done, self._total), self._total)

    def tell(self) -> int:
        return self._done


@contextmanager
def _second(path: Path, file: BinaryIO, secrets: Sequence[bytes]) -> Iterator[Contents]:
    with age.decrypting(file, [identity(secret) for secret in secrets]) as plain:
        try:
            with tarfile.open(fileobj=plain, mode="r|", bufsize=1 << 16) as archive:
                files = ((member.name, _content(archive, member)) for member in archive if not member.isdir())
                name, chunks = next(files, (None, iter(())))
                index = None
                with suppress(ValueError):
                    index = json.loads(next(chunks, b"")) if name == _INDEX else None
                if not isinstance(index, dict) or not isinstance(index.get("time"), int | float):
                    raise tarfile.ReadError
                if index.get("format") != _FORMAT:
                    raise EdgeIrisError(f"{path}: made by a newer release; upgrade edgeiris")
                yield Contents(index["time"], files)
        except tarfile.TarError:
            raise EdgeIrisError(f"{path}: not an edgeiris backup") from None


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    if not member.isfile() or member.issparse() or not (content := archive.extractfile(member)):
        raise tarfile.ReadError
    return iter(lambda: content.read(_CHUNK), b"")


@contextmanager
def _first(file: BinaryIO, secrets: Sequence[bytes]) -> Iterator[Contents]:
    for secret in secrets:
        chunks = _first_chunks(file, secret)
        with suppress(age.Unreadable):
            index = json.loads(next(chunks))
            break
    else:
        raise age.WrongKey
    files = ((name, itertools.islice(chunks, -(-size // _CHUNK))) for name, size in index["files"].items())
    yield Contents(index["time"], files, bytes.fromhex(index["root"]))


def _first_chunks(file: BinaryIO, secret: bytes) -> Iterator[bytes]:
    """Asking for one beyond the last raises, which is how a cut file shows."""
    file.seek(len(_FIRST_MAGIC))
    try:
        cipher = cipher_from(file.read(EPHEMERAL_KEY_BYTES), X25519PrivateKey.from_private_bytes(secret), _FIRST_MAGIC)
        for number in itertools.count():
            size = min(int.from_bytes(file.read(4), "big"), _CHUNK)
            yield cipher.decrypt(number.to_bytes(12, "big"), file.read(size + _TAG), None)
    except (InvalidTag, ValueError):
        raise age.Unreadable from None
