"""Fit a family to an expert's judgements, by least squares on the probability scale."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from counterprior.distributions import Beta, Distribution, Gamma, LogNormal, Normal, StudentT, affine
from counterprior.distributions.family import Family
from counterprior.errors import InputError, suggestion
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.least_squares import by_differences, least_squares

FAMILIES = ("normal", "student_t", "gamma", "log_normal", "beta")
BEST = "best"
_DF = 3
_SPELLINGS = {"t": "student_t", "lognormal": "log_normal"}


@dataclass(frozen=True)
class Judgements:
    """P(X ≤ values[i]) = probabilities[i], for a quantity between `lower` and `upper`."""

    probabilities: Array
    values: Array
    lower: float = -np.inf
    upper: float = np.inf

    @classmethod
    def from_quantiles(
        cls, quantiles: Mapping[float, float], lower: float = -np.inf, upper: float = np.inf
    ) -> Self:
        if len(quantiles) < 2:
            raise InputError("at least two judgements are needed, as in {0.05: 10, 0.95: 40}.")
        pairs = sorted(quantiles.items())
        for probability, value in pairs:
            if not 0 < probability < 1:
                raise InputError(
                    f"a judgement has the probability {probability:g}. Give {{probability: value}}, with 5% as 0.05; "
                    "a value that cannot be passed is a bound, given as lower or upper."
                )
            if not lower < value < upper:
                raise InputError(
                    f"the judgement that P(X ≤ {value:g}) = {probability:g} "
                    f"lies on or past a bound ({lower:g} to {upper:g}), "
                    "where that probability can only be 0 or 1. Move the bound or the judgement."
                )
        for (first, below), (second, above) in pairwise(pairs):
            if above <= below:
                raise InputError(
                    f"the judgements contradict each other: P(X ≤ {below:g}) "
                    f"= {first:g}, but P(X ≤ {above:g}) = {second:g}. "
                    "A larger probability needs a larger value."
                )
        probabilities, values = floats(pairs).T
        return cls(probabilities, values, lower, upper)

    @classmethod
    def from_chips(
        cls, edges: Sequence[float], chips: Sequence[float], lower: float = -np.inf, upper: float = np.inf
    ) -> Self:
        """The roulette method: `chips[i]` were placed between `edges[i]` and `edges[i + 1]`."""
        limits, counts = floats(edges), floats(chips)
        if len(limits) != len(counts) + 1 or (np.diff(limits) <= 0).any() or (counts < 0).any():
            raise InputError(
                f"{len(counts)} bins need {len(counts) + 1} rising edges, and no negative number of chips."
            )
        if (filled := np.count_nonzero(counts)) < 3:
            raise InputError(
                f"the chips fill only {filled} of the bins, which says too little about the spread. "
                "Use narrower bins, so that they fill at least three."
            )
        if limits[0] < lower or limits[-1] > upper:
            raise InputError(
                f"the bins run from {limits[0]:g} to {limits[-1]:g}, past the bounds {lower:g} to {upper:g}."
            )
        shares = np.cumsum(counts)[:-1] / counts.sum()
        inside = (shares > 0) & (shares < 1 - 1e-12)
        return cls(shares[inside], limits[1:-1][inside], lower, upper)

    @property
    def one_sided(self) -> bool:
        """Whether one half of the distribution was never asked about."""
        return bool(self.probabilities[0] >= 0.5 or self.probabilities[-1] <= 0.5)

    def suited(self) -> list[str]:
        """The families that these bounds allow."""
        return list(FAMILIES[: 2 if np.isinf(self.lower) else 4 if np.isinf(self.upper) else 5])


@dataclass(frozen=True)
class Fitted:
    """`standard` is the family's member for (X − lower), or for a beta (X − lower) / (upper − lower)."""

    family: str
    standard: Family
    distribution: Distribution
    squared_error: float

    @property
    def parameters(self) -> dict[str, float]:
        """Those of `standard`, under the names that a formula gives them."""
        names = signature(type(self.standard)).parameters
        return {name: float(value) for name, value in zip(names, self.standard.parameters, strict=True)}


def family_named(name: str) -> str:
    folded = name.lower().replace("-", "_")
    if (family := _SPELLINGS.get(folded, folded)) not in (*FAMILIES, BEST):
        raise InputError(f'there is no family "{name}" to fit. {suggestion(name, (BEST, *FAMILIES))}')
    return family


def fit_judgements(family: str, judgements: Judgements) -> Fitted:
    """The member of `family` whose distribution function passes closest to the judgements.

    The normal and the t, which has 3 degrees of freedom, ignore the bounds. "best" chooses, among the families
    that respect the bounds, the closest.

    >>> print(fit_judgements("beta", Judgements.from_quantiles({0.05: 0.1, 0.95: 0.4}, 0, 1)).distribution)
    beta(4.775, 15.56)
    """
    if family == BEST:
        suited = judgements.suited()
        candidates = suited[4:] or suited[2:] or suited
        return min(
            (fit_judgements(each, judgements) for each in candidates),
            key=lambda fit: round(fit.squared_error, 10),
        )
    if family not in judgements.suited():
        raise InputError(
            f"a {family} needs {'both bounds, lower and upper' if family == 'beta' else 'a lower bound'}."
        )
    shift = 0.0 if family in FAMILIES[:2] else judgements.lower
    width = judgements.upper - shift if family == "beta" else 1.0
    standard, squared_error = _FITTERS[family]((judgements.values - shift) / width, judgements.probabilities)
    return Fitted(
        family,
        standard,
        standard if (shift, width) == (0, 1) else affine(standard, shift, width),
        squared_error,
    )


def _line(values: Array, scores: Array) -> tuple[float, float]:
    """The location and scale of the straight line through a quantile plot: a starting point."""
    centred = scores - scores.mean()
    scale = float(centred @ values / (centred @ centred))
    return float(values.mean() - scale * scores.mean()), scale


def _minimise(residuals: Callable[[Array], Array]) -> tuple[Array, float]:
    return least_squares(by_differences(residuals, 2), np.zeros(2))


def _location_scale(
    values: Array, probabilities: Array, df: float | None = None
) -> tuple[float, float, float]:
    location, scale = _line(
        values, special.stdtrit(df, probabilities) if df else special.ndtri(probabilities)
    )
    standard = (values - location) / scale

    def residuals(trial: Array) -> Array:
        scores = (standard - trial[:, :1]) * np.exp(-trial[:, 1:])
        return floats((special.stdtr(df, scores) if df else special.ndtr(scores)) - probabilities)

    (shift, log_factor), squared_error = _minimise(residuals)
    return location + scale * shift, scale * np.exp(log_factor), squared_error


def _fit_normal(values: Array, probabilities: Array) -> tuple[Family, float]:
    location, scale, squared_error = _location_scale(values, probabilities)
    return Normal(location, scale), squared_error


def _fit_student_t(values: Array, probabilities: Array) -> tuple[Family, float]:
    location, scale, squared_error = _location_scale(values, probabilities, _DF)
    return StudentT(_DF, location, scale), squared_error


def _fit_log_normal(values: Array, probabilities: Array) -> tuple[Family, float]:
    location, scale, squared_error = _location_scale(np.log(values), probabilities)
    return LogNormal(location, scale), squared_error


def _fit_gamma(values: Array, probabilities: Array) -> tuple[Family, float]:
    location, scale = _line(np.log(values), special.ndtri(probabilities))

    def parameters(trial: Array) -> tuple[Array, Array]:
        # The log of a gamma has a variance a little over 1/shape, and the mean ψ(shape) − log rate.
        spread = scale * np.exp(trial[..., 1:])
        shape = 1 / spread**2 + 0.5 / spread
        return shape, np.exp(special.digamma(shape) - location - scale * trial[..., :1])

    def residuals(trial: Array) -> Array:
        shape, rate = parameters(trial)
        return floats(special.gammainc(shape, rate * values) - probabilities)

    best, squared_error = _minimise(residuals)
    return Gamma(*(each[0] for each in parameters(best))), squared_error


def _fit_beta(values: Array, probabilities: Array) -> tuple[Family, float]:
    location, scale = _line(special.logit(values), special.ndtri(probabilities))

    def parameters(trial: Array) -> tuple[Array, Array]:
        # The logit of a beta is centred near log(a/b), with variance near 1/a + 1/b.
        odds, spread = np.exp(location + scale * trial[..., :1]), scale * np.exp(trial[..., 1:])
        return (1 + odds) / spread**2 + 0.3 / spread, (1 + 1 / odds) / spread**2 + 0.3 / spread

    best, squared_error = _minimise(lambda trial: special.betainc(*parameters(trial), values) - probabilities)
    return Beta(*(each[0] for each in parameters(best))), squared_error


_FITTERS = dict(
    zip(FAMILIES, (_fit_normal, _fit_student_t, _fit_gamma, _fit_log_normal, _fit_beta), strict=True)
)
