"""The regression model against a sampler's posteriors, dense grids, closed forms and its own prior."""

import json
from dataclasses import replace

import numpy as np
import pytest
from regression_cases import CALIBRATION_PRIORS, DATA, FAMILIES, PRIORS, calibration_ranks, case, patients
from scipy import special, stats

from counterprior.distributions import Flat, HalfCauchy, HalfNormal, LogNormal, Normal, StudentT
from counterprior.errors import InputError
from counterprior.inference import nuts
from counterprior.models.regression import families
from counterprior.models.regression.data import Groups
from counterprior.models.regression.model import RegressionModel

ARM = np.arange(40) % 2


@pytest.fixture(autouse=True)
def _no_sampler(monkeypatch):
    monkeypatch.setattr(nuts, "installed", lambda: False)


def agrees(fit, log_density, **values):
    """Means within 0.03 SD, and SDs within 3%, of those on a grid."""
    assert fit.accuracy.reliable, fit.accuracy
    weights = special.softmax(log_density)
    for name, grid in values.items():
        mean = np.sum(weights * grid)
        sd = np.sqrt(np.sum(weights * (grid - mean) ** 2))
        assert fit[name].mean == pytest.approx(mean, abs=0.03 * sd), name
        assert fit[name].sd == pytest.approx(sd, rel=0.03), name


def logit(events, n, eta):
    return events * eta - n * np.logaddexp(0, eta)


@pytest.mark.parametrize("name", ["indomethacin", "streptomycin", "epilepsy", "sleep, weak", "sleep, narrow"])
def test_the_reference_posteriors(request, name):
    folder = (
        request.getfixturevalue("reference") / "regression"
        if name in ("indomethacin", "streptomycin")
        else DATA
    )
    data, family, priors = case(name, folder)
    fit = RegressionModel(data, family).fit(priors)
    assert fit.accuracy.reliable
    for quantity, expected in json.loads((DATA / "expected.json").read_text())[name].items():
        assert fit[quantity].mean == pytest.approx(expected["mean"], abs=0.03 * expected["sd"]), quantity
        assert fit[quantity].sd == pytest.approx(expected["sd"], rel=0.03), quantity


def scipy_density(name, y, eta, d):
    latent = {"": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}[name.partition(", ")[2]]
    match name.partition(",")[0]:
        case "normal":
            return stats.norm.logpdf(y, eta, d["sigma"])
        case "student_t":
            return stats.t.logpdf(y, 4, eta, d["sigma"])
        case "gamma":
            return stats.gamma.logpdf(y, d["sigma"] ** -2, scale=np.exp(eta) * d["sigma"] ** 2)
        case "log_normal":
            return stats.lognorm.logpdf(y, d["sigma"], scale=np.exp(eta))
        case "binomial":
            return np.where(y, latent.logcdf(eta), latent.logsf(eta))
        case "poisson":
            return stats.poisson.logpmf(y, np.exp(eta))
        case "negative_binomial":
            return stats.nbinom.logpmf(y, d["k"], d["k"] / (d["k"] + np.exp(eta)))
    edges = np.r_[-np.inf, d["cutpoints[1]"], d["cutpoints[2]"], d["cutpoints[3]"], np.inf]
    return np.log(
        latent.cdf(edges[y.astype(int) + 1] - eta) - latent.cdf(edges[y.astype(int)] - eta) + 1e-300
    )


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("effects", [0, 1, 2])
def test_each_likelihood_is_scipys_with_the_groups_summed_over_a_grid(name, effects):
    rng, family, x = np.random.default_rng(3), FAMILIES[name], np.tile([0.0, 0, 1, 2], 3)
    d = {"b[x]": 0.3, "sigma": 0.8, "k": 2.5, "sd[g]": 0.6, "sd[g: x]": 0.3, "cor[g]": -0.4}
    d |= (
        {"cutpoints[1]": -1, "cutpoints[2]": 0, "cutpoints[3]": 0.7}
        if "ordinal" in name
        else {"intercept": 0.2}
    )
    draws, offset = {key: np.array([value]) for key, value in d.items()}, np.repeat([0.1, -0.2, 0.4], 4)
    eta = d.get("intercept", 0) + 0.3 * (x - x.mean()) + offset
    y = family.sample(eta[None], np.ones(12), draws, rng)[0]
    groups = Groups("g", np.repeat([7, 2, 5], 4), *(("x", x) if effects == 2 else ())) if effects else None
    model = RegressionModel(patients(y, {"b[x]": x}, offset=offset, groups=groups), family)
    a, b = (each.reshape(-1, 1) for each in np.meshgrid(*[np.linspace(-5, 5, 41)] * 2))
    shift = (effects > 0) * 0.6 * a + (effects > 1) * 0.3 * (-0.4 * a + np.sqrt(0.84) * b) * x
    terms = scipy_density(name, y, eta + shift, d).reshape(-1, 3, 4).sum(axis=2)
    exact = special.logsumexp(terms + special.log_softmax(-(a**2 + b**2) / 2), axis=0).sum()
    assert model._total_log_likelihood(draws, 1)[0] == pytest.approx(exact, abs=0.002)
    if not effects:
        assert model.pointwise(draws, rng)[0] == pytest.approx(scipy_density(name, y, eta, d))
    elif "," not in name:
        many = {key: np.repeat(value, 10_000) for key, value in (draws | {"_after_data": [1]}).items()}
        drawn = (model.predictor(many, rng) - eta)[:, 3]
        weights = special.softmax(terms[:, 0] - (a**2 + b**2)[:, 0] / 2)
        sd = np.sqrt(np.cov(shift[:, 3], aweights=weights, ddof=0))
        assert drawn.mean() == pytest.approx(weights @ shift[:, 3], abs=0.02 * sd)
        assert drawn.std() == pytest.approx(sd, rel=0.03)


@pytest.mark.parametrize(
    ("name", "effects"), [*((name, 0) for name in FAMILIES if "," not in name), ("poisson", 1)]
)
def test_true_values_have_uniform_ranks(name, effects):
    ranks = calibration_ranks(FAMILIES[name], effects, 30, np.random.default_rng(0))
    assert not any(ranks.pop("unreliable"))
    assert min(stats.kstest(each, "uniform").pvalue for each in ranks.values()) > 0.001


@pytest.mark.parametrize(
    "prior",
    [Normal(0, 2.5), Normal(0, 100), StudentT(7, 0, 2.5), StudentT(3, 6, 0.1), Normal(8, 0.2)],
    ids=str,
)
@pytest.mark.parametrize("events", [0, 5])
def test_separation_and_priors_that_are_heavy_or_far_away(prior, events):
    data = patients([8, events], {"effect": [0, 1]}, trials=np.array([20.0, 20]))
    fit = RegressionModel(data, families.Binomial()).fit({"intercept": Normal(0, 10), "effect": prior})
    line = np.linspace(-6, 6, 2401)
    control, effect = np.meshgrid(np.linspace(-12, 3, 201), 3 + np.sinh(line))
    density = logit(8, 20, control) + logit(events, 20, control + effect) + prior.log_pdf(effect)
    density += stats.norm.logpdf(control + effect / 2, 0, 10) + np.log(np.cosh(line))[:, None]
    agrees(fit, density, effect=effect, difference=special.expit(control + effect) - special.expit(control))


def test_separation_under_a_flat_prior_is_refused():
    data = patients([8, 0], {"effect": [0, 1]}, trials=np.array([20.0, 20]))
    model = RegressionModel(data, families.Binomial())
    model.fit(PRIORS)
    with pytest.raises(InputError, match="improper"):
        model.fit({"intercept": Flat(), "effect": Flat()})


@pytest.mark.parametrize("counts", [(12, 0, 8), (12, 8, 0)])
def test_an_empty_category(counts):
    fit = RegressionModel(patients(np.repeat(range(3), counts), {}), families.Ordinal(range(3)))
    fit = fit.fit({"cutpoints": Normal(0, 3)})
    first, log_gap = np.meshgrid(np.linspace(-3, 3, 201), np.linspace(-12, 4.5, 401))
    low, high = special.expit(first), special.expit(first + np.exp(log_gap))
    density = sum(special.xlogy(n, p) for n, p in zip(counts, (low, high - low, 1 - high), strict=True))
    density += stats.norm.logpdf(first + np.exp(log_gap) / 2, 0, 3) + stats.norm.logpdf(log_gap, 0, 2)
    agrees(fit, density, **{"cutpoints[1]": first, "cutpoints[2]": first + np.exp(log_gap)})


def normal_posterior(y, x, prior_variances, extra=0):
    """The mean and SD of coefficients with independent normal priors, and the log marginal, where σ is 1."""
    covariance = np.eye(len(y)) + extra + x * prior_variances @ x.T
    gain = np.linalg.solve(covariance, x * prior_variances).T
    sds = np.sqrt(prior_variances - np.sum(gain * (x * prior_variances).T, axis=1))
    return gain @ y, sds, stats.multivariate_normal.logpdf(y, cov=covariance)


KNOWN_SIGMA = {"sigma": LogNormal(0, 1e-4)}


def test_collinear_columns_and_one_in_millions():
    rng = np.random.default_rng(1)
    x, income = rng.normal(size=(2, 40))
    data = patients(
        x + rng.normal(size=40), {"effect": ARM, "b[x]": x, "b[twice]": 2 * x, "b[income]": 5e6 * income}
    )
    fit = RegressionModel(data, families.Normal()).fit(PRIORS | KNOWN_SIGMA | {"b[income]": Normal(0, 1e-6)})
    means, sds, log_marginal = normal_posterior(data.y, data.matrix, np.array([1, 6.25, 6.25, 1e-12]), 100)
    assert (fit.marginals(data.names).mean - means) / sds == pytest.approx(0, abs=0.03)
    assert fit.marginals(data.names).sd == pytest.approx(sds, rel=0.03)
    assert fit.log_marginal == pytest.approx(log_marginal, abs=0.02)
    assert fit.values["difference"] == pytest.approx(fit.values["effect"])


def test_subgroups_are_shrunk_as_the_exact_mixture_of_normals_has_it():
    rng, level = np.random.default_rng(2), np.arange(40) // 10
    own = {f"subgroup[{j}]": (ARM - 0.5) * (level == j) for j in range(4)}
    data = patients(
        ARM * level * 0.8 + rng.normal(size=40), {"effect": ARM, **own}, shrunk=dict.fromkeys(own, "sd[s]")
    )
    fit = RegressionModel(data, families.Normal()).fit(PRIORS | KNOWN_SIGMA)
    taus = np.arange(0.02, 5, 0.04)
    found = [normal_posterior(data.y, data.matrix, np.r_[1, [tau**2] * 4], 100) for tau in taus]
    means, sds, density = (np.array(each) for each in zip(*found, strict=True))
    either_side = means[:, 4] + [[-1], [1]] * sds[:, 4]
    agrees(fit, np.tile(density - taus**2 / 2, (2, 1)), **{"sd[s]": taus, "subgroup[3]": either_side})


@pytest.mark.parametrize("prior", [HalfNormal(1), HalfNormal(3)], ids=str)
@pytest.mark.parametrize("events", [(3, 14), (0, 9)])
def test_two_sites(prior, events):
    data = patients(events, {}, trials=np.array([30.0, 30]), groups=Groups("site", np.arange(2)))
    data = replace(data, under={"all": data.matrix})
    fit = RegressionModel(data, families.Binomial()).fit({"intercept": Normal(0, 3), "sd": prior})
    # The sites' mean and half difference are independent normals, given the SD.
    mean, score, sd = np.meshgrid(
        np.arange(-16, 2, 0.15), np.arange(-5, 5, 0.04), np.arange(0.04, 14, 0.08), sparse=True
    )
    sites = mean - score * sd / np.sqrt(2), mean + score * sd / np.sqrt(2)
    density = (
        logit(events[0], 30, sites[0]) + logit(events[1], 30, sites[1]) - score**2 / 2 + prior.log_pdf(sd)
    )
    density += stats.norm.logpdf(mean, 0, np.sqrt(9 + sd**2 / 2))
    agrees(
        fit, density, **{"sd[site]": sd, "arm[all]": (special.expit(sites[0]) + special.expit(sites[1])) / 2}
    )


def test_500_small_sites():
    rng = np.random.default_rng(4)
    events = rng.binomial(4, special.expit(rng.normal(-1, 1.5, 500)))
    data = patients(events, {}, trials=np.full(500, 4.0), groups=Groups("site", np.arange(500)))
    fit = RegressionModel(data, families.Binomial()).fit({"intercept": Normal(0, 10), "sd": HalfCauchy(1)})
    intercept, sd, score = np.meshgrid(
        np.linspace(-1.7, -0.3, 41), np.linspace(0.8, 2.4, 41), np.linspace(-7, 7, 141)
    )
    each = [
        stats.binom.pmf(y, 4, special.expit(intercept + sd * score)) * stats.norm.pdf(score) for y in range(5)
    ]
    density = np.tensordot(np.bincount(events), np.log(np.sum(each, axis=-1)), 1)
    intercept, sd = intercept[..., 0], sd[..., 0]
    agrees(fit, density - intercept**2 / 200 - np.log1p(sd**2), **{"intercept": intercept, "sd[site]": sd})


def test_the_prior_of_r2_and_of_an_arm():
    model = RegressionModel(patients(np.arange(40.0), {"effect": ARM}), families.Normal())
    prior = model.prior_fit(CALIBRATION_PRIORS | KNOWN_SIGMA)
    explained = (0.7 * stats.norm.ppf(0.75)) ** 2 / 4
    assert prior["r2"].median == pytest.approx(explained / (1 + explained), rel=0.02)
    assert prior["arm[treated]"].sd == pytest.approx(0.7 * np.sqrt(1.25), rel=0.01)
    assert not model.prior_fit(CALIBRATION_PRIORS | {"effect": Flat()})["difference"].proper


def test_an_outcome_that_the_family_cannot_give_is_refused():
    with pytest.raises(InputError, match="above zero, but one is 0"):
        RegressionModel(patients([0, 1], {}), families.Gamma())


@pytest.mark.parametrize("seed", range(8))
def test_flat_priors_are_refused_only_when_a_covariate_separates_the_outcomes(seed):
    rng = np.random.default_rng(seed)
    columns = {"effect": ARM, "b[x]": rng.normal(size=40), "b[z]": 100 * rng.normal(size=40)}
    flat, y = dict.fromkeys(["intercept", "effect", "b"], Flat()), rng.random(40) < 0.5
    assert RegressionModel(patients(y, columns), families.Binomial()).fit(flat).accuracy.reliable
    with pytest.raises(InputError, match="improper"):
        RegressionModel(
            patients(y * ARM if seed % 2 else columns["b[x]"] > 0.2, columns), families.Binomial()
        ).fit(flat)


def test_several_empty_categories_at_both_ends_are_reliable_and_mirror_each_other():
    y, family = np.repeat([2, 3, 4, 3, 4, 5, 6], [9, 8, 7, 6, 5, 4, 1]), families.Ordinal(range(11))
    fit, mirrored = (
        RegressionModel(patients(each, {"effect": ARM}), family).fit(PRIORS | {"cutpoints": Normal(0, 5)})
        for each in (y, 10 - y)
    )
    assert fit.accuracy.reliable
    assert mirrored.accuracy.reliable
    assert fit["effect"].mean == pytest.approx(-mirrored["effect"].mean, abs=0.03 * fit["effect"].sd)
