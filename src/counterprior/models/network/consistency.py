"""Do the parts of a network agree? Variants of its design matrix, fitted on the same study likelihoods.

Node-splitting and unrelated mean effects follow Dias et al., NICE DSU TSD 4.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, Flat, Normal, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.models.base import Priors
from counterprior.models.network.engine import Engine, studies_of
from counterprior.models.network.fit import Deviance, deviance_of
from counterprior.models.network.identification import Identification
from counterprior.models.network.model import NetworkModel
from counterprior.models.network.outcomes import Counts
from counterprior.models.network.posteriors import NetworkPosterior
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.structure import Arms
from counterprior.numerics.arrays import Array, floats

# Up to this many studies, normal data are refitted exactly rather than reweighted.
_EXACT_REFITS = 60
_OWN_DRAWS = 8192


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


def leave_out(model: NetworkModel, priors: Priors, study: int) -> list[Prediction]:
    """Twice the smaller tail of the study's own estimate less its prediction.

    For counts the study's own estimate is the posterior of its arms alone, under Jeffreys' priors, so no
    cell needs a correction. Contrasts that the other studies cannot estimate are left out.
    """
    network, outcome = model.network, model.network.outcome
    included = np.arange(len(model.trials.studies)) != study
    contrasts = {
        name: arms
        for name, arms in model.design.study_effects.items()
        if network.arms.study[arms[0]] == study
    }
    one, other = np.array(list(contrasts.values()), dtype=int).reshape(-1, 2).T
    rows = network.design[other] - network.design[one]
    identification = Identification(network, included)
    if not (known := identification.spanned(rows)).any():
        raise NotAvailable("No other study informs its comparisons.")
    full = model.assume(priors)
    assumed = replace(full, powers=tuple(floats(included).tolist()))
    model.require_proper(assumed, network, model.design.parameters)
    exact = model.engine.is_exact(assumed) and len(included) <= _EXACT_REFITS
    # Without the study an effect may run far beyond the draws of the full fit.
    posterior = (
        None
        if exact or identification.loose > model.identification.loose
        else model.engine.roughly(assumed, full)
    )
    posterior = posterior or Engine(network, model.engine.studies, 1, rows[known]).posterior(assumed, assumed)
    (joint, weights), found = posterior.weighted, []
    noise = joint.extra[:, 0] * joint.tau if network.arms.random else 0.0
    for name, row, arms in zip(
        np.array(list(contrasts))[known], rows[known], np.column_stack([one, other])[known], strict=True
    ):
        expected, observed = joint.theta @ row, float(np.diff(outcome.estimate[arms])[0])
        if isinstance(outcome, Counts):
            own = np.sort(np.diff(outcome.take(arms).alone(_OWN_DRAWS, np.random.default_rng(0)))[:, 0])
            below = weights @ np.searchsorted(own, expected + noise) / _OWN_DRAWS
        else:
            sd = np.sqrt(outcome.variance[arms].sum() + joint.tau**2)
            below = weights @ ndtr((expected - observed) / sd)
        predicted = WeightedDraws(expected + noise, weights)
        found.append(
            Prediction(
                str(name), observed, predicted, float(2 * min(below, max(1 - below, 0))), posterior.accuracy
            )
        )
    return found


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
    return Engine(variant, studies, 0, monitored).posterior(assumed, assumed)


def _centred(model: NetworkModel, assumed: Assumptions) -> Distribution:
    """A prior for a comparison's own parameter: as wide as the widest on an effect, and favouring neither side."""
    effects = set(assumed.effects[: len(model.design.basic)])
    if not all(prior.proper for prior in effects):
        return Flat()
    return Normal(0, max(float(np.abs(prior.quantiles(ndtr([-2, 2]))).max()) / 2 for prior in effects))
