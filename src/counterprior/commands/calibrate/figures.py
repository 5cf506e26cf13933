"""ROC curves of the checks, and coverage against how often they warn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from counterprior.commands.calibrate.tables import CALIBRATION, CALIBRATION_SCENARIOS
from counterprior.findings import Findings, Label
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.style import FAINT, add_legend, line_style, marker_style, new_figure
from counterprior.report.format import distinct, level

_DRAWN = ("miss_risk", "composite", "conflict", "power_scaling", "contraction", "refit", "prior_only")


def roc(findings: Findings, titles: Mapping[str, str]) -> Figure:
    curves, subsets = findings.series("roc"), distinct(findings.rows(CALIBRATION), "subset")
    figure, panels = new_figure(3.3, columns=len(subsets), sharey=True)
    for axes, subset in zip(panels, subsets, strict=True):
        axes.plot([0, 1], [0, 1], color=FAINT)
        for index, rule in enumerate(_DRAWN):
            if (subset, rule) in curves:
                (row,) = findings.rows(CALIBRATION, subset=subset, rule=rule)
                style: dict[str, Any] = marker_style(index) | {"linestyle": line_style(index)["linestyle"]}
                axes.plot(
                    *curves[subset, rule], color=style["color"], linestyle=style["linestyle"], linewidth=1.3
                )
                axes.plot(row["false_alarm"], row["sensitivity"], label=titles[rule], clip_on=False, **style)
        axes.set(xlim=(0, 1), ylim=(0, 1), title=subset.capitalize() if len(subsets) > 1 else "")
        value_axis(axes, Label("False alarms", percent=True), most=5)
    value_axis(panels[0], Label("Misses caught", percent=True), "y", most=5)
    add_legend(figure)
    return figure


def coverage_against_warning(findings: Findings, titles: Mapping[str, str]) -> Figure:
    rows = findings.rows(CALIBRATION_SCENARIOS)
    rows = sorted(rows, key=lambda row: row["coverage"])[:: len(rows) // 2000 + 1]
    control = np.array([row["control"] for row in rows])
    figure, panels = new_figure(3.1, columns=2, sharey=True)
    for axes, rule in zip(panels, ("composite", "miss_risk"), strict=True):
        fires, coverage = np.array([(row[f"fires_{rule}"], row["coverage"]) for row in rows], dtype=float).T
        for index, (name, chosen) in enumerate((("Scenario", ~control), ("Control", control))):
            if chosen.any():
                style: dict[str, Any] = marker_style(index) | {"markersize": 4, "alpha": 0.6}
                axes.plot(fires[chosen], coverage[chosen], label=name if control.any() else "", **style)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), title=titles[rule])
        reference_lines(axes, {f"Nominal {level(findings)}": findings.provenance["level"]}, "y")
        value_axis(axes, Label("Replicates with a warning", percent=True), most=5)
    value_axis(panels[0], Label("Coverage", percent=True), "y", most=5)
    add_legend(figure)
    return figure
