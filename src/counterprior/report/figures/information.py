"""The EVPPI of each input, as ranked bars."""

from matplotlib.figure import Figure

from counterprior.findings import Findings, Label
from counterprior.findings.tables.information import VALUE_OF_INFORMATION
from counterprior.report.figures.axes import reference_lines, value_axis
from counterprior.report.figures.style import INK, add_legend, marker_style, new_figure, wrapped
from counterprior.report.format import case_name, grouped, varying

_MOST_BARS = 12
_MOST_OTHERS = 6
_BAR = "#9cc7e4"


def ranked_bars(findings: Findings) -> Figure:
    """Bars are for the primary analysis, and markers for the others."""
    rows = findings.rows(VALUE_OF_INFORMATION)
    columns = varying(rows)
    primary, *others = grouped(rows, "prior", "likelihood").values()
    shown = primary[:_MOST_BARS]
    places = {row["inputs"]: place for place, row in enumerate(shown)}
    figure, (axes,) = new_figure(0.9 + 0.28 * len(shown))
    values = [row["evppi"] for row in shown]
    name = case_name(primary[0], columns) if others else None
    axes.barh(range(len(shown)), values, 0.65, color=_BAR, label=name)
    for place, row in enumerate(shown):
        ends = max(row["evppi"] - 2 * row["error"], 0), row["evppi"] + 2 * row["error"]
        axes.plot(ends, [place, place], color=INK, linewidth=1)
    for index, case in enumerate(others[:_MOST_OTHERS], 1):
        points = [(row["evppi"], places[row["inputs"]]) for row in case if row["inputs"] in places]
        label = case_name(case[0], columns)
        axes.plot(*zip(*points, strict=True), label=label, clip_on=False, **marker_style(index))
    reference_lines(axes, {"Everything known (EVPI)": primary[0]["evpi"]})
    axes.set_yticks(range(len(shown)), [wrapped(name, lines=2) for name in places])
    axes.tick_params(axis="y", length=0, pad=7)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlim=(0, 1.05 * max(axes.get_xlim()[1], primary[0]["evpi"])))
    value_axis(axes, Label("EVPPI for each patient"))
    add_legend(figure)
    return figure
