"""The default screener: Hamming distance on 2,048 unmasked bits of the code, at every turn."""

import numpy as np

from edgeiris import code
from edgeiris.arrays import Array, Image
from edgeiris.template import Template

BYTES = 256
_RINGS = 4  # the inner ones, which lids seldom hide


def screening_bits(codes: Array) -> Array:
    """N×256 bytes: the signs of the inner rings, in a chessboard, because neighbouring cells say much the same."""
    cells = np.ascontiguousarray(codes[:, 0]).view(np.uint8).reshape(len(codes), code.COLUMNS, code.RINGS)
    return np.concatenate([cells[:, 0::2, 0:_RINGS:2], cells[:, 1::2, 1:_RINGS:2]], 1).reshape(len(codes), BYTES)


class BitScreener:
    name, share, cue_size = "bits", 0.01, 0

    def cue(self, image: Image, template: Template) -> Array:
        return template.cue

    def distances(self, probe: Template, bits: Array, cues: Array) -> Array:
        by_turn = code.hamming(bits, screening_bits(code.turned(probe.code)))
        return np.asarray(by_turn.T.copy().min(0))  # NumPy reduces long rows far faster than short ones
