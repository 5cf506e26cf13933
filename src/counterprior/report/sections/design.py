"""How a design behaves: type I error, power, bias and the results with which it succeeds."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.table import Role
from counterprior.findings.tables.core import POSTERIOR
from counterprior.findings.tables.design import (
    BOUNDARY,
    DESIGN,
    DESIGN_PRIORS,
    DESIGN_SCENARIOS,
    OPERATING_CHARACTERISTICS,
    SOLVED,
    STOPPING_RULES,
    SUCCESS,
)
from counterprior.report.document import Block, Cell, Figure, Paragraph, Place, Section, Table
from counterprior.report.format import estimate_cell, grouped, marked, notes
from counterprior.report.sections.looks import look_blocks
from counterprior.report.tabulate import tabulate
from counterprior.stages.design.summary import error_rate, null_label

_MOST_ROWS = 14
_MOST_PRIORS = 5


def draw(name: str, *arguments: Any) -> Any:
    """A figure of `figures.borrowing`, which is imported only now."""
    return getattr(import_module("counterprior.report.figures.borrowing"), name)(*arguments)


def is_planned(findings: Findings) -> bool:
    """Whether the trial is still to be run, so that there is no posterior and its design is the subject."""
    return not findings.rows(POSTERIOR)


def sections(findings: Findings) -> Iterator[Section]:
    """For an analysis, the section on borrowing places `characteristics` after its own."""
    if not is_planned(findings):
        return
    yield characteristics(findings)
    if rows := findings.rows(DESIGN_PRIORS):
        median = "Median (95% interval)", lambda row: estimate_cell(findings, row, row["parameter"])
        table = tabulate(
            findings, DESIGN_PRIORS, "parameter", "definition", median, note=rows[0]["source"] or ""
        )
        yield Section("Design priors", [table], "appendix")


def characteristics(findings: Findings) -> Section:
    boundaries = list(look_blocks(findings)) or _boundary(findings)
    blocks = [_rule(findings), _overview(findings), *_solved(findings), *_curves(findings), *boundaries]
    return Section("Operating characteristics", blocks, "body" if is_planned(findings) else "appendix")


def _leading(findings: Findings) -> Place | None:
    return "first" if is_planned(findings) else None


def _power_at(findings: Findings) -> str:
    """The effect at which power is taken."""
    label, target = findings.label("design_effect"), findings.rows(DESIGN_SCENARIOS)[0].get("target")
    if target is None:
        return "at the stated treatment values"
    return f"at a true {label.title.lower()} of {wording.amount(target, label)}"


def _rate(row: Row, column: str) -> Cell:
    return marked(row, error_rate(row.get(column)))


def _rule(findings: Findings) -> Paragraph:
    scenario = findings.rows(DESIGN_SCENARIOS)[0]
    criteria = [f"P({row['conclusion']}) > {row['certainty']:.12g}" for row in findings.rows(SUCCESS)]
    text = f"The trial has {scenario['read_as']}, and succeeds if {wording.listing(criteria, 10)}."
    if rules := findings.rows(STOPPING_RULES):
        interims = wording.counted(max(row["look"] for row in rules) - 1, "interim look")
        text += f" That is at the final analysis; it has {interims} before."
    if scenario["arms"] == 2:
        label = null_label(scenario, findings)
        where = (
            "no effect"
            if scenario["null"] == 0
            else f"a true {label.title.lower()} of {wording.amount(scenario['null'], label)}"
        )
        other = ", or at the other margin if higher" if scenario["nulls"] > 1 else ""
        text += f" Type I error is the chance of success at {where}{other}."
    return Paragraph(text, terminal=is_planned(findings), place=_leading(findings))


def _overview(findings: Findings) -> Table:
    rows, scenario = findings.rows(DESIGN), findings.rows(DESIGN_SCENARIOS)[0]
    shown = [
        (f"Power {_power_at(findings)}" if name == "power" else column.title, partial(_rate, column=name))
        for name, column in DESIGN.columns.items()
        if column.role is Role.PROBABILITY
        and name != "max_type1_error_nonbinding"
        and any(row.get(name) is not None for row in rows)
    ]
    sizes = [name for name in ("expected_n_null", "expected_n") if rows[0].get(name) is not None]
    centre = f"{findings.label('truth').title.lower()} of {wording.amount(scenario['centre'], findings.label('truth'))}"
    drift = f"Type I error and power are at a {centre}; the highest and lowest are over the true values considered. "
    note = (drift if scenario["arms"] == 2 else "") + (notes(rows) if is_planned(findings) else "")
    return tabulate(
        findings,
        DESIGN,
        "prior",
        *shown,
        *sizes,
        note=note,
        terminal=is_planned(findings),
        place=_leading(findings),
    )


def _solved(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(SOLVED)):
        return
    names = (
        "n",
        "n_treatment",
        "n_control",
        "n_stable",
        "certainties",
        "type1_error",
        "power",
        "probability_of_success",
        "type1_error_nonbinding",
    )
    shown = [
        (column.title, partial(_rate, column=name)) if column.role is Role.PROBABILITY else name
        for name, column in SOLVED.columns.items()
        if name in names and any(row.get(name) is not None for row in rows)
    ]
    note = ""
    if any(row.get("type1_error_nonbinding") is not None for row in rows):
        note = "Type I error is held only if stops for futility are obeyed. "
    elif findings.rows(STOPPING_RULES, stop="futility"):
        note = "Type I error has stops for futility ignored; obeying them can only lower it. "
    yield tabulate(findings, SOLVED, "prior", *shown, note=note + notes(rows), terminal=True)


def _curves(findings: Findings) -> Iterator[Block]:
    rows, truth, effect = (
        findings.rows(OPERATING_CHARACTERISTICS),
        findings.label("truth"),
        findings.label("design_effect"),
    )
    nominal = 1 - max(row["certainty"] for row in findings.rows(SUCCESS))
    single = not findings.rows(STOPPING_RULES)  # with interim looks, no certainty is a nominal level
    titles = {"p_success": "Chance of success", "type1_error": "Type I error", "power": "Power"}
    by_prior = grouped(rows, "prior")
    shown = (
        list(by_prior)
        if len(by_prior) <= _MOST_PRIORS
        else [*list(by_prior)[: _MOST_PRIORS - 1], list(by_prior)[-1]]
    )
    for column, title in titles.items():
        if not any(row.get(column) is not None for row in rows):
            continue
        levels = {f"{wording.given(100 * nominal)}%": nominal} if column == "type1_error" and single else None
        caption = f"{title}{f' {_power_at(findings)},' if column == 'power' else ''} against the {truth.title.lower()}."
        yield Figure(
            title.lower().replace(" ", "-"),
            caption,
            partial(draw, "over_truth", findings, column, Label(title, percent=True), levels),
            place=_leading(findings),
        )
        if is_planned(findings):
            lines = _thinned(list(zip(*(by_prior[name] for name in shown), strict=True)))
            cells: list[list[str | Cell]] = [
                [_true_value(own[0]["truth"], truth), *(_rate(row, column) for row in own)] for own in lines
            ]
            yield Table(
                caption,
                [truth.title, *shown],
                cells,
                note=_cut(len(lines), len(rows) // len(by_prior)),
                place="appendix",
            )
    bias = Label(
        f"Bias in the {'log ' if effect.scale == 'log' else ''}{effect.title.lower()}", percent=effect.percent
    )
    under = ", under the null hypothesis" if findings.rows(DESIGN_SCENARIOS)[0]["arms"] == 2 else ""
    yield Figure(
        "bias",
        f"The bias of the posterior mean{under}.",
        partial(draw, "over_truth", findings, "bias", bias, {"": 0}),
        place="appendix",
    )


def _boundary(findings: Findings) -> Iterator[Block]:
    scenario, by_prior = findings.rows(DESIGN_SCENARIOS)[0], grouped(findings.rows(BOUNDARY), "prior")
    label = wording.PLAIN if scenario["counts"] else findings.label("truth")
    what = "Events" if scenario["counts"] else "Estimate" if scenario["arms"] == 1 else "Mean"

    def region(row: Row) -> str:
        if row["lowest"] is None:
            return "none"
        lowest, highest = (
            wording.number(row[end]) if scenario["counts"] else wording.amount(row[end], label)
            for end in ("lowest", "highest")
        )
        if row["highest"] == float("inf"):
            return f"≥ {lowest}" if scenario["counts"] else f"> {lowest}"
        return f"< {highest}" if row["lowest"] == -float("inf") else f"{lowest} to {highest}"

    if scenario["arms"] == 1:
        caption, terminal = "The results with which the trial succeeds.", is_planned(findings)
        yield tabulate(
            findings, BOUNDARY, "prior", (what, region), caption=caption, note="", terminal=terminal
        )
    elif is_planned(findings):
        yield Figure("boundary", "The decision boundary.", partial(draw, "boundary", findings))
        shown = list(by_prior)[:_MOST_PRIORS]
        every = list(zip(*(by_prior[name] for name in shown), strict=True))
        rows = _thinned(every, 3 * _MOST_ROWS)
        yield Table(
            f"{what} in the treatment arm with which the trial succeeds.",
            [f"{what} in the control arm", *shown],
            [[wording.number(own[0]["control"]), *map(region, own)] for own in rows],
            note=_cut(len(rows), len(every)),
            place="appendix",
        )


def _true_value(value: float, label: Label) -> str:
    return wording.given(float(f"{wording.reported(value, label):.4g}")) + ("%" if label.percent else "")


def _thinned(rows: list[tuple[Row, ...]], most: int = _MOST_ROWS) -> list[tuple[Row, ...]]:
    return rows[:: -(-len(rows) // most)]


def _cut(shown: int, total: int) -> str:
    return (
        f"{shown} of {total:,} values are shown; the Excel and JSON results hold all."
        if shown < total
        else ""
    )
