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
_ROWS_A_PIECE = 150
_ROWS_A_COLUMN = 15
_MOST_COLUMNS = 400
_MOST_VALUES = 20_000_000
_COLLINEAR = 1e-9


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
    basis, sizes = _orthonormal(list(_blocks(varying, weights)), weights)
    starts = np.cumsum(sizes) - sizes
    centred = responses - (responses @ weights)[:, None]
    coefficients = (centred * weights) @ basis.T
    residuals = centred - coefficients @ basis
    noises = inflation * np.square(np.vstack([centred, residuals]) * weights) @ np.square(basis).T
    if_unrelated, left_over = np.split(noises + np.finfo(float).tiny, 2)
    scores = np.add.reduceat(coefficients**2 / if_unrelated, starts, axis=1)
    level = _FALSE_ALARM / len(responses)
    related = [
        any(
            _chance(basis[starts[block] :][: sizes[block]] * weighted, inflation) < level
            for block in np.flatnonzero(chances < level)
        )
        for weighted, chances in zip(centred * weights, scipy.special.chdtrc(sizes, scores), strict=True)
    ]
    signal, noise = (np.add.reduceat(each, starts, axis=1) for each in (coefficients**2, left_over))
    # A block must stand clear of its noise, since a wiggle that is kept can only add to a maximum.
    kept = np.where(signal > noise * (1 + 2 * np.sqrt(2 / sizes)), 1 - noise / np.maximum(signal, noise), 0)
    return Smooth((coefficients * np.repeat(kept, sizes, axis=1)) @ basis, np.array(related))


def _chance(terms: Array, inflation: float) -> float:
    """The robust score test that each row of terms adds up to zero, allowing for their correlation."""
    sums = terms.sum(axis=1)
    score = sums @ np.linalg.lstsq(terms @ terms.T, sums)[0] / inflation
    return float(scipy.special.chdtrc(len(terms), score))


def _blocks(inputs: Sequence[Array], weights: Array) -> Iterator[Array]:
    """The blocks that the number of rows can support, with a row for each column of the design."""
    rows, members = 1 / (weights @ weights), range(len(inputs))
    finest = min(_FINEST, 2 ** max(2, int(math.log2(rows / _ROWS_A_PIECE))))
    pieces = [_ramps(x, finest) for x in inputs]
    yield np.stack([each[0] for each in pieces])
    room = min(_MOST_COLUMNS, rows / _ROWS_A_COLUMN, _MOST_VALUES / weights.size) - len(inputs)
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


def _ramps(x: Array, finest: int) -> Array:
    """Ramps of which the first 1, 2, 4, … span the broken lines of that many pieces, with knots closer in the tails."""
    shares = (1 - np.cos(np.linspace(0, np.pi, finest + 1))) / 2
    knots = np.sort(x)[np.round(shares * (x.size - 1)).astype(int)]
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
