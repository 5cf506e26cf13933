"""Read the evidence from outside the trial, into the analysis's unit of time."""

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.controls import find_arm, plain_control
from counterprior.inputs.table import Table
from counterprior.kinds.survival.headers import column_for, matching, unit_in, unit_of_rate
from counterprior.kinds.survival.reading import read_times
from counterprior.kinds.survival.units import YEARS, Clock, outside_factor, which_outside_unit, which_unit
from counterprior.models.survival.data import Background, Patients, Registry

_ANOTHER_UNIT = 6  # a factor between two hazards: half that between months and years
_OLDEST_AT_START, _OLDEST_EVER = 0.1, 1.0  # yearly hazards: near 85 years of age, and beyond any age


def read_registry(table: Table, patients: Patients, clock: Clock, unit: str | None) -> Registry:
    """Rows with no arm are of people like the controls."""
    limits.require_within(len(table), limits.REGISTRY_ROWS, "rows of a registry")
    headers = column_for(table, "start"), column_for(table, "stop")
    start, stop = (read_times(table, header) for header in headers)
    n, survivors = table.counts(column_for(table, "n")), table.counts(column_for(table, "survivors"))
    labels = (
        table.labels(column_for(table, "arm")) if matching(table, "arm") else [patients.arms[0]] * len(table)
    )
    arm = np.array([_arm(table, patients, label) for label in labels])
    for row in np.flatnonzero(stop <= start)[:1]:
        raise InputError(f"{table.where(row)}: stop must come after start.")
    for row in np.flatnonzero((survivors > n) | (n == 0))[:1]:
        raise InputError(
            f"{table.where(row)}: {survivors[row]:g} survivors cannot come from {n[row]:g} people."
        )
    cohorts = list(zip(arm, start, n, strict=True))
    for row in (row for row, cohort in enumerate(cohorts) if cohort in cohorts[:row]):
        raise InputError(
            f"{table.where(row)}: these {n[row]:g} people seem to be in an earlier row too, and would be counted "
            "twice. Let each row start where the last one stopped, with those who were then alive as its n."
        )
    named = unit_in(headers[0]) or unit_in(headers[1])
    factor = outside_factor(clock, table.source, named, unit, stop.max())
    deaths, years = (n - survivors).sum(), factor * (stop - start) @ (n + survivors) / 2
    ratio = (deaths + 0.5) / years / patients.rate
    # Long survivors may well have a far lower hazard, but are not counted in sixes.
    doubtful = ratio > _ANOTHER_UNIT or (ratio < 1 / 3 and not np.any(stop % 6))
    if doubtful and (clock.assumed or not (named or unit)):
        why = f"Read as the trial's, the hazard in {table.source} is {ratio:.2g} times that in the trial."
        raise which_unit(why) if clock.assumed or not clock.unit else which_outside_unit(table.source, why)
    return Registry(arm, factor * start, factor * stop, n, survivors)


def _arm(table: Table, patients: Patients, label: str) -> int:
    if (
        label not in patients.arms
        and label.casefold() == "control"
        and plain_control(patients.arms) in (0, None)
    ):
        return 0
    return find_arm(patients.arms, label, f"arm in {table.source},")


def read_background(table: Table, patients: Patients, clock: Clock, unit: str | None) -> Background:
    """The hazard is for one unit of the table's own time, unless its header names another."""
    headers = column_for(table, "time"), column_for(table, "hazard")
    time, hazard = read_times(table, headers[0]), table.numbers(headers[1])
    for row in np.flatnonzero(hazard < 0)[:1]:
        raise InputError(f"{table.where(row, headers[1])}: a hazard cannot be below zero.")
    if time[0] != 0 or (np.diff(time) <= 0).any():
        raise InputError(
            f"{table.source}: the times must rise from 0, the start of the trial. From a life table, subtract the "
            "patients' age at that start."
        )
    named, per = unit_in(headers[0]), unit_of_rate(headers[1])
    factor = outside_factor(clock, table.source, named, unit, time.max())
    if per:
        clock.require_unit(f"The hazard in {table.source} is in {per}.")
    background = Background(factor * time, hazard / (clock.factor(per) if per else factor))
    expected, seen = background.cumulative(patients.time).sum(), patients.events.sum()
    own = named or unit or clock.unit
    if own and own != "years" and not per:
        yearly = hazard / YEARS[own]
        if yearly[0] > _OLDEST_AT_START or yearly.max() > _OLDEST_EVER or expected > seen + 2 * np.sqrt(seen):
            raise Ambiguous(
                f'{table.source}: is "{headers[1]}" for a year, though the times are in {own}? Read for a {own[:-1]}, '
                f"it starts at {yearly[0]:.2g} a year and reaches {yearly.max():.2g}, "
                "which is high for a general population.",
                {f"a {each}": f'it the header "hazard per {each}"' for each in ("year", own[:-1])},
            )
    if expected > 2 * seen + 3 * np.sqrt(expected):
        why = f"The background alone would give {expected:,.0f} deaths in the trial, which had {seen:,.0f}."
        if clock.assumed or not clock.unit:
            raise which_unit(why)
        raise InputError(
            f"{table.source}: {why} Give the hazard for one person and one unit of its time, or name its unit in the "
            'header, as in "hazard per year".'
        )
    return background
