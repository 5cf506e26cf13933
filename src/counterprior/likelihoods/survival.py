"""The seven standard families of times to an event, as elementwise functions whose arguments broadcast.

A higher linear predictor `eta` always means a shorter time. It multiplies the hazard by exp(eta) in the
proportional families, and divides the time by exp(eta) in the others.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import scipy

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.incomplete_gamma import log_gamma_tail

_POSITIVE, _LINE = (0.0, np.inf), (-np.inf, np.inf)
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
_NEARLY_LOG_NORMAL = 1e-4  # a smaller q would be lost in rounding


@dataclass(frozen=True)
class Family:
    """`log_survival` and `log_density` take the time, `eta`, and then the `shapes`, whose ranges are given.

    `level(time, *shapes)` is what the shapes add to `eta` around that time. Curves with different shapes are
    compared net of it.
    """

    title: str
    proportional: bool
    log_survival: Callable[..., Array]
    log_density: Callable[..., Array]
    shapes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    level: Callable[..., Array] = lambda time, *shapes: floats(0)


def _exponential_survival(time: Array, eta: Array) -> Array:
    return floats(-np.exp(eta) * time)


def _exponential_density(time: Array, eta: Array) -> Array:
    return floats(eta - np.exp(eta) * time)


def _weibull_survival(time: Array, eta: Array, shape: Array) -> Array:
    return floats(-np.exp(eta + shape * np.log(time)))


def _weibull_density(time: Array, eta: Array, shape: Array) -> Array:
    z = eta + shape * np.log(time)
    return floats(z - np.exp(z) + np.log(shape) - np.log(time))


def _gompertz_survival(time: Array, eta: Array, shape: Array) -> Array:
    shape = np.where(shape == 0, 1e-100, shape)
    return floats(-np.exp(eta) / shape * np.expm1(shape * time))


def _gompertz_density(time: Array, eta: Array, shape: Array) -> Array:
    return floats(eta + shape * time + _gompertz_survival(time, eta, shape))


def _log_logistic_survival(time: Array, eta: Array, shape: Array) -> Array:
    z = shape * (np.log(time) + eta)
    return floats(-np.maximum(z, 0) - np.log1p(np.exp(-np.abs(z))))


def _log_logistic_density(time: Array, eta: Array, shape: Array) -> Array:
    size = np.abs(shape * (np.log(time) + eta))
    return floats(np.log(shape) - np.log(time) - size - 2 * np.log1p(np.exp(-size)))


def _log_normal_survival(time: Array, eta: Array, shape: Array) -> Array:
    return floats(scipy.special.log_ndtr((np.log(time) + eta) / -shape))


def _log_normal_density(time: Array, eta: Array, shape: Array) -> Array:
    return floats(
        -(((np.log(time) + eta) / shape) ** 2) / 2 - (np.log(shape) + _LOG_ROOT_TWO_PI) - np.log(time)
    )


def _gamma_survival(time: Array, eta: Array, shape: Array) -> Array:
    return log_gamma_tail(shape, np.log(time) + eta)


def _gamma_density(time: Array, eta: Array, shape: Array) -> Array:
    z = np.log(time) + eta
    return floats(shape * z - np.exp(z) - scipy.special.gammaln(shape) - np.log(time))


def _off_zero(q: Array) -> Array:
    return floats(np.copysign(np.maximum(np.abs(q), _NEARLY_LOG_NORMAL), q))


def _generalised_survival(time: Array, eta: Array, shape: Array, q: Array) -> Array:
    q = _off_zero(q)
    return log_gamma_tail(q**-2, q / shape * (np.log(time) + eta) - np.log(q**2), lower=q < 0)


def _generalised_density(time: Array, eta: Array, shape: Array, q: Array) -> Array:
    q = _off_zero(q)
    k, z = q**-2, q / shape * (np.log(time) + eta)
    constant = np.log(np.abs(q) / shape) + k * np.log(k) - k - scipy.special.gammaln(k)
    return floats(constant - k * (np.expm1(z) - z) - np.log(time))


FAMILIES = {
    "weibull": Family(
        "Weibull",
        True,
        _weibull_survival,
        _weibull_density,
        {"shape": _POSITIVE},
        lambda time, shape: shape * np.log(time),
    ),
    "exponential": Family("Exponential", True, _exponential_survival, _exponential_density),
    "gompertz": Family(
        "Gompertz",
        True,
        _gompertz_survival,
        _gompertz_density,
        {"shape": _LINE},
        lambda time, shape: np.log(-_gompertz_survival(time, floats(0), shape)),
    ),
    "log_logistic": Family(
        "Log-logistic", False, _log_logistic_survival, _log_logistic_density, {"shape": _POSITIVE}
    ),
    "log_normal": Family(
        "Log-normal", False, _log_normal_survival, _log_normal_density, {"shape": _POSITIVE}
    ),
    "gamma": Family(
        "Gamma", False, _gamma_survival, _gamma_density, {"shape": _POSITIVE}, lambda _, shape: -np.log(shape)
    ),
    # Prentice's form, with σ as the shape: q is 1 for a Weibull, 0 for a log-normal and σ for a gamma.
    "generalised_gamma": Family(
        "Generalised gamma",
        False,
        _generalised_survival,
        _generalised_density,
        {"shape": _POSITIVE, "q": _LINE},
    ),
}
