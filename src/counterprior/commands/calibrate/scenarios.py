"""The scenarios of a plan: designs × factors × priors × true values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from counterprior import limits, progress
from counterprior.analysis.case import Case
from counterprior.analysis.communities import gather_community
from counterprior.analysis.likelihoods import read_likelihood
from counterprior.analysis.spec import Dial, LikelihoodSpec
from counterprior.analysis.sweep import Sweep
from counterprior.checks import Refits
from counterprior.commands.calibrate.plan import Plan, combinations, contrast_of, crossed, evidence_of
from counterprior.commands.calibrate.tables import CALIBRATION_SCENARIOS
from counterprior.commands.kind import load_evidence
from counterprior.distributions import Distribution, Flat, Normal
from counterprior.errors import InputError, NotAvailable, located, suggestion
from counterprior.findings import Findings
from counterprior.formulas import Formula
from counterprior.formulas.functions import ARITHMETIC
from counterprior.inputs.files import Files
from counterprior.models.base import Draws, Fit
from counterprior.models.contrasts import Contrast
from counterprior.models.linear.binary import BinaryArms, BinaryRows
from counterprior.models.replicates import OneByOne, Replicable, Replicator
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.language import parsed, resolve
from counterprior.simulation.calibration.scenario import Scenario, Truth

_DOUBT = 4.0
_POOLED_DRAWS = 4096


@runtime_checkable
class HasContrasts(Protocol):
    """A model in which linear functions of the parameters are exact under normal priors, with no effect at 0."""

    def with_contrasts(self, contrasts: Mapping[str, Contrast]) -> Replicator: ...


@dataclass(frozen=True)
class _Stated:
    """Each parameter's true value, or the distribution that it is drawn from afresh in each replicate.

    The rest are taken together from a `pool` of joint draws.
    """

    values: Mapping[str, float | Distribution]
    pool: Draws = field(default_factory=dict)

    def __call__(self, size: int, rng: np.random.Generator) -> Draws:
        chosen = rng.integers(_POOLED_DRAWS, size=size) if self.pool else 0
        return {name: draws[chosen] for name, draws in self.pool.items()} | {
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
            table, arms = evidence_of(plan, designs[name], factors)
            sweep = _sweep(plan, table, factors, files, findings)
        labels = ({"design": name} if name else {}) | {factor: factors[factor] for factor in varied}
        null, null_name = _null(sweep)
        control = designs[name].get("positive_control", False)
        for case in sweep.prior_cases:
            model, quantities, derived = _scored(plan, sweep, case, arms)
            _require_batched(case, several=len(model.parameters) > 1 or arms is not None)
            for truths, truth in _truths(plan, sweep, case, model, findings):
                columns = {**labels, "prior": case.prior, **truths}
                scenarios.append(
                    Scenario(
                        columns,
                        model,
                        case.priors,
                        truth,
                        quantities,
                        null,
                        control,
                        null_name,
                        derived,
                        sweep.dials,
                    )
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
    plan: Plan, table: dict[str, Any], factors: Mapping[str, float], files: Files, findings: Findings
) -> Sweep:
    """The analysis of one design, in which the factors are dials that stay where they are put."""
    dials = {
        name: Dial.model_construct(value=value, lower=value, upper=value) for name, value in factors.items()
    }
    changes = {"evidence": table, "dials": plan.dials | dials, "likelihoods": _first(plan.likelihoods)}
    evidence = load_evidence(
        plan.model_copy(update={key: each for key, each in changes.items() if each}), files
    )
    gather_community(evidence)  # the default likelihood may turn on where the priors are
    primary = _first(evidence.spec.likelihoods or evidence.default_likelihoods())
    evidence.spec = evidence.spec.model_copy(update={"likelihoods": primary})
    ((name, likelihood),) = primary.items()
    with located(f'likelihood "{name}"'):
        at = {dial: floats(each.value) for dial, each in evidence.spec.dials.items()}
        model = evidence.model(read_likelihood(likelihood.model, at))
    if not isinstance(model, Replicable):
        raise InputError(
            f"the model of this {evidence.kind} analysis does not say how new data arise, so it cannot be "
            "calibrated. State its estimates as a linear model, with their variances taken as known."
        )
    model.replicator({})  # it may refuse, and should before anything is fitted
    sweep = Sweep(evidence)
    for warning in evidence.warnings:
        findings.warn(warning)
    return sweep


def _first(likelihoods: Mapping[str, LikelihoodSpec]) -> dict[str, LikelihoodSpec]:
    return dict(list(likelihoods.items())[:1])


def _scored(
    plan: Plan, sweep: Sweep[Any, Any], case: Case[Any], arms: BinaryArms | None
) -> tuple[Replicator, list[str], dict[str, Formula]]:
    """The source of replicates, the quantities that are scored, and the formulas of those that it does not offer."""
    model = (
        BinaryRows(case.model, arms)
        if arms
        else case.model.replicator(case.priors if plan.truth == "prior" else {})
    )
    usual = offered = list(model.parameters)
    derived = {}
    for name in sweep.quantities if isinstance(model, HasContrasts | OneByOne) else ():
        sweep.read(case.fit, name)
    if isinstance(model, HasContrasts):
        found = {name: contrast_of(formula, sweep.dials) for name, formula in sweep.quantities.items()}
        contrasts = {name: contrast for name, contrast in found.items() if contrast}
        model, usual = model.with_contrasts(contrasts), [*offered, *contrasts]
        offered = usual
    elif isinstance(model, OneByOne):
        known = {*model.quantities, *sweep.dials}
        derived = {
            name: formula
            for name, formula in sweep.quantities.items()
            if set(formula.names) <= known and not set(formula.names) <= sweep.dials.keys()
        }
        checked = [name for name in sweep.evidence.checked(case.fit) if name in model.quantities]
        # Beside effects, a spread such as τ has no wrong side, and would only dilute the rates.
        signed = [name for name in checked if sweep.context(name).support[0] < 0]
        usual, offered = signed or checked or offered, [*model.quantities, *derived]
    for name in plan.score or ():
        if name not in offered:
            raise InputError(
                f'score: "{name}" is not a quantity whose true value is known here. {suggestion(name, offered)}'
            )
    scored = list(dict.fromkeys(plan.score or usual))
    return model, scored, {name: derived[name] for name in scored if name in derived}


def _null(sweep: Sweep) -> tuple[float, str | None]:
    """The value that decisions are about, and its name. One arm has none unless the question gives a threshold."""
    marks = list(sweep.evidence.marks().values())
    has_effect = sweep.evidence.comparison or isinstance(sweep.primary.model, HasContrasts)
    return marks[0] if marks else 0.0, "no effect" if has_effect else "the threshold" if marks else None


def _require_batched(case: Case, *, several: bool) -> None:
    for name, prior in case.priors.items():
        if several and isinstance(case.model, HasContrasts) and not isinstance(prior, Normal | Flat):
            raise InputError(
                f'prior "{case.prior}" on {name} is {case.definitions[name]}, but a linear model is '
                "calibrated under normal() and flat() priors only."
            )


def _truths(
    plan: Plan, sweep: Sweep, case: Case, model: Replicator, findings: Findings
) -> Iterator[tuple[dict[str, float], Truth]]:
    """Each setting of the true values, with the columns that tell it from the others."""
    parameters, one_by_one = model.parameters, isinstance(model, OneByOne)

    def pool(fit: Fit, names: Sequence[str] = parameters) -> Draws:
        draws = fit.draws(_POOLED_DRAWS, np.random.default_rng(plan.seed))
        return {name: draws[name] for name in names}

    if plan.truth is None:
        try:
            wider = Refits(case.model, case.priors, case.fit).widened(dict.fromkeys(case.priors, _DOUBT))
        except NotAvailable:
            wider = case.fit
            findings.warn(
                f'Prior "{case.prior}" could not be fitted four times as wide, so its true values come from its own '
                "posterior, which flatters it. State those that you fear under [truth]."
            )
        yield {}, _Stated({}, pool(wider)) if one_by_one else _Drawn(wider)
    elif plan.truth == "prior":
        before = case.prior_fit
        if not _proper(before, parameters):
            raise InputError(f'truth = "prior" needs proper priors to draw from, but "{case.prior}" is not.')
        yield (
            {},
            _Stated({}, pool(before)) if one_by_one else _Stated({name: before[name] for name in parameters}),
        )
    elif isinstance(plan.truth, str):
        raise InputError(f'truth should be "prior" or a table of true values, but is "{plan.truth}".')
    else:
        for name in plan.truth.keys() - set(parameters):
            raise InputError(f'[truth] has no parameter "{name}". {suggestion(name, parameters)}')
        if (missing := [name for name in parameters if name not in plan.truth]) and not one_by_one:
            raise InputError(
                f"[truth] needs a value for every parameter, but lacks {', '.join(missing[:8])}."
            )
        given, rest = (
            [name for name in parameters if name in plan.truth],
            pool(case.fit, missing) if missing else {},
        )
        for setting in crossed(plan.truth):
            varied = {f"true {name}": setting[name] for name in given if isinstance(plan.truth[name], list)}
            yield varied, _Stated({name: _true_value(sweep, name, setting[name]) for name in given}, rest)


def _proper(prior: Fit, parameters: Sequence[str]) -> bool:
    try:
        return all(prior[name].proper for name in parameters)
    except NotAvailable:
        return False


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
