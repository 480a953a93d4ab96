"""How alike two codes are at their best rotation."""

from collections.abc import Iterator

import numkong
import numpy as np

from edgeiris.arrays import Array
from edgeiris.pipeline.encode import CHANNELS, COLUMNS, RINGS

# Columns by which the probe is rotated: ±34°. Small ones come first, so that a tie is broken alike both ways round.
ROTATIONS = np.array(sorted(range(-12, 13), key=abs))
PADDING_BITS = 150  # added to the count of shared bits, so that a few lucky ones cannot score high
MOST_BENDING = 0.6  # evidence that bending can add

_ROTATED = (np.arange(COLUMNS) - ROTATIONS[:, None]) % COLUMNS
_BENDS = np.arange(-3, 4)  # columns by which a sector may turn apart from the whole
_STEPS = np.abs(_BENDS[:, None] - _BENDS)
_SECTORS = 8
_FROM_TOP = np.roll(np.arange(COLUMNS), COLUMNS // 4)  # the ring is cut where the upper lid hides it
_BLOCK = 256  # codes a side of one block of all pairs


def trits(codes: Array) -> Array:
    """…×128×64 int8: +1 or -1 for a usable bit, 0 for a masked one."""
    bits = np.unpackbits(np.ascontiguousarray(codes).view(np.uint8)).view(np.int8).reshape(*codes.shape, 64)
    return np.asarray((2 * bits[..., 0, :, :] - 1) * bits[..., 1, :, :])


def rotated(code: Array) -> Array:
    """25×2×128: the code at each of `ROTATIONS`."""
    return np.ascontiguousarray(code[:, _ROTATED].swapaxes(0, 1))


class Packed:
    """A copy of some rows of bytes, laid out for the widest popcount that this processor has."""

    def __init__(self, rows: Array) -> None:
        self._packed = numkong.hammings_pack(rows, dtype="uint1")

    def hamming(self, others: Array) -> Array:
        """The distance from each of `others`, along the first axis, to each of these rows."""
        return np.asarray(numkong.hammings_packed(others, self._packed))


def similarity(probe: Array, codes: Array) -> tuple[Array, Array]:
    """For each of `codes`: (agreeing − disagreeing bits) ÷ √(shared bits) at the best rotation, and that rotation."""
    probes = rotated(probe)
    ours, theirs = _by_sign(probes), _by_sign(codes)
    distance = Packed(np.concatenate([ours, np.roll(ours, ours.shape[1] // 2, 1)])).hamming(theirs).view(np.int32)
    agreement = (distance[:, len(ROTATIONS) :] - distance[:, : len(ROTATIONS)]) // 2
    return _best(agreement.T.astype(np.float32), _counts(probes) @ _counts(codes).T)


def all_similarities(codes: Array) -> Iterator[tuple[slice, slice, Array, Array]]:
    """`similarity` of every pair, in blocks over the upper triangle: probes' rows, codes' rows, similarity, rotation.

    Rotation is a product in the frequency domain, which is ten times less work for many probes than counting bits.
    The sums are whole numbers, so rounding gives exactly what `similarity` counts.
    """
    blocks = [slice(start, min(start + _BLOCK, len(codes))) for start in range(0, len(codes), _BLOCK)]
    spectra = [
        np.fft.rfft(trits(codes[block]).astype(np.float32), axis=1).transpose(1, 0, 2).copy() for block in blocks
    ]
    counts = _counts(codes)
    frequencies = np.arange(COLUMNS // 2 + 1)
    twice = np.where(frequencies % (COLUMNS // 2), 2, 1) / COLUMNS
    inverse = (twice * np.exp(2j * np.pi * ROTATIONS[:, None] * frequencies / COLUMNS)).astype(np.complex64)
    for first, rows in enumerate(blocks):
        ours = spectra[first].conj()
        our_counts = np.ascontiguousarray(counts[rows][:, _ROTATED].swapaxes(0, 1))
        for columns, theirs in zip(blocks[first:], spectra[first:], strict=True):
            agreement = np.rint(np.tensordot(inverse, ours @ theirs.transpose(0, 2, 1), 1).real)
            yield rows, columns, *_best(agreement, our_counts @ counts[columns].T)


def bending(probe: Array, code: Array, rotation: int, evidence: float, stiffness: float) -> float:
    """The evidence that a pair gains if each sector turns a little by itself, as gaze and dilation make tissue do.

    Each column of difference between neighbouring sectors costs `stiffness`. The order of the two does not matter.
    """
    turns = rotation + _BENDS[:, None]
    columns = _FROM_TOP - turns // 2
    ours, theirs = probe[:, columns % COLUMNS], code[:, (columns + turns) % COLUMNS]
    both = ours[1] & theirs[1]
    net = np.bitwise_count(both) - 2.0 * np.bitwise_count(both & (ours[0] ^ theirs[0]))
    sectors = net.reshape(len(_BENDS), _SECTORS, -1).sum(2)
    sectors *= evidence / max(sectors[len(_BENDS) // 2].sum(), 1)
    best, costs = sectors[:, 0], stiffness * _STEPS
    for sector in sectors.T[1:]:
        best = (best - costs).max(1) + sector
    return min(max(float(best.max()) - evidence, 0.0), MOST_BENDING)


def _by_sign(codes: Array) -> Array:
    """Rows of bytes: the usable ones, then the usable zeros."""
    signs, masks = codes[:, 0], codes[:, 1]
    return np.concatenate([signs & masks, ~signs & masks], 1).view(np.uint8)


def _counts(codes: Array) -> Array:
    return np.asarray(np.bitwise_count(codes[:, 1]), np.float32)


def _best(agreement: Array, overlap: Array) -> tuple[Array, Array]:
    """The first axis is the rotation. Shared bits are those that the two masks' column counts predict."""
    by_rotation = agreement / np.sqrt(overlap / (CHANNELS * RINGS) + PADDING_BITS)
    return by_rotation.max(0), ROTATIONS[by_rotation.argmax(0)]
