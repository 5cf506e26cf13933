"""Least squares for a few parameters, without the start-up cost of scipy.optimize."""

from collections.abc import Callable

import numpy as np

from counterprior.numerics.arrays import Array

# From parameters to the residuals, and to their Jacobian, shaped (parameter, residual).
Linearised = Callable[[Array], tuple[Array, Array]]

_STEP = 1e-7
_MOST_STEPS = 80


def least_squares(
    linearised: Linearised, start: Array, *, caution: float = 1e-6, least_gain: float = 0.0
) -> tuple[Array, float]:
    """The parameters that minimise Σ residuals², and that minimum, by Levenberg and Marquardt's method.

    The parameters should be of order one. `caution` is the first damping, as a share of the mean curvature.
    The search ends when a step is under 1e-6, or cuts the sum by a share under `least_gain`.
    """
    best, (residuals, jacobian) = start, linearised(start)
    total, damping = float(residuals @ residuals), caution * np.sum(jacobian**2) / start.size
    for _ in range(_MOST_STEPS):
        normal_matrix = jacobian @ jacobian.T + (damping + 1e-15) * np.eye(start.size)
        step = np.linalg.solve(normal_matrix, jacobian @ residuals).reshape(start.shape)
        if not (size := np.abs(step).max()) > 1e-6:
            break
        trial = best - step / max(size, 1)
        tried = linearised(trial)
        if not (after := float(tried[0] @ tried[0])) < total:
            damping *= 5
            continue
        converged = total - after < least_gain * total or after < 1e-20
        best, (residuals, jacobian), total, damping = trial, tried, after, damping / 4
        if converged:
            break
    return best, total


def by_differences(residuals: Callable[[Array], Array], parameters: int) -> Linearised:
    """Add a forward-difference Jacobian to `residuals`, which maps (trial, parameter) to (trial, residual)."""
    probes = _STEP * np.eye(parameters + 1, parameters, -1)

    def linearised(point: Array) -> tuple[Array, Array]:
        values = residuals(point + probes)
        return values[0], (values[1:] - values[0]) / _STEP

    return linearised
