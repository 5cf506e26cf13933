"""Plot data for draws: distributions under scaling, estimates against the power, and static sensitivity."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import WeightedDraws
from counterprior.findings import Findings
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.fit import DrawsFit
from counterprior.numerics.arrays import Array
from counterprior.numerics.draw_matrix import Block
from counterprior.stages.curves import density, plotting_grid

COMPONENTS = ("prior", "likelihood")
SHOWN_POWERS = (0.8, 1.25)

_PATH = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0, 1.05, 1.1, 1.25, 1.5, 1.75, 2.0)
_MOST_DRAWN = 3
_MOST_INPUTS = 6
_SCATTERED = 800
_FEW_VALUES = 25


def powered(fit: Callable[..., DrawsFit], case: Case, component: str, power: float) -> DrawsFit:
    return fit(case.priors, **{f"{component}_power": power})


def quantities_of(sweep: Sweep, fit: DrawsFit, names: Sequence[str]) -> WeightedDraws:
    """Variables and derived quantities as one batch."""
    if all(name in fit for name in names):
        return fit.marginals(names)
    columns = [cast(WeightedDraws, sweep.read(fit, name)).values for name in names]
    return WeightedDraws(np.stack([np.broadcast_to(x, fit.saved.count) for x in columns]).T, fit.weights)


def offer_series(sweep: Sweep, model: DrawsModel, leading: Sequence[str], findings: Findings) -> None:
    base = model.fit(sweep.primary.priors)
    spreads = {
        row["quantity"]: row["sd"]
        for row in findings.tables["posterior"]
        if row["prior"] == sweep.primary.prior
    }
    varying = [name for name in leading if spreads.get(name)]
    binary = {row["quantity"] for row in findings.rows("scaled") if row["probability_change"] is not None}
    # A 0/1 quantity has no distribution worth drawing, but its probability has a path.
    graded = [name for name in varying if name not in binary]
    trusted = {
        row["component"]: (row["lowest"], row["highest"]) for row in findings.rows("powers") if row["lowest"]
    }

    def under(powers: Sequence[float]) -> dict[str, dict[float, Array | None]]:
        """The weights at each power that can be trusted."""
        return {
            component: {
                power: powered(model.reweighted, sweep.primary, component, power).weights
                for power in powers
                if lowest <= power <= highest
            }
            for component, (lowest, highest) in trusted.items()
        }

    def columns(names: Sequence[str]) -> list[tuple[str, WeightedDraws]]:
        names = names[:_MOST_DRAWN]
        return [
            (name, WeightedDraws(x))
            for name, x in zip(names, quantities_of(sweep, base, names).values.T, strict=True)
        ]

    shown, level = sorted([1.0, *SHOWN_POWERS]), sweep.question.level
    if trusted and varying:
        findings.defer(
            "power_paths", lambda: [_path(*each, under(_PATH), level) for each in columns(varying)]
        )
    if trusted and graded:
        findings.defer(
            "scaled_distributions", lambda: [_distributions(*each, under(shown)) for each in columns(graded)]
        )
    if graded and len(base.names) > (graded[0] in base):
        findings.defer("static", lambda: _static(base, *columns(graded)[0]))


def _few_values(draws: WeightedDraws) -> Array | None:
    distinct = np.unique(draws.values)
    return distinct if distinct.size <= _FEW_VALUES else None


def _distributions(
    name: str, draws: WeightedDraws, weights: dict[str, dict[float, Array | None]]
) -> dict[str, Any]:
    few = _few_values(draws)
    x = plotting_grid([draws], {}, margin=0.05, points=160) if few is None else few
    x = x[(x >= draws.values.min()) & (x <= draws.values.max())]
    curves: dict[str, dict[float, dict[str, Array]]] = {}
    for component, by_power in weights.items():
        for power, each in by_power.items():
            scaled = draws.reweighted(each)
            below = scaled.cdf(x)
            heights = _reflected_density(scaled, x) if few is None else np.diff(below, prepend=0)
            curves.setdefault(component, {})[power] = {"density": heights, "cdf": below}
    return {"quantity": name, "x": x, "discrete": few is not None, "curves": curves}


def _reflected_density(draws: WeightedDraws, x: Array) -> Array:
    """Smoothing spills mass over a bound. Folding it back keeps a density from sagging there."""
    mirrored = (density(draws, (2 * end - x)[::-1])[::-1] for end in draws.quantile([0, 1]))
    return sum(mirrored, density(draws, x))


def _path(
    name: str, draws: WeightedDraws, weights: dict[str, dict[float, Array | None]], level: float
) -> dict[str, Any]:
    paths = {}
    for component, by_power in weights.items():
        scaled = [draws.reweighted(each) for each in by_power.values()]
        lower, upper = np.array([each.interval(level) for each in scaled]).T
        paths[component] = {
            "power": list(by_power),
            "mean": [each.mean for each in scaled],
            "lower": lower,
            "upper": upper,
        }
    return {"quantity": name, "binary": set(np.unique(draws.values)) <= {0, 1}, "paths": paths}


def _static(fit: DrawsFit, name: str, draws: WeightedDraws) -> dict[str, Any]:
    """The variables that the quantity depends on most, by the share of its variance that each explains."""
    y, saved = draws.values, fit.saved
    shares = saved.matrix.map(
        lambda block: explained_shares(block, y), np.arange(len(saved.names)), "Ranking inputs"
    )
    ranked = [
        row for row in np.argsort(-np.nan_to_num(shares, nan=-1), kind="stable") if saved.names[row] != name
    ]
    thinned = slice(None, None, max(saved.count // _SCATTERED, 1))
    inputs = [
        {"name": saved.names[row], "share": float(shares[row]), "x": saved.values(saved.names[row])[thinned]}
        for row in ranked[:_MOST_INPUTS]
        if not np.isnan(shares[row])
    ]
    return {"quantity": name, "y": y[thinned], "inputs": inputs}


def explained_shares(block: Block, y: Array) -> Array:
    """The correlation ratio of `y` on each variable, over bins of its sorted draws, less what noise gives.

    Unlike a correlation it sees a curved dependence. Tied draws stay in one bin.
    """
    count, centred = y.size, y - y.mean()
    cuts = np.linspace(0, count - 1, max(round(count ** (1 / 3) * 1.5), 2), endpoint=False).astype(int)
    shares = np.full(len(block.values), np.nan)
    for row, (ascending, order) in enumerate(zip(block.ascending, block.order, strict=True)):
        ends = [np.searchsorted(ascending, ascending[cuts], side) for side in ("left", "right")]
        tied = ends[1] - ends[0] > count / cuts.size
        starts = np.unique(np.concatenate([ends[0], ends[1][tied & (ends[1] < count)]]))
        if starts.size > 1:
            between = np.sum(np.add.reduceat(centred[order], starts) ** 2 / np.diff(starts, append=count))
            shares[row] = max(
                1 - (1 - between / (centred @ centred)) * (count - 1) / (count - starts.size), 0
            )
    return shares
