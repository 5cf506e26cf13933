"""Columns that the analysis would pass over, but that show its design: clusters, strata and time at risk.

Cells are taken straight from `Table.columns`, so that to look at a column does not put it in a report.
"""

import re
from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from counterprior.errors import Ambiguous
from counterprior.inputs.patients.follow_up import times_at_risk
from counterprior.inputs.patients.headers import is_design, texts, unused_headers
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import plain_numbers
from counterprior.models.arms.observations import Observations
from counterprior.numerics.arrays import Array, numbered

_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*"
_FEWEST_SHARING = 10  # so many patients do not fall in their group's arm by chance
_MOST_STRATA = 20


def with_design(table: Table, data: Observations, notes: list[str], *, may_adjust: bool) -> Observations:
    """The observations of a table with no `cluster`, grouped by any stratum that confounds the arms."""
    places, strata = data.rows.place, {}
    for header in unused_headers(table):
        labels = texts(table, header)
        levels = set(labels) - {""}
        if 1 < len(levels) < len(table) and not _is_measured(levels):
            strata[header] = numbered(labels)[1][places]
            _ask_if_randomised(table, header, data, strata[header], np.array(labels)[places] != "")
    if data.stages:
        strata = {table.headers["stage"]: data.rows.stage, **strata}
    for header, group in strata.items():
        designed = is_design(header) or header == table.headers.get("stage")
        if not designed and group.max() >= _MOST_STRATA:
            continue
        confounded, reversed_ = _confounding(data, group)
        why = f'The arms\' shares differ by "{header}", and so does the outcome'
        if confounded and designed and may_adjust:
            notes.append(f"{why}, so that column was taken as the clusters, to compare the arms within them.")
            table.header(header)
            return _grouped(table, data, group)
        if reversed_:
            likelihood = "" if may_adjust else ' --likelihood "shared_clusters()"'
            raise Ambiguous(
                f"{table.source}: should the arms be compared within groups? {why}, and pooling reverses the result.",
                {
                    "groups that were set before treatment": f'--column "cluster = {header}"{likelihood}',
                    "pooling": f'--ignore "{header}"',
                },
            )
        if confounded and designed:
            notes.append(
                f"{why}, so pooling is biased. Make that column the cluster, and use shared_clusters()."
            )
    return data


def ask_about_time_at_risk(table: Table, data: Observations, notes: list[str]) -> None:
    """Ask about a column of times that differ between the arms by enough to move the comparison of events."""
    rows, places = data.rows, data.rows.place
    events = data.outcome != "continuous"
    counts = rows.y.min() == 0 and np.all(rows.size == 1) and np.all(rows.y == np.round(rows.y))
    if "exposure" in table.headers or not (events or counts):
        return
    for header, differs in times_at_risk(
        table, places, rows.arm, rows.patients, rows.y.sum(), any_time=events
    ):
        if differs:
            raise Ambiguous(
                f'{table.source}: is "{header}" the time at risk? It differs between the arms, so their events may '
                "not be comparable. Survival curves are not fitted here, but events over time give a steady rate.",
                {
                    "each row's total time at risk": f'--column "exposure = {header}"',
                    "anything else": f'--ignore "{header}"',
                },
            )
        if data.outcome == "count":
            notes.append(
                f'Rates are for each patient, whatever the time in "{header}". For rates over time, make that '
                "column the exposure."
            )


def _is_measured(levels: set[str]) -> bool:
    """Whether these are dates or measurements, and not labels or codes."""
    numbers = plain_numbers(list(levels))
    return not all(map(float.is_integer, numbers)) if numbers else all(re.fullmatch(_DATE, x) for x in levels)


def _values(data: Observations) -> Array:
    rows = data.rows
    return rows.y if data.outcome == "continuous" else rows.y / rows.size


def _ask_if_randomised(table: Table, header: str, data: Observations, group: Array, labelled: Array) -> None:
    """Ask about groups that lie within arms, several to each, and differ by more than their patients explain."""
    rows, values = data.rows.take(labelled), _values(data)[labelled]
    _, first, group = np.unique(group[labelled], return_index=True, return_inverse=True)
    count, arms = first.size, np.unique(rows.arm).size
    if len(rows) - count < max(_FEWEST_SHARING, count / 2) or np.any(rows.arm != rows.arm[first][group]):
        return
    if arms < 2 or np.unique(rows.arm[first], return_counts=True)[1].min() < 2:
        return
    sizes = np.bincount(group, rows.size)
    means = np.bincount(group, rows.size * values) / sizes
    between = sizes @ (means - data.averages[rows.arm[first]]) ** 2 / (count - arms)
    within = rows.size @ (values - means[group]) ** 2 / (len(rows) - count)
    design_effect = between / max(float(within), 1e-300)
    if design_effect > 1.25 and fdtrc(count - arms, len(rows) - count, design_effect) < 0.1:
        raise Ambiguous(
            f'{table.source}: were the groups in "{header}" randomised whole? Each of the {count:,} holds one arm '
            "only, and their patients are alike, so to ignore them would overstate the certainty.",
            {"clusters": f'--column "cluster = {header}"', "anything else": f'--ignore "{header}"'},
        )


def _confounding(data: Observations, group: Array) -> tuple[bool, bool]:
    """Whether some difference between arms is not the same within groups as pooled, and whether it is reversed."""
    rows, values = data.rows, _values(data)
    present, arm = np.unique(rows.arm, return_inverse=True)
    _, group = np.unique(group, return_inverse=True)
    shape, cell = (group.max() + 1, present.size), group * present.size + arm
    sizes, sums = (
        np.bincount(cell, each, shape[0] * shape[1]).reshape(shape)
        for each in (rows.size, rows.size * values)
    )
    shares = sizes / sizes.sum(axis=1)[:, None]
    information = np.diag(sizes.sum(axis=0)) - sizes.T @ shares
    if present.size < 2 or np.linalg.matrix_rank(information, 1e-9 * sizes.sum()) < present.size - 1:
        return False, False  # the groups do not link the arms
    covariance = np.linalg.pinv(information, 1e-9)
    levels = covariance @ (sums.sum(axis=0) - sums.sum(axis=1) @ shares)
    mean = sums.sum() / sizes.sum()
    if data.outcome == "continuous":
        left = values - (sums.sum(axis=1) / sizes.sum(axis=1) - shares @ levels)[group] - levels[arm]
        variance = (rows.squares.sum() + rows.size @ left**2) / max(sizes.sum() - sum(shape) + 1, 1)
    else:
        variance = mean * (1 - mean) if data.outcome == "binary" else mean
    one, other = np.triu_indices(present.size, 1)
    within, pooled = (each[one] - each[other] for each in (levels, data.averages[present]))
    error = np.sqrt(variance * (covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]))
    pooled_variance = variance * (1 / sizes.sum(axis=0)[one] + 1 / sizes.sum(axis=0)[other])
    # Hausman's test: the SD of the gap between the two estimates, if the groups did not differ.
    chance = np.sqrt(np.maximum(error**2 - pooled_variance, 0))
    confounded = np.abs(within - pooled) > np.maximum(error / 2, 2.5 * chance) + 1e-9 * abs(mean)
    reversed_ = confounded & (within * pooled < 0) & (np.abs(within) > error) & (pooled**2 > pooled_variance)
    # Randomisation leaves a covariate, such as sex, within about three SDs of balance.
    unbalanced = chance**2 * rows.patients.sum() > (shape[0] + 10) * error**2
    return bool(confounded.any()), bool(np.any(reversed_ & unbalanced))


def _grouped(table: Table, data: Observations, group: Array) -> Observations:
    count, places = len(data.arms), data.rows.place

    def describe(unit: int) -> str:
        return f"the cluster of row {table.lines[places[np.argmax(group == unit // count)]]}"

    rows = replace(data.rows, unit=group * count + data.rows.arm)
    return replace(data, rows=rows, describe=describe, cluster_column=True)
