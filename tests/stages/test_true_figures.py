"""Figures mark what the tables say, rounding error decides nothing, and a baseline's prior is checked."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import counterprior
from counterprior import progress
from counterprior.findings import Label
from counterprior.report.figures import economics
from counterprior.report.figures.axes import value_axis
from counterprior.report.figures.style import new_figure, styled
from counterprior.report.sections import build_sections

TWO_TRIALS = pd.DataFrame(
    {
        "study": ["S1", "S1", "S2", "S2"],
        "treatment": ["Placebo", "Drug"] * 2,
        "events": [20, 12, 30, 22],
        "n": [100, 100, 150, 150],
    }
)
PRIOR = {"effect": "normal(0, 0.2)", "tau": "half_normal(0.1)"}


def figure_named(result, name):
    blocks = (block for section in build_sections(result.findings) for block in section.blocks)
    return next(block for block in blocks if getattr(block, "name", None) == name)


@pytest.mark.parametrize("same", ["risk", "risk * 3 / 3", "risk + 0.1 - 0.1", "exp(log(risk))"])
def test_a_dearer_action_with_the_same_effect_is_dominated_and_nothing_tips(same):
    decision = {
        "willingness_to_pay": 20000,
        "effect": {"none": "risk - 0.05", "all": same, "test": "risk"},
        "cost": {"none": "200", "all": "1000", "test": "100"},
    }
    findings = counterprior.single_arm("9/18", priors="beta(1, 1)", decision=decision).findings
    assert [row["status"] for row in findings.rows("economics")] == ["dominated", "dominated", "cheapest"]
    assert [row["value"] for row in findings.rows("tipping", dial="willingness_to_pay")] == [None]


def test_the_plane_marks_the_means_of_all_the_draws():
    decision = {
        "willingness_to_pay": 1000,
        "effect": {"wait": "0", "treat": "risk"},
        "cost": {"wait": "0", "treat": "999 * (1 - risk)"},
    }
    findings = counterprior.single_arm("9/18", priors="beta(1, 1)", decision=decision).findings
    (marker,) = (line for line in economics.plane(findings).axes[0].lines if line.get_label() == "treat")
    assert marker.get_xydata()[0] == pytest.approx([0.5, 499.5], rel=2e-4)


@pytest.mark.parametrize("limits", [(-0.00021, 0.00041), (-2e6, 4e6), (0, 50000)])
def test_tick_labels_do_not_overprint_in_narrow_panels(limits):
    with styled():
        figure, panels = new_figure(2, 1, 3)
        for axes in panels:
            axes.set_xlim(limits)
            value_axis(axes, Label("x"))
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in panels[0].get_xticklabels()]
    assert len(boxes) > 1 and all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_forest_of_studies_draws_the_margin():
    result = counterprior.meta(TWO_TRIALS, measure="OR", better="lower", margin=1.3)
    lines = {line.get_label(): line for line in figure_named(result, "studies").draw().axes[0].lines}
    assert lines["Margin"].get_xdata()[0] == pytest.approx(np.log(1.3))


def test_a_baselines_prior_predicts_the_risks_and_answers_for_its_conflict():
    result = counterprior.meta(TWO_TRIALS, priors={"P": PRIOR | {"baseline": "normal(3, 0.1)"}})
    findings = result.findings
    for row in findings.rows("prior_predictive"):
        assert row["median"] == pytest.approx(special.expit(3), abs=0.01) and row["from_data"] is None
    assert findings.rows("conflict", quantity="baseline")[0]["conflict_p"] < 1e-10
    assert findings.rows("checks", statistic="overall_conflict_p")[0]["flagged"]
    accused = [row["quantity"] for row in findings.rows("verdicts", verdict="prior and data disagree")]
    assert "baseline" in accused and "effect" not in accused
    assert "only the design" in figure_named(result, "prior-predictive").caption


def test_a_fair_prior_on_the_baselines_has_the_p_value_of_their_average():
    priors = {"P": {"effect": "normal(0, 1)", "baseline": "normal(-1, 0.5)"}}
    findings = counterprior.meta(TWO_TRIALS, effects="common", priors=priors).findings
    cells = np.array([TWO_TRIALS.events, TWO_TRIALS.n - TWO_TRIALS.events]) + 0.5
    levels = np.log(cells[0] / cells[1]).reshape(2, 2).mean(axis=1)
    weights = 1 / ((1 / cells).sum(axis=0).reshape(2, 2).sum(axis=1) / 4 + 0.25)
    exact = 2 * stats.norm.sf(abs((levels + 1) @ weights) / np.sqrt(weights.sum()))
    assert findings.rows("conflict", quantity="baseline")[0]["conflict_p"] == pytest.approx(exact)
    assert not findings.rows("verdicts", quantity="baseline")


def test_predictions_say_that_they_took_the_baselines_from_the_data():
    result = counterprior.meta(TWO_TRIALS, priors={"P": PRIOR})
    assert "each study's baseline" in figure_named(result, "prior-predictive").caption


def test_predictions_are_simulated_once_when_first_read_and_are_the_same_whenever_that_is(capsys):
    early, late = (counterprior.meta(TWO_TRIALS, priors={"P": PRIOR}) for _ in range(2))
    expected, tasks = early.tables["prior_predictive"], []
    with progress.listening(lambda task, *_: tasks.append(task)):
        late.show()
        late.table("posterior")
        assert capsys.readouterr().out and not tasks
        assert late.table("prior_predictive").equals(pd.DataFrame(expected))
        assert list(late.as_json()["tables"]) == list(early.tables) and len(tasks) == 1
