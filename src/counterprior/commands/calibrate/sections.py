"""How well the checks catch wrong answers in a simulated design."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from counterprior.commands.calibrate.results import few_caught
from counterprior.commands.calibrate.tables import CALIBRATION, CALIBRATION_SCENARIOS, COVERAGE, THRESHOLDS
from counterprior.findings import Findings, Row, wording
from counterprior.findings import table as declared
from counterprior.report.document import Block, Cell, Figure, Paragraph, Section, Table
from counterprior.report.format import MISSING, distinct, notes
from counterprior.report.tabulate import Derived, tabulate

RULE_TITLES = {
    "contraction": "Contraction",
    "prior_only": "Prior-only benchmark",
    "power_scaling": "Power-scaling",
    "weak_likelihood": "Weak likelihood",
    "refit": "Halved and doubled refit",
    "composite": "Composite (2 of 4)",
    "rank_screen": "Rank screen",
    "conflict": "Conflict p",
    "miss_risk": "Miss risk",
}
_SUBSET: Derived = "Scenarios", lambda row: row["subset"].capitalize()
_KEY = (
    "Sensitivity is the share of missing intervals on which the rule fired; false alarms are the share of covering "
    "ones. An AUC of 0.5 is chance. Monte Carlo standard errors are in brackets."
)


def sections(findings: Findings) -> Iterator[Section]:
    rates = findings.rows(CALIBRATION)
    several = len(distinct(rates, "subset")) > 1
    subset = [_SUBSET] if several else []
    controls = (
        " Controls are the scenarios in which the data were made too weak on purpose." if several else ""
    )
    remarks = notes(
        {"note": f"{RULE_TITLES[row['rule']]}: {row['note']}"}
        for row in rates
        if row["note"] and row["subset"] == "all"
    )
    rule = "Rule", lambda row: RULE_TITLES[row["rule"]]
    shown = *subset, rule, *_rates(CALIBRATION, "sensitivity", "false_alarm", "auc")
    note = f"{_KEY}{controls} {remarks}".strip()
    blocks: list[Block] = [
        tabulate(findings, CALIBRATION, *shown, note=note, terminal=True, place="first", groups=len(subset))
    ]
    if findings.has_series("roc") and findings.rows(THRESHOLDS):
        caption = (
            "Each statistic over all its thresholds. A marker shows the rule in use; the diagonal is chance."
        )
        blocks.append(Figure("roc", caption, lambda: _figures().roc(findings, RULE_TITLES), place="first"))
    blocks += _thresholds(findings, subset)
    yield Section("Do the checks catch the misses?", blocks)
    caption = (
        "Each point is one quantity in one scenario. Those low and to the left are wrong without warning."
    )
    figure = Figure(
        "coverage-against-warning",
        caption,
        lambda: _figures().coverage_against_warning(findings, RULE_TITLES),
    )
    yield Section("Coverage", [_coverage(findings), figure, *_scenarios(findings)])


def _figures() -> Any:
    from counterprior.commands.calibrate import figures as calibration

    return calibration


def _rate(row: Row, column: str) -> Cell:
    if row[column] is None:
        return MISSING
    if column == "sensitivity" and (caught := few_caught(row)):
        return Cell(caught)
    error = row.get(f"{column}_error")
    if error is not None and error >= 0.1:
        return Cell(f"{row[column]:.2f} ({error:.2f})")
    return Cell(f"{row[column]:.3f}" + ("" if error is None else f" ({error:.4f})"))


def _rates(table: declared.Table, *columns: str) -> list[Derived]:
    return [(table.columns[name].title, partial(_rate, column=name)) for name in columns]


def _warns_at(row: Row) -> str:
    if row["threshold"] is None:
        return "none"
    return f"{row['direction']} {wording.number(round(row['threshold'], 9))}"


def _thresholds(findings: Findings, subset: list[Derived]) -> Iterator[Block]:
    if not (found := findings.rows(THRESHOLDS)):
        return
    caption = (
        f"Thresholds that give at most {wording.given(100 * found[0]['target_false_alarm'])}% false alarms."
    )
    note = "They were chosen and measured on the same replicates, and hold for these scenarios only."
    shown = ("Warn at", _warns_at), *_rates(THRESHOLDS, "sensitivity", "false_alarm")
    layout: dict[str, Any] = {"terminal": True, "groups": len(subset)}
    yield tabulate(findings, THRESHOLDS, *subset, "statistic", *shown, caption=caption, note=note, **layout)


def _coverage(findings: Findings) -> Table:
    rates = _rates(COVERAGE, "coverage", "wrong_side", "wrong_side_among_misses")
    harmful = "Harmful", lambda row: f"{row['harmful']:,} of {row['scenario_quantities']:,}"
    note = (
        "Wrong side: a confident decision on a side of no effect where the truth does not lie. Harmful: quantities "
        "whose intervals missed more than twice as often as they should in their scenario."
    )
    return tabulate(findings, COVERAGE, _SUBSET, "intervals", *rates, harmful, note=note)


def _scenarios(findings: Findings) -> Iterator[Block]:
    found = sorted(findings.rows(CALIBRATION_SCENARIOS), key=lambda row: row["coverage"])
    keys = list(found[0])
    factors = [key for key in keys[1 : keys.index("control")] if len(distinct(found, key)) > 1]
    harmful = [row for row in found if row["harmful"]]
    shown = harmful if len(found) > 40 and harmful else found[:40]

    def described(row: Row) -> str:
        parts = [
            row[key] if isinstance(row[key], str) else f"{key} = {wording.given(row[key])}" for key in factors
        ]
        return (
            f"{row['scenario']}: {', '.join(parts) or 'the only one'}{' (control)' if row['control'] else ''}"
        )

    shares = ("coverage", "wrong_side", "fires_composite", "fires_miss_risk")
    rows = [[described(row), row["quantity"], *(_rate({c: row[c]}, c) for c in shares)] for row in shown]
    columns = ["Scenario", "Quantity", "Coverage", "Wrong side", "Composite fires", "Miss risk fires"]
    yield Table(
        "Scenarios, from the lowest coverage up.", columns, rows, terminal=len(found) <= 12, place="appendix"
    )
    if len(shown) < len(found):
        yield Paragraph(
            f"The Excel and JSON results hold all {len(found):,} rows.", "muted", place="appendix"
        )
