"""Worked examples and published re-analyses. Each entry of the data files carries its citation."""

import json
from math import exp, log, sqrt
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior import priors
from counterprior.models.observed import NormalEstimate
from counterprior.models.trial import SummaryTrial
from counterprior.priors.context import Context

DATA = Path(__file__).with_name("data")
WORKED = json.loads((DATA / "worked_examples.json").read_text())
PUBLISHED = json.loads((DATA / "published.json").read_text())


def one(result, table, **equal):
    (row,) = result.findings.rows(table, **equal)
    return row


def formula(prior):
    return "flat()" if prior["family"] == "flat" else f"normal({prior['mean']}, {prior['sd']})"


def community(case):
    return {name: formula(prior) for name, prior in case["priors"].items()}


def summaries(result, prior):
    """The ratio's summaries and tail probabilities, under the keys of the data files."""
    found = one(result, "posterior", prior=prior, quantity="ratio")
    logs, ratio = one(result, "posterior", prior=prior, quantity="effect"), result.fit(prior)["ratio"]
    found = {
        **found,
        "mean_log": logs["mean"],
        "sd_log": logs["sd"],
        "p_between_1/1.1_and_1.1": ratio.cdf(1.1) - ratio.cdf(1 / 1.1),
    }
    for threshold in 0.67, 0.8, 0.85, 0.9, 1, 1.25:
        found |= {f"p_below_{threshold}": ratio.cdf(threshold), f"p_above_{threshold}": ratio.sf(threshold)}
    return found


def assert_close(found, expected, tolerance):
    assert {key: float(found[key]) for key in expected} == pytest.approx(expected, abs=tolerance)


def assert_published(case, found):
    assert found.keys() <= case["published"].keys()
    for key, value in found.items():
        assert abs(value - case["published"][key]) <= case["tolerance"][key], key


def test_paragon_hf():
    expected, result = WORKED["PARAGON-HF"], counterprior.example("paragon-hf")
    evidence = one(result, "evidence")
    assert (evidence["estimate"], evidence["se"]) == pytest.approx(
        (expected["likelihood"]["log_estimate"], expected["likelihood"]["se"])
    )
    for name, posterior in expected["posteriors"].items():
        prior, posterior = name[0].upper() + name[1:], dict(posterior)
        weights = [row["posterior_weight"] for row in result.findings.rows("mixture_weights", prior=prior)]
        assert weights == pytest.approx(posterior.pop("component_weights", []))
        assert_close(summaries(result, prior), posterior, 1e-9)
        assert one(result, "probability", prior=prior, statement="ratio < 0.85")[
            "probability"
        ] == pytest.approx(posterior["p_below_0.85"])
    for factor in expected["bayes_factors"]:
        row = one(result, "bayes_factors", sd=factor["alternative_sd"])
        assert (row["bf_null"], row["p_null"], exp(row["lower"])) == pytest.approx(
            (factor["bf_null"], factor["p_null_from_even_odds"], factor["lower"])
        )
    normals, overall = result.findings.rows("bayes_factors", bound=True)
    from_p = counterprior.trial("rate ratio 0.87, P=0.06")
    snr = priors.resolve("cochrane()", Context(measure="IRR", se=1.0))
    median_snr = snr.quantile(0.75)
    found = {
        "flat_p_between_085_and_1": one(result, "probability", prior="Flat", statement="0.85 < ratio < 1")[
            "probability"
        ],
        "minimum_bf": overall["bf_null"],
        "p_null_at_minimum_bf": overall["p_null"],
        "minimum_bf_at_z_189": counterprior.trial(measure="MD", estimate=1.89, se=1).tables["bayes_factors"][
            -1
        ]["bf_null"],
        "z_from_reported_p": -log(0.87) / one(from_p, "evidence")["se"],
        "minimum_bf_over_zero_mean_normals": normals["bf_null"],
        "p_null_at_that_minimum": normals["p_null"],
        "vague_prior_weight": one(result, "priors", prior="Vague")["weight"],
        "empirical_shrinkage_of_log_median": 1
        - result.fit("Empirical")["effect"].median / evidence["estimate"],
        "empirical_shrinkage_of_log_mean": one(result, "replication")["shrinkage"],
        "cochrane_median_power": stats.norm.cdf(median_snr - 1.959964)
        + stats.norm.cdf(-median_snr - 1.959964),
    }
    assert_close(found, expected["other"], 1e-6)


def test_adverse_event():
    expected, result = WORKED["adverse event"], counterprior.example("adverse-event")
    for name, posterior in expected["posteriors"].items():
        prior = name.capitalize()
        found = one(result, "posterior", prior=prior, quantity="risk") | vars(result.fit(prior)["risk"])
        assert_close(
            found | {"expected_cost": one(result, "posterior", prior=prior, quantity="cost")["mean"]},
            posterior,
            1e-8,
        )
        claimed = {key: expected["priors"][name][key] for key in ("lower", "upper", "ess")}
        assert_close(one(result, "priors", prior=prior), claimed, 1e-8)
    for case, tail in zip(
        result.sweep.cases, expected["prior_predictive_p_at_least_6"].values(), strict=True
    ):
        assert case.model.statistics(case.priors)[0].predictive.pmf[6:].sum() == pytest.approx(tail)
    assert all(figure in " ".join(result.summary) for figure in ("247", "301", "438", "0.099"))


@pytest.mark.parametrize(
    ("method", "evidence"),
    [
        ("binomial", {"result": "44/124 vs 57/125", "measure": "RR"}),
        ("normal_from_counts", {"result": "44/124 vs 57/125", "measure": "RR", "likelihoods": "normal()"}),
        ("normal_from_published_interval", {"result": "RR 0.76 (95% CI 0.55 to 1.04)"}),
    ],
)
def test_eolia(method, evidence):
    case = PUBLISHED["EOLIA"]
    control = {"control": "beta(1, 1)"} if method == "binomial" else {}
    stated = {name: {"effect": prior, **control} for name, prior in community(case).items()}
    result = counterprior.trial(
        **evidence, priors=stated, probabilities=[f"ratio < {x}" for x in (1, 0.9, 0.8, 0.67)]
    )
    for prior, expected in case["also_computed"][method].items():
        assert_close(summaries(result, prior), expected, 2e-5)
    below = [row for row in result.tables["probability"] if "<" in row["statement"]]
    assert_published(
        case,
        {f"{row['prior']}: prior P(RR<{row['statement'][8:]})": row["prior_probability"] for row in below},
    )


def test_great():
    case = PUBLISHED["GREAT"]
    result = counterprior.trial(
        "13/163 vs 23/148", measure="OR", priors=community(case), likelihoods="normal(correction=0.5)"
    )
    expert, sceptic = summaries(result, "expert"), summaries(result, "sceptical")
    found = {"posterior mean log OR": "mean_log", "posterior SD": "sd_log", "OR": "median"}
    assert_published(
        case,
        {f"sceptical: {key}": sceptic[column] for key, column in (found | {"P(OR>1)": "p_above_1"}).items()},
    )
    found |= {"lower": "lower", "upper": "upper", "P(OR<1)": "p_below_1"}
    assert_published(case, {f"expert: {key}": expert[column] for key, column in found.items()})
    worth = counterprior.prior(formula(case["priors"]["expert"]), on="ratio").tables["priors"][0]["ess"]
    assert_published(case, {"expert: prior worth in events (4/variance)": worth})


def test_andromeda_shock():
    result = counterprior.trial("HR, 0.75 [95% CI, 0.55 to 1.02]", target=0.524743)
    sceptic = summaries(result, "Sceptical")
    found = {
        f"sceptical: {key}": sceptic[column]
        for key, column in {
            "P(HR<1)": "p_below_1",
            "HR": "median",
            "lower": "lower",
            "upper": "upper",
        }.items()
    }
    assert_published(
        PUBLISHED["ANDROMEDA-SHOCK"], found | {"flat: P(HR<1)": summaries(result, "Flat")["p_below_1"]}
    )


def test_art_under_zampieris_nine_priors():
    result = counterprior.trial("OR 1.27 (95% CI 0.99-1.63)", target=0.66, community="zampieri")
    for name, expected in PUBLISHED["ART"]["also_computed"].items():
        assert_close(summaries(result, name.capitalize()), expected, 1e-9)


def test_recovery():
    result = counterprior.trial("95/324 vs 283/683", measure="OR", likelihoods="normal()")
    evidence, best = one(result, "evidence"), result.findings.rows("bayes_factors", bound=True)[0]
    found = {
        "log OR": evidence["estimate"],
        "SE": evidence["se"],
        "1 / minimum Bayes factor over zero-mean normal priors": 1 / best["bf_null"],
    }
    assert_published(PUBLISHED["RECOVERY corticosteroids: scepticism limit"], found)


def test_mepolizumab():
    weights = np.linspace(0, 1, 11)
    prior = priors.mixture(
        [weights, 1 - weights], [priors.normal(-0.694, sqrt(0.017)), priors.normal(0, sqrt(12.4))]
    )
    quantiles = (
        SummaryTrial(NormalEstimate(-0.395, 0.703), "IRR")
        .fit({"effect": prior})["ratio"]
        .quantiles([0.5, 0.025, 0.975])
    )
    found = {
        f"weight {weight:.1f}: {key}": value
        for key, values in zip(("median", "lower", "upper"), quantiles, strict=True)
        for weight, value in zip(weights, values, strict=True)
    }
    assert_published(PUBLISHED["Mepolizumab in adolescents"], found)


def test_the_cochrane_prior_gives_van_zwets_table():
    """Averaged over the z-values in each band of P, with the density that the prior itself predicts."""
    case, z = PUBLISHED["Cochrane signal-to-noise prior, Table 2"], np.arange(0.001, 40, 0.002)
    fit = SummaryTrial(NormalEstimate(z, 1), "MD").fit(
        {"effect": priors.resolve("cochrane()", Context(measure="MD", se=1.0))}
    )
    snr, mass = fit["effect"], 2 * 0.002 * np.exp(fit.log_marginal)
    for band, within in ("P 0.05 to 1", z < 1.96), ("P 0 to 0.05", z > 1.96):
        weights = mass * within / mass[within].sum()
        found = {"share of trials": mass[within].sum(), "P(correct sign)": weights @ snr.sf(0)}
        found["coverage of the 95% interval"] = weights @ (snr.cdf(z + 1.96) - snr.cdf(z - 1.96))
        factors = np.geomspace(0.4, 4, 60)[:, None]
        below = (snr.sf(z / factors) + snr.cdf(-z / factors)) @ weights
        found |= {f"exaggeration Q{q}": np.interp(q / 100, below, factors[:, 0]) for q in (25, 50, 75)}
        assert_published(case, {f"{band}: {key}": value for key, value in found.items()})


def test_exaggeration_and_wrong_sign_against_simulation():
    rng = np.random.default_rng(0)
    snr = rng.standard_normal(4_000_000) * rng.choice(
        [0.61, 1.42, 2.16, 5.64], 4_000_000, p=[0.32, 0.31, 0.3, 0.07]
    )
    like_ours = snr[np.abs(snr + rng.standard_normal(snr.size) + 1.2) < 0.03]
    row = one(counterprior.trial(measure="MD", estimate=-12, se=10), "replication")
    assert row["wrong_sign"] == pytest.approx(np.mean(like_ours > 0), abs=0.01)
    assert row["exaggeration"] == pytest.approx(np.median(1.2 / np.abs(like_ours)), rel=0.03)


def test_excel():
    arms = {"treatment": "beta(1, 1)", "control": "beta(1, 1)"}
    result = counterprior.trial(
        "203/948 vs 176/957", measure="RD", priors={"Uniform": arms}, probabilities=["difference > 0.01"]
    )
    found = {"mean difference": one(result, "absolute")["mean"]}
    found["P(difference>0)"] = one(result, "probability", statement="effect > 0")["probability"]
    found["P(difference>0.01)"] = one(result, "probability", statement="difference > 0.01")["probability"]
    assert_published(PUBLISHED["EXCEL, primary outcome"], found)


@pytest.mark.parametrize(
    ("measure", "treated"), [("RR", 0.15), ("OR", 0.1875 / 1.1875), ("HR", 1 - 0.8**0.75)]
)
def test_absolute_effects(measure, treated):
    row = one(
        counterprior.trial(f"{measure} 0.75 (95% CI 0.6-0.9375)", priors="flat()", baseline_risk=0.2),
        "absolute",
    )
    assert (row["median"], row["nnt"]) == pytest.approx((treated - 0.2, 1 / (0.2 - treated)))


def test_a_mixtures_weight_is_the_share_by_which_it_shrinks_the_estimate():
    result = counterprior.trial("RR 0.6 (95% CI 0.45-0.8)", priors=["cochrane()"])
    shrunk = one(result, "posterior", quantity="effect")["mean"] / log(0.6)
    assert one(result, "priors")["weight"] == pytest.approx(1 - shrunk)


def test_a_likelihood_that_cannot_take_a_prior_on_an_arm_leaves_the_other_results():
    arms = {"Arms": {"treatment": "beta(1, 1)", "control": "beta(1, 1)"}}
    result = counterprior.trial("4/20 vs 9/20", priors=arms, likelihoods=["binomial()", "normal()"])
    assert [row["reliable"] for row in result.findings.rows("fit")] == [True, False]


@pytest.mark.parametrize("table", ["bayes_factors", "credibility"])
def test_what_is_said_of_the_trial_alone_does_not_borrow_controls(table):
    alone, borrowing = (
        counterprior.trial("27/80 vs 9/40", priors={"P": {"control": control}}).findings.rows(table)
        for control in ("beta(1, 1)", "beta(40, 160)")
    )
    assert len(alone) > 1
    assert borrowing == alone
