"""Axes whose data stay on the analysis scale, while their ticks read as ratios or percentages."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from counterprior.findings import Label, wording
from counterprior.report.figures.style import BENEATH, DASHES, MUTED, wrapped

PROBABILITY = Label("Probability", percent=True)

_DIGIT = 5.4  # points: the width of a figure in a tick's label
_ROUND_REDUCTIONS = (
    0,
    50,
    75,
    90,
    95,
    99,
    -100,
    30,
    -50,
    80,
    60,
    70,
    40,
    20,
    10,
    -20,
    85,
    98,
)  # the roundest first
_ROUND_RISKS = (
    1e-6,
    1e-5,
    1e-4,
    0.001,
    0.003,
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.3,
    0.5,
    0.7,
    0.8,
    0.9,
    0.95,
    0.99,
    0.999,
)


def round_ticks(lower: float, upper: float, label: Label, most: int = 7) -> list[float]:
    """Places between two analysis-scale limits that are round numbers on the reported scale."""
    evenly = MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=3)
    if label.scale == "identity":
        ticks = np.asarray(evenly.tick_values(lower, upper))
    elif label.scale == "reduction":
        kept: list[float] = []
        for tick in (math.log(1 - each / 100) for each in _ROUND_REDUCTIONS):
            if lower <= tick <= upper and all(
                abs(tick - other) > (upper - lower) / (most + 2) for other in kept
            ):
                kept.append(tick)
        ticks = np.sort(kept if len(kept) > 2 else round_ticks(lower, upper, Label("", "log"), most))
    elif label.scale == "logit":
        limits = [wording.reported(limit, Label("", "logit")) for limit in (lower, upper)]
        risks = np.asarray(evenly.tick_values(*limits))
        if upper - lower > 2:
            risks = np.array([risk for risk in _ROUND_RISKS if limits[0] <= risk <= limits[1]])
            risks = risks[:: max(1, math.ceil(len(risks) / (most + 1)))]
        risks = risks[(risks > 0) & (risks < 1)]
        ticks = np.log(risks / (1 - risks))
    elif upper - lower < math.log(5) and abs(lower) < 700:
        ratios = np.asarray(evenly.tick_values(math.exp(lower), math.exp(upper)))
        ticks = np.log(ratios[ratios > 0])
    else:
        first, last = np.clip(np.array([lower, upper]) / math.log(10), -300, 300)
        stride = max(1, math.ceil((last - first) / most))
        decades = np.arange(math.floor(first / stride), math.ceil(last / stride) + 1) * stride
        steps = (
            [1, 2, 5] if 3 * (last - first) <= most + 1 else [1, 3] if 2 * (last - first) <= most + 1 else [1]
        )
        ticks = (decades[:, None] * math.log(10) + np.log(steps)).ravel()
    slack = 1e-9 * (upper - lower)
    return [float(tick) for tick in ticks if lower - slack <= tick <= upper + slack]


def tick_text(value: float, label: Label) -> str:
    return wording.given(wording.reported(value, label)) + ("%" if label.percent else "")


class _RoundTicks(Locator):
    def __init__(self, label: Label, most: int) -> None:
        self.label, self.most = label, most

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        lower, upper = sorted(self.axis.get_view_interval())
        ticks = round_ticks(lower, upper, self.label, self.most)
        if self.axis.axis_name == "y" or len(ticks) < 2:  # type: ignore[union-attr]
            return ticks
        axes = self.axis.axes  # type: ignore[union-attr]
        room = axes.bbox.width * 72 / axes.figure.dpi * np.diff(ticks).min() / (upper - lower)
        needed = _DIGIT * (max(len(tick_text(tick, self.label)) for tick in ticks) + 0.5)
        # Labels that would touch are thinned, in a way that keeps the one nearest to zero.
        stride = math.ceil(needed / room)
        return ticks[int(np.abs(ticks).argmin()) % stride :: stride]


def value_axis(axes: Axes, label: Label, which: Literal["x", "y"] = "x", most: int = 7) -> None:
    """Title an axis and tick it on the reported scale. Use this, and not `set_xscale`, for ratios."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(_RoundTicks(label, most))
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick_text(value, label)))
    if label.scale == "reduction":  # so that it rises from left to right
        axis.set_inverted(True)
    axis.set_label_text(wrapped(label.title, 70 if which == "x" else 36))


def reference_lines(axes: Axes, marks: Mapping[str, float], which: Literal["x", "y"] = "x") -> None:
    """Grey lines at named values, such as no effect. `add_legend` lists those that have a name."""
    draw = axes.axvline if which == "x" else axes.axhline
    drawn = sum(line.zorder == BENEATH for line in axes.lines)
    for index, (name, value) in enumerate(marks.items(), drawn):
        draw(
            value,
            color=MUTED,
            linewidth=0.8,
            linestyle=DASHES[index % len(DASHES)],
            label=name,
            zorder=BENEATH,
        )
