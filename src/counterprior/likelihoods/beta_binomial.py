"""events ~ Binomial(n, p), where p is a beta with mean `risk`, and `rho` is the correlation of two patients."""

import numpy as np

from counterprior.likelihoods import binomial
from counterprior.numerics.arrays import Array, Values, floats
from counterprior.numerics.special import log_rising_factorial

NUISANCE = {"rho": (0.0, 1.0)}


def concentration(rho: Values) -> Array:
    """The sum of the beta's two shapes."""
    return floats(1 / np.clip(rho, 1e-100, 1 - 1e-16) - 1)


def log_density(events: Values, risk: Values, n: Values, rho: Values) -> Array:
    s = concentration(rho)
    kernel = log_rising_factorial(s * risk, events) + log_rising_factorial(s * (1 - risk), n - events)
    return floats(binomial.log_constant(events, n) + kernel - log_rising_factorial(s, n))


def sample(rng: np.random.Generator, risk: Values, n: Values, rho: Values) -> Array:
    s = concentration(rho)
    shapes = np.maximum(s * risk, 1e-300), np.maximum(s * (1 - risk), 1e-300)
    return binomial.sample(rng, rng.beta(*shapes, np.broadcast(risk, n, rho).shape), n)
