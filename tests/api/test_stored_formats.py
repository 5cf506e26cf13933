"""What a released version stored opens whole. The files in data/format-* are never edited."""

import io
import json
from importlib import import_module
from pathlib import Path

import pytest

import counterprior

FOLDERS = sorted(Path(__file__).with_name("data").glob("format-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_files_open_and_give_the_same_posterior(folder, tmp_path):
    stored = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    for name in "result.json", "report.html":
        opened = counterprior.load(folder / name)
        assert opened.as_json() == stored
        opened.save(tmp_path / "again.xlsx")
    for name in "analysis.toml", "report.html":
        posterior = counterprior.run(folder / name).tables["posterior"]
        for now, before in zip(posterior, stored["tables"]["posterior"], strict=True):
            assert {key: now[key] for key in before} == pytest.approx(before)


OLD_DEFAULTS = Path(__file__).with_name("data") / "stored-by-0.1.0"


@pytest.mark.parametrize("name", ["trial.json", "arms.json", "meta.json"])
def test_a_result_made_under_other_defaults_opens_whole(name, tmp_path):
    opened = counterprior.load(OLD_DEFAULTS / name)
    assert opened.as_json() == json.loads((OLD_DEFAULTS / name).read_text(encoding="utf-8"))
    opened.save(tmp_path / "again.html")
    opened.save(tmp_path / "again.docx")
    opened.show(screen := io.StringIO(), full=True)
    assert all(sentence in " ".join(screen.getvalue().split()) for sentence in opened.summary)
    assert counterprior.load(tmp_path / "again.html").as_json() == opened.as_json()


@pytest.fixture
def later_version(monkeypatch):
    monkeypatch.setattr(import_module("counterprior.api.run"), "__version__", "9.0")


@pytest.mark.usefixtures("later_version")
def test_a_repeat_under_new_defaults_says_that_it_differs_and_why(command, tmp_path):
    status, _, _ = command("run", OLD_DEFAULTS / "trial.json", "--out", tmp_path / "again.json")
    assert status == 3
    said = " ".join(counterprior.load(tmp_path / "again.json").summary[:2])
    assert "no longer agree" in said
    assert "made with counterprior 0.1.0, and this is 9.0" in said


@pytest.mark.usefixtures("later_version")
def test_a_stored_analysis_that_is_refused_can_be_written_out_and_mended(command, tmp_path):
    stored = json.loads((OLD_DEFAULTS / "meta.json").read_text(encoding="utf-8"))
    stored["provenance"]["analysis"] = stored["provenance"]["analysis"].replace('"OR"', '"unknown"')
    (tmp_path / "old.json").write_text(json.dumps(stored), encoding="utf-8")
    status, _, message = command("run", tmp_path / "old.json")
    assert status == 2
    assert "made with counterprior 0.1.0" in message
    analysis = tmp_path / "analysis.toml"
    counterprior.load(tmp_path / "old.json").save_analysis(analysis)
    analysis.write_text(analysis.read_text(encoding="utf-8").replace('"unknown"', '"OR"'), encoding="utf-8")
    assert len(counterprior.run(analysis).tables["evidence"]) == len(stored["tables"]["evidence"])
