"""The paper's online augmentation of a 2×30×360 pair."""

import numpy as np

from edgeiris.arrays import Array

_JITTER_SIGMA = 28.0  # pixels


def brightness_jitter(rng: np.random.Generator, strip: Array) -> Array:
    """Darken a Gaussian patch. Hidden pixels, which are 0, stay hidden."""
    down, along = (np.exp(-((np.arange(n) - rng.uniform(0, n)) ** 2) / (2 * _JITTER_SIGMA**2)) for n in strip.shape)
    patch = np.outer(down, along).astype(np.float32) * rng.uniform(0, 0.5)
    return np.asarray(strip * (1 - patch) - patch * (strip != 0))


def horizontal_shift(strip: Array, columns: int) -> Array:
    return np.roll(strip, columns, -1)


def longitudinal_scaling(strip: Array, factor: float) -> Array:
    """Stretch away from the pupil by nearest neighbour; a strip that becomes too short is mirrored at its end."""
    height = len(strip)
    rows = ((np.arange(height) + 0.5) / factor).astype(int)
    return np.asarray(strip[np.where(rows < height, rows, 2 * height - 1 - rows)])


def augment(rng: np.random.Generator, pair: Array, width: int) -> Array:
    """All three and the channel swap, cut to `width` columns.

    The code has already aligned the strips, so they shift and scale together, with a small difference each.
    """
    # A narrow cut starts in the lower half of the iris, which the upper lid does not hide.
    shift = int(rng.integers(-90, 50) if width < pair.shape[-1] else rng.integers(-30, 31))
    factor = rng.uniform(0.78, 1.22)
    strips = []
    for strip in pair[rng.permutation(2)]:
        strip = horizontal_shift(strip, shift + int(rng.integers(-1, 2)))[:, :width]
        strips.append(brightness_jitter(rng, longitudinal_scaling(strip, factor + rng.uniform(-0.03, 0.03))))
    return np.stack(strips)
