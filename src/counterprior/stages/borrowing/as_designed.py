"""The operating characteristics of a finished trial: its sizes, its prior and its conclusion, taken as a design."""

from dataclasses import replace

from counterprior.analysis.case import Case
from counterprior.analysis.ladder import NO_BORROWING, reference_prior
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Flat
from counterprior.distributions.links import CLOGLOG
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part
from counterprior.findings.tables.design import DESIGN_SCENARIOS, SUCCESS
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.numerics.arrays import floats
from counterprior.priors.context import Unit
from counterprior.priors.language import resolve
from counterprior.simulation.design.arms import Arm, BinaryArm, NormalArm, RateArm
from counterprior.stages.borrowing.observed import Summarised
from counterprior.stages.design.characteristics import (
    Scenarios,
    add_characteristics,
    centre_of,
    default_values,
    null_effects,
)
from counterprior.stages.design.planned import PlannedTrial

# Larger trials take seconds, which `counterprior design` may spend but an analysis should not.
_LARGEST_COUNT = 2_000


def add_as_designed(sweep: Sweep, case: Case, parameter: str, findings: Findings) -> None:
    """Raises NotAvailable for a trial or a conclusion that has no exact design."""
    if sweep.conclusion is None:
        raise NotAvailable("there is no conclusion to take as the rule for success.")
    trial = _as_planned(sweep, case, findings)
    try:
        criteria = [trial.criterion(sweep.conclusion, sweep.question.certainty)]
        plain = {**case.priors, parameter: resolve(reference_prior(trial.contexts[parameter]))}
        designs = {
            case.prior: trial.design(case.priors, criteria),
            NO_BORROWING: trial.design(plain, criteria),
        }
        first, question = designs[case.prior], sweep.question
        last = (
            (first.control or first.treatment).prior
            if parameter == trial.parameters[-1]
            else case.fit["control"]
        )
        stated = question.meaningful if question.target is None else question.target
        target = None if stated is None else trial.effect_of(stated, "target")
        # For one arm, `meaningful` is the threshold itself.
        target = None if target == criteria[0].threshold else target
        scenarios = Scenarios(floats([]), centre_of(last), null_effects(criteria), target)
        scenarios = replace(scenarios, values=default_values(trial, first, scenarios))
        add_characteristics(designs, trial, scenarios, findings)
    except InputError as error:
        raise NotAvailable(str(error)) from None
    findings.add(SUCCESS, [{"conclusion": sweep.conclusion.text, "certainty": question.certainty}])
    findings.say(findings.rows(DESIGN_SCENARIOS)[0]["finding"], Part.DETAIL)


def _as_planned(sweep: Sweep, case: Case, findings: Findings) -> PlannedTrial:
    model = case.model
    if (
        not (isinstance(model, Summarised) and model.summaries.keys() <= case.priors.keys())
        or model.link is CLOGLOG
    ):
        raise NotAvailable("they are exact for one arm, one estimate, or two arms with a prior on each.")
    arms = {name: _arm(each, sweep.context(name).unit) for name, each in model.summaries.items()}
    labels = {name: findings.label(name) for name in arms}
    labels["effect"] = findings.label("effect" if len(arms) == 2 else next(iter(arms)))
    contexts = {name: sweep.context(name) for name in arms}
    return PlannedTrial(arms, contexts, labels, model.link, sweep.evidence.files, sweep.evidence.warnings)


def _arm(observed: Observed, unit: Unit | None) -> Arm:
    if type(observed) is NormalEstimate and unit and unit.family == "normal":
        return NormalArm(Flat(), float(observed.se))
    if isinstance(observed, Binomial) and observed.n <= _LARGEST_COUNT:
        return BinaryArm(Flat(), float(observed.n))
    if isinstance(observed, Poisson) and observed.events <= _LARGEST_COUNT / 2:
        return RateArm(Flat(), float(observed.exposure))
    raise NotAvailable(f"they are added for arms of up to {_LARGEST_COUNT:,} under the exact likelihood.")
