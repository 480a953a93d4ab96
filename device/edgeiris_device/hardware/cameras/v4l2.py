"""A Video4Linux camera: the format that it is asked for, and its exposure."""

import errno
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Literal

import videodev2 as v4l2
from pydantic import Field, model_validator

from edgeiris.arrays import Array, Image
from edgeiris_device.hardware.cameras import exposure, pixels
from edgeiris_device.hardware.cameras.exposure import Metering, Steering
from edgeiris_device.hardware.cameras.live import STALL_SECONDS, LiveConfig
from edgeiris_device.hardware.cameras.videodev import Control, VideoNode
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.permissions import check_device

PROFILES = {"generic": {"width": 640, "height": 480}, "jpc1000": {"width": 320, "height": 240}}
_FOURCC: dict[pixels.Format, str] = {  # in order of preference
    "GREY": "GREY",
    "YUYV": "YUYV",
    "Y16": "Y16 ",
    "Y12": "Y12 ",
    "Y10": "Y10 ",
    "MJPEG": "MJPG",
    "YUV420": "YU12",
}
_PATIENCE = STALL_SECONDS + 1  # seconds without a sound frame
# USB cameras have the first control of each pair, and most sensors on a ribbon cable have only the second.
_EXPOSURE = (v4l2.V4L2_CID_EXPOSURE_ABSOLUTE, v4l2.V4L2_CID_EXPOSURE)
_GAIN = (v4l2.V4L2_CID_GAIN, v4l2.V4L2_CID_ANALOGUE_GAIN)
_EXPOSURE_UNITS = 10_000  # in a second, for V4L2_CID_EXPOSURE_ABSOLUTE
_NO_CAMERA = "is not a capture device; choose one from v4l2-ctl --list-devices"
_ADVICE: dict[int | None, str] = {
    errno.EBUSY: "is busy; stop the program that uses it",
    errno.ENOTTY: _NO_CAMERA,
}


class V4l2Config(LiveConfig):
    type: Literal["v4l2"]
    device: Path = Path("/dev/video0")
    profile: Literal["generic", "jpc1000"] = "generic"
    format: pixels.Format | None = None  # default: the first that the camera offers
    fps: float = Field(default=30, gt=0, le=240)
    exposure: int | None = Field(default=None, ge=0, lt=1 << 31)  # in the driver's units; default: steered by the iris
    gain: int | None = Field(default=None, ge=0, lt=1 << 31)

    @model_validator(mode="before")
    @classmethod
    def _from_profile(cls, given: Any) -> Any:
        return PROFILES.get(str(given.get("profile")), {}) | given if isinstance(given, dict) else given

    def sensor(self) -> "V4l2Sensor":
        return V4l2Sensor(self)


class V4l2Sensor:
    def __init__(self, config: V4l2Config) -> None:
        check_device("camera.device", config.device, "video")
        self._config = config
        try:
            with ExitStack() as undo:
                self._node = undo.enter_context(closing(VideoNode(config.device)))
                self._format, self._stride = self._negotiate()
                self._node.set_rate(config.fps)
                self._set_controls()
                self.exposure = V4l2Exposure(self._node, config.fps) if config.exposure is None else None
                self._node.start()
                undo.pop_all()
        except OSError as error:
            advice = _ADVICE.get(error.errno, f"does not start ({error.strerror}); check its cable and its driver")
            raise DeviceError(f"camera.device: {config.device} {advice}") from None

    def read(self) -> Array:
        config = self._config
        try:
            data = self._node.read(pixels.frame_bytes(self._format, config.height, self._stride), _PATIENCE)
        except OSError as error:
            raise DeviceError(f"{config.device} gives no frames ({error.strerror}); check its cable") from None
        if data is None:
            raise DeviceError(f"{config.device} gives no frames, or only damaged ones; check its cable")
        return pixels.without_padding(data, self._format, config.width, config.height, self._stride)

    def decode(self, raw: Array) -> Image:
        return pixels.decode(raw, self._format, self._config.width, self._config.height)

    def unpack(self, raw: Array) -> Array:
        return pixels.unpack(raw, self._format, self._config.width, self._config.height)

    def in_colour(self, raw: Array) -> bool:
        return pixels.in_colour(raw, self._format, self._config.width, self._config.height)

    def close(self) -> None:
        self._node.close()

    def _negotiate(self) -> tuple[pixels.Format, int]:
        """The format and its stride."""
        config = self._config
        if not self._node.captures:
            raise DeviceError(f"camera.device: {config.device} {_NO_CAMERA}")
        wanted = [config.format] if config.format else list(_FOURCC)
        for pixel_format in wanted:
            if (stride := self._node.set_format(_FOURCC[pixel_format], config.width, config.height)) is not None:
                return pixel_format, max(stride, config.width * pixels.bytes_per_pixel(pixel_format))
        raise DeviceError(
            f"camera: {config.device} does not offer {config.width}×{config.height} in {' or '.join(wanted)}; "
            "set width, height and format from v4l2-ctl --list-formats-ext"
        )

    def _set_controls(self) -> None:
        config = self._config
        if config.exposure is not None:
            _set(self._node.control(v4l2.V4L2_CID_EXPOSURE_AUTO), v4l2.V4L2_EXPOSURE_MANUAL)
        for key, ids, value in (("exposure", _EXPOSURE, config.exposure), ("gain", _GAIN, config.gain)):
            if value is not None and not _set(self._node.control(*ids), value):
                raise DeviceError(f"camera.{key}: {config.device} refuses {value}; see v4l2-ctl --list-ctrls")


class V4l2Exposure:
    """Takes the exposure over from the camera only once an iris is badly exposed."""

    def __init__(self, node: VideoNode, fps: float) -> None:
        self._control = node.control(*_EXPOSURE)  # None too once the driver has refused it
        self._mode = node.control(v4l2.V4L2_CID_EXPOSURE_AUTO)
        self._frame_time = round(_EXPOSURE_UNITS / fps)  # a longer exposure would slow the camera down
        if self._control and self._control.id == v4l2.V4L2_CID_EXPOSURE:
            self._frame_time = self._control.maximum  # it counts rows, and its driver stops at a frame's worth
        self._steering: Steering | None = None
        self._own: tuple[int | None, int] | None = None  # the camera's mode and value, while they are set aside

    def steer(self, metering: Metering, frame: int) -> None:
        if self._steering:
            self._steering, wanted = exposure.step(self._steering, metering)
            if wanted is not None:
                _set(self._control, wanted)
                self._steering = exposure.moved(self._steering, self._value(), metering, frame)
        elif self._control and not exposure.DARKEST <= metering.level <= exposure.BRIGHTEST:
            self._take_over(metering, frame)

    def release(self) -> None:
        own, self._own, self._steering = self._own, None, None
        if own:
            mode, value = own
            _set(self._control, value)  # first, as an automatic mode refuses it
            if mode is not None:
                _set(self._mode, mode)

    def _take_over(self, metering: Metering, frame: int) -> None:
        """An automatic mode may hide its value behind a stale one, so this first move is only a guess."""
        value = self._value()
        longest = max(value, self._frame_time)
        self._own = _get(self._mode), value
        _set(self._mode, v4l2.V4L2_EXPOSURE_MANUAL)
        if _set(self._control, exposure.step(Steering(value, longest), metering)[1] or value):
            self._steering = Steering(self._value(), longest, frame + exposure.SETTLING_FRAMES)
        else:
            self.release()
            self._control = None

    def _value(self) -> int:
        return max(_get(self._control) or 0, 1)


def _get(control: Control | None) -> int | None:
    with suppress(OSError):
        return control.get() if control else None
    return None


def _set(control: Control | None, value: int) -> bool:
    """Whether the driver has the control and took the value."""
    with suppress(OSError):
        if control:
            control.set(value)
            return True
    return False
