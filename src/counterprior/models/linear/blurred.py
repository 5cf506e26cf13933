"""A linear function of any quantity, plus independent normal noise."""

from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions import Distribution, Mixture, Normal
from counterprior.distributions.gridded import Numerical
from counterprior.numerics.arrays import Array, floats, leading, log_sum_exp
from counterprior.numerics.quadrature import normal_scores
from counterprior.numerics.roots import find_root

_NODES, _REACH = 161, 6.5


def blurred(base: Distribution, shift: Array, slope: Array, noise: Array) -> Distribution:
    """shift + slope × X + noise × ε, which is exact when X is normal or a mixture of normals."""
    if isinstance(base, Normal):
        return Normal(shift + slope * base.location, np.hypot(slope * base.scale, noise))
    if isinstance(base, Mixture):
        return base.map_parts(lambda part: blurred(part, shift, slope, noise))
    return Blurred(base, shift, slope, noise)


class Blurred(Numerical):
    """The convolution is summed over the narrower of its two terms, so that the summand is smooth."""

    def __init__(self, base: Distribution, shift: Array, slope: Array, noise: Array) -> None:
        self.base, self.shift, self.slope, self.noise = base, shift, slope, noise

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(
            self.base.batch_shape, self.shift.shape, self.slope.shape, self.noise.shape
        )

    @property
    def mean(self) -> Array:
        return floats(self.shift + self.slope * self.base.mean)

    @property
    def sd(self) -> Array:
        return floats(np.hypot(self.slope * self.base.sd, self.noise))

    @cached_property
    def _over_noise(self) -> Array:
        lower, upper = self.base.interval(0.68)
        return np.asarray(self.noise < np.abs(self.slope) * (upper - lower))

    def _average(self, x: ArrayLike, density: bool) -> Array:
        """The distribution function, or the log of the density."""
        gap = floats(x) - self.shift + np.zeros(self.batch_shape)
        scores, weights = (leading(part, gap.ndim) for part in normal_scores(_NODES, _REACH))
        over_noise = over_base = floats(0)
        if self._over_noise.any():
            slope = np.where(self._over_noise, self.slope, 1)
            points = (gap - self.noise * scores) / slope
            if density:
                over_noise = self.base.log_pdf(points) - np.log(np.abs(slope))
            else:
                over_noise = (slope < 0) + np.sign(slope) * self.base.cdf(points)
        if not self._over_noise.all():
            noise = np.where(self._over_noise, 1, self.noise)
            given = Normal(self.slope * self.base.quantile(scipy.special.ndtr(scores)), noise)
            over_base = given.log_pdf(gap) if density else given.cdf(gap)
        terms = np.where(self._over_noise, over_noise, over_base)
        return log_sum_exp(terms + np.log(weights)) if density else floats((terms * weights).sum(axis=0))

    def log_pdf(self, x: ArrayLike) -> Array:
        return self._average(x, density=True)

    def cdf(self, x: ArrayLike) -> Array:
        return self._average(x, density=False)

    def quantile(self, probability: ArrayLike) -> Array:
        wanted = floats(probability)
        inside = np.clip(wanted, 1e-15, 1 - 1e-15)
        middle = self.shift + self.slope * self.base.quantile(np.where(self.slope < 0, 1 - inside, inside))
        # The noise cannot move a quantile further than the noise itself reaches.
        reach = _REACH * self.noise
        root = find_root(lambda x: self.cdf(x) - inside, middle - reach, middle + reach, tolerance=1e-9)
        return np.where(wanted <= 0, -np.inf, np.where(wanted >= 1, np.inf, root))
