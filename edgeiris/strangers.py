"""Anybody can redo a bundle's hashes, so a device tries one on drawn strangers before it trusts its scores."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import Home
from edgeiris.errors import BundleError, UnusableImage
from edgeiris.matching import code
from edgeiris.matching.cascade import Cascade
from edgeiris.pipeline.template import Method, Template, make_template
from edgeiris.runners import Runner
from edgeiris.synthetic import Anatomy, Camera, Door, draw

_FIRST_EYE, _EYES = 900_000, 120  # no network is trained on these; each also stands mirrored
_DOOR = Door(Camera(), radius=62, blur=0.007, noise=1.5, dilation_range=0.06, room=0, room_brightness=0.0)
_FIELD = (3.0, 2.7)  # iris radii
_SEEN = np.array((2.0, 3.0))  # the scores that so few strangers can bear out
_SLACK = np.array((0.6, 1.3))  # of each, as a bundle that knows only real eyes finds some drawn ones alike
_DECADES = np.arange(1, 17)  # beyond the last of those, and past any door's threshold
_THINNING = 1.5  # scores for each tenfold fall that a straight line predicts, as a true tail thins faster than that


def require_promise(home: Home, bundle: Bundle, runner: Runner) -> None:
    """Raises `BundleError` unless the bundle is the packaged one, or has passed here, or passes now."""
    passed = home.checked / bundle.id
    if passed.exists() or bundle.id == _packaged_id():
        return
    if problem := broken_promise(Cascade(bundle.calibrated(), runner, bundle.knows_rooms)):
        raise BundleError(
            f"bundle {bundle.id} could let a stranger in: {problem}. Calibrate it again with edgeiris-export calibrate"
        )
    with suppress(OSError):  # in a home that cannot be written, it is tried at every start
        home.checked.mkdir(exist_ok=True)
        passed.touch()


def broken_promise(cascade: Cascade) -> str | None:
    """How its scores are too bold, if they are."""
    calibration, templates = cascade.calibration, _templates(Method.of_networks(cascade.runner.run))
    if len(templates) < _EYES:
        return f"it reads only {len(templates)} of {2 * _EYES} drawn eyes, too few to check"
    usual, rare = np.quantile(_evidence(cascade, templates), 1 - 10**-_SEEN)
    beyond = calibration.score(rare + _DECADES * (rare - usual))
    if not (0 <= calibration.pair_weight <= 1 and (beyond <= _SEEN[-1] + _SLACK[0] + _THINNING * _DECADES).all()):
        return "its scores rise faster than its strangers thin out"
    scores = np.concatenate([_pairs(*job()) for job in cascade.blocks(templates)])
    for promised, slack, reached in zip(_SEEN, _SLACK, np.quantile(scores, 1 - 10**-_SEEN), strict=True):
        if not reached <= promised + slack:
            return f"one pair of strangers in {10**promised:,.0f} scores {reached:.1f}, not {promised:.0f}"
    return None


def _evidence(cascade: Cascade, templates: list[Template]) -> Array:
    codes = np.stack([template.code for template in templates])
    spreads, weigh = cascade.calibration.spreads(codes), cascade.calibration.code_evidence
    return np.concatenate(
        [
            _pairs(rows, columns, weigh(similarity, spreads[rows, None], spreads[columns]))
            for rows, columns, similarity, _ in code.all_similarities(codes)
        ]
    )


def _pairs(rows: slice, columns: slice, block: Array) -> Array:
    """Each pair once, and no eye with its own mirror image."""
    ours, theirs = np.ogrid[rows, columns]
    return np.asarray(block[ours // 2 < theirs // 2])


def _templates(method: Method) -> list[Template]:
    templates: list[Template] = []
    for picture in _pictures():
        with suppress(UnusableImage):
            templates += [make_template(picture, method), make_template(cv2.flip(picture, 1), method)]
    return templates


@cache
def _pictures() -> list[Image]:
    anatomies, rng = map(Anatomy.random, range(_FIRST_EYE, _FIRST_EYE + _EYES)), np.random.default_rng(0)
    return [draw(own, replace(_DOOR.capture(own, rng, _FIELD), spectacles=False))[0] for own in anatomies]


@cache
def _packaged_id() -> str | None:
    with suppress(BundleError):  # a damaged one is a reason to install another
        return Bundle.load().id
    return None
