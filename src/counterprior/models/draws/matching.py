"""Moment matching: move the draws towards a posterior that reweighting alone cannot reach.

As in Paananen, Piironen, Bürkner and Vehtari (2021), the draws are shifted and stretched, on a scale
without bounds, to the mean and covariance that their weights imply, and weighted again. Two things differ.
The weights of each step are tempered so that a tenth of the draws still count, and a step is kept when it
raises the mean log weight, which is to say lowers the Kullback-Leibler divergence from the target. Pareto k
is too noisy to steer by when the target is far away, so it judges only the end. The last few steps leave the
draws somewhat wider than the target, so that its tails are covered.
"""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from counterprior import progress
from counterprior.errors import NotAvailable
from counterprior.inputs.draws import SavedDraws
from counterprior.numerics.arrays import Array
from counterprior.numerics.pareto import effective_draws, smooth_weights

_MOST_STEPS = 100
_LEAST_GAIN = 0.005
_LEAST_SHARE = 0.3
_LAST_STEPS = 4
_WIDENING = 0.7  # in many dimensions this costs half of the effective sample
_DRAWS_A_DIMENSION = 40  # below this a weighted covariance is mostly noise


class Density(Protocol):
    """A fit's own unnormalised log posterior, over points of shape (draw, dimension) that have no bounds."""

    @property
    def start(self) -> Array:
        """The fit's draws as such points."""

    def at(self, points: Array) -> tuple[Array, SavedDraws]:
        """The log density, with its Jacobian, and the variables and terms at the points."""


def match_moments(density: Density, log_ratio: Callable[[SavedDraws], Array]) -> tuple[SavedDraws, Array]:
    """Moved draws and their log weights, for the target that is the fit's density times exp(`log_ratio`)."""
    points = density.start
    proposal, draws = density.at(points)
    logs = _known(log_ratio(draws))
    for step in range(_MOST_STEPS):
        progress.report("Moving the draws", step, _MOST_STEPS)
        for moved, log_stretch in _moves(points, _tempered(logs)):
            target, moved_draws = density.at(moved)
            with np.errstate(invalid="ignore"):
                moved_logs = _known(target + log_ratio(moved_draws) - (proposal - log_stretch))
            if _merit(moved_logs) > _merit(logs) + _LEAST_GAIN:
                points, draws, logs, proposal = moved, moved_draws, moved_logs, proposal - log_stretch
                break
        else:
            break
    # Shifts and stretches cannot follow a funnel. Pareto k then looks well while a whole tail is missing.
    if smooth_weights(logs, 0).effective_size < _LEAST_SHARE * logs.size:
        raise NotAvailable("the new posterior has another shape")
    # That divergence favours draws that are too narrow, and a weight cannot restore a tail that has none.
    widening = 1 + _WIDENING / math.sqrt(points.shape[1])
    for _ in range(_LAST_STEPS):
        points, log_stretch = next(_moves(points, _tempered(logs), widening))
        proposal = proposal - log_stretch
        target, draws = density.at(points)
        with np.errstate(invalid="ignore"):
            logs = _known(target + log_ratio(draws) - proposal)
    return draws, logs


def _known(logs: Array) -> Array:
    return np.where(np.isnan(logs), -np.inf, logs)


def _merit(logs: Array) -> float:
    """The mean log weight of the draws that the target allows, plus the log of their share."""
    allowed = logs[np.isfinite(logs)]
    return float(allowed.mean() + np.log(allowed.size / logs.size)) if allowed.size else -np.inf


def _tempered(logs: Array) -> Array:
    allowed = np.isfinite(logs)
    if not allowed.any():
        return np.full(logs.size, 1 / logs.size)
    shifted = np.where(allowed, logs - logs[allowed].max(), -np.inf)
    while True:
        weights: Array = np.exp(shifted)
        weights /= weights.sum()
        if effective_draws(weights) >= allowed.sum() / 10:
            return weights
        shifted *= 0.7


def _moves(points: Array, weights: Array, widening: float = 1.0) -> Iterator[tuple[Array, float]]:
    """The points matched in covariance, in variances, and in mean alone, each with its log determinant."""
    centred, mean = points - points.mean(axis=0), weights @ points
    around = (points - mean) * widening
    if 1 < points.shape[1] <= len(points) / _DRAWS_A_DIMENSION:
        try:
            old = np.linalg.cholesky(centred.T @ centred / len(points))
            new = np.linalg.cholesky((around.T * weights) @ around)
        except np.linalg.LinAlgError:
            pass
        else:
            yield (
                mean + centred @ np.linalg.solve(old.T, new.T),
                float(np.log(np.diag(new) / np.diag(old)).sum()),
            )
    stretch = np.sqrt(weights @ around**2) / centred.std(axis=0)
    if (stretch > 0).all():
        yield mean + centred * stretch, float(np.log(stretch).sum())
    yield mean + centred, 0.0
