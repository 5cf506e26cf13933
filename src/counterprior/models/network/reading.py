"""Tables of arms, and of patients, as the trials of a network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from counterprior import limits
from counterprior.errors import InputError
from counterprior.inputs.table import Table
from counterprior.models.network.covariates import read_covariate
from counterprior.models.network.likelihoods import USUAL_CORRELATION, ArmTable
from counterprior.models.network.outcomes import Means
from counterprior.models.network.structure import Arms
from counterprior.models.network.trials import Patients, Trials
from counterprior.numerics.arrays import Array, floats, numbered


def arm_table(table: Table, measure: str | None) -> ArmTable:
    """A table from `read_studies`, with each study's rows brought together."""
    names, study = numbered(table.labels("study"))
    limits.require_within(len(names), limits.NETWORK_STUDIES, "studies")
    limits.require_within(np.bincount(study).max(), limits.STUDY_ARMS, "arms in one study")
    for row in np.flatnonzero(np.bincount(study)[study] == 1):
        raise one_arm(table, int(row))
    order = np.argsort(study, kind="stable")
    return ArmTable(table.select(order), Arms(study[order], np.zeros(len(study))), measure or table.measure)


def read_trials(
    data: ArmTable | None,
    likelihood: str,
    covariates: Sequence[str] = (),
    patients: Table | None = None,
    correlation: float = USUAL_CORRELATION,
) -> Trials:
    tables = [table for table in (data.table if data else None, patients) if table is not None]
    read = {name: read_covariate(tables, name) for name in covariates}
    columns = {name: values for each in read.values() for name, values in each.columns.items()}
    if data is None:
        empty = np.empty(0, dtype=int)
        trials = Trials(
            [], [], empty, empty, Means([], []), False, "arm means", dict.fromkeys(columns, floats([]))
        )
    else:
        observed, (treatments, treatment) = (
            data.observed(likelihood, correlation),
            numbered(data.table.labels("treatment")),
        )
        by_arm = {
            name: _by_arm(data, name, values[0], own=patients is not None) for name, values in columns.items()
        }
        studies = numbered(data.table.labels("study"))[0]
        trials = Trials(
            studies,
            treatments,
            data.arms.study,
            treatment,
            observed.outcome,
            observed.relative,
            observed.observations,
            by_arm,
            by_arm=observed.by_arm,
        )
    if patients is not None:
        trials = _with_patients(trials, patients, {name: values[-1] for name, values in columns.items()})
    limits.require_within(
        len(trials.treatments) - 1, limits.NETWORK_PARAMETERS, "treatments besides the reference"
    )
    if len(trials.treatments) < 2:
        raise InputError(
            f'{tables[0].source}: every arm has the treatment "{trials.treatments[0]}", so nothing is compared.'
        )
    return replace(trials, levels={name: each.levels for name, each in read.items() if each.levels})


def with_classes(trials: Trials, tables: Sequence[Table]) -> Trials:
    """Give each treatment the class that its rows have."""
    found: dict[str, str] = {}
    for table in (table for table in tables if table.has("class")):
        for row, pair in enumerate(zip(table.labels("treatment"), table.labels("class", True), strict=True)):
            treatment, own = pair
            own = next((each for each in found.values() if each.casefold() == own.casefold()), own)
            if own and found.setdefault(treatment.casefold(), own) != own:
                raise InputError(
                    f'{table.where(row)}: {treatment} is in the class "{own}" here, and '
                    f'"{found[treatment.casefold()]}" elsewhere. Give it one class.'
                )
    for name in (name for name in trials.treatments if name.casefold() not in found):
        raise InputError(f'interactions = "class" needs a column "class", and {name} has no entry in one.')
    if len(set(found.values())) < 2:
        raise InputError(
            "every treatment is in one class, which leaves no interaction. Give the control its own."
        )
    return replace(trials, classes=[found[name.casefold()] for name in trials.treatments])


def one_arm(table: Table, row: int) -> InputError:
    return InputError(
        f'{table.where(row)}: study "{table.labels("study")[row]}" has only one arm '
        f"({table.labels('treatment')[row]}), "
        "so it compares nothing. Add its other arm, check the spelling of its name, or remove it."
    )


def _by_arm(data: ArmTable, name: str, values: Array, own: bool) -> Array:
    """The study's mean for each arm. An arm keeps its `own` value where patient-level trials can adjust for it."""
    arms, table, known = data.arms, data.table, ~np.isnan(values)
    sizes = np.nan_to_num(table.numbers("n", allow_missing=True), nan=1) if table.has("n") else 1.0
    for row in arms.first[arms.total(known) == 0]:
        raise InputError(
            f'{table.where(row)}: study "{table.labels("study")[row]}" has no value of the covariate "{name}". '
            "Fill it in, or remove the study."
        )
    means = (arms.total(np.where(known, values * sizes, 0)) / arms.total(known * sizes))[arms.study]
    return np.where(known & (own | np.isclose(values, means, rtol=1e-12, atol=0)), values, means)


def _with_patients(trials: Trials, table: Table, covariates: dict[str, Array]) -> Trials:
    """Reduce each arm to its mean and its regression on the covariates, which loses nothing in a linear model.

    Each study's residual SD is taken as known, as the SDs of aggregate arms are.
    """
    outcome = table.numbers(next((name for name in ("y", "outcome", "mean") if table.has(name)), "y"))
    for name, values in covariates.items():
        for row in np.flatnonzero(np.isnan(values)).tolist():
            raise InputError(
                f'{table.where(row)}: the covariate "{name}" is missing. Fill it in, or remove the patient.'
            )
    x = np.column_stack([*covariates.values(), np.empty((len(table), 0))])
    studies, study = numbered(table.labels("study"))
    spelling = {name.casefold(): name for name in trials.treatments}
    treatments, treatment = numbered(
        [*trials.treatments, *(spelling.get(t.casefold(), t) for t in table.labels("treatment"))]
    )
    treatment = treatment[len(trials.treatments) :]
    limits.require_within(len(studies), limits.NETWORK_STUDIES, "studies")
    arms: list[Array] = []
    variances: list[float] = []
    regressions: list[Patients] = []
    for number, name in enumerate(studies):
        rows = np.flatnonzero(study == number)
        if name in trials.studies:
            raise InputError(
                f'{table.where(rows[0])}: study "{name}" is in both tables, and would count twice. Keep one.'
            )
        groups = [rows[treatment[rows] == each] for each in dict.fromkeys(treatment[rows].tolist())]
        if len(groups) < 2:
            raise one_arm(table, rows[0])
        fits = [reduced_regression(x[group], outcome[group]) for group in groups]
        identification, squares = (
            sum(len(group) - 1 - len(fit[1]) for group, fit in zip(groups, fits, strict=True)),
            sum(fit[2] for fit in fits),
        )
        if identification < 10 or not squares > 0:
            raise InputError(
                f'{table.where(rows[0])}: study "{name}" has too few patients, or too little '
                "variation, to estimate its SD."
            )
        sd = np.sqrt(squares / identification)
        for group, (root, values, _) in zip(groups, fits, strict=True):
            regressions.append(Patients(len(trials.study) + len(arms), root / sd, values / sd))
            arms.append(group)
            variances.append(sd**2 / len(group))
    firsts = [group[0] for group in arms]

    def with_means(before: Array, values: Array) -> Array:
        return np.append(before, [values[group].mean() for group in arms])

    return replace(
        trials,
        studies=[*trials.studies, *studies],
        treatments=treatments,
        study=np.append(trials.study, len(trials.studies) + study[firsts]),
        treatment=np.append(trials.treatment, treatment[firsts]),
        outcome=Means(
            with_means(trials.outcome.estimate, outcome), np.append(trials.outcome.variance, variances)
        ),
        covariates={name: with_means(trials.covariates[name], values) for name, values in covariates.items()},
        patients=regressions if covariates else (),
    )


def reduced_regression(x: Array, y: Array) -> tuple[Array, Array, float]:
    """Reduce a regression to values ~ Normal(root · slopes, the patients' SD) and a residual sum of squares."""
    y, scale = y - y.mean(), np.maximum(np.abs(x).max(axis=0), 1e-300)
    left, sizes, right = np.linalg.svd((x - x.mean(axis=0)) / scale, full_matrices=False)
    kept = sizes > 1e-9
    values = left[:, kept].T @ y
    return sizes[kept, None] * right[kept] * scale, values, float(y @ y - values @ values)
