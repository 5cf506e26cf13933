"""The normal model given τ, for many values of τ at once.

Integrating out a study's baseline leaves the sum over its pairs of arms of
w[a] w[b] / Σw · (y[b] − y[a] − (design[b] − design[a]) · θ)², with w = 1 / (variance + spread · τ²).
That is a least-squares problem.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from counterprior.inference.gaussian import LOG_TWO_PI, Conditional, solve_blocks
from counterprior.models.network.outcomes import Means
from counterprior.models.network.problem import Network
from counterprior.models.network.structure import Arms, Baseline, on_first_arms
from counterprior.numerics.arrays import Array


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


def solve(
    network: Network, pooled: Pooled, powers: Array, prior: tuple[Array, Array], unmixing: Array
) -> Conditional:
    """Update normal priors, given as means and precisions, that `unmixing` makes independent. Zero is flat."""
    size, count = network.size, len(pooled.weight)
    prior_mean, prior_precision = (np.broadcast_to(part, (count, size)) for part in prior)
    blocks = [*_equations(network, pooled, powers), (unmixing, prior_mean @ unmixing.T, prior_precision)]
    constant = pooled.log_constant @ powers - powers[network.within.study].sum() * LOG_TWO_PI / 2
    constant += np.log(np.where(prior_precision > 0, prior_precision, 2 * np.pi)).sum(axis=1) / 2
    constant += np.log(np.diag(unmixing)).sum()
    return solve_blocks(blocks, constant)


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
    rows = arms.total(share[..., None] * design, axis=1)
    if pooled.centre_weight:
        rows += centre_share[..., None] * arms.centres(design)
    rows = rows.take(arms.study, 1)
    return constant[:, arms.study], np.subtract(design, rows, out=rows)
