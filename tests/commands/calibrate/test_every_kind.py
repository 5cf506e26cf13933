"""Calibration of the models that are fitted to one data set at a time."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.analysis.schema import validate
from counterprior.api.example import copy_example
from counterprior.checks import Refits
from counterprior.commands.calibrate.plan import Plan
from counterprior.commands.calibrate.scenarios import scenarios_of
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings
from counterprior.inputs.files import Files
from counterprior.simulation import running
from counterprior.simulation.calibration.scenario import RULES, Block, Scoring, simulate
from counterprior.simulation.calibration.tally import Tally
from counterprior.simulation.running import Checkpoints

_rng = np.random.default_rng(0)
DATA = {
    "contrasts": "study,yi,sei\nA,0.1,0.2\nB,0.3,0.25\nC,-0.1,0.3\nD,0.2,0.15\n",
    "counts": "study,treatment,events,n\n1,Placebo,12,50\n1,B,20,50\n2,Placebo,9,40\n2,C,15,40\n2,B,11,40\n",
    "means": "arm,mean,sd,n\nPlacebo,10,2,6\nDrug,11,2.4,5\n",
    "events": "arm,events,n\nPlacebo,5,30\nLow,8,30\nHigh,12,30\n",
    "patients": pd.DataFrame(
        {"arm": ["Placebo", "Drug"] * 20, "age": _rng.normal(size=40), "y": _rng.normal(size=40)}
    ).to_csv(index=False),
    "times": pd.DataFrame(
        {
            "arm": ["Placebo", "Drug"] * 30,
            "years": _rng.uniform(0.1, 3, 60),
            "died": _rng.integers(2, size=60),
        }
    ).to_csv(index=False),
}
EFFECT, TAU = "normal(0.2, 0.4)", "half_normal(0.3)"
TRIAL = {
    "kind": "trial",
    "treatment": {"events": 3, "n": 12},
    "control": {"events": 6, "n": 12},
    "measure": "OR",
}
ANALYSES = {
    "trial": (TRIAL, {"effect": EFFECT, "control": "beta(3, 6)"}),
    "trial of means": (
        {
            "kind": "trial",
            "treatment": {"mean": 1, "sd": 1, "n": 10},
            "control": {"mean": 0, "sd": 1, "n": 10},
        },
        {"effect": EFFECT, "control": "normal(0, 0.3)"},
    ),
    "meta": ({"kind": "meta", "data": "contrasts", "measure": "MD"}, {"effect": EFFECT, "tau": TAU}),
    "network": (
        {"kind": "network", "data": "counts", "measure": "OR"},
        {"effect": EFFECT, "tau": TAU, "baseline": "normal(-1, 0.3)"},
    ),
    "arms of means": (
        {"kind": "arms", "data": "means"},
        {"arm": "normal(10, 1)", "sigma": "log_normal(0.7, 0.4)"},
    ),
    "arms of events": ({"kind": "arms", "data": "events"}, {"arm": "beta(3, 7)"}),
    "survival": (
        {"kind": "survival", "data": "times", "horizon": 5},
        {"effect": EFFECT, "intercept": "normal(-0.5, 0.3)", "shape": "log_normal(0, 0.2)"},
    ),
    "regression": (
        {"kind": "regression", "data": "patients", "formula": "y ~ arm + age"},
        {"effect": EFFECT, "b": "normal(0, 0.5)", "intercept": "normal(0, 1)", "sigma": "log_normal(0, 0.3)"},
    ),
}


@pytest.fixture
def plan(tmp_path):
    def made(name, **keys):
        evidence, priors = ANALYSES[name]
        if "data" in evidence:
            (path := tmp_path / "data.csv").write_text(DATA[evidence["data"]])
            evidence = evidence | {"data": str(path)}
        return {"evidence": evidence, "question": {"better": "higher"}, "priors": {"P": priors}} | keys

    return made


def scenario_of(document):
    return scenarios_of(validate(Plan, document), Files(), Findings("", "calibration"))[0]


@pytest.mark.parametrize("name", ANALYSES)
def test_under_a_true_prior_coverage_is_nominal_at_every_level(plan, name):
    """The truth's rank in its posterior is then uniform (Cook, Gelman and Rubin 2006). The checks are not run."""
    scenario, rng, count = scenario_of(plan(name, truth="prior")), np.random.default_rng(1), 100
    names = [
        each for each in scenario.model.quantities if each in (*scenario.quantities, "tau", "sigma", "shape")
    ]
    truth = scenario.truth(count, rng)
    true = np.stack([scenario.true_values(truth, each) for each in names], axis=1)
    fits = [model.fit(scenario.priors) for model, _ in scenario.model.replicate(truth, rng)]
    ranks = np.array([fit.marginals(names).cdf(values) for fit, values in zip(fits, true, strict=True)])
    for column in ranks.T:
        assert stats.kstest(column, "uniform").pvalue > 0.002
        assert stats.binomtest(int((np.abs(column - 0.5) < 0.475).sum()), count, 0.95).pvalue > 0.002
    # The prior alone would pass those, so the data must also have brought the estimate nearer the truth.
    assert stats.pearsonr([fit[names[0]].mean for fit in fits], true[:, 0]).statistic > 0.3


@pytest.mark.parametrize("name", ANALYSES)
def test_each_kind_starts_from_its_own_analysis(plan, name):
    found = simulate(Block(scenario_of(plan(name)), 0, 0, 1, Scoring()))
    assert (found.width > 0).all() and np.isfinite(found.statistics[list(RULES).index("miss_risk")]).all()


def test_a_trial_is_simulated_as_counts_and_checked_as_an_analysis_is(plan):
    scenario = scenario_of(plan("trial", truth={"effect": -0.7, "control": 0.5}))
    rng = np.random.default_rng([0, 0, 0])
    ((model, _),) = scenario.model.replicate(scenario.truth(1, rng), rng)
    arms = {name: {"events": int(arm.events), "n": 12} for name, arm in model.summaries.items()}
    findings = counterprior.run(plan("trial") | {"evidence": TRIAL | arms}).findings
    found = simulate(Block(scenario, 0, 0, 1, Scoring()))
    for rule in "contraction", "power_scaling", "conflict", "miss_risk":
        (row,) = findings.rows("checks", statistic=RULES[rule], quantity="effect")
        assert found.statistics[list(RULES).index(rule), 0, 0] == pytest.approx(row["value"], rel=1e-5)


def test_true_values_that_are_left_out_come_from_the_posterior(plan):
    document = plan("meta", truth={"effect": 0.5})
    truth = scenario_of(document).truth(2000, np.random.default_rng(0))
    tau = counterprior.run(plan("meta")).findings.rows("posterior", quantity="tau")[0]
    assert (truth["effect"] == 0.5).all() and np.median(truth["tau"]) == pytest.approx(tau["median"], rel=0.1)


def test_a_prior_that_cannot_be_widened_gives_its_own_posterior_and_says_so(plan, monkeypatch):
    def unreliable(*_):
        raise NotAvailable("A refit is not reliable.")

    monkeypatch.setattr(Refits, "widened", unreliable)
    findings = Findings("", "calibration")
    (scenario,) = scenarios_of(validate(Plan, plan("arms of events")), Files(), findings)
    # beta(3, 7) and 12 of 30 give beta(15, 25).
    assert scenario.truth(4000, np.random.default_rng(0))["arm[High]"].mean() == pytest.approx(
        15 / 40, abs=0.005
    )
    assert "flatters it" in " ".join(findings.warnings)


def test_a_derived_quantity_has_the_same_digits_in_another_process(plan):
    gain = {"gain": "arm[High] - arm[Placebo]"}
    document = plan("arms of events", quantities=gain, score=["gain"], truth="prior")
    scenario = scenario_of(document)
    assert (
        scenario.true_values({"arm[High]": np.array([0.5]), "arm[Placebo]": np.array([0.2])}, "gain") == 0.3
    )

    blocks = [Block(scenario, 0, 0, 1, Scoring())]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        (there,) = running._results(simulate, blocks, pool, 1)
    np.testing.assert_array_equal(there.statistics, simulate(blocks[0]).statistics)


def test_data_sets_that_cannot_be_fitted_are_counted_and_left_out(plan):
    # Beside a risk ratio of e, a control risk over 0.37 is impossible.
    document = plan("trial", evidence=TRIAL | {"measure": "RR"}, replicates=40)
    result = counterprior.calibrate(document, truth={"effect": 1, "control": "uniform(0.3, 0.9)"}, workers=1)
    (row,), (total,) = result.findings.rows("scenarios"), result.findings.rows("coverage")
    assert 0 < row["replicates"] == total["intervals"] < 12
    assert row["coverage"] == pytest.approx(total["coverage"])
    assert f"{40 - row['replicates']} of 40 data sets could not be fitted" in " ".join(result.warnings)
    with pytest.raises(InputError, match="no data set of scenario 1"):
        counterprior.calibrate(document, truth={"effect": 1, "control": 0.9}, workers=1)


def test_a_checkpoint_without_the_count_of_unfitted_data_sets_opens(plan, tmp_path):
    scenarios, checkpoints, path = (
        [scenario_of(plan("meta"))],
        Checkpoints(tmp_path, ""),
        tmp_path / "saved.npz",
    )
    checkpoints.save(path, replace(Tally.empty(scenarios), done=np.array(3)))
    with np.load(path) as stored:
        older = {name: stored[name] for name in stored if not name.startswith("unfitted")}
    np.savez(path, **older)
    assert checkpoints.load(path, Tally.empty(scenarios)).done == 3


@pytest.mark.parametrize("name", ["eight-schools", "workbook"])
def test_a_kind_that_cannot_simulate_itself_is_refused(name, tmp_path):
    copy_example(name, tmp_path)
    with pytest.raises(InputError, match="does not say how new data arise"):
        counterprior.calibrate(tmp_path / "analysis.toml")


def test_an_approximate_likelihood_is_refused(plan):
    with pytest.raises(InputError, match="Put an exact one first"):
        counterprior.calibrate(plan("arms of events", likelihoods={"Rough": {"model": "normal()"}}))


def test_an_adjusted_network_is_refused(tmp_path):
    (tmp_path / "arms.csv").write_text("study,treatment,n,fair,good\nS,Placebo,80,12,6\nS,B,80,20,18\n")
    (tmp_path / "analysis.toml").write_text(
        '[evidence]\nkind = "network"\ndata = "arms.csv"\ncategories = ["fair", "good"]\ncumulative = false\n'
    )
    with pytest.raises(InputError, match=r"ordered categories.*cannot be calibrated"):
        counterprior.calibrate(tmp_path / "analysis.toml")
