"""AdamW, and for the filters of a conv, momentum made orthogonal (Muon), which gets more out of a small network."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

_MOMENTUM = 0.95


def optimisers_for(model: nn.Module, decay: float, orthogonal: bool) -> list[Optimizer]:
    """They share one learning rate, which the caller sets."""
    convs = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d) and layer.groups == 1]
    filters = [layer.weight for layer in convs if orthogonal]
    rest = [weight for weight in model.parameters() if all(weight is not other for other in filters)]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=decay, fused=True, capturable=rest[0].is_cuda)
    return [adam, Orthogonal(filters, decay)] if filters else [adam]


class Orthogonal(Optimizer):
    def __init__(self, filters: Iterable[Tensor], decay: float) -> None:
        super().__init__(filters, {"lr": 0.0, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            change = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = 0.2 * max(change.shape) ** 0.5  # that of a step of AdamW
            weight.sub_(group["lr"] * (size * change.reshape(weight.shape) + group["decay"] * weight))


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with every singular value near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
