"""The training loop: seeded by step, so that a resumed run makes the same weights as an unbroken one."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from edgeiris.arrays import Array
from edgeiris.files import replacing
from edgeiris_export.seeds import seeded

Batches = Callable[[np.random.Generator], tuple[Array, ...]]
Loss = Callable[[list[Tensor], float], Tensor]  # a batch, and the share of the phase that is done
_CHECKPOINT_SECONDS = 30


@dataclass(frozen=True)
class Run:
    """What every stage of one training shares."""

    work: Path  # checkpoints and labels
    seed: int = 0
    effort: float = 1.0  # multiplies every step count

    def rng(self, name: str, step: int = 0) -> np.random.Generator:
        return seeded(self.seed, name, step)

    def seed_weights(self) -> None:
        torch.manual_seed(self.seed)


@dataclass(frozen=True)
class Phase:
    name: str
    steps: int
    rate: float  # after a short warm-up, the learning rate falls from this ...
    final_rate: float = 0.0  # ... to this, in a straight line
    decay: float = 0.02
    keep_statistics: bool = False  # of the batch norms, which a few eyes would skew


def fit(run: Run, phase: Phase, model: nn.Module, batches: Callable[[], Batches], loss: Loss) -> None:
    """Train `model` in place, from the phase's checkpoint if there is one. `batches` is called only if steps remain."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(model.parameters(), phase.rate, (0.9, 0.99), weight_decay=phase.decay, fused=True)
    checkpoint, steps, start = run.work / f"{phase.name}.pt", max(2, round(phase.steps * run.effort)), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        start = saved["step"]
    if start < steps:
        make, saved_at, mean = batches(), time.monotonic(), 0.0
        model.train(not phase.keep_statistics)
        with ThreadPoolExecutor(1) as loader, tqdm(desc=phase.name, total=steps, initial=start, mininterval=1) as bar:
            coming = loader.submit(make, run.rng(phase.name, start))
            for step in range(start, steps):
                batch = [torch.from_numpy(part).to(device) for part in coming.result()]
                coming = loader.submit(make, run.rng(phase.name, step + 1))
                rate = phase.rate + (phase.final_rate - phase.rate) * step / steps
                optimiser.param_groups[0]["lr"] = rate * min(1, (step + 1) / min(100, steps / 10))
                value = loss(batch, step / steps)
                optimiser.zero_grad()
                value.backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(model.parameters(), 2.0, error_if_nonfinite=True)
                optimiser.step()
                mean += (value.item() - mean) / min(200, step - start + 1)
                bar.set_postfix_str(f"loss {mean:.4f}", refresh=False)
                bar.update()
                if step + 1 == steps or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                    state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}
                    with replacing(checkpoint) as file:
                        torch.save(state, file)
                    saved_at = time.monotonic()
    model.cpu().eval()
