"""The inverse gamma, and priors on an SD that were stated for its square or for the precision."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions.base import POSITIVE, Distribution, Support
from counterprior.distributions.families import Gamma
from counterprior.distributions.family import Family
from counterprior.distributions.transformed import Transformed
from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats


class InverseGamma(Family):
    """1 / Gamma(shape, rate = scale)."""

    name = "inverse_gamma"

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.shape = self._finite("shape", self._positive("shape", shape))
        self.scale = self._finite("scale", self._positive("scale", scale))
        self.parameters = self.shape, self.scale
        self.reciprocal = Gamma(self.shape, self.scale)

    @property
    def support(self) -> Support:
        return POSITIVE

    @property
    def mean(self) -> Array:
        with np.errstate(divide="ignore"):
            return floats(self.scale / np.maximum(self.shape - 1, 0))

    @property
    def sd(self) -> Array:
        with np.errstate(divide="ignore"):
            return floats(self.mean / np.sqrt(np.maximum(self.shape - 2, 0)))

    def log_pdf(self, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            ratio = self.scale / floats(x)
            values = self.shape * np.log(ratio) - ratio - np.log(x) - scipy.special.gammaln(self.shape)
        return np.where(np.isnan(values), -np.inf, values)

    def cdf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            return self.reciprocal.sf(1 / np.maximum(x, 0.0))

    def sf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            return self.reciprocal.cdf(1 / np.maximum(x, 0.0))

    def quantile(self, probability: ArrayLike) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            return floats(self.scale / scipy.special.gammainccinv(self.shape, probability))

    def widen(self, k: ArrayLike) -> Distribution:
        share = np.maximum(floats(k) ** -2, 0.5 / np.maximum(self.shape, 0.5))
        return InverseGamma(self.shape * share, self.scale * share)

    def _power(self, exponent: Array) -> Distribution:
        if ((shape := exponent * (self.shape + 1) - 1) <= 0).any():
            raise NotAvailable("The prior's tail is so heavy that it cannot be raised to this power.")
        return InverseGamma(shape, self.scale * exponent)


class SpreadPrior(Transformed):
    """An SD whose power `exponent` has the distribution `base`: 2 for a variance, and −2 for a precision."""

    def __init__(self, base: Distribution, exponent: int) -> None:
        self.exponent = exponent
        super().__init__(
            base,
            lambda x: x ** (1 / exponent),
            lambda sd: sd ** float(exponent),
            lambda x: (1 / exponent - 1) * np.log(x) - np.log(2),
            increasing=exponent > 0,
        )

    def widen(self, k: ArrayLike) -> Distribution:
        return SpreadPrior(self.base.widen(k), self.exponent)

    def _power(self, exponent: Array) -> Distribution:
        return SpreadPrior(self.base.power(exponent), self.exponent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SpreadPrior) and (self.base, self.exponent) == (other.base, other.exponent)

    def __hash__(self) -> int:
        return hash((self.base, self.exponent))

    def __format__(self, spec: str) -> str:
        return f"on_{'variance' if self.exponent > 0 else 'precision'}({self.base:{spec}})"
