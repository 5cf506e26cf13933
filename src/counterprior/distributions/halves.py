"""The positive halves of symmetric families, as priors for a standard deviation."""

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import POSITIVE, Distribution, Support
from counterprior.distributions.families import Normal, StudentT
from counterprior.distributions.family import Family, Flat
from counterprior.distributions.gridded import powered
from counterprior.numerics.arrays import Array, floats


class _Half(Family):
    whole: Distribution

    def __init__(self, scale: ArrayLike) -> None:
        self.scale = self._finite("scale", self._positive("scale", scale))
        self.parameters = (self.scale,)

    @property
    def support(self) -> Support:
        return POSITIVE

    def log_pdf(self, x: ArrayLike) -> Array:
        return np.where(floats(x) >= 0, np.log(2) + self.whole.log_pdf(x), -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return 1 - self.sf(x)

    def sf(self, x: ArrayLike) -> Array:
        return 2 * self.whole.sf(np.maximum(x, 0))

    def quantile(self, probability: ArrayLike) -> Array:
        return floats(np.abs(self.whole.quantile((1 - floats(probability)) / 2)))

    def widen(self, k: ArrayLike) -> Distribution:
        return Flat() if np.isinf(k).all() else type(self)(self.scale * floats(k))


class HalfNormal(_Half):
    name = "half_normal"

    def __init__(self, scale: ArrayLike) -> None:
        super().__init__(scale)
        self.whole = Normal(0, self.scale)

    @property
    def mean(self) -> Array:
        return floats(self.scale * np.sqrt(2 / np.pi))

    @property
    def sd(self) -> Array:
        return floats(self.scale * np.sqrt(1 - 2 / np.pi))

    def _power(self, exponent: Array) -> Distribution:
        return self.discount(exponent)


class HalfCauchy(_Half):
    name = "half_cauchy"

    def __init__(self, scale: ArrayLike) -> None:
        super().__init__(scale)
        self.whole = StudentT(1, 0, self.scale)

    @property
    def mean(self) -> Array:
        return self._batched(np.inf)

    def _power(self, exponent: Array) -> Distribution:
        return powered(self, exponent)
