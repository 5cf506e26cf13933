"""From the `[evidence]` of a multi-arm trial to its observations, asking wherever the table could mean two things."""

import re
from dataclasses import dataclass, replace

import numpy as np

from counterprior.analysis.likelihoods import read_likelihood
from counterprior.analysis.spec import Spec
from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.inputs.controls import find_arm, plain_control, which_control
from counterprior.inputs.files import Files
from counterprior.inputs.patients import codes, repeats
from counterprior.inputs.patients.follow_up import ask_about_censoring
from counterprior.inputs.patients.headers import is_group, is_identifier, unused_headers
from counterprior.inputs.patients.pairs import with_own_numbers
from counterprior.inputs.patients.results import require_one_parameter
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.labels import label_for
from counterprior.inputs.tabular.names import key
from counterprior.kinds.arms.keys import ArmsKeys
from counterprior.kinds.arms.likelihoods import SUITED
from counterprior.kinds.arms.reading import columns, frequencies, sizes, unused
from counterprior.kinds.arms.reading.cumulative import may_be_cumulative
from counterprior.kinds.arms.reading.rows import (
    SMALLEST_NAMED_CLUSTER,
    outcomes_of,
    possible_outcomes,
    read_observations,
)
from counterprior.models.arms.observations import Observations, Outcome
from counterprior.numerics.arrays import floats

_TIME = r"(?:interim)?analysis(?:no|number)?|(?:data)?cut(?:off)?|date|year|quarter|month|week|day|period"


@dataclass(frozen=True)
class Loaded:
    """`control` is None where no arm is named as one and none is needed. `notes` say how the table was read."""

    data: Observations
    control: str | None
    confidential: bool
    notes: list[str]
    event: str | None  # the word or code that was counted


def load_trial(stated: ArmsKeys, spec: Spec, files: Files) -> Loaded:
    notes: list[str] = []
    table = _named_table(stated, files, notes)
    # A "study" here may be a patient's study number, which the table's messages would quote.
    study = table.headers.get("study")
    table = replace(table, headers={name: each for name, each in table.headers.items() if name != "study"})
    table = frequencies.as_patients(table, stated.columns or (), notes)
    if not table.has("cluster") and (group := repeats.randomised_group(table)):
        table = replace(table, headers={**table.headers, "cluster": group})
        notes.append(f'Each "{group}" holds one arm only, so that column was taken as the clusters.')
    require_one_parameter(table)
    repeats.require_one_visit(table)
    columns.confirm_outcome(table, set(stated.columns or ()))
    if "events" not in table.headers or "y" in (stated.columns or ()):
        ask_about_censoring(table)
    table, event = _decoded(_with_one_outcome(table, stated), stated, spec)
    table = sizes.with_size(table, stated.outcome, notes)
    outcome = stated.outcome or _implied_outcome(table, spec)
    names = list(dict.fromkeys(table.labels("arm")))
    place = (
        plain_control(names, margin=spec.question.margin is not None)
        if stated.control is None
        else find_arm(names, str(label_for(table.columns[table.header("arm")], stated.control)), "control")
    )
    if table.has("cluster") and is_identifier(table.header("cluster")) and not table.has("n"):
        table = with_own_numbers(table, table.header("cluster"), outcomes_of(table))
    data = read_observations(table, outcome, cumulative=bool(stated.cumulative), sort_arms=place is None)
    if stated.cumulative is None:
        _ask_about_totals(table, data)
    # Utilities that the user wrote name the arms themselves.
    own_utility = spec.decision and {"utility", "effect"} & spec.decision.model_fields_set
    if place is None and len(names) == 2 and not own_utility:
        raise which_control(*names)
    unused.ask_about_time_at_risk(table, data, notes)
    if not table.has("cluster"):
        data = unused.with_design(table, data, notes, may_adjust=not spec.likelihoods)
    elif not spec.likelihoods and np.all(data.rows.size == 1) and data.repeats_in_clusters:
        data = data.only(np.sort(np.unique(data.rows.unit, return_index=True)[1]))
        notes.append("Every row of a cluster has the same outcome, so each cluster was counted once.")
    personal = any(map(is_identifier, table.columns))
    confidential = personal or not table.has("n") or bool(np.any(data.rows.patients == 1))
    notes += _without_ids(table, data, study)
    return Loaded(data, None if place is None else names[place], confidential, notes, event)


def _named_table(stated: ArmsKeys, files: Files, notes: list[str]) -> Table:
    source = files.locate(stated.data)

    def read(names: dict[str, str]) -> Table:
        table = read_table(source, names, stated.sheet, stated.where)
        return _without(table, [_ignored(table, name) for name in stated.ignore or ()])

    table = read(stated.columns or {})
    if not stated.columns and (long := columns.stacked(table, stated.control, notes)):
        return long
    usual = columns.usual_columns(table)
    return read(usual | (stated.columns or {})) if usual else table


def _ignored(table: Table, name: str) -> str:
    header = next((each for each in table.columns if key(each) == key(name)), None)
    if header is None:
        raise InputError(
            f'{table.source}: there is no column "{name}" to ignore. {suggestion(name, table.columns)}'
        )
    table.usage.sought.add(header)  # a report keeps the header, so that it can be run again
    return header


def _without(table: Table, dropped: list[str]) -> Table:
    return replace(
        table,
        columns={header: cells for header, cells in table.columns.items() if header not in dropped},
        headers={name: header for name, header in table.headers.items() if header not in dropped},
    )


def _with_one_outcome(table: Table, stated: ArmsKeys) -> Table:
    """A table with both events and a measurement keeps the one that was asked for."""
    measured = next((name for name in ("y", "mean") if name in table.headers), None)
    if measured is None or "events" not in table.headers:
        return table
    chosen = {"events", measured} & set(stated.columns or ())
    if stated.outcome is not None and len(chosen) != 1:
        chosen = {measured if stated.outcome == "continuous" else "events"}
    if len(chosen) != 1 and table.has("n") and not (table.has("sd") or table.has("se")):
        chosen = {"events"}  # a mean with no spread cannot be analysed
    if len(chosen) != 1:
        events, values = table.header("events"), table.header(measured)
        raise Ambiguous(
            f'{table.source}: is the outcome "{events}" or "{values}"?',
            {
                f'"{events}"': f'--column "events = {events}"',
                f'"{values}"': f'--column "{measured} = {values}"',
            },
        )
    return _without(table, [table.headers[measured if "events" in chosen else "events"]])


def _decoded(table: Table, stated: ArmsKeys, spec: Spec) -> tuple[Table, str | None]:
    header = codes.patient_outcome(table)
    if header is None:
        for option in "event", "missing":
            if getattr(stated, option) is not None:
                raise InputError(f'"{option}" is for a table with a row and an outcome for each patient.')
        return table, None
    if stated.outcome is None:
        numeric = table.has("exposure") or (
            bool(spec.likelihoods) and (_suits("continuous", spec) or _suits("count", spec))
        )
    else:
        numeric = stated.outcome != "binary"
    table = codes.without_missing_codes(table, header, stated.missing, scores=numeric)
    table = codes.with_scores(table, header, stated=numeric)
    return codes.with_event_as_one(table, header, stated.event, may_be_numbers=numeric)


def _implied_outcome(table: Table, spec: Spec) -> Outcome:
    """Whole numbers may be scores or counts. The likelihoods that the user chose say which."""
    possible = possible_outcomes(table)
    return next((outcome for outcome in possible if _suits(outcome, spec)), possible[0])


def _suits(outcome: Outcome, spec: Spec) -> bool:
    dials = {name: floats(dial.value) for name, dial in spec.dials.items()}
    suited = SUITED[outcome]
    for name, likelihood in spec.likelihoods.items():
        with located(f'likelihood "{name}"'):
            form = read_likelihood(likelihood.model, dials)
        if form.name not in suited or not {*form.settings, *form.priors} <= {*suited[form.name]}:
            return False
    return True


def _ask_about_totals(table: Table, data: Observations) -> None:
    """Ask if rows that follow one another in time could be either running totals or new patients."""
    naming = ""
    if not data.stages:
        times = unused_headers(table, _TIME)
        if not times or not (table.has("n") or table.has("exposure")):
            return
        naming = f'--column "stage = {times[0]}" '
        try:
            staged = replace(table, headers={**table.headers, "stage": times[0]})
            data = read_observations(staged, data.outcome)
        except InputError:  # that column cannot be the stages
            return
    if may_be_cumulative(data, data.rows.unit if table.has("cluster") else data.rows.arm):
        raise Ambiguous(
            f"{table.source}: does each row hold the totals so far, or new patients? The totals never fall, and "
            "running totals taken as new patients would be counted more than once.",
            {"running totals": f"{naming}--cumulative", "new patients": "--no-cumulative"},
        )


def _without_ids(table: Table, data: Observations, study: str | None) -> list[str]:
    """The reader's notes, less any that quote a label which may be a patient's."""
    private = [header for header in table.columns if is_identifier(header) or header == study]
    if table.has("cluster"):
        sizes = np.bincount(np.unique(data.rows.unit, return_inverse=True)[1], data.rows.patients)
        if sizes.min() < SMALLEST_NAMED_CLUSTER or not is_group(table.header("cluster")):
            private.append(table.header("cluster"))
    labels = {text_of(cell) for header in private if table.notes for cell in table.columns[header]}
    return [note for note in table.notes if labels.isdisjoint(re.findall(r'"([^"]*)"', note))]
