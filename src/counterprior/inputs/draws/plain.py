"""Draws as NumPy arrays, or a mapping of them such as NumPyro's `get_samples()`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from counterprior.errors import InputError
from counterprior.inputs.draws.labelled import Variable, read_variables, require_same_draws
from counterprior.inputs.draws.rows import Rows, names_more_than_variables
from counterprior.inputs.draws.saved import SavedDraws, left_out
from counterprior.inputs.draws.terms import LIKELIHOOD, PRIOR, Terms, bracketed
from counterprior.numerics.arrays import Array

_MOST_LIKELY_CHAINS = 32


class CountedFromOne(np.ndarray):
    """An array from R, whose first element is [1]."""


def read_arrays(
    draws: Any,
    terms: Terms,
    *,
    log_prior: Any = None,
    log_likelihood: Any = None,
    names: Sequence[str] | None = None,
    chains: int | None = None,
) -> SavedDraws:
    """Arrays lead with (chain, draw), or with one axis of draws that holds `chains` chains in turn.

    They lead with (chain, draw) when all share two first axes, the first at most 32 long and the shorter.
    Elements count from 0, as they do in Python, unless the array is `CountedFromOne`.
    `names`, and keys such as "log_lik[3]", are read as a table's headings are.
    """
    given = {"posterior": draws, PRIOR.group: log_prior, LIKELIHOOD.group: log_likelihood}
    if isinstance(draws, Mapping) and isinstance(draws.get("posterior"), Mapping):
        given = {
            group: draws.get(group) if own is None or own is draws else own for group, own in given.items()
        }
    unnamed = dict(zip(given, ("x", PRIOR.usual[0], LIKELIHOOD.usual[0]), strict=True))
    stated = {
        (group, str(name)): values
        for group, held in given.items()
        if held is not None
        for name, values in (held.items() if isinstance(held, Mapping) else [(unnamed[group], held)])
    }
    arrays = {key: _array(values, key[1]) for key, values in stated.items()}
    starts = {key: int(isinstance(values, CountedFromOne)) for key, values in stated.items()}
    if not arrays:
        raise InputError("there are no draws here.")
    if names is not None and len(arrays) == 1:
        arrays = {key: _chains_first(array, len(names)) for key, array in arrays.items()}
    openings = {array.shape[:2] for array in arrays.values()}
    first = next(iter(arrays.values())).shape
    shared = len(openings) == 1 and len(first) > 1
    if not (shared and (first[0] == chains or (first[0] <= _MOST_LIKELY_CHAINS and first[0] < first[1]))):
        arrays = {key: _by_chain(array, chains or 1, key[1]) for key, array in arrays.items()}
    variables = [
        Variable(*key, array, [range(starts[key], starts[key] + size) for size in array.shape[2:]])
        for key, array in arrays.items()
    ]
    own = [variable for variable in variables if variable.group == "posterior"]
    chosen = any(terms)
    if names is None:
        flat = [variable.name for variable in own if not variable.labels]
        indexed = [name for name in flat if bracketed(name) != name or "[" in name]
        marked = not {".chain", "chain", "lp__"}.isdisjoint(flat)
        if marked or (indexed and (chosen or names_more_than_variables(indexed))):
            return _as_table(variables, None, terms)
        return read_variables("arrays", variables, *terms)
    names = [str(name) for name in names]
    if (chosen or names_more_than_variables(names)) and len(own) == 1:
        _require_one_each(names, own[0].names())
        return _as_table(variables, names, terms)
    saved = read_variables("arrays", variables, *terms)
    _require_one_each(names, saved.names)
    return replace(saved, names=names, shapes={})


def _require_one_each(names: Sequence[str], variables: Sequence[str]) -> None:
    if len(names) != len(variables):
        raise InputError(f"there are {len(names)} names for {len(variables)} variables. Give one for each.")


def _chains_first(array: Array, columns: int) -> Array:
    """CmdStanPy and R's posterior hold (draw, chain, variable), which the number of names gives away."""
    swapped = array.shape[2:] == (columns,) and array.shape[1] <= _MOST_LIKELY_CHAINS < len(array)
    return array.swapaxes(0, 1) if swapped else array


def _as_table(variables: Sequence[Variable], names: Sequence[str] | None, terms: Terms) -> SavedDraws:
    """Columns whose headings say what they are. Unlike plain variables, these are copied."""
    numeric = [variable for variable in variables if variable.values.dtype.kind in "biuf"]
    require_same_draws(numeric)
    header: list[str] = []
    for variable in numeric:
        if variable.group == "posterior":
            header += names or variable.names()
        else:
            component = PRIOR if variable.group == PRIOR.group else LIKELIHOOD
            prefix = "" if component.recognises(variable.name) else f"{component.usual[0]}_"
            header += [prefix + name for name in variable.names()]
    rows = Rows(header, terms)
    rows.notes += [left_out(v.name) for v in variables if v.values.dtype.kind not in "biuf"]
    for chain in zip(*(variable.values for variable in numeric), strict=True):
        rows.start_chain()
        rows.add(np.hstack([values.reshape(len(values), -1) for values in chain], dtype=np.float64))
    return rows.finish("arrays")


def _array(values: Any, name: object) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f'the chains of "{name}" differ in length. Give an array of numbers.') from None
    if array.ndim == 0:
        raise InputError(
            f'"{name}" is a {type(values).__name__}, not draws. '
            "Give files, an ArviZ object, a data frame or arrays."
        )
    return array


def _by_chain(array: Array, chains: int, name: str) -> Array:
    if chains < 1 or len(array) % chains:
        raise InputError(f'the {len(array)} draws of "{name}" do not make {chains} chains of one length.')
    return array.reshape(chains, len(array) // chains, *array.shape[1:])
