"""The settings of a Modbus RTU relay board, and of its inputs."""

import os
from contextlib import closing, suppress
from typing import Literal

from pydantic import Field

from edgeiris_device.hardware.drivers.modbus import ModbusRelay
from edgeiris_device.hardware.errors import LINE_ERRORS
from edgeiris_device.hardware.relays.relay import RelayConfig
from edgeiris_device.settings import RelativePath, Section


class ModbusConfig(RelayConfig):
    type: Literal["modbus"]
    port: RelativePath
    baud: int = Field(default=9600, ge=1200, le=256000)
    parity: Literal["N", "E", "O"] = "N"
    address: int = Field(default=1, ge=1, le=255)
    channel: int = Field(default=1, ge=1, le=32)
    board: Literal["generic", "waveshare"] = "generic"  # a Waveshare times the pulse itself

    @property
    def place(self) -> object:
        return os.path.realpath(self.port)

    def open(self) -> ModbusRelay:
        return ModbusRelay(self)

    def reaches_same_board(self, other: "ModbusConfig") -> bool:
        return (self.baud, self.parity, self.address) == (other.baud, other.parity, other.address)

    def answers_at_once(self) -> bool:
        with suppress(*LINE_ERRORS), closing(ModbusRelay(self, tries=1)) as board:
            board.check()
            return True
        return False


class ModbusInput(Section):
    type: Literal["modbus"]
    input: int = Field(ge=1, le=8)  # on the relay's board
    active: Literal["high", "low"] = "high"
