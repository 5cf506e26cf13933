"""Each group's own intercept and slope, integrated out of the likelihood or drawn given the data.

Both work about the mode of each group's effects, in the frame of their curvature there. One node is then exact
for a normal outcome, and other families take an adaptive Gauss-Hermite rule.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from counterprior.models.base import Draws
from counterprior.models.regression.data import Groups, Patients
from counterprior.models.regression.families import Curve, Family, Poisson
from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.quadrature import gauss_hermite

# Nodes along each effect at rising levels of effort: for groups with many events, and for those with few.
NODES = {1: ((4, 7), (7, 15), (12, 31), (20, 61), (32, 101)), 2: ((3, 5), (5, 9), (7, 15), (10, 25))}
MANY_EVENTS = 10


def effects_from(standard: Array, groups: Groups, draws: Draws) -> Array:
    """Intercepts, and slopes if any, from independent standard normals. Both are (effect, draw, group)."""
    sd, *more = (draws[name][:, None] for name in groups.parameters)
    if not more:
        return floats(sd * standard)
    slope_sd, cor = more
    return np.stack([sd * standard[0], slope_sd * (cor * standard[0] + np.sqrt(1 - cor**2) * standard[1])])


@dataclass(frozen=True)
class _Conditional:
    """The distribution of every group's standardised effects, for some draws of the parameters."""

    log_joint: Callable[[Array], Array]  # less the constant of the standard normal
    constant: Array
    mode: Array
    root: Array  # (effect, effect, draw, group), triangular

    def at(self, scores: Array) -> Array:
        return floats(self.mode + (self.root * scores).sum(axis=1))


class Block:
    """Groups that take the same rule. `rows` are in the order of their groups, and each occurs `counts` times."""

    def __init__(self, family: Family, rows: Patients, counts: Array, groups: Groups, sparse: bool) -> None:
        self.family, self.rows, self.groups, self._sparse = family, rows, groups, sparse
        self.labels, self._starts, self._lengths = np.unique(
            groups.index, return_index=True, return_counts=True
        )
        self._counts = counts if counts.max() > 1 else None
        self.dimensions = 1 if groups.slope is None else 2

    def log_likelihood(self, eta: Array, draws: Draws, effort: int) -> Array:
        """For each draw, of all these groups, given the predictor `eta` without their effects."""
        given = self._conditional(eta, draws)
        points, weights = gauss_hermite(
            1 if self.family.gaussian else NODES[self.dimensions][effort][self._sparse]
        )
        log_weights = np.log(weights) + points**2 / 2
        terms = [
            given.log_joint(given.at(points[node][:, None, None])) + log_weights[node].sum()
            for node in map(list, product(range(len(points)), repeat=self.dimensions))
            if weights[node].prod() > 1e-30
        ]
        log_width = np.log(np.diagonal(given.root)).sum(axis=-1)
        return floats((log_sum_exp(np.stack(terms)) + log_width).sum(axis=1) + given.constant)

    def draw(self, eta: Array, draws: Draws, effort: int, rng: np.random.Generator) -> Array:
        """The effects given the data: one node of a randomly shifted even grid, picked by its density."""
        given = self._conditional(eta, draws)
        if self.family.gaussian:
            return effects_from(given.at(rng.standard_normal(given.mode.shape)), self.groups, draws)
        chosen, total = given.mode, np.full(given.mode.shape[1:], -np.inf)
        for scores, log_width in self._shifted_grid(effort, rng.random(given.mode.shape) - 0.5):
            standard = given.at(scores)
            log_mass = given.log_joint(standard) + log_width
            total = np.logaddexp(total, log_mass)
            chosen = np.where(rng.random(total.shape) < np.exp(log_mass - total), standard, chosen)
        return effects_from(chosen, self.groups, draws)

    def _shifted_grid(self, effort: int, shift: Array) -> Iterator[tuple[Array, Array]]:
        # Even in the inverse sinh, so that it reaches along the plateau of a group with no events.
        side = NODES[self.dimensions][effort][self._sparse] // 2 + (2 if self.dimensions == 1 else 1)
        step = (0.9 + 0.3 * self._sparse + 0.2 * effort) / side
        for node in product(range(-side, side + 1), repeat=self.dimensions):
            if np.sum(np.square(node)) <= side**2 + 1:
                grown = np.exp(step * (floats(node)[:, None, None] + shift))
                yield 2 * (grown - 1 / grown), np.log(grown + 1 / grown).sum(axis=0)

    def _total(self, values: Array) -> Array:
        weighted = values if self._counts is None else values * self._counts
        return floats(np.add.reduceat(weighted, self._starts, axis=1))

    def _spread(self, values: Array) -> Array:
        return np.repeat(values, self._lengths, axis=1)

    def _conditional(self, eta: Array, draws: Draws) -> _Conditional:
        y, n, slope = self.rows.y, self.rows.sizes, self.groups.slope
        curve, total, spread = self.family.curve(y, n, draws), self._total, self._spread
        constant = total(np.broadcast_to(curve.constant, eta.shape)).sum(axis=1)
        if type(self.family) is Poisson and slope is None:
            # A group's counts bear on its intercept only through their sum.
            events, pooled = total(y[None])[0], np.log(total(np.exp(np.clip(eta, -300, 300))))
            constant += total(y * eta).sum(axis=1) - pooled @ events
            curve, eta, total, spread = self.family.curve(events, n, draws), pooled, floats, floats

        def predictor(standard: Array) -> Array:
            effects = effects_from(standard, self.groups, draws)
            shifted = eta + spread(effects[0])
            return floats(shifted if slope is None else shifted + spread(effects[1]) * slope)

        def log_joint(standard: Array) -> Array:
            found = total(curve.kernel(predictor(standard))) - (standard**2).sum(axis=0) / 2
            return floats(np.fmax(found, -1e300))

        return _Conditional(log_joint, constant, *self._mode(curve, predictor, total, draws, len(eta)))

    def _mode(
        self,
        curve: Curve,
        predictor: Callable[[Array], Array],
        total: Callable[[Array], Array],
        draws: Draws,
        count: int,
    ) -> tuple[Array, Array]:
        """Newton's method for all groups at once. A step may move η only so far, and less after it turns back."""
        mode = previous = np.zeros((self.dimensions, count, len(self.labels)))
        limit, x = np.full(mode.shape[1:], 2.0), self.groups.slope
        for _ in range(40):
            score, weight = curve.slopes(predictor(mode))
            step, root, distance = self._newton(mode, score, weight, total, draws)
            if self.family.gaussian:
                return step, root
            if self.family.link != "identity":
                moves = effects_from(step, self.groups, draws)
                ends = [moves[0]] if x is None else [moves[0] + end * moves[1] for end in (x.min(), x.max())]
                limit = np.where((step * previous).sum(axis=0) < 0, np.maximum(limit / 2, 0.2), limit * 1.1)
                step = step * np.minimum(limit / np.maximum(np.abs(ends).max(axis=0), 1e-300), 1)
            mode, previous = mode + step, step
            if not (distance > 0.3**2).any():
                break
        return mode, root

    def _newton(
        self, at: Array, score: Array, weight: Array, total: Callable[[Array], Array], draws: Draws
    ) -> tuple[Array, Array, Array]:
        """The step, a root of the covariance, and the step's squared length in SDs."""
        sd, *more = (draws[name][:, None] for name in self.groups.parameters)
        s0, w0, x = total(score), total(weight), self.groups.slope
        if x is None:
            root = (1 + sd**2 * w0)[None, None] ** -0.5
            scaled = root[0] * (sd * s0 - at)
            return root[0] * scaled, root, scaled[0] ** 2
        # η moves by sd + along · x with the first standardised effect, and by across · x with the second.
        along, across = more[0] * more[1], more[0] * np.sqrt(1 - more[1] ** 2)
        s1, w1, w2 = total(score * x), total(weight * x), total(weight * x**2)
        first, mixed = 1 + sd**2 * w0 + 2 * sd * along * w1 + along**2 * w2, across * (sd * w1 + along * w2)
        second = np.maximum(1 + across**2 * w2 - mixed**2 / first, 1)
        root = floats([[first**-0.5, -mixed / first / np.sqrt(second)], [0 * first, second**-0.5]])
        scaled = (root * (np.stack([sd * s0 + along * s1, across * s1]) - at)[:, None]).sum(axis=0)
        return (root * scaled).sum(axis=1), root, (scaled**2).sum(axis=0)


def blocks_of(family: Family, rows: Patients, counts: Array) -> list[Block]:
    """The groups with many events, and those with few. There are none without a grouping factor."""
    if rows.groups is None:
        return []
    groups, place = rows.groups, np.unique(rows.groups.index, return_inverse=True)[1]
    events = family.information(rows.y, rows.sizes, lambda values: np.bincount(place, values * counts))
    sparse = (events[place] < MANY_EVENTS) & (not family.gaussian)
    return [
        Block(family, rows.only(chosen), counts[chosen], groups.only(chosen), few)
        for few, chosen in ((False, ~sparse), (True, sparse))
        if chosen.any()
    ]
