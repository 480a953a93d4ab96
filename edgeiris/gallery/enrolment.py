"""Which of the images offered for one eye are fit to enrol."""

from dataclasses import dataclass

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import Dropped, UnusableImage
from edgeiris.template import Template

MOST_IMAGES = 50  # in one enrolment, as every pair of them is compared
SAME_EYE = 5.0  # the score at which two images offered for one eye are taken to show it


@dataclass(frozen=True)
class Enrolment:
    person: str
    eye: str
    added: int  # images
    dropped: tuple[Dropped, ...]


def sift(made: list[Template | UnusableImage]) -> tuple[dict[int, Template], list[Dropped]]:
    """The good templates by position, each once, and why the others were dropped."""
    good: dict[int, Template] = {}
    dropped = []
    for position, template in enumerate(made):
        if isinstance(template, UnusableImage):
            dropped.append(Dropped(position, template.reason, str(template)))
        elif flaw := template.quality.flaw:
            dropped.append(Dropped(position, *flaw))
        elif any(np.array_equal(template.code, other.code) for other in good.values()):
            dropped.append(Dropped(position, "repeat", "the same picture was given twice; take another"))
        else:
            good[position] = template
    return good, dropped


def agreeing(scores: Array, match_enrolled: Array | None) -> Array:
    """Which images show the eye, given their scores against each other.

    If the eye is enrolled already, they are those linked to it by matches. If not, they are the largest linked group;
    where two groups tie, nothing says which is the person, so none is chosen.
    """
    linked = (scores >= SAME_EYE) | np.eye(len(scores), dtype=bool)
    for _ in range(len(scores).bit_length()):
        linked = linked @ linked
    if match_enrolled is not None:
        return np.asarray(linked[match_enrolled].any(0))
    sizes = linked.sum(1)
    largest = sizes == sizes.max()
    return np.asarray(largest & (largest.sum() == sizes.max()))
