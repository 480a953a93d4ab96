"""A V4L2 driver behind `ioctl`. Its node is a plain file, which the product really opens, polls and maps."""

import ctypes
import errno
import mmap
import os
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import videodev2 as v4l2

from edgeiris_device.hardware.cameras import videodev

_NAMES = {value: name.removeprefix("VIDIOC_").lower() for name, value in vars(v4l2).items() if "VIDIOC_" in name}


def refusal(number):
    return OSError(number, os.strerror(number))


@dataclass
class StandInDriver:
    """`camera` has `read()`, `controls` (the largest value of each), `get(id)` and `set(id, value)`.

    A frame is rows of bytes. `read()` may also give None while nothing is ready, or raise as a driver would.
    """

    camera: object
    size: tuple  # width and height
    fourcc: str = "GREY"
    stride: int | None = None
    planar: bool = False  # it has only the multi-planar interface
    strict: bool = False  # it refuses another format, as v4l2loopback does, instead of answering with its own
    mishaps: deque = field(default_factory=deque)  # for the next frames: "error", "short", "signal" or None
    opened: int = 0

    def plug(self, monkeypatch, folder):
        self.path = folder / "video0"
        self.stride = self.stride or self.size[0] * (1 if self.fourcc in ("GREY", "YU12") else 2)
        self._length = -(-2 * self.stride * self.size[1] // mmap.PAGESIZE) * mmap.PAGESIZE
        self._type = v4l2.V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE if self.planar else v4l2.V4L2_BUF_TYPE_VIDEO_CAPTURE
        self.path.write_bytes(bytes(3 * self._length))
        monkeypatch.setattr(videodev, "ioctl", self.ioctl)
        return self

    def ioctl(self, descriptor, request, argument):
        if not isinstance(argument, v4l2.v4l2_queryctrl) and getattr(argument, "type", self._type) != self._type:
            raise refusal(errno.EINVAL)
        if not hasattr(self, _NAMES[request]):
            raise refusal(errno.ENOTTY)
        getattr(self, _NAMES[request])(argument)

    def querycap(self, about):
        self.opened += 1
        about.device_caps = v4l2.V4L2_CAP_VIDEO_CAPTURE_MPLANE if self.planar else v4l2.V4L2_CAP_VIDEO_CAPTURE
        about.capabilities = about.device_caps | v4l2.V4L2_CAP_DEVICE_CAPS

    def s_fmt(self, request):
        picture = request.fmt.pix_mp if self.planar else request.fmt.pix
        if self.strict and picture.pixelformat != v4l2.v4l2_fourcc(*self.fourcc):
            raise refusal(errno.EINVAL)
        picture.pixelformat = v4l2.v4l2_fourcc(*self.fourcc)
        picture.width, picture.height = self.size
        (picture.plane_fmt[0] if self.planar else picture).bytesperline = 0 if self.fourcc == "MJPG" else self.stride

    def queryctrl(self, control):
        if control.id not in self.camera.controls:
            raise refusal(errno.EINVAL if self.camera.controls else errno.ENOTTY)
        control.maximum = self.camera.controls[control.id]

    def g_ctrl(self, control):
        control.value = self.camera.get(control.id)

    def s_ctrl(self, control):
        if not self.camera.set(control.id, control.value):
            raise refusal(errno.EACCES)

    def reqbufs(self, request):
        request.count = 3
        self._queued = deque()

    def querybuf(self, buffer):
        if self.planar:
            plane = self._plane(buffer)
            plane.length, plane.m.mem_offset = self._length, buffer.index * self._length
        else:
            buffer.length, buffer.m.offset = self._length, buffer.index * self._length

    def qbuf(self, buffer):
        assert buffer.index not in self._queued
        self._queued.append(buffer.index)

    def streamon(self, kind):
        assert kind.value == self._type

    def dqbuf(self, buffer):
        mishap = self.mishaps.popleft() if self.mishaps else None
        if mishap == "signal":
            raise refusal(errno.EINTR)
        if not self._queued or (frame := self.camera.read()) is None:
            raise refusal(errno.EAGAIN)
        data = frame.tobytes() if self.fourcc in ("MJPG", "YU12") else self._padded(frame)
        data = data[:-100] if mishap == "short" else data
        data = bytes(16 if self.planar else 0) + data
        buffer.index = self._queued.popleft()
        buffer.flags = v4l2.V4L2_BUF_FLAG_ERROR if mishap == "error" else 0
        with self.path.open("r+b") as memory:
            memory.seek(buffer.index * self._length)
            memory.write(data)
        if self.planar:
            self._plane(buffer).data_offset, self._plane(buffer).bytesused = 16, len(data)
        else:
            buffer.bytesused = len(data)

    def _padded(self, frame):
        """Rubbish follows each row, and the last one too."""
        rows = frame.reshape(len(frame), -1).view(np.uint8)
        rubbish = np.frombuffer(os.urandom(len(rows) * (self.stride - rows.shape[1])), np.uint8)
        return np.hstack([rows, rubbish.reshape(len(rows), -1)]).tobytes() + os.urandom(64)

    def _plane(self, buffer):
        assert buffer.length == 1
        return ctypes.cast(buffer.m.planes, ctypes.POINTER(videodev.Plane)).contents
