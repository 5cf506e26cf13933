"""Maps from the whole line to a support, under which singular ends and power-law tails decay exponentially."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.numerics.arrays import Array, clip, floats
from counterprior.numerics.special import expit, log_expit_slope


@dataclass(frozen=True)
class Stretch:
    """Logistic between two bounds, exponential from one, and `centre + scale * sinh` with none."""

    lower: Array
    upper: Array
    centre: Array | float = 0.0
    scale: Array | float = 1.0

    @cached_property
    def _bounded(self) -> tuple[bool, bool]:
        return bool(np.isfinite(self.lower).all()), bool(np.isfinite(self.upper).all())

    def to_support(self, u: Array) -> tuple[Array, Array]:
        """The point for each `u`, and the log of the map's slope there."""
        match self._bounded:
            case True, True:
                width = self.upper - self.lower
                log_slope = np.log(width) + log_expit_slope(u)
                return self.lower + width * expit(u), log_slope
            case True, False:
                return self.lower + np.exp(u), u
            case False, True:
                return self.upper - np.exp(-u), -u
        return self.centre + self.scale * np.sinh(u), np.log(self.scale * np.cosh(u))

    def to_line(self, x: Array) -> Array:
        x = clip(x, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            match self._bounded:
                case True, True:
                    return floats(np.log(x - self.lower) - np.log(self.upper - x))
                case True, False:
                    return floats(np.log(x - self.lower))
                case False, True:
                    return floats(-np.log(self.upper - x))
        return floats(np.arcsinh((x - self.centre) / self.scale))

    def reach(self) -> tuple[Array, Array]:
        """The range of `u` in which floating point can tell a point from the bound beside it."""
        if not any(self._bounded) and np.isinf(self.lower).all() and np.isinf(self.upper).all():
            return floats(-150), floats(150)
        lower, upper = (np.where(np.isfinite(end), np.abs(end), 0) for end in (self.lower, self.upper))
        first = self.to_line(self.lower + np.maximum(4e-16 * lower, 1e-280))
        last = self.to_line(self.upper - np.maximum(4e-16 * upper, 1e-280))
        return np.where(np.isfinite(first), first, -150), np.where(np.isfinite(last), last, 150)
