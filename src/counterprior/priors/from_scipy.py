"""SciPy's distributions as ours. They are known by their classes' modules, so `scipy.stats` is never imported."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from counterprior import distributions as ours
from counterprior.distributions import Distribution
from counterprior.distributions.base import interval_of
from counterprior.distributions.spreads import InverseGamma
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats

# From SciPy's shapes, then its loc and scale.
_SHIFTED: dict[str, Callable[..., Distribution]] = {
    "norm": ours.Normal,
    "t": ours.StudentT,
    "cauchy": partial(ours.StudentT, 1),
    "uniform": lambda loc, scale: ours.Uniform(loc, loc + scale),
}
# From its shapes and scale, where loc is 0.
_SCALED: dict[str, Callable[..., Distribution]] = {
    "expon": lambda scale: ours.Exponential(1 / scale),
    "gamma": lambda a, scale: ours.Gamma(a, 1 / scale),
    "invgamma": InverseGamma,
    "lognorm": lambda s, scale: ours.LogNormal(np.log(scale), s),
    "halfnorm": ours.HalfNormal,
    "halfcauchy": ours.HalfCauchy,
}
_PROBABILITIES = np.array([1e-5, 0.001, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.999, 1 - 1e-5])
_TOLERANCE = 1e-6  # in a probability, for a density that is integrated


def is_scipy(value: object) -> bool:
    return any(each.__module__.startswith("scipy.stats.") for each in type(value).__mro__)


def scipy_name(theirs: Any) -> str:
    """As it was written in SciPy."""
    if not hasattr(theirs, "kwds"):
        return " ".join(str(theirs).split())
    named = (f"{key}={value}" for key, value in theirs.kwds.items())
    return f"{theirs.dist.name}({', '.join([*map(str, theirs.args), *named])})"


def from_scipy(theirs: Any) -> Distribution:
    """The family of ours that is the same distribution, or else its density, integrated."""
    frozen = hasattr(theirs, "kwds")
    discrete = any(each.__name__ == "DiscreteDistribution" for each in type(theirs).__mro__)
    if discrete or not (hasattr(theirs, "pdf") and (frozen or hasattr(theirs, "icdf"))):
        raise InputError(
            "a prior from SciPy is a continuous distribution of one quantity, with its parameters, such as "
            f"stats.norm(0, 1) or stats.Normal(mu=0, sigma=1). This is a {type(theirs).__name__}."
        )
    quantile = theirs.ppf if frozen else theirs.icdf
    if np.isnan(median := quantile(0.5)).any():
        raise InputError(f"SciPy's {scipy_name(theirs)} has parameters that are out of range.")
    if frozen and (family := _by_name(theirs)):
        return family
    if np.ndim(median):
        raise InputError("this SciPy distribution holds several priors. Give one at a time.")
    if hasattr(theirs, "components"):
        return ours.Mixture(list(theirs.weights), [from_scipy(each) for each in theirs.components])
    points, support = floats(quantile(_PROBABILITIES)), interval_of(*theirs.support())
    for candidate in _candidates(theirs, points):
        with suppress(InputError):
            family = candidate()
            same = np.allclose(family.cdf(points), _PROBABILITIES, rtol=1e-7, atol=0)
            if same and np.array_equal(family.support, support):
                return family
    integrated = ours.Gridded(partial(_log_pdf, theirs), [points], support)
    if not (integrated.proper and np.allclose(integrated.cdf(points), _PROBABILITIES, 0, _TOLERANCE)):
        raise InputError(
            f"SciPy's {scipy_name(theirs)} cannot be integrated accurately. Match one of our families to its "
            "quantiles, with priors.elicited({0.05: …, 0.5: …, 0.95: …})."
        )
    return integrated


def _by_name(frozen: Any) -> Distribution | None:
    family = frozen.dist
    if not type(family).__module__.startswith("scipy.stats."):  # a user's subclass may take any name
        return None
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    *shapes, loc, scale = (floats(given[name]) for name in names)
    if family.name in _SHIFTED:
        return _SHIFTED[family.name](*shapes, loc, scale)
    if family.name in _SCALED and not loc.any():
        return _SCALED[family.name](*shapes, scale)
    if family.name == "beta" and not loc.any() and (scale == 1).all():
        return ours.Beta(*shapes)
    return None


def _candidates(theirs: Any, points: Array) -> Iterator[Callable[[], Distribution]]:
    """The member of each family that it would be, going by its quartiles or its moments."""
    lower, median, upper = points[4:7]
    normal_quartile = float(ours.Normal(0, 1).quantile(0.75))

    def member(family: Callable[..., Distribution], *values: float) -> Callable[[], Distribution]:
        return partial(family, *(float(f"{value:.12g}") for value in values))

    yield member(ours.Normal, median, (upper - lower) / (2 * normal_quartile))
    yield member(ours.StudentT, 1, median, (upper - lower) / 2)
    yield member(ours.Uniform, *theirs.support())
    if theirs.support()[0] != 0 or lower <= 0:
        return
    yield member(ours.HalfNormal, median / normal_quartile)
    yield member(ours.HalfCauchy, median)
    yield member(ours.LogNormal, round(np.log(median), 14), np.log(upper / lower) / (2 * normal_quartile))
    mean, variance = theirs.mean(), theirs.var() if hasattr(theirs, "var") else theirs.variance()
    if np.isfinite(variance):
        yield member(ours.Gamma, mean**2 / variance, mean / variance)
        size = mean * (1 - mean) / variance - 1
        yield member(ours.Beta, mean * size, (1 - mean) * size)


def _log_pdf(theirs: Any, x: Array) -> Array:
    with np.errstate(all="ignore"):
        values = floats(theirs.logpdf(x))
    return np.where(np.isnan(values), -np.inf, values)
