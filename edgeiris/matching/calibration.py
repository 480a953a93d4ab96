"""Turn what the code and the pair network measure into a score that is a promise: −log10 of the false match rate."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import EdgeIrisError

DEFAULT_BUDGET = 1e-5  # false accepts per attempt
DEFAULT_TRIES = 10  # frames of one attempt at a door that are held against the gallery
COMPARE_THRESHOLD = 6.0
_AMPLE_BITS = 900  # calibration sees too few codes with less to vouch for them


def threshold(templates: int, frames: int = 1, budget: float = DEFAULT_BUDGET) -> float:
    """The score that keeps an attempt of `frames` tries against `templates` templates within `budget`."""
    if not 0 < budget < 1 or frames < 1:
        raise EdgeIrisError(f"a budget lies between 0 and 1, for one or more frames; not {budget} for {frames}")
    return math.log10(max(templates, 1) * frames / budget)


def traits(codes: Array) -> Array:
    """N×8: what foretells how high strangers score against each code.

    Blur and small irises make neighbouring bits alike, so that fewer of them are independent.
    """
    signs, masks = codes[:, 0], codes[:, 1]
    bits = np.bitwise_count(masks).sum(1) + 1.0

    def alike(other_signs: Array, other_masks: Array) -> Array:
        both = masks & other_masks
        differing = np.bitwise_count(both & (signs ^ other_signs)).sum(1)
        return np.asarray((np.bitwise_count(both).sum(1) - 2.0 * differing) / bits)

    along = [alike(np.roll(signs, lag, 1), np.roll(masks, lag, 1)) for lag in (1, 2, 4)]
    across = [alike(signs >> np.uint64(lag), masks >> np.uint64(lag)) for lag in (8, 16)]  # a byte is a ring
    size = np.log(np.maximum(bits, _AMPLE_BITS) / 3000)
    return np.stack([np.ones(len(codes)), size, size**2, *along, *across], 1)


@dataclass(frozen=True)
class Calibration:
    spread_weights: tuple[float, ...]  # on `traits`, for the log of a code's spread
    least_spread: float
    gate: float  # the pair network is asked only where the evidence of the code is at least this
    pair_weight: float
    evidence: tuple[float, ...]  # rising ...
    scores: tuple[float, ...]  # ... and the score at each
    slope: float  # of the score beyond the last, from an exponential (Gumbel-type) tail
    observed_to: float  # the highest score that the calibration's impostors bear out; the rest is extrapolated
    stiffness: float | None = None  # see `code.bending`; None for a curve that was fitted on rigid codes

    @classmethod
    def from_fields(cls, saved: dict[str, Any]) -> "Calibration":
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()
        }
        return cls(**fields)

    def spreads(self, codes: Array) -> Array:
        """For each code, the similarity that its strangers reach once in a hundred comparisons.

        A code with few usable bits is given more, in proportion, so that it cannot score high.
        """
        fitted = np.maximum(np.exp((traits(codes) * self.spread_weights).sum(1)), self.least_spread)
        return np.asarray(fitted * np.maximum(1, _AMPLE_BITS / (np.bitwise_count(codes[:, 1]).sum(1) + 1.0)))

    def code_evidence(self, similarity: Array, spread: Array, other_spread: Array) -> Array:
        return np.asarray(similarity / np.sqrt(spread * other_spread))

    def fused(self, evidence: Array, opinions: Array) -> Array:
        return np.asarray(evidence + self.pair_weight * opinions)

    def score(self, evidence: Array) -> Array:
        beyond = np.maximum(evidence - self.evidence[-1], 0)
        return np.asarray(np.interp(evidence, self.evidence, self.scores) + self.slope * beyond)
