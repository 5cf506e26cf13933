"""Cost-effectiveness: incremental costs and effects, the efficient frontier, and curves over willingness to pay."""

from dataclasses import dataclass

import numpy as np

from counterprior.decision.choice import wins_and_losses
from counterprior.decision.problem import Consequences
from counterprior.numerics.arrays import Array, floats

_ROUNDING = 1e-12  # of the size of the amounts: what sums of many draws lose


@dataclass(frozen=True)
class Step:
    """An action's place in a fully incremental analysis. `icer` is against `against`, the one before it."""

    status: str
    against: int | None = None
    icer: float | None = None


def expectations(draws: Array, weights: Array) -> Array:
    """The mean of each action's draws. Means that differ only by rounding error are made equal.

    >>> np.diff(expectations(np.array([[0.1 + 0.2], [0.3]]), np.ones(1)))
    array([0.])
    """
    means, sizes = draws @ weights, np.abs(draws) @ weights
    same = np.abs(means[:, None] - means) <= _ROUNDING * np.maximum(sizes[:, None], sizes)
    return floats(means[same.argmax(axis=1)])


def frontier(effect: Array, cost: Array) -> list[Step]:
    """Rank actions by expected effect and cost.

    An action is dominated if another costs no more and does no less, and extendedly dominated if a mix of
    two others does. Each of the rest has the highest net benefit from its own ICER up to the next.

    >>> [step.icer for step in frontier(np.array([0.0, 1, 2, 1]), np.array([0.0, 90, 100, 200]))]
    [None, None, 50.0, None]
    """
    steps = [Step("dominated")] * len(cost)
    hull: list[int] = []

    def icer(cheaper: int, dearer: int) -> float:
        return float((cost[dearer] - cost[cheaper]) / (effect[dearer] - effect[cheaper]))

    for action in np.lexsort((-effect, cost)).tolist():
        if hull and effect[action] <= effect[hull[-1]]:
            if (effect[action], cost[action]) == (effect[hull[-1]], cost[hull[-1]]):
                steps[action] = Step("tied", hull[-1])
            continue
        while len(hull) > 1 and icer(hull[-1], action) < icer(hull[-2], hull[-1]):
            steps[hull.pop()] = Step("extendedly dominated")
        steps[action] = Step("efficient", hull[-1], icer(hull[-1], action)) if hull else Step("cheapest")
        hull.append(action)
    return steps


def acceptability(consequences: Consequences, thresholds: Array) -> tuple[Array, Array]:
    """P(highest net benefit), shaped (threshold, action), and the EVPI at each willingness to pay."""
    chances, values = [], []
    for threshold in thresholds:
        utilities = consequences.utilities(threshold)
        shares, lost = wins_and_losses(utilities, int(np.argmax(utilities @ consequences.weights)))
        chances.append(shares @ consequences.weights)
        values.append(lost @ consequences.weights)
    return floats(chances), floats(values)
