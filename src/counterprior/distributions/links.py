"""The scales on which two arms are compared."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution
from counterprior.distributions.transformed import Transformed
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.special import expit, log_expit_slope


@dataclass(frozen=True)
class Link:
    """An increasing map of a risk, rate or mean. The log slopes are those of the map and of its inverse."""

    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    log_slope: Callable[[Array], Array]
    log_inverse_slope: Callable[[Array], Array]

    def __call__(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.forward(floats(x))

    def shift(self, x: ArrayLike, effect: ArrayLike) -> Array:
        """The value that lies `effect` above `x` on this scale."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.inverse(self(x) + floats(effect))

    def of(self, distribution: Distribution) -> Distribution:
        """The distribution of link(X)."""
        if self.name == "identity":
            return distribution
        return Transformed(distribution, self.forward, self.inverse, self.log_slope)

    def undo(self, distribution: Distribution) -> Distribution:
        """The distribution of X, given that of link(X)."""
        if self.name == "identity":
            return distribution
        return Transformed(distribution, self.inverse, self.forward, self.log_inverse_slope)


IDENTITY = Link("identity", floats, floats, np.zeros_like, np.zeros_like)
LOG = Link("log", np.log, np.exp, lambda x: -np.log(x), floats)
LOGIT = Link(
    "logit",
    lambda p: scipy.special.logit(p),
    expit,
    lambda x: -np.log(x) - np.log1p(-x),
    log_expit_slope,
)
CLOGLOG = Link(
    "cloglog",
    lambda x: np.log(-np.log1p(-x)),
    lambda y: -np.expm1(-np.exp(y)),
    lambda x: -np.log1p(-x) - np.log(-np.log1p(-x)),
    lambda y: y - np.exp(np.minimum(y, 700)),
)
MEASURE_LINKS = {
    "OR": LOGIT,
    "RR": LOG,
    "ratio": LOG,
    "HR": CLOGLOG,
    "IRR": LOG,
    "RD": IDENTITY,
    "MD": IDENTITY,
    "SMD": IDENTITY,
}
