"""Joint draws of a network's parameters, and the distributions of linear functions of them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions import Distribution, WeightedDraws
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.draw_matrix import DrawMatrix

# A league table with more values than this takes its quantiles from the first quarter of the draws.
_MOST_VALUES = 2**23
_FEWEST_KEPT = 8192
_ROWS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Joint:
    """Draws of θ and τ, with `extra` standard normals for the random effects of a new study.

    A *linear quantity* is a row of coefficients for θ, then for τ × extra, and last for τ itself.
    """

    theta: Array
    tau: Array
    extra: Array

    @cached_property
    def extended(self) -> Array:
        return np.concatenate([self.theta.T, self.extra.T * self.tau, [self.tau]])

    @cached_property
    def start(self) -> "Joint":
        return self.take(np.arange(max(len(self.tau) // 4, _FEWEST_KEPT)))

    def values(self, rows: Array) -> Array:
        used = np.flatnonzero(np.atleast_2d(rows).any(axis=0))
        return floats(rows[..., used] @ self.extended[used])

    def take(self, index: Array) -> "Joint":
        return Joint(self.theta[index], self.tau[index], self.extra[index])


def _new_matrix(joint: Joint, rows: bytes) -> DrawMatrix:
    every = np.frombuffer(rows).reshape(-1, len(joint.extended))
    values = np.empty((len(every), len(joint.tau)), np.float32 if _is_large(joint, every) else np.float64)
    for start in range(0, len(every), _ROWS_AT_ONCE):
        values[start : start + _ROWS_AT_ONCE] = joint.values(every[start : start + _ROWS_AT_ONCE])
    return DrawMatrix([values])


def _is_large(joint: Joint, rows: Array) -> bool:
    return len(rows) * len(joint.tau) > _MOST_VALUES // 4


# Refits on the same draws share one sort. Only the latest are kept, since a league table is large.
_SMALL_MATRICES, _LARGE_MATRICES = (lru_cache(maxsize=most)(_new_matrix) for most in (8, 3))


def _matrix(joint: Joint, rows: Array) -> DrawMatrix:
    """Its first rows are those asked for. Then comes τ, so that the same matrix serves with it and without."""
    if len(rows) > 1 and not rows[-1, -1]:
        rows = np.vstack([rows, np.arange(rows.shape[1]) == rows.shape[1] - 1])
    return (_LARGE_MATRICES if _is_large(joint, rows) else _SMALL_MATRICES)(joint, rows.tobytes())


class LinearDraws(WeightedDraws):
    """Linear quantities that are known to have only so many `moments`, which no draws could show.

    Means and single tail probabilities, which are all that most refits are asked for, need no sort.
    """

    def __init__(self, joint: Joint, weights: Array, rows: Array, moments: Array) -> None:
        self._joint, self._all_weights = joint, weights / weights.sum()
        if len(weights) > _FEWEST_KEPT and len(np.atleast_2d(rows)) * len(weights) > _MOST_VALUES:
            joint, weights = joint.start, weights[: len(joint.start.tau)]
        every = np.atleast_2d(floats(rows))
        self._hold(_matrix(joint, every), np.arange(len(every)).reshape(rows.shape[:-1]), weights)
        self._coefficients, self._finite = rows, moments

    def shares_draws(self, other: Distribution) -> bool:
        """Never, so that distances run over the range of an exact posterior: these draws reach much further."""
        return False

    @property
    def mean(self) -> Array:
        lacking = np.where(self._coefficients[..., -1] > 0, np.inf, np.nan)  # τ has only one tail
        return np.where(
            self._finite >= 1, self._coefficients @ (self._joint.extended @ self._all_weights), lacking
        )

    @property
    def sd(self) -> Array:
        # A league table has far more members than there are effects, whose covariance gives every SD.
        direct = (
            len(self.weights) == len(self._all_weights) and self._rows.size <= self._joint.theta.shape[1] + 1
        )
        return np.where(self._finite >= 2, super().sd if direct else self._sd_of_all_draws, np.inf)

    @cached_property
    def _sd_of_all_draws(self) -> Array:
        used = np.flatnonzero(np.atleast_2d(self._coefficients).any(axis=0))
        rows, gaps, weights = self._coefficients[..., used], self._joint.extended[used], self._all_weights
        gaps -= (gaps @ weights)[:, None]
        gaps *= np.sqrt(weights / (1 - weights @ weights))
        return floats(np.sqrt(np.maximum(np.vecdot(rows @ (gaps @ gaps.T), rows), 0)))

    def cdf(self, x: ArrayLike) -> Array:
        points = floats(x)
        if points.ndim > len(self.batch_shape) or np.isnan(points).any():
            return super().cdf(points)
        values = self._matrix.parts[0][: self._rows.size].reshape(*self.batch_shape, -1)
        return floats(np.minimum(np.einsum("...n,n", values <= points[..., None], self.weights), 1))
