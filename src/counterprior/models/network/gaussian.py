"""The normal model given τ, for many values of τ at once.

Integrating out a study's baseline leaves the sum over its pairs of arms of
w[a] w[b] / Σw · (y[b] − y[a] − (design[b] − design[a]) · θ)², with w = 1 / (variance + spread · τ²).
That is a least-squares problem. It is solved by QR, so very wide priors on effects that the data do not
identify lose no digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.models.network.outcomes import Means
from counterprior.models.network.problem import Network
from counterprior.models.network.structure import Arms, Baseline, on_first_arms
from counterprior.numerics.arrays import Array, floats

LOG_TWO_PI = float(np.log(2 * np.pi))
# Entries of the least-squares matrices that are held at once.
ENTRIES = 4_000_000


@dataclass(frozen=True)
class Pooled:
    """What each arm says of m + design · θ, by τ. A prior on a study's centre acts as one more arm."""

    estimate: Array
    weight: Array
    centre: float
    centre_weight: float
    total: Array
    log_constant: Array


def pool(arms: Arms, outcome: Means, tau: Array, baseline: Baseline) -> Pooled:
    estimate, variance, log_prior = on_first_arms(arms.is_first, outcome.estimate, outcome.variance, baseline)
    weight = 1 / (variance + arms.spread * tau[:, None] ** 2)
    centre_weight = baseline.precision_on("centre")
    total = arms.total(weight) + centre_weight
    log_constant = arms.total(0.5 * (np.log(weight) - LOG_TWO_PI) + log_prior) - 0.5 * (
        np.log(total) - LOG_TWO_PI
    )
    if centre_weight:
        log_constant += 0.5 * (np.log(centre_weight) - LOG_TWO_PI)
    return Pooled(
        np.broadcast_to(estimate, weight.shape), weight, baseline.mean, centre_weight, total, log_constant
    )


@dataclass(frozen=True)
class Conditional:
    """θ given each τ is Normal(mean, root · rootᵀ), with `root` upper triangular."""

    mean: Array
    root: Array
    log_marginal: Array

    @cached_property
    def variance(self) -> Array:
        return floats(np.sum(self.root**2, axis=-1))

    def project(self, rows: Array) -> tuple[Array, Array]:
        """The mean and variance of rows · θ, by τ and row. The rows may differ with τ."""
        return (rows @ self.mean[..., None])[..., 0], np.sum((rows @ self.root) ** 2, axis=-1)

    def spread(self, between: "Between", normals: Array) -> Array:
        """root · normals for each draw, with the root interpolated to that draw's τ."""
        result = np.empty_like(normals)
        for row in np.unique(between.lower):
            some = np.flatnonzero(between.lower == row)
            below, above = (normals[some] @ self.root[end].T for end in (row, between.upper[some[0]]))
            result[some] = below + between.share[some, None] * (above - below)
        return result


@dataclass(frozen=True)
class Between:
    """Points that lie a `share` of the way from one tabulated row to the next."""

    lower: Array
    upper: Array
    share: Array

    @classmethod
    def locate(cls, rows: Array, points: Array) -> "Between":
        place = np.interp(points, rows, np.arange(len(rows)))
        lower = place.astype(int)
        return cls(lower, np.minimum(lower + 1, len(rows) - 1), place - lower)

    def blend(self, table: Array) -> Array:
        """Linear interpolation down the first axis of a matrix."""
        below = table[self.lower]
        return floats(below + self.share[:, None] * (table[self.upper] - below))


def solve(
    network: Network, pooled: Pooled, powers: Array, prior: tuple[Array, Array], unmixing: Array
) -> Conditional:
    """Update normal priors, given as means and precisions, that `unmixing` makes independent. Zero is flat."""
    size, count = network.size, len(pooled.weight)
    prior_mean, prior_precision = (np.broadcast_to(part, (count, size)) for part in prior)
    blocks = [*_equations(network, pooled, powers), (unmixing, prior_mean @ unmixing.T, prior_precision)]
    columns = np.concatenate([rows for rows, _, _ in blocks]).T
    targets = np.concatenate([values for _, values, _ in blocks], axis=1)
    scales = np.sqrt(np.concatenate([weights for _, _, weights in blocks], axis=1))
    triangles = np.empty((count, size + 1, size + 1))
    step = max(ENTRIES // columns.size, 1)
    for start in range(0, count, step):
        some = slice(start, start + step)
        system = np.concatenate([columns * scales[some, None], (targets * scales)[some, None]], axis=1)
        triangles[some] = np.linalg.qr(system.transpose(0, 2, 1), mode="r")
    diagonal = np.diagonal(triangles, axis1=1, axis2=2)
    triangles = triangles * np.where(diagonal < 0, -1.0, 1.0)[..., None]
    root = np.linalg.inv(triangles[:, :size, :size])
    constant = pooled.log_constant @ powers - powers[network.within.study].sum() * LOG_TWO_PI / 2
    constant += np.log(np.where(prior_precision > 0, prior_precision, 2 * np.pi)).sum(axis=1) / 2
    constant += np.log(np.diag(unmixing)).sum()
    log_marginal = constant - diagonal[:, size] ** 2 / 2 - np.log(np.abs(diagonal[:, :size])).sum(axis=1)
    return Conditional((root @ triangles[:, :size, size:])[..., 0], root, log_marginal)


def _equations(network: Network, pooled: Pooled, powers: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Blocks of the least-squares problem: rows of the design, with their values and weights by τ."""
    arms, (earlier, later), within = network.arms, network.arms.pairs, network.within
    share = pooled.weight * (powers / pooled.total)[:, arms.study]
    gaps = pooled.estimate[:, later] - pooled.estimate[:, earlier]
    yield network.contrasts, gaps, share[:, earlier] * pooled.weight[:, later]
    if pooled.centre_weight:
        centred = network.design - arms.centres(network.design)[arms.study]
        yield centred, pooled.estimate - pooled.centre, share * pooled.centre_weight
    each = np.ones((len(share), 1))
    yield within.rows, each * within.values, each * powers[within.study]


def arm_levels(network: Network, pooled: Pooled) -> tuple[Array, Array]:
    """The mean of each arm's m + design · θ given θ and τ, as a constant and a row to multiply θ by."""
    arms, design = network.arms, network.design
    share, centre_share = pooled.weight / pooled.total[:, arms.study], pooled.centre_weight / pooled.total
    constant = arms.total(share * pooled.estimate) + centre_share * pooled.centre
    rows = arms.total(share[..., None] * design, axis=1) + centre_share[..., None] * arms.centres(design)
    return constant[:, arms.study], design - rows[:, arms.study]
