"""What a row stands for: one patient, several, or one of a patient's periods."""

import numpy as np
import pandas as pd
import pytest
from regression_data import fit, posterior, trial

from counterprior import Ambiguous, InputError

# Medical Research Council 1948, BMJ 2:769
STREPTOMYCIN = pd.DataFrame(
    {"arm": np.repeat(["Control", "Streptomycin"], 6), "score": [1, 2, 3, 4, 5, 6] * 2}
)
COUNTS = [14, 6, 12, 3, 13, 4, 4, 6, 5, 2, 10, 28]
# Cushny and Peebles 1905, through R's sleep
SLEEP = pd.DataFrame({"ID": [*range(1, 11)] * 2, "arm": np.repeat(["Control", "Drug"], 10)})
SLEEP["extra"] = [
    *(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0),
    *(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4),
]


@pytest.mark.parametrize("header", ["Freq", "n", "No. of patients", "weight", "Anzahl"])
def test_a_column_of_counts_is_asked_about(header):
    with pytest.raises(Ambiguous, match=f'frequency="{header}"'):
        fit(STREPTOMYCIN.assign(**{header: COUNTS}), "score ~ arm")


def test_counts_with_an_empty_cell_left_out_are_asked_about():
    with pytest.raises(Ambiguous, match='frequency="count"'):
        fit(STREPTOMYCIN.assign(count=COUNTS).drop(3), "score ~ arm")


def test_a_table_of_counts_matches_polr():
    result = fit(STREPTOMYCIN.assign(n=COUNTS), "score ~ arm", frequency="n", likelihoods="ordinal()")
    assert posterior(result)["median"] == pytest.approx(1.693, abs=0.03)
    assert posterior(result)["sd"] == pytest.approx(0.375, abs=0.01)
    assert "107 patients were analysed." in result.summary[0]


def test_ignored_counts_are_not_used():
    result = fit(STREPTOMYCIN.assign(n=COUNTS), "score ~ arm", ignore="n", likelihoods="ordinal()")
    assert result.table("evidence").n.tolist() == [6, 6]


@pytest.mark.parametrize(
    ("counts", "cause"), [([1.5] * 12, "not a count"), ([0] * 12, "is zero"), ([10**6] * 12, "patients")]
)
def test_frequencies_must_be_counts(counts, cause):
    with pytest.raises(InputError, match=cause):
        fit(STREPTOMYCIN.assign(n=counts), "score ~ arm", frequency="n")


@pytest.mark.parametrize("extra", [{"n": range(101, 141)}, {"weight": [70, 81] * 20}, {"n": 1}])
def test_patients_with_other_whole_numbers_are_not_asked_about(extra):
    assert (
        fit(trial(40).assign(**extra), "score ~ arm", likelihoods="normal()").table("evidence").n.sum() == 40
    )


def test_a_crossover_is_asked_about_and_its_advice_gives_the_paired_answer():
    with pytest.raises(Ambiguous, match=r"\(1 \| ID\)"):
        fit(SLEEP, "extra ~ arm")
    result = fit(SLEEP, "extra ~ arm + (1 | ID)", likelihoods="normal()")
    row = posterior(result)
    assert [row["lower"], row["upper"]] == pytest.approx([0.70, 2.46], abs=0.1)  # the paired t interval
    assert "Drug against Control, grouped by ID," in result.summary[0]
    assert posterior(fit(SLEEP, "extra ~ arm", ignore="ID", likelihoods="normal()"))["lower"] < 0


def test_numbers_that_restart_in_each_arm_are_different_patients():
    result = fit(trial(40).assign(id=np.arange(40) // 2), "score ~ arm", likelihoods="normal()")
    assert result.table("evidence").n.tolist() == [20, 20]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("Y", "N")])
def test_the_summary_counts_the_events_and_names_their_value(yes, no):
    data = pd.DataFrame({"arm": ["Placebo", "Drug"] * 15, "status": [yes, no, no] * 10})
    result = fit(data, "status ~ arm", likelihoods="binomial()")
    assert f"Of 30 patients, 10 had the event (status = {yes})." in result.summary[0]


def test_codes_of_race_are_not_a_slope():
    data = trial(60).assign(race=np.arange(60) % 3 + 1)
    data["score"] += 20 * (data.race == 2)
    columns = np.column_stack([np.ones(60), data.arm == "Drug", data.race == 2, data.race == 3])
    expected = np.linalg.lstsq(columns, data.score)[0]
    found = posterior(fit(data, "score ~ arm + race", likelihoods="normal()"), "b[race = 2]")
    assert found["mean"] == pytest.approx(expected[2], abs=0.2)


def test_a_curve_that_is_missed_names_its_covariate():
    data = trial(80)
    data["score"] += 0.1 * (data.age - 60) ** 2
    result = fit(data, "score ~ arm + years + age", likelihoods="normal()")
    assert "curve along age" in " ".join([*result.summary, *result.details])
