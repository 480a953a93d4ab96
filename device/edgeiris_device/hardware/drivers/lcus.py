"""The LCUS USB relay. It has no timer and no dependable reply."""

from edgeiris_device.hardware.serial_port import open_port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edgeiris_device.hardware.relays.lcus import LcusConfig


class LcusRelay:
    def __init__(self, config: "LcusConfig") -> None:
        self._channel = config.channel
        self._port = open_port("relay.port", config.port, 9600, timeout=0)

    def switch(self, on: bool, for_seconds: float | None = None) -> None:
        message = [0xA0, self._channel, on]
        self._port.reset_input_buffer()  # some boards answer
        self._port.write(bytes([*message, sum(message)]))

    def check(self) -> None:
        self._port.reset_input_buffer()  # fails once the port is unplugged

    def close(self) -> None:
        self._port.close()
