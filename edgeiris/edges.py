"""Settle a roughly known boundary on the frame's own dark-to-light edge."""

import cv2
import numpy as np

from edgeiris.arrays import Array
from edgeiris.geometry import Boundary, Eye, Pyramid, harmonics

RAYS = harmonics(np.linspace(0, 2 * np.pi, 64, endpoint=False)).astype(np.float32)
_TAPS = np.arange(-8, 9, dtype=np.float32)[:, None]
_STIFFNESS = np.diag([1.0, 1.0, 1.0, 2.0, 2.0])  # in rays: with few rays in view, the outline stays where it was


def slopes(frame: Pyramid, boundary: Boundary, outward: Array) -> Array:
    """Brightness gained per step outwards, one column a ray, at each of the evenly spaced `outward` offsets."""
    band = frame.sample(*boundary.points(RAYS, outward), step=float(outward[1, 0] - outward[0, 0]))
    return cv2.Sobel(band, cv2.CV_32F, 0, 1, ksize=1, borderType=cv2.BORDER_REPLICATE)


def in_view(eye: Eye, boundary: Boundary, outward: float) -> Array:
    """Per ray, how surely iris tissue shows at that distance from the boundary."""
    return eye.visibility(*boundary.points(RAYS, np.full((1, 1), outward, np.float32))).ravel()


def settle_pupil(frame: Pyramid, eye: Eye) -> Boundary:
    """The pupil's outline to a fraction of a pixel, from the rays that no lid or glint crosses."""
    step = eye.iris.radius / 100
    slope = slopes(frame, eye.pupil, _TAPS * step)
    peak = slope.max(0)
    usual = float(np.median(peak)) + 1e-3
    # A glint's edge is far steeper than the pupil's.
    trust = in_view(eye, eye.pupil, 12 * step) * np.minimum(peak / usual, 1) * (peak < 2.5 * usual)
    pull = np.maximum(slope, 0) ** 2
    fitted = np.zeros(len(RAYS), np.float32)
    for width in (4.0, 2.5):
        near = pull * np.exp((_TAPS - fitted) ** 2 / (-2 * width**2))
        found = (near * _TAPS).sum(0) / (near.sum(0) + 1e-6)
        weighted = RAYS.T * (trust / (1 + ((found - fitted) * (2 / width)) ** 2))
        change = np.linalg.solve(weighted @ RAYS + _STIFFNESS, weighted @ found)
        fitted = (RAYS @ change).astype(np.float32)
    return eye.pupil.nudged(change * step)
