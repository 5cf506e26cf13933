"""Arms compared within clusters that hold several of them: sites, matched pairs, or patients who cross over."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import chdtrc

from counterprior.errors import InputError
from counterprior.likelihoods import binomial, poisson
from counterprior.models.arms.likelihoods import ArmLikelihood, Surface
from counterprior.models.arms.observations import Observations, Outcome, Rows
from counterprior.numerics.arrays import Array, floats

_SWEEPS = 50


@dataclass(frozen=True)
class Contrasts:
    """Each arm's mean over the trial's clusters, and variances that add up to that of any difference.

    `misfit` is the weighted sum of squares that is left, and `log_likelihood` the restricted likelihood of ρ.
    """

    means: Array
    variances: Array
    misfit: float
    log_likelihood: float


class SiteTable:
    """The mean of each arm in each cluster, under ȳₖⱼ = θⱼ + uₖ + error, by generalised least squares.

    uₖ is the cluster's random effect. The error has variance sⱼ² (ρ + (1 − ρ)/nₖⱼ), so ρ lets the arms'
    differences vary between clusters. Arms with no rows are left out: `places` gives each arm's column.
    """

    def __init__(self, data: Observations) -> None:
        rows, self.outcome = data.rows, data.outcome
        present, arm = np.unique(rows.arm, return_inverse=True)
        clusters, cluster = np.unique(rows.unit // len(data.arms), return_inverse=True)
        self.places = {int(each): place for place, each in enumerate(present)}
        shape, cell = (clusters.size, present.size), cluster * present.size + arm

        def summed(values: Array) -> Array:
            return floats(np.bincount(cell, values, shape[0] * shape[1]).reshape(shape))

        values = rows.y if data.outcome == "continuous" else rows.y / rows.size
        sizes = summed(rows.size)
        self.means = summed(rows.size * values) / np.where(sizes > 0, sizes, 1)
        totals, averages = sizes.sum(axis=0), data.averages[present]
        # An exposure counts for the events that it expects, so that its unit does not matter.
        self.per_size = (rows.y.sum() + 0.5) / rows.size.sum() if data.outcome == "count" else 1.0
        self.sizes = sizes * self.per_size
        effects, levels = _additive(self.means, sizes, averages)
        self.between = float(np.mean(effects**2))
        inside = rows.squares if data.outcome == "continuous" else rows.y * (1 - values)
        left = np.bincount(arm, inside + rows.size * (values - levels[arm] - effects[cluster]) ** 2)
        self.degrees = np.maximum(
            totals - 1 - (sizes / sizes.sum(axis=1)[:, None]).sum(axis=0) + totals / totals.sum(), 1
        )
        if data.outcome == "continuous":
            self.unit_variances = np.maximum(left / self.degrees, 1e-6 * data.pooled_sd**2)
            self.variances = self.unit_variances
        elif data.outcome == "binary":
            risks = (averages * totals + 0.5) / (totals + 1)
            self.unit_variances = risks * (1 - risks)
            # Clusters that differ in risk leave less variance within them.
            kept = (left.sum() + 1) / ((averages * (1 - averages)) @ self.degrees + 1)
            self.variances = self.unit_variances * min(kept, 1)
        else:
            self.unit_variances = averages + 0.5 / totals
            self.variances = self.unit_variances * self.per_size
            replicates = len(rows) - np.count_nonzero(sizes)
            if replicates and rows.y.max() > 1:
                # Patients who differ in rate vary by more than a Poisson count does.
                expected = rows.size * self.means[cluster, arm]
                self.variances *= max(np.sum((rows.y - expected) ** 2 / (expected + 1e-300)) / replicates, 1)
        self._known: dict[float, Contrasts] = {}

    def at(self, rho: float) -> Contrasts:
        if rho not in self._known:
            self._known[rho] = self._solve(rho)
        return self._known[rho]

    @cached_property
    def interaction_p(self) -> float:
        """The chance of so much misfit if the arms differed alike in every cluster."""
        degrees = np.count_nonzero(self.sizes) - sum(self.sizes.shape) + 1
        return float(chdtrc(max(degrees, 1), self.at(0.0).misfit - self._cluster_misfit))

    @property
    def _cluster_misfit(self) -> float:
        """The part of the misfit that the clusters' own effects make."""
        weights = self.sizes / self.variances
        totals = weights.sum(axis=1)
        gaps = (weights * (self.means - self.at(0.0).means)).sum(axis=1) / totals
        return float(np.sum(gaps**2 / (self._tau_squared + 1 / totals)))

    @cached_property
    def _tau_squared(self) -> float:
        return max(self.between, float(np.mean(1 / (self.sizes / self.variances).sum(axis=1))))

    def _solve(self, rho: float) -> Contrasts:
        weights = self.sizes / (self.variances * (1 - rho + rho * self.sizes) + 1e-300)
        totals = weights.sum(axis=1) + 1 / self._tau_squared
        centre = np.average(self.means, weights=self.sizes)
        gaps = self.means - centre
        pulled = (weights * gaps).sum(axis=1) / totals
        information = np.diag(weights.sum(axis=0)) - weights.T @ (weights / totals[:, None])
        score = (weights * gaps).sum(axis=0) - pulled @ weights
        covariance = np.linalg.inv(information)
        means = covariance @ score
        misfit = np.sum(weights * gaps**2) - totals @ pulled**2 - score @ means
        log_determinant = (
            np.log(totals).sum() - np.log(weights[self.sizes > 0]).sum() + np.linalg.slogdet(information)[1]
        )
        variances = _own_variances(covariance, 1 / weights.sum(axis=0))
        return Contrasts(centre + means, variances, misfit, -(misfit + log_determinant) / 2)


_TABLES: WeakKeyDictionary[Observations, SiteTable] = WeakKeyDictionary()


def site_table(data: Observations) -> SiteTable:
    """The table of these data, made once, since every arm and refit reads it."""
    if data not in _TABLES:
        _TABLES[data] = SiteTable(data)
    return _TABLES[data]


@dataclass(frozen=True)
class SharedClustersLikelihood(ArmLikelihood):
    """An approximation: each arm's estimate from a `SiteTable` has a t, binomial or Poisson likelihood.

    Events count at the effective size that gives the estimate's variance.
    """

    outcomes = ("continuous", "binary", "count")
    exact = False
    separable = False

    def nuisance(self, outcome: Outcome) -> str:
        return "rho"

    def require_suitable(self, data: Observations) -> None:
        if not data.share_in_shared_clusters:
            raise InputError(
                'shared_clusters needs a "cluster" column in which some clusters hold several arms.'
            )
        if data.outcome == "continuous":
            data.require_spread()

    def surface(self, data: Observations, rows: Rows) -> Surface:
        table = site_table(data)
        place = table.places[int(rows.arm[0])]

        def log_likelihood(theta: Array, rho: Array) -> Array:
            found = [table.at(each) for each in np.minimum(rho, 1 - 1e-12).tolist()]
            mean, variance, share = floats(
                [(each.means[place], each.variances[place], each.log_likelihood) for each in found]
            ).T[..., None]
            share = (share - table.at(0.0).log_likelihood) / len(table.places)
            if data.outcome == "continuous":
                degrees = table.degrees[place]
                kernel = (degrees + 1) / 2 * np.log1p((theta - mean) ** 2 / (degrees * variance))
                return floats(share - kernel - np.log(variance) / 2)
            size = table.unit_variances[place] / variance
            events = size * np.clip(mean, 0, 1 if data.outcome == "binary" else None)
            if data.outcome == "binary":
                return floats(share + binomial.log_density(events, theta, size) + np.log1p(size))
            return floats(share + poisson.log_density(events, theta, size) + np.log(size))

        return log_likelihood

    def score(self, data: Observations, theta: Array, nuisance: Array) -> Array:
        rows = data.modelled
        gaps = rows.size * (rows.y - theta) if data.outcome == "continuous" else rows.y - rows.size * theta
        _, cluster = np.unique(rows.unit // len(data.arms), return_inverse=True)
        within = gaps - rows.size * (np.bincount(cluster, gaps) / np.bincount(cluster, rows.size))[cluster]
        return floats(within / site_table(data).unit_variances.mean())


def _additive(means: Array, sizes: Array, levels: Array) -> tuple[Array, Array]:
    """Least-squares effects of the clusters and levels of the arms, each found in turn from the other."""
    for _ in range(_SWEEPS):
        effects = (sizes * (means - levels)).sum(axis=1) / sizes.sum(axis=1)
        effects -= np.average(effects, weights=sizes.sum(axis=1))
        levels, before = (sizes * (means - effects[:, None])).sum(axis=0) / sizes.sum(axis=0), levels
        if np.array_equal(levels, before):
            break
    return effects, levels


def _own_variances(covariance: Array, least: Array) -> Array:
    """dⱼ such that dᵢ + dⱼ is the variance of each difference: exactly for up to three arms, else by least squares.

    `least` are the variances if the clusters' effects were known.
    """
    count, diagonal = len(least), np.diag(covariance)
    pairs = diagonal[:, None] + diagonal - 2 * covariance
    if count == 2:
        return floats(pairs[0, 1] * least / least.sum())
    return floats(np.maximum((pairs.sum(axis=1) - pairs.sum() / (2 * count - 2)) / (count - 2), least / 2))
