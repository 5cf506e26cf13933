"""Sofi-Mahmudi (2026), "Prior-sensitivity diagnostics detect a weak likelihood, not a wrong answer"."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.report.plot import plot

STUDY = Path(counterprior.__file__).parent / "examples" / "prior-diagnostics" / "calibration.toml"

# Sensitivity and false alarms; then the same without the controls.
RATES = {
    "contraction": (0.363, 0.141, 0.122, 0.016),
    "prior_only": (0.209, 0.128, 0.017, 0.024),
    "power_scaling": (0.209, 0.130, 0.007, 0.003),
    "refit": (0.698, 0.526, 0.830, 0.531),
    "composite": (0.366, 0.158, 0.127, 0.025),
}
AUCS = {
    "contraction": (0.711, 0.749),
    "prior_sensitivity": (0.766, 0.781),
    "likelihood_sensitivity": (0.505, 0.627),
    "hellinger2": (0.578, 0.511),
    "refit_shift": (0.653, 0.762),
}


@pytest.fixture(scope="module")
def findings():
    return counterprior.calibrate(STUDY, workers=1).findings


@pytest.mark.parametrize("rule", RATES)
def test_the_published_rates(findings, rule):
    found = [
        row[column]
        for row in findings.rows("calibration", rule=rule)
        for column in ("sensitivity", "false_alarm")
    ]
    assert found == pytest.approx(RATES[rule], abs=0.01)


@pytest.mark.parametrize("statistic", AUCS)
def test_the_published_aucs(findings, statistic):
    assert [row["auc"] for row in findings.rows("calibration", statistic=statistic)] == pytest.approx(
        AUCS[statistic], abs=0.01
    )


def test_the_published_totals(findings):
    (row,) = findings.rows("coverage", subset="all")
    assert row["intervals"] == 480_000
    assert row["misses"] == pytest.approx(56_210, abs=4 * 2**0.5 * row["coverage_error"] * 480_000)
    assert (row["wrong_side"], row["wrong_side_among_misses"]) == pytest.approx((0.016, 0.085), abs=0.003)
    assert findings.rows("calibration", rule="rank_screen")[0]["fires"] == pytest.approx(0.150)


@pytest.mark.parametrize(("n", "composite"), [(100, 0.984), (400, 0.011)])
def test_the_silent_case_is_silent_but_for_the_miss_risk(findings, n, composite):
    rows = findings.rows(
        "scenarios", design="disconnected", prior="tight", quantity="gamma_C", n=n, **{"true gamma_C": 0.4}
    )
    assert len(rows) == 2
    for row in rows:
        assert (row["coverage"], row["fires_composite"]) == pytest.approx((0, composite), abs=0.01)
        assert row["fires_miss_risk"] >= 0.85


def test_the_miss_risk_catches_70_per_cent_at_the_composites_false_alarms(findings):
    (row,) = findings.rows("calibration", rule="miss_risk", subset="all")
    assert row["sensitivity"] >= 0.70 and row["false_alarm"] <= 0.158


def test_every_scenario_agrees_with_the_studys_own_file(findings, reference):
    published = pd.read_csv(reference / "calibration" / "published-by-scenario.csv")
    published["par"] = published["par"].replace("Delta_CB", "C_against_B")
    both = pd.DataFrame(findings.rows("scenarios")).merge(
        published,
        left_on=["design", "n", "true gamma_C", "prior", "target", "quantity"],
        right_on=["geometry", "n_arm", "gamma_C", "prior", "mu_target", "par"],
    )
    assert len(both) == 240
    assert both["interval_width"].to_numpy() == pytest.approx(both["width"].to_numpy(), rel=0.005)
    pairs = {
        "coverage_x": "coverage_y",
        "wrong_side": "wrong",
        "fires_composite": "fire_composite",
        "fires_refit": "fire_r_refit",
    }
    for ours, theirs in pairs.items():
        rate = (both[ours] + both[theirs]) / 2
        assert ((both[ours] - both[theirs]).abs() <= 4.5 * np.sqrt(2 * rate * (1 - rate) / 2000)).all()


@pytest.mark.parametrize("name", ["roc", "coverage-against-warning"])
def test_its_figures_have_a_panel_each_side(findings, name):
    assert len(plot(findings, name).axes) == 2
