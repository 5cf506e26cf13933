"""The three charts that most topics need: a forest, a set of curves, and a heat map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from counterprior.findings import Label, Row, wording
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.style import (
    FLAG,
    INK,
    MUTED,
    SHADES,
    add_legend,
    line_style,
    marker_style,
    new_figure,
    wrapped,
)

_LINE = 0.15  # inches for a line of text
_TALLEST = 8.0  # inches: what fits on a page with its caption


@dataclass(frozen=True)
class Interval:
    """A line of a forest, on the analysis scale. Lines with the same name, in a row, share one label."""

    name: str
    centre: float | None
    lower: float | None
    upper: float | None
    series: str = ""  # chooses the marker, and names it in the legend
    reliable: bool = True

    @classmethod
    def from_row(cls, name: str, row: Row, series: str = "") -> "Interval":
        return cls(name, row["median"], row["lower"], row["upper"], series, row.get("reliable") is not False)


def forest(
    intervals: Sequence[Interval],
    label: Label,
    marks: Mapping[str, float] | None = None,
    limits: tuple[float, float] | None = None,
) -> Figure:
    """Intervals from top to bottom, with their figures beside them. About 45 lines fill a page.

    An interval far wider than the rest, or past `limits`, ends in an arrowhead.
    """
    runs: list[list[Interval]] = []
    for interval in intervals:
        if runs and runs[-1][0].name == interval.name:
            runs[-1].append(interval)
        else:
            runs.append([interval])
    # On a crowded page, long names take width from the intervals and not height from each other.
    for width, gap, largest in ((34, 0.6, 8.5), (34, 0.3, 8.0), (62, 0.2, 7.0)):
        names = [wrapped(run[0].name, width) for run in runs]
        heights = [max(len(run), name.count("\n") + 1) + gap for run, name in zip(runs, names, strict=True)]
        size = min(largest, 0.85 * 72 * (_TALLEST - 0.65) / sum(heights))
        if size >= 7:
            break
    middles = np.cumsum(heights) - np.array(heights) / 2
    places = [
        middle + step - (len(run) - 1) / 2
        for run, middle in zip(runs, middles, strict=True)
        for step in range(len(run))
    ]
    figure, (axes,) = new_figure(min(_TALLEST, 0.65 + _LINE * sum(heights)))
    limits = limits or _forest_limits(intervals, list((marks or {}).values()))
    _draw_intervals(axes, intervals, places, limits)
    beside = axes.get_yaxis_transform()
    # Plain texts cost a third as much to lay out as ticks.
    for name, middle in zip(names, middles, strict=True):
        axes.text(-0.02, middle, name, transform=beside, ha="right", va="center", size=size)
    for line, place in zip(intervals, places, strict=True):
        text = wording.estimate(line.centre, line.lower, line.upper, label) if line.reliable else "unreliable"
        axes.text(
            1.02, place, text, transform=beside, va="center", size=size, color=INK if line.reliable else FLAG
        )
    axes.set(xlim=limits, ylim=(sum(heights), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    value_axis(axes, label, most=5)
    reference_lines(axes, marks or {})
    add_legend(figure)
    return figure


def _ends(intervals: Sequence[Interval]) -> np.ndarray:
    """Centres, lower and upper limits as three rows, with NaN for what must not be drawn."""
    rows = [(line.centre, line.lower, line.upper) if line.reliable else (None,) * 3 for line in intervals]
    return np.array(rows, dtype=float).T


def _forest_limits(intervals: Sequence[Interval], marks: Sequence[float]) -> tuple[float, float]:
    centre, lower, upper = _ends(intervals)
    bounded = np.isfinite(lower) & np.isfinite(upper)
    widths = upper[bounded] - lower[bounded]
    usual = widths <= 6 * np.median(widths) if widths.size else np.zeros(0, dtype=bool)
    kept = np.concatenate([lower[bounded][usual], upper[bounded][usual], centre[np.isfinite(centre)], marks])
    least, most = (kept.min(), kept.max()) if kept.size else (0.0, 1.0)
    margin = 0.06 * (most - least) or 1.0
    return least - margin, most + margin


def _draw_intervals(
    axes: Axes, intervals: Sequence[Interval], places: Sequence[float], limits: tuple[float, float]
) -> None:
    centre, lower, upper = _ends(intervals)
    heights = np.array(places)
    for index, series in enumerate(dict.fromkeys(line.series for line in intervals)):
        own = np.array([line.series == series for line in intervals])
        style = marker_style(index)
        axes.hlines(heights[own], *np.clip([lower[own], upper[own]], *limits), color=style["color"])
        axes.plot(centre[own], heights[own], label=series, **style)
        for limit, past, head in ((limits[0], lower < limits[0], 4), (limits[1], upper > limits[1], 5)):
            if (cut := heights[own & past]).size:
                axes.plot(
                    np.full_like(cut, limit), cut, " ", marker=head, color=style["color"], clip_on=False
                )


def curves(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x: Label,
    y: Label | None,
    marks: Mapping[str, float] | None = None,
    levels: Mapping[str, float] | None = None,
) -> Figure:
    """Named (x, y) curves, with vertical `marks` and horizontal `levels`. With no `y`, they are densities."""
    figure, (axes,) = new_figure(2.9)
    for index, (name, points) in enumerate(lines.items()):
        axes.plot(*points, label=name if len(lines) > 1 else "", **line_style(index))
    axes.margins(x=0)
    reference_lines(axes, marks or {})
    reference_lines(axes, levels or {}, "y")
    value_axis(axes, x)
    if y is None:
        density_axis(axes)
    else:
        value_axis(axes, y, "y", most=6)
        axes.grid(axis="y")
    add_legend(figure)
    return figure


def density_axis(axes: Axes) -> None:
    """The height of a density means nothing to the reader, so it gets no scale. Call after drawing."""
    axes.set_yticks([])
    axes.set_ylim(bottom=0)
    axes.spines["left"].set_visible(False)


def heat_map(
    across: ArrayLike,
    up: ArrayLike,
    values: ArrayLike,
    x: Label,
    y: Label,
    shade: Label,
    contours: Mapping[str, float] | None = None,
    points: Mapping[str, tuple[float, float]] | None = None,
) -> Figure:
    """`values[row, column]` at `up[row]` and `across[column]`, with named contour lines and points."""
    figure, (axes,) = new_figure(3.6)
    grid = np.ma.masked_invalid(np.asarray(values, dtype=float))
    least, most = (float(grid.min()), float(grid.max())) if grid.count() else (0.0, 1.0)
    mesh = axes.pcolormesh(across, up, grid, cmap=SHADES, shading="nearest", rasterized=True)
    bar = figure.colorbar(mesh, ax=axes, aspect=25, pad=0.02)
    bar.outline.set_edgecolor(MUTED)
    value_axis(bar.ax, shade, "y", most=5)
    for index, (name, height) in enumerate((contours or {}).items()):
        if least < height < most:
            dashes = line_style(index)["linestyle"]
            axes.contour(across, up, grid, levels=[height], colors=INK, linestyles=[dashes])
            axes.plot([], [], color=INK, linestyle=dashes, label=name)
    for index, (name, point) in enumerate((points or {}).items()):
        axes.plot(
            *point,
            label=name,
            markeredgecolor="white",
            markersize=8,
            scalex=False,
            scaley=False,
            **marker_style(index + 1),
        )
    value_axis(axes, x)
    value_axis(axes, y, "y")
    add_legend(figure)
    return figure
