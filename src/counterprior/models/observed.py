"""One observed summary, such as events in an arm, as a likelihood for one parameter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions import Beta, Distribution, Flat, Gamma, Jeffreys, Normal, StudentT, restrict
from counterprior.distributions.base import LINE, POSITIVE, UNIT, Support
from counterprior.likelihoods import binomial, poisson
from counterprior.numerics.arrays import Array, floats

Conjugate = tuple[Distribution, Array]


class OneParameterLikelihood(ABC):
    """A likelihood for one parameter."""

    support: Support = LINE

    @abstractmethod
    def log_likelihood(self, x: Array) -> Array:
        """The log likelihood, normalising constants included."""

    @abstractmethod
    def landmarks(self) -> Array:
        """Points that show quadrature where the likelihood is high."""

    def conjugate(self, prior: Distribution, power: Array) -> Conjugate | None:
        """The posterior and the log marginal likelihood, where they have a closed form."""
        return None

    def jeffreys(self) -> Distribution:
        return Flat()

    def admit(self, prior: Distribution) -> Distribution:
        """The prior as it applies to this parameter: within its range, and Jeffreys' worked out."""
        return self.jeffreys() if isinstance(prior, Jeffreys) else restrict(prior, self.support)


class Observed(OneParameterLikelihood):
    """Data that can be simulated. Their numbers may be arrays, which broadcast with a batch of priors."""

    parameter: ClassVar[str]

    @property
    @abstractmethod
    def estimate(self) -> Array: ...

    @abstractmethod
    def simulate(self, truth: Array, rng: np.random.Generator) -> Array:
        """A new estimate for each true value."""


@dataclass(frozen=True)
class Binomial(Observed):
    events: float | Array
    n: float | Array
    parameter = "risk"
    support = UNIT

    @property
    def size(self) -> float | Array:
        return self.n

    @property
    def estimate(self) -> Array:
        return floats(self.events / self.n)

    def log_likelihood(self, x: Array) -> Array:
        return binomial.log_density(self.events, x, self.n)

    def landmarks(self) -> Array:
        return Beta(self.events + 1, self.n - self.events + 1).landmarks()

    def conjugate(self, prior: Distribution, power: Array) -> Conjugate | None:
        if not isinstance(prior, Beta):
            return None
        a, b = prior.a + power * self.events, prior.b + power * (self.n - self.events)
        gained = scipy.special.betaln(a, b) - scipy.special.betaln(prior.a, prior.b)
        return Beta(a, b), power * binomial.log_constant(self.events, self.n) + gained

    def jeffreys(self) -> Distribution:
        return Beta(0.5, 0.5)

    def simulate(self, truth: Array, rng: np.random.Generator) -> Array:
        return binomial.sample(rng, truth, self.n) / self.n


@dataclass(frozen=True)
class Poisson(Observed):
    events: float | Array
    exposure: float | Array
    parameter = "rate"
    support = POSITIVE

    @property
    def size(self) -> float | Array:
        return self.exposure

    @property
    def estimate(self) -> Array:
        return floats(self.events / self.exposure)

    def log_likelihood(self, x: Array) -> Array:
        return poisson.log_density(self.events, x, self.exposure)

    def landmarks(self) -> Array:
        return Gamma(self.events + 1, self.exposure).landmarks()

    def conjugate(self, prior: Distribution, power: Array) -> Conjugate | None:
        if not isinstance(prior, Gamma):
            return None
        shape, rate = prior.shape + power * self.events, prior.rate + power * self.exposure
        gained = (
            scipy.special.gammaln(shape)
            - scipy.special.xlogy(shape, rate)
            - scipy.special.gammaln(prior.shape)
            + scipy.special.xlogy(prior.shape, prior.rate)
        )
        return Gamma(shape, rate), power * poisson.log_constant(self.events, self.exposure) + gained

    def jeffreys(self) -> Distribution:
        return Gamma(0.5, 0)

    def simulate(self, truth: Array, rng: np.random.Generator) -> Array:
        return poisson.sample(rng, truth, self.exposure) / self.exposure


@dataclass(frozen=True)
class NormalEstimate(Observed):
    """An estimate whose standard error is taken as known. `support` is the range of the true value."""

    value: float | Array
    se: float | Array
    support: Support = LINE
    parameter = "mean"

    @property
    def estimate(self) -> Array:
        return floats(self.value)

    def around(self, centre: ArrayLike) -> Distribution:
        """The estimate's sampling distribution."""
        return Normal(centre, self.se)

    def log_likelihood(self, x: Array) -> Array:
        return self.around(self.value).log_pdf(x)

    def landmarks(self) -> Array:
        return self.around(self.value).landmarks()

    def conjugate(self, prior: Distribution, power: Array) -> Conjugate | None:
        variance = self.se**2 / power
        if np.isfinite(self.support).any():
            return None
        if isinstance(prior, Flat):
            return Normal(self.value, np.sqrt(variance)), floats(np.nan)
        if not isinstance(prior, Normal):
            return None
        prior_variance = prior.scale**2
        total = prior_variance + variance
        prior_weight, gap = variance / total, prior.location - self.value
        posterior = Normal(self.value + prior_weight * gap, np.sqrt(1 / (1 / prior_variance + 1 / variance)))
        constant = power * np.log(2 * np.pi * self.se**2)
        return posterior, 0.5 * (np.log(prior_weight) - gap**2 / total - constant)

    def simulate(self, truth: Array, rng: np.random.Generator) -> Array:
        return floats(truth + self.around(0).sample(truth.size, rng).reshape(truth.shape))


@dataclass(frozen=True)
class StudentEstimate(NormalEstimate):
    """An estimate whose error is `se` × T(df): a likelihood that gives way to a prior far from it."""

    df: float | Array = 4

    def around(self, centre: ArrayLike) -> Distribution:
        return StudentT(self.df, centre, self.se)

    def conjugate(self, prior: Distribution, power: Array) -> Conjugate | None:
        return None
