"""Conjugate mixtures as arrays, on the scale on which their parameter runs over the whole line.

That scale is the log odds for a beta and the log for a gamma. On it nothing underflows, although
Gamma(0.001, 0.001) has half of its mass below 1e-300.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution
from counterprior.distributions.families import Beta, Gamma, Normal
from counterprior.distributions.links import IDENTITY, LOG, LOGIT, Link
from counterprior.distributions.mixture import Mixture
from counterprior.numerics.arrays import Array, floats, log_sum_exp

Conjugate = type[Beta] | type[Gamma] | type[Normal]

CONJUGATE_TO: dict[str, Conjugate] = {
    "binomial": Beta,
    "poisson": Gamma,
    "exponential": Gamma,
    "normal": Normal,
}
LINK_OF: dict[Conjugate, Link] = {Beta: LOGIT, Gamma: LOG, Normal: IDENTITY}


@dataclass(frozen=True)
class Parts:
    """Σ weights × family(first, second), with the parts along the first axis."""

    family: Conjugate
    weights: Array
    first: Array
    second: Array

    def log_densities(self, t: Array) -> Array:
        """Each part's log density on the unbounded scale, shaped (part, point)."""
        first, second = self.first[:, None], self.second[:, None]
        if self.family is Beta:
            return floats(
                first * scipy.special.log_expit(t)
                + second * scipy.special.log_expit(-t)
                - scipy.special.betaln(first, second)
            )
        if self.family is Gamma:
            return floats(
                first * (t + np.log(second))
                - second * np.exp(np.minimum(t, 300))
                - scipy.special.gammaln(first)
            )
        return Normal(first, second).log_pdf(t)

    def log_density(self, t: Array) -> Array:
        with np.errstate(divide="ignore"):
            return log_sum_exp(np.log(self.weights)[:, None] + self.log_densities(t))

    def member(self, index: int) -> "Parts":
        """One mixture of a batch."""
        return Parts(self.family, self.weights[:, index], self.first[:, index], self.second[:, index])

    @property
    def members(self) -> list[Distribution]:
        return [self.family(*pair) for pair in zip(self.first, self.second, strict=True)]

    def distribution(self) -> Distribution:
        members = self.members
        return members[0] if len(members) == 1 else Mixture(self.weights, members)


class BorrowedMixture(Mixture):
    """A mixture that was built from earlier evidence, which an analysis will then justify."""


def leaves(prior: Distribution, weight: ArrayLike = 1.0) -> Iterator[tuple[Array, Distribution]]:
    """The innermost parts of a prior, each with its weight in the whole.

    One prior's parts of no weight are left out. A batch keeps them all, so that batches line up.
    """
    if not isinstance(prior, Mixture):
        yield floats(weight), prior
        return
    for share, part in zip(prior.weights, prior.parts, strict=True):
        whole = share * floats(weight)
        if whole.ndim or whole > 0:
            yield from leaves(part, whole)


def is_conjugate(prior: Distribution, family: Conjugate) -> bool:
    return all(isinstance(part, family) for _, part in leaves(prior))


def parts_of(prior: Distribution, family: Conjugate) -> Parts:
    """A member of the family, or a mixture of them, as arrays shaped (part, *batch)."""
    rows = []
    for weight, part in leaves(prior):
        if not isinstance(part, family):
            raise TypeError(f"{part} is not of the {family.name} family")
        values = weight, *((part.shape, part.rate) if isinstance(part, Gamma) else part.parameters)
        rows.append(np.broadcast_arrays(*values, np.empty(prior.batch_shape))[:3])
    return Parts(family, *np.moveaxis(floats(rows), 1, 0))
