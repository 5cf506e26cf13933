"""The likelihood of each arm's outcome, as a function of its linear predictor η (NICE DSU TSD 2)."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri, gammaincinv, ndtr, xlogy

from counterprior.likelihoods import binomial, normal, poisson
from counterprior.numerics.arrays import Array, clip, floats


class Outcome(ABC):
    """One entry an arm. `estimate` and `variance` are the usual normal approximation on the scale of η."""

    estimate: Array
    variance: Array

    def take(self, index: Array) -> Self:
        some = object.__new__(type(self))
        vars(some).update({name: values[index] for name, values in vars(self).items()})
        return some

    @abstractmethod
    def log_likelihood(self, eta: Array) -> Array:
        """The log likelihood, constants included. The arms run along the last axis of `eta`."""

    @abstractmethod
    def fitted(self, eta: Array) -> Array:
        """The expected outcome."""

    @abstractmethod
    def deviance(self, fitted: Array) -> Array:
        """The deviance against the saturated model."""

    @abstractmethod
    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        """New values of `observed`."""

    @property
    @abstractmethod
    def observed(self) -> Array: ...

    def residual(self, fitted: Array) -> Array:
        return floats(self.observed - fitted)

    @property
    def open_side(self) -> Array:
        """−1 where the data let η fall without limit (no events), +1 where they let it rise, else 0."""
        return np.zeros(len(self.estimate))


class Means(Outcome):
    """estimate ~ Normal(η, variance), with the variance taken as known."""

    def __init__(self, estimate: ArrayLike, variance: ArrayLike) -> None:
        self.estimate, self.variance = floats(estimate), floats(variance)

    @property
    def observed(self) -> Array:
        return self.estimate

    def log_likelihood(self, eta: Array) -> Array:
        return log_normal(self.estimate - eta, self.variance)

    def fitted(self, eta: Array) -> Array:
        return eta

    def deviance(self, fitted: Array) -> Array:
        return floats((self.estimate - fitted) ** 2 / self.variance)

    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        return normal.sample(rng, eta, np.sqrt(self.variance))


class Counts(Outcome):
    events: Array
    size: Array  # patients, or time at risk
    information: Array  # the events, or the non-events if they are fewer

    @property
    def observed(self) -> Array:
        return self.events

    @property
    def open_side(self) -> Array:
        return floats(np.where(self.events == 0, -1.0, self.information == 0))

    @property
    def sheer(self) -> Array:
        """Whether each likelihood meets the end of the link's range while it is still high."""
        return np.zeros(len(self.events), dtype=bool)

    @abstractmethod
    def slopes(self, eta: Array) -> tuple[Array, Array]:
        """The first derivative of the log likelihood, and minus the second."""

    @abstractmethod
    def alone(self, scores: Array) -> Array:
        """Quantiles of each η at normal `scores`, from that arm's data alone under Jeffreys' prior."""


class Binomial(Counts):
    def __init__(self, events: ArrayLike, n: ArrayLike) -> None:
        self.events, self.n = floats(events), floats(n)
        self.size, self.others = self.n, self.n - self.events
        self.information = np.minimum(self.events, self.others)
        self.constant = binomial.log_constant(self.events, self.n)
        self.saturated = xlogy(self.events, self.events) + xlogy(self.others, self.others)

    def deviance(self, fitted: Array) -> Array:
        expected, rest = clip(fitted, 1e-300, np.inf), np.maximum(self.n - fitted, 1e-16 * self.n)
        return floats(2 * (self.saturated - self.events * np.log(expected) - self.others * np.log(rest)))

    def _odds_alone(self, scores: Array) -> Array:
        one, other = self.events + 0.5, self.others + 0.5
        return floats(fdtri(2 * one, 2 * other, ndtr(scores)) * one / other)

    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        return binomial.sample(rng, self.fitted(eta) / self.n, self.n)


class Logit(Binomial):
    """events ~ Binomial(n, 1 / (1 + exp(−η)))."""

    def __init__(self, events: ArrayLike, n: ArrayLike) -> None:
        super().__init__(events, n)
        self.estimate = np.log((self.events + 0.5) / (self.others + 0.5))
        self.variance = 1 / (self.events + 0.5) + 1 / (self.others + 0.5)

    def log_likelihood(self, eta: Array) -> Array:
        return floats(self.constant + binomial.logit_kernel(self.events, eta, self.n))

    def slopes(self, eta: Array) -> tuple[Array, Array]:
        risk = _expit(eta)
        return self.events - self.n * risk, self.n * risk * (1 - risk)

    def fitted(self, eta: Array) -> Array:
        return floats(self.n * _expit(eta))

    def alone(self, scores: Array) -> Array:
        return floats(np.log(self._odds_alone(scores)))


class Cloglog(Binomial):
    """events ~ Binomial(n, 1 − exp(−exp(η + log_time)))."""

    def __init__(self, events: ArrayLike, n: ArrayLike, log_time: ArrayLike = 0.0) -> None:
        super().__init__(events, n)
        self.log_time = np.broadcast_to(floats(log_time), self.n.shape)
        odds = (self.events + 0.5) / (self.others + 0.5)
        self.estimate = np.log(np.log1p(odds)) - self.log_time
        self.variance = odds / (self.n + 1) / np.log1p(odds) ** 2

    def log_likelihood(self, eta: Array) -> Array:
        log_risk = binomial.cloglog_log_risk(eta + self.log_time)
        return floats(self.constant + self.events * log_risk - self.others * self._tamed(eta)[0])

    def slopes(self, eta: Array) -> tuple[Array, Array]:
        hazard = self._hazard(eta)
        ratio = hazard / np.expm1(hazard)
        _, slope, curvature = self._tamed(eta)
        return (
            self.events * ratio - self.others * slope,
            self.events * ratio * (hazard + ratio - 1) + self.others * curvature,
        )

    def fitted(self, eta: Array) -> Array:
        return floats(-self.n * np.expm1(-self._hazard(eta)))

    def alone(self, scores: Array) -> Array:
        return floats(np.log(np.log1p(self._odds_alone(scores))) - self.log_time)

    def _hazard(self, eta: Array) -> Array:
        return floats(np.exp(np.clip(eta + self.log_time, -40, 6)))

    def _tamed(self, eta: Array) -> tuple[Array, Array, Array]:
        return _tamed_exp(eta + self.log_time, self.estimate + self.log_time)


class LogRisk(Binomial):
    """events ~ Binomial(n, exp(η)), which ends in a wall where the risk reaches one.

    A sheer wall could not be interpolated. From where its curvature is STEEPEST times that at the estimate,
    log(1 − risk) is continued as a parabola. An arm in which every patient had the event has no such term,
    and its wall is rounded over a tenth of a patient, in a way that keeps the area under its likelihood.
    """

    STEEPEST = 100
    # With so many patients who had no event, the likelihood is negligible three quarters of the way to the wall.
    CLEAR = 10

    def __init__(self, events: ArrayLike, n: ArrayLike) -> None:
        super().__init__(events, n)
        full = self.others == 0
        self.estimate = np.log((self.events + 0.5) / (self.n + 0.5 + full / 2))
        self.variance = 1 / (self.events + 0.5) - 1 / (self.n + 0.5 + full / 2)
        odds = (self.events + 0.5) / np.maximum(self.others, 1)
        self.edge = -np.log1p(1 / (np.sqrt(0.25 + self.STEEPEST * odds * (1 + odds)) - 0.5))
        self.edge = np.where(
            self.sheer, self.edge, np.minimum(np.log1p(-self.others / self.n / 4), self.edge)
        )
        self.rounding = full * self.STEEPEST * self.n**2
        self.edge[full] = -np.sqrt(np.pi / 2 / self.rounding[full])

    @property
    def open_side(self) -> Array:
        return -floats(self.events == 0)

    @property
    def sheer(self) -> Array:
        return self.others < self.CLEAR

    def log_likelihood(self, eta: Array) -> Array:
        return floats(self.constant + self.events * eta + self._of_others(eta)[0])

    def slopes(self, eta: Array) -> tuple[Array, Array]:
        _, slope, curvature = self._of_others(eta)
        return self.events + slope, curvature

    def fitted(self, eta: Array) -> Array:
        return floats(self.n * np.exp(np.clip(eta, -600, 0)))

    def alone(self, scores: Array) -> Array:
        return floats(-np.log1p(1 / self._odds_alone(scores)))

    def _of_others(self, eta: Array) -> tuple[Array, Array, Array]:
        """others × log(1 − risk), its first derivative, and minus its second."""
        within = np.minimum(eta, self.edge)
        risk, beyond = np.exp(np.maximum(within, -600)), eta - within
        odds = risk / (1 - risk)
        fall, curvature = self.others * odds, self.others * odds * (1 + odds) + self.rounding * (beyond > 0)
        return (
            self.others * np.log1p(-risk) - beyond * (fall + curvature * beyond / 2),
            -fall - curvature * beyond,
            curvature,
        )


class Poisson(Counts):
    """events ~ Poisson(exposure · exp(η))."""

    def __init__(self, events: ArrayLike, exposure: ArrayLike) -> None:
        self.events = self.information = floats(events)
        self.size = floats(exposure)
        self.log_exposure = np.log(self.size)
        self.constant = poisson.log_constant(self.events, self.size)
        self.estimate = np.log(self.events + 0.5) - self.log_exposure
        self.variance = 1 / (self.events + 0.5)

    def log_likelihood(self, eta: Array) -> Array:
        return floats(self.constant + self.events * eta - self._tamed(eta)[0])

    def slopes(self, eta: Array) -> tuple[Array, Array]:
        _, slope, curvature = self._tamed(eta)
        return self.events - slope, curvature

    def fitted(self, eta: Array) -> Array:
        return floats(np.exp(np.clip(eta + self.log_exposure, -600, 40)))

    def deviance(self, fitted: Array) -> Array:
        return floats(2 * (xlogy(self.events, self.events / fitted) + fitted - self.events))

    def alone(self, scores: Array) -> Array:
        return floats(np.log(gammaincinv(self.events + 0.5, ndtr(scores))) - self.log_exposure)

    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        return poisson.sample(rng, self.fitted(eta))

    def _tamed(self, eta: Array) -> tuple[Array, Array, Array]:
        return _tamed_exp(eta + self.log_exposure, self.estimate + self.log_exposure)


def _expit(eta: Array) -> Array:
    """Three times as fast as SciPy's."""
    return floats(1 / (1 + np.exp(-clip(eta, -700, np.inf))))


def _tamed_exp(x: Array, estimate: Array) -> tuple[Array, Array, Array]:
    """exp(x) and its two derivatives, continued as a parabola from 150 times the observed rate.

    The likelihood there is below exp(−70), and a parabola can be interpolated where exp(x) cannot.
    """
    within = np.minimum(x, estimate + 5)
    beyond, value = x - within, np.exp(np.maximum(within, -600))
    return value * (1 + beyond * (1 + beyond / 2)), value * (1 + beyond), value


def log_normal(gap: Array, variance: Array | float) -> Array:
    """The log density of Normal(0, variance) at `gap`."""
    return normal.log_density_of_squares(gap * gap, variance)
