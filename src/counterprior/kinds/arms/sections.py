"""A multi-arm trial: differences between arms, its stages, and how well each likelihood describes it."""

from collections.abc import Iterator
from types import ModuleType

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import LIKELIHOODS
from counterprior.kinds.arms.tables import DIFFERENCES, EXTREMES, INFLUENTIAL, PREDICTIVE, STAGES
from counterprior.report.document import Block, Cell, Figure, Paragraph, Section, Table
from counterprior.report.format import (
    distinct,
    estimate_cell,
    expected_cell,
    grouped,
    level,
    notes,
    number_cell,
    percent_cell,
)
from counterprior.report.sections.decision import by_analysis
from counterprior.report.tabulate import Derived, tabulate


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("Arms compared", [*_extremes(findings), *_differences(findings)])
    yield Section("Stage by stage", list(_stages(findings)))
    yield Section(
        "Which likelihoods deserve a place",
        [*_reasons(findings), *_predictive(findings), *_influential(findings)],
        "appendix",
    )


def _extremes(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows(EXTREMES):
        caption = (
            f"The chance that each arm has the highest {findings.label('arm').title.lower()}, and the lowest."
        )
        cases, shown = by_analysis(rows), ("arm", "p_highest", "p_lowest")
        yield tabulate(findings, EXTREMES, *cases, *shown, caption=caption, terminal=True, groups=len(cases))


def _differences(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(DIFFERENCES)):
        return
    first, label = rows[0], findings.label("arm")
    better: Derived = "P(better)", lambda row: percent_cell(row, f"p_{row['better']}")
    unit = ", in percentage points" if label.percent else ""
    yield tabulate(
        findings,
        DIFFERENCES,
        "arm",
        *(cases := by_analysis(rows)),
        ("Difference", lambda row: estimate_cell(findings, row, "arm")),
        better if first["better"] else "p_higher",
        *(name for name in ("p_meaningful", "p_non_inferior") if name in first),
        rows=[row for arm in grouped(rows, "arm").values() for row in arm],
        caption=f'Difference in {label.title.lower()} from "{first["control"]}"{unit}: '
        f"posterior median and {level(findings)} credible interval.",
        terminal="p_non_inferior" in first,
        groups=len(cases),
    )


def _stages(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(STAGES)):
        return
    interims = grouped(rows, "likelihood", "stage")

    def ruling(leader: Row) -> Cell:
        by_status = grouped(interims[leader["likelihood"], leader["stage"]], "status")
        done = [
            f"{verb} {wording.listing(distinct(by_status[status], 'action'))}"
            for status, verb in (("dropped", "Drop"), ("selected", "Select"))
            if status in by_status
        ]
        return Cell("; ".join(done), "strong" if done else "plain")

    yield tabulate(
        findings,
        STAGES,
        "likelihood",
        "stage",
        ("Patients", lambda row: f"{row['patients']:,}"),
        ("Leader", lambda row: row["action"] or ""),
        "p_best",
        ("By the rules", ruling),
        rows=[row for row in rows if row["best"] is not False],
        note=f"P(best) is among the actions still open. A path ends once an action is selected. {notes(rows)}".strip(),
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
    rows = [row for row in findings.rows(LIKELIHOODS) if "assumes" in row]
    kind: Derived = "Kind", lambda row: "approximation" if row["approximate"] else "exact"
    shown: list[str | Derived] = ["likelihood", kind, "assumes"]
    if any(row["source"] not in (None, row["assumes"]) for row in rows):
        shown.append(("The analyst's reason", lambda row: row["source"] or ""))
    caption = "Why each likelihood is plausible."
    yield tabulate(findings, LIKELIHOODS, *shown, rows=rows, caption=caption, note="")


def _predictive(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(PREDICTIVE)):
        return
    yield Table(
        f"{PREDICTIVE.title}.",
        ["Feature", "Observed", *distinct(rows, "likelihood")],
        [
            [title, number_cell(own[0], "observed"), *map(expected_cell, own)]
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
    def winner(row: Row) -> Cell:
        return Cell(f"becomes {row['winner']}", "flag") if row["changes_winner"] else Cell(row["winner"])

    if findings.rows(INFLUENTIAL):
        note = (
            "The margin is the lead of that likelihood's best action. Check these records; do not drop "
            "them for being influential."
        )
        shown = "likelihood", "left_out", "arm", "margin_change", ("Best action", winner)
        yield tabulate(findings, INFLUENTIAL, *shown, note=note, groups=1)


def _drawings() -> ModuleType:
    from counterprior.kinds.arms import figures as arms

    return arms
