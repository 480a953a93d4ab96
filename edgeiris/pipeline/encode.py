"""The iris code.

A code is uint64 of shape 2×128: a sign word and a mask word for each column of the strip. A word's bytes are
eight rings from the pupil outwards, and a byte's bits are the encoder's eight channels.
"""

import numpy as np

from edgeiris.arrays import Array
from edgeiris.pipeline.unwrap import STRIP_UNIT

CHANNELS, RINGS, COLUMNS = 8, 8, 128
FIRM = 0.5  # an encoder output beyond this is a usable bit


def encoder_input(strips: Array) -> Array:
    """N×2×32×256: each strip and its mask."""
    inputs = np.empty((len(strips), 2, *strips.shape[1:]), np.float32)
    inputs[:, 0], inputs[:, 1] = strips, strips != 0
    inputs[:, 0] *= 1 / STRIP_UNIT
    return inputs


def pack(features: Array) -> Array:
    """The code for the encoder's 8×8×128 output."""
    in_order = features.T.ravel()
    return np.packbits(np.concatenate([in_order > 0, np.abs(in_order) > FIRM])).view(np.uint64).reshape(2, COLUMNS)
