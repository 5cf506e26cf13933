"""The one rule for when importance weights can be trusted, and resampling by them."""

import numpy as np

from counterprior.numerics.arrays import Array
from counterprior.numerics.pareto import effective_draws, k_threshold

FEWEST_TRUSTED = 100
# Pareto k means nothing for bounded weights while even the largest is below this share of the whole.
TINY_SHARE = 2e-3


def weight_doubt(
    weights: Array, k: float, *, fewest: float = FEWEST_TRUSTED, bounded: bool = False
) -> str | None:
    """Why normalised weights with Pareto shape `k` cannot be trusted, if they cannot.

    Their tail must be light enough, and they must be worth `fewest` draws, or half of a smaller sample. Weights
    are `bounded` if the proposal was built with heavier tails than the target. Tied weights have a k of NaN, so
    their effective size alone decides.

    >>> weight_doubt(np.full(4000, 1 / 4000), 0.9)
    'Pareto k is 0.90, above 0.7'
    """
    count = weights.size
    if k > k_threshold(count) and (not bounded or weights.max() > TINY_SHARE):
        return f"Pareto k is {k:.2f}, above {k_threshold(count):.2g}"
    if (size := effective_draws(weights)) < min(fewest, count / 2):
        return f"the weights leave the worth of only {size:.0f} of the {count:,} draws"
    return None


def resample(weights: Array, n: int, rng: np.random.Generator) -> Array:
    """The places of `n` equally weighted draws, in order, by systematic resampling."""
    running = np.cumsum(weights)
    return np.asarray(np.searchsorted(running, (np.arange(n) + rng.random()) / n * running[-1]))
