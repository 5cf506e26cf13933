"""A trial under one of the standard families."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.likelihoods.survival import FAMILIES
from counterprior.models.base import Draws
from counterprior.models.general import Parameter, Quantity, columns
from counterprior.models.survival.condensing import condensed
from counterprior.models.survival.data import Patients
from counterprior.numerics.arrays import Array, floats

_POINTS = 20  # log times that stand for all the patients who are otherwise alike
_FEW_EVENTS = 40


@dataclass(frozen=True)
class _Rows:
    """Weighted patients of one arm, all with an event or all without. `floor` is the background hazard."""

    time: Array
    weight: Array
    x: Array
    floor: Array


Gathered = list[list[_Rows]]


def gathered(patients: Patients, floor: Array) -> Gathered:
    """For each arm, its events and its censored times. They serve every family."""
    return [
        [_gather(patients, (patients.arm == arm) & (patients.event == had), floor * had) for had in (1, 0)]
        for arm in range(len(patients.arms))
    ]


class Standard:
    """With `separate`, each arm has its own shapes, and `effect` compares the arms at the typical time."""

    knots: Array = np.empty(0)

    def __init__(
        self, name: str, patients: Patients, rows: Gathered, *, separate: bool, by_level: bool
    ) -> None:
        self.family, self.patients, self.separate = FAMILIES[name], patients, separate
        self.workings: dict[str, Quantity] = {"intercept": self._intercept} if by_level else {}
        self.proportional = self.family.proportional
        self._rows, self._floored = rows, any(events.floor.any() for events, _ in rows)
        self.width = sum(len(rows.time) for arm in self._rows for rows in arm)
        self._log_linear = name == "weibull" and not (separate or self._floored)
        if self._log_linear:
            self._design = self._weibull_design()

    @property
    def parameters(self) -> list[Parameter]:
        arms, unit = range(len(self.patients.arms) if self.separate else 1), 0.1 / self.patients.typical
        # The other parameters follow q along a curved ridge, so it is walked as a scale is. With few events they
        # follow a lone shape so too.
        few = self.patients.events.sum() < _FEW_EVENTS and len(arms) * len(self.family.shapes) == 1
        return [
            Parameter(self._name(shape, arm), lower, upper, 0, 0.3, is_scale=True)
            if shape == "q"
            else Parameter(
                self._name(shape, arm), lower, upper, float(lower == 0), unit, is_scale=few and lower == 0
            )
            for shape, (lower, upper) in self.family.shapes.items()
            for arm in arms
        ]

    def log_survival(self, draws: Draws, arm: int, time: Array, spread: Array) -> Array:
        """(draw, pattern, time), where `spread` is what the covariates add to the predictor: (draw, pattern)."""
        eta, shapes = self._curve(draws, arm)
        return self.family.log_survival(
            time, (eta + spread)[..., None], *(each[..., None] for each in shapes)
        )

    def log_likelihood(self, draws: Draws) -> Array:
        patients = self.patients
        if self._log_linear:
            design, weights, at_events, constant = self._design
            theta = columns(draws, ["intercept", *patients.effects, *patients.coefficients, "shape"])
            hazards = theta @ design
            linear = theta @ at_events + patients.events.sum() * np.log(draws["shape"])
            return floats(linear - np.exp(hazards, out=hazards) @ weights - constant)
        total, slopes = floats(0), columns(draws, patients.coefficients)
        for arm, (events, censored) in enumerate(self._rows):
            eta, shapes = self._curve(draws, arm)
            own = [eta + slopes @ rows.x.T if patients.coefficients else eta for rows in (events, censored)]
            density = self.family.log_density(events.time, own[0], *shapes)
            if self._floored:
                alive = self.family.log_survival(events.time, own[0], *shapes)
                density = np.logaddexp(density, np.log(events.floor) + alive)
            alive = self.family.log_survival(censored.time, own[1], *shapes)
            total = total + density @ events.weight + alive @ censored.weight
        return total

    def _intercept(self, draws: Draws) -> Array:
        """A Weibull's, from its level."""
        return floats(draws["level"] + (1 - draws[self._name("shape", 0)]) * np.log(self.patients.typical))

    def _name(self, shape: str, arm: int) -> str:
        return f"{shape}[{self.patients.arms[arm]}]" if self.separate else shape

    def _shapes(self, draws: Draws, arm: int) -> Sequence[Array]:
        return [draws[self._name(shape, arm)][:, None] for shape in self.family.shapes]

    def _curve(self, draws: Draws, arm: int) -> tuple[Array, Sequence[Array]]:
        eta, shapes = self.patients.predictor(draws, arm)[:, None], self._shapes(draws, arm)
        if self.separate and arm:
            level, typical = self.family.level, self.patients.typical
            eta = eta + level(typical, *self._shapes(draws, 0)) - level(typical, *shapes)
        return eta, shapes

    def _weibull_design(self) -> tuple[Array, Array, Array, float]:
        """Its log cumulative hazard is linear in the parameters, so one product gives every patient's."""
        patients, blocks = self.patients, []
        for arm, both in enumerate(self._rows):
            centred = ((np.arange(len(patients.arms)) == arm) - patients.sizes / len(patients.arm))[1:]
            for had, rows in zip((1, 0), both, strict=True):
                fixed = np.tile([had, 1, *centred], (len(rows.time), 1))
                blocks.append(np.column_stack([rows.weight, fixed, rows.x, np.log(rows.time)]))
        table = np.concatenate(blocks).T.copy()
        weights, had_event, design = table[0], table[1], table[2:]
        at_events = design @ (weights * had_event)
        return design, weights, at_events, float(at_events[-1])


def _gather(patients: Patients, chosen: Array, floor: Array) -> _Rows:
    rows, places = patients.patterns
    floors, levels = np.unique(floor[chosen], return_inverse=True)
    time, group = patients.time[chosen], places[chosen] * len(floors) + levels
    sizes = np.bincount(group)
    few = sizes[group] <= _POINTS
    parts = [np.stack([group[few], time[few], np.ones(few.sum())])]
    for alike in np.flatnonzero(sizes > _POINTS):
        times, counts = np.unique(time[group == alike], return_counts=True)
        logs, weights = condensed(np.log(times)[None], floats(counts), _POINTS)
        parts.append(np.stack([np.full(logs.size, alike), np.exp(logs[0]), weights[0]]))
    group, time, weight = np.concatenate(parts, axis=1)
    place, level = np.divmod(group.astype(int), max(len(floors), 1))
    return _Rows(time, weight, rows[place], floors[level])
