"""Where an eye is. Coordinates are frame pixels, with (0, 0) at the centre of the top left one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeiris.arrays import Array, Image


def harmonics(angles: Array) -> Array:
    """N×5: how each of a boundary's five numbers moves it along the ray at each angle."""
    return np.array([np.cos(angles), np.sin(angles), np.ones_like(angles), np.cos(2 * angles), np.sin(2 * angles)]).T


@dataclass(frozen=True)
class Boundary:
    """A nearly round outline: at angle t it lies `radius + wide·cos 2t + skew·sin 2t` from (x, y)."""

    x: float
    y: float
    radius: float
    wide: float = 0.0
    skew: float = 0.0

    def points(self, rays: Array, outward: Array | float = 0.0) -> tuple[Array, Array]:
        """Positions along `rays` (from `harmonics`), `outward` pixels beyond the outline."""
        reach = rays @ np.array((0, 0, self.radius, self.wide, self.skew), rays.dtype) + outward
        return self.x + reach * rays[:, 0], self.y + reach * rays[:, 1]

    def depth(self, xs: Array, ys: Array) -> Array:
        """How far inside the outline each point is; negative outside."""
        dx, dy = xs - self.x, ys - self.y
        square = dx * dx + dy * dy + 1e-6
        oval = (self.wide * (dx * dx - dy * dy) + self.skew * 2 * dx * dy) / square
        return np.asarray(self.radius + oval - np.sqrt(square))

    def distance(self, other: Boundary) -> float:
        """Between the centres."""
        return math.hypot(self.x - other.x, self.y - other.y)

    def margin(self, shape: tuple[int, ...]) -> float:
        """From the centre to the nearest edge of a frame, in radii."""
        return min(self.x, self.y, shape[1] - 1 - self.x, shape[0] - 1 - self.y) / self.radius

    def nudged(self, by: Array) -> Boundary:
        x, y, radius, wide, skew = by.tolist()
        return Boundary(self.x + x, self.y + y, self.radius + radius, self.wide + wide, self.skew + skew)

    def mapped(self, scale: float, x: float, y: float) -> Boundary:
        """The outline after the picture is scaled about its origin and then moved by (x, y)."""
        return Boundary(
            self.x * scale + x, self.y * scale + y, self.radius * scale, self.wide * scale, self.skew * scale
        )


@dataclass(frozen=True)
class Window:
    """A grid laid over a frame: the position of its top left cell, and the pixels from one cell to the next."""

    x: float
    y: float
    step: float

    @classmethod
    def centred(cls, x: float, y: float, step: float, shape: tuple[int, int]) -> Window:
        return cls(x - step * (shape[1] - 1) / 2, y - step * (shape[0] - 1) / 2, step)

    def halved(self) -> Window:
        """The grid whose cells each cover 2×2 of these."""
        return Window(self.x + self.step / 2, self.y + self.step / 2, self.step * 2)

    def positions(self, shape: tuple[int, int]) -> tuple[Array, Array]:
        """The frame position of every cell, in float32."""
        rows, columns = np.indices(shape, np.float32)
        return self.x + self.step * columns, self.y + self.step * rows

    def matrix(self) -> Array:
        return np.array([[self.step, 0, self.x], [0, self.step, self.y]])


@dataclass(frozen=True)
class Eye:
    pupil: Boundary
    iris: Boundary
    visible: Array  # float32 over `window`: 1 where iris tissue shows, 0 on lids, pupil and glare
    window: Window

    def visibility(self, xs: Array, ys: Array) -> Array:
        """`visible` at float32 frame positions."""
        window = self.window
        return cv2.remap(self.visible, (xs - window.x) / window.step, (ys - window.y) / window.step, cv2.INTER_LINEAR)

    def mapped(self, scale: float, x: float, y: float) -> Eye:
        window = Window(self.window.x * scale + x, self.window.y * scale + y, self.window.step * scale)
        return Eye(self.pupil.mapped(scale, x, y), self.iris.mapped(scale, x, y), self.visible, window)

    def resized(self, scale: float) -> Eye:
        """Where the eye is after `cv2.resize` by `scale`."""
        return self.mapped(scale, (scale - 1) / 2, (scale - 1) / 2)


def crop(image: Image, eye: Eye, reach: float) -> tuple[Image, Eye]:
    """The pixels within `reach` iris radii of the eye's centre, untouched, and where the eye is in them."""
    margin = reach * eye.iris.radius
    left, top = (max(0, int(centre - margin)) for centre in (eye.iris.x, eye.iris.y))
    part = image[top : int(eye.iris.y + margin) + 1, left : int(eye.iris.x + margin) + 1]
    return part.copy(), eye.mapped(1.0, -left, -top)


def upright_crop(image: Image, eye: Eye, reach: float, tilt: float) -> Image:
    """`crop`, with a tilt of some degrees clockwise taken out."""
    if not tilt:
        return crop(image, eye, reach)[0]
    side = 2 * round(reach * eye.iris.radius) + 1
    matrix: Array = cv2.getRotationMatrix2D((eye.iris.x, eye.iris.y), tilt, 1)
    matrix[:, 2] += side // 2 - eye.iris.x, side // 2 - eye.iris.y
    return cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


class Pyramid:
    """A frame and its halvings, made as they are needed, so that sparse samples do not alias."""

    def __init__(self, image: Image) -> None:
        self.image, self.shape = image, image.shape
        self._levels = [image]

    def level(self, step: float) -> tuple[Image, int]:
        """The smallest halving whose pixels are at most `step` frame pixels wide, and that width."""
        depth = max(0, int(math.log2(min(step, *self.shape))))
        while len(self._levels) <= depth:
            last = self._levels[-1]
            height, width = last.shape[0] // 2, last.shape[1] // 2
            self._levels.append(
                cv2.resize(last[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
            )
        return self._levels[depth], 2**depth

    def view(self, matrix: Array, shape: tuple[int, int], beyond: float | None = None) -> Image:
        """The picture whose pixel (u, v) shows the frame at `matrix`·(u, v, 1).

        The frame's edge runs outwards, unless a grey level is given for what lies `beyond` it.
        """
        (xu, xv, x), (yu, yv, y) = matrix.tolist()
        level, size = self.level(math.hypot(xu, yu))
        onto_level = np.array(((xu, xv, x + 0.5 - size / 2), (yu, yv, y + 0.5 - size / 2))) / size
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
        return cv2.warpAffine(level, onto_level, shape[::-1], None, flags, border, beyond or 0.0)

    def sample(self, xs: Array, ys: Array, step: float) -> Image:
        """The frame at float32 positions that lie about `step` pixels apart."""
        level, size = self.level(step)
        if size > 1:
            xs, ys = (xs + 0.5) / size - 0.5, (ys + 0.5) / size - 0.5
        return cv2.remap(level, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
