"""Frequency tables: a row for each arm and value of the outcome, with the number of patients who had it."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.patients.headers import (
    OUTCOME_IN_WORDS,
    is_design,
    is_identifier,
    texts,
    unused_headers,
)
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import plain_numbers
from counterprior.inputs.tabular.names import key

_FREQUENCY = r"freq(?:uency)?|counts?|n|num(?:ber)?"
_FILLED = 0.75  # a cell of no patients may have been left out
_MOST_PATIENTS = 2_000_000


def as_patients(table: Table, stated: Collection[str], notes: list[str]) -> Table:
    """A frequency table with a row for each patient; any other as it is. `stated` are the columns that were named."""
    roles = table.headers
    if {"mean", "sd", "se", "exposure"} & {*roles} or any(map(is_identifier, table.columns)):
        return table
    named = [roles["n"]] if "n" in roles else [h for h in table.columns if re.fullmatch(_FREQUENCY, key(h))]
    outcomes = [roles[name] for name in ("events", "y") if name in roles and roles[name] not in named]
    outcomes = outcomes or unused_headers(table, OUTCOME_IN_WORDS)
    if not outcomes and named and "n" not in roles:
        outcomes = [h for h in unused_headers(table) if not is_design(h) and len({*texts(table, h)}) == 2]
    for outcome in outcomes:
        for header in named or [h for h in unused_headers(table) if h != outcome and _is_whole(table, h)]:
            if not _is_tabulated(table, outcome, header):
                continue
            question = (
                f'{table.source}: is "{header}" the number of patients who had that value of "{outcome}"? '
                "Each value has one row in an arm."
            )
            if not named:
                readings = {"patients": f'--column "n = {header}"', "anything else": f'--ignore "{header}"'}
                raise Ambiguous(question, readings)
            if outcome == roles.get("events") and "n" in roles and plain_numbers(table.columns[outcome]):
                if "events" in stated:
                    return table
                readings = {
                    "patients with that value": f'--column "y = {outcome}"',
                    "events among that many patients": f'--column "events = {outcome}"',
                }
                raise Ambiguous(question, readings)
            notes.append(f'Each row was read as "{header}" patients who had that value of "{outcome}".')
            return _repeated(table, outcome, header)
    return table


def _is_whole(table: Table, header: str) -> bool:
    values = plain_numbers(table.columns[header])
    return values is not None and max(values) > len(table) and all(v >= 0 and v.is_integer() for v in values)


def _is_tabulated(table: Table, outcome: str, frequency: str) -> bool:
    """Whether the same values of the outcome come once in every arm, or in every stratum of each."""
    values = texts(table, outcome)
    levels = set(values) - {""}
    if not 1 < len(levels) < len(table):
        return False
    numbers = sorted(plain_numbers(list(levels)) or ())
    if numbers and frequency == table.headers.get("n") and (numbers[0] > 1 or np.any(np.diff(numbers) != 1)):
        return False  # they are events among n, and alike by chance
    others = [texts(table, header) for header in table.columns if header not in (outcome, frequency)]
    repeating = [column for column in others if len(set(column)) <= len(table) / 2]
    strata = list(zip(table.labels("arm"), *repeating, strict=True))
    if len(set(zip(strata, values, strict=True))) < len(table):
        return False
    return len(table) >= _FILLED * len(set(strata)) * len(levels)


def _repeated(table: Table, outcome: str, frequency: str) -> Table:
    counts = table.counts(frequency).astype(int)
    if counts.sum() > _MOST_PATIENTS:
        raise InputError(f'{table.source}: so many patients need a row for each arm, with "events" and "n".')
    headers = {name: header for name, header in table.headers.items() if header != frequency}
    if outcome not in headers.values():
        headers["y"] = outcome
    table.header(outcome)  # so that a report keeps the rows of no patients too
    columns = {header: cells for header, cells in table.columns.items() if header != frequency}
    return replace(table, columns=columns, headers=headers).select(
        np.repeat(range(len(table)), counts).tolist()
    )
