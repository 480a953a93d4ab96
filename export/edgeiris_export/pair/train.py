"""The paper's recipe: train three branches, prune branches and channels, retrain, then fine-tune at full width."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from torch import Tensor
from tqdm import trange

from edgeiris import code
from edgeiris.arrays import Array
from edgeiris.parallel import in_order
from edgeiris.verify import COLUMNS, Pair, pair_input
from edgeiris_export.crops import Camera, strips_of_eyes
from edgeiris_export.loop import Phase, Run, fit
from edgeiris_export.pair.augment import augment
from edgeiris_export.pair.network import PairNet
from edgeiris_export.pair.prune import prune_branches, prune_channels

FULL_SIZE = Phase("pair-1-full", 3000, 3e-3, 3e-4, decay=0)
RETRAINING = Phase("pair-2-pruned", 2500, 1.5e-3, 3e-4, decay=0)
FINE_TUNING = Phase("pair-3-wide", 1500, 6e-4, decay=0)
_NARROW = 150  # columns, as in the paper
_L2 = 1e-3  # the paper's δ
_GROUPS, _EYES, _EACH = 300, 48, 3

Encoder = Callable[[Array], Array]
Pool = tuple[list[Pair], list[Pair]]  # genuine pairs, impostor pairs


def train_pair(run: Run, cameras: Callable[[], Sequence[Camera]], encoder: Encoder) -> PairNet:
    pool = cache(lambda: mine_pairs(run, cameras(), encoder, _GROUPS))
    run.seed_weights()
    model = PairNet()
    fit_pairs(run, FULL_SIZE, model, pool, _NARROW)
    model = prune_channels(prune_branches(model))
    fit_pairs(run, RETRAINING, model, pool, _NARROW)
    fit_pairs(run, FINE_TUNING, model, pool, COLUMNS)
    return model


def fit_pairs(run: Run, phase: Phase, model: PairNet, pool: Callable[[], Pool], width: int) -> None:
    fit(run, phase, model, lambda: partial(_batch, pool=pool(), width=width), partial(loss, model))


def mine_pairs(run: Run, cameras: Sequence[Camera], encoder: Encoder, groups: int) -> Pool:
    """Pairs like those that the cascade passes on, each at the code's best turn: above all, ones it is unsure of."""

    def group(number: int) -> Pool:
        rng = run.rng("pairs", number)
        strips = np.concatenate(strips_of_eyes(rng, cameras, _EYES, _EACH))
        codes = np.stack([code.pack(encoder(inputs[None])[0]) for inputs in code.encoder_input(strips)])
        _, _, likeness, turns = next(code.all_likeness(codes))
        first, second = np.triu_indices(len(strips), 1)
        order = np.argsort(-likeness[first, second], kind="stable")
        first, second = first[order], second[order]
        same = first // _EACH == second // _EACH
        impostors, genuine = np.flatnonzero(~same), np.flatnonzero(same)
        genuine = genuine[genuine <= impostors[len(impostors) // 20]]  # below that the turn is a guess
        hardest = impostors[: len(genuine) * 3 // 4]
        chosen = np.r_[genuine, genuine[len(genuine) * 2 // 3 :]], np.r_[hardest, rng.choice(impostors, _EYES)]
        mates, strangers = (
            [(strips[i], strips[j], int(turns[i, j])) for i, j in zip(first[at], second[at], strict=True)]
            for at in chosen
        )
        return mates, strangers

    pools = list(in_order(group, trange(max(2, round(groups * run.effort)), desc="mining pairs", mininterval=1)))
    return [pair for pool in pools for pair in pool[0]], [pair for pool in pools for pair in pool[1]]


def _batch(rng: np.random.Generator, pool: Pool, width: int) -> tuple[Array, ...]:
    half = 32 if width < COLUMNS else 20
    pairs = [augment(rng, pair_input(*kind[at]), width) for kind in pool for at in rng.integers(len(kind), size=half)]
    return np.stack(pairs), np.repeat(np.array([0, 2], np.float32), half)


def loss(model: PairNet, batch: list[Tensor], done: float) -> Tensor:
    pairs, targets = batch
    penalty = sum(weight.square().sum() for name, weight in model.named_parameters() if name.endswith("weight"))
    result: Tensor = (model(pairs)[:, 0] - targets).square().mean() + _L2 / 2 * penalty
    return result
