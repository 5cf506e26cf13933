"""events ~ Binomial(n, risk)."""

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, Values, floats
from counterprior.numerics.special import times_log, times_log1p

NUISANCE: dict[str, tuple[float, float]] = {}


def log_constant(events: Values, n: Values) -> Array:
    """The log of the binomial coefficient."""
    return floats(-np.log1p(n) - scipy.special.betaln(events + 1, n - events + 1))


def log_kernel(events: Values, risk: Values, n: Values = 1) -> Array:
    return floats(times_log(events, risk) + times_log1p(n - events, -risk))


def log_density(events: Values, risk: Values, n: Values = 1) -> Array:
    return floats(log_constant(events, n) + log_kernel(events, risk, n))


def logit_kernel(events: Values, eta: Array, n: Values = 1) -> Array:
    """`log_kernel` from the log odds."""
    if np.max(eta, initial=0) < 700:
        softplus = np.log(1 + np.exp(eta))
    else:
        softplus = np.maximum(eta, 0) + np.log(1 + np.exp(-np.minimum(np.abs(eta), 40)))
    return floats(events * eta - n * softplus)


def cloglog_log_risk(eta: Array) -> Array:
    """log(1 − exp(−exp(η))), the log risk under the complementary log-log link. log(1 − risk) is −exp(η)."""
    return floats(np.log(-np.expm1(-np.exp(np.clip(eta, -40, 6)))) + np.minimum(eta + 40, 0))


def sample(rng: np.random.Generator, risk: Values, n: Values = 1) -> Array:
    if np.all(n == 1):
        return floats(rng.random(np.broadcast(risk, n).shape) < risk)
    return floats(rng.binomial(np.asarray(n, dtype=int), np.clip(risk, 0, 1)))
