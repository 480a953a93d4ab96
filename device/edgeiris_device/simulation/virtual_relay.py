"""An LCUS board on a pseudo-terminal, for the demo, the soak and tests: the real driver talks to it."""

import os
import select
import threading
import time
import tty
from collections.abc import Callable
from pathlib import Path

_COMMANDS = {bytes.fromhex("A00101A2"): True, bytes.fromhex("A00100A1"): False}


class VirtualRelay:
    """`port` is a link that comes and goes with the board, as under /dev/serial/by-id."""

    _MESSAGE_BYTES = 4

    def __init__(self, port: Path, on_change: Callable[[bool], None] = lambda on: None) -> None:
        self.port, self.on = port, False
        self.commands: list[tuple[float, bool]] = []  # monotonic time, and on or off
        self.switchings: list[tuple[float, bool]] = []  # those of them that changed the coil
        self.garbage = 0  # messages that a board would not understand
        self._on_change = on_change
        self.plug()

    @property
    def openings(self) -> int:
        return sum(on for _, on in self.commands)

    def plug(self) -> None:
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.port.symlink_to(os.ttyname(self._theirs))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Unplug the data line. The coil stays as it was, like that of a board with its own supply."""
        if not self._unplugged.is_set():
            self.port.unlink()
            self._unplugged.set()
            self._thread.join()
            os.close(self._ours)
            os.close(self._theirs)

    def _listen(self) -> None:
        heard = b""
        last = False
        while not last:
            last = self._unplugged.is_set()  # what was sent before that is still heard
            if select.select([self._ours], [], [], 0 if last else 0.05)[0]:
                heard += os.read(self._ours, 256)
            while len(heard) >= self._MESSAGE_BYTES:
                os.write(self._ours, self._take(heard[: self._MESSAGE_BYTES]))
                heard = heard[self._MESSAGE_BYTES :]

    def _take(self, message: bytes) -> bytes:
        """Returns the reply."""
        if message in _COMMANDS:
            self._switch(_COMMANDS[message])
        else:
            self.garbage += 1
        return b""

    def _switch(self, on: bool) -> None:
        changed, self.on = on != self.on, on
        self.commands.append((time.monotonic(), on))
        if changed:
            self.switchings.append(self.commands[-1])
            self._on_change(on)
