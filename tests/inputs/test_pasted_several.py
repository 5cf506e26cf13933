"""Texts with several results, and changes in words. The sentences are made up, and their readings model-labelled."""

import pytest

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.pasted import read_result

SEVERAL = [
    (
        "The primary outcome occurred in 160 of 1000 patients (16.0%) in the drug group and in 210 of 1000 "
        "patients (21.0%) in the placebo group (hazard ratio, 0.74; 95% confidence interval [CI], 0.60 to "
        "0.91; P=0.004), and death occurred in 11.0% and 13.0%, respectively (hazard ratio, 0.84; 95% CI, "
        "0.65 to 1.08).",
        ["HR 0.74", "HR 0.84"],
    ),
    (
        "Death occurred in 44 of 124 (35%) with ECMO and 57 of 125 (46%) with usual care (relative risk, "
        "0.76; 95% CI, 0.55 to 1.04; P=0.09; absolute difference, -10.1 percentage points; 95% CI, -22.2 to "
        "2.0).",
        ["RR 0.76", "RD -0.101"],
    ),
    ("HR 0.80 (0.73-0.87) for death and 0.91 (0.80-1.03) for stroke", ["HR 0.8", "HR 0.91"]),
    (
        "Compared with placebo, aspirin reduced the risk of stroke (HR 0·81 [97·5% CI 0·70–0·94]; p=0·002) "
        "but increased major bleeding (1·38 [1·18–1·62]; p<0·0001).",
        ["HR 0.81", "HR 1.38"],
    ),
    (
        "Death occurred in 12.0% of the placebo group and 10.0% of the drug group (HR 0.82, 95% CI 0.70 to "
        "0.96), and bleeding was more frequent (HR 1.50, 95% CI 1.10 to 2.05).",
        ["HR 0.82", "HR 1.5"],
    ),
    (
        "Death occurred in 12.0% of the placebo group and 10.0% of the drug group (difference, 2.0 percentage"
        " points; 95% CI 0.4 to 3.6), and stroke in 5.0% and 3.0% (difference, 2.0 percentage points; 95% CI "
        "0.9 to 3.1).",
        ["RD -0.02", "RD -0.02"],
    ),
    (
        "Death occurred in 12.0% of the placebo group and 10.0% of the drug group (difference, 2.0 percentage"
        " points; 95% CI 0.4 to 3.6), and the difference in stroke was 1.5 percentage points (95% CI 0.4 to "
        "2.6).",
        ["RD -0.02", "asks"],
    ),
    (
        "The hazard ratios for death and for stroke were 0.80 (95% CI 0.70 to 0.91) and 0.91 (0.80 to 1.03), "
        "respectively.",
        ["HR 0.8", "HR 0.91"],
    ),
    (
        "As compared with placebo, the hazard ratio was 0.85 (95% CI, 0.72 to 1.01) with the low dose and "
        "0.76 (95% CI, 0.64 to 0.90) with the high dose.",
        ["HR 0.85", "HR 0.76"],
    ),
    (
        "Vaccine efficacy was 65% (95% CI, 55 to 73) against moderate disease and 85% (95% CI, 55 to 95) "
        "against severe disease.",
        ["ratio 0.35", "ratio 0.15"],
    ),
    (
        "Efficacy against infection was 65% (95% CI, 55 to 73), and against admission was 75% (50 to 87).",
        ["ratio 0.35", "ratio 0.25"],
    ),
    (
        "The drug reduced HbA1c by 0.5% (95% CI 0.3 to 0.7) at the low dose and by 0.8% (0.6 to 1.0) at the "
        "high dose.",
        ["MD -0.5", "MD -0.8"],
    ),
    (
        "Treatment reduced the risk of stroke by 30% (95% CI 18 to 40) and major vascular events by 25% (15 "
        "to 34).",
        ["ratio 0.7", "ratio 0.75"],
    ),
    (
        "Median progression-free survival was 10.3 months (95% CI 8.1 to 12.0) with drug versus 6.0 months "
        "(4.2 to 6.9) with placebo (HR 0.50, 95% CI 0.37 to 0.68), and median overall survival was 30.0 "
        "months (25.1 to 34.0) versus 24.2 months (20.0 to 28.1) (HR 0.78, 95% CI 0.60 to 1.01).",
        ["HR 0.5", "HR 0.78"],
    ),
    (
        "Overall survival was longer with drug (HR 0.70; 95% CI 0.55 to 0.89), and response was more frequent"
        " (odds ratio 2.10; 95% CI 1.40 to 3.15).",
        ["HR 0.7", "OR 2.1"],
    ),
    (
        "Mortality was 29.0% vs 32.1% (difference, −3.1% [95% CI, −7.5% to 1.3%]; adjusted odds ratio, 0.86 "
        "[95% CI, 0.70-1.06]; P = .16).",
        ["RD -0.031", "OR 0.86"],
    ),
    (
        "The unadjusted OR was 0.70 (95% CI 0.50 to 0.98) and the adjusted OR was 0.75 (95% CI 0.52 to 1.08).",
        ["OR 0.7", "OR 0.75"],
    ),
    ("Placebo vs drug: HR 1.30 (1.10-1.54) for death and 1.20 (1.01-1.43) for stroke", ["asks", "asks"]),
    (
        "The hazard ratios were 1.30 (1.10-1.54) for death and 1.20 (1.01-1.43) for stroke with placebo "
        "versus drug.",
        ["asks", "asks"],
    ),
    (
        "In the placebo group, the HR was 1.30 (95% CI 1.10-1.54) for death and 1.20 (1.01-1.43) for stroke.",
        ["asks", "asks"],
    ),
    (
        "Stroke occurred in 200/9000 with apixaban and 250/9000 with warfarin (HR 0.80; 95% CI 0.66 to 0.96);"
        " major bleeding in 315/9000 and 450/9000 (HR 0.70; 95% CI 0.61 to 0.81).",
        ["HR 0.8", "HR 0.7"],
    ),
    (
        "Systolic pressure was reduced (mean difference 4.0 mm Hg, 95% CI 2.0 to 6.0), as was diastolic "
        "pressure (mean difference 2.0 mm Hg, 95% CI 0.8 to 3.2).",
        ["asks", "asks"],
    ),
    (
        "Pain was lower with acupuncture than with sham (MD -1.2, 95% CI -1.9 to -0.5) and function was "
        "higher (MD 4.1, 95% CI 1.0 to 7.2).",
        ["MD -1.2", "MD 4.1"],
    ),
    (
        "Mortality did not differ (RR 0.98, 95% CI 0.85 to 1.13). Infection was less common with the drug "
        "than with placebo (RR 0.70, 95% CI 0.55 to 0.89).",
        ["RR 0.98", "RR 0.7"],
    ),
    (
        "The drug lowered death (HR 0.80, 95% CI 0.70-0.91), myocardial infarction (0.85, 0.74-0.98), and "
        "stroke (0.90, 0.75-1.08).",
        ["HR 0.8", "HR 0.85", "HR 0.9"],
    ),
    ("HR 0.80, P=0.01 for death; HR 0.90, P=0.20 for stroke", ["HR 0.8", "HR 0.9"]),
    (
        "In the intention-to-treat analysis the difference was -1.4 percentage points (95% CI -4.9 to 2.2), "
        "and in the per-protocol analysis it was -2.1 percentage points (95% CI -5.8 to 1.6).",
        ["RD -0.014", "RD -0.021"],
    ),
    (
        "The rate ratio was 0.72 (95% CI 0.61 to 0.85) in women and 1.04 (95% CI 0.86 to 1.26) in men.",
        ["IRR 0.72", "IRR 1.04"],
    ),
    (
        "Aspirin reduced stroke compared with placebo (RR 0.80, 95% CI 0.70 to 0.91), as did warfarin (RR "
        "0.60, 95% CI 0.48 to 0.75).",
        ["RR 0.8", "RR 0.6"],
    ),
    (
        "Death occurred in 60/400 given placebo and 40/400 given drug (RR 0.67, 95% CI 0.46 to 0.97), and "
        "stroke in 30/400 and 15/400 (RR 0.50, 95% CI 0.27 to 0.91).",
        ["RR 0.67", "RR 0.5"],
    ),
    (
        "There was a 19% reduction in the risk of death (HR 0.81, 95% CI 0.71 to 0.92) and a 25% reduction in"
        " admissions (HR 0.75, 95% CI 0.65 to 0.87).",
        ["HR 0.81", "HR 0.75"],
    ),
    (
        "The relative risk reduction was 19% (95% CI 8 to 29) and the absolute risk reduction was 2.1% (95% "
        "CI 0.8 to 3.4).",
        ["ratio 0.81", "RD -0.021"],
    ),
]
CHANGES = [
    ("a reduction in the relative risk of 19% (95% CI 8 to 29)", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    (
        "a reduction in the relative risk of 19 percent (95 percent confidence interval, 8 to 29 percent; "
        "P=0.001)",
        "ratio 0.81 (95% CI 0.71 to 0.92)",
    ),
    (
        "The drug was associated with a 19% lower risk of stroke (95% CI 8 to 29).",
        "ratio 0.81 (95% CI 0.71 to 0.92)",
    ),
    ("a 19% (95% CI 8 to 29) lower risk of death", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    (
        "The risk of death was 19% lower with drug than with placebo (95% CI, 8% to 29%).",
        "ratio 0.81 (95% CI 0.71 to 0.92)",
    ),
    ("a 19% lower risk of death (0.81; 95% CI, 0.71 to 0.92)", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    ("a 19% relative risk reduction (95% CI 8 to 29)", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    ("risk reduction, 19%; 95% CI 8 to 29", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    (
        "The drug reduced the relative risk of death by 19% (95% CI 8 to 29)",
        "ratio 0.81 (95% CI 0.71 to 0.92)",
    ),
    ("The relative risk was reduced by 19% (95% CI 8 to 29)", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    ("a reduction in risk of 19% (95% CI 8 to 29)", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    ("a 19% lower relative risk (95% CI 8 to 29)", "ratio 0.81 (95% CI 0.71 to 0.92)"),
    (
        "Events occurred in 9.3% with drug and 11.4% with placebo, a reduction in the relative risk of death "
        "of 19% (95% CI, −3 to 36).",
        "ratio 0.81 (95% CI 0.64 to 1.03)",
    ),
    ("relative risk reduction, 19%; 95% CI, -3% to 36%", "ratio 0.81 (95% CI 0.64 to 1.03)"),
    ("relative risk reduction 19% (95% CI −3–36)", "ratio 0.81 (95% CI 0.64 to 1.03)"),
    (
        "The drug gave a 19% lower risk of death at 28 days than placebo (95% CI -3 to 36).",
        "ratio 0.81 (95% CI 0.64 to 1.03)",
    ),
    (
        "The risk of stroke was 19% (95% CI −3 to 36) lower in the drug group.",
        "ratio 0.81 (95% CI 0.64 to 1.03)",
    ),
    ("a 19% lower risk of death (hazard ratio, 0.81; 95% CI, 0.71 to 0.92)", "HR 0.81 (95% CI 0.71 to 0.92)"),
    ("a 35% higher risk of bleeding (95% CI 10 to 66)", "ratio 1.35 (95% CI 1.1 to 1.66)"),
    ("an increase in the relative risk of 35% (95% CI 10 to 66)", "ratio 1.35 (95% CI 1.1 to 1.66)"),
    ("a reduction in the absolute risk of 2.1% (95% CI 0.8 to 3.4)", "RD -2.1% (95% CI -3.4% to -0.8%)"),
    ("a 3% lower absolute risk of death (95% CI 1 to 5)", "RD -3% (95% CI -5% to -1%)"),
    (
        "Mortality was 12% with drug and 15% with placebo, a 3% lower risk (95% CI 1 to 5)",
        "RD -3% (95% CI -5% to -1%)",
    ),
    (
        "Relapse occurred in 64% with drug and 80% with placebo, a reduction of 20% (95% CI 10 to 29)",
        "ratio 0.8 (95% CI 0.71 to 0.9)",
    ),
    (
        "a 24% (SE 3; 95% CI 19–28) proportional reduction in the first event rate",
        "ratio 0.76 (95% CI 0.72 to 0.81)",
    ),
]


def reading(text, **keywords):
    try:
        found = read_result(text, **keywords)
    except Ambiguous:
        return "asks"
    return f"{found.measure} {found.estimate:.3g}"


def sentence(words):
    return next(text for text, _ in SEVERAL if words in text)


@pytest.mark.parametrize(("text", "wanted"), SEVERAL)
def test_results_are_listed_and_each_can_be_picked(text, wanted):
    with pytest.raises(Ambiguous) as asked:
        read_result(text)
    picks = [int(answer.removeprefix("--pick ")) for answer in asked.value.readings.values()]
    assert [reading(text, pick=pick) for pick in picks] == wanted
    with pytest.raises(InputError, match="to pick from"):
        read_result(text, pick=len(wanted) + 1)


@pytest.mark.parametrize(
    "text",
    [
        "The drug reduced stroke by 25% (95% CI 12 to 36), but bleeding rose by 40% (95% CI 10 to 78).",
        "The drug reduced stroke by 25% (95% CI 12 to 36), with an excess of bleeding of 40% (10 to 78).",
        "The drug reduced stroke (RR 0.75, 95% CI 0.64 to 0.88) and added 1.4 kg (95% CI 1.1 to 1.7).",
        "Efficacy was 70% (95% CI 50 to 82), and the seroconversion rate 90% (95% CI 85 to 94).",
    ],
)
def test_a_measure_is_not_lent_to_another_kind_of_figure(text):
    with pytest.raises(Ambiguous) as asked:
        read_result(text)
    assert list(asked.value.readings.values()) == ["--pick 1"]
    with pytest.raises(InputError, match="Name the measure"):
        read_result(text, pick=2)


def test_counts_in_a_results_brackets_are_its_own():
    text = (
        "Efficacy was 60% (95% CI 33 to 76; 20 [0.5%] of 4000 vs 50 [1.3%] of 4000) with two doses and "
        "90% (67 to 97; 3 [0.3%] of 1000 vs 30 [3.0%] of 1000) with three."
    )
    assert [reading(text, pick=pick) for pick in (1, 2)] == ["ratio 0.4", "ratio 0.1"]
    assert [read_result(text, "OR", pick=pick).events for pick in (1, 2)] == [(20, 50), (3, 30)]


def test_a_number_needed_to_treat_is_no_rival():
    assert reading("RR 0.75 (95% CI 0.64 to 0.88); NNT 33 (20 to 100)") == "RR 0.75"


def test_the_level_carries_over_but_not_another_treatments_name():
    assert read_result(sentence("97·5%"), pick=2).level == 0.975
    assert [read_result(sentence("as did warfarin"), pick=pick).names for pick in (1, 2)] == [
        ("Aspirin", "placebo"),
        None,
    ]


def test_a_stated_control_turns_every_result_of_its_comparison():
    text = sentence("Placebo vs drug")
    assert [reading(text, control="placebo", pick=pick) for pick in (1, 2)] == ["HR 0.769", "HR 0.833"]


def test_the_measure_picks_or_takes_the_counts():
    text = sentence("ECMO")
    assert [reading(text, measure=each) for each in ("RR", "RD")] == ["RR 0.76", "RD -0.101"]
    assert read_result(text, "OR").events == (44, 57)
    assert reading(sentence("given placebo"), measure="RD") == "asks"
    assert read_result(sentence("given placebo"), "RD", pick=2).events == (15, 30)
    counts = read_result("250/9000 with warfarin and 200/9000 with apixaban (HR 0.80, 0.66 to 0.96)", "OR")
    assert (counts.events, counts.names) == ((200, 250), ("apixaban", "warfarin"))


@pytest.mark.parametrize(("text", "wanted"), CHANGES)
def test_changes_in_words(text, wanted):
    assert read_result(text).as_text() == wanted


@pytest.mark.parametrize(
    "text",
    [
        "a 3% lower risk of death (95% CI 1 to 5)",
        "100/1000 vs 130/1000, a reduction of 3% (95% CI 0.2 to 5.8)",
    ],
)
def test_a_slight_change_may_be_relative_or_absolute(text):
    with pytest.raises(Ambiguous, match=r"--measure RR.*--measure RD"):
        read_result(text)
    assert reading(text, measure="RD") == "RD -0.03"
    assert reading(text.rpartition(", a")[2], measure="RR") == "RR 0.97"
