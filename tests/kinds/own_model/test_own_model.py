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
