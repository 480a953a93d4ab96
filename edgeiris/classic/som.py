"""The hybrid self-organising map: winner takes all, and an optimiser finds the winner's new weights."""

from dataclasses import dataclass

import numpy as np

from edgeiris.arrays import Array
from edgeiris.classic.optimisers import Optimiser

CONVERGED, ITERATIONS = 1e-3, 100  # the paper's stopping cost, and a bound
_RATE = 0.9  # the paper's; it falls with each pass, so that the map settles
_AGENTS, _BOUND = 20, 3.0  # they start within this many deviations of the mean


@dataclass(frozen=True)
class Map:
    mean: Array
    scale: Array
    nodes: Array  # in standardised units
    curves: Array  # for each weight update, the cost after each of the `ITERATIONS`

    def distances(self, features: Array) -> Array:
        """N × nodes, squared."""
        rows = (features - self.mean) / self.scale
        return np.asarray((rows**2).sum(1)[:, None] - 2 * rows @ self.nodes.T + (self.nodes**2).sum(1))


def train(features: Array, nodes: int, optimiser: Optimiser | None, rng: np.random.Generator, passes: int = 3) -> Map:
    """With no optimiser it is the plain map, whose winner moves straight towards the input."""
    mean, scale = features.mean(0), features.std(0) + 1e-9
    rows = ((features - mean) / scale).astype(np.float64)
    weights, curves = rows[rng.permutation(len(rows))[:nodes]], []
    for done in range(passes):
        for row in rng.permutation(rows):
            winner = ((weights - row) ** 2).sum(1).argmin()
            goal, curve = _search(row, weights[winner], optimiser, rng) if optimiser else (row, [0.0])
            weights[winner] += _RATE / (1 + done) * (goal - weights[winner])
            curves.append(np.pad(curve, (0, ITERATIONS - len(curve)), "edge"))
    return Map(mean, scale, weights, np.array(curves))


def _search(row: Array, start: Array, optimiser: Optimiser, rng: np.random.Generator) -> tuple[Array, list[float]]:
    def cost(agents: Array) -> Array:
        return np.asarray(((agents - row) ** 2).mean(1))

    agents = np.concatenate([start[None], rng.uniform(-_BOUND, _BOUND, (_AGENTS - 1, len(row)))])
    best, lowest, curve = start, float(cost(start[None])[0]), []
    for places in optimiser(agents, cost, ITERATIONS, rng):
        if (costs := cost(places)).min() < lowest:
            best, lowest = places[costs.argmin()], float(costs.min())
        curve.append(lowest)
        if lowest < CONVERGED:
            break
    return best, curve
