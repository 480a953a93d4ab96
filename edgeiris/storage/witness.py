"""How far the audit log had come, noted outside SQLite's files.

SQLite drops whatever follows a damaged byte in its write-ahead log, and an older copy of a gallery is as sound as the
newest. Neither shows from inside. Every change writes an audit record, so both show against this file.
"""

import fcntl
import logging
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from edgeiris.errors import GalleryError
from edgeiris.storage.keys import Vault

WITNESS_NAME = "gallery.witness"
_LABEL = "witness"
_NUMBERS = struct.Struct(">QQ")
_LONGEST = 512  # bytes; one sector, which a disk writes whole
_log = logging.getLogger(__name__)


class Reached(NamedTuple):
    record: int  # the number of the last audit record
    change: int  # of the last that records a change, as against a visitor or an alarm


class Witness:
    """It is written only after a commit, so it may be behind the gallery and is never ahead of a whole one."""

    def __init__(self, folder: Path, vault: Vault) -> None:
        self.path = folder / WITNESS_NAME
        self._vault = vault
        self._lock = threading.Lock()
        # Kept open, so that it follows its gallery if a restore sets both aside.
        self._file = open(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)  # noqa: SIM115

    def read(self) -> Reached | None:
        """None if it is new or damaged."""
        with self._held():
            return self._read()

    def note(self, reached: Reached) -> None:
        """A change waits for the disk. The commit stands whatever happens here, so a failure is only logged."""
        try:
            with self._held():
                before = self._read()
                sealed = self._vault.seal(_LABEL, _NUMBERS.pack(*map(max, reached, before or reached)))
                os.pwrite(self._file.fileno(), sealed, 0)
                if not before:
                    self._file.truncate(len(sealed))
            if reached.change or not before:
                os.fsync(self._file.fileno())
        except OSError as error:
            _log.warning("%s: %s", self.path, error.strerror)

    def close(self) -> None:
        self._file.close()

    def _read(self) -> Reached | None:
        with suppress(GalleryError, OSError):
            return Reached(*_NUMBERS.unpack(self._vault.open(_LABEL, os.pread(self._file.fileno(), _LONGEST, 0))))
        return None

    @contextmanager
    def _held(self) -> Iterator[None]:
        with self._lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)
