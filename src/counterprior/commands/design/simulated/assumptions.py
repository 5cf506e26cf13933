"""The two sides that a simulated design crosses: what is true, and how the data are analysed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from counterprior.analysis.ladder import reference_prior
from counterprior.analysis.likelihoods import read_likelihood, require_suited
from counterprior.analysis.schema import plain
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec
from counterprior.commands.design.simulated.protocol import by_arm
from counterprior.commands.design.simulated.spec import SimulatedSpec
from counterprior.distributions import Flat, Normal
from counterprior.distributions.parts import Parts, parts_of
from counterprior.errors import Ambiguous, InputError, located
from counterprior.findings import Findings
from counterprior.findings.tables.core import LIKELIHOODS, PRIORS
from counterprior.inputs.controls import find_arm
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.language import PriorLike, resolve, text_of
from counterprior.simulation.design.arms import Criterion
from counterprior.simulation.multiarm.likelihoods import SUITED
from counterprior.simulation.multiarm.patients import Truth
from counterprior.simulation.multiarm.study import false_claims
from counterprior.simulation.multiarm.trials import Analysis, Protocol
from counterprior.stages.assumptions import DEFAULT_SOURCE, claim
from counterprior.stages.design.planned import PlannedTrial

LEVEL = 0.95
NULL, AT_THE_MARGIN = "No arm better", "Every arm at the margin"
_OUTCOME_OF = {
    "df": ("normal",),
    "sd": ("normal",),
    "icc": ("normal", "binary"),
    "overdispersion": ("count",),
}
_VALUES = TypeAdapter[Any](
    list[float] | dict[str, float], config=ConfigDict(strict=True, allow_inf_nan=False)
)
_TITLES = {
    "separate_sds": "Normal",
    "student_t": "Student-t",
    "random_clusters": "Random clusters",
    "binomial": "Binomial",
    "beta_binomial": "Beta-binomial",
    "negative_binomial": "Negative binomial",
    "poisson": "Poisson",
}


@dataclass(frozen=True)
class Condition:
    """A scenario's true values: as planned, or with one `departure` at a `value`."""

    scenario: str
    departure: str | None
    value: float | None


def truths_of(spec: SimulatedSpec, protocol: Protocol, pair: PlannedTrial) -> dict[Condition, Truth]:
    design, planned = spec.design, {}
    for name, stated in spec.truth.items():
        with located(f'truth "{name}"'):
            values = _values(stated, design.arms)
            pair.require_possible(values, "a true value")
        planned[name] = Truth(
            design.outcome, tuple(values), design.cluster_size, design.exposure or 1, design.sd or 1
        )
        if protocol.control is not None and protocol.tests_against_control:
            # So that a scenario at the margin of a ratio stays there as the control moves.
            planned[name] = replace(planned[name], anchor=protocol.control, link=_decisive(protocol).link)
    null = _null(next(iter(planned.values())), protocol)
    if not any(_is_null(truth, protocol) for truth in planned.values()):
        at_margin = protocol.tests_against_control and _decisive(protocol).threshold != 0
        title = AT_THE_MARGIN if at_margin else NULL
        with located(f'truth "{title}", which is added since none is at the margin of success'):
            pair.require_possible(floats(null.values), "a true value")
        planned[f"{title} (added)" if title in planned else title] = null
    truths = {Condition(name, None, None): truth for name, truth in planned.items()}
    for key, tried in spec.departures.model_dump(exclude_none=True).items():
        with located(f"departures.{key}"):
            if design.outcome not in _OUTCOME_OF.get(key, (design.outcome,)):
                raise InputError(f"it is for a {' or '.join(_OUTCOME_OF[key])} outcome.")
            if key == "icc" and design.cluster_size == 1:
                raise InputError("it needs clusters. Give cluster_size in [design].")
            if key == "trend" and len(protocol.units) == 1:
                raise InputError("it acts between stages, so it needs looks in [design].")
            for value in sorted(set(tried), reverse=key == "df"):
                for name, truth in planned.items():
                    truths[Condition(name, key, value)] = moved = replace(truth, **{key: value})
                    if key in ("drift", "trend"):
                        pair.require_possible(
                            floats(truth.values[truth.anchor] + value),
                            f'at {value:g}, a true value of "{name}"',
                        )
                    pair.require_possible(
                        np.append(moved.at(0), moved.at(1)), f'at {value:g}, a true value of "{name}"'
                    )
    return truths


def _values(stated: object, arms: list[str]) -> Array:
    try:
        given = _VALUES.validate_python(plain(stated.tolist() if isinstance(stated, np.ndarray) else stated))
    except ValidationError:
        raise InputError(
            "give a number for each arm, as a list in the order of arms, or as a table by name."
        ) from None
    values = by_arm(given, arms, np.nan, "arm") if isinstance(given, dict) else floats(given)
    if (found := np.isfinite(values).sum()) != len(arms):
        raise InputError(f"found {found} values, but there are {len(arms)} arms.")
    return values


def _decisive(protocol: Protocol) -> Criterion:
    """The criterion for success with the highest certainty, and of those the most demanding."""
    return max(
        protocol.success[-1], key=lambda each: (each.certainty, each.threshold * (1 if each.above else -1))
    )


def _null(truth: Truth, protocol: Protocol) -> Truth:
    """Every arm on the edge of a false claim: at the margin of success, or level in utility."""
    values, control = floats(truth.values), protocol.control
    if control is not None and protocol.tests_against_control:
        criterion = _decisive(protocol)
        edge = criterion.link.shift(values[control], criterion.threshold)
        return replace(truth, values=tuple(np.where(protocol.experimental, edge, values[control])))
    base = int(protocol.utilities(values).argmin()) if control is None else control
    return replace(
        truth, values=tuple(values[base] + protocol.sign * (protocol.handicaps - protocol.handicaps[base]))
    )


def _is_null(truth: Truth, protocol: Protocol) -> bool:
    level = np.allclose(truth.values, _null(truth, protocol).values, rtol=1e-9, atol=1e-12)
    return bool(level and false_claims(protocol, truth)[protocol.experimental].all())


def analyses_of(
    spec: SimulatedSpec, protocol: Protocol, pair: PlannedTrial, findings: Findings
) -> dict[tuple[str, str], Analysis]:
    """Each prior with each likelihood, the primary first."""
    priors, likelihoods = {}, {}
    for name, member in (spec.priors or {"Reference": PriorSpec()}).items():
        with located(f'prior "{name}"'):
            priors[name] = _priors(name, member, protocol, pair, findings)
    for name, stated in (spec.likelihoods or _default_likelihoods(spec)).items():
        with located(f'likelihood "{name}"'):
            likelihoods[name] = _likelihood(stated.model, spec)
        findings.add(LIKELIHOODS, [{"likelihood": name, "definition": stated.model, "source": stated.source}])
    return {
        (prior, name): Analysis(parts, *model)
        for prior, parts in priors.items()
        for name, model in likelihoods.items()
    }


def _priors(
    name: str, member: PriorSpec, protocol: Protocol, pair: PlannedTrial, findings: Findings
) -> list[Parts]:
    arms, context = protocol.arms, pair.context("control")
    on: dict[int | None, PriorLike] = {}
    for key, stated in member.on.items():
        if key == MAIN_PARAMETER and protocol.control is not None:
            text = text_of(stated)
            raise Ambiguous(
                f"Which arms is {text} for?",
                {"every arm": f'arm = "{text}"', "the control": f'control = "{text}"'},
            )
        if key == "control" and protocol.control is not None:
            on[protocol.control] = stated
        elif key in ("arm", MAIN_PARAMETER):
            on[None] = stated
        else:
            on[find_arm(arms, key[4:-1].strip("'\"") if key.startswith("arm[") else key, "arm")] = stated
    parts = {}
    for arm in dict.fromkeys(arm if arm in on else None for arm in range(len(arms))):
        definition = on.get(arm) or reference_prior(context)
        prior = pair.admit("control", resolve(definition, context))
        conjugate = pair.design(dict.fromkeys(pair.parameters, prior), []).treatment
        found = parts_of(
            Normal(0, 1e100) if isinstance(conjugate.prior, Flat) else conjugate.prior, conjugate.family
        )
        # Jeffreys' prior for a rate is a gamma whose own rate is zero.
        parts[arm] = replace(found, second=np.maximum(found.second, 1e-100))
        parameter = "arm" if arm is None else f"arm[{arms[arm]}]"
        if not findings.rows("quantities", quantity=parameter):
            title = "Each arm" if arm is None else arms[arm]
            findings.add_labels({parameter: replace(pair.labels["control"], title=title)})
        row = {
            "prior": name,
            "parameter": parameter,
            "definition": text_of(definition),
            "distribution": format(prior),
        }
        source = member.source if arm in on else DEFAULT_SOURCE
        findings.add(PRIORS, [row | {"source": source} | claim(prior, context, LEVEL, "moment")])
    return [parts[arm if arm in on else None] for arm in range(len(arms))]


def _default_likelihoods(spec: SimulatedSpec) -> dict[str, LikelihoodSpec]:
    clustered = spec.design.cluster_size > 1
    names = {
        "normal": ["random_clusters", "separate_sds"] if clustered else ["separate_sds"],
        "binary": ["beta_binomial", "binomial"] if clustered else ["binomial"],
        "count": ["negative_binomial", "poisson"],
    }[spec.design.outcome] + (["student_t"] if spec.departures.df else [])
    return {
        _TITLES[name]: LikelihoodSpec(model=f"{name}()", source="Default for this outcome") for name in names
    }


def _likelihood(text: str, spec: SimulatedSpec) -> tuple[str, dict[str, float]]:
    likelihood = read_likelihood(text, {})
    require_suited(likelihood, SUITED[spec.design.outcome], f"a simulated {spec.design.outcome} outcome")
    name, settings = likelihood.name, {key: float(value) for key, value in likelihood.settings.items()}
    if name in ("random_clusters", "beta_binomial", "design_effect") and spec.design.cluster_size == 1:
        raise InputError(f"{name}() needs clusters. Give cluster_size in [design].")
    if name == "design_effect" and not 0 <= settings.get("rho", -1) <= 1:
        raise InputError("give its correlation, from 0 to 1, as in design_effect(rho=0.05).")
    if settings.get("sigma", 1) <= 0 or settings.get("df", 4) < 2:
        raise InputError("sigma must be above 0, and df at least 2.")
    return name, settings
