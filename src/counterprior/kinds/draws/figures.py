"""Figures of a fitted model's draws: static sensitivity, and the leading quantity under each prior."""

from matplotlib.figure import Figure

from counterprior.findings import Findings, Label, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.report.figures.axes import value_axis
from counterprior.report.figures.charts import Interval, forest
from counterprior.report.figures.style import ACCENT, new_figure, wrapped


def static(findings: Findings) -> Figure:
    found = findings.series("static")
    inputs = found["inputs"]
    columns = max(min(len(inputs), 3), 1)
    rows = max(-(-len(inputs) // columns), 1)
    figure, grid = new_figure(0.3 + 2.0 * rows, rows, columns, sharey=True)
    for index, (axes, each) in enumerate(zip(grid, inputs, strict=False)):
        axes.plot(each["x"], found["y"], ".", color=ACCENT, markersize=2.5, alpha=0.35, rasterized=True)
        axes.set_title(f"Explains {wording.percent(each['share'])}")
        value_axis(axes, Label(wrapped(each["name"], 24)), most=4)
        if index % columns == 0:
            value_axis(axes, findings.label(found["quantity"]), "y", most=5)
    for axes in grid[len(inputs) :]:
        axes.set_axis_off()
    return figure


def prior_forest(findings: Findings) -> Figure:
    series = findings.series("curves")
    name = series["quantity"]
    rows = findings.rows(POSTERIOR, quantity=name)
    return forest(
        [Interval.from_row(row["prior"], row) for row in rows], findings.label(name), series.get("marks")
    )
