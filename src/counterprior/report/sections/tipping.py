"""Where the conclusion, or the decision, tips."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from counterprior.findings import Findings, Row, Status, wording
from counterprior.findings.tables.checks import TIPPING, TIPPING_MAP
from counterprior.report.document import Block, Figure, Section
from counterprior.report.format import distinct
from counterprior.report.tabulate import Derived, tabulate

_MOST_FIGURES = 4


def sections(findings: Findings) -> Iterator[Section]:
    blocks: list[Block] = []
    if rows := [row for row in findings.rows(TIPPING) if row["prior"] is not None]:
        title: Derived = ("Dial", lambda row: findings.label(row["dial"]).title)
        shown = (
            "statement",
            title,
            "prior",
            ("Tips at", _tips_at),
            ("What happens as the dial rises", itemgetter("note")),
        )
        blocks.append(tabulate(findings, TIPPING, *shown, rows=rows, note="", terminal=True, groups=2))
    for number, dial in enumerate(
        distinct([r for r in rows if findings.has_series(f"tipping_curves:{r['dial']}")], "dial")[
            :_MOST_FIGURES
        ],
        1,
    ):
        caption = f'The probability of the conclusion along the dial "{findings.label(dial).title}".'
        blocks.append(
            Figure(
                f"tipping-{number}",
                caption,
                partial(_draw, findings, "along_dial", f"tipping_curves:{dial}"),
                place="body" if number == 1 else "appendix",
            )
        )
    maps = dict.fromkeys(
        (row["x_dial"], row["y_dial"], row["prior"], row["likelihood"], row["statement"])
        for row in findings.rows(TIPPING_MAP)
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
    if "status" not in row and row["below"] is None:
        return ""  # a stored result of format 1 says which only in its note, which stands beside this
    return "never" if row.get("status", TIPPING.status_of(row)) == Status.NEVER_TIPS else "not known"
