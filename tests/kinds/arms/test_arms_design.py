"""What a table shows of its trial's design, in columns that the analysis would otherwise pass over."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.errors import Ambiguous, InputError

QUICK = {"checks": {"run": False}}
ARMS = np.repeat(["Placebo", "Drug"], 120)


def difference(frame, **options):
    return counterprior.arms(frame, better="lower", **QUICK, **options).findings.rows("differences")[0]


@pytest.fixture
def answers(tmp_path, command_json):
    """Follow each piece of a question's advice on the command line, and give each reading's tables."""

    def follow(frame, **options):
        pd.DataFrame(frame).to_csv(path := tmp_path / "trial.csv", index=False)
        with pytest.raises(Ambiguous) as asked:
            counterprior.arms(path, better="lower", **QUICK, **options)
        return [
            command_json("arms", path, "--better", "lower", *shlex.split(advice))["tables"]
            for advice in asked.value.readings.values()
        ]

    return follow


def width(row):
    return row["upper"] - row["lower"]


def test_groups_within_arms_are_asked_about_whatever_their_name(answers):
    rng, group = np.random.default_rng(0), np.repeat(range(12), 20)
    frame = pd.DataFrame({"arm": ARMS, "y": rng.normal(size=12)[group] + rng.normal(size=240)})
    clustered, pooled = (tables["differences"][0] for tables in answers(frame.assign(dag=group)))
    means = frame.y.groupby(group).mean()
    assert width(clustered) == pytest.approx(
        np.ptp(stats.ttest_ind(means[:6], means[6:]).confidence_interval()), rel=0.15
    )
    assert width(pooled) == pytest.approx(width(difference(frame)))
    assert width(difference(frame.assign(**{"GP surgery": group}))) == pytest.approx(width(clustered))
    with pytest.raises(InputError, match="to ignore"):
        difference(frame, ignore="dag")


@pytest.mark.parametrize("seed", range(12))
def test_ordinary_columns_change_nothing(seed):
    rng = np.random.default_rng(seed)
    sex, baseline = rng.integers(2, size=240), rng.integers(10, size=240)
    level = sex + baseline / 5 + 0.5 * (ARMS == "Drug") + rng.normal(size=240)
    outcome = [{"y": level}, {"events": (level > 2).astype(int)}, {"events": rng.poisson(np.exp(level / 3))}]
    frame = pd.DataFrame({"arm": ARMS} | outcome[seed % 3])
    further = {
        "sex": np.array(["F", "M"])[sex],
        "baseline": baseline,
        "age": rng.integers(40, 80, 240),
        "name": [f"Name {row}" for row in range(240)],
        "date": pd.date_range("2020-01-01", periods=40).repeat(6).astype(str),
        "years_ill": rng.exponential(5, 240),
        "followup_days": rng.integers(350, 380, 240),
        "improved": np.where(level > 1.5, "yes", "no"),
    }
    assert difference(frame.assign(**further)) == difference(frame)


@pytest.mark.parametrize("sites", [{}, {"cluster": np.tile(range(2), 120)}])
def test_counts_are_as_uncertain_as_their_patients_vary(sites):
    events = np.random.default_rng(1).negative_binomial(0.7, 0.15, 240)
    welch = stats.ttest_ind(events[:120], events[120:], equal_var=False).confidence_interval()
    row = difference({"arm": ARMS, "events": events} | sites)
    assert width(row) == pytest.approx(np.ptp(welch), rel=0.2)


@pytest.mark.parametrize(("header", "most"), [("followup_days", 1), ("time", 1), ("months_in_trial", 99)])
def test_unequal_time_at_risk_is_asked_about(header, most, answers):
    rng = np.random.default_rng(2)
    times = np.where(ARMS == "Drug", 4, 1) * rng.uniform(0.8, 1.2, 240)
    events = rng.poisson(times * np.where(ARMS == "Drug", 0.3, 0.6)).clip(0, most)
    rates, totals = answers({"arm": ARMS, "events": events, header: times})
    expected = events[120:].sum() / times[120:].sum() - events[:120].sum() / times[:120].sum()
    assert rates["differences"][0]["median"] == pytest.approx(expected, abs=0.01)
    assert expected < 0 < totals["differences"][0]["median"]


def confounded(header):
    group = np.repeat([1, 2, 1, 2], [90, 30, 30, 90])
    y = 5 * group - (ARMS == "Drug") + np.random.default_rng(3).normal(size=240)
    design = np.column_stack([ARMS == "Drug", group, np.ones(240)])
    return {"arm": ARMS, "y": y, header: group}, np.linalg.lstsq(design, y)[0][0]


@pytest.mark.parametrize("header", ["stage", "site", "Region"])
def test_arms_are_compared_within_strata_of_unequal_allocation(header):
    frame, least_squares = confounded(header)
    assert difference(frame)["median"] == pytest.approx(least_squares, abs=0.02)
    with pytest.raises(Ambiguous, match="shared_clusters"):
        difference(frame, likelihoods="normal()")


def test_any_other_column_that_reverses_the_result_is_asked_about(answers):
    frame, least_squares = confounded("severity")
    within, pooled = (tables["differences"][0]["median"] for tables in answers(frame))
    assert within == pytest.approx(least_squares, abs=0.02) and pooled > 0


def test_the_summary_opens_with_what_was_counted():
    frame = {"arm": ARMS, "outcome": ["No relapse", "Relapse", "No relapse"] * 80}
    assert 'outcome is "Relapse", where' in counterprior.arms(frame, better="higher", **QUICK).summary[0]


@pytest.mark.parametrize("count", ["n", "freq", "Count"])
@pytest.mark.parametrize("values", [[1, 0], ["Yes", "No"], ["Relapse", "No relapse"]])
def test_a_frequency_table_is_its_patients(count, values):
    frame = {"arm": ["Drug"] * 2 + ["Placebo"] * 2, "outcome": values * 2, count: [10, 190, 30, 70]}
    rows = counterprior.arms(frame, **QUICK).table("evidence")
    assert (rows.events.tolist(), rows.n.tolist()) == ([10, 30], [200, 100])


@pytest.mark.parametrize(("outcome", "count"), [("event", "n"), ("outcome", "wt")])
def test_a_doubtful_frequency_table_is_asked_about(outcome, count, answers):
    frame = {"arm": ["Drug"] * 2 + ["Placebo"] * 2, outcome: [1, 0] * 2, count: [10, 190, 30, 70]}
    found = [[row["events"] for row in tables["evidence"]] for tables in answers(frame)]
    assert found == [[10, 30], [1, 1]]


@pytest.mark.parametrize("visits", [["Baseline", "Week 12"], [0, 12], ["pre", "post"]])
def test_a_baseline_is_never_averaged_with_the_outcome(visits):
    frame = {"subject": np.repeat(range(120), 2), "visit": visits * 120, "arm": ARMS, "y": range(240)}
    with pytest.raises(InputError, match=r"such as the last visit\. For .* where={.visit.: "):
        difference(frame)
    with pytest.raises(Ambiguous, match="before treatment"):
        difference(frame, columns={"cluster": "subject"})


def test_a_margin_that_may_be_a_ratio_is_asked_about(answers):
    rates = {"arm": ["Drug", "Placebo"], "events": [800, 500], "exposure": [500, 500]}
    ratio, gap = (tables["probability"][0]["probability"] for tables in answers(rates, margin=1.3))
    assert ratio < 0.001 and gap > 0.999
    means = {"arm": ["Drug", "Placebo"], "mean": [1.6, 1], "sd": [1, 1], "n": [200, 200]}
    with pytest.raises(Ambiguous, match="a ratio or a difference"):
        difference(means, margin=1.3)
    assert difference(means | {"mean": [5.2, 5], "sd": [2, 2]}, margin=1.3)["p_non_inferior"] > 0.999


def test_a_rare_third_code_is_asked_about_but_a_score_is_not():
    values = ([1] * 11 + [2] * 8 + [3]) * 12
    with pytest.raises(Ambiguous, match=r'missing=\["3"\]'):
        difference({"arm": ARMS, "outcome": values})
    for frame in {"score": values}, {"outcome": [1, 2, 3] * 80}:
        assert difference({"arm": ARMS} | frame)["median"] == pytest.approx(0, abs=1e-3)
