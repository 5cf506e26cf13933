"""An arm's likelihood averaged over a normal distribution of its linear predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from counterprior.models.network.concave import Quadrature, integrate, rule_for
from counterprior.models.network.outcomes import Counts
from counterprior.numerics.arrays import Array, clip, floats

# Points integrated at a time, so that the work stays in the processor's cache.
BATCH = 8192


@dataclass(frozen=True)
class _Blurred:
    """log likelihood(mean + sd·w) − w²/2, as a function of w."""

    outcome: Counts
    mean: Array
    sd: Array

    def take(self, index: Array) -> "_Blurred":
        return _Blurred(self.outcome.take(index), self.mean[index], self.sd[index])

    def value(self, x: Array) -> Array:
        return floats(self.outcome.log_likelihood(self.mean + self.sd * x) - x * x / 2)

    def slopes(self, x: Array) -> tuple[Array, Array]:
        slope, curvature = self.outcome.slopes(self.mean + self.sd * x)
        return self.sd * slope - x, self.sd**2 * curvature + 1


def tilted(outcome: Counts, mean: Array, sd: Array) -> Iterator[tuple[Array, Counts, Quadrature]]:
    """Quadratures of likelihood(η) × Normal(η; mean, sd), in the variable (η − mean) / sd.

    `mean` and `sd` have the same shape, with the arms last. Each step gives the positions that it covers
    in their flattened form, and the arms at those positions.
    """
    arms = len(outcome.events)
    mean, sd = mean.ravel(), sd.ravel()
    rules = rule_for(np.where(outcome.sheer, 0, outcome.information))
    starts = np.arange(0, len(mean), arms)[:, None]
    for rule in np.unique(rules):
        alike = np.flatnonzero(rules == rule)
        chosen, of_arm = (starts + alike).ravel(), np.tile(alike, len(starts))
        for first in range(0, len(chosen), BATCH):
            index = chosen[first : first + BATCH]
            curves = _Blurred(outcome.take(of_arm[first : first + BATCH]), mean[index], sd[index])
            some = curves.outcome
            total, gap = some.variance + curves.sd**2, some.estimate - curves.mean
            # The mode is no further off than the likelihood's slope at the mean can pull it.
            pull = curves.sd * some.slopes(curves.mean)[0]
            start = clip(curves.sd * gap / total, np.minimum(pull, 0), np.maximum(pull, 0))
            yield index, some, integrate(curves, start, np.sqrt(some.variance / total), int(rule))


def smoothed(outcome: Counts, mean: ArrayLike, sd: ArrayLike) -> Array:
    """log ∫ likelihood(η) Normal(η; mean, sd) dη for each arm, the arms being the last axis."""
    means, sds, _ = np.broadcast_arrays(floats(mean), floats(sd), outcome.events)
    result = np.empty(means.size)
    for index, _, quadrature in tilted(outcome, means, sds):
        result[index] = quadrature.log_integral
    return floats(result.reshape(means.shape) - 0.5 * np.log(2 * np.pi))
