"""Special functions that SciPy has only in forms that overflow, cancel or are slow."""

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, Values, clip, floats

_LONG = 500


def log_rising_factorial(a: Values, count: Values) -> Array:
    """log Γ(a + count)/Γ(a). The difference of two log-gammas would cancel where `a` is large."""
    some = np.where(count > 0, count, 1)
    return np.where(count > 0, scipy.special.gammaln(some) - scipy.special.betaln(a, some), 0)


def expit(x: Array) -> Array:
    """The logistic function. On a long array this is four times as fast as SciPy's."""
    if np.size(x) < _LONG:
        return floats(scipy.special.expit(x))
    with np.errstate(over="ignore"):
        return floats(1 / (1 + np.exp(-x)))


def log_expit_slope(x: Array) -> Array:
    """The log of the logistic function's slope."""
    size = np.abs(x)
    return floats(-size - 2 * np.log1p(np.exp(-clip(size, 0, 700))))


def times_log(factor: Values, x: Values) -> Array:
    """factor × log(x), which is zero where the factor is."""
    return _times(factor, np.log, scipy.special.xlogy, x)


def times_log1p(factor: Values, x: Values) -> Array:
    """factor × log(1 + x), which is zero where the factor is."""
    return _times(factor, np.log1p, scipy.special.xlog1py, x)


def _times(factor: Values, log: np.ufunc, product: np.ufunc, x: Values) -> Array:
    """SciPy's `product` takes one number at a time, and on a long array NumPy's `log` is five times as fast."""
    if np.ndim(factor) or np.size(x) < _LONG:
        return floats(product(factor, x))
    with np.errstate(divide="ignore", invalid="ignore"):
        return floats(factor * (log(x) if factor else np.minimum(np.abs(x), 0)))
