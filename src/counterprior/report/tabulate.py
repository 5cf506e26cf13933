"""A report's table, made from a declared table's roles and titles."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from counterprior import findings as found
from counterprior.findings import Findings, Row, wording
from counterprior.findings.table import Column, Role
from counterprior.report.document import Cell, Table
from counterprior.report.format import estimate_cell, level, marked, notes, varying
from counterprior.report.layout import PAGE_ROWS

# A column of the report's own: its title, and its cell for a row.
Derived = tuple[str, Callable[[Row], str | Cell]]

_WORDS: dict[Role, Callable[[Any], str]] = {
    Role.NUMBER: wording.number,
    Role.COUNT: wording.number,
    Role.PROBABILITY: wording.percent,
    Role.P_VALUE: wording.probability,
    Role.FLAG: lambda flag: wording.NOT_AVAILABLE if flag is None else "yes" if flag else "no",
}
_UNSHOWN = ("lower", "upper", "likelihood", "reliable", "note", "status")


def tabulate(
    findings: Findings,
    table: found.Table,
    *shown: str | Derived,
    rows: Sequence[Row] | None = None,
    caption: str | None = None,
    note: str | None = None,
    **layout: Any,
) -> Table:
    """The columns `shown`, or else all. The rows' notes are the footnote, unless `note` is given.

    "prior" stands for whichever of the prior and the likelihood vary, and "median" for it and its interval.
    """
    rows = findings.rows(table) if rows is None else rows
    wanted = shown or [name for name in table.columns if name not in _UNSHOWN]
    names = [each for item in wanted for each in (varying(rows) if item == "prior" else [item])]
    columns = [_worded(findings, table.columns[each]) if isinstance(each, str) else each for each in names]
    return Table(
        caption or f"{table.title}.",
        [title for title, _ in columns],
        [[cell(row) for _, cell in columns] for row in rows[:PAGE_ROWS]],
        notes(rows) if note is None else note,
        omitted=max(len(rows) - PAGE_ROWS, 0),
        **layout,
    )


def case_columns(names: Sequence[str]) -> list[Derived]:
    """Columns for "prior" or "likelihood", where other rows than those shown decide which of them vary."""
    return [(name.capitalize(), partial(_text, name)) for name in names]


def _text(name: str, row: Row) -> str:
    return "" if row.get(name) is None else str(row[name])


def _worded(findings: Findings, column: Column) -> Derived:
    name, role = column.name, column.role
    if role is Role.VALUE and name == "median":
        return f"Median ({level(findings)} CrI)", lambda row: estimate_cell(findings, row, column.of)

    def cell(row: Row) -> str | Cell:
        value = row.get(name)
        if role is Role.VALUE:
            return marked(row, wording.amount(value, findings.label(column.of or row["quantity"])))
        if role in _WORDS:
            return marked(row, _WORDS[role](value))
        return findings.label(row[name]).title if name == "quantity" else _text(name, row)

    return column.title, cell
