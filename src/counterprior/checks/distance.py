"""How far apart two distributions are, whether they are exact, gridded or known through draws."""

from collections.abc import Callable, Sequence
from functools import wraps

import numpy as np
import scipy

from counterprior.distributions import Distribution, Normal, Stack, Transformed, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.numerics import distance as kernel
from counterprior.numerics.arrays import Array, floats, join_leading, leading
from counterprior.numerics.normal import probabilities_below
from counterprior.numerics.quadrature import normal_scores

Comparison = Callable[[Distribution, Distribution], Array]

# The expected extremes of 4,000 draws: over this range an exact posterior shares the threshold of draws.
_SPAN = probabilities_below(np.linspace(-3.605, 3.605, 73))
_FINE_CUTS = probabilities_below(np.linspace(-5.5, 5.5, 141))
# Finer cells would hold so few draws that their noise would pass for distance.
_COARSE_CUTS = probabilities_below(np.linspace(-2.75, 2.75, 23))
_ONE_SD = probabilities_below(np.array([-1.0, 0.0, 1.0]))


def memberwise(compare: Comparison) -> Comparison:
    """Compare stacks member by member, each by its best method. An improper member gives NaN."""

    @wraps(compare)
    def compared(first: Distribution, second: Distribution) -> Array:
        if isinstance(first, Stack) and isinstance(second, Stack):
            values = [compared(*pair) for pair in zip(first.members, second.members, strict=True)]
            return np.stack(np.broadcast_arrays(*values))
        if not (isinstance(second, Normal | Stack) or second.proper):
            return np.full(first.batch_shape, np.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            return floats(compare(first, second))

    return compared


def centre_and_spread(distribution: Distribution) -> tuple[Array, Array]:
    """The median, and half the central 68% interval: a normal's mean and SD, but finite under heavy tails."""
    if isinstance(distribution, Normal):
        return distribution.mean, distribution.sd
    with np.errstate(invalid="ignore"):
        lower, median, upper = distribution.quantiles(_ONE_SD)
        return median, floats((upper - lower) / 2)


def cumulative_js(base: Distribution, others: Sequence[Distribution]) -> tuple[Array, Array]:
    """The cumulative Jensen-Shannon distance from `base` to each of `others`, on a new leading axis.

    With it comes its Monte Carlo error, which is NaN unless the others are the same draws reweighted.
    """
    if isinstance(base, WeightedDraws):
        reweighted = [o for o in others if isinstance(o, WeightedDraws) and base.shares_draws(o)]
        if len(reweighted) == len(others):
            return base.reweighted_distances(reweighted)
    stacks = [other for other in others if isinstance(other, Stack)]
    if isinstance(base, Stack) and len(stacks) == len(others):
        members = zip(base.members, *(stack.members for stack in stacks), strict=True)
        distances, errors = np.stack([cumulative_js(first, rest) for first, *rest in members], axis=2)
        return distances, errors
    points = base.quantiles(_SPAN)
    widths = np.gradient(points, axis=0)
    widths[[0, -1]] /= 2
    if isinstance(base, WeightedDraws):
        below, *moved = base.cdfs(others, points)
    else:
        below = leading(_SPAN, points.ndim - 1) if isinstance(base, Normal) else base.cdf(points)
        moved = [other.cdf(points) for other in others]
    distances = kernel.cumulative_js(widths, below, moved, axis=-points.ndim)
    return distances, np.full(distances.shape, np.nan)


@memberwise
def hellinger2(first: Distribution, second: Distribution) -> Array:
    """The squared Hellinger distance, H² = 1 − ∫ √(p q).

    It is exact for normals, and otherwise summed over cells cut at the quantiles of both.

    >>> round(float(hellinger2(Normal(0, 1), Normal(2, 1))), 4)
    0.3935
    """
    if isinstance(first, Normal) and isinstance(second, Normal):
        total = first.scale**2 + second.scale**2
        log_overlap = 0.5 * np.log1p(-((first.scale - second.scale) ** 2) / total)
        return floats(-np.expm1(log_overlap - (first.location - second.location) ** 2 / (4 * total)))
    cuts = _COARSE_CUTS if _sampled(first) or _sampled(second) else _FINE_CUTS
    p, q = _cells(first, second, join_leading([first.quantiles(cuts), second.quantiles(cuts)]))
    return floats(0.5 * ((np.sqrt(p) - np.sqrt(q)) ** 2).sum(axis=0))


@memberwise
def information_gain(posterior: Distribution, prior: Distribution) -> Array:
    """The Kullback-Leibler divergence ∫ p log(p/q) of a posterior p from its prior q, in nats."""
    if isinstance(posterior, Normal) and isinstance(prior, Normal):
        ratio, shift = posterior.scale / prior.scale, (posterior.location - prior.location) / prior.scale
        return np.where(ratio > 0, (ratio**2 + shift**2 - 1) / 2 - np.log(ratio), np.nan)
    if _sampled(posterior) or _sampled(prior):
        p, q = _cells(posterior, prior, posterior.quantiles(_COARSE_CUTS))
        gain = (scipy.special.xlogy(p, p) - scipy.special.xlogy(p, q)).sum(axis=0)
    else:
        scores, weights = normal_scores(101, 5.5)
        points = posterior.quantiles(scipy.special.ndtr(scores))
        try:
            gain = np.tensordot(weights, posterior.log_pdf(points) - prior.log_pdf(points), axes=1)
        except NotAvailable:
            return np.full(posterior.batch_shape, np.nan)
    # Too few draws of the prior where the posterior lies would read as infinite information.
    return np.where(np.isfinite(gain), np.maximum(gain, 0), np.nan)


def _sampled(distribution: Distribution) -> bool:
    if isinstance(distribution, Stack):
        return any(map(_sampled, distribution.members))
    if isinstance(distribution, Transformed):
        return _sampled(distribution.base)
    return isinstance(distribution, WeightedDraws)


def _cells(first: Distribution, second: Distribution, cuts: Array) -> tuple[Array, Array]:
    """The probability that each gives to the cells between `cuts`, the two tails included."""
    cuts = np.sort(cuts, axis=0)
    p, q = (np.maximum(np.diff(d.cdf(cuts), axis=0, prepend=0, append=1), 0) for d in (first, second))
    return p, q
