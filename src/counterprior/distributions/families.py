"""The parametric families, and the rule that cuts any prior to a range."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions.base import POSITIVE, UNIT, Distribution, Support
from counterprior.distributions.family import Family, Flat
from counterprior.distributions.gridded import Gridded, powered
from counterprior.errors import InputError, NotAvailable
from counterprior.likelihoods import normal, student_t
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.special import times_log, times_log1p


class Normal(Family):
    """Normal(mean, sd). An infinite SD is the flat limit."""

    name = "normal"

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        self.location, self.scale = self.parameters = self._finite("mean", mean), self._positive("SD", sd)

    @property
    def proper(self) -> bool:
        return bool(np.isfinite(self.scale).all())

    @property
    def mean(self) -> Array:
        return self._batched(self.location)

    @property
    def sd(self) -> Array:
        return self._batched(self.scale)

    def log_pdf(self, x: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            values = normal.log_density(floats(x), self.location, self.scale)
        return values if self.proper else np.where(np.isinf(self.scale), normal.log_density(0, 0, 1), values)

    def cdf(self, x: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return floats(scipy.special.ndtr((floats(x) - self.location) / self.scale))

    def sf(self, x: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return floats(scipy.special.ndtr((self.location - floats(x)) / self.scale))

    def quantile(self, probability: ArrayLike) -> Array:
        with np.errstate(invalid="ignore"):
            return floats(self.location + self.scale * scipy.special.ndtri(probability))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return floats(self.location + self.scale * rng.standard_normal((n, *self.batch_shape)))

    def widen(self, k: ArrayLike) -> Distribution:
        scale = self.scale * floats(k)
        return (
            Flat()
            if self.location.ndim == scale.ndim == 0 and np.isinf(scale)
            else Normal(self.location, scale)
        )

    def _power(self, exponent: Array) -> Distribution:
        return self.discount(exponent)


class StudentT(Family):
    """location + scale × T(df). The scale is not the SD, which is scale × √(df / (df − 2))."""

    name = "student_t"

    def __init__(self, df: ArrayLike, location: ArrayLike, scale: ArrayLike) -> None:
        self.df = self._finite("degrees of freedom", self._positive("degrees of freedom", df))
        self.location = self._finite("location", location)
        self.scale = self._finite("scale", self._positive("scale", scale))
        self.parameters = self.df, self.location, self.scale

    @property
    def mean(self) -> Array:
        return self._batched(np.where(self.df > 1, self.location, np.nan))

    @property
    def sd(self) -> Array:
        with np.errstate(divide="ignore"):
            return self._batched(self.scale * np.sqrt(self.df / np.maximum(self.df - 2, 0)))

    def log_pdf(self, x: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return student_t.log_density(floats(x), self.location, self.df, self.scale)

    def cdf(self, x: ArrayLike) -> Array:
        return floats(scipy.special.stdtr(self.df, (floats(x) - self.location) / self.scale))

    def sf(self, x: ArrayLike) -> Array:
        return floats(scipy.special.stdtr(self.df, (self.location - floats(x)) / self.scale))

    def quantile(self, probability: ArrayLike) -> Array:
        z = np.where(floats(probability) == 0, -np.inf, scipy.special.stdtrit(self.df, probability))
        return floats(self.location + self.scale * z)

    def widen(self, k: ArrayLike) -> Distribution:
        return Flat() if np.isinf(k).all() else StudentT(self.df, self.location, self.scale * floats(k))

    def _power(self, exponent: Array) -> Distribution:
        df = exponent * (self.df + 1) - 1
        if (df <= 0).any():
            return powered(self, exponent)
        return StudentT(df, self.location, self.scale * np.sqrt(self.df / df))


class Beta(Family):
    """Beta(a, b), worth a + b patients."""

    name = "beta"

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self.a, self.b = self.parameters = self._not_negative("a", a), self._not_negative("b", b)

    @property
    def support(self) -> Support:
        return UNIT

    @property
    def proper(self) -> bool:
        return bool((self.a > 0).all() and (self.b > 0).all())

    @property
    def mean(self) -> Array:
        with np.errstate(invalid="ignore"):
            return floats(self.a / (self.a + self.b))

    @property
    def sd(self) -> Array:
        return floats(np.sqrt(self.mean * (1 - self.mean) / (self.a + self.b + 1)))

    def log_pdf(self, x: ArrayLike) -> Array:
        inside = np.clip(floats(x), 0, 1)
        kernel = times_log(self.a - 1, inside) + times_log1p(self.b - 1, -inside)
        constant = np.where(self.a * self.b > 0, scipy.special.betaln(self.a, self.b), 0)
        return np.where(inside == x, kernel - constant, -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return floats(scipy.special.betainc(self.a, self.b, np.clip(floats(x), 0, 1)))

    def sf(self, x: ArrayLike) -> Array:
        return floats(scipy.special.betainc(self.b, self.a, 1 - np.clip(floats(x), 0, 1)))

    def quantile(self, probability: ArrayLike) -> Array:
        return floats(scipy.special.betaincinv(self.a, self.b, probability))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return rng.beta(self.a, self.b, (n, *self.batch_shape))

    def discount(self, share: ArrayLike) -> Distribution:
        return Beta(self.a * floats(share), self.b * floats(share))

    def widen(self, k: ArrayLike) -> Distribution:
        if (self.a == self.b).all() and (self.a <= 1).all():
            return self
        return self.discount(np.maximum(floats(k) ** -2, 2 / np.maximum(self.a + self.b, 2)))

    def _power(self, exponent: Array) -> Distribution:
        return Beta(_powered_shape(self.a, exponent), _powered_shape(self.b, exponent))


class Gamma(Family):
    """Gamma(shape, rate), worth `shape` events in an exposure of `rate`."""

    name = "gamma"

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self.shape, self.rate = self._not_negative("shape", shape), self._not_negative("rate", rate)
        self.parameters = self.shape, self.rate

    @property
    def support(self) -> Support:
        return POSITIVE

    @property
    def proper(self) -> bool:
        return bool((self.shape > 0).all() and (self.rate > 0).all())

    @property
    def mean(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return floats(self.shape / self.rate)

    @property
    def sd(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return floats(np.sqrt(self.shape) / self.rate)

    def log_pdf(self, x: ArrayLike) -> Array:
        inside = np.clip(floats(x), 0, 1e300)
        with np.errstate(invalid="ignore", over="ignore"):
            constant = scipy.special.gammaln(self.shape) - scipy.special.xlogy(self.shape, self.rate)
            kernel = scipy.special.xlogy(self.shape - 1, inside) - self.rate * inside
        return np.where(inside == x, kernel - np.where(self.shape * self.rate > 0, constant, 0), -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return floats(scipy.special.gammainc(self.shape, self.rate * np.maximum(x, 0)))

    def sf(self, x: ArrayLike) -> Array:
        return floats(scipy.special.gammaincc(self.shape, self.rate * np.maximum(x, 0)))

    def quantile(self, probability: ArrayLike) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return floats(scipy.special.gammaincinv(self.shape, probability) / self.rate)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return floats(rng.standard_gamma(self.shape, (n, *self.batch_shape)) / self.rate)

    def discount(self, share: ArrayLike) -> Distribution:
        return Gamma(self.shape * floats(share), self.rate * floats(share))

    def widen(self, k: ArrayLike) -> Distribution:
        if not self.proper:
            return self
        return self.discount(np.maximum(floats(k) ** -2, 0.5 / np.maximum(self.shape, 0.5)))

    def _power(self, exponent: Array) -> Distribution:
        return Gamma(_powered_shape(self.shape, exponent), self.rate * exponent)


class Exponential(Gamma):
    """Gamma(1, rate), which widens from zero as the half-families do."""

    name = "exponential"

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(1, self._positive("rate", rate))
        self.parameters = (self.rate,)

    def widen(self, k: ArrayLike) -> Distribution:
        return Exponential(self.rate / floats(k))


class LogNormal(Family):
    """exp(Normal(meanlog, sdlog))."""

    name = "log_normal"

    def __init__(self, meanlog: ArrayLike, sdlog: ArrayLike) -> None:
        self.meanlog, self.sdlog = self._finite("meanlog", meanlog), self._positive("sdlog", sdlog)
        self.parameters = self.meanlog, self.sdlog
        self.log = Normal(self.meanlog, self.sdlog)

    @property
    def support(self) -> Support:
        return POSITIVE

    @property
    def proper(self) -> bool:
        return self.log.proper

    @property
    def mean(self) -> Array:
        with np.errstate(over="ignore"):
            return floats(np.exp(self.meanlog + self.sdlog**2 / 2))

    @property
    def sd(self) -> Array:
        with np.errstate(over="ignore"):
            return floats(self.mean * np.sqrt(np.expm1(self.sdlog**2)))

    def log_pdf(self, x: ArrayLike) -> Array:
        logs = _log(x)
        with np.errstate(invalid="ignore"):
            return np.where(logs > -np.inf, self.log.log_pdf(logs) - logs, -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return self.log.cdf(_log(x))

    def sf(self, x: ArrayLike) -> Array:
        return self.log.sf(_log(x))

    def quantile(self, probability: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return floats(np.exp(self.log.quantile(probability)))

    def widen(self, k: ArrayLike) -> Distribution:
        return LogNormal(self.meanlog, self.sdlog * floats(k))

    def _power(self, exponent: Array) -> Distribution:
        variance = self.sdlog**2 / exponent
        return LogNormal(self.meanlog + (1 - exponent) * variance, np.sqrt(variance))


class Uniform(Family):
    """Uniform(lower, upper). It widens from zero when it starts there, and otherwise about its centre."""

    name = "uniform"

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = self._finite("lower bound", lower), self._finite("upper bound", upper)
        self.width = self.upper - self.lower
        self._require("upper bound", self.upper, self.width > 0, "above the lower bound")
        self.parameters = self.lower, self.upper

    @property
    def support(self) -> Support:
        return self.lower, self.upper

    @property
    def mean(self) -> Array:
        return floats((self.lower + self.upper) / 2)

    @property
    def sd(self) -> Array:
        return floats(self.width / np.sqrt(12))

    def log_pdf(self, x: ArrayLike) -> Array:
        return np.where((self.lower <= floats(x)) & (floats(x) <= self.upper), -np.log(self.width), -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return floats(np.clip((floats(x) - self.lower) / self.width, 0, 1))

    def quantile(self, probability: ArrayLike) -> Array:
        return floats(self.lower + self.width * floats(probability))

    def landmarks(self) -> Array:
        return self.quantiles([0, 0.1, 0.5, 0.9, 1])

    def widen(self, k: ArrayLike) -> Distribution:
        if np.isinf(k).all():
            return Flat()
        anchor = np.where(self.lower == 0, 0, self.mean)
        return Uniform(anchor + (self.lower - anchor) * floats(k), anchor + (self.upper - anchor) * floats(k))

    def _power(self, exponent: Array) -> Distribution:
        return self


def restrict(prior: Distribution, support: Support) -> Distribution:
    """A prior cut to the values that its parameter can take, and normalised again."""
    lower, upper = np.maximum(prior.support[0], support[0]), np.minimum(prior.support[1], support[1])
    if (lower >= upper).any():
        raise InputError(f"{prior} gives no weight to any value from {support[0]:g} to {support[1]:g}.")
    if isinstance(prior, Flat | Uniform):
        if np.array_equal((lower, upper), UNIT):
            return Beta(1, 1)
        if np.array_equal((lower, upper), POSITIVE):
            return Gamma(1, 0)
        if np.isfinite(upper - lower).all():
            return Uniform(lower, upper)
    if (lower == prior.support[0]).all() and (upper == prior.support[1]).all():
        return prior
    return Gridded(prior.log_pdf, [prior.landmarks(), [np.nan]], (lower, upper))


def _powered_shape(shape: Array, exponent: Array) -> Array:
    powered = exponent * (shape - 1) + 1
    if (powered < 0).any():
        raise NotAvailable("The prior is so steep at its bound that it cannot be raised to this power.")
    return floats(powered)


def _log(x: ArrayLike) -> Array:
    with np.errstate(divide="ignore"):
        return floats(np.log(np.maximum(x, 0)))
