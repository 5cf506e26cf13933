"""A conclusion's probability along one dial, and over two."""

import numpy as np
from matplotlib.figure import Figure

from counterprior.analysis.dials import Chart, Curves
from counterprior.findings import Label, wording
from counterprior.numerics.arrays import Array
from counterprior.report.figures.axes import PROBABILITY
from counterprior.report.figures.charts import curves, heat_map
from counterprior.report.figures.style import INK


def along_dial(found: Curves) -> Figure:
    first = next(iter(found.scans.values()))
    certainty, ratios = float(np.nanmax([*first.scores[1], 0])), _by_ratios(first.values[[0, -1]])
    place = np.log if ratios else np.asarray
    lines = {name: (place(scan.values), scan.scores[0]) for name, scan in found.scans.items()}
    label = Label(found.title, "log" if ratios else "identity")
    figure = curves(
        lines, label, PROBABILITY, {"As stated": float(place(found.stated))}, {_needed(certainty): certainty}
    )
    tips = place([crossing.value for scan in found.scans.values() for crossing in scan.crossings])
    figure.axes[0].plot(tips, np.full(len(tips), certainty), "o", color=INK)
    return figure


def conclusion_map(chart: Chart) -> Figure:
    """The conclusion holds where the map is hatched."""
    found = chart.map
    (xs, x, to_x), (ys, y, to_y) = dial_axis(found.xs, chart.x), dial_axis(found.ys, chart.y)
    certainty = float(np.nanmax([*found.scores[1].ravel(), 0]))
    points = {name: (float(to_x(at[0])), float(to_y(at[1]))) for name, at in chart.points.items()}
    contour = {f"{_needed(certainty)}: reached where hatched": certainty}
    figure = heat_map(xs, ys, found.scores[0], x, y, PROBABILITY, contour, points)
    if (found.answers == 0).any():
        chances = np.ma.masked_invalid(found.scores[0])
        hatched = figure.axes[0].contourf(
            xs, ys, chances, levels=[certainty, 2], colors="none", hatches=["//"]
        )
        hatched.set(edgecolor="white", linewidth=0, zorder=1.2)
    return figure


def _needed(certainty: float) -> str:
    return f"{wording.given(100 * certainty)}% needed"


def _by_ratios(values: Array) -> bool:
    return bool(0 < 20 * values[0] < values[-1])


def dial_axis(values: Array, label: Label) -> tuple[Array, Label, np.ufunc]:
    """Values in even ratios go on a logarithmic axis."""
    if _by_ratios(values) and label.scale == "identity":
        return np.log(values), Label(label.title, "log", label.percent), np.log
    return values, label, np.positive
