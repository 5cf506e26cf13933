"""Rows of findings as the cells of a report: rounded, on the reported scale, and marked when in doubt."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import LIKELIHOODS, POSTERIOR, QUANTITIES
from counterprior.report.document import Cell

MISSING = Cell(wording.NOT_AVAILABLE, "muted")
UNRELIABLE = Cell("unreliable", "flag")

# Control characters, marks that reorder the text around them, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey or a document could not hold.

    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def marked(row: Row, text: str) -> Cell:
    """`text`, unless the row says that it is not reliable. A missing value is greyed."""
    if row.get("reliable") is False:
        return UNRELIABLE
    return MISSING if text == wording.NOT_AVAILABLE else Cell(text)


def expected_cell(row: Row) -> Cell:
    """The range that a predictive check expects, flagged where the data fall outside it."""
    text = wording.interval(row["lower"], row["upper"])
    return Cell(f"{text}: misfit", "flag") if row["flagged"] else Cell(text)


def number_cell(row: Row, column: str, digits: int = 3) -> Cell:
    return marked(row, wording.number(row.get(column), digits))


def percent_cell(row: Row, column: str = "probability", against: float | None = None) -> Cell:
    return marked(row, wording.percent(row.get(column), against))


def estimate_cell(findings: Findings, row: Row, quantity: str | None = None) -> Cell:
    """The row's `median (lower to upper)`, on the reported scale of `quantity`, or of its own."""
    label = findings.label(quantity or row["quantity"])
    return marked(row, wording.estimate(row.get("median"), row.get("lower"), row.get("upper"), label))


def level(findings: Findings) -> str:
    """The coverage of the intervals, such as "95%"."""
    return f"{wording.given(100 * findings.provenance.get('level', 0.95))}%"


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """The values in a column, once each, in the order in which they first appear."""
    return list(dict.fromkeys(row[column] for row in rows if row.get(column) is not None))


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """Rows by their value in one column, or by the tuple of their values in several."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        key = tuple(row.get(column) for column in columns)
        groups.setdefault(key if len(key) > 1 else key[0], []).append(row)
    return groups


def varying(rows: Sequence[Row]) -> list[str]:
    """Which of "prior" and "likelihood" tell these rows apart; "prior" when neither does."""
    return [column for column in ("prior", "likelihood") if len(distinct(rows, column)) > 1] or ["prior"]


def case_name(row: Row, columns: Sequence[str]) -> str:
    """The assumptions behind a row, in the `varying` columns."""
    return " / ".join(str(row[column]) for column in columns if row.get(column) is not None)


def notes(rows: Iterable[Row], most: int = 4) -> str:
    """The rows' different notes, as a footnote."""
    found = [note if note.endswith((".", "?")) else f"{note}." for note in distinct(rows, "note") if note]
    rest = [f"The Excel and JSON results hold {len(found) - most} more notes."] if len(found) > most else []
    return " ".join(note[0].upper() + note[1:] for note in [*found[:most], *rest])


def shown_quantities(findings: Findings) -> list[str]:
    """The quantities with a posterior that are meant for display, in the order of the table."""
    hidden = {row["quantity"] for row in findings.rows(QUANTITIES) if row.get("shown") is False}
    return [name for name in distinct(findings.rows(POSTERIOR), "quantity") if name not in hidden]


def case_titles(columns: Sequence[str]) -> list[str]:
    return [column.capitalize() for column in columns]


def case_cells(row: Row, columns: Sequence[str]) -> list[str]:
    """The assumptions behind a row, one cell for each of the `varying` columns."""
    return [str(row.get(column) or "") for column in columns]


def model_is_unknown(findings: Findings) -> bool:
    """Whether the likelihood is known only as that of someone's fit."""
    return bool(findings.rows(LIKELIHOODS, definition="as_fitted()"))
