"""A survival analysis: every extrapolation, and what it rests on."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.survival import tables
from counterprior.report.document import Block, Cell, Figure, Place, Section, Table
from counterprior.report.format import MISSING, estimate_cell, level, notes
from counterprior.report.tabulate import tabulate


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("Beyond the follow-up", [*_families(findings), *_curves(findings), *_outside(findings)])
    yield Section("The fit of the curves", list(_workings(findings)), place="appendix")


def _figure(findings: Findings, name: str, function: str, caption: str, place: Place | None = None) -> Figure:
    def draw() -> Any:
        return getattr(import_module(f"{__package__}.figures"), function)(findings)

    return Figure(name, caption, draw, place=place)


def _families(findings: Findings) -> Iterator[Table]:
    control, *others = (row["arm"] for row in findings.rows(tables.EVIDENCE))
    for treated in others:
        yield _family_table(
            findings, control, treated, f"difference[{treated}]" if others[1:] else "difference"
        )


def _family_table(findings: Findings, control: str, treated: str, name: str) -> Table:
    prior, fits = findings.rows(POSTERIOR)[0]["prior"], findings.rows(tables.FAMILY_FIT)
    rows = {(row["likelihood"], row["quantity"]): row for row in findings.rows(POSTERIOR, prior=prior)}
    alive = [each for _, each in rows if each.startswith(f"survival[{control}, ")][-1]
    parts = {row["likelihood"]: row for row in findings.rows(tables.EXTRAPOLATION, prior=prior, arm=treated)}
    best = min((fit["aic"] for fit in fits if fit.get("aic") is not None), default=0)

    def estimates(*found: Row) -> list[Cell]:
        return [estimate_cell(findings, row) for row in found]

    lines: list[list[str | Cell]] = []
    for fit in fits:
        family, aic = fit["likelihood"], fit.get("aic")
        share = parts[family].get("share_beyond")
        scores = [MISSING] * 2 if aic is None else [f"{aic - best:.1f}", f"{fit['weight']:.0%}"]
        beyond = MISSING if share is None else f"{share:.0%}"
        lines.append([family, *scores, *estimates(rows[family, alive], rows[family, name]), beyond])
    if average := {row["quantity"]: row for row in findings.rows(tables.MODEL_AVERAGE)}:
        lines.append(
            [Cell("Weighted average", "strong"), "", "", *estimates(average[alive], average[name]), ""]
        )
    return Table(
        f'{findings.label(name).title}, by family under the prior "{prior}": median and {level(findings)} interval.',
        ["Family", "ΔAIC", "Weight", findings.label(alive).title, "Difference", "Beyond follow-up"],
        lines,
        "A lower ΔAIC is a better fit to the data, which says little about the years after them.",
        terminal=True,
        place="first",
    )


def _curves(findings: Findings) -> Iterator[Figure]:
    if findings.has_series("survival"):
        caption = "Survival in each arm: the trial's own curve, and each family's posterior mean."
        yield _figure(findings, "survival", "survival_curves", caption, "first")
        caption = "The hazard that each family implies, and the rate of events that was seen."
        yield _figure(findings, "hazards", "hazard_curves", caption)


def _outside(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows(tables.LEFT_OUT):
        several = [name for name in ("prior", "quantity") if len({row[name] for row in rows}) > 1]
        yield tabulate(findings, tables.LEFT_OUT, "without", *several, "median", terminal=True)
    if findings.rows(tables.UNCERTAINTY):
        yield tabulate(findings, tables.UNCERTAINTY, "quantity", "family", "prior_choice", "data")


def _workings(findings: Findings) -> Iterator[Block]:
    fits = findings.rows(tables.FAMILY_FIT)
    scores = [
        (tables.FAMILY_FIT.columns[name].title, lambda row, name=name: _one_decimal(row.get(name)))
        for name in ("log_likelihood", "parameters", "aic", "bic")
    ]
    yield tabulate(findings, tables.FAMILY_FIT, "likelihood", *scores, "weight", note=notes(fits, len(fits)))
    if findings.has_series("survival"):
        yield _figure(
            findings,
            "follow-up",
            "follow_up_curves",
            "Each family over the Kaplan-Meier curve, within the follow-up.",
        )
    if findings.rows(tables.MODEL_AVERAGE):
        yield tabulate(findings, tables.MODEL_AVERAGE, "quantity", "median")
    if findings.rows(tables.OUTSIDE_CONFLICT):
        shown = "piece", "likelihood", "measure", "outside", "trial", "p_value"
        rows = sorted(findings.rows(tables.OUTSIDE_CONFLICT), key=lambda row: row["piece"])
        yield tabulate(findings, tables.OUTSIDE_CONFLICT, *shown, rows=rows, groups=1)
    yield tabulate(findings, tables.HAZARD_RATIO)
    if findings.rows(tables.REBUILT):
        yield tabulate(findings, tables.REBUILT)
    if findings.has_series("rebuilt"):
        caption = "The Kaplan-Meier curve of the rebuilt patients, over the digitised points."
        yield _figure(findings, "rebuilt", "rebuilt_curves", caption, "body")


def _one_decimal(value: float | None) -> str:
    return wording.NOT_AVAILABLE if value is None else f"{value:,.1f}".replace("-", "−")
