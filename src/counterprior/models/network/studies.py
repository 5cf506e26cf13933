"""The likelihood of each study, with its baseline and its random effects integrated out.

Each arm's likelihood is smoothed with the normal distribution of its random effect, and tabulated. A
study's likelihood is then one integral over its baseline. With two arms that depends only on their
contrast and on τ, and is tabulated in turn. No table depends on the design or on the priors of the
effects and τ, so every refit and every variant of a network shares them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.special import ndtri

from counterprior.models.network.concave import Quadrature, integrate, log_integral_about, rule_for
from counterprior.models.network.gaussian import pool
from counterprior.models.network.outcomes import Counts, Means
from counterprior.models.network.smoothing import smoothed
from counterprior.models.network.structure import Arms, Baseline, distinct_rows, on_first_arms
from counterprior.models.network.surface import SINGLE, Frame, Place, Reading, Rows, Table
from counterprior.numerics.arrays import Array, floats

BATCH = 4096
_READS = 32768  # of a table at a time, so that the work stays in the processor's cache
_LAPLACE_EVENTS = 3, 40  # in each arm of a multi-arm study, and in all, for Laplace's method
_CLOSER = 2.0  # times closer than usual, for the nodes of an arm that meets a wall
# How far a flat prior is taken to carry the baseline of an empty study: past any event, or any survivor.
_ADRIFT = 1e3


class Studies(Protocol):
    def log_likelihood(self, theta: Array, design: Array, tau: Array, baseline: Baseline) -> Array:
        """The log likelihood by study and draw."""

    def baselines(self, offsets: Array, tau: Array, baseline: Baseline, levels: Array) -> Array:
        """The quantile at `levels` of each study's m, by draw and study, given each arm's design · θ."""


def _slices(count: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True)
class NormalStudies:
    outcome: Means
    arms: Arms

    def log_likelihood(self, theta: Array, design: Array, tau: Array, baseline: Baseline) -> Array:
        result = np.empty((len(self.arms.sizes), len(tau)))
        for some in _slices(len(tau), _READS // len(design)):
            result[:, some] = self._given(theta[some] @ design.T, tau[some], baseline)[2].T
        return result

    def baselines(self, offsets: Array, tau: Array, baseline: Baseline, levels: Array) -> Array:
        mean, precision, _ = self._given(offsets, tau, baseline)
        return floats(mean + ndtri(levels) / np.sqrt(precision))

    def _given(self, offsets: Array, tau: Array, baseline: Baseline) -> tuple[Array, Array, Array]:
        arms = self.arms
        pooled = pool(arms, self.outcome, tau, baseline)
        gap, centre_gap = pooled.estimate - offsets, baseline.mean - arms.total(offsets) / arms.sizes
        mean = (arms.total(pooled.weight * gap) + pooled.centre_weight * centre_gap) / pooled.total
        squares = arms.total(pooled.weight * (gap - mean[:, arms.study]) ** 2)
        squares += pooled.centre_weight * (centre_gap - mean) ** 2
        return mean, pooled.total, pooled.log_constant - squares / 2


@dataclass(frozen=True)
class _Study:
    """The log of a study's integrand, as a function of m. Its arms run down the first axis of `offsets`."""

    arms: Reading
    offsets: Array
    prior_mean: Array
    prior_precision: float

    def take(self, index: Array) -> "_Study":
        return _Study(
            self.arms.take(index), self.offsets.take(index, 1), self.prior_mean[index], self.prior_precision
        )

    def value(self, x: Array) -> Array:
        if x.ndim > 1 and len(x) > (step := max(_READS // self.offsets.size, 1)):
            return np.concatenate([self.value(x[some]) for some in _slices(len(x), step)])
        return self._value(x, self.arms.value(x[..., None, :] + self.offsets))

    def slopes(self, x: Array) -> tuple[Array, Array]:
        return self._slopes(x, *self.arms.slopes(x + self.offsets))

    def expansion(self, x: Array) -> tuple[Array, Array, Array, Array]:
        value, slope, curvature, third = self.arms.expansion(x + self.offsets)
        return self._value(x, value), *self._slopes(x, slope, curvature), third.sum(axis=0)

    def _value(self, x: Array, arms: Array) -> Array:
        total = floats(arms.sum(axis=-2))
        return (
            total - self.prior_precision / 2 * (x - self.prior_mean) ** 2 if self.prior_precision else total
        )

    def _slopes(self, x: Array, slope: Array, curvature: Array) -> tuple[Array, Array]:
        return (
            slope.sum(axis=0) - self.prior_precision * (x - self.prior_mean),
            floats(np.maximum(curvature, 0).sum(axis=0)) + self.prior_precision,
        )


class CountStudies:
    def __init__(self, outcome: Counts, arms: Arms) -> None:
        self.outcome, self.arms = outcome, arms
        self._unit = float(np.clip(1.5 * np.sqrt(outcome.variance.min()), 0.04, 0.2))
        # A wall needs closer nodes, and changes with the smallest τ.
        sheer, fine = outcome.sheer, outcome.variance / _CLOSER**2
        self._unit = float(np.min(np.sqrt(fine[sheer]), initial=self._unit))
        self._frame = Frame(
            outcome.estimate, np.where(sheer, fine, outcome.variance), arms.spread, outcome.open_side == 0
        )
        self._rules = rule_for(np.where(arms.total(sheer) > 0, 0, arms.total(outcome.information)))
        poor = arms.total(sheer | (outcome.information < _LAPLACE_EVENTS[0]))
        self._nearly_normal = (poor == 0) & (arms.total(outcome.information) >= _LAPLACE_EVENTS[1])
        self._open_side = outcome.open_side
        self._empty = arms.empty(self._open_side)
        self._two, self._more = np.flatnonzero(arms.sizes == 2), np.flatnonzero(arms.sizes > 2)
        one, other = arms.first[self._two], arms.first[self._two] + 1
        closer = np.where(sheer[other] & sheer[one], 2 * _CLOSER, 1)
        self._pair_frame = Frame(
            outcome.estimate[other] - outcome.estimate[one],
            (outcome.variance[other] + outcome.variance[one]) / closer**2,
            arms.spread[other] + arms.spread[one],
            self._frame.peaked[other] & self._frame.peaked[one],
        )
        self._arm_table = lru_cache(maxsize=8)(self._new_arm_table)
        self._pair_table = lru_cache(maxsize=8)(self._new_pair_table)

    def __reduce__(self) -> tuple[type["CountStudies"], tuple[Counts, Arms]]:
        return CountStudies, (self.outcome, self.arms)

    def log_likelihood(self, theta: Array, design: Array, tau: Array, baseline: Baseline) -> Array:
        # Draws in the order of τ read the same few rows of a table together.
        rows, order = self._rows(tau), np.argsort(tau, kind="stable")
        place, theta, back = rows.around(tau[order]), theta[order].T, np.argsort(order)
        result, counted = np.zeros((len(self.arms.sizes), len(tau)), dtype=SINGLE), self._counted(baseline)
        if len(pairs := np.flatnonzero(counted[self._two])):
            first = self.arms.first[self._two]
            distinct, which = distinct_rows(design[first + 1] - design[first])
            contrasts = distinct @ theta
            table = self._pair_table(baseline).covering(rows, place, contrasts, which)
            for some in map(pairs.__getitem__, _slices(len(pairs), _READS // len(tau))):
                values = table.read(some[:, None], place).value(contrasts[which[some]])
                result[self._two[some]] = values.take(back, 1)
        for study in self._more[counted[self._more]].tolist():
            arms = self.arms.first[study] + np.arange(self.arms.sizes[study])[:, None]
            result[study] = self._of_many_arms(arms, design[arms[:, 0]] @ theta, rows, place, baseline)[back]
        if precision := baseline.precision_on("centre"):
            result += 0.5 * np.log(precision / (2 * np.pi))
        return result

    def baselines(self, offsets: Array, tau: Array, baseline: Baseline, levels: Array) -> Array:
        rows, counted = self._rows(tau), np.flatnonzero(self._counted(baseline))
        result = np.tile(_ADRIFT * self._open_side[self.arms.first], (len(levels), 1))
        studies, draws = np.repeat(counted, len(tau)), np.tile(np.arange(len(tau)), len(counted))
        place = rows.around(tau)
        for some in self._batches(studies):
            study, draw = studies[some], draws[some]
            arms = self.arms.first[study] + np.arange(self.arms.sizes[study[0]])[:, None]
            quadrature = self._integrate(arms, offsets[draw, arms], rows, place.take(draw), baseline)
            result[draw, study] = quadrature.quantile(levels[draw, study])
        return result

    def _of_many_arms(
        self, arms: Array, offsets: Array, rows: Rows, place: Place, baseline: Baseline
    ) -> Array:
        result, study = np.full(len(place.tau), np.nan), self.arms.study[arms[0, 0]]
        for some in _slices(len(result), _READS // len(arms)) if self._nearly_normal[study] else ():
            curves, start, _ = self._curves(arms, offsets[:, some], rows, place.take(some), baseline)
            result[some] = log_integral_about(*curves.expansion(start))
        left = np.flatnonzero(np.isnan(result))
        for draws in map(left.__getitem__, _slices(len(left), BATCH)):
            result[draws] = self._integrate(
                arms, offsets[:, draws], rows, place.take(draws), baseline
            ).log_integral
        return result

    def _counted(self, baseline: Baseline) -> Array:
        return ~(self._empty & baseline.flat)

    def _rows(self, tau: Array) -> Rows:
        return Rows.reaching(float(tau.max()), self._unit)

    def _batches(self, study: Array) -> Iterator[Array]:
        """Positions in `study`, in batches that share a number of arms and a rule."""
        kinds = self.arms.sizes * 100 + self._rules
        for kind in np.unique(kinds):
            alike = np.flatnonzero((kinds == kind)[study])
            yield from (alike[start : start + BATCH] for start in range(0, len(alike), BATCH))

    def _integrate(
        self, arms: Array, offsets: Array, rows: Rows, place: Place, baseline: Baseline
    ) -> Quadrature:
        rule = int(self._rules[self.arms.study[arms[0, 0]]])
        return integrate(*self._curves(arms, offsets, rows, place, baseline), rule)

    def _curves(
        self, arms: Array, offsets: Array, rows: Rows, place: Place, baseline: Baseline
    ) -> tuple[_Study, Array, Array]:
        """The integrands, with a guess at the mode and the width of each."""
        table = self._arm_table(baseline if baseline.precision_on("first") else Baseline())
        reading = table.whole(rows).read(arms, place)
        study = _Study(
            reading, offsets, baseline.mean - offsets.mean(axis=0), baseline.precision_on("centre")
        )
        # An arm with no events pulls on m only from the side of its wall.
        own, side = reading.centre - offsets, self._open_side[arms]
        weight = reading.sharpness**2
        for _ in range(2 if side.any() else 0):
            guess = np.sum(weight * own, axis=0) / weight.sum(axis=0)
            weight = reading.sharpness**2 * np.where(side * (guess - own) > 0, 1e-4, 1)
        total = floats(weight.sum(axis=0))
        return study, np.sum(weight * own, axis=0) / total, 1 / np.sqrt(total)

    def _new_arm_table(self, baseline: Baseline) -> Table:
        def values(rows: Rows, row: Array, arm: Array, x: Array) -> Array:
            variance, first = self.arms.spread[arm] * rows.tau[row] ** 2, self.arms.is_first[arm]
            mean, variance, log_prior = on_first_arms(first, x, variance, baseline)
            return floats(smoothed(self.outcome.take(arm), mean, np.sqrt(variance)) + log_prior)

        return Table(self._frame, values)

    def _new_pair_table(self, baseline: Baseline) -> Table:
        def values(rows: Rows, row: Array, pair: Array, contrast: Array) -> Array:
            result, study = np.zeros(len(pair)), self._two[pair]
            counted = np.flatnonzero(self._counted(baseline)[study])
            for batch in self._batches(study[counted]):
                some = counted[batch]
                offsets = np.stack([np.zeros(len(some)), contrast[some]])
                arms = self.arms.first[study[some]] + np.arange(2)[:, None]
                result[some] = self._integrate(arms, offsets, rows, rows.at(row[some]), baseline).log_integral
            return result

        return Table(self._pair_frame, values)
