"""How good a picture of an eye is. docs/quality.md gives the misses from which each limit was set."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.pipeline.geometry import Boundary, Eye, Pyramid, harmonics

_LEAST_RADIUS = 38  # pixels; an iris of 40 can measure a little less
LEAST_SHARPNESS = 0.35
MOST_OVALITY = 0.065  # of an iris that is all in view. What is hidden leaves less to spare, so it scales with `visible`
_ROUND = 0.04  # the ovality that pupils often have from straight ahead
_LEAST_VISIBLE = 0.35
_FEWEST_BITS = 1000
_LEAST_MARGIN = 0.5
_CLOSE_MARGIN, _CLOSE_VISIBLE = 0.8, 0.55  # under both, the frame takes what the lids leave

# The pupil's edge is sampled along 128 rays, and each four are averaged against the sensor's noise.
_FINE_RAYS = harmonics(np.arange(128) * (np.pi / 64)).astype(np.float32)
_RAYS = harmonics(np.arange(1.5, 128, 4) * (np.pi / 64)).astype(np.float32)
_TAPS = np.arange(-12, 13, dtype=np.float32)[:, None]
_TAPS_PER_RADIUS = 60  # of the iris
_OUTWARDS = np.ones(_TAPS.shape, np.uint8)
_STIFFNESS = np.diag([0.3, 0.3, 0.01, 0.5, 0.5]).astype(np.float32)  # in rays: a fit to few of them stays round
_MISFIT = 0.8  # taps; an outline that lies further from the edge on a quarter of the rays is fitted again
_SMALL_PUPIL = 0.4  # iris radii; smaller pupils are less round by nature


@dataclass(frozen=True)
class Quality:
    radius: float  # of the iris, in pixels
    dilation: float  # pupil radius ÷ iris radius
    visible: float  # share of the iris that nothing hides
    bits: int  # usable bits of the code's 8,192
    sharpness: float  # of the pupil's edge: 1 for a step, and 0.2 for an even slope
    ovality: float  # of the pupil: (long axis - short axis) ÷ their sum, which is 0.07 for a circle seen at 30°
    margin: float  # from the iris's centre to the frame's nearest edge, in iris radii

    @property
    def flaw(self) -> tuple[str, str] | None:
        """Why the image is too poor to enrol, as a name and as advice; None if it is good."""
        turned = self.ovality > MOST_OVALITY * self.visible
        if self.radius < _LEAST_RADIUS:
            return "too_far", "the iris is too small; move closer"
        if self.margin < _LEAST_MARGIN or (self.margin < _CLOSE_MARGIN and self.visible < _CLOSE_VISIBLE):
            return "cut_off", "the edge of the picture cuts off the iris; move to the middle"
        if self.visible < _LEAST_VISIBLE or (turned and self.ovality < _ROUND and self.sharpness >= LEAST_SHARPNESS):
            return "occluded", "lids or glare hide the iris; open the eye wide and take off glasses"
        if self.sharpness < LEAST_SHARPNESS:
            return "blurred", "the picture is blurred; hold still, and check the distance and the focus"
        if turned:
            return "off_angle", "the eye is turned away; look straight at the camera"
        if self.dilation > 0.78:
            return "dilated", "the pupil is too wide; turn up the room light"
        if self.bits < _FEWEST_BITS:
            return "low_detail", "the iris shows too little texture; hold still and check the focus"
        return None

    @property
    def passable(self) -> bool:
        """It has no flaw, or only a mild one that some eyes always have: narrow lids, or a pupil that is not round."""
        if not self.flaw:
            return True
        mild = self.ovality <= MOST_OVALITY and self.visible >= _LEAST_VISIBLE and self.bits >= _FEWEST_BITS
        return mild and self.flaw[0] in ("occluded", "off_angle")


def usable_bits(code: Array) -> int:
    return int(np.bitwise_count(code[1]).sum())


def assessment(frame: Pyramid, eye: Eye, strip: Array, bits: int) -> Callable[[], Quality]:
    """A search needs no quality, so only what is needed of the frame is kept, to be judged when somebody asks."""
    step = eye.iris.radius / _TAPS_PER_RADIUS
    across_edge = frame.sample(*eye.pupil.points(_FINE_RAYS, _TAPS * step), step=step)
    return partial(_assess, frame.shape, across_edge, eye, strip, bits)


def _assess(shape: tuple[int, ...], across_edge: Image, eye: Eye, strip: Array, bits: int) -> Quality:
    iris = eye.iris
    sharpness, pupil = _pupil_edge(across_edge, eye)
    return Quality(
        radius=iris.radius,
        dilation=eye.pupil.radius / iris.radius,
        visible=float(np.count_nonzero(strip) / strip.size),
        bits=bits,
        sharpness=sharpness,
        ovality=math.hypot(pupil.wide, pupil.skew) / max(pupil.radius, _SMALL_PUPIL * iris.radius),
        margin=iris.margin(shape),
    )


def _pupil_edge(fine: Image, eye: Eye) -> tuple[float, Boundary]:
    """Its sharpness and its outline. Even a smooth iris has this edge, and it stands far above the noise."""
    step = eye.iris.radius / _TAPS_PER_RADIUS
    band = cv2.resize(fine, (len(_RAYS), len(_TAPS)), interpolation=cv2.INTER_AREA)
    band = cv2.erode(band, _OUTWARDS, anchor=(0, 0)).astype(np.float32)  # the darkest from here outwards: no glints
    rise = band[2:] - band[:-2]
    contrast = (band[10:] - band[:-10]).max(0) + 1e-3
    steepness = rise.max(0) / contrast

    # A ray whose contrast is unlike the others' has met a lid, a lash or a reflection.
    typical = np.maximum(1 - np.square((contrast / np.sort(contrast)[20] - 1) / 0.6), 0)
    trust = typical * eye.visibility(*eye.pupil.points(_RAYS, 8 * step)).ravel()
    total = float(trust.sum()) + 1e-6
    # Motion blurs the edge along one axis only, and costs as much as a defocus halfway to that axis's sharpness.
    sharpness = float(trust @ steepness) / total - math.hypot(*_fit(steepness, trust)[3:]) / 2

    # The classic path starts from a circle, and cannot follow a pupil that is far from one.
    pull = np.square(np.square(rise))
    offsets = _TAPS[1:-1, 0] @ pull / (pull.sum(0) + 1e-6)
    if trust @ (np.abs(offsets) > _MISFIT) < total / 4:
        return sharpness, eye.pupil
    misses = offsets - _RAYS @ _fit(offsets, trust)
    return sharpness, eye.pupil.nudged(_fit(offsets, trust / (1 + np.square(misses))) * step)


def _fit(values: Array, trust: Array) -> Array:
    """The five harmonics that best give a value for each ray."""
    weighted = _RAYS.T * trust
    return np.asarray(cv2.solve(weighted @ _RAYS + _STIFFNESS, weighted @ values[:, None])[1].ravel())
