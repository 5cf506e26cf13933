"""Long tables, as ggmcmc and tidybayes make them: a row for each draw of each variable."""

from collections.abc import Mapping, Sequence

import numpy as np

from counterprior.errors import InputError
from counterprior.inputs.draws.rows import CHAIN_NAMES, ITERATION_NAMES
from counterprior.numerics.arrays import Array, numbered

_VARIABLE = ("parameter", "variable", ".variable")
_VALUE = ("value", ".value")


def long_headers(header: Sequence[str]) -> tuple[str, str] | None:
    """The columns of names and of values, if all the others number the chains and draws."""
    rest = [name for name in header if name and name.casefold() not in CHAIN_NAMES + ITERATION_NAMES]
    rest.sort(key=lambda name: name.casefold() in _VALUE)
    if len(rest) == 2 and rest[0].casefold() in _VARIABLE and rest[1].casefold() in _VALUE:
        return rest[0], rest[1]
    return None


def widened(columns: Mapping[str, Array], variable: str, value: str) -> list[tuple[str, Array]]:
    """A column for each variable, beside those of the chain and the draw."""
    names, codes = numbered([str(name) for name in columns[variable]])
    marks = [name for name in columns if name and name not in (variable, value)]
    order = np.lexsort([*(np.unique(columns[name], return_inverse=True)[1] for name in marks), codes])
    if np.ptp(np.bincount(codes)) == 0:
        blocks = order.reshape(len(names), -1)
        if all(np.all(columns[name][blocks] == columns[name][blocks[0]]) for name in marks):
            values = zip(names, columns[value][blocks], strict=True)
            return [*((name, columns[name][blocks[0]]) for name in marks), *values]
    raise InputError(
        f'the variables under "{variable}" do not all have the same draws. Give the whole of one fit.'
    )
