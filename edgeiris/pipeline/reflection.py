"""Signs that a cornea mirrors a room, and what they say of two pictures together. See docs/reflections.md.

Levels of detail are percentages of the iris's brightness.
"""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgeiris.arrays import Array

ADVICE = "a reflection of the room covers the iris; shade the camera from windows and lamps, or turn it away from them"

CELLS = 32  # a side of the pupil's map
FULL = 120  # the most detail that the map holds. Amplitudes are in thirds of it
_SCALE_WEIGHTS = (0.35, 0.65)  # of its fine and its coarse detail
_FEWEST_CELLS = 8

# A sign counts from its first level, which few plain pictures reach, and in full from its second.
_IN_PUPIL = (0.6, 1.1)
_BLINDING = (2.0, 3.2)  # grain that could hide one
_EDGES = (9.5, 14.0)
_LAMPS, _PLAIN_LAMPS = (3.5, 6.0), (7.0, 11.0)  # in both pictures, and in either
_LIKE_PUPIL, _EVEN_IRIS, _EVEN_PUPIL, _BEYOND_TISSUE = (0.47, 0.6), (2.2, 1.55), (0.22, 0.68), (4.4, 5.3)  # of `Spread`
_GLARING, _DENSE = (1.76, 2.1), (0.52, 0.67)  # a strong pattern in both pupils, and one that leaves none of them calm

_FAINTEST, _ALL_OVER = 0.37, 3.8  # evidence that a room all over the iris gives, for each level in the pupil above this
# A plain room is also doubted wherever the calmest iris is about as busy as the pupil, however unevenly.
_PLAIN, _AS_BUSY, _BUSIEST, _PLAINLY_OVER = 0.75, (0.6, 0.97), 5.0, 1.4
_USUAL_GRAIN, _FROM_GRAIN = 1.3, 0.5  # two grainy pupils share this much for each level beyond that, with no room
# A room keeps its place as a pupil widens, but the tissue moves, so less of the room lines up in two such codes.
_DILATIONS, _ALIGNED = (0.02, 0.15), (1.0, 0.3)
_LAYOUT = struct.Struct("<8d")


class Spread(NamedTuple):
    """How detail is spread over an eye. A room that lies all over it leaves no part calm."""

    calmest: float = 0.0  # the detail in the iris's calmest part
    like_pupil: float = 0.0  # that ÷ the pupil's mean
    unevenness: float = 4.0  # that in the iris's busiest part ÷ that in its calmest
    even_pupil: float = 0.0  # that in the pupil's calmest part ÷ its mean

    @property
    def cover(self) -> float:
        """From 0 to 1: how surely what is in the pupil lies over the whole iris too."""
        all_over = max(_between(self.even_pupil, _EVEN_PUPIL), _between(self.calmest, _BEYOND_TISSUE))
        return all_over * _between(self.like_pupil, _LIKE_PUPIL) * _between(self.unevenness, _EVEN_IRIS)

    def with_other(self, other: Spread) -> Spread:
        return Spread(*(math.sqrt(ours * theirs) for ours, theirs in zip(self, other, strict=True)))


class Common(NamedTuple):
    """What the signs say of a room that two pictures may have in common."""

    sureness: float = 0.0  # from 0 to 1
    doubt: float = 0.0  # the evidence that it may account for all over the iris
    wide: float = 0.0  # from 0 to 1: how surely it is a strong, dense pattern, which may cover most of the iris

    def scaled(self, share: float) -> Common:
        return Common(*(share * own for own in self))


@dataclass(frozen=True, eq=False)
class Reflection:
    """The signs of a room in one picture."""

    pupil: Array  # int8, at each scale: the pupil is black, so its detail is mirrored. 0 where unknown
    edges: float
    lamps: float
    grain: float  # of the noise in the pupil
    dilation: float
    spread: Spread

    @cached_property
    def strength(self) -> float:
        """From 0 to 1: how surely this picture alone shows a room."""
        in_pupil = _sign(_amplitude(self.pupil[:, None], self.pupil))
        return max(in_pupil, *map(_between, (self.grain, self.edges, self.lamps), (_BLINDING, _EDGES, _LAMPS)))

    def with_other(self, other: Reflection) -> Common:
        in_pupils, spread = _shared(self.pupil, other.pupil), self.spread.with_other(other.spread)
        from_grain = _FROM_GRAIN * max(math.sqrt(self.grain * other.grain) - _USUAL_GRAIN, 0)
        level = math.sqrt(max((in_pupils or 0) ** 2 - from_grain, 0))
        sureness = max(
            _sign(None if in_pupils is None else level),
            _between(min(self.grain, other.grain), _BLINDING),
            _between(min(self.edges, other.edges), _EDGES),
            _between(min(self.lamps, other.lamps), _LAMPS),
            _between(max(self.lamps, other.lamps), _PLAIN_LAMPS),
        )
        busy = _between(spread.like_pupil, _AS_BUSY) * min(spread.calmest, _BUSIEST)
        doubt = max(spread.cover * _ALL_OVER * (level - _FAINTEST), busy * _PLAINLY_OVER * (level - _PLAIN), 0.0)
        return Common(sureness, doubt, _between(in_pupils or 0, _GLARING) * _between(spread.even_pupil, _DENSE))

    def aligned(self, other: Reflection) -> float:
        """Up to 1: how much of a room would lie in the same cells of both codes."""
        return float(np.interp(abs(self.dilation - other.dilation), _DILATIONS, _ALIGNED))

    def to_bytes(self) -> bytes:
        numbers = self.edges, self.lamps, self.grain, self.dilation, *self.spread
        return _LAYOUT.pack(*numbers) + self.pupil.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Reflection | None:
        """None for what an earlier release stored."""
        if len(content) != _LAYOUT.size + len(_SCALE_WEIGHTS) * CELLS**2:
            return None
        edges, lamps, grain, dilation, *spread = _LAYOUT.unpack_from(content)
        pupil = np.frombuffer(content, np.int8, offset=_LAYOUT.size).reshape(-1, CELLS, CELLS)
        return cls(pupil, edges, lamps, grain, dilation, Spread(*spread))


def _shared(first: Array, second: Array) -> float | None:
    """The amplitude of what two pupils both show, where one may have moved by a cell."""
    padded = np.zeros((len(first), CELLS + 2, CELLS + 2), np.int8)
    padded[:, 1:-1, 1:-1] = first
    return _amplitude(np.lib.stride_tricks.sliding_window_view(padded, (CELLS, CELLS), (1, 2)), second)


def _amplitude(firsts: Array, second: Array) -> float | None:
    """`firsts` has any number of places at each scale, of which the best counts."""
    scales, size = len(second), CELLS**2
    products = firsts.reshape(scales, -1, size).astype(np.float32) * second.reshape(scales, 1, size)
    counts = np.count_nonzero(products[0], axis=1)
    if counts.max() < _FEWEST_CELLS:
        return None
    return float(np.sqrt((products.sum(2) / (counts + 5)).max(1).clip(0)) @ _SCALE_WEIGHTS) * 3 / FULL


def _sign(amplitude: float | None) -> float:
    """Where the camera's own lamps fill the pupil, they may hide a room."""
    return 1.0 if amplitude is None else _between(amplitude, _IN_PUPIL)


def _between(value: float, levels: tuple[float, float]) -> float:
    return min(max((value - levels[0]) / (levels[1] - levels[0]), 0.0), 1.0)
