"""A patient's variables: each column as numbers or as a factor, with what is missing marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.controls import find_arm, plain_control
from counterprior.inputs.patients.headers import is_identifier
from counterprior.inputs.selection import where_option
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing, is_number
from counterprior.inputs.tabular.labels import codes_of, means_no_value
from counterprior.inputs.tabular.names import key
from counterprior.numerics.arrays import Array, numbered

# Among numbers these stand for no value. Among words they are "no pain" and "no response".
_LABELS_TOO = ("none", "nr")
_MOST_LISTED = 6


@dataclass(frozen=True, eq=False)
class Factor:
    """Each row's place among `levels`, or -1 where it is missing. The first level is the base."""

    levels: tuple[str, ...]
    codes: Array

    def __getitem__(self, rows: Array) -> "Factor":
        """Those rows, without any level that none of them has."""
        codes = self.codes[rows]
        seen = Factor(self.levels, codes)
        return seen.in_order([self.levels[code] for code in np.unique(codes[codes >= 0])])

    def in_order(self, levels: Sequence[str]) -> "Factor":
        """A row whose level is not among these becomes missing."""
        places = {level: place for place, level in enumerate(levels)}
        return Factor(
            tuple(levels), np.array([*(places.get(each, -1) for each in self.levels), -1])[self.codes]
        )

    def with_first(self, stated: Sequence[str]) -> "Factor":
        """These levels, however they are spelt, and then the rest."""
        first = [self.levels[find_arm(self.levels, each, "level", "its values")] for each in stated]
        return self.in_order(list(dict.fromkeys([*first, *self.levels])))


Values = Array | Factor


def is_absent(values: Values) -> Array:
    return np.asarray(values.codes < 0 if isinstance(values, Factor) else np.isnan(values))


def header_of(table: Table, name: str) -> str:
    """The header that the user means, whatever its case and spacing. No synonym stands in for it."""
    found = [name] if name in table.columns else [each for each in table.columns if key(each) == key(name)]
    if len(found) != 1:
        raise InputError(f'{table.source}: there is no column "{name}". {suggestion(name, table.columns)}')
    return found[0]


def holds_numbers(table: Table, header: str) -> bool:
    """Whether most values are numbers, so that a word among them is a slip and not a level."""
    cells = table.columns[header]
    kinds = {cell: is_number(cell) for cell in set(cells) if not is_missing(cell)}
    return 2 * sum(kinds[cell] for cell in cells if cell in kinds) > sum(cell in kinds for cell in cells)


def with_codes(table: Table, header: str) -> Table:
    """The table with a labelled column as the numbers that its file stores, for use as scores."""
    column = table.columns[header]
    if not (codes := codes_of(column)):
        return table
    for label in sorted(filter(means_no_value, codes))[:1]:
        raise Ambiguous(
            f'{table.source}: the column "{header}" is needed as numbers, but {codes[label]:g} stands for "{label}".',
            {"a missing value": f'--missing "{label}"'},
        )
    stored = [codes.get(cell, cell) if isinstance(cell, str) else cell for cell in column]
    return replace(table, columns={**table.columns, header: stored})


def read_factor(table: Table, header: str) -> Factor:
    """The levels go by name, with 5 before 10, after any that is plainly the base, such as "none"."""
    names, codes = numbered(table.labels(header, allow_missing=True))
    words = () if holds_numbers(table, header) else _LABELS_TOO
    levels = sorted(
        (name for name in names if name.casefold() in words or not is_missing(name)), key=_by_name
    )
    if len(levels) < len(table) / 2 and not is_identifier(header) and (base := plain_control(levels)):
        levels.insert(0, levels.pop(base))
    return Factor(tuple(names), codes).in_order(levels)


def read_arm_column(table: Table, header: str) -> Factor:
    """The arms, which every row must have."""
    arms = read_factor(table, header)
    for row in np.flatnonzero(arms.codes < 0)[:1]:
        keep = f"; or, to leave out all such rows, give {where_option(header, *arms.levels)}"
        raise InputError(
            f"{table.where(row, header)}: the arm is missing. Fill it in"
            f"{keep if 2 <= len(arms.levels) <= _MOST_LISTED else ', or remove the row'}."
        )
    return arms


def factor_of(values: Array) -> Factor:
    """Numbers as labels."""
    levels, codes = np.unique(values, return_inverse=True)
    known = levels[~np.isnan(levels)]
    return Factor(tuple(f"{level:.12g}" for level in known), np.where(np.isnan(values), -1, codes))


def _by_name(name: str) -> tuple[float, str]:
    number = float(name) if re.fullmatch(r"-?\d+(?:\.\d+)?", name) else np.inf
    return number, re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
