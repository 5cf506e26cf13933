"""The effects in each subgroup of a text covariate, and whether the answer is another outside the population."""

from collections.abc import Iterator

import numpy as np

from counterprior.distributions import Distribution
from counterprior.findings import Findings, Part, Row, wording
from counterprior.kinds.network import tables
from counterprior.kinds.network.description import unchosen_covariates
from counterprior.kinds.network.evidence import NetworkCase, NetworkSweep, fit_of
from counterprior.kinds.network.results import summaries, trust
from counterprior.models.network.identification import Bound
from counterprior.numerics.arrays import Array
from counterprior.stages.headline import in_sentence

_MOST_SAID = 3


def add_subgroups(sweep: NetworkSweep, findings: Findings) -> None:
    if sweep.primary.fit.accuracy.reliable:
        for covariate in unchosen_covariates(sweep.evidence.design):
            _warn_if_answer_differs(sweep, covariate, findings)
    for covariate in sweep.evidence.design.trials.levels:
        for case in sweep.cases:
            findings.add(tables.SUBGROUPS, _rows(case, covariate, sweep.question.level))
        if len(sweep.evidence.design.others) == 1:
            _say(findings.rows(tables.SUBGROUPS, covariate=covariate, **sweep.primary.tag), findings)


def _combined(case: NetworkCase, rows: Array) -> Distribution:
    """The posterior of each row's combination of the parameters."""
    return fit_of(case).linear(rows)


def _warn_if_answer_differs(sweep: NetworkSweep, covariate: str, findings: Findings) -> None:
    """A subgroup differs if its conclusion does, or its effect clearly does; an end of a range, if it reverses."""
    case, certainty = sweep.primary, sweep.question.certainty
    design, trials = case.model.design, case.model.trials

    def signs(rows: Array) -> Array:
        shown, own = np.zeros(len(rows)), rows.any(axis=1)
        if own.any():
            below = np.asarray(_combined(case, rows[own]).cdf(0.0))
            shown[own] = 1.0 * (below <= 1 - certainty) - (below >= certainty)
        return shown

    if grouped := covariate in trials.levels:
        places = {each: design.subgroup(covariate, each) for each in trials.levels[covariate]}
    else:
        values = trials.covariates[covariate]
        grouped = bool(np.isin(values, (0, 1)).all())
        ends = float(values.min()), float(values.max())
        places = {f"{sweep.evidence.as_given(covariate, end):.5g}": {covariate: end} for end in ends}
    stated = design.effects[design.others]
    here, found = signs(stated), []
    for place, columns in places.items():
        rows = design.effects_at(columns)[design.others]
        there, clearly = signs(rows), signs(rows - stated) != 0
        differs = (there != here) | clearly if grouped else there * here < 0
        found += [
            (
                (abs(there[at] - here[at]), clearly[at], abs(there[at])),
                place,
                at,
                rows[at],
                there[at],
                here[at],
            )
            for at in np.flatnonzero(differs).tolist()
        ]
    if not found:
        return
    _, place, at, row, sign, own_sign = max(found, key=lambda each: each[0])
    (effect,), label = summaries(_combined(case, row[None]), sweep.question.level), findings.label("effect")
    direction = sweep.evidence.direction
    words = {"lower": ("benefit", "harm"), "higher": ("harm", "benefit")}.get(
        direction or "", ("a decrease", "an increase")
    )
    shows = words[int(sign > 0)] if sign else "no clear difference"
    treatment = "" if sweep.evidence.pairwise else f" for {trials.treatments[design.others[at]]}"
    what = "size of the effect" if sign == own_sign else "conclusion"
    findings.say(
        f"The {what} differs where {covariate} is {place}: there the {in_sentence(label.title)} shows "
        f"{shows}{treatment}, at {wording.estimate(effect['median'], effect['lower'], effect['upper'], label)}.",
        Part.WARNING,
        lead=True,
    )
    findings.withhold(
        None,
        f"the answer differs by {covariate}",
        f'Next, choose the population that matters, as with --population "{covariate} = {place}".',
    )


def _rows(case: NetworkCase, covariate: str, level: float) -> Iterator[Row]:
    """Other covariates stay at the population's values. Each interaction is against the commonest subgroup."""
    model, fit = case.model, fit_of(case)
    design, names, levels = model.design, model.trials.treatments, model.trials.levels[covariate]
    effects = {each: design.effects_at(design.subgroup(covariate, each))[design.others] for each in levels}

    def summarised(rows: np.ndarray) -> list[Row]:
        return summaries(_combined(case, rows), level)

    for subgroup, rows in effects.items():
        gaps = rows - effects[levels[0]]
        interactions = summarised(gaps) if gaps.any() else [{}] * len(rows)
        for at, row, effect, gap in zip(design.others, rows, summarised(rows), interactions, strict=True):
            pair = {"treatment": names[at], "comparator": names[design.reference]}
            yield (
                case.tag
                | {"covariate": covariate, "subgroup": subgroup, **pair, **effect}
                | {f"interaction_{key}": value for key, value in gap.items()}
                | {"identified": model.identification.bound(row) is Bound.DATA}
                | trust(fit.accuracy)
            )


def _say(rows: list[Row], findings: Findings) -> None:
    if len(rows) > _MOST_SAID or not all(row["reliable"] and row["identified"] for row in rows):
        return
    label = findings.label("effect")
    effects = [
        f"{wording.estimate(row['median'], row['lower'], row['upper'], label)} for {row['subgroup']}"
        for row in rows
    ]
    differs = any(row["interaction_lower"] > 0 or row["interaction_upper"] < 0 for row in rows[1:])
    findings.say(
        f"By {rows[0]['covariate']}, the {label.title.lower()} is {wording.listing(effects)}; "
        f"{'an' if differs else 'no'} interaction is shown.",
        Part.FOUND,
    )
