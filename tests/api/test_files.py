"""No output replaces an input, a failed write loses nothing, and a report holds only what was used."""

import errno
import json
import os
import runpy
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import counterprior
from counterprior.analysis.sweep import Sweep
from counterprior.errors import InputError
from counterprior.inputs.embedded import Embedded, embed
from counterprior.inputs.files import Files
from counterprior.inputs.layouts import read_studies

STUDIES = {
    "study": ["A", "A", "B", "B"],
    "treatment": ["Placebo", "Drug"] * 2,
    "events": [20, 12, 30, 22],
    "n": [100, 100, 150, 150],
}
PRIVATE = {"investigator": ["Secret One", "Secret Two", "Secret Three", "Secret Four"]}
META = ("--measure", "OR", "--effects", "common", "--better", "lower")
BORROWING = """
[evidence]
kind = "single-arm"
events = 4
n = 20
[priors]
Flat = "beta(1, 1)"
Earlier = "pooled('earlier.csv')"
"""
LAYOUTS = runpy.run_path(str(Path(__file__).parents[1] / "inputs" / "test_study_layouts.py"))["LAYOUTS"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with the studies as text and as a workbook, earlier arms, and an analysis of those."""
    work = tmp_path / "Secret folder"
    work.mkdir()
    monkeypatch.chdir(work)
    studies = pd.DataFrame(STUDIES | PRIVATE)
    Path("studies.csv").write_text(
        f"Secret title\n# Secret comment\n{studies.to_csv(index=False)}Note: Secret\n"
    )
    with pd.ExcelWriter("studies.xlsx") as book:
        studies.to_excel(book, sheet_name="Data", index=False, startrow=2)
        pd.DataFrame(PRIVATE).to_excel(book, sheet_name="Other", index=False)
    Path("earlier.csv").write_text("study,events,n,contact\nA,5,30,Secret\nB,9,40,Secret\n")
    Path("analysis.toml").write_text(BORROWING)
    return work


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def meta(data="studies.csv", **options):
    return counterprior.meta(data, measure="OR", effects="common", better="lower", **options)


def repeated_elsewhere(result, tmp_path, monkeypatch):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    result.save(elsewhere / "result.json")
    monkeypatch.chdir(elsewhere)
    assert "Secret" not in Path("result.json").read_text()
    return counterprior.run("result.json")


@pytest.mark.parametrize(
    "arguments",
    [
        ("meta", "studies.xlsx", *META, "--out", "studies.xlsx"),
        ("meta", "studies.xlsx", *META, "--out", "sub/../studies.xlsx"),
        ("meta", "studies.csv", *META, "--out", "new.html", "--out", "symbolic.json"),
        ("meta", "symbolic.json", *META, "--save-draws", "studies.csv"),
        ("meta", "studies.csv", *META, "--save-draws", "hard.csv"),
        ("meta", "sub/evidence.csv", *META, "--tables", "sub"),
        ("run", "analysis.toml", "--save-analysis", "analysis.toml"),
        ("run", "analysis.toml", "--save-draws", "earlier.csv"),
        ("single-arm", "4/20", "--prior", "pooled('earlier.csv')", "--save-draws", "earlier.csv"),
        ("calibrate", "analysis.toml", "--save-analysis", "analysis.toml"),
        ("prior", "analysis.toml", "--save-analysis", "./analysis.toml"),
        ("design", "analysis.toml", "--save-analysis", "analysis.toml"),
        ("draws", "h*.csv", "--save-draws", "studies.csv"),
    ],
    ids=" ".join,
)
def test_an_output_that_is_an_input_is_refused_before_any_fit(command, monkeypatch, arguments):
    Path("sub").mkdir()
    Path("symbolic.json").symlink_to("studies.csv")
    os.link("studies.csv", "hard.csv")
    os.link("studies.csv", "sub/evidence.csv")
    monkeypatch.setattr(Sweep, "_case", lambda *_: pytest.fail("a model was fitted"))
    before = snapshot()
    status, _, message = command(*arguments)
    assert status == 2
    assert "is an input of this analysis" in message
    assert snapshot() == before


def test_a_table_that_only_the_result_names_is_checked_before_anything_is_written(command):
    Path("inputs.csv").write_text("name,type,mean,se\nc,cost,100,10\n")
    before = snapshot()
    status, _, message = command("prior", "inputs.csv", "--out", "new.json", "--tables", ".")
    assert (status, snapshot()) == (2, before)
    assert "would replace inputs.csv" in message


def test_tables_and_figures_may_go_beside_an_input_of_another_name(command):
    assert command("prior", "pooled('earlier.csv')", "--tables", ".", "--figures", ".")[0] == 0
    assert Path("priors.csv").exists()


def test_python_refuses_too_wherever_it_has_moved_to(folder, monkeypatch):
    result, studies = counterprior.run("analysis.toml"), meta("studies.xlsx")
    result.save("result.json")
    os.link("earlier.csv", "posterior.csv")
    before = snapshot()
    monkeypatch.chdir(folder.parent)
    for save, name in [
        (result.save_analysis, "analysis.toml"),
        (result.save_draws, "earlier.csv"),
        (result.save_tables, "."),
        (studies.save, "studies.xlsx"),
        (counterprior.load(folder / "result.json").save, "result.json"),
        (counterprior.run(folder / "result.json").save, "result.json"),
    ]:
        with pytest.raises(InputError, match="is an input"):
            save(folder / name)
    monkeypatch.chdir(folder)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--out", "r.xlsx", "--save-draws", "./R.xlsx"), "same file"),
        (("--out", "r.html", "--out", "r.html"), "same file"),
        (("--tables", ".", "--save-draws", "posterior.csv"), "same file"),
        (("--tables", "r.html", "--out", "r.html"), "same file"),
        (("--figures", "earlier.csv/figures"), "is not a folder"),
        (("--draw-count", "10"), "--save-draws"),
        (("--draw-count", "0", "--save-draws", "d.csv"), "at least 1"),
    ],
)
def test_outputs_that_cannot_all_be_written_are_refused_first(command, options, message):
    status, _, said = command("run", "absent.toml", *options)
    assert status == 2
    assert message in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("example", "--copy", "here"), "name an example"),
        (("example", "--out", "r.html"), "name an example"),
        (("example", "liver", "--copy", "here", "--out", "r.html"), "Give it alone"),
        (("prior", "beta(2, 8)", "--out", "r.json", "--save-draws", "d.csv"), "no posterior"),
        (("prior", "beta(2, 8)", "--family", "gamma"), '"family" has no effect'),
        (("prior", "beta(2, 8)", "--draws", "10"), '"draws" has no effect'),
        (("prior", "beta(2, 8)", "--around", "2"), '"around" has no effect'),
        (("prior", "beta(2, 8)", "--seed", "2"), '"seed" has no effect'),
        (("prior", "--predictors", "3", "--threshold", "1"), '"thresholds" has no effect'),
        (("prior", "--predictors", "3", "--outcome", "logistic", "--sigma", "2"), '"sigma" has no effect'),
        (("prior", "analysis.toml", "--draws", "10"), "holds its own settings"),
        (("calibrate", "analysis.toml", "--checkpoints", "earlier.csv"), "is not a folder"),
    ],
)
def test_an_option_with_no_effect_is_refused(command, arguments, message):
    before = snapshot()
    status, _, said = command(*arguments)
    assert (status, snapshot()) == (2, before)
    assert message in said


def test_a_calibration_goes_to_one_place():
    with pytest.raises(InputError, match="workers and executor"):
        counterprior.calibrate("analysis.toml", workers=2, executor=object())


def test_an_expert_has_one_weight():
    judgements = {"expert": "A", "probability": [0.25, 0.5, 0.75], "value": [1, 2, 3], "weight": [1, 1, 2]}
    with pytest.raises(InputError, match='weight of "A" is 1 and 2'):
        counterprior.prior(pd.DataFrame(judgements))


@pytest.mark.parametrize(
    ("method", "name"),
    [
        *(("save", f"old.{suffix}") for suffix in ("html", "docx", "xlsx", "json")),
        *(("save_draws", f"old.{suffix}") for suffix in ("csv", "xlsx", "nc")),
        ("save_analysis", "old.toml"),
    ],
)
def test_a_full_disk_keeps_the_old_file(monkeypatch, method, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    result = counterprior.run("analysis.toml")
    monkeypatch.setattr("counterprior.report.html.render", lambda _: "page")
    monkeypatch.setattr("counterprior.report.word.render", lambda _: b"document")
    Path(name).write_text("old")
    before = snapshot()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=f"{name}: cannot write here .No space left"):
        getattr(result, method)(name)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("broken", "option", "name"),
    [
        ("xlsxwriter.workbook.Workbook._store_workbook", "--out", "old.xlsx"),
        ("counterprior.report.word.render", "--out", "old.docx"),
        ("matplotlib.figure.Figure.savefig", "--out", "old.html"),
        ("matplotlib.figure.Figure.savefig", "--figures", "."),
    ],
)
def test_a_library_that_fails_gives_an_error_and_leaves_nothing(command, monkeypatch, broken, option, name):
    def fail(*_, **__):
        raise RuntimeError("it broke")

    if name != ".":
        Path(name).write_text("old")
    before = snapshot()
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    monkeypatch.setattr(broken, fail)
    status, _, message = command("prior", "beta(2, 8)", option, name)
    assert (status, snapshot()) == (2, before)
    assert "could not be written (RuntimeError: it broke)" in message


def test_a_folder_in_the_way_of_one_table_stops_them_all():
    Path("tables/tails.csv").mkdir(parents=True)
    with pytest.raises(InputError, match="this is a folder"):
        counterprior.prior("beta(2, 8)").save_tables("tables")
    assert os.listdir("tables") == ["tails.csv"]


@pytest.mark.parametrize("source", ["text", "workbook", "named sheet", "frame"])
def test_a_result_holds_only_the_cells_used_and_repeats_anywhere(folder, tmp_path, monkeypatch, source):
    data = {"text": folder / "studies.csv", "frame": pd.DataFrame(STUDIES | PRIVATE)}
    result = meta(data.get(source, "studies.xlsx"), sheet="Data" if source == "named sheet" else None)
    assert "investigator" not in json.dumps(result.as_json())
    again = repeated_elsewhere(result, tmp_path, monkeypatch)
    assert again.provenance["agrees"]
    assert again.provenance["input_hash"] == result.provenance["input_hash"]
    again.save_analysis("again.toml")
    assert counterprior.run("again.toml").tables["posterior"] == result.tables["posterior"]


def test_a_column_is_kept_when_it_is_used(tmp_path, monkeypatch):
    data = {"study": list("ABCD"), "est": [-0.4, -0.1, 0.2, 0.3], "se": [0.2] * 4, "dose": [1, 2, 3, 5]}
    result = meta(data | PRIVATE, columns={"y": "est"}, covariates=["dose"])
    assert repeated_elsewhere(result, tmp_path, monkeypatch).provenance["agrees"]


def test_rows_that_were_passed_over_are_left_out(tmp_path, monkeypatch):
    pd.DataFrame(STUDIES | {"treatment": ["Placebo", "Secret drug"] * 2}).to_csv("both.csv", index=False)
    result = counterprior.single_arm("4/20", priors={"Earlier": "pooled('both.csv', arm='Placebo')"})
    assert repeated_elsewhere(result, tmp_path, monkeypatch).provenance["agrees"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_embedded_part_of_each_layout_reads_as_the_file_does(layout):
    Path("layout.csv").write_text(LAYOUTS[layout][1], "utf-8")
    source = Files().locate("layout.csv")
    table = read_studies(source)
    again = read_studies(Embedded("layout.csv", json.loads(json.dumps(embed(source.tables)))))
    assert (again.headers, list(again.lines), again.measure) == (
        table.headers,
        list(table.lines),
        table.measure,
    )
    for name in table.headers:
        assert again.columns[name] == table.columns[name]


def patients():
    outcomes = [round(0.37 * (7 * row % 11) + row % 2 + 0.00123, 5) for row in range(24)]
    ids = [f"Secret-{row}" for row in range(24)]
    return pd.DataFrame(
        {"id": ids, "study": ["A"] * 12 + ["B"] * 12, "arm": ["Placebo", "Drug"] * 12, "y": outcomes}
    )


def test_patients_stay_out_of_a_result_which_finds_them_again(folder, monkeypatch):
    Path("patients.csv").write_text(patients().to_csv(index=False) + "Note: Secret-3 withdrew\n")
    Path("reports").mkdir()
    counterprior.meta(patients=folder / "patients.csv", effects="common").save("reports/result.json")
    stored = json.loads(Path("reports/result.json").read_text())
    assert "Secret" not in str(stored)
    assert stored["provenance"]["data"]["patients.csv"].keys() == {"sha256", "path"}
    monkeypatch.chdir(folder.parent)
    assert counterprior.run(folder / "reports/result.json").provenance["agrees"]


def test_a_saved_analysis_of_a_frame_of_patients_has_no_ids():
    result = counterprior.meta(patients=patients(), effects="common")
    assert result.provenance["data"]["patients.csv"].keys() == {"sha256"}
    result.save_analysis("saved.toml")
    assert list(pd.read_csv("saved-patients.csv")) == ["study", "arm", "y"]
    assert counterprior.run("saved.toml").tables["posterior"] == result.tables["posterior"]


def test_a_saved_analysis_finds_a_wildcard_from_its_own_folder(folder):
    for chain in 1, 2:
        pd.DataFrame({"mu": [(37 * chain * draw % 401) / 401 for draw in range(400)]}).to_csv(
            f"chain{chain}.csv", index=False
        )
    Path("saved").mkdir()
    result = counterprior.draws(folder / "chain*.csv")
    assert "Secret" not in str(result.as_json())
    result.save_analysis("saved/draws.toml")
    assert counterprior.run("saved/draws.toml").tables["posterior"] == result.tables["posterior"]


def test_a_repeat_that_disagrees_exits_with_3_and_still_writes(command):
    meta().save("result.json")
    assert command("run", "result.json")[0] == 0
    stored = json.loads(Path("result.json").read_text())
    stored["tables"]["posterior"][0]["median"] += 0.01
    Path("result.json").write_text(json.dumps(stored))
    assert command("run", "result.json", "--out", "again.json")[0] == 3
    assert [row["column"] for row in counterprior.load("again.json").tables["agreement"]] == ["median"]


def test_patients_are_not_taken_for_earlier_studies():
    pd.DataFrame({"study": patients()["id"], "events": [0, 1] * 12, "n": 1}).to_csv("each.csv", index=False)
    with pytest.raises(InputError, match="a row for each patient"):
        counterprior.prior("historical('each.csv')")


def test_a_design_keeps_its_inputs():
    plan = '[design]\noutcome = "binary"\nn = 20\n[success]\nconclusion = "risk > 0.2"\ncertainty = 0.9\n'
    Path("design.toml").write_text(plan + BORROWING[BORROWING.index("[priors]") :])
    with pytest.raises(InputError, match="is an input"):
        counterprior.design("design.toml").save_analysis("design.toml")
