"""What a table of arms means: its control, its patients, its codes and its margin. Unclear ones are asked about."""

import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.errors import Ambiguous, InputError

QUICK = {"checks": {"run": False}}
RISKS = {"arm": ["Placebo", "Drug"], "events": [40, 44], "n": [400, 400]}


def patients(count=40, seed=0, **columns):
    y = np.random.default_rng(seed).normal(size=count).round(2)
    return pd.DataFrame({"arm": np.repeat(["Placebo", "Drug"], count // 2), "y": y} | columns)


def evidence(frame, **options):
    return counterprior.arms(frame, **QUICK, **options).table("evidence").set_index("arm")


@pytest.fixture
def answers(tmp_path, command_json):
    """Follow each piece of a question's advice on the command line, and give each reading's tables."""

    def follow(frame):
        pd.DataFrame(frame).to_csv(path := tmp_path / "trial.csv", index=False)
        with pytest.raises(Ambiguous) as asked:
            counterprior.arms(path, **QUICK)
        return [
            command_json("arms", path, "--better", "higher", *shlex.split(advice))["tables"]
            for advice in asked.value.readings.values()
        ]

    return follow


def test_zero_is_the_control_wherever_it_stands():
    frame = patients(arm=[1] * 20 + [0] * 20)
    row = counterprior.arms(frame, better="lower", **QUICK).findings.rows("differences")[0]
    assert (row["arm"], row["control"]) == ("1", "0")
    assert row["median"] == pytest.approx(frame.y[:20].mean() - frame.y[20:].mean(), abs=1e-3)


def test_two_arms_with_no_plain_control_are_asked_about(answers):
    found = answers(RISKS | {"arm": ["Warfarin", "Apixaban"]})
    assert [tables["differences"][0]["control"] for tables in found] == ["Apixaban", "Warfarin"]


def test_three_arms_with_no_control_name_none_and_ignore_row_order():
    frame = patients(60, arm=["Ten", "Two", "Five"] * 20)
    first, second = (counterprior.arms(each, better="lower", **QUICK) for each in (frame, frame[::-1]))
    assert first.summary[:3] == second.summary[:3] and "differences" not in first.findings.tables
    with pytest.raises(Ambiguous, match="Which arm is the control"):
        counterprior.arms(frame, better="lower", margin=0.5)


@pytest.mark.parametrize(
    "header", ["id", "Patient", "Subject ID", "USUBJID", "pid", "participant", "record_id"]
)
@pytest.mark.parametrize("time", ["visit", "stage", "note"])
def test_patients_who_repeat_are_refused_with_their_count(header, time):
    frame = pd.concat(patients(**{header: [f"X{n}" for n in range(40)], time: visit}) for visit in (1, 2, 3))
    with pytest.raises(InputError, match="40 patients appear 3 times") as refused:
        counterprior.arms(frame)
    assert "X0" not in str(refused.value)
    assert (f'columns={{"cluster": "{header}"}}' in str(refused.value)) == (time == "note")


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [*range(1, 21)] * 2, "period": [1, 2] * 10 + [2, 1] * 10},
        {"id": [*range(39), 0]},
        {"id": range(40), "patient": np.repeat(range(20), 2)},
        {"visit": [1, 2] * 20},
    ],
    ids=["crossover", "one twice", "numbered rows", "no identifier"],
)
def test_other_repeats_are_refused(columns):
    with pytest.raises(InputError, match="would be counted"):
        counterprior.arms(patients(**columns))


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [*range(1, 21)] * 2},
        {"id": [*range(5)] * 8, "cluster": np.repeat(range(8), 5)},
        {"subject": [*range(5)] * 8, "site": np.repeat([1, 2, 3, 4] * 2, 5)},
        {"id": ["", "NA"] * 20},
    ],
)
def test_ids_that_restart_are_not_repeats(columns):
    assert evidence(patients(**columns)).n.tolist() == [20, 20]


TOTALS = {
    "arm": ["Placebo", "Drug"] * 3,
    "events": [10, 14, 20, 27, 30, 41],
    "n": np.repeat([50, 100, 150], 2),
}


@pytest.mark.parametrize("header", ["stage", "month"])
def test_totals_that_could_be_running_are_asked_about(header, answers):
    running, new = answers(TOTALS | {header: [1, 1, 2, 2, 3, 3]})
    assert [tables["evidence"][0]["n"] for tables in (running, new)] == [150, 300]
    assert running["winners"][0]["p_best"] == pytest.approx(0.932, abs=0.003)


@pytest.mark.parametrize(
    "change", [{"n": [50] * 6}, {"events": [10, 14, 9, 27, 30, 41]}, {"n": [50, 50, 52, 52, 54, 54]}]
)
def test_totals_that_cannot_be_running_are_not(change):
    frame = TOTALS | {"stage": [1, 1, 2, 2, 3, 3]} | change
    assert evidence(frame).n.sum() == sum(frame["n"])


@pytest.mark.parametrize(
    ("header", "codes"),
    [("y", (1, 2)), ("y", (-1, 1)), ("outcome", ("alive", "died")), ("y", ("failure", "success"))],
)
def test_an_outcome_of_two_codes_is_asked_about(header, codes, answers):
    frame = patients().drop(columns="y").assign(**{header: [codes[0], *[codes[1]] * 3] * 10})
    assert [tables["evidence"][0]["events"] for tables in answers(frame)[:2]] == [5, 15]


@pytest.mark.parametrize(
    "words", [("Yes", "No"), ("Responder", "Non-responder"), ("improved", "not improved")]
)
def test_an_outcome_and_its_denial_are_read(words):
    assert evidence(patients(y=[words[0], *[words[1]] * 3] * 10)).events.tolist() == [5, 5]


@pytest.mark.parametrize(
    ("code", "values"), [(-99, None), (999, None), (9, [0, 1] * 20), (-9, range(0, 4000, 100))]
)
def test_a_code_for_missing_is_asked_about(code, values, answers):
    frame = patients() if values is None else patients(y=values)
    frame.loc[3, "y"] = code
    missing, real = (tables["evidence"][0] for tables in answers(frame))
    assert (missing["n"], missing["missing"], real["n"]) == (19, 1, 20)


@pytest.mark.parametrize(
    "values",
    [
        range(60, 100),
        range(-20, 20),
        [*range(10)] * 4,
        range(99, 1000, 23),
        [94, 95, 96, 98, 99] * 8,
        [*range(39), 88],
    ],
)
def test_nines_among_their_neighbours_are_values(values):
    assert evidence(patients(y=values)).n.sum() == 40


def test_a_table_with_two_outcomes_is_asked_about(answers):
    found = answers(patients(events=[0, 1] * 20))
    assert [tables["evidence"][0]["outcome"] for tables in found] == ["binary", "continuous"]


def test_an_sd_and_an_se_must_agree():
    summaries = {"arm": ["Placebo", "Drug"], "mean": [1, 2], "sd": [2, 2], "n": [100, 100]}
    assert evidence(summaries | {"se": [0.2, 0.2]}).sd.tolist() == [2, 2]
    with pytest.raises(InputError, match=r"gives an SE of 0\.2"):
        evidence(summaries | {"se": [2, 2]})


def test_non_inferiority_leads_the_summary_and_is_the_conclusion():
    result = counterprior.arms(RISKS, better="lower", margin=0.05, **QUICK)
    control, drug = stats.beta(40.5, 360.5), stats.beta(44.5, 356.5)
    exact = control.expect(lambda risk: drug.cdf(risk + 0.05))
    assert result.table("differences").p_non_inferior[0] == pytest.approx(exact, abs=1e-3)
    assert result.table("probability").probability[0] == pytest.approx(exact, abs=1e-3)
    assert 'Non-inferiority of "Drug" to "Placebo" is not shown' in result.summary[0]
    assert "best" not in " ".join(result.summary)


@pytest.mark.parametrize(
    "frame",
    [
        RISKS | {"events": [0, 0], "n": [600, 12]},
        RISKS | {"events": [3, 3], "n": [30, 30]},
        {"arm": ["Placebo", "Drug"], "events": [0, 0], "exposure": [600, 12]},
        {"arm": ["Placebo", "Drug"], "mean": [1, 1], "sd": [1, 1], "n": [900, 5]},
    ],
)
def test_no_default_prior_hands_non_inferiority_to_a_small_trial(frame):
    rows = counterprior.arms(frame, better="lower", margin=0.05, **QUICK).table("differences")
    assert rows.p_non_inferior.max() < 0.8 and "Sceptical" in set(rows.prior)


def test_each_of_several_arms_has_its_own_chance_of_non_inferiority():
    frame = {"arm": ["Bad's", "Placebo", "Good"], "mean": [7, 10, 10], "sd": [3] * 3, "n": [200] * 3}
    result = counterprior.arms(frame, better="higher", margin=1, **QUICK)
    assert result.table("probability").probability[:2].tolist() == pytest.approx(
        stats.t.cdf(np.array([-2, 1]) / 0.3, 398), abs=1e-3
    )


def test_non_inferiority_tips_on_a_dial():
    frame = {"arm": ["Placebo", "Drug"], "mean": [0, 0], "sd": [1, 1], "n": [50, 50]}
    result = counterprior.arms(
        frame,
        better="lower",
        margin=0.5,
        priors="flat()",
        likelihoods="normal(sigma=s)",
        dials={"s": {"value": 1, "from": 0.5, "to": 3}},
        **QUICK,
    )
    assert result.table("tipping").value.item() == pytest.approx(0.5 / 0.2 / stats.norm.ppf(0.975), rel=3e-3)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (RISKS, {"better": "lower", "margin": 10}, "give 0.1"),
        (RISKS, {"better": "higher", "margin": 0.8}, "neither a ratio"),
        (RISKS, {"better": "higher", "margin": 0.3}, "no difference comes near"),
        (
            {"arm": RISKS["arm"], "events": [40, 44], "exposure": [400] * 2},
            {"better": "lower", "margin": 1.3},
            "ratio",
        ),
        (patients(), {"better": "lower", "margin": 50}, "no difference comes near"),
        (RISKS, {"margin": 0.1}, "Which way is better"),
        (RISKS, {"meaningful": 0.1}, "Which way is better"),
        (RISKS, {"better": "lower", "meaningful": 5}, "give 0.05"),
        (RISKS, {"target": 0.1}, "no use for target"),
        (RISKS, {"baseline_risk": 0.1}, "no use for baseline_risk"),
        (RISKS, {"certainty": 0.9}, "certainty is for a conclusion"),
        (RISKS, {"event": 1}, "for each patient"),
    ],
)
def test_an_option_that_can_have_no_effect_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        counterprior.arms(frame, **options)


@pytest.mark.parametrize(
    ("header", "options"), [("patient", []), ("mrn", ["--column", "cluster = mrn"]), ("cluster", [])]
)
def test_no_output_names_a_patient(header, options, tmp_path, command):
    ids = [f"ZQX-{number}" for number in range(40)]
    frame = patients(**{header: ids})
    if options:
        frame = pd.concat([frame, patients(seed=1, **{header: [each.lower() for each in ids]})])
    frame.to_csv(path := tmp_path / "trial.csv", index=False)
    for ending in ("html", "docx", "xlsx", "json") if options else ("json",):
        status, shown, error = command(
            "arms", path, "--better", "higher", *options, "--out", out := tmp_path / f"r.{ending}"
        )
        written = out.read_bytes()
        if zipfile.is_zipfile(out):
            with zipfile.ZipFile(out) as archive:
                written = b"".join(map(archive.read, archive.namelist()))
        assert status == 0 and b"row " in written
        assert b"zqx-" not in (written + f"{shown}{error}".encode()).lower()


def random_trial(kind, rng):
    sizes = rng.integers(4, 10, 2) * 6
    drug, total = np.repeat([0, 1], sizes), sizes.sum()
    values = {
        "scores": {"y": rng.normal(0.3 * drug, 1 + drug)},
        "costs": {"y": rng.lognormal(0.3 * drug, 1)},
        "binary": {"y": (rng.random(total) < 0.2 + 0.1 * drug).astype(int)},
        "count": {"events": rng.poisson(1 + 0.3 * drug), "exposure": 1},
    }[kind.split()[0]]
    clusters = {"clusters": {"cluster": np.arange(total) // 6}, "sites": {"cluster": np.arange(total) % 4}}
    return pd.DataFrame(
        {"arm": np.where(drug, "Drug", "Placebo"), **values, **clusters.get(kind.split()[-1], {})}
    )


@pytest.mark.parametrize(
    "kind",
    [
        "costs",
        *(
            f"{y} {design}"
            for y in ("scores", "binary", "count")
            for design in ("alone", "clusters", "sites")
        ),
    ],
)
def test_renaming_reordering_swapping_or_counting_the_other_outcome_mirrors_the_answer(kind):
    rng = np.random.default_rng(len(kind))
    frame = random_trial(kind, rng)

    def chances(frame, arm="Drug", better="higher", **options):
        rows = counterprior.arms(frame, better=better, **QUICK, **options).table("decision")
        return rows[rows.action == arm].p_best.to_numpy()

    expected = pytest.approx(chances(frame), abs=1e-3)
    assert chances(frame.iloc[rng.permutation(len(frame))]) == expected
    assert chances(frame.replace({"Drug": "Placebo", "Placebo": "Drug"}), "Placebo") == expected
    renamed = frame.replace({"Drug": "Alpha", "Placebo": "Beta"})
    assert chances(renamed, "Alpha", control="Alpha") == expected
    with pytest.raises(Ambiguous):
        chances(renamed)
    if kind.startswith(("binary", "scores")):
        assert chances(frame.assign(y=1 - frame.y), better="lower") == expected


def test_a_row_of_totals_is_not_an_arm():
    with pytest.raises(InputError, match="sum of the arms"):
        counterprior.arms({"arm": ["Placebo", "Drug", "Total"], "events": [10, 20, 30], "n": [100, 100, 200]})


def test_a_study_id_is_a_patients_only_if_there_are_many():
    assert evidence(patients(STUDYID="TRIAL-1")).n.sum() == 40
    with pytest.raises(InputError, match="20 patients appear 2 times"):
        counterprior.arms(patients(study_id=np.repeat(range(20), 2)))


def test_a_stage_with_no_events_has_no_leader():
    frame = {"arm": ["Placebo", "Drug"] * 2, "stage": [1, 1, 2, 2], "events": [0, 0, 9, 1], "n": [300, 6] * 2}
    rules = {"stages": {"select_above": 0.8}}
    rows = counterprior.arms(frame, better="higher", decision=rules, **QUICK).findings.rows(
        "stages", stage="1"
    )
    assert rows and all(row["status"] is None and "no leader" in row["note"] for row in rows)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_advice_on_repeated_patients_gives_the_t_test_on_their_means(noise):
    frame = pd.concat([patients(id=range(40))] * 3)
    frame["y"] += np.random.default_rng(1).normal(0, noise, 120)
    means = frame.groupby("id").y.mean()
    row = counterprior.arms(frame, columns={"cluster": "id"}, **QUICK).findings.rows("differences")[0]
    exact = stats.ttest_ind(means[20:], means[:20]).confidence_interval()
    assert (row["lower"], row["upper"]) == pytest.approx(exact, abs=0.02)
