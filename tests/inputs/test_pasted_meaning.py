"""What a pasted sentence means. The sentences imitate journals' abstracts, and their trials are made up."""

# ruff: noqa: E501
# Each sentence is kept whole, on one line.

import math
import re
import shlex

import pytest
from scipy.special import ndtri

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.pasted import read_result

# Each has 44/124 on treatment and 57/125 on control. Then the names, treatment first.
COUNTS = """
44 of 124 patients (35%) in the ECMO group and 57 of 125 (46%) in the control group had died | ECMO | control
57 of 125 patients in the conventional-ventilation group died, as compared with 44 of 124 in the protective-ventilation group | protective-ventilation | conventional-ventilation
57 (46%) of 125 patients allocated to usual care and 44 (35%) of 124 allocated to dexamethasone died within 28 days | dexamethasone | usual care
Death occurred in 57 of 125 patients (45.6%) who received saline and in 44 of 124 (35.5%) who received albumin | albumin | saline
In the placebo group, 57 of 125 patients died, compared with 44 of 124 in the aspirin group | aspirin | placebo
In the placebo group 57/125 died; in the aspirin group 44/124 died | aspirin | placebo
Placebo: 57/125; aspirin: 44/124 | aspirin | Placebo
standard of care 57/125 (46%), remdesivir 44/124 (35%) | remdesivir | standard of care
57/125 (placebo) vs 44/124 (aspirin) | aspirin | placebo
46% (57/125) with placebo vs 35% (44/124) with aspirin | aspirin | placebo
Relapse occurred in 57/125 and 44/124 patients in the observation and radiotherapy groups, respectively | radiotherapy | observation
Mortality in the aspirin and placebo arms was 44/124 and 57/125, respectively | aspirin | placebo
Mortality was higher in the sham group than in the ablation group (57 of 125 vs. 44 of 124) | ablation | sham
Mortality was lower with aspirin than with placebo (44/124 [35%] vs 57/125 [46%]) | aspirin | placebo
Mortality was higher with placebo (57/125) than with aspirin (44/124) | aspirin | placebo
Compared with placebo, aspirin reduced mortality (44/124 vs 57/125) | aspirin | placebo
Compared with 57 of 125 controls, 44 of 124 patients given aspirin died | aspirin | controls
Among patients given placebo, 57 of 125 died, versus 44 of 124 of those given aspirin | aspirin | placebo
57 of 125 placebo recipients and 44 of 124 vaccine recipients were infected | vaccine | placebo
57 of 125 placebo-treated patients and 44 of 124 aspirin-treated patients had a stroke | aspirin | placebo
57/125 with chemotherapy alone vs 44/124 with chemotherapy plus nivolumab | chemotherapy plus nivolumab | chemotherapy alone
57/125 in the no-aspirin group and 44/124 in the aspirin group | aspirin | no-aspirin
44/124 with aspirin vs 57/125 without aspirin | aspirin | no aspirin
placebo vs aspirin 100 mg: 57/125 vs 44/124 | aspirin 100 mg | placebo
57 of 125 women assigned to receive treatment as usual and 44 of 124 assigned to receive CBT relapsed | CBT | treatment as usual
57 of 125 in the group that received placebo and 44 of 124 in the group that received zinc | zinc | placebo
57 of 125 in the placebo group and 44 of 124 in the aspirin and clopidogrel group | aspirin and clopidogrel | placebo
57 of 125 patients who did not receive steroids died, as did 44 of 124 who received steroids | steroids | no steroids
57 of 125 randomly assigned to placebo and 44 of 124 randomly assigned to 5 mg of zinc | 5 mg of zinc | placebo
Patients were assigned to placebo or aspirin; 57/125 and 44/124 died, respectively | aspirin | placebo
44/124 vs 57/125
Stroke at 90 days: 44/124 vs 57/125
44/124 died vs 57/125 died
44 of 124 patients had a stroke, compared with 57 of 125
Nausea and vomiting occurred in 44/124 and 57/125, respectively
57/125 on placebo vs 44/124
In a placebo-controlled trial, 44/124 vs 57/125 relapsed
Deaths did not differ between groups (44/124 vs 57/125)
44/124 vs 57/125 (not significant)
Infection occurred in 57/125 patients who did not receive antibiotics and 44/124 who did | antibiotics | no antibiotics
57 of 125 patients in the 0 group and 44 of 124 patients in the 1 group | 1 | 0
Of 124 patients given drug, 44 died, compared with 57 of 125 given placebo | drug | placebo
"""

# The sentence, its estimate as treatment against control, and the names.
ESTIMATES = """
Death occurred in 60 (15%) of 400 patients given the drug and 84 (21%) of 400 given usual care (absolute difference 6.0%, 95% CI 0.7 to 11.3) | -0.06 | drug | usual care
Death occurred in 84 (21%) of 400 patients given usual care and 60 (15%) of 400 given the drug (absolute difference 6.0%, 95% CI 0.7 to 11.3) | -0.06 | drug | usual care
Bleeding occurred in 84 (21%) of 400 patients given the drug and 60 (15%) of 400 given placebo (absolute difference 6.0%, 95% CI 0.7 to 11.3) | 0.06 | drug | placebo
Bleeding occurred in 15% with placebo and 21% with heparin (difference, −6.0 percentage points; 95% CI, −11.3 to −0.7) | 0.06 | heparin | placebo
Among 800 patients (mean age, 64 years; 45% women), death occurred in 15% with drug vs 21% with placebo (absolute difference 6.0%, 95% CI 0.7 to 11.3) | -0.06 | drug | placebo
Death occurred in 60/400 vs 84/400. The absolute difference was 6.0% (95% CI 0.7 to 11.3) | -0.06
Mortality was 15% vs 21% (absolute difference 6.0%, 95% CI 0.7 to 11.3) | -0.06
The primary outcome occurred in 386 of 2373 patients (16.3%) in the dapagliflozin group and in 502 of 2371 patients (21.2%) in the placebo group (hazard ratio, 0.74; 95% confidence interval [CI], 0.65 to 0.85; P<0.001). | 0.74 | dapagliflozin | placebo
The primary outcome occurred in 502 of 2371 patients (21.2%) in the placebo group and 386 of 2373 (16.3%) in the dapagliflozin group (hazard ratio, 0.74; 95% CI, 0.65 to 0.85). | 0.74 | dapagliflozin | placebo
The primary outcome occurred in 502 of 2371 patients (21.2%) in the placebo group and 386 of 2373 (16.3%) in the dapagliflozin group (hazard ratio, 1.35; 95% CI, 1.18 to 1.54). | 0.7407 | dapagliflozin | placebo
The rate of stroke was 1.27% per year in the apixaban group, as compared with 1.60% per year in the warfarin group (hazard ratio with apixaban, 0.79; 95% CI, 0.66 to 0.95; P<0.001 for noninferiority; P=0.01 for superiority). | 0.79 | apixaban | warfarin
Stroke occurred in 265 of 9081 patients on warfarin and 212 of 9120 on apixaban (HR 0.79, 95% CI 0.66-0.95) | 0.79 | apixaban | warfarin
Overall, 482 patients (22.9%) in the dexamethasone group and 1110 patients (25.7%) in the usual care group died within 28 days after randomization (age-adjusted rate ratio, 0.83; 95% CI, 0.75 to 0.93; P<0.001). | 0.83 | dexamethasone | usual care
All-cause mortality was significantly reduced with tranexamic acid (1463 [14·5%] tranexamic acid group vs 1613 [16·0%] placebo group; relative risk 0·91, 95% CI 0·85–0·97; p=0·0035). | 0.91 | tranexamic acid | placebo
Median overall survival was 18·2 months (95% CI 15·1–21·0) with olaparib versus 12·4 months (10·2–14·9) with placebo (HR 0·68 [95% CI 0·54–0·86]; p=0·0012) | 0.68 | olaparib | placebo
Median progression-free survival was 5.6 months with placebo and 11.2 months with niraparib (hazard ratio for progression or death, 0.52; 95% CI, 0.41 to 0.66) | 0.52 | niraparib | placebo
The estimated rate of overall survival at 12 months was 69.2% (95% CI, 64.1 to 73.8) in the pembrolizumab group versus 49.4% (95% CI, 42.1 to 56.2) in the placebo group (hazard ratio for death, 0.49; 95% CI, 0.38 to 0.64; P<0.001). | 0.49 | pembrolizumab | placebo
3-year disease-free survival was 70% in the observation group and 80% in the chemotherapy group (HR 0·63, 95% CI 0·48–0·82) | 0.63 | chemotherapy | observation
Those who received remdesivir had a median recovery time of 10 days (95% CI, 9 to 11), as compared with 15 days (95% CI, 13 to 18) among those who received placebo (rate ratio for recovery, 1.29; 95% CI, 1.12 to 1.49; P<0.001) | 1.29 | remdesivir | placebo
At 30 days, 130 patients (3.2%) in the epinephrine group and 94 (2.4%) in the placebo group were alive (unadjusted odds ratio for survival, 1.39; 95% CI, 1.06 to 1.82; P=0.02). | 1.39 | epinephrine | placebo
Major bleeding occurred in 361 participants (3.8%) in the aspirin group and 265 (2.8%) in the placebo group (hazard ratio, 1.38; 95% CI, 1.18 to 1.62; P<0.001) | 1.38 | aspirin | placebo
Death occurred in 100 of 500 patients given the drug and 102 of 500 given placebo (adjusted HR, 1.02 [95% CI, 0.77-1.35]; P = .89) | 1.02 | drug | placebo
The mean change in body weight was −14.9% in the semaglutide group as compared with −2.4% with placebo, for an estimated treatment difference of −12.4 percentage points (95% CI, −13.4 to −11.5; P<0.001). | -12.4 | semaglutide | placebo
The mean (SD) pain score was 3.1 (2.0) in the acupuncture group and 4.3 (2.1) in the sham group (mean difference, 1.2 [95% CI, 0.6 to 1.8]) | -1.2 | acupuncture | sham
The mean pain score was 4.3 (SD 2.1) with sham and 3.1 (SD 2.0) with acupuncture (mean difference −1.2, 95% confidence interval −1.8 to −0.6) | -1.2 | acupuncture | sham
Systolic pressure fell by 12.1 mm Hg with the drug and 5.0 mm Hg with placebo (difference −7.1 mm Hg, 95% CI −9.0 to −5.2) | -7.1 | drug | placebo
Mean blood loss was 350 mL with aspirin and 300 mL with placebo (difference 50 mL, 95% CI 10 to 90) | 50 | aspirin | placebo
Length of stay was shorter with early mobilisation than with usual care (5.1 v 6.3 days; difference 1.2 days, 95% confidence interval 0.4 to 2.0) | -1.2 | early mobilisation | usual care
The drug gave a greater reduction in HbA1c than placebo (mean difference −0.5, 95% CI −0.7 to −0.3) | -0.5
The annualized relapse rate was 0.16 with ocrelizumab vs 0.29 with interferon (rate ratio 0.54; 95% CI 0.40 to 0.72) | 0.54 | ocrelizumab | interferon
Mortality was higher with placebo than with aspirin (HR 1.25, 95% CI 1.05 to 1.49) | 0.8 | aspirin | placebo
Mortality was higher with placebo than with aspirin (HR 0.80, 95% CI 0.67 to 0.95) | 0.8 | aspirin | placebo
Mortality was higher in the placebo group (HR 1.25, 95% CI 1.05 to 1.49) | 0.8
Overall survival was longer with olaparib than with placebo (HR 0.80, 95% CI 0.67 to 0.95) | 0.8 | olaparib | placebo
Aspirin reduced the risk of stroke compared with placebo (RR 0.80, 95% CI 0.67 to 0.95) | 0.8 | Aspirin | placebo
Compared with usual care, exercise increased the odds of recovery (odds ratio 1.50, 95% confidence interval 1.10 to 2.05) | 1.5 | exercise | usual care
Aspirin did not reduce mortality compared with placebo (HR 1.14, 95% CI 1.01 to 1.29) | 1.14 | Aspirin | placebo
ticagrelor vs clopidogrel: HR 0.84 (95% CI 0.77-0.92) | 0.84 | ticagrelor | clopidogrel
In patients with reduced ejection fraction, the hazard ratio for digoxin vs placebo was 1.20 (95% CI 1.05-1.37) | 1.2 | digoxin | placebo
Lower respiratory tract infection was more common with steroids than with placebo (RR 1.50, 95% CI 1.10 to 2.05) | 1.5 | steroids | placebo
Vaccine efficacy against infection was 60% (95% CI 43 to 72) | 0.4
With a noninferiority margin of 1.3, the hazard ratio was 1.05 (95% CI, 0.90 to 1.22; P=0.003 for noninferiority) | 1.05
HR 1.05 (non-inferiority margin 1.20; 95% CI 0.90 to 1.22) | 1.05
The hazard ratio was 1.05 (95% CI 0.90 to 1.22), and the upper limit of the 95% CI was below the margin of 1.3 | 1.05
Cure occurred in 180 (90%) of 200 patients given the short course and 184 (92%) of 200 given standard therapy (difference −2·0%, 95% CI −7·6 to 3·6), within the 10% non-inferiority margin | -0.02 | short course | standard therapy
risk difference, 1.2% [1-sided 97.5% CI, −∞ to 4.1%]; noninferiority margin, 5%; P = .005 for noninferiority | 0.012
The difference (placebo − drug) in systolic pressure was 4.1 mm Hg (95% CI 1.0 to 7.2) | -4.1 | drug | placebo
The difference (placebo minus drug) in systolic pressure was 4.1 mm Hg (95% CI 1.0 to 7.2) | -4.1 | drug | placebo
The difference (drug - placebo) in systolic pressure was 4.1 mm Hg (95% CI 1.0 to 7.2) | 4.1 | drug | placebo
The difference from placebo was -4.1 mm Hg (95% CI -7.2 to -1.0) | -4.1
HR 0.80 (95% CI 0.70 to 0.92) vs placebo | 0.8
As compared with placebo, HR 0.80 (95% CI 0.70 to 0.92) | 0.8
In a placebo-controlled trial the HR was 0.80 (95% CI 0.70 to 0.92) | 0.8
Patients took drug or placebo; HR 0.80 (95% CI 0.70 to 0.92) | 0.8
There was a reduction in the relative risk of 19% (95% CI 5 to 31) | 0.81
"""

QUESTIONS = """
44 of 124 in the apixaban group and 57 of 125 in the warfarin group | Which arm is the control
rate control 44/124 vs rhythm control 57/125 | Which arm is the control
group 1 44/124, group 2 57/125 | Which arm is the control
44/124 and 57/125 with surgery and physiotherapy, respectively | Which arm is the control
15% with apixaban vs 21% with warfarin (absolute difference 6.0%, 95% CI 0.7 to 11.3) | Which arm is the control
placebo vs drug: HR 1.3 (95% CI 1.1 to 1.54) | Which way round
HR 1.3 (95% CI 1.1 to 1.54) for placebo compared with aspirin | Which way round
84/400 vs 60/400 (RR 0.71, 95% CI 0.53 to 0.96) | point the other way
60/400 with aspirin vs 84/400 with placebo (OR 1.51, 95% CI 1.05 to 2.17) | point the other way
Mortality fell from 57/125 to 44/124 | point the other way
57/125 vs 44/124 (RR 0.78, P=0.1) | point the other way
Compared with placebo, aspirin reduced mortality (57/125 vs 44/124) | point the other way
60/400 with aspirin vs 84/400 with placebo (RR 0.31, 95% CI 0.23 to 0.42) | Which is right
Mortality was lower with aspirin than with placebo (HR 1.25, 95% CI 1.05 to 1.49) | words point the other way
Pain was lower with acupuncture than with sham (mean difference 1.2, 95% CI 0.6 to 1.8) | words point the other way
Systolic pressure fell by 12.1 mm Hg with the drug and 5.0 mm Hg with placebo (difference 7.1 mm Hg, 95% CI 5.2 to 9.0) | no minus sign
HR 0.80 (95% CI 0.60 to 1.07), P=0.001 | implies P
HR 0.80 (95% CI 0.60 to 1.07), P<0.001 | implies P
HR 0.80 (0.64 to 1.00), P=0.01 | interval's level
MD -1.2 (95% CI -2.0 to -0.4; SE 0.8) | standard error
HR 0.80 (SE 0.25; 95% CI 0.70 to 0.91) | standard error
44/124 (53%) vs 57/125 (46%) | is 35.5%
53% (44/124) vs 46% (57/125) | is 35.5%
1.5 (95% CI 1.2 to 1.8) | not named
The hazard ratio for death in the placebo group was 1.45 (95% CI 1.10 to 1.91) | higher or lower
The hazard ratio for death with usual care was 1.45 (95% CI 1.10 to 1.91) | higher or lower
HR 1.45 (95% CI 1.10 to 1.91) in those who did not receive statins | higher or lower
difference (placebo–drug) 4.1 mm Hg (95% CI 1.0 to 7.2) | higher or lower
The odds of death were 1.8 times higher in the control group (OR 1.8, 95% CI 1.2-2.7) | higher or lower
The hazard ratio for death or stroke in the placebo group was 1.45 (95% CI 1.10 to 1.91) | higher or lower
In patients receiving standard therapy, dapagliflozin reduced the risk of death (HR 0.8, 0.7-0.92) | higher or lower
Death occurred in 15% of non-users and 9% of users (OR 1.78, 1.2-2.7) | higher or lower
HR 1.45 (1.1-1.91) with the intervention group as the reference | higher or lower
57/125 who never had it and 44/124 who had | could not be matched
57/125 in the 14-day group and 44/124 in the 7-day group | could not be matched
"""


def rows(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


def evidence(*text, **options):
    return counterprior.trial(*text, checks={"run": False}, **options).tables["evidence"][0]


@pytest.mark.parametrize("row", rows(COUNTS), ids=lambda row: row[0][:60])
def test_counts_are_matched_to_their_arms(row):
    result = read_result(row[0])
    assert (result.events, result.n, result.names) == ((44, 57), (124, 125), tuple(row[1:]) or None)


@pytest.mark.parametrize("row", rows(ESTIMATES), ids=lambda row: row[0][:60])
def test_estimates_are_treatment_against_control(row):
    result = read_result(row[0])
    assert (result.estimate, result.names) == (pytest.approx(float(row[1]), rel=1e-3), tuple(row[2:]) or None)


@pytest.mark.parametrize("row", rows(QUESTIONS), ids=lambda row: row[0][:60])
def test_a_text_with_two_readings_is_asked_about_and_the_advice_works(row):
    with pytest.raises(Ambiguous, match=row[1]) as asked:
        read_result(row[0])
    answers = []
    for advice in asked.value.readings.values():
        if advice.startswith("--control"):
            answers.append(read_result(row[0], control=shlex.split(advice)[1]))
        elif text := re.match(r'"(.*)"', advice):
            answers.append(read_result(text[1]))
    if len(answers) == 2 and re.search("way|control|lower|sign", row[1]):
        first, second = answers
        if hasattr(first, "y"):
            assert (first.y, first.se) == pytest.approx((-second.y, second.se), rel=1e-3)
        else:
            assert first.events == second.events[::-1]


@pytest.mark.parametrize(
    ("interval", "level"),
    [
        ("[99% confidence interval {CI}, 0.64 to 1.00]", 0.99),
        ("(99% confidence interval (CI) 0.64 to 1.00)", 0.99),
        ("(99 percent confidence interval, CI, 0.64 to 1.00)", 0.99),
        ("{90% CI 0.64–1.00}", 0.9),
        ("(95.02% CI, 0.64 to 1.00)", 0.9502),
        ("(97·5% CI 0·64–1·00)", 0.975),
        ("(CI 99%: 0.64-1.00)", 0.99),
        ("(CI [99%] 0.64-1.00)", 0.99),
        ("(CI97.5 0.64-1.00)", 0.975),
        ("(98.3 CI 0.64-1.00)", 0.983),
        ("(97.5%: 0.64-1.00)", 0.975),
        ("(two-sided 96% repeated CI 0.64-1.00)", 0.96),
        ("(0.64 to 1.00). Brackets hold 99% confidence intervals.", 0.99),
    ],
)
def test_every_way_of_writing_a_level(interval, level):
    result = read_result(f"hazard ratio, 0.80 {interval}")
    assert result.se == pytest.approx(-math.log(0.64) / 2 / ndtri(0.5 + level / 2))


@pytest.mark.parametrize("ending", ["was below 1.3", "did not exceed the noninferiority margin of 1.3"])
def test_a_margin_is_not_taken_for_a_limit(ending):
    with pytest.raises(InputError, match="two limits"):
        read_result(f"HR 1.05; the upper limit of the 95% CI {ending}")


@pytest.mark.parametrize(
    "table",
    [
        "Placebo\tDrug\n57/125\t44/124",
        "Drug\tPlacebo\r\n44/124\t57/125\r\n",
        "\tPlacebo\tDrug\nDeath\t57/125 (46%)\t44/124 (35%)",
        "| Outcome | Placebo | Drug |\n|---|---|---|\n| Death | 57/125 | 44/124 |",
    ],
)
def test_a_count_belongs_to_the_heading_above_it(table):
    result = read_result(table)
    assert (result.events, result.names) == ((44, 57), ("Drug", "Placebo"))


@pytest.mark.parametrize("headings", ["Drug Placebo", "Warfarin Apixaban", "Warfarin\tApixaban"])
def test_headings_that_do_not_show_the_control_are_asked_about(headings):
    with pytest.raises(Ambiguous):
        read_result(f"{headings}\n57/125 \t44/124")


def test_deaths_are_not_set_against_survivors():
    with pytest.raises(InputError, match="survivors"):
        read_result("Death occurred in 30 of 300 on the drug, whereas 253 of 298 on placebo survived")


def benefit(text, **options):
    result = counterprior.trial(text, checks={"run": False}, **options)
    return result.findings.rows("probability", title="Any benefit")[0]["probability"]


@pytest.mark.parametrize(
    ("text", "better", "helps"),
    [
        ("The mean difference in pain score was 1.2 points (95% CI 0.4 to 2.0) in favour of acupuncture over sham", "lower", True),
        ("The difference in mortality was 4.0 percentage points (95% CI 0.5 to 7.5), favouring the intervention", "lower", True),
        ("The 6-minute walk distance favoured placebo (mean difference 21 m, 95% CI 5 to 37)", "higher", False),
        ("Drug was better than placebo, mean difference 1.2 (0.4 to 2.0)", "lower", True),
        ("Pain improved by 1.2 points more (95% CI 0.4 to 2.0) with acupuncture than with sham", "lower", True),
        ("HR 1.45 (95% CI 1.10 to 1.91), in favor of the experimental arm", "lower", True),
    ],
)  # fmt: skip
def test_the_favoured_arm_is_checked_against_the_sign(text, better, helps):
    with pytest.raises(Ambiguous, match="Which did better") as asked:
        benefit(text, better=better)
    for arm, expected in ("treatment", True), ("control", False):
        assert (benefit(asked.value.readings[f"the {arm}"].split('"')[1], better=better) > 0.5) == expected
    assert (benefit(text, better="higher" if better == "lower" else "lower") > 0.5) == helps


@pytest.mark.parametrize(
    "text",
    [
        "The relative risk reduction was 62% (95% CI 41 to 76)",
        "The absolute risk reduction was 2.1% (95% CI 0.4 to 3.8)",
        "Overall survival was longer with olaparib than with placebo (HR 0.68, 95% CI 0.50 to 0.91)",
    ],
)
def test_higher_is_better_is_asked_about_where_it_is_true_only_of_the_words(text):
    with pytest.raises(Ambiguous, match='better="lower"') as asked:
        benefit(text, better="higher")
    assert benefit(text, better="lower") > 0.95
    assert benefit(asked.value.readings["an outcome to seek"].split('"')[1], better="higher") < 0.05


def test_a_hazard_of_recovery_may_be_better_higher():
    assert (
        benefit("Among survivors, hazard ratio for recovery 1.3 (95% CI 1.1 to 1.54)", better="higher") > 0.95
    )


def test_a_threshold_that_may_be_an_efficacy_is_asked_about():
    text = "Vaccine efficacy was 45% (95% CI 21 to 62)"
    with pytest.raises(Ambiguous, match=r"meaningful=0\.7") as asked:
        evidence(text, meaningful=0.3)
    assert list(asked.value.readings.values()) == ["--meaningful 0.7", "--meaningful 70"]
    assert (
        evidence(text, meaningful=70)["estimate"]
        == evidence(text, meaningful=0.7)["estimate"]
        == math.log(0.55)
    )


def test_a_margin_far_out_of_reach_is_asked_about():
    text = "Stent thrombosis occurred in 0.6% vs 0.4% (difference 0.2%, 95% CI -0.2 to 0.6)"
    with pytest.raises(Ambiguous, match=r"margin=0\.002"):
        evidence(text, better="lower", margin=0.2)
    result = counterprior.trial(text, better="lower", margin=0.002, priors="flat()", checks={"run": False})
    assert result.findings.rows("probability", title="Non-inferiority")[0]["probability"] == pytest.approx(
        0.5
    )


@pytest.mark.parametrize(("outcome", "events"), [("Time in range", False), ("The cure rate", True)])
def test_a_number_needed_to_treat_is_only_for_events(outcome, events):
    text = f"{outcome} was 11 percentage points higher with closed loop than with control (95% CI 9 to 14)"
    assert ("for every 10 patients" in str(counterprior.trial(text, better="higher").summary)) == events


@pytest.mark.parametrize("conclusion", ["ratio < 0.9", "0.9 > ratio"])
def test_the_critical_prior_follows_the_conclusion(conclusion):
    result = counterprior.trial("HR 0.82 (95% CI 0.66-1.02)", better="lower", conclusion=conclusion)
    # Matthews' advocacy limit, with the interval's limits measured from 0.9.
    se = math.log(1.02 / 0.66) / 2 / ndtri(0.975)
    low, high = (math.log(0.82 / 0.9) + sign * ndtri(0.975) * se for sign in (-1, 1))
    limit = math.log(0.9) - (high + low) * (high - low) ** 2 / (2 * high * low)
    assert result.tables["credibility"][0]["limit"] == pytest.approx(limit)
    assert "does not establish ratio < 0.9" in str(result.details)


def test_the_critical_prior_is_not_said_of_another_kind_of_conclusion():
    result = counterprior.trial("HR 0.82 (95% CI 0.66-1.02)", better="lower", conclusion="0.7 < ratio < 1.1")
    assert "Matthews" not in str(result.details)


def test_the_control_may_be_named():
    text = "57 of 125 in the warfarin group and 44 of 124 in the apixaban group"
    row = evidence(text, control="Warfarin", measure="RD")
    assert (row["treatment_events"], row["control_events"]) == (44, 57)
    assert read_result("apixaban vs warfarin: HR 0.8 (0.67-0.95)", control="apixaban").estimate == 1.25
    for unfound in text, "44/124 vs 57/125":
        with pytest.raises(InputError, match="heparin"):
            read_result(unfound, control="heparin")


@pytest.mark.parametrize(
    "options",
    [
        {"meaningful": 0.85},
        {"target": 0.8, "better": "lower"},
        {"margin": 1.2, "better": "lower"},
        {"priors": "normal(0, 0.1)"},
        {"conclusion": "ratio < 0.9"},
        {"decision": {"utility": {"treat": "1 - ratio", "wait": "0.1"}}},
    ],
)
def test_counts_need_a_measure_only_where_it_changes_the_question(options):
    with pytest.raises(Ambiguous, match=r'measure="OR".*measure="RR"'):
        evidence("400/1000 vs 460/1000", **options)
    assert evidence("400/1000 vs 460/1000", measure="RR", **options)["measure"] == "RR"
    assert evidence("40/10000 vs 46/10000", **options)["measure"] == "OR"


def test_a_measure_is_not_asked_for_when_the_sign_is_all_or_the_text_names_one():
    assert evidence("400/1000 vs 460/1000", conclusion="ratio < 1")["measure"] == "OR"
    assert evidence("400/1000 vs 460/1000 (RR 0.87)", meaningful=0.85)["measure"] == "RR"
    with pytest.raises(Ambiguous, match='measure="RD"'):
        evidence("40/1000 vs 46/1000", margin=0.02, better="higher")


def test_a_guessed_unit_is_asked_about_where_a_threshold_casts_doubt_on_it():
    text = "difference -0.5% (95% CI -0.8 to -0.2)"
    assert evidence(text, meaningful=-0.003)["estimate"] == -0.005
    with pytest.raises(Ambiguous, match="risks or of means"):
        evidence(text, meaningful=-0.3)
    assert evidence(text, meaningful=-0.3, measure="MD")["estimate"] == -0.5
    with pytest.raises(Ambiguous, match="percentage points"):
        evidence("risk difference 0.3 (95% CI -0.2 to 0.8)", margin=0.02, better="lower")
    assert (
        evidence("risk difference 0.30 (95% CI -0.2 to 0.8)", margin=0.02, better="lower")["estimate"] == 0.3
    )


def test_a_lopsided_interval_is_asked_about_where_the_normal_contradicts_it():
    with pytest.raises(Ambiguous, match=r"log_estimate=-2.303, se=1.512"):
        evidence("OR 0.10 (95% CI 0.002-0.75)")
    assert evidence("OR 0.30 (95% CI 0.006-2.25)")["estimate"] == math.log(0.3)


def test_no_option_is_without_effect():
    assert evidence("44/124 vs 57/125", n=249)["n"] == 249
    rates = {"treatment": {"events": 31, "exposure": 410}, "control": {"events": 52, "exposure": 398}}
    assert evidence(**rates, n=600)["n"] == 600
    with pytest.raises(InputError, match="hold 249 patients"):
        evidence("44/124 vs 57/125", n=300)
    with pytest.raises(InputError, match="no effect here"):
        evidence(measure="MD", estimate=1, se=0.4, interval_level=0.9)
