"""Normal likelihoods in which each arm has its own SD, with or without a random effect for each cluster."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from counterprior.errors import InputError
from counterprior.models.arms.likelihoods import ExactLikelihood, Surface, require_clusters
from counterprior.models.arms.observations import Observations, Outcome, Rows
from counterprior.numerics.arrays import Array, floats


@dataclass(frozen=True)
class SeparateSdsLikelihood(ExactLikelihood):
    """y ~ Normal(θ, σⱼ). Each arm's σⱼ is integrated out, under a prior worth one patient: σⱼ² ~ sⱼ²/χ²₁.

    With correlation ρ inside clusters of sizes nₖ, means ȳₖ and sum of squares W within them,

        L ∝ (1 − ρ)^(−(N − K)/2) ∏ (1 − ρ + nₖρ)^(−1/2) (s² + Q)^(−(N + 1)/2),
        Q = W/(1 − ρ) + Σ (ȳₖ − θ)²/(ρ + (1 − ρ)/nₖ).
    """

    outcomes = ("continuous",)

    def require_suitable(self, data: Observations) -> None:
        data.require_spread()

    def surface(self, data: Observations, rows: Rows) -> Surface:
        sizes, means, within = rows.cells()
        total, centre = sizes.sum(), data.averages[rows.arm[0]]
        anchor = data.sds[rows.arm[0]] ** 2
        # Clusters of one size have one weight, so three sums stand for all of them.
        distinct, group = np.unique(sizes, return_inverse=True)
        moments = [np.bincount(group, (means - centre) ** order) for order in range(3)]
        constant = gammaln((total + 1) / 2) - (total + 1) / 2 * math.log(math.pi) + math.log(anchor) / 2

        def log_likelihood(theta: Array, correlation: Array) -> Array:
            rho = np.minimum(correlation, 1 - 1e-14)[:, None]
            inflation = 1 - rho + distinct * rho
            weight, first, second = ((distinct / inflation) @ moment[:, None] for moment in moments)
            gap = theta - centre
            squares = within / (1 - rho) + second - 2 * first * gap + weight * gap**2
            log_determinant = (total - sizes.size) * np.log1p(-rho) + np.log(inflation) @ moments[0][:, None]
            return floats(constant - log_determinant / 2 - (total + 1) / 2 * np.log(anchor + squares))

        return log_likelihood

    def centre_and_variance(self, data: Observations, theta: Array, nuisance: Array) -> tuple[Array, Array]:
        rows = data.rows
        return theta, data.sds[rows.arm] ** 2 * (nuisance + (1 - nuisance) / rows.size)

    def score(self, data: Observations, theta: Array, nuisance: Array) -> Array:
        rows = data.rows
        _, unit = np.unique(rows.unit, return_inverse=True)
        inflation = 1 + (np.bincount(unit, rows.size)[unit] - 1) * nuisance
        return floats(rows.size * (rows.y - theta) / (data.sds[rows.arm] ** 2 * inflation))

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        rows, sets = data.rows, theta.shape[:-1]
        degrees = np.maximum(np.bincount(rows.arm, rows.size, len(data.arms)), 1)
        sigma = data.sds * np.sqrt(degrees / rng.chisquare(degrees, (*sets, degrees.size)))
        noise = np.sqrt((1 - nuisance) / rows.size) * rng.standard_normal(theta.shape)
        if nuisance.any():
            units, unit = np.unique(rows.unit, return_inverse=True)
            noise += np.sqrt(nuisance) * rng.standard_normal((*sets, units.size))[..., unit]
        return floats(theta + sigma[..., rows.arm] * noise)


@dataclass(frozen=True)
class RandomClustersLikelihood(SeparateSdsLikelihood):
    """y = θ + u + e, where u is the cluster's normal effect and holds a share ρ of its arm's variance σⱼ²."""

    def nuisance(self, outcome: Outcome) -> str:
        return "rho"

    def require_suitable(self, data: Observations) -> None:
        super().require_suitable(data)
        require_clusters(data, "random_clusters")
        if data.repeats_in_clusters:
            raise InputError(
                "the outcome is the same for every patient in a cluster, so it was measured on the cluster. "
                "Give one row for each cluster."
            )
