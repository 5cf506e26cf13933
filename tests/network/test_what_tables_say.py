"""What a table says in its headers, its other columns and its numbers is followed, or asked about. Made-up data."""

import numpy as np
import pytest

import counterprior
from counterprior.borrowing.sources import read_history
from counterprior.errors import Ambiguous
from counterprior.priors.context import Context

FLAT = {"effects": "common", "priors": {"Flat": {"effect": "flat()"}}}
STUDIES = ["Adler 2011", "Baptiste 2014", "Cho 2016", "Dunne 2019"]
A, N1, C, N2 = np.array([[12, 30, 8, 45], [150, 310, 95, 500], [22, 48, 13, 70], [148, 305, 97, 498]])
Y, SE = np.log(A / (N1 - A) * (N2 - C) / C), np.sqrt(1 / A + 1 / (N1 - A) + 1 / C + 1 / (N2 - C))
POOLED = np.average(Y, weights=SE**-2)
COUNTS = {"study": STUDIES, "ai": A, "n1i": N1, "ci": C, "n2i": N2}


def ratios(header="OR", y=Y, se=SE, z=1.959964, study=STUDIES):
    return {"study": study, header: np.exp(y), "lower": np.exp(y - z * se), "upper": np.exp(y + z * se)}


def pooled(data, **options):
    return float(counterprior.meta(data, **(FLAT | options)).fit()["effect"].median)


LESS = [("No radiotherapy", "Radiotherapy"), ("Observation", "Surgery"), ("Surgery alone", "Surgery + chemo")]


@pytest.mark.parametrize(("less", "more"), LESS)
def test_headers_that_state_the_roles_win(less, more):
    data = ratios() | {"Intervention": [less] * 4, "Control": [more] * 4}
    assert pooled(data) == pooled(data, margin=1.3, better="lower") == pytest.approx(POOLED)
    assert read_history(data, Context("effect", measure="OR")).estimates == pytest.approx(Y)


def test_a_placebo_in_the_treatments_place_is_asked_about():
    data = ratios() | {"Intervention": ["Placebo"] * 4, "Control": ["Drug"] * 4}
    with pytest.raises(Ambiguous, match='--reference "Placebo"'):
        pooled(data)
    assert pooled(data, reference="Placebo") == pytest.approx(-POOLED)


@pytest.mark.parametrize(("less", "more"), LESS)
def test_under_a_margin_less_treatment_is_not_plainly_the_control(less, more):
    data = ratios() | {"treat1": [less] * 4, "treat2": [more] * 4}
    assert pooled(data) == pytest.approx(-POOLED)
    with pytest.raises(Ambiguous, match="arm on test"):
        pooled(data, margin=1.3, better="lower")
    assert pooled(data, margin=1.3, better="lower", reference=more) == pytest.approx(POOLED)
    with pytest.raises(Ambiguous, match="arm="):
        read_history(data, Context("effect", measure="OR"))
