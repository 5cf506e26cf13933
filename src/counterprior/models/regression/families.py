"""How an outcome depends on the linear predictor η, in each family. Arrays are shaped (draw, row)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from counterprior import distributions
from counterprior.errors import InputError
from counterprior.likelihoods import binomial, gamma, negative_binomial, normal, poisson, student_t
from counterprior.models.base import Draws
from counterprior.models.general import Parameter, Quantity, columns
from counterprior.numerics.arrays import Array, clip, floats
from counterprior.numerics.special import expit, log_rising_factorial

GAP_PRIOR = distributions.LogNormal(0, 2)


@dataclass(frozen=True)
class Curve:
    """The log density of each row as a function of η: `constant` + `kernel(η)`."""

    constant: Array
    kernel: Callable[[Array], Array]
    exact_slopes: Callable[[Array], tuple[Array, Array]] | None = None

    def slopes(self, eta: Array) -> tuple[Array, Array]:
        """The first derivative, and minus the second or a positive stand-in for it."""
        if self.exact_slopes:
            return self.exact_slopes(eta)
        low, middle, high = (self.kernel(eta + step) for step in (-1e-3, 0, 1e-3))
        return (high - low) / 2e-3, np.maximum(2 * middle - low - high, 0) / 1e-6


@dataclass(frozen=True)
class _Latent:
    """The distribution of the hidden error behind a binary or ordered outcome."""

    log_sf: Callable[[Array], Array]
    cdf: Callable[[Array], Array]
    quantile: Callable[[Array], Array]
    variance: float


_LATENT = {
    "logit": _Latent(
        lambda x: -np.maximum(x, 0) - np.log1p(np.exp(-np.abs(x))),
        expit,
        lambda p: np.log(p / (1 - p)),
        np.pi**2 / 3,
    ),
    "probit": _Latent(lambda x: scipy.special.log_ndtr(-x), scipy.special.ndtr, scipy.special.ndtri, 1),
    "cloglog": _Latent(
        lambda x: -_exp(x), lambda x: -np.expm1(-_exp(x)), lambda p: np.log(-np.log1p(-p)), np.pi**2 / 6
    ),
}


def _exp(x: Array) -> Array:
    return floats(np.exp(clip(x, -np.inf, 300)))


class Family(ABC):
    """`outcome` names what the density is of: only fits that share it can be compared."""

    name: str
    link = "log"
    outcome = "continuous"
    gaussian = False  # whether the log density is quadratic in η

    @abstractmethod
    def curve(self, y: Array, n: Array, draws: Draws) -> Curve: ...

    @abstractmethod
    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def residual_variance(self, level: Array, draws: Draws) -> Array:
        """On the scale of η, for each draw, when η averages `level`."""

    @abstractmethod
    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        """Which outcomes are possible, and what they must be in words."""

    def mean(self, eta: Array, draws: Draws) -> Array:
        """Of one patient's outcome."""
        return _exp(eta)

    def nuisance(self, y: Array) -> list[Parameter]:
        return []

    def quantities(self) -> dict[str, Quantity]:
        return {}

    def level(self, y: Array, n: Array) -> float:
        """A guess at the intercept."""
        return float(np.log(y.mean() or 0.5 / len(y)))

    def unit(self, y: Array) -> float:
        """A sizeable change in η."""
        return 1.0

    def information(self, y: Array, n: Array, total: Callable[[Array], Array]) -> Array:
        """Roughly how many events each group's effect rests on, where `total` adds rows up by group."""
        return total(n)


class Normal(Family):
    name, link, gaussian = "normal", "identity", True

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        sigma = draws["sigma"][:, None]
        precision = sigma**-2.0
        return Curve(
            normal.log_density(0, 0, sigma),
            lambda eta: (y - eta) ** 2 * (-precision / 2),
            lambda eta: ((y - eta) * precision, np.broadcast_to(precision, eta.shape)),
        )

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return normal.sample(rng, eta, draws["sigma"][:, None])

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        return draws["sigma"] ** 2

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return np.isfinite(y), "a finite number"

    def mean(self, eta: Array, draws: Draws) -> Array:
        return eta

    def nuisance(self, y: Array) -> list[Parameter]:
        return [Parameter("sigma", 0, start=self.unit(y))]

    def level(self, y: Array, n: Array) -> float:
        return float(y.mean())

    def unit(self, y: Array) -> float:
        return float(y.std()) or 1.0


class StudentT(Normal):
    name, gaussian = "student_t", False

    def __init__(self, df: float = 4) -> None:
        if not df > 0:
            raise InputError(f"the df of student_t() must be above zero, but is {df:g}.")
        self.df = df

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        df, sigma = self.df, draws["sigma"][:, None]

        def slopes(eta: Array) -> tuple[Array, Array]:
            weights = (df + 1) / (df * sigma**2 + (y - eta) ** 2)
            return weights * (y - eta), weights

        return Curve(
            student_t.log_constant(df, sigma),
            lambda eta: -(df + 1) / 2 * np.log(1 + (y - eta) ** 2 / (df * sigma**2)),
            slopes,
        )

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return student_t.sample(rng, eta, self.df, draws["sigma"][:, None])

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        return floats(draws["sigma"] ** 2 * (self.df / (self.df - 2) if self.df > 2 else 1))


class LogNormal(Normal):
    """log y ~ Normal(η, sigma)."""

    name, link = "log_normal", "log"

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        of_logs = super().curve(np.log(y), n, draws)
        return Curve(of_logs.constant - np.log(y), of_logs.kernel, of_logs.exact_slopes)

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return _exp(super().sample(eta, n, draws, rng))

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return np.isfinite(y) & (y > 0), "above zero"

    def mean(self, eta: Array, draws: Draws) -> Array:
        return _exp(eta + draws["sigma"][:, None] ** 2 / 2)

    def level(self, y: Array, n: Array) -> float:
        return float(np.log(y).mean())

    def unit(self, y: Array) -> float:
        return super().unit(np.log(y))


class Gamma(Family):
    """The mean is exp(η), and `sigma` is the coefficient of variation."""

    name = "gamma"

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        shape, log_y = draws["sigma"][:, None] ** -2.0, np.log(y)

        def slopes(eta: Array) -> tuple[Array, Array]:
            scaled = shape * _exp(log_y - eta)
            return scaled - shape, scaled

        constant = shape * (np.log(shape) - 1) - scipy.special.gammaln(shape) - log_y
        return Curve(constant, lambda eta: shape * (1 + log_y - eta - _exp(log_y - eta)), slopes)

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return gamma.sample(rng, _exp(eta), draws["sigma"][:, None])

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        return floats(scipy.special.polygamma(1, draws["sigma"] ** -2.0))

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return np.isfinite(y) & (y > 0), "above zero"

    def nuisance(self, y: Array) -> list[Parameter]:
        return [Parameter("sigma", 0, start=float(np.log(y).std()) or 1.0)]


class Poisson(Family):
    name, outcome = "poisson", "count"

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        def slopes(eta: Array) -> tuple[Array, Array]:
            mean = _exp(eta)
            return y - mean, mean

        return Curve(poisson.log_constant(y, 1), lambda eta: y * eta - _exp(eta), slopes)

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return poisson.sample(rng, _exp(eta))

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        """The log-normal approximation of Nakagawa, Johnson and Schielzeth (2017)."""
        return floats(np.logaddexp(0, -level))

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return (y >= 0) & (y % 1 == 0), "a whole number, zero or more"

    def information(self, y: Array, n: Array, total: Callable[[Array], Array]) -> Array:
        return total(y)


class NegativeBinomial(Poisson):
    """The variance is μ + μ²/k."""

    name = "negative_binomial"

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        k, (counts, places) = draws["k"][:, None], np.unique(y, return_inverse=True)
        log_k = np.log(k)

        def slopes(eta: Array) -> tuple[Array, Array]:
            share = _LATENT["logit"].cdf(eta - log_k)
            return y - (y + k) * share, (y + k) * share * (1 - share)

        constant = log_rising_factorial(k, counts) - counts * log_k + poisson.log_constant(counts, 1)
        return Curve(
            constant[:, places], lambda eta: y * eta + (y + k) * _LATENT["logit"].log_sf(eta - log_k), slopes
        )

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return negative_binomial.sample(rng, _exp(eta), 1, draws["k"][:, None])

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        return floats(np.logaddexp(np.log1p(1 / draws["k"]), -level))

    def nuisance(self, y: Array) -> list[Parameter]:
        return [Parameter("k", 0, start=2)]

    def information(self, y: Array, n: Array, total: Callable[[Array], Array]) -> Array:
        return np.minimum(total(y), total(n))


class _Thresholded(Family):
    def __init__(self, link: str) -> None:
        if link not in _LATENT:
            raise InputError(f'{self.name}() has no link "{link}". Use {" or ".join(_LATENT)}.')
        self.link, self._latent = link, _LATENT[link]

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        return np.full(level.shape, self._latent.variance)


class Binomial(_Thresholded):
    name, outcome = "binomial", "count"

    def __init__(self, link: str = "logit") -> None:
        super().__init__(link)

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        log_sf, constant = self._latent.log_sf, binomial.log_constant(y, n) if n.max() > 1 else floats(0)
        if self.link != "logit":
            log_risk = binomial.cloglog_log_risk if self.link == "cloglog" else scipy.special.log_ndtr
            return Curve(constant, lambda eta: y * log_risk(eta) + (n - y) * log_sf(eta))

        def slopes(eta: Array) -> tuple[Array, Array]:
            risk = self._latent.cdf(eta)
            expected = n * risk
            return y - expected, expected * (1 - risk)

        return Curve(constant, lambda eta: binomial.logit_kernel(y, eta, n), slopes)

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return binomial.sample(rng, self.mean(eta, draws), n)

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return (y >= 0) & (y <= n) & (y % 1 == 0), "a whole number from zero to the number of trials"

    def mean(self, eta: Array, draws: Draws) -> Array:
        return self._latent.cdf(eta)

    def level(self, y: Array, n: Array) -> float:
        return float(self._latent.quantile((y.sum() + 0.5) / (n.sum() + 1)))

    def information(self, y: Array, n: Array, total: Callable[[Array], Array]) -> Array:
        return np.minimum(total(y), total(n - y))


class Ordinal(_Thresholded):
    """P(category ≤ j) = F(cutpoints[j] − η), with no intercept. The mean outcome is that of the `scores`.

    There is a score for each category, in order, empty ones too. The parameters are `cutpoints`, their mean, which
    stands in for an intercept; and `gap[j]`, from each to the next, whose prior is `GAP_PRIOR` unless one is stated.
    So reversing the scale only changes signs. `cutpoints[1]`, … are quantities.
    """

    name, outcome = "ordinal", "ordinal"

    def __init__(self, scores: Sequence[float], link: str = "logit") -> None:
        super().__init__(link)
        if len(scores) < 2:
            raise InputError("ordinal() needs at least two categories.")
        self.scores = floats(scores)
        self.cutpoints = [f"cutpoints[{j}]" for j in range(1, len(scores))]
        self._gaps = [f"gap[{j}]" for j in range(1, len(scores) - 1)]

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        edges = np.pad(columns(draws, self.cutpoints), [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        lower, upper, log_sf = edges[:, y.astype(int)], edges[:, y.astype(int) + 1], self._latent.log_sf

        def kernel(eta: Array) -> Array:
            above = log_sf(lower - eta)
            return floats(above + np.log(np.maximum(-np.expm1(log_sf(upper - eta) - above), 1e-300)))

        return Curve(floats(0), kernel)

    def at_most(self, eta: Array, draws: Draws) -> Array:
        """The probability of each category but the last, or a lower one: (category, draw, row)."""
        return np.stack([self._latent.cdf(draws[name][:, None] - eta) for name in self.cutpoints])

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return floats((rng.random(eta.shape) > self.at_most(eta, draws)).sum(axis=0))

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return np.isin(y, np.arange(len(self.scores))), "one of the categories"

    def mean(self, eta: Array, draws: Draws) -> Array:
        return floats(self.scores[-1] - np.tensordot(np.diff(self.scores), self.at_most(eta, draws), 1))

    def nuisance(self, y: Array) -> list[Parameter]:
        below = np.cumsum(np.bincount(y.astype(int), minlength=len(self.scores)) + 0.5)
        starts = self._latent.quantile(below[:-1] / below[-1])
        gaps = zip(self._gaps, np.diff(starts), strict=True)
        # An empty end category throws the mean far out, so it is sampled by way of the best known cutpoint.
        anchor = int(np.argmin(np.abs(below[:-1] / below[-1] - 0.5)))

        def mean_from_anchor(draws: Draws) -> Array:
            return floats(-self._centred(draws)[:, anchor])

        return [
            *(Parameter(name, 0, start=start, default=GAP_PRIOR) for name, start in gaps),
            Parameter("cutpoints", start=starts[anchor], origin=mean_from_anchor if self._gaps else None),
        ]

    def _centred(self, draws: Draws) -> Array:
        rising = np.cumsum(np.pad(columns(draws, self._gaps), [(0, 0), (1, 0)]), axis=1)
        return floats(rising - rising.mean(axis=1, keepdims=True))

    def quantities(self) -> dict[str, Quantity]:
        def cutpoints(draws: Draws) -> Array:
            return floats(self._centred(draws) + draws["cutpoints"][:, None])

        def cutpoint(place: int, draws: Draws) -> Array:
            return draws["_cutpoints"][:, place]

        return {"_cutpoints": cutpoints} | {
            name: partial(cutpoint, j) for j, name in enumerate(self.cutpoints)
        }

    def information(self, y: Array, n: Array, total: Callable[[Array], Array]) -> Array:
        return np.minimum(total(n * (y > 0)), total(n * (y < len(self.cutpoints))))
