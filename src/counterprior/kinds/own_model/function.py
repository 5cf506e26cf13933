"""Calling the user's log likelihood, and refusing a function that is plainly something else."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from counterprior.decision.sample import Values
from counterprior.distributions.base import interval_of
from counterprior.errors import InputError
from counterprior.models.base import Draws
from counterprior.models.general.values import Rows
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol
from counterprior.numerics.stretch import Stretch

LogLikelihood = Callable[[Draws], Any]

_REACHES = (3, 10, 25)  # of the probes, on a log scale
_PROBES = 512
_IF_RIGHT = "If it is a log likelihood after all, subtract a constant that makes it negative."


def terms(function: LogLikelihood, draws: Draws) -> Array:
    """(draw, observation). The function gets copies, so that it cannot change draws that fits share."""
    values = {name: np.array(draws[name])[:, None] for name in draws}
    count = len(next(iter(values.values())))
    found = floats(function(Values(values)))
    if found.shape[:1] != (count,):
        raise InputError(
            f"the log likelihood of {count} draws has the shape {found.shape}. Keep the draws on the first axis, and "
            "sum over observations only: .sum(axis=1), or not at all."
        )
    return found.reshape(count, -1)


def checked_width(function: LogLikelihood, bounds: Mapping[str, tuple[float, float]]) -> int:
    """The number of observations, once a draw's value is seen not to depend on the draws beside it."""
    steps = np.array([0.3, -0.2, 0.5, 0.1, -0.4, 0.2, 0.4])
    probes = {
        name: Stretch(*interval_of(*ends)).to_support(np.roll(steps, place))[0]
        for place, (name, ends) in enumerate(bounds.items())
    }
    with np.errstate(all="ignore"):
        many, few = (terms(function, Rows(probes, rows)) for rows in (slice(None), slice(1, 4)))
    if many.shape[1] != few.shape[1] or not np.allclose(many[1:4], few, equal_nan=True):
        raise InputError(
            "the log likelihood of one draw changes with the other draws, or from call to call. Each parameter is "
            "shaped (draw, 1); after a sum over observations, keep that shape with keepdims=True."
        )
    if not np.mean(many.sum(axis=1) < 0) > 0.5:
        _require_log_likelihood(function, bounds)
    return int(many.shape[1])


@np.errstate(all="ignore")
def _require_log_likelihood(function: LogLikelihood, bounds: Mapping[str, tuple[float, float]]) -> None:
    """Far from the data a log likelihood falls; its negative rises without end, and a density settles at zero.

    The probes go further out only for as long as no fall is seen.
    """
    steps, lowest, highest = 2 * sobol(_PROBES, len(bounds), np.random.default_rng(0)).T - 1, [], []
    for reach in _REACHES:
        probes = {
            name: Stretch(*interval_of(*ends)).to_support(x)[0] if np.isfinite(ends).any() else np.sinh(x)
            for x, (name, ends) in zip(reach * steps, bounds.items(), strict=True)
        }
        totals = np.empty(0)
        # A function may fairly fail at values that no prior would give.
        with suppress(ArithmeticError, ValueError):
            totals = terms(function, probes).sum(axis=1)
        if not (totals := totals[~np.isnan(totals)]).size or totals.min() < -0.01 * abs(totals.max()):
            return
        lowest.append(totals.min())
        highest.append(totals.max())
    if highest[-1] > highest[-2] + 5 and highest[-2] > highest[0] + 2:
        raise InputError(
            "the log likelihood rises without end at extreme values, as a negative log likelihood or a sum of "
            f"squares does. Change its sign. {_IF_RIGHT}"
        )
    if 0 <= min(lowest) < 1e-6 * max(highest):
        raise InputError(
            "the log likelihood is never negative, and falls to zero at extreme values, as a density does. Give "
            f"its logarithm: logpdf or logpmf, and not pdf or pmf. {_IF_RIGHT}"
        )
