"""Likelihoods for skewed outcomes of zero or more, such as costs and stays. θ is the arm's mean, zeros included."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, log_expit

from counterprior.errors import InputError
from counterprior.likelihoods import gamma, log_normal
from counterprior.models.arms.likelihoods import ExactLikelihood, Surface
from counterprior.models.arms.observations import Observations, Rows
from counterprior.numerics.arrays import Array, floats, log_sum_exp

FEWEST_POSITIVE = 3
_STEP = 0.125
_STRETCH = np.arange(-5, 5 + _STEP, _STEP)
_LOG_SPREAD_SD = 1.5  # of the prior on log spread, about zero
_MOST_SHARES = 400


@dataclass(frozen=True)
class _Positives:
    """The sufficient statistics of an arm's values above zero."""

    count: int
    mean: float
    log_mean: float
    log_variance: float

    @classmethod
    def of(cls, rows: Rows) -> "_Positives":
        values = rows.y[rows.y > 0]
        return cls(values.size, values.mean(), np.log(values).mean(), np.log(values).var())


@dataclass(frozen=True)
class SkewedLikelihood(ExactLikelihood):
    """Each arm has its own spread, with log spread ~ Normal(0, 1.5), which is integrated out.

    If the trial has zeros, so is each arm's share π of values above zero, with π ~ Beta(½, ½). Those values
    then have mean θ/π.
    """

    outcomes = ("continuous",)
    positive = True

    @abstractmethod
    def _spread(self, values: _Positives) -> float:
        """An estimate of the spread."""

    @abstractmethod
    def _log_density(self, values: _Positives, log_mean: Array, spread: Array) -> Array:
        """The log-likelihood of values whose true mean has this log."""

    @abstractmethod
    def _draw(self, spread: Array, rng: np.random.Generator) -> Array:
        """Values with a mean of one."""

    def require_suitable(self, data: Observations) -> None:
        if np.any(data.rows.size != 1):
            raise InputError("this needs a row for each patient, but found means. Use separate_sds().")
        if data.rows.y.min() < 0:
            raise InputError(
                "this is for outcomes of zero or more, but some are negative. Use separate_sds()."
            )
        for arm, rows in zip(data.arms, data.by_arm, strict=True):
            if len(rows) and np.unique(rows.y[rows.y > 0]).size < FEWEST_POSITIVE:
                raise InputError(
                    f'arm "{arm}" has fewer than {FEWEST_POSITIVE} different values above zero, so nothing shows '
                    "their shape. Use separate_sds()."
                )

    def surface(self, data: Observations, rows: Rows) -> Surface:
        values = _Positives.of(rows)
        estimate, se = self._spread(values), 1 / math.sqrt(2 * values.count)
        log_spread = math.log(estimate) + se * np.sinh(_STRETCH)
        log_weights = np.log(_STEP * se * np.cosh(_STRETCH) / (_LOG_SPREAD_SD * math.sqrt(2 * math.pi)))
        log_weights -= (log_spread / _LOG_SPREAD_SD) ** 2 / 2
        kept = np.abs(log_spread - math.log(estimate)) < 8
        spread, log_weights = np.exp(log_spread[kept])[:, None], log_weights[kept, None]
        shares = _shares(values.count, len(rows) - values.count, estimate) if data.has_zeros else [(0.0, 0.0)]

        def log_likelihood(theta: Array, _: Array) -> Array:
            log_theta = np.log(theta)
            given_share = [
                log_weight
                + log_sum_exp(log_weights + self._log_density(values, log_theta - log_share, spread))
                for log_share, log_weight in shares
            ]
            return log_sum_exp(floats(given_share))[None]

        return log_likelihood

    def centre_and_variance(self, data: Observations, theta: Array, nuisance: Array) -> tuple[Array, Array]:
        return theta, data.sds[data.rows.arm] ** 2

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        """Each arm's spread and share of zeros are drawn from about their own posteriors."""
        drawn, column = np.empty(theta.shape), (*theta.shape[:-1], 1)
        for arm in np.unique(data.rows.arm):
            rows = data.by_arm[arm]
            values, shape = _Positives.of(rows), (*theta.shape[:-1], len(rows))
            spread = self._spread(values) * np.sqrt(values.count / rng.chisquare(values.count, column))
            relative = self._draw(np.broadcast_to(spread, shape), rng)
            if data.has_zeros:
                share = rng.beta(values.count + 0.5, len(rows) - values.count + 0.5, column)
                relative *= (rng.random(shape) < share) / share
            drawn[..., data.rows.arm == arm] = relative
        return floats(theta * drawn)


@dataclass(frozen=True)
class GammaLikelihood(SkewedLikelihood):
    """A gamma distribution, whose spread is its coefficient of variation."""

    def _spread(self, values: _Positives) -> float:
        gap = max(math.log(values.mean) - values.log_mean, 1e-14)
        shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # within 1.5% of the MLE
        return 1 / math.sqrt(shape)

    def _log_density(self, values: _Positives, log_mean: Array, spread: Array) -> Array:
        return values.count * gamma.log_link_density(values.mean, values.log_mean, log_mean, spread)

    def _draw(self, spread: Array, rng: np.random.Generator) -> Array:
        return gamma.sample(rng, 1, spread)


@dataclass(frozen=True)
class LogNormalLikelihood(SkewedLikelihood):
    """log y ~ Normal(log mean − s²/2, s), where s is the spread."""

    def implied_mean(self, rows: Rows) -> float:
        """The maximum-likelihood estimate of θ, which leaves the sample's mean if the logs are not normal."""
        values = _Positives.of(rows)
        return values.count / len(rows) * math.exp(min(values.log_mean + values.log_variance / 2, 700))

    def _spread(self, values: _Positives) -> float:
        return math.sqrt(values.log_variance)

    def _log_density(self, values: _Positives, log_mean: Array, spread: Array) -> Array:
        at_centre = log_normal.log_link_density(values.log_mean, log_mean, spread)
        return floats(values.count * (at_centre - values.log_variance / (2 * spread**2)))

    def _draw(self, spread: Array, rng: np.random.Generator) -> Array:
        return log_normal.sample(rng, 1, spread)


def _shares(positives: int, zeros: int, spread: float) -> list[tuple[float, float]]:
    """Log π at each node of a rule on its logit, and the log of its weight times prior and likelihood.

    The nodes are closer than the error of the positive values' mean, or their sum would have ripples.
    """
    a, b = positives + 0.5, zeros + 0.5
    se = math.sqrt(1 / a + 1 / b)
    start, stop = math.log(a / b) - 7 * se - 8 / a, math.log(a / b) + 7 * se + 8 / b
    step = min(0.5 * se, 0.5, 0.4 * spread / math.sqrt(a) / (b / (a + b)))
    logits, step = np.linspace(start, stop, min(math.ceil((stop - start) / step), _MOST_SHARES), retstep=True)
    weights = a * log_expit(logits) + b * log_expit(-logits) + math.log(step) - betaln(0.5, 0.5)
    return list(zip(log_expit(logits).tolist(), weights.tolist(), strict=True))
