"""Integrate each study's baseline and random effects out of its likelihood, by adaptive Gauss-Hermite rules."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.quadrature import gauss_hermite

_STEP = 0.02
_STENCIL = floats([-_STEP, 0, _STEP])[:, None]
_LONGEST_MOVE = 1.5
_ITERATIONS = 25
Rule = tuple[Array, Array]  # nodes, and the logs of weights that integrate over the whole line


def hermite(size: int) -> Rule:
    nodes, weights = gauss_hermite(size)
    return nodes, np.log(weights) + (nodes**2 + np.log(2 * np.pi)) / 2


def far_reaching(size: int) -> Rule:
    """For a likelihood that is level on one side, where only the prior ends it."""
    steps = np.linspace(-6, 6, size)
    return np.sinh(steps), np.log(np.cosh(steps) * (steps[1] - steps[0]))


@dataclass(frozen=True)
class Levels:
    """An arm's level is offset + loading·baseline + shared·v + own·u, each (arm, draw).

    v is standard normal in each study, and u in each arm.
    """

    offset: Array
    loading: Array
    shared: Array
    own: Array

    def of(self, arms: Array) -> "Levels":
        return Levels(*(getattr(self, each.name)[arms] for each in fields(self)))


@dataclass(frozen=True)
class Integrated:
    """Nodes are shaped (arm, outer, inner, draw); `outer` and `inner` are the logs of their weights."""

    by_study: Array
    baselines: Array  # (study, outer, draw)
    outer: Array
    inner: Array
    levels: Array
    log_likelihood: Array
    study: Array

    def of_arms(self, values: Array) -> Array:
        """The mean, given each draw, of values at the nodes."""
        weights = np.exp(self.outer[self.study][:, :, None] + self.inner)
        return floats(np.sum(weights * values, axis=(1, 2)))

    def of_studies(self, values: Array) -> Array:
        return floats(np.sum(np.exp(self.outer) * values, axis=1))


@dataclass(frozen=True)
class Studies:
    """Studies that share their rules. `study` numbers them 0, 0, 1, 1, …, and the rest are by arm."""

    study: Array
    estimate: Array
    variance: Array
    open_side: Array

    def integrate(
        self,
        log_likelihood: Callable[[Array], Array],
        levels: Levels,
        prior: tuple[Array, float],
        rules: tuple[Rule, Rule, Rule],
    ) -> Integrated:
        """`prior` is the baselines' means (study, draw) and precision; `rules` are for the baseline, v and u."""
        study, (mean, precision) = self.study, prior
        pull, bend = self._sites(log_likelihood, levels, prior)
        centre, scale, v_at, v_slope, v_scale = self._normal(pull, bend, levels, prior)
        (first, first_weights), (second, second_weights), (third, third_weights) = rules
        baselines = centre[:, None] + scale[:, None] * np.repeat(first, len(second))[:, None]
        v = (
            v_at[:, None]
            + v_slope[:, None] * baselines
            + v_scale[:, None] * np.tile(second, len(first))[:, None]
        )
        outer = np.add.outer(first_weights, second_weights).reshape(-1, 1) + np.log(scale * v_scale)[:, None]
        outer -= (v**2 + np.log(2 * np.pi) + precision * (baselines - mean[:, None]) ** 2) / 2
        outer += np.log(precision / (2 * np.pi)) / 2 if precision else 0

        own = levels.own[:, None]
        base = (
            levels.offset[:, None]
            + levels.loading[:, None] * baselines[study]
            + levels.shared[:, None] * v[study]
        )
        shrunk = 1 / (1 + bend[:, None] * own**2)
        u_centre = own * shrunk * (pull[:, None] - bend[:, None] * base)
        u = u_centre[:, :, None] + np.sqrt(shrunk)[:, :, None] * third[:, None]
        nodes = base[:, :, None] + own[:, :, None] * u
        values = log_likelihood(nodes.reshape(len(study), -1, nodes.shape[-1])).reshape(nodes.shape)
        inner = values + third_weights[:, None] + (np.log(shrunk / (2 * np.pi))[:, :, None] - u**2) / 2
        by_arm = log_sum_exp(inner, axis=2)
        outer += self._total(by_arm)
        total = log_sum_exp(outer, axis=1)
        return Integrated(
            total, baselines, outer - total[:, None], inner - by_arm[:, :, None], nodes, values, study
        )

    @cached_property
    def _members(self) -> Array:
        return floats(np.arange(self.study[-1] + 1)[:, None] == self.study)

    def _total(self, values: Array) -> Array:
        return (self._members @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])

    def _sites(
        self, log_likelihood: Callable[[Array], Array], levels: Levels, prior: tuple[Array, float]
    ) -> tuple[Array, Array]:
        """Each arm's log likelihood as pull·level − bend·level²/2, near the study's mode, by Newton's method."""
        at = self.estimate[:, None] + np.zeros(levels.offset.shape)
        bend = 1 / self.variance[:, None] + np.zeros(at.shape)
        pull = bend * at
        for iteration in range(_ITERATIONS):
            baseline, _, v_at, v_slope, _ = self._normal(pull, bend, levels, prior)
            v = v_at + v_slope * baseline
            base = levels.offset + levels.loading * baseline[self.study] + levels.shared * v[self.study]
            move = (base + levels.own**2 * pull) / (1 + bend * levels.own**2) - at
            if iteration and not (np.maximum(bend, 0.1) * move**2 > 0.25).any():
                break
            free = np.sign(move) == self.open_side[:, None]
            at = at + np.where(free | (iteration == 0), move, np.clip(move, -_LONGEST_MOVE, _LONGEST_MOVE))
            low, middle, high = log_likelihood(at[:, None] + _STENCIL).swapaxes(0, 1)
            bend = np.maximum((2 * middle - low - high) / _STEP**2, 1e-8)
            pull = (high - low) / (2 * _STEP) + bend * at
        return pull, bend

    def _normal(
        self, pull: Array, bend: Array, levels: Levels, prior: tuple[Array, float]
    ) -> tuple[Array, Array, Array, Array, Array]:
        """The baseline's mean and SD; then the intercept, slope and SD of v given the baseline."""
        shrunk = 1 / (1 + bend * levels.own**2)
        pull, bend = (pull - bend * levels.offset) * shrunk, bend * shrunk
        across = self._total(bend * levels.loading * levels.shared)
        v_precision, v_pull = 1 + self._total(bend * levels.shared**2), self._total(pull * levels.shared)
        precision = self._total(bend * levels.loading**2) + prior[1] - across**2 / v_precision
        centre = (
            self._total(pull * levels.loading) + prior[1] * prior[0] - across * v_pull / v_precision
        ) / precision
        return centre, precision**-0.5, v_pull / v_precision, -across / v_precision, v_precision**-0.5
