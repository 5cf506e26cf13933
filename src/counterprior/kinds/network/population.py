"""Check the population that was stated against the covariates' values in the data."""

from collections.abc import Mapping, Sequence

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_number, number_of
from counterprior.models.network.covariates import read_covariate
from counterprior.numerics.arrays import Array


def settle_population(
    stated: Mapping[str, float | str], covariates: Sequence[str], tables: Sequence[Table], extrapolate: bool
) -> dict[str, float | str]:
    """Names that are no column's are left for the design to refuse."""
    settled = dict(stated)
    for name in covariates if stated else ():
        if not tables[-1].has(name):  # the true baseline risk
            continue
        covariate = read_covariate(tables, name)
        for column in (column for column in covariate.columns if column in stated):
            values, value = np.concatenate(covariate.columns[column]), stated[column]
            if isinstance(value, str) and value.endswith("%") and is_number(value[:-1]):
                if np.nanmin(values) < 0 or np.nanmax(values) > 1:
                    raise InputError(f'population gives "{column}" as {value}. Remove the %, as the data do.')
                value = settled[column] = number_of(value[:-1], ".") / 100
            if isinstance(value, str):
                continue
            if covariate.is_share and not 0 <= value <= 1:
                raise InputError(
                    f'population gives "{column}" as {value:g}, but it is a share. Give one from 0 to 1, '
                    "such as 0.85 for 85%."
                )
            if not np.isfinite(value):
                raise InputError(f'population gives "{column}" as {value}. Give a finite number.')
            if not extrapolate:
                _confirm_range(column, value, values)
    return settled


def _confirm_range(name: str, value: float, values: Array) -> None:
    """Far is beyond the range by more than its width, and by more than a quarter of the values' size."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if min(low, value) >= 0 and max(high, value) <= 1:
        return
    if max(low - value, value - high) > max(high - low, abs(low) / 4, abs(high) / 4):
        raise Ambiguous(
            f'population gives "{name}" as {value:g}, but the data run from {low:g} to {high:g}. '
            "Is it in their unit?",
            {"another unit": "the value in the data's unit", "effects that far away": "--extrapolate"},
        )
