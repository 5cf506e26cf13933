"""Sums over many patients, for every point of a grid, in bounded memory."""

from collections.abc import Callable

import numpy as np

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.special import log_rising_factorial

_BLOCK = 60_000  # numbers in one temporary array, which then stays in the processor's cache
_MANY = 200  # with fewer distinct values than this there is nothing to gain by condensing
_SHORT_PRODUCT = 32


def condense(values: Array, weights: Array, width: float) -> tuple[Array, Array]:
    """Points and weights with the same Σ w f(x) as `values`, for any f that is smooth over `width`.

    Equal values are merged. If many remain, those in each bin of that width are replaced by the two-point
    Gauss rule that keeps their first three moments. That errs by about width⁴ f⁗/4320 for each unit of weight.
    """
    points, group = np.unique(values, return_inverse=True)
    weights = np.bincount(group, weights)
    points, weights = points[weights > 0], weights[weights > 0]
    if points.size <= _MANY or width == 0:
        return points, weights
    bins, group = np.unique(np.floor((points - points[points.size // 2]) / width), return_inverse=True)
    if 2 * bins.size >= points.size:
        return points, weights
    total = np.bincount(group, weights)
    mean = np.bincount(group, weights * points) / total
    gap = points - mean[group]
    variance = np.bincount(group, weights * gap**2) / total
    spread = variance > (1e-9 * width) ** 2
    shift = np.bincount(group, weights * gap**3) / total / (2 * np.where(spread, variance, np.inf))
    reach = np.sqrt(shift**2 + variance)
    lower_share = 0.5 + shift / (2 * np.where(spread, reach, np.inf))
    return (
        np.concatenate([mean + shift - reach, mean + shift + reach]),
        np.concatenate([total * lower_share, total * (1 - lower_share)]),
    )


def sum_log1p(factor: Array, term: Callable[[slice], Array], weights: Array) -> Array:
    """Σᵢ wᵢ log(1 + aₖ b_gi) as a table over k and g. `term(i)` gives the columns i of b."""
    columns = term(slice(0)).shape[0]
    total = np.zeros((factor.size, columns))
    step = max(_BLOCK // columns, 1)
    for start in range(0, weights.size, step):
        chosen = slice(start, start + step)
        block = term(chosen)
        depth = max(_BLOCK // block.size, 1)
        for first in range(0, factor.size, depth):
            terms = factor[first : first + depth, None, None] * block
            total[first : first + depth] += np.log1p(terms, out=terms) @ weights[chosen]
    return total


def rising_factorials(counts: Array) -> Callable[[Array], Array]:
    """The function a ↦ Σᵢ log Γ(a + countᵢ)/Γ(a).

    The first factors a (a + 1) … are multiplied out, which is quick, and exact however large a is. The
    difference of two log-gammas is neither.
    """
    steps = np.arange(min(int(counts.max(initial=0)), _SHORT_PRODUCT))
    reaching = counts.size - np.searchsorted(np.sort(counts), steps, side="right")
    rests, repeats = np.unique(counts[counts > _SHORT_PRODUCT] - _SHORT_PRODUCT, return_counts=True)

    def total(a: Array) -> Array:
        logs = np.zeros(a.shape)
        for step, times in zip(steps, reaching, strict=True):
            logs += times * np.log(a + step)
        for rest, times in zip(rests, repeats, strict=True):
            logs += times * log_rising_factorial(a + _SHORT_PRODUCT, rest)
        return floats(logs)

    return total
