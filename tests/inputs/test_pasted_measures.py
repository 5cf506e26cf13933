"""Estimates whose measure is abbreviated, worded or no effect at all. The trials are made up."""

import re

import pytest

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.pasted import read_result

READINGS = {
    "Fewer women reported violence (ARR 0.55, 95% CI 0.20-1.51)": "RR 0.55 (95% CI 0.2 to 1.51)",
    "Men shared the chores (ARR 2.50, 95% CI 1.25 to 5.00)": "RR 2.5 (95% CI 1.25 to 5)",
    "adjusted relative risk (ARR), 1.10; 95% CI 1.02-1.19": "RR 1.1 (95% CI 1.02 to 1.19)",
    "Scarring was rarer (RRR 0.40 [95% CI 0.25-0.64])": "RR 0.4 (95% CI 0.25 to 0.64)",
    "RRR 0.40 (95% CI 0.10 to 0.60)": "ratio 0.6 (95% CI 0.4 to 0.9)",
    "RRR 40 (95% CI 10 to 60)": "ratio 0.6 (95% CI 0.4 to 0.9)",
    "ARR 4.5 (95% CI 1.4 to 7.6)": "RD -4.5% (95% CI -7.6% to -1.4%)",
    "ARR 2.5% (95% CI 1.25 to 3.75)": "RD -2.5% (95% CI -3.75% to -1.25%)",
    "The hazard of discharge was 4.0 times greater (95% CI 2.5 to 6.4)": "ratio 4 (95% CI 2.5 to 6.4)",
    "The risk was 5-fold higher (95% CI 3.5-7.1)": "ratio 5 (95% CI 3.5 to 7.1)",
    "The drug increased clearance 2.2-fold (95% CI 1.4, 3.4)": "ratio 2.2 (95% CI 1.4 to 3.4)",
    "Patients voided 1.5 times more per day (95% CI 0.5 to 2.5)": "MD 1.5 (95% CI 0.5 to 2.5)",
    "relative risk reduction, -12%; 95% CI, -40 to 10": "ratio 1.12 (95% CI 0.9 to 1.4)",
    "VE -12% (95% CI -60 to 22)": "ratio 1.12 (95% CI 0.78 to 1.6)",
    "VE was 75% (95% CI 44 to 89) in higher-risk villages": "ratio 0.25 (95% CI 0.11 to 0.56)",
    "Mean stay was 15 vs 25 days, a 40% reduction (95% CI 20 to 55)": "ratio 0.6 (95% CI 0.45 to 0.8)",
    "Mood improved (d = 0.40, 95% CI 0.23 to 0.57)": "SMD 0.4 (95% CI 0.23 to 0.57)",
    "Mood improved (ES = 1.12; 95% CI 0.65-1.59)": "SMD 1.12 (95% CI 0.65 to 1.59)",
    "Mood improved (B = 3.6, 95% CI 2.0 to 5.2)": "MD 3.6 (95% CI 2 to 5.2)",
    "expβ = 1.01, 95% CI 0.96 to 1.06": "ratio 1.01 (95% CI 0.96 to 1.06)",
    "Odds ratio per 100 pg ml−1 increase: 1.19; 95% CI 1.10-1.29": "OR 1.19 (95% CI 1.1 to 1.29)",
    "AdjOR 0.47, 95% CI 0.21 to 1.05": "OR 0.47 (95% CI 0.21 to 1.05)",
}


@pytest.mark.parametrize("text", READINGS)
def test_the_measure_and_the_numbers(text):
    assert read_result(text).as_text() == READINGS[text]


def test_an_abbreviation_that_suits_both_readings_is_asked_about():
    text = "ARR 1.10 (95% CI 1.02 to 1.19)"
    with pytest.raises(Ambiguous, match='"RR" for "ARR"'):
        read_result(text)
    assert read_result(text, "RR").estimate == read_result(text.replace("ARR", "RR")).estimate == 1.1
    assert read_result(text, "RD").estimate == pytest.approx(-0.011)


def test_a_second_change_is_absolute_like_the_first():
    text = "an 8.4% absolute increase (95% CI -1.7 to 18.5) in deaths and a 6.0% increase (-4.2 to 16.2) in strokes"
    assert read_result(text, pick=2).as_text() == "RD 6% (95% CI -4.2% to 16.2%)"


@pytest.mark.parametrize(
    "text",
    [
        "Time in range was 10.5 percentage points higher (95% CI 7.6-13.4) with the loop compared with usual "
        "therapy (65.6% when the usual pump was worn vs 76.2% when the loop was)",
        "Mutation in the test arm was 12 times that of the placebo group (4.9% vs. 0.4%; OR 13.3, 95% CI 1.5-118)",
        "The score rose in the Active group (2.41 vs 3.13, difference 0.72, 95% CI 0.39 to 1.05)",
    ],
)
def test_figures_turn_no_estimate_round_unless_both_arms_are_named(text):
    with pytest.raises(Ambiguous, match="point the other way"):
        read_result(text)


def test_a_minus_sign_that_may_repeat_the_word_is_asked_about():
    with pytest.raises(Ambiguous) as asked:
        read_result("relative reduction -25% (90% CI -40 to -6)")
    answers = [read_result(text).as_text() for text in re.findall(r'"(ratio[^"]*)"', str(asked.value))]
    assert answers == ["ratio 1.25 (90% CI 1.06 to 1.4)", "ratio 0.75 (90% CI 0.6 to 0.94)"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("The raters agreed, with a kappa of 0.64 (95% CI 0.58 to 0.69)", "agreement"),
        ("Distance went with resistance (r = -0.29, 95% CI -0.41 to -0.17)", "correlation"),
        ("Carbon dioxide was 5.9 (95% CI 5.4-6.5) kPa in the bronchoscopy group", "one arm"),
        ("The incidence per 100 patient-years was 0.87 (95% CI 0.54-1.33)", "one arm"),
        ("Within the diet group, weight changed by -23.8 kg (95% CI -25.9 to -21.7)", "within one arm"),
        ("The hazard was 0.45 times lower (95% CI 0.31 to 0.66)", "reciprocal"),
        ("vaccine efficacy 93% (95% CI 63 to 100)", "100%"),
    ],
)
def test_what_is_no_usable_effect_is_refused_for_its_own_reason(text, cause):
    with pytest.raises(InputError, match=cause):
        read_result(text)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Relapse with zinc vs placebo (HR 0.60, 95% CI 0.42-0.86) (Fig 4, Table 2)", ("zinc", "placebo")),
        ("The difference was 6.3% (95% CI 1.6 to 11.0; Figure 1 and Table 4)", None),
        (
            "Rates were 0.64 and 0.76 in the RDT and CJ arms (adjusted rate ratio 1.13, 95% CI 0.82-1.55)",
            None,
        ),
    ],
)
def test_arms_are_named_only_where_their_order_is_shown(text, names):
    assert read_result(text).names == names
