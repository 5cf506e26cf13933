"""A conjugate mixture that stands in for any smooth prior, found without random numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma, expit, log_expit, ndtr

from counterprior.distributions import Beta, Distribution, Gamma, Mixture, Normal
from counterprior.distributions.parts import LINK_OF, BorrowedMixture, Conjugate, Parts
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, log_sum_exp
from counterprior.numerics.least_squares import least_squares
from counterprior.numerics.quadrature import normal_scores

MOST_PARTS = 16
# Errors in the distribution function: the aim for a mixture that stands in for a prior, and the most allowed.
WORKING_ERROR, _USABLE_ERROR = 2e-5, 5e-3
# A conflict takes the posterior into the prior's far tail, where only the relative error matters. This is the aim
# for it, as a difference of log densities, and the weight that each node gets however far out it lies.
_TAIL_ERROR, _TAIL_WEIGHT = 0.2, 1e-6
_SIZES = (1, 2, 3, 4, 6, 8, 12, MOST_PARTS)
# Past these log odds a risk rounds to one, and the error cannot be measured.
_MEASURABLE = 30
_LARGEST_LOG = 60


@dataclass(frozen=True)
class Approximation:
    """`error` is the largest difference between the mixture's distribution function and the target's.

    `tail_error` is that between their log densities, out to tails of one in a billion.
    """

    parts: Parts
    error: float
    tail_error: float


class FittedMixture(BorrowedMixture):
    """`parts` in place of `target`, which is on the unbounded scale."""

    def __init__(self, target: Distribution, parts: Parts) -> None:
        self.exact = LINK_OF[parts.family].undo(target)
        super().__init__(parts.weights, parts.members)


def stand_in_error(prior: Distribution, posterior: Distribution) -> float:
    """The most that a probability of `posterior` would move, were each fitted mixture in `prior` made exact."""
    if (exact := _made_exact(prior)) is prior:
        return 0.0
    scores, weights = normal_scores(61, 4.5)
    points = posterior.quantiles(ndtr(scores))
    with np.errstate(invalid="ignore"):
        log_ratio = np.nan_to_num(exact.log_pdf(points) - prior.log_pdf(points), posinf=0)
    moved = weights * np.exp(log_ratio - log_ratio.max())
    return float(np.abs(np.cumsum(moved / moved.sum() - weights)).max())


def _made_exact(prior: Distribution) -> Distribution:
    """The prior itself, if it holds no fitted mixture."""
    if isinstance(prior, FittedMixture):
        return prior.exact
    if isinstance(prior, Mixture) and any(_made_exact(part) is not part for part in prior.parts):
        return prior.map_parts(_made_exact)
    return prior


def conjugate_stand_in(target: Distribution, family: Conjugate) -> Approximation:
    """A mixture that can take the place of `target`, which is on the unbounded scale."""
    found = MixtureFitter(target, family).within(WORKING_ERROR)
    if found.error > 2 * WORKING_ERROR:  # the tails cannot be followed, and trying to has spoilt the bulk
        bulk = MixtureFitter(target, family, tails=False).within(WORKING_ERROR)
        found = min(found, bulk, key=lambda each: each.error)
    if not found.error <= _USABLE_ERROR:
        raise InputError(
            f"this prior is too wide or too lopsided for a mixture of {found.parts.family.name}() priors, which "
            f"misses its probabilities by {found.error:.2g}. Use a narrower prior, or state a mixture yourself."
        )
    return found


class MixtureFitter:
    """Mixtures of `family` near `target`, which is on the unbounded scale: log odds for a beta.

    Each is fitted by Levenberg-Marquardt, from parts that share the target's median and differ in width.
    Against the usual maximum likelihood this converges in tens of steps, not thousands. With `tails` it
    minimises the squared difference of log densities. Without, it minimises the Hellinger distance, which
    gives up on a tail that it cannot follow, and so suits a mixture of few parts.
    """

    def __init__(self, target: Distribution, family: Conjugate, *, tails: bool = True) -> None:
        scores, weights = normal_scores(181, 6.0)
        points = target.quantiles(ndtr(scores))
        log_target = target.log_pdf(points)
        kept = np.isfinite(points) & np.isfinite(log_target)
        self._family, self._points, self._log_target = family, points[kept], log_target[kept]
        self._levels, self._tails = ndtr(scores[kept]), tails
        self._root_weights = np.sqrt(weights[kept] + tails * _TAIL_WEIGHT)
        lower, self._centre, upper = np.interp([-1, 0, 1], scores[kept], self._points)
        self._spread = (upper - lower) / 2
        # A beta's or gamma's shape is the rate at which its tail falls on this scale. No part gets a heavier
        # tail than the target needs, so that ELIR, which needs shapes above 1, exists when it can.
        falls = np.abs(np.diff(self._log_target) / np.maximum(np.diff(self._points), 1e-300))[[0, -1]]
        self._floors = np.where(falls > 1, 1, 0.7 * falls)
        self._fitted: dict[int, Approximation] = {}

    def within(self, tolerance: float, most: int = MOST_PARTS) -> Approximation:
        """The smallest mixture whose errors are tolerable, or else the best with at most `most` parts."""
        sizes = [size for size in _SIZES if size <= most]
        for size in sizes:
            found = self.with_parts(size)
            if found.error <= tolerance and (found.tail_error <= _TAIL_ERROR or not self._tails):
                return found
        return min(
            map(self.with_parts, sizes), key=lambda found: (max(found.error, tolerance), found.tail_error)
        )

    def with_parts(self, size: int) -> Approximation:
        """A mixture of `size` parts, the heaviest first."""
        if size not in self._fitted:
            found = self._fit(self._nested_start(size))
            # Each part should cut the error to a third. If not, the target is lopsided or has two peaks.
            if size > 1 and found.error > max(0.15 / 3**size, 1e-5):
                found = min(found, self._fit(self._sliced_start(size)), key=lambda each: each.error)
            self._fitted[size] = found
        return self._fitted[size]

    def _fit(self, start: Array) -> Approximation:
        parts = self._parts(least_squares(self._residuals, start, caution=3e-3, least_gain=1e-3)[0])
        order = np.argsort(-parts.weights, kind="stable")
        return self.judge(Parts(parts.family, parts.weights[order], parts.first[order], parts.second[order]))

    def judge(self, parts: Parts) -> Approximation:
        """Any mixture, with its error."""
        values, levels = self._checkpoints
        fitted = parts.weights @ parts.family(parts.first[:, None], parts.second[:, None]).cdf(values)
        tail_error = np.abs(parts.log_density(self._points) - self._log_target).max()
        return Approximation(parts, float(np.abs(fitted - levels).max(initial=0)), float(tail_error))

    @cached_property
    def _checkpoints(self) -> tuple[Array, Array]:
        if self._family is Normal:
            return self._points, self._levels
        inside = np.abs(self._points) < _MEASURABLE
        return (expit if self._family is Beta else np.exp)(self._points[inside]), self._levels[inside]

    def _nested_start(self, size: int) -> Array:
        """Rows of log weights, centres and log precisions; the last two in units of the target's spread."""
        width = np.linspace(-1, 1, size) if size > 1 else np.zeros(1)
        return np.stack([-1.5 * width - 2 * width**2, np.zeros(size), -2.2 * width - 0.2])

    def _sliced_start(self, size: int) -> Array:
        """One part for each slice of the target."""
        levels = ndtr(np.linspace(-1, 1, size + 1) * min(1 + size / 4, 4))
        edges = (np.interp(levels, self._levels, self._points) - self._centre) / self._spread
        return np.stack(
            [np.log(np.diff(levels)), (edges[1:] + edges[:-1]) / 2, -2 * np.log(0.8 * np.diff(edges))]
        )

    def _parts(self, state: Array) -> Parts:
        weights = np.exp(state[0] - log_sum_exp(state[0]))
        centre, precision = self._centre + self._spread * state[1], np.exp(state[2]) / self._spread**2
        if self._family is Normal:
            return Parts(Normal, weights, centre, precision**-0.5)
        left, right = self._floors
        odds = np.exp(np.clip(centre, -_LARGEST_LOG, _LARGEST_LOG))
        if self._family is Gamma:
            return Parts(Gamma, weights, left + precision, (left + precision) / odds)
        return Parts(Beta, weights, left + precision * (1 + odds), right + precision * (1 + 1 / odds))

    def _slopes(self, parts: Parts) -> tuple[Array, Array]:
        """Of each part's log density, with respect to its centre and its log precision."""
        t, first, second = self._points, parts.first[:, None], parts.second[:, None]
        if self._family is Normal:
            return (t - first) / second**2, 0.5 - 0.5 * ((t - first) / second) ** 2
        if self._family is Gamma:
            excess = second * np.exp(np.minimum(t, 300)) - first
            return excess, (first - self._floors[0]) * (t + np.log(second) - digamma(first) - excess / first)
        both = digamma(first + second)
        free_first, free_second = first - self._floors[0] + 1e-300, second - self._floors[1] + 1e-300
        by_first = free_first * (log_expit(t) - digamma(first) + both)
        by_second = free_second * (log_expit(-t) - digamma(second) + both)
        share = free_first / (free_first + free_second)
        return by_first * share - by_second * (1 - share), by_first + by_second

    def _residuals(self, state: Array) -> tuple[Array, Array]:
        """The misfit at each node, weighted, and its Jacobian. Near a good fit it is ½ log(mixture / target)."""
        parts = self._parts(state)
        joint = np.log(parts.weights)[:, None] + parts.log_densities(self._points)
        total = log_sum_exp(joint)
        shares = np.exp(joint - total)
        gap = np.minimum(total - self._log_target, _LARGEST_LOG) / 2
        misfit, rise = (
            (np.arcsinh(gap), 1 / np.hypot(1, gap)) if self._tails else (np.expm1(gap), np.exp(gap))
        )
        by_centre, by_precision = self._slopes(parts)
        slopes = [shares - parts.weights[:, None], shares * by_centre * self._spread, shares * by_precision]
        return self._root_weights * misfit, np.concatenate(slopes) * (self._root_weights * rise / 2)
