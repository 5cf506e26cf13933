"""Four simulated trials, through analysis files, against quadrature that is not ours and that JAGS confirmed."""

import json
from pathlib import Path

import pytest
import tomli_w

import counterprior

DATA = Path(__file__).with_name("data")
CASES = {case["name"]: case for case in json.loads((DATA / "expected.json").read_text())["cases"]}
PRIORS = {"continuous": "normal(0, 10)", "clustered binary": "beta(3, 7)", "count": "gamma(2, 1)"}
LIKELIHOODS = {
    "normal": "normal(sigma=half_normal(10))",
    "student-t-4": "student_t(df=4, sigma=half_normal(10))",
    "binomial": "binomial()",
    "beta-binomial": "beta_binomial(rho=beta(1, 4))",
    "design-effect": "design_effect(rho=0.2)",
    "poisson": "poisson()",
    "negative-binomial": "negative_binomial(k=log_normal(0, 1))",
}


def document(case):
    utility = case["utility"]
    return {
        "evidence": {"kind": "arms", "data": str(DATA / case["data"])},
        "priors": {"Reference": {"arm": PRIORS[case["outcome"]]}},
        "likelihoods": {name: {"model": LIKELIHOODS[name]} for name in case["likelihoods"]},
        "decision": {
            "negligible": utility["negligible_regret"],
            "utility": {
                arm: f"{utility['slope']} * arm['{arm}'] - {cost}" for arm, cost in utility["cost"].items()
            },
        },
    }


def column(rows, key, value, **equal):
    return {row[key]: row[value] for row in rows if equal.items() <= row.items()}


@pytest.mark.parametrize("name", CASES)
def test_reference_case(name, tmp_path, command_json):
    case = CASES[name]
    (tmp_path / "analysis.toml").write_text(tomli_w.dumps(document(case)))
    tables = command_json("run", tmp_path / "analysis.toml")["tables"]

    for likelihood, expected in case["likelihoods"].items():
        figures, where = expected["quadrature"], {"likelihood": likelihood}
        sd = min(figures["sd"].values())
        for moment in ("mean", "sd"):
            found = column(tables["posterior"], "quantity", moment, **where)
            assert {arm: found[f"arm[{arm}]"] for arm in case["arms"]} == pytest.approx(
                figures[moment], abs=1e-3 * sd
            )
            if nuisance := expected["model"].get("nuisance"):
                assert found[nuisance] == pytest.approx(
                    figures[f"nuisance_{moment}"], abs=1e-3 * figures["nuisance_sd"]
                )
        slack = 1e-3 * sd * abs(case["utility"]["slope"])
        for key, tolerance in ("expected_utility", slack), ("regret", slack), ("p_best", 1e-3):
            assert column(tables["decision"], "action", key, **where) == pytest.approx(
                figures[key], abs=tolerance
            )
        assert column(tables["decision"], "likelihood", "evpi")[likelihood] == pytest.approx(
            figures["evpi"], abs=slack
        )
        log_marginal = column(tables["fit"], "likelihood", "log_marginal")[likelihood]
        assert log_marginal == pytest.approx(figures["log_marginal_likelihood"], abs=1e-3)
        assert column(tables["winners"], "likelihood", "winner")[likelihood] == expected["winner"]

    summary, (verdict,) = case["summary"], tables["decision_verdict"]
    assert verdict["verdict"] == summary["verdict"].replace("same winner", "same winner, much less sure")
    assert (verdict["cause"], verdict["minimax_action"]) == ("likelihood", summary["minimax_regret_action"])
    assert verdict["worst_regret"] == pytest.approx(summary["worst_regret_of_primary_winner"], abs=slack)
    for ours, theirs in (
        ("worst_regret", "worst_case_regret"),
        ("model_average", "model_averaged_expected_utility"),
    ):
        assert column(tables["robustness"], "action", ours) == pytest.approx(summary[theirs], abs=slack)
    probabilities = column(tables["winners"], "likelihood", "model_probability", compared=True)
    assert probabilities == pytest.approx(summary["model_probabilities_from_equal_odds"], rel=1e-3)


def test_the_correlation_at_which_the_winner_changes():
    case = CASES["clustered"]
    changes = {
        "dials": {"rho": {"value": 0.2, "from": 0, "to": 0.6}},
        "likelihoods": {"Approximate": "design_effect(rho=rho)"},
    }
    (row,) = counterprior.run(document(case) | changes).findings.rows("tipping")
    assert (row["statement"], row["dial"], row["below"], row["above"]) == ("best action", "rho", "B", "A")
    assert row["value"] == pytest.approx(case["summary"]["design_effect_tipping_rho"], abs=1e-6)


def test_the_shorthand_gives_the_reference_decision(command_json):
    result = command_json(
        *(
            "arms",
            DATA / "counts.csv",
            "--better",
            "lower",
            "--worth",
            1000,
            "--cost",
            "A = 300",
            "--cost",
            "B=450",
        ),
        *("--prior", "gamma(2, 1)", "--likelihood", "poisson()"),
    )
    expected = CASES["counts"]["likelihoods"]["poisson"]["quadrature"]
    for key in ("expected_utility", "p_best"):
        assert column(result["tables"]["decision"], "action", key) == pytest.approx(expected[key], abs=1e-3)
    assert result["tables"]["decision_verdict"][0]["verdict"] is None


def test_draws_agree_with_quadrature_within_their_stated_error():
    case = CASES["outliers"]
    stated = document(case) | {"checks": {"run": False}}
    stated["decision"]["inputs"] = {"unused": "normal(0, 1)"}  # any input takes the decision to draws
    for row in counterprior.run(stated).findings.rows("decision"):
        expected = case["likelihoods"][row["likelihood"]]["quadrature"]
        assert row["method"] == "draws"
        assert abs(row["p_best"] - expected["p_best"][row["action"]]) < min(4 * row["p_best_error"], 1e-3)
        assert row["evpi"] == pytest.approx(expected["evpi"], abs=min(4 * row["evpi_error"], 1e-3))


@pytest.mark.parametrize(
    ("name", "rejected", "kept", "statistic"),
    [
        ("outliers", "normal", "student-t-4", "kurtosis"),
        ("clustered", "binomial", "beta-binomial", "dispersion"),
        ("counts", "poisson", "negative-binomial", "dispersion"),
    ],
)
def test_predictive_checks_find_the_fault_that_was_built_in(name, rejected, kept, statistic):
    findings = counterprior.run(document(CASES[name]) | {"checks": {"run": False}}).findings
    assert column(findings.rows("predictive"), "likelihood", "flagged", statistic=statistic) == {
        rejected: True,
        kept: False,
    }
    assert column(findings.rows("winners"), "likelihood", "rejected", compared=True) == {
        rejected: True,
        kept: False,
    }
    if name != "counts":
        assert any(f'only because "{rejected}", which the data reject' in each for each in findings.details)


def test_sound_data_pass_the_predictive_checks():
    findings = counterprior.run(document(CASES["near-tie"]) | {"checks": {"run": False}}).findings
    assert [row["flagged"] for row in findings.rows("predictive", likelihood="normal")] == [False] * 4


def test_the_planted_outliers_move_the_decision_most(tmp_path):
    stated = document(CASES["outliers"]) | {"checks": {"run": False}}
    rows = counterprior.run(stated).findings.rows("influential", likelihood="normal")
    lines = (DATA / "outliers.csv").read_text().splitlines()
    planted = sorted(range(1, len(lines)), key=lambda line: -float(lines[line].split(",")[2]))[:3]
    assert [row["left_out"] for row in rows[:3]] == [f"outliers.csv, row {line + 1}" for line in planted]
    assert (rows[-1]["count"], rows[-1]["winner"]) == (2, "B")

    (tmp_path / "fewer.csv").write_text(
        "\n".join(text for line, text in enumerate(lines) if line != planted[0])
    )
    stated["evidence"]["data"] = str(tmp_path / "fewer.csv")
    assert rows[0]["margin"] == pytest.approx(
        counterprior.run(stated).findings.rows("winners")[0]["margin"], abs=1e-5
    )
