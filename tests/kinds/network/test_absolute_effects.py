"""A baseline risk turns each relative effect of a network into an absolute one."""

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri

import counterprior
from counterprior.errors import Ambiguous
from counterprior.report.sections import build_sections

FLAT = {"effects": "common", "priors": {"Flat": "flat()"}}
# B is known only through A, so its effect against placebo is -0.5 + 0.8, with a variance of 0.3² + 0.4².
CHAIN = {
    "study": ["One", "Two"],
    "treatment": ["A", "B"],
    "comparator": ["Placebo", "A"],
    "y": [-0.5, 0.8],
    "se": [0.3, 0.4],
}
BY_HAND = {"A": (-0.5, 0.3), "B": (0.3, 0.5)}


@pytest.mark.parametrize(
    ("measure", "risk"),
    [
        ("OR", lambda effect: expit(logit(0.2) + effect)),
        ("RR", lambda effect: 0.2 * np.exp(effect)),
        ("HR", lambda effect: 1 - 0.8 ** np.exp(effect)),
    ],
)
def test_each_treatment_has_its_risk_difference_and_nnt(measure, risk):
    findings = counterprior.network(CHAIN, measure=measure, baseline_risk=0.2, **FLAT).findings
    for treatment, (mean, sd) in BY_HAND.items():
        (row,) = findings.rows("absolute", treatment=treatment, comparator="Placebo")
        expected = risk(mean + sd * ndtri([0.5, 0.025, 0.975])) - 0.2
        assert [row["median"], row["lower"], row["upper"]] == pytest.approx(expected)
        assert row["nnt"] == pytest.approx(1 / abs(expected[0]))


def test_the_summary_and_the_report_name_the_treatments():
    findings = counterprior.network(CHAIN, measure="RR", baseline_risk=0.2, **FLAT).findings
    sentence = "20% on Placebo, the risk is 12.1% (6.74% to 21.8%) on A; 27.0% (10.1% to 71.9%) on B."
    assert sentence in " ".join(findings.summary)
    ((table,),) = (each.blocks for each in build_sections(findings) if each.title == "Absolute effect")
    assert [(row[0], row[3].text) for row in table.rows] == [("A", "13 (fewer)"), ("B", "15 (more)")]


def test_a_risk_past_100_per_cent_is_warned_of_and_not_stated():
    findings = counterprior.network(CHAIN, measure="RR", baseline_risk=0.5, **FLAT).findings
    assert "the risk ratio of B could take the risk outside 0 to 100%" in " ".join(findings.warnings)
    (sentence,) = (each for each in findings.summary if "baseline risk" in each)
    assert sentence.endswith("the risk is 30.3% (16.8% to 54.6%) on A.")


def test_the_risk_must_be_that_on_a_known_reference():
    active = CHAIN | {"comparator": ["C", "A"]}
    with pytest.raises(Ambiguous, match="baseline_risk depends on it"):
        counterprior.network(active, measure="OR", baseline_risk=0.2, **FLAT)
    findings = counterprior.network(active, measure="OR", baseline_risk=0.2, reference="A", **FLAT).findings
    medians = {row["treatment"]: row["median"] for row in findings.rows("absolute")}
    assert medians == pytest.approx({"C": expit(logit(0.2) + 0.5) - 0.2, "B": expit(logit(0.2) + 0.8) - 0.2})
