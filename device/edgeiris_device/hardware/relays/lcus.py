"""The settings of an LCUS USB relay."""

import os
from typing import Literal

from pydantic import Field

from edgeiris_device.hardware.drivers.lcus import LcusRelay
from edgeiris_device.hardware.relays.relay import RelayConfig
from edgeiris_device.settings import RelativePath


class LcusConfig(RelayConfig):
    type: Literal["lcus"]
    port: RelativePath
    channel: int = Field(default=1, ge=1, le=8)

    @property
    def place(self) -> object:
        return os.path.realpath(self.port)

    def open(self) -> LcusRelay:
        return LcusRelay(self)
