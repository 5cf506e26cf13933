"""A shared-parameter outcome: counts in some studies, and normal estimates in the rest (NICE DSU TSD 2)."""

from typing import Self

import numpy as np

from counterprior.models.network.outcomes import Counts, Means, Outcome
from counterprior.numerics.arrays import Array

_PLENTY = 1e6  # events: a normal likelihood needs the fewest quadrature nodes


def shared_outcome(arms: Outcome, estimates: Outcome, is_estimate: Array) -> Outcome:
    """One outcome, whose entries come in order from `estimates` where `is_estimate`, and else from `arms`."""
    # Each part is padded with copies of its own entries, which are never read.
    arms = arms.take(np.maximum(np.cumsum(~is_estimate) - 1, 0))
    estimates = estimates.take(np.maximum(np.cumsum(is_estimate) - 1, 0))
    normal = Means(
        np.where(is_estimate, estimates.estimate, arms.estimate),
        np.where(is_estimate, estimates.variance, arms.variance),
    )
    return CountsAndEstimates(arms, normal, is_estimate) if isinstance(arms, Counts) else normal


class CountsAndEstimates(Counts):
    """What is `observed`, and simulated, is each arm's large-sample estimate: the one scale that all share."""

    def __init__(self, counts: Counts, normal: Means, is_estimate: Array) -> None:
        self.counts, self.normal, self.is_estimate = counts, normal, is_estimate
        self.estimate, self.variance, self.size = normal.estimate, normal.variance, counts.size
        self.events = self._either(_PLENTY, counts.events)
        self.information = self._either(_PLENTY, counts.information)

    def take(self, index: Array) -> Self:
        return type(self)(self.counts.take(index), self.normal.take(index), self.is_estimate[index])

    @property
    def observed(self) -> Array:
        return self.estimate

    @property
    def open_side(self) -> Array:
        return self._either(0.0, self.counts.open_side)

    @property
    def sheer(self) -> Array:
        return self._either(False, self.counts.sheer)

    def log_likelihood(self, eta: Array) -> Array:
        return self._either(self.normal.log_likelihood(eta), self.counts.log_likelihood(eta))

    def slopes(self, eta: Array) -> tuple[Array, Array]:
        slope, curvature = self.counts.slopes(eta)
        return (
            self._either((self.estimate - eta) / self.variance, slope),
            self._either(1 / self.variance, curvature),
        )

    def fitted(self, eta: Array) -> Array:
        return self._either(eta, self.counts.fitted(eta))

    def deviance(self, fitted: Array) -> Array:
        return self._either(self.normal.deviance(fitted), self.counts.deviance(self._either(1.0, fitted)))

    def residual(self, fitted: Array) -> Array:
        return self._either(self.normal.residual(fitted), self.counts.residual(fitted))

    def alone(self, scores: Array) -> Array:
        return self._either(self.estimate + np.sqrt(self.variance) * scores, self.counts.alone(scores))

    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        return self.normal.simulate(eta, rng)

    def _either(self, of_estimate: Array | float, of_count: Array) -> Array:
        return np.where(self.is_estimate, of_estimate, of_count)
