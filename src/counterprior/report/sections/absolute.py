"""The risk difference and the number needed to treat."""

import math
from collections.abc import Iterator

from counterprior.findings import Findings, Label, Row, wording
from counterprior.report.document import Section, Table
from counterprior.report.format import case_cells, case_titles, level, marked, varying

_POINTS = Label("Risk difference", percent=True)


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("Absolute effect", [_absolute(findings, findings.rows("absolute"))])


def _absolute(findings: Findings, rows: list[Row]) -> Table:
    columns, baseline = varying(rows), rows[0]["baseline_risk"]
    setting = (
        "in the trial" if baseline is None else f"at a baseline risk of {wording.given(100 * baseline)}%"
    )
    crosses = any(row["lower"] < 0 < row["upper"] for row in rows)
    return Table(
        f"Risk difference (treatment minus control, in percentage points) "
        f"and number needed to treat (NNT), {setting}.",
        [
            *case_titles(columns),
            f"Risk difference ({level(findings)} CrI)",
            "NNT",
            f"NNT, {level(findings)} CrI",
        ],
        [
            [
                *case_cells(row, columns),
                marked(row, wording.estimate(row["median"], row["lower"], row["upper"], _POINTS)),
                marked(row, _needed(math.copysign(row["nnt"], row["median"]))),
                marked(row, _needed_interval(row)),
            ]
            for row in rows
        ],
        note="“Fewer” is the number of patients treated for one fewer event, and “more” for one more."
        + " An interval that includes no difference passes through infinity (∞)." * crosses,
        terminal=True,
        groups=len(columns) - 1,
    )


def _needed(patients: float, side: bool = True) -> str:
    """Rounded up, as is usual. The sign is that of the risk difference."""
    if abs(patients) > 1e9:
        return "∞"
    return f"{math.ceil(abs(patients) - 1e-9):,}" + side * (" (fewer)" if patients < 0 else " (more)")


def _needed_interval(row: Row) -> str:
    first, last = row["nnt_at_lower"], row["nnt_at_upper"]
    if row["lower"] < 0 < row["upper"]:
        return f"{_needed(first)} to ∞ to {_needed(last)}"
    first, last = sorted((first, last), key=abs)
    return f"{_needed(first, side=False)} to {_needed(last)}"
