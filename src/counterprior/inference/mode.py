"""The peak of a log density and its curvature there, from its values alone.

Differences are taken in the frame that the last curvature made round, so that neither units nor
collinearity matter. All the points of a step go to the density in one batch.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats

# From points shaped (point, dimension) to a log density for each, which is −∞ and never NaN outside its support.
LogDensity = Callable[[Array], Array]

_STEP = 0.1  # in SDs
_MULTIPLES = np.array([0, 1, 4, 2, 1.4, 0.6, 0.3, 0.1, 0.02, 3e-3, 3e-4, 1e-5])
_ITERATIONS = 60
# From so many dimensions, several slopes cost less than one curvature.
_MANY = 12


@dataclass(frozen=True)
class Peak:
    """A normal approximation, whose covariance has the lower triangular `root`."""

    mode: Array
    root: Array
    height: float

    @property
    def log_mass(self) -> float:
        """Laplace's approximation to the log of the integral, less a constant."""
        return self.height + float(np.log(np.diag(self.root)).sum())


def lower_root(root: Array) -> Array:
    """The lower triangular matrix with the same product with its transpose, without squaring its condition."""
    upper = floats(np.linalg.qr(root.mT, mode="r"))
    return floats(upper.mT * np.where(np.diagonal(upper, axis1=-2, axis2=-1) < 0, -1, 1)[..., None, :])


def widths(log_density: LogDensity, point: Array, guess: Array) -> Array:
    """For each coordinate alone, roughly the distance over which the log density bends by one."""
    found, size = guess.copy(), len(point)
    for _ in range(20):
        steps = np.diag(found * _STEP)
        values = log_density(point + np.concatenate([np.zeros((1, size)), steps, -steps]))
        bend = np.abs(values[1 : size + 1] + values[size + 1 :] - 2 * values[0]) / _STEP**2
        if not (wrong := ~((bend > 0.02) & (bend < 50))).any():
            break
        found[wrong] *= np.clip(bend[wrong] ** -0.5, 0.05, 30)
    return found


def find_peak(log_density: LogDensity, point: Array, root: Array, tolerance: float = 0.1) -> Peak:
    """Newton's method from `point`, until a step is under `tolerance` SDs. `root` guesses at the shape."""
    size = len(point)
    if not size:
        return Peak(point, root, float(log_density(point[None])[0]))
    first, second = np.triu_indices(size, 1)
    axes = np.eye(size)
    stencil = _STEP * np.concatenate([np.zeros((1, size)), axes, -axes, axes[first] + axes[second]])
    height = -np.inf
    for _ in range(_ITERATIONS):
        values = log_density(point + stencil @ root.T)
        if not np.isfinite(values[0]):
            raise NotAvailable(
                "The posterior could not be located: its density is zero where the search began."
            )
        if not np.isfinite(values).all():
            root = root / 4
            continue
        up, down = values[1 : size + 1] - values[0], values[size + 1 : 2 * size + 1] - values[0]
        bend = np.diag(up + down)
        bend[second, first] = values[2 * size + 1 :] - values[0] - up[first] - up[second]
        curvatures, directions = np.linalg.eigh(-bend / _STEP**2)
        frame = directions / np.sqrt(np.maximum(np.abs(curvatures), 0.02))
        root, slope = root @ frame, (up - down) / (2 * _STEP) @ frame
        point, height = _best_along(log_density, point, root @ slope)
        settled = slope @ slope < tolerance**2 or height - values[0] < tolerance**2 / 20
        if settled and np.abs(curvatures).min() > 0.1 and curvatures.max() < 1e3:
            break
        if size >= _MANY and not settled:
            point, height = _climb(log_density, point, root, tolerance)
    return Peak(point, lower_root(root), height)


def _best_along(log_density: LogDensity, point: Array, step: Array) -> tuple[Array, float]:
    points = point + np.outer(_MULTIPLES, step)
    values = log_density(points)
    return points[np.argmax(values)], float(values.max())


def _climb(log_density: LogDensity, point: Array, root: Array, tolerance: float) -> tuple[Array, float]:
    """A few conjugate gradient steps in a fixed frame."""
    size, height = len(point), -np.inf
    previous, direction = np.zeros(size), np.zeros(size)
    for _ in range(size // 4):
        values = log_density(point + _STEP * np.concatenate([root.T, -root.T]))
        if not np.isfinite(values).all():
            break
        slope = (values[:size] - values[size:]) / (2 * _STEP)
        carried = max(slope @ (slope - previous) / (previous @ previous), 0) if previous.any() else 0
        previous, direction = slope, slope + carried * direction
        point, height = _best_along(log_density, point, root @ direction)
        if slope @ slope < tolerance**2 / 4:
            break
    return point, height
