"""Sensitivities, diagnoses, Pareto k and scaled moments, against priorsense."""

import json

import pytest
from draws_data import DATA, PEERS

import counterprior

WORDS = ("potential prior-data conflict", "potential strong prior / weak likelihood")


def check_analysis(case, analysis, folder, name):
    terms = {} if name == "default" else {key: analysis[key] for key in ("prior_terms", "likelihood_terms")}
    result = counterprior.draws([folder / file for file in case["files"]], **terms)
    findings, expected = result.findings, analysis["priorsense"]
    posterior = findings.rows("posterior")
    assert sorted(row["quantity"] for row in posterior) == sorted(case["variables"])
    sds = {row["quantity"]: row["sd"] for row in posterior}
    for row in posterior:
        for moment in ("mean", "sd"):
            assert row[moment] == pytest.approx(
                case["posterior"][moment][row["quantity"]], rel=1e-10, abs=1e-12
            )
    if "error" in expected or "error" in expected["sensitivity"]:
        assert all(row["value"] is None for row in findings.rows("checks", statistic="prior_sensitivity"))
        return
    for quantity, peer in expected["sensitivity"].items():
        for component in ("prior", "likelihood"):
            (row,) = findings.rows("checks", quantity=quantity, statistic=f"{component}_sensitivity")
            if peer[component] is None:
                assert (row["value"], row["flagged"]) == (None, None)
                continue
            assert row["value"] == pytest.approx(peer[component], abs=1e-8)
            assert (row["note"] if row["note"] in WORDS else "-") == peer["diagnosis"]
            assert row["error"] > 0
    model = result.sweep.primary.model
    for component, by_power in expected["scaled"].items():
        for power, peer in by_power.items():
            k = model.fit({}, **{f"{component}_power": float(power)}).accuracy.pareto_k
            assert k == (None if peer["pareto_k"] is None else pytest.approx(peer["pareto_k"], abs=1e-8))
            rows = findings.rows("scaled", component=component, power=float(power))
            assert len(rows) == len(peer.get("mean", ()))
            for row in rows:
                quantity = row["quantity"]
                assert row["mean"] == pytest.approx(peer["mean"][quantity], abs=1e-8 * sds[quantity] + 1e-12)
                assert row["sd"] == pytest.approx(peer["sd"][quantity], rel=1e-8, abs=1e-12)
                assert row["reliable"] == (k is None or k <= 0.7)


def test_a_stan_fit_matches_priorsense():
    for name, analysis in PEERS["case"]["analyses"].items():
        check_analysis(PEERS["case"], analysis, DATA, name)


@pytest.mark.parametrize(
    "name",
    [
        *("conflict", "weak_likelihood", "no_sensitivity_warmup", "eight_schools"),
        *("matrix_per_prior", "meta_analysis", "discrete_constant", "high_k"),
    ],
)
def test_every_reference_case_matches_priorsense(reference, name):
    case = json.loads((reference / "draws" / "expected.json").read_text())["cases"][name]
    for title, analysis in case["analyses"].items():
        check_analysis(case, analysis, reference / "draws", title)


def test_each_prior_alone_matches_priorsense(reference):
    case = json.loads((reference / "draws" / "expected.json").read_text())["cases"]["matrix_per_prior"]
    findings = counterprior.draws([reference / "draws" / file for file in case["files"]]).findings
    found = {row["quantity"]: row["sensitivity"] for row in findings.rows("power_scaling", term="lprior[3]")}
    peer = case["analyses"]["stratum_2_prior"]["priorsense"]["sensitivity"]
    assert found == pytest.approx({name: row["prior"] for name, row in peer.items()}, abs=1e-8)
