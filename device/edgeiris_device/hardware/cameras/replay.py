"""A recording in place of a camera: a folder of images in name order, or a video. No frame is skipped."""

import itertools
import logging
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
from pydantic import Field

from edgeiris.arrays import Array, Image
from edgeiris.errors import UnusableImage
from edgeiris.formats.colour import is_colour, to_grey
from edgeiris.formats.images import images_in, read_pixels
from edgeiris_device.hardware.cameras.dimming import Challenge
from edgeiris_device.hardware.cameras.exposure import Metering
from edgeiris_device.hardware.cameras.frames import Frame, Mounting, Repeats
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.health import Health
from edgeiris_device.settings import RelativePath

_log = logging.getLogger(__name__)
_FOLDER_FPS = 10.0


class ReplayConfig(Mounting):
    type: Literal["replay"]
    path: RelativePath
    fps: float | None = Field(default=None, ge=0.1)  # default: the video's own, or 10 for a folder

    def open(self) -> "Replay":
        if self.path.is_dir():
            if not (paths := images_in(self.path)):
                raise DeviceError(f"camera.path: {self.path} holds no images")
            return Replay(self._fitting(_files(paths)), self.fps or _FOLDER_FPS, self, stills=True)
        if not self.path.is_file():
            raise DeviceError(f"camera.path: {self.path} does not exist")
        video = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise DeviceError(f"camera.path: {self.path} is neither a folder nor a video that OpenCV reads")
        fps = self.fps or max(video.get(cv2.CAP_PROP_FPS), 0) or _FOLDER_FPS
        return Replay(self._fitting(_pictures(video)), fps, self)

    def _fitting(self, images: Iterator[Array]) -> Iterator[Array]:
        """Raises now if the crop does not fit the first."""
        if not self.crop or (first := next(images, None)) is None:
            return images
        self.upright(to_grey(first))
        return itertools.chain([first], images)


class Replay:
    """Time is the recording's own, so that a slow machine makes the same decisions. `images` are grey or RGB."""

    live = False

    def __init__(
        self, images: Iterator[Array], fps: float, mounting: Mounting, paced: bool = True, stills: bool = False
    ) -> None:
        self.stills = stills
        self.frames = 0
        self._images, self._period, self._mounting, self._paced = images, 1 / fps, mounting, paced
        self._repeats = Repeats()
        self._due = 0.0
        self._health = Health()

    def take(self, timeout: float) -> Frame | None:
        if self._paced:
            time.sleep(max(0, min(timeout, self._due - time.monotonic())))
            if time.monotonic() < self._due:
                return None
            self._due = time.monotonic() + self._period
        if (pixels := next(self._images, None)) is None:
            raise EOFError
        self.frames += 1
        repeat = not self._repeats.is_new(pixels)
        return Frame(
            self.frames, self.now(), partial(self._decoded, pixels), repeat, in_colour=partial(is_colour, pixels)
        )

    def now(self) -> float:
        return self.frames * self._period

    def meter(self, metering: Metering) -> None:
        """A recording's exposure is past changing."""

    def keep_lit(self) -> None:
        """So is its light."""

    def challenge(self, challenge: Challenge) -> None:
        """It never answers."""

    def health(self) -> Health:
        return self._health

    def close(self) -> None:
        self._images = iter(())

    def _decoded(self, pixels: Array) -> Image:
        try:
            image = self._mounting.upright(to_grey(pixels))
        except DeviceError as error:
            self._health = Health.of("camera", error, barring=True)
            raise
        self._health = Health()
        return image


def _files(paths: list[Path]) -> Iterator[Array]:
    for path in paths:
        try:
            yield read_pixels(path)
        except UnusableImage as error:
            _log.warning("%s: skipped: %s", path, error)


def _pictures(video: cv2.VideoCapture) -> Iterator[Array]:
    try:
        while (result := video.read())[0]:
            yield cv2.cvtColor(result[1], cv2.COLOR_BGR2RGB)
    finally:
        video.release()
