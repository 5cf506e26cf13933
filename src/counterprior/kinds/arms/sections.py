"""A multi-arm trial: differences between arms, its stages, and how well each likelihood describes it."""

from collections.abc import Iterator
from types import ModuleType

from counterprior.findings import Findings, Row, wording
from counterprior.report.document import Block, Cell, Figure, Paragraph, Section, Table
from counterprior.report.format import (
    case_titles,
    distinct,
    estimate_cell,
    grouped,
    level,
    notes,
    number_cell,
    percent_cell,
    varying,
)


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("Arms compared", [*_extremes(findings), *_differences(findings)])
    yield Section("Stage by stage", list(_stages(findings)))
    yield Section(
        "Which likelihoods deserve a place",
        [*_reasons(findings), *_predictive(findings), *_influential(findings)],
    )


def _extremes(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows("extremes"):
        columns, noun = varying(rows)[::-1], findings.label("arm").title.lower()
        yield Table(
            f"The chance that each arm has the highest {noun}, and the lowest.",
            [*case_titles(columns), "Arm", "Highest", "Lowest"],
            [
                [
                    *(row[each] for each in columns),
                    row["arm"],
                    percent_cell(row, "p_highest"),
                    percent_cell(row, "p_lowest"),
                ]
                for row in rows
            ],
            terminal=True,
            groups=len(columns),
        )


def _differences(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows("differences")):
        return
    columns, first, label = varying(rows)[::-1], rows[0], findings.label("arm")
    chances = {f"p_{first['better']}": "P(better)"} if first["better"] else {"p_higher": "P(higher)"}
    chances |= {"p_meaningful": "P(meaningfully better)"} if "p_meaningful" in first else {}
    chances |= {"p_non_inferior": "P(non-inferior)"} if "p_non_inferior" in first else {}
    yield Table(
        f'Difference in {label.title.lower()} from "{first["control"]}"{", in percentage points" * label.percent}: '
        f"posterior median and {level(findings)} credible interval.",
        ["Arm", *case_titles(columns), "Difference", *chances.values()],
        [
            [
                row["arm"],
                *(row[each] for each in columns),
                estimate_cell(findings, row, "arm"),
                *(percent_cell(row, key) for key in chances),
            ]
            for arm in grouped(rows, "arm").values()
            for row in arm
        ],
        terminal="p_non_inferior" in first,
        groups=len(columns),
    )


def _stages(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows("stages")):
        return
    lines: list[list[str | Cell]] = []
    for (likelihood, stage), at_stage in grouped(rows, "likelihood", "stage").items():
        leader = next((row for row in at_stage if row["best"]), at_stage[0])
        done = [
            f"{status} {wording.listing(names)}"
            for word, status in (("dropped", "Drop"), ("selected", "Select"))
            if (names := [row["action"] for row in at_stage if row["status"] == word])
        ]
        rule = Cell("; ".join(done), "strong") if done else Cell("")
        lines.append(
            [
                likelihood,
                stage,
                f"{leader['patients']:,}",
                leader["action"] or "",
                percent_cell(leader, "p_best"),
                rule,
            ]
        )
    yield Table(
        "The decision at each stage, on all data up to it, under the primary prior.",
        ["Likelihood", "Stage", "Patients", "Leader", "P(best)", "By the rules"],
        lines,
        f"P(best) is among the actions still open. A path ends once an action is selected. {notes(rows)}".strip(),
        terminal=True,
        groups=1,
    )
    if any(row["reliable"] for row in rows):
        caption = "Each action's chance of being best, stage by stage. A cross marks a drop, and a ring a selection."
        yield Figure("stages", caption, lambda: _drawings().stage_paths(findings))
    yield Paragraph(
        "An arm that is selected for doing well has, on average, been lucky too, so its estimate is optimistic. "
        "This follows one trial's data, and is not an evaluation of the design: type I error and power need "
        "simulation of the whole design."
    )


def _reasons(findings: Findings) -> Iterator[Table]:
    rows = [row for row in findings.rows("likelihoods") if "assumes" in row]
    reasoned = any(row["source"] not in (None, row["assumes"]) for row in rows)
    yield Table(
        "Why each likelihood is plausible.",
        ["Likelihood", "Kind", "It supposes that", *["The analyst's reason"] * reasoned],
        [
            [row["likelihood"], "approximation" if row["approximate"] else "exact", row["assumes"]]
            + [row["source"] or ""] * reasoned
            for row in rows
        ],
    )


def _predictive(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows("predictive")):
        return

    def cell(row: Row) -> Cell:
        text = wording.interval(row["lower"], row["upper"])
        return Cell(f"{text}: misfit", "flag") if row["flagged"] else Cell(text)

    yield Table(
        "Features of the data, beside the range that each fitted likelihood expects 99% of the time.",
        ["Feature", "Observed", *distinct(rows, "likelihood")],
        [
            [title, number_cell(own[0], "observed"), *map(cell, own)]
            for title, own in grouped(rows, "title").items()
        ],
        "A misfit is a two-sided posterior predictive p-value under 0.01. Passing does not show that a "
        "likelihood is right.",
    )
    if findings.has_series("residuals"):
        caption = (
            "Ordered residuals against those that each likelihood expects. Points outside the 95% band "
            "are not explained by it."
        )
        yield Figure("residuals", caption, lambda: _drawings().residual_plots(findings))


def _influential(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows("influential"):
        yield Table(
            "The patients or clusters that most move the decision, each left out in turn.",
            ["Likelihood", "Left out", "Arm", "Change in the margin", "Best action"],
            [
                [
                    row["likelihood"],
                    row["left_out"],
                    row["arm"],
                    number_cell(row, "margin_change"),
                    Cell(f"becomes {row['winner']}", "flag") if row["changes_winner"] else row["winner"],
                ]
                for row in rows
            ],
            "The margin is the lead of that likelihood's best action. Check these records; do not drop "
            "them for being influential.",
            groups=1,
        )


def _drawings() -> ModuleType:
    from counterprior.kinds.arms import figures as arms

    return arms
