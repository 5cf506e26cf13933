"""The predictive probability of success, for a trial that is still under way."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from counterprior import limits
from counterprior.analysis.case import Case
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, wording
from counterprior.kinds.trial.evidence import TrialEvidence, TrialSweep
from counterprior.models.trial import TwoArmTrial
from counterprior.models.trial.arm_fits import EffectPosterior
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.quadrature import normal_scores
from counterprior.simulation.design.arms import Arm, BinaryArm, CountedArm, Criterion, NormalArm, RateArm


def predict_success(sweep: TrialSweep, findings: Findings) -> None:
    evidence, keys = sweep.evidence, sweep.evidence.keys
    if keys.planned_per_arm is None and keys.information is None:
        return
    from counterprior.stages import predictive

    rule = predictive.final_criterion(sweep, evidence.direction, evidence.comparison.boundary)
    arms, planned = evidence.reading.arms, keys.planned_per_arm or []
    if (arms is None) == (keys.information is None) or (planned and keys.information):
        raise InputError(
            "for the predictive probability, give planned_per_arm with the two arms' results; or, with an estimate, "
            "information: the share of the planned patients, or for a hazard ratio of the events, that it rests on."
        )
    if arms is None:
        plan = f"With {wording.given(round(100 * (keys.information or 0), 1))}% of the information in"
    else:
        planned = planned * 2 if len(planned) == 1 else planned
        for arm, size, name in zip(arms, planned, ("treatment", "control"), strict=True):
            predictive.require_more_planned(size, arm.size, f"the {name} arm")
            if arm.n and size != round(size):
                raise InputError(f"planned_per_arm is {size:g}, but must be a whole number of patients.")
        sizes = " and ".join(map(wording.given, planned))
        plan = f"With arms of {sizes} at the end"
    predictive.add_predictions(
        sweep,
        findings,
        plan,
        {"treatment": partial(_chance, evidence, planned, rule)},
        means=any(arm.sd for arm in arms or ()),
    )


def _chance(evidence: TrialEvidence, planned: list[float], rule: Criterion, case: Case) -> float:
    from counterprior.stages import predictive

    arms, fit = list(evidence.reading.arms or ()), case.fit
    seen = [arm.size for arm in arms]
    if not isinstance(case.model, TwoArmTrial):
        variances = floats([(arm.sd or 1) ** 2 for arm in arms])
        share = evidence.keys.information or float(np.sum(variances / planned) / np.sum(variances / seen))
        return predictive.from_estimate(fit["effect"], evidence.reading.se, share, rule)
    counted = BinaryArm if arms[0].family == "binomial" else RateArm
    if isinstance(fit, EffectPosterior):
        if not evidence.reading.has_counts:
            raise NotAvailable("For means, put the priors on the effect alone, or on each arm.")
        growth = max(size / now for size, now in zip(planned, seen, strict=True))
        rest = [counted(fit["effect"], size - now) for size, now in zip(planned, seen, strict=True)]
        return _over_future_counts(
            fit, *predictive.effect_nodes(fit["effect"], rule, growth), rest, rule, growth
        )
    each: list[Arm] = [
        NormalArm(case.priors[name], arm.sd / arm.size**0.5)
        if arm.sd
        else counted(case.priors[name], arm.size)
        for name, arm in evidence.arms.items()
    ]
    results = [(arm.mean if arm.sd else arm.events) or 0 for arm in arms]
    return predictive.from_arms(each, results, seen, planned, replace(rule, link=case.model.link))


def _over_future_counts(
    fit: EffectPosterior,
    effects: Array,
    weights: Array,
    holds: Array,
    rest: Sequence[CountedArm],
    rule: Criterion,
    growth: float,
) -> float:
    """A sum over every pair of counts to come. One rule over both arms' posterior serves all the pairs."""
    scores, shares = normal_scores(int(24 * min(growth, 100) ** 0.5), reach=5.5)
    linked = fit.likelihood.linked_control(np.clip(effects, *fit.likelihood.tabulated_range), ndtr(scores))
    masses = np.outer(shares, weights).ravel()
    kept = masses > 1e-11
    likelihoods = []
    for arm, values in zip(rest, (linked + effects, linked), strict=True):
        with np.errstate(over="ignore"):
            truth = np.clip(fit.arms.link.inverse(values).ravel()[kept], *fit.arms.treatment.support)
        low, high = truth.min() * arm.size, truth.max() * arm.size
        first, last = max(int(low - 7 * low**0.5 - 15), 0), min(arm.most(truth), high + 7 * high**0.5 + 15)
        if (last - first) * len(truth) > limits.DESIGN_PAIRS:
            raise NotAvailable("Too many counts are still to come. Give the estimate, with information.")
        logs = arm.observing(np.arange(first, last + 0.5)[:, None]).log_likelihood(truth)
        likelihoods.append(np.exp(np.maximum(logs, -200)))
    treated, untreated = likelihoods[0] * masses[kept], likelihoods[1].T
    chances, concluded = treated @ untreated, (treated * np.tile(holds, len(scores))[kept]) @ untreated
    return float(chances[concluded > (rule.certainty + 1e-10) * chances].sum() / chances.sum())
