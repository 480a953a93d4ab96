"""The default screener: Hamming distance on 2,048 unmasked bits of the code, at every turn."""

import numpy as np

from edgeiris import code
from edgeiris.arrays import Array, Image
from edgeiris.template import Template

BYTES = 256


def _best_cells() -> Array:
    """Those that lids hide least: under a lid all signs are alike, which would make two narrow eyes neighbours.

    They lie in a chessboard, because neighbouring cells say much the same.
    """
    column, ring = np.indices((code.COLUMNS, code.RINGS))
    down = np.sin(2 * np.pi * column / code.COLUMNS)
    hidden = np.abs(ring - 1.5) + np.where(down > 0, 2, 12) * down**2 + 99 * ((column + ring) % 2)
    return np.sort(np.argsort(hidden.ravel(), kind="stable")[:BYTES])


_CELLS = _best_cells()


def screening_bits(codes: Array) -> Array:
    """N×256 bytes of signs."""
    cells = np.ascontiguousarray(codes[:, 0]).view(np.uint8).reshape(len(codes), code.COLUMNS * code.RINGS)
    return cells.take(_CELLS, 1)


class BitScreener:
    name, share, cue_size = "bits", 0.01, 0

    def cue(self, image: Image, template: Template) -> Array:
        return template.cue

    def distances(self, probe: Template, bits: Array, cues: Array) -> Array:
        by_turn = code.hamming(bits, screening_bits(code.turned(probe.code)))
        return np.asarray(by_turn.T.copy().min(0))  # NumPy reduces long rows far faster than short ones
