"""Fit the fusion and the score's promise on held-out subjects, under the worst of several cameras and faults."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import cv2
import numpy as np
from tqdm import tqdm

from edgeiris.arrays import Array, Image
from edgeiris.classic import method as classic
from edgeiris.errors import EdgeIrisError, UnusableImage
from edgeiris.matching import code
from edgeiris.matching.calibration import Calibration, traits
from edgeiris.matching.cascade import PLAIN
from edgeiris.matching.pair import verify
from edgeiris.pipeline.geometry import Boundary
from edgeiris.pipeline.template import Method, Template, make_template
from edgeiris.runners import Runner
from edgeiris.system.parallel import in_order
from edgeiris_export.corpus import Photo
from edgeiris_export.degrade import Optics, add_glare
from edgeiris_export.seeds import seeded
from edgeiris_export.workers import each

CONDITIONS = {
    "clean": Optics(),
    "glare": Optics(),
    "blur": Optics(blur=2.5),
    "noise": Optics(noise=0.07),
    "jpeg": Optics(jpeg=25),
    "small": Optics(radius=48),
    "small and soft": Optics(radius=50, blur=2.0, noise=0.015, jpeg=85),
}
_GATE_RATE = 2e-3  # share of impostor pairs that reach the pair network
_NEVER = 1e9  # a gate that no pair reaches
_PAIR_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)
_STIFFNESS = 0.13
_FEWEST = 30  # impostor pairs above a level, for a group to speak for that level
_MARGIN = 0.3  # taken off every score, a factor of two, for the cameras that calibration has not seen
# These numbers for a calibration on drawn eyes are taken from real training subjects; docs/model-card.md says how.
_REAL_PAIR_WEIGHT = 0.6
_REAL_MARGIN, _FULL_MARGIN_FROM = 0.2, 3.0  # scores
_REAL_THINNING = 0.85  # the powers of ten by which real strangers thin out, for each one that drawn ones predict
_FEWEST_PAIRS = 2000
_MOST_IMAGES = 1500  # a camera, as all pairs are held in memory


@dataclass
class Group:
    """All pairs of one camera's held-out images under one condition."""

    name: str
    codes: Array
    strips: list[Array]
    pairs: Array  # 2×P positions in `codes`
    genuine: Array  # P
    similarity: Array
    turns: Array
    lost: int  # genuine pairs with an unusable image
    evidence: Array
    opinions: Array

    def fused(self, calibration: Calibration) -> Array:
        return calibration.fused(self.evidence, self.opinions)


def calibrate(
    seed: int, photos: Sequence[Photo], runner: Runner, pair_weights: Sequence[float] = _PAIR_WEIGHTS
) -> Calibration:
    groups, draft = _weighed(seed, photos, Method.of_networks(runner.run))
    gate = np.quantile(np.concatenate([group.evidence[~group.genuine] for group in groups]), 1 - _GATE_RATE)
    draft = replace(draft, gate=float(gate), stiffness=_STIFFNESS)
    look_closely(groups, draft, runner)
    alone = _fit_curve(groups, draft)
    fits = [_bounded(_fit_curve(groups, replace(draft, pair_weight=weight)), alone) for weight in pair_weights]
    return min(fits, key=lambda fit: miss_rate(groups, fit))


def calibrate_on_drawings(seed: int, photos: Sequence[Photo], runner: Runner) -> Calibration:
    drawn = calibrate(seed, photos, runner, [_REAL_PAIR_WEIGHT])
    scores = np.array(drawn.scores)
    beyond = np.maximum(scores - drawn.observed_to, 0)
    scores -= _REAL_MARGIN * np.minimum(scores / _FULL_MARGIN_FROM, 1) + (1 - _REAL_THINNING) * beyond
    return replace(drawn, scores=tuple(scores.tolist()), slope=_REAL_THINNING * drawn.slope)


def calibrate_classic(seed: int, photos: Sequence[Photo]) -> Calibration:
    groups, draft = _weighed(seed, photos, classic.METHOD)
    return _fit_curve(groups, replace(draft, gate=_NEVER))


def _weighed(seed: int, photos: Sequence[Photo], method: Method) -> tuple[list[Group], Calibration]:
    groups = compare_groups(seed, photos, method)
    _check_enough(groups)
    draft = _fit_spreads(groups)
    weigh(groups, draft)
    return groups, draft


def recalibrate(groups: Sequence[Group], base: Calibration, runner: Runner) -> Calibration:
    """Fit on too few eyes to see far into the tail, so the result never scores higher than `base` would."""
    _check_enough(groups)
    weigh(groups, base)
    usual = float(np.quantile(np.concatenate([group.evidence[~group.genuine] for group in groups]), 0.99))
    constant, *rest = base.spread_weights
    draft = replace(base, spread_weights=(constant + math.log(usual), *rest), least_spread=base.least_spread * usual)
    weigh(groups, draft)
    look_closely(groups, draft, runner)
    own = _fit_curve(groups, draft)
    evidence = np.unique([*own.evidence, *base.evidence])
    scores = np.minimum(own.score(evidence), base.score(evidence))
    slope = min(own.slope, base.slope)
    return replace(own, evidence=tuple(evidence.tolist()), scores=tuple(scores.tolist()), slope=slope)


def _check_enough(groups: Sequence[Group]) -> None:
    pairs = sum(int((~group.genuine).sum()) for group in groups) // len(CONDITIONS)
    if pairs < _FEWEST_PAIRS or not any(group.genuine.any() for group in groups):
        raise EdgeIrisError(
            f"calibration needs {_FEWEST_PAIRS} pairs of different eyes and some of the same eye, "
            f"and the usable held-out images make {pairs}; add people or images"
        )


def miss_rate(groups: Sequence[Group], calibration: Calibration) -> float:
    """The share of genuine pairs missed, averaged over the scores that doors use."""
    scores = np.concatenate([calibration.score(group.fused(calibration)[group.genuine]) for group in groups])
    lost = sum(group.lost for group in groups)
    return float(np.mean([(np.sum(scores < level) + lost) / (len(scores) + lost) for level in range(4, 10)]))


def compare_groups(seed: int, photos: Sequence[Photo], method: Method) -> list[Group]:
    """A mirrored eye is a stranger to everybody else, so each image also stands mirrored, for four times the pairs."""
    cameras = sorted({photo.camera for photo in photos})
    shots = [[photo for photo in photos if photo.camera == camera][:_MOST_IMAGES] for camera in cameras]
    used = [photo for own in shots for photo in own]
    found = dict(zip(used, each("reading", lambda at: _with_iris(used[at].image, method), len(used)), strict=True))
    jobs = list(product(shots, CONDITIONS))

    def compare(number: int) -> Group:
        own, condition = jobs[number]
        views = list(product(range(len(own)), (False, True)))
        seen = (
            _seen(seeded(seed, condition, 2 * at + mirror), *found[own[at]], condition, mirror) for at, mirror in views
        )
        templates = [None if image is None else _template(image, method) for image in seen]
        return _group(f"{own[0].camera}, {condition}", own, views, templates)

    return [group for group in each("calibrating", compare, len(jobs)) if (~group.genuine).sum() >= 2 * _FEWEST]


def _with_iris(image: Image, method: Method) -> tuple[Image, Boundary | None]:
    template = _template(image, method)
    return image, template.eye.iris if template else None


def _template(image: Array, method: Method) -> Template | None:
    try:
        return make_template(np.ascontiguousarray(image), method)
    except UnusableImage:
        return None


def _seen(rng: np.random.Generator, image: Image, iris: Boundary | None, condition: str, mirror: bool) -> Image | None:
    if not iris:
        return None
    if condition == "glare":
        image = add_glare(rng, image, iris.x, iris.y, iris.radius)[0]
    return CONDITIONS[condition].apply(rng, cv2.flip(image, 1) if mirror else image, iris.radius)[0]


def _group(name: str, photos: Sequence[Photo], views: list[tuple[int, bool]], made: list[Template | None]) -> Group:
    eyes = np.unique([photos[at].eye for at, _ in views], return_inverse=True)[1]
    people = np.unique([photos[at].sample.subject for at, _ in views], return_inverse=True)[1]
    mirrored, usable = np.array([mirror for _, mirror in views]), np.array([template is not None for template in made])
    templates = [template for template in made if template]
    similarity, turns = np.zeros((2, len(templates), len(templates)), np.float32)
    codes, strips = np.array([own.code for own in templates]), [own.strip for own in templates]
    if templates:
        for rows, columns, block, block_turns in code.all_similarities(codes):
            similarity[rows, columns], turns[rows, columns] = block, block_turns
    possible = sum(count * (count - 1) // 2 for count in np.bincount(eyes[~mirrored]).tolist())
    eyes, people, mirrored = eyes[usable], people[usable], mirrored[usable]
    same = eyes[:, None] == eyes
    # A face is nearly symmetric, so one eye in a mirror is no stranger to the other.
    counted = (people[:, None] != people) | ~(mirrored[:, None] | mirrored)
    pairs = np.array(np.nonzero(np.triu(counted, 1)), np.int16)
    at = tuple(pairs)
    zeros = np.zeros(pairs.shape[1], np.float32)
    lost = possible - int(same[at].sum())
    best = similarity[at], turns[at].astype(np.int8)
    return Group(name, codes, strips, pairs, same[at], *best, lost, zeros, zeros.copy())


def _fit_spreads(groups: Sequence[Group]) -> Calibration:
    """Regress, on each code's traits, the similarity that one in a hundred of its strangers reaches."""
    rows, targets = [], []
    for group in groups:
        square = np.full((len(group.codes),) * 2, np.nan, np.float32)
        first, second = group.pairs[:, ~group.genuine]
        square[first, second] = square[second, first] = group.similarity[~group.genuine]
        reached = np.log(np.maximum(np.nanquantile(square, 0.99, axis=1), 0.1))
        own = traits(group.codes)
        # A pair's spread is the geometric mean of its two codes', and the other code is a typical one of the group.
        rows.append((own + own.mean(0)) / 2)
        targets.append(reached)
    terms, target = np.concatenate(rows), np.concatenate(targets)
    ridge = 1e-5 * len(terms) * np.diag(np.arange(terms.shape[1]) > 0)
    weights = np.linalg.solve(terms.T @ terms + ridge, terms.T @ target)
    least = float(np.exp(np.quantile(terms @ weights, 0.02)))
    return Calibration(tuple(weights.tolist()), least, 0.0, 0.0, (0.0,), (0.0,), 0.0, 0.0)


def weigh(groups: Sequence[Group], calibration: Calibration) -> None:
    for group in groups:
        spreads = calibration.spreads(group.codes)
        group.evidence = calibration.code_evidence(group.similarity, *spreads[group.pairs]).astype(np.float32)


def look_closely(groups: Sequence[Group], calibration: Calibration, runner: Runner) -> None:
    """Bend the codes of the pairs that reach the gate, and ask the pair network about them."""

    def ask(group: Group) -> None:
        plain = group.genuine & (group.evidence > PLAIN * calibration.gate)
        asked, group.opinions[plain] = (group.evidence >= calibration.gate) & ~plain, 1
        close = np.c_[group.pairs.T[asked], group.turns[asked]].tolist()
        pairs = [(group.strips[i], group.strips[j], turn) for i, j, turn in close]
        group.opinions[asked] = verify(pairs, partial(runner.run, "pair"))
        if stiffness := calibration.stiffness:
            for at, (i, j, turn) in zip(np.flatnonzero(asked), close, strict=True):
                group.evidence[at] += code.bending(group.codes[i], group.codes[j], turn, group.evidence[at], stiffness)

    for _ in tqdm(in_order(ask, groups), "pair network", len(groups)):
        pass


def _fit_curve(groups: Sequence[Group], draft: Calibration) -> Calibration:
    """At each false match rate, the highest evidence that any group with enough pairs needs; then the tail."""
    impostors = [np.sort(group.fused(draft)[~group.genuine])[::-1] for group in groups]
    deepest = float(np.log10(max(map(len, impostors)) / _FEWEST))
    levels = np.linspace(_MARGIN, max(deepest, _MARGIN + 0.1), 24)
    # Beyond a high threshold the excess is exponential, and its mean sets how fast the rate falls.
    pooled = np.sort(np.concatenate([scores[: len(scores) // 100 + 1] for scores in impostors]))[::-1]
    top = pooled[: max(100, sum(map(len, impostors)) // 100_000)]
    slope = float(1 / (np.mean(top - top[-1]) * np.log(10)))
    needed = np.full(len(levels), -np.inf)
    for scores in impostors:
        reach = min(np.log10(len(scores) / _FEWEST), levels[-1])
        seen = scores[(len(scores) * 10 ** -np.minimum(levels, reach)).astype(int)]
        needed = np.maximum(needed, seen + np.maximum(levels - reach, 0) / slope)
    needed = np.maximum.accumulate(needed) + 1e-6 * np.arange(len(needed))
    curve = {"evidence": tuple(needed.tolist()), "scores": tuple((levels - _MARGIN).tolist())}
    return replace(draft, **curve, slope=slope, observed_to=round(deepest - _MARGIN, 2))  # type: ignore[arg-type]


def _bounded(fused: Calibration, alone: Calibration) -> Calibration:
    """An opinion is at most 1, so the fused tail lies no further beyond that of the code `alone` than its weight.

    A fit through the pairs that the network is only partly wrong about would run on far more slowly.
    """
    weight, last = fused.pair_weight, fused.evidence[-1]
    evidence = np.r_[fused.evidence, last + np.linspace(0.1, 2, 20)]
    scores = np.maximum(fused.score(evidence), alone.score(evidence - weight))
    return replace(fused, evidence=tuple(evidence.tolist()), scores=tuple(scores.tolist()), slope=alone.slope)
