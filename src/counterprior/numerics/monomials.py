"""Products of coordinates, the terms of a polynomial in several variables."""

import math
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from counterprior.numerics.arrays import Array


def monomials(coordinates: Array, degree: int) -> Array:
    """Every product of up to `degree` rows of `coordinates`, in the order of `factors_of`: (term, point).

    >>> monomials(np.array([[2.0], [3.0]]), 2).ravel().tolist()
    [1.0, 2.0, 3.0, 4.0, 6.0, 9.0]
    """
    coordinates = np.ascontiguousarray(coordinates)
    found, start = np.empty((len(factors_of(len(coordinates), degree)), coordinates.shape[1])), 1
    found[0] = 1
    for order in range(degree):
        # The products of the last degree that have no factor before this row are at the end of that degree's.
        end = start
        for place, row in enumerate(coordinates):
            count = math.comb(len(coordinates) - place + order - 1, order)
            np.multiply(found[end - count : end], row, out=found[start : start + count])
            start += count
    return found


@cache
def factors_of(size: int, degree: int) -> list[tuple[int, ...]]:
    """The coordinates that each term multiplies, lowest degree first."""
    return [each for order in range(degree + 1) for each in combinations_with_replacement(range(size), order)]
