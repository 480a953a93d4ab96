"""Single GPIO lines, through gpiod."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from edgeiris_device.hardware.permissions import check_device
from edgeiris_device.hardware.relays.relay import RelayConfig
from edgeiris_device.settings import DeviceError, Section


class GpioPin(Section):
    chip: Path = Path("/dev/gpiochip0")
    line: int = Field(ge=0)
    active: Literal["high", "low"] = "high"

    @property
    def place(self) -> object:
        return os.path.realpath(self.chip), self.line

    def output(self, on: bool) -> "Line":
        return Line(self, on)


class GpioInput(GpioPin):
    type: Literal["gpio"]
    pull: Literal["up", "down", "none"] | None = None  # default: as the board has it

    def open(self) -> "Line":
        return Line(self, None, self.pull)


class GpioRelayConfig(GpioPin, RelayConfig):
    type: Literal["gpio"]

    def open(self) -> "Line":
        return self.output(self.coil(unlocked=False))  # claimed in the locked state, so the lock never twitches


class Line:
    """An output if it is given a first value, and an input if not."""

    def __init__(self, pin: GpioPin, first: bool | None, pull: str | None = None) -> None:
        import gpiod
        from gpiod.line import Bias, Direction, Value

        check_device("chip", pin.chip, "gpio")
        self._offset, self._values = pin.line, (Value.INACTIVE, Value.ACTIVE)
        biases = {None: Bias.AS_IS, "up": Bias.PULL_UP, "down": Bias.PULL_DOWN, "none": Bias.DISABLED}
        settings = gpiod.LineSettings(
            direction=Direction.INPUT if first is None else Direction.OUTPUT,
            bias=biases[pull],
            active_low=pin.active == "low",
            output_value=self._values[bool(first)],
        )
        try:
            self._request = gpiod.request_lines(str(pin.chip), config={pin.line: settings}, consumer="edgeiris")
        except (OSError, ValueError) as error:
            raise DeviceError(f"cannot claim line {pin.line} of {pin.chip} ({error}); see gpioinfo") from None

    def read(self) -> bool:
        return self._request.get_value(self._offset) == self._values[True]

    def switch(self, on: bool, for_seconds: float | None = None) -> None:
        self._request.set_value(self._offset, self._values[on])

    def check(self) -> None:
        self.read()

    def close(self) -> None:
        self._request.release()
