"""The interface that priors and posteriors share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior import registry
from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats, leading
from counterprior.numerics.normal import probabilities_below
from counterprior.numerics.quadrature import normal_scores
from counterprior.numerics.seeds import take_seeds

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Support = tuple[Array, Array]

NO_FORMULA = "numerical_density()"

_LANDMARK_PROBABILITIES = probabilities_below(np.array([-7.5, -4.5, -2.0, 0.0, 2.0, 4.5, 7.5]))
# An expectation that owes this much to the last nodes of an unbounded tail has not converged.
_DIVERGENT_SHARE = 1e-3


def interval_of(lower: ArrayLike, upper: ArrayLike) -> Support:
    return floats(lower), floats(upper)


LINE, POSITIVE, UNIT = interval_of(-np.inf, np.inf), interval_of(0, np.inf), interval_of(0, 1)


class Plots:
    """A prior that draws its own density, and is shown by it in a notebook."""

    def plot(self, ax: "Axes | None" = None, *, on: str | None = None) -> "Figure":
        """Draw the density, on the Matplotlib axes `ax` if they are given.

        `on` says what it is about, as in `counterprior.prior`: "ratio" labels a log ratio's axis with ratios.
        """
        figure: Figure = registry.PRIOR_PLOT.load()(self, ax, on)
        return figure

    def _repr_png_(self) -> bytes | None:
        picture: bytes | None = registry.PRIOR_PICTURE.load()(self)
        return picture


class Distribution(Plots, ABC):
    """A distribution of one quantity, or a batch of them.

    Arguments broadcast against `batch_shape` as in NumPy: to evaluate a whole batch on a grid, put the
    grid on a new leading axis. An infinite moment is `inf`, and an undefined one is NaN.
    """

    def __init_subclass__(cls) -> None:
        take_seeds(cls, "sample")

    @property
    @abstractmethod
    def batch_shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def log_pdf(self, x: ArrayLike) -> Array: ...

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Array:
        """P(X ≤ x)."""

    @abstractmethod
    def quantile(self, probability: ArrayLike) -> Array: ...

    @property
    def support(self) -> Support:
        return LINE

    @property
    def proper(self) -> bool:
        return True

    @property
    def mean(self) -> Array:
        return self.expect(lambda x: x)

    @property
    def sd(self) -> Array:
        mean = self.mean
        centre = np.where(np.isfinite(mean), mean, 0)
        return np.where(np.isfinite(mean), np.sqrt(self.expect(lambda x: (x - centre) ** 2)), np.inf)

    @property
    def median(self) -> Array:
        return self.quantile(0.5)

    def pdf(self, x: ArrayLike) -> Array:
        return floats(np.exp(self.log_pdf(x)))

    def sf(self, x: ArrayLike) -> Array:
        """P(X > x)."""
        return 1 - self.cdf(x)

    def quantiles(self, probabilities: ArrayLike) -> Array:
        """Each of several quantiles for the whole batch, on a new leading axis."""
        return self.quantile(leading(probabilities, len(self.batch_shape)))

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """The central interval."""
        lower, upper = self.quantiles([(1 - level) / 2, (1 + level) / 2])
        return lower, upper

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """`n` draws. `rng` is a generator or a seed."""
        return self.quantile(np.random.default_rng(rng).random((n, *self.batch_shape)))

    def landmarks(self) -> Array:
        """A few points on a new leading axis that show quadrature where the mass lies."""
        return self.quantiles(_LANDMARK_PROBABILITIES) if self.proper else np.empty((0, *self.batch_shape))

    def nodes(self) -> tuple[Array, Array]:
        """A quadrature rule for expectations: ascending points and their weights, on a new leading axis."""
        scores, weights = normal_scores(401, 8.0)
        return self.quantiles(scipy.special.ndtr(scores)), leading(weights, len(self.batch_shape))

    def expect(self, function: Callable[[Array], Array]) -> Array:
        """E[function(X)], which is infinite where the integral diverges in a tail."""
        points, weights = self.nodes()
        with np.errstate(all="ignore"):
            terms = np.where(weights > 0, weights * function(points), 0)
            total, size = terms.sum(axis=0), np.abs(terms).sum(axis=0)
            for tail in terms[:17].sum(axis=0), terms[-17:].sum(axis=0):
                total = total + np.where(np.abs(tail) > _DIVERGENT_SHARE * size, tail * np.inf, 0)
        return floats(total)

    @abstractmethod
    def widen(self, k: ArrayLike) -> "Distribution":
        """The same prior `k` times as wide; docs/methods/priors.md gives the rule for each family."""

    def discount(self, share: ArrayLike) -> "Distribution":
        """The power prior: the same centre, with this share of the information."""
        with np.errstate(divide="ignore"):
            return self.widen(1 / np.sqrt(floats(share)))

    def power(self, exponent: ArrayLike) -> "Distribution":
        """The density raised to a power, and normalised again."""
        exponent = floats(exponent)
        return self if exponent.ndim == 0 and exponent == 1 else self._power(exponent)

    @abstractmethod
    def _power(self, exponent: Array) -> "Distribution": ...

    def require_proper(self) -> None:
        if not self.proper:
            raise NotAvailable("The prior is improper, so it has no probabilities of its own.")

    def __format__(self, spec: str) -> str:
        """The formula that states this distribution, where there is one. `repr` keeps every digit."""
        return NO_FORMULA if spec == "r" else "numerical density"

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return format(self, "r")


def format_parameter(value: Array, spec: str) -> str:
    if value.ndim:
        return f"<{value.size} values>"
    return repr(float(value)).removesuffix(".0") if spec == "r" else format(float(value), spec or ".4g")
