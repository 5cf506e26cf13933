"""Designs against closed forms and plain enumeration, and the justification that an analysis gives."""

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior import InputError
from counterprior.distributions import Beta, Gamma, Mixture
from counterprior.distributions.difference import difference
from counterprior.distributions.links import IDENTITY, LOG, LOGIT
from counterprior.simulation.design.arms import BinaryArm, Criterion, RateArm
from counterprior.simulation.design.counts import chances_above

TWO_ARMS = {"outcome": "binary", "treatment": {"n": 12}, "control": {"n": 8}}
BETTER = {"conclusion": "difference > 0", "certainty": 0.9}
ROBUST = Mixture([0.8, 0.2], [Beta(300, 900), Beta(0.5, 0.5)])


def assess(design, success, **tables):
    return counterprior.design({"design": design, "success": success, **tables}).findings


def values(findings, column, prior="A"):
    return [row[column] for row in findings.rows("operating_characteristics", prior=prior)]


@pytest.mark.parametrize("threshold", [-0.3, 0, 0.2])
@pytest.mark.parametrize(
    ("treatment", "control", "link"),
    [
        *((BinaryArm(Beta(0.3, 1), 12), BinaryArm(ROBUST, 7), link) for link in (IDENTITY, LOG, LOGIT)),
        *((RateArm(Gamma(0.5, 0), 3), RateArm(Gamma(40, 30), 20), link) for link in (IDENTITY, LOG)),
    ],
)
def test_the_matrix_of_probabilities_agrees_with_each_pair_analysed_alone(
    treatment, control, link, threshold
):
    (found,) = chances_above(treatment, control, Criterion(threshold, 0.9, link=link), (12, 7))
    each = difference(treatment.posterior(np.arange(13.0)), control.posterior(np.arange(8.0)[:, None]), link)
    np.testing.assert_allclose(found, each.sf(threshold), atol=1e-7)


def test_a_difference_is_the_same_for_many_points_as_for_one():
    effect = difference(Beta(15, 11), ROBUST)
    points = effect.quantiles(levels := np.linspace(0.001, 0.999, 200))
    assert [effect.cdf(x) for x in points[::20]] == pytest.approx(levels[::20], abs=1e-7)


def test_two_normal_arms_in_closed_form():
    design = {"outcome": "normal", "sd": 10, "treatment": {"n": 50}, "control": {"n": 25}}
    truth = np.array([-4.0, 0, 3])
    found = assess(
        design, BETTER, priors={"A": {"control": "normal(0, 2)"}}, truth={"control": truth, "target": 5}
    )
    # The prior is worth as much as the control arm, whose mean is therefore halved.
    critical, sd = stats.norm.ppf(0.9) * np.sqrt(2 + 2), np.sqrt(2 + 1)
    assert values(found, "type1_error") == pytest.approx(stats.norm.sf(critical, truth / 2, sd), abs=1e-7)
    assert values(found, "power") == pytest.approx(stats.norm.sf(critical, 5 + truth / 2, sd), abs=1e-7)
    assert values(found, "bias") == pytest.approx(truth / 2)
    assert values(found, "rmse") == pytest.approx(np.hypot(truth / 2, sd))
    assert values(found, "type1_error", "No borrowing") == pytest.approx([0.1] * 3)


def test_criteria_in_opposite_directions_are_two_one_sided_tests():
    design = {"outcome": "normal", "treatment": {"se": 0.6}, "control": {"se": 0.8}}
    success = [{"conclusion": text, "certainty": 0.95} for text in ("difference > -3", "3 > difference")]
    (row,) = assess(design, success, truth={"control": [0], "target": 0}).rows("design")
    room = 3 - stats.norm.ppf(0.95)
    assert row["power"] == pytest.approx(2 * stats.norm.cdf(room) - 1, abs=1e-7)
    assert row["type1_error"] == pytest.approx(stats.norm.cdf(room - 3) - stats.norm.cdf(-room - 3), abs=1e-7)


def test_one_arm_with_criteria_on_both_sides():
    success = [{"conclusion": "risk > 0.2", "certainty": 0.8}, {"conclusion": "risk < 0.6", "certainty": 0.9}]
    found = assess(
        {"outcome": "binary", "n": 30}, success, priors={"A": "beta(4, 6)"}, truth={"values": [0.4]}
    )
    events = np.arange(31)
    posterior = stats.beta(4 + events, 36 - events)
    succeeds = (posterior.sf(0.2) > 0.8) & (posterior.cdf(0.6) > 0.9)
    assert values(found, "p_success") == pytest.approx([stats.binom.pmf(events, 30, 0.4) @ succeeds])
    assert [found.rows("boundary")[0][end] for end in ("lowest", "highest")] == events[succeeds][
        [0, -1]
    ].tolist()


def test_a_tie_is_not_a_success():
    design = {"outcome": "binary", "treatment": {"n": 9}, "control": {"n": 9}}
    found = assess(design, {"conclusion": "difference > 0", "certainty": 0.5}, truth={"control": [0.5]})
    assert [row["lowest"] for row in found.rows("boundary")] == [*range(1, 10), None]


def test_large_arms_approach_the_nominal_error_at_the_margin():
    design = {"outcome": "binary", "treatment": {"n": 1000}, "control": {"n": 1000}}
    found = assess(design, {"conclusion": "difference > -0.05"}, truth={"control": [0.3, 0.6]})
    assert values(found, "type1_error", "No borrowing") == pytest.approx([0.025] * 2, abs=0.002)


def test_a_prior_that_is_not_conjugate_finds_the_analysis_own_boundary():
    found = assess(
        {"outcome": "count", "exposure": 40},
        {"conclusion": "rate < 1"},
        priors={"A": "log_normal(-0.3, 0.3)"},
    )
    highest = found.rows("boundary")[0]["highest"]
    chances = [
        counterprior.single_arm(
            events, exposure=40, priors="log_normal(-0.3, 0.3)", conclusion="rate < 1"
        ).findings.rows("probability")[0]["probability"]
        for events in (highest, highest + 1)
    ]
    assert chances[0] > 0.975 > chances[1]


@pytest.mark.parametrize(
    ("design", "success", "tables", "message"),
    [
        (TWO_ARMS, {"conclusion": "ratio > 1"}, {}, "which measure"),
        (TWO_ARMS, {"conclusion": "0 < difference < 0.1"}, {}, "a criterion for each end"),
        (TWO_ARMS, {"conclusion": "diference > 0"}, {}, 'Did you mean "difference"'),
        (TWO_ARMS, {"conclusion": "difference > 10"}, {}, "not a possible difference"),
        (TWO_ARMS, BETTER, {}, "Give its true values"),
        (TWO_ARMS, BETTER, {"truth": {"control": [25]}}, "strictly between 0 and 1"),
        (TWO_ARMS, BETTER, {"priors": {"A": {"effect": "normal(0, 1)"}}}, 'no parameter "effect"'),
        (
            TWO_ARMS,
            BETTER,
            {"priors": {"A": "beta(3, 9)"}, "design_priors": "beta(3, 9)"},
            'none for "treatment"',
        ),
        (TWO_ARMS | {"outcome": "normal"}, BETTER, {}, "needs n and sd"),
        (
            {"outcome": "binary", "n": 1e9},
            {"conclusion": "risk > 0.5"},
            {"priors": {"A": "beta(3, 9)"}},
            "the limit",
        ),
    ],
)
def test_bad_designs(design, success, tables, message):
    with pytest.raises(InputError, match=message):
        assess(design, success, **tables)


def test_a_design_report_repeats(command, command_json, tmp_path):
    report = tmp_path / "design.html"
    assert command("example", "historical-design", "--out", report)[0] == 0
    assert "not a claim of compliance" in report.read_text(encoding="utf-8")
    assert (
        command_json("run", report)["tables"]["design"]
        == command_json("example", "historical-design")["tables"]["design"]
    )


def test_mepolizumab_as_published():
    result = counterprior.example("paediatric-extrapolation")
    findings = result.findings
    assert findings.rows("tipping", dial="adult_weight")[0]["value"] == pytest.approx(0.697, abs=5e-4)
    # Best and others 2021, by the weight of the vague part.
    published = {
        0.1: (0.51, 0.39, 0.67),
        0.5: (0.51, 0.32, 1.44),
        0.9: (0.55, 0.2, 2.33),
        1: (0.68, 0.18, 2.64),
    }
    for weight, figures in published.items():
        (row,) = findings.rows("borrowing_degrees", vague_weight=weight)
        assert np.exp([row["median"], row["lower"], row["upper"]]) == pytest.approx(figures, abs=0.01)
    for row in findings.rows("borrowing_tipping"):
        means, sds = np.array([-0.694, 0]), np.array([0.130384, 3.521363 * row["width"]])
        weights = np.array([row["informative_weight"], row["value"]]) * stats.norm.pdf(
            -0.395, means, np.hypot(sds, 0.703)
        )
        variance = 1 / (sds**-2 + 0.703**-2)
        chances = stats.norm.cdf(0, variance * (means / sds**2 - 0.395 / 0.703**2), np.sqrt(variance))
        assert np.average(chances, weights=weights) == pytest.approx(0.975, abs=1e-7)
    for figure in ("borrowing-map", "borrowed", "chance-of-success"):
        assert result.plot(figure).axes


def test_what_is_borrowed_along_the_ladder():
    findings = counterprior.single_arm(15, 20, community="ladder(beta(20, 60))").findings
    rows = {row["prior"]: row for row in findings.rows("borrowing")}
    assert [rows[name]["borrowed"] for name in ("Full pooling", "Power prior")] == pytest.approx([80, 40])
    robust = rows["Robust mixture"]
    chances = 0.8 * stats.betabinom.pmf(np.arange(21), 20, 20, 60) + 0.2 / 21
    lent = [row["borrowed"] for row in findings.rows("borrowed_by_outcome", prior="Robust mixture")]
    assert [robust["borrowed"], robust["borrowed_mean"], robust["borrowed_max"]] == pytest.approx(
        [lent[15], chances @ lent, max(lent)]
    )
    assert robust["borrowed"] < 2 < 40 < robust["borrowed_max"]


def test_the_weight_of_a_robust_control_prior_beside_a_prior_on_the_effect():
    arms = {"treatment": {"events": 14, "n": 24}, "control": {"events": 5, "n": 6}, "measure": "OR"}
    stated = {"control": "robust(beta(11, 32), beta(1, 1))", "effect": "normal(0, 0.001)"}
    findings = counterprior.trial(**arms, priors={"A": stated}).findings
    # With no effect, the arms are one.
    odds = 0.2 / 31 / (0.8 * stats.betabinom.pmf(19, 30, 11, 32))
    assert findings.rows("mixture_weights", part="vague")[0]["posterior_weight"] == pytest.approx(
        odds / (1 + odds), abs=1e-4
    )
