"""A Modbus relay board with inputs on a pseudo-terminal, for the soak and tests."""

import struct
import time
from pathlib import Path

from edgeiris_device.hardware.drivers.modbus import with_crc
from edgeiris_device.simulation.virtual_relay import VirtualRelay

_ADDRESS = 1
_BYTE_SECONDS = 10 / 9600


class VirtualModbusBoard(VirtualRelay):
    """It has no timer, and takes as long over each exchange as a line at 9600 baud would."""

    _MESSAGE_BYTES = 8

    def __init__(self, port: Path) -> None:
        self.inputs = [False] * 8
        self.silent = False  # its line is cut, while its adapter stays plugged in
        self.turnaround_seconds = 0.005
        super().__init__(port)

    def _take(self, message: bytes) -> bytes:
        if with_crc(message[:-2]) != message:
            self.garbage += 1
            return b""
        if self.silent or message[0] != _ADDRESS:
            return b""
        time.sleep(len(message) * _BYTE_SECONDS)
        address, function, _, value = struct.unpack(">BBHH", message[:-2])
        if function == 5:
            self._switch(bool(value))
            reply = message
        elif function == 2 and value > len(self.inputs):
            reply = with_crc(bytes([address, function | 0x80, 2]))  # illegal data address
        else:
            levels = self.inputs[:value] if function == 2 else [self.on]
            reply = with_crc(bytes([address, function, 1, sum(level << bit for bit, level in enumerate(levels))]))
        time.sleep(self.turnaround_seconds + len(reply) * _BYTE_SECONDS)
        return reply
