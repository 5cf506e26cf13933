"""The results with which a trial stops at one look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.roots import find_root
from counterprior.simulation.design.arms import CountedArm, Criterion, Truth
from counterprior.simulation.design.boundary import TIE, Design, normal_limits
from counterprior.simulation.design.predictive import FromMeans, from_counts

# A certainty above this is never reached.
SURE = 1 - 1e-9
_FAR = 1000.0  # standard errors

# From control results to four rows of treatment results: the lowest and highest that are a success, and the lowest
# and highest that are not futile.
Limits = Callable[[Array], Array]


@dataclass(frozen=True)
class Look:
    """`design` has the arms at their sizes so far, and the criteria for success.

    The trial is futile if the probability of any of `futility` is under its `certainty`, or if the predictive
    probability of final success is under `predictive_below`. That needs final criteria that all point one way.
    """

    design: Design
    futility: Sequence[Criterion] = ()
    predictive_below: float = 0.0

    @property
    def may_succeed(self) -> bool:
        return all(each.certainty <= SURE for each in self.design.criteria)


def stopping_limits(
    look: Look, final: Design, treatment: Sequence[Truth], control: Sequence[Truth]
) -> Limits:
    """For all the control results that these true values or design priors make possible."""
    if isinstance(look.design.treatment, CountedArm):
        table = _count_limits(look, final, treatment, control)
        return lambda results: table[:, np.nan_to_num(results).astype(int)]
    return _mean_limits(look, final, control)


def _unbounded(size: int) -> Array:
    """No result is a success, and none is futile."""
    return np.repeat(floats([np.inf, np.inf, -np.inf, np.inf])[:, None], size, axis=1)


def _count_limits(look: Look, final: Design, treatment: Sequence[Truth], control: Sequence[Truth]) -> Array:
    design = look.design
    rows = 1 + (max(map(design.control.most, control)) if design.control else 0)
    table = _unbounded(rows)
    if look.may_succeed:
        found = design.boundary(treatment, control)
        table[:2] = found.lowest, found.highest
    if look.futility:
        # A probability that ties with its limit is not under it.
        criteria = [replace(each, certainty=each.certainty - 2 * TIE) for each in look.futility]
        found = replace(design, criteria=criteria).boundary(treatment, control)
        table[2:] = found.lowest, found.highest
    if look.predictive_below:
        # Events have no natural limit, so go at least as far as the other boundaries do.
        most = max(*map(design.treatment.most, treatment), table[np.isfinite(table)].max(initial=0))
        chances = from_counts(design, final, np.arange(most + 1.0), np.arange(float(rows)))
        futile = np.sum(chances < look.predictive_below - TIE, axis=1)
        if final.criteria[0].above:
            table[2] = np.maximum(table[2], futile)
        else:
            table[3] = np.minimum(table[3], np.where(futile, most - futile, np.inf))
    return table


def _mean_limits(look: Look, final: Design, control: Sequence[Truth]) -> Limits:
    design, predicted = look.design, None
    if look.predictive_below:
        span = [design.control.span(control)] if design.control else []
        predicted = FromMeans(design, final, floats(span).ravel())

    def limits(results: Array) -> Array:
        table = _unbounded(len(results))
        if look.may_succeed:
            table[:2] = normal_limits(design, results)
        if look.futility:
            table[2:] = normal_limits(replace(design, criteria=look.futility), results)
        if predicted:
            above = final.criteria[0].above
            start = normal_limits(final, results)[0 if above else 1]
            end = _predictive_crossing(predicted, results, start, look)
            table[2 if above else 3] = np.maximum(table[2], end) if above else np.minimum(table[3], end)
        return table

    return limits


def _predictive_crossing(predicted: FromMeans, control: Array, start: Array, look: Look) -> Array:
    chances, se = predicted.control_chances(control), look.design.treatment.se

    def mean(step: Array) -> Array:
        """Steps run from 1 to 3, so that the relative tolerance holds, and are finest about `start`."""
        return floats(start + se * np.sinh((step - 2) * np.arcsinh(_FAR)))

    def excess(step: Array) -> Array:
        chance = np.clip(predicted.chance(mean(step), chances), 1e-12, 1 - 1e-7)
        return floats(ndtri(chance) - ndtri(look.predictive_below))

    return mean(find_root(excess, np.ones_like(start), np.full_like(start, 3), tolerance=1e-11))
