"""A table of published model inputs, as fitted distributions and draws for a probabilistic sensitivity analysis."""

import math

import numpy as np

from counterprior import limits
from counterprior.commands.prior.spec import InputsSpec, PriorFile
from counterprior.commands.prior.tables import INPUTS, PSA_DRAWS
from counterprior.distributions import Distribution
from counterprior.errors import InputError, located, suggestion
from counterprior.findings import Findings, wording
from counterprior.inputs.files import Files
from counterprior.inputs.table import Table, read_table
from counterprior.models.base import IndependentFit
from counterprior.numerics.arrays import Array
from counterprior.priors import matching
from counterprior.stages.estimates import summary_columns

SUGGESTED = {
    "probability": "beta",
    "utility": "beta",
    "cost": "gamma",
    "rate": "gamma",
    "disutility": "gamma",
    "ratio": "log_normal",
    "difference": "normal",
}
# A fitted centre this far from the published one, as a share of the interval's width, is worth a warning.
_OFF_CENTRE = 0.1


def describe_inputs(spec: PriorFile, inputs: InputsSpec, files: Files, findings: Findings) -> None:
    """Columns: `name`, `type` or `family`, and `mean` with `se`, or `lower` and `upper`."""
    table = read_table(files.locate(inputs.data), sheet=inputs.sheet)
    findings.warnings.extend(table.notes)
    limits.require_within(len(table) * inputs.draws, limits.INPUT_VALUES, "values to draw")
    names = table.labels(next((column for column in ("parameter", "input") if table.has(column)), "name"))
    kinds, families, sources = (_optional_labels(table, column) for column in ("type", "family", "source"))
    centre = "estimate" if table.has("estimate") and not table.has("mean") else "mean"
    numbers = np.column_stack(
        [_optional_numbers(table, column) for column in (centre, "se", "lower", "upper")]
    )
    fitted: dict[str, Distribution] = {}
    for index, name in enumerate(names):
        mean, se, lower, upper = numbers[index].tolist()
        with located(f'{table.where(index)}, "{name}"'):
            if name in fitted or name == "draw":
                raise InputError("this name is taken. Give each input one of its own.")
            family = _family(kinds[index], families[index])
            fitted[name], basis = _fit(family, mean, se, lower, upper, spec.level)
        prior = fitted[name]
        if basis == "interval" and min(abs(prior.mean - mean), abs(prior.median - mean)) > _OFF_CENTRE * (
            upper - lower
        ):
            findings.warn(
                f'"{name}": a {family} with this interval centres on '
                f"{wording.number(float(prior.median))}, not on the published "
                f"{mean:g}."
            )
        row = {
            "input": name,
            "type": kinds[index] or None,
            "family": family,
            "distribution": format(prior, ".6g"),
            "fitted_to": basis,
        }
        summaries = summary_columns(prior, spec.level)
        findings.add(INPUTS, [row | summaries | {"source": sources[index] or None}])
    rng = np.random.default_rng(spec.seed)
    draws = np.column_stack(list(IndependentFit(fitted).draws(inputs.draws, rng).values()))
    rows = enumerate(rng.permutation(draws).tolist(), 1)
    findings.adopt(
        PSA_DRAWS, [{"draw": number, **dict(zip(names, row, strict=True))} for number, row in rows]
    )
    findings.say(
        f"Distributions were fitted to {wording.counted(len(names), 'input')}, "
        f"and {inputs.draws:,} independent draws of each "
        'are in the table "psa_draws" of the Excel, CSV and JSON output.'
    )


def _family(kind: str, stated: str) -> str:
    if stated:
        family = stated.lower().replace("-", "_").replace(" ", "_").replace("lognormal", "log_normal")
        if family not in matching.RANGES:
            raise InputError(f'there is no family "{stated}". {suggestion(stated, matching.RANGES)}')
        return family
    if kind.lower() not in SUGGESTED:
        raise InputError(
            f"{f'there is no type {kind!r}' if kind else 'give its type, or a family'}. {suggestion(kind, SUGGESTED)}"
        )
    return SUGGESTED[kind.lower()]


def _fit(
    family: str, mean: float, se: float, lower: float, upper: float, level: float
) -> tuple[Distribution, str]:
    if not math.isnan(mean + se):
        return matching.from_moments(family, np.array(mean), np.array(se)), "mean and SE"
    if math.isnan(lower + upper):
        raise InputError("give a mean with its se, or the lower and upper limits.")
    if mean < lower or mean > upper:
        raise InputError(f"the mean, {mean:g}, lies outside its interval, {lower:g} to {upper:g}.")
    return matching.from_interval(family, lower, upper, level), "interval"


def _optional_labels(table: Table, column: str) -> list[str]:
    return (
        [label or "" for label in table.labels(column, allow_missing=True)]
        if table.has(column)
        else [""] * len(table)
    )


def _optional_numbers(table: Table, column: str) -> Array:
    return table.numbers(column, allow_missing=True) if table.has(column) else np.full(len(table), np.nan)
