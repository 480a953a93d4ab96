"""Single GPIO lines, through gpiod."""

from edgeiris_device.hardware import errors
from edgeiris_device.hardware.permissions import check_device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edgeiris_device.hardware.gpio import GpioPin


class Line:
    """An output if it is given a first value, and an input if not."""

    def __init__(self, pin: "GpioPin", first: bool | None, pull: str | None = None) -> None:
        import gpiod
        from gpiod.line import Bias, Direction, Value

        check_device("chip", pin.chip, "gpio")
        self._offset, self._values = pin.line, (Value.INACTIVE, Value.ACTIVE)
        biases = {None: Bias.AS_IS, "up": Bias.PULL_UP, "down": Bias.PULL_DOWN, "none": Bias.DISABLED}
        settings = gpiod.LineSettings(
            direction=Direction.INPUT if first is None else Direction.OUTPUT,
            bias=biases[pull],
            active_low=pin.active == "low",
            output_value=self._values[bool(first)],
        )
        try:
            self._request = gpiod.request_lines(str(pin.chip), config={pin.line: settings}, consumer="edgeiris")
        except (OSError, ValueError) as error:
            raise errors.DeviceError(f"cannot claim line {pin.line} of {pin.chip} ({error}); see gpioinfo") from None

    def read(self) -> bool:
        return self._request.get_value(self._offset) == self._values[True]

    def switch(self, on: bool, for_seconds: float | None = None) -> None:
        self._request.set_value(self._offset, self._values[on])

    def check(self) -> None:
        self.read()

    def close(self) -> None:
        self._request.release()
