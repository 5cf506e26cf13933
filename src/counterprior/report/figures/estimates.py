"""Figures of the posterior: how each prior is updated, a forest of the priors, and probability curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from counterprior.findings import Findings, Label, Row
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.charts import Interval, curves, density_axis, forest
from counterprior.report.figures.style import (
    ACCENT,
    FAINT,
    MUTED,
    add_legend,
    line_style,
    new_figure,
    wrapped,
)
from counterprior.report.format import case_name, distinct


def update_curves(findings: Findings, most: int) -> Figure:
    """A panel for each prior, on shared axes, so that the eye can compare them."""
    series = findings.series("curves")
    x, label = series["x"], findings.headline_label(series["quantity"])
    names = list(series["posteriors"])[:most]
    columns = 2 if len(names) == 4 else min(max(len(names), 1), 3)
    rows = max(1, -(-len(names) // columns))
    titles = [wrapped(name, 78 // columns) for name in names]
    heading = 0.15 * max((title.count("\n") + 1 for title in titles), default=1)
    figure, panels = new_figure(0.3 + rows * (heading + (1.9 if rows == 1 else 1.25)), rows, columns)
    for axes, name, title in zip(panels, names, titles, strict=False):
        posterior, prior, likelihood = (
            series["posteriors"][name],
            series["priors"].get(name),
            series.get("likelihood"),
        )
        if likelihood is not None:
            axes.fill_between(
                x, likelihood, facecolor=FAINT, edgecolor=MUTED, linewidth=0.6, label="Likelihood"
            )
        if prior is not None:
            axes.plot(x, prior, label="Prior", zorder=3, **line_style(1))
        axes.plot(x, posterior, color=ACCENT, linewidth=2, label="Posterior")
        reference_lines(axes, series.get("marks", {}))
        axes.set(title=title, xlim=(x[0], x[-1]))
        value_axis(axes, Label("", label.scale, label.percent), most=4 if columns == 3 else 6)
        # A prior's spike at a bound must not flatten the other two.
        tops = [
            np.max(curve, where=np.isfinite(curve), initial=0)
            for curve in (posterior, likelihood)
            if curve is not None
        ]
        axes.set_ylim(top=min(axes.get_ylim()[1], 3 * max(tops)) or 1)
        density_axis(axes)
    for axes in panels[len(names) :]:
        axes.remove()
    for axes in panels[max(0, len(names) - columns) : len(names)]:
        axes.set_xlabel(wrapped(label.title, 90 // columns))
    add_legend(figure)
    return figure


def case_forest(findings: Findings, rows: Sequence[Row], columns: Sequence[str]) -> Figure:
    names = distinct(rows, "quantity")
    label = findings.headline_label(names[0])
    if len(names) > 1:
        lines = [
            Interval.from_row(findings.label(row["quantity"]).title, row, case_name(row, columns))
            for row in rows
        ]
        family = names[0].partition("[")[0]
        label = Label(findings.label(family).title, label.scale, label.percent)
    else:
        lines = [
            Interval.from_row(case_name(row, columns[:1]), row, case_name(row, columns[1:])) for row in rows
        ]
    main = findings.has_series("curves") and findings.series("curves")["quantity"] in names
    marks = findings.series("curves").get("marks") if main else None
    return forest(lines, label, marks or ({"No effect": 0.0} if label.scale == "log" else {}))


def threshold_curves(findings: Findings) -> Figure:
    series = findings.series("threshold")
    label = findings.label(series["quantity"])
    lines = {name: (series["x"], chances) for name, chances in series["probabilities"].items()}
    side = "below" if series["below"] else "above"
    figure = curves(
        lines,
        Label(f"Threshold: {label.title}", label.scale, label.percent),
        Label(f"Probability {side} the threshold", percent=True),
        series.get("marks"),
    )
    figure.axes[0].set_ylim(-0.01, 1.01)
    return figure
