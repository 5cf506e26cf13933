"""Interim tables that give the totals so far at each stage, and not what each stage added."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from counterprior.errors import InputError
from counterprior.models.arms.observations import Observations, Outcome, Rows, log_constants
from counterprior.numerics.arrays import Array


def may_be_cumulative(data: Observations, series: Array) -> bool:
    """Whether each series has one row a stage, and its totals could have come from adding new patients.

    `series` numbers the arm, or cluster, whose totals a row would hold.
    """
    rows = data.rows
    before, after = _steps(rows, series)
    if not np.any(rows.size[after] > rows.size[before]):
        return False
    try:
        increments(rows, data.outcome, series, str)
    except InputError:
        return False
    return True


def increments(rows: Rows, outcome: Outcome, series: Array, where: Callable[[int], str]) -> Rows:
    """What each stage added. A row that adds nothing is left out.

    If n₁ values with mean m₁ grow to N with mean M, the n = N − n₁ new ones have mean m = (N M − n₁ m₁)/n.
    Their sum of squares is the growth in the total's, less n₁ n (m − m₁)²/N.
    """
    before, after = _steps(rows, series)
    for row in rows.place[after[rows.stage[after] == rows.stage[before]][:1]]:
        raise InputError(f"{where(row)}: cumulative totals need one row for each arm, or cluster, and stage.")
    old, new = rows.take(before), rows.take(after)
    added, gained, spread = new.size - old.size, new.y - old.y, new.squares - old.squares
    impossible = (added < 0) | ((added == 0) & (gained != 0))
    if outcome == "continuous":
        gained = (new.size * new.y - old.size * old.y) / np.maximum(added, 1)
        spread -= old.size * added / new.size * (gained - old.y) ** 2
        impossible |= (added > 0) & (spread < -1e-9 * new.squares)
    else:
        impossible |= (gained < 0) | ((gained > added) & (outcome == "binary"))
    for row in rows.place[after[impossible][:1]]:
        raise InputError(
            f"{where(row)}: these totals cannot come from adding new patients to those of the stage before. "
            "Check them, or analyse one stage's totals at a time."
        )
    y, size, patients, squares = map(np.copy, (rows.y, rows.size, rows.patients, rows.squares))
    y[after], size[after], squares[after] = gained, added, np.maximum(spread, 0)
    if np.any(rows.patients > 1):  # else they are rows of exposure, whose patients are not known
        patients[after] = new.patients - old.patients
    constants = log_constants(outcome, y, size)
    own = replace(rows, y=y, size=size, patients=patients, squares=squares, log_constant=constants)
    return own.take(size > 0)


def _steps(rows: Rows, series: Array) -> tuple[Array, Array]:
    """Pairs of rows that follow one another in a series."""
    order = np.lexsort((rows.stage, series))
    same = series[order[1:]] == series[order[:-1]]
    return order[:-1][same], order[1:][same]
