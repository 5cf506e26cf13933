"""The general engine against closed forms and dense grids."""

import numpy as np
import pytest
from scipy import special, stats

from counterprior.checks import check
from counterprior.distributions import (
    Beta,
    Flat,
    Gamma,
    HalfCauchy,
    HalfNormal,
    LogNormal,
    Mixture,
    Normal,
    StudentT,
    Uniform,
)
from counterprior.errors import InputError
from counterprior.inference import nuts
from counterprior.models.general import GeneralModel, Parameter, columns

SCHOOLS, ERRORS = (
    np.array([28, 8, -3, 7, -1, 1, 18, 12.0]),
    np.array([15, 10, 16, 11, 9, 11, 10, 18.0]),
)  # Rubin 1981


def estimate(value=1.0, se=0.5, **more):
    return GeneralModel([Parameter("x")], lambda draws: stats.norm.logpdf(value, draws["x"], se), **more)


def agrees(fit, name, grid, log_density):
    weights = special.softmax(log_density)
    mean = np.sum(weights * grid)
    sd = np.sqrt(np.sum(weights * (grid - mean) ** 2))
    assert fit.accuracy.reliable, fit.accuracy
    assert fit[name].mean == pytest.approx(mean, abs=0.03 * sd)
    assert fit[name].sd == pytest.approx(sd, rel=0.03)


def schools():
    names = [f"u[{j}]" for j in range(8)]
    return GeneralModel(
        [Parameter("mu"), Parameter("tau", 0), *(Parameter(name, sd="tau") for name in names)],
        lambda draws: stats.norm.logpdf(SCHOOLS, draws["mu"][:, None] + columns(draws, names), ERRORS).sum(
            axis=1
        ),
    )


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_correlated_normal_posterior_and_its_marginal_likelihood_in_any_units(unit):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(40, 14)) + 3 * rng.normal(size=(40, 1))) * unit
    y, names = rng.normal(size=40), [f"b[{j}]" for j in range(14)]
    model = GeneralModel(
        [Parameter(name) for name in names],
        lambda d: stats.norm.logpdf(y, columns(d, names) @ x.T).sum(axis=1),
    )
    fit = model.fit({"b": Normal(0, 2 / unit)})
    covariance = np.linalg.inv(x.T @ x + np.eye(14) * unit**2 / 4)
    sds = np.sqrt(np.diag(covariance))
    assert (fit.marginals(names).mean - covariance @ x.T @ y) / sds == pytest.approx(0, abs=0.03)
    assert fit.marginals(names).sd == pytest.approx(sds, rel=0.03)
    exact = stats.multivariate_normal.logpdf(y, cov=np.eye(40) + x @ x.T * 4 / unit**2)
    assert fit.log_marginal == pytest.approx(exact, abs=0.02)


def test_one_model_is_right_under_every_prior_in_turn():
    model, grid = estimate(), np.linspace(-10, 40, 200_001)
    for prior in [
        Normal(5, 0.1),
        Mixture([0.9, 0.1], [Normal(5, 0.1), Normal(0, 3)]),
        Mixture([0.5, 0.5], [Normal(0, 0.01), Normal(0, 3)]),
        StudentT(3, 3, 0.05),
        StudentT(1, 0, 2.5),
        Uniform(0, 0.5),
        Uniform(0, 2),
        HalfNormal(1),
        Normal(30, 0.2),
        Flat(),
    ]:
        fit, density = model.fit({"x": prior}), prior.log_pdf(grid) + stats.norm.logpdf(1, grid, 0.5)
        agrees(fit, "x", grid, density)
        if prior.proper:
            assert fit.log_marginal == pytest.approx(
                special.logsumexp(density) + np.log(50 / 200_000), abs=0.03
            )
        else:
            assert fit.log_marginal is None


@pytest.mark.parametrize("prior", [HalfNormal(5), HalfCauchy(5), Uniform(0, 30)])
def test_a_scale_that_is_a_parameter(prior):
    mu, tau = np.meshgrid(np.linspace(-30, 40, 141), np.arange(0.025, 90, 0.05))
    density = stats.norm.logpdf(SCHOOLS, mu[..., None], np.hypot(ERRORS, tau[..., None])).sum(axis=-1)
    density += prior.log_pdf(tau) + stats.norm.logpdf(mu, 0, 10)
    fit = schools().fit({"mu": Normal(0, 10), "tau": prior})
    agrees(fit, "mu", mu, density)
    agrees(fit, "tau", tau, density)
    assert fit.log_marginal == pytest.approx(special.logsumexp(density) + np.log(0.5 * 0.05), abs=0.03)


@pytest.mark.parametrize(("prior_power", "likelihood_power"), [(0.99, 1), (0.2, 1), (1, 0.1), (4, 3), (1, 0)])
def test_powers(prior_power, likelihood_power):
    model, priors, grid = estimate(), {"x": Normal(-1, 1)}, np.linspace(-9, 9, 2001)
    model.fit(priors)
    fit = model.fit(priors, prior_power=prior_power, likelihood_power=likelihood_power)
    agrees(fit, "x", grid, -prior_power * (grid + 1) ** 2 / 2 - likelihood_power * 2 * (grid - 1) ** 2)


def test_a_refit_near_by_calls_the_likelihood_no_more():
    calls = []
    model = GeneralModel([Parameter("x")], lambda draws: calls.append(1) or -(draws["x"] ** 2))
    fit, before = model.fit({"x": Normal(0, 2)}), len(calls)
    assert model.fit({"x": Normal(0.3, 1)}).values is fit.values
    assert len(calls) == before


def test_a_belief_about_a_quantity_is_a_prior():
    model = estimate(quantities={"double": lambda draws: 2 * draws["x"]})
    priors, grid = {"x": Normal(0, 1), "double": Normal(0, 2)}, np.linspace(-5, 5, 2001)
    fit = model.fit(priors)
    agrees(fit, "x", grid, -(grid**2) - 2 * (grid - 1) ** 2)
    assert fit.log_marginal == pytest.approx(stats.norm.logpdf(1, 0, np.sqrt(0.75)), abs=0.01)
    assert model.prior_fit(priors)["x"].sd == pytest.approx(np.sqrt(0.5), rel=0.01)


def test_bounds_and_conjugate_answers():
    model = GeneralModel(
        [Parameter("risk", 0, 1), Parameter("rate", 0)], lambda d: 20 * np.log1p(-d["risk"]) - 5 * d["rate"]
    )
    fit = model.fit({"risk": Beta(0.5, 0.5), "rate": Gamma(2, 1)})
    assert fit["risk"].mean == pytest.approx(0.5 / 21, rel=0.02)
    assert fit["rate"].quantile(0.975) == pytest.approx(stats.gamma.ppf(0.975, 2, scale=1 / 6), rel=0.02)


@pytest.mark.parametrize(
    "log_likelihood",
    [
        lambda d: -np.logaddexp(0, d["x"]) - d["y"] ** 2,
        lambda d: -((d["x"] + d["y"]) ** 2),
        lambda d: -(d["y"] ** 2),
    ],
)
def test_an_improper_posterior_is_refused(log_likelihood):
    with pytest.raises(InputError, match="improper"):
        GeneralModel([Parameter("x"), Parameter("y")], log_likelihood).fit({"x": Flat(), "y": Flat()})


def test_a_likelihood_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="a row for each draw"):
        GeneralModel([Parameter("x")], lambda draws: np.sum(draws["x"])).fit({"x": Normal(0, 1)})


def test_the_checks_agree_with_those_of_the_closed_form():
    from counterprior.models.linear import Linear

    priors = {"x": Normal(-1, 0.5)}
    ours = check(estimate(), priors, ["x"])
    exact = check(Linear(["x"], design=[[1]], observed=[1], covariance=[[0.25]]), priors, ["x"])
    for name in "contraction", "hellinger2", "prior_sensitivity", "refit_shift", "miss_risk", "conflict_p":
        assert ours[name].value == pytest.approx(exact[name].value, rel=0.1, abs=0.002), name


def bent():
    """x and each y follow a sharp parabola, which no normal resembles. x is standard normal, and y has the mean 1."""
    names = [f"y[{j}]" for j in range(3)]
    return GeneralModel(
        [Parameter("x"), *map(Parameter, names)],
        lambda d: -((columns(d, names) - d["x"][:, None] ** 2) ** 2).sum(axis=1) / (2 * 0.3**2),
    )


def test_what_cannot_be_reached_is_unreliable_and_says_what_to_install(monkeypatch):
    monkeypatch.setattr(nuts, "installed", lambda: False)
    accuracy = bent().fit({"x": Normal(0, 1), "y": Normal(0, 1000)}).accuracy
    assert not accuracy.reliable
    assert "counterprior[nutpie]" in accuracy.note


def test_a_posterior_with_no_mean_is_not_called_reliable(monkeypatch):
    monkeypatch.setattr(nuts, "installed", lambda: False)
    model = GeneralModel([Parameter("x")], lambda draws: -np.logaddexp(0, draws["x"]))
    assert not model.fit({"x": StudentT(1, 0, 2.5)}).accuracy.reliable


def test_refits_along_a_plateau_are_right_whether_or_not_they_share_draws():
    model, grid = (
        GeneralModel([Parameter("x")], lambda d: -20 * np.logaddexp(0, d["x"])),
        np.linspace(-200, 9, 9001),
    )
    for sd in 2.5, 2.8, 3.2, 4, 5, 8, 20, 1:
        agrees(model.fit({"x": Normal(0, sd)}), "x", grid, -20 * np.logaddexp(0, grid) - (grid / sd) ** 2 / 2)


def test_a_scale_whose_prior_has_two_peaks():
    prior = Mixture([0.5, 0.5], [LogNormal(-3, 0.2), LogNormal(2, 0.2)])
    mu, log_tau = np.meshgrid(np.linspace(-30, 40, 141), np.linspace(-5, 4, 451))
    density = stats.norm.logpdf(SCHOOLS, mu[..., None], np.hypot(ERRORS, np.exp(log_tau)[..., None])).sum(
        axis=-1
    )
    density += prior.log_pdf(np.exp(log_tau)) + log_tau + stats.norm.logpdf(mu, 0, 10)
    agrees(schools().fit({"mu": Normal(0, 10), "tau": prior}), "tau", np.exp(log_tau), density)
