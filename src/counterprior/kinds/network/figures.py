"""Forests across priors, the network diagram, rank curves, and τ before and after the data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from counterprior.findings import Findings, Label, Row
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.network import tables
from counterprior.report.figures.axes import PROBABILITY, value_axis
from counterprior.report.figures.charts import Interval, density_axis, forest
from counterprior.report.figures.style import (
    ACCENT,
    FAINT,
    MUTED,
    add_legend,
    line_style,
    new_figure,
    wrapped,
)
from counterprior.report.format import distinct, grouped

_MOST_PANELS = 9


def treatment_forest(findings: Findings, rows: Sequence[Row]) -> Figure:
    """The scale follows the effects that the data bound, which the others would squeeze into a line."""
    several, label = len(distinct(rows, "prior")) > 1, findings.label("effect")
    loose = tables.unbounded_treatments(findings)
    ends = [
        row[end]
        for row in rows
        if row["treatment"] not in loose and row["reliable"]
        for end in ("lower", "upper")
    ]
    marks = _marks(findings)
    ends += marks.values() if ends else ()
    reach = 0.3 * np.ptp([*ends, 0])
    return forest(
        [Interval.from_row(row["treatment"], row, row["prior"] if several else "") for row in rows],
        replace(label, title=f"{label.title} against {rows[0]['comparator']}"),
        marks,
        (min(ends) - reach, max(ends) + reach) if loose and ends else None,
    )


def study_forest(findings: Findings, primary: Row) -> Figure:
    posterior = {row["quantity"]: row for row in findings.rows(POSTERIOR, **primary)}
    own, lines = findings.rows(tables.STUDY_ESTIMATES), []
    for row in own:
        title = findings.label(row["quantity"]).title
        lines.append(Interval.from_row(title, row, "On its own"))
        if row["quantity"] in posterior and len(own) <= 18:
            lines.append(Interval.from_row(title, posterior[row["quantity"]], "Shrunk towards the others"))
    for name, title in ("effect", "Pooled"), ("predicted", "In a new study"):
        if name in posterior:
            lines.append(Interval.from_row(title, posterior[name], "All studies"))
    return forest(lines, findings.label("effect"), _marks(findings))


def _marks(findings: Findings) -> dict[str, float]:
    return {"No effect": 0.0, **(findings.series("marks") if findings.has_series("marks") else {})}


def diagram(findings: Findings) -> Figure:
    treatments, edges = findings.rows(tables.TREATMENTS), findings.rows(tables.DIRECT_COMPARISONS)
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(treatments)) / len(treatments)
    places = {
        row["treatment"]: np.array([np.cos(angle), np.sin(angle)])
        for row, angle in zip(treatments, angles, strict=True)
    }
    crowded = len(treatments) > 14
    figure, (axes,) = new_figure(6.0 if crowded else 3.8)
    counts = np.array([edge["studies"] for edge in edges])
    ends = [np.array([places[edge["treatment"]], places[edge["comparator"]]]) for edge in edges]
    axes.add_collection(
        LineCollection(
            ends,
            linewidths=(0.3 if crowded else 0.8) + 4 * (counts - 1) / max(counts.max(), 8),
            colors=MUTED,
            alpha=0.6,
        )
    )
    for (one, other), count in zip(ends, counts, strict=True) if len(edges) <= 24 else ():
        # Off centre, so that the counts of two diagonals do not meet.
        x, y = 0.58 * one + 0.42 * other
        box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": FAINT}
        axes.text(x, y, str(count), size=8, ha="center", va="center", bbox=box)
    most = max(row["studies"] for row in treatments)
    for row, (x, y) in zip(treatments, places.values(), strict=True):
        size = (4 if crowded else 7) + (8 if crowded else 14) * np.sqrt(row["studies"] / most)
        fill = ACCENT if row["identified"] else "white"
        axes.plot(x, y, "o", color=ACCENT, markersize=size, markerfacecolor=fill, markeredgewidth=1.5)
        if crowded:
            name = axes.text(1.07 * x, 1.07 * y, wrapped(row["treatment"], 20, 1), size=7, va="center")
            name.set(
                rotation=np.degrees(np.arctan(y / x)), rotation_mode="anchor", ha="left" if x > 0 else "right"
            )
        else:
            across = ("center", "left", "right")[int(np.sign(round(x, 1)))]
            up = ("center", "bottom", "top")[int(np.sign(round(y / 1.5)))]
            axes.text(1.14 * x, 1.14 * y, wrapped(row["treatment"], 24), ha=across, va=up)
    width, height = (1.6, 1.6) if crowded else (2.2, 1.35)
    axes.set(xlim=(-width, width), ylim=(-height, height), aspect="equal")
    axes.set_axis_off()
    return figure


def rank_curves(findings: Findings, treatments: Sequence[str], likelihood: str) -> Figure:
    chances = grouped(findings.rows(tables.RANKS, likelihood=likelihood, reliable=True), "treatment")
    figure, panels = _panels(len(treatments), 4, sharey=True)
    for axes, treatment in zip(panels, treatments, strict=True):
        for index, (prior, rows) in enumerate(grouped(chances[treatment], "prior").items()):
            axes.plot(
                [row["rank"] for row in rows],
                np.cumsum([row["probability"] for row in rows]),
                label=prior,
                **line_style(index),
            )
        axes.set(title=wrapped(treatment, 19, 2), xlabel="Rank", ylim=(0, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        value_axis(axes, PROBABILITY, "y", most=3)
        axes.label_outer()
    add_legend(figure)
    return figure


def tau_curves(findings: Findings) -> Figure:
    series = findings.series("tau")
    names = list(series["posteriors"])[:_MOST_PANELS]
    figure, panels = _panels(len(names), 3)
    for axes, name in zip(panels, names, strict=True):
        axes.fill_between(series["x"], series["posteriors"][name], color=ACCENT, alpha=0.15, linewidth=0)
        axes.plot(series["x"], series["posteriors"][name], label="Posterior", **line_style(0))
        if series["priors"][name] is not None:
            axes.plot(series["x"], series["priors"][name], label="Prior", **line_style(1))
        axes.set(
            title=wrapped(name, 26, 2),
            xlim=(0, series["x"][-1]),
            ylim=(0, 1.3 * series["posteriors"][name].max()),
        )
        value_axis(axes, Label("τ"), most=4)
        density_axis(axes)
    add_legend(figure)
    return figure


def _panels(count: int, across: int, **shared: bool) -> tuple[Figure, list[Axes]]:
    rows = -(-count // across)
    figure, panels = new_figure(0.3 + 1.55 * rows, rows, -(-count // rows), **shared)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]
