"""A regression reads its table rightly or asks, and never gives the opposite answer."""

import shlex

import numpy as np
import pytest
from regression_data import fit, posterior, trial

import counterprior
from counterprior import Ambiguous, InputError

DATA = trial(80)
WORDS = {1: "None", 2: "mild", 3: "Moderate", 4: "severe"}


def effects(data, formula, **options):
    return (
        fit(data, formula, None, **options)
        .table("posterior")
        .query("quantity == 'effect'")["mean"]
        .to_numpy()
    )


@pytest.mark.parametrize("outcome", ["score", "event", "falls", "grade"])
def test_swapping_the_arms_mirrors_the_answer(outcome):
    formula = f"{outcome} ~ arm * sex"
    assert effects(DATA[::-1], formula, control="Drug") == pytest.approx(
        -effects(DATA, formula), rel=0.03, abs=0.01
    )


@pytest.mark.parametrize(("outcome", "total"), [("event", 1), ("grade", 5)])
def test_counting_the_other_way_mirrors_the_answer(outcome, total):
    other, formula = DATA.assign(**{outcome: total - DATA[outcome]}), f"{outcome} ~ arm + age"
    assert effects(other, formula) == pytest.approx(-effects(DATA, formula), abs=0.015)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        ("grade", WORDS),
        ("grade", {1: "1 - Well", 2: "2 - Ill", 3: "3 - Bedridden", 4: "10 - Dead"}),
        ("grade", {1: "1 week", 2: "2 weeks", 3: "6 weeks", 4: "12 weeks or more"}),
        ("grade", {1: "0 well", 2: "1 ill", 3: "2 bedridden", 4: "3 dead"}),
        ("event", {0: "No", 1: "yes"}),
        ("event", {0: False, 1: True}),
        ("event", {0: "non-responder", 1: "responder"}),
    ],
)
def test_plain_words_are_read_as_their_codes(outcome, words):
    worded, coded = (
        fit(each, f"{outcome} ~ arm") for each in (DATA.assign(**{outcome: DATA[outcome].map(words)}), DATA)
    )
    assert posterior(worded)["mean"] == pytest.approx(posterior(coded)["mean"])


@pytest.mark.parametrize(
    ("changes", "formula", "question"),
    [
        ({"arm": DATA.arm.map({"Drug": "A", "Placebo": "B"})}, "event ~ arm", "Which arm is the control"),
        ({"event": DATA.event + 1}, "event ~ arm", "Which is the event"),
        ({"event": DATA.event.map({0: "alive", 1: "dead"})}, "event ~ arm", "Which is the event"),
        ({"mrs": np.where(DATA.index < 6, 9, DATA.index % 7)}, "mrs ~ arm", "is 9 a code"),
        ({"mrs": np.where(DATA.index < 1, 9, DATA.index % 7)}, "I(mrs <= 2) ~ arm", "is 9 a code"),
        ({"years": DATA.years * (1 + DATA.index % 2)}, "falls ~ arm", "the time at risk"),
        ({"time": DATA.score, "censored": DATA.event}, "time ~ arm", "cut short"),
        ({"y": DATA.grade - 1}, "y ~ arm", "what are the whole numbers"),
        ({"score": DATA.score.mask(DATA.index < 3, -99)}, "score ~ arm", "code for a missing outcome"),
        ({"age": DATA.age.mask(DATA.index < 3, 999)}, "score ~ arm + age", "code for a missing value"),
        ({"practice": DATA.index % 8}, "event ~ arm", "randomised whole"),
        ({"id": DATA.index % 20, "visit": DATA.index // 20}, "score ~ arm + (1 | id)", "before treatment"),
    ],
)
def test_doubts_are_asked_about_and_each_answer_works(changes, formula, question, command, tmp_path):
    DATA.assign(**changes).to_csv(path := tmp_path / "patients.csv", index=False)
    with pytest.raises(Ambiguous, match=question) as asked:
        fit(path, formula)
    for answer in (each for each in asked.value.readings.values() if each.startswith("--")):
        status, _, err = command(
            "regression", path, formula, "--prior", "normal(0, 10)", *shlex.split(answer)
        )
        assert status == 0, err


@pytest.mark.parametrize(
    ("changes", "formula", "options", "message"),
    [
        ({}, "score ~ arm + agee", {}, 'Did you mean "age"'),
        ({}, "score ~ age", {"better": "lower"}, "treatment="),
        ({}, "score ~ arm + log(falls)", {}, "log of zero"),
        ({}, "score ~ arm", {"likelihoods": "poisson()"}, "needs a count"),
        ({}, "falls ~ arm", {"likelihoods": ["poisson()", "normal()"]}, "different kinds of outcome"),
        ({}, "score ~ arm", {"subgroups": "age"}, "Divide a measurement"),
        ({}, "grade ~ arm", {"levels": {"grade": [1, 2, 3]}}, 'leave out "4"'),
        ({"site": DATA.index % 4}, "event ~ arm + site", {"ignore": "years"}, "randomised whole|cannot tell"),
        ({"dose": (DATA.arm == "Drug") * 10}, "event ~ arm + dose", {}, "cannot tell"),
        ({"age": DATA.age.astype(str).mask(DATA.index == 4, "sixty")}, "score ~ arm + age", {}, "row 5"),
        ({"patient": DATA.index % 40}, "score ~ arm", {}, r"add \(1 \| patient\)"),
    ],
)
def test_refusals(changes, formula, options, message):
    with pytest.raises(InputError, match=message):
        fit(DATA.assign(**changes), formula, **options)


def test_missing_covariates_are_counted_by_arm():
    holed = DATA.assign(age=DATA.age.mask(DATA.index < 11, 999), sex=DATA.sex.mask(DATA.index == 20))
    result = fit(holed, "score ~ arm + age + sex", missing=999, better="lower")
    assert result.table("evidence").set_index("arm").missing_covariates.to_dict() == {"Placebo": 7, "Drug": 5}
    assert '11 patients had no "age", and were left out (6 in Placebo and 5 in Drug).' in result.warnings
    assert "12 of the 80 patients" in result.summary[0]
    assert sorted(result.table("missing").missing) == [5, 7]


def test_a_short_code_stays_a_value_where_it_is_ordinary():
    data = DATA.assign(event=DATA.event.mask(DATA.index < 4, 9), weeks=DATA.index % 12)
    evidence = fit(data, "event ~ arm + weeks", missing=9).table("evidence")
    assert (evidence.missing.sum(), evidence.missing_covariates.sum()) == (4, 0)


def test_a_prior_goes_on_one_coefficient_or_on_all():
    prior = {"Stated": {"b": "normal(1, 0.001)", "b[sex = female]": "normal(-3, 0.001)"}}
    result = fit(DATA, "score ~ arm + age + sex", prior, levels={"sex": "Male"}, likelihoods="normal()")
    assert [posterior(result, name)["mean"] for name in ("b[age]", "b[sex = female]")] == pytest.approx(
        [1, -3], abs=0.001
    )


def test_a_meaningful_ratio_is_not_taken_for_a_negligible_risk():
    result = fit(trial(90, arms=("Placebo", "Low", "High")), "event ~ arm", better="lower", meaningful=0.8)
    assert not result.table("decision_verdict").negligible_stated.item()


def test_a_report_holds_no_patient(tmp_path):
    names = np.array([f"Zebedee-{number:02}" for number in range(20)])[DATA.index % 20]
    names[0] = names[0].upper()
    data = DATA.assign(study=names, score=DATA.score.round(5))
    result = counterprior.regression(
        data, "score ~ arm + (1 | study)", priors="flat()", likelihoods="normal()"
    )
    result.save(tmp_path / "result.json")
    text = (tmp_path / "result.json").read_text()
    assert "zebedee" not in text.lower()
    assert [score for score in data.score if str(score) in text] == []


def test_a_row_of_counts_with_no_outcome_is_missing_for_all_its_patients():
    data = {"treated": [1, 1, 0], "r": [20, None, 45], "n": [200, 50, 200]}
    result = fit(data, "r | trials(n) ~ treated", better="lower")
    assert result.table("missing")[["missing", "total"]].values.tolist() == [[50, 250]]
    assert result.summary[0].startswith("Treated = 1 against treated = 0")
