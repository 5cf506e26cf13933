"""How arms make up studies, and what is assumed of each study's baseline.

Arm a of study s has linear predictor  η = m[s] + design[a] · θ + u[a],  with independent
u[a] ~ Normal(0, spread[a] · τ²). A spread of 1/2 gives every contrast the variance τ², and two
contrasts of one study the correlation 1/2.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from counterprior.models.network.outcomes import log_normal
from counterprior.numerics.arrays import Array

BaselineOn = Literal["centre", "first"]


@dataclass(frozen=True)
class Baseline:
    """A normal prior, flat if its variance is infinite, on the centre of a study's arms or on its first arm.

    The centre is m + the mean of design · θ over the arms. A flat prior is the limit of ever wider ones,
    in which the likelihood of an empty study (see `Arms.empty`) is a constant.
    """

    mean: float = 0.0
    variance: float = np.inf
    on: BaselineOn = "centre"

    @property
    def flat(self) -> bool:
        return not np.isfinite(self.variance)

    def precision_on(self, place: BaselineOn) -> float:
        return 1 / self.variance if self.on == place else 0.0


@dataclass(frozen=True, eq=False)
class Arms:
    """The arms of all studies, which `study` numbers 0, 0, 1, 1, 1, …; every study has at least two."""

    study: Array
    spread: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.study)

    @cached_property
    def first(self) -> Array:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @cached_property
    def is_first(self) -> Array:
        return np.asarray(np.arange(len(self.study)) == self.first[self.study])

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """Every two arms of one study, the earlier first."""
        pairs = [
            (start + one, start + other)
            for start, size in zip(self.first.tolist(), self.sizes.tolist(), strict=True)
            for one in range(size)
            for other in range(one + 1, size)
        ]
        earlier, later = np.array(pairs).T
        return earlier, later

    @property
    def random(self) -> bool:
        return bool(self.spread.any())

    def total(self, values: Array, axis: int = -1) -> Array:
        """Sums over the arms of each study."""
        if values.ndim == 1 or values.dtype.kind != "f":
            return np.add.reduceat(values, self.first, axis=axis)
        # Many short sums are several times as fast an arm at a time.
        totals = values.take(self.first, axis) + values.take(self.first + 1, axis)
        for place in range(2, self.sizes.max()):
            longer = np.flatnonzero(self.sizes > place)
            totals.swapaxes(axis, 0)[longer] += values.swapaxes(axis, 0)[self.first[longer] + place]
        return np.asarray(totals)

    def empty(self, open_side: Array) -> Array:
        """Whether the arms of each study are all open on one side: no events at all, or nothing but events."""
        return np.asarray(np.abs(self.total(open_side)) == self.sizes)

    def centres(self, design: Array) -> Array:
        return np.asarray(self.total(design, axis=0) / self.sizes[:, None])

    def contrasts(self, design: Array) -> Array:
        """The design of each pair of arms: the later minus the earlier."""
        earlier, later = self.pairs
        return np.asarray(design[later] - design[earlier])


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The different rows of a matrix, and which of them each row is."""
    rows = np.ascontiguousarray(matrix + 0.0)  # which turns −0 into 0
    as_bytes = rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
    _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], which


def on_first_arms(
    first: Array, mean: Array, variance: Array, baseline: Baseline
) -> tuple[Array, Array, Array]:
    """Normal(η; mean, variance) times any prior on the `first` arms: its mean, variance and log normaliser."""
    if not baseline.precision_on("first"):
        return mean, variance, np.zeros(())
    pull = first * variance / (variance + baseline.variance)
    log_prior = first * log_normal(mean - baseline.mean, variance + baseline.variance)
    return mean + pull * (baseline.mean - mean), variance * (1 - pull), log_prior
