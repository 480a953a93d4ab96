"""The paper's online augmentation of one strip at a time, so that each can be left out."""

import numpy as np

from edgeiris.arrays import Array
from edgeiris_export.pair.augment import JITTER_SIGMA


def brightness_jitter(rng: np.random.Generator, strip: Array) -> Array:
    """Darken a Gaussian patch. Hidden pixels, which are 0, stay hidden."""
    down, along = (np.exp(-((np.arange(n) - rng.uniform(0, n)) ** 2) / (2 * JITTER_SIGMA**2)) for n in strip.shape)
    patch = np.outer(down, along).astype(np.float32) * rng.uniform(0, 0.5)
    return np.asarray(strip * (1 - patch) - patch * (strip != 0))


def horizontal_shift(strip: Array, columns: int) -> Array:
    return np.roll(strip, columns, -1)


def longitudinal_scaling(strip: Array, factor: float) -> Array:
    """Stretch away from the pupil by nearest neighbour; a strip that becomes too short is mirrored at its end."""
    height = len(strip)
    rows = ((np.arange(height) + 0.5) / factor).astype(int)
    return np.asarray(strip[np.where(rows < height, rows, 2 * height - 1 - rows)])
