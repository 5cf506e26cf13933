"""The arms command on awkward trials, and its refusals."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.report.plot import figure_names

against_a = partial(counterprior.arms, control="A")
QUICK = {"checks": {"run": False}}
SCORES = "arm,y\n" + "".join(
    f"{'AB'[row % 2]},{value}\n" for row, value in enumerate([1.5, 3, 2, 5, 0.5, 4, 1, 3.5])
)
CLINICS = "arm,events,n\nA,1,10\nA,4,10\nB,6,10\nB,3,10\n"
COUNTS = "arm,events,exposure\nA,0,1\nA,4,2\nB,6,1.5\nB,3,1\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "trial.csv").write_text(text)
        return tmp_path / "trial.csv"

    return write


@pytest.mark.parametrize(
    ("text", "likelihoods"),
    [
        (SCORES, ["Normal", "Student-t"]),
        (CLINICS, ["Binomial", "Beta-binomial", "Design effect (approximation)"]),
        (COUNTS, ["Negative binomial", "Poisson"]),
        ("arm,y\nA,0\nA,1\nB,1\nB,1\n", ["Binomial"]),
        ("arm,events,n\nA,0,20\nB,0,20\n", ["Binomial"]),
        ("arm,mean,sd,n\nA,1,2,20\nB,2,2,20\n", ["Normal"]),
        (
            "arm,cluster,y\nA,1,1\nA,1,2\nA,2,4\nA,2,5.5\nB,3,3\nB,3,4\nB,4,7\nB,4,9\n",
            ["Random clusters", "Design effect (approximation)"],
        ),
    ],
)
def test_the_default_likelihoods_suit_the_outcome(text, likelihoods, written, command_json):
    tables = command_json("arms", written(text), "--control", "A", "--better", "higher")["tables"]
    assert [row["likelihood"] for row in tables["likelihoods"]] == likelihoods
    assert all(row["reliable"] for row in tables["decision"])


def test_no_arm_is_best_without_a_direction(written, command_json):
    result = command_json("arms", written(SCORES), "--control", "A")
    assert "decision" not in result["tables"]
    assert any("--better" in sentence for sentence in result["summary"])
    first = result["tables"]["extremes"][0]
    assert first["p_highest"] == pytest.approx(result["tables"]["differences"][0]["p_lower"], abs=1e-3)


def test_missing_outcomes_are_counted_and_change_nothing_else(written):
    whole = against_a(written(SCORES), better="higher", **QUICK)
    holed = against_a(written(SCORES + "A,\nA,NA\nB,\n"), better="higher", **QUICK)
    assert holed.table("evidence").missing.tolist() == [2, 1]
    assert any("3 rows (2 in A and 1 in B)" in warning for warning in holed.findings.warnings)
    assert holed.table("decision").p_best.tolist() == whole.table("decision").p_best.tolist()


def test_an_arm_with_one_patient_or_none_is_fitted_and_pointed_out(written):
    result = against_a(written(SCORES + "D,\nC,2\n"), better="higher", priors="normal(0, 10)")
    empty = result.findings.rows("posterior", quantity="arm[D]")[0]
    assert (empty["mean"], empty["sd"]) == pytest.approx((0, 10), abs=1e-4)
    warnings = " ".join(result.findings.warnings)
    assert '"C" has one patient' in warnings and '"D" has no outcomes' in warnings


def test_units_and_row_order_do_not_matter():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": list("ABC") * 8, "y": rng.standard_t(3, 24)})
    moved = frame.assign(y=1e4 * frame.y + 1e7).iloc[rng.permutation(24)]
    plain, other = (
        counterprior.arms(each, better="lower", **QUICK)
        .table("decision")
        .set_index(["prior", "likelihood", "action"])
        .sort_index()
        for each in (frame, moved)
    )
    assert other.p_best.to_numpy() == pytest.approx(plain.p_best.to_numpy(), abs=1e-4)
    assert other.regret.to_numpy() == pytest.approx(1e4 * plain.regret.to_numpy(), rel=1e-3)


def test_whole_numbers_are_counts_when_the_likelihood_says_so(written):
    result = against_a(written("arm,y\nA,0\nA,3\nB,5\nB,2\n"), priors="gamma(1, 1)", likelihoods="poisson()")
    assert result.table("posterior")["mean"].tolist() == pytest.approx([4 / 3, 8 / 3])


def test_a_fixed_correlation_of_zero_is_the_binomial(written):
    result = against_a(
        written(CLINICS), priors="beta(1, 1)", likelihoods=["binomial()", "beta_binomial(rho=0)"]
    )
    first, second = result.table("fit").log_marginal
    assert first == pytest.approx(second, abs=1e-8)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            SCORES,
            ["--likelihood", "poisson()"],
            "poisson() does not suit these data, which are a continuous outcome",
        ),
        (CLINICS, ["--likelihood", "student_t()"], "Use binomial() or beta_binomial()"),
        (COUNTS, ["--likelihood", "binomial()"], "Use poisson() or negative_binomial()"),
        ("arm,y\nA,0\nA,1\nB,1\nB,1\n", ["--likelihood", "beta_binomial()"], 'Add a "cluster" column'),
        ("arm,events,n\nA,0,20\nB,3,20\n", ["--likelihood", "normal()"], 'arm "A" has no events'),
        (CLINICS, ["--likelihood", "design_effect(rho=2)"], "from 0 to 1"),
        (SCORES, ["--likelihood", "student_t(df=gamma(2, 0.1))"], "must be a number"),
        ("arm,y\n" + "A,5\nB,5\n" * 9 + "A,7\n", ["--likelihood", "student_t()"], "collapses"),
        ("arm,events,n\nA,31,28\nB,3,20\n", [], "row 2: 31 events but only 28 patients"),
        ("arm,events,exposure\nA,3,0\nB,3,2\n", [], "row 2: 3 events with no exposure"),
        ("arm,events,n\nA,3,\nB,3,20\n", [], "row 2: n is missing"),
        ("arm,y\nA,1.5\nB,2.5\n", [], "nothing shows its spread"),
        ("arm,y\nA,1.5\nA,2.5\n", [], "only one arm"),
        ("arm,colour\nA,1\nB,2\n", [], "which column is the outcome?"),
        (SCORES, ["--cost", "A=1"], "higher or a lower outcome is better"),
        (SCORES, ["--better", "higher", "--cost", "Z=1"], 'a cost for "Z"'),
        (SCORES, ["--better", "higher", "--drop-below", "0.1"], 'no "stage" column'),
        (SCORES, ["--utility", "x = arm['Z']", "--utility", "y = 0"], '"arm[Z]"'),
    ],
)
def test_refusals_say_what_is_wrong(text, options, message, written, command):
    status, _, error = command("arms", written(text), "--control", "A", *options)
    assert status == 2 and message in " ".join(error.split())


def test_each_stage_is_the_analysis_of_the_data_so_far():
    rng = np.random.default_rng(1)
    stages = np.repeat(["final", "interim 10", "interim 2"], [12, 12, 2])
    frame = pd.DataFrame({"arm": list("AB") * 13, "stage": stages, "y": rng.normal(size=26)})
    options = {
        "better": "higher",
        "priors": "normal(0, 3)",
        "likelihoods": "normal(sigma=half_normal(2))",
        **QUICK,
    }
    rows = against_a(frame, **options).table("stages")
    assert rows.stage.unique().tolist() == ["interim 2", "interim 10", "final"]
    assert not rows.reliable[0]  # one patient an arm
    so_far = against_a(frame[frame.stage != "final"].drop(columns="stage"), **options).table("decision")
    assert rows.query("stage == 'interim 10'").p_best.tolist() == pytest.approx(
        so_far.p_best.tolist(), abs=1e-5
    )


def test_the_interim_example():
    result = counterprior.example("interim-arms")
    selected = result.table("stages").query("status == 'selected'")
    assert dict(zip(selected.likelihood, selected.action, strict=True)) == {
        "Normal": "High",
        "Student-t": "Medium",
    }
    assert any(
        "optimistic" in each and "not an evaluation of the design" in each
        for each in result.summary + result.details
    )
    for name in ("decision", "decision-dials", "stages", "residuals"):
        assert name in figure_names(result.findings) and result.plot(name).axes


TOTALS = "arm,stage,events,n\nPlacebo,1,4,20\nDrug,1,9,20\nPlacebo,2,9,40\nDrug,2,19,40\n"


def test_cumulative_counts_are_counted_once_with_a_threshold_for_each_stage(written, command_json):
    rules = "--prior", "beta(1, 1)", "--select-above", "0.999", "--select-above", "0.9"
    tables = command_json("arms", written(TOTALS), "--cumulative", "--better", "higher", *rules)["tables"]
    assert [(row["events"], row["n"]) for row in tables["evidence"]] == [(9, 40), (19, 40)]
    drug = [row for row in tables["stages"] if (row["likelihood"], row["action"]) == ("Binomial", "Drug")]
    assert [row["expected_utility"] for row in drug] == pytest.approx([10 / 22, 20 / 42])
    assert [row["status"] for row in drug] == ["open", "selected"]
    with pytest.raises(counterprior.InputError, match="row 4: these totals cannot"):
        counterprior.arms(written(TOTALS.replace("2,9,40", "2,3,40")), cumulative=True)


def test_cumulative_means_end_at_the_last_totals():
    values = np.random.default_rng(0).normal(size=(2, 30))
    rows = [
        {"arm": arm, "stage": n, "mean": y[:n].mean(), "sd": y[:n].std(ddof=1), "n": n}
        for n in (8, 19, 30)
        for arm, y in zip("AB", values, strict=True)
    ]
    evidence = against_a(pd.DataFrame(rows), cumulative=True, **QUICK).table("evidence")
    assert evidence["mean"].tolist() == pytest.approx(values.mean(axis=1))
    assert evidence["sd"].tolist() == pytest.approx(values.std(axis=1, ddof=1))


def test_the_summary_says_when_cost_decides_and_gives_the_effect(written):
    def summary(cost):
        trial = written("arm,events,n\nPlacebo,100,1000\nLow,300,1000\nHigh,350,1000\n")
        result = counterprior.arms(trial, better="higher", decision={"cost": {"High": cost}}, **QUICK)
        return " ".join(result.findings.summary)

    assert 'without them, "High" would be best' in summary(0.1)
    assert '"Low" minus "Placebo", is 20.0% (16.6% to 23.' in summary(0.1)
    assert "because of costs" not in summary(0.01)


def test_the_report_names_the_arm_of_each_prediction(written, tmp_path):
    against_a(written(SCORES)).save(tmp_path / "report.html")
    assert "Estimate: Mean in B" in (tmp_path / "report.html").read_text(encoding="utf-8")
