"""The predictive probability, at an interim, that the final analysis will be a success.

The results still to come are predicted from the posterior under the analysis prior. Looks in between are ignored.
"""

import numpy as np
from scipy.special import betaln, gammaln, ndtr

from counterprior import limits
from counterprior.distributions import Beta, Normal
from counterprior.distributions.parts import Parts, parts_of
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import CountedArm, NormalArm
from counterprior.simulation.design.boundary import Boundary, Design, normal_boundary

_REACH = 7.0  # SDs


def from_counts(
    now: Design[CountedArm], final: Design[CountedArm], treatment: Array, control: Array
) -> Array:
    """Shaped (control count, treatment count). `control` is ignored for one arm."""

    def highest_rate(arm: CountedArm, counts: Array) -> list[Array]:
        return [floats([arm.posterior(counts.max(keepdims=True)).quantiles([1 - 1e-9]).max()])]

    reach = [] if now.control is None else highest_rate(now.control, control)
    boundary = final.boundary(highest_rate(now.treatment, treatment), reach)
    ends = np.stack([boundary.lowest, boundary.highest + 1])
    most = int(ends[np.isfinite(ends)].max(initial=0))
    chances = _final_counts(now.treatment, final.treatment, treatment, most)
    below = np.pad(np.cumsum(chances, axis=1), ((0, 0), (1, 0)))
    below[:, -1] = 1  # for an end at infinity
    first, past = np.clip(ends, 0, most + 1).astype(int)
    within = np.maximum(below[:, past] - below[:, first], 0).T
    if now.control is None or final.control is None:
        return floats(within)
    return floats(_final_counts(now.control, final.control, control, len(within) - 1) @ within)


def _final_counts(now: CountedArm, final: CountedArm, counts: Array, most: int) -> Array:
    """Beta-binomial or negative binomial chances of 0 to `most` events in all, shaped (count now, final count)."""
    limits.require_within(len(counts) * most, limits.DESIGN_PAIRS, "pairs of interim and final counts")
    parts, added = parts_of(now.posterior(counts), now.family), final.size - now.size
    more = np.arange(min(most, added) + 1.0 if now.family is Beta else most + 1.0)
    chances = np.zeros((len(counts), len(more) + 1))
    for each in zip(*np.broadcast_arrays(parts.weights, parts.first, parts.second), strict=True):
        weight, a, b = (column[:, None] for column in each)
        if now.family is Beta:
            ways = -np.log1p(added) - betaln(more + 1, added - more + 1)
            log_chance = ways + betaln(a + more, b + added - more) - betaln(a, b)
        else:
            ways = gammaln(a + more) - gammaln(a) - gammaln(more + 1)
            log_chance = ways - a * np.log1p(added / b) - more * np.log1p(b / added)
        chances[:, :-1] += weight * np.exp(np.maximum(log_chance, -200))
    needed = np.arange(most + 1) - counts.astype(int)[:, None]
    return np.take_along_axis(chances, np.where((needed < 0) | (needed >= len(more)), -1, needed), axis=1)


class FromMeans:
    """For control means from the lowest of `control` to the highest; for one arm, `control` is ignored."""

    def __init__(self, now: Design[NormalArm], final: Design[NormalArm], control: Array) -> None:
        self._now, self._final = now, final
        reach, fineness = [], 1.0
        if now.control and final.control:
            means = _final_means(now.control, final.control, control)
            reach = [(means.first + side * _REACH * means.second).ravel() for side in (-1, 1)]
            fineness = min(1.0, float(means.second.min()) / final.control.se) / 1.5
        self.boundary: Boundary = normal_boundary(final, reach, fineness)

    def control_chances(self, control: Array) -> Array:
        """Of each final control mean of the boundary, shaped (control mean now, final mean)."""
        if self._now.control is None or self._final.control is None:
            return np.ones((len(control), 1))
        means = _final_means(self._now.control, self._final.control, control)
        densities = Normal(means.first[..., None], means.second[..., None]).pdf(self.boundary.control)
        return floats(np.sum(means.weights[..., None] * densities, axis=0) * self.boundary.weights)

    def chance(self, treatment: Array, control_chances: Array) -> Array:
        """For each treatment mean, with its row of `control_chances`."""
        means = _final_means(self._now.treatment, self._final.treatment, treatment)
        low, high = (
            ndtr((end - means.first[..., None]) / means.second[..., None])
            for end in (self.boundary.lowest, self.boundary.highest)
        )
        within = np.sum(means.weights[..., None] * np.maximum(high - low, 0), axis=0)
        return floats(np.sum(within * control_chances, axis=1))


def _final_means(now: NormalArm, final: NormalArm, means: Array) -> Parts:
    """The predictive distribution of the final mean, given each mean so far."""
    parts, seen = parts_of(now.posterior(means), Normal), (final.se / now.se) ** 2
    spread = np.sqrt(((1 - seen) * parts.second) ** 2 + (1 - seen) * final.se**2)
    return Parts(Normal, parts.weights, seen * means + (1 - seen) * parts.first, spread)
