"""Prior predictive conflict: would these data have surprised someone who held the prior?

Box's (1980) p-value is the prior predictive probability of data no more likely than those seen. Evans and
Moshonov (2006) take it of a sufficient statistic, which leaves out misfit of the likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import scipy

from counterprior.checks.distance import memberwise
from counterprior.checks.refits import Refits, Subject
from counterprior.checks.result import Check
from counterprior.distributions import Distribution, LogNormal, Normal, Stack, Transformed, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.models.base import CountPredictive, PredictsStatistics, Priors, Statistic
from counterprior.numerics.arrays import Array, floats, leading
from counterprior.numerics.roots import find_root

CONFLICT = 0.05

_NO_PREDICTION = "An improper prior makes no prediction that the data could contradict."
# Without normality a small loss of variance is not known well enough to divide by.
_LEAST_CONTRACTION = 0.2


@runtime_checkable
class PredictsJointly(Protocol):
    def conflict(self, priors: Priors) -> tuple[Array, Array]:
        """The p-values of Evans and Moshonov and of Box, for all the data at once."""


@dataclass(frozen=True)
class Surprise:
    """A statistic's conflict p-value, and the prior predictive probabilities of its two tails."""

    statistic: Statistic
    p_value: float
    at_least: float
    at_most: float


def surprise(statistic: Statistic) -> Surprise:
    """Where a statistic lies in its prior predictive distribution; exact for counts."""
    predictive = statistic.predictive
    if isinstance(predictive, CountPredictive):
        count = round(statistic.observed)
        pmf = np.pad(predictive.pmf, (0, max(count + 1 - len(predictive.pmf), 0)))
        beyond = max(1 - pmf.sum(), 0) if pmf.sum() < 1 - 1e-12 else 0
        # Counts that are equally likely must not be told apart by rounding.
        p_value = pmf[pmf <= pmf[count] * (1 + 1e-7)].sum() + beyond
        at_most, at_least = pmf[: count + 1].sum(), pmf[count:].sum() + beyond
    else:
        p_value = density_p_value(predictive, statistic.observed)
        at_most, at_least = predictive.cdf(statistic.observed), predictive.sf(statistic.observed)
    return Surprise(statistic, *(min(float(p), 1) for p in (p_value, at_least, at_most)))


def surprises(refits: Refits) -> list[Surprise]:
    """Those of the sufficient statistics that the model offers, if any."""
    model = refits.model
    if not isinstance(model, PredictsStatistics):
        return []
    return [surprise(statistic) for statistic in model.statistics(refits.priors)]


def density_p_value(distribution: Distribution, observed: float) -> float:
    """P(the density at X is no higher than at `observed`), for a density with any number of modes.

    >>> round(density_p_value(Normal(0, 1), 1.96), 3)
    0.05
    """
    if isinstance(distribution, Normal):
        return float(2 * scipy.special.ndtr(-abs(observed - distribution.location) / distribution.scale))
    if np.isneginf(level := distribution.log_pdf(observed) + 1e-9):
        return 0.0
    marks = np.unique(np.append(distribution.landmarks(), observed))
    points = np.interp(np.arange(16 * (len(marks) - 1) + 1) / 16, np.arange(len(marks)), marks)
    low = distribution.log_pdf(points) <= level
    changes = np.flatnonzero(low[1:] != low[:-1])
    cuts = find_root(
        lambda x: np.clip(distribution.log_pdf(x) - level, -1e3, 1e3),
        points[changes],
        points[changes + 1],
        tolerance=1e-9,
    )
    cells = np.diff(distribution.cdf(cuts), prepend=0, append=1)
    return float(cells[low[np.append(0, changes + 1)]].sum())


def overall(refits: Refits, found: Sequence[Surprise]) -> tuple[Check, Check]:
    """The p-values of Evans and Moshonov and of Box, for all the priors together.

    Several independent statistics are combined as the chance of so small a p-value in any of them. Where
    the data are their own sufficient statistics, the two p-values are the same.
    """
    if isinstance(refits.model, PredictsJointly):
        sufficient, box = refits.model.conflict(refits.priors)
    elif found:
        sufficient = box = floats(1 - (1 - min(each.p_value for each in found)) ** len(found))
    elif all(prior.proper for prior in refits.priors.values()):
        raise NotAvailable("This model gives no prior predictive distribution for all its data at once.")
    else:
        raise NotAvailable(_NO_PREDICTION)
    return Check(sufficient, sufficient < CONFLICT), Check(box, box < CONFLICT)


def conflict(subject: Subject, found: Sequence[Surprise]) -> Check:
    """For each quantity, the exact p-value of its own statistic, if one is among those `found`.

    Otherwise: is the move from prior to posterior larger than the prior itself expected? Before the data, the
    posterior mean is normal about the prior mean, with the variance that the data remove. That is Evans and
    Moshonov's check in a normal model. Other quantities are first moved to the scale on which their prior is
    normal, and the result is an approximation that errs towards 1.
    """
    posterior, prior = subject.posterior, subject.prior
    exact = {each.statistic.quantity: each.p_value for each in found}
    if len(subject.refits.priors) == len(exact) == 1:
        value = np.full(posterior.batch_shape, found[0].p_value)
        return Check(value, value < CONFLICT)
    value = _shift_p_value(posterior, prior)
    notes = np.full(
        value.shape[:1], None if _normal(posterior) and _normal(prior) else "normal approximation"
    )
    for place, name in enumerate(subject.names if exact else ()):
        if name in exact:
            value[place], notes[place] = exact[name], None
    reason = "It needs a proper prior, and data that say something about this quantity."
    return Check(value, value < CONFLICT, notes, reason)


def _normal(distribution: Distribution) -> bool:
    members = distribution.members if isinstance(distribution, Stack) else [distribution]
    return all(isinstance(member, Normal) for member in members)


@memberwise
def _shift_p_value(posterior: Distribution, prior: Distribution) -> Array:
    if isinstance(posterior, Normal) and isinstance(prior, Normal):
        removed = 1 - (posterior.scale / prior.scale) ** 2
        shift = np.abs(posterior.location - prior.location) / prior.scale
        return np.where(
            (removed > 1e-10) & np.isfinite(prior.scale),
            2 * scipy.special.ndtr(-shift / np.sqrt(removed)),
            np.nan,
        )
    points = posterior.quantiles(scipy.special.ndtr([-1.0, 0.0, 1.0]))
    lower, centre, upper = scipy.special.ndtri(np.clip(prior.cdf(points), 1e-15, 1 - 1e-15))
    removed = np.maximum(1 - ((upper - lower) / 2) ** 2, _LEAST_CONTRACTION)
    p_value = 2 * scipy.special.ndtr(-np.abs(centre) / np.sqrt(removed))
    # A quantity that takes few values, such as a yes or no, has no such scale.
    return np.where(points[0] < points[2], np.maximum(p_value, _bounded_p_value(prior, points[1])), np.nan)


def _bounded_p_value(prior: Distribution, estimate: Array) -> Array:
    """Beside a bound a low rank is no surprise, as for a τ near zero under a half-normal: go by density.

    A transformed prior, such as a log-normal, is judged on the scale that it was made from, so that the
    p-value of exp(b) is that of b.
    """
    bounded = np.isfinite(prior.support[0]) | np.isfinite(prior.support[1])
    if not bounded.any() or isinstance(prior, WeightedDraws | LogNormal):
        return floats(0)
    if isinstance(prior, Transformed):
        return _bounded_p_value(prior.base, prior.inverse(estimate))
    if isinstance(prior, Stack):
        pairs = zip(prior.members, estimate, strict=True)
        return np.stack(
            [np.broadcast_to(_bounded_p_value(each, floats(x)), np.shape(x)) for each, x in pairs]
        )
    ranks = leading((np.arange(200) + 0.5) / 200, estimate.ndim)
    try:
        as_low = prior.log_pdf(prior.quantile(ranks)) <= prior.log_pdf(estimate) + 1e-9
    except NotAvailable:
        return floats(0)
    return np.where(bounded, as_low.mean(axis=0), 0)
