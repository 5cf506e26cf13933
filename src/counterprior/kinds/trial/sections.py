"""A trial's further answers: Bayes factors, and how far its estimate may mislead."""

from collections.abc import Iterator

from counterprior.findings import Findings, Row, wording
from counterprior.report.document import Section, Table
from counterprior.report.format import case_cells, case_titles, level, varying


def sections(findings: Findings) -> Iterator[Section]:
    for name, title, table in (
        ("bayes_factors", "Is there any effect at all?", _bayes_factors),
        ("replication", "Exaggeration and wrong signs", _replication),
    ):
        if rows := findings.rows(name):
            yield Section(title, [table(findings, rows)])


def _bayes_factors(findings: Findings, rows: list[Row]) -> Table:
    label = findings.label("effect")

    def line(row: Row) -> list[str]:
        alternative = (
            row["alternative"] if row["bound"] else wording.interval(row["lower"], row["upper"], label)
        )
        bound = "≥ " if row["bound"] else ""
        chance = f"≥ {wording.number(100 * row['p_null'], 2)}%" if bound else wording.percent(row["p_null"])
        return [alternative, bound + wording.number(row["bf_null"], 2), chance]

    return Table(
        "Bayes factors for exactly no effect, against alternatives of several widths centred on it.",
        [
            f"Alternative ({level(findings)} range)",
            "Bayes factor for no effect",
            "P(no effect), from even odds",
        ],
        [line(row) for row in rows],
        note="Below 1, the data favour the alternative. A minimum is only a bound: it picks, after seeing "
        "the data, the alternative that does best, and so overstates the evidence for an effect.",
        terminal=True,
    )


def _replication(findings: Findings, rows: list[Row]) -> Table:
    columns = varying(rows)
    scale = ", on the log scale" if findings.label("effect").scale == "log" else ""
    return Table(
        "What to expect of this estimate, if the trial is typical of those in the Cochrane database.",
        [*case_titles(columns), "Exaggeration, median (quartiles)", "Shrinkage", "Chance of the wrong sign"],
        [
            [
                *case_cells(row, columns),
                wording.estimate(
                    row["exaggeration"],
                    row["exaggeration_lower_quartile"],
                    row["exaggeration_upper_quartile"],
                ),
                f"{row['shrinkage']:.0%}",
                wording.percent(row["wrong_sign"]),
            ]
            for row in rows
        ],
        note=f"Exaggeration is the size of the estimate over that of the true effect{scale}. "
        "Shrinkage is how much nearer to no effect the posterior mean lies than the estimate.",
        terminal=True,
    )
