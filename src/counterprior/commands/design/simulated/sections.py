"""The report of a simulated design."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from counterprior.commands.design.simulated.results import ERROR, highest_error
from counterprior.commands.design.simulated.sentences import DEPARTURES, amount, analysis_of, in_points
from counterprior.commands.design.simulated.tables import (
    BREAKING_POINTS,
    SIMULATED_ARMS,
    SIMULATED_DESIGN,
    SIMULATED_LOOKS,
)
from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings import table as declared
from counterprior.report.document import Block, Cell, Figure, Section
from counterprior.report.format import distinct, grouped
from counterprior.report.tabulate import Derived, tabulate

_ERRORS = "Monte Carlo errors are in brackets."
_KEY = (
    "Family-wise error is the chance of any false claim, and power that of a true one; a dash means that there is "
    "none to make. Regret is what the chosen arm lacks of the best. Bias is that of the chosen arm's posterior mean, "
    f"less the control's if there is one and another arm is chosen. {_ERRORS}"
)
_DASH = Cell("\N{EN DASH}", "muted")


def sections(findings: Findings) -> Iterator[Section]:
    rows = findings.rows(SIMULATED_DESIGN)
    name = analysis_of(findings, rows[0])
    analysis: list[Derived] = [("Analysis", partial(analysis_of, findings))] if name else []
    figures = _figures(findings, SIMULATED_DESIGN)
    planned = findings.rows(SIMULATED_DESIGN, departure=None)
    caption = "The design, with data as planned."
    main = tabulate(
        findings,
        SIMULATED_DESIGN,
        "scenario",
        *analysis,
        *figures,
        rows=planned,
        caption=caption,
        note=_KEY,
        terminal=True,
        place="first",
        groups=1,
    )
    yield Section("How the design behaves", [main])
    if points := findings.rows(BREAKING_POINTS):
        yield Section("What breaks it", list(_breaking(findings, points, analysis)))
    primary = {key: rows[0][key] for key in ("prior", "likelihood", "departure")}
    blocks = [
        tabulate(
            findings,
            table,
            "scenario",
            *shown,
            *_figures(findings, table),
            rows=findings.rows(table, **primary),
            caption=f"{table.title}, with data as planned{f', under {name}' if name else ''}.",
            note=_ERRORS,
            groups=1,
        )
        for table, shown in ((SIMULATED_ARMS, ("arm", "truth")), (SIMULATED_LOOKS, ("look", "patients")))
    ]
    yield Section("Arms and looks", blocks)
    if points:
        departure: Derived = "Departure", lambda row: f"{row['departure']} = {wording.given(row['value'])}"
        moved = [row for row in rows if row["departure"]]
        whole = tabulate(
            findings,
            SIMULATED_DESIGN,
            departure,
            "scenario",
            *analysis,
            *figures,
            rows=moved,
            note=_ERRORS,
            groups=2,
        )
        yield Section("Every departure", [whole], "appendix")


def _breaking(findings: Findings, points: list[Row], analysis: list[Derived]) -> Iterator[Block]:
    def finding(row: Row) -> Cell:
        if row["tips_at"] is not None:
            about = amount(findings, row["departure"], row["tips_at"], rough=True)
            return Cell(
                f"Tips at about {row['departure']} = {about}"
                if row["departure"] == "df"
                else f"Tips at about {about}",
                "flag",
            )
        return {
            True: Cell("Fails as planned", "flag"),
            False: Cell("Holds"),
            None: Cell("Too close to tell"),
        }[row["broken"]]

    points = [row for own in grouped(points, "departure", "measure").values() for row in own]
    shown: list[Any] = [("Departure", lambda row: _sentence_case(DEPARTURES[row["departure"]][0]))]
    shown += [
        ("Measure", lambda row: "Error" if row["measure"] == ERROR else "Power"),
        *analysis,
        "planned",
        "limit",
    ]
    shown += [*_figures(findings, BREAKING_POINTS), ("Finding", finding)]
    note = (
        "Error is the highest of any scenario. Power is that of the first scenario that has one, and "
        f"may fall by 10 points. Tipping values are interpolated between those tried. {_ERRORS}"
    )
    yield tabulate(findings, BREAKING_POINTS, *shown, rows=points, note=note, terminal=True, groups=2)
    errors = [row for row in points if row["measure"] == ERROR]
    worst = max(errors, key=lambda row: row["worst"])["departure"]
    for departure in distinct(errors, "departure"):
        if len(distinct(findings.rows(SIMULATED_DESIGN, departure=departure), "value")) > 1:
            caption = (
                f"The family-wise error with {DEPARTURES[departure][0]}, in the scenario where it is highest."
            )
            draw = partial(_error_curves, findings, departure, errors[0]["limit"])
            yield Figure(
                f"error_{departure}", caption, draw, place="first" if departure == worst else "appendix"
            )


def _sentence_case(text: str) -> str:
    return text[0].upper() + text[1:]


def _figures(findings: Findings, table: declared.Table) -> list[Derived]:
    """Each figure with its error, to the place of that error's first digit."""
    points = findings.label("truth").percent

    def cell(column: declared.Column, row: Row) -> str | Cell:
        if row[column.name] is None:
            return _DASH
        share = column.role is declared.Role.PROBABILITY
        scale = 100 if share or (points and column.name in ("regret", "bias")) else 1
        value, error = scale * row[column.name], scale * row[f"{column.name}_error"]
        unit = "%" if share else ""
        if error < 1e-6 * abs(value) or not error:
            return f"{wording.number(value)}{unit}"
        places = max(-math.floor(math.log10(float(f"{error:.1g}"))), 0)
        return f"{value:,.{places}f}{unit} ({error:.{places}f})"

    return [
        (
            f"{column.title}{', points' if points and name in ('regret', 'bias') else ''}",
            partial(cell, column),
        )
        for name, column in table.columns.items()
        if f"{name}_error" in table.columns
    ]


def _error_curves(findings: Findings, departure: str, limit: float) -> Any:
    from counterprior.report.figures.charts import curves

    rows = [
        row
        for row in findings.rows(SIMULATED_DESIGN)
        if row["departure"] == departure or (row["departure"] is None and departure not in ("df", "sd"))
    ]
    lines = {}
    for own in grouped(rows, "prior", "likelihood").values():
        worst = [highest_error(each) for each in grouped(own, "value").values()]
        points = sorted((row["value"] or 0, row[ERROR]) for row in worst if row[ERROR] is not None)
        lines[analysis_of(findings, own[0])] = [x for x, _ in points], [y for _, y in points]
    return curves(
        lines,
        Label(DEPARTURES[departure][1], percent=in_points(findings, departure)),
        Label("Family-wise error", percent=True),
        levels={"Limit": limit},
    )
