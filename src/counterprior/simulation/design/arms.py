"""A planned arm: its possible results, their chances, and the posterior after each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import digamma

from counterprior.distributions import Beta, Distribution, Gamma, Normal
from counterprior.distributions.links import IDENTITY, LOGIT, Link
from counterprior.distributions.parts import Conjugate, parts_of
from counterprior.inference.conjugate import update
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.models.predictive import predictive_counts, predictive_estimate
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.quadrature import normal_scores

# True values, or a design prior to average over.
Truth = Array | Distribution
_TAIL = 1e-10


@dataclass(frozen=True)
class Criterion:
    """P(quantity > threshold) > certainty, or with < unless `above`.

    The quantity is link(θ) for one arm, and link(treatment) − link(control) for two.
    """

    threshold: float
    certainty: float
    above: bool = True
    link: Link = IDENTITY

    @property
    def crossing(self) -> float:
        """The value of P(quantity > threshold) at which the verdict changes."""
        return self.certainty if self.above else 1 - self.certainty


@dataclass(frozen=True)
class Arm(ABC):
    """`prior` is the analysis prior: of the conjugate `family`, a mixture of it, or its improper limit."""

    prior: Distribution
    family: ClassVar[Conjugate]

    @abstractmethod
    def observing(self, results: Array) -> Observed: ...

    @abstractmethod
    def standard_error(self, truth: Array) -> Array: ...

    @abstractmethod
    def results(self, truth: Array) -> tuple[Array, Array]:
        """Possible results and their chances, which broadcast to (true value, result)."""

    @abstractmethod
    def chance_between(self, truth: Truth, lowest: Array, highest: Array) -> Array:
        """The chance of a result in each closed interval, shaped (true value, interval)."""

    @abstractmethod
    def density(self, truth: Truth, results: Array) -> Array:
        """The density of each result, shaped (true value, result). Counts must run from zero."""

    @abstractmethod
    def resized(self, size: float, planned: float) -> Self:
        """The arm with `size` patients, events or units of exposure, in place of the `planned` that it has."""

    def estimate(self, results: Array, link: Link) -> Array:
        """The posterior mean of link(θ) after each result."""
        return _linked_mean(self.posterior(results), self.family, link)

    def posterior(self, results: Array) -> Distribution:
        return update(self.prior, self.observing(results)).posterior

    def estimate_moments(self, truth: Array, link: Link) -> tuple[Array, Array]:
        """The bias and the sampling variance of the posterior mean of link(θ)."""
        results, chances = self.results(truth)
        errors = self.estimate(results, link) - link(truth)[:, None]
        bias = np.sum(chances * errors, axis=1)
        return bias, np.sum(chances * (errors - bias[:, None]) ** 2, axis=1)


@dataclass(frozen=True)
class CountedArm(Arm):
    """An arm whose result is a number of events, in `size` patients or units of exposure."""

    size: float

    @abstractmethod
    def observing(self, results: Array) -> Binomial | Poisson: ...

    @abstractmethod
    def most(self, truth: Truth) -> int:
        """The largest count that has to be considered."""

    def resized(self, size: float, planned: float) -> Self:
        return replace(self, size=size)

    def chances(self, truth: Truth, most: int) -> Array:
        """Of 0 to `most` events, shaped (true value, count); one row for a design prior."""
        if isinstance(truth, Distribution):
            return predictive_counts(truth, self.observing(floats(0)), most)[None]
        return floats(np.exp(self.observing(np.arange(most + 1.0)).log_likelihood(truth[:, None])))

    def results(self, truth: Array) -> tuple[Array, Array]:
        most = self.most(truth)
        return np.arange(most + 1.0), self.chances(truth, most)

    def chance_between(self, truth: Truth, lowest: Array, highest: Array) -> Array:
        most = self.most(truth)
        below = np.pad(np.cumsum(self.chances(truth, most), axis=1), ((0, 0), (1, 0)))
        first, past = (np.clip(end, 0, most + 1).astype(int) for end in (lowest, highest + 1))
        return floats(below[:, past] - below[:, first])

    def density(self, truth: Truth, results: Array) -> Array:
        return self.chances(truth, len(results) - 1)


class BinaryArm(CountedArm):
    family = Beta

    def observing(self, results: Array) -> Binomial:
        return Binomial(results, self.size)

    def standard_error(self, truth: Array) -> Array:
        return floats(np.sqrt(truth * (1 - truth) / self.size))

    def most(self, truth: Truth) -> int:
        return int(self.size)


class RateArm(CountedArm):
    family = Gamma

    def observing(self, results: Array) -> Poisson:
        return Poisson(results, self.size)

    def standard_error(self, truth: Array) -> Array:
        return floats(np.sqrt(truth / self.size))

    def most(self, truth: Truth) -> int:
        if isinstance(truth, Distribution):
            return len(predictive_counts(truth, self.observing(floats(0)))) - 1
        expected = float(truth.max()) * self.size
        return int(expected + 7 * np.sqrt(expected) + 15)


@dataclass(frozen=True)
class NormalArm(Arm):
    """An arm whose result is a mean, or an estimate of an effect, with a known standard error."""

    se: float
    family = Normal

    def observing(self, results: Array) -> NormalEstimate:
        return NormalEstimate(results, self.se)

    def standard_error(self, truth: Array) -> Array:
        return np.full_like(truth, self.se)

    def resized(self, size: float, planned: float) -> Self:
        return replace(self, se=self.se * (planned / size) ** 0.5)

    def span(self, truths: Sequence[Truth]) -> tuple[float, float]:
        """The lowest and highest results that have to be considered."""
        ends = np.concatenate(
            [self.sampling(truth).quantiles([_TAIL, 1 - _TAIL]).ravel() for truth in truths]
        )
        return float(ends.min()), float(ends.max())

    def sampling(self, truth: Truth) -> Distribution:
        """The distribution of the result, shaped (true value, 1) unless under a design prior."""
        if isinstance(truth, Distribution):
            return predictive_estimate(truth, self.observing(floats(0)))
        return Normal(truth[:, None], self.se)

    def results(self, truth: Array) -> tuple[Array, Array]:
        scores, weights = normal_scores(161)
        return truth[:, None] + self.se * scores, weights

    def chance_between(self, truth: Truth, lowest: Array, highest: Array) -> Array:
        result = self.sampling(truth)
        return np.atleast_2d(result.cdf(highest) - result.cdf(lowest))

    def density(self, truth: Truth, results: Array) -> Array:
        return self.sampling(truth).pdf(results)


def _linked_mean(posterior: Distribution, family: Conjugate, link: Link) -> Array:
    if link is IDENTITY:
        return posterior.mean
    parts = parts_of(posterior, family)
    if family is Gamma:
        log_rest = np.log(parts.second)
    else:
        log_rest = digamma(parts.second if link is LOGIT else parts.first + parts.second)
    return floats(np.sum(parts.weights * (digamma(parts.first) - log_rest), axis=0))
