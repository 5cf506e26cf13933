"""A user's own model, against closed forms and a grid."""

import numpy as np
import pytest
from scipy import optimize, stats

import counterprior
from counterprior import InputError

Y = np.array([1.2, 0.4, 2.2, 1.7, 0.1, 0.9])


def normal(p):
    return stats.norm.logpdf(Y, p["mu"], 1)


def test_a_normal_mean_with_its_tipping_point_and_decision(tmp_path):
    result = counterprior.own_model(
        normal,
        {"mu": "real"},
        priors={"Sceptical": "normal(0, width)"},
        dials={"width": {"value": 2, "from": 0.1, "to": 5}},
        conclusion="mu > 0",
        decision={"utility": {"treat": "mu - 0.5", "wait": "0"}},
    )
    row = result.table("posterior").iloc[0]
    assert (row["mean"], row.sd) == pytest.approx((Y.sum() / 6.25, 6.25**-0.5), rel=0.003)
    width = optimize.brentq(lambda w: Y.sum() / np.sqrt(6 + w**-2) - 1.959964, 0.1, 5)
    assert result.table("tipping").query("statement == 'mu > 0'").value.item() == pytest.approx(
        width, rel=0.03
    )
    assert result.table("decision_verdict").winner.item() == "treat"
    marginal = stats.multivariate_normal(np.zeros(6), np.eye(6) + 4).logpdf(Y)
    assert result.table("fit").log_marginal.item() == pytest.approx(marginal, abs=0.01)
    assert len(result.table("checks"))
    result.save(tmp_path / "own.json")
    assert counterprior.load(tmp_path / "own.json").summary == result.summary
    with pytest.raises(InputError, match="Repeat it from Python"):
        counterprior.run(tmp_path / "own.json")


def test_later_priors_inherit_and_likelihoods_are_compared():
    functions = {
        "Normal": lambda p: stats.norm.logpdf(Y, p["mu"], p["sd"]).sum(axis=1),
        "Laplace": lambda p: stats.laplace.logpdf(Y, p["mu"], p["sd"]),
    }
    priors = {"Weak": {"mu": "normal(0, 5)", "sd": "exponential(1)"}, "Tight": "normal(0, 0.5)"}
    result = counterprior.own_model(functions, {"mu": "real", "sd": (0, np.inf)}, priors=priors)
    mu, sd = np.meshgrid(np.linspace(-3, 4, 301), np.linspace(0.02, 8, 300))
    weights = np.exp(stats.laplace.logpdf(Y[:, None, None], mu, sd).sum(axis=0) - 2 * mu**2 - sd)
    found = result.table("posterior").query("prior == 'Tight' and likelihood == 'Laplace'")["mean"]
    assert found.tolist() == pytest.approx([np.average(each, weights=weights) for each in (mu, sd)], abs=0.01)


@pytest.mark.parametrize(
    ("function", "changes", "message"),
    [
        (lambda p: normal(p).sum(), {}, "first axis"),
        (lambda p: normal(p).sum(axis=1) - p["mu"] ** 2, {}, "keepdims"),
        (lambda p: normal(p) - p["mu"].mean(), {}, "changes with the other draws"),
        (lambda p: p["mean"], {}, "not a known quantity"),
        (normal, {"priors": None}, "each needs a prior"),
        (normal, {"parameters": {"mu": "real", "sd": "positive"}}, 'no prior for "sd"'),
        (normal, {"parameters": {"mu": "normal(0, 1)"}}, "its prior goes in priors"),
        (normal, {"better": "lower"}, "State a conclusion"),
    ],
)
def test_slips_are_refused(function, changes, message):
    with pytest.raises(InputError, match=message):
        counterprior.own_model(
            function, **{"parameters": {"mu": "real"}, "priors": "normal(0, 1)", **changes}
        )


@pytest.mark.parametrize(
    ("function", "parameters", "message"),
    [
        (lambda p: -normal(p), {"mu": "real"}, "Change its sign"),
        (lambda p: (Y - p["mu"]) ** 2, {"mu": "real"}, "Change its sign"),
        (lambda p: -stats.binom.logpmf(12, 40, p["mu"]), {"mu": "probability"}, "Change its sign"),
        (
            lambda p: -stats.norm.logpdf(Y / 1000, p["mu"], p["sd"]),
            {"mu": "real", "sd": "positive"},
            "Change its sign",
        ),
        (lambda p: stats.norm.pdf(Y + 140, p["mu"], 1), {"mu": "real"}, "Give its logarithm"),
        (lambda p: stats.norm.pdf(Y, p["mu"], p["sd"]), {"mu": "real", "sd": "positive"}, "its logarithm"),
        (lambda p: stats.binom.pmf([12, 9], 40, p["mu"]), {"mu": "probability"}, "Give its logarithm"),
    ],
)
def test_a_loss_or_a_density_is_no_log_likelihood(function, parameters, message):
    with pytest.raises(InputError, match=message):
        counterprior.own_model(
            function, parameters, priors={"Wide": dict.fromkeys(parameters, "normal(0, 5)")}
        )


@pytest.mark.parametrize(
    ("function", "support", "prior", "mean"),
    [
        (lambda p: 5000 * np.log(100 * p["x"]) - 100 * p["x"], "positive", "gamma(2, 1)", 5002 / 101),
        (lambda p: 1e6 + 3 * np.log(p["x"]), "probability", "beta(1, 1)", 0.8),
        (lambda p: 0 * p["x"], "real", "normal(3, 1)", 3),
    ],
)
def test_a_log_likelihood_may_be_positive_or_level(function, support, prior, mean):
    fit = counterprior.own_model(function, {"x": support}, priors=prior).fit()
    assert abs(fit["x"].mean - mean) < 0.02 * fit["x"].sd


def test_both_peaks_of_flip_flop_kinetics_are_weighed_under_each_prior():
    # Theophylline in subject 1 of Boeckmann, Sheiner and Beal (1994), as in R's Theoph.
    hours = np.array([0.25, 0.57, 1.12, 2.02, 3.82, 5.1, 7.03, 9.05, 12.12, 24.37])
    levels = np.array([2.84, 6.57, 10.5, 9.66, 8.58, 8.36, 7.47, 6.89, 5.94, 3.28])

    def kinetics(p):
        ka, ke = p["ka"], p["ke"]
        curve = 4.02 * ka / (p["v"] * (ka - ke)) * (np.exp(-ke * hours) - np.exp(-ka * hours))
        return -(((levels - curve) / 0.7) ** 2) / 2

    wide = {"ke": "log_normal(-1, 2)", "ka": "log_normal(-1, 2)", "v": "log_normal(-2, 2)"}
    priors = {"Wide": wide, "Slow": {"ke": "log_normal(-3, 0.5)"}, "Fast": {"ke": "log_normal(0.5, 0.5)"}}
    parameters = dict.fromkeys(wide, "positive")
    result = counterprior.own_model(kinetics, parameters, priors=priors, conclusion="ke < 0.2")
    rates = np.linspace(-4, 1.5, 70)
    ke, ka, v = (x.reshape(-1, 1) for x in np.meshgrid(rates, rates + 0.001, np.linspace(-5.5, 0, 120)))
    logs = kinetics({"ke": np.exp(ke), "ka": np.exp(ka), "v": np.exp(v)}).sum(axis=1, keepdims=True)
    for name, (centre, sd) in {"Wide": (-1, 2), "Slow": (-3, 0.5), "Fast": (0.5, 0.5)}.items():
        weights = np.exp(logs - ((ke - centre) / sd) ** 2 / 2 - ((ka + 1) ** 2 + (v + 2) ** 2) / 8)
        expected = np.average(ke < np.log(0.2), weights=weights)
        assert result.fit(name)["ke"].cdf(0.2) == pytest.approx(expected, abs=0.005)
    assert "2 separate peaks, with ke near 0.05" in " ".join(result.summary)
    assert "data decide" not in " ".join(result.summary)


def test_a_peak_that_only_a_later_prior_allows_is_found():
    priors = {"Near": "normal(2, 0.3)", "Wide": "normal(1, 3)"}
    result = counterprior.own_model(lambda p: -((p["x"] ** 2 - 4) ** 2) * 8, {"x": "real"}, priors=priors)
    x = np.linspace(-4, 4, 4001)
    density = np.exp(-((x**2 - 4) ** 2) * 8) * stats.norm.pdf(x, 1, 3)
    fit = result.fit("Wide")
    assert fit["x"].cdf(0) == pytest.approx(density[x < 0].sum() / density.sum(), abs=0.003)
    assert fit.log_marginal == pytest.approx(np.log(np.trapezoid(density, x)), abs=0.01)


def test_countless_peaks_give_no_number():
    result = counterprior.own_model(
        lambda p: 30 * np.cos(p["x"]) - 30, {"x": "real"}, priors="normal(0, 300)"
    )
    assert not result.fit().accuracy.reliable
    assert "too many separate peaks" in result.fit().accuracy.note
