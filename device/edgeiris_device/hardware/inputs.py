"""The exit button, the door contact and the tamper switch."""

from typing import Annotated

from pydantic import Field

from edgeiris_device.hardware.gpio import GpioInput
from edgeiris_device.hardware.relays.modbus import ModbusInput
from edgeiris_device.settings import Section

Input = Annotated[GpioInput | ModbusInput, Field(discriminator="type")]


class InputsConfig(Section):
    exit: Input | None = None  # active while the button is pressed
    contact: Input | None = None  # active while the door is open
    tamper: Input | None = None

    def wired(self) -> dict[str, GpioInput | ModbusInput]:
        return {name: wire for name, wire in self if wire}
