"""A distribution known through draws, with or without weights."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution
from counterprior.distributions.gridded import Numerical
from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.draw_distance import Reweighting, between_weights
from counterprior.numerics.draw_matrix import Block, DrawMatrix

# Weights are added up as whole numbers of this many parts, which NumPy does seven times as fast as floats.
_PARTS = 2.0**61


class WeightedDraws(Numerical):
    """`values` is shaped (draw, *batch); the batch shares `weights`, which are equal unless given.

    The mean is Σ w x and the variance Σ w (x − mean)²/(1 − Σ w²). Quantiles interpolate between draws,
    as NumPy's and R's do under equal weights. A member with a NaN draw answers NaN, and so does every
    member under NaN weights.

    >>> WeightedDraws([1.0, 2.0, 4.0], [1, 1, 2]).mean
    array(2.75)
    """

    def __init__(self, values: ArrayLike, weights: ArrayLike | None = None) -> None:
        draws = floats(values)
        columns = draws.reshape(len(draws), -1)
        self._hold(DrawMatrix([columns.T]), np.arange(columns.shape[1]).reshape(draws.shape[1:]), weights)

    @classmethod
    def of_rows(
        cls, matrix: DrawMatrix, rows: ArrayLike, weights: ArrayLike | None = None
    ) -> "WeightedDraws":
        """Rows of a matrix as a batch. All who share the matrix share one sort of each row."""
        self = cls.__new__(cls)
        self._hold(matrix, np.asarray(rows, dtype=np.intp), weights)
        return self

    def _hold(self, matrix: DrawMatrix, rows: Array, weights: ArrayLike | None) -> None:
        self._matrix, self._rows, self._batch_shape = matrix, rows.reshape(-1), rows.shape
        self._equal, self._known = weights is None, True
        if weights is not None:
            self.weights = floats(weights) / floats(weights).sum()
            self._known = not np.isnan(self.weights[0])

    @cached_property
    def weights(self) -> Array:
        """Equal ones are made only if they are asked for."""
        return np.full(self._matrix.count, 1 / self._matrix.count)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @cached_property
    def values(self) -> Array:
        return self._matrix.values(self._rows).T.reshape(self._matrix.count, *self.batch_shape)

    @property
    def mean(self) -> Array:
        return floats(self._moments[0].reshape(self.batch_shape))

    @property
    def sd(self) -> Array:
        return floats(self._moments[1].reshape(self.batch_shape))

    def expect(self, function: Callable[[Array], Array]) -> Array:
        return floats(np.tensordot(self.weights, function(self.values), axes=1))

    def log_pdf(self, x: ArrayLike) -> Array:
        raise NotAvailable("Draws have no density.")

    def cdf(self, x: ArrayLike) -> Array:
        return floats(self._each_member(partial(_shares_below, [self.weights]), x)[0])

    def cdfs(self, others: Sequence[Distribution], x: Array) -> Sequence[Array]:
        """This cdf and then each other's, with one search if they are the same rows under other weights."""
        weights = [
            other.weights
            for other in others
            if isinstance(other, WeightedDraws)
            and other._known
            and other._matrix is self._matrix
            and other.batch_shape == self.batch_shape
            and np.array_equal(other._rows, self._rows)
        ]
        if len(weights) < len(others) or not self._known:
            return [each.cdf(x) for each in (self, *others)]
        return list(self._each_member(partial(_shares_below, [self.weights, *weights]), x, 1 + len(others)))

    def quantile(self, probability: ArrayLike) -> Array:
        levels = floats(probability)
        alike = levels.size == np.prod(levels.shape[: max(levels.ndim - len(self.batch_shape), 0)])
        if not (self._equal and alike and np.isfinite(levels).all()):
            return floats(self._each_member(partial(_weighted_quantiles, self.weights), levels)[0])
        places = np.clip(levels.reshape(-1), 0, 1) * (self._matrix.count - 1)
        ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.intp)
        low, high = self._matrix.ranked(self._rows, ranks).reshape(2, levels.size, -1)
        between = _between(low, high, (places % 1)[:, None])
        return between.reshape(np.broadcast_shapes(levels.shape, self.batch_shape))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        if not self._known:
            return np.full((n, *self.batch_shape), np.nan)
        return floats(self.values[rng.choice(self._matrix.count, n, p=self.weights)])

    def reweighted(self, weights: ArrayLike | None) -> "WeightedDraws":
        """The same draws under other weights, with no new sort."""
        return self.of_rows(self._matrix, self._rows.reshape(self.batch_shape), weights)

    def moments_under(self, weights: Sequence[Array | None]) -> Array:
        """The means and the SDs under several normalised weights, in one pass: (2, weights, *batch)."""
        stacked = np.stack(
            [np.full(self._matrix.count, 1 / self._matrix.count) if w is None else w for w in weights]
        )
        return self._matrix.weighted_moments(self._rows, stacked).reshape(2, len(weights), *self.batch_shape)

    def shares_draws(self, other: Distribution) -> bool:
        """Whether `other` is these very draws under other weights."""
        if not (isinstance(other, WeightedDraws) and other.batch_shape == self.batch_shape):
            return False
        if other._matrix is self._matrix:
            return np.array_equal(other._rows, self._rows)
        return other._matrix.count == self._matrix.count and np.array_equal(other.values, self.values, True)

    def reweighted_distances(self, others: Sequence["WeightedDraws"]) -> tuple[Array, Array]:
        """Cumulative Jensen-Shannon distances to `others` that share these draws, and their Monte Carlo errors.

        Both are shaped (other, *batch). They are NaN for the members that have `problems`.
        """
        found = np.full((2, len(others), self._rows.size), np.nan)
        known = [index for index, other in enumerate(others) if other._known]
        if known and self._matrix.count > 1:
            weights = np.stack([others[index].weights for index in known])
            work: Callable[[Block], Array] = partial(between_weights, self.weights, weights)
            if self._equal:
                work = Reweighting(weights, self._rows.size).distances
            found[:, known] = self._matrix.map(work, self._rows, "Measuring sensitivity")
        distances, errors = found.reshape(2, len(others), *self.batch_shape)
        return distances, errors

    def problems(self) -> Array:
        """Why each member has no distance, or "" where it has."""
        sds = self._matrix.moments(self._rows)[1]
        reasons = np.full(sds.shape, "", dtype=object)
        reasons[sds == 0] = "it has the same value in every draw"
        reasons[np.isnan(sds)] = "some of its draws are missing (NaN) or infinite"
        return reasons.reshape(self.batch_shape)

    @cached_property
    def _moments(self) -> Array:
        if not self._known:
            return np.full((2, self._rows.size), np.nan)
        if self._equal:
            return self._matrix.moments(self._rows)
        return self._matrix.weighted_moments(self._rows, self.weights[None])[:, 0]

    def _each_member(
        self, function: Callable[[Array, Array, Array], Array], arguments: ArrayLike, results: int = 1
    ) -> Array:
        """The `results` of `function(draws, their order, arguments)`, which takes a block of members as rows."""
        shape, count = np.broadcast_shapes(np.shape(arguments), self.batch_shape), self._rows.size
        if not (self._known and np.prod(shape)):
            return np.full((results, *shape), np.nan)
        members = np.broadcast_to(np.arange(count).reshape(self.batch_shape), shape)
        places = np.argsort(members, axis=None, kind="stable").reshape(count, -1)
        points = np.broadcast_to(floats(arguments), shape).reshape(-1)[places]
        out = np.empty((results, places.size))
        for some, values, order, has_nan in self._matrix.in_order(self._rows):
            found = function(values, order, points[some])
            out[:, places[some]] = np.where(has_nan[:, None] | np.isnan(points[some]), np.nan, found)
        return out.reshape(results, *shape)


def _shares_below(weightings: Sequence[Array], values: Array, order: Array, points: Array) -> Array:
    ranks = np.array(
        [row.searchsorted(x, "right", own) for row, own, x in zip(values, order, points, strict=True)]
    )
    last, shares = np.arange(0, order.size, order.shape[1])[:, None] + ranks - 1, []
    for weights in weightings:
        running = (weights * _PARTS).astype(np.int64).take(order, mode="wrap")
        running.cumsum(axis=1, out=running)
        shares.append(running.take(last) / running[0, -1])
    return np.where(ranks > 0, shares, 0)


def _weighted_quantiles(weights: Array, values: Array, order: Array, levels: Array) -> Array:
    """Each draw stands at the middle of its weight, on a scale from the first draw (0) to the last (1)."""
    # A draw without weight may lie where the distribution cannot, and must not be interpolated towards.
    if not (held := weights > 1e-200).all():
        order = order[held.take(order)].reshape(len(order), -1)
    halves = ((weights * (_PARTS / 2)).astype(np.int64) + 1).take(order, mode="wrap")
    middles = np.empty_like(halves)
    middles[:, 0] = halves[:, 0]
    np.add(halves[:, 1:], halves[:, :-1], out=middles[:, 1:])
    middles.cumsum(axis=1, out=middles)
    first, last, each = middles[:, :1], middles[:, -1:], np.arange(len(order))[:, None]
    wanted = np.where(
        levels < 1, first + (np.fmin(np.fmax(levels, 0), 1) * (last - first)).astype(np.int64), last
    )
    low = np.array([row.searchsorted(x, "right") for row, x in zip(middles, wanted, strict=True)]) - 1
    past = wanted - middles[each, low]
    high = np.minimum(low + (past > 0), order.shape[1] - 1)
    share = past / np.maximum(middles[each, high] - middles[each, low], 1)
    return _between(values[each, order[each, low]], values[each, order[each, high]], share)


def _between(low: Array, high: Array, share: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.where((low == high) | np.isinf(low), low, low + share * (high - low))
