"""Figures of what priors claim and predict."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from counterprior.findings import Label, Row
from counterprior.report.figures.axes import value_axis
from counterprior.report.figures.charts import Interval, curves, forest
from counterprior.report.figures.style import add_legend, line_style, marker_style, new_figure

_MOST_LINES = 45


def predictions(rows: list[Row], label: Label) -> Figure:
    rows = [row for row in rows if row["statistic"] == "Average"] or rows
    observed = {row["statistic"]: row["observed"] for row in rows}
    single = len(observed) == 1
    lines = [
        Interval.from_row(row["prior"], row, "" if single else row["statistic"]) for row in rows[:_MOST_LINES]
    ]
    marks = {"Observed" if single else f"Observed: {name}": value for name, value in observed.items()}
    return forest(lines, label, marks)


def densities(x: Any, heights: Mapping[str, Any], label: Label) -> Figure:
    return curves({name: (x, each) for name, each in heights.items()}, label, None)


def judgements(experts: Mapping[str, Mapping[str, Any]], label: Label) -> Figure:
    figure, (axes,) = new_figure(3.2)
    for index, (name, expert) in enumerate(experts.items()):
        axes.plot(expert["values"], expert["probabilities"], label=name, **line_style(index))
        axes.plot(expert["stated_values"], expert["stated_probabilities"], **marker_style(index))
    value_axis(axes, label)
    value_axis(axes, Label("Probability of a lower value", percent=True), "y")
    add_legend(figure)
    return figure
