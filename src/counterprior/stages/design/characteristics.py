"""The tables `design`, `operating_characteristics` and `boundary`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from counterprior import progress
from counterprior.distributions import Beta, Distribution, Gamma, Mixture, Normal
from counterprior.distributions.links import Link
from counterprior.distributions.parts import leaves
from counterprior.errors import InputError, located
from counterprior.findings import Findings, Row
from counterprior.findings.table import Table
from counterprior.findings.tables.design import BOUNDARY, DESIGN, DESIGN_SCENARIOS, OPERATING_CHARACTERISTICS
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import Arm, CountedArm, Criterion, NormalArm
from counterprior.simulation.design.boundary import Boundary, Design, normal_limits
from counterprior.stages.design.planned import PlannedTrial
from counterprior.stages.design.summary import type1_sentence

_POINTS = 50
# The default range of true values, in SDs of the difference between the prior's centre and the estimate.
_REACH = 4.5
# The most of a design prior's predictions that may lie past the counts that were enumerated.
_LARGEST_NEGLECTED = 1e-3
_NO_DESIGN_PRIORS = "The probability of success needs [design_priors]."


@dataclass(frozen=True)
class Scenarios:
    """True values of the control arm, or of the single parameter, and the effects to pair with them.

    Drift is measured from `centre`. Type I error is the largest chance of success at any of `nulls`.
    """

    values: Array
    centre: float
    nulls: Sequence[tuple[Link, float]]
    target: float | None = None
    treatment: Array | None = None
    design_priors: Mapping[str, Distribution] = field(default_factory=dict)


def null_effects(criteria: Sequence[Criterion]) -> list[tuple[Link, float]]:
    """The thresholds of the most demanding criteria: no effect, a margin, or both margins of equivalence."""
    strictest = max(criterion.certainty for criterion in criteria)
    by_side = {
        side: max((each.certainty for each in criteria if each.above == side), default=0)
        for side in (True, False)
    }
    return [
        (each.link, each.threshold)
        for each in sorted(criteria, key=lambda each: -each.certainty)
        if each.certainty == strictest or each.certainty == by_side[each.above] > 0.5
    ]


def centre_of(prior: Distribution) -> float:
    """The value at which there is no drift: the median of the earlier evidence, without any vague part."""
    while isinstance(prior, Mixture) and "informative" in prior.names:
        prior = prior.parts[prior.names.index("informative")]
    return float(prior.median)


def is_informative(arm: Arm, size: float | None) -> bool:
    """Whether an arm's prior is more than a reference prior: worth over two patients, or over one event."""
    (_, prior), *others = leaves(arm.prior)
    if others or not prior.proper:
        return bool(others)
    if isinstance(prior, Beta):
        return bool(prior.a + prior.b > 2)
    if isinstance(prior, Gamma):
        return bool(prior.shape > 1)
    assert isinstance(prior, Normal) and isinstance(arm, NormalArm)
    return bool(prior.scale < 0.99 * arm.se * np.sqrt(size if size and size > 1 else 100))


def default_values(trial: PlannedTrial, design: Design, scenarios: Scenarios) -> Array:
    """From far below the prior's centre to far above it, and for one arm past the thresholds too."""
    arm, centre = design.control or design.treatment, scenarios.centre
    width = np.ptp(arm.prior.quantiles([0.25, 0.75])) / 1.35 if arm.prior.proper else 0
    se = float(arm.standard_error(floats([centre]))[0])
    reach = _REACH * np.hypot(min(width, 2 * se), se)
    marks = [] if trial.two_arms else [*(null for _, null in scenarios.nulls), scenarios.target]
    known = [centre, *(mark for mark in marks if mark is not None)]
    lower, upper = trial.contexts[trial.parameters[-1]].support
    first = max(min(known) - reach, lower + 0.1 * (min(known) - lower) if np.isfinite(lower) else -np.inf)
    last = min(max(known) + reach, upper - 0.1 * (upper - max(known)) if np.isfinite(upper) else np.inf)
    return np.linspace(first, last, _POINTS)


def add_characteristics(
    designs: Mapping[str, Design],
    trial: PlannedTrial,
    scenarios: Scenarios,
    findings: Findings,
    method: Callable[[Design, PlannedTrial, Scenarios], dict[Table, list[Row]]] | None = None,
) -> None:
    """Assess each prior's design, by default for one final analysis. Nothing is added unless all of them can be."""
    assessed = {}
    for name in progress.track(designs, "Operating characteristics"):
        with located(f'prior "{name}"'):
            assessed[name] = (method or assess)(designs[name], trial, scenarios)
    for name, found in assessed.items():
        for table, rows in found.items():
            findings.add(table, ({"prior": name, **row} for row in rows))
    _describe_scenarios(trial, scenarios, findings)


def _describe_scenarios(trial: PlannedTrial, scenarios: Scenarios, findings: Findings) -> None:
    label = trial.labels[trial.parameters[-1]]
    truth = replace(label, title=f"True {label.title[0].lower()}{label.title[1:]}")
    findings.add_labels({"truth": truth, "design_effect": trial.labels["effect"]})
    link, null = scenarios.nulls[0]
    row = {
        "read_as": trial.in_words(),
        "size_unit": trial.size_unit,
        "arms": len(trial.arms),
        "counts": isinstance(trial.arms[trial.parameters[0]], CountedArm),
        "centre": scenarios.centre,
        "null": null,
        "null_link": link.name,
        "link": trial.link.name,
        "nulls": len(scenarios.nulls),
        "target": scenarios.target,
    }
    findings.add(DESIGN_SCENARIOS, [row | {"finding": type1_sentence(row, findings)}])
    findings.describe_method(
        "Operating characteristics were computed exactly, by summing or integrating over every possible result, "
        "without simulation. Bias is that of the posterior mean.",
        "Weber S, Li Y, Seaman JW, Kakizume T, Schmidli H. Journal of Statistical Software 2021;100(19).",
    )


def assess(design: Design, trial: PlannedTrial, scenarios: Scenarios) -> dict[Table, list[Row]]:
    """Each true value's row, one row that sums the design up, and the boundary."""
    compute = _two_arms if trial.two_arms else _one_arm
    columns, summary, boundary = compute(design, trial, scenarios)
    columns = {"truth": scenarios.values, "drift": scenarios.values - scenarios.centre, **columns}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    ends = zip(boundary.control, boundary.lowest, boundary.highest, strict=True)
    return {
        OPERATING_CHARACTERISTICS: [row | {"note": _gap(row, scenarios)} for row in rows],
        DESIGN: [summary | _average_success(design, scenarios)],
        BOUNDARY: [{"control": control, **_interval(*pair)} for control, *pair in ends],
    }


def _one_arm(
    design: Design, trial: PlannedTrial, scenarios: Scenarios
) -> tuple[dict[str, Array], Row, Boundary]:
    values, nulls = scenarios.values, [null for _, null in scenarios.nulls]
    every = np.concatenate([values, nulls, [] if scenarios.target is None else [scenarios.target]])
    boundary = design.boundary([every])
    chances, at_null, at_target = np.split(
        design.chance_of_success(every, None, boundary), np.cumsum([len(values), len(nulls)])
    )
    bias, variance = design.treatment.estimate_moments(values, trial.link)
    summary = {"type1_error": at_null.max(), "power": at_target[0] if len(at_target) else None}
    return {"p_success": chances, "bias": bias, "rmse": np.sqrt(bias**2 + variance)}, summary, boundary


def paired_truths(trial: PlannedTrial, scenarios: Scenarios) -> tuple[Array, Array, Array]:
    """The true values with the centre last; the treatment's beside them; and which of those are possible.

    The treatment has a row for power, then one for each null. For one arm, the first row is the true values
    themselves, with the target last.
    """
    control = np.append(scenarios.values, scenarios.centre)
    nulls = [
        (link.shift(control, null) if null else control) if trial.two_arms else np.full_like(control, null)
        for link, null in scenarios.nulls
    ]
    if not trial.two_arms:
        wanted = np.append(scenarios.values, np.nan if scenarios.target is None else scenarios.target)
    elif scenarios.treatment is not None:
        order = np.argsort(scenarios.values)
        at_centre = np.interp(
            scenarios.centre, scenarios.values[order], scenarios.treatment[order], np.nan, np.nan
        )
        wanted = np.append(scenarios.treatment, at_centre)
    else:
        wanted = trial.link.shift(control, np.nan if scenarios.target is None else scenarios.target)
    treatments = np.stack([wanted, *nulls])
    possible = trial.is_possible(treatments)
    return control, np.where(possible, treatments, control), possible


def extremes(control: Array, error: Array, power: Array) -> Row:
    """The worst that drift does."""
    worst = np.argmax(np.nan_to_num(error, nan=-1))
    return {
        "max_type1_error": error[worst],
        "max_type1_error_at": control[worst] if np.isfinite(error[worst]) else None,
        "min_power": np.fmin.reduce(power),
    }


def _two_arms(
    design: Design, trial: PlannedTrial, scenarios: Scenarios
) -> tuple[dict[str, Array], Row, Boundary]:
    assert design.control is not None
    control, treatments, possible = paired_truths(trial, scenarios)
    boundary = design.boundary([treatments.ravel()], [control])
    power, *errors = np.where(
        possible, [design.chance_of_success(row, control, boundary) for row in treatments], np.nan
    )
    error = np.fmax.reduce(errors)
    first, second = (
        arm.estimate_moments(truth[:-1], trial.link)
        for arm, truth in ((design.treatment, treatments[1]), (design.control, control))
    )
    bias = np.where(possible[1, :-1], first[0] - second[0], np.nan)
    columns = {
        "treatment": np.where(possible[0], treatments[0], np.nan)[:-1],
        "type1_error": error[:-1],
        "power": power[:-1],
        "bias": bias,
        "rmse": np.sqrt(bias**2 + first[1] + second[1]),
    }
    summary = {"type1_error": error[-1], "power": power[-1], **extremes(control, error, power)}
    if isinstance(design.control, NormalArm):
        boundary = Boundary(scenarios.values, *normal_limits(design, scenarios.values))
    return columns, summary, boundary


def _average_success(design: Design, scenarios: Scenarios) -> Row:
    if not scenarios.design_priors:
        return {"probability_of_success": None, "note": _NO_DESIGN_PRIORS}
    priors = list(scenarios.design_priors.values())
    neglected = sum(
        1 - arm.chances(prior, arm.most(prior)).sum()
        for arm, prior in zip((design.treatment, design.control), priors, strict=False)
        if isinstance(arm, CountedArm)
    )
    if neglected > _LARGEST_NEGLECTED:
        raise InputError(
            "a design prior's tail reaches more events than can be enumerated. Use a narrower one."
        )
    note = f"Counts with a chance of {neglected:.1g} in all were left out." if neglected > 1e-6 else None
    chance = design.chance_of_success(priors[0], priors[1] if design.control else None)
    return {"probability_of_success": chance[0], "note": note}


def _interval(lowest: float, highest: float) -> Row:
    if lowest > highest or lowest == np.inf:
        return {"lowest": None, "highest": None, "note": "No result is a success."}
    return {"lowest": lowest, "highest": highest, "note": None}


def _gap(row: Row, scenarios: Scenarios) -> str | None:
    asked = scenarios.target is not None or scenarios.treatment is not None
    if np.isnan(row.get("type1_error", 0)) or (asked and np.isnan(row.get("power", 0))):
        return "The effect would take the treatment arm outside its range here."
    return None if asked or "power" not in row else "Power needs a target in [truth]."
