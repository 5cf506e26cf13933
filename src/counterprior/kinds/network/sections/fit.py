"""Heterogeneity, deviance and consistency."""

from collections.abc import Iterator
from functools import partial

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import FIT, POSTERIOR
from counterprior.kinds.network import tables
from counterprior.kinds.network.sections.cells import (
    DEVIANCE_COLUMNS,
    FOREST_LINES,
    MOST_LISTED,
    drawings,
    effect_cell,
    p_value_cell,
)
from counterprior.report.document import Block, Figure, Paragraph, Table
from counterprior.report.format import grouped, level, notes, number_cell
from counterprior.report.tabulate import Derived, tabulate


def heterogeneity(findings: Findings, primary: Row) -> Iterator[Block]:
    if findings.has_series("tau"):
        caption = "The between-study SD before and after the data. Where the two curves are alike, the prior sets it."
        yield Figure("heterogeneity", caption, lambda: drawings().tau_curves(findings), place="body")
    posterior = findings.rows(POSTERIOR, likelihood=primary["likelihood"])
    if findings.kind == "meta" and len(findings.rows(tables.STUDY_ESTIMATES)) <= FOREST_LINES:
        caption = (
            "Each study on its own (by the normal approximation), and the pooled "
            f'result under "{primary["prior"]}".'
        )
        few = len(findings.rows(tables.STUDY_ESTIMATES)) <= MOST_LISTED
        yield Figure(
            "studies",
            caption,
            lambda: drawings().study_forest(findings, primary),
            place="body" if few else None,
        )
    by_quantity = grouped(posterior, "quantity")
    own = {row["quantity"]: row for row in findings.rows(tables.STUDY_ESTIMATES)}
    for start, first, subject in (
        ("predicted[", "Comparison", "The effect in a new study"),
        ("study[", "Study", "Each study's effect, shrunk towards the others"),
    ):
        if names := [name for name in by_quantity if name.startswith(start)]:
            columns: list[Derived] = [
                (first, lambda row: findings.label(row["quantity"]).title.removesuffix(", in a new study")),
                (findings.label("effect").title, partial(effect_cell, findings)),
            ]
            if names[0] in own:
                columns.insert(1, ("On its own", lambda row: effect_cell(findings, own[row["quantity"]])))
            if len(by_quantity[names[0]]) > 1:
                columns.append(("Medians across priors", partial(_range_of_medians, findings, by_quantity)))
            caption = f'{subject}: posterior median and {level(findings)} credible interval under "{primary["prior"]}".'
            rows = [by_quantity[name][0] for name in names]
            yield tabulate(findings, POSTERIOR, *columns, rows=rows, caption=caption, note="")


def _range_of_medians(findings: Findings, by_quantity: dict[str, list[Row]], row: Row) -> str:
    medians = [each["median"] for each in by_quantity[row["quantity"]] if each["reliable"]]
    return wording.span(medians, findings.label("effect"))


def deviance(findings: Findings) -> Table:
    return tabulate(
        findings,
        FIT,
        "prior",
        "data_points",
        *DEVIANCE_COLUMNS,
        caption="How well the model fits.",
        note="A model that fits has about as much residual deviance as there are data points. "
        "Differences in DIC below 5 mean little, and DIC compares only fits under the same likelihood.",
    )


def node_splits(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(tables.NODE_SPLITS)):
        return
    done = sorted((row for row in rows if row["p_value"] is not None), key=lambda row: row["p_value"])
    missing = (
        f"{len(rows) - len(done):,} more could have been split, and were not. " if rows[len(done) :] else ""
    )
    yield Paragraph(
        f'These checks use the primary prior, "{rows[0]["prior"]}". A high p-value does '
        "not show that the evidence agrees."
    )
    yield tabulate(
        findings,
        tables.NODE_SPLITS,
        ("Comparison", lambda row: f"{row['treatment']} vs {row['comparator']}"),
        ("Direct", partial(effect_cell, findings, part="direct_")),
        ("Indirect", partial(effect_cell, findings, part="indirect_")),
        ("p-value", p_value_cell),
        rows=done,
        caption=f"Direct against indirect evidence: {findings.label('effect').title.lower()} and "
        f"{level(findings)} credible interval.",
        note=missing + notes(rows),
        terminal=any(row["flagged"] for row in rows),
        place="body" if any(row["flagged"] for row in rows) else None,
    )


def unrelated(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows(tables.CONSISTENCY):
        yield tabulate(
            findings,
            tables.CONSISTENCY,
            "model",
            *DEVIANCE_COLUMNS,
            *([("τ", partial(number_cell, column="tau", digits=2))] if "tau" in rows[0] else []),
            note="A DIC that is lower by 5 or more without consistency, or a much smaller τ, points "
            f"to inconsistency. {notes(rows)}",
        )


def left_out(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(tables.LEAVE_ONE_OUT)):
        return
    rows.sort(key=lambda row: 2 if row["p_value"] is None else row["p_value"])
    rest = f" The Excel and JSON results hold all {len(rows):,}." if len(rows) > MOST_LISTED else ""
    yield tabulate(
        findings,
        tables.LEAVE_ONE_OUT,
        ("Study", lambda row: findings.label(row["quantity"] or row["study"]).title),
        "observed",
        (f"Predicted true effect ({level(findings)} CrI)", partial(effect_cell, findings)),
        ("p-value", p_value_cell),
        rows=rows[:MOST_LISTED],
        caption="Each study against what the others predict, the most surprising first.",
        note="The p-value also allows for the study's own sampling error. One in twenty is below 0.05 by "
        f"chance.{rest} {notes(rows[:MOST_LISTED])}",
    )
