"""Branch pruning by the L1 norm of the radial attention, and channel pruning by the L1 norm of the filters."""

import torch
from torch import Tensor

from edgeiris_export.pair.network import PairNet, Widths, flops

THRESHOLD = 1e-3  # the paper's: a filter with a smaller L1 norm is dead
BUDGET = 50_000_000  # FLOPs a pair


def attention_norms(model: PairNet) -> dict[str, float]:
    return {name: float(model.state_dict()[f"branches.{name}.attention.weight"].abs().sum()) for name in model.branches}


def prune_branches(model: PairNet) -> PairNet:
    """Keep the branch with the most attention. The paper's threshold needs its 22,000 epochs to empty the others."""
    norms, widths = attention_norms(model), model.widths
    kept = max(norms, key=norms.__getitem__)
    names = list(widths.branches)
    start = sum(widths.branches[name][-1] for name in names[: names.index(kept)])
    pruned = PairNet(Widths(widths.first, {kept: widths.branches[kept]}, widths.last))
    state = {name: model.state_dict()[name] for name in pruned.state_dict()}
    state["last.0.weight"] = state["last.0.weight"][:, start : start + widths.branches[kept][-1]]
    pruned.load_state_dict(state)
    return pruned.eval()


def prune_channels(model: PairNet, budget: int = BUDGET, lanes: int = 8) -> PairNet:
    """Drop a one-branch network's dead filters, then its weakest until it costs at most `budget`.

    Channels go in blocks of `lanes`: a vector unit runs other widths no faster than the next multiple.
    """
    ((branch, own),) = model.widths.branches.items()
    layers = ["first", *(f"branches.{branch}.convs.{at}" for at in range(len(own))), "last"]
    state = dict(model.state_dict())
    norms = [state[f"{layer}.0.weight"].abs().sum((1, 2, 3)) for layer in layers]
    kept = [set(range(len(norm))) for norm in norms]

    def widths() -> Widths:
        return Widths(len(kept[0]), {branch: tuple(map(len, kept[1:-1]))}, len(kept[-1]))

    # Layers differ in fan-in, so a filter is ranked against the mean of its own layer. Each keeps its best block.
    blocks = [
        (float(norm[block].mean() / norm.mean()), at, block)
        for at, norm in enumerate(norms)
        for block in norm.argsort(descending=True).split(lanes)[1:]
    ]
    for _, at, block in sorted(blocks, key=lambda ranked: ranked[0]):
        if norms[at][block].max() < THRESHOLD or flops(widths()) > budget:
            kept[at] -= set(block.tolist())

    inputs: Tensor = torch.arange(2)
    for layer, channels in zip(layers, kept, strict=True):
        outputs = torch.tensor(sorted(channels))
        for name in [name for name in state if name.startswith(f"{layer}.") and state[name].ndim]:
            state[name] = state[name][outputs]
        state[f"{layer}.0.weight"] = state[f"{layer}.0.weight"][:, inputs]
        inputs = outputs
    state["output.weight"] = state["output.weight"][:, inputs]
    pruned = PairNet(widths())
    pruned.load_state_dict(state)
    return pruned.eval()
