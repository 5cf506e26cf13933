"""Events with mean μ = rate × exposure and variance μ + μ²/k."""

import numpy as np
import scipy

from counterprior.likelihoods import poisson
from counterprior.numerics.arrays import Array, Values, floats
from counterprior.numerics.special import log_rising_factorial

NUISANCE = {"k": (0.0, np.inf)}


def log_density(events: Values, rate: Values, exposure: Values, k: Values) -> Array:
    free_of_rate = poisson.log_constant(events, exposure) + log_rising_factorial(k, events)
    kernel = scipy.special.xlogy(events, rate / k) - (events + k) * np.log1p(rate * exposure / k)
    return floats(free_of_rate + kernel)


def sample(rng: np.random.Generator, rate: Values, exposure: Values, k: Values) -> Array:
    k = np.clip(k, 1e-100, 1e100)  # a vague prior's draws reach zero and infinity
    rates = rng.gamma(k, np.minimum(rate, 1e100) / k, np.broadcast(rate, exposure, k).shape)
    return poisson.sample(rng, rates, exposure)
