"""The difference of two independent quantities."""

from collections.abc import Callable, Hashable
from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from counterprior.distributions.base import LINE, Distribution, Support
from counterprior.distributions.families import Normal
from counterprior.distributions.gridded import Gridded, Numerical
from counterprior.distributions.links import IDENTITY, Link
from counterprior.distributions.mixture import Mixture
from counterprior.distributions.parts import leaves
from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats, join_leading, leading
from counterprior.numerics.panels import interpolant
from counterprior.numerics.quadrature import normal_scores
from counterprior.numerics.roots import find_root
from counterprior.numerics.stretch import Stretch

_SCORES, _WEIGHTS = normal_scores(65, 6.4)
_SCORE_EDGES = [-6.4, -4, -2, 0, 2, 4, 6.4]
_NEGLIGIBLE = 1e-14
# For more points than this, a table of the distribution function is cheaper than the sum at each.
_MANY = 60
_TOLERANCE = 1e-8
# A kink does not matter when so little probability lies near it.
_FAINT = 1e-9


def difference(first: Distribution, second: Distribution, link: Link = IDENTITY) -> Distribution:
    """link(first) − link(second). Normals, and mixtures of them, are taken in closed form."""
    if not (first.proper and second.proper):
        raise NotAvailable("An improper prior on an arm implies no distribution for the effect.")
    if link is not IDENTITY or not all(
        isinstance(part, Normal) for arm in (first, second) for _, part in leaves(arm)
    ):
        return Difference(first, second, link)
    if isinstance(first, Mixture):
        return first.map_parts(lambda part: difference(part, second))
    if isinstance(second, Mixture):
        return second.map_parts(lambda part: difference(first, part))
    return Normal(first.mean - second.mean, np.hypot(first.sd, second.sd))


class Difference(Numerical):
    """link(X) − link(Y), summed over each pair of their parts.

    For a pair, the wider one's distribution function is averaged over quantiles of the narrower one. Asked
    about many points at once, it first tabulates the normal score of that sum.
    """

    def __init__(self, first: Distribution, second: Distribution, link: Link = IDENTITY) -> None:
        self.first, self.second = link.of(first), link.of(second)
        self._parts = [
            [(weight, _Part(link.of(part))) for weight, part in leaves(arm) if np.any(weight > _NEGLIGIBLE)]
            for arm in (first, second)
        ]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.first.batch_shape, self.second.batch_shape)

    @property
    def support(self) -> Support:
        return self.first.support[0] - self.second.support[1], self.first.support[1] - self.second.support[0]

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """The mean and the variance."""
        means, variances = [], []
        for parts in self._parts:
            own = [(weight, part.distribution.mean, part.distribution.sd) for weight, part in parts]
            with np.errstate(invalid="ignore"):
                means.append(mean := sum(weight * centre for weight, centre, _ in own))
                variances.append(sum(weight * (sd**2 + (centre - mean) ** 2) for weight, centre, sd in own))
        with np.errstate(invalid="ignore"):
            mean = floats(means[0] - means[1]) + np.zeros(self.batch_shape)
        return mean, np.where(np.isfinite(mean), variances[0] + variances[1], np.inf)

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def sd(self) -> Array:
        return floats(np.sqrt(self._moments[1]))

    def _sum(self, x: ArrayLike, cumulative: bool) -> Array:
        x = np.clip(floats(x) + np.zeros(self.batch_shape), -1e300, 1e300)
        rules: dict[Hashable, tuple[Array, Array, Array]] = {}

        def average(part: _Part, other: _Part, sign: int) -> Array:
            """E[f(±x + Y)], where Y is the part and f the other's distribution function or density."""
            # The parts of an arm mostly have the same kinks, and so can share a rule.
            key = part, other.kinks and tuple(floats(bound).tobytes() for bound in other.kinks)
            if key not in rules:
                rules[key] = part.rule(sign * x, other.kinks)
            points, start, end = rules[key]
            values = (other.distribution.cdf if cumulative else other.distribution.pdf)(points)
            mean = np.tensordot(_WEIGHTS, np.nan_to_num(values, posinf=0), axes=1)
            return floats((end - start) * mean + cumulative * (1 - end))

        total = np.zeros(x.shape)
        for (weight, first), (share, second) in product(*self._parts):
            narrower = second.width <= first.width
            over_second = average(second, first, 1) if narrower.any() else 0
            over_first = 0 if narrower.all() else average(first, second, -1)
            total += (
                weight * share * np.where(narrower, over_second, 1 - over_first if cumulative else over_first)
            )
        return total

    def _is_many(self, values: Array) -> bool:
        return bool(values.size > _MANY * np.prod(self.batch_shape))

    def cdf(self, x: ArrayLike) -> Array:
        x = floats(x) + np.zeros(self.batch_shape)
        return self._tabulated_cdf(x) if self._is_many(x) else self._sum(x, cumulative=True)

    def log_pdf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return floats(np.log(self._sum(x, cumulative=False)))

    def _bracket(self, probability: Array) -> tuple[Array, Array]:
        """By the union bound, the quantile lies between these."""
        low, high = np.clip(probability / 2, 1e-15, 0.5), np.clip((1 - probability) / 2, 1e-15, 0.5)

        def ends(arm: int, least: Array, most: Array) -> tuple[Array, Array]:
            parts = [part.distribution for _, part in self._parts[arm]]
            return (
                reduce(np.minimum, [part.quantile(least) for part in parts]),
                reduce(np.maximum, [part.quantile(most) for part in parts]),
            )

        first, second = ends(0, low, 1 - high), ends(1, high, 1 - low)
        # A risk that rounds to 0 or 1 has an infinite logit.
        lower, upper = (
            np.nan_to_num(end, neginf=-1e3, posinf=1e3)
            for end in (first[0] - second[1], first[1] - second[0])
        )
        return lower, upper

    @cached_property
    def _line(self) -> Stretch:
        """A map that is linear over the bulk and logarithmic beyond it."""
        lower, centre, upper = zip(
            *(arm.quantiles([0.25, 0.5, 0.75]) for arm in (self.first, self.second)), strict=True
        )
        spread = np.hypot(upper[0] - lower[0], upper[1] - lower[1])
        return Stretch(
            *LINE,
            np.nan_to_num(centre[0] - centre[1], neginf=0, posinf=0),
            np.nan_to_num(spread, nan=1, posinf=1),
        )

    @cached_property
    def _tabulated_cdf(self) -> Callable[[Array], Array]:
        line = self._line
        first, last = (
            line.to_line(self._bracket(floats(1e-13))[0]),
            line.to_line(self._bracket(floats(1 - 1e-13))[1]),
        )
        # Where both arms are bounded, the density has a kink at no difference.
        edges = join_leading(
            [np.stack([first, last, line.to_line(floats(0))]), [-2.5, -1.0, 0.0, 1.0, 2.5]], self.batch_shape
        )
        table = interpolant(
            lambda u: self._sum(line.to_support(u)[0], cumulative=True),
            np.sort(np.clip(edges, first, last), axis=0),
            _TOLERANCE,
        )
        return lambda x: np.clip(table(line.to_line(x)), 0, 1)

    def quantile(self, probability: ArrayLike) -> Array:
        probability = floats(probability) + np.zeros(self.batch_shape)
        line = self._line
        # The offset makes the relative tolerance an absolute one.
        lower, upper = (line.to_line(end) + 1e3 for end in self._bracket(probability))
        scores = ndtri(np.clip(probability, 1e-15, 1 - 1e-15))

        def miss(u: Array) -> Array:
            return floats(ndtri(np.clip(self.cdf(line.to_support(u - 1e3)[0]), 1e-16, 1 - 1e-16)) - scores)

        root = line.to_support(find_root(miss, lower, upper, tolerance=1e-12) - 1e3)[0]
        return np.where(probability <= 0, self.support[0], np.where(probability >= 1, self.support[1], root))

    def landmarks(self) -> Array:
        first, second = (
            join_leading([arm.landmarks()], self.batch_shape) for arm in (self.first, self.second)
        )
        return join_leading([first - self.second.median, self.first.median - second])

    def expect(self, function: Callable[[Array], Array]) -> Array:
        return self._tabulated.expect(function)

    @cached_property
    def _tabulated(self) -> Distribution:
        return Gridded(self.log_pdf, [self.landmarks()], self.support, tolerance=1e-6)


class _Part:
    """One part of an arm, over whose quantiles the other arm is averaged."""

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution

    @cached_property
    def width(self) -> Array:
        return floats(np.subtract(*self.distribution.interval(0.9)[::-1]))

    @cached_property
    def kinks(self) -> Support | None:
        """The bounds, unless the density fades out so smoothly at both that no narrower part's rule can tell."""
        own = self.distribution
        lower, upper = own.support
        if not np.isfinite(own.support).any():
            return None
        step = 0.1 * self.width
        with np.errstate(invalid="ignore"):
            near = own.cdf(lower + step) + own.sf(upper - step)
        return None if np.all(near < _FAINT) else own.support

    @cached_property
    def _points(self) -> Array:
        return self.distribution.quantiles(ndtr(_SCORES))

    @cached_property
    def _quantile(self) -> Callable[[Array], Array]:
        """Interpolated in the normal score, where that is safe: inverting an incomplete beta is slow."""
        own, line = self.distribution, Stretch(*self.distribution.support)
        if not np.isfinite(own.support[0]).all() or np.any(self.width < 1e-3 * np.abs(own.median)):
            return own.quantile
        ends = line.to_line(self._points[[0, -1]])
        if not np.isfinite(ends).all() or np.any(ends[1] - ends[0] > 100):
            return own.quantile
        edges = join_leading([_SCORE_EDGES], own.batch_shape)
        table = interpolant(lambda scores: line.to_line(own.quantile(ndtr(scores))), edges, np.inf)
        return lambda probability: line.to_support(table(ndtri(probability)))[0]

    def rule(self, x: Array, kinks: Support | None) -> tuple[Array, Array, Array]:
        """Values of x + Y, where Y is this part, and the two levels of Y's distribution that they lie between.

        Only the stretch of Y between the other arm's kinks is integrated, which keeps the fast convergence.
        """
        start, end = floats(0), floats(1)
        points = self._points.reshape(
            len(_SCORES), *[1] * (x.ndim + 1 - self._points.ndim), *self._points.shape[1:]
        )
        if kinks is not None:
            below, within = self.distribution.cdf(kinks[0] - x), self.distribution.cdf(kinks[1] - x)
            if (below > _FAINT).any() or (within < 1 - _FAINT).any():
                start, end = below, within
                points = self._quantile(start + (end - start) * leading(ndtr(_SCORES), x.ndim))
        return x + np.clip(points, -1e300, 1e300), start, end
