"""A regression's own parts of a report: subgroups, the fit of its likelihoods, and R²."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.regression.tables import (
    CUTS,
    INFLUENTIAL,
    INTERACTIONS,
    PREDICTIVE,
    R_SQUARED,
    SUBGROUP_DIAL,
    SUBGROUPS,
)
from counterprior.report.document import Block, Figure, Section, Table
from counterprior.report.format import distinct, estimate_cell, expected_cell, grouped, level
from counterprior.report.tabulate import Derived, tabulate


def sections(findings: Findings) -> Iterator[Section]:
    if rows := findings.rows(INTERACTIONS):
        name: Derived = "Among", partial(_name, len(distinct(rows, "arm")) > 1)
        note = "The overall effect is the average of these. They are not shrunk towards it."
        yield Section(
            "Interactions", [tabulate(findings, INTERACTIONS, name, "n", "median", note=note, terminal=True)]
        )
    yield Section("Subgroups", list(_subgroups(findings)))
    yield Section("Does the model describe the data?", list(_criticism(findings)), place="appendix")
    if findings.rows(R_SQUARED):
        note = "R² is on the scale of the link. Weak priors on many coefficients together expect it to be near 1."
        shown = "prior", (f"Prior median ({level(findings)} interval)", _shares), "above_0.9", "posterior"
        table = tabulate(findings, R_SQUARED, *shown, note=note)
        yield Section("What the priors expect of R²", [table], place="appendix")


def _shares(row: Row) -> str:
    if row["median"] is None:
        return wording.NOT_AVAILABLE
    return "{} ({} to {})".format(*(wording.probability(row[key]) for key in ("median", "lower", "upper")))


def _name(several: bool, row: Row) -> str:
    return f"{row['arm'] + ', ' if several else ''}{row['variable']}: {row['subgroup']}"


def _subgroups(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(SUBGROUPS)):
        return
    label, name = findings.label("effect"), partial(_name, len(distinct(rows, "arm")) > 1)
    own: Derived = (
        "Not shrunk",
        lambda row: wording.estimate(row["own_median"], row["own_lower"], row["own_upper"], label),
    )
    caption = f"{label.title} in each subgroup, with {level(findings)} credible intervals."
    note = f"The SD of the shrunk effects about the overall one has the prior half_normal({rows[0]['spread']:g})."
    yield Figure("subgroups", f"{caption} {note}", partial(_forest, findings, name))
    shown: list[str | Derived] = [("Subgroup", name), "n", "median", own]
    yield tabulate(findings, SUBGROUPS, *shown, caption=caption, note=note, terminal=True, place="appendix")
    dial = grouped(findings.rows(SUBGROUP_DIAL), "arm", "variable", "subgroup")
    yield Table(
        f"{SUBGROUP_DIAL.title}: by the scale of that prior, which subgroup_spread sets.",
        ["Subgroup", *(wording.given(spread) for spread in distinct(findings.rows(SUBGROUP_DIAL), "spread"))],
        [
            [name(each[0]), *(estimate_cell(findings, row, "effect") for row in each)]
            for each in dial.values()
        ],
        place="appendix",
    )


def _forest(findings: Findings, name: Callable[[Row], str]) -> Any:
    from counterprior.report.figures.charts import Interval, forest

    rows = findings.rows(SUBGROUPS)
    overall = findings.rows(
        POSTERIOR, prior=rows[0]["prior"], likelihood=rows[0]["likelihood"], quantity="effect"
    )
    lines = [Interval.from_row("All patients", row, "Shrunk, or overall") for row in overall]
    for row in rows[:20]:
        title, alone = (
            f"{name(row)} (n = {row['n']:,})",
            (row["own_median"], row["own_lower"], row["own_upper"]),
        )
        lines += [
            Interval.from_row(title, row, "Shrunk, or overall"),
            Interval(title, *alone, "Not shrunk", alone[0] is not None),
        ]
    return forest(lines, findings.label("effect"), {"No effect": 0})


def _criticism(findings: Findings) -> Iterator[Block]:
    if findings.rows(PREDICTIVE):
        note = "A misfit is a two-sided p-value under 0.01. Passing does not show that a likelihood is right."
        shown = "likelihood", "title", "observed", ("Expected", expected_cell), "p_value"
        yield tabulate(findings, PREDICTIVE, *shown, note=note, groups=1)
    if findings.rows(CUTS):
        note = "Each is from a binary model of its own, with normal(0, 2.5) on the effect."
        yield tabulate(findings, CUTS, "arm", "above", "median", note=note, groups=1)
    if rows := findings.rows(INFLUENTIAL):
        names = [name for name in ("row", "quantity", "median", "shift", "probability") if name in rows[0]]
        yield tabulate(
            findings, INFLUENTIAL, *names, note="Check these records; do not drop them for being influential."
        )
