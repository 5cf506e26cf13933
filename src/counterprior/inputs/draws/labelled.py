"""Draws as named arrays of (chain, draw, …), whether they come from ArviZ or from NumPy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from counterprior import limits
from counterprior.errors import InputError
from counterprior.inputs.draws.saved import SavedDraws, left_out, require_draws
from counterprior.inputs.draws.terms import LIKELIHOOD, PRIOR, Family, Selection, Sums, variables_among
from counterprior.numerics.arrays import Array
from counterprior.numerics.draw_matrix import DrawMatrix

GROUPS = ("posterior", PRIOR.group, LIKELIHOOD.group)

_PIECE_VALUES = 2_000_000


@dataclass(frozen=True)
class Variable:
    """`values` is shaped (chain, draw, …) and may still be on disk. `labels` go with the further axes."""

    group: str
    name: str
    values: Any
    labels: Sequence[Sequence[Any]]

    def names(self) -> list[str]:
        if not self.labels:
            return [self.name]
        axes = [list(map(str, axis)) for axis in self.labels]
        return [f"{self.name}[{index}]" for index in map(",".join, product(*axes))]


def read_variables(
    format: str,
    variables: Sequence[Variable],
    prior_terms: Selection = None,
    likelihood_terms: Selection = None,
) -> SavedDraws:
    """Variables in memory are used where they lie, and log densities are summed a piece at a time."""
    usable = [v for v in variables if v.values.dtype.kind in "biuf" and math.prod(v.values.shape[2:])]
    notes = [left_out(v.name) for v in variables if v.values.dtype.kind not in "biuf"]
    require_same_draws(usable)
    chains, length = usable[0].values.shape[:2]
    families, first = [], 0
    for variable in usable:
        names = variable.names()
        families.append(Family(variable.name, names, np.arange(first, first + len(names)), variable.group))
        first += len(names)
    sums = [Sums(families, PRIOR, prior_terms), Sums(families, LIKELIHOOD, likelihood_terms)]
    kept = {family.name for family in variables_among(families, sums)}
    pairs = list(zip(usable, families, strict=True))
    shown = [pair for pair in pairs if pair[0].group == "posterior" and pair[0].name in kept]
    names = [name for _, family in shown for name in family.names]
    limits.require_within(len(names) * chains * length, limits.DRAW_VALUES, "values")
    parts = [np.asarray(variable.values[...]).reshape(chains * length, -1).T for variable, _ in shown]
    log_prior, log_likelihood = (each.density(_summed(each, pairs, chains, length)) for each in sums)
    shapes = {variable.name: tuple(variable.values.shape[2:]) for variable, _ in shown}
    saved = SavedDraws(format, names, DrawMatrix(parts), [length] * chains, log_prior, log_likelihood)
    return replace(saved, notes=notes + sums[0].notes + sums[1].notes, shapes=shapes)


def require_same_draws(variables: Sequence[Variable]) -> None:
    """Every variable has the same chains and draws, and there are neither too few nor too many."""
    if not any(variable.group == "posterior" for variable in variables):
        raise InputError("there are no posterior draws here.")
    chains, length = variables[0].values.shape[:2]
    require_draws(chains * length)
    limits.require_within(chains, limits.CHAINS, "chains")
    limits.require_within(chains * length, limits.DRAWS, "draws")
    limits.require_within(
        sum(math.prod(v.values.shape[2:]) for v in variables), limits.DRAW_COLUMNS, "columns"
    )
    for variable in variables:
        if tuple(variable.values.shape[:2]) != (chains, length):
            found = " × ".join(map(str, variable.values.shape[:2]))
            raise InputError(
                f'"{variable.name}" in {variable.group} has {found} draws, but "{variables[0].name}" '
                f"has {chains} × {length}. Every variable and log density needs the same draws."
            )


def _summed(sums: Sums, pairs: Sequence[tuple[Variable, Family]], chains: int, length: int) -> Array:
    totals = sums.zeros(chains * length)
    for variable, family in pairs:
        if sums.wants(family):
            width, first = len(family.names), int(family.columns[0])
            for start, values in _pieces(variable.values, width):
                sums.add(totals[:, start : start + len(values)], values, first)
    return totals


def _pieces(values: Any, width: int) -> Iterator[tuple[int, Array]]:
    chains, length = values.shape[:2]
    if chains * length * width <= _PIECE_VALUES:
        yield 0, np.asarray(values[...]).reshape(-1, width)
        return
    step = max(_PIECE_VALUES // width, 1)
    for chain, start in product(range(chains), range(0, length, step)):
        yield chain * length + start, np.asarray(values[chain, start : start + step]).reshape(-1, width)
