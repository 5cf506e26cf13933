"""The whole analysis of draws: awkward input, the command, files and reports."""

import json
import subprocess
import sys

import numpy as np
import pytest
from draws_data import PEERS, STAN_FILES
from scipy import stats

import counterprior
from counterprior.kinds.draws.static import explained_shares
from counterprior.numerics.draw_matrix import DrawMatrix


def fit(chains=4, length=500, observed=1.0, sd=1.0):
    """A normal mean with a normal(0, sd) prior and one observation with that same SD."""
    mu = np.random.default_rng(0).normal(observed / 2, sd / np.sqrt(2), size=(chains, length))
    return {"mu": mu, "lprior": stats.norm.logpdf(mu, 0, sd), "log_lik": stats.norm.logpdf(observed, mu, sd)}


def analysed(draws, **options):
    result = counterprior.draws(draws, **options)
    json.dumps(result.as_json(), allow_nan=False)
    return result.findings


def sensitivity(findings, component, quantity="mu"):
    (row,) = findings.rows(
        "checks", prior="As fitted", quantity=quantity, statistic=f"{component}_sensitivity"
    )
    return row


def assert_not_available(row, reason):
    assert (row["value"], row["flagged"]) == (None, None)
    assert reason in row["note"]


def test_a_constant_or_missing_variable_is_not_a_pass():
    draws = fit()
    holed = np.where(np.arange(500) == 7, np.nan, draws["mu"])
    findings = analysed(
        draws | {"margin": np.full((4, 500), 0.1), "holed": holed},
        probabilities=["holed > 0", "holed * mu > 0"],
    )
    assert_not_available(sensitivity(findings, "prior", "margin"), "same value")
    assert_not_available(sensitivity(findings, "prior", "holed"), "NaN")
    assert sensitivity(findings, "prior")["value"] == pytest.approx(
        sensitivity(analysed(draws), "prior")["value"], rel=1e-12
    )
    assert [row["probability"] for row in findings.rows("probability")] == [None, None]


@pytest.mark.parametrize("fault", [np.nan, -np.inf, np.inf])
@pytest.mark.parametrize(
    ("term", "broken", "sound"), [("lprior", "prior", "likelihood"), ("log_lik", "likelihood", "prior")]
)
def test_a_faulty_log_density_spoils_only_its_own_half(fault, term, broken, sound):
    draws = fit()
    draws[term][2, 9] = fault
    findings = analysed(draws)
    assert_not_available(sensitivity(findings, broken), f"1 of the 2,000 draws (see {term})")
    assert sensitivity(findings, sound)["value"] > 0
    assert not any("no sensitivity" in sentence for sentence in findings.summary)


def test_a_constant_log_prior_is_not_a_pass():
    findings = analysed(fit() | {"lprior": np.full((4, 500), -2.3)})
    assert_not_available(sensitivity(findings, "prior"), "same in every draw")


def test_a_two_valued_log_prior_gives_the_exact_change_in_a_probability():
    borrow = np.random.default_rng(1).random((4, 500)) < 0.6
    findings = analysed(fit() | {"borrow": borrow, "lprior": np.log(np.where(borrow, 0.7, 0.3))})
    row = sensitivity(findings, "prior", "borrow")
    assert row["flagged"]
    assert row["pareto_k"] is None
    odds = borrow.mean() / (1 - borrow.mean()) * (0.7 / 0.3) ** 0.25
    (scaled,) = findings.rows("scaled", quantity="borrow", component="prior", power=1.25)
    assert scaled["probability_change"] == pytest.approx(odds / (1 + odds) - borrow.mean())


def test_a_derived_statement_reports_its_change_in_probability():
    findings = analysed(fit(length=5000), quantities={"benefit": "mu > 0"})
    (row,) = findings.rows("scaled", quantity="benefit", component="likelihood", power=1.25)
    exact = stats.norm.cdf(1.25 / np.sqrt(2.25)) - stats.norm.cdf(1 / np.sqrt(2))
    assert row["probability_change"] == pytest.approx(exact, abs=0.003)
    assert any("probability of benefit = 1 goes from" in sentence for sentence in findings.summary)


@pytest.mark.parametrize("length", [2, 3, 11, 13, 60])
def test_very_few_draws_are_not_a_pass(length):
    findings = analysed({name: x[0] for name, x in fit(1, length).items()})
    assert_not_available(sensitivity(findings, "prior"), f"only {length} draws")
    assert "too few" in findings.summary[0]


def test_chains_that_have_not_converged_are_the_first_thing_said():
    draws = fit()
    draws["mu"][0] += 2
    findings = analysed(draws, conclusion="mu > 0")
    assert "have not converged" in findings.summary[0]
    assert_not_available(sensitivity(findings, "prior"), "R-hat")
    assert not any(row["reliable"] for table in ("posterior", "scaled") for row in findings.rows(table))


def test_with_no_log_densities_it_says_what_would_give_them():
    findings = analysed({"mu": fit()["mu"]})
    assert_not_available(sensitivity(findings, "prior"), "fitted_priors")
    assert_not_available(sensitivity(findings, "likelihood"), "log_lik")


def test_estimates_past_the_trusted_powers_are_marked_and_never_shown(tmp_path):
    result = counterprior.draws(fit(length=1000, observed=4.02, sd=0.1))
    rows = result.findings.rows("scaled")
    assert [row["reliable"] for row in rows] == [False] * 4
    assert all(0.8 < row["lowest"] < 1 < row["highest"] < 1.25 for row in result.findings.rows("powers"))
    result.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(">unreliable<") >= 4
    for curves in result.findings.series("scaled_distributions")[0]["curves"].values():
        assert list(curves) == [1]


def test_among_many_variables_the_most_sensitive_lead():
    draws = fit(observed=4)
    findings = analysed({"noise": np.random.default_rng(2).normal(size=(4, 500, 300))} | draws)
    assert len(findings.rows("checks", statistic="prior_sensitivity")) == 301
    assert findings.rows("scaled")[0]["quantity"] == "mu"
    assert "conflict for mu" in findings.summary[0]


def test_static_sensitivity_sees_curved_and_stepped_dependence():
    a, b, c = np.random.default_rng(3).uniform(-1, 1, size=(3, 4000))
    y = 3 * a**2 + (b > 0.8)
    shares = DrawMatrix([np.stack([a, b > 0.8, c])]).map(
        lambda block: explained_shares(block, y), np.arange(3), ""
    )
    assert shares == pytest.approx([0.8 / 0.89, 0.09 / 0.89, 0], abs=0.025)


def test_the_command_takes_terms_groups_priors_and_variables(command_json):
    found = command_json(
        *("draws", *STAN_FILES, "--variables", "mu", "--fitted-prior", "mu ~ normal(0, 0.3)"),
        *(
            "--likelihood-terms",
            "second = log_lik[2]",
            "--likelihood-terms",
            "rest = log_lik[1], log_lik[3:4]",
        ),
        *("--prior", "Tighter: mu = normal(0, 0.2)"),
    )["tables"]
    assert [(row["prior"], row["quantity"]) for row in found["posterior"]] == [
        ("As fitted", "mu"),
        ("Tighter", "mu"),
    ]
    second = next(row for row in found["power_scaling"] if row["term"] == "second")
    expected = PEERS["case"]["analyses"]["one_observation"]["priorsense"]["sensitivity"]["mu"]["likelihood"]
    assert second["sensitivity"] == pytest.approx(expected, abs=1e-8)


def test_a_saved_analysis_and_a_report_both_repeat(command_json, tmp_path):
    pattern = STAN_FILES[0].with_name("chain_*.csv")
    first = command_json(
        "draws", pattern, "--save-analysis", tmp_path / "a.toml", "--out", tmp_path / "r.json"
    )
    assert len(first["provenance"]["data"]) == 4
    for name in ("a.toml", "r.json"):
        assert command_json("run", tmp_path / name)["tables"]["checks"] == first["tables"]["checks"]


def test_a_missing_file_is_bad_input(command, tmp_path):
    status, _, message = command("draws", tmp_path / "chain_*.csv")
    assert status == 2
    assert "no file matches" in message


def test_the_regression_examples_tell_a_weak_prior_from_a_narrow_one():
    weak, narrow = (counterprior.example(f"regression-{name}").findings for name in ("weak", "narrow"))
    assert not sensitivity(weak, "prior", "b_treated")["flagged"]
    assert sensitivity(narrow, "prior", "b_treated")["note"] == "potential prior-data conflict"


@pytest.mark.parametrize(("saved", "missing"), [("prior", "likelihood"), ("likelihood", "prior")])
def test_many_variables_need_only_one_of_the_log_densities(saved, missing):
    b = np.random.default_rng(0).normal(size=(1000, 300))
    findings = counterprior.draws({"b": b}, **{f"log_{saved}": -(b[:, 0] ** 2)}).findings
    assert all(row["value"] > 0 for row in findings.rows("checks", statistic=f"{saved}_sensitivity"))
    assert {row["value"] for row in findings.rows("checks", statistic=f"{missing}_sensitivity")} == {None}


def test_the_command_starts_without_scipys_special_functions():
    script = (
        "import sys; from counterprior.cli.app import run_command;"
        "sys.exit(run_command(['draws', *sys.argv[1:]]) or 'scipy.special' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, *STAN_FILES], capture_output=True).returncode == 0
