"""A baseline risk turns each relative effect of a network into an absolute one."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import betaincinv, expit, logit, ndtri

import counterprior
import counterprior.priors
from counterprior.errors import Ambiguous, InputError
from counterprior.report.sections import build_sections

HERE = Path(__file__).parent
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


def test_a_baseline_model_of_the_reference_arms_matches_jags():
    """appraisal_references.R has the recipe."""
    expected = json.loads((HERE / "appraisal_references.json").read_text())["risks"]
    data = (HERE / "data" / "smoking.csv").as_posix()
    result = counterprior.network(
        data,
        reference="no_contact",
        effects="random",
        consistency="none",
        priors={"Stated": {"effect": "normal(0, 10)", "tau": "half_normal(1)"}},
        baseline_risk=f"historical('{data}', mean=normal(0, 100), tau=uniform(0, 5))",
    )
    draws = result.fit().draws(2**15, np.random.default_rng(0))
    for number, name in enumerate(["no_contact", "self_help", "ind_counseling", "grp_counseling"], 1):
        risk, jags = result.fit()[f"risk[{name}]"], expected[f"risk[{number}]"]
        assert [risk.mean, risk.sd] == pytest.approx([jags["mean"], jags["sd"]], abs=0.05 * jags["sd"])
        if jags := expected.get(f"difference[{number}]"):
            (row,) = result.findings.rows("absolute", treatment=name)
            joint = draws[f"risk[{name}]"] - draws["risk[no_contact]"]
            assert [row["mean"], joint.mean(), joint.std()] == pytest.approx(
                [jags["mean"], jags["mean"], jags["sd"]], abs=0.05 * jags["sd"]
            )


@pytest.mark.parametrize("baseline", [0.2, "0.2", "beta(20, 80)", counterprior.priors.beta(20, 80)])
def test_risks_serve_formulas_and_decisions(baseline):
    """A risk ratio multiplies an independent risk, so their means multiply."""
    only_a = {key: values[:1] for key, values in CHAIN.items()}
    decision = {"utility": {"Placebo": "-risk[Placebo]", "A": "-risk[A]"}}
    result = counterprior.meta(
        only_a,
        measure="RR",
        baseline_risk=baseline,
        quantities={"saved": "risk[Placebo] - risk[A]"},
        decision=decision,
        **FLAT,
    )
    on_a = 0.2 * np.exp(-0.5 + 0.3**2 / 2)
    means = {row["quantity"]: row["mean"] for row in result.findings.rows("posterior")}
    assert [means["risk[Placebo]"], means["risk[A]"], means["saved"]] == pytest.approx(
        [0.2, on_a, 0.2 - on_a], abs=1e-4
    )
    utilities = {row["action"]: row["expected_utility"] for row in result.findings.rows("decision")}
    assert utilities == pytest.approx({"Placebo": -0.2, "A": -on_a}, abs=1e-4)


def test_an_uncertain_baseline_is_shown_with_its_interval():
    findings = counterprior.network(CHAIN, measure="OR", baseline_risk="beta(20, 80)", **FLAT).findings
    row = findings.rows("absolute")[0]
    limits = [row["baseline_lower"], row["baseline_risk"], row["baseline_upper"]]
    assert limits == pytest.approx(betaincinv(20, 80, [0.025, 0.5, 0.975]))
    assert "risk of 19.8% (12.8% to 28.3%) on Placebo" in " ".join(findings.summary + findings.details)


@pytest.mark.parametrize(
    ("baseline", "words"),
    [("normal(-2.2, 0.5)", "risks between 0 and 1"), (20, "less than 1"), ("flat()", "risks between")],
)
def test_a_baseline_that_is_no_risk_is_refused(baseline, words):
    with pytest.raises(InputError, match=words):
        counterprior.network(CHAIN, measure="OR", baseline_risk=baseline, **FLAT)


def test_a_trial_needs_its_baseline_risk_as_a_number():
    with pytest.raises(InputError, match="a number here"):
        counterprior.trial("HR 0.8 (95% CI 0.6 to 1.07)", baseline_risk="beta(20, 80)")
