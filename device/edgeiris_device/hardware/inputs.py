"""The exit button, the door contact and the tamper switch."""

from typing import Annotated

from pydantic import Field, model_validator

from edgeiris_device.hardware.gpio import GpioInput
from edgeiris_device.hardware.relays.modbus import ModbusInput
from edgeiris_device.settings import Section, WrongKey

Input = Annotated[GpioInput | ModbusInput, Field(discriminator="type")]


class InputsConfig(Section):
    exit: Input | None = None  # active while the button is pressed
    contact: Input | None = None  # active while the door is open
    tamper: Input | None = None

    @model_validator(mode="after")
    def _only_the_exit_holds(self) -> "InputsConfig":
        for name, wire in self.wired().items():
            if wire.holds and name != "exit":
                raise WrongKey(f"{name}.holds", "only the exit can hold the door; remove it")
        return self

    def wired(self) -> dict[str, GpioInput | ModbusInput]:
        return {name: wire for name, wire in self if wire}
