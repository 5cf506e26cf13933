"""Joint priors on regression coefficients, and the prior on R² that they imply."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from counterprior.distributions import Distribution, Normal
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats

# The SD of the logistic distribution, which plays the residual's part in a logistic model.
LOGISTIC_SD = np.pi / np.sqrt(3)
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Predictors:
    """`rows` are centred predictors. Without them, there are `predictors` uncorrelated standardised ones."""

    predictors: int
    observations: int
    rows: Array | None = None
    standardised: bool = True

    @property
    def variances(self) -> Array:
        return np.ones(self.predictors) if self.rows is None else floats(self.rows.var(axis=0))

    def explained_variance(self, coefficients: Array) -> Array:
        """The variance of the linear predictor over patients, for each row of coefficients."""
        if self.rows is None:
            return floats((coefficients**2).sum(axis=1))
        return floats(
            ((coefficients @ (self.rows.T @ self.rows / len(self.rows))) * coefficients).sum(axis=1)
        )

    def patients(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((n, self.predictors)) if self.rows is None else rng.choice(self.rows, n)


# Given a residual SD for each draw: the coefficients, and their mean squares given any shared or local scales.
JointPrior = Callable[[Predictors, Array, np.random.Generator], tuple[Array, Array]]


def independent(prior: Distribution) -> JointPrior:
    """The same prior on each coefficient."""
    if not prior.proper:
        raise InputError("an improper prior on the coefficients puts all its weight on R² = 1.")

    def draw(design: Predictors, sigma: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        coefficients = prior.sample(len(sigma) * design.predictors, rng).reshape(len(sigma), -1)
        return coefficients, np.full(coefficients.shape, np.nan_to_num(prior.mean) ** 2 + prior.sd**2)

    return draw


def scaled_normal(r2: float = 0.5) -> JointPrior:
    """Normal(0, σ √(r2 / (1 − r2) / p)) on each of p standardised coefficients, so that together they explain `r2`."""
    _require_share("r2 of scaled_normal()", r2)

    def draw(design: Predictors, sigma: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        return _normal(sigma[:, None] ** 2 * r2 / (1 - r2) / design.predictors / design.variances, rng)

    return draw


def horseshoe(expected: float = 3, slab_scale: float = 2, slab_df: float = 4) -> JointPrior:
    """The regularised horseshoe, which expects `expected` real effects.

    β_j ~ Normal(0, 1 / (1/(τ λ_j)² + 1/c²)), with λ_j ~ HalfCauchy(1), τ ~ HalfCauchy(p₀/(p − p₀) × σ/√n) and
    c² ~ InverseGamma(ν/2, ν s²/2).
    """
    if min(expected, slab_scale, slab_df) <= 0:
        raise InputError("the arguments of horseshoe() must be above zero.")

    def draw(design: Predictors, sigma: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        n, p = len(sigma), design.predictors
        if expected >= p:
            raise InputError(
                f"horseshoe() expects {expected:g} real effects, which must be fewer than the {p} predictors."
            )
        shared = expected / (p - expected) * sigma / np.sqrt(design.observations) * rng.standard_cauchy(n)
        slab = slab_df * slab_scale**2 / rng.chisquare(slab_df, n)
        free = (shared[:, None] * rng.standard_cauchy((n, p))) ** 2
        return _normal(free * slab[:, None] / (free + slab[:, None]) / design.variances, rng)

    return draw


def r2d2(mean: float = 1 / 3, precision: float = 3, concentration: float = 0.5) -> JointPrior:
    """R² ~ Beta(mean × precision, (1 − mean) × precision), shared among the predictors by a Dirichlet."""
    _require_share("mean of r2d2()", mean)
    if min(precision, concentration) <= 0:
        raise InputError("the precision and the concentration of r2d2() must be above zero.")

    def draw(design: Predictors, sigma: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        r2 = np.minimum(rng.beta(mean * precision, (1 - mean) * precision, len(sigma)), 1 - 1e-15)
        shares = rng.dirichlet(np.full(design.predictors, concentration), len(sigma))
        return _normal((sigma**2 * r2 / (1 - r2))[:, None] * shares / design.variances, rng)

    return draw


JOINT_PRIORS: dict[str, Callable[..., JointPrior]] = {
    "scaled_normal": scaled_normal,
    "horseshoe": horseshoe,
    "r2d2": r2d2,
}


@dataclass(frozen=True)
class Implied:
    """Draws. `expected` is the share of variance given the prior's scales; `realised`, given the coefficients."""

    expected: Array
    realised: Array
    linear_predictor: Array

    def risks(self, intercept: Array) -> Array:
        """A logistic model's predicted probability for a random patient."""
        return floats(expit(intercept + self.linear_predictor))


def implied_r2(prior: JointPrior, design: Predictors, sigma: Array, rng: np.random.Generator) -> Implied:
    """R² = v / (v + σ²), where v is the variance of the linear predictor; one draw for each residual SD."""
    pieces = []
    for chunk in np.array_split(sigma, 1 + len(sigma) * design.predictors // _VALUES_AT_ONCE):
        coefficients, mean_squares = prior(design, chunk, rng)
        explained = np.stack([mean_squares @ design.variances, design.explained_variance(coefficients)])
        with np.errstate(divide="ignore"):
            shares = 1 / (1 + chunk**2 / explained)
        pieces.append([*shares, (design.patients(len(chunk), rng) * coefficients).sum(axis=1)])
    return Implied(*np.concatenate(pieces, axis=1))


def scale_for_r2(r2: float, design: Predictors, sigma: Array, rng: np.random.Generator) -> float:
    """The SD of independent zero-mean normal coefficients at which the median realised R² is `r2`."""
    _require_share("the wanted R²", r2)
    unit = np.median(implied_r2(independent(Normal(0, np.median(sigma))), design, sigma, rng).realised)
    return float(np.median(sigma) * np.sqrt(r2 / (1 - r2) * (1 - unit) / unit))


def _normal(variances: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    return np.sqrt(variances) * rng.standard_normal(variances.shape), variances


def _require_share(what: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{what} must lie between 0 and 1, but is {value:g}.")
