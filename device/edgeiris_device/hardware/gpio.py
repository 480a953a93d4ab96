"""The settings of GPIO lines."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from edgeiris_device.hardware.drivers.gpio import Line as Line
from edgeiris_device.hardware.drivers.gpio import is_on_tegra
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.relays.relay import RelayConfig
from edgeiris_device.settings import Section


class GpioPin(Section):
    chip: Path = Path("/dev/gpiochip0")
    line: int = Field(ge=0, le=65535)
    active: Literal["high", "low"] = "high"

    @property
    def place(self) -> object:
        return os.path.realpath(self.chip), self.line

    def output(self, on: bool) -> Line:
        return Line(self, on)


class GpioInput(GpioPin):
    type: Literal["gpio"]
    pull: Literal["up", "down", "none"] | None = None  # default: as the board has it

    def open(self, unlocks: bool = False) -> Line:
        """A Jetson's driver takes any `pull` and sets none. A line that `unlocks` must be known to have a resistor."""
        if (self.pull in ("up", "down") or (unlocks and not self.pull)) and is_on_tegra(self):
            rail = "3.3 V" if (self.pull == "up" if self.pull else self.active == "low") else "ground"
            raise DeviceError(
                f"pull: a Jetson cannot pull line {self.line}, so it may float and is not read; "
                f'fit a 1 kΩ resistor from the pin to {rail}, and set pull = "none"'
            )
        return Line(self, None, self.pull)


class GpioRelayConfig(GpioPin, RelayConfig):
    type: Literal["gpio"]

    def open(self) -> Line:
        return self.output(self.coil(unlocked=False))  # claimed in the locked state, so the lock never twitches
