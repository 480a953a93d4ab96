"""Keep a live camera running: hold only its newest frame, and reopen it when it goes, stalls or freezes."""

import math
import threading
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Protocol

import cv2
import numpy as np
from pydantic import Field, model_validator

from edgeiris.arrays import Array, Image
from edgeiris_device.hardware.cameras.dimming import Challenge
from edgeiris_device.hardware.cameras.exposure import Metering
from edgeiris_device.hardware.cameras.frames import Camera, Frame, Mounting, Repeats
from edgeiris_device.hardware.cameras.illuminator import Illuminator, IlluminatorConfig
from edgeiris_device.hardware.cameras.picture import measure
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.health import Health
from edgeiris_device.settings import WrongKey

STALL_SECONDS = 2.0  # without a new picture
FIRST_FRAME_SECONDS = 10.0
_CATCH_UP_SECONDS = 0.5
_STALE_SECONDS = 0.5  # an older frame no longer shows who is at the door
_BACK_OFF = (0.25, 8.0)  # seconds before the first reopening, and at most
_WARM_UP = 5  # frames dropped after opening: a driver's buffers may still hold an earlier visitor
_UNMETERED_SECONDS = 3.0  # with no iris, after which the camera has its own exposure back


class Exposure(Protocol):
    def steer(self, metering: Metering, frame: int) -> None:
        """`frame` is the number of the newest frame."""

    def release(self) -> None: ...


class Sensor(Protocol):
    @property
    def exposure(self) -> Exposure | None:
        """None where it is not ours to steer."""

    def read(self) -> Array:
        """The next frame's bytes, as they come. Raises `DeviceError`."""

    def decode(self, raw: Array) -> Image: ...

    def unpack(self, raw: Array) -> Array:
        """Unlike `decode`, it never scales a dark frame up."""

    def in_colour(self, raw: Array) -> bool: ...

    def close(self) -> None: ...


class LiveConfig(Mounting):
    width: int = Field(default=640, ge=64, le=4096)
    height: int = Field(default=480, ge=64, le=4096)
    illuminator: IlluminatorConfig | None = None

    @property
    def dims(self) -> bool:
        return bool(self.illuminator and not self.illuminator.steady)

    @model_validator(mode="after")
    def _crop_fits(self) -> "LiveConfig":
        shape = (self.width, self.height) if self.rotate % 180 else (self.height, self.width)
        if self.crop and (misfit := self.crop.misfit(*shape)):
            raise WrongKey("crop", misfit)
        return self

    @abstractmethod
    def sensor(self) -> Sensor: ...

    def open(self) -> "LiveCamera":
        return LiveCamera(self)

    def open_working(self) -> "LiveCamera":
        """Wait for a first frame, and raise if none comes."""
        with ExitStack() as undo:
            camera = undo.enter_context(closing(self.open()))
            first_image(camera)
            undo.pop_all()
        return camera


class LiveCamera:
    live = True
    stills = False
    now: Callable[[], float] = staticmethod(time.monotonic)

    def __init__(self, config: LiveConfig) -> None:
        self.frames = 0
        self._config = config
        self._stream_health = Health()  # set by the camera's thread
        self._decode_health = Health()  # set by the thread that takes the frames
        self._repeats = Repeats()
        self._illuminator = Illuminator(config.illuminator) if config.illuminator else None
        self._newest: Frame | None = None
        self._meterings: deque[Metering] = deque(maxlen=1)  # for the camera's thread, which alone calls the driver
        self._metered_at = 0.0
        self._arrived, self._closing = threading.Condition(), threading.Event()
        self._expected_by = time.monotonic() + FIRST_FRAME_SECONDS
        self._late_since = math.inf
        self._thread = threading.Thread(target=self._keep_open, name="edgeiris-camera", daemon=True)
        self._thread.start()

    def take(self, timeout: float) -> Frame | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout)
            frame, self._newest = self._newest, None
        return frame if frame and time.monotonic() - frame.time < _STALE_SECONDS else None

    def meter(self, metering: Metering) -> None:
        self._meterings.append(metering)

    def keep_lit(self) -> None:
        if self._illuminator:
            self._illuminator.keep_lit()

    def challenge(self, challenge: Challenge) -> None:
        if self._illuminator:
            self._illuminator.challenge(challenge)

    def health(self) -> Health:
        # The camera's thread may be stuck in the driver, and unable to say so. It gets time to catch up first, as
        # loading a library from a slow card holds up every thread.
        now = time.monotonic()
        self._late_since = min(self._late_since, now) if now > self._expected_by else math.inf
        overdue = "it has stalled; check its cable" if now - self._late_since > _CATCH_UP_SECONDS else None
        stalled = Health.of("camera", "it is stopped while another is tried" if self.closed else overdue, barring=True)
        light = self._illuminator.health if self._illuminator else Health()
        return self._stream_health | self._decode_health | stalled | light

    @property
    def closed(self) -> bool:
        return self._closing.is_set()

    def reopened(self) -> "LiveCamera":
        return self._config.open()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(STALL_SECONDS + 1)

    def _keep_open(self) -> None:
        pause = _BACK_OFF[0]
        while not self._closing.is_set():
            before = self.frames
            try:
                with ExitStack() as stack:
                    if self._illuminator:
                        stack.enter_context(self._illuminator.claimed())
                    sensor = stack.enter_context(closing(self._config.sensor()))
                    if sensor.exposure:
                        stack.callback(sensor.exposure.release)
                    self._stream(sensor)
            except (DeviceError, OSError, cv2.error) as error:
                self._stream_health = self._stream_health.then(Health.of("camera", error, barring=True))
                with self._arrived:
                    self._newest = None
                pause = _BACK_OFF[0] if self.frames > before else min(2 * pause, _BACK_OFF[1])
                self._closing.wait(pause)

    def _stream(self, sensor: Sensor) -> None:
        fresh = 0
        self._expected_by = time.monotonic() + FIRST_FRAME_SECONDS
        while not self._closing.is_set():
            raw, now = sensor.read(), time.monotonic()
            shown = self._light(sensor, raw, now)
            new = self._repeats.is_new(raw)
            if not new and np.ptp(image := sensor.decode(raw)):  # a dark room gives one flat picture again and again
                if now > self._expected_by:
                    raise DeviceError(measure(image).fault or "its picture is frozen")
                continue
            self._expected_by, fresh = now + STALL_SECONDS, fresh + new
            if fresh > _WARM_UP or not new:
                self._stream_health = self._stream_health.then(Health())
                self.frames += 1
                if shown:
                    self._hand_over(now, partial(self._decoded, sensor, raw), partial(sensor.in_colour, raw))
            if sensor.exposure:
                self._steer(sensor.exposure, now)

    def _light(self, sensor: Sensor, raw: Array, now: float) -> bool:
        """Whether the frame is one to look at. A dark one is not, so it raises no fault and ends no visit."""
        try:
            return not self._illuminator or self._illuminator.see(
                now, lambda: self._config.upright_view(sensor.unpack(raw))
            )
        except OSError as error:
            raise DeviceError(f"camera.illuminator: cannot switch it ({error.strerror}); check its chip") from None
        except DeviceError:
            return True  # whoever decodes it names the fault

    def _hand_over(self, now: float, decode: Callable[[], Image], in_colour: Callable[[], bool]) -> None:
        answer = self._illuminator.answer if self._illuminator else None
        with self._arrived:
            self._newest = Frame(self.frames, now, decode, answer=answer, in_colour=in_colour)
            self._arrived.notify()

    def _steer(self, exposure: Exposure, now: float) -> None:
        if self._illuminator and self._illuminator.busy:  # a change of exposure would pass for one of the light
            self._meterings.clear()
            self._metered_at = now
        elif self._meterings:
            self._metered_at = now
            exposure.steer(self._meterings.pop(), self.frames)
        elif now - self._metered_at > _UNMETERED_SECONDS:
            exposure.release()

    def _decoded(self, sensor: Sensor, raw: Array) -> Image:
        try:
            image = self._config.upright(sensor.decode(raw))
        except DeviceError as error:
            self._decode_health = Health.of("camera", error, barring=True)
            raise
        self._decode_health = Health()
        return image


def first_image(camera: Camera) -> Image:
    """Wait for a camera that was just opened. Raises `DeviceError` with its fault."""
    deadline = time.monotonic() + FIRST_FRAME_SECONDS + 1
    with suppress(EOFError):
        while not camera.health().faults and time.monotonic() < deadline:
            if frame := camera.take(0.1):
                return frame.decode()
    raise DeviceError(camera.health().faults.get("camera", "it gives no usable frames"))
