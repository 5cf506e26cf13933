"""New times to the event, and of censoring, for a trial's patients."""

from dataclasses import replace

import numpy as np

from counterprior.errors import NotAvailable
from counterprior.models.base import Draws
from counterprior.models.general import columns
from counterprior.models.general.values import Rows, Values
from counterprior.models.survival.data import Background, Patients
from counterprior.models.survival.projection import Hazard
from counterprior.numerics.arrays import Array, floats

_LOG_REACH, _HALVINGS = (
    20.0,
    36,
)  # an event is sought within so many log units before the end of its follow-up


def new_patients(
    hazard: Hazard, background: Background | None, truth: Draws, rng: np.random.Generator
) -> Patients:
    """An event comes when a patient's cumulative hazard reaches an exponential draw, unless censoring comes first."""
    patients = hazard.patients
    time, event = censoring_times(patients, rng), np.zeros(len(patients.arm), dtype=bool)
    for arm in range(len(patients.arms)):
        own = patients.arm == arm
        time[own], event[own] = _followed(hazard, background, truth, arm, time[own], rng)
    if not event.any():
        raise NotAvailable("No patient had an event.")
    new = replace(patients, time=time, event=event)
    # Quantities are defined at these times, and must keep their meaning.
    vars(new).update(typical=patients.typical, follow_up=patients.follow_up)
    return new


def censoring_times(patients: Patients, rng: np.random.Generator) -> Array:
    """Draws from the Kaplan-Meier curve of censoring, which ends at the last time that was seen."""
    order = np.lexsort((~patients.event, patients.time))
    at_risk = np.arange(len(order), 0, -1)
    ended = 1 - np.cumprod(1 - ~patients.event[order] / at_risk)
    return floats(patients.time[order][np.searchsorted(ended[:-1], rng.random(len(order)), side="right")])


@np.errstate(all="ignore")
def _followed(
    hazard: Hazard,
    background: Background | None,
    truth: Draws,
    arm: int,
    ends: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    patients, needed = hazard.patients, rng.exponential(size=len(ends))
    spread = patients.x[patients.arm == arm] @ columns(truth, patients.coefficients).T
    each = Rows(Values(truth, hazard.workings), np.zeros(len(ends), dtype=int))

    def reached(time: Array) -> Array:
        own = -hazard.log_survival(each, arm, time[:, None, None], spread).ravel()
        return np.asarray(own + (background.cumulative(time) if background else 0) >= needed)

    event, log_time = reached(ends), np.log(ends)
    for step in _LOG_REACH / 2.0 ** np.arange(1, _HALVINGS):
        log_time -= step * reached(np.exp(log_time - step))
    return np.where(event, np.exp(log_time), ends), event
