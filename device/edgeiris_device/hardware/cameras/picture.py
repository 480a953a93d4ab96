"""Faults that show only in a camera's pictures: black, white, sheared, out of focus or upside down.

`measure` looks at one frame, and `step` tells a lasting fault from a passing sleeve. Neither needs every frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.pipeline.orientation import upside_down
from edgeiris.pipeline.quality import LEAST_SHARPNESS, Quality
from edgeiris_device.health import Health

BLACK = "the picture is black; uncover the lens, check the illuminator, and raise camera.exposure or camera.gain"
WHITE = "the picture is white; lower camera.exposure or camera.gain, and shade the lens from the sun"
SHEARED = (
    "the picture is sheared, as its rows are read at the wrong length; "
    "set camera.width and camera.format to what the camera sends, with any padding of its rows"
)
BLURRED = "every eye is blurred; clean the lens, and focus it at the distance where people stand"
UPSIDE_DOWN = "the camera is upside down; turn it over, or change camera.rotate by 180"

_SAMPLES = 64  # along each side, for the grey levels
_ROWS = 12  # that are compared with the rows below them
_LEAST_CORRELATION = 0.2  # of shifted rows
_FAINTEST_SLOPE = 0.5  # grey levels; a few blocks of JPEG in an even picture are alike by chance
_LASTING_SECONDS = 3.0
_LASTING_AT_FIRST = 1.0  # seconds, for a camera that has never given a sound picture

_GONE_SECONDS = 3.0  # with no eye, after which the next one is another visitor's
_BRIEFEST_VISIT_SECONDS = 0.5  # anything shorter is somebody passing by
_BLURRED_VISITS = 3
_BLURRED_SECONDS = 20.0  # which one visitor may reach alone
_BLURRED_AT_FIRST = 4.0  # seconds, for a camera that has never shown a sharp eye

_RECENT_EYES = 6
_EYE_SPACING_SECONDS = 0.5  # frames that are closer in time tell nothing new


@dataclass(frozen=True)
class Measures:
    dark: int  # the grey level that 5% of the frame is at or under
    bright: int  # the grey level that 0.5% of the frame is at or over
    flat: bool  # all one level, with not even the sensor's noise
    sheared: bool

    @property
    def fault(self) -> str | None:
        """What is wrong with this one frame. A dark corridor shows the sensor's noise, and so is not black."""
        if self.bright <= 3 or (self.flat and self.bright <= 24):  # video's black is 16, and its white 235
            return BLACK
        if self.dark >= 250 or (self.flat and self.dark >= 230):
            return WHITE
        return SHEARED if self.sheared else None


@dataclass(frozen=True)
class _Blur:
    """The blurred eyes since the last sharp one."""

    visits: int = 0  # that are over
    seconds: float = 0.0  # of those visits
    began: float = float("-inf")  # the latest visit
    seen: float = float("-inf")
    was_sharp: bool = False

    @property
    def constant(self) -> bool:
        over = self.closed()
        longest = _BLURRED_SECONDS if self.was_sharp else _BLURRED_AT_FIRST
        return over.visits >= _BLURRED_VISITS or over.seconds >= longest

    def closed(self) -> "_Blur":
        """With the latest visit counted."""
        if self.seen < self.began + _BRIEFEST_VISIT_SECONDS or self.seen == self.began:
            return self
        return _Blur(self.visits + 1, self.seconds + self.seen - self.began, was_sharp=self.was_sharp)


@dataclass(frozen=True)
class Picture:
    """What a camera's frames have shown. Start from `Picture()`, and again whenever the camera's settings change."""

    suspected: str | None = None  # the fault of every frame since `suspected_at`
    suspected_at: float = 0.0
    lasting: bool = False
    was_sound: bool = False
    blur: _Blur = _Blur()
    uprightness: tuple[float, ...] = ()  # of the recent eyes
    uprightness_at: float = float("-inf")

    @property
    def upside_down(self) -> bool:
        return len(self.uprightness) >= 3 and upside_down(self.uprightness)

    @property
    def fault(self) -> str | None:
        """A sentence that names the cause and the fix."""
        if self.lasting:
            return self.suspected
        if self.blur.constant:
            return BLURRED
        return UPSIDE_DOWN if self.upside_down else None

    @property
    def health(self) -> Health:
        """Only good eyes clear a fault that eyes have shown, so people must still be asked to look."""
        return Health.of("camera", self.fault, barring=self.lasting)


def measure(image: Image) -> Measures:
    down, across = (max(1, side // _SAMPLES) for side in image.shape)
    levels = np.sort(image[down // 2 :: down, across // 2 :: across], axis=None, kind="stable")
    dark = int(levels[len(levels) // 20])
    bright = int(levels[-1 - len(levels) // 200])
    # The sensor's rows are the picture's columns if the camera is mounted on its side.
    return Measures(dark, bright, bool(levels[0] == levels[-1]), _sheared(image) or _sheared(image.T))


def step(picture: Picture, time: float, measures: Measures, eyes: Sequence[tuple[Quality, float]] = ()) -> Picture:
    """`eyes` has the quality and the `uprightness` of each eye in the frame. `time` is in seconds, and never jumps."""
    good = tuple(uprightness for quality, uprightness in eyes if not quality.flaw)
    suspected = None if good else measures.fault
    since = picture.suspected_at if suspected == picture.suspected else time
    lasting = bool(suspected) and time - since >= (_LASTING_SECONDS if picture.was_sound else _LASTING_AT_FIRST)
    was_sound = picture.was_sound or not suspected
    blur = _blur(picture.blur, time, [quality for quality, _ in eyes])
    picture = replace(picture, suspected=suspected, suspected_at=since, lasting=lasting, was_sound=was_sound, blur=blur)
    if good and time - picture.uprightness_at >= _EYE_SPACING_SECONDS:
        return replace(picture, uprightness=(*picture.uprightness, *good)[-_RECENT_EYES:], uprightness_at=time)
    return picture


def _blur(blur: _Blur, time: float, eyes: list[Quality]) -> _Blur:
    """One sharp eye clears the lens. An eye that is too far away, or nearly shut, says nothing against it."""
    if any(eye.sharpness >= LEAST_SHARPNESS and eye.visible >= 0.5 for eye in eyes):
        return _Blur(was_sharp=True)
    if not any(eye.flaw and eye.flaw[0] == "blurred" for eye in eyes):
        return blur
    if time - blur.seen > _GONE_SECONDS:
        return replace(blur.closed(), began=time, seen=time)
    return replace(blur, seen=time)


def _sheared(image: Array) -> bool:
    """Whether rows are like those below them only after a shift, which is then the same all over the frame.

    A lens blurs even a slanting edge enough that a row is like the next one as it stands. The row after next is tried
    too, as a frame that is read at half its width has its left and right halves on alternate rows.
    """
    height, width = image.shape
    if min(height, width) < 4 * _ROWS:
        return False
    tops = np.linspace(0, height - 3, _ROWS).astype(int)
    rows = image[(tops + np.arange(3)[:, None]).ravel()].astype(np.float32)
    slopes = cv2.blur(rows[:, 4:] - rows[:, :-4], (4, 1))
    first, second, _ = slopes.reshape(3, -1)
    energy = float(np.vdot(slopes, slopes) / 3 + first.size * _FAINTEST_SLOPE**2)
    in_place = float(first @ second) / energy
    if in_place > 0.3:  # as nearly always when something is in view
        return False
    padded = cv2.copyMakeBorder(slopes, 0, 0, 0, cv2.getOptimalDFTSize(width) - slopes.shape[1], cv2.BORDER_CONSTANT)
    spectra = cv2.dft(padded, flags=cv2.DFT_ROWS).reshape(3, _ROWS, -1)
    products = np.array([cv2.mulSpectrums(spectra[0], below, cv2.DFT_ROWS, conjB=True).sum(0) for below in spectra[1:]])
    shifted = float(cv2.idft(products, flags=cv2.DFT_ROWS | cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT).max()) / energy
    return shifted > _LEAST_CORRELATION and in_place < 0.3 * shifted
