import socket

import numpy as np
import pytest
import tomli_w
from scipy import stats

import counterprior
from counterprior import progress
from counterprior.errors import InputError
from counterprior.simulation.calibration import running
from counterprior.simulation.calibration.rates import roc
from counterprior.simulation.calibration.scenario import RULES, Block, Replicates, Scenario, Scoring
from counterprior.simulation.calibration.tally import Tally

PLAN = {
    "replicates": 200,
    "distance": "hellinger",
    "evidence": {"parameters": ["a"], "design": [[1]], "covariance": ["1 / n"]},
    "factors": {"n": [1, 4]},
    "priors": {"Tight": {"a": "normal(0, 0.5)"}},
    "truth": {"a": [0, 1, 2]},
}
TRIAL = {
    "evidence": {"kind": "trial", "measure": "OR", "log_estimate": -0.4, "se": 0.2},
    "priors": {"Sceptical": {"effect": "normal(0, 0.15)"}},
}


def tables(plan=PLAN, **options):
    return counterprior.calibrate(plan, **options).as_json()["tables"]


def test_coverage_is_that_of_the_closed_form():
    for row in tables(replicates=4000)["scenarios"]:
        n, truth = row["n"], row["true a"]
        estimate, reach = stats.norm(truth * n / (n + 4), n**0.5 / (n + 4)), 1.959964 / (n + 4) ** 0.5
        exact = estimate.cdf(truth + reach) - estimate.cdf(truth - reach)
        assert row["coverage"] == pytest.approx(exact, abs=4 * (exact * (1 - exact) / 4000) ** 0.5 + 3e-4)


def test_monte_carlo_errors_match_the_spread_between_seeds():
    plan = PLAN | {"factors": {"n": 4}, "truth": {"a": "normal(0, 1)"}, "replicates": 1000}
    rows = [tables(plan, seed=seed)["calibration"][-1] for seed in range(25)]
    for column in "sensitivity", "false_alarm", "auc":
        ratio = np.std([row[column] for row in rows], ddof=1) / np.mean(
            [row[f"{column}_error"] for row in rows]
        )
        assert 0.65 < ratio < 1.45


@pytest.mark.parametrize("rule", ["contraction", "miss_risk"])
def test_binned_aucs_and_thresholds_match_those_from_ranks(rule):
    rng, scenario, index = (
        np.random.default_rng(0),
        Scenario({}, None, {}, None, ["a"]),
        list(RULES).index(rule),
    )
    missed = rng.random((1, 5000)) < 0.3
    values = rng.beta(2, 3 + 3 * missed).astype(np.float32)
    statistics, tally = np.tile(values, (len(RULES), 1, 1)), Tally.empty([scenario])
    tally.add(
        Block(scenario, 0, 0, 5000, Scoring()),
        0,
        Replicates(missed, missed, values, statistics > 1, statistics),
    )
    curve = roc(tally.fine[0, index], index)
    ranked = stats.mannwhitneyu(values[~missed], values[missed]).statistic / (missed.sum() * (~missed).sum())
    assert (curve.auc, curve.higher) == (pytest.approx(ranked, abs=1e-4), False)
    place = curve.at(0.1)
    assert (
        0.098
        < np.mean(values[~missed] <= curve.thresholds[place])
        == pytest.approx(curve.false_alarms[place])
    )
    assert np.mean(values[missed] <= curve.thresholds[place]) == pytest.approx(curve.sensitivities[place])


def test_it_runs_the_checks_that_an_analysis_runs():
    evidence, prior = {"kind": "single-arm", "events": 2, "n": 8}, "beta(4, 16)"
    (row,) = tables({"evidence": evidence, "priors": {"P": prior}}, truth={"risk": 0.4}, replicates=20_000)[
        "scenarios"
    ]
    analyses = [counterprior.single_arm(events, 8, priors=prior).findings for events in range(9)]
    for rule in "miss_risk", "composite", "conflict":
        fired = [each.rows("checks", statistic=RULES[rule])[0]["flagged"] for each in analyses]
        assert row[f"fires_{rule}"] == pytest.approx(stats.binom.pmf(np.arange(9), 8, 0.4) @ fired, abs=0.012)


def test_it_starts_from_an_analysis_file(tmp_path, command_json):
    (tmp_path / "analysis.toml").write_text(tomli_w.dumps(TRIAL))
    (tmp_path / "study.toml").write_text('analysis = "analysis.toml"\nreplicates = 4000\ntruth = "prior"')
    (row,) = command_json("calibrate", tmp_path / "study.toml", "--distance", "hellinger")["tables"][
        "coverage"
    ]
    assert row["coverage"] == pytest.approx(0.95, abs=4 * row["coverage_error"])
    direct = command_json(
        "calibrate", tmp_path / "analysis.toml", "--truth", "effect=0,-0.6", "--replicates", 200
    )
    assert [row["harmful"] for row in direct["tables"]["scenarios"]] == [False, True]
    assert "four times as wide" in " ".join(
        command_json("calibrate", tmp_path / "analysis.toml", "--replicates", 200)["summary"]
    )


def test_a_rule_that_is_not_available_has_no_rates():
    rows = {row["rule"]: row for row in tables(PLAN | {"priors": {"Flat": {"a": "flat()"}}})["calibration"]}
    assert rows["contraction"]["false_alarm"] is None and "not available" in rows["contraction"]["note"]
    assert rows["miss_risk"]["false_alarm"] == 0


def test_an_interrupted_run_resumes_to_the_same_digits(tmp_path, monkeypatch):
    def interrupt(task, done, total):
        if (task, done) == ("Simulating", 4):
            raise KeyboardInterrupt

    expected = tables()
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        tables(checkpoints=tmp_path, workers=1)
    assert tables(checkpoints=tmp_path, seed=1) == tables(seed=1)
    simulated, simulate = [], running.simulate
    monkeypatch.setattr(running, "simulate", lambda block: simulated.append(block.index) or simulate(block))
    assert tables(checkpoints=tmp_path, workers=1) == expected
    assert simulated == [0, 4, 5]
    assert not list(tmp_path.iterdir())


def test_local_processes_give_the_same_digits():
    assert tables(workers=2) == tables(workers=1)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_digits(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("counterprior.simulation.running._LARGEST_CHUNK", 1)
    plan, lost = PLAN | {"truth": {"a": np.linspace(0, 2, 40).tolist()}}, []
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster:

        def lose_a_worker(task, done, total):
            if (task, done) == ("Simulating", 3):
                nanny = cluster.workers[0]
                lost.append(len(cluster.scheduler.workers[nanny.worker_address].processing))
                cluster.sync(nanny.process.process.kill)

        with progress.listening(lose_a_worker):
            found = tables(plan, scheduler=cluster.scheduler_address)
    assert lost[0] > 0
    assert found == tables(plan, workers=1)


def test_a_scheduler_that_does_not_answer_is_explained(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("counterprior.simulation.running._CONNECTION_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            tables(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": {"b": 1}}, 'no parameter "b"'),
        ({"truth": {}}, "lacks a"),
        ({"truth": None}, "no data to suggest true values"),
        ({"truth": {"a": "flat()"}}, "improper"),
        ({"replicate": 10}, 'Did you mean "replicates"'),
        ({"replicates": 10**9}, "the limit is"),
        ({"factors": {"m": [1]}}, 'covariance: .*"n"'),
        ({"score": ["z"]}, 'score: "z"'),
        ({"designs": {"One": {"trials": ["missing"]}}}, 'no trial "missing"'),
        (
            {
                "designs": {"One": {"trials": ["T"]}},
                "trials": {"T": {"observes": ["a * a"], "covariance": [1]}},
            },
            "weighted sum",
        ),
    ],
)
def test_bad_plans_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        tables(PLAN | change)
