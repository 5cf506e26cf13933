"""Where the conclusion, or the decision, tips."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.report.document import Block, Figure, Section, Table
from counterprior.report.format import case_cells, case_titles, distinct, varying

_MOST_FIGURES = 4


def sections(findings: Findings) -> Iterator[Section]:
    blocks: list[Block] = []
    if rows := [row for row in findings.rows("tipping") if row["prior"] is not None]:
        cases = varying(rows)
        cells = [
            [
                row["statement"],
                findings.label(row["dial"]).title,
                *case_cells(row, cases),
                _tips_at(row),
                row["note"],
            ]
            for row in rows
        ]
        columns = ["Statement", "Dial", *case_titles(cases), "Tips at", "What happens as the dial rises"]
        blocks.append(Table("Tipping points.", columns, cells, terminal=True, groups=2))
    for number, dial in enumerate(
        distinct([r for r in rows if findings.has_series(f"tipping_curves:{r['dial']}")], "dial")[
            :_MOST_FIGURES
        ],
        1,
    ):
        caption = f'The probability of the conclusion along the dial "{findings.label(dial).title}".'
        blocks.append(
            Figure(
                f"tipping-{number}", caption, partial(_draw, findings, "along_dial", f"tipping_curves:{dial}")
            )
        )
    maps = dict.fromkeys(
        (row["x_dial"], row["y_dial"], row["prior"], row["likelihood"], row["statement"])
        for row in findings.rows("tipping_map")
    )
    for number, (x, y, prior, _, statement) in enumerate(maps, 1):
        if findings.has_series(series := f"tipping_map:{number}"):
            dials = f"{findings.label(x).title} and {findings.label(y).title}"
            caption = f'The probability of {statement} over {dials}, under "{prior}".'
            blocks.append(
                Figure(f"tipping-map-{number}", caption, partial(_draw, findings, "conclusion_map", series))
            )
    if blocks:
        yield Section("What would change the conclusion?", blocks)


def _draw(findings: Findings, figure: str, series: str) -> Any:
    from counterprior.report.figures import tipping

    return getattr(tipping, figure)(findings.series(series))


def _tips_at(row: Row) -> str:
    if row["value"] is not None:
        return wording.number(row["value"])
    return "never" if row["note"].startswith("Never") else "not known"
