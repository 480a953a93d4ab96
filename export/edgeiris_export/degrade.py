"""What worse cameras and worse moments do to a picture."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgeiris.arrays import Array, Image

_NOISE = np.random.default_rng(0).standard_normal(1 << 21, np.float32)  # slices are far cheaper than fresh draws


def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    size = int(np.prod(shape))
    if size >= len(_NOISE):
        return rng.standard_normal(shape, np.float32)
    start = rng.integers(len(_NOISE) - size)
    return _NOISE[start : start + size].reshape(shape)


def clouds(rng: np.random.Generator, shape: tuple[int, ...], cells: int) -> Array:
    """A smooth random field with about `cells` bumps a side."""
    return cv2.resize(noise(rng, (cells, cells)), shape[::-1], interpolation=cv2.INTER_CUBIC)


def to_image(pixels: Array) -> Image:
    return cv2.convertScaleAbs(np.maximum(pixels, 0))


def add_glare(rng: np.random.Generator, image: Image, x: float, y: float, radius: float) -> tuple[Image, Array]:
    """The image with a reflection near an iris at (x, y), and how much of each pixel the reflection hides."""
    spot: Array = np.zeros(image.shape, np.float32)
    centre = round(x + rng.normal(0, 0.6) * radius), round(y + rng.normal(0, 0.6) * radius)
    size = radius * np.exp(rng.uniform(np.log(0.04), np.log(0.35)))
    axes = round(size * rng.uniform(1, 1.8)), round(size)
    cv2.ellipse(spot, centre, axes, rng.uniform(0, 180), 0, 360, 1.0, -1)
    side = 2 * int(radius * rng.uniform(0.02, 0.08)) + 1
    spot = cv2.blur(spot, (side, side))
    halo = cv2.blur(spot, (3 * side, 3 * side))
    return to_image(image + 255 * spot + rng.uniform(0, 120) * halo), spot


@dataclass(frozen=True)
class Optics:
    """A camera's faults. Lengths are for an iris of 100 px radius, and scale with it."""

    blur: float = 0.0  # Gaussian sigma
    smear: float = 0.0  # length of sideways motion
    radius: float = 1000.0  # the sensor resolves the iris with at most this many pixels
    noise: float = 0.0  # sigma, as a share of the mean brightness
    sharpen: float = 0.0
    gamma: float = 1.0
    gain: float = 1.0
    jpeg: int = 0  # quality; 0 for none

    @classmethod
    def random(cls, rng: np.random.Generator) -> Optics:
        def sometimes(chance: float, low: float, high: float, otherwise: float = 0.0) -> float:
            return rng.uniform(low, high) if rng.random() < chance else otherwise

        return cls(
            blur=sometimes(0.35, 0.6, 2.8),
            smear=sometimes(0.08, 3, 8),
            radius=sometimes(0.3, 42, 75, 1000.0),
            noise=sometimes(0.4, 0.005, 0.06),
            sharpen=sometimes(0.15, 0.3, 1.5),
            gamma=sometimes(0.5, 0.7, 1.4, 1.0),
            gain=sometimes(0.15, 0.25, 1.0, 1.0),
            jpeg=int(sometimes(0.2, 25, 85)),
        )

    def apply(self, rng: np.random.Generator, image: Image, radius: float) -> tuple[Image, float]:
        """The picture, in which the iris has `radius`, through this camera; and the factor by which it shrank."""
        scale = min(1.0, self.radius / radius)
        if self.blur:
            image = cv2.GaussianBlur(image, (0, 0), self.blur * radius / 100)
        if self.smear:
            image = cv2.blur(image, (2 * round(self.smear * radius / 200) + 1, 1))
        if scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if self.gamma != 1 or self.gain != 1:
            image = cv2.LUT(image, (255 * self.gain * np.linspace(0, 1, 256) ** self.gamma).round().astype(np.uint8))
        if self.noise:
            image = to_image(image + noise(rng, image.shape) * (self.noise * cv2.mean(image)[0]))
        if self.sharpen:
            image = cv2.addWeighted(image, 1 + self.sharpen, cv2.blur(image, (3, 3)), -self.sharpen, 0)
        if self.jpeg:
            packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg])[1]
            image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        return image, scale
