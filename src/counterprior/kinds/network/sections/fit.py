"""Heterogeneity, deviance and consistency."""

from collections.abc import Iterator, Sequence

from counterprior.findings import Findings, Row, wording
from counterprior.kinds.network.sections.cells import (
    FOREST_LINES,
    MOST_LISTED,
    drawings,
    effect_cell,
    fit_cells,
    p_value_cell,
)
from counterprior.report.document import Block, Figure, Paragraph, Table
from counterprior.report.format import case_name, grouped, level, notes, number_cell, varying


def heterogeneity(findings: Findings, primary: Row) -> Iterator[Block]:
    if findings.has_series("tau"):
        caption = "The between-study SD before and after the data. Where the two curves are alike, the prior sets it."
        yield Figure("heterogeneity", caption, lambda: drawings().tau_curves(findings))
    posterior = findings.rows("posterior", likelihood=primary["likelihood"])
    if findings.kind == "meta" and len(findings.rows("study_estimates")) <= FOREST_LINES:
        caption = (
            "Each study on its own (by the normal approximation), and the pooled "
            f'result under "{primary["prior"]}".'
        )
        yield Figure("studies", caption, lambda: drawings().study_forest(findings, primary))
    by_quantity = grouped(posterior, "quantity")
    own = {row["quantity"]: row for row in findings.rows("study_estimates")}
    for start, first, subject in (
        ("predicted[", "Comparison", "The effect in a new study"),
        ("study[", "Study", "Each study's effect, shrunk towards the others"),
    ):
        if names := [name for name in by_quantity if name.startswith(start)]:
            alone, several = names[0] in own, len(by_quantity[names[0]]) > 1
            yield Table(
                f'{subject}: posterior median and {level(findings)} credible interval under "{primary["prior"]}".',
                [
                    first,
                    *["On its own"] * alone,
                    findings.label("effect").title,
                    *["Medians across priors"] * several,
                ],
                [
                    [
                        findings.label(name).title.removesuffix(", in a new study"),
                        *([effect_cell(findings, own[name])] if alone else []),
                        effect_cell(findings, by_quantity[name][0]),
                        *[_range_of_medians(findings, by_quantity[name])] * several,
                    ]
                    for name in names
                ],
            )


def _range_of_medians(findings: Findings, rows: Sequence[Row]) -> str:
    return wording.span([row["median"] for row in rows if row["reliable"]], findings.label("effect"))


def deviance(fits: Sequence[Row]) -> Iterator[Table]:
    columns = varying(fits)
    yield Table(
        "How well the model fits.",
        [
            " and ".join(columns).capitalize(),
            "Data points",
            "Residual deviance",
            "Effective parameters",
            "DIC",
        ],
        [[case_name(row, columns), number_cell(row, "data_points"), *fit_cells(row)] for row in fits],
        note="A model that fits has about as much residual deviance as there are data points. "
        "Differences in DIC below 5 mean little, and DIC compares only fits under the same likelihood.",
    )


def node_splits(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows("node_splits")):
        return
    done = sorted((row for row in rows if row["p_value"] is not None), key=lambda row: row["p_value"])
    missing = (
        f"{len(rows) - len(done):,} more could have been split, and were not. "
        if len(done) < len(rows)
        else ""
    )
    yield Paragraph(
        f'These checks use the primary prior, "{rows[0]["prior"]}". A high p-value does '
        "not show that the evidence agrees."
    )
    yield Table(
        f"Direct against indirect evidence: {findings.label('effect').title.lower()} and "
        f"{level(findings)} credible interval.",
        ["Comparison", "Direct", "Indirect", "p-value"],
        [
            [
                f"{row['treatment']} vs {row['comparator']}",
                effect_cell(findings, row, "direct_"),
                effect_cell(findings, row, "indirect_"),
                p_value_cell(row),
            ]
            for row in done
        ],
        note=missing + notes(rows),
        terminal=any(row["flagged"] for row in rows),
    )


def unrelated(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows("consistency"):
        tau = ["tau"] * ("tau" in rows[0])
        yield Table(
            "The network model against one in which each comparison is estimated on its own.",
            ["Model", "Residual deviance", "Effective parameters", "DIC", *["τ"] * len(tau)],
            [[row["model"], *fit_cells(row), *(number_cell(row, key, 2) for key in tau)] for row in rows],
            note="A DIC that is lower by 5 or more without consistency, or a much smaller τ, points "
            f"to inconsistency. {notes(rows)}",
        )


def left_out(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows("leave_one_out")):
        return
    rows, label = (
        sorted(rows, key=lambda row: 2 if row["p_value"] is None else row["p_value"]),
        findings.label("effect"),
    )
    rest = f" The Excel and JSON results hold all {len(rows):,}." if len(rows) > MOST_LISTED else ""
    yield Table(
        "Each study against what the others predict, the most surprising first.",
        ["Study", "Its own estimate", f"Predicted true effect ({level(findings)} CrI)", "p-value"],
        [
            [
                findings.label(row["quantity"] or row["study"]).title,
                wording.amount(row.get("observed"), label),
                effect_cell(findings, row),
                p_value_cell(row),
            ]
            for row in rows[:MOST_LISTED]
        ],
        note="The p-value also allows for the study's own sampling error. One in twenty is below 0.05 by "
        f"chance.{rest} {notes(rows[:MOST_LISTED])}",
    )
