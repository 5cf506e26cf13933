"""Tipping points of any callable: where, along a dial, does the answer change?

An answer is the highest of several scores. For a conclusion they are its probability and the certainty that
it needs; for a decision, the expected utilities of the actions. A score of NaN means "not known here".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from counterprior import limits
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.roots import find_root

Scores = Callable[[Array], Array]

UNKNOWN = -1
_ZOOMS = 4
_NO_GAP = 1e-8  # of the range


@dataclass(frozen=True)
class Crossing:
    """At `value`, the answer changes from the one numbered `below` to the one numbered `above`."""

    value: float
    below: int
    above: int


@dataclass(frozen=True)
class Scan:
    """`scores` holds each answer's score at `values`, which ascend.

    `unknown` lists the stretches of the dial where nothing is known, so that a change may hide in them. An end
    that is only a limit, such as an SD of zero, is not among them if the scores are known right up to it.
    """

    values: Array
    scores: Array
    crossings: list[Crossing]
    unknown: list[tuple[float, float]]

    @property
    def answers(self) -> Array:
        return answers(self.scores)


@dataclass(frozen=True)
class Map:
    """`scores` is shaped (answer, y, x)."""

    xs: Array
    ys: Array
    scores: Array

    @property
    def answers(self) -> Array:
        return answers(self.scores)


def answers(scores: Array) -> Array:
    """The number of the highest score along the first axis, the first on a tie, or UNKNOWN."""
    return np.where(np.isnan(scores).any(axis=0), UNKNOWN, np.argmax(scores, axis=0))


def against(chance: Array, certainty: float) -> Array:
    """The scores of a conclusion: answer 0 is that it holds, and answer 1 that it does not."""
    return np.stack(np.broadcast_arrays(chance, certainty))


def dial_values(lower: float, upper: float, points: int) -> Array:
    """Even steps; or even ratios, for a positive range that spans more than a factor of 20."""
    limits.require_within(points, limits.GRID_POINTS, "grid points")
    return floats((np.geomspace if 0 < 20 * lower < upper else np.linspace)(lower, upper, points))


def scan(scores: Scores, lower: float, upper: float, points: int = 41) -> Scan:
    """Every value from `lower` to `upper` at which the answer changes.

    `scores` takes a vector of dial values and returns (answer, value). A grid is searched first. It is made
    finer wherever the lead narrows and widens again, since two crossings may lie there between neighbours.

    >>> found = scan(lambda x: against(1 - (x - 0.31) ** 2, 0.9999), 0, 10)
    >>> [round(crossing.value, 4) for crossing in found.crossings]
    [0.3, 0.32]
    """
    values = dial_values(lower, upper, points)
    # A weight or a discount does most of its work just above zero, and a weight just below one.
    step = (values[1] - values[0]) * np.array([1e-3, 1e-2, 0.1, 0.4])
    values = np.union1d(values, np.append(lower + step, upper - step[1::2]))
    found = floats(scores(values))
    for zoom in range(_ZOOMS):
        finer = _near_misses(values, found)
        if not len(finer := finer if zoom else np.append(finer, _towards_limits(values, found))):
            break
        values, first = np.unique(np.append(values, finer), return_index=True)
        found = np.append(found, scores(finer), axis=1)[:, first]
    best = answers(found)
    changes = np.flatnonzero((best[1:] != best[:-1]) & (best[1:] != UNKNOWN) & (best[:-1] != UNKNOWN))
    crossings = [c for i in changes for c in _between(scores, values[i], values[i + 1], best[i], best[i + 1])]
    known = np.concatenate([[-1], np.flatnonzero(best != UNKNOWN), [len(values)]])
    ends = np.concatenate([[lower], values, [upper]]).tolist()
    gaps = [(ends[start + 1], ends[stop + 1]) for start, stop in pairwise(known) if stop > start + 1]
    unknown = [(start, stop) for start, stop in gaps if stop - start > _NO_GAP * (upper - lower)]
    return Scan(values, found, crossings, unknown)


def scan_map(scores: Callable[[Array, Array], Array], xs: Array, ys: Array) -> Map:
    """The scores over two dials. `scores` takes two vectors of the same length, as `scan`'s takes one."""
    limits.require_within(len(xs) * len(ys), limits.GRID_POINTS, "grid points")
    x, y = np.meshgrid(xs, ys)
    return Map(xs, ys, floats(scores(x.ravel(), y.ravel())).reshape(-1, *x.shape))


def _towards_limits(values: Array, scores: Array) -> Array:
    """Values ever closer to each end of the range at which alone the scores are not known."""
    known = answers(scores) != UNKNOWN
    ends = [(values[end], values[inner]) for end, inner in ((0, 1), (-1, -2)) if known[inner] > known[end]]
    return floats([end + (inner - end) * np.array([1e-2, 1e-4, 1e-6]) for end, inner in ends]).ravel()


def _near_misses(values: Array, scores: Array) -> Array:
    """Further values around each dip in the leader's lead that is steep enough to reach zero."""
    if len(scores) < 2:
        return np.empty(0)
    best, ranked = answers(scores), np.sort(scores, axis=0)
    with np.errstate(invalid="ignore"):
        lead = ranked[-1] - ranked[-2]
    before, here, after = lead[:-2], lead[1:-1], lead[2:]
    same = (best[:-2] == best[1:-1]) & (best[2:] == best[1:-1])
    dips = np.flatnonzero(same & (here < before) & (here <= after) & (here < 0.8 * np.maximum(before, after)))
    return floats([np.linspace(values[i], values[i + 2], 10)[1:-1] for i in dips[:10]]).ravel()


def _between(
    scores: Scores, lower: float, upper: float, below: int, above: int, depth: int = 0
) -> list[Crossing]:
    """The crossings between two values with different answers. A third answer may lead in between."""

    @cache
    def at(place: float) -> Array:
        return floats(scores(floats([lower + (place - 1) * (upper - lower)])))[:, 0]

    def lead(place: Array) -> Array:
        found = at(float(place))
        return floats(np.clip(found[below] - found[above], -1e300, 1e300))

    # Measured from 1 to 2, so that the tolerance is a share of the bracket even for a crossing at zero.
    place = find_root(lead, 1, 2, tolerance=1e-7)
    value, there = float(lower + (place - 1) * (upper - lower)), int(answers(at(float(place))))
    if there in (below, above, UNKNOWN) or depth > 8:
        return [Crossing(value, int(below), int(above))]
    return [
        *_between(scores, lower, value, below, there, depth + 1),
        *_between(scores, value, upper, there, above, depth + 1),
    ]
