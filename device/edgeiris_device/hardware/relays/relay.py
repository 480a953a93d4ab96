"""What every relay shares."""

from abc import abstractmethod
from typing import Literal, Protocol

from pydantic import Field

from edgeiris_device.hardware.drivers.locking import coil_for
from edgeiris_device.settings import Section

DELIVERY_SECONDS = 2.0  # after a decision; any later, and the person may have gone


class Relay(Protocol):
    """Methods raise `DeviceError` or `OSError`."""

    def switch(self, on: bool, for_seconds: float | None = None) -> None:
        """A board that has a timer switches back by itself after `for_seconds`."""

    def check(self) -> None:
        """Raise if it is gone, and change nothing."""

    def close(self) -> None: ...


class RelayConfig(Section):
    open_seconds: float = Field(default=3, ge=0.01, le=120)
    unlocks_when: Literal["on", "off"] = "on"  # the state of the relay's coil that releases the lock

    def coil(self, unlocked: bool) -> bool:
        return coil_for(unlocked, self.unlocks_when)

    @property
    @abstractmethod
    def place(self) -> object:
        """The port or line, which only one holder can have open."""

    @abstractmethod
    def open(self) -> Relay: ...
