"""The command line, the analysis file and Python say the same, and refuse bad input alike."""

import json
import subprocess
import sys

import pytest

import counterprior
from counterprior import priors

RESULT = "RR 0.87 (95% CI 0.75-1.01)"
TRIAL = f'[evidence]\nkind = "trial"\nresult = "{RESULT}"\n'


def test_three_interfaces_agree(command_json, tmp_path):
    saved = tmp_path / "analysis.toml"
    typed = command_json(
        *(
            "trial",
            RESULT,
            "--meaningful",
            0.85,
            "--prior",
            "Doubt: sceptical(0.81); source = The protocol",
            "--prior",
        ),
        *("Earlier: discount(published('HR 0.80 (0.73-0.87)'), a0)", "--dial", "a0 = 0.5 from 0 to 1"),
        *("--quantity", "saved = 100 * (1 - ratio)", "--save-analysis", saved),
    )
    community = {
        "Doubt": {"effect": priors.sceptical(0.81), "source": "The protocol"},
        "Earlier": priors.discount(priors.published("HR 0.80 (0.73-0.87)"), 0.5),
    }
    called = counterprior.trial(
        RESULT, meaningful=0.85, priors=community, quantities={"saved": "100 * (1 - ratio)"}
    ).as_json()
    assert command_json("run", saved)["tables"] == typed["tables"]
    for table in "posterior", "probability":
        assert called["tables"][table] == typed["tables"][table]
    assert typed["tables"]["priors"][0]["source"] == "The protocol"


@pytest.mark.parametrize(
    ("options", "benefit"),
    [
        ((), None),
        (("--better", "higher"), "ratio > 1"),
        (("--better", "higher", "--meaningful", 1.2), "ratio > 1"),
        (("--meaningful", 0.8), "ratio < 1"),
    ],
)
def test_lower_is_never_assumed_to_be_better(command_json, options, benefit):
    rows = command_json("trial", RESULT, *options)["tables"]["probability"]
    assert {row["title"]: row["statement"] for row in rows}.get("Any benefit") == benefit


def test_a_prior_is_echoed_on_the_reported_scale(command):
    assert "2.25 (" in command("trial", RESULT, "--prior", "normal(0.81, 0.1)")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("trial", "RR 0.7 (95% CI 0.75-1.01)"), "outside"),
        (("trial", "RR 0.5 (95% CI 0-1.01)"), "zero"),
        (("trial", "HR 0.8, P<0.001"), "interval"),
        (("trial",), "give result"),
        (("trial", "--measure", "HR", "--estimate", 0.8, "--se", 0.1), "log_estimate"),
        (
            ("trial", "--treatment", "mean=1, sd=-2, n=5", "--control", "mean=1, sd=2, n=5"),
            "treatment.sd should be greater than 0",
        ),
        (("trial", "--treatment", "3/10", "--control", "mean=1, sd=2, n=5"), "one kind"),
        (("trial", RESULT, "--prior", "skeptical(0.8)"), 'Did you mean "sceptical"'),
        (("trial", RESULT, "--prior", "normal(0, -1)"), "must be above zero, but is -1"),
        (("trial", RESULT, "--prior", "normal(0, 9**9**9)"), "finite"),
        (("trial", RESULT, "--prior", "tau = half_normal(1)"), 'no parameter "tau"'),
        (("trial", RESULT, "--prior", "published('MD 2 (95% CI 1 to 3)')"), "another scale"),
        (("trial", RESULT, "--likelihood", "poisson()"), "does not suit"),
        (("trial", RESULT, "--meaningful", -0.16), "not its log"),
        (("trial", RESULT, "--meaningful", 1.2, "--better", "lower"), "harm"),
        (("trial", RESULT, "--probability", "rato < 1"), 'Did you mean "ratio"'),
        (("trial", RESULT, "--probability", "ratio"), "true or false"),
        (("trial", RESULT, "--dial", "a = 2 from 0 to 1"), "from ≤ value ≤ to"),
        (("trial", RESULT, "--meaningfull", 0.8), "meaningfull"),
        (("trial", "0/10 vs 3/10", "--prior", "flat()"), "improper"),
        (("single-arm", "31/30"), "31"),
        (("single-arm", "--events", 31, "--n", 30), "swapped"),
        (("single-arm", "0/30", "--prior", "beta(0, 0)"), "improper"),
        (("single-arm", "6/30", "--prior", "beta(mean=0.1, se=0.5)"), "must be below"),
        (("single-arm", "6/30", "--prior", "cochrane()"), "trial's effect only"),
        (("example", "paragon"), 'Did you mean "paragon-hf"'),
        (("run", "absent.toml"), "absent.toml"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(command, tmp_path, arguments, message):
    (report := tmp_path / "report.html").write_text("earlier")
    status, out, err = command(*arguments, "--out", report)
    assert (status, out, report.read_text()) == (2, "", "earlier")
    assert message in err
    assert err.count("Error:") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            TRIAL + "[question]\nmeaningfull = 0.8",
            '[question] has no key "meaningfull". Did you mean "meaningful"?',
        ),
        (TRIAL + "[question]\nlevel = true", "question.level should be a number"),
        (TRIAL + "[question]\nmeaningful = nan", "finite"),
        (TRIAL + "[priors.A]\neffect = 0.5", "should be a prior in quotes"),
        (TRIAL + "[priors.A]\nefect = 'flat()'", 'Did you mean "effect"'),
        (TRIAL + "[dials]\na = { value = 1, form = 0, to = 2 }", 'Did you mean "from"'),
        (TRIAL + "[quantities]\nratio = '1'", "already names"),
        (TRIAL + "title = x\n", "line 4"),
        ("format = 2\n" + TRIAL, "format 1"),
        (TRIAL.replace("trial", "trail"), 'Did you mean "trial"'),
        ("title = 'x'", 'needs "evidence"'),
        (TRIAL + "".join(f"[priors.p{i}]\n" for i in range(201)), "limit is 200"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_analysis_file_names_the_place(command, tmp_path, text, message):
    (path := tmp_path / "plan.toml").write_text(text)
    status, _, err = command("run", path)
    assert status == 2
    assert "plan.toml" in err
    assert message in err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_by_notepad_loads(command_json, tmp_path, encoding):
    title = "Étude de l’insuffisance cardiaque à Genève"
    (path := tmp_path / "plan.toml").write_text(
        f'title = "{title}"\n{TRIAL}', encoding=encoding, newline="\r\n"
    )
    assert command_json("run", path)["title"] == title


def test_an_error_cannot_control_the_terminal(command):
    assert "\x1b" not in command("trial", RESULT, "--prior", "\x1b[2J[bold]: nope()")[2]


@pytest.mark.parametrize("suffix", [".html", ".json"])
def test_a_stored_result_opens_and_repeats(command, tmp_path, suffix):
    stored = tmp_path / f"result{suffix}"
    result = counterprior.trial(
        RESULT, meaningful=0.85, priors=["cauchy(0, 1)", "flat()"], likelihoods="student_t(1)"
    )
    result.save(stored)
    assert counterprior.load(stored).as_json() == result.as_json()
    assert "still agree" in counterprior.run(stored).summary[0]
    median = repr(result.tables["posterior"][0]["median"])
    stored.write_text(stored.read_text(encoding="utf-8").replace(median, "-0.5"), encoding="utf-8")
    repeated = counterprior.run(stored)
    assert "no longer agree" in repeated.summary[0]
    assert {
        "table": "posterior",
        "row": 1,
        "about": "cauchy(0, 1), student_t(1), effect",
        "column": "median",
        "stored": -0.5,
        "repeated": float(median),
    } in repeated.tables["agreement"]


def test_a_report_holds_its_studies_but_not_its_patients(tmp_path):
    (studies := tmp_path / "studies.csv").write_text("study,y,se\nA,-0.3,0.2\nB,-0.1,0.25\nC,-0.5,0.3\n")
    counterprior.meta(studies, measure="OR").save(tmp_path / "meta.json")
    studies.unlink()
    assert counterprior.run(tmp_path / "meta.json").provenance["agrees"]

    (patients := tmp_path / "patients.csv").write_text(
        "arm,y\n" + "".join(f"{'AB'[i % 2]},{i * 37 % 11}.125\n" for i in range(30))
    )
    result = counterprior.arms(patients, control="A")
    result.save(tmp_path / "arms.json")
    assert "text" not in next(iter(result.provenance["data"].values()))
    assert counterprior.run(tmp_path / "arms.json").provenance["agrees"]
    patients.unlink()
    with pytest.raises(counterprior.InputError, match="Put that file beside it"):
        counterprior.run(tmp_path / "arms.json")


def test_a_saved_analysis_finds_its_data(tmp_path, monkeypatch):
    import pandas as pd

    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"study": list("ABC"), "y": [-0.3, -0.1, -0.5], "se": [0.2, 0.25, 0.3]})
    frame.to_csv("studies.csv", index=False)
    (tmp_path / "plans").mkdir()
    for data in frame, "studies.csv":
        result = counterprior.meta(data, measure="OR", priors={"A": {"tau": priors.half_normal(0.5)}})
        result.save_analysis("plans/meta.toml")
        assert counterprior.run("plans/meta.toml").tables["posterior"] == result.tables["posterior"]


def test_the_trial_command_stays_off_the_slow_imports():
    script = f"""
import sys
from counterprior.cli.app import run_command
run_command(["trial", "{RESULT}", "--meaningful", "0.85", "--json"])
print([name for name in ("pandas", "matplotlib", "scipy.stats", "scipy.optimize") if name in sys.modules])
"""
    result, slow = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert json.loads(result)["format"] == 1
    assert slow == "[]"


def test_a_quantity_without_a_mean_is_given_none():
    quantities = {"inverse": "1 / effect", "square": "effect^2"}
    result = counterprior.trial("HR 0.5 (95% CI 0.3-0.83)", priors="flat()", quantities=quantities)
    effect, _, inverse, square = result.tables["posterior"]
    assert (inverse["mean"], inverse["sd"]) == (None, None)
    assert inverse["median"] == pytest.approx(1 / effect["median"], rel=0.01)
    assert square["mean"] == pytest.approx(effect["mean"] ** 2 + effect["sd"] ** 2, rel=1e-4)


def test_ctrl_c_ends_a_run_cleanly(monkeypatch, capsys):
    from counterprior.cli import main

    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("counterprior.api.functions.analyse", interrupted)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(sys, "argv", ["counterprior", "trial", RESULT])
    with pytest.raises(SystemExit, match="130"):
        main()
    assert capsys.readouterr() == ("", "Interrupted.\n")


def test_a_result_may_start_with_a_minus_sign(command_json):
    result = command_json("trial", "-1.0 (95% CI -1.9 to -0.1)", "--measure", "MD", "--meaningful", "-0.5")
    assert result["tables"]["evidence"][0]["estimate"] == -1
