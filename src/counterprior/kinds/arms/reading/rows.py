"""A table of patients, clusters or arms, as the observations of a trial."""

import math
import re

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.patients.headers import is_group
from counterprior.inputs.patients.pairs import ask_about_pairs
from counterprior.inputs.patients.repeats import require_distinct_patients, require_no_baseline
from counterprior.inputs.table import Table
from counterprior.kinds.arms.reading.columns import may_be_outcomes
from counterprior.kinds.arms.reading.cumulative import increments
from counterprior.models.arms.observations import Observations, Outcome, Rows, log_constants
from counterprior.numerics.arrays import Array, numbered

_LAYOUTS = 'Give "y" for each patient; "events" with "n" or "exposure"; or "mean", "sd" and "n".'
_TOTAL = re.compile(r"(grand )?totals?|overall|all( patients| arms)?|both( arms| groups)?", re.IGNORECASE)
# A smaller cluster may be one patient's visits, and its label that patient's ID.
SMALLEST_NAMED_CLUSTER = 10


def outcomes_of(table: Table) -> Array:
    return table.numbers(_outcome_column(table), allow_missing=True)


def possible_outcomes(table: Table) -> tuple[Outcome, ...]:
    """What the table could hold, the likeliest first."""
    column = _outcome_column(table)
    if column == "mean" or (column == "y" and table.has("sd")):
        return ("continuous",)
    values = table.numbers(column, allow_missing=True)
    values = values[~np.isnan(values)]
    measured: tuple[Outcome, ...] = ("continuous",) if column == "y" else ()
    if measured and np.any((values < 0) | (values != np.round(values))):
        return measured
    indicators = bool(np.all(values <= 1))
    if table.has("exposure"):
        return ("count", "binary") if indicators or table.has("n") else ("count",)
    if table.has("n"):
        return ("binary",)
    return ("binary", "count", *measured) if indicators else (*measured, "count")


def read_observations(
    table: Table, outcome: Outcome | None = None, *, cumulative: bool = False, sort_arms: bool = False
) -> Observations:
    """Rows with no outcome, no patients or no exposure are left out, and counted in `missing`.

    With `cumulative`, each row holds its arm's or cluster's totals up to its stage. Arms come as they appear,
    or by name with `sort_arms`.
    """
    outcome = outcome or possible_outcomes(table)[0]
    arms, arm = numbered(table.labels("arm"))
    if sort_arms:
        order = sorted(range(len(arms)), key=lambda place: _by_name(arms[place]))
        arms, arm = [arms[place] for place in order], np.argsort(order)[arm]
    with located(table.source):
        limits.require_within(len(arms), limits.ARMS, "arms")
        if len(arms) < 2:
            raise InputError("there is only one arm, so there is nothing to compare. Use single-arm.")
    y, size, patients, squares = (_values if outcome == "continuous" else _events)(table, outcome)
    usable = ~np.isnan(y) & (size > 0)
    if not usable.any():
        raise InputError(f"{table.source}: every outcome is missing.")
    _require_no_total(table, arms, arm, size)
    stages, stage = _stages(table)
    clusters, cluster = numbered(table.labels("cluster")) if table.has("cluster") else ((), np.arange(len(y)))

    require_no_baseline(table)
    if not table.has("n"):
        require_distinct_patients(table, usable)
    if not (table.has("n") or table.has("cluster")):
        each_row = np.flatnonzero(usable)
        rates = y[usable] / size[usable]
        ask_about_pairs(table, each_row, arm[usable], rates, lambda header: f'--column "cluster = {header}"')
    named = bool(clusters) and is_group(table.header("cluster"))
    cluster_sizes = np.bincount(cluster, patients)

    def describe(unit: int) -> str:
        place = unit // len(arms)
        if not clusters:
            return table.where(place)
        if named and cluster_sizes[place] >= SMALLEST_NAMED_CLUSTER:
            return f"cluster {clusters[place]}"
        return f"the cluster of row {table.lines[int(np.argmax(cluster == place))]}"

    unit, constants = cluster * len(arms) + arm, log_constants(outcome, y, size)
    rows = Rows(arm, unit, stage, y, size, patients, squares, constants, np.arange(len(y))).take(usable)
    missing = np.bincount(arm[~usable], minlength=len(arms))
    if cumulative:
        if not stages:
            raise InputError(f"{table.source}: cumulative rows need a stage. {table.advice('stage')}")
        rows = increments(rows, outcome, rows.unit if clusters else rows.arm, table.where)
    return Observations(
        outcome, tuple(arms), rows, describe, stages, tuple(missing.tolist()), len(clusters) > 1
    )


def _require_no_total(table: Table, arms: list[str], arm: Array, size: Array) -> None:
    sizes = np.bincount(arm, size)
    for place, name in enumerate(arms):
        if _TOTAL.fullmatch(name) and math.isclose(2 * sizes[place], sizes.sum(), rel_tol=0.01):
            raise InputError(
                f'{table.where(int(np.argmax(arm == place)))}: "{name}" is the sum of the arms, and not an arm. '
                "Remove it."
            )


def _by_name(name: str) -> list[str]:
    """A key under which "5 mg" comes before "10 mg"."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()), name]


def _outcome_column(table: Table) -> str:
    for column in ("events", "y", "mean"):
        if table.has(column):
            return column
    if not (table.has("n") or table.has("exposure")) and (headers := may_be_outcomes(table)):
        raise Ambiguous(
            f"{table.source}: which column is the outcome?",
            {f'"{each}"': f'--column "y = {each}"' for each in headers[:8]},
        )
    advice = table.advice("events" if table.has("n") or table.has("exposure") else "y")
    raise InputError(f"{table.source}: there is no outcome among the columns. {_LAYOUTS} {advice}")


def _values(table: Table, _: Outcome) -> tuple[Array, Array, Array, Array]:
    column = next((name for name in ("y", "mean") if table.has(name)), "events")
    y = table.numbers(column, allow_missing=True)
    if not (table.has("n") or table.has("sd") or table.has("se")):
        return y, np.ones(y.size), np.ones(y.size), np.zeros(y.size)
    if not (table.has("n") and (table.has("sd") or table.has("se"))):
        advice = table.advice("sd" if table.has("n") else "n")
        raise InputError(f'{table.source}: a row that is a mean needs both its "sd" and its "n". {advice}')
    n = _beside(table, "n", y)
    sd = _beside(table, "sd", y) if table.has("sd") else _beside(table, "se", y) * np.sqrt(n)
    if table.has("sd") and table.has("se"):
        se = table.numbers("se", allow_missing=True)
        # Two decimals and a fifth leave room for rounding.
        for row in np.flatnonzero(np.abs(sd - se * np.sqrt(n)) > 0.2 * sd + 0.005 * np.sqrt(n))[:1]:
            raise InputError(
                f"{table.where(row)}: an SD of {sd[row]:g} in {n[row]:g} patients gives an SE of "
                f"{sd[row] / math.sqrt(n[row]):.3g}, but the table has {se[row]:g}. Remove the column that is wrong."
            )
    return y, n, n, (n - 1) * sd**2


def _events(table: Table, outcome: Outcome) -> tuple[Array, Array, Array, Array]:
    events = table.counts(_outcome_column(table), allow_missing=True)
    patients = _beside(table, "n", events) if table.has("n") else np.ones(events.size)
    size = _beside(table, "exposure", events) if outcome == "count" and table.has("exposure") else patients
    impossible = events > size if outcome == "binary" else (events > 0) & (size == 0)
    for row in np.flatnonzero(impossible)[:1]:
        if outcome == "count":
            raise InputError(f"{table.where(row)}: {events[row]:g} events with no exposure.")
        advice = "Are the two columns swapped?" if table.has("n") else 'Add a column "n" or "exposure".'
        raise InputError(
            f"{table.where(row)}: {events[row]:g} events but only {size[row]:g} patients. {advice}"
        )
    return events, size, patients, np.zeros(events.size)


def _beside(table: Table, column: str, outcome: Array) -> Array:
    """A column that must have a value, of zero or more, wherever the outcome has one."""
    values = (table.counts if column == "n" else table.numbers)(column, allow_missing=True)
    for row in np.flatnonzero(~(values >= 0) & ~np.isnan(outcome))[:1]:
        found = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        raise InputError(
            f"{table.where(row)}: {column} is {found}, but the outcome needs one of zero or more."
        )
    return np.where(np.isnan(outcome), 0, values)


def _stages(table: Table) -> tuple[tuple[str, ...], Array]:
    """Stages go by the numbers in their names, then as they appear, with any "final" one last."""
    if not table.has("stage"):
        return (), np.zeros(len(table), dtype=int)
    names, stage = numbered(table.labels("stage"))
    with located(table.source):
        limits.require_within(len(names), limits.STAGES, "stages")

    def rank(place: int) -> tuple[bool, list[float]]:
        numbers = [float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", names[place])]
        return "final" in names[place].casefold(), numbers or [-math.inf]

    order = sorted(range(len(names)), key=rank)
    return tuple(names[place] for place in order), np.argsort(order)[stage]
