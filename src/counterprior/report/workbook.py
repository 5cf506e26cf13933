"""The result as the sheets of a workbook: the summary, one sheet a table, and the provenance."""

from counterprior.findings import Findings, Label, Row, wording
from counterprior.report.sections.provenance import provenance_rows
from counterprior.report.spreadsheets import Sheet

_SCALES = (
    "Tables are at full precision and on the analysis scale: ratios are logarithms where `scale` is log. "
    "Columns that start with reported_ give the same values as ratios or risks. "
    "An empty cell is not available, and a row whose `reliable` is FALSE is not a finding."
)
_QUANTILES = ("median", "lower", "upper")


def sheets(findings: Findings) -> dict[str, Sheet]:
    sentences = {
        "Title": [findings.title],
        "Finding": findings.summary,
        "Warning": findings.warnings,
        "Reading the sheets": [_SCALES],
        "Method": findings.methods,
        "Reference": findings.references,
    }
    record = [*provenance_rows(findings), ("Analysis file", findings.provenance.get("analysis"))]
    return {
        "About": Sheet(
            ["part", "text"], [(part, text) for part, texts in sentences.items() for text in texts]
        ),
        **{name: table_sheet(findings, name) for name in findings.tables},
        "Provenance": Sheet(["item", "value"], record),
    }


def table_sheet(findings: Findings, name: str) -> Sheet:
    """A table as stored. Estimates also get reported-scale columns, lest a log ratio be taken for a ratio."""
    rows = findings.tables[name]
    if name == "posterior" and any(row.get("scale") in ("log", "logit") for row in rows):
        rows = [row | _reported(row) for row in rows]
    return Sheet.from_rows(rows)


def _reported(row: Row) -> Row:
    label = Label("", row["scale"] if row.get("scale") in ("log", "logit") else "identity")
    known = [column for column in _QUANTILES if row.get(column) is not None]
    return {f"reported_{column}": wording.reported(row[column], label) for column in known}
