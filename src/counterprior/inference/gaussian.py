"""Normal linear models for parameters θ, solved at many values of a scale parameter τ at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.numerics.arrays import Array, floats

LOG_TWO_PI = float(np.log(2 * np.pi))
# Entries of the least-squares matrices that are held at once.
_ENTRIES = 4_000_000
_MANY_PARAMETERS = 8
_MOST_INFLATION = (
    1e4  # of a variance, by the other parameters; the normal equations then keep about 11 digits
)


@dataclass(frozen=True)
class Conditional:
    """θ given each τ is Normal(mean, root · rootᵀ), with `root` upper triangular."""

    mean: Array
    root: Array
    log_marginal: Array

    @cached_property
    def variance(self) -> Array:
        return floats(np.sum(self.root**2, axis=-1))

    def project(self, rows: Array) -> tuple[Array, Array]:
        """The mean and variance of rows · θ, by τ and row. The rows may differ with τ."""
        spreads = rows @ self.root
        return (rows @ self.mean[..., None])[..., 0], np.einsum("...i,...i", spreads, spreads)

    def spread(self, between: "Between", normals: Array) -> Array:
        """root · normals for each draw, with the root interpolated to that draw's τ."""
        result = np.empty_like(normals)
        for row in np.flatnonzero(np.bincount(between.lower)):
            some = np.flatnonzero(between.lower == row)
            own = normals.take(some, 0)
            below, above = (own @ self.root[end].T for end in (row, between.upper[some[0]]))
            result[some] = below + between.share[some, None] * (above - below)
        return result


@dataclass(frozen=True)
class Between:
    """Points that lie a `share` of the way from one tabulated row to the next."""

    lower: Array
    upper: Array
    share: Array

    @classmethod
    def locate(cls, rows: Array, points: Array) -> "Between":
        place = np.interp(points, rows, np.arange(len(rows)))
        lower = place.astype(int)
        return cls(lower, np.minimum(lower + 1, len(rows) - 1), place - lower)

    def blend(self, table: Array) -> Array:
        """Linear interpolation down the first axis of a matrix."""
        below = table.take(self.lower, 0)
        return floats(below + self.share[:, None] * (table.take(self.upper, 0) - below))


def solve_blocks(blocks: Sequence[tuple[Array, Array, Array]], log_constant: Array) -> Conditional:
    """The normal distribution of θ that is proportional to exp(−Σ weights · (values − rows · θ)² / 2).

    Each block is (rows, values, weights), the last two by τ and row; a normal prior is one more block. The log
    marginal is `log_constant` plus the log of the integral over θ / √(2π). The solution is by QR, so very wide
    priors on what the data do not identify lose no digits, unless a faster one is as good.
    """
    columns = np.concatenate([rows for rows, _, _ in blocks]).T
    targets = np.concatenate([values for _, values, _ in blocks], axis=1)
    weights = np.concatenate([weights for _, _, weights in blocks], axis=1)
    size, count = len(columns), len(targets)
    if size >= _MANY_PARAMETERS and (found := _by_normal_equations(columns, targets, weights, log_constant)):
        return found
    scales = np.sqrt(weights)
    triangles = np.empty((count, size + 1, size + 1))
    step = max(_ENTRIES // columns.size, 1)
    for start in range(0, count, step):
        some = slice(start, start + step)
        system = np.concatenate([columns * scales[some, None], (targets * scales)[some, None]], axis=1)
        triangles[some] = np.linalg.qr(system.transpose(0, 2, 1), mode="r")
    diagonal = np.diagonal(triangles, axis1=1, axis2=2)
    triangles = triangles * np.where(diagonal < 0, -1.0, 1.0)[..., None]
    root = np.linalg.inv(triangles[:, :size, :size])
    log_marginal = log_constant - diagonal[:, size] ** 2 / 2 - np.log(np.abs(diagonal[:, :size])).sum(axis=1)
    return Conditional((root @ triangles[:, :size, size:])[..., 0], root, log_marginal)


def _by_normal_equations(
    columns: Array, targets: Array, weights: Array, log_constant: Array
) -> Conditional | None:
    """Three times as fast as QR, or None if the parameters are too nearly collinear for it."""
    information = np.stack([(columns * own) @ columns.T for own in weights])
    try:
        root = np.linalg.inv(np.linalg.cholesky(information, upper=True))
    except np.linalg.LinAlgError:
        return None
    if not (np.vecdot(root, root) * information.diagonal(0, 1, 2)).max() < _MOST_INFLATION:
        return None
    mean = (root @ (root.mT @ ((weights * targets) @ columns.T)[..., None]))[..., 0]
    squares = np.vecdot(weights, (targets - mean @ columns) ** 2)
    return Conditional(mean, root, log_constant - squares / 2 + np.log(root.diagonal(0, 1, 2)).sum(axis=1))
