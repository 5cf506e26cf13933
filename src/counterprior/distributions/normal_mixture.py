"""Mixtures of many normals, as quadrature over a variance gives them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from counterprior.distributions.gridded import Numerical
from counterprior.numerics.arrays import Array, floats, leading, log_sum_exp
from counterprior.numerics.roots import find_root


class NormalMixture(Numerical):
    """Σ weights[i] × Normal(means[i], sds[i]), where the batch shares the weights.

    `moments` says how many moments each member has. It is below two where the parts stand for a
    continuous mixture whose tail is too heavy, which no finite sum could show.
    """

    def __init__(self, weights: Array, means: Array, sds: Array, moments: ArrayLike = 2) -> None:
        self.weights, self.means, self.sds, self.moments = weights, means, sds, np.asarray(moments)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.means.shape[1:]

    @property
    def mean(self) -> Array:
        return np.where(self.moments >= 1, self._average(self.means), np.nan)

    @property
    def sd(self) -> Array:
        variance = self._average(self.sds**2 + (self.means - self._average(self.means)) ** 2)
        return np.where(self.moments >= 2, np.sqrt(variance), np.inf)

    def log_pdf(self, x: ArrayLike) -> Array:
        scores, sds = self._scores(x)
        log_weights = leading(np.log(self.weights / np.sqrt(2 * np.pi)), scores.ndim - 1)
        with np.errstate(over="ignore"):
            return log_sum_exp(log_weights - np.log(sds) - scores * scores / 2)

    def cdf(self, x: ArrayLike) -> Array:
        return self._tail(x, ndtr)

    def sf(self, x: ArrayLike) -> Array:
        return self._tail(x, lambda scores: ndtr(-scores))

    def quantile(self, probability: ArrayLike) -> Array:
        wanted = ndtri(floats(probability)) + np.zeros(self.batch_shape)
        score = np.where(np.isfinite(wanted), wanted, 0)
        side = np.where(score > 0, -1.0, 1.0)
        # The normal score of the smaller tail is close to linear in this variable, so few steps are needed.
        centre, width = self._average(self.means), np.exp(self._average(np.log(self.sds)))

        def miss(place: Array) -> Array:
            tail = self._tail(centre + width * np.sinh(place), lambda scores: ndtr(side * scores))
            return floats(side * ndtri(np.clip(tail, 1e-300, 1 - 1e-16)) - score)

        means, sds = self._parts(score.ndim)
        places = np.arcsinh((means + sds * score - centre) / width)
        # The offset makes the relative tolerance an absolute one.
        found = find_root(
            lambda at: miss(at - 100), places.min(axis=0) + 100, places.max(axis=0) + 100, tolerance=1e-12
        )
        return floats(np.where(np.isfinite(wanted), centre + width * np.sinh(found - 100), wanted))

    def _average(self, values: Array) -> Array:
        return floats((self.weights @ values.reshape(len(values), -1)).reshape(values.shape[1:]))

    def _parts(self, ndim: int) -> tuple[Array, Array]:
        shape = (-1,) + (1,) * (ndim - len(self.batch_shape)) + self.batch_shape
        return self.means.reshape(shape), self.sds.reshape(shape)

    def _scores(self, x: ArrayLike) -> tuple[Array, Array]:
        means, sds = self._parts(np.ndim(x))
        return (floats(x) - means) / sds, sds

    def _tail(self, x: ArrayLike, function: Callable[[Array], Array]) -> Array:
        return floats(np.minimum(self._average(function(self._scores(x)[0])), 1))
