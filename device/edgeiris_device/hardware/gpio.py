"""The settings of GPIO lines."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from edgeiris_device.hardware.drivers.gpio import Line as Line
from edgeiris_device.hardware.relays.relay import RelayConfig
from edgeiris_device.settings import Section


class GpioPin(Section):
    chip: Path = Path("/dev/gpiochip0")
    line: int = Field(ge=0)
    active: Literal["high", "low"] = "high"

    @property
    def place(self) -> object:
        return os.path.realpath(self.chip), self.line

    def output(self, on: bool) -> Line:
        return Line(self, on)


class GpioInput(GpioPin):
    type: Literal["gpio"]
    pull: Literal["up", "down", "none"] | None = None  # default: as the board has it

    def open(self) -> Line:
        return Line(self, None, self.pull)


class GpioRelayConfig(GpioPin, RelayConfig):
    type: Literal["gpio"]

    def open(self) -> Line:
        return self.output(self.coil(unlocked=False))  # claimed in the locked state, so the lock never twitches
