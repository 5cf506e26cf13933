"""Made-up inputs that invite a confident wrong answer, each with the right one or the question to ask."""

import math
import shlex
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
CONVENTIONAL = (
    "30 of 60 patients in the conventional-ventilation group died, as compared with 15 of 60 in the "
    "protective-ventilation group"
)
UNSIGNED = (
    "Death occurred in 60 (15%) of 400 patients given the drug and 84 (21%) of 400 given usual care "
    "(absolute difference 6.0%, 95% CI 0.7 to 11.3)"
)


@pytest.fixture
def run(command_json, monkeypatch):
    """The result of a command line, run in the folder of one section's files."""

    def in_section(section, line):
        monkeypatch.chdir(CASES / section)
        return command_json(*shlex.split(line))

    return in_section


def first(result, table, **equal):
    return next(row for row in result["tables"][table] if equal.items() <= row.items())


@pytest.mark.parametrize(
    ("section", "line", "benefit", "within"),
    [
        ("meaning", "meta harmful-drug.csv --measure OR --better lower", 0.006, 0.002),
        ("meaning", f'trial "{UNSIGNED}" --better lower', 0.986, 0.002),
        ("meaning", f'trial "{CONVENTIONAL}" --measure RD --better lower', 0.997, 0.002),
        ("defaults", 'trial "8/10000 vs 18/10000" --measure RR --better lower', 0.969, 0.001),
        ("defaults", "meta many-empty-studies.csv --measure OR --better lower", 0.45, 0.02),
        ("defaults", "meta no-empty-studies.csv --measure OR --better lower", 0.45, 0.02),
        ("defaults", "meta one-tiny-study.csv --measure RR --better lower", 0.998, 0.002),
    ],
)
def test_the_probability_of_benefit(run, section, line, benefit, within):
    found = first(run(section, line), "probability", title="Any benefit")
    assert found["probability"] == pytest.approx(benefit, abs=within)


@pytest.mark.parametrize(
    ("line", "quantity", "ratio"),
    [
        ("meta harmful-drug.csv --measure OR --better lower", "effect", 3.20),
        ("meta ratios-under-yi.csv --measure HR", "effect", 0.80),
        ("meta odds-ratios-with-counts.csv --measure RR", "effect", 1.42),
        ("meta revman-swapped.csv --effects common", "effect", 1.454),
        (
            'network three-arms-by-id.csv --measure OR --effects common --prior "effect = flat()"',
            "effect[A]",
            0.70,
        ),
    ],
)
def test_the_pooled_ratio(run, line, quantity, ratio):
    found = first(run("meaning", line), "posterior", quantity=quantity)
    assert math.exp(found["median"]) == pytest.approx(ratio, abs=0.015)


@pytest.mark.parametrize(
    ("section", "line", "chance", "within"),
    [
        ("defaults", "arms eight-clusters.csv --better higher", 0.75, 0.03),
        ("defaults", "arms unequal-sds.csv --better higher", 0.89, 0.01),
        ("meaning", "arms running-totals.csv --better higher --cumulative", 0.932, 0.005),
    ],
)
def test_the_chance_that_the_leading_arm_is_best(run, section, line, chance, within):
    rows = run(section, line)["tables"]["decision"][:2]
    assert max(row["p_best"] for row in rows) == pytest.approx(chance, abs=within)


def test_an_arm_coded_0_is_the_control(run):
    row = first(run("meaning", "arms arms-as-1-and-0.csv --better lower"), "differences")
    assert (row["control"], row["median"]) == ("0", pytest.approx(-0.98, abs=0.01))


def test_every_default_likelihood_of_a_skewed_outcome_compares_means(run):
    rows = run("defaults", "arms length-of-stay.csv --better lower")["tables"]["decision"]
    assert {row["action"] for row in rows if row["best"]} == {"Usual care"}


def test_no_events_show_no_winner(run):
    result = run("defaults", "arms no-events.csv --better higher")
    assert "no winner" in result["summary"][0] and "the data decide" not in " ".join(result["summary"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('trial "HR 0.82 (95% CI 0.68 to 0.99)" --meaningful 1.3', "--margin"),
        ('trial "20/180 vs 8/185" --measure RD --better lower --conclusion "difference < 5"', "0.05"),
        ('trial "400/1000 vs 460/1000" --meaningful 0.85', "--measure"),
        ("arms three-visits.csv --better higher", "40 patients"),
        ("arms running-totals.csv --better higher", "--cumulative"),
    ],
)
def test_it_asks_or_refuses(command, monkeypatch, line, words):
    monkeypatch.chdir(CASES / "meaning")
    status, _, message = command(*shlex.split(line))
    assert status == 2 and words in message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            'no-log-prior.csv --prior "Sceptical: mu = normal(0, 0.2)" --probability "mu > 0"',
            "--fitted-prior",
        ),
        (
            'log-odds-ratio.csv --fitted-prior "b = normal(0, 2.5)" --prior "S: b = sceptical(0.81)"',
            "--scale",
        ),
        (
            'brms.csv --variables b_Intercept --fitted-prior "b_Intercept = student_t(3, -5.1, 10.2)"',
            "Intercept",
        ),
        ('fixed-param.csv --probability "mu > 0"', "posterior"),
        ("generated-with-warmup.csv", "warm-up"),
    ],
)
def test_the_full_files_of_draws_are_asked_about(command, reference, monkeypatch, line, words):
    monkeypatch.chdir(reference.parent / "cases" / "draws")
    status, _, message = command("draws", *shlex.split(line))
    assert status == 2 and words in message


def test_netmetas_pairs_give_its_common_effects(run):
    result = run(
        "files", 'network netmeta-pairwise.csv --measure OR --effects common --prior "effect = flat()"'
    )
    for quantity, netmeta in (("effect[A]", [-0.423, 0.203]), ("effect[B]", [-0.470, 0.239])):
        found = first(result, "posterior", quantity=quantity)
        assert [found["mean"], found["sd"]] == pytest.approx(netmeta, abs=5e-4)


def test_a_report_of_arms_names_no_patient(run, tmp_path):
    report = tmp_path / "report.html"
    result = run("files", f"arms patients-with-ids.csv --better higher --out {shlex.quote(str(report))}")
    rows = (CASES / "files/patients-with-ids.csv").read_text().splitlines()[1:]
    written = report.read_text(encoding="utf-8") + str(result)
    assert not [row for row in rows if row.split(",")[0] in written]
