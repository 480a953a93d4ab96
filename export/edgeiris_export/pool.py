"""Examples made once and kept on the training device, which would otherwise wait for them."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from edgeiris.arrays import Array
from edgeiris_export.loop import DEVICE, Run
from edgeiris_export.workers import each


def make_pool(
    run: Run, name: str, make: Callable[[np.random.Generator], tuple[Array, ...]], usual: int
) -> list[Tensor]:
    """Each part of what `make` returns, stacked over `usual` calls at effort 1."""
    count = run.pool_size(usual)
    pool: list[Tensor] = []
    for number, arrays in enumerate(each(name, lambda number: make(run.rng(name, number)), count)):
        parts = [torch.from_numpy(array) for array in arrays]
        pool = pool or [torch.empty((count, *part.shape), dtype=part.dtype, device=DEVICE) for part in parts]
        for whole, part in zip(pool, parts, strict=True):
            whole[number] = part
    return pool
