"""Which of the images that are given for an enrolment are fit, judged by themselves."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.dropped import Dropped
from edgeiris.errors import EnrolmentRefused
from edgeiris.gallery.shots import Picture, Shot
from edgeiris.pipeline import reflection
from edgeiris.pipeline.faces import SIDES, Side
from edgeiris.pipeline.orientation import upside_down
from edgeiris.pipeline.template import Template

SAME_EYE = 5.0  # the score at which two images given for one eye are taken to show it
_PROVEN = 8.0  # a score that opens a door
_NEARLY_AS_GOOD = 0.75  # of the most iris, and of the most bits, that any image has
CompareAll = Callable[[list[Template]], Array]


@dataclass(frozen=True)
class Enrolment:
    person: str
    eye: str  # left, right or both
    added: int  # images
    dropped: tuple[Dropped, ...]


@dataclass(frozen=True)
class Candidate:
    """The images of one eye that are still in the running, by their position in the list that was given."""

    eye: Side
    templates: dict[int, Template]
    crops: dict[int, Image]
    scores: Array  # of `templates` against each other
    dropped: tuple[Dropped, ...]

    @property
    def refusal(self) -> str | None:
        """Why the eye will not be enrolled; None if it will be, or if its images are enrolled already."""
        return None if self.templates or any(drop.enrolled for drop in self.dropped) else _reason(self.dropped)

    def without(self, positions: Iterable[int], reason: str, advice: str, enrolled: bool = False) -> "Candidate":
        gone = set(positions)
        rows = [row for row, position in enumerate(self.templates) if position not in gone]
        return replace(
            self,
            templates={position: template for position, template in self.templates.items() if position not in gone},
            scores=self.scores[np.ix_(rows, rows)],
            dropped=by_position([*self.dropped, *(Dropped(at, reason, advice, self.eye, enrolled) for at in gone)]),
        )


def candidates_of(pictures: Sequence[Picture], shots: Sequence[Shot], compare_all: CompareAll) -> list[Candidate]:
    """One for each eye that the shots show or name. Raises `EnrolmentRefused` if no image is fit."""
    if upside_down([value for shot in shots for value in shot.uprightness]):
        message = "the pictures are upside down; turn the camera over, or change camera.rotate by 180"
        raise EnrolmentRefused("upside_down", message)
    if not any(template.side for shot in shots for template in shot.templates.values()):
        _refuse_unknown_sides(pictures, shots)
    sides = [side for side in SIDES if any(side in shot.templates or side == shot.side for shot in shots)]
    candidates = [_candidate(side, shots, compare_all) for side in sides or SIDES[:1]]
    if not any(candidate.templates for candidate in candidates):
        dropped = dropped_from(candidates)
        raise EnrolmentRefused(_reason(dropped), "no image is fit to enrol", dropped)
    return candidates


def dropped_from(candidates: Iterable[Candidate]) -> tuple[Dropped, ...]:
    """A picture with no readable eye counts once, though both eyes lack it."""
    return by_position({drop for candidate in candidates for drop in candidate.dropped})


def by_position(dropped: Iterable[Dropped]) -> tuple[Dropped, ...]:
    return tuple(sorted(dropped, key=lambda drop: (drop.position, drop.eye or "")))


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


def _reason(dropped: Sequence[Dropped]) -> str:
    reasons = {drop.reason for drop in dropped}
    return reasons.pop() if len(reasons) == 1 else "poor_images"


def _refuse_unknown_sides(pictures: Sequence[Picture], shots: Sequence[Shot]) -> None:
    """Among frames of both eyes, a lone one is a wink and is dropped. Among others, its side was forgotten."""
    for position, (picture, shot) in enumerate(zip(pictures, shots, strict=True)):
        if shot.problem and shot.problem.reason == "no_side":
            name = picture.source if isinstance(picture.source, str | os.PathLike) else f"image {position + 1}"
            fix = "put left or right in its name, or name the eye, as with --eye left"
            raise EnrolmentRefused("no_side", f"{name}: {shot.problem}; {fix}")


def _candidate(side: Side, shots: Sequence[Shot], compare_all: CompareAll) -> Candidate:
    usable: dict[int, Template] = {}
    dropped = []
    for position, shot in enumerate(shots):
        template = shot.templates.get(side)
        if shot.problem and shot.side in (None, side):
            dropped.append(Dropped(position, shot.problem.reason, str(shot.problem), shot.side))
        elif template and template.cornea.leaves_nothing_calm():  # every stranger in that room would match it
            dropped.append(Dropped(position, "reflection", reflection.ADVICE, side))
        elif template and any(np.array_equal(template.code, other.code) for other in usable.values()):
            dropped.append(Dropped(position, "repeat", "the same picture was given twice; take another", side))
        elif template:
            usable[position] = template
    crops = {position: shots[position].crops[side] for position in usable}
    candidate = Candidate(side, usable, crops, compare_all(list(usable.values())), tuple(dropped))
    for (position, template), fit in zip(usable.items(), _fit(candidate), strict=True):
        if not fit and template.quality.flaw:
            candidate = candidate.without([position], *template.quality.flaw)
    return candidate


def _fit(candidate: Candidate) -> Array:
    """Some eyes never open wide, and some pupils are not round. Such images can prove themselves by matching.

    They are wanted where the others would not do, or where they are nearly as good as the best: that is how this eye
    looks, and the door will see it so.
    """
    scores, qualities = candidate.scores, [template.quality for template in candidate.templates.values()]
    fit = np.array([not quality.flaw for quality in qualities], bool)
    lasting = [own.passable or (own.flaw and own.flaw[0]) in ("occluded", "low_detail") for own in qualities]
    proven = np.array(lasting, bool) & ((scores >= _PROVEN) & ~np.eye(len(fit), dtype=bool)).any(1)
    if fit.any() and agreeing(scores[np.ix_(fit, fit)], None).any():
        amounts = np.array([(quality.visible, quality.bits) for quality in qualities])
        proven &= (amounts >= _NEARLY_AS_GOOD * amounts.max(0)).all(1)
    return np.asarray(fit | proven)
