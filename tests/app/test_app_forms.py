"""Forms, advice and curves, without a server."""

import math
import tomllib
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior import registry
from counterprior.analysis.schema import validate
from counterprior.analysis.spec import Spec
from counterprior.api.example import copy_example
from counterprior.app.advice import explain
from counterprior.app.examples import example_for
from counterprior.app.form import Filled, fields_of, keywords, prior_keywords
from counterprior.app.reading import Reading
from counterprior.errors import Ambiguous, InputError

RESULT = {"result": "HR 0.87 (95% CI 0.75-1.01)", "better": "lower"}


@pytest.mark.parametrize("kind", registry.FORMS)
def test_a_form_has_every_option_and_its_example_is_the_shipped_one(kind, tmp_path, monkeypatch):
    function = getattr(counterprior, kind)
    assert {*fields_of(kind), "priors"} == {a.name for a in function.arguments if not a.option.python_only}
    copy_example(registry.FORMS[kind].example, tmp_path)
    shipped = validate(Spec, tomllib.loads((tmp_path / "analysis.toml").read_text(encoding="utf-8")))
    form, _ = example_for(kind)
    typed = validate(Spec, function.document_for(**keywords(form), **prior_keywords(form))[0])
    for part in ("title", "question", "priors", "likelihoods", "community"):
        assert getattr(typed, part) == getattr(shipped, part)
    assert typed.evidence.keys() == shipped.evidence.keys()
    monkeypatch.chdir(tmp_path)
    shown = Reading(form).priors(form)
    drawn = {curve["name"] for panel in shown["panels"] for curve in panel["curves"]}
    assert not shown["problems"] and drawn >= shipped.priors.keys()


def test_typed_values_are_read_as_on_the_command_line():
    values = {
        "certainty": " 95% ",
        "seed": "3",
        "components": "no",
        "covariates": "age\n\n sex ",
        "title": " ",
    }
    wanted = {"certainty": 0.95, "seed": 3, "components": False, "covariates": ["age", "sex"]}
    assert keywords(Filled(kind="meta", values=values)) == wanted
    with pytest.raises(InputError, match='Meaningful effect: "2 mmHg" is not a number'):
        keywords(Filled(kind="trial", values={"meaningful": "2 mmHg"}))
    with pytest.raises(InputError, match='"100,200" is not a number'):
        keywords(Filled(kind="trial", values={"planned_per_arm": "100,200"}))


@pytest.mark.parametrize(
    ("kind", "name", "text", "value"),
    [
        ("trial", "meaningful", "0,85", 0.85),
        ("trial", "meaningful", "1.250", 1.25),
        ("trial", "meaningful", "−2", -2),
        ("trial", "certainty", "97,5 %", 0.975),
        ("trial", "baseline_risk", "15%", 0.15),
        ("meta", "baseline_risk", "beta(20,80)", "beta(20,80)"),
        ("trial", "n", "4,822", 4822),
        ("survival", "control", "1,5", "1,5"),
        ("psa", "willingness_to_pay", "£20,000", 20000),
        ("psa", "willingness_to_pay", "20.000,50", 20000.5),
    ],
)
def test_a_number_may_be_typed_as_in_a_spreadsheet(kind, name, text, value):
    assert fields_of(kind)[name].read(text) == value


@pytest.mark.parametrize(
    ("kind", "name", "text", "values"),
    [("psa", "willingness_to_pay", "30.000", [30000, 30]), ("trial", "margin", "-1,250", [-1.25, -1250])],
)
def test_a_number_with_two_readings_is_asked_about(kind, name, text, values):
    with pytest.raises(Ambiguous) as asked:
        fields_of(kind)[name].read(text)
    assert [fields_of(kind)[name].read(each[name]) for each in answers(asked.value, kind)] == values


def answers(question, kind):
    readings = explain(question, kind)["readings"]
    return [dict(choice["set"]) for reading in readings for choice in reading["choices"]]


def asked_of(kind, **values):
    with pytest.raises(Ambiguous) as asked:
        Reading(Filled(kind=kind, values=values))
    return answers(asked.value, kind)


def test_a_percentage_is_read_as_it_is_run():
    values = {"result": "Vaccine efficacy was 66.9% (95% CI, 59.0 to 73.4)", "meaningful": "30%"}
    marks = Reading(Filled(kind="trial", values=values)).evidence.marks()
    assert min(marks.values()) == pytest.approx(math.log(0.7))


def test_a_meaningful_effect_given_as_a_size_can_be_turned_round_with_a_click():
    result = "mean difference -2.5 (95% CI -4.1 to -0.9)"
    kept, turned = asked_of("trial", result=result, meaningful="2")
    assert (kept, turned) == ({"better": "higher"}, {"better": "lower", "meaningful": "-2"})
    assert (
        "lower is better"
        in Reading(Filled(kind="trial", values={"result": result, **turned})).view["opening"]
    )


def test_a_click_chooses_a_sheet(tmp_path):
    sheets = {"Death": -0.4, 'Cure "at 1 y" $': 0.4}
    with pd.ExcelWriter(path := tmp_path / "review.xlsx") as book:
        for name, y in sheets.items():
            pd.DataFrame({"study": ["A", "B"], "y": [y, 0.1], "se": 0.2}).to_excel(book, sheet_name=name)
    assert asked_of("meta", data=str(path), measure="OR") == [{"sheet": name} for name in sheets]


def test_an_endpoint_s_time_brings_its_own_event(tmp_path):
    rows = [f"{'Placebo' if i % 2 else 'Drug'},{i + 2},{int(i < 8)},{i + 1},{int(i < 14)}" for i in range(20)]
    (path := tmp_path / "trial.csv").write_text(
        "\n".join(["arm,os_months,os_event,pfs_months,pfs_event", *rows])
    )
    forms = [{"data": str(path), **each} for each in asked_of("survival", data=str(path))]
    overall, free = (Reading(Filled(kind="survival", values=each)).view["opening"] for each in forms)
    assert "8 had the event (os_event" in overall and "14 had the event (pfs_event" in free


def test_advice_names_fields_and_not_flags_or_keys(tmp_path, monkeypatch):
    with pytest.raises(InputError) as refused:
        Reading(Filled(kind="trial", values={**RESULT, "certainty": "95"}))
    assert explain(refused.value, "trial")["message"][0] == {"text": "Certainty", "field": "certainty"}
    form = Filled(kind="trial", values=RESULT, priors=[{"formula": "sceptical(0,7)"}])
    assert Reading(form).priors(form)["problems"][0].startswith("If 0,7 is one number, write 0.7.")
    copy_example("workbook", tmp_path)
    monkeypatch.chdir(tmp_path)
    values = {"data": "simulations.csv", "willingness_to_pay": "20 000"}
    form = Filled(kind="psa", values=values, priors=[{"formula": "rr_new = log_normal(-0.4, 0.1)"}])
    reading = Reading(form)
    assert "give “Drawn from”" in reading.priors(form)["problems"][0]
    assert ("Willingness to pay", "20,000") in reading.view["facts"]


@pytest.mark.parametrize(
    ("answer", "settings"),
    [
        ('--control "St John\'s wort"', [[("control", "St John's wort")]]),
        ("--no-cumulative", [[("cumulative", "no")]]),
        ("--cumulative --better lower as well", [[("cumulative", "yes"), ("better", "lower")]]),
        ("--measure MD (or SMD, RD)", [[("measure", code)] for code in ("MD", "SMD", "RD")]),
        ("--margin 0.8 or 1.2", [[("margin", "0.8")], [("margin", "1.2")]]),
        ('--control "A or B"', [[("control", "A or B")]]),
        ('--column "events = a\\b #1"', [[("columns", "events = a\\b #1")]]),
        ('--column "study = HEADER"', []),
        ("--better higher --margin 1.3 in its place", []),
        ("the table without it", []),
    ],
)
def test_only_an_answer_that_is_all_options_becomes_a_button(answer, settings):
    [reading] = explain(Ambiguous("Which?", {"this": answer}), "meta")["readings"]
    assert [choice["set"] for choice in reading["choices"]] == settings
    assert bool(reading["advice"]) != bool(settings)
    assert "--" not in "".join(piece["text"] for piece in reading["advice"])


def test_a_curve_is_the_prior_s_density_on_the_scale_of_the_analysis():
    priors = [{"name": "Mine", "formula": "ratio(0.8, 0.64, 1)"}, {"formula": "normal(0, -1)"}]
    form = Filled(kind="trial", values=RESULT, priors=priors, standard_priors=False)
    shown = Reading(form).priors(form)
    [panel] = shown["panels"]
    [curve] = panel["curves"]
    assert (panel["title"], curve["claim"], list(shown["problems"])) == (
        "Hazard ratio",
        "0.80 (0.64 to 1.00)",
        [1],
    )
    places, ratios = np.array(panel["ticks"], dtype=float).T
    logs = np.polyval(np.polyfit(places, np.log(ratios), 1), curve["x"])
    sd = -math.log(0.8) / NormalDist().inv_cdf(0.975)
    assert curve["y"] == pytest.approx(np.exp(-0.5 * ((logs - math.log(0.8)) / sd) ** 2), abs=0.002)


@pytest.mark.parametrize("own", [[], [{"name": "Mine", "formula": "sceptical(0.8)"}]])
@pytest.mark.parametrize("standard", [True, False])
def test_the_priors_that_are_shown_are_those_that_are_run(own, standard):
    form = Filled(kind="trial", values=RESULT, priors=own, standard_priors=standard)
    run = counterprior.trial(**keywords(form), **prior_keywords(form))
    assert [member["name"] for member in Reading(form).priors(form)["members"]] == list(run.sweep.community)


@pytest.mark.parametrize(
    "formula", ["on_precision(gamma(0.001, 0.001))", "flat()", "normal(-5, 1)", "beta(0.5, 0.5)"]
)
def test_any_prior_gives_points_that_can_be_drawn(formula, tmp_path):
    (path := tmp_path / "studies.csv").write_text("study,y,se\nA,-0.42,0.3\nB,-0.34,0.25\nC,0.15,0.14\n")
    priors = [{"formula": f"tau = {formula}"}]
    form = Filled(
        kind="meta", values={"data": str(path), "measure": "OR"}, priors=priors, standard_priors=False
    )
    [panel] = Reading(form).priors(form)["panels"]
    points = np.array([panel["curves"][0][axis] for axis in "xy"])
    assert ((points >= 0) & (points <= 1)).all() and len(panel["ticks"]) > 1
