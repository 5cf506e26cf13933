"""From a table of patients, or of a curve's points, to the trial that is analysed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError, located
from counterprior.findings import wording
from counterprior.inputs.controls import find_arm, plain_control, which_control
from counterprior.inputs.patients import codes, repeats
from counterprior.inputs.patients.columns import Factor, Values, header_of, is_absent, read_arm_column
from counterprior.inputs.patients.frequencies import row_for_each_patient
from counterprior.inputs.patients.pairs import ask_about_pairs
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import plain_numbers, text_of, truth_values
from counterprior.inputs.tabular.names import key
from counterprior.kinds.survival.events import read_events, unknown_as_censored
from counterprior.kinds.survival.headers import (
    column_for,
    matching,
    require_one_endpoint,
    stated_columns,
    unit_in,
)
from counterprior.kinds.survival.keys import SurvivalKeys
from counterprior.kinds.survival.naming import Naming, name_event
from counterprior.models.regression.design import build_columns, read_variable
from counterprior.models.regression.formula import Predictor, Variable, parse_predictor
from counterprior.models.survival.data import Patients
from counterprior.models.survival.rebuilding import Digitised
from counterprior.numerics.arrays import Array

_LATE_ENTRY = "t?start(?:time)?|entry(?:time)?|time1|t0"
_MOST_AT_ZERO = 0.1  # of the events


@dataclass(frozen=True)
class Trial:
    """Times are in the data's own unit, which they may name. `naming` holds the words for the event.

    `coding` says which values were taken as the event.
    """

    patients: Patients
    arm_header: str
    unit: str | None
    naming: Naming
    reading: str
    notes: list[str]
    left_out: Array
    coding: str = ""
    covariates: Sequence[str] = ()
    curves: Sequence[Digitised] = field(default_factory=list)

    @property
    def arm_titles(self) -> list[str]:
        """As a sentence has them: "hormone = 1", where the value alone would say nothing."""
        arms = self.patients.arms
        coded = plain_numbers(arms) or truth_values(arms)
        return [f"{self.arm_header} = {arm}" if coded else arm for arm in arms]

    @property
    def counted(self) -> str:
        """How many were analysed and had the event, by which a reader can see that a table was misread."""
        patients, coding = self.patients, f" ({self.coding})" if self.coding else ""
        spared = [arm for arm, events in zip(self.arm_titles, patients.events, strict=True) if not events]
        none = f", none of them on {wording.listing(spared, joiner='or')}" if spared else ""
        everyone = f"{len(patients.time):,} {'rebuilt ' if self.curves else ''}patients"
        return f"Of {everyone}, {patients.events.sum():,.0f} had the event{coding}{none}."


def read_arms(table: Table, header: str, control: str | int | None, *, margin: bool) -> Factor:
    """The arms, with the control first."""
    arms = read_arm_column(table, header)
    names = arms.levels
    if len(names) < 2:
        raise InputError(f"{table.source}: there is only one arm, so there is nothing to compare.")
    limits.require_within(len(names), limits.SURVIVAL_ARMS, "arms")
    place = (
        plain_control(names, margin=margin) if control is None else find_arm(names, str(control), "control")
    )
    if place is not None:
        return arms.with_first([names[place]])
    if len(names) == 2:
        raise which_control(*names)
    raise Ambiguous(
        "Which arm is the control? The names do not say, and each effect is measured from it.",
        {f"the others against {name}": f'--control "{name}"' for name in names},
    )


def read_times(table: Table, header: str, *, allow_missing: bool = False) -> Array:
    time = table.numbers(header, allow_missing=allow_missing)
    for row in np.flatnonzero(time < 0)[:1]:
        raise InputError(f"{table.where(row, header)}: the time is {time[row]:g}, but cannot be below zero.")
    return time


def read_patients(table: Table, keys: SurvivalKeys, *, margin: bool) -> Trial:
    stated = stated_columns(keys.columns)
    if "event" not in stated and not matching(table, "event") and matching(table, "survival"):
        raise InputError(
            f"{table.source}: this seems to be a digitised curve. Give its numbers at risk with --at-risk."
        )
    arm_header, time_header, event_header = (
        column_for(table, role, stated) for role in ("arm", "time", "event")
    )
    require_one_endpoint(table, time_header, event_header)
    taken = [arm_header, time_header, event_header]
    with located("covariates"):
        predictor = _predictor(table, keys, taken)
    adjusting = [header_of(table, name) for name in predictor.columns] if predictor else []
    table = row_for_each_patient(table, keys.frequency, {*taken, *adjusting})
    arms = read_arms(table, arm_header, keys.control, margin=margin)
    time = read_times(table, time_header, allow_missing=True)
    event, counted = read_events(table, event_header, keys.event, time)
    with located("covariates"):
        known = codes.without_codes_in(table, adjusting, keys.missing) if predictor else table
        values = {each: read_variable(known, each) for each in predictor.variables} if predictor else {}
    usable = ~np.any([np.isnan(time + event), *map(is_absent, values.values())], axis=0)
    _require_design(replace(table, headers={"arm": arm_header, "y": time_header}), usable)
    _ask_about_pairs(table, np.flatnonzero(usable), arms.codes[usable], time[usable], event[usable])
    left_out = np.bincount(arms.codes[~usable], minlength=len(arms.levels))
    notes = [*table.notes, *unknown_as_censored(table, event_header, event)]
    if left_out.any():
        where = [f"{count:,} in {name}" for name, count in zip(arms.levels, left_out, strict=True) if count]
        notes.append(
            f"A time, an event or a covariate is missing in {wording.counted(int(left_out.sum()), 'row')} "
            f"({wording.listing(where)}). Such rows are left out, which is right only if being missing has nothing "
            "to do with survival."
        )
    rows = np.flatnonzero(usable & ((time > 0) | (event == 1)))  # to be censored at once is to say nothing
    patients = assemble(table.source, arms.levels, arms.codes[rows], time[rows], event[rows] == 1, notes)
    with located("covariates"):
        terms = predictor.terms if predictor else ()
        patients = _adjusted(patients, terms, {name: each[rows] for name, each in values.items()})
    listed = wording.listing([f'"{each}"' for each in counted], joiner="or")
    reading = f'A value of {listed} under "{event_header}" counted as the event, and any other as censored.'
    naming = name_event(table, event_header, time_header, counted, event)
    coding, unit = f"{event_header} = {wording.listing(counted, 3, 'or')}", _unit(table, time_header)
    return Trial(
        patients, arm_header, unit, naming, reading, notes, left_out, coding, [each.name for each in values]
    )


def assemble(
    source: str, arms: tuple[str, ...], arm: Array, time: Array, event: Array, notes: list[str]
) -> Patients:
    """Patients who can be analysed. An event at time zero has no density, and is moved to just after it."""
    for place in np.flatnonzero(np.bincount(arm[time > 0], minlength=len(arms)) == 0)[:1]:
        raise InputError(
            f'{source}: no patient in "{arms[place]}" has a time above zero and all the other columns.'
        )
    if not event.any():
        raise InputError(
            f"{source}: nobody had the event, so there is no curve to fit. Check how it is coded."
        )
    if at_zero := int(np.sum(time == 0)):
        if at_zero > max(_MOST_AT_ZERO * event.sum(), 2):
            raise InputError(
                f"{source}: {at_zero:,} of the {event.sum():,} events are at time zero, which no family allows. "
                "Give the times more finely, or put those events at half of the first interval."
            )
        time = np.where(time == 0, time[time > 0].min() / 2, time)
        notes.append(
            f"{wording.counted(at_zero, 'event')} at time zero went to half of the shortest other time."
        )
    return Patients.unadjusted(arms, arm, time, event)


def _unit(table: Table, header: str) -> str | None:
    for other in (each for each in table.columns if key(each) in ("avalu", "unit", "units", "timeunit")):
        if len(named := {unit_in(text_of(cell)) for cell in table.columns[table.header(other)]} - {None}) > 1:
            raise InputError(
                f'{table.source}: the column "{other}" names several units. Give all times in one.'
            )
        if named:
            return named.pop()
    return unit_in(header)


def _predictor(table: Table, keys: SurvivalKeys, taken: Sequence[str]) -> Predictor | None:
    if not keys.covariates:
        if keys.missing:
            raise InputError("there are none, so `missing` has nothing to act on.")
        return None
    predictor = parse_predictor(
        " + ".join(f"`{each}`" if each in table.columns else each for each in keys.covariates)
    )
    if predictor.grouping or predictor.offsets:
        raise InputError("they cannot hold an offset or a grouping. Give a site as a plain column.")
    headers = [header_of(table, name) for name in predictor.columns]
    for header in set(headers) & set(taken):
        raise InputError(f'"{header}" is the arm, the time or the event, and cannot be a covariate too.')
    return predictor


def _adjusted(
    patients: Patients, terms: Sequence[tuple[Variable, ...]], values: dict[Variable, Values]
) -> Patients:
    if not terms:
        return patients
    arm = Variable("the arm")
    columns = build_columns(
        [(arm,), *terms], {arm: Factor(patients.arms, patients.arm), **values}, len(patients.arm), arm
    )
    limits.require_within(len(columns.names), limits.SURVIVAL_COEFFICIENTS, "coefficients")
    if tangled := columns.dependent():
        raise InputError(
            f"the data cannot tell {wording.listing(tangled)} apart. Remove one of those columns."
        )
    own = slice(len(patients.effects), None)
    return replace(
        patients, coefficients=columns.names[own], x=columns.matrix[:, own], steps=columns.steps[own]
    )


def _ask_about_pairs(table: Table, rows: Array, arms: Array, time: Array, event: Array) -> None:
    """Outcomes are compared by their log-rank scores, which allow for censoring."""
    _, place, leaving = np.unique(time, return_inverse=True, return_counts=True)
    hazard = np.cumsum(np.bincount(place, event) / np.cumsum(leaving[::-1])[::-1])
    remedy = "one row for each patient, since pairs cannot be analysed here"
    ask_about_pairs(table, rows, arms, event - hazard[place], lambda _: remedy)


def _require_design(table: Table, usable: Array) -> None:
    """Each row must be an independent patient, who was at risk from time zero."""
    repeats.require_distinct_patients(table, usable, "if the rows are different endpoints, keep those of one")
    for header in table.columns:
        if (
            re.fullmatch(_LATE_ENTRY, key(header))
            and table.is_numeric(header)
            and table.numbers(header, True).any()
        ):
            raise Ambiguous(
                f'{table.source}: does "{header}" say when each patient came under observation? Late entry cannot '
                "be analysed here.",
                {"times that all run from randomisation": f'--ignore "{header}"'},
            )
    if (group := repeats.randomised_group(table)) and len(set(table.columns[group])) < len(table):
        raise Ambiguous(
            f'{table.source}: were the groups in "{group}" randomised whole? Each holds one arm only. Clusters cannot '
            "be analysed here, and to ignore them would overstate the certainty.",
            {"patients who were randomised one by one": f'--ignore "{group}"'},
        )
