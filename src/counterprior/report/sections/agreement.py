"""The figures that differ when a stored analysis is repeated."""

from collections.abc import Iterator
from typing import Any

from counterprior.findings import Findings
from counterprior.findings.tables.core import AGREEMENT
from counterprior.report.document import Section, Table
from counterprior.report.format import MISSING


def sections(findings: Findings) -> Iterator[Section]:
    def figure(value: Any) -> str:
        # A difference may lie in the sixth digit, where the usual rounding would hide it.
        return MISSING.text if value is None else f"{value:.8g}" if isinstance(value, float) else str(value)

    rows = [
        [
            row["table"],
            row["about"] or f"Row {row['row']}",
            row["column"],
            figure(row["stored"]),
            figure(row["repeated"]),
        ]
        for row in findings.rows(AGREEMENT)
    ]
    titles = ["Table", "Row", "Column", "Stored", "Repeated"]
    table = Table("Stored figures that were not found again.", titles, rows, terminal=True, groups=1)
    yield Section("Differences from the stored result", [table])
