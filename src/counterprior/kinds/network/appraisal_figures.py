"""Thresholds, leverage, and each study's deviance with and without consistency."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterprior.findings import Findings, Row
from counterprior.kinds.network import tables
from counterprior.report.figures.axes import value_axis
from counterprior.report.figures.style import ACCENT, FLAG, INK, MUTED, new_figure, wrapped
from counterprior.report.format import grouped

_POOR_POINT = 3  # a contribution to DIC (TSD 2)


def thresholds(findings: Findings, rows: Sequence[Row], names: Sequence[str]) -> Figure:
    figure, (axes,) = new_figure(0.9 + 0.34 * len(rows))
    low, high = min(row["lower"] for row in rows), max(row["upper"] for row in rows)
    left, right = low - 0.35 * (high - low), high + 0.35 * (high - low)
    for place, row in enumerate(rows):
        ends = {"lower": left, "upper": right}
        for side, align in ("lower", "right"), ("upper", "left"):
            if row[f"{side}_best"] and left < (at := row[f"{side}_threshold"]) < right:
                ends[side] = at
                align = "left" if at < left + (right - left) / 5 else align
                align = "right" if at > right - (right - left) / 5 else align
                axes.text(
                    at, place - 0.2, wrapped(row[f"{side}_best"], 24, 1), size=6.5, ha=align, color=MUTED
                )
        axes.barh(place, ends["upper"] - ends["lower"], 0.34, ends["lower"], color=ACCENT, alpha=0.2)
        colour = FLAG if row["flagged"] else INK
        axes.hlines(place, row["lower"], row["upper"], color=colour)
        axes.plot(row["estimate"], place, "D" if row["flagged"] else "o", color=colour, markersize=4)
    axes.set_yticks(range(len(rows)), [wrapped(name, 46, 2) for name in names], size=7.5)
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.5, -0.7))
    value_axis(axes, findings.label("effect"), most=6)
    return figure


def leverage(findings: Findings) -> Figure:
    by_model = list(grouped(findings.rows(tables.LEVERAGE), "likelihood").items())[:2]
    figure, panels = new_figure(2.9, 1, len(by_model))
    for axes, (likelihood, rows) in zip(panels, by_model, strict=True):
        x, y = (np.array([row[key] for row in rows]) for key in ("residual", "leverage"))
        for total in range(1, _POOR_POINT + 1):
            curve = np.linspace(-1, 1, 61) * total**0.5
            axes.plot(curve, total - curve**2, color=MUTED, linewidth=0.7, linestyle=":")
        _scatter(axes, x, y, x**2 + y - _POOR_POINT, [row["study"] for row in rows])
        reach = max(2.5, 1.1 * np.abs(x).max())
        axes.set(title=wrapped(likelihood, 36, 1), xlabel="Deviance residual", ylabel="Leverage")
        axes.set(xlim=(-reach, reach), ylim=(min(0, y.min()), max(3.2, 1.1 * y.max())))
    return figure


def deviances(rows: Sequence[Row]) -> Figure:
    figure, (axes,) = new_figure(3.0)
    x, y = (np.array([row[key] for row in rows]) for key in ("consistency", "unrelated_means"))
    top = 1.1 * max(x.max(), y.max())
    axes.plot([0, top], [0, top], color=MUTED, linewidth=0.7, linestyle=":")
    _scatter(axes, x, y, x - y - 2, [row["study"] for row in rows])
    axes.set(xlim=(0, top), ylim=(0, top))
    axes.set(xlabel="Deviance in the network model", ylabel="With unrelated mean effects")
    return figure


def _scatter(axes: Axes, x: np.ndarray, y: np.ndarray, excess: np.ndarray, names: Sequence[str]) -> None:
    """Points with an `excess` above zero stand out, and the worst on each side of zero is named."""
    poor = excess > 0
    axes.plot(x[~poor], y[~poor], "o", color=ACCENT, markersize=3, alpha=0.7)
    axes.plot(x[poor], y[poor], "D", color=FLAG, markersize=3.5)
    for side, align in (x < 0, "left"), (x >= 0, "right"):
        if (poor & side).any():
            at = int(np.where(side, excess, -np.inf).argmax())
            name = wrapped(names[at], 22, 1)
            axes.annotate(name, (x[at], y[at]), (0, 4), textcoords="offset points", size=6.5, ha=align)
