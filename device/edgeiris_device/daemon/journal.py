"""Print and log from a thread of their own, so that output which nobody reads cannot stop the decisions."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Full, Queue

_MOST_WAITING = 10_000  # lines; any more are dropped, and the audit log still has their events


class Journal(logging.Handler):
    """Stands in front of the root logger's handlers."""

    def __init__(self, handlers: list[logging.Handler]) -> None:
        super().__init__()
        self._handlers = handlers
        self._waiting: Queue[Callable[[], object] | None] = Queue(_MOST_WAITING)
        self._thread = threading.Thread(target=self._write, name="edgeiris-journal", daemon=True)
        self._thread.start()

    def later(self, write: Callable[[], object]) -> None:
        with suppress(Full):
            self._waiting.put_nowait(write)

    def emit(self, record: logging.LogRecord) -> None:
        for handler in self._handlers:
            if record.levelno >= handler.level:
                self.later(partial(handler.handle, record))

    def finish(self) -> None:
        """Wait until every line is written."""
        self._waiting.put(None)
        self._thread.join()

    def _write(self) -> None:
        while write := self._waiting.get():
            with suppress(OSError):
                write()


@contextmanager
def background_journal() -> Iterator[Journal]:
    root = logging.getLogger()
    handlers = root.handlers
    journal = Journal(handlers)
    root.handlers = [journal]
    logging.captureWarnings(True)  # or they are written by whichever thread meets them
    try:
        yield journal
    finally:
        logging.captureWarnings(False)
        root.handlers = handlers
        journal.finish()
