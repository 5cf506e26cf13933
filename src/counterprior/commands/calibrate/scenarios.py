"""The scenarios of a plan: designs × factors × priors × true values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from counterprior import limits, progress
from counterprior.analysis.case import Case
from counterprior.analysis.spec import Dial, LikelihoodSpec
from counterprior.analysis.sweep import Sweep
from counterprior.checks import Refits
from counterprior.commands.calibrate.plan import Plan, combinations, contrast_of, crossed, evidence_of
from counterprior.commands.calibrate.tables import CALIBRATION_SCENARIOS
from counterprior.commands.kind import load_evidence
from counterprior.distributions import Distribution, Flat, Normal
from counterprior.errors import InputError, located, suggestion
from counterprior.findings import Findings
from counterprior.formulas.functions import ARITHMETIC
from counterprior.inputs.files import Files
from counterprior.models.base import Draws, Fit
from counterprior.models.contrasts import Contrast
from counterprior.numerics.arrays import Array
from counterprior.priors.language import parsed, resolve
from counterprior.simulation.calibration.scenario import (
    Replicable,
    Scenario,
    Truth,
)

_DOUBT = 4.0


@runtime_checkable
class Approximates(Protocol):
    """Evidence that may be simulated under a simpler likelihood than its own, whose `note` tells the user so."""

    def likelihood_to_simulate(self) -> LikelihoodSpec | None: ...


@runtime_checkable
class HasContrasts(Protocol):
    """A model in which linear functions of the parameters are exact under normal priors, with no effect at 0."""

    def with_contrasts(self, contrasts: Mapping[str, Contrast]) -> Replicable: ...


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
            model, quantities = _scored(plan, sweep)
        labels = ({"design": name} if name else {}) | {factor: factors[factor] for factor in varied}
        null, null_name = _null(sweep)
        control = designs[name].get("positive_control", False)
        for case in sweep.prior_cases:
            _require_batched(case, model.parameters)
            for truths, truth in _truths(plan, sweep, case, model.parameters):
                columns = {**labels, "prior": case.prior, **truths}
                scenarios.append(
                    Scenario(columns, model, case.priors, truth, quantities, null, control, null_name)
                )
        limits.require_within(len(scenarios), limits.SCENARIOS, "scenarios")
    limits.require_within(len(scenarios) * plan.replicates, limits.REPLICATES, "replicates in all")
    return scenarios


def _require_sound(plan: Plan) -> None:
    truths = combinations(plan.truth) if isinstance(plan.truth, dict) else 1
    count = max(len(plan.designs), 1) * combinations(plan.factors) * max(len(plan.priors), 1) * truths
    limits.require_within(count, limits.SCENARIOS, "scenarios")
    if not plan.evidence and not plan.designs:
        raise InputError('there is nothing to simulate. Give [evidence], [designs], or analysis = "FILE".')
    for name in plan.factors.keys() & CALIBRATION_SCENARIOS.columns.keys():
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
    dials = {
        name: Dial.model_construct(value=value, lower=value, upper=value) for name, value in factors.items()
    }
    primary = dict(list(plan.likelihoods.items())[:1])
    spec = plan.model_copy(update={"evidence": table, "dials": plan.dials | dials, "likelihoods": primary})
    evidence = load_evidence(spec, files)
    if isinstance(evidence, Approximates) and (simpler := evidence.likelihood_to_simulate()):
        findings.warn(str(simpler.note))
        evidence = load_evidence(spec.model_copy(update={"likelihoods": {"Simulated": simpler}}), files)
    sweep = Sweep(evidence)
    for warning in evidence.warnings:
        findings.warn(warning)
    return sweep


def _scored(plan: Plan, sweep: Sweep) -> tuple[Replicable, list[str]]:
    """The model that is simulated from, and the quantities that are scored."""
    if not isinstance(sweep.primary.model, Replicable):
        raise InputError(
            f"the kind is {sweep.evidence.kind!r}, but data can be simulated for linear, trial and single-arm. "
            "State a network or a regression as a linear model, with its variances taken as known."
        )
    model: Replicable = sweep.primary.model
    offered = list(model.parameters)
    if isinstance(model, HasContrasts):
        found = {name: contrast_of(formula, sweep.dials) for name, formula in sweep.quantities.items()}
        for name in sweep.quantities:
            sweep.read(sweep.primary.fit, name)
        contrasts = {name: contrast for name, contrast in found.items() if contrast}
        model, offered = model.with_contrasts(contrasts), [*offered, *contrasts]
    for name in plan.score or ():
        if name not in offered:
            raise InputError(
                f'score: "{name}" is not a parameter or a linear function of them. '
                f"{suggestion(name, offered)}"
            )
    return model, list(dict.fromkeys(plan.score or offered))


def _null(sweep: Sweep) -> tuple[float, str | None]:
    """The value that decisions are about, and its name. One arm has none unless the question gives a threshold."""
    marks = list(sweep.evidence.marks().values())
    has_effect = sweep.evidence.comparison or isinstance(sweep.primary.model, HasContrasts)
    return marks[0] if marks else 0.0, "no effect" if has_effect else "the threshold" if marks else None


def _require_batched(case: Case, parameters: Sequence[str]) -> None:
    several = isinstance(case.model, HasContrasts) and len(parameters) > 1
    for name, prior in case.priors.items():
        if several and not isinstance(prior, Normal | Flat):
            raise InputError(
                f'prior "{case.prior}" on {name} is {case.definitions[name]}, but a linear model is '
                "calibrated under normal() and flat() priors only."
            )


def _truths(
    plan: Plan, sweep: Sweep, case: Case, parameters: Sequence[str]
) -> Iterator[tuple[dict[str, float], Truth]]:
    """Each setting of the true values, with the columns that tell it from the others."""
    if plan.truth is None:
        yield (
            {},
            _Drawn(Refits(case.model, case.priors, case.fit).widened(dict.fromkeys(case.priors, _DOUBT))),
        )
    elif plan.truth == "prior":
        if not all(case.prior_fit[name].proper for name in parameters):
            raise InputError(f'truth = "prior" needs proper priors to draw from, but "{case.prior}" is not.')
        yield {}, _Stated({name: case.prior_fit[name] for name in parameters})
    elif isinstance(plan.truth, str):
        raise InputError(f'truth should be "prior" or a table of true values, but is "{plan.truth}".')
    else:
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
