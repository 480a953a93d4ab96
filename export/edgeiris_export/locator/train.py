"""Train the locator on the masks that people drew, then twice more with the other photos model-labelled."""

from collections import defaultdict
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn import functional

from edgeiris import synthetic
from edgeiris.geometry import Pyramid
from edgeiris_export.convert import as_function
from edgeiris_export.corpus import Photo
from edgeiris_export.crops import FIRST_DRAWN_EYE
from edgeiris_export.locator import labels, views
from edgeiris_export.locator.network import LocatorNet
from edgeiris_export.loop import Batches, Phase, Run, fit

# Each later phase first labels the photos that have no mask, moving circles by up to this share of their radius.
PHASES = (
    (Phase("locator-1", 2500, 5e-3, 2e-3), 0.0),
    (Phase("locator-2", 4500, 4e-3, 1.5e-3), 0.16),
    (Phase("locator-3", 13000, 3e-3), 0.08),
)
HARDENING = Phase("locator-4", 3500, 1.2e-3)
_GLINTLESS = 0.3


def train_locator(run: Run, photos: list[Photo]) -> LocatorNet:
    run.seed_weights()
    model = LocatorNet()
    for phase, reach in PHASES:
        fit(run, phase, model, partial(_batches, run, photos, model, phase.name, reach, 0.0), partial(_loss, model))
    return model


def harden_locator(run: Run, photos: list[Photo], model: LocatorNet) -> None:
    """Every training camera puts glints in the pupil, and the locator comes to rely on them: wean it."""
    phase, reach = PHASES[-1]
    batches = partial(_batches, run, photos, model, phase.name, reach, _GLINTLESS)
    fit(run, HARDENING, model, batches, partial(_loss, model))


def _batches(run: Run, photos: list[Photo], model: LocatorNet, name: str, reach: float, glintless: float) -> Batches:
    usable = {at: photo for at, photo in enumerate(photos) if not photo.held_out}

    def masked() -> labels.Labels:
        rng = run.rng("masks")
        eyes = {at: labels.from_mask(p, p.sample.mask, rng) for at, p in usable.items() if p.sample.mask}
        return {at: eye for at, eye in eyes.items() if eye}

    known = labels.cached(run.work / "masks.npz", masked)
    if reach:
        rest = {at: photo for at, photo in usable.items() if at not in known}
        label = partial(labels.from_model, rest, as_function("locator", model), reach)
        known |= labels.cached(run.work / f"{name}-labels.npz", label)
    cameras = defaultdict(list)
    for at, eye in known.items():
        cameras[photos[at].camera].append((Pyramid(photos[at].image), eye))
    groups = [*cameras.values(), _drawn(max(8, min(150, len(photos) // 10)))]
    return partial(views.batch, groups=groups, glintless=glintless)


@cache
def _drawn(count: int) -> list[views.Labelled]:
    eyes = range(FIRST_DRAWN_EYE, FIRST_DRAWN_EYE + count)
    drawings = (synthetic.draw(eye, synthetic.Capture.random(eye, 0)) for eye in eyes)
    return [(Pyramid(image), labels.on_close_grid(truth)) for image, truth in drawings]


def _loss(model: LocatorNet, batch: list[Tensor], done: float) -> Tensor:
    pictures, targets, close = batch
    logits = model.logits(pictures).contiguous()
    chances = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, targets)
    # Overlap makes a small iris count as much as a large one; the circles are what the product reads off the maps.
    overlap = ((chances - targets) ** 2).sum((2, 3)) / ((chances**2 + targets**2).sum((2, 3)) + 4)
    circles = (_circles(chances[close, :2]) - _circles(targets[close, :2])).abs().clamp(max=1.5)
    return 4 * entropy + overlap.mean() + 0.3 * circles.sum() / max(1, circles.numel())


def _circles(discs: Tensor) -> Tensor:
    cells = torch.arange(discs.shape[-1], device=discs.device)
    area = discs.sum((2, 3)) + 1e-3
    x, y = ((discs.sum(axis) * cells).sum(2) / area for axis in (2, 3))
    return torch.stack([x, y, (area / torch.pi).sqrt()])
