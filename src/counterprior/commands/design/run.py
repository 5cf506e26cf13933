"""Run a design from its file's tables to its findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from counterprior.analysis.ladder import NO_BORROWING, ladder, reference_prior
from counterprior.analysis.schema import validate
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import PriorSpec
from counterprior.commands.design.rules import describe_rules, read_rules
from counterprior.commands.design.spec import DesignSpec
from counterprior.commands.record import record_run
from counterprior.distributions import Beta, Distribution, Gamma
from counterprior.distributions.parts import leaves
from counterprior.errors import Ambiguous, InputError, located
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import PRIORS
from counterprior.findings.tables.design import DESIGN_PRIORS
from counterprior.inputs.files import Files
from counterprior.numerics.arrays import floats
from counterprior.priors.language import PriorLike, parsed, read_call, resolve, text_of
from counterprior.simulation.design.arms import Arm, Criterion
from counterprior.simulation.design.boundary import Design
from counterprior.stages.assumptions import DEFAULT_SOURCE, claim
from counterprior.stages.borrowing.sources import describe_sources
from counterprior.stages.borrowing.worth import add_worth
from counterprior.stages.design.characteristics import (
    Scenarios,
    add_characteristics,
    centre_of,
    default_values,
    is_informative,
    null_effects,
)
from counterprior.stages.design.looks import assess_looks, describe_looks
from counterprior.stages.design.planned import PlannedTrial, plan_trial
from counterprior.stages.design.solving import add_solutions
from counterprior.stages.design.summary import summarise_design
from counterprior.stages.verdict.design import give_design_verdict

_LEVEL = 0.95


def assess_design(document: dict[str, Any], files: Files, text: str | None = None) -> Findings:
    spec = validate(DesignSpec, document)
    with located("success"):
        statements = [parsed(each.conclusion) for each in spec.success]
    with located("futility"):
        statements += [parsed(each.conclusion) for each in spec.futility if each.conclusion]
    trial = plan_trial(spec.design, {name for each in statements for name in each.names}, files)
    monitoring = read_rules(spec, trial)
    criteria = monitoring.success[-1]
    findings = Findings(
        spec.title or f"A trial with {trial.in_words()}", "design", opening=trial.opening(criteria)
    )
    findings.add_labels(trial.labels)
    describe_rules(spec, findings)
    community = _community(spec, trial)
    designs = {
        name: _design(name, member, trial, criteria, spec, findings) for name, member in community.items()
    }
    if NO_BORROWING not in designs and (member := _without_borrowing(trial, community, designs)):
        designs[NO_BORROWING] = _design(NO_BORROWING, member, trial, criteria, spec, findings)
    with located("truth"):
        scenarios = _scenarios(spec, trial, list(designs.values()))
    with located("design_priors"):
        scenarios = replace(scenarios, design_priors=_design_priors(spec, trial, findings))
    method = partial(assess_looks, monitoring) if spec.design.looks else None
    add_characteristics(designs, trial, scenarios, findings, method)
    describe_looks(monitoring, findings)
    if spec.design.events:
        findings.describe_method(
            "The log hazard ratio was taken as normal, with the variance that its events give near a ratio of 1, "
            "and hazards as proportional."
        )
    if spec.solve:
        with located("solve"):
            add_solutions(spec.solve, monitoring, designs, trial, scenarios, findings)
    summarise_design(findings)
    give_design_verdict(findings)
    return record_run(findings, document, files, text, level=_LEVEL, warnings=trial.warnings)


def _community(spec: DesignSpec, trial: PlannedTrial) -> dict[str, PriorSpec]:
    community = dict(spec.priors)
    if spec.community:
        with located("community"):
            context = trial.context(trial.parameters[-1])
            named = read_call(spec.community, {"ladder": partial(ladder, trial)}, "community", context)
        community |= {name: member for name, member in named.items() if name not in community}
    return community or {NO_BORROWING: PriorSpec()}


def _stated(member: PriorSpec, trial: PlannedTrial) -> dict[str, PriorLike]:
    """Of two arms, earlier evidence on one arm that names no parameter is for the control."""
    unnamed = member.on.get(MAIN_PARAMETER) if MAIN_PARAMETER not in trial.parameters else None
    if unnamed is not None and trial.two_arms and not _describes_an_arm(unnamed):
        text = text_of(unnamed)
        raise Ambiguous(
            f"Which arm is {text} for? Two arms take no prior on their effect.",
            {f"the {name} arm": f'{name} = "{text}"' for name in trial.parameters[::-1]},
        )
    on = {
        trial.parameters[-1] if name == MAIN_PARAMETER else name: prior for name, prior in member.on.items()
    }
    for name in on:
        trial.require_parameter(name)
    return on


def _describes_an_arm(prior: PriorLike) -> bool:
    """Whether it could not have been meant for an effect."""
    if isinstance(prior, Distribution):
        return all(isinstance(part, Beta | Gamma) for _, part in leaves(prior))
    return bool(parsed(text_of(prior)).calls & {"historical", "pooled", "beta", "gamma"})


def _design(
    name: str,
    member: PriorSpec,
    trial: PlannedTrial,
    criteria: Sequence[Criterion],
    spec: DesignSpec,
    findings: Findings,
) -> Design:
    with located(f'prior "{name}"'):
        stated, priors = _stated(member, trial), {}
        for parameter in trial.parameters:
            context = trial.context(parameter)
            definition = stated.get(parameter) or reference_prior(context)
            with located(parameter):
                priors[parameter] = prior = resolve(definition, context)
                applied = trial.admit(parameter, prior)
            row: Row = {
                "prior": name,
                "parameter": parameter,
                "definition": text_of(definition),
                "distribution": format(applied),
            }
            row["source"] = member.source if parameter in stated else DEFAULT_SOURCE
            findings.add(PRIORS, [row | claim(applied, context, _LEVEL, spec.ess_method)])
            describe_sources(text_of(definition), prior, context, findings)
        design = trial.design(priors, criteria)
    for parameter, arm in _informative(trial, design).items():
        tag, context, planned = {"prior": name}, trial.context(parameter), arm.observing(floats(0))
        add_worth(tag, arm.prior, context, planned, spec.ess_method, findings, seen=False)
    return design


def _informative(trial: PlannedTrial, design: Design) -> dict[str, Arm]:
    """The arms whose priors borrow, by parameter."""
    arms = zip(trial.parameters, (design.treatment, design.control), strict=False)
    return {name: arm for name, arm in arms if arm and is_informative(arm, trial.contexts[name].size)}


def _without_borrowing(
    trial: PlannedTrial, community: Mapping[str, PriorSpec], designs: Mapping[str, Design]
) -> PriorSpec | None:
    """The first design that borrows, with a reference prior in place of each informative one."""
    for name, design in designs.items():
        if borrowed := list(_informative(trial, design)):
            replaced = {parameter: reference_prior(trial.contexts[parameter]) for parameter in borrowed}
            source = f'As "{name}", with a reference prior on {wording.listing(borrowed)}'
            return PriorSpec(on=_stated(community[name], trial) | replaced, source=source)
    return None


def _scenarios(spec: DesignSpec, trial: PlannedTrial, designs: Sequence[Design]) -> Scenarios:
    truth, last = spec.truth, trial.parameters[-1]
    context = trial.contexts[last]
    if not trial.two_arms and (truth.control or truth.treatment):
        raise InputError("this design has one parameter, so its true values go in values.")
    target, null = (
        None if value is None else trial.effect_of(value, what)
        for what, value in (("target", truth.target), ("null", truth.null))
    )
    nulls = null_effects(designs[0].criteria) if null is None else [(trial.link, null)]
    if target is not None:
        _require_on_the_side_of_success(target, designs[0].criteria, trial)
    values = None if truth.grid is None else context.to_analysis_scale(truth.grid, "a true value")
    centre = None if truth.centre is None else float(context.to_analysis_scale(truth.centre, "centre"))
    treatment = None if truth.treatment is None else floats(truth.treatment)
    points = {"a true value": values, "centre": centre, "a value of treatment": treatment}
    for what, value in (points if trial.two_arms else points | {"target": target, "null": null}).items():
        if value is not None:
            trial.require_possible(floats(value), what)
    borrowing = [design for design in designs if last in _informative(trial, design)]
    leading = (borrowing or designs)[0]
    if centre is None and borrowing:
        centre = centre_of((leading.control or leading.treatment).prior)
    elif centre is None and values is not None:
        centre = float(values.min() + values.max()) / 2
    elif centre is None and trial.two_arms and spec.design.outcome == "normal" and _all_flat(designs):
        centre = 0.0  # only the difference matters
    elif centre is None and trial.two_arms:
        raise InputError(
            "no prior says what to expect of the control arm. Give its true values, as control = [...]."
        )
    scenarios = Scenarios(floats([]), nulls[0][1] if centre is None else centre, nulls, target, treatment)
    return replace(scenarios, values=default_values(trial, leading, scenarios) if values is None else values)


def _all_flat(designs: Sequence[Design]) -> bool:
    return not any(arm.prior.proper for each in designs for arm in (each.treatment, each.control) if arm)


def _require_on_the_side_of_success(
    target: float, criteria: Sequence[Criterion], trial: PlannedTrial
) -> None:
    """Power for a harm is a slip of sign, in the target or in the criterion."""
    if not (trial.two_arms or "effect" in trial.arms) or len({each.above for each in criteria}) == 2:
        return
    sign = 1 if criteria[0].above else -1
    if sign * target < 0 and all(
        sign * each.threshold >= 0 or (each.link is trial.link and sign * target < sign * each.threshold)
        for each in criteria
    ):
        ratio = trial.labels["effect"].scale == "log"
        stated, mirror = (math.exp(value) if ratio else value for value in (target, -target))
        raise Ambiguous(
            f"Which way is better? Success needs a {'higher' if sign > 0 else 'lower'} effect, which makes the "
            f"target, {stated:.4g}, a harm.",
            {
                "a benefit of that size": f"target = {mirror:.4g}",
                "the other direction": "the criterion the other sign",
            },
        )


def _design_priors(spec: DesignSpec, trial: PlannedTrial, findings: Findings) -> dict[str, Distribution]:
    if spec.design_priors is None:
        return {}
    stated, priors = _stated(spec.design_priors, trial), {}
    for parameter in trial.parameters:
        if parameter not in stated:
            raise InputError(f'there is none for "{parameter}". Give what is believed about each arm.')
        context = trial.context(parameter)
        priors[parameter] = prior = trial.admit(parameter, resolve(stated[parameter], context))
        if not prior.proper:
            raise InputError(
                f"{text_of(stated[parameter])} is improper, so there is no average over it. Use a proper prior."
            )
        row = {
            "parameter": parameter,
            "definition": text_of(stated[parameter]),
            "source": spec.design_priors.source,
        }
        findings.add(DESIGN_PRIORS, [row | claim(prior, context, _LEVEL, spec.ess_method)])
    return priors
