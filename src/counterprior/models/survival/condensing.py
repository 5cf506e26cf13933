"""A few weighted points that stand for many in the sum of a smooth function."""

import numpy as np

from counterprior.numerics.arrays import Array


def condensed(values: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Gauss's rule for each row of `values`: points and weights with the same first 2 × `count` − 1 moments.

    >>> points, weights = condensed(np.arange(100.0)[None], np.ones(100), 3)
    >>> bool(np.isclose(np.sum(weights * points**5), np.sum(np.arange(100.0) ** 5)))
    True
    """
    if values.shape[1] <= count:
        return values, np.broadcast_to(weights, values.shape)
    # Lanczos's recurrence, whose matrix has the points as its eigenvalues.
    matrix, length = np.zeros((len(values), count, count)), np.zeros((len(values), 1))
    previous, current = (
        np.zeros(values.shape),
        np.broadcast_to(np.sqrt(weights / weights.sum()), values.shape),
    )
    for step in range(count):
        following = values * current - length * previous
        matrix[:, step, step] = np.vecdot(following, current)
        if step + 1 < count:
            following -= matrix[:, step, step, None] * current
            length = np.sqrt(np.vecdot(following, following))[:, None]
            matrix[:, step + 1, step] = length[:, 0]
            previous, current = current, following / np.maximum(length, 1e-150)
    known = np.isfinite(matrix.sum(axis=(1, 2)))
    points, vectors = np.linalg.eigh(np.where(known[:, None, None], matrix, 0))
    return np.where(known[:, None], points, np.nan), vectors[:, 0] ** 2 * weights.sum()
