"""Writes that a crash cannot leave half done, and scratch space that a kill does not leave behind for good."""

import errno
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

SPARE_BYTES = 100 << 20  # left free on a terminal's disk, as a door that cannot write its log admits nobody
_DRAFTS = f".edgeiris-{'[0-9a-f]' * 16}.part"


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, durably, only if the block succeeds.

    Until then it has no name, so that no kill can leave it behind. FAT has no such files: there it has a hidden name,
    and the next write to that folder sweeps up what a kill left.
    """
    draft = _new_draft(path.parent)
    with _opened(path.parent) as folder:
        handle, nameless = _open_draft(draft, mode)
        try:
            with open(handle, "wb") as file:
                fcntl.flock(handle, fcntl.LOCK_EX)
                yield file
                file.flush()
                os.fsync(handle)
                if nameless:
                    os.link(f"/proc/self/fd/{handle}", draft.name, dst_dir_fd=folder)
                draft.replace(path)
        except OSError as error:
            if error.errno and not error.filename:
                error.filename = str(path)
            raise
        finally:
            draft.unlink(missing_ok=True)
        os.fsync(folder)
    if not nameless:  # FAT leaves the length of a renamed file unwritten, and a stick is pulled as soon as it is done
        os.sync()


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A private folder inside `folder`. It goes when the block ends or, after a kill, at the next `sweep`."""
    draft = _new_draft(folder)
    with ExitStack() as stack:
        for _ in range(2):  # as a signal to stop may land in the middle of one
            stack.callback(shutil.rmtree, draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        stack.enter_context(folder_lock(draft))
        yield draft


def sweep(folder: Path, drafts: str = _DRAFTS) -> None:
    """Delete the drafts and scratch folders of processes that have died. A living one holds a lock on its own."""
    for draft in folder.glob(drafts):
        # An empty one may be so new that it is not locked yet.
        with suppress(OSError), folder_lock(draft, wait=False):
            if not draft.is_dir():
                if draft.stat().st_size:
                    draft.unlink()
            elif any(draft.iterdir()):
                shutil.rmtree(draft)


def need_room(folder: Path, size: int, purpose: str) -> None:
    """Raises `OSError` before the work starts, where the disk would fill part of the way through."""
    if (free := shutil.disk_usage(folder).free) < size:
        problem = f"{purpose} needs {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free; free some space"
        raise OSError(errno.ENOSPC, problem, str(folder))


@contextmanager
def folder_lock(folder: Path, wait: bool = True) -> Iterator[None]:
    """Held by one process at a time, and let go if it dies. Raises `BlockingIOError` where it may not wait."""
    with _opened(folder) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def flush(path: Path) -> None:
    """Wait until a file's content, or a folder's names, are on the disk."""
    with _opened(path) as handle:
        os.fsync(handle)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    handle = os.open(path, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


def _new_draft(folder: Path) -> Path:
    return folder / f".edgeiris-{secrets.token_hex(8)}.part"


def _open_draft(draft: Path, mode: int) -> tuple[int, bool]:
    """Its handle, and whether it is still without its name."""
    with suppress(OSError, AttributeError):  # only Linux has O_TMPFILE, and not on every file system
        return os.open(draft.parent, os.O_WRONLY | os.O_TMPFILE, mode), True
    sweep(draft.parent)
    return os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), False
