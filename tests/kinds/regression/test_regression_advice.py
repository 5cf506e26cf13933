"""A regression's advice works when it is followed, and its summary does not hide an interaction."""

import re
import shlex

import numpy as np
import pytest
from regression_data import fit, posterior, trial

from counterprior import Ambiguous, InputError
from counterprior.errors import NotAvailable
from counterprior.inputs.patients.codes import likely_codes
from counterprior.models.general import GeneralModel

DATA = trial(80)


@pytest.mark.parametrize(
    "words",
    [
        ["home", "ward, awake", "ICU", "dead"],
        ["3 days or less", "1 week", "2 weeks", "6 months"],
        ["3-day", "1-week", "2-month", "4-year"],
        ["Day 3", "Week 1", "Month 2", "Year 4"],
    ],
)
def test_an_unknown_order_is_asked_for_and_never_guessed(words):
    data = DATA.assign(grade=np.array(words)[DATA.grade - 1])
    with pytest.raises(Ambiguous, match="what order") as asked:
        fit(data, "grade ~ arm")
    assert not any(word in answer for word in words for answer in asked.value.readings.values())
    typed = fit(data, "grade ~ arm", levels={"grade": ", ".join(words).split(", ")})
    assert posterior(typed)["mean"] == pytest.approx(posterior(fit(DATA, "grade ~ arm"))["mean"])


@pytest.mark.parametrize(
    "values", [np.repeat([0, 1, 2, 3, 4, 5, 6, 9], [40, 25, 14, 8, 4, 2, 1, 1]), np.repeat([0, 3, 6, 9], 20)]
)
def test_a_nine_in_a_tail_or_a_schedule_is_no_code(values):
    assert likely_codes(values.astype(float), counts=False) == []


@pytest.mark.parametrize("scale", [1, 365])
def test_an_offset_without_its_log_is_asked_about(scale):
    data = DATA.assign(**{"at risk": DATA.years * scale, "ltime": np.log(DATA.years * 365)})
    with pytest.raises(Ambiguous, match=r"offset\(log\(at_risk\)\)") as asked:
        fit(data, "falls ~ arm + offset(`at risk`)")
    expected = posterior(fit(data, "falls ~ arm + offset(ltime)"))["mean"]
    found = [
        posterior(fit(data, f"falls ~ arm + {each.split()[0]}"))["mean"]
        for each in asked.value.readings.values()
        if each.startswith("offset")
    ]
    assert found[0] == pytest.approx(expected, abs=0.01)


def test_a_numerical_failure_is_a_message(monkeypatch):
    monkeypatch.setattr(GeneralModel, "_weighted", lambda *_, **__: np.linalg.inv(np.zeros((2, 2))))
    with pytest.raises(NotAvailable, match="broke down"):
        fit(DATA, "event ~ arm")


@pytest.mark.parametrize(
    ("better", "statement"), [("higher", "difference > -0.1"), ("lower", "difference < 0.1")]
)
def test_a_margin_in_points_becomes_a_conclusion(better, statement):
    with pytest.raises(Ambiguous) as asked:
        fit(DATA, "event ~ arm", better=better, margin=0.1)
    assert shlex.split(asked.value.readings["10 percentage points"])[:2] == ["--conclusion", statement]
    assert posterior(fit(DATA, "event ~ arm", better=better, conclusion=statement), "difference").reliable


def test_an_advised_grouping_can_be_typed():
    data = DATA.assign(**{"Screening No": DATA.index % 40})
    with pytest.raises(InputError) as refused:
        fit(data, "score ~ arm")
    term = re.search(r"\(1 \| .*?\)", str(refused.value))[0]
    assert posterior(fit(data, f"score ~ arm + {term}", likelihoods="normal()"), "sd[Screening_No]").reliable


@pytest.mark.parametrize(("shift", "verdict"), [(25, "not established"), (0, "survives")])
def test_an_interaction_is_given_and_may_withhold_reassurance(shift, verdict):
    data = DATA.assign(score=DATA.score + (DATA.arm == "Drug") * (shift * (DATA.sex == "male") - 20))
    result = fit(
        data, "score ~ arm * sex", ["flat()", "normal(0, 100)"], likelihoods="normal()", better="lower"
    )
    means = data.groupby(["arm", "sex"]).score.mean()
    assert result.table("interactions")["median"].tolist() == pytest.approx(
        (means["Drug"] - means["Placebo"]).tolist(), abs=0.1
    )
    assert "averaged over sex" in result.summary[0]
    assert "an interaction of" in " ".join(result.summary)
    assert result.table("overall_verdict").verdict[0] == verdict


def test_an_interaction_with_a_measurement_is_given_by_quarters():
    assert fit(DATA, "event ~ arm * age").table("interactions").n.between(14, 26).tolist() == [True] * 4
