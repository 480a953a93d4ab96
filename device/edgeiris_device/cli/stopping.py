"""Let a command clear up when it is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Stopped(BaseException):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP still end the process, but only once the block has been left, as with Ctrl-C."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        if received:  # a second one must not cut the clearing up short
            return
        received.append(number)
        raise _Stopped

    on_main_thread = threading.current_thread() is threading.main_thread()
    ours = [
        own for own in (signal.SIGTERM, signal.SIGHUP) if on_main_thread and signal.getsignal(own) == signal.SIG_DFL
    ]
    for own in ours:
        signal.signal(own, stop)
    try:
        yield
    finally:
        for own in ours:
            signal.signal(own, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
