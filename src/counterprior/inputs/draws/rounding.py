"""How much of a log density was lost when it was saved with few digits, or in single precision."""

import numpy as np

from counterprior.numerics.arrays import Array

_STEPS = np.sort([*10.0 ** np.arange(-2, 10), *2.0 ** np.arange(-6, 16)])
_SAMPLED_DRAWS = 50
# A smaller error in a log density moves no sensitivity by more than about 0.003.
_HARMLESS = 0.02
_LARGEST_SHARE = 0.2


def rounding_variances(values: Array) -> Array:
    """The variance of the rounding error in each column of (draws, columns): step² / 12.

    The step is the largest of which the values are multiples. Small round numbers are taken to be exact.

    >>> (12 * rounding_variances(np.array([[-1500010, -20.1234, -2], [-1500020, -21.5678, -3]]))).tolist()
    [100.0, 0.0, 0.0]
    """
    large = np.flatnonzero(np.abs(values[0]) >= 100)
    # A term that never changes adds the same to every draw.
    large = large[(values[:, large] != values[0, large]).any(axis=0)]
    sample = values[:: max(len(values) // _SAMPLED_DRAWS, 1), large].astype(np.float64)
    steps = np.zeros(values.shape[1])
    with np.errstate(invalid="ignore", over="ignore"):
        for step in _STEPS:
            multiples = sample / step
            fits = (np.abs(multiples - multiples.round()) < 1e-4).all(axis=0) & (np.abs(multiples[0]) >= 100)
            steps[large[fits]] = step
    return steps**2 / 12


def too_coarse(log_density: Array, rounding_variance: float) -> bool:
    """Whether rounding hides the differences between draws, which are all that power-scaling uses."""
    error = np.sqrt(rounding_variance)
    with np.errstate(invalid="ignore", over="ignore"):
        return bool(error > _HARMLESS and error > _LARGEST_SHARE * log_density.std())
