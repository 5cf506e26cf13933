"""What belongs to one arm: its name, its median time and its own change. The trials are made up."""

import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.pasted import read_result

HR = "(HR 0.60; 95% CI 0.45 to 0.80)"


def opening(text, **keys):
    return str(counterprior.trial(text, checks={"run": False}, **keys))


@pytest.mark.parametrize(
    "words",
    [
        "Median PFS was not reached with zorafenib and was 13.8 months with placebo",
        "Median PFS was 13.8 months with placebo and not reached with zorafenib",
        "Median OS was NR (95% CI NR-NR) for zorafenib vs 36.2 months (95% CI 30.1-NR) for placebo",
        "Median OS was not reached (95% CI, 30.1 to not estimable) with zorafenib and 14.7 months with placebo",
        "At a median follow-up of 21.3 months, median OS was 18.9 months with zorafenib and 11.3 months with placebo",
        "After a median follow-up of 9 months, median OS was not reached with zorafenib and 11 months with placebo",
        "Median OS was 2.1 years with zorafenib versus 15 months with placebo",
        "Median PFS increased from 6.2 months with placebo to 10.6 months with zorafenib",
        "Median OS was 16.8 months in 797 patients given zorafenib and 10.9 months in 398 patients given placebo",
        "Median OS was 10.5 months (placebo) and 16.1 months (zorafenib)",
    ],
)
def test_median_times_beside_a_hazard_ratio(words):
    result = read_result(f"{words} {HR}")
    assert (result.estimate, result.names) == (0.6, ("zorafenib", "placebo"))


def test_a_median_that_was_not_reached_is_the_longer():
    with pytest.raises(Ambiguous, match="point the other way"):
        read_result(f"Median PFS was 13.8 months with zorafenib and not reached with placebo {HR}")


def test_medians_do_not_turn_round_a_hazard_ratio_near_one():
    with pytest.raises(Ambiguous, match="point the other way"):
        read_result(
            "Median OS was 12.0 months with placebo and 11.1 months with zinc (HR 0.93; 95% CI 0.75 to 1.15)"
        )


def test_the_physicians_choice_is_not_the_arm_on_test():
    text = (
        f"OS improved with zinc compared with treatment of physician's choice (median 16 vs 10 months) {HR}"
    )
    assert read_result(text).estimate == 0.6


@pytest.mark.parametrize(
    "other", ["treatment with iron", "treatment by radiation", "intervention at 6 months"]
)
def test_the_word_treatment_does_not_make_the_first_arm_the_control(other):
    assert read_result(f"Mortality was lower with zinc than with {other} (10% vs 16%) {HR}").estimate == 0.6


def test_an_estimate_against_the_sentences_own_order_is_asked_about():
    text = "AB prolonged survival compared with CD (median, 6.1 v 4.8 months; HR 1.25; 95% CI 1.04 to 1.50)"
    with pytest.raises(Ambiguous, match="Which arm is the control"):
        read_result(text)
    assert read_result(text, control="CD").estimate == pytest.approx(1 / 1.25)
    assert read_result(text, control="AB").estimate == 1.25


def test_a_comparison_within_the_control_arm_is_not_turned_round():
    with pytest.raises(Ambiguous, match="within"):
        read_result(
            "Patients in the placebo group who were carriers had lower titres than those who were clear "
            "(mean difference -15, 95% CI -26 to -4)"
        )


@pytest.mark.parametrize(
    ("words", "subject"),
    [
        ("Relapse was rarer with zinc than with placebo", "Zinc against placebo"),
        ("Relapse occurred in 12% of the zinc group and 19% of the iron group", "Zinc against iron"),
        ("Zinc reduced relapse compared with placebo", "Zinc against placebo"),
        ("It prevented relapse in patients with diabetes compared with placebo", "Treatment against control"),
        ("Neither zinc nor iron improved survival compared with placebo", "Treatment against control"),
        (
            "Survival was better with zinc and with iron than with placebo; for zinc vs placebo",
            "Treatment against control",
        ),
    ],
)
def test_the_summary_names_only_plain_arms(words, subject):
    assert subject in opening(f"{words} {HR}")


def test_arms_whose_figures_lean_the_other_way_are_not_named():
    text = (
        "Survival on the AB arm than on the CD arm (median, 29.3 v 28.8 months; HR 1.25; 95% CI 0.96 to 1.63)"
    )
    assert read_result(text).names is None


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Attacks decreased by 57% (95% CI 40 to 69)", "ratio 0.43 (95% CI 0.31 to 0.6)"),
        (
            "Mean anxiety increased by 4.9 points (95% CI 0.5 to 9.3) relative to baseline",
            "MD 4.9 (95% CI 0.5 to 9.3)",
        ),
    ],
)
def test_a_change_with_no_comparison_is_asked_about(text, advice):
    with pytest.raises(Ambiguous, match="within one arm") as asked:
        read_result(text)
    assert advice in str(asked.value)
    assert read_result(advice).as_text() == advice


@pytest.mark.parametrize(
    "text",
    [
        "Attacks decreased by 57% (95% CI 40 to 69) compared with placebo",
        "Zinc decreased attacks by 57% (95% CI 40 to 69)",
        "Over a mean of 2 years, zinc reduced the risk of stroke by 57% (95% CI 40 to 69)",
    ],
)
def test_a_reduction_by_a_treatment_is_an_effect(text):
    assert read_result(text).as_text() == "ratio 0.43 (95% CI 0.31 to 0.6)"


def test_changes_that_are_set_against_each_other_are_the_arms():
    text = "Zinc gave a decrease in pain of 1.1 (95% CI 0.7 to 1.5) vs 0.3 (95% CI 0.1 to 0.5) with placebo"
    with pytest.raises(InputError, match="one arm"):
        read_result(text, pick=1)
    assert read_result(f"{text} (mean difference -0.8, 95% CI -1.2 to -0.4)").estimate == -0.8


def test_a_flattened_table_is_refused():
    with pytest.raises(InputError, match="lost its columns"):
        read_result("Pain 8.3 (7.8 to 8.7) 10.1 (9.5 to 10.7) -1.8 (-2.4 to -1.2) 0.001", pick=1)
    assert read_result("Deaths 0.10 0.12 0.83 (0.60 to 1.15)", "RR").estimate == 0.83


def test_a_change_whose_interval_is_even_may_be_in_points():
    with pytest.raises(Ambiguous, match="percentage points"):
        read_result("Zinc increased clearance by 20.0% (95% CI -10.0% to 50.0%)")


def test_an_effect_size_may_be_standardised():
    with pytest.raises(Ambiguous, match="--measure SMD"):
        read_result(text := "effect size 0.44, 95% CI 0.17 to 0.72")
    assert [read_result(text, each).measure for each in ("SMD", "MD")] == ["SMD", "MD"]
    assert read_result("effect size d = 0.44, 95% CI 0.17 to 0.72").measure == "SMD"


@pytest.mark.parametrize("level", ["97.2 confidence interval", "97.2% [CI]"])
def test_a_level_that_is_written_loosely(level):
    assert read_result(f"HR 1.05; {level}, 0.88 to 1.25").as_text() == "HR 1.05 (97.2% CI 0.88 to 1.25)"
