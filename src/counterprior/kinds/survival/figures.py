"""Figures of survival: every extrapolation over the data, the hazards, and a rebuilt curve over its points."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterprior.findings import Findings, Label
from counterprior.kinds.survival.curves import Curves
from counterprior.models.survival.nonparametric import arm_curves
from counterprior.models.survival.projection import arm_and_time
from counterprior.numerics.arrays import Array
from counterprior.report.figures.axes import round_ticks, value_axis
from counterprior.report.figures.panels import new_panels
from counterprior.report.figures.style import BENEATH, FAINT, FLAG, INK, MUTED, add_legend, line_style

_BINS = 8


def survival_curves(findings: Findings) -> Figure:
    curves: Curves = findings.series("survival")
    return _survival_until(curves, curves.time[-1])


def follow_up_curves(findings: Findings) -> Figure:
    curves: Curves = findings.series("survival")
    return _survival_until(curves, min(curves.patients.time.max(), curves.time[-1]))


def _survival_until(curves: Curves, end: float) -> Figure:
    patients, (figure, panels) = curves.patients, _panels(curves, 2.7)
    observed = arm_curves(patients)
    for axes, arm in panels:
        if curves.band is not None:
            title = f"Interval of {next(iter(curves.survival))}"
            axes.fill_between(curves.time, *curves.band[arm], color=FAINT, linewidth=0, label=title)
        _families(axes, curves.time, curves.survival, arm)
        seen = observed[arm]
        axes.step(seen.time, seen.survival, where="post", color="black", linewidth=1.8, label="Kaplan-Meier")
        if points := _registry_points(curves, arm):
            axes.plot(list(points), list(points.values()), "o", color=FLAG, markersize=3, label="Registry")
        for name, belief in curves.beliefs.items():
            if (parts := arm_and_time(name)) and parts[0] == patients.arms[arm] and belief.proper:
                middle, *ends = belief.quantiles([0.5, 0.025, 0.975])
                gaps = np.abs(np.array(ends) - middle)[:, None]
                axes.errorbar(parts[1], middle, gaps, fmt="D", color=INK, capsize=3, label="Belief")
        if curves.background:
            population = np.exp(-curves.background.cumulative(curves.time))
            axes.plot(
                curves.time, population, color=MUTED, linewidth=2.5, alpha=0.5, label="General population"
            )
        axes.set(xlim=(0, end), ylim=(0, 1.02))
        value_axis(axes, Label("Survival", percent=True), "y", most=6)
        ticks = round_ticks(0, end, Label(""), 6)
        own = patients.time[patients.arm == arm]
        axes.set_xticks(ticks, [f"{tick:g}\n({np.sum(own >= tick):,})" for tick in ticks])
        axes.set_xlabel(f"{curves.unit} (number at risk)")
    add_legend(figure)
    return figure


def hazard_curves(findings: Findings) -> Figure:
    curves: Curves = findings.series("survival")
    patients, (figure, panels), top = curves.patients, _panels(curves, 2.6), 0.0
    middles = (curves.time[1:] + curves.time[:-1]) / 2
    for axes, arm in panels:
        _families(axes, middles, curves.hazard, arm)
        time, event = patients.time[patients.arm == arm], patients.event[patients.arm == arm]
        edges = np.linspace(0, time.max(), _BINS + 1)
        exposure = np.clip(time[:, None] - edges[:-1], 0, np.diff(edges)).sum(axis=0)
        rates = np.histogram(time[event], edges)[0] / exposure
        axes.stairs(rates, edges, baseline=None, color="black", linewidth=1.8, label="Observed")
        if (registry := curves.registry) and (rows := registry.arm == arm).any():
            start, stop = registry.start[rows], registry.stop[rows]
            counted = -np.log(np.maximum(registry.survivors[rows], 0.5) / registry.n[rows]) / (stop - start)
            axes.plot((start + stop) / 2, counted, "o", color=FLAG, markersize=3, label="Registry")
            top = max(top, np.quantile(counted, 0.9))
        if curves.background:
            floor = curves.background.at(curves.time)
            axes.plot(curves.time, floor, color=MUTED, linewidth=2.5, alpha=0.5, label="General population")
        top = max(top, *rates[:-1], *(np.quantile(each[arm], 0.7) for each in curves.hazard.values()))
        axes.set_xlabel(curves.unit)
    panels[0][0].set_ylim(0, 1.3 * top)
    value_axis(panels[0][0], Label("Hazard"), "y", most=6)
    add_legend(figure)
    return figure


def rebuilt_curves(findings: Findings) -> Figure:
    patients, drawn, unit = findings.series("rebuilt")
    figure, panels = new_panels(
        dict(zip(patients.arms, zip(drawn, arm_curves(patients), strict=True), strict=True)), 2.6
    )
    for axes, (points, rebuilt) in panels:
        axes.plot(
            points.time, points.survival, "o", color=FLAG, markersize=3, alpha=0.6, label="Digitised points"
        )
        axes.step(
            rebuilt.time, rebuilt.survival, where="post", color=INK, linewidth=1, label="Rebuilt patients"
        )
        axes.set(ylim=(0, 1.02), xlabel=unit.capitalize())
        value_axis(axes, Label("Survival", percent=True), "y", most=6)
    add_legend(figure)
    return figure


def _panels(curves: Curves, height: float) -> tuple[Figure, list[tuple[Axes, int]]]:
    patients = curves.patients
    figure, panels = new_panels(
        {name: arm for arm, name in enumerate(curves.arm_titles)}, height, sharey=True
    )
    for axes, _ in panels:
        axes.set_xlim(0, curves.time[-1])
        axes.axvline(patients.follow_up, color=MUTED, linewidth=0.7, zorder=BENEATH, label="End of follow-up")
    return figure, panels


def _families(axes: Axes, time: Array, values: dict[str, Array], arm: int) -> None:
    for index, (name, each) in enumerate(values.items()):
        axes.plot(time, each[arm], label=name, linewidth=1.1, **line_style(index))


def _registry_points(curves: Curves, arm: int) -> dict[float, float]:
    """Survival at each stop. A row goes on from the one before it, or else from the first family's curve."""
    points: dict[float, float] = {}
    if (registry := curves.registry) and curves.survival:
        anchor = next(iter(curves.survival.values()))[arm]
        for row in (row for row in np.argsort(registry.start) if registry.arm[row] == arm):
            alive = points.get(registry.start[row], np.interp(registry.start[row], curves.time, anchor))
            points[registry.stop[row]] = alive * registry.survivors[row] / registry.n[row]
    return points
