"""What the follow-up says without a family: Kaplan and Meier's curve, and Cox's model with its check."""

from dataclasses import dataclass

import numpy as np
import scipy

from counterprior.models.survival.data import Patients
from counterprior.numerics.arrays import Array, floats

_RIDGE = 1e-6  # keeps an estimate that the data do not bound finite
_UNBOUNDED = 30.0  # a standard error, for an ordinary change in a column


@dataclass(frozen=True)
class KaplanMeier:
    """Survival from each `time` onwards, from zero to the last time that was seen."""

    time: Array
    survival: Array

    @classmethod
    def of(cls, time: Array, event: Array) -> "KaplanMeier":
        times, places, counts = np.unique(time, return_inverse=True, return_counts=True)
        alive = np.cumprod(1 - np.bincount(places, event) / counts[::-1].cumsum()[::-1])
        return cls(np.append(0, times), np.append(1, alive))

    def at(self, time: Array) -> Array:
        return floats(self.survival[np.searchsorted(self.time, time, side="right") - 1])

    def restricted_mean(self, end: float) -> float:
        return float(self.survival @ np.diff(np.minimum(self.time, end), append=end))


def arm_curves(patients: Patients) -> list[KaplanMeier]:
    chosen = (patients.arm == arm for arm in range(len(patients.arms)))
    return [KaplanMeier.of(patients.time[own], patients.event[own]) for own in chosen]


@dataclass(frozen=True)
class Cox:
    """Each treated arm's log hazard ratio. `proportional_p` tests whether those change with time."""

    estimate: Array
    se: Array
    bounded: bool
    proportional_p: float | None


def cox(patients: Patients) -> Cox:
    """With Efron's rule for ties, and the score test of Grambsch and Therneau on the Kaplan-Meier scale of time."""
    order, treated = np.argsort(patients.time, kind="stable"), len(patients.arms) - 1
    x = np.column_stack([patients.arm[:, None] == np.arange(1, treated + 1), patients.x / patients.steps])[
        order
    ]
    time, died = patients.time[order], np.flatnonzero(patients.event[order])
    first_at_risk = np.searchsorted(time, time[died])
    _, starts, tie, sizes = np.unique(time[died], return_index=True, return_inverse=True, return_counts=True)
    gone = (np.arange(len(died)) - starts[tie]) / sizes[tie]

    def at_risk(values: Array) -> Array:
        total, tied = values[::-1].cumsum(axis=0)[::-1], np.add.reduceat(values[died], starts)
        return floats(total[first_at_risk] - (gone * tied[tie].T).T)

    def moments(beta: Array) -> tuple[Array, Array]:
        """Each event's residual, and the covariance of the columns among those at risk."""
        risk = np.exp(x @ beta)
        total, weighted = at_risk(risk)[:, None], risk[:, None] * x
        mean = at_risk(weighted) / total
        squares = np.stack([at_risk(weighted * column[:, None]) / total for column in x.T], axis=1)
        return x[died] - mean, squares - mean[:, :, None] * mean[:, None]

    beta = np.zeros(x.shape[1])
    for _ in range(30):
        residuals, spreads = moments(beta)
        inverse = np.linalg.inv(spreads.sum(axis=0) + _RIDGE * np.eye(len(beta)))
        step = inverse @ (residuals.sum(axis=0) - _RIDGE * beta)
        beta += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-7:
            break
    se = np.sqrt(np.diag(inverse))[:treated]
    fallen = 1 - KaplanMeier.of(patients.time, patients.event).at(np.nextafter(time[died], 0))
    fallen -= fallen.mean()
    score, shared = fallen @ residuals[:, :treated], np.tensordot(fallen, spreads[:, :treated], 1)
    variance = np.tensordot(fallen**2, spreads[:, :treated, :treated], 1) - shared @ inverse @ shared.T
    bounded, p_value = bool(se.max() < _UNBOUNDED), None
    if bounded and np.linalg.eigvalsh(variance)[0] > 1e-6:
        p_value = float(scipy.special.chdtrc(treated, score @ np.linalg.solve(variance, score)))
    return Cox(beta[:treated], se, bounded, p_value)
