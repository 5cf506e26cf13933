"""A network's posterior of (θ, τ) as a target for importance sampling, with draws that refits share."""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from weakref import proxy

import numpy as np

from counterprior.inference.importance import (
    Proposal,
    Target,
    Weighted,
    enlarge,
    importance_sample,
    reweight,
    reweight_roughly,
)
from counterprior.models.network.identification import finite_moments
from counterprior.models.network.joint import Joint
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.proposal import LARGEST_TAU, propose
from counterprior.models.network.structure import Baseline
from counterprior.models.network.studies import Studies
from counterprior.numerics.arrays import Array, floats

WIDEST_BASELINE = 2000.0  # the largest SD whose tails the tables of study likelihoods follow
_ADVICE = (
    "Arms with no events can do that under priors that are very vague or heavy-tailed. Try narrower normal "
    "priors on the effects and baselines."
)
_CUT_SHORT = f"The posterior of tau reaches past {LARGEST_TAU:,.0f}. Give tau a prior with a lighter tail."
_OUTRUN = (
    "Arms with no events let an effect run further than can be computed under so vague a baseline prior. "
    f"Give baseline an SD of at most {WIDEST_BASELINE:,.0f}."
)


@dataclass(frozen=True)
class Proposed:
    """Joint draws, with each study's log likelihood at them under the baselines met so far."""

    joint: Joint
    log_likelihoods: dict[Baseline, Array] = field(default_factory=dict)


class Sampler:
    """Samples a network, measuring the error on τ and on `monitored` · θ."""

    def __init__(self, network: Network, studies: Studies, extra_dimensions: int, monitored: Array) -> None:
        self.network, self.studies = network, studies
        self.extra_dimensions, self.monitored = extra_dimensions, monitored
        # A proxy, so that the draws are freed with the sampler and do not wait for the cycle collector.
        self._sampled = lru_cache(maxsize=3)(partial(Sampler._sample, proxy(self)))

    def posterior(self, assumed: Assumptions, nearby: Assumptions) -> Weighted[Proposed]:
        """Reweight the draws made for `nearby` if they will do, and otherwise make new ones."""
        known = self._sampled(nearby)
        if assumed == nearby:
            return known
        return reweight(known, self._target(assumed, nearby)) or self._sample(assumed, nearby)

    def roughly(self, assumed: Assumptions, nearby: Assumptions) -> Weighted[Proposed] | None:
        return reweight_roughly(self._sampled(nearby), self._target(assumed, nearby))

    def enlarged(self, assumed: Assumptions, effective: int) -> Weighted[Proposed]:
        return enlarge(self._sampled(assumed), self._target(assumed, assumed), effective)

    def _sample(self, assumed: Assumptions, nearby: Assumptions | None = None) -> Weighted[Proposed]:
        own = propose(self.network, assumed)

        def transform(points: Array, extra: Array) -> tuple[Proposed, Array]:
            theta, tau, log_jacobian = own.draw(points)
            return Proposed(Joint(theta, tau, extra)), log_jacobian

        proposal = Proposal(
            transform,
            self.network.size,
            leading_dimensions=int(own.cells is not None),
            extra_dimensions=self.extra_dimensions,
            directions=own.directions,
            entries=len(self.network.design),
            doubt=_CUT_SHORT if own.cut_short else None,
        )
        return importance_sample(proposal, self._target(assumed, nearby or assumed))

    def _target(self, assumed: Assumptions, nearby: Assumptions) -> Target[Proposed]:
        return Target(
            partial(self._log_density, assumed),
            partial(self._monitored_values, assumed, finite_moments(self.network, nearby) < 2),
            _ADVICE,
            partial(self._outruns_tables, assumed.baseline),
        )

    def _log_density(self, assumed: Assumptions, draws: Proposed) -> Array:
        network, joint, known = self.network, draws.joint, draws.log_likelihoods
        if assumed.baseline not in known:
            by_study = self.studies.log_likelihood(
                joint.theta @ network.design.T, joint.tau, assumed.baseline
            )
            if len(network.within.values):
                by_study += network.within.log_likelihood(joint.theta, by_study.shape[1])
            if len(known) > 2:
                known.popitem()
            known[assumed.baseline] = by_study
        log_likelihood = known[assumed.baseline] @ floats(assumed.powers)
        return floats(log_likelihood + assumed.log_prior(joint.theta, joint.tau))

    def _monitored_values(self, assumed: Assumptions, infinite: Array, draws: Proposed) -> Array:
        """The monitored quantities, on an asinh scale if they involve an entry of (θ, τ) whose SD is `infinite`."""
        values, heavy = self.monitored @ draws.joint.theta.T, np.abs(self.monitored) @ infinite[:-1] > 0
        if assumed.tau is not None:
            values, heavy = np.concatenate([values, [draws.joint.tau]]), np.append(heavy, infinite[-1])
        values[heavy] = np.arcsinh(values[heavy] / self.network.unit)
        return floats(values)

    def _outruns_tables(self, baseline: Baseline, draws: Proposed, weights: Array) -> str | None:
        if not (WIDEST_BASELINE**2 < baseline.variance < np.inf and self.network.outcome.open_side.any()):
            return None
        farthest = np.abs(draws.joint.theta @ self.network.contrasts.T).max(axis=1)
        return _OUTRUN if weights @ (farthest > 2 * WIDEST_BASELINE) > 0.01 else None
