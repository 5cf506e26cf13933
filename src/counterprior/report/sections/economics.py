"""Cost-effectiveness under each prior and likelihood."""

from collections.abc import Iterator, Sequence
from types import ModuleType

from counterprior.findings import Findings, Row, wording
from counterprior.report.document import Cell, Figure, Section, Table
from counterprior.report.format import case_titles, grouped, level, number_cell, percent_cell, varying


def sections(findings: Findings) -> Iterator[Section]:
    rows = findings.rows("economics")
    columns, comparator = varying(rows)[::-1], rows[0]["comparator"]
    plane = (
        f'The cost-effectiveness plane: draws of incremental cost and effect against "{comparator}". '
        "Points under the line are cost-effective; the most extreme lie off the plot."
    )
    yield Section(
        "Cost-effectiveness",
        [
            _incremental(findings, rows, columns),
            _frontier(rows, columns),
            Figure("cost-effectiveness-plane", plane, lambda: _drawings().plane(findings)),
            Figure(
                "acceptability",
                "The chance of being the most cost-effective action, against willingness to pay.",
                lambda: _drawings().acceptability(findings),
            ),
            Figure(
                "evpi",
                "The expected value of perfect information for each patient, against willingness to pay.",
                lambda: _drawings().evpi(findings),
            ),
        ],
    )


def _incremental(findings: Findings, rows: Sequence[Row], columns: Sequence[str]) -> Table:
    def line(row: Row) -> list[str | Cell]:
        benefit = (row[f"incremental_net_benefit{end}"] for end in ("", "_lower", "_upper"))
        ratio = "" if row["icer"] is None else wording.number(row["icer"]) + " (saved)" * bool(row["note"])
        figures = number_cell(row, "incremental_cost"), number_cell(row, "incremental_effect")
        return [
            *(row[column] for column in columns),
            row["action"],
            *figures,
            ratio or (row["note"] or "").partition(" ")[0],
            wording.estimate(*benefit),
        ]

    first = rows[0]
    return Table(
        f'Expected increments over "{first["comparator"]}", at a willingness to pay of '
        f"{wording.given(first['willingness_to_pay'])}.",
        [
            *case_titles(columns),
            "Action",
            "Extra cost",
            f"Extra {first['effect_unit'] or 'effect'}",
            "ICER",
            f"Mean extra net benefit ({level(findings)} CrI)",
        ],
        [line(row) for row in rows if row["action"] != row["comparator"]],
        "The ICER is the extra cost of each extra unit of effect."
        + ' "Saved" marks a saving for each unit lost, where higher is better.'
        * any(row["icer"] and row["note"] for row in rows),
        terminal=True,
        groups=len(columns),
    )


def _frontier(rows: Sequence[Row], columns: Sequence[str]) -> Table:
    def place(row: Row) -> str:
        if row["frontier_icer"] is None:
            return str(row["status"])
        return f"{wording.number(row['frontier_icer'])} against {row['frontier_against']}"

    return Table(
        "Fully incremental analysis: the actions from cheapest to dearest.",
        [
            *case_titles(columns),
            "Action",
            "Cost",
            rows[0]["effect_unit"] or "Effect",
            "ICER",
            "P(most cost-effective)",
        ],
        [
            [
                *(row[column] for column in columns),
                row["action"],
                number_cell(row, "cost"),
                number_cell(row, "effect", 4),
                place(row),
                percent_cell(row, "p_best"),
            ]
            for case in grouped(rows, "prior", "likelihood").values()
            for row in sorted(case, key=lambda row: row["cost"])
        ],
        "A dominated action costs more and does less than another; an extendedly dominated one, than a "
        "mix of two others.",
        groups=len(columns),
    )


def _drawings() -> ModuleType:
    from counterprior.report.figures import economics

    return economics
