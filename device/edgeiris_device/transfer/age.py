"""age files as streams. pyrage copies from one file to another, so it runs on a thread at the far end of a pipe."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import BinaryIO

import pyrage

MAGIC = b"age-encryption.org/"


class Unreadable(Exception):
    """The file is damaged or cut short."""


class WrongKey(Unreadable):
    """None of the identities opens its header."""


class _Sink:
    """Keeps a file's own error, which pyrage would turn into text or, on its last write, lose."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, content: bytes) -> int:
        try:
            return self._file.write(content)
        except OSError as error:
            self.error = error
            raise


@contextmanager
def encrypting(file: BinaryIO, recipient: str) -> Iterator[BinaryIO]:
    sink, recipients = _Sink(file), [pyrage.x25519.Recipient.from_str(recipient)]
    try:
        with _piped("wb", lambda plain: pyrage.encrypt_io(plain, sink, recipients)) as stream:
            yield stream
    finally:
        if sink.error:
            raise sink.error


@contextmanager
def decrypting(file: BinaryIO, identities: Sequence[str]) -> Iterator[BinaryIO]:
    """Each piece is authentic when it is read, but only leaving the block shows that the file was whole."""
    keys = [pyrage.x25519.Identity.from_str(identity) for identity in identities]

    def decrypt(plain: BinaryIO) -> None:
        sink = _Sink(plain)
        try:
            pyrage.decrypt_io(file, sink, keys)
        except (pyrage.DecryptError, OSError) as error:
            if not sink.error:  # which means that the reader has given up, for a reason of its own
                raise (WrongKey if "No matching keys" in str(error) else Unreadable)(str(error)) from None

    with _piped("rb", decrypt) as stream:
        yield stream
        while stream.read(1 << 16):
            pass


@contextmanager
def _piped(mode: str, work: Callable[[BinaryIO], object]) -> Iterator[BinaryIO]:
    """One end of a pipe, while `work` has the other. Its failure breaks the pipe, so that is the one to raise."""
    read, write = os.pipe()
    ends: list[BinaryIO] = [open(read, "rb"), open(write, "wb")]  # noqa: SIM115
    near, far = ends if mode == "rb" else ends[::-1]

    def run() -> None:
        with suppress(BrokenPipeError), far:
            work(far)

    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(run)
        try:
            with near:
                yield near
        finally:
            done.result()
