"""Choose the method for a fit, and keep the work that refits can share."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import cast

import numpy as np

from counterprior.inference.importance import Weighted
from counterprior.models.network.gaussian import pool, solve
from counterprior.models.network.heterogeneity import tabulate
from counterprior.models.network.identification import finite_moments
from counterprior.models.network.outcomes import Counts, Means, Outcome
from counterprior.models.network.posteriors import ExactPosterior, NetworkPosterior, SampledPosterior, Setting
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.sampling import Proposed, Sampler
from counterprior.models.network.structure import Arms
from counterprior.models.network.studies import CountStudies, NormalStudies, Studies
from counterprior.numerics.arrays import Array, floats


def studies_of(outcome: Outcome, arms: Arms) -> Studies:
    if isinstance(outcome, Counts):
        return CountStudies(outcome, arms)
    return NormalStudies(Means(outcome.estimate, outcome.variance), arms)


class Engine:
    """Computes a network's posteriors, with `extra_dimensions` normals for the random effects of a new study.

    A sampled fit answers for τ and for the `monitored` functions of θ: by default, θ and some of the studies'
    contrasts.
    """

    def __init__(
        self, network: Network, studies: Studies, extra_dimensions: int, monitored: Array | None = None
    ) -> None:
        self.network, self.studies, self.extra_dimensions = network, studies, extra_dimensions
        if monitored is None:
            contrasts = np.unique(network.contrasts[np.count_nonzero(network.contrasts, axis=1) > 1], axis=0)
            monitored = np.concatenate([np.eye(network.size), contrasts[:: len(contrasts) // 40 + 1]])
        self._sampler = Sampler(network, studies, extra_dimensions, monitored)
        self._likelihood_of_tau = lru_cache(maxsize=32)(partial(_likelihood_of_tau, network))

    def __reduce__(self) -> tuple[type["Engine"], tuple[Network, Studies, int, Array]]:
        return Engine, (self.network, self.studies, self.extra_dimensions, self._sampler.monitored)

    def is_exact(self, assumed: Assumptions) -> bool:
        return isinstance(self.network.outcome, Means) and not assumed.shaped

    def posterior(self, assumed: Assumptions, near: NetworkPosterior | None = None) -> NetworkPosterior:
        """The posterior under `assumed`. If it must be sampled, the draws of `near` may be reweighted."""
        outcome = self.network.outcome
        if isinstance(outcome, Means) and self.is_exact(assumed):
            of_tau = self._likelihood_of_tau(replace(assumed, tau=None)) if assumed.tau else None
            return ExactPosterior(self._setting(assumed), outcome, of_tau)
        if not isinstance(near, SampledPosterior):
            return SampledPosterior(self._setting(assumed), self._sampler.posterior(assumed))
        return SampledPosterior(self._setting(assumed), self._sampler.near(assumed, near.found))

    def scaled(
        self, assumed: Assumptions, plain: Assumptions, near: NetworkPosterior | None = None
    ) -> NetworkPosterior:
        """The posterior after a gentle change of the powers in `plain`, on the same draws if it has any."""
        if self.is_exact(assumed):
            return self.posterior(assumed)
        same = isinstance(near, SampledPosterior) and near.assumed == plain
        known = cast(SampledPosterior, near).found if same else self._sampler.posterior(plain)
        return SampledPosterior(self._setting(assumed), self._sampler.scaled(assumed, plain, known))

    def without_each(self, full: Assumptions) -> Callable[[int], Weighted[Proposed] | None]:
        """From a study to the full fit's draws weighted to leave it out, if that is good to about 0.03 SD."""
        return self._sampler.without_each(full)

    def enlarged(self, assumed: Assumptions, draws: int) -> NetworkPosterior:
        """A posterior that can give so many draws with few repeats."""
        if self.is_exact(assumed):
            return self.posterior(assumed)
        return SampledPosterior(self._setting(assumed), self._sampler.enlarged(assumed, 2 * draws))

    def _setting(self, assumed: Assumptions) -> Setting:
        return Setting(
            self.network, self.studies, self.extra_dimensions, assumed, finite_moments(self.network, assumed)
        )


def _likelihood_of_tau(network: Network, assumed: Assumptions) -> Callable[[Array], Array]:
    powers = floats(assumed.powers)
    means = Means(network.outcome.estimate, network.outcome.variance)

    def log_marginal(tau: Array) -> Array:
        pooled = pool(network.arms, means, tau, assumed.baseline)
        return solve(network, pooled, powers, assumed.normal, assumed.unmixing).log_marginal

    return tabulate(log_marginal, network.unit)
