"""The risk difference and the number needed to treat."""

import math
from collections.abc import Iterator
from typing import Any

from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.tables.absolute import ABSOLUTE
from counterprior.report.document import Cell, Section, Table
from counterprior.report.format import grouped, level, marked, varying
from counterprior.report.layout import PAGE_ROWS
from counterprior.report.tabulate import tabulate

_POINTS = Label("Risk difference", percent=True)


def sections(findings: Findings) -> Iterator[Section]:
    """Of several treatments, the body and the terminal show the primary analysis, and the appendix all that fit."""
    rows = findings.rows(ABSOLUTE)
    by_treatment = grouped(rows, "treatment")
    if len(by_treatment) == 1:
        tables = [_absolute(findings, rows, terminal=rows[0]["baseline_risk"] is not None)]
    else:
        first = [own[0] for own in by_treatment.values()]
        tables = [_absolute(findings, first, "treatment", terminal=True)]
        if len(first) < len(rows) <= PAGE_ROWS:
            every = [row for own in by_treatment.values() for row in own]
            tables.append(_absolute(findings, every, "treatment", place="appendix"))
    yield Section("Absolute effect", tables)


def _absolute(findings: Findings, rows: list[Row], *by: str, **layout: Any) -> Table:
    baseline = rows[0]["baseline_risk"]
    setting = (
        "in the trial" if baseline is None else f"at a baseline risk of {wording.given(100 * baseline)}%"
    )
    if (lower := rows[0].get("baseline_lower")) is not None:
        risk = wording.estimate(baseline, lower, rows[0]["baseline_upper"], _POINTS)
        setting = f"at an uncertain baseline risk of {risk}"
    note = "“Fewer” is the number of patients treated for one fewer event, and “more” for one more."
    if any(row["lower"] < 0 < row["upper"] for row in rows):
        note += " An interval that includes no difference passes through infinity (∞)."
    return tabulate(
        findings,
        ABSOLUTE,
        *by,
        "prior",
        (f"Risk difference ({level(findings)} CrI)", _difference),
        ("NNT", lambda row: marked(row, _needed(math.copysign(row["nnt"], row["median"])))),
        (f"NNT, {level(findings)} CrI", lambda row: marked(row, _needed_interval(row))),
        rows=rows,
        caption=f"Risk difference (treatment minus {rows[0]['comparator'] if by else 'control'}, in percentage "
        f"points) and number needed to treat (NNT), {setting}.",
        note=note,
        groups=len(by) + len(varying(rows)) - 1,
        **layout,
    )


def _difference(row: Row) -> Cell:
    return marked(row, wording.estimate(row["median"], row["lower"], row["upper"], _POINTS))


def _needed(patients: float, side: bool = True) -> str:
    """Rounded up, as is usual. The sign is that of the risk difference."""
    if abs(patients) > 1e9:
        return "∞"
    count = f"{math.ceil(abs(patients) - 1e-9):,}"
    return f"{count} ({'fewer' if patients < 0 else 'more'})" if side else count


def _needed_interval(row: Row) -> str:
    first, last = row["nnt_at_lower"], row["nnt_at_upper"]
    if row["lower"] < 0 < row["upper"]:
        return f"{_needed(first)} to ∞ to {_needed(last)}"
    first, last = sorted((first, last), key=abs)
    return f"{_needed(first, side=False)} to {_needed(last)}"
