"""A network's posterior of (θ, τ) as a target for importance sampling, with draws that refits share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from weakref import proxy

import numpy as np

from counterprior.distributions import Uniform
from counterprior.errors import NotAvailable
from counterprior.inference.importance import (
    Proposal,
    Target,
    Weighted,
    enlarge,
    importance_sample,
    reweight,
    reweight_roughly,
)
from counterprior.models.network.arm_draws import ArmDraws
from counterprior.models.network.identification import finite_moments
from counterprior.models.network.joint import Joint
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.proposal import LARGEST_TAU, NetworkProposal, propose, serves
from counterprior.models.network.structure import Baseline
from counterprior.models.network.studies import Studies
from counterprior.numerics.arrays import Array, floats

WIDEST_BASELINE = 2000.0  # the largest SD whose tails the tables of study likelihoods follow
_BROAD = 50  # times the largest contrast in any study
_KEPT = 0.5  # the share of their effective size that draws must keep under other priors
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
    """Joint draws from a `proposal`, with the work on them that no prior on θ or τ can change."""

    joint: Joint
    proposal: NetworkProposal
    # By study and draw, under each baseline prior met so far; and their sum over the studies that count.
    log_likelihoods: dict[Baseline, Array] = field(default_factory=dict)
    totals: dict[tuple[Baseline, bytes], Array] = field(default_factory=dict)
    arms: dict[Baseline, list[ArmDraws]] = field(default_factory=dict)


class Sampler:
    """Samples a network, measuring the error on τ and on `monitored` · θ."""

    def __init__(self, network: Network, studies: Studies, extra_dimensions: int, monitored: Array) -> None:
        self.network, self.studies = network, studies
        self.extra_dimensions, self.monitored = extra_dimensions, monitored
        # A proxy, so that the draws are freed with the sampler and do not wait for the cycle collector.
        self._sampled = lru_cache(maxsize=4)(partial(Sampler._sample, proxy(self)))

    def posterior(self, assumed: Assumptions) -> Weighted[Proposed]:
        return self._sampled(assumed)

    def scaled(
        self, assumed: Assumptions, plain: Assumptions, known: Weighted[Proposed]
    ) -> Weighted[Proposed]:
        """Reweight the draws `known` under `plain` for slightly other powers, or failing that make new ones."""
        return reweight(known, self._target(assumed, plain)) or self._sample(assumed, plain)

    def near(self, assumed: Assumptions, known: Weighted[Proposed]) -> Weighted[Proposed]:
        """Draws for other priors: those `known`, or else those of a very broad prior on τ, or else new ones."""
        if found := self._reweighted(known, assumed):
            return found
        origin = known.sample.draws.proposal.assumed
        if origin.tau and serves(self.network, origin, assumed) and origin.tau != self._broad_tau:
            with suppress(NotAvailable):
                found = self._reweighted(self._sampled(replace(origin, tau=self._broad_tau)), assumed)
        return found or self._sample(assumed)

    def _reweighted(self, known: Weighted[Proposed], assumed: Assumptions) -> Weighted[Proposed] | None:
        """The same draws, if they meet the aim that new ones would."""
        if not (known.accuracy.reliable and known.sample.draws.proposal.reaches(assumed)):
            return None
        found = reweight(known, self._target(assumed, assumed))
        enough = found and found.shortfall <= 1 and found.effective_size > _KEPT * known.effective_size
        return found if enough else None

    @cached_property
    def _broad_tau(self) -> Uniform:
        outcome, (earlier, later) = self.network.outcome, self.network.arms.pairs
        largest = np.abs(outcome.estimate[later] - outcome.estimate[earlier]).max()
        return Uniform(0, _BROAD * max(largest, self.network.unit))

    def without_each(self, full: Assumptions) -> Callable[[int], Weighted[Proposed] | None]:
        known, target = self._sampled(full), self._target(full, full)
        draws = known.sample.draws
        log_density, by_study = target.log_density(draws), self._by_study(draws, full.baseline)

        def without(study: int) -> Weighted[Proposed] | None:
            rest = log_density - full.powers[study] * by_study[study]
            return reweight_roughly(known, replace(target, log_density=lambda _: rest))

        return without

    def enlarged(self, assumed: Assumptions, effective: int) -> Weighted[Proposed]:
        return enlarge(self._sampled(assumed), self._target(assumed, assumed), effective)

    def _sample(self, assumed: Assumptions, nearby: Assumptions | None = None) -> Weighted[Proposed]:
        own = propose(self.network, assumed)

        def transform(points: Array, extra: Array) -> tuple[Proposed, Array]:
            theta, tau, log_jacobian = own.draw(points)
            return Proposed(Joint(theta, tau, extra), own), log_jacobian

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
        powers = floats(assumed.powers)
        largest = powers.max() or 1.0
        if (key := (assumed.baseline, (powers / largest).tobytes())) not in draws.totals:
            by_study = self._by_study(draws, assumed.baseline)
            draws.totals[key] = np.einsum("s,sd->d", powers / largest, by_study)
        return floats(largest * draws.totals[key] + assumed.log_prior(draws.joint.theta, draws.joint.tau))

    def _by_study(self, draws: Proposed, baseline: Baseline) -> Array:
        network, joint, known = self.network, draws.joint, draws.log_likelihoods
        if baseline not in known:
            by_study = self.studies.log_likelihood(joint.theta, network.design, joint.tau, baseline)
            if len(network.within.values):
                by_study += network.within.log_likelihood(joint.theta, len(by_study)).T
            if len(known) > 2:
                known.popitem()
            known[baseline] = by_study
        return known[baseline]

    def _monitored_values(self, assumed: Assumptions, infinite: Array, draws: Proposed) -> Array:
        """The monitored quantities, on an asinh scale if they involve an entry of (θ, τ) whose SD is `infinite`."""
        count, heavy = len(self.monitored), np.abs(self.monitored) @ infinite[:-1] > 0
        values = np.empty((count + (assumed.tau is not None), len(draws.joint.tau)))
        np.matmul(self.monitored, draws.joint.theta.T, out=values[:count])
        values[count:], heavy = draws.joint.tau, np.append(heavy, infinite[-1])[: len(values)]
        values[heavy] = np.arcsinh(values[heavy] / self.network.unit)
        return floats(values)

    def _outruns_tables(self, baseline: Baseline, draws: Proposed, weights: Array) -> str | None:
        if not (WIDEST_BASELINE**2 < baseline.variance < np.inf and self.network.outcome.open_side.any()):
            return None
        farthest = np.abs(draws.joint.theta @ self.network.contrasts.T).max(axis=1)
        return _OUTRUN if weights @ (farthest > 2 * WIDEST_BASELINE) > 0.01 else None
