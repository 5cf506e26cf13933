"""Designs with interim looks, against rpact 4.4.0, plain enumeration and the multivariate normal."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

import counterprior
from counterprior import InputError

OBRIEN_FLEMING = [0.999974237, 0.997900331, 0.990292234, 0.978530122]
QUARTERS = [0.25, 0.5, 0.75, 1]
MEANS = {"outcome": "normal", "sd": 1, "treatment": {"n": 100}, "control": {"n": 100}, "looks": QUARTERS}
RISKS = {"outcome": "binary", "treatment": {"n": 120}, "control": {"n": 120}, "looks": [1 / 3, 2 / 3, 1]}
BETTER = {"conclusion": "difference > 0"}


def assess(design, success, **tables):
    return counterprior.design({"design": design, "success": success, **tables}).findings


def column(findings, table, name):
    rows = findings.rows(table)
    return [row[name] for row in rows if row["prior"] == rows[0]["prior"]]


def figures(findings, *names):
    return [findings.rows("design")[0][name] for name in names]


@pytest.mark.parametrize(
    ("design", "conclusion", "target"),
    [
        (MEANS, "difference > 0", 0.4),
        (MEANS, "difference < 0", -0.4),
        ({"outcome": "survival", "events": 200, "looks": QUARTERS}, "ratio < 1", np.exp(-0.4)),
    ],
)
def test_obrien_and_fleming_as_in_rpact(design, conclusion, target):
    found = assess(design, {"conclusion": conclusion, "certainty": OBRIEN_FLEMING}, truth={"target": target})
    assert figures(found, "type1_error", "power") == pytest.approx([0.025, 0.798224], abs=1e-6)
    assert figures(found, "expected_n_null", "expected_n") == pytest.approx([199.370, 162.577], abs=6e-4)


def test_the_binary_reference():
    rules = BETTER | {"certainty": [0.998, 0.992, 0.978]}
    truth = {"control": [0.3], "target": 0.18}
    found = assess(RISKS, rules, futility=BETTER | {"below": 0.25}, truth=truth)
    assert figures(found, "type1_error", "power") == pytest.approx([0.025492, 0.806784], abs=1e-6)
    assert figures(found, "expected_n_null", "expected_n") == pytest.approx([188.511, 191.314], abs=6e-4)
    assert column(found, "looks", "success_null") == pytest.approx([0.001902, 0.006846, 0.016743], abs=1e-6)
    assert column(found, "looks", "futility_null") == pytest.approx([0.268870, 0.095223, 0], abs=1e-6)
    assert column(found, "looks", "success") == pytest.approx([0.110059, 0.367744, 0.328981], abs=1e-6)
    without = figures(assess(RISKS, rules, truth=truth), "type1_error")
    assert figures(found, "type1_error_nonbinding") == pytest.approx(without, abs=1e-12)


@pytest.mark.parametrize(
    ("design", "prior", "conclusion", "target", "beliefs"),
    [
        (RISKS, "robust(beta(11, 32), beta(1, 1))", "difference > 0", 0.2, ("beta(9, 11)", "beta(11, 32)")),
        (MEANS, "robust(normal(0, 0.1), normal(0, 1))", "difference < 0", -0.4,
         ("normal(-0.3, 0.2)", "normal(0, 0.1)")),
        (
            {"outcome": "count", "treatment": {"exposure": 30}, "control": {"exposure": 20}},
            "gamma(20, 20)", "ratio < 1", 0.5, ("gamma(10, 20)", "gamma(20, 20)"),
        ),
    ],
)  # fmt: skip
@pytest.mark.parametrize(("looks", "certainty"), [([1], 0.95), ([0.5, 0.8, 1], [1, 1, 0.95])])
def test_looks_that_cannot_stop_give_the_single_analysis(
    design, prior, conclusion, target, beliefs, looks, certainty
):
    tables = {"priors": {"A": {"control": prior}}, "truth": {"target": target}}
    tables["design_priors"] = dict(zip(("treatment", "control"), beliefs, strict=True))
    single = assess(design | {"looks": None}, {"conclusion": conclusion, "certainty": 0.95}, **tables)
    found = assess(design | {"looks": looks}, {"conclusion": conclusion, "certainty": certainty}, **tables)
    for table in "design", "operating_characteristics", "boundary":
        for old, new in zip(single.rows(table), found.rows(table), strict=True):
            old.pop("max_type1_error_at", None)  # any value, where the curve is flat
            assert {name: new[name] for name in old} == pytest.approx(old, abs=2e-6)


@pytest.mark.parametrize("side", "><")
@pytest.mark.parametrize("rule", [{"below": 0.5}, {"predictive_below": 0.15}])
def test_two_small_arms_against_every_path(rule, side):
    """The control has a beta(3, 5) prior, and each look adds 4 patients on treatment and 2 on control."""

    @cache
    def probability(look, t, c):
        treated, control = stats.beta(1 + t, 1 + 4 * look - t), stats.beta(3 + c, 5 + 2 * look - c)
        above = integrate.fixed_quad(lambda x: control.pdf(x) * treated.sf(x), 0, 1, n=20)[0]
        return above if side == ">" else 1 - above

    @cache
    def futile(look, t, c):
        if "below" in rule:
            return probability(look, t, c) < 0.5 - 1e-10
        left = 3 - look
        more = stats.betabinom.pmf(range(4 * left + 1), 4 * left, 1 + t, 1 + 4 * look - t)
        others = stats.betabinom.pmf(range(2 * left + 1), 2 * left, 3 + c, 5 + 2 * look - c)
        pairs = product(enumerate(more), enumerate(others))
        return sum(p * q for (i, p), (j, q) in pairs if probability(3, t + i, c + j) > 0.9) < 0.15

    going, success, futility, bias = {(0, 0): 1.0}, [0, 0, 0], [0, 0, 0], 0
    steps = list(
        product(enumerate(stats.binom.pmf(range(5), 4, 0.4)), enumerate(stats.binom.pmf(range(3), 2, 0.4)))
    )
    for look in 1, 2, 3:
        reached = Counter()
        for ((t, c), chance), ((i, p), (j, q)) in product(going.items(), steps):
            reached[t + i, c + j] += chance * p * q
        going = {}
        for (t, c), chance in reached.items():
            if probability(look, t, c) > 0.9:
                success[look - 1] += chance
            elif look < 3 and futile(look, t, c):
                futility[look - 1] += chance
            elif look < 3:
                going[t, c] = chance
                continue
            bias += chance * ((1 + t) / (2 + 4 * look) - (3 + c) / (8 + 2 * look))
    conclusion = {"conclusion": f"difference {side} 0"}
    found = assess(
        RISKS | {"treatment": {"n": 12}, "control": {"n": 6}},
        conclusion | {"certainty": 0.9},
        futility=conclusion | rule,
        priors={"A": {"control": "beta(3, 5)"}},
        truth={"control": [0.4], "centre": 0.4},
    )
    assert column(found, "looks", "success_null") == pytest.approx(success, abs=1e-10)
    assert column(found, "looks", "futility_null") == pytest.approx(futility, abs=1e-10)
    assert column(found, "operating_characteristics", "bias") == pytest.approx([bias], abs=1e-10)
    for row in found.rows("look_boundaries", prior="A", look=2):
        stopped = [t for t in range(9) if futile(2, t, row["control"])]
        printed = row["futile_up_to"] if side == ">" else row["futile_from"]
        assert printed == (max if side == ">" else min)(stopped, default=None)


def test_a_single_rate_against_a_sum_over_the_interim_count():
    design = {"outcome": "count", "exposure": 40, "looks": [0.25, 1]}
    success = {"conclusion": "rate < 1", "certainty": 0.95}
    found = assess(design, success, futility={"predictive_below": 0.1}, truth={"target": 0.6})
    counts = np.arange(100)
    early, late = (counts[stats.gamma.cdf(size, counts + 0.5) > 0.95].max() for size in (10, 40))
    hopeful = stats.nbinom.cdf(late - counts, counts + 0.5, 10 / 40) >= 0.1
    later = np.where(counts <= early, 1, hopeful * stats.poisson.cdf(late - counts, 18))
    assert figures(found, "power") == pytest.approx([stats.poisson.pmf(counts, 6) @ later], abs=1e-9)
    assert column(found, "look_boundaries", "futile_from") == [counts[~hopeful].min(), None]


@pytest.mark.parametrize("design", [MEANS, {"outcome": "normal", "measure": "MD", "se": 0.02**0.5}])
def test_predictive_futility_under_flat_priors_has_its_closed_form(design):
    name = "difference" if "sd" in design else "effect"
    success = {"conclusion": f"{name} > 0", "certainty": [1, 0.975]}
    found = assess(design | {"looks": [0.4, 1]}, success, futility={"predictive_below": 0.2})
    z, final = stats.norm(), stats.norm.ppf(0.975)
    limit = final * 0.4**0.5 + z.ppf(0.2) * 0.6**0.5
    error = integrate.quad(lambda x: z.pdf(x) * z.sf((final - 0.4**0.5 * x) / 0.6**0.5), limit, 9)[0]
    assert column(found, "looks", "futility_null") == pytest.approx([z.cdf(limit), 0], abs=1e-7)
    assert figures(found, "type1_error", "type1_error_nonbinding") == pytest.approx([error, 0.025], abs=1e-7)


def test_borrowed_means_with_drift_against_simulated_trials():
    rng, weights, prior_sd = np.random.default_rng(1), np.array([0.8, 0.2]), np.array([0.08, 1])
    sums = np.cumsum(rng.normal(25 * np.array([0.45, 0.25])[:, None, None], 5, (2, 4, 200_000)), axis=1)
    going, stops = True, []
    for look, n in enumerate([25, 50, 75, 100]):
        treated, control = sums[:, look, :, None] / n
        parts = weights * stats.norm.pdf(control, 0, np.sqrt(prior_sd**2 + 1 / n))
        variance = 1 / (n + prior_sd**-2)
        above = stats.norm.cdf((treated - control * n * variance) / np.sqrt(1 / n + variance))
        chance = (parts * above).sum(axis=1) / parts.sum(axis=1)
        stops.append(np.mean(going & (chance > 0.99)))
        going &= (chance <= 0.99) & (chance >= 0.6)
    found = assess(
        MEANS,
        BETTER | {"certainty": 0.99},
        futility=BETTER | {"below": 0.6},
        priors={"A": {"control": "robust(normal(0, 0.08), normal(0, 1), vague_weight=0.2)"}},
        truth={"control": [0.25], "centre": 0.25, "target": 0.2},
    )
    assert column(found, "looks", "success") == pytest.approx(stops, abs=4 * (0.2 / 200_000) ** 0.5)


@pytest.mark.parametrize(
    ("looks", "certainty", "futility", "message"),
    [
        ([0.5, 0.25, 1], 0.99, [], "out of order: 0.25 follows 0.5"),
        ([40, 80, 120], 0.99, [], r"shares of each arm.*\[0.3333, 0.6667, 1\]"),
        ([0.25, 0.5], 0.99, [], "must end in 1"),
        ([0.5, 0.501, 1], 0.99, [], "adds nothing to an arm"),
        ([0.5, 1], [0.99, 0.99, 0.98], [], "certainty lists 3"),
        ([0.5, 1], [0.99, 1], [], "only for an interim"),
        ([0.5, 1], [0.99, 97.5], [], "a certainty is a probability"),
        ([0.5, 1], 0.9, BETTER | {"below": 0.95}, "rules overlap: at look 1"),
        ([0.5, 1], 0.9, {"conclusion": "difference > 0.3", "below": 0.2}, "rules overlap"),
        ([0.5, 1], 0.9, {"conclusion": "difference < 0", "below": 0.2}, "points away from success"),
        ([0.5, 1], 0.9, {"conclusion": "difference > 0.1", "predictive_below": 0.2}, "not a criterion"),
        ([0.5, 1], 0.9, BETTER | {"below": 20}, "probability under 1"),
        ([0.5, 1], 0.9, BETTER, "either below or predictive_below"),
        (None, 0.9, BETTER | {"below": 0.2}, "only at an interim"),
    ],
)
def test_bad_looks_and_rules_are_refused(looks, certainty, futility, message):
    with pytest.raises(InputError, match=message):
        assess(
            RISKS | {"looks": looks},
            BETTER | {"certainty": certainty},
            futility=futility,
            truth={"control": 0.3},
        )


def test_a_type1_error_that_drift_does_not_move_has_no_peak():
    found = assess(MEANS, BETTER | {"certainty": OBRIEN_FLEMING}, truth={"centre": 50})
    assert found.rows("scenarios")[0]["finding"].endswith("the type I error stays at 2.5%.")


def test_the_highest_type1_error_is_told_from_the_risk_at_which_it_comes():
    found = assess(RISKS, BETTER | {"certainty": [1, 1, 0.975]}, truth={"control": [0.02, 0.3, 0.98]})
    [highest] = figures(found, "max_type1_error")
    assert f"reaches {highest:.1%} when the true value is 30.0%." in found.rows("scenarios")[0]["finding"]


def test_a_priors_worth_spans_every_method():
    found = assess(
        RISKS, BETTER, priors={"A": {"control": "robust(beta(12, 28), beta(1, 1), vague_weight=0.2)"}}
    )
    [row] = found.rows("borrowing")
    assert row["ess_moment"] < row["ess_elir"] < row["ess_morita"]
    span = f"worth {row['ess_moment']:.2g} to {row['ess_morita']:.2g} patients"
    assert any(span in each.text for each in found.sentences)


def test_p_values_for_certainties_and_unadjusted_looks_are_pointed_out():
    def summary(certainty):
        design = {"outcome": "survival", "events": 300, "looks": [0.2, 0.4, 0.6, 0.8, 1]}
        success = [{"conclusion": "ratio < 1", "certainty": certainty}]
        return " ".join(counterprior.design({"design": design, "success": success}).summary)

    assert "for a one-sided p-value of that size, give 0.9921" in summary(0.0079)
    assert "justify a type I error above 5%" in summary(0.975)
    assert "justify" not in summary(0.9921)
