"""Boundaries for normal outcomes, where P(effect > threshold) is a sum of normal tail areas."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from counterprior import limits, progress
from counterprior.distributions import Normal
from counterprior.distributions.parts import Parts, parts_of
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.panels import WEIGHTS, Panels, refine, truncation_error
from counterprior.numerics.roots import find_root
from counterprior.simulation.design.arms import Criterion, NormalArm, Truth

_PANEL_WIDTH = 6.0  # standard errors
_PANELS_AT_ONCE = 40
_TOLERANCE = 1e-6
# What a single arm is compared with.
_ZERO = Parts(Normal, np.ones((1, 1)), np.zeros((1, 1)), np.zeros((1, 1)))


def crossing_mean(
    treatment: NormalArm, control: NormalArm | None, results: Array, criterion: Criterion
) -> Array:
    """For each of the control arm's `results`, the treatment mean at which the criterion is just met."""
    other = _ZERO if control is None else parts_of(control.posterior(results), Normal)
    # Each part's posterior mean is linear in the result, so that each pair of parts has its own crossing in
    # closed form. The mixture's lies among those.
    probe = parts_of(treatment.posterior(floats([0])), Normal)
    spread = np.hypot(probe.second[:, None], other.second)
    wanted = other.first + criterion.threshold + ndtri(criterion.crossing) * spread
    pairs = (wanted - probe.first[:, None]) * (treatment.se / probe.second[:, None]) ** 2

    def excess(mean: Array) -> Array:
        own = parts_of(treatment.posterior(mean), Normal)
        above = ndtr((own.first[:, None] - other.first - criterion.threshold) / spread)
        chance = np.sum(own.weights[:, None] * other.weights * above, axis=(0, 1))
        return floats(ndtri(np.clip(chance, 1e-15, 1 - 1e-15)) - ndtri(criterion.crossing))

    # Sought in standard errors from far below, so that the relative tolerance does not vanish at zero.
    start = pairs.min(axis=(0, 1)) - treatment.se
    steps = (pairs.max(axis=(0, 1)) - start) / treatment.se
    found = find_root(
        lambda step: excess(start + step * treatment.se), np.ones_like(steps), steps, tolerance=1e-11
    )
    return floats(start + found * treatment.se)


def control_rule(
    treatment: NormalArm,
    control: NormalArm,
    truths: Sequence[Truth],
    boundary: Callable[[Array], Array],
    fineness: float = 1.0,
) -> tuple[Array, Array]:
    """Nodes and weights over the control arm's mean, refined wherever the rising `boundary` bends or jumps.

    A `fineness` under 1 narrows every panel.
    """
    ends = floats(control.span(truths))
    count = int(np.ptp(ends) / (fineness * _PANEL_WIDTH * min(treatment.se, control.se))) + 1
    limits.require_within(count * len(WEIGHTS), limits.GRID_POINTS, "control results to consider")
    edges = np.linspace(ends.min(), ends.max(), count + 1)[:, None]

    def error(panels: Panels) -> Array:
        steep = np.abs(panels.values[-1] - panels.values[0]) > 1.5 * _PANEL_WIDTH * treatment.se
        rough = truncation_error(panels.values) / treatment.se * panels.half_width / control.se
        return floats(np.where(steep, 1, rough))

    points, weights = [], []
    for start in progress.track(range(0, count, _PANELS_AT_ONCE), "Finding the decision boundary"):
        chosen = edges[start : start + _PANELS_AT_ONCE + 1]
        panels = refine(lambda results: boundary(results[:, 0])[:, None], chosen, error, _TOLERANCE)
        if error(panels).max() > 10 * _TOLERANCE:
            raise InputError(
                "the prior on the treatment arm so outweighs its data that the boundary is too steep to integrate. "
                "Widen that prior, or narrow the range of true values."
            )
        points.append(panels.points[..., 0].T.ravel())
        weights.append((panels.half_width * WEIGHTS).ravel())
    return np.concatenate(points), np.concatenate(weights)
