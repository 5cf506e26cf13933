"""Plot data for power-scaling, of any model: estimates and distributions against the power."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from counterprior.analysis.sweep import Sweep
from counterprior.checks.refits import COMPONENTS, Component, Refits
from counterprior.distributions import Distribution, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.findings import Findings
from counterprior.numerics.arrays import Array
from counterprior.stages.curves import density, plotting_grid

SHOWN_POWERS = (0.8, 1.25)

_PATH = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0, 1.05, 1.1, 1.25, 1.5, 1.75, 2.0)
_MOST_DRAWN = 3
_FEW_VALUES = 25

Scaled = dict[Component, dict[float, Distribution]]


def offer_power_paths(
    sweep: Sweep,
    findings: Findings,
    names: Sequence[str],
    binary: Collection[str] = (),
    trusted: Mapping[Component, tuple[float, float]] | None = None,
) -> None:
    """Offer the first few `names` in the primary case. Nothing is refitted until a figure asks.

    `binary` names the 0/1 quantities, and `trusted` the lowest and highest power of each component to try.
    """
    case, level = sweep.primary, sweep.question.level
    refits = Refits(case.model, case.priors, case.fit)

    def scaled(name: str, powers: Sequence[float]) -> Scaled:
        """A power at which the refit fails, or is not reliable, is left out."""
        found: Scaled = {}
        for component, (lowest, highest) in (trusted or dict.fromkeys(COMPONENTS, (0, np.inf))).items():
            for power in (power for power in powers if lowest <= power <= highest):
                with suppress(NotAvailable):
                    fit = case.fit if power == 1 else refits.scaled(component, power)
                    found.setdefault(component, {})[power] = sweep.read(fit, name)
        return found

    def paths() -> list[dict[str, Any]]:
        return [
            {"quantity": name, "binary": name in binary, "paths": _paths(scaled(name, _PATH), level)}
            for name in names[:_MOST_DRAWN]
        ]

    def distributions() -> list[dict[str, Any]]:
        return [
            {
                "quantity": name,
                **_curves(sweep.read(case.fit, name), scaled(name, sorted([1.0, *SHOWN_POWERS]))),
            }
            for name in graded[:_MOST_DRAWN]
        ]

    if names:
        findings.defer("power_paths", paths)
    # A 0/1 quantity has no distribution worth drawing, but its probability has a path.
    if graded := [name for name in names if name not in binary]:
        findings.defer("scaled_distributions", distributions)


def _paths(scaled: Scaled, level: float) -> dict[Component, dict[str, Any]]:
    paths = {}
    for component, by_power in scaled.items():
        lower, upper = np.array([each.interval(level) for each in by_power.values()]).T
        means = [each.mean for each in by_power.values()]
        paths[component] = {"power": list(by_power), "mean": means, "lower": lower, "upper": upper}
    return paths


def _curves(unscaled: Distribution, scaled: Scaled) -> dict[str, Any]:
    x, discrete = plotting_grid([unscaled], {}, margin=0.05, points=160), False
    if isinstance(unscaled, WeightedDraws):
        seen = np.unique(unscaled.values)
        discrete = seen.size <= _FEW_VALUES
        x = seen if discrete else x[(x >= seen[0]) & (x <= seen[-1])]
    curves: dict[str, dict[float, dict[str, Array]]] = {}
    for component, by_power in scaled.items():
        for power, each in by_power.items():
            below = each.cdf(x)
            heights = np.diff(below, prepend=0) if discrete else _reflected_density(each, x)
            curves.setdefault(component, {})[power] = {"density": heights, "cdf": below}
    return {"x": x, "discrete": discrete, "curves": curves}


def _reflected_density(distribution: Distribution, x: Array) -> Array:
    """The density. Smoothing draws spills mass over a bound, and folding it back keeps it from sagging there."""
    ends = distribution.quantile([0, 1]) if isinstance(distribution, WeightedDraws) else ()
    return sum((density(distribution, (2 * end - x)[::-1])[::-1] for end in ends), density(distribution, x))
