"""The likelihoods that believe a trial's design, against closed forms and brute-force quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import counterprior
from counterprior.distributions import Beta, Flat, Normal, Uniform
from counterprior.inputs.table import read_table
from counterprior.kinds.arms.reading.rows import read_observations
from counterprior.models.arms.model import ArmsModel
from counterprior.models.arms.skewed import GammaLikelihood, LogNormalLikelihood
from counterprior.models.arms.spreads import RandomClustersLikelihood, SeparateSdsLikelihood

QUICK = {"checks": {"run": False}}


def observe(**columns):
    return read_observations(read_table({name: list(values) for name, values in columns.items()}))


def difference(frame, **options):
    return counterprior.arms(frame, better="higher", **QUICK, **options).findings.rows("differences")[0]


def moments(theta, log_density):
    weights = np.exp(log_density - logsumexp(log_density))
    mean = weights @ theta
    return mean, np.sqrt(weights @ (theta - mean) ** 2)


def test_separate_sds_give_each_arm_its_own_t():
    data = observe(arm="ab", mean=[10, 13], sd=[4, 12], n=[200, 9])
    fit = ArmsModel(data, SeparateSdsLikelihood()).fit({"arm": Flat()})
    assert fit["arm[b]"].quantiles([0.025, 0.9]) == pytest.approx(
        stats.t.ppf([0.025, 0.9], 9, 13, 4), rel=1e-5
    )


def test_random_clusters_against_the_full_covariance_matrix():
    rng = np.random.default_rng(0)
    cluster = np.repeat(range(6), [2, 5, 3, 4, 4, 1])
    y = rng.normal(size=6)[cluster] + rng.normal(size=19) * np.where(cluster < 3, 1, 2)
    data = observe(arm=np.where(cluster < 3, "a", "b"), cluster=cluster, y=y)
    fit = ArmsModel(data, RandomClustersLikelihood()).fit({"arm": Normal(0, 3), "rho": Beta(2, 3)})

    theta, rhos = np.linspace(-15, 15, 601), np.arange(0.0025, 1, 0.005)
    tables = []
    for own in cluster < 3, cluster >= 3:
        same, gaps = cluster[own][:, None] == cluster[own], y[own] - theta[:, None]
        shapes = [y[own].var(ddof=1) * (rho * same + (1 - rho) * np.eye(own.sum())) for rho in rhos]
        table = [stats.multivariate_t(shape=shape, df=1).logpdf(gaps) for shape in shapes]
        tables.append(np.array(table) + stats.norm.logpdf(theta, 0, 3) + np.log(0.05))
    joint = (
        tables[1] + (logsumexp(tables[0], axis=1) + stats.beta.logpdf(rhos, 2, 3) + np.log(0.005))[:, None]
    )
    assert (fit["arm[b]"].mean, fit["arm[b]"].sd) == pytest.approx(
        moments(theta, logsumexp(joint, 0)), abs=1e-3
    )
    assert fit.log_marginal == pytest.approx(logsumexp(joint), abs=1e-3)


@pytest.mark.parametrize("zeros", [0, 5])
@pytest.mark.parametrize(
    ("likelihood", "density"),
    [
        (GammaLikelihood(), lambda y, mean, s: stats.gamma.logpdf(y, s**-2, scale=mean * s**2)),
        (
            LogNormalLikelihood(),
            lambda y, mean, s: stats.lognorm.logpdf(y, s, scale=mean * np.exp(-s * s / 2)),
        ),
    ],
    ids=["gamma", "log-normal"],
)
def test_skewed_likelihoods_against_a_grid(likelihood, density, zeros):
    positive = np.random.default_rng(1).lognormal(1, 0.7, 12)
    y = np.r_[positive, np.zeros(zeros)]
    data = observe(arm="a" * y.size + "b" * y.size, y=np.r_[y, y])
    fit = ArmsModel(data, likelihood).fit({"arm": Uniform(0, 20)})

    theta, log_s = np.arange(0.05, 20, 0.1), np.arange(-2, 1.5, 0.07)
    shares = np.arange(0.0125, 1, 0.025) if zeros else np.ones(1)
    table = density(
        positive[:, None, None, None], (theta / shares[:, None])[None], np.exp(log_s)[:, None, None]
    )
    table = table.sum(axis=0) + (stats.norm.logpdf(log_s, 0, 1.5) + np.log(0.07))[:, None, None]
    if zeros:
        table += (np.log(shares**12 * (1 - shares) ** zeros * 0.025) + stats.beta.logpdf(shares, 0.5, 0.5))[
            :, None
        ]
    table = logsumexp(table, axis=(0, 1)) + np.log(0.1 / 20)
    assert (fit["arm[a]"].mean, fit["arm[a]"].sd) == pytest.approx(moments(theta, table), rel=1e-3)
    assert fit.log_marginal == pytest.approx(2 * logsumexp(table), abs=1e-3)


@pytest.mark.parametrize("patients", [False, True])
def test_unequal_sds_agree_with_welch(patients):
    frame = pd.DataFrame({"arm": ["Placebo", "Drug"], "mean": [10, 13], "sd": [4, 12], "n": [200, 25]})
    if patients:
        scores = [stats.zscore(stats.norm.ppf((np.arange(n) + 0.5) / n), ddof=1) for n in frame.n]
        frame = pd.DataFrame(
            {"arm": frame.arm.repeat(frame.n), "y": np.r_[10 + 4 * scores[0], 13 + 12 * scores[1]]}
        )
    welch = stats.ttest_ind_from_stats(13, 12, 25, 10, 4, 200, equal_var=False, alternative="less").pvalue
    result = counterprior.arms(frame, better="higher", **QUICK)
    assert result.table("winners").query("prior == 'Vague'").p_best.to_numpy() == pytest.approx(
        welch, abs=0.005
    )
    assert difference(frame, likelihoods="normal()")["p_higher"] > 0.99


def cluster_trial(outcome, seed=2):
    rng = np.random.default_rng(seed)
    cluster = np.repeat(range(8), 50)
    level = (rng.normal(size=8) * 0.8 + 0.5 * (np.arange(8) > 3))[cluster]
    values = {
        "continuous": {"y": level + rng.normal(size=400)},
        "binary": {"y": (rng.random(400) < stats.logistic.cdf(level)).astype(int)},
        "count": {"events": rng.poisson(np.exp(level / 2)), "exposure": 1},
    }
    return pd.DataFrame(
        {"arm": np.where(cluster > 3, "New", "Control"), "cluster": cluster, **values[outcome]}
    )


@pytest.mark.parametrize("outcome", ["continuous", "binary", "count"])
@pytest.mark.parametrize("labels", ["own", "restarting", "practice"])
def test_the_primary_analysis_of_clusters_is_near_a_t_test_on_their_means(outcome, labels):
    frame = cluster_trial(outcome)
    means = frame.groupby("cluster")["events" if outcome == "count" else "y"].mean().to_numpy()
    test = stats.ttest_ind(means[4:], means[:4])
    if labels == "restarting":
        frame, test = frame.assign(cluster=frame.cluster % 4), stats.ttest_rel(means[4:], means[:4])
    found = difference(frame.rename(columns={"cluster": labels} if labels == "practice" else {}))
    assert found["p_higher"] == pytest.approx(stats.t.cdf(test.statistic, test.df), abs=0.05)
    assert found["upper"] - found["lower"] == pytest.approx(np.ptp(test.confidence_interval()), rel=0.3)


def test_arms_that_share_sites_are_compared_within_them():
    rng = np.random.default_rng(3)
    site = np.repeat(range(6), 60)
    drug = rng.random(360) < np.linspace(0.2, 0.8, 6)[site]  # the drug is commoner where outcomes are worse
    y = 0.3 * drug - 2 * site + rng.normal(size=360)
    design = np.column_stack([drug, site[:, None] == np.arange(6)]).astype(float)
    effects, squares = np.linalg.lstsq(design, y, rcond=None)[:2]
    se = np.sqrt(squares[0] / 353 * np.linalg.inv(design.T @ design)[0, 0])
    found = difference(pd.DataFrame({"arm": np.where(drug, "Drug", "Placebo"), "cluster": site, "y": y}))
    assert found["median"] == pytest.approx(effects[0], abs=0.1 * se)
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.967 * se, rel=0.03)


def test_simpsons_paradox_does_not_reverse_sites():
    """Charig and others, BMJ 1986;292:879: surgery does better for small stones and for large, but worse overall."""
    frame = pd.DataFrame(
        {
            "arm": ["Open", "Control"] * 2,
            "cluster": list("SSLL"),
            "events": [81, 234, 192, 55],
            "n": [87, 270, 263, 80],
        }
    )
    assert difference(frame)["median"] == pytest.approx(0.054, abs=0.015)  # Mantel and Haenszel's difference


def test_pairs_give_the_paired_t_test():
    rng = np.random.default_rng(4)
    y = rng.normal(0, 3, 30) + rng.normal([[0], [0.4]], 1, (2, 30))
    frame = pd.DataFrame({"arm": np.repeat(["Placebo", "Drug"], 30), "id": [*range(30)] * 2, "y": y.ravel()})
    found, exact = difference(frame, columns={"cluster": "id"}), stats.ttest_rel(y[1], y[0])
    assert (found["lower"], found["upper"]) == pytest.approx(exact.confidence_interval(), abs=0.03)


@pytest.mark.parametrize("zeros", [0, 0.3])
def test_every_default_likelihood_of_a_skewed_outcome_estimates_the_mean(zeros):
    rng = np.random.default_rng(5)
    scores = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    y = np.exp(np.r_[2 + 0.5 * scores, 1.7 + 1.3 * scores]) * (
        rng.random(400) >= zeros
    )  # lower median, higher mean
    frame = pd.DataFrame({"arm": np.repeat(["Usual care", "New"], 200), "y": y})
    result = counterprior.arms(frame, better="lower", **QUICK)
    assert result.table("likelihoods").likelihood.tolist() == ["Normal", "Gamma", "Log-normal"]
    assert set(result.table("winners").winner) == {"Usual care"}
    found = result.table("posterior").query("quantity == 'arm[New]'")
    assert found["median"].to_numpy() == pytest.approx(y[200:].mean(), rel=0.1)
    assert result.table("fit").observations.nunique() == (2 if zeros else 1)


@pytest.mark.parametrize(
    "columns",
    [
        {"events": [0, 0], "n": [600, 12]},
        {"events": [600, 12], "n": [600, 12]},
        {"events": [0, 0], "exposure": [90, 2]},
    ],
)
def test_with_no_events_or_only_events_the_prior_decides(columns):
    result = counterprior.arms({"arm": ["Placebo", "Drug"], **columns}, better="higher")
    summary = " ".join(result.summary)
    assert "no winner" in result.summary[0] and "the prior decides" in result.summary[0]
    assert "best action" not in summary and "the data decide" not in summary
    assert result.table("winners").p_best[0] == pytest.approx(0.5, abs=1e-3)
    assert result.findings.rows("decision_verdict", verdict="not established", winner=None)


@pytest.mark.parametrize("size", ["n", "exposure"])
@pytest.mark.parametrize("events", [1, 3, 8])
def test_equal_rates_in_unequal_arms_favour_neither(events, size):
    frame = {"arm": ["Placebo", "Drug"], "events": [100 * events, events], size: [1000, 10]}
    assert difference(frame)["p_higher"] == pytest.approx(0.5, abs=0.015)


SCORES = stats.norm.ppf((np.arange(150) + 0.5) / 150)


@pytest.mark.parametrize(
    ("y", "others"),
    [
        (np.r_[120 + 10 * SCORES[:-3], 190, 200, 220], ["Student-t"]),
        (np.exp(SCORES) - 1, []),
        (100 - 10 * np.exp(SCORES / 1.5), []),
        (stats.gamma.ppf(stats.norm.cdf(SCORES), 0.5), ["Gamma"]),
    ],
    ids=["outliers", "skewed through zero", "skewed downwards", "not log-normal"],
)
def test_a_default_likelihood_that_would_miss_the_mean_is_left_out(y, others):
    frame = {"arm": np.repeat(["Placebo", "Drug"], 150), "y": np.r_[y, y]}
    assert counterprior.arms(frame, **QUICK).table("likelihoods").likelihood.tolist() == ["Normal", *others]
