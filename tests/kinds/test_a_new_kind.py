"""One module and one line of the registry give a kind its command, function, checks, decision and reports."""

import inspect
import json
import typing
from pathlib import Path

import docx
import openpyxl
import pytest
import toy_kind

import counterprior
from counterprior import registry

UTILITY = {"act": "-100 * rate - 20", "wait": "-200 * rate"}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(registry.KINDS, "falls", registry.Entry("toy_kind:FALLS", "Count falls."))


def test_the_kind_is_under_100_lines():
    assert len(Path(toy_kind.__file__).read_text().splitlines()) < 100


def test_its_function_has_the_checks_and_a_decision():
    result = counterprior.falls(9, days=30, utility=UTILITY)
    # Gamma(1, 1) becomes Gamma(10, 31), under which a quiet day has the chance (31/32)^10.
    assert result.tables["quiet_days"][0]["chance"] == pytest.approx((31 / 32) ** 10)
    known = {row["statistic"] for row in result.tables["checks"] if row["value"] is not None}
    assert {"contraction", "prior_sensitivity", "refit_shift", "conflict_p", "miss_risk"} <= known
    assert [row["action"] for row in result.tables["decision"] if row["best"]] == ["act", "wait"]
    assert counterprior.run({"evidence": {"kind": "falls", "falls": 9}}).fit()["rate"].mean == pytest.approx(
        10 / 31
    )


def test_its_command_has_help_and_writes_every_format(command, tmp_path):
    assert "The days of counting." in command("falls", "--help")[1]
    paths = {suffix: tmp_path / f"report.{suffix}" for suffix in ("html", "docx", "xlsx", "json")}
    options = [word for action in UTILITY.items() for word in ("--utility", " = ".join(action))]
    options += [word for path in paths.values() for word in ("--out", path)]
    status, _, message = command("falls", 9, "--days", 30, *options)
    assert status == 0, message
    assert "Quiet day" in paths["html"].read_text(encoding="utf-8")
    assert any(
        cell.text == "Quiet day"
        for table in docx.Document(paths["docx"]).tables
        for cell in table.rows[0].cells
    )
    assert "quiet_days" in openpyxl.load_workbook(paths["xlsx"]).sheetnames
    assert json.loads(paths["json"].read_text(encoding="utf-8"))["kind"] == "falls"
    assert command("run", paths["html"])[0] == 0


@pytest.mark.parametrize("name", [*registry.KINDS, "prior", "calibrate", "design", "run"])
def test_every_keyword_has_a_type_and_help_and_is_a_flag(name, command):
    function = getattr(counterprior, name.replace("-", "_"))
    keywords = inspect.signature(function).parameters
    assert keywords.keys() <= typing.get_type_hints(function).keys()
    assert all(f"\n{keyword}\n    " in function.__doc__ for keyword in keywords)
    if (registry.KINDS | registry.FUNCTIONS)[name].purpose:
        shown = command(name, "--help")[1]
        typed = [each for each in function.arguments if not each.option.python_only]
        flags = [
            each.option.flags[0] if each.option.flags else f"--{each.name.replace('_', '-')}"
            for each in typed
        ]
        assert [flag for flag in flags if flag not in shown] == []
