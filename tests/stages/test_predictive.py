"""The predictive probability of success, against closed forms and an analysis of every possible ending."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

import counterprior
from counterprior import InputError


def predicted(result):
    return [row["probability"] for row in result.findings.rows("predictive_success")]


def analysed(evidence, priors, **question):
    return counterprior.run({"evidence": evidence, "priors": {"A": priors}, "question": question})


@pytest.mark.parametrize(("better", "sign"), [("higher", 1), ("lower", -1)])
@pytest.mark.parametrize("share", [0.05, 0.4, 0.95])
def test_an_estimate_under_a_normal_prior(better, sign, share):
    evidence = {"kind": "trial", "measure": "MD", "estimate": sign * 2.0, "se": 1, "information": share}
    now, final = 1 + 1 / 4, 1 / share + 1 / 4
    expected = stats.norm.sf(stats.norm.ppf(0.975) / final**0.5, 2 / now, (1 / now - 1 / final) ** 0.5)
    found = analysed(evidence, {"effect": "normal(0, 2)"}, better=better, certainty=0.975)
    assert predicted(found) == pytest.approx([expected], abs=1e-5)


def test_two_risks_against_every_ending():
    def wins(t, c):
        treated, control = stats.beta(1 + t, 21 - t), stats.beta(1 + c, 21 - c)
        return integrate.fixed_quad(lambda x: control.pdf(x) * treated.sf(x), 0, 1, n=30)[0] > 0.95

    pairs = product(
        enumerate(stats.betabinom.pmf(range(9), 8, 8, 6)), enumerate(stats.betabinom.pmf(range(10), 9, 4, 9))
    )
    expected = [sum(p * q for (i, p), (j, q) in pairs if wins(7 + i, 3 + j))]
    arms = {"treatment": {"events": 7, "n": 12}, "control": {"events": 3, "n": 11}}
    priors = {"treatment": "beta(1, 1)", "control": "beta(1, 1)"}
    trial = analysed(
        {"kind": "trial", **arms, "planned_per_arm": 20}, priors, better="higher", certainty=0.95
    )
    table = {"arm": ["New", "Control"], "events": [7, 3], "n": [12, 11]}
    same = counterprior.arms(
        table, better="higher", certainty=0.95, priors={"A": "beta(1, 1)"}, planned_per_arm=20
    )
    assert predicted(trial) == pytest.approx(expected, abs=1e-9)
    assert predicted(same)[:1] == pytest.approx(expected, abs=1e-9)


def test_a_prior_on_the_odds_ratio_against_a_plain_grid():
    effect, control = np.meshgrid(np.arange(-5.995, 6, 0.01), np.arange(0.002, 1, 0.004))
    treated = 1 / (1 + (1 - control) / control * np.exp(-effect))
    now = stats.norm.pdf(effect) * stats.binom.pmf(4, 20, treated) * stats.binom.pmf(9, 20, control)
    more, others = (stats.binom.pmf(np.arange(16)[:, None], 15, each.ravel()) for each in (treated, control))
    chances, lower = ((more * each.ravel()) @ others.T for each in (now, now * (effect < 0)))
    arms = {"treatment": {"events": 4, "n": 20}, "control": {"events": 9, "n": 20}}
    evidence = {"kind": "trial", "measure": "OR", **arms, "planned_per_arm": 35}
    found = analysed(
        evidence, {"effect": "normal(0, 1)", "control": "beta(1, 1)"}, better="lower", certainty=0.95
    )
    assert predicted(found) == pytest.approx(
        [chances[lower > 0.95 * chances].sum() / chances.sum()], abs=1e-5
    )


def test_two_means_under_flat_priors():
    arms = {"treatment": {"mean": 13, "sd": 10, "n": 50}, "control": {"mean": 10, "sd": 10, "n": 50}}
    priors = {"treatment": "flat()", "control": "flat()"}
    found = analysed(
        {"kind": "trial", **arms, "planned_per_arm": 200}, priors, better="higher", certainty=0.975
    )
    assert predicted(found) == pytest.approx([stats.norm.sf(stats.norm.ppf(0.975), 3, 3**0.5)], abs=1e-6)


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        ("4/20 vs 9/20", {"better": "lower", "planned_per_arm": 20}, "already has 20"),
        ("4/20 vs 9/20", {"better": "lower", "information": 0.5}, "give planned_per_arm"),
        ("HR 0.8 (95% CI 0.6-1.07)", {"better": "lower", "planned_per_arm": 500}, "share of the planned"),
        ("4/20 vs 9/20", {"planned_per_arm": 50}, "Which way is better"),
    ],
)
def test_a_plan_that_cannot_be_used_is_refused(result, options, message):
    with pytest.raises(InputError, match=message):
        counterprior.trial(result, **options)


def test_each_arm_keeps_its_own_sd():
    y = np.random.default_rng(1).normal([[0], [1]], [[1], [3]], (2, 30))
    table = {"arm": ["Control"] * 30 + ["New"] * 30, "y": y.ravel()}
    options = {"priors": {"A": "flat()"}, "likelihoods": {"Own": "separate_sds()"}, "better": "higher"}
    z = np.diff(y.mean(axis=1)) / np.sqrt(y.var(axis=1, ddof=1).sum() / 30)
    expected = stats.norm.sf(stats.norm.ppf(0.975), 2 * z, 3**0.5)
    assert predicted(counterprior.arms(table, planned_per_arm=120, **options)) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("arm", "said"), [({"events": 7, "n": 12}, False), ({"mean": 1, "sd": 2, "n": 120}, True)]
)
def test_only_means_have_their_sds_taken_as_known(arm, said):
    evidence = {"kind": "trial", "treatment": arm, "control": arm, "planned_per_arm": 2 * arm["n"]}
    evidence["measure"] = "MD" if said else "OR"
    methods = analysed(evidence, {"effect": "normal(0, 2)"}, better="higher").findings.methods
    [method] = [each for each in methods if "predictive probability" in each]
    assert ("Standard deviations" in method) is said
