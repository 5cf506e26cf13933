"""The prior's influence beside its location."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from counterprior.checks.influence import LOW_CONTRACTION
from counterprior.checks.miss_risk import HIGH_MISS_RISK
from counterprior.findings import Label
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.style import ACCENT, FLAG, new_figure, wrapped


def influence_and_location(points: Sequence[tuple[str, float | None, float | None]]) -> Figure:
    """For each name, its contraction and its miss risk."""
    names = [wrapped(name, 44 if len(points) < 20 else 58, 2) for name, _, _ in points]
    lines = max(name.count("\n") + 1 for name in names)
    figure, (left, right) = new_figure(
        min(8, 0.9 + len(points) * (0.05 + 0.14 * lines)), columns=2, sharey=True
    )
    contraction, risk = np.array([values for _, *values in points], dtype=float).T
    places = np.arange(len(points))
    panels = (
        (
            left,
            "Influence",
            "Contraction",
            np.maximum(contraction, 0),
            contraction < LOW_CONTRACTION,
            LOW_CONTRACTION,
        ),
        (right, "Location", "Miss risk", risk, risk > HIGH_MISS_RISK, HIGH_MISS_RISK),
    )
    for axes, title, name, values, flagged, threshold in panels:
        for chosen, marker, colour in (~flagged, "o", ACCENT), (flagged, "D", FLAG):
            axes.plot(values[chosen], places[chosen], marker, color=colour, clip_on=False, in_layout=False)
        for place in places[np.isnan(values)]:
            axes.text(
                0.5,
                place,
                "not available",
                transform=axes.get_yaxis_transform(),
                ha="center",
                va="center",
                size=8,
            )
        axes.set(title=title, xlim=(0, 1 if axes is left else min(1, 1.15 * np.nanmax([*values, 0.3]))))
        axes.grid(axis="y")
        axes.tick_params(axis="y", length=0)
        reference_lines(axes, {"": threshold})
        value_axis(axes, Label(name, percent=True), most=4)
    left.set_yticks(places, names, size=min(8.5, 340 / (len(points) * lines)))
    left.set_ylim(len(points) - 0.5, -0.5)
    return figure
