"""The summary names what overturns it, and whom it is about. The data are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous

CASES = Path(__file__).parents[1] / "cases" / "verdicts"
MIXED = """study,treatment,events,n,diff,std.err
S1,Placebo,100,500,,
S1,A,70,500,,
S2,Placebo,90,400,,
S2,A,66,400,,
S3,A,,,,
S3,C,,,0.805,0.181
S4,Placebo,,,,
S4,C,,,-0.9,0.35
"""


def said(result):
    return " ".join(result.summary)


def by_severity(**column):
    y = [-0.59, -0.56, -0.53, -0.47, -0.5, 0.33, 0.41, 0.37]
    return pd.DataFrame({"study": list("abcdefgh"), "y": y, "se": 0.1, **column})


def test_a_quoted_probability_that_another_likelihood_overturns_is_said_to_be():
    y, se = [-1.2, -1.0, -0.9, -0.8, -0.7, -0.85, -0.75, -0.1], [0.3, 0.25, 0.2, 0.22, 0.21, 0.24, 0.23, 0.02]
    studies = pd.DataFrame({"study": list("abcdefgh"), "y": y, "se": se})
    result = counterprior.meta(studies, measure="OR", better="lower", meaningful=0.8)
    assert "meaningful benefit depends on the likelihood: it is <0.1% under" in said(result)
    verdicts = {row["statement"]: row["verdict"] for row in result.tables["overall_verdict"]}
    assert verdicts["ratio < 0.8"] == "depends on the assumptions"


@pytest.mark.parametrize(("ours", "other"), [("Mild", "Severe"), (0, 1)])
def test_harm_outside_a_population_that_we_chose_is_said_first(ours, other):
    studies = by_severity(severity=[ours] * 5 + [other] * 3)
    options = {"measure": "HR", "better": "lower", "covariates": ["severity"], "effects": "common"}
    result = counterprior.meta(studies, **options)
    assert f"which severity is {ours}. The conclusion differs where severity is {other}" in result.summary[0]
    assert f"shows harm, at {np.exp(0.37):.2f}" in result.summary[0]
    assert result.tables["overall_verdict"][0]["verdict"] == "not established"
    chosen = counterprior.meta(studies, **options, population={"severity": ours})
    assert f"which severity is {ours}." in chosen.summary[0] and "differs" not in said(chosen)


def test_no_treatment_is_called_best_where_none_leads():
    result = counterprior.network(CASES / "two-harmful-drugs.csv", effects="common", better="lower")
    assert "expected effect" not in " ".join(result.summary + result.details)


def test_the_next_step_is_not_what_was_just_done():
    result = counterprior.trial("HR 0.97 (95% CI 0.95-0.99)", meaningful=0.85, better="lower")
    assert result.summary[-1].startswith("Next, justify the primary prior")


def test_contrasts_beside_arms_are_neither_repeats_nor_earlier_arms(tmp_path):
    (path := tmp_path / "mixed.csv").write_text(MIXED)
    result = counterprior.network(
        path, measure="OR", better="lower", effects="common", baseline_risk=f"historical({str(path)!r})"
    )
    assert any('earlier arms leave out "S4"' in warning for warning in result.warnings)
    assert result.tables["absolute"][0]["baseline_risk"] == pytest.approx(190 / 900, abs=0.02)


def test_risks_over_unlike_times_are_not_pooled(tmp_path):
    path = tmp_path / "arms.csv"
    path.write_text("study,events,n,time\na,25,500,0.5\nb,200,500,5\n")
    with pytest.raises(Ambiguous, match=r"from 0\.5 to 5"):
        counterprior.prior(f"historical({str(path)!r})")
    path.write_text("study,events,n,time\na,45,500,48\nb,52,500,52\n")
    assert counterprior.prior(f"historical({str(path)!r})").summary


def test_a_caveat_outranks_reassurance():
    arms = [
        ("Placebo", 100),
        ("A", 70),
        ("Placebo", 104),
        ("B", 66),
        ("A", 73),
        ("B", 69),
        ("Placebo", 97),
        ("C", 135),
    ]
    table = pd.DataFrame(arms, columns=["treatment", "events"]).assign(n=500, study=list("aabbccdd"))
    result = counterprior.network(table, better="lower", effects="common", baseline_risk=0.2)
    assert "A would overtake B" in said(result) and "At a baseline risk" in said(result)


def test_yes_or_no_outcomes_have_no_smallest_or_largest():
    rng = np.random.default_rng(3)
    patients = pd.DataFrame({"arm": ["Placebo", "Drug"] * 30, "died": rng.integers(0, 2, 60)})
    result = counterprior.regression(patients, formula="died ~ arm", better="lower")
    assert {row["statistic"] for row in result.tables["prior_predictive"]} == {"Average"}


@pytest.mark.parametrize(("better", "event"), [("higher", "good outcome"), ("lower", "event")])
def test_a_loss_of_cures_does_not_sound_like_a_benefit(better, event):
    result = counterprior.trial("240/300 vs 270/300", measure="RD", better=better)
    assert f"one fewer {event} for every" in " ".join(result.summary + result.details)


def test_a_baseline_risk_is_answered_on_the_first_screen(command):
    smoking = Path(counterprior.__file__).parent / "examples/smoking/arms.csv"
    _, out, _ = command("network", smoking, "--baseline-risk", "0.1", "--effects", "common")
    assert "baseline risk of 10%" in " ".join(out.split())
