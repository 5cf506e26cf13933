"""The joint distribution of (θ, τ), and of each arm's linear predictor: exact, sampled, or before the data.

Quantities arrive as rows (see `Joint`) or as pairs of arms: one of them, or a batch along a first axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from counterprior.distributions import Distribution, Flat, Normal, WeightedDraws, affine
from counterprior.distributions.joined import join
from counterprior.distributions.normal_mixture import NormalMixture
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.gaussian import Between
from counterprior.inference.importance import Weighted
from counterprior.inference.weights import resample
from counterprior.models.base import draws_at
from counterprior.models.network.arm_draws import ArmDraws, draw_arms, even_levels, independent_levels
from counterprior.models.network.gaussian import arm_levels, pool, solve
from counterprior.models.network.heterogeneity import short_rule, tau_posterior
from counterprior.models.network.joint import Joint, LinearDraws
from counterprior.models.network.outcomes import Means
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.sampling import Proposed
from counterprior.models.network.structure import on_first_arms
from counterprior.models.network.studies import Studies
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol

SUMMARY_DRAWS = 2**14
# The effective draws of each arm's η: so many over all arms, within these limits.
_ARM_WORK, _ARM_DRAWS = 50_000, (700, 2800)
_BALANCED = 512  # the first draws of a sample are balanced in runs of this length
_ARM_ENTRIES = 100_000  # drawn at a time
_LEAST_EFFICIENCY = 0.35
_NO_DATA = "A study's own effect is estimated only once its data are in."


@dataclass(frozen=True)
class Setting:
    """All that defines one posterior. `moments` counts the finite ones, up to two, of each entry of (θ, τ)."""

    network: Network
    studies: Studies
    extra_dimensions: int
    assumed: Assumptions
    moments: Array

    def moments_of(self, rows: Array) -> Array:
        extended = np.append(self.moments, np.full(self.extra_dimensions, self.moments[-1]))
        return np.asarray(np.where(rows != 0, extended, 2).min(axis=-1))


@dataclass(frozen=True)
class Fitted:
    """Posterior means, by arm."""

    deviance: Array
    outcome: Array


class NetworkPosterior(ABC):
    accuracy: Accuracy = Accuracy("closed form")
    log_marginal: float | None = None
    draws_made = 0

    def __init__(self, setting: Setting) -> None:
        self.setting, self.network, self.assumed = setting, setting.network, setting.assumed

    @abstractmethod
    def linear(self, rows: Array) -> Distribution: ...

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Joint:
        """Equally weighted draws."""

    @cached_property
    def weighted(self) -> tuple[Joint, Array]:
        """One fixed set of draws, and their weights."""
        return self.draw(SUMMARY_DRAWS, np.random.default_rng(0)), np.full(SUMMARY_DRAWS, 1 / SUMMARY_DRAWS)

    @abstractmethod
    def between_arms(self, earlier: Array, later: Array) -> Distribution:
        """η[later] − η[earlier]: the effect in a study itself."""

    @property
    @abstractmethod
    def fitted(self) -> Fitted: ...

    def predictors(self, joint: Joint, rng: np.random.Generator) -> Array:
        """A draw of every arm's η for each joint draw."""
        return self._draw_arms(joint, independent_levels(self.network.arms, len(joint.tau), rng)).predictors

    def _draw_arms(self, joint: Joint, levels: Array) -> ArmDraws:
        return draw_arms(self.network, self.setting.studies, self.assumed.baseline, joint, levels)

    def _with_tau(
        self, rows: Array, tau: Distribution, others: Callable[[Array], Distribution]
    ) -> Distribution:
        is_tau = rows[..., -1] != 0
        if rows.ndim == 1:
            return tau if is_tau else others(rows)
        rest = [(np.flatnonzero(~is_tau), others(rows[~is_tau]))] if not is_tau.all() else []
        return join([*rest, (np.flatnonzero(is_tau), tau)])


class ExactPosterior(NetworkPosterior):
    """Normal data under normal or flat priors: a mixture of normals over τ.

    `likelihood_of_tau` gives the log marginal likelihood at each τ; a common-effect model has none.
    """

    def __init__(
        self, setting: Setting, outcome: Means, likelihood_of_tau: Callable[[Array], Array] | None
    ) -> None:
        super().__init__(setting)
        network, assumed = self.network, self.assumed
        self._tau: Distribution = WeightedDraws(np.zeros(1))
        self._nodes, self._weights = np.zeros(1), np.ones(1)
        if likelihood_of_tau and assumed.tau:
            self._tau = tau = tau_posterior(likelihood_of_tau, assumed.tau, network.unit)
            self._nodes, self._weights = short_rule(tau, network.unit)
            self.log_marginal = float(tau.log_normaliser)
            error = max(tau.error, 1e-6)
            note = None if error < 1e-3 else "The posterior of tau has too heavy a tail to be integrated."
            self.accuracy = Accuracy("quadrature over tau", error).doubted(note)
        self._pooled = pool(network.arms, outcome, self._nodes, assumed.baseline)
        self._given = solve(network, self._pooled, floats(assumed.powers), assumed.normal, assumed.unmixing)
        if self.log_marginal is None:
            self.log_marginal = float(self._given.log_marginal[0])

    def linear(self, rows: Array) -> Distribution:
        def normal(rows: Array) -> Distribution:
            matrix, size = np.atleast_2d(rows), self.network.size
            mean, variance = self._given.project(matrix[:, :size])
            variance += np.outer(self._nodes**2, np.sum(matrix[:, size:-1] ** 2, axis=1))
            return self._mixture(mean, variance, rows.shape[:-1], self.setting.moments_of(rows))

        return self._with_tau(rows, self._tau, normal)

    def between_arms(self, earlier: Array, later: Array) -> Distribution:
        constant, rows, level, own = self._given_theta
        one, other = np.atleast_1d(earlier), np.atleast_1d(later)
        mean, variance = self._given.project(rows[:, other] - rows[:, one])
        variance += (level[:, other] - level[:, one]) ** 2 + own[:, other] + own[:, one]
        return self._mixture(
            mean + constant[:, other] - constant[:, one], variance, np.shape(earlier), floats(2)
        )

    @cached_property
    def fitted(self) -> Fitted:
        constant, rows, level, own = self._given_theta
        (mean, variance), outcome = self._given.project(rows), self.network.outcome
        deviance = outcome.deviance(mean + constant) + (variance + level**2 + own) / outcome.variance
        return Fitted(self._weights @ deviance, self._weights @ (mean + constant))

    def draw(self, n: int, rng: np.random.Generator) -> Joint:
        cube, size = sobol(n, 1 + self.network.size + self.setting.extra_dimensions, rng), self.network.size
        tau, normals = draws_at(self._tau, cube[:, 0]), ndtri(cube[:, 1:])
        between = Between.locate(self.network.position(self._nodes), self.network.position(tau))
        theta = between.blend(self._given.mean) + self._given.spread(between, normals[:, :size])
        return Joint(theta, tau, normals[:, size:])

    @cached_property
    def _given_theta(self) -> tuple[Array, Array, Array, Array]:
        """η = constant + rows · θ + level × (its study's standard normal) + Normal(0, own), by τ and arm."""
        arms, pooled = self.network.arms, self._pooled
        constant, rows = arm_levels(self.network, pooled)
        shrink = pooled.weight * arms.spread * self._nodes[:, None] ** 2
        _, variance, _ = on_first_arms(
            arms.is_first, pooled.estimate, self.network.outcome.variance, self.assumed.baseline
        )
        keep = pooled.weight * variance
        level = keep / np.sqrt(pooled.total)[:, arms.study]
        return keep * constant + shrink * pooled.estimate, keep[..., None] * rows, level, shrink * variance

    def _mixture(self, mean: Array, variance: Array, shape: tuple[int, ...], moments: Array) -> Distribution:
        means, sds = mean.reshape(-1, *shape), np.sqrt(np.maximum(variance, 1e-300)).reshape(-1, *shape)
        return (
            Normal(means[0], sds[0]) if len(means) == 1 else NormalMixture(self._weights, means, sds, moments)
        )


def _from_draws(setting: Setting, joint: Joint, weights: Array, rows: Array) -> Distribution:
    return LinearDraws(joint, weights, rows, setting.moments_of(rows))


class SampledPosterior(NetworkPosterior):
    def __init__(self, setting: Setting, found: Weighted[Proposed]) -> None:
        super().__init__(setting)
        self.weighted, self.draws_made = (found.sample.draws.joint, found.weights), len(found.weights)
        self.found, self.accuracy, self.log_marginal = found, found.accuracy, found.log_marginal
        self._own_arms: list[ArmDraws] = []

    def linear(self, rows: Array) -> Distribution:
        return _from_draws(self.setting, *self.weighted, rows)

    def draw(self, n: int, rng: np.random.Generator) -> Joint:
        """Systematic resampling along τ, which adds little noise."""
        return self.weighted[0].take(rng.permutation(self._resampled(n, rng)))

    def between_arms(self, earlier: Array, later: Array) -> Distribution:
        parts, weights = self._arms(int(np.clip(_ARM_WORK // len(self.network.design), *_ARM_DRAWS)))
        effects = [part.predictors[:, later] - part.predictors[:, earlier] for part in parts]
        return WeightedDraws(np.concatenate(effects), np.concatenate(weights))

    @cached_property
    def fitted(self) -> Fitted:
        parts = zip(*self._arms(_ARM_DRAWS[0]), strict=True)
        return Fitted(*np.sum([(own @ part.deviance, own @ part.outcome) for part, own in parts], axis=0))

    def _resampled(self, n: int, rng: np.random.Generator) -> Array:
        joint, weights = self.weighted
        order = np.argsort(joint.tau if self.assumed.tau else joint.theta[:, 0])
        return np.asarray(order[resample(weights[order], n, rng)])

    def _arms(self, effective: int) -> tuple[list[ArmDraws], list[Array]]:
        """About so many effective draws of the arms, in parts, and the weights of each part.

        They extend the first draws of the sample, and so serve every prior that it does. Very uneven weights
        would waste most of those, and are resampled.
        """
        (joint, weights), arms = self.weighted, self.network.arms
        if (efficiency := self.found.effective_size / len(weights)) > _LEAST_EFFICIENCY:
            parts = self.found.sample.draws.arms.setdefault(self.assumed.baseline, [])
            places = np.arange(
                min(int(np.ceil(effective / efficiency / _BALANCED)) * _BALANCED, len(weights))
            )
            weights = weights[places]
        else:
            parts, (places, weights) = self._own_arms, self._evenly
        step = max(_ARM_ENTRIES // len(arms.study), 1)
        for start in range(sum(len(part.outcome) for part in parts), len(places), step):
            some = places[start : start + step]
            part = self._draw_arms(joint.take(some), even_levels(arms, start, start + len(some)))
            # Single precision spares memory, but a mean may need every digit.
            kept = np.float64 if isinstance(self.network.outcome, Means) else np.float32
            parts.append(
                ArmDraws(part.predictors.copy(), part.deviance.astype(kept), part.outcome.astype(kept))
            )
        ends = np.cumsum([len(part.outcome) for part in parts])
        return parts, np.split(np.pad(weights / weights.sum(), (0, ends[-1] - len(places))), ends[:-1])

    @cached_property
    def _evenly(self) -> tuple[Array, Array]:
        rng, count = (
            np.random.default_rng(0),
            int(np.clip(2 * _ARM_WORK // len(self.network.design), 1024, 8192)),
        )
        return rng.permutation(self._resampled(count, rng)), np.ones(count)


class PriorOnly(NetworkPosterior):
    def linear(self, rows: Array) -> Distribution:
        return self._with_tau(rows, self.assumed.tau or WeightedDraws(np.zeros(1)), self._effects)

    def _effects(self, rows: Array) -> Distribution:
        matrix, size, assumed = np.atleast_2d(rows), self.network.size, self.assumed
        used, noisy = matrix[:, :size] != 0, matrix[:, size:-1].any(axis=1) & (assumed.tau is not None)
        improper = used[:, [not prior.proper for prior in assumed.effects]].any(axis=1)
        improper |= noisy & (assumed.tau is not None and not assumed.tau.proper)
        normal = ~improper & ~noisy & ~used[:, assumed.shaped].any(axis=1)
        single = ~improper & ~noisy & ~normal & (used.sum(axis=1) == 1)
        parts: list[tuple[Array, Distribution]] = [(np.flatnonzero(improper), Flat())]
        for place in np.flatnonzero(single):
            index = int(used[place].argmax())
            prior, factor = assumed.effects[index], float(matrix[place, index])
            parts.append((np.array([place]), prior if factor == 1 else affine(prior, 0, factor)))
        if normal.any():
            means, precisions = assumed.normal
            some = (matrix[normal] if rows.ndim > 1 else rows)[..., :size]
            sds = np.where(precisions > 0, precisions, np.inf) ** -0.5
            variance = np.sum((some * sds @ assumed.mixing) ** 2, axis=-1)
            parts.append(
                (np.flatnonzero(normal), Normal(some @ means, np.sqrt(np.maximum(variance, 1e-300))))
            )
        if (rest := ~(improper | normal | single)).any():
            some = matrix[rest] if rows.ndim > 1 else rows
            parts.append((np.flatnonzero(rest), _from_draws(self.setting, *self._proper_part, some)))
        return join(parts) if rows.ndim > 1 else next(part for places, part in parts if len(places))

    def draw(self, n: int, rng: np.random.Generator) -> Joint:
        for prior in (*self.assumed.effects, *filter(None, [self.assumed.tau])):
            prior.require_proper()
        return self._draw(n, rng)

    def between_arms(self, earlier: Array, later: Array) -> Distribution:
        raise NotAvailable(_NO_DATA)

    @property
    def fitted(self) -> Fitted:
        raise NotAvailable(_NO_DATA)

    def predictors(self, joint: Joint, rng: np.random.Generator) -> Array:
        raise NotAvailable(_NO_DATA)

    @cached_property
    def _proper_part(self) -> tuple[Joint, Array]:
        return self._draw(4096, np.random.default_rng(0)), np.ones(4096)

    def _draw(self, n: int, rng: np.random.Generator) -> Joint:
        priors = [self.assumed.tau, *self.assumed.effects]
        cube = sobol(n, len(priors) + self.setting.extra_dimensions, rng).T
        if tied := list(self.assumed.exchangeable):
            places = np.add(tied, 1)
            cube[places] = ndtr(self.assumed.mixing[np.ix_(tied, tied)] @ ndtri(cube[places]))
        values = [
            prior.quantile(p) if prior and prior.proper else 0 * p
            for prior, p in zip(priors, cube, strict=False)
        ]
        return Joint(np.transpose(values[1:]), values[0], ndtri(cube[len(priors) :]).T)
