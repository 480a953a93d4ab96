"""One step of training. On a GPU these small networks would wait on Python, so the step is recorded and replayed."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from edgeiris.arrays import Array

Loss = Callable[[list[Tensor], Tensor], Tensor]  # a batch, and the share of the phase that is done
_REHEARSALS = 3  # steps in which the libraries choose their kernels, before recording


class Step:
    """`fast` allows bfloat16 and a CUDA graph: every batch has one shape, and the loss reads no value on the CPU."""

    def __init__(self, model: nn.Module, optimisers: Sequence[torch.optim.Optimizer], loss: Loss, fast: bool) -> None:
        self._model, self._optimisers, self._loss = model, optimisers, loss
        self._device = next(model.parameters()).device
        self._recorded = fast and self._device.type == "cuda"
        self._halved = self._recorded or (fast and torch.cpu._is_avx512_bf16_supported())  # elsewhere it is slower
        self._rate, self._done, self._mean = (torch.zeros((), device=self._device) for _ in range(3))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = self._rate
        self._batch: list[Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None
        self._taken = 0

    def __call__(self, batch: Sequence[Array], rate: float, done: float) -> Tensor:
        """A running mean of the loss."""
        self._rate.fill_(rate)
        self._done.fill_(done)
        if self._graph:
            for place, part in zip(self._batch, batch, strict=True):
                place.copy_(torch.from_numpy(part), non_blocking=True)
            self._graph.replay()
        else:
            self._batch = [torch.from_numpy(part).to(self._device) for part in batch]
            self._rehearse() if self._recorded else self._advance()
        self._taken += 1
        return self._mean / (1 - 0.99**self._taken)

    def _rehearse(self) -> None:
        torch.backends.cudnn.benchmark = True
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):  # type: ignore[no-untyped-call]
            self._advance()
        torch.cuda.synchronize()
        if self._taken + 1 == _REHEARSALS:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._advance()

    def _advance(self) -> None:
        self._model.zero_grad()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved, cache_enabled=False):
            value = self._loss(self._batch, self._done)
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._model.parameters(), 2.0)
        for optimiser in self._optimisers:
            optimiser.step()
        self._mean.lerp_(value.detach().float(), 0.01)
