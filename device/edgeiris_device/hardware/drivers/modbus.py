"""A Modbus RTU relay board, and its inputs."""

import math
import struct
import time

from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.serial_port import open_port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edgeiris_device.hardware.relays.modbus import ModbusConfig

_READ_COILS, _READ_INPUTS, _WRITE_COIL = 1, 2, 5
_REFUSED = 0x80  # added to the function in an exception's reply
_TIMED_ON, _TIMED_OFF = 0x0200, 0x0400  # Waveshare's coil addresses, whose value is in tenths of a second
_TRIES = 5  # of each request
_TURNAROUND_SECONDS = 0.045  # for a board and its USB adapter, after which the request is sent again
_EXCHANGE_BITS = 16 * 11  # a request and its reply


def with_crc(message: bytes) -> bytes:
    crc = 0xFFFF
    for byte in message:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return message + crc.to_bytes(2, "little")


class ModbusRelay:
    def __init__(self, config: "ModbusConfig", tries: int = _TRIES, line_is_quiet: bool = False) -> None:
        self._line_is_quiet = line_is_quiet
        self._config = config
        self._tries = tries
        patience = _TURNAROUND_SECONDS + _EXCHANGE_BITS / config.baud
        self._port = open_port("relay.port", config.port, config.baud, patience, config.parity)

    def switch(self, on: bool, for_seconds: float | None = None) -> None:
        coil, value = self._config.channel - 1, 0xFF00 if on else 0
        if for_seconds and self._config.board == "waveshare":
            coil, value = coil + (_TIMED_ON if on else _TIMED_OFF), math.ceil(round(for_seconds * 10, 3))
        if self._ask(_WRITE_COIL, coil, value, reply_size=8) != struct.pack(">HH", coil, value):
            raise DeviceError("relay: the board did not confirm the command; check relay.board")

    def inputs(self, count: int) -> list[bool]:
        """The first `count`, of at most eight. A board refuses a request for more than it has."""
        levels = self._ask(_READ_INPUTS, 0, count, reply_size=6)[1]
        return [bool(levels >> bit & 1) for bit in range(count)]

    def check(self) -> None:
        self._exchange(_READ_COILS, self._config.channel - 1, 1, reply_size=6)  # a refusal shows it alive too

    def close(self) -> None:
        self._port.close()

    def _ask(self, function: int, register: int, value: int, reply_size: int) -> bytes:
        reply = self._exchange(function, register, value, reply_size)
        if reply[1] != function:
            fix = "check that it has that input" if function == _READ_INPUTS else "check the channel"
            raise DeviceError(f"relay: board {reply[0]} refused with Modbus exception {reply[2]}; {fix}")
        return reply[2:-2]

    def _exchange(self, function: int, register: int, value: int, reply_size: int) -> bytes:
        """Ask again whenever the line is silent, so that a board which returns is heard at once, and a slow one too."""
        address = self._config.address
        request = with_crc(struct.pack(">BBHH", address, function, register, value))
        sizes = {bytes([address, function]): reply_size, bytes([address, function | _REFUSED]): 5}
        if not self._line_is_quiet:
            time.sleep(max(40 / self._config.baud, 0.002))  # 3.5 characters of silence start a frame
        self._line_is_quiet = False
        self._port.reset_input_buffer()
        heard = latest = b""
        for _ in range(self._tries):
            if not latest:
                self._port.write(request)
            latest = self._port.read(reply_size) + self._port.read(self._port.in_waiting)
            heard += latest
            if reply := _reply_in(heard, sizes):
                return reply
        raise DeviceError(f"relay: no sound reply from board {address}; check the wiring, address and baud")


def _reply_in(heard: bytes, sizes: dict[bytes, int]) -> bytes | None:
    """Among noise and late replies to other requests. `sizes` gives each reply's length by its first two bytes."""
    for start in range(len(heard)):
        size = sizes.get(heard[start : start + 2], 0)
        reply = heard[start : start + size]
        if size and len(reply) == size and with_crc(reply[:-2]) == reply:
            return reply
    return None
