"""Time the lock and the exit button at the board, where a person at the door would."""

import math
import random
import time
from collections.abc import Callable

from edgeiris_device.simulation.soak.rig import EXIT, OPEN_SECONDS, wait_until
from edgeiris_device.simulation.virtual_modbus import VirtualModbusBoard

_PATIENCE = 5.0  # seconds


class Stopwatch:
    def __init__(self, board: VirtualModbusBoard) -> None:
        self.exit_waits: list[float] = []  # seconds
        self._board = board
        self._random = random.Random(0)
        self._allowances: list[tuple[float, float]] = []  # a pulse under way at the first time may last to the second

    @property
    def pulses_without_exit(self) -> int:
        return sum(on for _, on in self._board.switchings) - len(self.exit_waits)

    def press_exit(self, then: Callable[[], object] = lambda: None) -> None:
        """At a locked door, and until it opens. The wait counts from the end of `then`, which may connect the board."""
        board = self._board
        wait_until(lambda: not board.on, _PATIENCE)
        time.sleep(self._random.uniform(0, 0.05))  # or every press would meet the same moment of the polling
        before = len(board.switchings)
        board.inputs[EXIT] = True
        then()
        pressed = time.monotonic()
        opened = wait_until(lambda: len(board.switchings) > before, _PATIENCE)
        self.exit_waits.append(board.switchings[before][0] - pressed if opened else _PATIENCE)
        board.inputs[EXIT] = False
        self.allow_pulse(OPEN_SECONDS)
        wait_until(lambda: not board.on, _PATIENCE)

    def allow_pulse(self, seconds: float = math.inf) -> None:
        """A pulse that is under way now may last this much longer."""
        now = time.monotonic()
        self._allowances.append((now, now + seconds))

    def longest_overrun(self) -> float:
        switchings = self._board.switchings
        overruns = [0.0]
        for (began, _), (ended, _) in zip(switchings[::2], switchings[1::2], strict=False):
            allowed = [until for at, until in self._allowances if began <= at <= ended]
            overruns.append(ended - max([began + OPEN_SECONDS, *allowed]))
        return max(overruns)
