"""Figures of a decision: the chance of being best, and regret."""

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from counterprior.findings import Findings, Label, wording
from counterprior.findings.tables.decision import DECISION
from counterprior.numerics.arrays import Array
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.style import (
    COLOURS,
    INK,
    MUTED,
    SHADES,
    add_legend,
    line_style,
    new_figure,
    wrapped,
)
from counterprior.report.figures.tipping import dial_axis
from counterprior.report.format import case_name, grouped, varying
from counterprior.stages.decision.dials import ActionChart

MOST_ACTIONS = 6
_MOST_CASES = 24
_MOST_DIALS = 4
_HATCHES = ("", "//", "..", "\\\\", "xx", "--")


def leading_actions(findings: Findings, most: int = MOST_ACTIONS) -> list[str]:
    """Those that come nearest to winning under some analysis, in their own order."""
    by_action = grouped(findings.rows(DECISION, reliable=True), "action")
    kept = sorted(by_action, key=lambda action: min(row["regret"] for row in by_action[action]))[:most]
    return [action for action in by_action if action in kept]


def chances_and_regrets(findings: Findings) -> Figure:
    """A grid of analyses by actions. Shade is the chance of being best, and a frame marks the best action."""
    rows, actions = findings.rows(DECISION, reliable=True), leading_actions(findings)
    cases = list(grouped(rows, "prior", "likelihood").values())[:_MOST_CASES]
    names = [wrapped(case_name(case[0], varying(rows)[::-1]), 30, 2) for case in cases]
    grid = [[next(row for row in case if row["action"] == action) for action in actions] for case in cases]
    figure, (axes,) = new_figure(min(0.6 + 0.42 * len(cases), 8))
    axes.pcolormesh(
        [[row["p_best"] for row in line] for line in grid], cmap=SHADES, vmin=0, vmax=1, edgecolors="white"
    )
    for y, line in enumerate(grid):
        for x, row in enumerate(line):
            standing = "no regret" if row["best"] else f"regret {wording.number(row['regret'], 2)}"
            text = f"{wording.percent(row['p_best'])}\n{standing}"
            weight = "bold" if row["best"] else "normal"
            axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", size=8, weight=weight)
            if row["best"]:
                axes.add_patch(Rectangle((x + 0.02, y + 0.04), 0.96, 0.92, fill=False, color=INK))
    axes.set_xticks(
        np.arange(len(actions)) + 0.5, [wrapped(action, 64 // len(actions)) for action in actions]
    )
    axes.set_yticks(np.arange(len(cases)) + 0.5, names)
    axes.set(xlim=(0, len(actions)), ylim=(len(cases), 0), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure


def dial_regrets(findings: Findings) -> Figure:
    dials = list(findings.series("decision_dials").values())[:_MOST_DIALS]
    figure, panels = new_figure(0.5 + 1.8 * len(dials), len(dials))
    every = list(dials[0]["utilities"])
    for axes, dial in zip(panels, dials, strict=True):
        # Regret has a corner wherever the best action changes, so it is the utilities that are interpolated.
        x = np.union1d(dial["x"], np.linspace(dial["x"][0], dial["x"][-1], 300))
        utilities = np.array([np.interp(x, dial["x"], each) for each in dial["utilities"].values()])
        regrets = utilities.max(axis=0) - utilities
        nearest = np.nan_to_num(regrets, nan=np.inf).min(axis=1)
        # An action that is never close would flatten the lines of those that are.
        shown = np.argsort(nearest, kind="stable")[: np.clip(np.sum(nearest == 0), 2, MOST_ACTIONS)]
        for place in sorted(shown):
            axes.plot(x, regrets[place], label=every[place], clip_on=False, **line_style(place))
        reference_lines(axes, {"Value used": dial["now"]})
        axes.margins(x=0)
        axes.set_title(wrapped(f"Under {dial['where']}", 90, 1))
        title = dial["title"]
        value_axis(axes, Label(title[:1].upper() + title[1:] if " " in title else title))
        value_axis(axes, Label("Regret"), "y", most=4)
    add_legend(figure)
    return figure


def action_map(chart: ActionChart) -> Figure:
    """Each action fills the region where it leads all others. Where no fit is reliable, nothing is filled."""
    found = chart.map
    (xs, x, to_x), (ys, y, to_y) = dial_axis(found.xs, chart.x), dial_axis(found.ys, chart.y)
    # As in `dial_regrets`, it is the utilities that are interpolated: a lead has corners, which would leave gaps.
    xs, utilities = _finer(xs, found.scores, axis=2)
    ys, utilities = _finer(ys, utilities, axis=1)
    figure, (axes,) = new_figure(3.6)
    for place, action in enumerate(chart.actions):
        lead = np.ma.masked_invalid(utilities[place] - np.delete(utilities, place, axis=0).max(axis=0))
        if not (lead > 0).any():
            continue
        colour, hatch = to_rgba(COLOURS[place % len(COLOURS)], 0.3), _HATCHES[place % len(_HATCHES)]
        region = axes.contourf(xs, ys, lead, levels=[0, 2 * lead.max()], colors=[colour], hatches=[hatch])
        region.set(edgecolor=MUTED, linewidth=0.8)
        axes.fill([], [], facecolor=colour, edgecolor=MUTED, hatch=hatch, label=action)
    for name, (across, up) in chart.points.items():
        point = to_x(across), to_y(up)
        axes.plot(*point, "o", color=INK, markeredgecolor="white", markersize=8, label=name, clip_on=False)
    axes.set(xlim=xs[[0, -1]], ylim=ys[[0, -1]])
    axes.set_title(wrapped(f"Under {chart.caption}", 90, 1))
    value_axis(axes, x)
    value_axis(axes, y, "y")
    add_legend(figure)
    return figure


def _finer(points: Array, values: Array, axis: int) -> tuple[Array, Array]:
    fine = np.linspace(points[0], points[-1], 201)
    return fine, np.apply_along_axis(lambda line: np.interp(fine, points, line), axis, values)
