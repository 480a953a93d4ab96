"""A Video4Linux capture node: its format, its controls, and whole frames from its mapped buffers."""

import ctypes
import errno
import mmap
import os
import select
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fcntl import ioctl
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import videodev2 as v4l2

from edgeiris.arrays import Array

_BUFFERS = 4
_AWAY_SECONDS = 0.5  # without a read, after which the frames that wait in the buffers are too old


class Plane(ctypes.Structure):
    """`struct v4l2_plane`. videodev2 0.0.4 packs its own, which is wrong on a 64-bit machine."""

    class _Place(ctypes.Union):
        _fields_ = (("mem_offset", ctypes.c_uint32), ("userptr", ctypes.c_ulong))

    _fields_ = (
        ("bytesused", ctypes.c_uint32),
        ("length", ctypes.c_uint32),
        ("m", _Place),
        ("data_offset", ctypes.c_uint32),
        ("reserved", ctypes.c_uint32 * 11),
    )


@dataclass(frozen=True)
class Control:
    """One that the driver has. Every call raises `OSError` if the driver refuses it."""

    descriptor: int
    id: int
    maximum: int

    def get(self) -> int:
        return int(_call(self.descriptor, v4l2.VIDIOC_G_CTRL, v4l2.v4l2_control(id=self.id)).value)

    def set(self, value: int) -> None:
        _call(self.descriptor, v4l2.VIDIOC_S_CTRL, v4l2.v4l2_control(id=self.id, value=value))


class VideoNode:
    """Raises `OSError` as the driver does."""

    def __init__(self, path: Path) -> None:
        self._maps: list[mmap.mmap] = []
        self._read_at = time.monotonic()
        with ExitStack() as undo:
            self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
            undo.callback(os.close, self._descriptor)
            about = _call(self._descriptor, v4l2.VIDIOC_QUERYCAP, v4l2.v4l2_capability())
            self._undo = undo.pop_all()
        able = about.device_caps if about.capabilities & v4l2.V4L2_CAP_DEVICE_CAPS else about.capabilities
        # Many boards' receivers have only the multi-planar interface, even for formats of one plane.
        self._planar = bool(able & v4l2.V4L2_CAP_VIDEO_CAPTURE_MPLANE)
        self._type = v4l2.V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE if self._planar else v4l2.V4L2_BUF_TYPE_VIDEO_CAPTURE
        self.captures = self._planar or bool(able & v4l2.V4L2_CAP_VIDEO_CAPTURE)

    def set_format(self, fourcc: str, width: int, height: int) -> int | None:
        """The bytes from one row to the next, or None if the driver has only something else."""
        request = v4l2.v4l2_format(type=self._type)
        picture = request.fmt.pix_mp if self._planar else request.fmt.pix
        wanted = (v4l2.v4l2_fourcc(*fourcc), width, height)
        picture.pixelformat, picture.width, picture.height = wanted
        try:
            _call(self._descriptor, v4l2.VIDIOC_S_FMT, request)
        except OSError as error:
            if error.errno != errno.EINVAL:  # most drivers answer with the nearest that they have, and some with this
                raise
            return None
        if (picture.pixelformat, picture.width, picture.height) != wanted:
            return None
        return int((picture.plane_fmt[0] if self._planar else picture).bytesperline)

    def set_rate(self, fps: float) -> None:
        request = v4l2.v4l2_streamparm(type=self._type)
        period = request.parm.capture.timeperframe
        period.denominator, period.numerator = Fraction(fps).limit_denominator(1001).as_integer_ratio()
        with suppress(OSError):  # many drivers have one rate, and no call to set it
            _call(self._descriptor, v4l2.VIDIOC_S_PARM, request)

    def control(self, *ids: int) -> Control | None:
        """The first of these that the driver has."""
        for control_id in ids:
            with suppress(OSError):
                found = _call(self._descriptor, v4l2.VIDIOC_QUERYCTRL, v4l2.v4l2_queryctrl(id=control_id))
                if not found.flags & v4l2.V4L2_CTRL_FLAG_DISABLED:
                    return Control(self._descriptor, control_id, found.maximum)
        return None

    def start(self) -> None:
        request = v4l2.v4l2_requestbuffers(count=_BUFFERS, type=self._type, memory=v4l2.V4L2_MEMORY_MMAP)
        for index in range(_call(self._descriptor, v4l2.VIDIOC_REQBUFS, request).count):
            buffer, plane = self._buffer(v4l2.VIDIOC_QUERYBUF, index)
            length, offset = (plane.length, plane.m.mem_offset) if self._planar else (buffer.length, buffer.m.offset)
            self._maps.append(self._undo.enter_context(mmap.mmap(self._descriptor, length, offset=offset)))
            self._buffer(v4l2.VIDIOC_QBUF, index)
        _call(self._descriptor, v4l2.VIDIOC_STREAMON, ctypes.c_int(self._type))

    def read(self, fewest_bytes: int, timeout: float) -> Array | None:
        """A copy of the next sound frame, or None if none comes in time."""
        if time.monotonic() - self._read_at > _AWAY_SECONDS:
            for _ in self._maps:
                self._next()
        waiting = select.poll()
        waiting.register(self._descriptor, select.POLLIN)
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0 and waiting.poll(1000 * left):
            if (data := self._next()) is not None and len(data) >= fewest_bytes:
                self._read_at = time.monotonic()
                return data
        return None

    def close(self) -> None:
        """The kernel stops the stream and frees the buffers once nothing refers to them."""
        self._undo.close()

    def _next(self) -> Array | None:
        """None if no buffer is ready, or if the driver marks it as damaged."""
        try:
            buffer, plane = self._buffer(v4l2.VIDIOC_DQBUF)
        except BlockingIOError:
            return None
        start, end = (plane.data_offset, plane.bytesused) if self._planar else (0, buffer.bytesused)
        data = np.frombuffer(self._maps[buffer.index], np.uint8)[start:end].copy()
        self._buffer(v4l2.VIDIOC_QBUF, buffer.index)
        return None if buffer.flags & v4l2.V4L2_BUF_FLAG_ERROR else data

    def _buffer(self, request: int, index: int = 0) -> tuple[Any, Plane]:
        buffer = v4l2.v4l2_buffer(index=index, type=self._type, memory=v4l2.V4L2_MEMORY_MMAP)
        plane = Plane()
        if self._planar:
            buffer.m.planes = ctypes.cast(ctypes.pointer(plane), ctypes.POINTER(v4l2.v4l2_plane))
            buffer.length = 1
        return _call(self._descriptor, request, buffer), plane


def _call(descriptor: int, request: int, argument: Any) -> Any:
    """The argument, as the driver has filled it in."""
    while True:
        with suppress(InterruptedError):  # Python does not repeat this call after a signal
            ioctl(descriptor, request, argument)
            return argument
