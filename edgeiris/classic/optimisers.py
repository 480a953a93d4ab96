"""Four population searches. Each takes its agents' starting places, and yields their places after each iteration."""

from collections.abc import Callable, Iterator

import numpy as np

from edgeiris.arrays import Array

Cost = Callable[[Array], Array]  # of each row
Optimiser = Callable[[Array, Cost, int, np.random.Generator], Iterator[Array]]


def gravitational_search(agents: Array, cost: Cost, iterations: int, rng: np.random.Generator) -> Iterator[Array]:
    """GSA: better agents are heavier, and the heaviest, fewer and fewer of them, pull the rest."""
    velocity = np.zeros_like(agents)
    for iteration in range(iterations):
        costs, done = cost(agents), iteration / iterations
        mass = costs.max() - costs + 1e-12
        heavy = np.argsort(costs)[: max(1, round(len(agents) * (1 - done)))]
        towards = agents[heavy] - agents[:, None]
        pull = mass[heavy, None] / mass.sum() * towards / (np.linalg.norm(towards, axis=2, keepdims=True) + 1e-12)
        gravity = 6 * np.exp(-6 * done)  # for standardised features
        velocity = rng.random(agents.shape) * velocity + gravity * (rng.random(pull.shape) * pull).sum(1)
        yield (agents := agents + velocity)


def teaching_learning(agents: Array, cost: Cost, iterations: int, rng: np.random.Generator) -> Iterator[Array]:
    """TLBO: the class moves towards its best, then each learns from a classmate. Only gains are kept."""

    def improved(old: Array, step: Array) -> Array:
        new = old + rng.random(old.shape) * step
        return np.where((cost(new) < cost(old))[:, None], new, old)

    for _ in range(iterations):
        teacher = agents[cost(agents).argmin()]
        agents = improved(agents, teacher - rng.integers(1, 3, (len(agents), 1)) * agents.mean(0))
        others = agents[rng.permutation(len(agents))]
        yield (agents := improved(agents, np.sign(cost(agents) - cost(others))[:, None] * (others - agents)))


def whale(agents: Array, cost: Cost, iterations: int, rng: np.random.Generator) -> Iterator[Array]:
    """WOA: each agent closes in on the best so far, spirals round it, or explores towards another agent."""
    best, each = agents[:1], (len(agents), 1)
    for iteration in range(iterations):
        best = _leaders(best, agents, cost)
        reach, turn = 2 * (1 - iteration / iterations) * rng.uniform(-1, 1, each), rng.uniform(-1, 1, each)
        prey = np.where(np.abs(reach) < 1, best, agents[rng.permutation(len(agents))])
        closing = prey - reach * np.abs(2 * rng.random(each) * prey - agents)
        spiralling = best + np.abs(best - agents) * np.exp(turn) * np.cos(2 * np.pi * turn)
        yield (agents := np.where(rng.random(each) < 0.5, closing, spiralling))


def grey_wolf(agents: Array, cost: Cost, iterations: int, rng: np.random.Generator) -> Iterator[Array]:
    """GWO: each agent goes to the mean of three moves, one towards each of the three best so far."""
    leaders, each = agents[:3], (3, *agents.shape)
    for iteration in range(iterations):
        leaders = _leaders(leaders, agents, cost)
        reach = 2 * (1 - iteration / iterations) * rng.uniform(-1, 1, each)
        yield (agents := (leaders[:, None] - reach * np.abs(2 * rng.random(each) * leaders[:, None] - agents)).mean(0))


def _leaders(so_far: Array, agents: Array, cost: Cost) -> Array:
    everyone = np.concatenate([so_far, agents])
    return np.asarray(everyone[np.argsort(cost(everyone))[: len(so_far)]])


OPTIMISERS: dict[str, Optimiser] = {
    "GSA": gravitational_search,
    "TLBO": teaching_learning,
    "WOA": whale,
    "GWO": grey_wolf,
}
