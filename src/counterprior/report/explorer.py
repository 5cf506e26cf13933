"""Word the precomputed grids of "Try your own prior", so that the page has only to look things up."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from counterprior.findings import Findings, Label, wording
from counterprior.findings.tables.decision import ACCEPTABILITY, ECONOMICS
from counterprior.report.format import UNRELIABLE, distinct, grouped, level, printable

_ACROSS = 1000  # positions along the picture are whole numbers up to this


def panels(findings: Findings) -> list[dict[str, Any]]:
    """For each panel, its sliders and a flat list of what to show at each combination of their positions.

    The listed analyses follow those cells in the list, and each takes the place of the cell at its `stops`.
    """
    return [
        _willingness_panel(findings) if "willingness_to_pay" in grid else _panel(findings, grid)
        for grid in findings.series("explorer")
    ]


def _willingness_panel(findings: Findings) -> dict[str, Any]:
    """The table of acceptability under the primary likelihood, a row at a time."""
    first = findings.rows(ECONOMICS)[0]
    rows = findings.rows(ACCEPTABILITY, likelihood=first["likelihood"])
    cells = list(grouped(rows, "prior", "willingness_to_pay").values())
    priors, thresholds = distinct(rows, "prior"), distinct(rows, "willingness_to_pay")
    best = [next(row for row in cell if row["best"]) for cell in cells]
    readings = {
        "Best action": [printable(row["action"]) for row in best],
        "Its chance of being best": [wording.percent(row["p_best"]) for row in best],
        "Value of perfect information": [wording.number(row["evpi"]) for row in best],
    }
    sliders = [
        ("Prior", [printable(prior) for prior in priors], 0),
        (
            "Willingness to pay",
            [wording.given(threshold) for threshold in thresholds],
            thresholds.index(first["willingness_to_pay"]),
        ),
    ]
    return {
        "title": "Willingness to pay",
        "note": f"Likelihood: {first['likelihood']}.",
        "controls": [_control(*slider) for slider in sliders],
        "priors": [],
        "picture": None,
        "titles": list(readings),
        "lookup": {
            "steps": [steps for _, steps, _ in sliders],
            "readings": list(readings.values()),
            "stops": [],
        },
    }


def _panel(findings: Findings, grid: Mapping[str, Any]) -> dict[str, Any]:
    label, found, sliders = findings.label(grid["quantity"]), _flattened(grid), grid["sliders"]
    reliable, certainty = found["reliable"] == 1, grid["certainty"]
    ends = np.where(reliable, [found[key] for key in ("median", "lower", "upper")], np.nan)
    readings = {
        f"{label.title} ({level(findings)} CrI)": [
            wording.estimate(median, lower, upper, label) for median, lower, upper in ends.T.tolist()
        ]
    }
    for title in grid["statements"]:
        readings[title] = [wording.percent(chance, certainty) for chance in found[f"P:{title}"].tolist()]
    if "best" in found:
        best = np.nan_to_num(found["best"]).astype(int)
        readings["Best action"] = [printable(grid["actions"][place]) for place in best]
    readings = {
        title: [text if sound else UNRELIABLE.text for text, sound in zip(texts, reliable, strict=True)]
        for title, texts in readings.items()
    }
    if "prior_lower" in found:
        shown = findings.label(grid["parameter"])
        readings[f"The prior's own {level(findings)} interval"] = [
            "none" if np.isnan(lower) else wording.interval(lower, upper, shown)
            for lower, upper in zip(found["prior_lower"].tolist(), found["prior_upper"].tolist(), strict=True)
        ]
    steps = [_steps(slider.values, slider.label) for slider in sliders]
    prior, likelihood = grid["under"].values()
    note = f"Prior: “{prior}”."
    if "family" in grid:
        note = (
            f"A listed prior's stop shows that analysis. Between stops this prior is {grid['family']}, "
            f"and any others are those of “{prior}”."
        )
    return {
        "title": grid["title"],
        "note": f"Likelihood: {likelihood}. {note}",
        "controls": [
            _control(slider.title, texts, int(slider.places[0]))
            for slider, texts in zip(sliders, steps, strict=True)
        ],
        "priors": list(grid.get("priors", ())),
        "picture": _picture(grid, label, ends, found),
        "titles": list(readings),
        "lookup": {"steps": steps, "readings": list(readings.values()), "stops": _stops(sliders, steps)}
        | _verdicts(grid, found),
    }


def _flattened(grid: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Each reading for every cell and then for every listed analysis, with NaN where one lacks it."""
    parts = grid["cells"], grid["listed"]

    def rows(part: Mapping[str, np.ndarray], key: str) -> np.ndarray:
        shape = part["reliable"].size, *([len(grid["x"])] if key.endswith("density") else [])
        return part[key].reshape(shape) if key in part else np.full(shape, np.nan)

    return {key: np.concatenate([rows(part, key) for part in parts]) for key in parts[0] | parts[1]}


def _verdicts(grid: Mapping[str, Any], found: Mapping[str, np.ndarray]) -> dict[str, Any]:
    conclusion, bar = grid["conclusion"], f"{wording.given(100 * grid['certainty'])}%"
    if conclusion is None:
        return {}
    verdicts = [
        f"The conclusion does not hold: “{conclusion}” is less than {bar} probable.",
        f"The conclusion holds: “{conclusion}” is at least {bar} probable.",
        "No verdict: this setting could not be computed reliably.",
    ]
    deciding = np.where(found["reliable"] == 1, found[f"P:{conclusion}"], np.nan)
    return {
        "verdicts": [printable(text) for text in verdicts],
        "verdict": np.where(np.isnan(deciding), 2, deciding >= grid["certainty"]).tolist(),
    }


def _control(title: str, steps: Sequence[str], start: int) -> dict[str, Any]:
    return {"title": title, "last": len(steps) - 1, "start": start}


def _stops(sliders: Sequence[Any], steps: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
    """Where each listed analysis stands, and its settings in words. An improper prior stands at an end."""

    def text(slider: Any, texts: Sequence[str], index: int) -> str:
        value, place = slider.listed[index], slider.places[index]
        if np.isinf(value):
            return "unlimited" if value > 0 else "0"
        return texts[place] if value == slider.values[place] else _steps([value], slider.label)[0]

    return [
        {
            "places": [int(slider.places[index]) for slider in sliders],
            "texts": [text(slider, texts, index) for slider, texts in zip(sliders, steps, strict=True)],
        }
        for index in range(len(sliders[0].listed))
    ]


def _steps(settings: Iterable[float], label: Label) -> list[str]:
    """A slider's values, to as few digits as tell them apart."""
    values = [wording.reported(float(value), label) for value in settings]
    for digits in range(3, 12):
        texts = [
            wording.number(round(value, 12), digits) + ("%" if label.percent else "") for value in values
        ]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _picture(
    grid: Mapping[str, Any], label: Label, ends: np.ndarray, found: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """The interval and the densities of every cell, in the picture's own coordinates."""
    from counterprior.report.figures.axes import round_ticks, tick_text

    marks, x = grid["marks"], grid["x"]

    def across(values: ArrayLike) -> Any:
        # Past either edge by a little, so that an interval that runs off the picture is seen to.
        shares = np.clip((np.asarray(values, dtype=float) - x[0]) / (x[-1] - x[0]), -0.1, 1.1)
        return np.rint(_ACROSS * np.nan_to_num(shares, nan=-0.1)).astype(int).tolist()

    densities = {
        name: np.nan_to_num(found[key], posinf=0)
        for name, key in (("posterior", "density"), ("prior", "prior_density"))
        if key in found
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
