"""Word the precomputed grids of "Try your own prior", so that the page has only to look things up."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from counterprior.findings import Findings, Label, wording
from counterprior.report.format import UNRELIABLE, level, printable

_ACROSS = 1000  # positions along the picture are whole numbers up to this


def panels(findings: Findings) -> list[dict[str, Any]]:
    """For each panel, its sliders and a flat list of what to show at each combination of their positions."""
    return [_panel(findings, grid) for grid in findings.series("explorer")]


def _panel(findings: Findings, grid: Mapping[str, Any]) -> dict[str, Any]:
    label = findings.label(grid["quantity"])
    shape = tuple(len(control["values"]) for control in grid["controls"])

    def flat(values: ArrayLike) -> list[Any]:
        return list(np.broadcast_to(values, shape).ravel().tolist())

    reliable = flat(grid["reliable"])
    ends = np.where(
        reliable, np.array([flat(grid[key]) for key in ("median", "lower", "upper")], dtype=float), np.nan
    )
    certainty = grid["certainty"]
    chances = {title: flat(values) for title, values in grid["probabilities"].items()}
    readings = {
        f"{label.title} ({level(findings)} CrI)": [
            wording.estimate(median, lower, upper, label) for median, lower, upper in ends.T.tolist()
        ]
    }
    readings |= {
        title: [wording.percent(chance, certainty) for chance in values] for title, values in chances.items()
    }
    if grid.get("action") is not None:
        readings["Best action"] = [
            printable(str(action or wording.NOT_AVAILABLE)) for action in flat(grid["action"])
        ]
    readings = {
        title: [text if sound else UNRELIABLE.text for text, sound in zip(texts, reliable, strict=True)]
        for title, texts in readings.items()
    }
    if grid.get("prior") is not None:
        limits = zip(*map(flat, grid["prior"]), strict=True)
        readings[f"The prior's own {level(findings)} interval"] = [
            wording.interval(lower, upper, label) for lower, upper in limits
        ]
    conclusion = grid["conclusion"]
    verdicts, verdict = [], []
    if conclusion in chances:
        bar = f"{wording.given(100 * grid['certainty'])}%"
        verdicts = [
            f"The conclusion does not hold: “{conclusion}” is less than {bar} probable.",
            f"The conclusion holds: “{conclusion}” is at least {bar} probable.",
            "No verdict: this setting could not be computed reliably.",
        ]
        deciding = np.where(reliable, np.array(chances[conclusion], dtype=float), np.nan)
        verdict = np.where(np.isnan(deciding), 2, deciding >= certainty).tolist()
    return {
        "title": grid["title"],
        "controls": [_control(control) for control in grid["controls"]],
        "picture": _picture(grid, label, ends, shape),
        "titles": list(readings),
        "lookup": {
            "steps": [_steps(control) for control in grid["controls"]],
            "readings": list(readings.values()),
            "verdicts": [printable(text) for text in verdicts],
            "verdict": verdict,
        },
    }


def _control(control: Mapping[str, Any]) -> dict[str, Any]:
    return {"title": control["title"], "last": len(control["values"]) - 1, "start": int(control["start"])}


def _steps(control: Mapping[str, Any]) -> list[str]:
    """The slider's values, to as few digits as tell them apart."""
    label = control.get("label") or wording.PLAIN
    values = [wording.reported(float(value), label) for value in control["values"]]
    for digits in range(3, 12):
        texts = [
            wording.number(round(value, 12), digits) + ("%" if label.percent else "") for value in values
        ]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _picture(
    grid: Mapping[str, Any], label: Label, ends: np.ndarray, shape: tuple[int, ...]
) -> dict[str, Any]:
    """The interval and the densities of every cell, in the picture's own coordinates."""
    from counterprior.report.figures.axes import round_ticks, tick_text

    marks, x = grid["marks"], grid["x"]

    def across(values: ArrayLike) -> Any:
        # Past either edge by a little, so that an interval that runs off the picture is seen to.
        shares = np.clip((np.asarray(values, dtype=float) - x[0]) / (x[-1] - x[0]), -0.1, 1.1)
        return np.rint(_ACROSS * np.nan_to_num(shares, nan=-0.1)).astype(int).tolist()

    densities = {
        name: np.nan_to_num(np.broadcast_to(grid[key], (*shape, len(x))), posinf=0).reshape(-1, len(x))
        for name, key in (("posterior", "density"), ("prior", "prior_density"))
        if grid.get(key) is not None
    }
    tops = np.maximum(densities["posterior"].max(axis=1, keepdims=True), 1e-300)
    shown = np.isfinite(ends[0])[:, None]
    return {
        "axis": label.title,
        "ticks": [(across(tick), tick_text(tick, label)) for tick in round_ticks(x[0], x[-1], label, 6)],
        "marks": [(across(value), name) for name, value in marks.items() if x[0] <= value <= x[-1]],
        "lookup": {
            "x": across(x),
            "ends": across(ends.T),
            # A byte for each height, with the posterior's peak at 230.
            "heights": {
                name: base64.b64encode(
                    (230 * np.minimum(density, tops * 255 / 230) / tops * shown)
                    .round()
                    .astype(np.uint8)
                    .tobytes()
                ).decode()
                for name, density in densities.items()
            },
        },
    }
