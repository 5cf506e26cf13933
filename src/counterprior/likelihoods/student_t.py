"""y = mean + sigma × T(df). `sigma` is a scale, and smaller than the standard deviation. `df` is stated."""

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, Values, floats

NUISANCE = {"sigma": (0.0, np.inf)}


def log_constant(df: Values, sigma: Values) -> Array:
    """The log density at the centre."""
    return floats(-(scipy.special.betaln(df / 2, 0.5) + 0.5 * np.log(df) + np.log(sigma)))


def log_density(y: Values, mean: Values, df: Values, sigma: Values) -> Array:
    return floats(log_constant(df, sigma) - (df + 1) / 2 * np.log1p(((y - mean) / sigma) ** 2 / df))


def sample(rng: np.random.Generator, mean: Values, df: Values, sigma: Values) -> Array:
    return floats(mean + sigma * rng.standard_t(df, np.broadcast(mean, df, sigma).shape))
