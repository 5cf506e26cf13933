"""Box's prior predictive p-value for a whole network, on the normal approximation to its contrasts.

The contrasts have covariance A + τ²B, where A holds their sampling error and the priors of the effects.
In the basis that makes both diagonal they are independent given τ, so their density is a short sum.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from counterprior.distributions import Normal
from counterprior.errors import NotAvailable
from counterprior.models.base import Statistic
from counterprior.models.network.problem import Assumptions, Network
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.quadrature import normal_scores
from counterprior.numerics.sobol import sobol

_REPLICATES = 2048
_MOST_CONTRASTS = 1500


def conflict_p_values(network: Network, assumed: Assumptions) -> tuple[Array, Array]:
    """The p-values of Evans and Moshonov and of Box.

    A prior on the baselines adds two tests, of their average and of their spread. The result is then the
    chance of so small a p-value in any of the three.
    """
    sufficient, box = _of_contrasts(network, assumed)
    if assumed.baseline.flat:
        return sufficient, box
    levels, variances = _baselines(network, assumed)
    gaps, precisions = levels - assumed.baseline.mean, 1 / variances
    average = (gaps @ precisions) ** 2 / precisions.sum()
    tests = [chdtrc(1, average)]
    if len(gaps) > 1:
        tests.append(chdtrc(len(gaps) - 1, max(gaps**2 @ precisions - average, 0)))
    sufficient, box = (floats(1 - (1 - min(p, *tests)) ** (1 + len(tests))) for p in (sufficient, box))
    return sufficient, box


def baseline_statistics(network: Network, assumed: Assumptions) -> list[Statistic]:
    """The weighted average of the studies' baselines, if a prior predicts it."""
    if assumed.baseline.flat:
        return []
    levels, variances = _baselines(network, assumed)
    average = float(np.average(levels, weights=1 / variances))
    predictive = Normal(assumed.baseline.mean, np.sum(1 / variances) ** -0.5)
    return [Statistic("baseline", "Average baseline, on the scale of its prior", average, predictive)]


def _baselines(network: Network, assumed: Assumptions) -> tuple[Array, Array]:
    """Each study's estimated baseline, and its variance before the data."""
    arms, outcome, baseline = network.arms, network.outcome, assumed.baseline
    if baseline.on == "first":
        return outcome.estimate[arms.first], outcome.variance[arms.first] + baseline.variance
    # Random effects also move a study's centre. The upper quartile of τ stands for its root mean square.
    tau = assumed.tau.quantile(0.75) if assumed.tau and assumed.tau.proper else 0
    noise = arms.total(outcome.variance + arms.spread * tau**2) / arms.sizes**2
    return arms.total(outcome.estimate) / arms.sizes, noise + baseline.variance


def _of_contrasts(network: Network, assumed: Assumptions) -> tuple[Array, Array]:
    """Both p-values for the contrasts. Random effects leave no statistic shorter than the data."""
    if not all(prior.proper for prior in (*assumed.effects, assumed.tau) if prior):
        raise NotAvailable("An improper prior makes no prediction that the data could contradict.")
    if not all(np.isfinite(prior.sd) for prior in assumed.effects):
        raise NotAvailable("It is computed only when every prior on an effect has an SD.")
    arms = network.arms
    later = np.delete(np.arange(len(arms.study)), arms.first)
    later = later[floats(assumed.powers)[arms.study[later]] > 0]
    if not len(later):
        raise NotAvailable("No study has data that could contradict the prior.")
    if len(later) > _MOST_CONTRASTS:
        raise NotAvailable(f"It is computed for at most {_MOST_CONTRASTS:,} contrasts.")
    sizes, along, squares = _diagonalised(network, replace(assumed, tau=None), tuple(later.tolist()))
    if assumed.tau is None:
        seen = sizes > 1e-10 * sizes[0]
        sufficient = np.sum(along[seen] ** 2 / (1 + sizes[seen] ** 2))
        return chdtrc(seen.sum(), sufficient), chdtrc(
            len(later), sufficient + squares - np.sum(along[seen] ** 2)
        )
    scores, weights = normal_scores(161, 6.0)
    variances = sizes**2 + assumed.tau.quantiles(ndtr(scores))[:, None] ** 2
    levels, chi_squares = _replicates(len(sizes))
    squared = sizes**2 + assumed.tau.quantile(levels) ** 2
    squared *= chi_squares
    squared[0] = along**2
    logs = (-0.5 / variances) @ squared.T
    logs += (np.log(weights) - np.log(variances).sum(axis=1) / 2)[:, None]
    logs -= (top := logs.max(axis=0))
    # What would underflow adds nothing, and is slow.
    terms = logs.astype(np.float32).clip(-50, 0)
    log_density = top + np.log(np.exp(terms, out=terms).sum(axis=0))
    p_value = floats(np.mean(log_density <= log_density[0]))
    return p_value, p_value


@lru_cache(maxsize=4)
def _diagonalised(
    network: Network, assumed: Assumptions, contrasts: tuple[int, ...]
) -> tuple[Array, Array, float]:
    """The SD at τ = 0 along each axis of the basis, the data along it, and their whole sum of squares.

    With a common effect the basis spans the effects alone, and the SDs are the priors', in standard errors.
    """
    arms, outcome, later = network.arms, network.outcome, np.array(contrasts)
    means, sds = floats([(prior.mean, prior.sd) for prior in assumed.effects]).T
    first, together = arms.first[arms.study[later]], arms.study[later] == arms.study[later, None]
    design = network.design[later] - network.design[first]
    gaps = outcome.estimate[later] - outcome.estimate[first] - design @ means
    sampling = np.diag(outcome.variance[later]) + together * outcome.variance[first]
    root = np.linalg.cholesky((np.eye(len(later)) + together) / 2 if arms.random else sampling)
    own = [np.linalg.cholesky(sampling)] if arms.random else []
    solved = np.linalg.solve(root, np.column_stack([gaps, *own, design * sds @ assumed.mixing]))
    left, sizes, _ = np.linalg.svd(solved[:, 1:], full_matrices=False)
    return sizes, solved[:, 0] @ left, float(solved[:, 0] @ solved[:, 0])


@lru_cache(maxsize=1)
def _replicates(contrasts: int) -> tuple[Array, Array]:
    """A level of τ's prior, and a squared normal for each contrast. A first row keeps a place for the data."""
    cube = np.pad(sobol(_REPLICATES, 1 + contrasts, np.random.default_rng(0)), ((1, 0), (0, 0)), "edge")
    return cube[:, :1], ndtri(cube[:, 1:]) ** 2
