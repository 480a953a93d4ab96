"""Signs that a cornea mirrors a room, and that two corneas mirror the same one. See docs/reflections.md."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.pipeline.geometry import Eye, Pyramid, Window
from edgeiris.pipeline.unwrap import VISIBLE

ADVICE = "a reflection of the room covers the iris; shade the camera from windows and lamps, or turn it away from them"

_RADIUS, _SIDE = 48, 96  # of the iris in the view, and of the view
_MIDDLE, _CELLS = np.s_[16:80, 16:80], 32  # the part of the view that holds the pupil, and the side of its copy
_TISSUE = 100  # the iris's brightness in the view, so that the levels below are percentages of it
_GLINT, _GLARE = 115, 190  # the camera's own lamps, on the pupil and on the iris
_AROUND = 11  # pixels round a detail
# The pupil's detail at two scales: the pixels round it, and the level at which it is clipped, against dust.
# The halo of the camera's own lamps has little of the fine kind, and large leaves have little but the coarse.
_SCALES, _SCALE_WEIGHTS = ((7, 3), (15, 6)), (0.35, 0.65)
_FULL = 120  # what that level is stored as. Amplitudes are in thirds of it
_FEWEST_CELLS, _FEWEST_PIXELS, _AMPLE_PIXELS = 8, 20, 150

# A sign counts from its first level, which few plain pictures reach, and in full from its second.
_IN_PUPIL = (0.7, 0.95)
_EDGES = (9.5, 14.0)
_LAMPS, _PLAIN_LAMPS = (3.5, 6.0), (7.0, 11.0)  # in both pictures, and in either
_LIKE_PUPIL, _EVEN_IRIS, _EVEN_PUPIL, _BEYOND_TISSUE = (0.48, 0.71), (2.7, 1.6), (0.4, 0.64), (4.4, 5.3)  # of `Spread`
_GLARING, _DENSE = (1.8, 2.15), (0.52, 0.67)  # a strong pattern in both pupils, and one that leaves none of them calm

_FAINTEST, _ALL_OVER = 0.46, 3.8  # evidence that a room all over the iris gives, for each level in the pupil above this
# A plain room is also doubted wherever the calmest iris is about as busy as the pupil, however unevenly.
_PLAIN, _AS_BUSY, _BUSIEST = 1.05, (0.63, 0.84), 5.0
# A room keeps its place as a pupil widens, but the tissue moves, so less of the room lines up in two such codes.
_DILATIONS, _ALIGNED = (0.02, 0.15), (1.0, 0.3)
_BUSY = 0.035  # of the view's brightness: the steps that a strong room leaves in the pupil
_STRONG = 3.2  # the pupil's mean detail from which a picture can be beyond use
_STRONGER, _COVER, _EVEN = (5.5, 7.5), (0.9, 0.1), (1.55, 2.3)  # more of it needs less cover, and less evenness
_NOISE = 1.2  # the pupil's detail that noise gives, for each level of the finest grain

_ROUND_LAMP = np.zeros((11, 11), np.uint8)
_ROUND_LAMP[[0, 10, 5, 5, 1, 1, 9, 9], [5, 5, 0, 10, 2, 8, 2, 8]] = 1
_SPECK, _GRAIN, _RIM, _HALO = (np.ones((side, side), np.uint8) for side in (2, 3, 7, 9))
_LAYOUT = struct.Struct("<8d")


class Spread(NamedTuple):
    """How detail is spread over an eye. A room that lies all over it leaves no part calm."""

    calmest: float = 0.0  # the detail in the iris's calmest part
    like_pupil: float = 0.0  # that ÷ the pupil's mean
    unevenness: float = 4.0  # that in the iris's busiest part ÷ that in its calmest
    even_pupil: float = 0.0  # that in the pupil's calmest part ÷ its mean

    @property
    def cover(self) -> float:
        """From 0 to 1: how surely what is in the pupil lies over the whole iris too."""
        all_over = max(_between(self.even_pupil, _EVEN_PUPIL), _between(self.calmest, _BEYOND_TISSUE))
        return all_over * _between(self.like_pupil, _LIKE_PUPIL) * _between(self.unevenness, _EVEN_IRIS)

    def with_other(self, other: Spread) -> Spread:
        return Spread(*(math.sqrt(ours * theirs) for ours, theirs in zip(self, other, strict=True)))


class Common(NamedTuple):
    """What the signs say of a room that two pictures may have in common."""

    sureness: float = 0.0  # from 0 to 1
    doubt: float = 0.0  # the evidence that it may account for all over the iris
    wide: float = 0.0  # from 0 to 1: how surely it is a strong, dense pattern, which may cover most of the iris

    def scaled(self, share: float) -> Common:
        return Common(*(share * own for own in self))


@dataclass(frozen=True, eq=False)
class Reflection:
    """The signs of a room in one picture."""

    pupil: Array  # int8, at each scale: the pupil is black, so its detail is mirrored. 0 where unknown
    edges: float
    lamps: float
    strength: float  # from 0 to 1: how surely this picture alone shows a room
    dilation: float
    spread: Spread

    def with_other(self, other: Reflection) -> Common:
        in_pupils = _shared(self.pupil, other.pupil)
        sureness = max(
            _sign(in_pupils),
            _between(min(self.edges, other.edges), _EDGES),
            _between(min(self.lamps, other.lamps), _LAMPS),
            _between(max(self.lamps, other.lamps), _PLAIN_LAMPS),
        )
        spread, level = self.spread.with_other(other.spread), in_pupils or 0.0
        doubt = max(
            spread.cover * _ALL_OVER * (level - _FAINTEST),
            _between(spread.like_pupil, _AS_BUSY) * min(spread.calmest, _BUSIEST) * (level - _PLAIN),
            0.0,
        )
        return Common(sureness, doubt, _between(level, _GLARING) * _between(spread.even_pupil, _DENSE))

    def aligned(self, other: Reflection) -> float:
        """Up to 1: how much of a room would lie in the same cells of both codes."""
        return float(np.interp(abs(self.dilation - other.dilation), _DILATIONS, _ALIGNED))

    def to_bytes(self) -> bytes:
        numbers = self.edges, self.lamps, self.strength, self.dilation, *self.spread
        return _LAYOUT.pack(*numbers) + self.pupil.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Reflection | None:
        """None for what an earlier release stored."""
        if len(content) != _LAYOUT.size + len(_SCALES) * _CELLS**2:
            return None
        edges, lamps, strength, dilation, *spread = _LAYOUT.unpack_from(content)
        pupil = np.frombuffer(content, np.int8, offset=_LAYOUT.size).reshape(-1, _CELLS, _CELLS)
        return cls(pupil, edges, lamps, strength, dilation, Spread(*spread))


class Cornea:
    """A small view of one eye. Most frames are never compared, so it is examined only when it is asked."""

    def __init__(self, frame: Pyramid, eye: Eye) -> None:
        self._eye = eye
        self._window = Window.centred(eye.iris.x, eye.iris.y, eye.iris.radius / _RADIUS, (_SIDE, _SIDE))
        self._view = frame.view(self._window.matrix(), (_SIDE, _SIDE))
        self._reflection: Reflection | None = None

    def reflection(self) -> Reflection:
        if not self._reflection:
            view, pupil, shown = self._parts()
            tissue = cv2.erode(shown, _RIM)
            cells = _cells(view[_MIDDLE], pupil[_MIDDLE])
            in_pupil = _sign(_amplitude(cells[:, None], cells))
            edges, lamps = _edges(view, tissue), _lamps(view, shown)
            strength = max(in_pupil, _between(edges, _EDGES), _between(lamps, _LAMPS))
            dilation = self._eye.pupil.radius / self._eye.iris.radius
            self._reflection = Reflection(cells, edges, lamps, strength, dilation, _spread(view, pupil, tissue))
        return self._reflection

    def outshines_iris(self, few_bits: bool) -> bool:
        """Whether a strong room lies over all of the iris, or leaves it `few_bits`."""
        if not self._pupil_is_busy():
            return False
        view, pupil, shown = self._parts(smooth=False)
        if cv2.countNonZero(pupil) < _AMPLE_PIXELS:
            return False
        smooth = cv2.GaussianBlur(view, (3, 3), 0)
        detail = cv2.mean(np.abs(_detail(smooth[_MIDDLE], pupil[_MIDDLE])), pupil[_MIDDLE])[0]
        if detail < math.hypot(_STRONG, _NOISE * cv2.mean(cv2.absdiff(view, smooth), pupil)[0]):
            return False
        spread = _spread(smooth, pupil, cv2.erode(shown, _RIM))
        least_cover, most_unevenness = (np.interp(detail, _STRONGER, levels) for levels in (_COVER, _EVEN))
        return few_bits or bool(spread.cover >= least_cover and spread.unevenness < most_unevenness)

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

    def _parts(self, smooth: bool = True) -> tuple[Image, Image, Image]:
        """The view, levelled; and masks of the pupil and of the tissue that shows, without glints."""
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
        return blurred if smooth else view, pupil, shown & (blurred < _GLARE)


def _cells(view: Image, pupil: Image) -> Array:
    details = [_detail(view, pupil, side).clip(-most, most) * (_FULL / most) for side, most in _SCALES]
    known, *cells = (
        cv2.resize(plane, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        for plane in (pupil.astype(np.float32), *details)
    )
    return np.asarray(np.copysign(np.abs(cells) + 1, cells) * (known == 1), np.int8)


def _shared(first: Array, second: Array) -> float | None:
    """The amplitude of what two pupils both show, where one may have moved by a cell."""
    padded = np.zeros((len(first), _CELLS + 2, _CELLS + 2), np.int8)
    padded[:, 1:-1, 1:-1] = first
    return _amplitude(np.lib.stride_tricks.sliding_window_view(padded, (_CELLS, _CELLS), (1, 2)), second)


def _amplitude(firsts: Array, second: Array) -> float | None:
    """`firsts` has any number of places at each scale, of which the best counts."""
    scales, size = len(second), _CELLS**2
    products = firsts.reshape(scales, -1, size).astype(np.float32) * second.reshape(scales, 1, size)
    counts = np.count_nonzero(products[0], axis=1)
    if counts.max() < _FEWEST_CELLS:
        return None
    return float(np.sqrt((products.sum(2) / (counts + 5)).max(1).clip(0)) @ _SCALE_WEIGHTS) * 3 / _FULL


def _sign(amplitude: float | None) -> float:
    """Where the camera's own lamps fill the pupil, they may hide a room."""
    return 1.0 if amplitude is None else _between(amplitude, _IN_PUPIL)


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


def _detail(view: Image, part: Image, side: int = _AROUND) -> Array:
    """How far each pixel of a part lies above the mean of those round it."""
    return np.asarray((view - _nearby(view, part, side)) * part)


def _nearby(values: Array, part: Image, side: int) -> Array:
    total, count = (cv2.boxFilter(plane, cv2.CV_32F, (side, side)) for plane in (values * part, part))
    return np.asarray(total / (count + 1e-6))


def _highest(levels: Image, rank: int) -> int:
    counts = cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel()
    return 255 - int(counts[::-1].cumsum().searchsorted(rank))


def _between(value: float, levels: tuple[float, float]) -> float:
    return min(max((value - levels[0]) / (levels[1] - levels[0]), 0.0), 1.0)
