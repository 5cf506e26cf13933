"""The table `predictive_success`: at an interim, the chance that the finished trial will reach its conclusion.

A kind says how its arms will grow. Each prior both predicts the results to come and analyses them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution, Flat, Normal
from counterprior.distributions.parts import LINK_OF, is_conjugate
from counterprior.errors import Ambiguous, InputError, NotAvailable
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.predictive import PREDICTIVE_SUCCESS
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.quadrature import gauss_legendre
from counterprior.numerics.roots import find_root
from counterprior.priors.approximation import conjugate_stand_in
from counterprior.simulation.design.arms import Arm, CountedArm, Criterion
from counterprior.simulation.design.boundary import Design
from counterprior.simulation.design.predictive import FromMeans, from_counts

_REACH = 6.0  # normal scores


def final_criterion(sweep: Sweep, better: str | None, threshold: float) -> Criterion:
    """Benefit, or non-inferiority, with the question's certainty."""
    if sweep.question.conclusion:
        raise InputError(
            "the predictive probability is of benefit or non-inferiority. Give better, and any margin, in place of "
            "the conclusion."
        )
    if better is None:
        raise Ambiguous(
            "Which way is better? The predictive probability of success depends on it.",
            {"an outcome to avoid": "--better lower", "an outcome to seek": "--better higher"},
        )
    return Criterion(threshold, sweep.question.certainty, above=better == "higher")


def require_more_planned(planned: float, seen: float, arm: str) -> None:
    if planned <= seen:
        raise InputError(
            f"planned_per_arm is {planned:g}, but {arm} already has {seen:g}. Give its size at the final analysis."
        )


def add_predictions(
    sweep: Sweep,
    findings: Findings,
    plan: str,
    chances: Mapping[str, Callable[[Case], float]],
    *,
    means: bool,
) -> None:
    """`chances` has a function for each arm that is set against the control; `plan` says when the trial ends."""
    certainty = f"{wording.given(100 * sweep.question.certainty)}%"
    found = []
    for arm, chance in chances.items():
        rows: list[Row] = []
        for case in progress.track(sweep.prior_cases, "Predicting the final analysis"):
            try:
                rows.append({**case.tag, "arm": arm, "probability": chance(case), "note": None})
            except NotAvailable as reason:
                rows.append({**case.tag, "arm": arm, "probability": None, "note": str(reason)})
        findings.add(PREDICTIVE_SUCCESS, rows)
        found.append(_in_words(rows, arm if len(chances) > 1 else None))
    under = f' under "{sweep.primary.likelihood}"' if len(sweep.likelihood_cases) > 1 else ""
    findings.say(
        f"{plan}, the chance of ending with {certainty} certainty of "
        f"{'benefit' if sweep.question.margin is None else 'non-inferiority'}{under} is {wording.listing(found)}."
    )
    findings.describe_method(
        "For the predictive probability of success, each prior both predicted the remaining results and analysed "
        "them, with no further look." + (" Standard deviations were taken as known." if means else "")
    )


def _in_words(rows: Sequence[Row], arm: str | None) -> str:
    """The primary prior's chance; for a single comparison, with its range over the priors."""
    first = wording.percent(rows[0]["probability"])
    if arm:
        return f"{first} for {arm}"
    known = [row["probability"] for row in rows if row["probability"] is not None]
    ends = dict.fromkeys(wording.percent(end(known, default=None)) for end in (min, max))
    which = "the" if len(known) == len(rows) else f"{len(known)} of the {len(rows)}"
    return f"{first} ({' to '.join(ends)} across {which} priors)" if len(ends) > 1 else first


def from_arms(
    arms: Sequence[Arm],
    results: Sequence[float],
    seen: Sequence[float],
    planned: Sequence[float],
    rule: Criterion,
) -> float:
    """For a treatment and a control with independent priors."""
    treatment, control = (replace(arm, prior=_conjugate(arm)) for arm in arms)
    now: Design = Design(treatment, control, [rule])
    final: Design = Design(
        treatment.resized(planned[0], seen[0]), control.resized(planned[1], seen[1]), [rule]
    )
    treated, untreated = floats(results[:1]), floats(results[1:])
    if isinstance(treatment, CountedArm):
        return min(float(from_counts(now, final, treated, untreated)[0, 0]), 1.0)
    predicted = FromMeans(now, final, untreated)
    return min(float(predicted.chance(treated, predicted.control_chances(untreated))[0]), 1.0)


def _conjugate(arm: Arm) -> Distribution:
    prior = arm.observing(floats(0)).admit(arm.prior)
    if is_conjugate(prior, arm.family) or (arm.family is Normal and isinstance(prior, Flat)):
        return prior
    if not prior.proper:
        raise NotAvailable("This improper prior predicts nothing in closed form.")
    return conjugate_stand_in(LINK_OF[arm.family].of(prior), arm.family).parts.distribution()


def effect_nodes(effect: Distribution, rule: Criterion, growth: float) -> tuple[Array, Array, Array]:
    """Points, weights, and whether the conclusion holds at each.

    The rule is split at the threshold, and is fine enough for `growth` times the information so far.
    """
    split = np.clip(ndtri(effect.cdf(floats(rule.threshold))), -_REACH, _REACH)
    edges = np.union1d(np.linspace(-_REACH, _REACH, int(6 * min(growth, 400) ** 0.5) + 2), split)
    places, shares = gauss_legendre(8)
    widths = np.diff(edges)[:, None]
    scores = (edges[:-1, None] + widths * places).ravel()
    weights = (widths * shares).ravel() * np.exp(-(scores**2) / 2)
    return effect.quantile(ndtr(scores)), weights / weights.sum(), floats((scores > split) == rule.above)


def from_estimate(effect: Distribution, se: float, information: float, rule: Criterion) -> float:
    """For the posterior of an effect, under any prior, from an estimate with this share of the final information."""
    points, weights, holds = effect_nodes(effect, rule, 1 / information)
    error = se * (information / (1 - information)) ** 0.5  # of the estimate from the rest of the trial

    def excess(estimate: Array) -> Array:
        logs = -(((estimate - points) / error) ** 2) / 2
        updated = weights * np.exp(logs - logs.max())
        return floats(updated @ holds / updated.sum() - rule.certainty)

    ends = floats(points.min() - 8 * error), floats(points.max() + 8 * error)
    if excess(ends[0]) * excess(ends[1]) > 0:
        return float(excess(ends[0]) > 0)
    distance = (points - find_root(excess, *ends)) / error
    return float(weights @ ndtr(distance if rule.above else -distance))
