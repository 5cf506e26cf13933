"""What the patients with no outcome could do to the answer."""

from collections.abc import Iterator
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.missing import MISSING
from counterprior.report.document import Block, Figure, Section
from counterprior.report.tabulate import tabulate


def sections(findings: Findings) -> Iterator[Section]:
    rows = findings.rows(MISSING)
    measure, fragile = rows[0]["measure"], any(row["fragile"] for row in rows)
    blocks: list[Block] = [
        tabulate(
            findings,
            MISSING,
            "claim",
            "needed",
            "arm",
            ("Missing", lambda row: f"{row['missing']:,} of {row['total']:,}"),
            (f"{measure.capitalize()} that changes it", _tips_at),
            caption=f"How unlike the rest of their arm the missing would have to be: the {measure} of the missing "
            "against the rest, one arm at a time.",
            groups=2,
        )
    ]
    if findings.has_series("missing_map"):
        caption = (
            f'The probability of "{findings.series("missing_map").caption}", as the missing of both arms differ from '
            "the rest. The data cannot say where on this map the trial lies."
        )
        blocks.append(
            Figure("missing", caption, lambda: _draw(findings), place=None if fragile else "appendix")
        )
    yield Section("Missing outcomes", blocks)


def _tips_at(row: Row) -> str:
    return "never" if row["value"] is None else wording.number(row["value"])


def _draw(findings: Findings) -> Any:
    from counterprior.report.figures.tipping import conclusion_map

    return conclusion_map(findings.series("missing_map"))
