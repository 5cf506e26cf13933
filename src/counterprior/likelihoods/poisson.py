"""events ~ Poisson(rate × exposure)."""

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, Values, floats

NUISANCE: dict[str, tuple[float, float]] = {}


def log_constant(events: Values, exposure: Values) -> Array:
    """log(exposure^events / events!)."""
    return floats(scipy.special.xlogy(events, exposure) - scipy.special.gammaln(events + 1))


def log_kernel(events: Values, rate: Values, exposure: Values = 1) -> Array:
    return floats(scipy.special.xlogy(events, rate) - exposure * rate)


def log_density(events: Values, rate: Values, exposure: Values = 1) -> Array:
    return floats(log_constant(events, exposure) + log_kernel(events, rate, exposure))


def sample(rng: np.random.Generator, rate: Values, exposure: Values = 1) -> Array:
    return floats(rng.poisson(np.clip(rate * exposure, 0, 1e18)))
