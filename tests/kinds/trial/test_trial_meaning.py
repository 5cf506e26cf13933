"""A trial's defaults favour neither arm, its margin is a question of its own, and slips of scale are caught."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import counterprior
from counterprior.errors import Ambiguous, InputError

NO_CHECKS = {"checks": {"run": False}}


def chances(result, title="Any benefit"):
    return {row["prior"]: row["probability"] for row in result.findings.rows("probability", title=title)}


def test_rare_events_give_the_conditional_answer_whichever_arm_comes_first():
    def density(effect):
        return stats.norm.pdf(effect) * stats.binom.pmf(8, 26, special.expit(effect))

    expected = integrate.quad(density, -9, 0)[0] / integrate.quad(density, -9, 9)[0]
    forward = counterprior.trial("8/10000 vs 18/10000", measure="RR", better="lower")
    back = counterprior.trial("18/10000 vs 8/10000", measure="RR", better="higher")
    assert chances(forward)["Vague"] == pytest.approx(expected, abs=2e-4) == pytest.approx(0.969, abs=5e-4)
    assert chances(back) == pytest.approx(chances(forward), abs=1e-6)
    conflict = [[row["conflict_p"] for row in each.tables["conflict"]] for each in (forward, back)]
    assert conflict[0] == pytest.approx(conflict[1], abs=1e-6)


@pytest.mark.parametrize(
    ("arm", "measure"),
    [("97/100", "OR"), ("3/1000", "OR"), ("3/1000", "RR"), ("50/50", "HR"), ("0/40", "RD")],
)
def test_equal_arms_are_even_odds(arm, measure):
    result = counterprior.trial(f"{arm} vs {arm}", measure=measure, better="higher", **NO_CHECKS)
    assert list(chances(result).values()) == pytest.approx([0.5] * len(chances(result)), abs=1e-6)


def test_no_events_do_not_move_a_ratio_however_unequal_the_arms():
    risks = counterprior.trial("0/50 vs 0/500", measure="RR", better="lower", **NO_CHECKS)
    arms = {"treatment": {"events": 0, "exposure": 10}, "control": {"events": 0, "exposure": 900}}
    rates = counterprior.trial(**arms, better="lower", **NO_CHECKS)
    assert [chances(each)["Vague"] for each in (risks, rates)] == pytest.approx([0.5, 0.5], abs=1e-3)


@pytest.mark.parametrize("measure", ["OR", "RR", "HR", "RD"])
def test_the_default_posterior_is_that_of_a_grid_over_both_risks(measure):
    link, slope = {
        "OR": (special.logit, lambda p: 1 / (p * (1 - p))),
        "RR": (np.log, lambda p: 1 / p),
        "HR": (lambda p: np.log(-np.log1p(-p)), lambda p: -1 / ((1 - p) * np.log1p(-p))),
        "RD": (lambda p: p, np.ones_like),
    }[measure]
    treated, untreated = np.meshgrid(*[(np.arange(1500) + 0.5) / 1500] * 2, indexing="ij")
    effect = link(treated) - link(untreated)
    # The Jacobian from (effect, overall risk) to the two risks.
    prior = stats.norm.pdf(effect, 0.1, 0.4) * (0.75 * slope(treated) + 0.25 * slope(untreated))
    weight = prior * stats.binom.pmf(4, 20, treated) * stats.binom.pmf(27, 60, untreated)
    result = counterprior.trial("4/20 vs 27/60", measure=measure, priors=["normal(0.1, 0.4)"], **NO_CHECKS)
    fit = result.fit()
    assert fit["effect"].mean == pytest.approx(np.average(effect, weights=weight), abs=1e-4)
    assert fit["control"].mean == pytest.approx(np.average(untreated, weights=weight), abs=3e-4)
    assert fit.log_marginal == pytest.approx(np.log(weight.sum() / prior.sum()), abs=0.02)


def test_the_conflict_of_a_split_is_fishers_exact_test_under_a_prior_of_no_effect():
    result = counterprior.trial("2/30 vs 11/35", measure="OR", priors=["normal(0, 0.0001)"])
    (row,) = result.findings.rows("conflict", quantity="effect")
    assert row["conflict_p"] == pytest.approx(stats.fisher_exact([[2, 28], [11, 24]])[1], abs=1e-6)


def test_means_of_few_patients_get_welchs_test():
    arms = {"treatment": {"mean": 5, "sd": 2, "n": 4}, "control": {"mean": 2.6, "sd": 1, "n": 5}}
    welch = stats.ttest_ind_from_stats(5, 2, 4, 2.6, 1, 5, equal_var=False, alternative="greater")
    result = counterprior.trial(**arms, better="higher", **NO_CHECKS)
    assert chances(result)["Flat"] == pytest.approx(1 - welch.pvalue, abs=1e-4)
    one = counterprior.single_arm(mean=5, sd=2, n=4).fit()["mean"]
    assert one.interval() == pytest.approx(stats.t.interval(0.95, 3, 5, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("result", "keys", "boundary", "holds"),
    [
        ("HR 1.05 (95% CI 0.90 to 1.22)", {"better": "lower", "margin": 1.3}, math.log(1.3), True),
        ("HR 1.15 (95% CI 0.95 to 1.39)", {"better": "lower", "margin": 1.3}, math.log(1.3), False),
        ("RD -2.0% (95% CI -7.0 to 3.0)", {"better": "higher", "margin": 0.1}, -0.1, True),
        ("RD -6.0% (95% CI -12.0 to 0.0)", {"better": "higher", "margin": -0.1}, -0.1, False),
    ],
)
def test_a_margin_makes_non_inferiority_the_conclusion(result, keys, boundary, holds):
    found = counterprior.trial(result, **keys)
    (read,) = found.tables["evidence"]
    expected = stats.norm.cdf(abs(boundary - read["estimate"]) / read["se"])
    chance = chances(found, "Non-inferiority")
    assert chance["Flat"] == pytest.approx(expected) and (chance["Vague"] >= 0.975) == holds
    assert chance["Sceptical"] < chance["Vague"] < chance["Flat"]
    (vague,) = found.findings.rows("probability", prior="Vague", title="Non-inferiority")
    assert vague["prior_probability"] == pytest.approx(0.5, abs=1e-5)
    (critical,) = found.tables["credibility"]
    tipped = counterprior.trial(result, **keys, priors=[f"normal({critical['mean']}, {critical['sd']})"])
    assert list(chances(tipped, "Non-inferiority").values()) == pytest.approx([0.975])


@pytest.mark.parametrize(
    ("result", "keys", "advice"),
    [
        ("HR 0.82 (95% CI 0.68 to 0.99)", {"meaningful": 1.3}, 'better="lower", margin=1.3'),
        ("HR 1.21 (95% CI 1.02 to 1.44)", {"meaningful": 1.3}, 'better="lower", margin=1.3'),
        ("RR 1.5 (95% CI 1.2 to 1.9)", {"meaningful": 0.9}, 'better="higher", margin=0.9'),
        ("HR 0.82 (95% CI 0.68 to 0.99)", {"margin": 1.3}, 'better="lower"'),
        ("RR 0.9 (95% CI 0.7 to 1.16)", {"better": "higher", "margin": 0.1}, 'measure="RD"'),
        ("RR 0.87 (95% CI 0.75 to 1.01)", {"meaningful": 15}, "meaningful=0.85"),
        ("RD 0.2% (95% CI -0.4 to 0.8)", {"better": "lower", "margin": 0.75}, "margin=0.0075"),
        ("20/180 vs 8/185", {"measure": "RD", "conclusion": "difference < 5"}, "0.05"),
        ("20/180 vs 8/185", {"measure": "RR", "probabilities": ["abs(difference) < 2"]}, "0.02"),
        ("RR 0.87 (95% CI 0.75 to 1.01)", {"conclusion": "effect < 1"}, "log(1)"),
        (
            "4/20 vs 9/20",
            {"measure": "RR", "baseline_risk": 0.1, "conclusion": "difference < -0.1"},
            "0.1 * ratio",
        ),
    ],
)
def test_a_question_with_two_readings_is_asked_about(result, keys, advice):
    with pytest.raises(Ambiguous) as asked:
        counterprior.trial(result, **keys)
    assert advice in str(asked.value)


@pytest.mark.parametrize(
    ("result", "keys"),
    [
        ("HR 1.02 (95% CI 0.90 to 1.16)", {"meaningful": 0.85}),
        ("OR 1.5 (95% CI 1.1 to 2.05)", {"meaningful": 1.2}),
        ("RR 0.08 (95% CI 0.03 to 0.21)", {"meaningful": 0.2}),
        ("OR 2.3 (95% CI 1.5 to 3.5)", {"better": "higher", "conclusion": "effect > 0.693"}),
        ("OR 2.3 (95% CI 1.5 to 3.5)", {"better": "higher", "priors": ["normal(0.69, 0.35)"]}),
    ],
)
def test_a_clear_question_is_not(result, keys):
    assert "Under the" in counterprior.trial(result, **keys, **NO_CHECKS).summary[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"conclusion": "ratio < 0"}, "a ratio is above zero"),
        ({"better": "lower", "margin": 0.8}, "give 1.25"),
        ({"better": "lower", "meaningful": 1.3}, "use margin"),
    ],
)
def test_a_threshold_on_the_wrong_side_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        counterprior.trial("HR 0.82 (95% CI 0.68 to 0.99)", **keys)


def test_with_its_threshold_as_a_proportion_the_conclusion_fails():
    keys = {"measure": "RD", "better": "lower", "conclusion": "difference < 0.05"}
    rows = counterprior.trial("20/180 vs 8/185", **keys).findings.rows("probability", title=None)
    assert 0.2 < min(row["probability"] for row in rows) < max(row["probability"] for row in rows) < 0.7


@pytest.mark.parametrize(
    ("result", "prior", "words"),
    [
        (
            "HR 0.75 (95% CI 0.55 to 1.02)",
            "normal(0.8, 0.1)",
            ["hazard ratio of 2.2", "ratio(0.8, 0.604, 0.996)"],
        ),
        ("HR 0.75 (95% CI 0.55 to 1.02)", "log_normal(0, 0.3)", ["hazard ratio of 2.7"]),
        ("RD -0.03 (95% CI -0.05 to -0.01)", "normal(0, 2)", ["62% of its weight on impossible"]),
    ],
)
def test_the_summary_opens_with_a_prior_on_the_wrong_scale(result, prior, words):
    first = counterprior.trial(result, better="lower", priors={"Mine": prior}).summary[0]
    assert first.startswith("Treatment against control, where lower is better.")
    assert all(each in first for each in words)


def test_under_a_margin_the_arm_that_goes_without_may_be_the_one_on_test():
    text = "Relapse occurred in 30 of 400 patients given no radiotherapy and 18 of 400 given radiotherapy"
    keys = {"measure": "RD", "better": "lower", "margin": 0.05}
    with pytest.raises(Ambiguous, match="control="):
        counterprior.trial(text, **keys)
    assert chances(counterprior.trial(text, **keys, control="radiotherapy"), "Non-inferiority")["Flat"] < 0.9
    rows = {"arm": ["no radiotherapy", "radiotherapy"], "events": [30, 18], "n": [400, 400]}
    with pytest.raises(Ambiguous, match="control="):
        counterprior.arms(rows, better="lower", margin=0.05)
