"""Monotone functions of a distribution."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution, Support
from counterprior.distributions.families import LogNormal, Normal
from counterprior.distributions.gridded import Numerical
from counterprior.distributions.mixture import GriddedMixture, Mixture
from counterprior.numerics.arrays import Array, clip, floats
from counterprior.numerics.roots import find_root

Map = Callable[[Array], Array]


class Transformed(Numerical):
    """forward(X) for a strictly monotone `forward`.

    `inverse` maps back, and `log_slope(x)` is log |forward′(x)|. Either is found numerically if not given.
    """

    def __init__(
        self,
        base: Distribution,
        forward: Map,
        inverse: Map | None = None,
        log_slope: Map | None = None,
        *,
        increasing: bool = True,
    ) -> None:
        self.base, self.increasing = base, increasing
        self._forward, self._inverse, self._log_slope = forward, inverse, log_slope

    def forward(self, x: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return floats(self._forward(floats(x)))

    def inverse(self, y: ArrayLike) -> Array:
        """The base's value at `y`, or the nearer end of its support when there is none."""
        y = floats(y)
        if self._inverse is not None:
            with np.errstate(all="ignore"):
                return floats(self._inverse(clip(y, *self.support)))
        lower, upper = self.base.quantiles([1e-16, 1 - 1e-16])
        return find_root(lambda x: self.forward(x) - np.clip(y, -1e300, 1e300), lower, upper)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.base.batch_shape

    @property
    def proper(self) -> bool:
        return self.base.proper

    @property
    def support(self) -> Support:
        return self._support

    @cached_property
    def _support(self) -> Support:
        lower, upper = (self.forward(end) for end in self.base.support[:: 1 if self.increasing else -1])
        return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)

    def log_pdf(self, x: ArrayLike) -> Array:
        original = self.inverse(x)
        with np.errstate(all="ignore"):
            if self._log_slope is not None:
                log_slope = self._log_slope(original)
            else:
                lower, upper = self.base.interval(0.5)
                room = np.minimum(original - self.base.support[0], self.base.support[1] - original)
                step = 1e-5 * np.minimum(upper - lower, room)
                log_slope = np.log(
                    np.abs(self.forward(original + step) - self.forward(original - step)) / (2 * step)
                )
            values = self.base.log_pdf(original) - log_slope
        return np.where((np.clip(floats(x), *self.support) == x) & ~np.isnan(values), values, -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return (self.base.cdf if self.increasing else self.base.sf)(self.inverse(x))

    def sf(self, x: ArrayLike) -> Array:
        return (self.base.sf if self.increasing else self.base.cdf)(self.inverse(x))

    def quantile(self, probability: ArrayLike) -> Array:
        return self.forward(self.base.quantile(probability if self.increasing else 1 - floats(probability)))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.forward(self.base.sample(n, rng))

    def expect(self, function: Map) -> Array:
        return self.base.expect(lambda x: function(self.forward(x)))

    def landmarks(self) -> Array:
        return self.forward(self.base.landmarks())

    def widen(self, k: ArrayLike) -> Distribution:
        """Widened on the base's scale, on which the prior was stated."""
        return Transformed(
            self.base.widen(k), self._forward, self._inverse, self._log_slope, increasing=self.increasing
        )


def affine(base: Distribution, shift: ArrayLike = 0, factor: float = 1) -> Distribution:
    """shift + factor × X, for a factor other than zero."""
    offset = floats(shift)
    if isinstance(base, Normal):
        return Normal(offset + factor * base.location, abs(factor) * base.scale)
    if isinstance(base, Mixture):
        return base.map_parts(lambda part: affine(part, offset, factor))
    return Transformed(
        base,
        lambda x: offset + factor * x,
        lambda y: (y - offset) / factor,
        lambda _: floats(np.log(abs(factor))),
        increasing=factor > 0,
    )


def exponentiated(base: Distribution) -> Distribution:
    """exp(X): a ratio from its logarithm."""
    if isinstance(base, Normal):
        return LogNormal(base.location, base.scale)
    if isinstance(base, GriddedMixture):
        return GriddedMixture(exponentiated(base.whole), partial(base.map_parts, exponentiated), base.names)
    if isinstance(base, Mixture):
        return base.map_parts(exponentiated)
    return Transformed(base, np.exp, np.log, lambda x: x)
