"""Published arms and patients, with binary, count or ordered outcomes, as cells and as large-sample estimates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from counterprior import limits
from counterprior.errors import InputError
from counterprior.inputs.table import Table
from counterprior.models.adjusted.cells import LOG, Cell, Link
from counterprior.models.adjusted.covariates import Described, Margin, Observed, Spread, copula_root
from counterprior.models.network.covariates import read_covariate
from counterprior.models.network.outcomes import Means
from counterprior.models.network.reading import one_arm, reduced_regression
from counterprior.models.network.trials import Patients, Trials
from counterprior.numerics.arrays import Array, floats, numbered

BASELINE_RISK = "baseline_risk"


@dataclass(frozen=True)
class Outcomes:
    """A table's rows: how many of `size` reached each threshold, (row, threshold), or NaN if that is not reported.

    For counts, `reached` has the events and `size` the exposure.
    """

    table: Table
    reached: Array
    size: Array


class LargeSample(Means):
    """Each arm's estimate on the scale of the link, which knows whether the arm is bounded."""

    def __init__(self, estimate: Array, variance: Array, side: Array) -> None:
        super().__init__(estimate, variance)
        self.side = side

    @property
    def open_side(self) -> Array:
        return self.side


@dataclass(frozen=True, eq=False)
class AdjustedData:
    """Arrays are by arm. `trials` is the large-sample network, which gives the design and says what is identified."""

    trials: Trials
    link: Link
    thresholds: Sequence[str]  # none unless the outcome is ordered
    cuts: Array  # rough cutpoints
    cells: Sequence[Cell]
    spreads: Sequence[Spread]
    published: Array
    reached: Array
    size: Array
    lines: Sequence[int | None]
    margins: Mapping[str, Margin]

    def with_baseline_risk(self, reference: int) -> "AdjustedData":
        """The observed baseline as a covariate, for the design. The likelihood puts the true one in its place."""
        trials, own = self.trials, np.flatnonzero(self.trials.treatment == reference)[::-1]
        observed = np.full(len(trials.studies), np.nan)
        observed[trials.study[own]] = trials.outcome.estimate[own]
        observed = np.nan_to_num(observed, nan=np.nanmean(observed))
        covariates = {BASELINE_RISK: observed[trials.study], **trials.covariates}
        return replace(self, trials=replace(trials, covariates=covariates))


def read_adjusted(
    published: Outcomes | None,
    patients: Outcomes | None,
    covariates: Sequence[str],
    link: Link,
    thresholds: Sequence[str],
) -> AdjustedData:
    parts = [part for part in (published, patients) if part]
    first_patient = len(published.table) if published else 0
    studies, study = numbered([label for part in parts for label in part.table.labels("study")])
    labels = [label for part in parts for label in part.table.labels("treatment")]
    spelling = {label.casefold(): label for label in reversed(labels)}
    treatments, treatment = numbered([spelling[label.casefold()] for label in labels])
    limits.require_within(len(studies), limits.NETWORK_STUDIES, "studies")
    if len(treatments) < 2:
        raise InputError(f'every arm has the treatment "{treatments[0]}", so nothing is compared.')
    in_tables = {studies[each].casefold() for each in study[:first_patient]}
    for name in (studies[each] for each in np.unique(study[first_patient:])):
        if name.casefold() in in_tables:
            raise InputError(f'study "{name}" is in both tables, and would count twice. Keep one.')
    groups: dict[tuple[int, int], list[int]] = {}
    for row, (own, given) in enumerate(zip(study.tolist(), treatment.tolist(), strict=True)):
        groups.setdefault((own, row if row < first_patient else given), []).append(row)
    arms = [np.array(groups[key]) for key in sorted(groups, key=lambda key: key[0])]
    first = np.array([rows[0] for rows in arms])
    limits.require_within(np.bincount(study[first]).max(), limits.STUDY_ARMS, "arms in one study")
    for row in first[np.bincount(study[first])[study[first]] == 1].tolist():
        raise (
            one_arm(parts[0].table, row)
            if row < first_patient
            else one_arm(parts[-1].table, row - first_patient)
        )

    by_row, sizes = (
        np.concatenate([part.reached for part in parts]),
        np.concatenate([part.size for part in parts]),
    )
    reached, size = (np.array([values[rows].sum(axis=0) for rows in arms]) for values in (by_row, sizes))
    outcome, cuts = _large_sample(reached, size, link)
    x, described, margins, levels = _covariates(published, patients, covariates, study)
    means = np.array([x[rows].mean(axis=0) if np.ptp(x[rows], axis=0).any() else x[rows[0]] for rows in arms])
    cells, spreads, regressions = [], [], []
    for arm, rows in enumerate(arms):
        departures = x[rows] - means[arm]
        spreads.append(described.get(rows[0]) or Observed.of(departures, sizes[rows]))
        for low, high, counts in _categories(by_row[rows], sizes[rows], link):
            if (some := counts > 0).any():
                spread = spreads[arm] if len(rows) == 1 else Observed.of(departures[some], counts[some])
                cells.append(Cell(arm, float(counts.sum()), low, high, spread))
        if covariates and rows[0] >= first_patient and len(rows) > 1:
            y = by_row[rows].sum(axis=1) / sizes[rows]
            root, values, _ = reduced_regression(x[rows], y)
            sd = np.sqrt(len(rows) * outcome.variance[arm])
            regressions.append(Patients(arm, root / sd, values / (y.std() or 1)))
    columns = dict(zip(margins, means.T, strict=True))
    trials = Trials(
        studies,
        treatments,
        study[first],
        treatment[first],
        outcome,
        False,
        None,
        columns,
        regressions,
        levels=levels,
    )
    lines = [parts[0].table.lines[row] if row < first_patient else None for row in first]
    return AdjustedData(
        trials, link, thresholds, cuts, cells, spreads, first < first_patient, reached, size, lines, margins
    )


def _categories(reached: Array, size: Array, link: Link) -> Iterator[tuple[int | None, int | None, Array]]:
    """Each category's thresholds, and how many of it there are in each of an arm's rows."""
    if link is LOG:
        yield from ((0, None, reached[:, 0]), (None, None, size))
        return
    for low, high in pairwise([None, *np.flatnonzero(~np.isnan(reached[0])).tolist(), None]):
        yield (
            low,
            high,
            (size if low is None else reached[:, low]) - (0 if high is None else reached[:, high]),
        )


def _large_sample(reached: Array, size: Array, link: Link) -> tuple[LargeSample, Array]:
    """The arms' levels, and the cutpoints, from the share that reached each threshold."""
    none = np.nanmax(reached, axis=1) == 0
    if link is LOG:
        events = reached[:, 0] + 0.5 * none
        return LargeSample(np.log(events / size), 1 / events, -floats(none)), np.zeros(1)
    shares = np.clip(reached, 0.5, size[:, None] - 0.5) / size[:, None]
    scores = link.forward(shares)
    slopes = (link.inverse(scores + 1e-4) - link.inverse(scores - 1e-4)) / 2e-4
    precisions = np.nan_to_num(size[:, None] * slopes**2 / (shares * (1 - shares)))
    gaps, weights = np.nan_to_num(-np.diff(scores)), np.minimum(precisions[:, 1:], precisions[:, :-1]) + 1e-9
    cuts = np.append(
        0, np.cumsum(np.maximum(np.average(gaps, axis=0, weights=weights), 0.1) if gaps.size else [])
    )
    estimate = np.average(np.nan_to_num(scores + cuts), axis=1, weights=precisions)
    side = floats(np.nanmin(reached, axis=1) == size) - none
    return LargeSample(estimate, 1 / precisions.max(axis=1), side), cuts


def _covariates(
    published: Outcomes | None, patients: Outcomes | None, covariates: Sequence[str], study: Array
) -> tuple[Array, dict[int, Spread], dict[str, Margin], dict[str, list[str]]]:
    """Every row's values, the published rows' distributions, each column's family, and the subgroups of text."""
    tables = [part.table for part in (published, patients) if part]
    columns: dict[str, Array] = {}
    levels = {}
    for name in covariates:
        covariate = read_covariate(tables, name)
        columns |= {column: np.concatenate(parts) for column, parts in covariate.columns.items()}
        if covariate.levels:
            levels[name] = covariate.levels
    count = len(published.table) if published else 0
    for name, values in columns.items():
        if published and not patients:
            # Without patients nothing adjusts for chance differences between arms, so each has its study's mean.
            weights = published.size * ~np.isnan(values)
            with np.errstate(invalid="ignore"):
                means = (np.bincount(study, weights * np.nan_to_num(values)) / np.bincount(study, weights))[
                    study
                ]
            values[:] = np.where(np.isclose(values, means, rtol=1e-12, atol=0), values, means)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            place = tables[0].where(row) if row < count else tables[-1].where(row - count)
            raise InputError(f'{place}: the covariate "{name}" is missing. Fill it in, or remove the row.')
    x = np.column_stack([*columns.values(), np.empty((len(study), 0))])
    margins = {name: Margin.of(values[count:] if patients else values) for name, values in columns.items()}
    if not (published and patients and columns):
        return x, {}, margins, levels
    sds = np.column_stack(
        [_sds(tables[0], name, margins[name], values, study) for name, values in columns.items()]
    )
    root = copula_root(x[count:], study[count:])
    return (
        x,
        {row: Described(list(margins.values()), x[row], sds[row], root) for row in range(count)},
        margins,
        levels,
    )


def _sds(table: Table, name: str, margin: Margin, values: Array, study: Array) -> Array:
    """A covariate's SD in each published arm. `values` and `study` have the patients after those arms."""
    count, column = len(table), f"{name}_sd"
    means, own = values[:count], values[count:]
    if not table.has(column) and not any(np.ptp(own[study[count:] == each]) for each in set(study[count:])):
        return np.zeros(count)  # a feature of studies, not of patients
    if margin is Margin.BERNOULLI:
        sds = np.sqrt(np.abs(means * (1 - means)))
    elif table.has(column):
        sds = table.numbers(column)
    else:
        raise InputError(
            f'{table.source}: there is no column "{column}". A published arm is averaged over the spread of '
            f'"{name}", so give its SD in each arm.'
        )
    for row in range(count):
        if sds[row] < 0 or (sds[row] > 0 and not margin.allows(means[row], sds[row])):
            stated = "" if margin is Margin.BERNOULLI else f" with an SD of {sds[row]:g}"
            raise InputError(
                f"{table.where(row, name)}: a mean of {means[row]:g}{stated} does not suit patients' values that run "
                f"from {own.min():g} to {own.max():g}. Use the same units in both tables, and shares rather than "
                "percentages."
            )
    return floats(sds)
