"""The conditional mean of draws given one input or a few, by regression on splines with blockwise shrinkage.

The columns come in blocks, from a straight line to fine detail and interactions. Each block is made orthogonal to
those before it, and is shrunk by the share of its fit that is noise, so there is no smoothing parameter to search for.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, floats

_FALSE_ALARM = 1e-4  # the chance that one block finds a relation where there is none
_FINEST = 32
_CELLS = 256
_ROWS_A_PIECE = 150
_ROWS_A_COLUMN = 15
_MOST_COLUMNS = 400
_MOST_VALUES = 20_000_000
_COLLINEAR = 1e-9
_TINY = 1e-200


@dataclass(frozen=True)
class Smooth:
    """`fitted` has a row for each response, and a mean of zero. `related` is whether each fit is more than noise."""

    fitted: Array
    related: Array


def smooth(inputs: Sequence[Array], responses: Array, weights: Array, inflation: float = 1) -> Smooth:
    """Regress each row of `responses` on the inputs. `weights` add up to one.

    Noise is measured row by row, so it may vary with the inputs. Autocorrelation multiplies it by `inflation`.

    >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    >>> found = smooth([x], np.stack([x**2 + noise, noise]), np.full(5000, 1 / 5000))
    >>> found.related.tolist(), bool(np.std(found.fitted[0] - x**2) < 0.1)
    ([True, False], True)
    """
    varying = [x for x in inputs if x.min() < x.max()]
    if not varying:
        return Smooth(np.zeros_like(responses), np.zeros(len(responses), dtype=bool))
    cells = _Cells(varying)
    weighted = cells.sorted(responses) * (own := cells.sorted(weights))
    shares, totals = cells.sums(own), cells.sums(weighted)
    means = totals.sum(axis=1, keepdims=True)
    basis, sizes = _orthonormal(list(_blocks(cells, 1 / (weights @ weights))), shares)
    coefficients, starts = totals @ basis.T, np.cumsum(sizes) - sizes
    second, first, zeroth = cells.sums(weighted**2), cells.sums(weighted * own), cells.sums(own**2)

    def scatter(fit: Array) -> Array:
        """Σ w² (y − fit)² in each cell."""
        return floats(inflation * np.maximum(second - 2 * fit * first + fit**2 * zeroth, _TINY))

    unrelated, squares, level = scatter(means), basis.T**2, _FALSE_ALARM / len(responses)
    scores = np.add.reduceat(coefficients**2 / (unrelated @ squares), starts, axis=1)
    related = np.zeros(len(responses), dtype=bool)
    # That sum takes a block's columns as uncorrelated, which they are not where the noise is uneven.
    for row, block in np.argwhere(scipy.special.chdtrc(sizes, scores) < level):
        if not related[row]:
            columns = slice(starts[block], starts[block] + sizes[block])
            found, covariance = coefficients[row, columns], basis[columns] * unrelated[row] @ basis[columns].T
            score = found @ np.linalg.lstsq(covariance, found)[0] if sizes[block] > 1 else scores[row, block]
            related[row] = scipy.special.chdtrc(sizes[block], score) < level
    signal = np.add.reduceat(coefficients**2, starts, axis=1)
    noise = np.add.reduceat(scatter(means + coefficients @ basis) @ squares, starts, axis=1)
    # A block must stand clear of its noise, since a wiggle that is kept can only add to a maximum.
    kept = np.where(signal > noise * (1 + 2 * np.sqrt(2 / sizes)), 1 - noise / np.maximum(signal, noise), 0)
    return Smooth(cells.spread((coefficients * np.repeat(kept, sizes, axis=1)) @ basis), related)


class _Cells:
    """Rows that share a fitted value: for one input, narrow runs of it, which is far quicker; else each row alone."""

    def __init__(self, inputs: Sequence[Array]) -> None:
        self.count, self._order = inputs[0].size, np.argsort(inputs[0]) if len(inputs) == 1 else None
        self.ascending = [np.sort(x) if self._order is None else x[self._order] for x in inputs]
        self.inputs = inputs
        if self._order is not None:
            x = self.ascending[0]
            self._starts = np.unique(np.searchsorted(x, _cut_points(x, _CELLS)))
            self._sizes = np.diff(self._starts, append=x.size)
            self.inputs = [self.sums(x) / self._sizes]

    def sorted(self, values: Array) -> Array:
        return values if self._order is None else np.take(values, self._order, axis=-1)

    def sums(self, ordered: Array) -> Array:
        return ordered if self._order is None else np.add.reduceat(ordered, self._starts, axis=-1)

    def spread(self, by_cell: Array) -> Array:
        """Each row's value, in the rows' own order."""
        if self._order is None:
            return by_cell
        places = np.empty(self.count, dtype=int)
        places[self._order] = np.repeat(np.arange(self._sizes.size), self._sizes)
        return np.take(by_cell, places, axis=-1)


def _cut_points(ascending: Array, pieces: int) -> Array:
    """The ends of so many pieces, which hold fewer rows in the tails."""
    shares = (1 - np.cos(np.arange(pieces + 1) * (np.pi / pieces))) / 2
    return floats(ascending[np.round(shares * (ascending.size - 1)).astype(int)])


def _blocks(cells: _Cells, rows: float) -> Iterator[Array]:
    """The blocks that so many effective rows can support, with a row for each column of the design."""
    inputs, members = cells.inputs, range(len(cells.inputs))
    finest = min(_FINEST, 2 ** max(2, int(math.log2(rows / _ROWS_A_PIECE))))
    pieces = [_ramps(x, _cut_points(each, finest)) for x, each in zip(inputs, cells.ascending, strict=True)]
    yield np.stack([each[0] for each in pieces])
    room = min(_MOST_COLUMNS, rows / _ROWS_A_COLUMN, _MOST_VALUES / inputs[0].size) - len(inputs)
    # Products of so many inputs at a time, each cut into more than the first number of pieces and up to the second.
    for together, coarser, finer in (
        *((1, 1, 4), (2, 0, 1), (1, 4, 8), (3, 0, 1), (4, 0, 1), (1, 8, 16)),
        *((2, 1, 4), (1, 16, 32), (3, 1, 4), (2, 4, 8), (2, 8, 16)),
    ):
        count = math.comb(len(inputs), together) * (finer**together - coarser**together)
        if finer > finest or not 0 < count <= room:
            continue
        room -= count
        if together == 1:
            yield np.vstack([each[coarser:finer] for each in pieces])
            continue
        levels = [each for each in product(range(finer), repeat=together) if max(each) >= coarser]
        yield np.stack(
            [
                floats(math.prod(pieces[member][level] for member, level in zip(chosen, each, strict=True)))
                for chosen in combinations(members, together)
                for each in levels
            ]
        )


def _ramps(x: Array, knots: Array) -> Array:
    """Ramps of which the first 1, 2, 4, … span the broken lines of that many pieces."""
    finest = knots.size - 1
    widths = [finest >> level for level in range(1, finest.bit_length())]
    spans = [(0, finest), *((start, start + w) for w in widths for start in range(0, finest, 2 * w))]
    lower, upper = knots[np.array(spans).T, None]
    ramps = np.minimum(np.maximum(x, lower), upper)
    ramps -= lower
    ramps /= np.where(upper > lower, upper - lower, 1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    return floats(ramps)


def _orthonormal(blocks: Sequence[Array], weights: Array) -> tuple[Array, Array]:
    """The blocks, each made orthonormal and orthogonal to those before it, and the columns that each has left."""
    design = np.vstack(blocks)
    design -= (design @ weights)[:, None]
    rooted = design * np.sqrt(weights)
    gram = rooted @ rooted.T
    scales = np.sqrt(np.diag(gram))
    units = np.diag(1 / np.where(scales > 0, scales, np.inf))
    done, sizes = np.empty((0, len(gram))), []
    for own in np.split(units, np.cumsum([len(block) for block in blocks[:-1]], dtype=int)):
        rest = own - own @ gram @ done.T @ done
        variances, directions = np.linalg.eigh(rest @ gram @ rest.T)
        if (new := variances > _COLLINEAR).any():
            done = np.vstack([done, (directions[:, new] / np.sqrt(variances[new])).T @ rest])
            sizes.append(int(new.sum()))
    return done @ design, np.array(sizes)
