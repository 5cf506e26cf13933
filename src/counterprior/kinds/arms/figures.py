"""Figures of a multi-arm trial: residuals, and its path through the stages."""

from matplotlib.figure import Figure

from counterprior.findings import Findings, Label
from counterprior.kinds.arms.tables import STAGES
from counterprior.report.figures.axes import value_axis
from counterprior.report.figures.panels import new_panels
from counterprior.report.figures.style import (
    ACCENT,
    FAINT,
    FLAG,
    INK,
    MUTED,
    add_legend,
    line_style,
    marker_style,
    wrapped,
)
from counterprior.report.format import distinct, grouped

_MOST_PATHS = 10


def residual_plots(findings: Findings) -> Figure:
    figure, panels = new_panels(findings.series("residuals"), 2.6)
    for axes, plot in panels:
        expected, observed = plot["expected"], plot["observed"]
        outside = (observed < plot["lower"]) | (observed > plot["upper"])
        axes.fill_between(expected, plot["lower"], plot["upper"], color=FAINT, linewidth=0)
        axes.plot(expected, expected, color=MUTED, linewidth=0.8)
        axes.plot(
            expected[~outside], observed[~outside], "o", color=ACCENT, markersize=2.5, label="Within the band"
        )
        axes.plot(expected[outside], observed[outside], "x", color=FLAG, markersize=4, label="Outside it")
        value_axis(axes, Label("Expected residual"), most=5)
        value_axis(axes, Label("Observed residual"), "y", most=5)
    add_legend(figure)
    return figure


def stage_paths(findings: Findings) -> Figure:
    rows = findings.rows(STAGES, reliable=True)
    stages, by_action = distinct(findings.rows(STAGES), "stage"), grouped(rows, "action")
    leading = sorted(by_action, key=lambda action: -max(row["p_best"] for row in by_action[action]))[
        :_MOST_PATHS
    ]
    actions = [action for action in by_action if action in leading]
    figure, panels = new_panels(grouped(rows, "likelihood"), 2.5)
    step = len(stages) // 8 + 1
    for axes, own in panels:
        for index, action in enumerate(actions):
            path = [row for row in own if row["action"] == action]
            x, y = [stages.index(row["stage"]) for row in path], [row["p_best"] for row in path]
            style = line_style(index)
            style.update(marker=marker_style(index)["marker"], markevery=1, markersize=4)
            axes.plot(x, y, label=action, **style)
            if path and (mark := {"dropped": "x", "selected": "o"}.get(path[-1]["status"])):
                axes.plot(x[-1], y[-1], mark, color=INK, markersize=11, fillstyle="none")
        axes.set_xticks(range(0, len(stages), step), [wrapped(stage, 9, 2) for stage in stages[::step]])
        axes.set(xlim=(-0.3, len(stages) - 0.7), ylim=(-0.06, 1.06), xlabel="Stage")
        value_axis(axes, Label("Chance of being best", percent=True), "y", most=6)
    add_legend(figure)
    return figure
