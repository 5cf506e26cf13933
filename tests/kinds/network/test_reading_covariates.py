"""Covariates, populations and the order of categories, as users really write them."""

import shlex

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.table import read_table
from counterprior.models.network.covariates import read_covariate

QUICK = {"priors": {"V": {"effect": "normal(0, 3)"}}, "effects": "common", "better": "higher"}
SEXES = ["male", "female", "female"]
STUDIES = pd.DataFrame({"study": list("STUV"), "y": [0.1, 0.3, 0.5, 0.7], "se": 0.01})


def read(published, patients=None):
    own = [] if patients is None else [{"study": ["S"] * len(patients), "x": patients}]
    return read_covariate([read_table(each) for each in (published, *own)], "x")


@pytest.mark.parametrize(
    ("published", "patients", "column", "expected"),
    [
        ({"x": ["85%", "87,5 %"]}, None, "x", [0.85, 0.875]),
        ({"x": ["85%", "85%"]}, [0, 1], "x", [0.85, 0.85]),
        ({"x": [0.85, 0.8]}, ["No", "Yes"], "x", [0.85, 0.8]),
        ({"x = male": [0.85, 0.8]}, SEXES, "x = male", [0.85, 0.8]),
        ({"x = Female": ["15%", "20%"]}, SEXES, "x = male", [0.85, 0.8]),
        ({"x = <65": [0.3, 0.4]}, ["<65", "<65", "≥65"], "x = ≥65", [0.7, 0.6]),
    ],
)
def test_shares_are_read_however_they_are_written(published, patients, column, expected):
    assert read(published, patients).columns[column][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "labels",
    [["<65", "≥65"], ["18-64", "65+"], ["0", "1", "2+"], ["1st line", "2nd line"], ["1_yes", "2_no"]],
)
def test_subgroups_may_begin_with_a_number(labels):
    assert set(read({"x": labels}).levels) == set(labels)


@pytest.mark.parametrize(
    ("published", "patients", "message"),
    [
        *(
            ({"x": cells}, None, "not a plain number")
            for cells in (
                ["62 y", "58 y"],
                ["45.1 (10.2)", "44 ± 9"],
                ["85%", "0.8"],
                ["62", "58", "unclear"],
            )
        ),
        ({"x": [0.85, 0.8]}, SEXES, 'the header "x = male"'),
        ({"x": ["male", "male"]}, [0, 1], "text here, but numbers"),
        ({"x": ["29%", "31%"]}, [12, 45], "one unit"),
        ({"x": [85, 87]}, [0, 1], "not a share"),
        ({"x = male": [85, 87]}, SEXES, "not a share"),
        ({"x = male": [0.5], "x = female": [0.3]}, SEXES, "add up to 0.8"),
        ({"x = male": [0.5], "x = other": [0.3]}, SEXES, "names no subgroup"),
    ],
)
def test_numbers_never_become_subgroups(published, patients, message):
    with pytest.raises(InputError, match=message):
        read(published, patients)


@pytest.mark.parametrize("outcome", [{"events": [50, 70]}, {"mean": [0.5, 0.7], "sd": 0.5}])
def test_shares_of_either_subgroup_give_the_fit_of_a_column_of_ones(outcome):
    rng = np.random.default_rng(1)
    male = rng.random(200) < 0.3
    own = pd.DataFrame({"study": "S", "treatment": ["Placebo", "B"] * 100, "y": rng.integers(2, size=200)})
    arms = pd.DataFrame({"study": "T", "treatment": ["Placebo", "B"], "n": 100, **outcome})

    def slope(published, patients, population):
        options = QUICK | {"patients": own.assign(x=patients), "covariates": "x", "population": population}
        return float(counterprior.meta(arms.assign(**published), **options).fit()["slope"].mean)

    text = slope({"x = female": "15%"}, np.where(male, "male", "female"), {"x": "male"})
    assert text == pytest.approx(slope({"x": 0.85}, 1 * male, {"x": 1}), abs=1e-3)
    with pytest.raises(InputError, match="from 0 to 1"):
        slope({"x": 0.85}, 1 * male, {"x": 85})


def test_a_population_far_from_the_data_is_asked_about():
    def effect(x, value, **more):
        options = QUICK | {"measure": "MD", "covariates": "x", "population": {"x": value}} | more
        return float(counterprior.meta(STUDIES.assign(x=x), **options).fit()["effect"].mean)

    with pytest.raises(Ambiguous, match="extrapolate=True"):
        effect([10, 20, 30, 40], 100)
    assert effect([10, 20, 30, 40], 100, extrapolate=True) == pytest.approx(1.9, abs=0.01)
    assert effect(["10%", "20%", "30%", "40%"], "50%") == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("names", "first"),
    [(["best", "good"], [4, 18]), (["ACR70", "ACR20"], [4, 18]), (["ACR70", "ACR20"], [40, 18])],
)
def test_categories_that_look_reversed_are_asked_about(names, first):
    arms = {"study": ["S", "S"], "treatment": ["Placebo", "B"], "n": [200, 200]}
    arms |= {names[0]: first, names[1]: [24, 41]}
    with pytest.raises(Ambiguous, match="look reversed") as asked:
        counterprior.meta(arms, categories=names, **QUICK)
    reverse, kept = asked.value.readings.values()
    assert (shlex.split(reverse)[1::2], kept) == (names[::-1], "--no-cumulative")
    assert counterprior.meta(arms, categories=names, cumulative=False, **QUICK).fit().accuracy.reliable
