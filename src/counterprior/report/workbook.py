"""The result as the sheets of a workbook: the summary, one sheet a table, and the provenance."""

from counterprior.findings import Findings, Label, Row, Table, wording
from counterprior.findings.table import Column, Role
from counterprior.findings.tables import tables_of
from counterprior.report.sections.provenance import provenance_rows
from counterprior.report.spreadsheets import Sheet

_SCALES = (
    "Tables are at full precision and on the analysis scale: ratios are logarithms where `scale` is log. "
    "Columns that start with reported_ give the same values as ratios or risks. "
    "An empty cell is not available, and a row whose `reliable` is FALSE is not a finding."
)


def sheets(findings: Findings) -> dict[str, Sheet]:
    sentences = {
        "Title": [findings.title],
        "Finding": findings.summary,
        "Detail": findings.details,
        "Warning": findings.warnings,
        "Reading the sheets": [_SCALES],
        "Method": findings.methods,
        "Reference": findings.references,
    }
    record = [*provenance_rows(findings), ("Analysis file", findings.provenance.get("analysis"))]
    meanings = [
        (table.name, column.name, column.title, column.role.value)
        for table in tables_of(findings.kind).values()
        for column in _columns(table, findings.rows(table))
    ]
    return {
        "About": Sheet(
            ["part", "text"], [(part, text) for part, texts in sentences.items() for text in texts]
        ),
        **{name: table_sheet(findings, name) for name in findings.tables},
        "Columns": Sheet(["table", "column", "meaning", "role"], meanings),
        "Provenance": Sheet(["item", "value"], record),
    }


def table_sheet(findings: Findings, name: str) -> Sheet:
    """A table as stored. Logs and logits also get reported-scale columns, lest a log ratio be taken for a ratio."""
    rows, table = findings.tables[name], tables_of(findings.kind).get(name)
    values = [column for column in _columns(table, rows) if column.role is Role.VALUE] if table else []
    scales = [{column.name: _scale(findings, column, row) for column in values} for row in rows]
    if any(label.scale != "identity" for labels in scales for label in labels.values()):
        rows = [
            row
            | {
                f"reported_{key}": wording.reported(row[key], labels[key])
                for key in labels
                if row.get(key) is not None
            }
            for row, labels in zip(rows, scales, strict=True)
        ]
    return Sheet.from_rows(rows)


def _columns(table: Table, rows: list[Row]) -> list[Column]:
    """The declared columns that these rows have."""
    present = set().union(*rows)
    return [column for name, column in table.columns.items() if name in present]


def _scale(findings: Findings, column: Column, row: Row) -> Label:
    """A row's own `scale`, or else its quantity's; never as a percentage."""
    scale = row.get("scale") or findings.label(column.of or row.get("quantity", "")).scale
    return Label("", scale if scale in ("log", "logit") else "identity")
