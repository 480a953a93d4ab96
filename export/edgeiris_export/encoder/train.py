"""Train the encoder to lift every genuine pair far above the tail of the impostors from the same camera."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeiris import code
from edgeiris.arrays import Array
from edgeiris_export.crops import Camera, strips_of_eyes
from edgeiris_export.encoder.network import EncoderNet
from edgeiris_export.loop import Phase, Run, fit

PHASE = Phase("encoder", 14000, 5e-3, decay=0.03)
_EYES, _EACH = 16, 3
_MARGIN = 6.0  # impostor deviations


def train_encoder(run: Run, cameras: Callable[[], Sequence[Camera]]) -> EncoderNet:
    run.seed_weights()
    model = EncoderNet()
    fit(run, PHASE, model, lambda: partial(batch, cameras=cameras()), partial(loss, model))
    return model


def batch(rng: np.random.Generator, cameras: Sequence[Camera]) -> tuple[Array, ...]:
    strips = strips_of_eyes(rng, cameras, _EYES, _EACH)
    return code.encoder_input(np.concatenate(strips)), np.repeat(np.arange(len(strips)), _EACH)


def loss(model: EncoderNet, batch: list[Tensor], done: float) -> Tensor:
    strips, eyes = batch
    by_turn = _likeness(_soft_trits(model(strips), steepness=2 + 6 * done))
    same = eyes[:, None] == eyes
    upper = torch.ones_like(same).triu(1)
    deviation = by_turn[upper & ~same].square().mean().sqrt() + 1e-3
    best = by_turn.amax(2) / deviation
    impostors, genuine = best[upper & ~same], best[upper & same]
    tail = (torch.logsumexp(2 * impostors, 0) - np.log(len(impostors) / 1000)) / 2
    result: Tensor = functional.softplus((tail + _MARGIN - genuine) / 2).mean()
    return result


def _soft_trits(features: Tensor, steepness: float) -> Tensor:
    """Tends to the code's -1, 0 and +1 as it steepens."""
    return (torch.tanh(steepness * (features - code.FIRM)) + torch.tanh(steepness * (features + code.FIRM))) / 2


def _likeness(trits: Tensor) -> Tensor:
    """N×N×turns: `edgeiris.code.likeness`, in a form that has a gradient."""
    rings = trits.flatten(1, 2)
    shared = _correlation(rings.square().sum(1, keepdim=True)) / rings.shape[1]
    return _correlation(rings) / (shared + code.PADDING_BITS).sqrt()


def _correlation(rings: Tensor) -> Tensor:
    spectra = torch.fft.rfft(rings).permute(2, 0, 1).contiguous()
    cross = (spectra @ spectra.mH).permute(1, 2, 0)
    by_turn: Tensor = torch.fft.irfft(cross)[..., code.TURNS.tolist()]
    return by_turn
