"""Single GPIO lines, through the kernel's character device. The numbers are those of `linux/gpio.h`, version 2.

It takes four calls, which are made here because importing gpiod takes longer than all the rest of `edgeiris lock`.
"""

import os
import struct
from fcntl import ioctl

from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.permissions import check_device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edgeiris_device.hardware.gpio import GpioPin

_CHIP_INFO, _GET_LINE, _GET_VALUES, _SET_VALUES = 0x8044B401, 0xC250B407, 0xC010B40E, 0xC010B40F
_ACTIVE_LOW, _INPUT, _OUTPUT = 0x2, 0x4, 0x8
_BIASES = {None: 0, "up": 0x100, "down": 0x200, "none": 0x400}
_OUTPUT_VALUES = 2  # the kind of attribute that holds a first value
_INFO = struct.Struct("=32x32s4x")  # the label
_VALUES = struct.Struct("=QQ")  # bits, mask
# The line, the consumer, flags, how many attributes, the first one's kind, bits and mask, how many lines, the handle.
_REQUEST = struct.Struct("=I252x32sQI20xI4xQQ216xI24xi")


class Line:
    """An output if it is given a first value, and an input if not."""

    def __init__(self, pin: "GpioPin", first: bool | None, pull: str | None = None) -> None:
        is_output = first is not None
        flags = (_OUTPUT if is_output else _INPUT) | _BIASES[pull] | _ACTIVE_LOW * (pin.active == "low")
        attributes = (1, _OUTPUT_VALUES, bool(first), 1) if is_output else (0, 0, 0, 0)  # an unused one must be zero
        request = _REQUEST.pack(pin.line, b"edgeiris", flags, *attributes, 1, -1)
        self._handle: int = _REQUEST.unpack(_ask_chip(pin, _GET_LINE, request))[-1]

    def read(self) -> bool:
        return bool(_VALUES.unpack(ioctl(self._handle, _GET_VALUES, _VALUES.pack(0, 1)))[0] & 1)

    def switch(self, on: bool, for_seconds: float | None = None) -> None:
        ioctl(self._handle, _SET_VALUES, _VALUES.pack(on, 1))

    def check(self) -> None:
        self.read()

    def close(self) -> None:
        handle, self._handle = self._handle, -1
        if handle >= 0:
            os.close(handle)


def is_on_tegra(pin: "GpioPin") -> bool:
    """Whether it is a pin of a Jetson's own processor."""
    return bool(_INFO.unpack(_ask_chip(pin, _CHIP_INFO, bytes(_INFO.size)))[0].startswith(b"tegra"))


def _ask_chip(pin: "GpioPin", call: int, given: bytes) -> bytes:
    check_device("chip", pin.chip, "gpio")
    try:
        with open(pin.chip, "r+b", buffering=0) as chip:
            return ioctl(chip, call, given)
    except OSError as error:
        problem = f"cannot claim line {pin.line} of {pin.chip} ({error.strerror}); see gpioinfo"
        raise DeviceError(problem) from None
