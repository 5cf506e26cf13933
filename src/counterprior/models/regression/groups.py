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
from counterprior.models.regression.families import Binomial, Curve, Family, Poisson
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


def _mirrored(noise: Array) -> Array:
    """Every second draw's noise is minus that of the one before, so that most of it cancels in a mean."""
    noise[..., 1::2, :] = -noise[..., :-1:2, :]
    return noise


@dataclass(frozen=True)
class _Sums:
    """Totals over each group's rows, as functions of the groups' effects."""

    kernel: Callable[[Array], Array]
    # The first and minus the second derivative in η; and with a slope on x, the first × x, and the second × x and x².
    slopes: Callable[[Array], list[Array]]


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
        self._counts, self._repeated = counts, counts.max() > 1
        self._events, self._unit = self._total(rows.y[None]), family.unit(rows.y)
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
        shape = given.mode.shape
        if self.family.gaussian:
            return effects_from(given.at(_mirrored(rng.standard_normal(shape))), self.groups, draws)
        grid = [
            (given.at(scores), width)
            for scores, width in self._shifted_grid(effort, _mirrored(rng.random(shape) - 0.5))
        ]
        log_masses = np.stack([given.log_joint(node) + log_width for node, log_width in grid])
        below = np.cumsum(np.exp(log_masses - log_masses.max(axis=0)), axis=0)
        picked = (below[:-1] < below[-1] * (0.5 + _mirrored(rng.random(shape[1:]) - 0.5))).sum(axis=0)
        chosen = np.take_along_axis(np.stack([node for node, _ in grid]), picked[None, None], axis=0)[0]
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
        weighted = values * self._counts if self._repeated else values
        return floats(np.add.reduceat(weighted, self._starts, axis=1))

    def _spread(self, values: Array) -> Array:
        return np.repeat(values, self._lengths, axis=1)

    def _conditional(self, eta: Array, draws: Draws) -> _Conditional:
        curve = self.family.curve(self.rows.y, self.rows.sizes, draws)
        constant = (curve.constant * self._counts).sum(axis=-1)
        shortcut: dict[object, Callable[[Array], _Sums]] = {
            (Poisson, "log", 1): self._poisson,
            (Binomial, "logit", 1): self._logistic,
        }
        way = shortcut.get((type(self.family), self.family.link, self.dimensions))
        sums = way(eta) if way else self._row_by_row(eta, curve)

        def log_joint(standard: Array) -> Array:
            found = sums.kernel(effects_from(standard, self.groups, draws)) - (standard**2).sum(axis=0) / 2
            return floats(np.fmax(found, -1e300))

        return _Conditional(log_joint, constant, *self._mode(sums, eta, draws))

    def _row_by_row(self, eta: Array, curve: Curve) -> _Sums:
        x = self.groups.slope

        def shifted(effects: Array) -> Array:
            moved = eta + self._spread(effects[0])
            return floats(moved if x is None else moved + self._spread(effects[1]) * x)

        def slopes(effects: Array) -> list[Array]:
            score, weight = curve.slopes(shifted(effects))
            more = () if x is None else (score * x, weight * x, weight * x**2)
            return [self._total(each) for each in (score, weight, *more)]

        return _Sums(lambda effects: self._total(curve.kernel(shifted(effects))), slopes)

    def _poisson(self, eta: Array) -> _Sums:
        """A group's counts bear on its intercept only through their sum."""
        events, linear, exposure = self._events, self._total(self.rows.y * eta), self._total(np.exp(eta))

        def slopes(effects: Array) -> list[Array]:
            expected = exposure * np.exp(effects[0])
            return [events - expected, expected]

        return _Sums(lambda effects: linear + events * effects[0] - exposure * np.exp(effects[0]), slopes)

    def _logistic(self, eta: Array) -> _Sums:
        """An intercept multiplies the odds, so each row needs only one exponential."""
        eta, trials = np.clip(eta, -300, 300), self._counts * self.rows.sizes
        odds, linear = np.exp(eta), self._total(self.rows.y * eta)

        def one_plus_odds(effects: Array) -> Array:
            found = self._spread(np.exp(effects[0]))
            found *= odds
            found += 1
            return found

        def total(values: Array) -> Array:
            return floats(np.add.reduceat(values, self._starts, axis=1))

        def slopes(effects: Array) -> list[Array]:
            free = 1 / one_plus_odds(effects)
            expected = trials * (1 - free)
            return [self._events - total(expected), total(expected * free)]

        return _Sums(
            lambda effects: (
                linear + self._events * effects[0] - total(trials * np.log(one_plus_odds(effects)))
            ),
            slopes,
        )

    def _mode(self, sums: _Sums, eta: Array, draws: Draws) -> tuple[Array, Array]:
        """Newton's method for all groups at once. A step may move η only so far, and less after it turns back."""
        mode = previous = np.zeros((self.dimensions, len(eta), len(self.labels)))
        limit, x = np.full(mode.shape[1:], 2.0), self.groups.slope
        for _ in range(40):
            step, root, distance = self._newton(
                mode, sums.slopes(effects_from(mode, self.groups, draws)), draws
            )
            if self.family.gaussian:
                return step, root
            moves = effects_from(step, self.groups, draws)
            ends = moves if x is None else [moves[0] + end * moves[1] for end in (x.min(), x.max())]
            limit = np.where((step * previous).sum(axis=0) < 0, np.maximum(limit / 2, 0.2), limit * 1.1)
            step = step * np.minimum(limit / np.maximum(np.abs(ends).max(axis=0) / self._unit, 1e-300), 1)
            mode, previous = mode + step, step
            if not (distance > 0.3**2).any():
                break
        return mode, root

    def _newton(self, at: Array, slopes: list[Array], draws: Draws) -> tuple[Array, Array, Array]:
        """The step, a root of the covariance, and the step's squared length in SDs."""
        sd, *more = (draws[name][:, None] for name in self.groups.parameters)
        s0, w0, *with_slope = slopes
        if not with_slope:
            root = 1 / np.sqrt(1 + sd**2 * w0)[None, None]
            scaled = root[0] * (sd * s0 - at)
            return root[0] * scaled, root, scaled[0] ** 2
        # η moves by sd + along · x with the first standardised effect, and by across · x with the second.
        along, across = more[0] * more[1], more[0] * np.sqrt(1 - more[1] ** 2)
        s1, w1, w2 = with_slope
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
