"""Daugman's rubber sheet: the iris as a strip, with the pupil along the top and one turn from left to right."""

import cv2
import numpy as np

from edgeiris.arrays import Array
from edgeiris.pipeline.geometry import Eye, Pyramid, harmonics

ROWS, COLUMNS = 32, 256
STRIP_UNIT = 32  # a strip is int8: this much is one typical deviation, and 0 is a hidden pixel
VISIBLE = 0.4  # tissue counts as shown where the locator gives it more than this

# The frame is sampled twice as finely as the strip and averaged, so that fine texture does not alias.
_ANGLES = np.linspace(0, 2 * np.pi, 2 * COLUMNS, endpoint=False)
RAYS = harmonics(_ANGLES).astype(np.float32)
ACROSS = np.linspace(0.02, 0.96, 2 * ROWS, dtype=np.float32)  # 0 at the pupil, 1 at the limbus
_LOG = np.log(np.arange(256, dtype=np.float32) + 4)
_NEARBY = (33, 9)  # columns and rows over which the local mean is taken
_GLINT = 0.25  # log brightness above the local mean
_FAINTEST = 0.004  # log brightness; flatter than this is not stretched into texture


def rays_from(angle: float) -> Array:
    """The rays of a strip that starts at this angle, in radians clockwise."""
    return harmonics(_ANGLES + angle).astype(np.float32) if angle else RAYS


def unwrap(frame: Pyramid, eye: Eye, rays: Array = RAYS, across: Array = ACROSS) -> Array:
    """The strip: log brightness less its local mean, scaled by its typical deviation."""
    rims, window = _rims(eye, rays), eye.window
    fine = frame.sample(*_between(rims, across), step=eye.iris.radius / 100)
    tones = cv2.resize(cv2.LUT(fine, _LOG), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)

    # The mask is too coarse to follow the two rims, which the outlines already give: ask it a little way inside.
    rims, inside = rims[..., ::2], np.minimum(np.maximum(across[::2], 0.12), 0.88)
    cells = (rims - np.array((window.x, window.y), np.float32)[:, None, None]) / window.step
    shown = cv2.remap(eye.visible, *_between(cells, inside), cv2.INTER_LINEAR) > VISIBLE
    if eye.iris.margin(frame.shape) < 1:
        (height, width), (xs, ys) = frame.shape, _between(rims, inside)
        shown &= (xs >= 0) & (ys >= 0) & (xs <= width - 1) & (ys <= height - 1)
    return _normalised(tones, shown)


def sheet(eye: Eye, rays: Array, across: Array) -> tuple[Array, Array]:
    """Frame positions: a row for each share of the way `across` the iris, and a column for each ray."""
    return _between(_rims(eye, rays), across)


def _rims(eye: Eye, rays: Array) -> Array:
    """2×2×N: x, then y, of the pupil's outline and of the iris's."""
    return np.array((eye.pupil.points(rays), eye.iris.points(rays))).swapaxes(0, 1)


def _between(rims: Array, across: Array) -> tuple[Array, Array]:
    xs, ys = np.array((1 - across, across)).T @ rims
    return xs, ys


def _normalised(tones: Array, shown: Array) -> Array:
    weight = shown.astype(np.float32)
    # A glint would lift the local mean and cast a dark halo, so the mean is taken again without what stands out.
    calm = weight * (tones - _local_mean(tones, weight) < _GLINT)
    detail = (tones - _local_mean(tones, calm)) * weight
    size = np.abs(detail)
    usual = cv2.mean(size, shown.view(np.uint8))[0]
    usual = cv2.mean(np.minimum(size, 2 * usual), shown.view(np.uint8))[0]  # lashes and glints must not set the scale
    steps = np.minimum(size * (STRIP_UNIT / (1.5 * usual + _FAINTEST)), 126) + weight
    return np.asarray(np.copysign(steps, detail), np.int8)


def _local_mean(tones: Array, weight: Array) -> Array:
    margin = _NEARBY[0] // 2
    total, count = (
        cv2.blur(cv2.copyMakeBorder(plane, 0, 0, margin, margin, cv2.BORDER_WRAP), _NEARBY)[:, margin:-margin]
        for plane in (tones * weight, weight)
    )
    return np.asarray(total / (count + 1e-6))
