"""The relay and the inputs, each reopened when it fails, and none able to stop another."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from edgeiris_device.door.state import Inputs
from edgeiris_device.hardware.drivers.modbus import ModbusRelay
from edgeiris_device.hardware.errors import LINE_ERRORS, DeviceError
from edgeiris_device.hardware.gpio import GpioInput, Line
from edgeiris_device.hardware.inputs import InputsConfig
from edgeiris_device.hardware.relays.modbus import ModbusInput
from edgeiris_device.hardware.relays.relay import Relay, RelayConfig
from edgeiris_device.health import Health

_CONFIRMATIONS, _CONFIRMATION_SECONDS = 4, 0.004  # a change must outlast half a cycle of mains hum


class Wiring:
    def __init__(self, relay: RelayConfig | None, inputs: InputsConfig) -> None:
        self.locked = False  # the relay took its last command, which was to lock
        self.flickered: set[str] = set()  # the lines whose last reading did not last
        self._config = relay
        self._on_gpio = {name: wire for name, wire in inputs.wired().items() if isinstance(wire, GpioInput)}
        self._on_board = {name: wire for name, wire in inputs.wired().items() if isinstance(wire, ModbusInput)}
        self._relay: Relay | None = None
        self._lines: dict[str, Line] = {}
        self._last = Inputs()
        self._relay_problem: str | None = None
        self._input_problems: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        """Of the inputs that are wired."""
        return [*self._on_gpio, *self._on_board]

    @property
    def unread(self) -> list[str]:
        """Those whose last reading failed."""
        return list(self._input_problems)

    def health(self) -> Health:
        """As the last command and the last reading found it."""
        inputs = {f"inputs.{name}": problem for name, problem in self._input_problems.items()}
        return Health.of("relay", self._relay_problem) | Health(inputs)

    def lock_or_raise(self) -> None:
        if not self.drive(None):
            raise DeviceError(self._relay_problem)

    def drive(self, unlocked_for: float | None) -> bool:
        """Unlock for some seconds, or lock with None. False if the relay did not take it."""
        unlocked = unlocked_for is not None
        taken = self._with_relay(lambda relay, config: relay.switch(config.coil(unlocked), unlocked_for))
        self.locked = taken and not unlocked
        return taken

    def check(self) -> bool:
        """Whether the relay is still there. For a board with inputs, their last reading has shown it."""
        if self._on_board:
            return self._input_problems.keys().isdisjoint(self._on_board)
        return self._with_relay(lambda relay, _: relay.check())

    def read(self) -> Inputs:
        """An input that cannot be read keeps its value, except that a dead exit button does not hold the door."""
        values = asdict(self._last) | {"exit": False}
        problems = {}
        self.flickered = set()
        for name, wire in self._on_gpio.items():
            try:
                values[name] = self._read_line(name, wire)
            except LINE_ERRORS as error:
                problems[name] = _problem(error)
        try:
            values |= self._read_board()
        except LINE_ERRORS as error:
            problems |= dict.fromkeys(self._on_board, _problem(error))
        self._input_problems = problems
        self._last = Inputs(**values)
        return self._last

    def disconnect(self) -> None:
        """Let go of the relay's port. It is opened again when it is next needed."""
        if self._relay:
            with suppress(*LINE_ERRORS):
                self._relay.close()
        self._relay = None

    def close(self) -> None:
        self.drive(None)
        self.disconnect()
        for line in self._lines.values():
            with suppress(*LINE_ERRORS):
                line.close()

    def _with_relay(self, action: Callable[[Relay, RelayConfig], None]) -> bool:
        try:
            if self._config:
                action(self._connected(), self._config)
        except LINE_ERRORS as error:
            self.disconnect()
            self._relay_problem = _problem(error)
            return False
        self._relay_problem = None
        return True

    def _read_line(self, name: str, wire: GpioInput) -> bool:
        if name not in self._lines:
            self._lines[name] = wire.open(unlocks=name == "exit")
        try:
            return self._confirmed(name, self._lines[name])
        except LINE_ERRORS:
            self._lines.pop(name).close()
            raise

    def _confirmed(self, name: str, line: Line) -> bool:
        before: bool = getattr(self._last, name)
        for confirmed in range(_CONFIRMATIONS + 1):
            if confirmed:
                time.sleep(_CONFIRMATION_SECONDS)
            if line.read() == before:
                self.flickered |= {name} if confirmed else set()
                return before
        return not before

    def _read_board(self) -> dict[str, bool]:
        if not self._on_board:
            return {}
        board = self._connected()
        assert isinstance(board, ModbusRelay)  # the config allows these inputs with no other relay
        try:
            levels = board.inputs(max(wire.input for wire in self._on_board.values()))
        except LINE_ERRORS as error:
            if not isinstance(error, DeviceError):  # the port itself is gone, and a replugged board is a new one
                self.disconnect()
            raise
        return {name: levels[wire.input - 1] == (wire.active == "high") for name, wire in self._on_board.items()}

    def _connected(self) -> Relay:
        assert self._config
        self._relay = self._relay or self._config.open()
        return self._relay


def _problem(error: Exception) -> str:
    """A driver's own words name neither the thing nor the next step."""
    return str(error) if isinstance(error, DeviceError) else f"its port or line has failed; check the cable ({error})"
