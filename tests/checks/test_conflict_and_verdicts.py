import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior.checks import Refits, check, conflict
from counterprior.checks.verdict import Verdict, verdicts
from counterprior.distributions import Beta, Gamma, Mixture, Normal
from counterprior.models.linear import Linear
from counterprior.models.observed import Binomial, Poisson
from counterprior.models.single_arm import SingleArm

CONFLICT = list(Verdict).index(Verdict.CONFLICT)


@pytest.mark.parametrize(
    ("observed", "prior", "predictive"),
    [
        (Binomial(6, 30), Beta(9.9, 89.1), stats.betabinom(30, 9.9, 89.1)),
        (Binomial(2, 20), Beta(5, 5), stats.betabinom(20, 5, 5)),
        (Binomial(0, 30), Beta(1, 1), stats.randint(0, 31)),
        (Poisson(19, 4), Gamma(6, 3), stats.nbinom(6, 3 / 7)),
    ],
)
def test_the_p_value_of_a_count_is_exact(observed, prior, predictive):
    pmf = predictive.pmf(np.arange(500))
    found = check(SingleArm(observed), {observed.parameter: prior}, [observed.parameter])["conflict_p"]
    assert found.value == pytest.approx(pmf[pmf <= pmf[observed.events] * (1 + 1e-9)].sum())


@pytest.mark.parametrize("observed", [0.2, 2.4, 7.0])
def test_a_value_between_two_modes_is_surprising(observed):
    mixture, grid = Mixture([0.6, 0.4], [Normal(-3, 1), Normal(3, 0.7)]), np.linspace(-12, 12, 400_001)
    density = 0.6 * stats.norm.pdf(grid, -3) + 0.4 * stats.norm.pdf(grid, 3, 0.7)
    expected = density[density <= mixture.pdf(observed)].sum() / density.sum()
    assert conflict.density_p_value(mixture, observed) == pytest.approx(expected, rel=1e-3)


def test_the_adverse_event_example_gives_the_published_tail():
    result = counterprior.example("adverse-event")
    tails = [row["p_at_least"] for row in result.findings.rows("conflict")]
    assert tails == pytest.approx([0.09931161683716527, 0.1383905934407238, 0.8064516129032259])
    assert any("0.099 to at least 6 of 30" in sentence for sentence in result.summary)


def test_a_true_prior_gives_uniform_p_values_and_is_seldom_accused():
    rng, names = np.random.default_rng(0), list("abcde")
    design, sds = rng.normal(size=(7, 5)), rng.uniform(0.3, 2, 5)
    model = Linear(
        names, design, rng.normal(size=(4000, 5)) * sds @ design.T + rng.normal(size=(4000, 7)), np.ones(7)
    )
    priors = {name: Normal(0, sd) for name, sd in zip(names, sds, strict=True)}
    checks, (overall, box) = (
        check(model, priors, names, distance="hellinger"),
        conflict.overall(Refits(model, priors), []),
    )
    for p_values in checks["conflict_p"].value[0], overall.value, box.value:
        assert stats.kstest(p_values, "uniform").pvalue > 0.001
    checks["estimable"] = checks["estimable"].unflagged(1.0)
    assert 0.01 < (verdicts(checks, overall, len(names)) == CONFLICT).any(axis=0).mean() < 0.10


def test_a_true_prior_on_a_risk_is_accused_in_under_a_tenth_of_summaries():
    chances = stats.betabinom(20, 4, 16).pmf(np.arange(21))
    accused = [
        "disagree" in " ".join(counterprior.single_arm(events, 20, priors="beta(4, 16)").summary)
        for events in range(21)
    ]
    assert accused[-1]
    assert chances[accused].sum() < 0.10


@pytest.mark.parametrize(
    ("observed", "prior", "verdict", "advice"),
    [
        (1, "normal(0, 20)", "the data decide", "other plausible priors"),
        (0.5, "normal(0, 0.3)", "the prior decides", "outside evidence"),
        (6, "normal(0, 1)", "prior and data disagree", "with and without"),
        (1, "student_t(4, 0, 1.5)", "prior and data both count", "other plausible priors"),
    ],
)
def test_the_summary_tells_the_verdicts_apart(observed, prior, verdict, advice):
    summary = counterprior.linear(["a"], [[1]], [observed], [1], priors=prior).summary
    (sentence,) = [each for each in summary if any(option in each for option in Verdict)]
    assert verdict in sentence and advice in summary[-1]


def test_the_summary_names_what_the_data_say_nothing_about():
    priors = {"Stated": {"a": "normal(0, 10)", "b": "normal(0, 1)"}}
    summary = counterprior.linear(["a", "b"], [[1, 0]], [1], [1], priors=priors).summary
    assert any(sentence.startswith("For b, the data say nothing about this") for sentence in summary)


def test_precision_borrowed_through_a_firm_prior_on_the_control_is_not_credited_to_the_data():
    priors = {"Pooled": {"effect": "normal(0, 10)", "control": "normal(0, 0.15)"}}
    result = counterprior.linear(["effect", "control"], [[1, 1], [0, 1]], [1, 0], [1, 4], priors=priors)
    assert result.findings.rows("checks", quantity="effect", statistic="prior_sensitivity")[0]["value"] < 0.05
    assert result.findings.rows("verdicts", quantity="effect")[0]["verdict"] == Verdict.SHARED


def test_the_checks_can_be_turned_off():
    assert "checks" not in counterprior.single_arm(6, 30, checks={"run": False}).findings.tables


def test_a_prior_that_rules_out_one_sign_is_not_said_to_leave_it_to_the_data():
    findings = counterprior.trial(measure="MD", estimate=0, se=1, priors=["half_normal(1000)"]).findings
    (row,) = findings.rows("checks", statistic="outside_if_unbounded")
    assert row["value"] == pytest.approx(1 - 0.95 / 2, abs=1e-4)
    assert findings.rows("verdicts")[0]["verdict"] == Verdict.PRIOR


def test_a_heavy_tailed_prior_that_gives_way_is_not_said_to_decide():
    findings = counterprior.trial(measure="MD", estimate=9, se=2, priors=["cauchy(0, 1)"]).findings
    assert findings.rows("checks", statistic="contraction")[0]["value"] < 0
    assert findings.rows("verdicts")[0]["verdict"] == Verdict.SHARED


def test_a_number_needed_to_treat_is_decided_by_the_data_that_decide_its_ratio():
    needed = {"nnt": "1 / (0.15 * (1 - ratio))"}
    result = counterprior.trial("RR 0.87 (95% CI 0.75-1.01)", priors=["normal(0, 1)"], quantities=needed)
    assert [row["verdict"] for row in result.findings.rows("verdicts")] == [Verdict.DATA] * 2
