"""Simulated designs, against exact figures, closed forms and adaptr."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior import progress
from counterprior.errors import InputError

BINARY = {
    "design": {"outcome": "binary", "arms": ["Placebo", "New"], "patients": 240, "looks": [80, 160, 240]},
    "success": {"conclusion": "difference > 0", "certainty": [0.998, 0.992, 0.978]},
    "futility": {"conclusion": "difference > 0", "below": 0.25},
    "truth": {"Null": [0.3, 0.3], "Works": {"New": 0.48, "Placebo": 0.3}},
}
ONE_LOOK = {"success": {"conclusion": "difference > 0"}}
KNOWN_SD = {"likelihoods": {"Known": "normal(sigma=1)"}}


def changed(plan, **design):
    return plan | {"design": plan["design"] | design}


def rows(plan, table="simulated_design", **options):
    return counterprior.design(plan, **{"workers": 1} | options).findings.rows(table)


def assert_near(row, **expected):
    for name, value in expected.items():
        assert row[name] == pytest.approx(value, abs=3.5 * row[f"{name}_error"] + 1e-9), name


def test_two_binary_arms_agree_with_the_sum_over_all_results():
    found = counterprior.design(BINARY, trials=20_000, workers=1).findings
    null, works = found.rows("simulated_design")
    assert_near(null, family_wise_error=0.025492, expected_n=188.511)
    assert_near(works, power=0.806784, expected_n=191.314, regret=0.18 * (1 - 0.806784))
    looks = found.rows("simulated_looks")
    for row, exact in zip(looks, (0.001902, 0.006846, 0.016743, 0.110059, 0.367744, 0.328981), strict=True):
        assert_near(row, p_stop_with_claim=exact)
    assert_near(looks[0], p_stop_without=0.268870)
    assert_near(looks[1], p_stop_without=0.095223)
    assert null["power"] is works["family_wise_error"] is None


def test_two_normal_arms_agree_with_rpact():
    design = {
        "outcome": "normal",
        "arms": ["Placebo", "New"],
        "patients": 200,
        "sd": 1,
        "looks": [0.25, 0.5, 0.75, 1],
    }
    success = {
        "conclusion": "difference > 0",
        "certainty": [0.999974237, 0.997900331, 0.990292234, 0.978530122],
    }
    works, null = rows({"design": design, "success": success, "truth": {"Works": [0, 0.4]}} | KNOWN_SD)
    assert_near(null, family_wise_error=0.025, expected_n=199.370)
    assert_near(works, power=0.798224, expected_n=162.577)


@pytest.mark.parametrize(
    ("measure", "conclusion", "null", "target"),
    [("RD", "difference < 0.1", 0.4, 0), ("RR", "ratio < 1.4", 0.42, 1)],
)
def test_a_design_that_borrows_agrees_with_its_exact_figures(measure, conclusion, null, target):
    shared = {
        "priors": {"Robust": {"control": "robust(beta(15, 30), beta(1, 1))"}},
        "success": {"conclusion": conclusion, "certainty": [0.99, 0.95]},
        "futility": {"conclusion": conclusion, "below": 0.3},
    }
    design = {"outcome": "binary", "measure": measure, "looks": [0.5, 1]}
    sizes = {"treatment": {"n": 120}, "control": {"n": 60}}
    truth = {"control": [0.3], "centre": 0.3, "target": target}
    exact = counterprior.design(shared | {"design": design | sizes, "truth": truth}).findings.rows("design")[
        0
    ]
    arms = {"arms": ["Placebo", "New"], "patients": 180, "allocation": {"New": 2}}
    found = counterprior.design(
        shared | {"design": design | arms, "truth": {"Alike": [0.3, 0.3]}}, workers=1
    ).findings
    alike, margin = found.rows("simulated_design")
    assert found.rows("simulated_arms")[-1]["truth"] == pytest.approx(null)
    assert_near(margin, family_wise_error=exact["type1_error"], expected_n=exact["expected_n_null"])
    assert_near(alike, power=exact["power"], expected_n=exact["expected_n"])


def test_four_arms_agree_with_adaptr():
    design = {
        "outcome": "binary",
        "arms": list("ABCD"),
        "better": "lower",
        "patients": 1200,
        "randomisation": "simple",
    }
    plan = {
        "design": design | {"looks": list(range(200, 1201, 200))},
        "decision": {"stages": {"drop_below": 0.01, "select_above": 0.99}},
        "truth": {"Null": [0.25] * 4, "Unequal": [0.25, 0.25, 0.2, 0.15]},
    }
    found = counterprior.design(plan, trials=6000, workers=1).findings
    # adaptr 1.4.0, from 1,000 trials: each figure and its standard error.
    peer = [((0.008, 0.003), (1196, 2)), ((0.467, 0.016), (1014, 9))]
    for row, (winner, size) in zip(found.rows("simulated_design"), peer, strict=True):
        claims = sum(each["p_declared"] for each in found.rows("simulated_arms", scenario=row["scenario"]))
        assert abs(claims - winner[0]) < 3 * np.hypot(winner[1], np.sqrt(claims * (1 - claims) / 6000))
        assert abs(row["expected_n"] - size[0]) < 3 * np.hypot(size[1], row["expected_n_error"])


def test_a_shared_control_has_dunnetts_error():
    design = {"outcome": "normal", "arms": ["Placebo", "A", "B", "C"], "patients": 80, "sd": 1}
    success = {"conclusion": "difference > 0", "certainty": stats.norm.cdf(2.0621)}
    (row,) = rows({"design": design, "success": success, "truth": {"Null": [0] * 4}} | KNOWN_SD)
    assert_near(row, family_wise_error=0.05)


def test_the_winners_bias_and_the_choice_by_utility_have_their_closed_forms():
    design = {"outcome": "normal", "arms": ["A", "B"], "better": "higher", "patients": 50, "sd": 1}
    decision = {"worth": 10, "cost": {"B": 3}, "stages": {"select_above": 0.9}}
    row, level = rows({"design": design, "decision": decision, "truth": {"B gains": [0, 0.1]}} | KNOWN_SD)
    se = np.sqrt(2 / 25)
    wrong = stats.norm.sf(0.2 / se)
    assert_near(row, p_best_chosen=1 - wrong, regret=0.2 * wrong, bias=se * stats.norm.pdf(0.2 / se))
    assert_near(level, family_wise_error=0.2)


def test_a_dropped_arms_places_are_shared_or_saved():
    design = {
        "outcome": "normal",
        "arms": ["A", "B", "C"],
        "better": "higher",
        "patients": 60,
        "sd": 1,
        "looks": [0.5, 1],
    }
    plan = {
        "design": design,
        "decision": {"stages": {"drop_below": 1e-5, "select_above": [1, 0.9], "keep": ["A", "B"]}},
        "truth": {"C harms": [0, 0, -6]},
    }
    for reallocate, sizes in (True, [25, 25, 10]), (False, [20, 20, 10]):
        found = rows(changed(plan, reallocate=reallocate) | KNOWN_SD, "simulated_arms", trials=200)
        assert [row["expected_n"] for row in found[:3]] == sizes


def test_adaptive_allocation_favours_the_best_and_leaves_the_control_its_share():
    design = {
        "outcome": "normal",
        "arms": ["Placebo", "A", "B"],
        "patients": 60,
        "sd": 1,
        "looks": [0.5, 1],
        "adaptive": 1,
    }
    success = {"conclusion": "difference > 0", "certainty": [1, 0.975]}
    found = rows(
        {"design": design, "success": success, "truth": {"B": [0, 0, 5]}} | KNOWN_SD,
        "simulated_arms",
        trials=200,
    )
    assert [row["expected_n"] for row in found[:3]] == [20, 10, 30]


@pytest.mark.parametrize(
    ("design", "truth", "departure", "naive", "inflation"),
    [
        ({"outcome": "binary", "cluster_size": 10}, 0.4, {"icc": [0.04, 0.1]}, "Binomial", 1.9),
        ({"outcome": "normal", "cluster_size": 10, "sd": 3}, 0, {"icc": [0.04, 0.1]}, "Normal", 1.9),
        ({"outcome": "count"}, 2, {"overdispersion": [0.18, 0.45]}, "Poisson", 1.9),
    ],
)
def test_ignored_variation_inflates_the_error_by_the_design_effect(
    design, truth, departure, naive, inflation
):
    design = design | {"arms": ["Placebo", "New"], "patients": 600, "acceptable_error": 0.05}
    plan = ONE_LOOK | {"design": design, "truth": {"Null": [truth] * 2}, "departures": departure}
    result = counterprior.design(plan, trials=3000, workers=1)
    allowing, ignoring = result.findings.rows("breaking_points")
    assert (allowing["broken"], ignoring["broken"], ignoring["likelihood"]) == (False, True, naive)
    assert_near(ignoring, worst=stats.norm.sf(1.96 / inflation**0.5))
    assert_near(allowing, worst=0.025)
    # The error is 5% where the variance is (1.96 / 1.645)² of that assumed.
    assert ignoring["tips_at"] == pytest.approx(ignoring["worst_at"] * 0.42 / 0.9, rel=0.35)
    assert "stays below 5.0%" in " ".join(result.summary)


def test_with_heavy_tails_the_student_t_gains_power_and_holds_the_error():
    design = {"outcome": "normal", "arms": ["Placebo", "New"], "patients": 100, "sd": 1}
    found = rows(
        ONE_LOOK | {"design": design, "truth": {"Works": [0, 0.4]}, "departures": {"df": 3}}, trials=3000
    )
    normal, robust, *nulls = found[4:]
    assert robust["power"] > normal["power"] + 0.1
    for row in nulls:
        assert_near(row, family_wise_error=0.025)


def test_three_patients_an_arm_have_the_error_of_their_t_posteriors():
    design = {"outcome": "normal", "arms": ["Placebo", "New"], "patients": 6, "sd": 1}
    plan = ONE_LOOK | {
        "design": design,
        "truth": {"Null": [0, 0]},
        "likelihoods": {"Own SDs": "separate_sds()"},
    }
    planned, _ = rows(plan | {"departures": {"df": 2.2}}, trials=2000)
    rng = np.random.default_rng(0)
    y, errors = rng.standard_normal((2, 20_000, 3)), stats.t(3).ppf((np.arange(100) + 0.5) / 100)
    means, ses = y.mean(axis=-1, keepdims=True), y.std(axis=-1, ddof=1, keepdims=True) / 3**0.5
    chances = stats.t(3, means[1], ses[1]).sf(means[0] + ses[0] * errors).mean(axis=1)
    assert_near(planned, family_wise_error=np.mean(chances > 0.975))


def test_a_certainty_of_one_and_a_limit_of_zero_never_stop():
    rules = {
        "success": {"conclusion": "difference > -0.02", "certainty": [1, 1, 0.975]},
        "futility": {"conclusion": "difference > -0.02", "below": 0},
    }
    found = rows(BINARY | rules | {"truth": {"Up": [0.03, 0.9], "Down": [0.9, 0.03]}}, trials=300)
    assert {row["expected_n"] for row in found} == {240}


def test_a_scenario_at_the_margin_of_a_ratio_stays_there_under_drift():
    design = {"outcome": "binary", "measure": "RR", "arms": ["Placebo", "New"], "patients": 600}
    plan = {"design": design, "success": {"conclusion": "ratio < 1.4"}, "truth": {"Margin": [0.3, 0.42]}}
    for row in rows(plan | {"departures": {"drift": [-0.1, 0.1]}}, trials=2000):
        assert_near(row, family_wise_error=0.025)


def test_drift_tips_a_borrowing_design_where_the_closed_form_says():
    design = {
        "outcome": "normal",
        "arms": ["Placebo", "New"],
        "patients": 50,
        "sd": 1,
        "acceptable_error": 0.05,
    }
    plan = {"design": design, "priors": {"Earlier": {"control": "normal(0, 0.2)"}}, "truth": {"Null": [0, 0]}}
    (row,) = rows(plan | ONE_LOOK | KNOWN_SD | {"departures": {"drift": [-0.5, 0.5]}}, "breaking_points")
    # The estimate is the new mean less half of the control's, with posterior variance 0.06 and its own 0.05.
    assert row["tips_at"] == pytest.approx(2 * (1.96 * 0.06**0.5 - 1.645 * 0.05**0.5), abs=0.025)


def test_every_analysis_has_the_same_patients():
    first, second, *_ = rows(
        BINARY | {"priors": {"One": {"arm": "beta(1, 1)"}, "Other": {"New": "beta(1, 1)"}}}, trials=300
    )
    assert first == second | {"prior": "One"} == rows(BINARY, trials=300)[0] | {"prior": "One"}


def test_the_digits_are_the_same_however_the_work_is_split(tmp_path):
    def interrupt(task, done, total):
        if (task, done) == ("Simulating", 3):
            raise KeyboardInterrupt

    expected = rows(BINARY, trials=2100)
    with ThreadPoolExecutor(2) as pool:
        assert rows(BINARY, trials=2100, workers=None, executor=pool) == expected
    assert rows(BINARY, trials=2100, workers=2) == expected
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        rows(BINARY, trials=2100, checkpoints=tmp_path)
    resumed = counterprior.design(BINARY, trials=2100, checkpoints=tmp_path, workers=1)
    assert (resumed.provenance["resumed_blocks"], resumed.findings.rows("simulated_design")) == (3, expected)
    assert not list(tmp_path.iterdir())


def test_a_stored_result_is_repeated(tmp_path):
    result = counterprior.design(BINARY | {"departures": {"trend": [0.1, 0.2]}}, trials=200, seed=4)
    result.save(tmp_path / "report.html")
    again = counterprior.run(tmp_path / "report.html")
    assert again.findings.rows("simulated_design") == result.findings.rows("simulated_design")


def test_reassurance_is_earned():
    def summary(plan, **design):
        return " ".join(counterprior.design(changed(plan, **design), trials=400).summary)

    assert "was not tried" in summary(BINARY, acceptable_error=0.2)
    assert "even as planned" in summary(BINARY, acceptable_error=0.001)
    assert "not established" in summary(BINARY | {"departures": {"trend": 0.01}}, acceptable_error=0.025)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (changed(BINARY, looks=[0.5, 0.25, 1]), "out of order: 0.25 follows 0.5"),
        (changed(BINARY, looks=[40, 80, 120]), "must end in 1 .* or in 240"),
        (changed(BINARY, looks=[0.01, 0.5, 1]), "an arm has 1 patients, but needs 3"),
        (changed(BINARY, looks=[0.5, 1]), "certainty lists 3"),
        (changed(BINARY, arms=["A", "B"]), 'Name it in .design., as control = "A"'),
        (changed(BINARY, arms=["A", "A"]), "different names"),
        (changed(BINARY, better="lower"), "point the other way"),
        (changed(BINARY, cluster_size=7), "whole number of clusters"),
        (changed(BINARY, allocation={"Nwe": 2}), 'Did you mean "New"'),
        (BINARY | {"futility": {"conclusion": "difference > 0", "below": 0.995}}, "overlap at look 2"),
        (BINARY | {"futility": {"conclusion": "difference < 0", "below": 0.2}}, "points away"),
        (BINARY | {"futility": {"predictive_below": 0.2}}, "for exact designs"),
        (BINARY | {"decision": {"stages": {"drop_below": 0.6, "select_above": 0.5}}}, "overlap at look 1"),
        (BINARY | {"success": [], "futility": []}, "no rule could declare a winner"),
        (
            BINARY | {"success": [], "futility": [], "decision": {"stages": {"select_above": 0.9}}},
            "Which way is better",
        ),
        (BINARY | {"truth": {"Short": [0.3]}}, "found 1 values, but there are 2 arms"),
        (BINARY | {"truth": {"Percent": [30, 48]}}, "is 30, but must lie strictly between 0 and 1"),
        (BINARY | {"departures": {"icc": 0.1}}, "needs clusters"),
        (BINARY | {"departures": {"df": 4}}, "for a normal outcome"),
        (BINARY | {"departures": {"trend": 0.6}}, 'a true value of "Works" is 1.08'),
        (BINARY | {"likelihoods": {"L": "poisson()"}}, "does not suit"),
        (BINARY | {"priors": {"P": "beta(3, 7)"}}, "Which arms"),
    ],
)
def test_bad_input_is_explained(plan, message):
    with pytest.raises(InputError, match=message):
        counterprior.design(plan)


def test_an_exact_design_takes_no_options_for_simulation():
    with pytest.raises(InputError, match="this design is exact"):
        counterprior.design({"design": {"outcome": "binary", "n": 40}}, trials=1000)


def test_an_error_that_is_high_as_planned_gets_no_reassurance():
    plan = {
        "trials": 1000,
        "design": {"outcome": "normal", "arms": ["Placebo", "A", "B"], "patients": 300, "sd": 1},
        "success": [{"conclusion": "difference > -0.2", "certainty": 0.9}],
        "truth": {"Alike": [0, 0, 0]},
        "departures": {"drift": [1]},
    }
    result = counterprior.design(plan, workers=1)
    assert 'in "Every arm at the margin"' in result.summary[0]
    assert "above 5% even as planned" in " ".join(result.summary)
    accepted = counterprior.design(changed(plan, acceptable_error=0.25), workers=1)
    assert "stays below 25%" in " ".join(accepted.summary)
