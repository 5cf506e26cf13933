"""Box's prior predictive p-value for a whole network, on the normal approximation to its contrasts.

The contrasts have covariance A + τ²B, where A holds their sampling error and the priors of the effects.
In the basis that makes both diagonal they are independent given τ, so their density is a short sum.
"""

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from counterprior.distributions import Normal
from counterprior.errors import NotAvailable
from counterprior.models.base import Statistic
from counterprior.models.network.problem import Assumptions, Network
from counterprior.numerics.arrays import Array, floats, log_sum_exp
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
    means, sds = floats([(prior.mean, prior.sd) for prior in assumed.effects]).T
    if not np.isfinite(sds).all():
        raise NotAvailable("It is computed only when every prior on an effect has an SD.")
    arms, outcome = network.arms, network.outcome
    later = np.delete(np.arange(len(arms.study)), arms.first)
    later = later[floats(assumed.powers)[arms.study[later]] > 0]
    if not len(later):
        raise NotAvailable("No study has data that could contradict the prior.")
    if len(later) > _MOST_CONTRASTS:
        raise NotAvailable(f"It is computed for at most {_MOST_CONTRASTS:,} contrasts.")
    first, together = arms.first[arms.study[later]], arms.study[later] == arms.study[later, None]
    design = network.design[later] - network.design[first]
    gaps = outcome.estimate[later] - outcome.estimate[first] - design @ means
    sampling = np.diag(outcome.variance[later]) + together * outcome.variance[first]
    root = np.linalg.cholesky(sampling if assumed.tau is None else (np.eye(len(later)) + together) / 2)
    gaps, spread = np.linalg.solve(root, gaps), np.linalg.solve(root, design * sds @ assumed.mixing)
    if assumed.tau is None:
        left, sizes, _ = np.linalg.svd(spread, full_matrices=False)
        seen = sizes > 1e-10 * sizes[0]
        along = (gaps @ left)[seen]
        sufficient = np.sum(along**2 / (1 + sizes[seen] ** 2))
        return chdtrc(len(along), sufficient), chdtrc(len(gaps), sufficient + gaps @ gaps - along @ along)
    factor = np.column_stack([np.linalg.solve(root, np.linalg.cholesky(sampling)), spread])
    left, sizes, _ = np.linalg.svd(factor, full_matrices=False)
    scores, weights = normal_scores(161, 6.0)
    variances = sizes**2 + assumed.tau.quantiles(ndtr(scores))[:, None] ** 2
    cube = sobol(_REPLICATES, 1 + len(sizes), np.random.default_rng(0))
    simulated = ndtri(cube[:, 1:]) ** 2 * (sizes**2 + assumed.tau.quantile(cube[:, :1]) ** 2)
    squares = np.concatenate([[(gaps @ left) ** 2], simulated])
    log_density = log_sum_exp(
        np.log(weights) - (squares @ (1 / variances).T + np.log(variances).sum(axis=1)) / 2, axis=1
    )
    p_value = floats(np.mean(log_density <= log_density[0]))
    return p_value, p_value
