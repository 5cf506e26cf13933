"""The likelihoods that a multi-arm trial gets when none are given. The first believes the trial's design."""

import math
from collections.abc import Collection

import numpy as np

from counterprior.analysis.spec import LikelihoodSpec
from counterprior.errors import InputError
from counterprior.models.arms.likelihoods import ArmLikelihood, StudentTLikelihood
from counterprior.models.arms.observations import Observations
from counterprior.models.arms.sites import site_table
from counterprior.models.arms.skewed import GammaLikelihood, LogNormalLikelihood

_SIGNIFICANT = 0.05
_SKEWED = 0.5
# Coefficients of variation: zero is near enough to skew an outcome, or so near that it must.
_NEAR_ZERO, _PRESSED_TO_ZERO = 0.4, 0.8
DESIGN_EFFECT = "Design effect (approximation)"

# Why each likelihood is plausible, for one that the user gave no reason for.
REASONS = {
    "normal": "Patients vary about their arm's mean, with one SD and no extreme values",
    "separate_sds": "Patients vary about their arm's mean, and each arm has its own SD",
    "random_clusters": "Each cluster has its own level, so patients in one cluster are alike",
    "shared_clusters": "Each cluster has its own level, and the arms are compared within clusters",
    "gamma": "The outcome is skewed and never negative, and its extremes count in the mean",
    "log_normal": "The outcome is skewed with a long tail, which counts in the mean",
    "student_t": "A few patients may have extreme values, which should not set an arm's mean",
    "binomial": "Patients respond independently, with one risk in each arm",
    "beta_binomial": "The risk differs between clusters, so patients in one cluster are alike",
    "design_effect": "The usual quick allowance for clustering, at a fixed correlation. It is an approximation",
    "poisson": "Events come at one steady rate in each arm",
    "negative_binomial": "Some patients or clusters are more prone to events than others",
    "large_sample": "The usual large-sample approximation for counts",
}


def default_likelihoods(
    data: Observations, stated: Collection[str], notes: list[str]
) -> dict[str, LikelihoodSpec]:
    """`stated` are the parameters that the user put priors on. `notes` gains the reason for any that is left out."""
    if compared_within_clusters(data):
        chosen = _within_clusters(data)
    elif data.cluster_column and (data.outcome == "count" or data.rows.cluster_size > 1):
        chosen = _between_clusters(data, stated)
    elif data.outcome == "count":
        chosen = _counts(data)
    elif data.outcome == "binary":
        chosen = {"Binomial": "binomial()"}
        if data.clustered:
            chosen |= {"Beta-binomial": "beta_binomial()", DESIGN_EFFECT: _design_effect(data)}
    else:
        # A prior on the one σ says that the arms share it.
        chosen = (
            {"Normal": "normal()", "Separate SDs": "separate_sds()"}
            if "sigma" in stated
            else {"Normal": "separate_sds()"}
        )
        if np.all(data.rows.size == 1):
            chosen |= _other_shapes(data, notes)
        elif data.clustered and not data.stages:
            chosen["Random clusters"] = "random_clusters()"
    return {
        name: LikelihoodSpec(model=text, source=REASONS[text.partition("(")[0]])
        for name, text in chosen.items()
    }


def compared_within_clusters(data: Observations) -> bool:
    return data.cluster_column and data.share_in_shared_clusters >= 0.5


def _counts(data: Observations) -> dict[str, str]:
    """Patients and clusters differ in rate. An arm's totals cannot show that, nor can first events alone."""
    rows, steady, varying = data.rows, {"Poisson": "poisson()"}, {"Negative binomial": "negative_binomial()"}
    if len(rows) <= len(data.arms):
        return steady
    totals = np.unique(rows.stage * len(data.arms) + rows.arm).size == len(rows)
    return steady | varying if totals or rows.y.max() <= 1 else varying | steady


def _within_clusters(data: Observations) -> dict[str, str]:
    """Differences that vary between clusters also show up clusters that only share their labels between arms."""
    varying = {"Within clusters, varying effect": "shared_clusters()"}
    if site_table(data).interaction_p < _SIGNIFICANT:
        return varying
    common = {"Within clusters": "shared_clusters(rho=0)"}
    return common | varying if data.outcome == "count" or data.rows.cluster_size > 1 else common


def _between_clusters(data: Observations, stated: Collection[str]) -> dict[str, str]:
    if data.outcome == "count":
        return {"Negative binomial": "negative_binomial()"}
    if data.outcome == "continuous":
        chosen = {"Random clusters": "random_clusters()"}
    else:
        chosen = {
            "Beta-binomial": "beta_binomial()" if "rho" in stated else "beta_binomial(rho=beta(0.5, 2))"
        }
    varies = data.outcome == "binary" or data.pooled_sd > 0
    return chosen | ({DESIGN_EFFECT: _design_effect(data)} if data.clustered and varies else {})


def _other_shapes(data: Observations, notes: list[str]) -> dict[str, str]:
    """Likelihoods for patients' values that doubt the normal's shape, but estimate the same means."""
    if data.pooled_sd == 0:
        return {}
    if not _skewed_and_positive(data):
        if objection := _objection(StudentTLikelihood(), data) or _lopsided(data) or _unequal_spreads(data):
            notes.append(f"The Student-t likelihood was left out: {objection}")
            return {}
        return {"Student-t": "student_t(df=4)"}
    if _objection(GammaLikelihood(), data):
        return {}
    errors = [
        abs(LogNormalLikelihood().implied_mean(rows) - mean) / (sd / math.sqrt(len(rows)))
        for rows, mean, sd in zip(data.by_arm, data.averages, data.sds, strict=True)
        if len(rows)
    ]
    # Unlike the gamma, a log-normal of the wrong shape misses the mean however large the trial.
    return {"Gamma": "gamma()"} | ({"Log-normal": "log_normal()"} if max(errors) < 1 else {})


def _skewed_and_positive(data: Observations) -> bool:
    """Whether values of zero or more have a long upper tail, and not just a few outliers far from zero."""
    rows = data.rows
    if rows.y.min() < 0:
        return False
    cubes = ((rows.y - data.averages[rows.arm]) / data.sds[rows.arm]) ** 3
    groups = [(cubes, 1.645), *((cubes[rows.arm == arm], 2.576) for arm in np.unique(rows.arm))]
    skewed = any(each.mean() > max(_SKEWED, z * math.sqrt(6 / (each.size + 6))) for each, z in groups)
    variation = max(sd / mean for sd, mean in zip(data.sds, data.averages, strict=True) if mean > 0)
    if skewed:
        return bool(variation > _NEAR_ZERO or _lopsided(data))
    return bool(variation > _PRESSED_TO_ZERO and cubes.mean() > _SKEWED)


def _lopsided(data: Observations) -> str | None:
    """By the octiles, which a few extreme values leave alone. The steps of a coarse scale are allowed for."""
    for rows in filter(len, data.by_arm):
        lower, middle, upper = np.quantile(rows.y, [0.125, 0.5, 0.875])
        steps = np.diff(np.unique(rows.y))
        excess = abs(upper + lower - 2 * middle) - (steps.min() if steps.size else 0)
        if excess > (upper - lower) * max(0.15, 3 / math.sqrt(len(rows))):
            return "it is symmetric and the outcome is skewed, so it would not estimate the means."
    return None


def _unequal_spreads(data: Observations) -> str | None:
    """By the median distance from the median, which a few extreme values leave alone."""
    spreads = sorted(
        (np.median(np.abs(rows.y - median)), len(rows))
        for rows, median in zip(data.by_arm, data.medians, strict=True)
        if len(rows)
    )
    (least, few), (most, many) = spreads[0], spreads[-1]
    if least > 0 and math.log(most / least) > max(math.log(1.5), 3.5 * math.sqrt(1 / few + 1 / many)):
        return "it gives every arm one spread, and these arms differ in theirs."
    return None


def _objection(likelihood: ArmLikelihood, data: Observations) -> str | None:
    try:
        likelihood.require_suitable(data)
    except InputError as error:
        return str(error)
    return None


def _design_effect(data: Observations) -> str:
    return f"design_effect(rho={data.intracluster_correlation():.2g})"
