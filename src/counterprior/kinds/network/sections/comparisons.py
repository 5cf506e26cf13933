"""The forests, diagram, league table and ranks of a network."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.kinds.network import tables
from counterprior.kinds.network.sections.cells import FOREST_LINES, MOST_LISTED, drawings, effect_cell
from counterprior.report.document import Block, Cell, Figure, Paragraph, Table
from counterprior.report.format import grouped, level, marked, notes
from counterprior.report.tabulate import tabulate

_SMALL_LEAGUE = 5  # treatments
_LARGEST_LEAGUE = 16
_RANKED_PRIORS = 5


def forests(findings: Findings, primary: Row) -> Iterator[Figure]:
    """Every treatment under every prior; or, past two pages, under the primary, and then those that move most."""
    reference = findings.rows(tables.TREATMENTS)[0]["treatment"]
    rows = findings.rows(tables.LEAGUE, comparator=reference, likelihood=primary["likelihood"])
    groups = list(grouped(rows, "treatment").values())
    step = max(FOREST_LINES // len(groups[0]), 1)
    pages = [(groups[start : start + step], "under each prior") for start in range(0, len(groups), step)]
    if len(pages) > 2 and len(groups[0]) > 1:
        shifts = {
            row["quantity"]: row["shift"] + row["width_ratio"]
            for row in findings.rows(tables.PRIOR_DEPENDENCE)
        }
        moved = sorted(groups, key=lambda own: -shifts.get(own[0]["quantity"], 0))[:step]
        starts = range(0, len(groups), FOREST_LINES)
        pages = [
            ([own[:1] for own in groups[start : start + FOREST_LINES]], f'under "{primary["prior"]}"')
            for start in starts
        ]
        pages.append((moved, "under each prior, for those that depend on it most"))
    for number, (page, under) in enumerate(pages, 1):
        yield Figure(
            "forest" if number == 1 else f"forest-{number}",
            f"Treatments against {reference}, {under}: posterior median and {level(findings)} credible interval.",
            partial(_forest, findings, [row for own in page for row in own]),
            place="first" if number == 1 else "appendix",
        )


def _forest(findings: Findings, rows: Sequence[Row]) -> Any:
    return drawings().treatment_forest(findings, rows)


def diagram(findings: Findings) -> Figure:
    caption = (
        "The network. A line joins treatments that were compared directly, and is thicker for more studies."
    )
    if findings.rows(tables.TREATMENTS, identified=False):
        caption += " An open circle marks a treatment whose effect the data do not bound."
    return Figure("network", caption, lambda: drawings().diagram(findings))


def league(findings: Findings, primary: Row) -> Iterator[Block]:
    labels = [row["treatment"] for row in findings.rows(tables.TREATMENTS)]
    rows, measure = findings.rows(tables.LEAGUE, **primary), findings.label("effect").title
    under = f'under "{primary["prior"]}": posterior median and {level(findings)} credible interval'
    note = f"The Excel and JSON results hold the league table under every prior. {notes(rows)}".strip()
    if len(labels) > _LARGEST_LEAGUE:
        yield Paragraph(note, place="appendix")
    elif len(labels) > 2:
        cells: dict[tuple[str, str], Cell] = {}
        for row in rows:
            reverse = {"median": -row["median"], "lower": -row["upper"], "upper": -row["lower"]}
            cells[row["treatment"], row["comparator"]] = effect_cell(findings, row)
            cells[row["comparator"], row["treatment"]] = effect_cell(findings, row | reverse)
        yield Table(
            f"League table. {measure} of the row against the column, {under}.",
            ["", *labels],
            [[one, *(cells.get((one, other), "") for other in labels)] for one in labels],
            note,
            place="appendix" if len(labels) > _SMALL_LEAGUE else None,
        )


def dependence(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(tables.PRIOR_DEPENDENCE)):
        return
    rows = sorted(rows, key=lambda row: (not row["conclusion_changes"], -row["shift"] - row["width_ratio"]))
    yield tabulate(
        findings,
        tables.PRIOR_DEPENDENCE,
        "quantity",
        ("A difference is shown", _shown_under),
        ("Range of medians, in SDs", lambda row: f"{row['shift']:.2f}"),
        ("Widest interval over narrowest", lambda row: f"{row['width_ratio']:.2f}"),
        rows=rows[:MOST_LISTED],
        caption="How much each comparison depends on the prior, the most dependent first.",
        note=f"The Excel and JSON results hold all {len(rows):,}." if len(rows) > MOST_LISTED else "",
    )


def _shown_under(row: Row) -> str | Cell:
    if row["conclusion_changes"]:
        return Cell(f"only under {row['clear_under']}", "flag")
    return "under every prior" if row["clear_under"] else "under no prior"


def ranks(findings: Findings, primary: Row) -> Iterator[Block]:
    rows = findings.rows(tables.RANKING, likelihood=primary["likelihood"])
    by_prior, better = grouped(rows, "prior"), findings.provenance.get("better")
    first = "best" if better else "lowest"
    cells = {
        (row["treatment"], row["prior"]): marked(
            row, f"{row['mean_rank']:.1f} ({wording.percent(row['p_first'])})"
        )
        for row in rows
    }
    order = [row["treatment"] for row in by_prior[primary["prior"]]]
    note = ""
    if not better:
        note += (
            "No direction of benefit was given, so rank 1 is the lowest effect, which need not be the best. "
        )
    if loose := tables.unbounded_treatments(findings):
        note += f"The ranks mostly reflect the prior, since the data do not bound {wording.listing(loose)}. "
    ranges = ["Mean rank across priors"] if len(by_prior) > _RANKED_PRIORS else []
    priors = list(by_prior)[: 1 if ranges else None]
    yield Table(
        f"Mean rank, and the probability of being the {first}, by prior.",
        ["Treatment", *priors, *ranges],
        [
            [
                treatment,
                *(cells[treatment, prior] for prior in priors),
                *(wording.span([row["mean_rank"] for row in own if row["reliable"]]) for _ in ranges),
            ]
            for treatment, own in grouped(rows, "treatment").items()
        ],
        note + notes(rows),
        terminal=True,
    )
    if rows[0]["reliable"]:
        caption = (
            f"The probability that each treatment is among the {first} so many, under each prior. A "
            f"higher curve is a {'better' if better else 'lower'} rank."
        )
        caption += f" The first 12 of {len(order)} treatments." if len(order) > 12 else ""
        yield Figure(
            "ranks",
            caption,
            lambda: drawings().rank_curves(findings, order[:12], primary["likelihood"]),
            place="appendix",
        )
