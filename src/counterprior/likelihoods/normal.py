"""y ~ Normal(mean, sigma)."""

import numpy as np

from counterprior.numerics.arrays import Array, Values, floats

NUISANCE = {"sigma": (0.0, np.inf)}
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


def log_density(y: Values, mean: Values, sigma: Values) -> Array:
    return floats(-0.5 * ((y - mean) / sigma) ** 2 - (np.log(sigma) + _LOG_ROOT_TWO_PI))


def log_density_of_squares(squares: Values, variance: Values, count: Values = 1) -> Array:
    """The joint log density of `count` values, from the sum of their squared distances from the mean."""
    return floats(-0.5 * (squares / variance + count * np.log(2 * np.pi * variance)))


def sample(rng: np.random.Generator, mean: Values, sigma: Values) -> Array:
    return floats(rng.normal(mean, sigma))
