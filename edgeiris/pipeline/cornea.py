"""Read the signs of a mirrored room from one picture of an eye. See docs/reflections.md."""

import math

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.pipeline.geometry import Eye, Pyramid, Window
from edgeiris.pipeline.reflection import CELLS, FULL, Reflection, Spread
from edgeiris.pipeline.unwrap import VISIBLE

_RADIUS, _SIDE = 48, 96  # of the iris in the view, and of the view
_MIDDLE = np.s_[16:80, 16:80]  # the part of the view that holds the pupil
_TISSUE = 100  # the iris's brightness in the view, so that the levels below are percentages of it
_GLINT, _GLARE = 115, 190  # the camera's own lamps, on the pupil and on the iris
_AROUND = 11  # pixels round a detail
# The pupil's detail at two scales: the pixels round it, and the level at which it is clipped, against dust.
# The halo of the camera's own lamps has little of the fine kind, and large leaves have little but the coarse.
_SCALES = ((7, 3), (15, 6))
_FEWEST_PIXELS, _AMPLE_PIXELS = 20, 150

_BUSY = 0.035  # of the view's brightness: the steps that a strong room leaves in the pupil
_CLEAR, _STRONG = 2.4, 3.2  # the pupil's mean detail from which a picture can be unfit to enrol, and beyond use
_NONE_CALM = Spread(calmest=2.9, like_pupil=0.75, unevenness=2.0, even_pupil=0.6)
_STRONGER, _COVER, _EVEN = (5.5, 7.5), (0.9, 0.1), (1.55, 2.3)  # more of it needs less cover, and less evenness
_NOISE = 1.2  # the pupil's detail that noise gives, for each level of the finest grain

_ROUND_LAMP = np.zeros((11, 11), np.uint8)
_ROUND_LAMP[[0, 10, 5, 5, 1, 1, 9, 9], [5, 5, 0, 10, 2, 8, 2, 8]] = 1
_SPECK, _GRAIN, _RIM, _HALO = (np.ones((side, side), np.uint8) for side in (2, 3, 7, 9))


class Cornea:
    """A small view of one eye. Most frames are never compared, so it is examined only when it is asked."""

    def __init__(self, frame: Pyramid, eye: Eye) -> None:
        self._eye = eye
        self._window = Window.centred(eye.iris.x, eye.iris.y, eye.iris.radius / _RADIUS, (_SIDE, _SIDE))
        self._view = frame.view(self._window.matrix(), (_SIDE, _SIDE))
        self._reflection: Reflection | None = None

    def reflection(self) -> Reflection:
        if not self._reflection:
            grainy, view, pupil, shown = self._parts()
            tissue = cv2.erode(shown, _RIM)
            self._reflection = Reflection(
                _cells(view[_MIDDLE], pupil[_MIDDLE]),
                _edges(view, tissue),
                _lamps(view, shown),
                _grain(grainy, view, pupil),
                self._eye.pupil.radius / self._eye.iris.radius,
                _spread(view, pupil, tissue),
            )
        return self._reflection

    def outshines_iris(self, few_bits: bool) -> bool:
        """Whether a strong room lies over all of the iris, or leaves it `few_bits`."""
        if not (seen := self._if_pupil_shows(_STRONG)):
            return False
        detail, spread = seen
        least_cover, most_unevenness = (np.interp(detail, _STRONGER, levels) for levels in (_COVER, _EVEN))
        return few_bits or bool(spread.cover >= least_cover and spread.unevenness < most_unevenness)

    def leaves_nothing_calm(self) -> bool:
        """Whether even a fainter room lies over all of the iris. Dirty spectacles can look so too."""
        if not (seen := self._if_pupil_shows(_CLEAR)):
            return False
        _, spread = seen
        as_busy = spread.calmest > _NONE_CALM.calmest and spread.like_pupil > _NONE_CALM.like_pupil
        return as_busy and spread.unevenness < _NONE_CALM.unevenness and spread.even_pupil > _NONE_CALM.even_pupil

    def _if_pupil_shows(self, least: float) -> tuple[float, Spread] | None:
        """The pupil's mean detail and the eye's spread, if that detail lies so far above the noise."""
        if not self._pupil_is_busy():
            return None
        view, smooth, pupil, shown = self._parts()
        if cv2.countNonZero(pupil) < _AMPLE_PIXELS:
            return None
        detail = cv2.mean(np.abs(_detail(smooth[_MIDDLE], pupil[_MIDDLE])), pupil[_MIDDLE])[0]
        if detail < math.hypot(least, _NOISE * _grain(view, smooth, pupil)):
            return None
        return detail, _spread(smooth, pupil, cv2.erode(shown, _RIM))

    def _pupil_is_busy(self) -> bool:
        """A quick test that most plain pictures fail."""
        (x, y), radius = self._pupil()
        reach = max(radius // 2, 3)
        middle = self._view[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
        if min(middle.shape) < 4:
            return False
        middle = cv2.erode(middle, _GRAIN)  # less of the glints, and of the noise
        steps = cv2.absdiff(middle[3:], middle[:-3])
        return bool(3 * np.count_nonzero(steps > _BUSY * cv2.mean(self._view)[0]) > steps.size)

    def _pupil(self) -> tuple[tuple[int, int], int]:
        pupil, window = self._eye.pupil, self._window
        x, y, radius = (round(own / window.step) for own in (pupil.x - window.x, pupil.y - window.y, pupil.radius))
        return (x, y), radius

    def _parts(self) -> tuple[Image, Image, Image, Image]:
        """The view, levelled; the same, smoothed; and masks of the pupil and the tissue that shows, without glints."""
        centre, radius = self._pupil()
        pupil, shown = np.zeros((2, _SIDE, _SIDE), np.uint8)
        cv2.circle(pupil, centre, max(radius - 4, 0), 1, -1)
        cv2.circle(shown, (_RADIUS, _RADIUS), _RADIUS - 4, 1, -1)
        cv2.circle(shown, centre, max(radius + 2, 0), 0, -1)
        own, onto = self._eye.window, self._window
        matrix = np.array(((onto.step, 0, onto.x - own.x), (0, onto.step, onto.y - own.y))) / own.step
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        shown &= cv2.warpAffine(self._eye.visible, matrix, (_SIDE, _SIDE), flags=flags) > VISIBLE
        view = cv2.convertScaleAbs(self._view, alpha=_TISSUE / (cv2.mean(self._view, shown)[0] + 1))
        blurred = cv2.GaussianBlur(view, (3, 3), 0)
        pupil &= cv2.dilate(blurred * cv2.dilate(pupil, _RIM), _HALO) < _GLINT
        return view, blurred, pupil, shown & (blurred < _GLARE)


def _cells(view: Image, pupil: Image) -> Array:
    details = [_detail(view, pupil, side).clip(-most, most) * (FULL / most) for side, most in _SCALES]
    known, *cells = (
        cv2.resize(plane, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        for plane in (pupil.astype(np.float32), *details)
    )
    return np.asarray(np.copysign(np.abs(cells) + 1, cells) * (known == 1), np.int8)


def _edges(view: Image, tissue: Image) -> float:
    """Long upright and level edges of what is brighter than the iris: a window's frame and bars."""
    slopes = cv2.spatialGradient(cv2.max(view, _TISSUE))
    upright, level = (
        _highest(cv2.convertScaleAbs(cv2.blur(slope * tissue, along), alpha=1 / 4), 20)
        for slope, along in zip(slopes, ((1, 11), (11, 1)), strict=True)
    )
    return math.sqrt(upright * level)


def _lamps(view: Image, shown: Image) -> float:
    """Spots that are brighter than all round them."""
    around = cv2.max(cv2.dilate(view, _ROUND_LAMP), 0.9 * _TISSUE)
    return _highest(cv2.subtract(cv2.erode(view, _SPECK), around) * shown * (cv2.dilate(view, _HALO) < _GLARE), 25)


def _spread(view: Image, pupil: Image, tissue: Image) -> Spread:
    if min(cv2.countNonZero(pupil), cv2.countNonZero(tissue)) < _FEWEST_PIXELS:
        return Spread()
    in_pupil, in_iris = (np.sort(_nearby(np.abs(_detail(view, part)), part, 13)[part > 0]) for part in (pupil, tissue))
    calmest, busiest = float(in_iris[len(in_iris) // 8]), float(in_iris[-len(in_iris) // 8])
    usual = float(in_pupil.mean()) + 1e-3
    return Spread(calmest, calmest / usual, busiest / (calmest + 1e-3), float(in_pupil[len(in_pupil) // 10]) / usual)


def _grain(view: Image, smooth: Image, pupil: Image) -> float:
    return float(cv2.mean(cv2.absdiff(view, smooth), pupil)[0])


def _detail(view: Image, part: Image, side: int = _AROUND) -> Array:
    """How far each pixel of a part lies above the mean of those round it."""
    return np.asarray((view - _nearby(view, part, side)) * part)


def _nearby(values: Array, part: Image, side: int) -> Array:
    total, count = (cv2.boxFilter(plane, cv2.CV_32F, (side, side)) for plane in (values * part, part))
    return np.asarray(total / (count + 1e-6))


def _highest(levels: Image, rank: int) -> int:
    counts = cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel()
    return 255 - int(counts[::-1].cumsum().searchsorted(rank))
