"""A gamma with this mean, whose `spread` is its coefficient of variation: 1/√shape."""

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, Values, floats

NUISANCE = {"spread": (0.0, np.inf)}


def log_density(y: Values, mean: Values, spread: Values) -> Array:
    return log_link_density(y, np.log(y), np.log(mean), spread)


def log_link_density(y: Values, log_y: Values, eta: Values, spread: Values) -> Array:
    """`log_density` from the log mean. It is linear in `y` and `log_y`, so their averages give its average."""
    shape = spread**-2.0
    kernel = np.log(shape) + log_y - eta - y * np.exp(-eta)
    return floats(shape * kernel - scipy.special.gammaln(shape) - log_y)


def sample(rng: np.random.Generator, mean: Values, spread: Values) -> Array:
    return floats(rng.gamma(spread**-2.0, mean * spread**2))
