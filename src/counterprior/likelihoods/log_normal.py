"""log y ~ Normal(log mean − spread²/2, spread), so that `mean` is that of y itself."""

import numpy as np

from counterprior.likelihoods import normal
from counterprior.numerics.arrays import Array, Values, floats

NUISANCE = {"spread": (0.0, np.inf)}


def log_density(y: Values, mean: Values, spread: Values) -> Array:
    return log_link_density(np.log(y), np.log(mean), spread)


def log_link_density(log_y: Values, eta: Values, spread: Values) -> Array:
    """`log_density` from the logs of y and of the mean."""
    return floats(normal.log_density(log_y, eta - spread**2 / 2, spread) - log_y)


def sample(rng: np.random.Generator, mean: Values, spread: Values) -> Array:
    return floats(rng.lognormal(np.log(mean) - spread**2 / 2, spread))
