"""Priors from evidence and from experts, what they say, and joint priors in regression."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior import InputError, priors
from counterprior.priors import regression
from counterprior.priors.context import Context

# SHELF 1.12.0, fitdist with its default settings.
SHELF = json.loads((Path(__file__).with_name("data") / "elicitation.json").read_text())


@pytest.mark.parametrize("case", SHELF, ids=lambda case: case["name"])
def test_elicitation_matches_shelf(case):
    given = case["input"]
    judgements = pd.DataFrame({"probability": given["probs"], "value": given["values"]})
    fits = {
        row["family"]: row
        for row in counterprior.prior(judgements, lower=given["lower"], upper=given["upper"]).tables[
            "elicitation"
        ]
    }
    for family, expected in case["expected"].items():
        fit = fits[{"t": "student_t", "lognormal": "log_normal"}.get(family, family)]
        for key, value in expected.items():
            assert abs(fit[key] - value) <= case["tolerance"]["abs"] + case["tolerance"]["rel"] * abs(value)
        assert fit["ssq"] <= expected["ssq"] + 1e-12


@pytest.mark.parametrize(
    ("family", "truth"),
    [
        ("normal", stats.norm(3e7, 5)),
        ("student_t", stats.t(3, -2, 1e-5)),
        ("gamma", stats.gamma(0.15, scale=1e4)),
        ("gamma", stats.gamma(9000)),
        ("log_normal", stats.lognorm(3)),
        ("beta", stats.beta(0.3, 0.4)),
        ("beta", stats.beta(2, 50_000)),
    ],
)
def test_exact_quantiles_give_back_their_distribution(family, truth):
    fitted = priors.resolve(priors.elicited(family, {p: truth.ppf(p) for p in (0.1, 0.5, 0.8)}))
    assert fitted.cdf(truth.ppf([0.02, 0.95])) == pytest.approx([0.02, 0.95], abs=1e-5)


def test_roulette_chips_and_ratios():
    edges = np.linspace(-3, 3, 13)
    chips = np.diff(stats.norm(0.2, 0.6).cdf(edges)) * 100
    assert priors.resolve(priors.roulette("normal", edges, chips)).sd == pytest.approx(0.6, rel=1e-3)
    for family in "normal", "log_normal":
        on_log = priors.resolve(priors.elicited(family, {0.025: 0.5, 0.975: 2}), Context(scale="log"))
        assert (on_log.mean, on_log.sd) == pytest.approx((0, np.log(2) / stats.norm.ppf(0.975)), abs=1e-7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("elicited('normal', {0.25: 5, 0.75: 3})", "contradict"),
        ("elicited('beta', {0.05: 0, 0.9: 0.3})", "on or past a bound"),
        ("elicited('normal', {5: 1, 95: 3})", "5% as 0.05"),
        ("elicited('normal', {0.5: 1})", "at least two"),
        ("roulette('normal', [0, 1, 2, 3], [0, 20, 0])", "narrower bins"),
        ("pool([uniform(0, 1), uniform(2, 3)], method='log')", "no value in common"),
        ("gamma(mean=-5, se=1)", "above zero"),
        ("beta(lower=5, upper=20)", "10% as 0.10"),
        ("beta(2, se=0.1)", "takes"),
    ],
)
def test_what_cannot_be_fitted_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        priors.resolve(text)


def test_judgements_on_one_side_are_fitted_with_a_warning():
    result = counterprior.prior("elicited('normal', {0.75: 0.67449, 0.975: 1.959964})")
    assert result.tables["priors"][0]["lower"] == pytest.approx(-1.96, abs=1e-3)
    assert "one side" in result.warnings[0]


def test_pools():
    experts = [priors.beta(2, 8), priors.beta(10, 4)]
    assert priors.pool(experts, [3, 1]).cdf(0.4) == pytest.approx(
        0.75 * stats.beta(2, 8).cdf(0.4) + 0.25 * stats.beta(10, 4).cdf(0.4)
    )
    assert priors.pool(experts, [3, 1], "log").cdf(0.4) == pytest.approx(stats.beta(4, 7).cdf(0.4))


def test_each_expert_is_a_member_of_the_community(tmp_path):
    (path := tmp_path / "experts.csv").write_text(
        "expert,probability,value\nA,0.025,0.5\nA,0.975,1\nB,0.025,0.8\nB,0.975,1.25\n"
    )
    rows = counterprior.trial("HR 0.8 (95% CI 0.6-1.07)", community=f"experts({str(path)!r})").tables[
        "priors"
    ]
    assert [row["prior"] for row in rows] == ["Linear pool", "Logarithmic pool", "A", "B"]
    assert np.exp([rows[2]["lower"], rows[3]["upper"]]) == pytest.approx([0.5, 1.25])


@pytest.mark.parametrize("family", [priors.beta, priors.gamma, priors.log_normal, priors.normal])
@pytest.mark.parametrize(("lower", "upper"), [(0.2, 0.3), (1e-5, 3e-4), (0.001, 0.99), (0.9, 0.9999)])
def test_from_an_interval_or_from_moments(family, lower, upper):
    assert family(lower=lower, upper=upper, level=0.9).interval(0.9) == pytest.approx(
        (lower, upper), rel=1e-6
    )
    fitted = family(mean=lower, se=lower / 20)
    assert (fitted.mean, fitted.sd) == pytest.approx((lower, lower / 20))


def test_a_table_of_inputs_becomes_distributions_and_draws(tmp_path):
    (path := tmp_path / "inputs.csv").write_text(
        "name,type,mean,se,lower,upper\nrisk,probability,0.1,0.03,,\nstay,cost,2000,400,,\nhr,ratio,0.8,,0.64,1\n"
    )
    result = counterprior.prior(path, draws=4096)
    assert list(result.table("inputs").distribution) == [
        "beta(9.9, 89.1)",
        "gamma(25, 0.0125)",
        "log_normal(-0.223144, 0.113851)",
    ]
    draws = result.table("psa_draws")
    assert (draws.stay.mean(), draws.stay.std(), draws.hr.median()) == pytest.approx(
        (2000, 400, 0.8), rel=2e-3
    )
    assert abs(draws.risk.corr(draws.stay)) < 0.02


def test_what_a_prior_says():
    assert "0.030 to 75.6" in counterprior.prior(tau=2.0, around=1.5).summary[0]
    assert "SD, which is 4.33" in " ".join(counterprior.prior("student_t(3, 0, 2.5)").summary)
    scales = counterprior.prior("beta(1, 1)").table("scales").set_index("scale")
    assert scales.loc["Log odds", "sd"] == pytest.approx(np.pi / np.sqrt(3))
    assert (scales.loc["Odds", "upper"], scales.loc["Odds", "mean"]) == pytest.approx((39, np.inf))
    assert counterprior.prior("sceptical(0.81)", thresholds=[0.81]).tables["tails"][0][
        "below"
    ] == pytest.approx(0.05)
    assert counterprior.prior("sceptical(-2)").tables["priors"][0]["scale"] == "identity"


def test_a_flat_prior_on_a_rare_event_is_pointed_out():
    assert any(
        "adds one event" in sentence
        for sentence in counterprior.single_arm("1/400", priors="beta(1, 1)").summary
    )
    assert not any(
        "adds one event" in sentence
        for sentence in counterprior.single_arm("90/400", priors="beta(1, 1)").summary
    )


def test_prior_predictive_check_of_a_count():
    (row,) = counterprior.single_arm("6/30", priors="beta(9.9, 89.1)").tables["prior_predictive"]
    exact = stats.betabinom(30, 9.9, 89.1)
    assert (row["observed"], row["median"], row["upper"]) == pytest.approx(
        (0.2, exact.median() / 30, exact.ppf(0.995) / 30)
    )


def test_many_predictors():
    result = counterprior.example("many-predictors")
    realised = {row["prior"]: row for row in result.findings.rows("r_squared", kind="realised")}
    assert realised["Independent"]["above_0.9"] > 0.999
    # With independent normals the explained variance is a scaled chi-square.
    explained = stats.chi2(26, scale=1 / 26).ppf([0.025, 0.5, 0.975])
    assert [realised["Scaled"][key] for key in ("lower", "median", "upper")] == pytest.approx(
        explained / (1 + explained), abs=0.004
    )
    assert realised["Horseshoe"]["median"] < 0.2
    (expected,) = result.findings.rows("r_squared", prior="R2D2", kind="expected")
    assert [expected[key] for key in ("lower", "median", "upper")] == pytest.approx(
        stats.beta(1, 2).ppf([0.025, 0.5, 0.975]), abs=0.01
    )
    assert result.tables["coefficient_scale"][0]["sd"] == pytest.approx(
        np.sqrt(3 / 7 / stats.chi2(26).median()), rel=0.005
    )


def test_a_design_matrix_and_a_prior_on_the_residual_sd():
    """Two copies of one predictor act as one with twice the variance, and over a half-normal σ that is F(1, 1)."""
    x = np.random.default_rng(0).normal(50, 10, 40)
    result = counterprior.prior(
        "normal(0, 1)", design=pd.DataFrame({"a": x, "b": 3 * x}), sigma="half_normal(1)"
    )
    assert result.tables["r_squared"][0]["above_0.9"] == pytest.approx(stats.f(1, 1).sf(9 / 2), abs=0.01)


def test_predicted_probabilities_of_a_logistic_model():
    rng = np.random.default_rng(0)
    prior = regression.independent(priors.normal(0, 0.1))
    implied = regression.implied_r2(prior, regression.Predictors(400, 100), np.ones(5000), rng)
    assert np.mean(implied.risks(np.zeros(1)) > 0.95) == pytest.approx(
        stats.norm(0, 2).sf(np.log(19)), abs=0.012
    )


@pytest.mark.parametrize("name", ["elicitation", "many-predictors"])
def test_a_stored_description_can_be_saved_again_without_its_figures(name, tmp_path):
    counterprior.example(name).save(tmp_path / "stored.json")
    counterprior.load(tmp_path / "stored.json").save(tmp_path / "again.html")
    assert "<table" in (tmp_path / "again.html").read_text()
