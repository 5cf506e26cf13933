"""Improve a proposal from its own weighted draws, one direction at a time.

A perfect proposal would leave the weighted points standard normal. Wherever they are not, a monotone
map along that direction makes them so: projection pursuit. This follows the walls and
long tails that arms with no events put into a posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.pareto import effective_draws
from counterprior.numerics.roots import find_root

_KNOTS = np.linspace(-2.5, 2.5, 13)
_FAR = 100.0
_BIN_SHARES = np.diff(ndtr(np.concatenate([[-np.inf], np.arange(-2.5, 2.6, 0.5), [np.inf]])))
_FEWEST_EFFECTIVE = 250


@dataclass(frozen=True)
class ProposalMap:
    """The piecewise linear map that takes `scores` to `values` along a unit `direction`."""

    direction: Array
    scores: Array
    values: Array

    def forward(self, points: Array) -> tuple[Array, Array]:
        """The mapped points, and the log of the Jacobian."""
        along = points @ self.direction
        piece = np.clip(np.searchsorted(self.scores, along) - 1, 0, len(self.scores) - 2)
        slope = (np.diff(self.values) / np.diff(self.scores))[piece]
        moved = self.values[piece] + slope * (along - self.scores[piece])
        return points + np.outer(moved - along, self.direction), np.log(slope)

    def backward(self, points: Array) -> Array:
        along = points @ self.direction
        return floats(points + np.outer(np.interp(along, self.values, self.scores) - along, self.direction))


def apply_maps(points: Array, maps: list[ProposalMap]) -> tuple[Array, Array]:
    """Points carried through all the maps, the last one learnt acting first, and the log of the Jacobian."""
    log_jacobian = np.zeros(len(points))
    for each in reversed(maps):
        points, log_slope = each.forward(points)
        log_jacobian += log_slope
    return points, log_jacobian


def learn_maps(points: Array, log_weights: Array, directions: Array) -> list[ProposalMap]:
    """Maps that carry standard normal points towards these weighted ones."""
    weights = tempered(log_weights)
    noise, maps = weights @ weights, []
    for _ in range(2):
        mean = weights @ points
        axes = np.linalg.eigh((points - mean).T * weights @ (points - mean))[1].T[[0, -1]]
        candidates = np.concatenate([directions, axes, [mean / np.linalg.norm(mean)]])
        # A direction chosen by looking at the points finds more in mere noise.
        floors = 0.004 + noise * np.concatenate(
            [np.full(len(directions), 12), np.full(3, 12 + 2 * len(mean))]
        )
        gains = np.array([_divergence(along, weights) for along in candidates @ points.T]) - floors
        for index in np.argsort(-gains)[: np.sum(gains > 0)]:
            along = points @ candidates[index]
            if _divergence(along, weights) > floors[index]:
                maps.append(_fit_map(candidates[index], along, weights))
                points = maps[-1].backward(points)
    return maps


def tempered(log_weights: Array) -> Array:
    """Normalised weights, flattened if need be until enough draws count to learn from."""
    finite = np.isfinite(log_weights)
    shifted = np.where(finite, log_weights - log_weights.max(), 0)

    def weights(power: Array) -> Array:
        raised = finite * np.exp(power * shifted)
        return floats(raised / raised.sum())

    def surplus(power: Array) -> Array:
        return floats(np.log(effective_draws(weights(power)) / _FEWEST_EFFECTIVE))

    return weights(floats(1) if surplus(floats(1)) > 0 else find_root(surplus, 0, 1, tolerance=1e-2))


def _divergence(along: Array, weights: Array) -> float:
    """Kullback-Leibler, of a weighted histogram from the standard normal."""
    bins = np.clip(2 * along + 6, 0, len(_BIN_SHARES) - 1).astype(np.intp)
    shares = np.bincount(bins, weights, len(_BIN_SHARES)) + 1e-12
    return float(shares @ np.log(shares / _BIN_SHARES))


def _fit_map(direction: Array, along: Array, weights: Array) -> ProposalMap:
    order = np.argsort(along)
    values = np.interp(ndtr(_KNOTS), np.cumsum(weights[order]) - weights[order] / 2, along[order])
    slopes = np.maximum(np.diff(values) / np.diff(_KNOTS), 1e-4)
    values = values[0] + np.append(0, np.cumsum(slopes * np.diff(_KNOTS)))
    # Few draws inform the tails, so they are continued generously.
    left, right = 1.2 * slopes[:2].max(), 1.2 * slopes[-2:].max()
    return ProposalMap(
        direction,
        np.concatenate([[_KNOTS[0] - _FAR], _KNOTS, [_KNOTS[-1] + _FAR]]),
        np.concatenate([[values[0] - left * _FAR], values, [values[-1] + right * _FAR]]),
    )
