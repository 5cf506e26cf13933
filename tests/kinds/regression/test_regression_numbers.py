"""The regression command against least squares, maximum likelihood, closed forms and PyMC's stored posteriors."""

import json

import numpy as np
import pandas as pd
import pytest
from regression_data import fit, posterior, trial
from scipy import optimize, special, stats

import counterprior

COMMON = "intercept = normal(0, 10); effect = normal(0, 1); b = normal(0, 2.5); sd = half_normal(1)"
SLEEP = "intercept = normal(250, 100); sigma = exponential(0.02); sd = exponential(0.04); b = normal(0, {})"
CASES = {
    "indomethacin": ("pancreatitis ~ arm + age + risk + sex + (1 | site)", "binomial()", COMMON),
    "streptomycin": ("xray ~ arm + condition", "ordinal()", "effect = normal(0, 1); b = normal(0, 2.5)"),
    "epilepsy": ("seizures ~ arm + lbase + (1 | patient)", "poisson()", COMMON),
    "sleep, weak": ("reaction ~ days + (1 + days | subject)", "normal()", SLEEP.format(20)),
    "sleep, narrow": ("reaction ~ days + (1 + days | subject)", "normal()", SLEEP.format(1)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_reference_cases(name, reference, command_json):
    formula, likelihood, prior = CASES[name]
    path = reference / "regression" / f"{name.partition(',')[0]}.csv"
    tables = command_json(
        "regression", path, formula, "--likelihood", likelihood, "--prior", f"Stated: {prior}"
    )["tables"]
    found = {row["quantity"]: row for row in tables["posterior"]}
    for quantity, peer in json.loads((reference / "regression" / "expected.json").read_text())[name].items():
        assert found[quantity]["reliable"]
        # The peer's own Monte Carlo error counts where its sample is small.
        tolerance = max(0.1 if name == "streptomycin" else 0.03, 2 / peer["ess"] ** 0.5)
        assert found[quantity]["mean"] == pytest.approx(peer["mean"], abs=tolerance * peer["sd"]), quantity
        assert found[quantity]["sd"] == pytest.approx(peer["sd"], rel=0.03), quantity


def least_squares(y, *columns):
    matrix = np.column_stack([np.ones(len(y)), *columns]).astype(float)
    slopes, (squares,), *_ = np.linalg.lstsq(matrix, y)
    return slopes[1:], np.sqrt(np.diag(np.linalg.inv(matrix.T @ matrix)) * squares / (len(y) - len(slopes)))[
        1:
    ]


def test_three_arms_agree_with_least_squares_and_the_lowest_wins():
    data = trial(150, arms=("Placebo", "Low", "High"))
    result = fit(data, "score ~ arm + age", "flat()", likelihoods="normal()", better="lower")
    slopes, errors = least_squares(data.score, data.arm == "Low", data.arm == "High", data.age)
    for name, slope, error in zip(("effect[Low]", "effect[High]", "b[age]"), slopes, errors, strict=True):
        assert posterior(result, name)["mean"] == pytest.approx(slope, abs=0.02 * error)
        assert posterior(result, name).sd == pytest.approx(error, rel=0.02)
    assert result.table("winners").winner.item() == "High"


def test_rates_with_an_offset_have_their_closed_form():
    data = trial()
    result = fit(data, "falls ~ arm + offset(log(years))", "flat()", likelihoods="poisson()")
    drug, placebo = (data[data.arm == arm] for arm in ("Drug", "Placebo"))
    expected = np.diff(
        [special.digamma(each.falls.sum()) - np.log(each.years.sum()) for each in (placebo, drug)]
    )
    assert posterior(result)["mean"] == pytest.approx(expected[0], abs=0.005)


def test_counts_in_rows_give_two_betas_and_their_number_needed_to_treat():
    data = {"arm": ["Drug", "Placebo"], "deaths": [20, 45], "n": [200, 200]}
    result = fit(
        data, "cbind(deaths, n - deaths) ~ arm", {"Flat": {"effect": "flat()", "intercept": "flat()"}}
    )
    assert posterior(result, "arm[Drug]")["median"] == pytest.approx(stats.beta(20, 180).median(), rel=0.005)
    assert result.table("absolute").nnt.item() == pytest.approx(8, rel=0.01)


@pytest.mark.parametrize(
    ("formula", "first", "second"),
    [
        ("event ~ arm + age + (1 | sex)", "binomial()", "binomial(link='probit')"),
        ("grade ~ arm + age", "ordinal()", "ordinal(link='probit')"),
        ("score ~ arm + age", "normal()", "gamma()"),
        ("score ~ arm + age", "log_normal()", "normal()"),
    ],
)
def test_another_link_gives_the_means_that_it_gives_alone(formula, first, second):
    data = trial(80)
    both, alone = (fit(data, formula, "flat()", likelihoods=each) for each in ([first, second], second))
    found, expected = posterior(both, "difference", 1), posterior(alone, "difference")
    assert (found["mean"], found.sd) == pytest.approx((expected["mean"], expected.sd), abs=0.04 * expected.sd)
    assert set(both.table("posterior").query("likelihood == @second").quantity) == {
        "arm[Drug]",
        "arm[Placebo]",
        "difference",
    }


def test_units_change_nothing_under_default_priors():
    data = trial(30)
    scaled = data.assign(age=1e6 * data.age + 3e9, score=data.score / 1000)
    plain, other = (
        fit(each, "score ~ arm * age", None).table("posterior").query("quantity == 'effect'")
        for each in (data, scaled)
    )
    assert (1000 * other["mean"]).tolist() == pytest.approx(plain["mean"].tolist(), abs=0.02 * plain.sd.min())


def test_separation_has_no_flat_prior_and_agrees_with_a_grid():
    data = {"arm": ["Drug"] * 20 + ["Placebo"] * 20, "y": [0] * 32 + [1] * 8}
    result = fit(data, "y ~ arm", None, better="lower")
    assert "Flat" not in set(result.table("priors").prior)
    level, effect = np.meshgrid(np.linspace(-6, 2, 201), np.linspace(-7, 3, 201))
    drug, placebo = special.expit(level + effect / 2), special.expit(level - effect / 2)
    weights = (1 - drug) ** 20 * placebo**8 * (1 - placebo) ** 12 * np.exp(-(effect**2) / 2 - level**2 / 50)
    assert posterior(result)["mean"] == pytest.approx(np.average(effect, weights=weights), abs=0.02)


def test_subgroups_lie_between_their_own_effects_and_the_overall_one():
    data = trial(300)
    data["score"] += 8 * ((data.arm == "Drug") & (data.sex == "male"))
    result = fit(data, "score ~ arm", "flat()", likelihoods="normal()", subgroups="sex", subgroup_spread=1.0)
    rows, own = (
        result.table("subgroups").set_index("subgroup"),
        data.groupby(["sex", "arm"]).score.mean().unstack(),
    )
    assert rows.own_median.tolist() == pytest.approx((own.Drug - own.Placebo).tolist(), abs=0.08)
    # Given τ, the gap between the two effects has the prior Normal(0, 2τ²) and a normal likelihood.
    (_, _, gap), (_, _, error) = least_squares(
        data.score, drug := data.arm == "Drug", male := data.sex == "male", drug & male
    )
    for spread, found in result.table("subgroup_dial").groupby("spread"):
        tau = np.linspace(0.001, 25, 2000)
        weights = stats.norm.pdf(tau, 0, spread) * stats.norm.pdf(gap, 0, np.sqrt(error**2 + 2 * tau**2))
        shrunk = np.average(gap * 2 * tau**2 / (error**2 + 2 * tau**2), weights=weights)
        if spread >= 1:
            assert np.diff(found["median"])[0] == pytest.approx(shrunk, rel=0.04)
    assert "clearly differs by sex" in " ".join(result.summary + result.findings.details)


def test_missing_outcomes_tip_an_adjusted_difference_in_proportion_to_their_share():
    data = trial(200)
    data.loc[data.index[data.arm == "Drug"][:25], "score"] = None
    result = fit(data, "score ~ arm + age", "flat()", likelihoods="normal()", better="lower")
    assert result.table("missing").value.item() == pytest.approx(-posterior(result).upper / 0.25, rel=0.02)


def test_missing_outcomes_tip_an_odds_ratio_at_its_margin():
    data = pd.DataFrame(
        {
            "arm": ["Drug"] * 500 + ["Placebo"] * 400,
            "y": [1] * 80 + [0] * 320 + [None] * 100 + [1] * 80 + [0] * 320,
        }
    )
    result = fit(data, "y ~ arm", "flat()", better="lower", margin=1.6)
    drug = stats.beta(80, 320).ppf((np.arange(2000) + 0.5) / 2000)

    def excess(odds):
        mixed = 0.8 * drug + 0.2 * odds * drug / (1 - drug + odds * drug)
        return stats.beta(80, 320).sf(special.expit(special.logit(mixed) - np.log(1.6))).mean() - 0.975

    assert result.table("missing").value.item() == pytest.approx(optimize.brentq(excess, 1, 9), rel=0.03)
    assert result.table("overall_verdict").verdict.item() == "not established"


def test_an_outlier_is_found_and_fails_the_normal_likelihood():
    data = trial(60)
    data.loc[17, "score"] += 60
    result = counterprior.regression(data, "score ~ arm + age", priors="flat()")
    row, kept = result.table("influential").iloc[0], data.drop(17)
    assert row.row == 18
    assert row["median"] == pytest.approx(
        least_squares(kept.score, kept.arm == "Drug", kept.age)[0][0], abs=0.03
    )
    assert (
        result.table("predictive").query("likelihood == 'Normal' and statistic == 'kurtosis'").flagged.item()
    )


@pytest.mark.parametrize(("drug", "flagged"), [((60, 20, 120), True), ((20, 80, 100), False)])
def test_proportional_odds_are_checked(drug, flagged):
    grades = np.repeat([1, 2, 3] * 2, [*drug, 40, 94, 66])
    result = fit(
        {"arm": np.repeat(["Drug", "Placebo"], 200), "grade": grades}, "grade ~ arm", better="higher"
    )
    assert result.table("predictive").flagged.tolist() == [flagged] * 2
    assert bool(result.findings.reservations) == flagged
    above = special.logit(np.array([[200 - drug[0], drug[2]], [160, 66]]) / 200)
    assert result.table("cuts")["median"].tolist() == pytest.approx(above[0] - above[1], abs=0.03)


def test_the_prior_of_r2_is_that_of_its_closed_form():
    data = trial()
    row = fit(data, "event ~ age", "normal(0, 0.1)").table("r_squared").iloc[0]
    explained = (0.1 * stats.norm.ppf(0.75)) ** 2 * data.age.var(ddof=0)
    assert row["median"] == pytest.approx(explained / (explained + np.pi**2 / 3), rel=0.01)
