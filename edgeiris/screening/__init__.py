"""Choose whom to verify. A poor choice can cost a miss, never a false accept."""

from typing import Protocol

import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.template import Template

SCREENERS = ("bits", "layer19", "som")
_FEWEST = 128  # kept


class Screener(Protocol):
    name: str
    share: float  # of the gallery that is kept
    cue_size: int

    def cue(self, image: Image, template: Template) -> Array:
        """The float32 values that it needs of a template, beyond the code."""

    def distances(self, probe: Template, bits: Array, cues: Array) -> Array:
        """From the probe to each template, given their screening bits and their cues."""


def shortlist(screener: Screener, probe: Template, bits: Array, cues: Array) -> Array:
    keep = max(_FEWEST, round(screener.share * len(bits)))
    if len(bits) <= keep:
        return np.arange(len(bits))
    return np.argpartition(screener.distances(probe, bits, cues), keep)[:keep]
