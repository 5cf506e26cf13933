"""A trial under a hazard that is constant between knots, and whose log takes a random step at each."""

from functools import partial

import numpy as np

from counterprior.models.base import Draws
from counterprior.models.general import Parameter, Quantity, columns
from counterprior.models.survival.data import Patients
from counterprior.numerics.arrays import Array, floats

_MOST_WITHIN, _EVENTS_IN_EACH, _MOST_BEYOND = 8, 15, 6


def default_knots(patients: Patients, reach: float, pieces: int | None = None) -> Array:
    """Pieces with equal numbers of events; then a few, growing in length, so that doubt grows beyond the data."""
    times, end = patients.time[patients.event], patients.follow_up
    pieces = pieces or int(np.clip(len(times) // _EVENTS_IN_EACH, 2, _MOST_WITHIN))
    within = np.quantile(times, np.arange(1, pieces) / pieces)
    # Events thin out, so that the last piece would otherwise hide a change late in the follow-up.
    last = within.max(initial=0)
    late = [np.sqrt(last * end)] if 0 < 1.5 * last < end else []
    count = int(np.clip(np.ceil(np.log(reach / end) / np.log(1.3)), 0, _MOST_BEYOND))
    return np.unique([*within, *late, *np.geomspace(end, reach, count, endpoint=False)])


class Piecewise:
    """The intercept is the first log hazard. An event at a knot belongs to the piece that ends there.

    With `separate`, each arm has its own steps, and `effect` compares cumulative hazards at the typical time.
    Without `smoothed`, the steps take a prior of their own.
    """

    proportional = True

    def __init__(
        self, knots: Array, patients: Patients, floor: Array, *, separate: bool, smoothed: bool
    ) -> None:
        self.knots, self.patients, self.separate, self._smoothed = knots, patients, separate, smoothed
        self._starts, self._lengths = np.append(0, knots), np.diff(knots, prepend=0, append=np.inf)
        self.workings: dict[str, Quantity] = {
            f"_hazards[{arm}]": partial(self._hazards, arm) for arm in range(len(patients.arms))
        }
        self.workings |= {f"_walk[{arm}]": partial(self._walk, arm) for arm in range(len(patients.arms))}
        rows, places = patients.patterns
        self._exposure, self._events = [], []
        for arm in range(len(patients.arms)):
            own = patients.arm == arm
            exposure = np.zeros((len(rows), len(self._starts)))
            np.add.at(exposure, places[own], self._spent(patients.time[own]))
            keys = np.column_stack([places, np.searchsorted(knots, patients.time), floor])[
                own & patients.event
            ]
            # Without a background the log hazard is a sum, and the covariates' part is added up apart.
            keys[:, 0] *= floor.any()
            keys, counts = np.unique(keys, axis=0, return_counts=True)
            self._exposure.append(exposure)
            self._events.append((keys[:, 0].astype(int), keys[:, 1].astype(int), keys[:, 2], floats(counts)))
        self._floored = bool(floor.any())
        self._x_of_events = patients.x[patients.event].sum(axis=0)
        self.width = len(rows) + 2 * len(self._starts) + sum(len(each[0]) for each in self._events)

    @property
    def parameters(self) -> list[Parameter]:
        arms = range(len(self.patients.arms) if self.separate else 1)
        sd = "smoothing" if self._smoothed else None
        steps = [Parameter(name, start=0, unit=0.2, sd=sd) for arm in arms for name in self._steps(arm)]
        return [Parameter("smoothing", 0, start=0.3), *steps] if self._smoothed else steps

    def log_survival(self, draws: Draws, arm: int, time: Array, spread: Array) -> Array:
        """(draw, pattern, time), where `spread` is what the covariates add to the predictor: (draw, pattern)."""
        hazards, spent = draws[f"_hazards[{arm}]"], self._spent(time)
        total = (hazards @ spent.T)[:, None] if time.ndim == 1 else np.vecdot(hazards[:, None, None], spent)
        return floats(-np.exp(spread)[..., None] * total)

    def log_likelihood(self, draws: Draws) -> Array:
        slopes = columns(draws, self.patients.coefficients)
        risks = np.exp(slopes @ self.patients.patterns[0].T)
        total = floats(0) if self._floored else slopes @ self._x_of_events
        for arm, (pattern, piece, floor, counts) in enumerate(self._events):
            hazards = draws[f"_hazards[{arm}]"]
            at_events = np.log(
                hazards[:, piece] * risks[:, pattern] + floor if self._floored else hazards[:, piece]
            )
            total = total + at_events @ counts - np.vecdot(hazards, risks @ self._exposure[arm])
        return total

    def _spent(self, time: Array) -> Array:
        """The time spent in each piece, on a new last axis."""
        return floats(np.clip(time[..., None] - self._starts, 0, self._lengths))

    def _steps(self, arm: int) -> list[str]:
        whose = f"{self.patients.arms[arm]}, " if self.separate else ""
        return [f"step[{whose}{place + 1}]" for place in range(len(self.knots))]

    def _walk(self, arm: int, draws: Draws) -> Array:
        """Each piece's hazard over the first's."""
        return floats(
            np.exp(columns(draws, self._steps(arm)) @ np.tri(len(self._starts), len(self.knots), -1).T)
        )

    def _hazards(self, arm: int, draws: Draws) -> Array:
        eta, walk = self.patients.predictor(draws, arm), draws[f"_walk[{arm if self.separate else 0}]"]
        if self.separate and arm:
            spent = self._spent(floats(self.patients.typical))
            eta = eta + np.log((draws["_walk[0]"] @ spent) / (walk @ spent))
        return floats(np.exp(eta)[:, None] * walk)
