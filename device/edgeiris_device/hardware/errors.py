"""How a port or a line fails, for modules that must load without pydantic."""

import termios

from edgeiris.errors import EdgeIrisError

LINE_ERRORS = (EdgeIrisError, OSError, termios.error)  # pyserial lets the last through when a port vanishes


class DeviceError(EdgeIrisError):
    """A camera, relay, input or panel line does not work."""
