"""What a prior predicts for one observed summary."""

from dataclasses import replace

import numpy as np

from counterprior.distributions import Distribution, Gridded, Mixture, affine
from counterprior.distributions.difference import difference
from counterprior.models.base import CountPredictive, Statistic
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.numerics.arrays import Array, floats

_MOST_POISSON_COUNTS = 200_000
_MOST_COUNTS = 20_000_000
_NODES_AT_ONCE = 128


def statistic(quantity: str, title: str, prior: Distribution, observed: Observed) -> list[Statistic]:
    """The observed summary with its prior predictive distribution; nothing if that cannot be had."""
    if not prior.proper:
        return []
    if isinstance(observed, NormalEstimate):
        return [Statistic(quantity, title, float(observed.value), predictive_estimate(prior, observed))]
    if not isinstance(observed, Binomial | Poisson):
        return []
    if (observed.n if isinstance(observed, Binomial) else observed.events) > _MOST_COUNTS:
        return []
    return [
        Statistic(
            quantity, title, float(observed.events), CountPredictive(predictive_counts(prior, observed))
        )
    ]


def predictive_estimate(prior: Distribution, observed: NormalEstimate) -> Distribution:
    """The true value plus sampling error."""
    return difference(prior, affine(observed.around(0), factor=-1))


def predictive_counts(prior: Distribution, observed: Binomial | Poisson, most: int | None = None) -> Array:
    """The probability of 0, 1, 2, … events: up to n, or for a rate up to `most` or well past the bulk."""
    if isinstance(observed, Binomial):
        most = int(observed.n)
    elif most is None:
        median, far = prior.quantiles([0.5, 1 - 1e-10]) * observed.exposure
        bulk = min(far + 8 * np.sqrt(far) + 20, max(20 * median, 20 * observed.events) + 200)
        most = int(max(min(bulk, _MOST_POISSON_COUNTS), observed.events + 1))
    if isinstance(prior, Mixture):
        return prior.average(lambda part: predictive_counts(part, observed, most))
    with np.errstate(divide="ignore", invalid="ignore"):
        closed = replace(observed, events=np.arange(most + 1.0)).conjugate(prior, floats(1))
    return floats(np.exp(closed[1])) if closed else _by_quadrature(prior, observed, most)


def _by_quadrature(prior: Distribution, observed: Binomial | Poisson, most: int) -> Array:
    """Panels are a few sampling SDs wide everywhere, and each node reaches only the counts near it.

    Counts are taken at least 40 to a sampling SD: all of them unless there are thousands of events.
    """

    def evenly_in_sds(points: int) -> Array:
        steps = np.linspace(0, 1, points)
        return floats(np.sin(steps * np.pi / 2) ** 2 if isinstance(observed, Binomial) else steps**2)

    size = observed.size
    highest = 1 if isinstance(observed, Binomial) else (most + _reach(most)) / size
    edges = highest * evenly_in_sds(int(np.sqrt(most)) // 2 + 3)
    support = np.maximum(prior.support[0], 0), np.minimum(prior.support[1], observed.support[1])
    points, weights = Gridded(prior.log_pdf, [prior.landmarks(), edges], support, tolerance=1e-8).nodes()
    counts = np.unique(np.round(most * evenly_in_sds(int(40 * np.pi * np.sqrt(most)))))
    pmf = np.zeros(len(counts))
    for start in range(0, len(points), _NODES_AT_ONCE):
        chosen = slice(start, start + _NODES_AT_ONCE)
        if weights[chosen].max() > 1e-18:
            low, high = points[chosen][[0, -1]] * size
            near = slice(*np.searchsorted(counts, [low - _reach(low), high + _reach(high)]))
            likelihoods = np.exp(replace(observed, events=counts[near, None]).log_likelihood(points[chosen]))
            pmf[near] += likelihoods @ weights[chosen]
    return floats(np.interp(np.arange(most + 1), counts, pmf))


def _reach(count: float) -> float:
    return float(10 * np.sqrt(count) + 20)
