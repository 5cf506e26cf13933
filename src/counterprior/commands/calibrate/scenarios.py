"""The scenarios of a plan: designs × factors × priors × true values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from counterprior import limits, progress
from counterprior.analysis.case import Case
from counterprior.analysis.spec import Dial, LikelihoodSpec
from counterprior.analysis.sweep import Sweep
from counterprior.checks import Refits
from counterprior.commands.calibrate.plan import Plan, combinations, contrast_of, crossed, evidence_of
from counterprior.commands.kind import load_evidence
from counterprior.distributions import Distribution, Flat, Normal
from counterprior.errors import InputError, located, suggestion
from counterprior.findings import Findings
from counterprior.formulas.functions import ARITHMETIC
from counterprior.inputs.files import Files
from counterprior.kinds.trial.evidence import TrialEvidence
from counterprior.models.base import Draws, Fit
from counterprior.models.linear import Linear
from counterprior.models.single_arm import SingleArm
from counterprior.numerics.arrays import Array
from counterprior.priors.language import parsed, resolve
from counterprior.simulation.calibration.scenario import (
    Design,
    LinearDesign,
    OneParameterDesign,
    Scenario,
    Truth,
)

_KINDS = ("linear", "trial", "single-arm")
_ARMS = (
    "only a trial's estimate is simulated, so its priors must be on effect. For a prior on an arm, calibrate that "
    "arm as single-arm, or use `counterprior design` for the error rates of the whole trial."
)
_DOUBT = 4.0
_COLUMNS = (
    "scenario",
    "design",
    "prior",
    "control",
    "quantity",
    "replicates",
    "coverage",
    "wrong_side",
    "interval_width",
    "harmful",
)


@dataclass(frozen=True)
class _Stated:
    """Each parameter's true value, or the distribution that it is drawn from afresh in each replicate."""

    values: Mapping[str, float | Distribution]

    def __call__(self, size: int, rng: np.random.Generator) -> Draws:
        return {
            name: value.sample(size, rng) if isinstance(value, Distribution) else np.full(size, value)
            for name, value in self.values.items()
        }


@dataclass(frozen=True)
class _Drawn:
    fit: Fit

    def __call__(self, size: int, rng: np.random.Generator) -> Draws:
        # Quasi-random draws come in a pattern, which the groups of replicates must not share.
        order = rng.permutation(size)
        return {name: values[order] for name, values in self.fit.draws(size, rng).items()}


def scenarios_of(plan: Plan, files: Files, findings: Findings) -> list[Scenario]:
    _require_sound(plan)
    designs, scenarios = plan.designs or {"": {}}, []
    varied = [name for name, levels in plan.factors.items() if isinstance(levels, list)]
    settings = [(name, factors) for name in designs for factors in crossed(plan.factors)]
    for name, factors in progress.track(settings, "Preparing"):
        with located(f'design "{name}"' if name else "the design"):
            sweep = _sweep(plan, designs[name], factors, files, findings)
            design, quantities = _design(plan, sweep)
        labels = ({"design": name} if name else {}) | {factor: factors[factor] for factor in varied}
        null = next(iter(sweep.evidence.marks().values()), 0.0)
        control = designs[name].get("positive_control", False)
        for case in sweep.prior_cases:
            _require_batched(case)
            for truths, truth in _truths(plan, sweep, case):
                columns = {**labels, "prior": case.prior, **truths}
                scenarios.append(Scenario(columns, design, case.priors, truth, quantities, null, control))
        limits.require_within(len(scenarios), limits.SCENARIOS, "scenarios")
    limits.require_within(len(scenarios) * plan.replicates, limits.REPLICATES, "replicates in all")
    return scenarios


def _require_sound(plan: Plan) -> None:
    truths = combinations(plan.truth) if isinstance(plan.truth, dict) else 1
    count = max(len(plan.designs), 1) * combinations(plan.factors) * max(len(plan.priors), 1) * truths
    limits.require_within(count, limits.SCENARIOS, "scenarios")
    if not plan.evidence and not plan.designs:
        raise InputError('there is nothing to simulate. Give [evidence], [designs], or analysis = "FILE".')
    for name in plan.factors.keys() & set(_COLUMNS):
        raise InputError(f'"{name}" is a column of the results. Give the factor another name.')
    for name, design in plan.designs.items():
        if not isinstance(design.get("positive_control", False), bool):
            raise InputError(
                f"designs.{name}.positive_control should be true or false, but is {design['positive_control']!r}."
            )
    if (
        plan.truth is None
        and (plan.designs or "observed" not in plan.evidence)
        and plan.evidence.get("kind", "linear") == "linear"
    ):
        raise InputError(
            'there are no data to suggest true values. Give each under [truth], or truth = "prior".'
        )


def _sweep(
    plan: Plan, design: Mapping[str, Any], factors: Mapping[str, float], files: Files, findings: Findings
) -> Sweep:
    """The analysis of one design, in which the factors are dials that stay where they are put."""
    table = evidence_of(plan, design, factors)
    if table["kind"] not in _KINDS:
        raise InputError(
            f"the kind is {table['kind']!r}, but data can be simulated for linear, trial and single-arm. "
            "State a network or a regression as a linear model, with its variances taken as known."
        )
    dials = {
        name: Dial.model_construct(value=value, lower=value, upper=value) for name, value in factors.items()
    }
    primary = dict(list(plan.likelihoods.items())[:1])
    spec = plan.model_copy(update={"evidence": table, "dials": plan.dials | dials, "likelihoods": primary})
    evidence = load_evidence(spec, files)
    if isinstance(evidence, TrialEvidence) and any(p.on.keys() & evidence.arms for p in plan.priors.values()):
        raise InputError(_ARMS)
    if isinstance(evidence, TrialEvidence) and evidence.reading.has_counts:
        findings.warn(
            "The trial's estimate was simulated as normal, with the standard error that its counts give."
        )
        evidence = load_evidence(
            spec.model_copy(update={"likelihoods": {"Normal": LikelihoodSpec(model="normal()")}}), files
        )
    sweep = Sweep(evidence)
    for warning in evidence.warnings:
        findings.warn(warning)
    return sweep


def _design(plan: Plan, sweep: Sweep) -> tuple[Design, list[str]]:
    """The means of simulating, and the quantities that are scored."""
    model = sweep.primary.model
    design: Design
    if isinstance(model, Linear):
        found = {name: contrast_of(formula, sweep.dials) for name, formula in sweep.quantities.items()}
        for name in sweep.quantities:
            sweep.read(sweep.primary.fit, name)
        contrasts = {name: contrast for name, contrast in found.items() if contrast}
        design, offered = LinearDesign(model.with_contrasts(contrasts)), [*model.parameters, *contrasts]
    elif isinstance(model, SingleArm):
        design, offered = OneParameterDesign(model), [model.parameter]
    else:
        raise InputError(_ARMS)
    for name in plan.score or ():
        if name not in offered:
            raise InputError(
                f'score: "{name}" is not a parameter or a linear function of them. '
                f"{suggestion(name, offered)}"
            )
    return design, list(dict.fromkeys(plan.score or offered))


def _require_batched(case: Case) -> None:
    several = isinstance(case.model, Linear) and len(case.model.parameters) > 1
    for name, prior in case.priors.items():
        if several and not isinstance(prior, Normal | Flat):
            raise InputError(
                f'prior "{case.prior}" on {name} is {case.definitions[name]}, but a linear model is '
                "calibrated under normal() and flat() priors only."
            )


def _truths(plan: Plan, sweep: Sweep, case: Case) -> Iterator[tuple[dict[str, float], Truth]]:
    """Each setting of the true values, with the columns that tell it from the others."""
    if plan.truth is None:
        yield (
            {},
            _Drawn(Refits(case.model, case.priors, case.fit).widened(dict.fromkeys(case.priors, _DOUBT))),
        )
    elif plan.truth == "prior":
        if not all(case.prior_fit[name].proper for name in _parameters(case)):
            raise InputError(f'truth = "prior" needs proper priors to draw from, but "{case.prior}" is not.')
        yield {}, _Stated({name: case.prior_fit[name] for name in _parameters(case)})
    elif isinstance(plan.truth, str):
        raise InputError(f'truth should be "prior" or a table of true values, but is "{plan.truth}".')
    else:
        parameters = _parameters(case)
        for name in plan.truth.keys() - set(parameters):
            raise InputError(f'[truth] has no parameter "{name}". {suggestion(name, parameters)}')
        if missing := [name for name in parameters if name not in plan.truth]:
            raise InputError(
                f"[truth] needs a value for every parameter, but lacks {', '.join(missing[:8])}."
            )
        for setting in crossed(plan.truth):
            varied = {
                f"true {name}": setting[name] for name in parameters if isinstance(plan.truth[name], list)
            }
            yield varied, _Stated({name: _true_value(sweep, name, setting[name]) for name in parameters})


def _parameters(case: Case) -> tuple[str, ...]:
    assert isinstance(case.model, Linear | SingleArm)
    return case.model.parameters if isinstance(case.model, Linear) else (case.model.parameter,)


def _true_value(sweep: Sweep, name: str, stated: float | str) -> float | Distribution:
    """A number, a formula of the factors, or a prior's formula; on the analysis scale, as priors are."""
    context = sweep.context(name)
    with located(f"truth.{name}"):
        value: float | Distribution
        if isinstance(stated, str) and parsed(stated).calls - ARITHMETIC.keys():
            value = resolve(stated, context)
            if not value.proper:
                raise InputError(f"{stated} is improper, so no value can be drawn from it.")
            ends: tuple[Array | float, ...] = value.support
        else:
            value = float(parsed(stated).numbers(sweep.dials)) if isinstance(stated, str) else stated
            ends = (value if np.isfinite(value) else np.nan,)
        lower, upper = context.support
        if not all(lower <= end <= upper for end in ends):
            raise InputError(f"{stated} must be finite and lie between {lower:g} and {upper:g}.")
    return value
