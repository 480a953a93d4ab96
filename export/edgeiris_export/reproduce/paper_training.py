"""Train and fine-tune the pair network as the paper does: on a few classes, with no alignment."""

import copy
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from edgeiris.arrays import Array
from edgeiris_export.loop import Phase, Run, fit
from edgeiris_export.pair.network import PairNet
from edgeiris_export.pair.prune import prune_branches, prune_channels
from edgeiris_export.pair.train import paper_loss
from edgeiris_export.reproduce import paper_augment
from edgeiris_export.reproduce.paper_strips import IMAGES, SIDES

AUGMENTATIONS = ("BJ", "HS", "LS")  # brightness jitter, horizontal shift, longitudinal scaling
FULL_SIZE = Phase("paper-full", 1800, 3e-3, 1e-3, decay=0)
RETRAINING = Phase("paper-pruned", 4000, 2e-3, 2e-4, decay=0)
FINE_TUNING = Phase("paper-tuned", 400, 5e-4, decay=0)
_GENUINE, _IMPOSTORS = 16, 32  # a batch, in the paper's proportion
_SHIFT = 5  # degrees, for each strip


def from_scratch(run: Run, classes: Array) -> tuple[PairNet, PairNet]:
    """Structure A after its training, and Structure C after its retraining."""
    run.seed_weights()
    full = PairNet()
    _fit(run, FULL_SIZE, full, classes, AUGMENTATIONS, SIDES)
    pruned = prune_channels(prune_branches(full))
    _fit(run, RETRAINING, pruned, classes, AUGMENTATIONS, SIDES)
    return full, pruned


def fine_tuned(
    run: Run, name: str, model: PairNet, classes: Array, using: Collection[str] = AUGMENTATIONS, share: float = 1.0
) -> PairNet:
    tuned = copy.deepcopy(model)
    _fit(run, replace(FINE_TUNING, name=f"paper-{name}", steps=round(FINE_TUNING.steps * share)), tuned, classes, using)
    return tuned


def _fit(
    run: Run, phase: Phase, model: PairNet, classes: Array, using: Collection[str], columns: Array | None = None
) -> None:
    batches = partial(_batch, classes=classes, using=using, columns=columns)
    fit(run, phase, model, lambda: batches, lambda batch, _: paper_loss(model, *batch))


def _batch(
    rng: np.random.Generator, classes: Array, using: Collection[str], columns: Array | None
) -> tuple[Array, ...]:
    targets, pairs = np.repeat(np.array([0, 2], np.float32), [_GENUINE, _IMPOSTORS]), []
    for target in targets:
        eyes, shots = rng.choice(len(classes), 2, replace=False), rng.choice(IMAGES, 2, replace=False)
        # Most of a shift or a scaling is common to the pair, which makes new classes of the few that there are.
        turn, factor, strips = int(rng.integers(360)), rng.uniform(0.8, 1.2), []
        for strip in classes[eyes if target else eyes[0], shots]:  # in either order, which is the channel swap
            if "HS" in using:
                strip = paper_augment.horizontal_shift(strip, int(rng.integers(-_SHIFT, _SHIFT + 1)))
            strip = strip if columns is None else strip[:, columns]
            if "HS" in using:
                strip = paper_augment.horizontal_shift(strip, turn)
            if "LS" in using:
                strip = paper_augment.longitudinal_scaling(strip, factor + rng.uniform(-0.05, 0.05))
            strips.append(paper_augment.brightness_jitter(rng, strip) if "BJ" in using else strip)
        pairs.append(strips)
    return np.array(pairs), targets
