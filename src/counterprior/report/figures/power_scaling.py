"""The posterior as the prior or the likelihood is raised to a power."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from counterprior.findings import Findings, Label
from counterprior.report.figures.axes import PROBABILITY, value_axis
from counterprior.report.figures.charts import density_axis
from counterprior.report.figures.style import INK, add_legend, line_style, new_figure, wrapped

_POWERS = {0.8: "Weakened (power 0.8)", 1.0: "As fitted", 1.25: "Strengthened (power 1.25)"}


def distributions(findings: Findings, curve: str) -> Figure:
    """A row for each quantity and a column for each component. `curve` is "density" or "cdf"."""
    panels = findings.series("scaled_distributions")
    components = list(panels[0]["curves"])
    figure, grid = new_figure(0.6 + 1.5 * len(panels), len(panels), len(components), sharey="row")
    for index, axes in enumerate(grid):
        panel, component = panels[index // len(components)], components[index % len(components)]
        for power, curves in panel["curves"][component].items():
            style = {"color": INK} if power == 1 else line_style(1 if power < 1 else 2)
            axes.plot(panel["x"], curves[curve], label=_POWERS[power], **style, **_steps(panel, curve))
        value_axis(axes, findings.label(panel["quantity"]), most=5)
        if index < len(components):
            axes.set_title(f"Scaling the {component}")
    for index, axes in enumerate(grid):
        if curve == "density":
            density_axis(axes)
        elif index % len(components) == 0:
            value_axis(axes, PROBABILITY, "y", most=3)
    add_legend(figure)
    return figure


def _steps(panel: dict[str, Any], curve: str) -> dict[str, Any]:
    if not panel["discrete"]:
        return {}
    return {
        "marker": "o",
        "markersize": 3,
        **({"drawstyle": "steps-post"} if curve == "cdf" else {"linewidth": 0.5}),
    }


def power_paths(findings: Findings) -> Figure:
    panels = findings.series("power_paths")
    figure, grid = new_figure(2.7, 1, len(panels))
    for axes, panel in zip(grid, panels, strict=True):
        for index, (component, path) in enumerate(panel["paths"].items()):
            style = line_style(index)
            axes.plot(path["power"], path["mean"], label=f"Scaling the {component}", **style)
            if not panel["binary"]:
                axes.fill_between(
                    path["power"], path["lower"], path["upper"], color=style["color"], alpha=0.12, lw=0
                )
        _power_axis(axes)
        name = panel["quantity"]
        label = Label(f"P({name} = 1)", percent=True) if panel["binary"] else findings.label(name)
        value_axis(axes, replace(label, title=wrapped(label.title, 30)), "y", most=5)
    add_legend(figure)
    return figure


def _power_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlim=(0.5, 2), xlabel="Power")
    axes.set_xticks([0.5, 0.7, 1, 1.4, 2], ["0.5", "0.7", "1", "1.4", "2"])
    axes.xaxis.set_minor_locator(NullLocator())
