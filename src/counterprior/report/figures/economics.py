"""Figures of cost-effectiveness: the plane, acceptability curves, and the value of information."""

import numpy as np
from matplotlib.figure import Figure

from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.tables.decision import ACCEPTABILITY, ECONOMICS
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.charts import curves
from counterprior.report.figures.decision import leading_actions
from counterprior.report.figures.panels import new_panels
from counterprior.report.figures.style import INK, MUTED, add_legend, line_style, marker_style
from counterprior.report.format import case_name, grouped, varying

_WILLINGNESS = Label("Willingness to pay")
_WHOLE_RANGE = (-0.02, 1.02)
_CHANCE = Label("Chance of being best", percent=True)


def plane(findings: Findings) -> Figure:
    """The clouds are a few of the draws. The large markers are the table's means, of all of them."""
    drawn = findings.series("plane")
    figure, panels = new_panels(drawn, 2.6, sharex=True, sharey=True)
    threshold, actions = _threshold(findings), leading_actions(findings)
    unit = findings.rows(ECONOMICS)[0]["effect_unit"] or "effect"
    likelihood, means = findings.rows(ECONOMICS)[0]["likelihood"], []
    for prior, (axes, clouds) in zip(drawn, panels, strict=False):
        for index, action in enumerate(actions):
            if action in clouds:
                style = marker_style(index)
                axes.plot(
                    *clouds[action], markersize=2, markeredgewidth=0, alpha=0.4, rasterized=True, **style
                )
                (row,) = findings.rows(ECONOMICS, prior=prior, likelihood=likelihood, action=action)
                means.append((row["incremental_effect"], row["incremental_cost"]))
                axes.plot(*means[-1], markersize=7, markeredgecolor=INK, label=action, zorder=4, **style)
        for line in (axes.axhline, axes.axvline):
            line(0, color=MUTED, linewidth=0.6)
        label = f"Willingness to pay of {wording.given(threshold)}"
        axes.axline((0, 0), slope=threshold, color=INK, linewidth=1, linestyle="dashed", label=label)
        value_axis(axes, Label(f"Incremental {unit}"), most=4)
        value_axis(axes, Label("Incremental cost"), "y", most=5)
        axes.label_outer()
    # A few wild draws would shrink the clouds to dots.
    every = np.hstack([clouds[action] for _, clouds in panels for action in actions if action in clouds])
    for draws, centres, limit in zip(every, np.transpose(means), ("xlim", "ylim"), strict=True):
        shown = [0, *centres, *np.quantile(draws, [0.02, 0.98])]
        lower, upper = min(shown), max(shown)
        room = 0.15 * (upper - lower) or 1
        panels[0][0].set(**{limit: (lower - room, upper + room)})
    add_legend(figure)
    return figure


def acceptability(findings: Findings) -> Figure:
    """With two actions, one curve for each analysis says it all. With more, each analysis gets a panel."""
    cases, actions, marks = _cases(findings), leading_actions(findings), {"Value used": _threshold(findings)}
    if len(actions) == 2:
        action = next(each for each in actions if each != findings.rows(ECONOMICS)[0]["comparator"])
        lines = {name: _curve(rows, action, "p_best") for name, rows in cases.items()}
        figure = curves(lines, _WILLINGNESS, Label(f'Chance that "{action}" is best', percent=True), marks)
        figure.axes[0].set_ylim(_WHOLE_RANGE)
        return figure
    figure, panels = new_panels(cases, 2.3, sharex=True, sharey=True)
    for axes, rows in panels:
        for index, action in enumerate(actions):
            axes.plot(*_curve(rows, action, "p_best"), label=action, **line_style(index))
        axes.margins(x=0)
        reference_lines(axes, marks)
        value_axis(axes, _WILLINGNESS, most=4)
        value_axis(axes, _CHANCE, "y", most=5)
        axes.set_ylim(_WHOLE_RANGE)
        axes.label_outer()
    add_legend(figure)
    return figure


def evpi(findings: Findings) -> Figure:
    lines = {name: _curve(rows, rows[0]["action"], "evpi") for name, rows in _cases(findings).items()}
    return curves(lines, _WILLINGNESS, Label("EVPI"), {"Value used": _threshold(findings)})


def _threshold(findings: Findings) -> float:
    return float(findings.rows(ECONOMICS)[0]["willingness_to_pay"])


def _cases(findings: Findings) -> dict[str, list[Row]]:
    rows = findings.rows(ACCEPTABILITY)
    columns = varying(rows)
    return {case_name(case[0], columns): case for case in grouped(rows, "prior", "likelihood").values()}


def _curve(rows: list[Row], action: str, column: str) -> tuple[list[float], list[float]]:
    own = [row for row in rows if row["action"] == action]
    return [row["willingness_to_pay"] for row in own], [row[column] for row in own]
