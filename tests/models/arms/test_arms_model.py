"""The arms quadrature against closed forms and plain grids, where it is hardest."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from counterprior.distributions import (
    Beta,
    Flat,
    Gamma,
    HalfCauchy,
    HalfNormal,
    Jeffreys,
    LogNormal,
    Mixture,
    Normal,
    StudentT,
    Uniform,
)
from counterprior.errors import InputError
from counterprior.inputs.table import read_table
from counterprior.kinds.arms.reading.rows import read_observations
from counterprior.models.arms import likelihoods as forms
from counterprior.models.arms.model import ArmsModel
from counterprior.models.arms.sums import condense, rising_factorials


def observe(**columns):
    return read_observations(read_table({name: list(values) for name, values in columns.items()}))


def on_a_grid(data, log_density, prior, nuisance_prior, theta, nuisance):
    """Each arm's mean and SD, and the log marginal likelihood, by the trapezium rule."""
    steps = np.log(np.gradient(theta)) + prior.log_pdf(theta)
    tables = [
        np.array(
            [log_density(rows.y[:, None], rows.size[:, None], theta, each).sum(axis=0) for each in nuisance]
        )
        + steps
        for rows in data.by_arm
    ]
    masses = [logsumexp(table, axis=1) for table in tables]
    outer = sum(masses) + nuisance_prior.log_pdf(nuisance) + np.log(nuisance * np.gradient(np.log(nuisance)))
    weights = [
        np.exp(table + (outer - mass - logsumexp(outer))[:, None]).sum(axis=0)
        for table, mass in zip(tables, masses, strict=True)
    ]
    means = np.array([each @ theta for each in weights])
    return means, np.sqrt([each @ theta**2 for each in weights] - means**2), logsumexp(outer)


def assert_agrees(fit, expected):
    means, sds, log_marginal = expected
    found = fit.marginals(fit.arms)
    assert fit.accuracy.reliable
    assert (found.mean - means) / sds == pytest.approx(0, abs=1e-3)
    assert found.sd == pytest.approx(sds, rel=1e-3)
    assert fit.log_marginal == pytest.approx(log_marginal, abs=1e-3)


def student(y, _, theta, sigma):
    return stats.t.logpdf(y, 2, theta, sigma)


def test_normal_with_reference_priors_is_students_t():
    y = np.random.default_rng(0).normal(1e6, 2, 7)
    data = observe(arm="aaabbbc", y=y)
    fit = ArmsModel(data, forms.NormalLikelihood()).fit({"arm": Flat(), "sigma": Jeffreys()})
    scale = np.sqrt((np.var(y[:3]) + np.var(y[3:6])) * 3 / 4)
    exact = stats.t(4, y[6], scale)
    x = exact.ppf([0.001, 0.2, 0.975])
    assert fit["arm[c]"].cdf(x) == pytest.approx([0.001, 0.2, 0.975], abs=1e-5)
    assert fit["arm[c]"].pdf(x) == pytest.approx(exact.pdf(x), rel=1e-3)
    assert fit["arm[c]"].sd == pytest.approx(exact.std(), rel=1e-3)
    assert fit.log_marginal is None


@pytest.mark.parametrize("far", [1, 4])
def test_both_modes_of_a_student_t_are_found(far):
    rng = np.random.default_rng(far)
    data = observe(
        arm="a" * 30 + "bb" * far,
        y=rng.normal(size=30 + 2 * far) + np.r_[np.zeros(30 + far), np.full(far, 60)],
    )
    priors = {"arm": Normal(0, 100), "sigma": HalfNormal(10)}
    fit = ArmsModel(data, forms.StudentTLikelihood(2)).fit(priors)
    assert_agrees(
        fit, on_a_grid(data, student, *priors.values(), np.linspace(-40, 100, 1401), np.geomspace(0.2, 4, 25))
    )
    assert 0.02 < fit["arm[b]"].cdf(30) < 0.98
    draws = fit.draws(8192, rng)["arm[b]"]
    assert np.mean(draws < 30) == pytest.approx(fit["arm[b]"].cdf(30), abs=2e-3)


@pytest.mark.parametrize(
    "prior",
    [Mixture([0.1, 0.9], [Normal(2.31, 0.001), Normal(0, 10)]), Normal(50, 1), StudentT(3, 40, 0.01)],
    ids=format,
)
def test_a_refit_finds_a_prior_that_lies_between_or_beyond_the_old_nodes(prior):
    data = observe(arm="a" * 8 + "b", y=np.random.default_rng(1).normal(3, 2, 9))
    model = ArmsModel(data, forms.StudentTLikelihood(2))
    model.fit({"arm": Normal(0, 10), "sigma": HalfNormal(10)})
    near = [centre + 0.001 * np.sinh(np.linspace(-8, 8, 400)) for centre in (2.31, 40)]
    theta = np.unique(np.concatenate([np.linspace(-50, 70, 1500), *near]))
    expected = on_a_grid(data, student, prior, HalfNormal(10), theta, np.geomspace(0.1, 90, 50))
    assert_agrees(model.fit({"arm": prior, "sigma": HalfNormal(10)}), expected)


def test_beta_binomial_with_large_clusters_and_an_arm_without_events():
    data = observe(arm="aaabbb", events=[0, 0, 0, 40, 95, 61], n=[5, 50, 20, 150, 200, 90])
    priors = {"arm": Beta(2, 2), "rho": Beta(2, 6)}

    def beta_binomial(y, n, theta, rho):
        return stats.betabinom.logpmf(y, n, theta * (1 / rho - 1), (1 - theta) * (1 / rho - 1))

    expected = on_a_grid(
        data, beta_binomial, *priors.values(), np.linspace(0, 1, 801)[1:-1], np.geomspace(1e-4, 0.98, 90)
    )
    assert_agrees(ArmsModel(data, forms.BetaBinomialLikelihood()).fit(priors), expected)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.5, 0.5), (0.01, 0.01), (300, 100)])
def test_no_events_and_all_events_are_conjugate(a, b):
    fit = ArmsModel(observe(arm="ab", events=[0, 1], n=[50, 1]), forms.BinomialLikelihood()).fit(
        {"arm": Beta(a, b)}
    )
    for name, exact in ("arm[a]", stats.beta(a, b + 50)), ("arm[b]", stats.beta(a + 1, b)):
        assert (fit[name].mean, fit[name].sd) == pytest.approx((exact.mean(), exact.std()), rel=1e-5)
    assert fit.log_marginal == pytest.approx(stats.betabinom.logpmf([0, 1], [50, 1], a, b).sum(), abs=1e-6)


def test_a_gamma_prior_that_lies_mostly_below_the_smallest_float():
    model = ArmsModel(observe(arm="ab", events=[0, 9], exposure=[20, 20]), forms.PoissonLikelihood())
    fit = model.fit({"arm": Gamma(0.001, 0.001)})
    assert fit["arm[a]"].mean == pytest.approx(0.001 / 20.001, rel=1e-5)
    with pytest.raises(InputError, match=r'improper.*"arm\[a\]"'):
        model.fit({"arm": Gamma(0, 0)})


def test_powers_apply_to_the_terms_that_they_name():
    model = ArmsModel(observe(arm="ab", events=[6, 9], n=[20, 20]), forms.BinomialLikelihood())
    fit = model.fit({"arm": Beta(3, 7)}, prior_power=0.5, likelihood_power={"arm[a]": 2})
    assert fit.marginals(fit.arms).mean == pytest.approx([14 / 46, 11 / 26])


def test_an_infinite_mean_is_reported_as_infinite():
    data = observe(arm="ab" * 10, events=np.random.default_rng(0).poisson(2, 20), exposure=[1] * 20)
    model = ArmsModel(data, forms.NegativeBinomialLikelihood())
    assert model.fit({"arm": Gamma(1, 1), "k": HalfCauchy(1)})["k"].mean == np.inf
    assert np.isfinite(model.fit({"arm": Gamma(1, 1), "k": LogNormal(0, 1)})["k"].sd)


def test_a_known_sd_and_a_bounded_prior_give_a_truncated_normal():
    model = ArmsModel(
        observe(arm="ab", mean=[3, 1], sd=[2, 2], n=[16, 16]), forms.NormalLikelihood(), known=2
    )
    found, exact = model.fit({"arm": Uniform(0, 2)})["arm[a]"], stats.truncnorm(-6, -2, 3, 0.5)
    assert (found.mean, found.quantile(0.1)) == pytest.approx((exact.mean(), exact.ppf(0.1)), abs=1e-6)


def test_patients_and_their_summaries_give_one_posterior():
    y, priors = np.random.default_rng(2).normal(size=(2, 6)), {"arm": Normal(0, 1), "sigma": HalfNormal(2)}
    tables = (
        observe(arm="a" * 6 + "b" * 6, y=y.ravel()),
        observe(arm="ab", mean=y.mean(axis=1), sd=y.std(axis=1, ddof=1), n=[6, 6]),
    )
    patients, summaries = (ArmsModel(data, forms.NormalLikelihood()).fit(priors) for data in tables)
    assert summaries["arm[a]"].sd == pytest.approx(patients["arm[a]"].sd, rel=1e-6)
    assert summaries.log_marginal == pytest.approx(patients.log_marginal, abs=1e-6)


def test_patients_in_clusters_are_summed():
    events, n = [1, 4, 0, 3], [4, 5, 3, 3]
    y = np.concatenate([np.arange(size) < count for count, size in zip(events, n, strict=True)]).astype(int)
    tables = (
        observe(arm=np.repeat(list("aabb"), n), cluster=np.repeat(range(4), n), y=y),
        observe(arm="aabb", events=events, n=n),
    )
    patients, clusters = (
        ArmsModel(data, forms.BetaBinomialLikelihood()).fit({"arm": Beta(1, 1), "rho": Beta(1, 4)})
        for data in tables
    )
    assert patients["arm[b]"].mean == pytest.approx(clusters["arm[b]"].mean)
    assert clusters.log_marginal - patients.log_marginal == pytest.approx(np.log(4 * 5))


def test_condensing_many_patients_keeps_their_likelihood():
    y = np.random.default_rng(3).standard_t(3, 50_000)
    points, weights = condense(y, np.ones(y.size), 1 / 40)
    assert points.size < y.size / 20
    assert weights @ stats.t.logpdf(points, 3, 0.1) == pytest.approx(
        stats.t.logpdf(y, 3, 0.1).sum(), abs=1e-4
    )


def test_rising_factorials_keep_their_digits_at_a_huge_base():
    assert rising_factorials(np.array([0, 3, 100]))(np.array([1e30])) == pytest.approx(
        103 * np.log(1e30), rel=1e-13
    )


@pytest.mark.parametrize(
    ("form", "size", "nuisance", "variance"),
    [
        (forms.BetaBinomialLikelihood(), "n", {"rho": 0.25}, 20 * 0.3 * 0.7 * (1 + 19 * 0.25)),
        (forms.NegativeBinomialLikelihood(), "exposure", {"k": 2}, 6 + 6**2 / 2),
    ],
)
def test_simulated_events_have_the_stated_moments(form, size, nuisance, variance):
    model = ArmsModel(observe(arm="aabb", events=[1, 2, 3, 4], **{size: [20] * 4}), form)
    draws = {
        name: np.full(20_000, value) for name, value in {"arm[a]": 0.3, "arm[b]": 0.3, **nuisance}.items()
    }
    events = 20 * model.simulate(draws, np.random.default_rng(4))
    assert (events.mean(), events.var()) == pytest.approx((6, variance), rel=0.03)
