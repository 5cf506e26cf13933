"""Adaptive piecewise Chebyshev approximation of a batch of functions, each with panels of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from counterprior.numerics.arrays import Array, clip, leading

_DEGREE = 16
# The nodes reach the panel's ends, so that a peak cannot hide between panels, but stop just short, so
# that a jump at an edge belongs to one side only.
NODES = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE) * (1 - 1e-10)
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, _DEGREE))
TO_INTEGRAL = chebyshev.chebint(TO_SERIES, lbnd=-1)
WEIGHTS = TO_INTEGRAL.sum(axis=0)
_PIECES = np.linspace(0, 1, 4)[:, None, None]
_FEW_POINTS, _AT_ONCE = 100, 4000
_ONE_THREAD = 2**18  # multiplications
_MOST_ROUNDS = 40
_MOST_PANELS = 600


@dataclass(frozen=True)
class Panels:
    """`lower` and `upper` are shaped (panel, member) and `values` (node, panel, member)."""

    lower: Array
    upper: Array
    values: Array

    @classmethod
    def evaluate(cls, function: Callable[[Array], Array], lower: Array, upper: Array) -> "Panels":
        points = nodes_between(lower, upper)
        return cls(lower, upper, function(points.reshape(-1, lower.shape[1])).reshape(points.shape))

    @cached_property
    def half_width(self) -> Array:
        return np.asarray((self.upper - self.lower) / 2)

    @property
    def points(self) -> Array:
        return nodes_between(self.lower, self.upper)

    def select(self, chosen: Array) -> "Panels":
        cells = chosen * chosen.shape[1] + np.arange(chosen.shape[1])
        return Panels(self.lower.take(cells), self.upper.take(cells), in_cells(self.values, cells))

    def locate(self, points: Array, members: Array) -> tuple[Array, Array]:
        """The cell that holds each point, and the point's place in it from -1 to 1.

        A cell is a position in a flattened array shaped (panel, member).
        """
        cells = last_at_most(self.lower, points, members) * self.lower.shape[1] + members
        half_width = np.maximum(self.half_width.take(cells), 1e-300)
        return cells, clip(points - self.lower.take(cells), 0, 2 * half_width) / half_width - 1


def in_cells(values: Array, cells: Array) -> Array:
    """Of values shaped (node or term, panel, member), those in the given cells."""
    return values.reshape(len(values), -1).take(cells, axis=1)


def refine(
    function: Callable[[Array], Array], edges: Array, error: Callable[[Panels], Array], tolerance: float
) -> Panels:
    """Split the panels between ascending `edges`, shaped (edge, member), until each one's `error` is tolerable.

    `function` maps points shaped (point, member) to values. The panels come back in order, and are the last that
    `error` was given.
    """
    panels = Panels.evaluate(function, edges[:-1], edges[1:])
    for done in range(_MOST_ROUNDS + 1):
        errors = error(panels)
        count = int((errors > tolerance).sum(axis=0).max())
        if count == 0 or len(errors) > _MOST_PANELS or done == _MOST_ROUNDS:
            break
        order = np.argsort(-errors, axis=0)
        worst, kept = panels.select(order[:count]), panels.select(order[count:])
        cuts = worst.lower + _PIECES * (worst.upper - worst.lower)
        members = edges.shape[1]
        pieces = Panels.evaluate(function, cuts[:-1].reshape(-1, members), cuts[1:].reshape(-1, members))
        panels = Panels(
            np.concatenate([kept.lower, pieces.lower]),
            np.concatenate([kept.upper, pieces.upper]),
            np.concatenate([kept.values, pieces.values], axis=1),
        )
        panels = panels.select(np.lexsort((panels.upper, panels.lower), axis=0))
    return panels


def combine(matrix: Array, values: Array) -> Array:
    """Apply a matrix or a vector along the node axis."""
    columns = values.reshape(len(values), -1)
    found = np.empty((*matrix.shape[:-1], columns.shape[1]))
    # For a larger product BLAS wakes its threads, which costs more than they save.
    step = _ONE_THREAD // matrix.size
    for start in range(0, columns.shape[1], step):
        np.matmul(matrix, columns[:, start : start + step], out=found[..., start : start + step])
    return found.reshape(matrix.shape[:-1] + values.shape[1:])


def truncation_error(values: Array) -> Array:
    """The size of each panel's last Chebyshev coefficients."""
    return np.asarray(np.abs(combine(TO_SERIES[-2:], values)).sum(axis=0))


def series_value(coefficients: Array, place: Array) -> Array:
    """Each point's own series. For a few points, one call to cos beats the recurrence's many calls."""
    if place.size <= _FEW_POINTS:
        terms = np.cos(np.multiply.outer(np.arange(len(coefficients)), np.arccos(place)))
        return np.asarray((coefficients * terms).sum(axis=0))
    # Clenshaw's recurrence, in place.
    twice, later, current = 2 * place, 0.0, coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        following = twice * current
        following += coefficient
        following -= later
        later, current = current, following
    return np.asarray(coefficients[0] + place * current - later)


def polynomials(place: Array) -> Array:
    """The terms of a panel's series at each place, on a new last axis."""
    return np.asarray(np.cos(np.multiply.outer(np.arccos(place), np.arange(len(NODES)))))


def last_at_most(ascending: Array, targets: Array, members: Array) -> Array:
    """For each target, the last row of its member's column that does not exceed it, or else row 0."""
    if ascending.shape[1] == 1:
        return np.asarray(ascending[1:, 0].searchsorted(targets, side="right"))
    found = np.zeros(np.broadcast(targets, members).shape, dtype=np.intp)
    for power in reversed(range(len(ascending).bit_length())):
        trial = np.minimum(found + 2**power, len(ascending) - 1)
        found = np.where(ascending[trial, members] <= targets, trial, found)
    return found


@dataclass(frozen=True)
class Interpolant:
    """A batch of functions as series on `panels`, and constant beyond them."""

    panels: Panels
    series: Array
    members: Array

    def __call__(self, points: Array) -> Array:
        cells, place = self.panels.locate(points, self.members)
        if place.size <= _AT_ONCE:
            return series_value(in_cells(self.series, cells), place)
        # Each point's coefficients are copied, which is slow once they outgrow the cache.
        pieces = (np.array_split(each.ravel(), 1 + place.size // _AT_ONCE) for each in (cells, place))
        found = [series_value(in_cells(self.series, some), at) for some, at in zip(*pieces, strict=True)]
        return np.concatenate(found).reshape(place.shape)


def interpolant(function: Callable[[Array], Array], edges: Array, tolerance: float) -> Interpolant:
    """A cheap stand-in for a costly function of one variable, constant beyond `edges`, shaped (edge, *batch).

    The tolerance is absolute near the function's maximum and relative far below it, as suits a logarithm.
    """
    shape = edges.shape[1:]
    members = np.arange(edges[0].size).reshape(shape)

    def flattened(points: Array) -> Array:
        return function(points.reshape(len(points), *shape)).reshape(points.shape)

    def error(panels: Panels) -> Array:
        depth = panels.values.max(axis=(0, 1)) - panels.values.max(axis=0)
        return np.asarray(truncation_error(panels.values) / (1 + depth**2))

    panels = refine(flattened, edges.reshape(len(edges), -1), error, tolerance)
    return Interpolant(panels, combine(TO_SERIES, panels.values), members)


def nodes_between(lower: Array, upper: Array) -> Array:
    """Each panel's nodes, on a new leading axis."""
    return np.asarray((lower + upper) / 2 + leading(NODES, lower.ndim) * ((upper - lower) / 2))


def integral_weights(place: Array) -> Array:
    """The weights, on a new last axis, that integrate a panel's values from -1 to each `place`."""
    return np.asarray(chebyshev.chebvander(place, len(NODES)) @ TO_INTEGRAL)
