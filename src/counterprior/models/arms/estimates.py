"""Quick estimates that use no prior. They start the quadrature, and are what a prior is checked against."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from counterprior.models.arms.likelihoods import ArmLikelihood, DesignEffectLikelihood, StudentTLikelihood
from counterprior.models.arms.observations import Observations
from counterprior.models.arms.sites import SharedClustersLikelihood, site_table
from counterprior.numerics.arrays import Array, floats


@dataclass(frozen=True)
class Estimates:
    """For each arm, its average and its effective size: the patients or exposure, less what clustering costs.

    `nuisance` and its standard error are on the log scale, or the logit scale for a correlation. `sd` is
    that of one effective patient's continuous outcome.
    """

    averages: Array
    effective_sizes: Array
    nuisance: float = 0.0
    nuisance_se: float = 1.0
    sd: float = 1.0


def rough_estimates(data: Observations, likelihood: ArmLikelihood, known: float | None) -> Estimates:
    """`known` is the value of the nuisance parameter, if that is fixed."""
    if isinstance(likelihood, SharedClustersLikelihood):
        return _within_clusters(data, known or 0.0)
    if data.outcome == "continuous" and likelihood.nuisance(data.outcome) != "sigma":
        return _with_own_sds(data, known, clustered=likelihood.nuisance(data.outcome) == "rho")
    estimates = _estimates(data, likelihood)
    if data.outcome == "continuous":
        return replace(estimates, sd=known or math.exp(estimates.nuisance))
    return estimates


def _with_own_sds(data: Observations, known: float | None, *, clustered: bool) -> Estimates:
    rho = known or 0.0
    if clustered and known is None:
        rho = min(max(data.intracluster_correlation(), 0.01), 0.99) if data.clustered else 0.5
    sizes = floats([rows.size.sum() / (1 + (rows.cluster_size - 1) * rho) for rows in data.by_arm])
    start = logit(min(max(rho, 0.01), 0.99))
    return Estimates(data.averages, sizes * (data.pooled_sd / data.sds) ** 2, start, sd=data.pooled_sd)


def _within_clusters(data: Observations, rho: float) -> Estimates:
    table, averages, sizes = site_table(data), data.averages.copy(), np.zeros(len(data.arms))
    found, present = table.at(min(rho, 0.99)), list(table.places)
    averages[present] = found.means
    if data.outcome == "continuous":
        sizes[present] = data.pooled_sd**2 / found.variances
        return Estimates(averages, sizes, logit(0.01), sd=data.pooled_sd)
    sizes[present] = table.unit_variances / found.variances
    return Estimates(np.clip(averages, 0, 1 if data.outcome == "binary" else None), sizes, logit(0.01))


def _estimates(data: Observations, likelihood: ArmLikelihood) -> Estimates:
    sizes = floats([rows.size.sum() for rows in data.by_arm])
    if isinstance(likelihood, DesignEffectLikelihood):
        sizes = sizes / [likelihood.design_effect(rows) for rows in data.by_arm]
    if data.outcome != "continuous":
        return (
            _by_moments(data, sizes) if likelihood.nuisance(data.outcome) else Estimates(data.averages, sizes)
        )
    degrees = max(data.rows.size.sum() - len(data.arms), 1)
    if not isinstance(likelihood, StudentTLikelihood):
        return Estimates(data.averages, sizes, math.log(data.pooled_sd or 1.0), 1 / math.sqrt(2 * degrees))
    df = likelihood.df
    centres, scale = _by_reweighting(data, df)
    # From the Fisher information of a Student-t's location and log scale.
    return Estimates(
        centres, sizes * (df + 1) / (df + 3), math.log(scale), math.sqrt((df + 3) / (2 * df * degrees))
    )


def _by_reweighting(data: Observations, df: float) -> tuple[Array, float]:
    """A few steps of the EM algorithm for a Student-t, from the medians."""
    rows, scale = data.rows, 1.3 * data.typical_deviation or data.pooled_sd or 1.0
    centres = data.medians
    for _ in range(8):
        squares = (rows.y - centres[rows.arm]) ** 2
        weights = 1 / (df + squares / scale**2)
        totals = np.bincount(rows.arm, weights, len(centres))
        centres = np.bincount(rows.arm, weights * rows.y, len(centres)) / np.maximum(totals, 1e-300)
        scale = math.sqrt(weights @ squares / weights.sum()) or scale
    return centres, scale


def _by_moments(data: Observations, sizes: Array) -> Estimates:
    """ρ or k from the variance in excess of the binomial's or Poisson's, which is taken to be at least a tenth."""
    binary, rows = data.outcome == "binary", data.modelled
    expected = rows.size * data.averages[rows.arm]
    variance = expected * (1 - data.averages[rows.arm] if binary else 1)
    excess = max(np.sum((rows.y - expected) ** 2 - variance), 0.1 * variance.sum()) + 1e-3
    dispersion = 1 + excess / (variance.sum() + 1e-2)
    if binary:
        nuisance = logit(min(excess / (variance @ (rows.size - 1) + 1e-2), 0.9))
    else:
        nuisance = math.log((expected @ expected + 1e-3) / excess)
    se = 1.5 * math.sqrt(2 / len(rows)) * dispersion / (dispersion - 1)
    return Estimates(data.averages, sizes / dispersion, nuisance, se)
