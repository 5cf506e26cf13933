"""The member of a family that has a published mean and standard error, or a published interval."""

import numpy as np
from scipy.special import betainc, btdtrib, gammaincinv, ndtri

from counterprior.distributions import Beta, Distribution, Gamma, LogNormal, Normal
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array
from counterprior.numerics.roots import find_root

RANGES = {
    "normal": (-np.inf, np.inf),
    "beta": (0.0, 1.0),
    "gamma": (0.0, np.inf),
    "log_normal": (0.0, np.inf),
}


def from_moments(family: str, mean: Array, se: Array) -> Distribution:
    """The method of moments.

    >>> print(from_moments("beta", np.array(0.1), np.array(0.03)))
    beta(9.9, 89.1)
    """
    _require_in_range(family, "mean", mean)
    if not (se > 0).all():
        raise InputError(f"the standard error must be above zero, but is {se.min():g}.")
    if family == "normal":
        return Normal(mean, se)
    if family == "gamma":
        return Gamma((mean / se) ** 2, mean / se**2)
    if family == "log_normal":
        variance = np.log1p((se / mean) ** 2)
        return LogNormal(np.log(mean) - variance / 2, np.sqrt(variance))
    size = mean * (1 - mean) / se**2 - 1
    if not (size > 0).all():
        centre, spread = (np.broadcast_to(value, size.shape).flat[size.argmin()] for value in (mean, se))
        raise InputError(
            f"no probability with mean {centre:g} can have a standard error of {spread:g}: it must be below "
            f"√(mean × (1 − mean)) = {np.sqrt(centre * (1 - centre)):.3g}. Is it a percentage, or patients' SD?"
        )
    return Beta(mean * size, (1 - mean) * size)


def beta_of_size(mean: Array, size: Array) -> Distribution:
    """The beta with this mean that is worth `size` patients."""
    _require_in_range("beta", "mean", mean)
    if not (size > 0).all():
        raise InputError(f"the size of beta() must be above zero, but is {size.min():g}.")
    return Beta(mean * size, (1 - mean) * size)


def from_interval(family: str, lower: float, upper: float, level: float = 0.95) -> Distribution:
    """The distribution whose central interval has exactly these limits."""
    if not 0 < level < 1:
        raise InputError(f"the level must lie between 0 and 1, as 0.95 does, but is {level:g}.")
    if lower >= upper:
        raise InputError(f"the lower limit, {lower:g}, must be below the upper limit, {upper:g}.")
    _require_in_range(family, "interval", np.array([lower, upper]))
    tail = (1 - level) / 2
    width = -2 * ndtri(tail)
    if family == "normal":
        return Normal((lower + upper) / 2, (upper - lower) / width)
    if family == "log_normal":
        return LogNormal(np.log(lower * upper) / 2, np.log(upper / lower) / width)
    with np.errstate(all="ignore"):
        found = (_gamma_between if family == "gamma" else _beta_between)(lower, upper, tail)
        if not np.allclose([found.cdf(lower), found.sf(upper)], tail, rtol=0.01, atol=0):
            raise InputError(
                f"no {family}() could be found with an interval from {lower:.12g} to {upper:.12g}: it is too "
                "narrow or too wide. Give a mean and SE, or use another family."
            )
    return found


def _gamma_between(lower: float, upper: float, tail: float) -> Distribution:
    def excess_ratio(log_shape: Array) -> Array:
        shape = np.exp(log_shape)
        return np.asarray(np.log(gammaincinv(shape, 1 - tail) / gammaincinv(shape, tail) * lower / upper))

    shape = np.exp(find_root(excess_ratio, -4, 30))
    return Gamma(shape, gammaincinv(shape, tail) / lower)


def _beta_between(lower: float, upper: float, tail: float) -> Distribution:
    def b_for(a: Array) -> Array:
        return np.asarray(btdtrib(a, tail, lower))

    a = np.exp(
        find_root(lambda log_a: betainc(np.exp(log_a), b_for(np.exp(log_a)), upper) - (1 - tail), -5, 20)
    )
    return Beta(a, b_for(a))


def _require_in_range(family: str, what: str, values: Array) -> None:
    lowest, highest = RANGES[family]
    if (outside := (values <= lowest) | (values >= highest)).any():
        allowed = "between 0 and 1 (write 10% as 0.10)" if family == "beta" else "above zero"
        raise InputError(f"the {what} of {family}() must lie {allowed}, but has {values[outside].flat[0]:g}.")
