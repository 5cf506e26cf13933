"""The Monte Carlo error of summaries of weighted draws, from batches of consecutive draws."""

from itertools import pairwise

import numpy as np

from counterprior.numerics.arrays import Array, floats

_BATCHES = 40


def average_errors(values: Array, weights: Array, batches: int = _BATCHES) -> Array:
    """The error of the weighted mean of each row. Batches carry both autocorrelation and uneven weights.

    >>> x = np.random.default_rng(0).normal(size=(100, 2500))
    >>> round(float(average_errors(x, np.full(2500, 1 / 2500)).mean()), 3)
    0.02
    """
    count = min(batches, weights.size)
    cuts = np.arange(count + 1) * weights.size // count
    sums = np.stack([values[:, a:b] @ weights[a:b] for a, b in pairwise(cuts.tolist())], axis=1)
    sums -= sums.sum(axis=1, keepdims=True) * np.add.reduceat(weights, cuts[:-1])
    return floats(np.sqrt(np.vecdot(sums, sums) * count / max(count - 1, 1)))


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def moment_errors(values: Array, weights: Array) -> Array:
    """The errors of the weighted mean and SD of each row: (2, rows)."""
    centred = values - (values @ weights)[:, None]
    squares = centred**2
    of_sd = average_errors(squares, weights) / (2 * np.sqrt(squares @ weights))
    return np.stack([average_errors(centred, weights), of_sd])
