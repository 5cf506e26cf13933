"""From a simulated design's file to its protocol: sizes, allocation and rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from counterprior.commands.design.rules import for_each, hoped_for
from counterprior.commands.design.simulated.spec import ArmsLayout, SimulatedSpec
from counterprior.decision.stages import Rules
from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.controls import find_arm, plain_control
from counterprior.inputs.files import Files
from counterprior.numerics.arrays import Array
from counterprior.priors.language import parsed
from counterprior.simulation.design.arms import Criterion
from counterprior.simulation.multiarm.trials import FIRST_UNITS, Protocol
from counterprior.stages.design.layout import Layout, PlannedArm
from counterprior.stages.design.planned import PlannedTrial, plan_trial


def pair_of_arms(spec: SimulatedSpec, files: Files) -> PlannedTrial:
    """Any arm and the control as a two-arm design, which reads criteria and priors."""
    design = spec.design
    n = max(design.patients // len(design.arms), 1)
    arm = (
        PlannedArm(exposure=n * (design.exposure or 1))
        if design.outcome == "count"
        else PlannedArm(n=n, sd=design.sd)
    )
    texts = [rule.conclusion for rules in (spec.success, spec.futility) for rule in rules]
    with located("success and futility"):
        names = {name for text in texts if text for name in parsed(text).names}
    return plan_trial(
        Layout(outcome=design.outcome, measure=design.measure, treatment=arm, control=arm), names, files
    )


def protocol_of(spec: SimulatedSpec, pair: PlannedTrial) -> Protocol:
    design, arms = spec.design, spec.design.arms
    control = plain_control(arms) if design.control is None else find_arm(arms, design.control, "control")
    weights = by_arm(design.allocation, arms, 1, "arm of allocation")
    with located("design.looks"):
        units = _stages(design, weights)
    if spec.success and control is None:
        raise InputError(
            f'[[success]] compares each arm with a control. Name it in [design], as control = "{arms[0]}".'
        )
    with located("success"):
        success = [
            [
                pair.criterion(parsed(rule.conclusion), limit)
                for limit in for_each(rule.certainty, len(units), "certainty")
            ]
            for rule in spec.success
        ]
    sides = {each[0].above for each in success}
    with located("futility"):
        futility = _futility(spec, pair, sides, success, len(units) - 1)
    with located("decision.stages"):
        rules = _rules(spec, control, len(units))
    return Protocol(
        tuple(arms),
        control,
        units,
        _sign(design, sides),
        by_arm(spec.decision.cost, arms, 0, "arm of cost") / spec.decision.worth,
        weights,
        rules,
        [[each[look] for each in success] for look in range(len(units))],
        [*([each[look] for each in futility] for look in range(len(units) - 1)), []],
        design.adaptive,
        design.randomisation == "blocks",
        design.reallocate,
    )


def by_arm(stated: Mapping[str, float], arms: Sequence[str], default: float, what: str) -> Array:
    values = np.full(len(arms), float(default))
    for name, value in stated.items():
        values[find_arm(arms, name, what)] = value
    return values


def _stages(design: ArmsLayout, weights: Array) -> tuple[int, ...]:
    """The units that each stage enrols."""
    looks, size = design.looks, design.cluster_size
    for earlier, later in pairwise(looks):
        if later <= earlier:
            raise InputError(
                f"the looks are out of order: {later:g} follows {earlier:g}. Each must be later."
            )
    if looks[-1] not in (1, design.patients):
        raise InputError(
            "the last look is the final analysis, so the list must end in 1 if it holds shares, or in "
            f"{design.patients} if it holds patients."
        )
    if design.patients % size:
        raise InputError(f"{design.patients:,} patients are not a whole number of clusters of {size}.")
    units = np.diff([round(look / looks[-1] * design.patients / size) for look in looks], prepend=0)
    noun = "patients" if size == 1 else "clusters"
    if (fewest := units[0] * weights.min() / weights.sum()) < FIRST_UNITS - 1e-9:
        raise InputError(f"at the first look an arm has {fewest:.2g} {noun}, but needs {FIRST_UNITS}.")
    if not units.all():
        raise InputError(f"two looks come after the same number of {noun}.")
    return tuple(units.tolist())


def _futility(
    spec: SimulatedSpec, pair: PlannedTrial, sides: set[bool], success: list[list[Criterion]], interims: int
) -> list[list[Criterion]]:
    found = []
    for rule in spec.futility:
        if not (success and interims):
            raise InputError("it needs [[success]] to fall short of, and looks before the last, as [0.5, 1].")
        if rule.below is None or rule.conclusion is None:
            raise InputError("predictive_below is for exact designs of one or two arms. Use below.")
        criterion = hoped_for(rule.conclusion, pair, sides, "an arm")
        found.append(
            [
                replace(criterion, certainty=limit)
                for limit in for_each(rule.below, interims, "below", "interim")
            ]
        )
        for look, stop in enumerate(found[-1]):
            if any(
                replace(go[look], certainty=stop.certainty) == stop and go[look].certainty < stop.certainty
                for go in success
            ):
                raise InputError(
                    f"the rules overlap at look {look + 1}: an arm could both succeed and be futile. Make below "
                    "less than the certainty."
                )
    return found


def _rules(spec: SimulatedSpec, control: int | None, looks: int) -> Rules:
    stated, arms = spec.decision.stages, spec.design.arms
    if not spec.success and stated.select_above is None and (stated.keep or not stated.drop_below):
        raise InputError(
            "no rule could declare a winner. Give select_above here, or [[success]] against a control."
        )
    below = for_each(stated.drop_below or 0, looks, "drop_below")
    above = for_each(stated.select_above or 1, looks, "select_above")
    for look, (low, high) in enumerate(zip(below, above, strict=True), 1):
        if low > high:
            raise InputError(
                f"the rules overlap at look {look}: drop_below, {low:g}, is above select_above, {high:g}."
            )
    keep = [find_arm(arms, name, "arm to keep") for name in stated.keep]
    keep += [control] if spec.success and control is not None else []
    return Rules(
        below, [None if each == 1 else each for each in above], [arms[arm] for arm in dict.fromkeys(keep)]
    )


def _sign(design: ArmsLayout, sides: set[bool]) -> int:
    if design.better is None and len(sides) != 1:
        raise Ambiguous(
            "Which way is better? Nothing in the design says.",
            {way: f'better = "{way}" in [design]' for way in ("lower", "higher")},
        )
    higher = next(iter(sides)) if design.better is None else design.better == "higher"
    if sides == {not higher}:
        raise InputError(f'better is "{design.better}", but the criteria for success point the other way.')
    return 1 if higher else -1
