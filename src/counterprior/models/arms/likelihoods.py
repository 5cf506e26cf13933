"""Likelihoods for the arms of a trial. θ is an arm's mean, risk or rate under every one of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from counterprior.errors import InputError
from counterprior.likelihoods import beta_binomial, binomial, negative_binomial, normal, poisson, student_t
from counterprior.models.arms.observations import Observations, Outcome, Rows
from counterprior.models.arms.sums import condense, rising_factorials, sum_log1p
from counterprior.numerics.arrays import Array, floats

# One arm's log-likelihood, as a table with a row for each nuisance value and a column for each θ.
Surface = Callable[[Array, Array], Array]

_BINS_PER_SCALE = 12


@dataclass(frozen=True)
class ArmLikelihood(ABC):
    """`nuisance` names the shared parameter, if any. An approximation is not `exact`: it has no marginal."""

    outcomes: ClassVar[tuple[Outcome, ...]]
    exact: ClassVar[bool] = True
    positive: ClassVar[bool] = False  # whether a mean must be above zero
    separable: ClassVar[bool] = True  # whether an arm's likelihood is free of the other arms' rows

    def nuisance(self, outcome: Outcome) -> str | None:
        return None

    def require_suitable(self, data: Observations) -> None:  # noqa: B027
        """Refuse data of the right outcome that this likelihood still cannot describe."""

    @abstractmethod
    def surface(self, data: Observations, rows: Rows) -> Surface:
        """The log-likelihood of one arm's `rows`, with all its constants."""

    def centre_and_variance(self, data: Observations, theta: Array, nuisance: Array) -> tuple[Array, Array]:
        """Of each modelled row's `y`, given the θ of its arm, with no variation between clusters."""
        size = data.modelled.size
        if data.outcome == "continuous":
            return theta, nuisance**2 / size
        return size * theta, size * theta * (1 - theta if data.outcome == "binary" else 1)

    def score(self, data: Observations, theta: Array, nuisance: Array) -> Array:
        """How hard each row pulls its arm's θ: the quasi-score (y − μ)/variance × dμ/dθ."""
        centre, variance = self.centre_and_variance(data, theta, nuisance)
        return floats(
            (data.modelled.y - centre)
            / variance
            * (1 if data.outcome == "continuous" else data.modelled.size)
        )


@dataclass(frozen=True)
class ExactLikelihood(ArmLikelihood):
    """A likelihood that says how data arise, so that they can be simulated."""

    @abstractmethod
    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        """A new `y` for each entry of `theta`, whose last axis is the modelled rows."""


@dataclass(frozen=True)
class NormalLikelihood(ExactLikelihood):
    """y ~ Normal(θ, σ)."""

    outcomes = ("continuous",)

    def nuisance(self, outcome: Outcome) -> str:
        return "sigma"

    def surface(self, data: Observations, rows: Rows) -> Surface:
        return _independent_surface(data.outcome, rows)

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        return normal.sample(rng, theta, nuisance / np.sqrt(data.modelled.size))


@dataclass(frozen=True)
class StudentTLikelihood(ExactLikelihood):
    """y = θ + σ T(df). σ is a scale, and smaller than the standard deviation."""

    df: float = 4.0
    outcomes = ("continuous",)

    def __post_init__(self) -> None:
        if not 1 <= self.df < math.inf:
            raise InputError(f"student_t needs df of at least 1, but found {self.df:g}. 4 is usual.")

    def nuisance(self, outcome: Outcome) -> str:
        return "sigma"

    def require_suitable(self, data: Observations) -> None:
        if np.any(data.rows.size != 1):
            raise InputError("student_t needs a row for each patient, but found means. Use normal().")
        # With θ at a value that m patients share, the likelihood goes as σ^(df (n − m) − (m − 1)) near σ = 0.
        ties = [np.unique(rows.y, return_counts=True)[1].max() for rows in data.by_arm if len(rows)]
        if self.df * (len(data.rows) - sum(ties)) < sum(ties) - len(ties):
            raise InputError(
                f"{sum(ties)} of the {len(data.rows)} outcomes equal the commonest value in their arm, so a "
                f"Student-t with df={self.df:g} collapses on to those values. Raise df, or use normal()."
            )

    def surface(self, data: Observations, rows: Rows) -> Surface:
        width = data.typical_deviation / _BINS_PER_SCALE
        values, weights = condense(rows.y, rows.size, width)

        def log_likelihood(theta: Array, sigma: Array) -> Array:
            kernel = sum_log1p(1 / (self.df * sigma**2), lambda i: (theta[:, None] - values[i]) ** 2, weights)
            return floats(
                len(rows) * student_t.log_constant(self.df, sigma)[:, None] - (self.df + 1) / 2 * kernel
            )

        return log_likelihood

    def score(self, data: Observations, theta: Array, nuisance: Array) -> Array:
        gap = data.modelled.y - theta
        return floats((self.df + 1) * gap / (self.df * nuisance**2 + gap**2))

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        return student_t.sample(rng, theta, self.df, nuisance)


@dataclass(frozen=True)
class BinomialLikelihood(ExactLikelihood):
    """events ~ Binomial(n, θ)."""

    outcomes = ("binary",)

    def surface(self, data: Observations, rows: Rows) -> Surface:
        return _independent_surface(data.outcome, rows)

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        return binomial.sample(rng, theta, data.modelled.size)


@dataclass(frozen=True)
class BetaBinomialLikelihood(ExactLikelihood):
    """events ~ BetaBinomial(n, θs, (1 − θ)s) in each cluster; s = 1/ρ − 1, and ρ is their correlation."""

    outcomes = ("binary",)

    def nuisance(self, outcome: Outcome) -> str:
        return "rho"

    def require_suitable(self, data: Observations) -> None:
        require_clusters(data, "beta_binomial")

    def surface(self, data: Observations, rows: Rows) -> Surface:
        events, others, patients = (rising_factorials(n) for n in (rows.y, rows.size - rows.y, rows.size))
        constant = rows.log_constant.sum()

        def log_likelihood(theta: Array, rho: Array) -> Array:
            s = beta_binomial.concentration(rho)[:, None]
            return floats(constant + events(s * theta) + others(s * (1 - theta)) - patients(s))

        return log_likelihood

    def centre_and_variance(self, data: Observations, theta: Array, nuisance: Array) -> tuple[Array, Array]:
        centre, variance = super().centre_and_variance(data, theta, nuisance)
        return centre, variance * (1 + (data.modelled.size - 1) * nuisance)

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        return beta_binomial.sample(rng, theta, data.modelled.size, nuisance)


@dataclass(frozen=True)
class PoissonLikelihood(ExactLikelihood):
    """events ~ Poisson(θ × exposure)."""

    outcomes = ("count",)

    def surface(self, data: Observations, rows: Rows) -> Surface:
        return _independent_surface(data.outcome, rows)

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        return poisson.sample(rng, theta, data.modelled.size)


@dataclass(frozen=True)
class NegativeBinomialLikelihood(PoissonLikelihood):
    """Events have mean μ = θ × exposure and variance μ + μ²/k."""

    def nuisance(self, outcome: Outcome) -> str:
        return "k"

    def surface(self, data: Observations, rows: Rows) -> Surface:
        rising, events, constant = rising_factorials(rows.y), rows.y.sum(), rows.log_constant.sum()
        by_event, by_row = (
            condense(np.log(rows.size), weights, 1 / _BINS_PER_SCALE)
            for weights in (rows.y, np.ones(len(rows)))
        )

        def log_likelihood(theta: Array, k: Array) -> Array:
            def kernel(log_exposure: Array, weights: Array) -> Array:
                return sum_log1p(1 / k, lambda i: theta[:, None] * np.exp(log_exposure[i]), weights)

            free_of_theta = constant + rising(k) - events * np.log(k)
            return floats(
                free_of_theta[:, None]
                + xlogy(events, theta)
                - kernel(*by_event)
                - k[:, None] * kernel(*by_row)
            )

        return log_likelihood

    def centre_and_variance(self, data: Observations, theta: Array, nuisance: Array) -> tuple[Array, Array]:
        centre, variance = super().centre_and_variance(data, theta, nuisance)
        return centre, variance * (1 + centre / nuisance)

    def sample(self, data: Observations, theta: Array, nuisance: Array, rng: np.random.Generator) -> Array:
        return negative_binomial.sample(rng, theta, data.modelled.size, nuisance)


@dataclass(frozen=True)
class DesignEffectLikelihood(ArmLikelihood):
    """An approximation: an arm's information is divided by 1 + (m − 1)ρ, where m is its mean cluster size."""

    rho: float
    outcomes = ("continuous", "binary", "count")
    exact = False

    def __post_init__(self) -> None:
        if not 0 <= self.rho <= 1:
            raise InputError(f"design_effect needs a correlation rho from 0 to 1, but found {self.rho:g}.")

    def nuisance(self, outcome: Outcome) -> str | None:
        return "sigma" if outcome == "continuous" else None

    def require_suitable(self, data: Observations) -> None:
        require_clusters(data, "design_effect")

    def design_effect(self, rows: Rows) -> float:
        return 1 + (rows.cluster_size - 1) * self.rho

    def surface(self, data: Observations, rows: Rows) -> Surface:
        return _independent_surface(data.outcome, rows, self.design_effect(rows))


@dataclass(frozen=True)
class LargeSampleLikelihood(ArmLikelihood):
    """An approximation for events: an arm's observed risk or rate is normal about θ, with its usual SE."""

    outcomes = ("binary", "count")
    exact = False

    def require_suitable(self, data: Observations) -> None:
        for arm, average in zip(data.arms, data.averages, strict=True):
            if average == 0 or (average == 1 and data.outcome == "binary"):
                exact = "binomial()" if data.outcome == "binary" else "poisson()"
                found = "no events" if average == 0 else "an event in every patient"
                raise InputError(
                    f'arm "{arm}" has {found}, so normal() gives it no standard error. Use {exact}.'
                )

    def surface(self, data: Observations, rows: Rows) -> Surface:
        average = rows.y.sum() / rows.size.sum()
        variance = average * (1 - average if data.outcome == "binary" else 1) / rows.size.sum()
        return lambda theta, _: -((theta[None] - average) ** 2) / (2 * variance)


def _independent_surface(outcome: Outcome, rows: Rows, design_effect: float = 1.0) -> Surface:
    """The normal, binomial or Poisson log-likelihood, from the arm's totals."""
    size, constant = rows.size.sum(), rows.log_constant.sum()
    if outcome == "continuous":
        mean = rows.size @ rows.y / size
        squares = rows.squares.sum() + rows.size @ (rows.y - mean) ** 2
        return lambda theta, sigma: normal.log_density_of_squares(
            squares + size / design_effect * (theta - mean) ** 2, sigma[:, None] ** 2, size
        )
    events, log_kernel = rows.y.sum(), binomial.log_kernel if outcome == "binary" else poisson.log_kernel
    return lambda theta, _: constant + log_kernel(events, theta, size)[None] / design_effect


def require_clusters(data: Observations, name: str) -> None:
    if np.unique(data.rows.unit).size == data.rows.patients.sum():
        raise InputError(
            f"{name} describes patients in clusters, but every row is one patient and no two share a cluster. "
            'Add a "cluster" column, or give a row for each cluster with its "n".'
        )
