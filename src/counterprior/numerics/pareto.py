"""Pareto-smoothed importance sampling.

The largest weights are replaced by the expected order statistics of a generalised Pareto distribution
fitted to them. Its shape k says whether the weights can be trusted (Vehtari, Simpson, Gelman, Yao and
Gabry 2024, Journal of Machine Learning Research 25(72)).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats

SHORTEST_TAIL = 5


@dataclass(frozen=True)
class SmoothedWeights:
    """Normalised weights in the order given. `k` is NaN where no tail could be fitted, as with ties."""

    log_weights: Array
    k: float

    @cached_property
    def weights(self) -> Array:
        return floats(np.exp(self.log_weights))

    @cached_property
    def effective_size(self) -> float:
        return effective_draws(self.weights)


def effective_draws(weights: Array) -> float:
    """How many independent, equally weighted draws these normalised weights are worth: 1/Σw²."""
    return float(1 / (weights @ weights))


def k_threshold(count: int) -> float:
    """The largest k at which `count` draws can be trusted: min(1 − 1/log₁₀ S, 0.7).

    >>> k_threshold(100), k_threshold(4000)
    (0.5, 0.7)
    """
    return min(1 - 1 / math.log10(max(count, 2)), 0.7)


def tail_length(count: int, relative_efficiency: float = 1.0) -> int:
    """How many of the largest weights are smoothed. Correlated draws need a longer tail."""
    enough = count * relative_efficiency > 225
    return max(int(3 * math.sqrt(count / relative_efficiency) if enough else count / 5), SHORTEST_TAIL)


def smooth_weights(log_weights: ArrayLike, tail: int | None = None) -> SmoothedWeights:
    """Smooth the `tail` largest of a vector of log weights; by default the draws count as independent.

    A log weight of −∞ is a weight of zero. A `tail` of 0 only normalises.

    >>> smoothed = smooth_weights(np.random.default_rng(1).normal(size=4000))
    >>> smoothed.k < k_threshold(4000), round(float(smoothed.weights.sum()), 12)
    (True, 1.0)
    """
    logs = floats(log_weights)
    top = np.max(logs)
    if not np.isfinite(top):
        raise NotAvailable("every importance weight is zero" if top < 0 else "a weight is infinite or NaN")
    logs = logs - top
    tail = tail_length(logs.size) if tail is None else tail
    k = _smooth_tail(logs, tail) if SHORTEST_TAIL <= tail < logs.size else math.nan
    return SmoothedWeights(logs - np.log(np.sum(np.exp(logs))), k)


def _smooth_tail(logs: Array, tail: int) -> float:
    """Overwrite the largest of `logs`, whose maximum is zero, and return k."""
    cutoff = np.partition(logs, -tail - 1)[-tail - 1]
    candidates = np.flatnonzero(logs >= cutoff)
    largest = candidates[np.argsort(logs[candidates], kind="stable")[-tail:]]
    floor = math.exp(cutoff)
    excess = np.exp(logs[largest]) - floor
    quartile = int(tail / 4 + 0.5) - 1
    if excess[quartile] < 1e-250 and logs[largest[quartile]] > logs[largest[0]]:
        return math.inf  # the tail spans more orders of magnitude than a float does
    if excess[quartile] <= excess[0]:
        return math.nan
    k, scale = _fit_pareto(excess, float(excess[quartile]))
    log_survival = np.log1p(-(np.arange(tail) + 0.5) / tail)
    with np.errstate(over="ignore"):
        quantiles = np.expm1(-k * log_survival) / k if k else -log_survival
    logs[largest] = np.minimum(np.log(floor + scale * quantiles), 0)
    return k


def _fit_pareto(excess: Array, quartile: float) -> tuple[float, float]:
    """Shape and scale for sorted excesses, by the profile method of Zhang and Stephens (2009).

    The shape is then pulled towards 0.5 by ten imaginary observations.
    """
    count = excess.size
    points = 30 + math.isqrt(count)
    rates = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    rates = rates[np.abs(rates) * excess[-1] > 1e-9]
    shapes = np.log(1 - rates[:, None] * excess).sum(axis=1) / count
    profile = count * (np.log(-rates / shapes) - shapes - 1)
    support = np.exp(profile - profile.max())
    rate = float(rates @ support / support.sum())
    shape = float(np.mean(np.log1p(-rate * excess)))
    return (count * shape + 5) / (count + 10), -shape / rate
