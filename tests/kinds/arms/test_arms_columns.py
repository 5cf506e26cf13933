"""Tables under the headers that people use give the clean table's result, or a question whose advice works."""

import shlex

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous

ARMS = ["Placebo", "Drug"]
TOTALS = {"Arm": ARMS, "Responders": [16, 30]}
CLEAN = {"arm": ARMS, "events": [16, 30], "n": [40, 120]}
RANDOM = np.random.default_rng(0)
ARM, Y, COUNTS = np.repeat(ARMS, 20), RANDOM.gamma(9, size=40).round(2), RANDOM.poisson(2, 40)
YEARS, FLAG = np.tile([0.5, 1, 1.5, 2], 10), np.tile([0, 1, 0, 0], 10)


def difference(table, **options):
    result = counterprior.arms(pd.DataFrame(table), checks={"run": False}, better="higher", **options)
    return result.findings.rows("differences")[0]["median"]


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (TOTALS | {"N randomised": [40, 120]}, CLEAN),
        (TOTALS | {"Age": [61, 63], "FAS": [40, 120], "%": ["40.0%", "25.0%"]}, CLEAN),
        ({"Allocation": ARMS, "Strokes": [16, 30], "Patients": [40, 120]}, CLEAN),
        ({"USUBJID": range(40), "TRT01P": ARM, "AVAL": Y}, {"arm": ARM, "y": Y}),
        ({"arm": ARM, "y": Y, "enrolled": [1] * 40}, {"arm": ARM, "y": Y}),
        ({"rand_group": ARM, "age": Y + 50, "sbp_change": Y}, {"arm": ARM, "y": Y}),
        ({"Placebo": Y[:20], "Drug": [*Y[20:38], None, None]}, {"arm": ARM[:38], "y": Y[:38]}),
        ({"arm": ARM, "death": np.where(COUNTS > 2, "1_yes", "0_no")}, {"arm": ARM, "y": 1 * (COUNTS > 2)}),
        (
            {"trt": ARM, "exacerbations": COUNTS, "followup_years": YEARS},
            {"arm": ARM, "events": COUNTS, "exposure": YEARS},
        ),
    ],
)
def test_usual_tables_give_the_clean_result(typed, clean):
    assert difference(typed) == pytest.approx(difference(clean))


def test_unequal_arms_keep_their_sign():
    assert difference(TOTALS | {"N randomised": [40, 120]}) == pytest.approx(30 / 120 - 16 / 40, abs=0.01)


@pytest.mark.parametrize(
    ("table", "question"),
    [
        (TOTALS, "out of how many"),
        (TOTALS | {"FAS": [40, 120]}, "out of how many"),
        ({"Arm": ARMS * 2, "Site": [1, 1, 2, 2], "Deaths": [6, 10, 10, 20]}, "out of how many"),
        (CLEAN | {"%": [44.4, 30.0]}, "Which is right"),
        ({"TRTP": ARM, "AVAL": Y, "CNSR": FLAG}, "counterprior survival"),
        ({"arm": ARM, "died": FLAG, "fev1": Y}, "which column is the outcome"),
    ],
)
def test_unclear_tables_are_asked_about_and_the_advice_works(table, question, tmp_path, command_json):
    pd.DataFrame(table).to_csv(path := tmp_path / "trial.csv", index=False)
    with pytest.raises(Ambiguous, match=question) as asked:
        counterprior.arms(path)
    options = [advice for advice in asked.value.readings.values() if advice.startswith("--")]
    assert options
    for advice in options:
        assert command_json("arms", path, "--better", "higher", *shlex.split(advice))["tables"]["differences"]


def test_a_time_beside_its_status_is_not_averaged():
    with pytest.raises(Ambiguous, match="cut short"):
        difference({"arm": ARM, "os_months": Y, "event": FLAG}, columns={"y": "os_months"})
