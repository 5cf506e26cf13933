"""Do the parts of a network agree? Variants of its design matrix, fitted on the same study likelihoods.

Node-splitting and unrelated mean effects follow Dias et al., NICE DSU TSD 4.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import compress

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, Flat, Normal, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.importance import Weighted
from counterprior.models.base import Priors
from counterprior.models.network.engine import Engine, studies_of
from counterprior.models.network.fit import Deviance, deviance_of
from counterprior.models.network.identification import Identification
from counterprior.models.network.joint import Joint
from counterprior.models.network.model import NetworkModel
from counterprior.models.network.outcomes import Counts
from counterprior.models.network.posteriors import NetworkPosterior
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.sampling import Proposed
from counterprior.models.network.structure import Arms
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol_normal

# Up to this many studies, normal data are refitted exactly rather than reweighted.
_EXACT_REFITS = 60
_OWN_DRAWS = 8192
_OWN_SCORES = -4.5 * np.cos(np.linspace(0, np.pi, 13))  # Chebyshev points


@dataclass(frozen=True)
class Split:
    """A node split. `estimates` is the batch: direct, indirect, their difference, and then τ if there is one."""

    estimates: Distribution
    p_value: float
    accuracy: Accuracy


def splittable(model: NetworkModel) -> list[tuple[int, int]]:
    """The (treatment, comparator) that have direct evidence, and other studies that also estimate them."""
    has, order = model.trials.membership, model.design.ranked
    found = []
    for place, comparator in enumerate(order):
        for treatment in order[place + 1 :]:
            both = has[:, treatment] & has[:, comparator]
            row = model.design.effects[treatment] - model.design.effects[comparator]
            if both.any() and row.any() and Identification(model.network, ~both).spanned(row):
                found.append((treatment, comparator))
    return found


def node_split(model: NetworkModel, priors: Priors, treatment: int, comparator: int) -> Split:
    """In studies of both, their contrast gets a parameter of its own. Other arms keep the network's."""
    trials, network, design = model.trials, model.network, model.design
    both = trials.membership[:, treatment] & trials.membership[:, comparator]
    moved = both[trials.study] & (trials.treatment == treatment)
    indirect = design.effects[treatment] - design.effects[comparator]
    matrix = np.column_stack([network.design - np.outer(moved, indirect), moved])
    assumed = model.assume(priors)
    assumed = replace(assumed, effects=(*assumed.effects, _centred(model, assumed)))
    within = replace(network.within, rows=np.pad(network.within.rows, ((0, 0), (0, 1))))
    variant = Network(network.outcome, network.arms, matrix, within)
    direct, tau = np.eye(variant.size + 1)[-2:]
    indirect = np.append(indirect, [0, 0])
    rows = np.array([direct, indirect, direct - indirect])
    posterior = _fit(model, variant, assumed, [*design.parameters, "the direct effect"], rows[:, :-1])
    estimates = posterior.linear(np.vstack([rows, tau]) if network.arms.random else rows)
    below = float(estimates.cdf(0.0)[2])
    return Split(estimates, 2 * min(below, 1 - below), posterior.accuracy)


@dataclass(frozen=True)
class Unrelated:
    """Unrelated mean effects. `estimates` is the batch of the (treatment, comparator) `pairs`, then any τ."""

    pairs: list[tuple[int, int]]
    estimates: Distribution
    deviance: Deviance
    accuracy: Accuracy


def unrelated_means(model: NetworkModel, priors: Priors, *, correlated: bool = True) -> Unrelated:
    """Each comparison with a study's baseline arm gets its own parameter, so no loop has to add up.

    The baseline arm is the first row under `baseline_on = "first"`, and otherwise the most studied
    treatment. TSD 4 also drops the correlation within multi-arm studies, as `correlated=False` does.
    """
    trials, network, arms = model.trials, model.network, model.network.arms
    rank = np.argsort(model.design.ranked)[trials.treatment]
    base = (
        arms.first
        if model.design.specification.baseline_on == "first"
        else np.lexsort((rank, arms.study))[arms.first]
    )
    pairs: dict[tuple[int, int], Array] = {}
    for arm, pair in enumerate(
        zip(trials.treatment.tolist(), trials.treatment[base[arms.study]].tolist(), strict=True)
    ):
        if pair[0] != pair[1]:
            key, sign = (pair[::-1], -1) if pair[::-1] in pairs else (pair, 1)
            pairs.setdefault(key, np.zeros(len(rank)))[arm] = sign
    basic, assumed = len(model.design.basic), model.assume(priors)
    matrix = np.column_stack([*pairs.values(), network.design[:, basic:]])
    within = replace(network.within, rows=np.pad(network.within.rows[:, basic:], ((0, 0), (len(pairs), 0))))
    if arms.random and not correlated:
        arms = Arms(arms.study, floats(np.arange(len(rank)) != base[arms.study]))
    variant = Network(network.outcome, arms, matrix, within)
    effects = (_centred(model, assumed),) * len(pairs) + assumed.effects[basic:]
    assumed = replace(assumed, effects=effects, exchangeable=())
    names = [model.design.name("effect", *pair) for pair in pairs]
    posterior = _fit(model, variant, assumed, [*names, *model.design.parameters[basic:]])
    rows = np.eye(variant.size + 1)[[*range(len(pairs)), -1] if arms.random else slice(len(pairs))]
    return Unrelated(
        list(pairs), posterior.linear(rows), deviance_of(posterior, trials.as_contrasts), posterior.accuracy
    )


@dataclass(frozen=True)
class Prediction:
    """One contrast of a study against what the other studies predict for it.

    `observed` is its large-sample estimate, and `predicted` the true effect expected in such a study.
    """

    name: str
    observed: float
    predicted: Distribution
    p_value: float
    accuracy: Accuracy


class LeaveOneOut:
    """Each study against the rest. The p-value is twice the smaller tail of its own estimate less its prediction.

    For counts the study's own estimate is the posterior of its arms alone, under Jeffreys' priors, so no
    cell needs a correction. Contrasts that the other studies cannot estimate are left out.
    """

    def __init__(self, model: NetworkModel, priors: Priors) -> None:
        self.model, self.network, self.full = model, model.network, model.assume(priors)
        self._contrasts: dict[int, dict[str, tuple[int, int]]] = {}
        for name, arms in model.design.study_effects.items():
            self._contrasts.setdefault(int(self.network.arms.study[arms[0]]), {})[name] = arms
        self._exact = model.engine.is_exact(self.full) and len(model.trials.studies) <= _EXACT_REFITS
        self._predicted = lru_cache(maxsize=8)(partial(_predicted, self.network.arms.random))
        self._proper = all(prior.proper for prior in (*self.full.effects, self.full.tau) if prior)

    def predictions(self, study: int) -> list[Prediction]:
        network, outcome, contrasts = self.network, self.network.outcome, self._contrasts.get(study, {})
        pairs = np.array(list(contrasts.values()), dtype=int).reshape(-1, 2)
        rows = floats(network.design[pairs[:, 1]] - network.design[pairs[:, 0]])
        identification = self.model.identification.without(study)
        if not (known := identification.spanned(rows)).any():
            raise NotAvailable("No other study informs its comparisons.")
        joint, weights, accuracy = self._posterior(study, identification, rows[known])
        found = []
        for name, row, arms in compress(zip(contrasts, rows, pairs, strict=True), known):
            order, predicted = self._predicted(joint, row.tobytes())
            observed, ordered = float(np.diff(outcome.estimate[arms])[0]), weights[order]
            if isinstance(outcome, Counts):
                own = _own_estimates(outcome.take(arms))
                below = ordered @ np.searchsorted(own, predicted.values) / len(own)
            else:
                sd = np.sqrt(outcome.variance[arms].sum() + joint.tau**2)
                below = weights @ ndtr((np.dot(joint.theta, row) - observed) / sd)
            p_value = 2 * min(float(below), max(1 - float(below), 0))
            found.append(Prediction(name, observed, predicted.reweighted(ordered), p_value, accuracy))
        return found

    def _posterior(self, study: int, left: Identification, rows: Array) -> tuple[Joint, Array, Accuracy]:
        model, network = self.model, self.network
        if not self._proper:
            model.require_proper(self._without(study), network, model.design.parameters)
        # Without the study an effect may run far beyond the draws of the full fit.
        if (
            not self._exact
            and left.loose <= model.identification.loose
            and (found := self._reweighted(study))
        ):
            return found.sample.draws.joint, found.weights, found.accuracy
        posterior = Engine(network, model.engine.studies, 1, rows).posterior(self._without(study))
        return *posterior.weighted, posterior.accuracy

    @cached_property
    def _reweighted(self) -> Callable[[int], Weighted[Proposed] | None]:
        return self.model.engine.without_each(self.full)

    def _without(self, study: int) -> Assumptions:
        powers = self.full.powers
        return replace(self.full, powers=(*powers[:study], 0.0, *powers[study + 1 :]))


def _predicted(random: bool, joint: Joint, row: bytes) -> tuple[Array, WeightedDraws]:
    """The order of the draws of a contrast in a new study, and those draws in that order."""
    values = np.dot(joint.theta, np.frombuffer(row)) + (joint.extra[:, 0] * joint.tau if random else 0)
    order = np.argsort(values)
    return order, WeightedDraws(values[order])


def _own_estimates(two_arms: Counts) -> Array:
    """Ascending draws of the later arm's η less the earlier's, from their data alone."""
    return np.sort(_between_scores() @ (two_arms.alone(_OWN_SCORES[:, None]) * [-1, 1]).T.ravel())


@cache
def _between_scores() -> Array:
    """The matrix that interpolates two arms' quantiles at `_OWN_SCORES` to pairs of Sobol normals."""
    normals = sobol_normal(_OWN_DRAWS, 2, np.random.default_rng(0))
    at_draws = np.vander(np.clip(normals, _OWN_SCORES[0], _OWN_SCORES[-1]).ravel(), len(_OWN_SCORES))
    return floats(at_draws @ np.linalg.inv(np.vander(_OWN_SCORES))).reshape(_OWN_DRAWS, -1)


def _fit(
    model: NetworkModel,
    variant: Network,
    assumed: Assumptions,
    names: list[str],
    monitored: Array | None = None,
) -> NetworkPosterior:
    model.require_proper(assumed, variant, names)
    same = variant.arms is model.network.arms
    studies = model.engine.studies if same else studies_of(variant.outcome, variant.arms)
    return Engine(variant, studies, 0, monitored).posterior(assumed)


def _centred(model: NetworkModel, assumed: Assumptions) -> Distribution:
    """A prior for a comparison's own parameter: as wide as the widest on an effect, and favouring neither side."""
    effects = set(assumed.effects[: len(model.design.basic)])
    if not all(prior.proper for prior in effects):
        return Flat()
    return Normal(0, max(float(np.abs(prior.quantiles(ndtr([-2, 2]))).max()) / 2 for prior in effects))
