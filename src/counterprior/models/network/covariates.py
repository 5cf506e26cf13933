"""A covariate as numbers, shares or subgroups, read alike in the published arms and the patients."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.subgroups import subgroup_labels
from counterprior.inputs.table import Table
from counterprior.inputs.tabular import cells
from counterprior.inputs.tabular.names import key
from counterprior.numerics.arrays import Array, floats

_PERCENTAGE = re.compile(r"(\d{1,3}(?:[.,·]\d+)?|\.\d+) ?[%％]")
_MEASURED = re.compile(r"(?i)(?:[~≈(]|(?:mean|median|about|approx|ca)\b[.:]?)? ?[-+−$£€]?\.?\d")
# Names of subgroups that begin with a number: "18-64", "65+", "3 or more"; "1st", "2 = severe", "1b".
_BAND = re.compile(r"(?i)[<>≤≥]|[\d.,]+ ?[a-z%]* ?(?:\+(?!/?-)|(?:[-–—]|to) ?[<≤]?\d|(?:or|and) )")
_CODE = re.compile(r"(?i)\d+(?:st|nd|rd|th)\b|\d ?[-_=:.)] ?[a-z]|\d[a-c]$")
_ROUNDING = 0.02


@dataclass(frozen=True)
class Covariate:
    """`columns` has the values in each table. Text has a column for each of its `levels` but the first."""

    columns: dict[str, list[Array]]
    levels: list[str]
    is_share: bool


def read_covariate(tables: Sequence[Table], name: str) -> Covariate:
    """`tables` are the published arms, the patients, or both in that order."""
    first, last = tables[0], tables[-1]
    if len(tables) > 1 and (not first.has(name) or _share_headers(first, name)) and _is_text(last, name):
        return _beside_shares(first, last, name)
    text = [_is_text(table, name) for table in tables]
    if all(text):
        return _subgroups(tables, name)
    for table in (table for table, is_text in zip(tables, text, strict=True) if is_text):
        if cells.truth_values(table.columns[table.header(name)]) is not None:
            continue
        if table is first:
            raise InputError(
                f'{first.source}: the covariate "{name}" is text here, but numbers in {last.source}. '
                "Write it in the same way in both."
            )
        raise _whose_share(first, name, _subgroups([last], name).levels)
    return _numeric(tables, name)


def _texts(table: Table, name: str) -> list[str]:
    return [cells.text_of(cell) for cell in table.columns[table.header(name)]]


def _percentages(table: Table, name: str) -> Array | None:
    """A column of percentages as shares, or None for any other column."""
    shares = []
    for text in _texts(table, name):
        if found := _PERCENTAGE.fullmatch(text):
            shares.append(float(re.sub("[,·]", ".", found[1]) + "e-2"))
        elif cells.is_missing(text):
            shares.append(np.nan)
        else:
            return None
    return None if np.isnan(shares).all() else floats(shares)


def _values(table: Table, name: str) -> Array:
    shares = _percentages(table, name)
    return table.numbers(name, allow_missing=True) if shares is None else shares


def _is_text(table: Table, name: str) -> bool:
    """Whether a column names subgroups. Numbers with a mark, a unit or a stray word are refused."""
    if table.is_numeric(name) or _percentages(table, name) is not None:
        return False
    texts = _texts(table, name)
    present = [text for text in dict.fromkeys(texts) if not cells.is_missing(text)]
    banded = any(map(_BAND.match, present))
    measured = [
        text
        for text in present
        if _MEASURED.match(text)
        and not (_BAND.match(text) or _CODE.match(text) or (banded and len(text) == 1))  # as in 0, 1, 2+
    ]
    if measured and 2 * len(measured) >= len(present):
        odd = next(text for text in present if not cells.is_number(text))
        raise InputError(
            f'{table.where(texts.index(odd), name)}: "{odd[:60]}" is not a plain number. Write each value alone, '
            f'in one unit, with any SD in a column "{name}_sd". If these are subgroups, begin each with a word.'
        )
    return True


def _numeric(tables: Sequence[Table], name: str) -> Covariate:
    values = [_values(table, name) for table in tables]
    outside = [np.flatnonzero((each < 0) | (each > 1)).tolist() for each in values]
    marked = [table for table in tables if _percentages(table, name) is not None]
    if len(tables) > 1 and marked and (any(outside) or tables[0].has(f"{name}_sd")):
        raise InputError(
            f'{marked[0].source}: "{name}" has % signs, so its unit may not be that of its SD or of the other '
            "table. Write the numbers alone, in one unit: 0.85 for 85% where the patients have 0 or 1."
        )
    known = [each[~np.isnan(each)] for each in values]
    yes_or_no = bool(np.isin(known[-1], (0, 1)).all())
    if len(tables) > 1 and yes_or_no and outside[0]:
        studies = tables[1].labels("study")
        if len(set(zip(studies, values[1] == 1, strict=True))) > len(
            set(studies)
        ):  # of patients, not studies
            raise _not_a_share(tables[0], outside[0][0], name)
    return Covariate({name: values}, [], (yes_or_no or bool(marked)) and not any(outside))


def _subgroups(tables: Sequence[Table], name: str) -> Covariate:
    labels = subgroup_labels(tables, name)
    counts = Counter(label for column in labels for label in column if label)
    if not 2 <= len(counts) <= 12:
        raise InputError(
            f'{tables[0].source}: the covariate "{name}" is not all numbers, and has {len(counts)} different values. '
            "Give numbers, or from 2 to 12 categories."
        )
    levels = sorted(counts, key=lambda level: (-counts[level], level))
    arrays = [np.array(column) for column in labels]
    columns = {
        f"{name} = {level}": [np.where(column == "", np.nan, column == level) for column in arrays]
        for level in levels[1:]
    }
    return Covariate(columns, levels, True)


def _share_headers(table: Table, name: str) -> dict[str, str]:
    """The headers of the form `name = level`, by their level."""
    parts = {header: header.partition("=") for header in table.columns}
    return {
        cells.label_key(level.strip()): header
        for header, (covariate, _, level) in parts.items()
        if level and key(covariate) == key(name)
    }


def _beside_shares(published: Table, patients: Table, name: str) -> Covariate:
    """The published arms give each subgroup's share, but one may be left as the remainder."""
    own, headers = _subgroups([patients], name), _share_headers(published, name)
    # Headers are otherwise found without their punctuation, which is all that tells "<65" from "≥65".
    distinct = len(set(map(key, own.levels))) == len(own.levels)
    shares = {}
    for level in own.levels:
        usual = f"{name} = {level}"
        if header := headers.pop(
            cells.label_key(level), usual if distinct and published.has(usual) else None
        ):
            shares[level] = _values(published, header)
            for row in np.flatnonzero((shares[level] < 0) | (shares[level] > 1)).tolist():
                raise _not_a_share(published, row, header)
    for header in headers.values():
        raise InputError(
            f'{published.source}: the column "{header}" names no subgroup of the patients, who have '
            f"{', '.join(own.levels)}. Spell it as they do, or add its share to one of theirs and remove it."
        )
    if len(absent := [level for level in own.levels if level not in shares]) > 1:
        listed = ", ".join(f'"{name} = {level}"' for level in absent)
        raise InputError(
            f'{published.source}: "{name}" is text in {patients.source}, so each arm needs its shares of the '
            f"subgroups. Add all but one of the columns {listed}."
        )
    rest = 1 - np.sum(list(shares.values()), axis=0)
    for row in np.flatnonzero((-rest if absent else np.abs(rest)) > _ROUNDING).tolist():
        raise InputError(
            f'{published.where(row)}: the shares of "{name}" add up to {1 - rest[row]:.3g}, not 1. Correct them.'
        )
    shares |= dict.fromkeys(absent, np.maximum(rest, 0))
    columns = {
        column: [shares[level], *values]
        for level, (column, values) in zip(own.levels[1:], own.columns.items(), strict=True)
    }
    return Covariate(columns, own.levels, True)


def _whose_share(published: Table, name: str, levels: Sequence[str]) -> InputError:
    problem = f'{published.source}: "{name}" has numbers here, but the patients have {", ".join(levels)}.'
    if len(levels) > 2:
        listed = ", ".join(f'"{name} = {level}"' for level in levels[1:])
        return InputError(f"{problem} Give each arm's shares in the columns {listed}.")
    return Ambiguous(
        f"{problem} Whose share is it?",
        {level: f'that column the header "{name} = {level}"' for level in levels},
    )


def _not_a_share(table: Table, row: int, name: str) -> InputError:
    return InputError(
        f"{table.where(row, name)}: {_texts(table, name)[row]} is not a share of patients. Give shares from 0 to 1, "
        "or percentages with their % signs."
    )
