"""How a port or a line fails, for modules that must load without pydantic."""

import termios

from edgeiris.errors import EdgeIrisError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edgeiris_device.settings import DeviceError as DeviceError

LINE_ERRORS = (EdgeIrisError, OSError, termios.error)  # pyserial lets the last through when a port vanishes


def __getattr__(name: str) -> object:
    if name != "DeviceError":
        raise AttributeError(name)
    from edgeiris_device.settings import DeviceError

    return DeviceError
