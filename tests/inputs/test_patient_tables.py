"""Patients' tables with the headers and labels that databases give them."""

import shlex

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous

TREATED = np.arange(80) % 2 == 0
EVENT = np.arange(80) < np.where(TREATED, 20, 44)
KEYS = {"priors": ["normal(0, 2)"], "better": "lower"}


def patients(header="event", values=(1, 0), arms=("Drug", "Placebo"), **others):
    return pd.DataFrame(
        {"id": range(80), "rx": np.where(TREATED, *arms), header: np.where(EVENT, *values), **others}
    )


def medians(result):
    return sorted(row["median"] for row in result.findings.rows("posterior"))


@pytest.fixture(scope="module")
def wanted():
    return pytest.approx(medians(counterprior.arms(patients(), **KEYS)))


@pytest.mark.parametrize(
    ("header", "values", "arms"),
    [
        ("outcome", ("1_yes", "0_no"), ("1_indomethacin", "0_placebo")),
        ("mortality_28d", ("1. Yes", "2. No"), ("1_yes", "0_no")),
        ("day90_death", ("2 = Dead", "1 = Alive"), ("(1) Drug", "(2) Placebo")),
        ("death", ("Dead", "Alive"), ("1_drug", "0_no_drug")),
        ("status", ("1_dead", "0_alive"), ("01 Drug", "02 Placebo")),
        ("Primary endpoint", ("Yes (1)", "No (0)"), ("1 = Drug", "2 = Placebo")),
        ("responder", ("1_responder", "2_non_responder"), ("Drug", "Placebo")),
    ],
)
def test_usual_headers_and_labels(header, values, arms, wanted):
    assert medians(counterprior.arms(patients(header, values, arms), **KEYS)) == wanted


@pytest.mark.parametrize(
    ("table", "reading"),
    [
        (patients("pep", ("Yes", "No"), smoker=["Yes", "No", "No", "Yes"] * 20), '"pep"'),
        (patients("relapse", ("Yes", "No"), cured=["Yes", "No", "No", "Yes"] * 20), '"relapse"'),
        (patients("death", ("Yes", "No"), infection=["Yes", "No", "No", "Yes"] * 20), '"death"'),
        (patients("status", ("Dead", "Alive")), 'counting "Dead"'),
        (patients("relapse", (2, 1)), 'counting "2"'),
    ],
)
def test_what_is_open_is_asked_and_the_advice_works(table, reading, wanted):
    with pytest.raises(Ambiguous) as asked:
        counterprior.arms(table, **KEYS)
    flag, value = shlex.split(asked.value.readings[reading])
    answer = {"columns": dict([value.split(" = ")])} if flag == "--column" else {flag[2:]: value}
    assert medians(counterprior.arms(table, **answer, **KEYS)) == wanted


def test_unknown_beside_yes_and_no_is_asked_about():
    table = patients("death", ("Yes", "No"))
    table.loc[[3, 50], "death"] = "Unknown"
    with pytest.raises(Ambiguous, match=r'missing=\["Unknown"\]'):
        counterprior.arms(table, **KEYS)
    found = counterprior.arms(table, missing=["Unknown"], **KEYS)
    assert medians(found) == medians(counterprior.arms(table.replace("Unknown", None), **KEYS))


def test_numbered_categories_are_in_order():
    words = np.array(["1_Death", "2_Moderate_deterioration", "4_No_change", "6_Considerable_improvement"])
    place = np.minimum(np.arange(80) % 3 + TREATED, 3)
    found, numbered = (
        counterprior.regression(patients(grade=each), "grade ~ rx", **KEYS)
        for each in (words[place], place + 1)
    )
    assert medians(found) == medians(numbered)
