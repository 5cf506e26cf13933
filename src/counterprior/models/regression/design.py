"""From a formula's terms and a table to centred columns, one for each coefficient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from counterprior import limits
from counterprior.errors import InputError
from counterprior.inputs.patients.columns import (
    Factor,
    Values,
    factor_of,
    header_of,
    holds_numbers,
    read_factor,
    with_codes,
)
from counterprior.inputs.patients.headers import is_group, is_identifier, is_unordered
from counterprior.inputs.table import Table
from counterprior.models.regression.formula import Term, Variable, as_term
from counterprior.numerics.arrays import Array, floats

_MOST_LEVELS = 100
_DEPENDENT = 1e-7  # a singular value of standardised columns, beside the largest


@dataclass(frozen=True, eq=False)
class Columns:
    """`matrix` has a row for each patient, and `under[ARM]` is the same had they all had that arm.

    `steps` is an ordinary change in each column: an SD of a number, and the gap between two values or levels.
    """

    names: tuple[str, ...]
    matrix: Array
    steps: Array
    under: Mapping[str, Array]

    def dependent(self) -> list[str]:
        """The coefficients that the data cannot tell apart, since their columns are sums of each other."""
        scaled = self.matrix / self.steps
        if not scaled.size:
            return []
        _, sizes, directions = np.linalg.svd(np.linalg.qr(scaled, mode="r"))
        null = directions[np.sum(sizes > _DEPENDENT * sizes[0]) :]
        return [name for name, share in zip(self.names, (null**2).sum(axis=0), strict=True) if share > 1e-8]


def read_variable(table: Table, variable: Variable, *, factor: bool = False) -> Values:
    """Words are a factor, and so are the codes of sites or races. The table's columns go by their own headers."""
    factor = factor or variable.factor
    if variable.expression is None:
        header = header_of(table, variable.name)
        if factor or is_group(header) or not holds_numbers(table, header):
            return read_factor(table, header)
        numbers = table.numbers(header, allow_missing=True)
        coded = is_unordered(header) and len(factor_of(numbers).levels) > 2 and not np.any(numbers % 1 > 0)
        return factor_of(numbers) if coded else numbers
    for name in variable.columns:
        table = with_codes(table, header_of(table, name))
    columns = {name: table.numbers(header_of(table, name), allow_missing=True) for name in variable.columns}
    absent = np.isnan(list(columns.values())).any(axis=0)
    values = variable.expression.numbers(columns)
    if values.shape != absent.shape:
        raise InputError(f'"{variable.name}" does not give one number for each row.')
    for row in np.flatnonzero(~np.isfinite(values) & ~absent)[:1]:
        raise InputError(
            f"{table.where(row)}: {variable.name} is infinite or undefined there, as is the log of zero or less."
        )
    values = np.where(absent, np.nan, values)
    return factor_of(values) if factor else values


def build_columns(
    terms: Sequence[Term], values: Mapping[Variable, Values], rows: int, treatment: Variable | None = None
) -> Columns:
    """A factor has a column for each level but its first. `values` have nothing missing.

    An interaction multiplies centred columns, so that each main effect is the one at the mean of the others.
    """
    single = {term[0]: _single(term[0], values[term[0]]) for term in terms if len(term) == 1}
    chosen = [
        tuple(zip(term, labels, strict=True))
        for term in sorted(terms, key=lambda term: term != (treatment,))
        for labels in product(*(single[variable] for variable in term))
    ]
    limits.require_within(len(chosen), limits.COEFFICIENTS, "coefficients")
    arms = values[treatment] if treatment else None
    levels = arms.levels if isinstance(arms, Factor) else ()

    def column(variable: Variable, label: str, arm: str | None) -> Array:
        own = single[variable][label]
        if variable == treatment and arm is not None:
            return np.full(rows, (label == f"{variable.name} = {arm}") - own.mean())
        return floats(own - own.mean())

    def matrix(arm: str | None) -> Array:
        products = [reduce(np.multiply, (column(*part, arm) for part in parts)) for parts in chosen]
        return floats(products).reshape(-1, rows).T

    def name(parts: Sequence[tuple[Variable, str]]) -> str:
        (variable, label), *others = parts
        if variable != treatment or others:
            return f"b[{': '.join(label for _, label in parts)}]"
        return "effect" if len(levels) == 2 else f"effect[{label.removeprefix(f'{variable.name} = ')}]"

    steps = [np.prod([_step(single[variable][label]) for variable, label in parts]) for parts in chosen]
    observed = matrix(None)
    centre = observed.mean(axis=0)
    under = {arm: matrix(arm) - centre for arm in levels}
    return Columns(tuple(map(name, chosen)), observed - centre, floats(steps), under)


def _single(variable: Variable, values: Values) -> dict[str, Array]:
    name = variable.name
    if is_identifier(name) or (
        isinstance(values, Factor) and len(values.levels) > min(max(len(values.codes) / 2, 4), _MOST_LEVELS)
    ):
        raise InputError(
            f'"{name}" has too many values for a coefficient each, or names patients. For a level of their own, '
            f"write (1 | {as_term(name)})."
        )
    if len(values.levels) < 2 if isinstance(values, Factor) else np.ptp(values) == 0:
        raise InputError(f'"{name}" is the same in every row that is analysed. Remove it from the formula.')
    if not isinstance(values, Factor):
        return {name: values}
    return {
        f"{name} = {level}": floats(values.codes == code) for code, level in enumerate(values.levels) if code
    }


def _step(column: Array) -> float:
    two_valued = np.all((column == column.min()) | (column == column.max()))
    return float(np.ptp(column) if two_valued else column.std())
