"""Choose whom to verify, from 2,048 unmasked bits a template. A poor choice can cost a miss, never a false accept."""

import numpy as np

from edgeiris import code
from edgeiris.arrays import Array

BYTES = 256
_RINGS = 4  # the inner ones, which lids seldom hide
_FEWEST, _SHARE = 96, 0.01  # kept


def screening_bits(codes: Array) -> Array:
    """N×256 bytes: the signs of the inner rings, in a chessboard, because neighbouring cells say much the same."""
    cells = np.ascontiguousarray(codes[:, 0]).view(np.uint8).reshape(len(codes), code.COLUMNS, code.RINGS)
    return np.concatenate([cells[:, 0::2, 0:_RINGS:2], cells[:, 1::2, 1:_RINGS:2]], 1).reshape(len(codes), BYTES)


def shortlist(probe: Array, bits: Array) -> Array:
    """The rows of `bits` that lie nearest to the probe's code at any turn."""
    keep = max(_FEWEST, round(_SHARE * len(bits)))
    if len(bits) <= keep:
        return np.arange(len(bits))
    distances = code.hamming(bits, screening_bits(code.turned(probe)))
    return np.argpartition(distances.T.copy().min(0), keep)[:keep]  # NumPy reduces long rows far faster than short ones
