"""The standard families as recipes: by their own parameters, or from a mean and SE, or from an interval."""

from collections.abc import Callable

import numpy as np

from counterprior import distributions
from counterprior.distributions import Distribution
from counterprior.distributions.base import POSITIVE
from counterprior.distributions.spreads import InverseGamma, SpreadPrior
from counterprior.errors import InputError
from counterprior.priors import matching
from counterprior.priors.arguments import Number
from counterprior.priors.context import Context


def flat() -> Distribution:
    """The improper constant density; uniform for a risk."""
    return distributions.Flat()


def jeffreys() -> Distribution:
    """Jeffreys' prior for the model at hand: Beta(½, ½) for a risk, Gamma(½, 0) for a rate."""
    return distributions.Jeffreys()


def normal(
    mean: Number | None = None,
    sd: Number | None = None,
    *,
    se: Number | None = None,
    lower: float | None = None,
    upper: float | None = None,
    level: float = 0.95,
) -> Distribution:
    """Normal(mean, sd), on the analysis scale. The second number is an SD, not a variance or a precision.

    Or give `mean` with `se`; or the limits `lower` and `upper` of a central interval at `level`.
    """
    own = {"mean": mean, "sd": sd}
    return _stated("normal", distributions.Normal, own, mean, se, lower, upper, level)


def beta(
    a: Number | None = None,
    b: Number | None = None,
    *,
    mean: Number | None = None,
    se: Number | None = None,
    sd: Number | None = None,
    size: Number | None = None,
    lower: float | None = None,
    upper: float | None = None,
    level: float = 0.95,
) -> Distribution:
    """Beta(a, b), for a probability. Its `size` is a + b.

    Or give `mean` with `se`, `sd` or `size`; or the limits `lower` and `upper` of a central interval at `level`.
    """
    if size is not None:
        if mean is None or any(each is not None for each in (a, b, se, sd, lower, upper)):
            raise InputError("beta() takes a size only with a mean: beta(mean=0.2, size=50).")
        return matching.beta_of_size(np.asarray(mean), np.asarray(size))
    se = _either("beta", se, sd)
    return _stated("beta", distributions.Beta, {"a": a, "b": b}, mean, se, lower, upper, level)


def gamma(
    shape: Number | None = None,
    rate: Number | None = None,
    *,
    scale: Number | None = None,
    mean: Number | None = None,
    se: Number | None = None,
    sd: Number | None = None,
    lower: float | None = None,
    upper: float | None = None,
    level: float = 0.95,
) -> Distribution:
    """Gamma(shape, rate), for a rate or a cost. The second number is a rate; name a `scale`, which is 1 / rate.

    Or give `mean` with `se` or `sd`; or the limits `lower` and `upper` of a central interval at `level`.
    """
    if scale is not None:
        if rate is not None or np.min(scale) <= 0:
            raise InputError("gamma() takes either a rate or a scale above zero.")
        rate = 1 / scale
    se = _either("gamma", se, sd)
    return _stated(
        "gamma", distributions.Gamma, {"shape": shape, "rate": rate}, mean, se, lower, upper, level
    )


def log_normal(
    meanlog: Number | None = None,
    sdlog: Number | None = None,
    *,
    mean: Number | None = None,
    se: Number | None = None,
    sd: Number | None = None,
    lower: float | None = None,
    upper: float | None = None,
    level: float = 0.95,
) -> Distribution:
    """exp(Normal(meanlog, sdlog)). The other ways to state it are on the natural scale.

    Or give `mean` with `se` or `sd`; or the limits `lower` and `upper` of a central interval at `level`.
    """
    own, se = {"meanlog": meanlog, "sdlog": sdlog}, _either("log_normal", se, sd)
    return _stated("log_normal", distributions.LogNormal, own, mean, se, lower, upper, level)


def inverse_gamma(shape: Number, scale: Number) -> Distribution:
    """1 / Gamma(shape, rate = scale), as in Stan. For a variance, put it inside `on_variance`."""
    return InverseGamma(shape, scale)


def on_variance(context: Context, prior: Distribution) -> Distribution:
    """The prior on an SD, such as τ, that `prior` on its square implies."""
    return _of_spread(context, prior, 2)


def on_precision(context: Context, prior: Distribution) -> Distribution:
    """The prior on an SD, such as τ, that `prior` on 1 / τ² implies, as BUGS models state it."""
    return _of_spread(context, prior, -2)


def student_t(df: Number, location: Number, scale: Number) -> Distribution:
    """location + scale × T(df)."""
    return distributions.StudentT(df, location, scale)


def cauchy(location: Number, scale: Number) -> Distribution:
    """location + scale × T(1), which has no mean."""
    return distributions.StudentT(1, location, scale)


def half_normal(scale: Number) -> Distribution:
    """|Normal(0, scale)|."""
    return distributions.HalfNormal(scale)


def half_cauchy(scale: Number) -> Distribution:
    """|Cauchy(0, scale)|."""
    return distributions.HalfCauchy(scale)


def exponential(rate: Number) -> Distribution:
    """Gamma(1, rate), whose mean is 1 / rate."""
    return distributions.Exponential(rate)


def uniform(lower: Number, upper: Number) -> Distribution:
    """Equal density from `lower` to `upper`."""
    return distributions.Uniform(lower, upper)


def mixture(weights: list[Number], parts: list[Distribution]) -> Distribution:
    """Σ weights[i] × parts[i]; the weights add up to 1."""
    return distributions.Mixture(weights, parts)


def _of_spread(context: Context, prior: Distribution, exponent: int) -> Distribution:
    if not prior.proper:
        raise InputError("a prior on a variance or a precision must be proper, as uniform(0, 100) is.")
    if context.parameter.startswith("effect") and context.measure:
        raise InputError(f'this is a prior for an SD, such as "tau", and not for "{context.parameter}".')
    found = SpreadPrior(distributions.restrict(prior, POSITIVE), exponent)
    if not found.batch_shape and (lowest := float(found.quantile(1e-4))) > 0 and found.sf(1e4 * lowest) > 0.9:
        caution = (
            f"{found} is not vague. It all but rules out an SD below {lowest:.2g}, and puts "
            f"{float(found.sf(10)):.0%} on one above 10. Where the data are few, that floor decides the result: "
            "compare a half_normal()."
        )
        if isinstance(prior, distributions.Gamma | InverseGamma) and caution not in context.warnings:
            context.warnings.append(caution)
    return found


def _either(family: str, se: Number | None, sd: Number | None) -> Number | None:
    if se is not None and sd is not None:
        raise InputError(f"{family}() takes se or sd, which are the same thing here, but not both.")
    return sd if se is None else se


def _stated(
    family: str,
    build: Callable[..., Distribution],
    own: dict[str, Number | None],
    mean: Number | None,
    se: Number | None,
    lower: float | None,
    upper: float | None,
    level: float,
) -> Distribution:
    stated = {**own, "mean": mean, "se": se, "lower": lower, "upper": upper}
    given = {name for name, value in stated.items() if value is not None}
    if given == own.keys():
        return build(*own.values())
    if mean is not None and se is not None and len(given) == 2:
        return matching.from_moments(family, np.asarray(mean), np.asarray(se))
    if lower is not None and upper is not None and len(given) == 2:
        return matching.from_interval(family, lower, upper, level)
    raise InputError(
        f"{family}() takes ({', '.join(own)}), or (mean=, se=), or (lower=, upper=), "
        f"but was given ({', '.join(name for name in stated if name in given)})."
    )
