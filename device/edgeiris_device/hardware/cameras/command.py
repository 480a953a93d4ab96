"""Raw frames from another program's output: the way in for a Jetson's CSI camera, as pip's OpenCV has no GStreamer."""

import fcntl
import os
import select
import signal
import subprocess
import weakref
from contextlib import suppress
from io import FileIO
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from edgeiris.arrays import Array, Image
from edgeiris_device.hardware.cameras import pixels
from edgeiris_device.hardware.cameras.live import FIRST_FRAME_SECONDS, STALL_SECONDS, LiveConfig
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.settings import WrongKey

_PIPE_BYTES = 1 << 19  # over a VGA frame, so that each takes one read
_DESCRIPTOR = "{fd}"  # in an argument, it stands for the number of a descriptor that carries nothing but the frames
_STDERR = 2


class CommandConfig(LiveConfig):
    type: Literal["command"]
    command: tuple[str, ...] = Field(min_length=1)  # the program and its arguments; no shell is involved
    format: Literal["GREY", "Y10", "Y12", "Y16", "YUYV", "YUV420"] = "GREY"
    stride: int | None = Field(default=None, le=1 << 14)  # bytes from one row to the next; default: no padding

    @property
    def row_bytes(self) -> int:
        return self.width * pixels.bytes_per_pixel(self.format)

    @model_validator(mode="after")
    def _layout_fits(self) -> "CommandConfig":
        if self.stride is not None and self.stride < self.row_bytes:
            raise WrongKey("stride", f"a row of {self.width} {self.format} pixels takes {self.row_bytes} bytes or more")
        for key in ("width", "height", "stride") if self.format == "YUV420" else ():
            if (getattr(self, key) or 0) % 2:
                raise WrongKey(key, "should be an even number for YUV420")
        return self

    def sensor(self) -> "CommandSensor":
        return CommandSensor(self)


class CommandSensor:
    exposure = None

    def __init__(self, config: CommandConfig) -> None:
        self._config, self._patience = config, FIRST_FRAME_SECONDS
        ours, theirs = os.pipe()
        self._pipe = FileIO(ours)
        try:
            child = _start(config.command, theirs)
        except OSError as error:
            self._pipe.close()
            raise DeviceError(f"camera.command: cannot start {config.command[0]}: {error.strerror}") from None
        finally:
            os.close(theirs)
        self._stop = weakref.finalize(self, _stop, child)  # also at exit, should a read still be waiting then
        with suppress(OSError):
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def read(self) -> Array:
        config = self._config
        stride = config.stride or config.row_bytes
        raw = np.empty(pixels.frame_bytes(config.format, config.height, stride), np.uint8)
        filled = 0
        while filled < len(raw):
            if not select.select([self._pipe], [], [], self._patience)[0]:
                raise DeviceError(f"camera.command: {config.command[0]} has stalled")
            if not (count := self._pipe.readinto(raw.data[filled:])):
                raise DeviceError(f"camera.command: {config.command[0]} has ended")
            filled += count
        self._patience = STALL_SECONDS
        return pixels.without_padding(raw, config.format, config.width, config.height, stride)

    def decode(self, raw: Array) -> Image:
        return pixels.decode(raw, self._config.format, self._config.width, self._config.height)

    def unpack(self, raw: Array) -> Array:
        return pixels.unpack(raw, self._config.format, self._config.width, self._config.height)

    def in_colour(self, raw: Array) -> bool:
        return pixels.in_colour(raw, self._config.format, self._config.width, self._config.height)

    def close(self) -> None:
        self._pipe.close()  # first, or a program that is stuck in a write could not finish
        self._stop()


def _start(command: tuple[str, ...], pipe: int) -> "subprocess.Popen[bytes]":
    apart = any(_DESCRIPTOR in argument for argument in command)
    return subprocess.Popen(
        [argument.replace(_DESCRIPTOR, str(pipe)) for argument in command],
        stdin=subprocess.DEVNULL,
        stdout=_STDERR if apart else pipe,
        pass_fds=[pipe] if apart else [],
        start_new_session=True,  # or a terminal's Ctrl-C would end it first, which looks like a fault
    )


def _stop(child: "subprocess.Popen[bytes]") -> None:
    """Its whole group, as the command may be a script that runs a pipeline."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        with suppress(subprocess.TimeoutExpired):
            child.wait(1)
