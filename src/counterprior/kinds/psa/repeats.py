"""Draws that a sheet holds more than once, as when it is stacked for each willingness to pay."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inference.weights import FEWEST_TRUSTED
from counterprior.inputs.number_sheet import Column, NumberSheet
from counterprior.numerics.arrays import Array

_BEYOND_CHANCE = 30  # so many values do not all come a multiple of some number of times by chance
_FEW = 0.05  # a share of repeated rows that hardly changes a Monte Carlo error


def each_draw_once(sheet: NumberSheet, outcomes: Sequence[Column]) -> NumberSheet:
    """One copy of a stacked sheet, without the columns that tell the copies apart.

    Uneven repeats stay, with a note: in resampled draws they are the weights.
    """
    values, total = [sheet.numbers(each) for each in outcomes], sheet.lines.size
    if any(np.unique(each).size == total for each in values):
        return sheet
    _, groups, counts = np.unique(np.column_stack(values), axis=0, return_inverse=True, return_counts=True)
    order = np.argsort(groups.ravel(), kind="stable")
    if (copies := _copies(counts)) == 1:
        if counts.size < FEWEST_TRUSTED or counts.size > (1 - _FEW) * total:
            return sheet
        note = (
            f"{sheet.source}: only {counts.size:,} of the {total:,} rows differ in their costs and effects. If "
            "the rest are copies, delete them: each was counted, which makes the Monte Carlo errors too small."
        )
        return replace(sheet, notes=[*sheet.notes, note])
    if (count := total // copies) < FEWEST_TRUSTED:
        raise InputError(
            f"{sheet.source}: it has {count} simulations, each {copies} times, which are too few to trust. "
            "Run at least 1,000."
        )
    rows = np.sort(order[::copies])
    columns = [
        replace(each, values=each.values[rows], origin=each.origin and (each.origin[0], each.origin[1][rows]))
        for each in sheet.columns
        if _is_copied(each.values[order].reshape(count, copies))
    ]
    note = f"{sheet.source}: each of {count:,} simulations comes {copies} times, and was counted once."
    return replace(sheet, columns=columns, lines=sheet.lines[rows], notes=[*sheet.notes, note])


def require_one_scenario(source: str, inputs: dict[str, Array]) -> None:
    """The same draws with other results are scenarios or patients, and not further simulations."""
    for name, values in inputs.items():
        if np.count_nonzero(values == values[0]) == 1:
            continue
        counts = np.unique(values, return_counts=True)[1]
        if counts.size >= FEWEST_TRUSTED and (copies := _copies(counts)) > 1:
            raise Ambiguous(
                f'{source}: each draw of "{name}" comes {copies} times, with different results. What are those rows?',
                {
                    "scenarios or subgroups": "the rows of one of them",
                    "patients or repeated runs": "one row for each draw, with their mean costs and effects",
                },
            )


def _copies(counts: Array) -> int:
    return int(np.gcd.reduce(counts)) if counts.size >= _BEYOND_CHANCE else 1


def _is_copied(copies: Array) -> bool:
    return bool(np.isclose(copies, copies[:, :1], rtol=0, atol=0, equal_nan=True).all())
