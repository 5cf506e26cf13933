"""Forms, advice and curves, without a server."""

import math
import tomllib
from statistics import NormalDist

import numpy as np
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
    with pytest.raises(InputError, match='Meaningful effect: "0,85" is not a number'):
        keywords(Filled(kind="trial", values={"meaningful": "0,85"}))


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
