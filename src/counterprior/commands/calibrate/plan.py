"""The calibration file: an analysis file, with designs, factors and true values to simulate from."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from counterprior.analysis.schema import Probability, Strict
from counterprior.analysis.spec import Spec
from counterprior.checks.power_scaling import Distance
from counterprior.errors import InputError, located, suggestion
from counterprior.formulas import Formula
from counterprior.limits import LINEAR_OBSERVATIONS, require_within
from counterprior.models.contrasts import Contrast, as_contrast
from counterprior.models.linear.binary import BinaryArms
from counterprior.models.linear.observations import as_matrix
from counterprior.numerics.arrays import Array
from counterprior.priors.language import parsed

Levels = Annotated[list[float], Field(min_length=1)]
Entry = float | str

_MOST_PATIENTS = 10**7


class Trial(Strict):
    """A trial that observes linear formulas of the parameters, once for each combination in `for_each`.

    With `patients` in each arm and a `control_risk`, the formulas are log odds ratios, observed through binomial
    events. `covariance` is then that of their true values alone.
    """

    observes: Annotated[list[str], Field(min_length=1)]
    covariance: list[list[Entry]] | list[Entry]
    for_each: dict[str, Levels] = Field(default_factory=dict)
    patients: Entry | None = None
    control_risk: Entry | None = None


class Plan(Spec):
    """A design's keys replace those of `[evidence]`. It may also be a `positive_control`, or list its `trials`."""

    evidence: dict[str, Any] = Field(default_factory=dict)
    replicates: Annotated[int, Field(ge=40)] = 2000
    false_alarm: Probability = 0.10
    decision_certainty: Probability = 0.95
    distance: Distance | None = None
    score: Annotated[list[str], Field(min_length=1)] | None = None
    factors: dict[str, Levels | float] = Field(default_factory=dict)
    truth: dict[str, Levels | float | str] | str | None = None
    designs: dict[str, dict[str, Any]] = Field(default_factory=dict)
    trials: dict[str, Trial] = Field(default_factory=dict)


def crossed(factors: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Every combination of the values that are lists, with the others as they are."""
    levels = [each if isinstance(each, list) else [each] for each in factors.values()]
    return (dict(zip(factors, values, strict=True)) for values in product(*levels))


def combinations(factors: Mapping[str, Any]) -> float:
    return float(np.prod([float(len(each)) for each in factors.values() if isinstance(each, list)]))


def evidence_of(
    plan: Plan, design: Mapping[str, Any], factors: Mapping[str, float]
) -> tuple[dict[str, Any], BinaryArms | None]:
    """The `[evidence]` of one design at one setting of the factors, and its arms if the outcome is binary.

    Made-up zeros stand for missing data.
    """
    table = {"kind": "linear", **plan.evidence, **design}
    table.pop("positive_control", None)
    if table["kind"] != "linear":
        return table, None
    arms = None
    if "trials" in table:
        rows, covariance, arms = _assembled(plan, table.pop("trials"), table.get("parameters"), factors)
        table |= {"design": rows, "covariance": (arms.rough_covariance if arms else covariance).tolist()}
    for key in table.keys() & {"design", "covariance"}:
        with located(key):
            table[key] = _evaluated(table[key], factors)
    if "design" in table and hasattr(table["design"], "__len__") and (design or "observed" not in table):
        table["observed"] = [0.0] * len(table["design"])
    return table, arms


def contrast_of(formula: Formula, constants: Mapping[str, Any]) -> Contrast | None:
    names = [name for name in formula.names if name not in constants]
    return as_contrast(lambda values: formula.numbers({**constants, **values}), names)


def _evaluated(entries: Any, factors: Mapping[str, float]) -> Any:
    if isinstance(entries, list):
        return [_evaluated(entry, factors) for entry in entries]
    return float(parsed(entries).numbers(factors)) if isinstance(entries, str) else entries


def _assembled(
    plan: Plan, names: Any, parameters: Any, factors: Mapping[str, float]
) -> tuple[list[list[float]], Array, BinaryArms | None]:
    """The design matrix and block-diagonal covariance of the named trials, and any arms."""
    if not isinstance(parameters, list):
        raise InputError('[evidence] needs "parameters", a list of names.')
    if not isinstance(names, list) or not names:
        raise InputError("trials should be a list of the names of [trials] tables.")
    rows: list[list[float]] = []
    blocks, arms = [], []
    for name in map(str, names):
        if name not in plan.trials:
            raise InputError(f'there is no trial "{name}". {suggestion(name, plan.trials)}')
        trial = plan.trials[name]
        require_within(
            len(rows) + combinations(trial.for_each) * len(trial.observes),
            LINEAR_OBSERVATIONS,
            "observations",
        )
        for setting in crossed(trial.for_each):
            with located(f'trial "{name}"'):
                rows += [_row(text, parameters, {**factors, **setting}) for text in trial.observes]
                blocks.append(
                    as_matrix(_evaluated(trial.covariance, {**factors, **setting}), len(trial.observes))
                )
                if trial.patients is not None or trial.control_risk is not None:
                    arms += [_arm(trial, blocks[-1], {**factors, **setting})] * len(trial.observes)
    covariance, start = np.zeros((len(rows), len(rows))), 0
    for block in blocks:
        covariance[start : start + len(block), start : start + len(block)] = block
        start += len(block)
    if 0 < len(arms) < len(rows):
        raise InputError("some of its trials give patients and some do not. Give them for all, or for none.")
    if not arms:
        return rows, covariance, None
    patients, risks = np.transpose(arms)
    return rows, covariance, BinaryArms(patients, risks, covariance)


def _arm(trial: Trial, heterogeneity: Array, factors: Mapping[str, float]) -> tuple[float, float]:
    if trial.patients is None or trial.control_risk is None:
        raise InputError("a binary outcome needs both patients and control_risk.")
    patients, risk = _evaluated([trial.patients, trial.control_risk], factors)
    if not (1 <= patients <= _MOST_PATIENTS and abs(patients - round(patients)) < 1e-6):
        raise InputError(
            f"patients must be a whole number from 1 to {_MOST_PATIENTS:,}, but is {patients:g}."
        )
    if not 0 < risk < 1:
        raise InputError(f"control_risk must lie between 0 and 1, but is {risk:g}.")
    if np.linalg.eigvalsh(heterogeneity).min() < -1e-12:
        raise InputError("covariance implies a negative variance, or a correlation above 1.")
    return round(patients), risk


def _row(text: str, parameters: list[str], constants: Mapping[str, float]) -> list[float]:
    formula = parsed(text)
    for name in formula.names:
        if name not in parameters and name not in constants:
            known = suggestion(name, [*map(str, parameters), *constants])
            raise InputError(f'"{name}" in "{text}" is neither a parameter nor a factor. {known}')
    contrast = contrast_of(formula, constants)
    if contrast is None or contrast.constant != 0:
        raise InputError(f'"{text}" must be a weighted sum of parameters, such as "d + 0.5 * gamma".')
    return [float(contrast.weights.get(name, 0)) for name in parameters]
