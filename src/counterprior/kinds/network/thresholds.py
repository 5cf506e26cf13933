"""Threshold analysis: how far each study's, and each comparison's, result is from changing the best treatment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from counterprior.findings import Findings, Part, Row, wording
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkSweep, fit_of
from counterprior.models.network.design import NetworkDesign
from counterprior.models.network.thresholds import ThresholdSearch
from counterprior.numerics.arrays import Array

PHILLIPPO = (
    "Phillippo DM, Dias S, Ades AE, Didelez V, Welton NJ (2018). Sensitivity of treatment recommendations to bias "
    "in network meta-analysis. Journal of the Royal Statistical Society A 181:843."
)
_REACH = 10  # large effects
_MOST_ARMS = 1000


@dataclass(frozen=True)
class _Result:
    """A study's result or, with no `study`, all direct evidence on a pair. `move` raises it by one."""

    study: str | None
    treatment: int
    comparator: int
    estimate: float
    se: float
    move: Array


def add_thresholds(sweep: NetworkSweep, findings: Findings) -> None:
    """Only where the best treatment is the question: a network with a direction, no margin, and bounded effects."""
    evidence, case = sweep.evidence, sweep.primary
    design, fit = case.model.design, fit_of(case)
    if evidence.pairwise or evidence.direction is None or evidence.comparison.margin is not None:
        return
    if tables.unbounded_treatments(findings) or not fit.accuracy.reliable:
        return
    if len(design.matrix) > _MOST_ARMS:
        findings.say(f"Thresholds are not worked out for more than {_MOST_ARMS:,} arms.", Part.DETAIL)
        return
    names, sign = design.trials.treatments, 1 if evidence.direction == "higher" else -1
    means = np.zeros(len(names))
    means[design.others] = sign * fit.marginals([design.name("effect", at) for at in design.others]).mean
    if not np.isfinite(means).all():
        return
    results = [*_comparisons(design, float(fit["tau"].median) if "tau" in fit else 0), *_studies(design)]
    moves, reach = np.array([each.move for each in results]), _REACH * evidence.defaults.unit
    search = ThresholdSearch(
        case.model.network, fit.posterior.assumed, moves, sign * design.effects, means, reach
    )
    sides = {"lower": search.thresholds(-1), "upper": search.thresholds(1)}
    score = ndtri((1 + sweep.question.level) / 2)
    for place, result in enumerate(results):
        row: Row = case.tag | {"study": result.study, "best": names[int(means.argmax())]}
        row |= {"treatment": names[result.treatment], "comparator": names[result.comparator]}
        half = score * result.se
        row |= {"estimate": result.estimate, "lower": result.estimate - half, "upper": result.estimate + half}
        for side, (bias, new_best) in sides.items():
            row[f"{side}_threshold"] = result.estimate + bias[place]
            row[f"{side}_best"] = names[new_best[place]] if new_best[place] >= 0 else None
        nearest = np.fmin(*(abs(bias[place]) for bias, _ in sides.values()))
        findings.add(tables.THRESHOLDS, [row | {"distance": nearest / result.se, "flagged": nearest < half}])
    findings.describe_method(
        "Threshold analysis found how far each study's result, and the direct evidence on each comparison, would "
        "have to move before another treatment had the best posterior mean effect.",
        PHILLIPPO,
    )
    if tables.has_leader(findings, case.tag):
        # A stated decision, and not the best effect, is then what the summary is about.
        _say_thresholds(findings, Part.DETAIL if sweep.spec.decision else Part.HANGS_ON)


def _studies(design: NetworkDesign) -> Iterator[_Result]:
    """Each arm against its study's comparator. In a multi-arm study the comparator's own arm moves too."""
    trials, arms, outcome = design.trials, design.arms, design.trials.outcome
    rank, empty = np.argsort(design.ranked)[trials.treatment], arms.empty(outcome.open_side)
    for study in np.flatnonzero(~empty).tolist():
        base, *others = sorted(np.flatnonzero(arms.study == study).tolist(), key=lambda arm: rank[arm])
        pairs = [(arm, base) for arm in others]
        for arm, against in [*pairs, (base, others[-1])] if others[1:] else pairs:
            yield _Result(
                trials.studies[study],
                int(trials.treatment[arm]),
                int(trials.treatment[against]),
                float(outcome.estimate[arm] - outcome.estimate[against]),
                float(np.sqrt(outcome.variance[arm] + outcome.variance[against])),
                1.0 * (np.arange(len(rank)) == arm),
            )


def _comparisons(design: NetworkDesign, tau: float) -> Iterator[_Result]:
    """The weighted mean of the studies of each pair. Their two arms move apart by a half each."""
    trials, outcome = design.trials, design.trials.outcome
    empty = design.arms.empty(outcome.open_side)
    by_pair: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for against, arm in design.study_effects.values():
        if not empty[trials.study[arm]]:
            pair = int(trials.treatment[arm]), int(trials.treatment[against])
            by_pair.setdefault(pair, []).append((against, arm))
    for pair, members in by_pair.items():
        (comparators, treated), move = np.transpose(members), np.zeros(len(trials.study))
        move[treated], move[comparators] = 0.5, -0.5
        weights = 1 / (outcome.variance[treated] + outcome.variance[comparators] + tau**2)
        estimate = np.average(outcome.estimate[treated] - outcome.estimate[comparators], weights=weights)
        yield _Result(None, *pair, float(estimate), float(weights.sum() ** -0.5), move)


def _say_thresholds(findings: Findings, part: Literal[Part.HANGS_ON, Part.DETAIL]) -> None:
    rows = findings.rows(tables.THRESHOLDS)
    best = rows[0]["best"]
    if not (close := [row for row in rows if row["flagged"]]):
        findings.say(
            f"The best expected effect is that of {best}, wherever any one study's or comparison's result moves "
            "within its own interval.",
            Part.DETAIL,
        )
        return
    row, label = min(close, key=lambda row: row["distance"]), findings.label("effect")
    side = min(
        (side for side in ("lower", "upper") if row[f"{side}_best"]),
        key=lambda side: abs(row[f"{side}_threshold"] - row["estimate"]),
    )
    source = f'in "{row["study"]}"' if row["study"] else "in their direct comparisons"
    ends = row["estimate"], row[f"{side}_threshold"]
    now, then = (wording.amount(end, label, ends) for end in ends)
    findings.say(
        f"On expected effect, {row[f'{side}_best']} would overtake {best} if {row['treatment']} vs "
        f"{row['comparator']} {source} moved from {now} to {then}, which is within its interval.",
        part,
        lead=True,
    )
