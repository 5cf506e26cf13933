"""The simulated patients and the batched posteriors, against SciPy and against `arms`."""

import numpy as np
import pytest
from scipy import integrate, stats

import counterprior
from counterprior.distributions import Beta, Gamma, Normal
from counterprior.distributions.links import IDENTITY, LOG, LOGIT
from counterprior.distributions.parts import Parts
from counterprior.simulation.multiarm.likelihoods import Data, Kernel, kernel_of
from counterprior.simulation.multiarm.patients import Truth, poisson_quantile
from counterprior.simulation.multiarm.posteriors import posteriors


def prior(family, *parts):
    return Parts(family, *np.array(parts, dtype=float).T)


def fit_one(estimates, sizes, priors, df=None):
    columns = [
        None if each is None else np.array(each, dtype=float)[:, None] for each in (estimates, sizes, df)
    ]
    ((_, fit),) = posteriors(Kernel(*columns), priors)
    return fit


def average(function, distribution):
    return integrate.quad(lambda u: function(distribution.ppf(u)), 0, 1, epsabs=1e-7, limit=200)[0]


@pytest.mark.parametrize(
    ("family", "shapes", "events", "sizes"),
    [
        (Beta, (1, 1), (30, 45), (120, 120)),
        (Beta, (1 / 3, 1 / 3), (0, 2), (20, 25)),
        (Beta, (1, 1), (10, 950), (10, 1000)),
        (Gamma, (0.5, 1e-100), (0, 3), (10, 12)),
        (Gamma, (2, 1), (400, 38), (200, 20)),
    ],
)
def test_probabilities_are_those_of_the_conjugate_posteriors(family, shapes, events, sizes):
    a, b = shapes
    control, arm = (
        stats.beta(a + y, b + n - y) if family is Beta else stats.gamma(a + y, scale=1 / (b + n))
        for y, n in zip(events, sizes, strict=True)
    )
    fit = fit_one(np.divide(events, sizes), sizes, [prior(family, (1, a, b))] * 2)
    np.testing.assert_allclose(fit.means[:, 0], [control.mean(), arm.mean()], rtol=1e-4)
    own = LOGIT if family is Beta else LOG
    for threshold, link, error in (
        (0, IDENTITY, 1e-5),
        (0.3, own, 1e-5),
        (0.04, IDENTITY, 1e-3),
        (-0.04, IDENTITY, 1e-3),
        (0.02, LOG, 1e-3),
    ):
        expected = average(lambda x, link=link, by=threshold: arm.sf(link.shift(x, by)), control)
        assert fit.exceeds(0, threshold, link)[1, 0] == pytest.approx(expected, abs=error)


def test_a_mixture_in_conflict_keeps_both_peaks():
    mixed = prior(Normal, (0.9, 0, 0.05), (0.1, 0, 3))
    fit = fit_one([1, 0.8], [9, 9], [mixed, prior(Normal, (1, 0, 1e100))])
    weights = mixed.weights * stats.norm.pdf(1, 0, np.hypot(mixed.second, 1 / 3))
    variances = 1 / (9 + mixed.second**-2)
    expected = weights @ stats.norm.sf(0, 0.8 - 9 * variances, np.sqrt(variances + 1 / 9)) / weights.sum()
    assert fit.exceeds(0, 0, IDENTITY)[1, 0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("df", "se"), [(2, 0.5), (5, 0.5), (60, 0.5), (2, 0.002), (30, 300)])
def test_an_estimated_spread_gives_t_posteriors(df, se):
    fit = fit_one([0, 2], [1, se**-2], [prior(Normal, (1, 0, 1e100))] * 2, [df, df])
    expected = average(stats.t(df, 2, se).sf, stats.t(df))
    assert fit.exceeds(0, 0, IDENTITY)[1, 0] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(("model", "error"), [("separate_sds", 0.002), ("normal", 0.01), ("student_t", 0.03)])
def test_the_chance_of_being_best_is_what_arms_gives_for_the_same_patients(model, error):
    arm, cost = np.repeat([0, 1, 2], 40), np.array([0, 0.1, 0.25])
    y = np.random.default_rng(1).standard_t(4, 120) - np.array([0, 0.3, 0.4])[arm]
    real = counterprior.arms(
        {"arm": np.array(list("ABC"))[arm], "y": y},
        better="lower",
        priors={"P": {"arm": "normal(0, 2)"}},
        likelihoods={"L": f"{model}()"},
        cost=dict(zip("ABC", cost.tolist(), strict=True)),
    )
    sums = np.array([np.bincount(arm, each) for each in (np.ones(120), y, y**2, y**2)])[..., None]
    kernel = kernel_of(model, {}, Data(sums, [(y[None], arm[None])]), Truth("normal", ()))
    ((_, fit),) = posteriors(kernel, [prior(Normal, (1, 0, 2))] * 3)
    expected = real.table("decision").sort_values("action").p_best
    np.testing.assert_allclose(fit.best(-1, cost, np.ones((3, 1), bool))[:, 0], expected, atol=error)


def test_counts_are_poisson_quantiles():
    rng = np.random.default_rng(0)
    ranks, means = rng.random(2000), np.exp(rng.uniform(-4, 8, 2000))
    errors = poisson_quantile(ranks, means) - stats.poisson.ppf(ranks, means)
    assert not errors[means < 200].any()
    assert np.abs(errors).max() <= 1
    assert np.mean(errors != 0) < 0.005


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (Truth("binary", (0.3,), cluster_size=8, icc=0.2), stats.betabinom(8, 1.2, 2.8)),
        (Truth("count", (1.5,), exposure=2, overdispersion=0.5), stats.nbinom(2, 0.4)),
        (Truth("normal", (1,), sd=2, df=3), stats.t(3, 1, 2 / 3**0.5)),
        (Truth("normal", (1,), cluster_size=5, icc=0.25), stats.norm(5, 10**0.5)),
    ],
)
def test_each_departure_has_its_stated_distribution(truth, expected):
    (drawn,) = truth.draw(1, 40_000, np.random.default_rng(0))
    totals, points = truth.outcomes(drawn, truth.at(0).repeat(40_000)).sum(axis=1), np.arange(-3, 9)
    np.testing.assert_allclose((totals[:, None] <= points).mean(axis=0), expected.cdf(points), atol=0.008)
