"""A costly smooth function at many points, from its values at a few of them.

With thousands of patients, a likelihood is very nearly a polynomial of low degree over the posterior. That is
never assumed: each exact value is predicted from the others, and a polynomial that misses is not used.
"""

import math
from collections.abc import Callable

import numpy as np

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.monomials import monomials

_DEGREES = range(2, 7)
_POINTS_A_TERM = 3
_FAR = 3.5  # SDs beyond the typical radius, from where every point is worked out exactly
_WORST_MISS = 5  # times the tolerance
_AT_ONCE = 2048


def emulate(
    exact: Callable[[Array], Array], points: Array, tolerance: float, most_terms: int, *, in_sds: bool = False
) -> Array:
    """`exact(rows)` for all rows of `points`, which are shaped (point, dimension). Values are (point, column).

    `tolerance` is the root mean square error allowed in each column, as it stands or `in_sds` of that column.
    """
    count, size = points.shape
    scores = _whitened(points)
    if scores is None:
        return exact(np.arange(count))
    radii = np.linalg.norm(scores, axis=1)
    near = np.argsort(-radii)[np.sum(radii > math.sqrt(size) + _FAR) :]
    first = exact(np.arange(1))
    values, known = np.repeat(first, count, axis=0), np.arange(count) == 0

    def work_out(rows: Array) -> None:
        if len(rows := rows[~known[rows]]):
            values[rows], known[rows] = exact(rows), True

    for degree in _DEGREES:
        terms = math.comb(size + degree, degree)
        if terms > most_terms or _POINTS_A_TERM * terms > 0.7 * len(near):
            break
        # The outermost points are among those known, so that the rest are interpolated.
        inner, wanted = near[terms:], _POINTS_A_TERM * terms - terms
        work_out(np.append(near[:terms], inner[_evenly(len(inner), wanted)]))
        if not np.isfinite(sample := values[used := near[known[near]]]).all():
            break
        centre = sample.mean(axis=0)
        coefficients, misses = _fitted(monomials(scores[used].T, degree), sample - centre)
        allowed = tolerance * (sample.std(axis=0) if in_sds else 1)
        if (np.mean(misses**2, axis=0) <= allowed**2).all() and (
            np.abs(misses) <= _WORST_MISS * allowed
        ).all():
            rest = near[~known[near]]
            for rows in np.array_split(rest, 1 + len(rest) // _AT_ONCE):
                values[rows], known[rows] = centre + monomials(scores[rows].T, degree).T @ coefficients, True
            break
    work_out(np.arange(count))
    return values


def _whitened(points: Array) -> Array | None:
    """The points with no mean or correlation and an SD of one; or None if they do not fill their space."""
    centred = points - points.mean(axis=0)
    scaled = centred / centred.std(axis=0)
    if not np.isfinite(scaled).all():
        return None
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(points))
    return floats(scaled @ (axes / np.sqrt(variances))) if variances[0] > 1e-10 else None


def _evenly(count: int, wanted: int) -> Array:
    """Places spread through `count`. Those for a smaller `wanted` are among those for a larger one."""
    return np.argsort(np.arange(count) * (math.sqrt(5) - 1) / 2 % 1)[:wanted]


def _fitted(terms: Array, values: Array) -> tuple[Array, Array]:
    """The least-squares coefficients, and by how much each value is missed when it is left out."""
    gram = terms @ terms.T
    inverse_root = np.linalg.inv(np.linalg.cholesky(gram + 1e-13 * np.diag(np.diag(gram))))
    basis = inverse_root @ terms
    projected = basis @ values
    leverages = np.einsum("tp,tp->p", basis, basis)
    return inverse_root.T @ projected, (values - basis.T @ projected) / (1 - leverages)[:, None]
