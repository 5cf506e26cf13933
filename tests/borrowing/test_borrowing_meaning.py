"""What is borrowed, and what a design means, is stated, plainly named or asked for."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior import InputError, priors
from counterprior.commands.run import prepare
from counterprior.distributions import Beta
from counterprior.errors import Ambiguous
from counterprior.inputs.files import Files
from counterprior.priors.context import Context, Unit

ON_FIRST, ON_SECOND = Beta(1 + 22, 1 + 78), Beta(1 + 9, 1 + 91)
PATIENTS = Unit("patients", "binomial")
BINARY = {"outcome": "binary", "treatment": {"n": 40}, "control": {"n": 40}}
MEANS = {"outcome": "normal", "sd": 10, "treatment": {"n": 50}, "control": {"n": 50}}
HAZARDS = {"outcome": "normal", "measure": "HR", "se": 0.1}


def trials(*labels, order=(0, 1, 2, 3)):
    """Two studies. Their first arms have 22 events in 100, and their second 9 in 100."""
    table = {"study": list("aabb"), "treatment": (labels * 2)[:4], "events": [10, 4, 12, 5], "n": [50] * 4}
    return pd.DataFrame(table).iloc[list(order)]


def pooled(table, parameter="control", option=None, **context):
    context = context or {"unit": PATIENTS}
    files = Files(stand_ins={"e.csv": table})
    text = f"pooled('e.csv', {option})" if option else "pooled('e.csv')"
    return priors.resolve(text, Context(parameter, files=files, **context))


def options(function, *arguments, **named):
    with pytest.raises(Ambiguous) as asked:
        function(*arguments, **named)
    return list(asked.value.readings.values())


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 0, 2, 3)])
@pytest.mark.parametrize(
    "labels",
    [
        ("Placebo", "Drug"),
        ("saline", "Drug"),
        ("no aspirin", "aspirin"),
        ("0", "1"),
        ("Placebo + SOC", "Drug + SOC"),
    ],
)
def test_each_arm_borrows_the_rows_that_are_plainly_its_own(labels, order):
    table = trials(*labels, order=order)
    assert (pooled(table), pooled(table, "treatment")) == (ON_FIRST, ON_SECOND)
    assert pooled(table, "effect", scale="log", measure="OR").mean == pytest.approx(-1.09, abs=0.02)


def test_an_arm_of_a_multi_arm_trial_borrows_its_namesakes():
    def ladder(settings=""):
        tables = {
            "e.csv": trials("Placebo", "Drug"),
            "new.csv": {"arm": ["Drug", "Placebo"], "events": [5, 9], "n": [40, 40]},
        }
        document = {
            "evidence": {"kind": "arms", "data": "new.csv"},
            "question": {"better": "lower"},
            "community": f"ladder('e.csv', {settings})",
        }
        return prepare(document, Files(stand_ins=tables)).prior_cases[-1].priors

    on_drug, on_placebo, _ = options(ladder)
    assert (ladder(on_placebo)["arm[Placebo]"], ladder(on_drug)["arm[Drug]"]) == (ON_FIRST, ON_SECOND)


def test_one_kind_of_control_is_taken_under_all_its_names():
    assert pooled(trials("Placebo", "A", "Matching placebo", "B")) == ON_FIRST
    assert (
        pooled(trials("Placebo", "Usual care")[:3].assign(treatment=["Placebo", "X", "Placebo"])) == ON_FIRST
    )


@pytest.mark.parametrize(
    ("labels", "parameter"),
    [
        (("A", "B"), "control"),
        (("A", "B"), "treatment"),
        (("Placebo", "Q"), "risk"),
        (("Placebo", "Q"), "arm[New]"),
    ],
)
def test_otherwise_it_asks_and_the_answers_work(labels, parameter):
    table = trials(*labels)
    assert [pooled(table, parameter, each) for each in options(pooled, table, parameter)] == [
        ON_FIRST,
        ON_SECOND,
    ]


def test_controls_of_two_kinds_are_neither_mixed_nor_dropped():
    assert {"arm='Placebo'", "arm='Usual care'"} < set(
        options(pooled, trials("Placebo", "A", "Usual care", "A"))
    )


def test_the_direction_of_an_earlier_effect_is_asked_for_unless_a_comparator_gives_it():
    table, effect = trials("A", "B"), {"scale": "log", "measure": "OR"}
    found = [
        pooled(table, "effect", each, **effect).mean for each in options(pooled, table, "effect", **effect)
    ]
    assert found == pytest.approx([-1.09, 1.09], abs=0.02)
    stated = {"study": ["a"], "treatment": ["A"], "comparator": ["B"], "y": [0.8], "se": [0.1]}
    assert pooled(stated, "effect", measure="MD").mean == pytest.approx(0.8)


def test_two_arms_without_labels_are_not_pooled_as_controls():
    table = trials("Placebo", "Drug").rename(columns={"treatment": "given as"})
    assert "columns={'treatment': 'given as'}" in options(pooled, table)
    assert pooled(table, option="columns={'treatment': 'given as'}") == ON_FIRST


def test_a_row_of_two_arms_gives_its_control():
    table = {"study": ["a", "b"], "ai": [4, 5], "n1i": [50, 50], "ci": [10, 12], "n2i": [50, 50]}
    assert (pooled(table), pooled(table, "treatment")) == (ON_FIRST, ON_SECOND)


@pytest.mark.parametrize("headers", [("events_control", "n_control"), ("Placebo events", "Placebo N")])
def test_plain_events_beside_a_control_s_are_not_taken_for_them(headers):
    table = {"study": ["a", "b"], "events": [4, 5], "n": [50, 50], headers[0]: [10, 12], headers[1]: [50, 50]}
    try:
        assert pooled(table) == ON_FIRST
    except Ambiguous as asked:
        assert [pooled(table, option=each) for each in asked.readings.values()] == [ON_FIRST, ON_SECOND]


def test_the_measure_of_earlier_counts_is_asked_for_where_the_parameter_has_none():
    table = trials("Placebo", "Drug")
    odds, risks, _ = (
        pooled(table, "b", each, unit=None).mean for each in options(pooled, table, "b", unit=None)
    )
    assert (odds, risks) == pytest.approx((-1.09, -0.93), abs=0.02)
    with pytest.raises(InputError, match="measure is RR"):
        pooled(table, "effect", "measure='RR'", scale="log", measure="OR")


def test_earlier_risk_differences_in_points_become_proportions():
    table = {"study": ["a", "b"], "y": [5, 7], "se": [2, 2]}
    assert pooled(table, "effect", measure="RD").mean == pytest.approx(0.06)


def full_pooling(table, settings=""):
    arms = {"treatment": {"events": 5, "n": 40}, "control": {"events": 9, "n": 40}}
    document = {
        "evidence": {"kind": "trial", "measure": "RD", **arms},
        "community": f"ladder('e.csv', {settings})",
    }
    return prepare(document, Files(stand_ins={"e.csv": table})).cases[-1].priors


def test_a_ladder_puts_single_arms_on_control_only_if_they_may_be_controls():
    placebo, drug = (trials("Placebo", "Drug", order=rows) for rows in ((0, 2), (1, 3)))
    for table in placebo, placebo.drop(columns="treatment"):
        assert full_pooling(table) == {"control": ON_FIRST, "treatment": Beta(1, 1)}
    assert options(full_pooling, drug) == ["on='control'", "on='treatment'"]
    assert full_pooling(drug, "on='treatment'") == {"treatment": ON_SECOND, "control": Beta(1, 1)}


def test_a_ladder_refuses_a_setting_that_it_would_not_use():
    with pytest.raises(InputError, match="tau has no effect"):
        counterprior.single_arm(3, 20, community="ladder(beta(3, 9), tau=half_normal(1))")


def assess(design, conclusion, **tables):
    success = [{"conclusion": conclusion}] if isinstance(conclusion, str) else conclusion
    return counterprior.design({"design": design, "success": success, **tables}).findings


def test_a_design_s_ladder_borrows_the_controls_of_two_arm_trials(tmp_path):
    trials("Placebo", "Drug").to_csv(file := tmp_path / "e.csv", index=False)
    found = assess(
        BINARY, "difference < 0", community=f"ladder('{file.as_posix()}')", truth={"control": [0.2]}
    )
    stated = {row["parameter"]: row["distribution"] for row in found.rows("priors", prior="Full pooling")}
    assert stated == {"control": "beta(23, 79)", "treatment": "beta(1, 1)"}


@pytest.mark.parametrize(
    ("outcome", "sizes", "levels"),
    [
        ("binary", ({"n": 90}, {"n": 30}), (0.05, 0.2)),
        ("count", ({"exposure": 90}, {"exposure": 30}), (0.05, 0.2)),
    ],
)
def test_swapping_the_arms_of_a_design_mirrors_it(outcome, sizes, levels):
    def power(step, conclusion):
        (treatment, control), (on_treatment, on_control) = sizes[::step], levels[::step]
        design = {"outcome": outcome, "treatment": treatment, "control": control}
        found = assess(design, conclusion, truth={"control": [on_control], "treatment": [on_treatment]})
        return found.rows("design")[0]["power"]

    assert 0.2 < power(1, "difference < 0") == pytest.approx(power(-1, "difference > 0"), abs=1e-9)


def test_non_inferiority_has_its_type_1_error_at_the_margin():
    found = assess(MEANS, "difference > -4", truth={"control": [0], "target": 0})
    (row,) = found.rows("design")
    assert (row["type1_error"], row["power"]) == pytest.approx(
        (0.025, stats.norm.cdf(4 / 2 - 1.959964)), abs=1e-5
    )
    assert re.match(
        "Treatment against control, with 50 patients on treatment and 50 patients on control, where a higher mean "
        r"difference is better\. .* type I error is 2\.5% at a true mean difference of .4\.0",
        found.summary[0],
    )


def test_equivalence_has_its_type_1_error_at_the_worse_margin():
    success = [{"conclusion": "difference > -20"}, {"conclusion": "difference < 20", "certainty": 0.9}]
    found = assess(MEANS, success, truth={"control": [0]})
    assert found.rows("design")[0]["type1_error"] == pytest.approx(0.1, abs=1e-5)
    assert "between limits" in found.summary[0]


@pytest.mark.parametrize(
    ("design", "conclusion", "tables", "message"),
    [
        (BINARY, "difference > 5", {}, r"Write 0\.05"),
        (BINARY | {"measure": "RD"}, "effect > 5", {}, r"Write 0\.05"),
        (BINARY | {"measure": "OR"}, "difference > -10", {}, r"Write -0\.1"),
        (BINARY | {"measure": "OR"}, "ratio < 0", {}, "a ratio is above zero"),
        ({"outcome": "normal", "measure": "RD", "se": 0.03}, "effect > -10", {}, r"Write -0\.1"),
        (BINARY, "difference > 0", {"truth": {"control": [0.2], "target": 15}}, r"Write 0\.15"),
        (BINARY, "difference > 0", {"truth": {"control": [0.2], "null": -10}}, r"Write -0\.1"),
        (BINARY, "difference > 0", {"format": 2}, "reads format 1"),
        (
            MEANS | {arm: {"se": 1} for arm in ("treatment", "control")},
            "difference > 0",
            {},
            "sd is not used",
        ),
    ],
)
def test_what_a_design_cannot_reach_or_would_not_use_is_refused(design, conclusion, tables, message):
    with pytest.raises(InputError, match=message):
        assess(design, conclusion, **tables)


def test_a_ratio_given_as_an_effect_is_asked_about():
    answers = [each.strip('"') for each in options(assess, HAZARDS, "effect < 1.3")]
    nulls = [assess(HAZARDS, each).rows("scenarios")[0]["null"] for each in (*answers, "effect < log(1.3)")]
    assert nulls == pytest.approx([np.log(1.3), 1.3, np.log(1.3)])


def test_a_target_that_the_criterion_makes_a_harm_is_asked_about():
    assert options(assess, HAZARDS, "ratio < 1", truth={"target": 1.25})[0] == "target = 0.8"
    within_margin = assess(HAZARDS, "ratio < 1.5", truth={"target": 1.1}).rows("design")[0]
    assert within_margin["power"] == pytest.approx(
        stats.norm.cdf(np.log(1.5 / 1.1) / 0.1 - 1.959964), abs=1e-5
    )


def test_a_prior_or_an_sd_that_may_be_for_the_effect_is_asked_about():
    assert options(assess, MEANS, "difference > 0", priors={"Sceptical": "normal(0, 2)"}) == [
        'control = "normal(0, 2)"',
        'treatment = "normal(0, 2)"',
    ]
    design = {"outcome": "normal", "measure": "MD", "n": 100, "sd": 10}
    assert options(assess, design, "effect > 0")[1] == "se = 1 in place of sd"
