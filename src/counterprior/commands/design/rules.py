"""The rules for success and futility in a design file, as criteria at each look."""

from collections.abc import Sequence
from dataclasses import replace

from counterprior.commands.design.spec import DesignSpec, Futility, Success
from counterprior.errors import InputError, located
from counterprior.findings import Findings, Part, wording
from counterprior.findings.tables.design import STOPPING_RULES, SUCCESS
from counterprior.priors.language import parsed
from counterprior.simulation.design.arms import Criterion
from counterprior.stages.design.monitoring import Monitoring
from counterprior.stages.design.planned import PlannedTrial

_LIKE_A_P_VALUE = 0.1


def read_rules(spec: DesignSpec, trial: PlannedTrial) -> Monitoring:
    shares = spec.design.looks or [1.0]
    success: list[list[Criterion]] = [[] for _ in shares]
    with located("success"):
        for rule in spec.success:
            certainties = for_each(rule.certainty, len(shares), "certainty")
            for criteria, certainty in zip(success, certainties, strict=True):
                criteria.append(trial.criterion(parsed(rule.conclusion), certainty))
    futility: list[list[Criterion]] = [[] for _ in shares]
    predictive = [0.0 for _ in shares]
    with located("futility"):
        if spec.futility and len(shares) == 1:
            raise InputError(
                "a trial stops for futility only at an interim. Give looks in [design], as [0.5, 1]."
            )
        for stated in spec.futility:
            criterion = _futility_criterion(stated, trial, success[-1])
            for place, limit in enumerate(_limits(stated, len(shares) - 1)):
                if stated.below is None:
                    predictive[place] = max(predictive[place], limit)
                elif limit:
                    futility[place].append(replace(criterion, certainty=limit))
    return Monitoring(shares, success, futility, predictive)


def warn_of_p_values(rules: Sequence[Success], looks: int, findings: Findings) -> None:
    """Protocols state boundaries as p-values, which are one minus the certainty."""
    by_look = zip(*(for_each(rule.certainty, looks, "certainty") for rule in rules), strict=True)
    if (lowest := min(map(max, by_look), default=1)) <= _LIKE_A_P_VALUE:
        findings.say(
            f"A certainty of {wording.given(lowest)} lets almost any result succeed; for a one-sided p-value of that "
            f"size, give {wording.given(round(1 - lowest, 10))}.",
            Part.WARNING,
        )


def describe_rules(spec: DesignSpec, findings: Findings) -> None:
    count = len(spec.design.looks or [1])
    warn_of_p_values(spec.success, count, findings)
    for rule in spec.success:
        certainties = for_each(rule.certainty, count, "certainty")
        findings.add(SUCCESS, [{"conclusion": rule.conclusion, "certainty": certainties[-1]}])
        row = {"stop": "success", "conclusion": rule.conclusion}
        if count > 1:
            findings.add(
                STOPPING_RULES, (row | {"look": k, "limit": p} for k, p in enumerate(certainties, 1))
            )
    for stated in spec.futility:
        stop = {"stop": "futility", "conclusion": None if stated.below is None else stated.conclusion}
        limits = enumerate(_limits(stated, count - 1), 1)
        findings.add(STOPPING_RULES, (stop | {"look": look, "limit": limit} for look, limit in limits))


def _limits(rule: Futility, interims: int) -> list[float]:
    if rule.below is None:
        return for_each(rule.predictive_below or 0, interims, "predictive_below", "interim")
    return for_each(rule.below, interims, "below", "interim")


def for_each(stated: float | list[float], count: int, key: str, noun: str = "look") -> list[float]:
    """One value for each look or interim, from one for all or a list."""
    if not isinstance(stated, list):
        return [stated] * count
    if len(stated) != count:
        raise InputError(f"{key} lists {len(stated)}, but needs one value, or one for each {noun} ({count}).")
    return stated


def hoped_for(conclusion: str, trial: PlannedTrial, sides: set[bool], stopped: str) -> Criterion:
    """A rule for futility's conclusion, which must point to one of the `sides` that success does."""
    criterion = trial.criterion(parsed(conclusion), 0.5)
    if criterion.above not in sides:
        raise InputError(
            f'"{conclusion}" points away from success, so {stopped} would stop when it is going well. '
            f"State what is hoped for: {stopped} stops when that is unlikely."
        )
    return criterion


def _futility_criterion(rule: Futility, trial: PlannedTrial, success: list[Criterion]) -> Criterion:
    sides = {each.above for each in success}
    if rule.below is None and len(sides) == 2:
        raise InputError("predictive_below needs success criteria that all point one way. Use below.")
    if rule.conclusion is None:
        return success[0]
    criterion = hoped_for(rule.conclusion, trial, sides, "the trial")
    if rule.below is None and criterion not in [replace(each, certainty=0.5) for each in success]:
        raise InputError(
            f'predictive_below is for the chance of final success, and "{rule.conclusion}" is not a criterion '
            "for success. Leave the conclusion out, or use below."
        )
    return criterion
