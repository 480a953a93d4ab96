"""The connection to SQLite: statements, transactions, and errors that name their cause. It knows no table."""

import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from edgeiris.errors import GalleryError, StorageError

FILE_NAME = "gallery.db"
Row = tuple[Any, ...]
_WAIT_SECONDS = 10.0  # for another process's write
_BURST, _BURST_SECONDS = 5, 5.0  # more changes than this come from a program, not from somebody's hand
_PRAGMAS = (
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",
    "journal_size_limit = 4194304",
)


class OwnErrors:
    """A context that raises the errors of SQLite and of the file system as this package's own.

    It is a class because it surrounds every statement, and a generator would cost as much as a small query.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        return None

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, sqlite3.IntegrityError):  # such as a fleet door's refusal of a local change
            raise GalleryError(str(error)) from None
        if isinstance(error, sqlite3.Error):
            advice = "; check the free space" if "full" in str(error) or "I/O" in str(error) else ""
            raise StorageError(f"{self._path}: {error}{advice}") from None
        if isinstance(error, OSError):
            raise StorageError(f"{error.filename or self._path}: {error.strerror}") from None


class Connection:
    """Threads share it under a lock. A statement outside any transaction is a transaction of its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.own_errors = OwnErrors(path)
        self._lock = threading.RLock()
        self._settled_at: deque[float] = deque(maxlen=_BURST)
        self._after_commit: dict[str, Callable[[], object]] = {}
        with self.own_errors:
            _make_private(path)
            self._sqlite = sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            for pragma in _PRAGMAS:
                self.execute(f"PRAGMA {pragma}")
        except BaseException:
            self.close()
            raise

    def rows(self, query: str, *values: object) -> list[Row]:
        with self._lock, self.own_errors:
            return self._sqlite.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def execute(self, statement: str, *values: object) -> int:
        """Returns how many rows it changed."""
        with self._lock, self.own_errors:
            return self._sqlite.execute(statement, values).rowcount

    def execute_many(self, statement: str, rows: Iterable[Row]) -> None:
        with self.writing():
            self._sqlite.executemany(statement, rows)

    def insert(self, statement: str, *values: object) -> int:
        """Returns the new row's number."""
        with self._lock, self.own_errors:
            return self._sqlite.execute(statement, values).lastrowid or 0

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    def after_commit(self, name: str, action: Callable[[], object]) -> None:
        """Do it once the transaction under way is on the disk. Of several with one name, only the last is done."""
        self._after_commit[name] = action

    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds the pages of whatever was just deleted."""
        if not self._empty_log(_WAIT_SECONDS):
            raise GalleryError(f"{self.path}: removed, but not yet wiped, as another program is reading; close it")

    def settle(self) -> None:
        """Empty the write-ahead log if that is cheap: no reader is in the way, and this is no bulk of writes."""
        now = time.monotonic()
        if len(self._settled_at) < _BURST or now - self._settled_at[0] > _BURST_SECONDS:
            self._settled_at.append(now)
            with suppress(StorageError):
                self._empty_log(0)

    def _empty_log(self, seconds: float) -> bool:
        """Move the write-ahead log into the file. False if a reader would not let go in time."""
        deadline = time.monotonic() + seconds
        # This connection never waits, because SQLite's own wait for readers would keep the door from writing.
        with self.own_errors, closing(sqlite3.connect(self.path, 0)) as impatient:
            while impatient.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
        return True

    def copy_to(self, path: Path) -> None:
        with self._lock, OwnErrors(path), closing(sqlite3.connect(_make_private(path))) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            self._sqlite.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._sqlite.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self.own_errors:
            if self._sqlite.in_transaction:
                yield
                return
            self._sqlite.execute(begin)
            try:
                yield
                self._sqlite.commit()
            finally:
                actions, self._after_commit = self._after_commit, {}
                self._sqlite.rollback()
            for action in actions.values():
                action()


def _make_private(path: Path) -> Path:
    """SQLite would let everybody read a file that it makes. It gives its side files the mode of this one."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    return path
