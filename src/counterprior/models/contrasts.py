"""Linear functions of the parameters: recognising one, and telling whether a design can estimate it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from counterprior.numerics.arrays import Array, floats, leading

_ROUNDING = 1e-11
# Wide enough to meet any kink that max, abs or a comparison could put in a function.
_PROBE_SIZES = np.logspace(-6, 14, 21)


@dataclass(frozen=True)
class Contrast:
    """constant + Σ weights[name] × name."""

    weights: Mapping[str, Array]
    constant: Array


def as_contrast(
    function: Callable[[Mapping[str, Array]], Array], names: Sequence[str], batch_ndim: int = 0
) -> Contrast | None:
    """The function as a contrast, or None if it is not linear or is constant.

    >>> found = as_contrast(lambda x: 2 * (x["a"] - x["b"]) + 1, ["a", "b"])
    >>> {name: float(weight) for name, weight in found.weights.items()}, float(found.constant)
    ({'a': 2.0, 'b': -2.0}, 1.0)
    """
    count = len(names)
    probes = np.random.default_rng(0).standard_normal((2, len(_PROBE_SIZES), count)) * _PROBE_SIZES[:, None]
    probes = np.concatenate([*probes, *-probes])
    # A long step keeps a weight's digits beside a large constant.
    step = 2.0**40
    points = np.concatenate([np.zeros((1, count)), step * np.eye(count), probes])
    with np.errstate(all="ignore"):
        values = floats(function({n: leading(x, batch_ndim) for n, x in zip(names, points.T, strict=True)}))
        if values.ndim == 0 or not np.isfinite(values).all():
            return None
        constant, weights = values[0], (values[1 : count + 1] - values[0]) / step
        error = np.abs(values[count + 1 :] - constant - np.tensordot(probes, weights, axes=1))
        size = np.abs(constant) + np.tensordot(np.abs(probes), np.abs(weights), axes=1)
    if not weights.any() or (error > _ROUNDING * size).any():
        return None
    return Contrast(dict(zip(names, weights, strict=True)), constant)


class RowSpace:
    """What a design matrix, with a row for each observation, can and cannot estimate.

    Parameters are `basis @ coordinates`. The data say nothing about the first `unseen` coordinates, and
    `design @ basis` is `left * singular` on the rest. Columns are scaled first, so that units do not matter.
    """

    def __init__(self, design: ArrayLike) -> None:
        matrix = floats(design)
        norms = np.linalg.norm(matrix, axis=0)
        self._units = 1 / np.where(norms > 0, norms, 1)
        rows, columns = matrix.shape
        left, singular, right = np.linalg.svd(matrix * self._units, full_matrices=rows < columns)
        self.rank = int((singular > _ROUNDING * singular[0]).sum())
        self.unseen = columns - self.rank
        self.left, self.singular = left[:, : self.rank], singular[: self.rank]
        self._directions = np.concatenate([right[self.rank :], right[: self.rank]]).T
        self.basis = self.coordinates(np.eye(columns))
        self.log_determinant = float(np.log(self._units).sum())

    def coordinates(self, weights: Array) -> Array:
        """Contrasts, on the last axis, in terms of the coordinates.

        Rounding is cleared from the unseen ones, where a very wide prior would magnify it.
        """
        scaled = weights * self._units
        found = floats(scaled @ self._directions)
        unseen = found[..., : self.unseen]
        unseen[np.abs(unseen) <= _ROUNDING * np.linalg.norm(scaled, axis=-1, keepdims=True)] = 0
        return found

    def contains(self, weights: ArrayLike) -> Array:
        """Whether the data alone can estimate each contrast."""
        return np.asarray(~self.coordinates(floats(weights))[..., : self.unseen].any(axis=-1))

    def undetermined(self, pinned: Array) -> Array:
        """Which parameters are still free once the data are in and the `pinned` ones are known."""
        free = self._directions[:, : self.unseen]
        if self.unseen and pinned.any():
            _, singular, right = np.linalg.svd(free[pinned])
            free = free @ right[(singular > 100 * _ROUNDING).sum() :].T
        return np.asarray(np.linalg.norm(free, axis=1) > 1e-8)
