"""The tails of a gamma distribution, for many points under each shape."""

from itertools import accumulate

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, floats

_MOST_TERMS, _LARGEST_SHAPE = 120, 150
_FEW = 2000
# A complement is exact enough until it is this small.
_SMALLEST_COMPLEMENT = 1e-5


def log_gamma_tail(shape: Array, log_x: Array, lower: Array | bool = False) -> Array:
    """The log of the upper tail of Gamma(shape, 1), or of the lower one where that is asked for.

    >>> round(float(log_gamma_tail(np.array([1.0]), np.log([3.0]))[0]), 12)
    -3.0
    """
    with np.errstate(all="ignore"):
        x = np.exp(log_x)
        below, known = _lower_by_series(floats(shape), x, log_x)
        tail = np.where(lower, below, 1 - below)
        rest = ~(known & (lower | (tail > _SMALLEST_COMPLEMENT)))
        if rest.any():
            tail[rest] = _by_scipy(*(np.broadcast_to(each, rest.shape)[rest] for each in (shape, x, lower)))
        return floats(np.log(tail))


def _lower_by_series(shape: Array, x: Array, log_x: Array) -> tuple[Array, Array]:
    """xᵃ e⁻ˣ Σ xⁿ/Γ(a + n + 1), and where that has converged. All points under a shape share its coefficients.

    It holds where x underflows too, which under a tiny shape is where much of the mass lies.
    """
    front = np.exp(shape * log_x - x - scipy.special.gammaln(shape + 1))
    terms = _terms_needed(shape, x) if front.size >= max(_FEW, 8 * shape.size) else None
    if terms is None:
        return front, np.broadcast_to(x < 1e-17, front.shape)
    # With the shapes along the last axis, each step is one long loop.
    turned = np.broadcast_to(x, front.shape).T.copy()
    own = shape.reshape((1,) * (front.ndim - shape.ndim) + shape.shape).T
    coefficients = list(accumulate(1 / np.add.outer(np.arange(1, terms + 1), own), np.multiply))
    total = coefficients[-1] * turned
    for coefficient in coefficients[-2::-1]:
        total += coefficient
        total *= turned
    total += 1
    # Where the terms are falling by a tenth or more, all that is left out is under ten times the last.
    settled = terms * log_x + np.log(coefficients[-1].T) - np.log(total.T) < np.log(1e-15)
    return front * total.T, settled & (x < np.where(shape < _LARGEST_SHAPE, 0.9 * (shape + terms), 0))


def _terms_needed(shape: Array, x: Array) -> int | None:
    """For nearly all of a sample of the points that the series can serve; or None if it can serve few."""
    shapes, some = (each.flat[::97] for each in np.broadcast_arrays(shape, x))
    needed = np.maximum(some - shapes, 0) + 8 * np.sqrt(some) + 9
    served = np.sort(needed[(needed < _MOST_TERMS) & (some < shapes + 4 * np.sqrt(shapes) + 8)])
    return int(served[int(0.95 * len(served))]) if len(served) > len(needed) / 3 else None


def _by_scipy(shape: Array, x: Array, lower: Array) -> Array:
    # SciPy finds the lower tail several times faster than the upper one, up to about the mean.
    tail, direct = np.zeros(len(x)), lower | (x < shape + 1)
    below = scipy.special.gammainc(shape[direct], x[direct])
    tail[direct] = np.where(lower[direct], below, 1 - below)
    far = ~lower & (tail < _SMALLEST_COMPLEMENT)
    tail[far] = scipy.special.gammaincc(shape[far], x[far])
    return tail
