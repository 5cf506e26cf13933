"""A trial's further answers: absolute effects, Bayes factors, and how far its estimate may mislead."""

import math
from collections.abc import Iterator

from counterprior.findings import Findings, Label, Row, wording
from counterprior.report.document import Section, Table
from counterprior.report.format import case_cells, case_titles, level, marked, varying

_POINTS = Label("Risk difference", percent=True)


def sections(findings: Findings) -> Iterator[Section]:
    for name, title, table in (
        ("absolute", "Absolute effect", _absolute),
        ("bayes_factors", "Is there any effect at all?", _bayes_factors),
        ("replication", "Exaggeration and wrong signs", _replication),
    ):
        if rows := findings.rows(name):
            yield Section(title, [table(findings, rows)])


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


def _bayes_factors(findings: Findings, rows: list[Row]) -> Table:
    label = findings.label("effect")

    def line(row: Row) -> list[str]:
        alternative = (
            row["alternative"] if row["bound"] else wording.interval(row["lower"], row["upper"], label)
        )
        bound = "≥ " if row["bound"] else ""
        chance = f"≥ {wording.number(100 * row['p_null'], 2)}%" if bound else wording.percent(row["p_null"])
        return [alternative, bound + wording.number(row["bf_null"], 2), chance]

    return Table(
        "Bayes factors for exactly no effect, against alternatives of several widths centred on it.",
        [
            f"Alternative ({level(findings)} range)",
            "Bayes factor for no effect",
            "P(no effect), from even odds",
        ],
        [line(row) for row in rows],
        note="Below 1, the data favour the alternative. A minimum is only a bound: it picks, after seeing "
        "the data, the alternative that does best, and so overstates the evidence for an effect.",
        terminal=True,
    )


def _replication(findings: Findings, rows: list[Row]) -> Table:
    columns = varying(rows)
    scale = ", on the log scale" if findings.label("effect").scale == "log" else ""
    return Table(
        "What to expect of this estimate, if the trial is typical of those in the Cochrane database.",
        [*case_titles(columns), "Exaggeration, median (quartiles)", "Shrinkage", "Chance of the wrong sign"],
        [
            [
                *case_cells(row, columns),
                wording.estimate(
                    row["exaggeration"],
                    row["exaggeration_lower_quartile"],
                    row["exaggeration_upper_quartile"],
                ),
                f"{row['shrinkage']:.0%}",
                wording.percent(row["wrong_sign"]),
            ]
            for row in rows
        ],
        note=f"Exaggeration is the size of the estimate over that of the true effect{scale}. "
        "Shrinkage is how much nearer to no effect the posterior mean lies than the estimate.",
        terminal=True,
    )
