"""Figures of earlier studies, of what a prior lends, and of a design's operating characteristics."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from counterprior.findings import Findings, Label, Row
from counterprior.findings.tables.design import BOUNDARY, DESIGN_SCENARIOS, OPERATING_CHARACTERISTICS
from counterprior.report.figures.charts import Interval, curves, forest
from counterprior.report.format import grouped

_MOST_STUDIES = 40
_MOST_CURVES = 8


def earlier_studies(studies: Sequence[Row], summaries: Sequence[Row], label: Label) -> Figure:
    """Each study's large-sample interval, then the exact mean and prediction."""
    centres = ((row["study"], row["estimate"], 1.96 * row["se"]) for row in studies[:_MOST_STUDIES])
    lines = [Interval(name, y, y - reach, y + reach, "Earlier study") for name, y, reach in centres]
    titles = {"mean": "Mean of the studies", "predicted": "A new study (the prior)"}
    lines += [
        Interval.from_row(titles[row["quantity"]], row, "Model")
        for row in summaries
        if row["quantity"] in titles
    ]
    return forest(lines, label)


def borrowed_by_outcome(rows: Sequence[Row], label: Label, unit: str) -> Figure:
    """The priors that adapt to the data, where there are any: a fixed prior's line would dwarf theirs."""
    lines = {name: _columns(own, "estimate", "borrowed") for name, own in grouped(rows, "prior").items()}
    adaptive = {name: line for name, line in lines.items() if np.ptp(line[1]) > 0.01 * np.abs(line[1]).max()}
    shown = dict(list((adaptive or lines).items())[:_MOST_CURVES])
    observed = [row["estimate"] for row in rows if row["observed"]]
    seen = {"Observed": observed[0]} if observed else {}
    result = Label(f"Result of the new trial: {label.title.lower()}", label.scale, label.percent)
    figure = curves(shown, result, Label(f"Borrowed ({unit})"), seen, {"": 0})
    # Far from the earlier evidence nothing more happens.
    xs, ys = next(iter(shown.values()))
    moving = xs[np.abs(ys - ys[0]) + np.abs(ys - ys[-1]) > 0.05 * np.ptp(ys) + abs(ys[0] - ys[-1])]
    if len(moving) > 2 and not label.percent:
        ends = np.array([*moving[[0, -1]], *seen.values()])
        margin = np.ptp(ends) / 4
        figure.axes[0].set_xlim(max(ends.min() - margin, xs[0]), min(ends.max() + margin, xs[-1]))
    return figure


def over_truth(
    findings: Findings, column: str, label: Label, levels: dict[str, float] | None = None
) -> Figure:
    """One operating characteristic against the true value, with a line for each prior."""
    by_prior = grouped(findings.rows(OPERATING_CHARACTERISTICS), "prior")
    lines = {name: _columns(rows, "truth", column) for name, rows in by_prior.items()}
    scenario = findings.rows(DESIGN_SCENARIOS)[0]
    marks = {"No drift": scenario["centre"]} | ({"Null": scenario["null"]} if scenario["arms"] == 1 else {})
    figure = curves(lines, findings.label("truth"), label, marks, levels)
    if column in ("power", "p_success"):
        figure.axes[0].set_ylim(0, 1.02)
    return figure


def boundary(findings: Findings) -> Figure:
    """The treatment result that just succeeds, against the control's."""
    lines: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for name, rows in grouped(findings.rows(BOUNDARY), "prior").items():
        ends = {end: _columns(rows, "control", end) for end in ("lowest", "highest")}
        moving = {end: line for end, line in ends.items() if len(set(line[1][np.isfinite(line[1])])) > 1}
        lines |= {name if len(moving) == 1 else f"{name}, {end}": line for end, line in moving.items()}
    what = "Events" if findings.rows(DESIGN_SCENARIOS)[0]["counts"] else "Mean"
    return curves(
        lines, Label(f"{what} in the control arm"), Label(f"{what} in the treatment arm that just succeed")
    )


def _columns(rows: Sequence[Row], x: str, y: str) -> tuple[np.ndarray, np.ndarray]:
    ordered = sorted(rows, key=lambda row: row[x])
    return np.array([row[x] for row in ordered], float), np.array([row[y] for row in ordered], float)
