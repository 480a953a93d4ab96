"""Back ends that execute the bundle's networks."""

from typing import Protocol

from edgeiris.arrays import Array


class Runner(Protocol):
    @property
    def name(self) -> str:
        """The back end that is serving now."""

    @property
    def note(self) -> str:
        """Why a better back end is not serving; empty if there is nothing to say."""

    def run(self, network: str, inputs: Array) -> Array:
        """Safe from any thread. The result is the caller's to keep."""

    def close(self) -> None: ...
