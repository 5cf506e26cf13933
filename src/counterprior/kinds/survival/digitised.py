"""Read a digitised Kaplan-Meier curve and its numbers at risk, and rebuild the patients."""

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.controls import find_arm
from counterprior.inputs.table import Table
from counterprior.kinds.survival.headers import column_for, stated_columns, unit_in
from counterprior.kinds.survival.keys import SurvivalKeys
from counterprior.kinds.survival.naming import Naming
from counterprior.kinds.survival.reading import Trial, assemble, read_arms, read_times
from counterprior.models.survival.rebuilding import Digitised, rebuild
from counterprior.numerics.arrays import Array

_SLIP = 0.03  # of an axis: how far a hand may miss the line
_LEAST_SPAN = 0.4  # of the curve's length, that the numbers at risk must cover


def read_digitised(points: Table, risks: Table, keys: SurvivalKeys, *, margin: bool) -> Trial:
    for name in "covariates", "event", "frequency", "missing":
        if getattr(keys, name):
            raise InputError(
                f"a digitised curve has no patients' columns, so `{name}` cannot be used with it."
            )
    stated = stated_columns(keys.columns)
    arms = read_arms(points, arm_header := column_for(points, "arm", stated), keys.control, margin=margin)
    header, risk_header = column_for(points, "time", stated), column_for(risks, "time")
    time, height = (
        points.numbers(header),
        points.numbers(height_header := column_for(points, "survival", stated)),
    )
    height = height / 100 if height.max() > 1.5 else height
    for row in np.flatnonzero((np.abs(height - 0.5) > 0.5 + _SLIP) | (time < -_SLIP * time.max()))[:1]:
        raise InputError(f"{points.where(row)}: the point lies outside the axes of a survival curve.")
    if len(units := {unit_in(header), unit_in(risk_header)} - {None}) > 1:
        raise InputError(
            f'{risks.source}: its times are "{risk_header}", but the curve\'s are "{header}". Use one unit.'
        )
    labels = risks.labels(column_for(risks, "arm"))
    whose = np.array([find_arm(arms.levels, label, f"arm in {risks.source},") for label in labels])
    risk_time, at_risk = read_times(risks, risk_header), risks.counts(column_for(risks, "n"))
    limits.require_within(at_risk.max(), limits.TABLE_ROWS, "patients at risk")
    curves = []
    for place, name in enumerate(arms.levels):
        own, counted = arms.codes == place, np.flatnonzero(whose == place)
        counted = counted[np.argsort(risk_time[counted])]
        curve = Digitised(
            *_tidied(points, name, time[own], height[own]), risk_time[counted], at_risk[counted]
        )
        _require_matching(risks, name, curve)
        curves.append(curve)
    times, events = zip(*map(rebuild, curves), strict=True)
    arm, notes = np.repeat(np.arange(len(curves)), list(map(len, times))), [*points.notes, *risks.notes]
    patients = assemble(points.source, arms.levels, arm, np.concatenate(times), np.concatenate(events), notes)
    reading = "Patients were rebuilt from a digitised Kaplan-Meier curve and its numbers at risk."
    unit = units.pop() if units else None
    return Trial(
        patients,
        arm_header,
        unit,
        Naming([height_header], header),
        reading,
        notes,
        np.zeros(len(curves), dtype=int),
        curves=curves,
    )


def _tidied(points: Table, arm: str, time: Array, height: Array) -> tuple[Array, Array]:
    """The points in order, on the closest curve that never rises."""
    from scipy.optimize import isotonic_regression

    order = np.lexsort((-height, time))
    time, height = np.maximum(time[order], 0), np.clip(height[order], 0, 1)
    if height[-1] > height[0] + _SLIP:
        raise Ambiguous(
            f'{points.source}: does the curve of "{arm}" show the share who have had the event? It rises.',
            {"a cumulative incidence": "one minus each value in its place"},
        )
    falling = isotonic_regression(height, increasing=False).x
    if (gaps := np.abs(falling - height)).max() > _SLIP:
        raise InputError(
            f'{points.source}: the curve of "{arm}" rises near time {time[gaps.argmax()]:g}. Check that no point '
            "there belongs to another curve."
        )
    return time, np.where(time == 0, 1, falling)


def _require_matching(risks: Table, arm: str, curve: Digitised) -> None:
    where, time, count = f'{risks.source}: in "{arm}"', curve.risk_time, curve.at_risk
    if len(time) < 2 or time[0] != 0 or not count[0]:
        raise InputError(f"{where}, give the number at risk at time 0 and at one or more later times.")
    for place in np.flatnonzero((np.diff(count) > 0) | (np.diff(time) == 0))[:1]:
        raise InputError(
            f"{where}, the number at risk rises, or is given twice, at time {time[place + 1]:g}."
        )
    end, last_seen = curve.time[-1], time[count > 0][-1]
    if last_seen > 1.5 * end or time[-1] < _LEAST_SPAN * end:
        raise InputError(
            f"{where}, the numbers at risk run to time {time[-1]:g}, but the curve to {end:g}. Give both in one unit, "
            "and for the whole follow-up."
        )
    before = np.append(1, curve.survival)[np.searchsorted(curve.time, time)]
    for place in np.flatnonzero(count > count[0] * (before + _SLIP) + 1)[:1]:
        raise InputError(
            f"{where}, {count[place]:g} of {count[0]:g} are at risk at time {time[place]:g}, but the curve has only "
            f"{before[place]:.0%} alive. Check that the arms and the unit are the curve's."
        )
