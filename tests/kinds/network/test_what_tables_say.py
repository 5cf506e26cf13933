"""What a table says in its headers, its other columns and its numbers is followed, or asked about. Made-up data."""

import numpy as np
import pytest

import counterprior
from counterprior.borrowing.sources import read_history
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts import read_studies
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
    with pytest.raises(Ambiguous, match='reference="Placebo"'):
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


def with_pool(name):
    return ratios(y=np.r_[Y, POOLED], se=np.r_[SE, np.sum(SE**-2) ** -0.5], study=[*STUDIES, name])


@pytest.mark.parametrize("name", ["IV, Random", "Overall (I² = 0%)", "Combined", "Gesamt", "Zhang 2020"])
def test_a_pooled_row_is_not_a_study(name):
    with pytest.raises(InputError, match=r"summary|pooled result"):
        pooled(with_pool(name))


def test_a_row_of_sums_is_asked_about_and_a_trial_is_believed():
    summed = {
        name: [*column, "Insgesamt" if name == "study" else sum(column)] for name, column in COUNTS.items()
    }
    with pytest.raises(Ambiguous, match="taken together"):
        pooled(summed)
    assert pooled(with_pool("Zhang trial")) == pytest.approx(POOLED)


def test_a_stated_direction_is_followed():
    assert pooled(ratios("OR (placebo vs drug)", -Y)) == pytest.approx(POOLED)
    mixed = ratios(y=Y * [1, -1, 1, -1]) | {"Comparison": ["Drug vs placebo", "Placebo v. drug"] * 2}
    assert pooled(mixed) == pytest.approx(POOLED)
    alike = ratios() | {"Comparison": ["A vs placebo", "B vs placebo"] * 2}
    assert pooled(alike) == pytest.approx(POOLED)
    with pytest.raises(Ambiguous, match="Which way round"):
        pooled(ratios("OR (placebo vs drug)") | {"treatment": ["Drug"] * 4, "comparator": ["Placebo"] * 4})


@pytest.mark.parametrize(
    "change",
    [
        {"Registration": ["NCT00000001", "NCT00000002", "NR", "NCT00000001"]},
        {
            "study": ["Kim (10 mg)", "Kim (20 mg)", "Lee", "Orr"],
            "ci": [22, 22, 13, 70],
            "n2i": [148, 148, 97, 498],
        },
        {name: COUNTS[name][[0, 1, 2, 1]] for name in ("ai", "n1i", "ci", "n2i")},
    ],
)
def test_patients_counted_twice_are_asked_about(change):
    with pytest.raises(Ambiguous, match="share patients"):
        pooled(COUNTS | change)
    assert len(read_studies(COUNTS | change | {"cohort": list("abcd")})) == 8


def test_separate_studies_are_not_asked_about():
    rng = np.random.default_rng(0)
    for _ in range(100):
        size = rng.integers(3, 25)
        n = rng.choice([20, 30, 50, 100], size) if rng.random() < 0.5 else rng.integers(15, 400, size)
        a, c = rng.binomial(n, rng.choice([0.01, 0.1, 0.3]), (2, size))
        names = [f"Study {number}" for number in range(size)]
        assert len(read_studies({"study": names, "ai": a, "n1i": n, "ci": c, "n2i": n})) == 2 * size


def test_columns_of_levels_and_measures_are_followed():
    data = ratios("Estimate", z=np.array([1.644854, 2.575829] * 2))
    read = read_studies(data | {"CI level": ["90%", "0.99"] * 2, "Measure": ["HR"] * 4})
    assert (read.measure, read.numbers("se", allow_missing=True)[1::2]) == ("HR", pytest.approx(SE))
    assert read_studies(COUNTS | {"Outcome": ["Death", "30-day mortality"] * 2}).measure is None


@pytest.mark.parametrize(
    "data",
    [
        ratios("Estimate") | {"Measure": ["HR", "OR"] * 2},
        COUNTS | {"Outcome": ["Death at 30 days", "Stroke at 30 days"] * 2},
        {"study": STUDIES, "MD": Y, "se": SE, "Unit": ["mmol/L", "mg/dL"] * 2},
    ],
)
def test_unlike_results_are_not_pooled(data):
    with pytest.raises(Ambiguous, match="be pooled"):
        pooled(data)


LIMITS = [f"{low:.4f}–{high:.4f}" for low, high in zip(ratios()["lower"], ratios()["upper"], strict=True)]
TYPED = [
    {"Deaths (placebo)": C, "N (placebo)": N2, "Deaths (TXA)": A, "N (TXA)": N1},
    {"Aspirin events": A, "Aspirin total": N1, "Usual care events": C, "Usual care total": N2},
    {"a": A, "b": N1 - A, "c": C, "d": N2 - C},
    {"t1": ["A"] * 4, "t2": ["B"] * 4, "e.events": A, "e.total": N1, "c.events": C, "c.total": N2},
    {"Adjusted OR": np.exp(Y), "95% CI": LIMITS},
    {"Hedges g": Y, "SE": SE},
    {"Yoga mean (SD)": [f"{y:.4f} (1.5)" for y in Y], "Yoga n": 4.5 / SE**2 // 1}
    | {"Control mean (SD)": ["0 ± 1.5"] * 4, "Control n": 4.5 / SE**2 // 1},
    ratios("Estimate", z=1.644854) | {"Level": [90] * 4, "Measure": ["OR"] * 4},
    ratios(y=-Y) | {"Comparison": ["Placebo vs drug"] * 4},
]


@pytest.mark.parametrize("data", TYPED)
def test_tables_as_people_type_them_are_read_and_stored_without_spare_columns(data, tmp_path):
    spare = {"Outcome": ["Private"] * 4, "Registry": [f"NCT0000000{at}" for at in range(4)]}
    result = counterprior.meta({"study": STUDIES} | data | spare, **FLAT)
    assert result.fit()["effect"].median == pytest.approx(POOLED, abs=0.01)
    result.save(stored := tmp_path / "result.json")
    assert "Private" not in stored.read_text("utf-8") and "NCT0" not in stored.read_text("utf-8")
    assert counterprior.run(stored).findings.rows("quantities") == result.findings.rows("quantities")


def test_the_words_of_the_headers_name_the_arms():
    data = {
        "study": STUDIES,
        "Active responders": A,
        "Active N": N1,
        "Placebo responders": C,
        "Placebo N": N2,
    }
    assert pooled(data, reference="Placebo") == pytest.approx(POOLED, abs=0.01)
    assert read_history(data, Context("value"), arm="Placebo").estimates == pytest.approx(
        np.log(C / (N2 - C))
    )
    odd = {"study": STUDIES, "w": A, "x": N1, "u": C, "z": N2}
    assert pooled(odd, columns={"ai": "w", "n1i": "x", "ci": "u", "n2i": "z"}) == pooled(COUNTS)


def test_revmans_mean_is_the_estimate():
    risks = ratios("Mean", np.log(A / N1 * N2 / C), np.sqrt(1 / A - 1 / N1 + 1 / C - 1 / N2))
    assert read_studies(COUNTS | risks).measure == "RR"


def test_the_columns_that_netmeta_appends_are_passed_over():
    pairs = {"study": STUDIES, "treat1": ["A"] * 4, "treat2": ["B"] * 4, "TE": Y, "seTE": SE}
    appended = {"treat1.orig": ["A"] * 4, "treat2.orig": ["B"] * 4, "treat3": [""] * 4, "n3": [""] * 4}
    assert pooled(pairs | appended) == pytest.approx(POOLED)


def test_a_study_in_which_everyone_had_the_event_is_named_under_a_risk_ratio():
    studies = {"study": ["A", "B"], "ai": [30, 40], "n1i": [100, 40], "ci": [42, 41], "n2i": [100, 41]}
    for measure, named in (("RR", True), ("OR", False)):
        result = counterprior.meta(studies, measure=measure, effects="common", priors="normal(0, 2)")
        assert ("Every patient in B had the event" in result.summary[0]) is named


def test_the_range_in_a_new_study_is_called_an_interval_at_its_level():
    studies = {"study": list("ABC"), "y": [-0.4, -0.3, 0.1], "se": [0.2, 0.2, 0.3]}
    result = counterprior.meta(
        studies, measure="HR", level=0.8, priors="half_normal(0.5)", checks={"run": False}
    )
    assert "In a new study, the hazard ratio's 80% interval is" in " ".join(result.summary + result.details)
