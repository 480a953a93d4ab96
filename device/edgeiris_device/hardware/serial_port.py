"""Open a serial port for this process alone."""

import os

import serial

from edgeiris_device.hardware.errors import LINE_ERRORS as LINE_ERRORS
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.permissions import check_device


def open_port(key: str, port: str | os.PathLike[str], baud: int, timeout: float, parity: str = "N") -> serial.Serial:
    check_device(key, port, "dialout")
    try:
        return serial.Serial(str(port), baud, parity=parity, timeout=timeout, write_timeout=0.5, exclusive=True)
    except (*LINE_ERRORS, ValueError) as error:
        cause = "another program is using it" if "exclusively" in str(error) else error
        raise DeviceError(f"{key}: cannot open {port}: {cause}") from None
