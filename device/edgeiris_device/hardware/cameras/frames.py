"""What every camera shares: its mounting, its frames, and the refusal of a frame seen before."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import Field, model_validator

from edgeiris.arrays import Array, Image
from edgeiris_device.hardware.cameras.dimming import Answer, Challenge
from edgeiris_device.hardware.cameras.exposure import Metering
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.health import Health
from edgeiris_device.settings import Section

_REMEMBERED = 8192  # frames


class Crop(Section):
    """In pixels of the upright picture."""

    left: int = Field(default=0, ge=0)
    top: int = Field(default=0, ge=0)
    width: int = Field(ge=64)
    height: int = Field(ge=64)

    @model_validator(mode="before")
    @classmethod
    def _is_table(cls, given: Any) -> Any:
        if not isinstance(given, dict | Crop):
            raise ValueError("write it as { left = 0, top = 0, width = 640, height = 480 }")
        return given

    def misfit(self, height: int, width: int) -> str | None:
        """Why it cannot be cut from a picture of this size."""
        if self.left + self.width > width:
            return f"left + width is {self.left + self.width}, but the upright picture is {width} wide; lower either"
        if self.top + self.height > height:
            return f"top + height is {self.top + self.height}, but the upright picture is {height} high; lower either"
        return None


class Mounting(Section):
    rotate: Literal[0, 90, 180, 270] = 0  # degrees clockwise that make the picture upright
    mirror: bool = False  # the upright picture is a mirror image
    crop: Crop | None = None

    def upright(self, image: Image) -> Image:
        """Raises `DeviceError` if the crop does not fit."""
        return np.ascontiguousarray(self.upright_view(image))

    def upright_view(self, image: Array) -> Array:
        image = np.rot90(image, -self.rotate // 90)
        image = image[:, ::-1] if self.mirror else image
        if crop := self.crop:
            if misfit := crop.misfit(*image.shape):
                raise DeviceError(f"camera.crop: {misfit}")
            image = image[crop.top : crop.top + crop.height, crop.left : crop.left + crop.width]
        return image


@dataclass(frozen=True)
class Frame:
    number: int  # counted from 1 by its camera; a gap is a frame that was skipped
    time: float  # seconds, on a clock that never jumps
    decode: Callable[[], Image]  # most frames of an empty corridor are never decoded
    repeat: bool = False  # of an earlier frame, so it shows the camera's state and is never searched for eyes
    answer: Answer | None = None  # to the latest challenge before it
    in_colour: Callable[[], bool] = lambda: False  # it was taken in visible light, which its grey does not show


class Camera(Protocol):
    live: bool  # frames come whether or not they are taken
    stills: bool  # they are separate pictures, and one need not follow from the last
    frames: int  # delivered so far

    def take(self, timeout: float) -> Frame | None:
        """The next frame to work on, if one comes in time. Raises `EOFError` after a recording's last."""

    def now(self) -> float:
        """The time on the frames' clock."""

    def meter(self, metering: Metering) -> None:
        """Say how bright the iris in a frame was. A camera that can, steers its exposure by it."""

    def keep_lit(self) -> None:
        """Say that somebody is there. A camera that drives its illuminator keeps it on for a moment."""

    def challenge(self, challenge: Challenge) -> None:
        """Have the illuminator dimmed. No frame comes meanwhile, and the later ones carry the answer."""

    def health(self) -> Health: ...

    def close(self) -> None: ...


class Repeats:
    """A sensor's noise makes every true frame new, so an exact repeat comes from a stuck driver or a recording."""

    def __init__(self) -> None:
        self._seen: dict[bytes, None] = {}

    def is_new(self, pixels: Array) -> bool:
        digest = hashlib.sha256(np.ascontiguousarray(pixels).data).digest()[:12]
        if digest in self._seen:
            return False
        self._seen[digest] = None
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return True
