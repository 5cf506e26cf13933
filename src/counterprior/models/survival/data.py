"""A trial's times to an event, and the evidence from outside it. All times are in one unit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.models.base import Draws
from counterprior.numerics.arrays import Array, floats


@dataclass(frozen=True, eq=False)
class Patients:
    """`arm` is each patient's place among `arms`, of which the first is the control. Every time is above zero.

    `x` has a centred column for each of the `coefficients`, and `steps` an ordinary change in each.
    """

    arms: tuple[str, ...]
    arm: Array
    time: Array
    event: Array
    coefficients: tuple[str, ...]
    x: Array
    steps: Array

    @classmethod
    def unadjusted(cls, arms: tuple[str, ...], arm: Array, time: Array, event: Array) -> "Patients":
        return cls(arms, arm, time, event, (), np.empty((len(arm), 0)), np.empty(0))

    def against_control(self, family: str, arm: int, *labels: str) -> str:
        """The name of a comparison, which leaves out the arm if there is only one to compare."""
        labels = (self.arms[arm], *labels) if len(self.arms) > 2 else labels
        return f"{family}[{', '.join(labels)}]" if labels else family

    def comparisons(self, family: str, *labels: str) -> list[str]:
        return [self.against_control(family, arm, *labels) for arm in range(1, len(self.arms))]

    @cached_property
    def effects(self) -> list[str]:
        return self.comparisons("effect")

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.arm)

    @cached_property
    def events(self) -> Array:
        return np.bincount(self.arm, self.event)

    @cached_property
    def follow_up(self) -> float:
        """The last time at which every arm still had a patient under observation."""
        return min(float(self.time[self.arm == arm].max()) for arm in range(len(self.arms)))

    @cached_property
    def typical(self) -> float:
        """The mean time of the events."""
        return float(self.time[self.event].mean())

    @cached_property
    def rate(self) -> float:
        return float(self.event.sum() / self.time.sum())

    @cached_property
    def patterns(self) -> tuple[Array, Array]:
        """The distinct rows of `x`, and each patient's place among them."""
        if not self.coefficients:
            return self.x[:1], np.zeros(len(self.arm), dtype=int)
        rows, places = np.unique(self.x, axis=0, return_inverse=True)
        return rows, places.ravel()

    def predictor(self, draws: Draws, arm: int) -> Array:
        """An arm's linear predictor at the mean of the covariates. The intercept is at the mean of the arms too."""
        weights = (np.arange(len(self.arms)) == arm) - self.sizes / len(self.arm)
        effects = (weight * draws[name] for weight, name in zip(weights[1:], self.effects, strict=True))
        return floats(draws["intercept"] + sum(effects))


@dataclass(frozen=True, eq=False)
class Registry:
    """In each row, of `n` people like those of `arm` who were alive at `start`, `survivors` reached `stop`."""

    arm: Array
    start: Array
    stop: Array
    n: Array
    survivors: Array


@dataclass(frozen=True, eq=False)
class Background:
    """The general population's hazard from each `time` onwards. The first time is zero."""

    time: Array
    hazard: Array

    def at(self, time: Array) -> Array:
        return floats(self.hazard[np.searchsorted(self.time, time, side="right") - 1])

    def cumulative(self, time: Array) -> Array:
        row = np.searchsorted(self.time, time, side="right") - 1
        before = np.append(0, np.cumsum(self.hazard[:-1] * np.diff(self.time)))
        return floats(before[row] + self.hazard[row] * (time - self.time[row]))
