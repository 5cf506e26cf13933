"""Special functions that SciPy has only in forms that overflow or cancel."""

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, Values


def log_rising_factorial(a: Values, count: Values) -> Array:
    """log Γ(a + count)/Γ(a). The difference of two log-gammas would cancel where `a` is large."""
    some = np.where(count > 0, count, 1)
    return np.where(count > 0, scipy.special.gammaln(some) - scipy.special.betaln(a, some), 0)
