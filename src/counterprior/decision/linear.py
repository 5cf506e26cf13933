"""Recognise utilities that are linear in one arm each, for which no draws are needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from counterprior.decision.choice import Choice
from counterprior.decision.independent import Prospect, choose_by_quadrature
from counterprior.inference.accuracy import Accuracy
from counterprior.numerics.arrays import Array, floats

Utilities = Callable[[Mapping[str, Array], int], tuple[Sequence[str], Array]]

_ROUNDING = 1e-10
_TRIALS = 2048


@runtime_checkable
class IndependentArms(Protocol):
    """A fit whose `arms` are independent given one nuisance parameter, which has `nuisance_weights` on its nodes."""

    accuracy: Accuracy
    nuisance_weights: Array

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def arms(self) -> Sequence[str]: ...

    @property
    def arm_means(self) -> Array: ...

    def conditional_cdf(self, arm: str, x: Array) -> Array:
        """P(arm ≤ x), with a row for each node."""

    def points(self, name: str) -> Array:
        """Values that span a quantity's posterior."""


@dataclass(frozen=True)
class LinearUtility:
    """U = intercepts + slopes @ arms. `own` is what is left of the slopes once terms common to all actions go.

    A common term, as in "A − control" for every action, changes neither P(best) nor the EVPI.
    """

    fit: IndependentArms
    actions: Sequence[str]
    intercepts: Array
    slopes: Array
    own: Array

    @property
    def expected_utility(self) -> Array:
        return floats(self.intercepts + self.slopes @ self.fit.arm_means)

    def choose(self) -> Choice:
        prospects = []
        for intercept, slopes in zip(self.intercepts, self.own, strict=True):
            if not slopes.any():
                prospects.append(Prospect.sure(intercept))
                continue
            arm = self.fit.arms[int(np.argmax(np.abs(slopes)))]
            prospect = Prospect(partial(self.fit.conditional_cdf, arm), self.fit.points(arm))
            prospects.append(prospect.rescaled(intercept, slopes.sum()))
        choice = choose_by_quadrature(
            self.actions, self.expected_utility, prospects, self.fit.nuisance_weights
        )
        error = self.fit.accuracy.error or 0.0
        return replace(
            choice,
            p_best_error=choice.p_best_error + error,
            evpi_error=choice.evpi_error + error * choice.evpi,
        )


def linear_utility(fit: IndependentArms, utilities: Utilities) -> LinearUtility | None:
    """Found by trying the utilities at points across the whole of each posterior, far tails included.

    Two sets of points are tried apart, which shows up a function that looks across its draws.
    """
    rng, spans = np.random.default_rng(0), {name: np.sort(fit.points(name)) for name in fit.names}
    count = _TRIALS

    def scattered(points: Array) -> Array:
        """Between the points too, where a narrow step could hide."""
        places = (rng.permutation(count) + rng.random(count)) / count
        return floats(np.interp(places, np.linspace(0, 1, points.size), points))

    tried = [{name: scattered(points) for name, points in spans.items()} for _ in range(2)]
    (actions, first), (_, second) = (utilities(draws, count) for draws in tried)
    found = np.concatenate([first, second], axis=1).T
    if not (np.isfinite(found).all() and np.isfinite(fit.arm_means).all()):
        return None
    arms = np.stack([np.concatenate([draws[arm] for draws in tried]) for arm in fit.arms], axis=1)
    spreads = arms.std(axis=0)
    if spreads.max() > 1e4 * spreads.min():  # the widest arm would hide what the others do
        return None
    design = (arms - arms.mean(axis=0)) / spreads
    centred = found - found.mean(axis=0)
    effects = np.linalg.lstsq(design, centred, rcond=None)[0].T
    slack = _ROUNDING * np.abs(centred).max() + 1e-14 * np.abs(found).max()
    if np.abs(centred - design @ effects.T).max() > slack:
        return None
    effects[np.abs(effects) <= slack] = 0
    own = _without_common_terms(effects, slack)
    if own is None:
        return None
    slopes = effects / spreads
    intercepts = found.mean(axis=0) - slopes @ arms.mean(axis=0)
    # Equal costs must stay exactly equal: two arms without events can both lie within rounding error of zero.
    at_zero = utilities({name: np.zeros(count) for name in spans}, count)[1][:, 0]
    intercepts = np.where(np.abs(at_zero - intercepts) <= slack, at_zero, intercepts)
    return LinearUtility(fit, actions, intercepts, slopes, own / spreads)


def _without_common_terms(effects: Array, slack: float) -> Array | None:
    """The effects less a common row, if that leaves each action with at most one arm, all its own."""
    own = np.zeros(effects.shape)
    for arm, column in enumerate(effects.T):
        odd = np.abs(column[:, None] - column) > slack
        # Either of two actions could own an arm, so prefer one that has none yet.
        options = [row for row in np.flatnonzero(odd.sum(axis=1) <= 1) if not own[odd[row]].any()]
        if not options:
            return None
        common = min(options, key=lambda row: abs(column[row]))
        own[odd[common], arm] = column[odd[common]] - column[common]
    return own
