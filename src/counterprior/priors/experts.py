"""Recipes for experts' judgements, with values as journals would report them, and for pooling experts."""

from dataclasses import replace

import numpy as np

from counterprior.distributions import Distribution, Gridded, LogNormal, Mixture, Normal, exponentiated
from counterprior.distributions.links import LOG
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.context import Context
from counterprior.priors.elicitation import FAMILIES, Fitted, Judgements, family_named, fit_judgements

# A fitted probability this far from the stated one is worth going back to the expert about.
_POOR_FIT = 0.05


def elicited(
    context: Context,
    family: str,
    quantiles: dict[float, float],
    lower: float | None = None,
    upper: float | None = None,
) -> Distribution:
    """The member of `family`, or of the "best" one, that is closest to the `quantiles`: `{probability: value}`.

    `lower` and `upper` bound the quantity.
    """
    judgements = Judgements.from_quantiles(quantiles, *bounds(context, family, lower, upper))
    return on_analysis_scale(context, fit_in_context(context, family, judgements))


def roulette(
    context: Context,
    family: str,
    edges: list[float],
    chips: list[float],
    lower: float | None = None,
    upper: float | None = None,
) -> Distribution:
    """A prior from the chips that an expert placed in the bins between `edges`.

    `family`, `lower` and `upper` are as in `elicited`.
    """
    judgements = Judgements.from_chips(edges, chips, *bounds(context, family, lower, upper))
    return on_analysis_scale(context, fit_in_context(context, family, judgements))


def pool(
    experts: list[Distribution], weights: list[float] | None = None, method: str = "linear"
) -> Distribution:
    """The `experts`' priors as one, with equal `weights` unless they are given. `method` names the pool.

    The "linear" pool, Σ wᵢ pᵢ, keeps every expert's view; the "log" pool, ∝ Π pᵢ^wᵢ, keeps what they share.
    """
    shares = np.ones(len(experts)) if weights is None else floats(weights)
    if not experts or len(shares) != len(experts) or (shares < 0).any() or shares.sum() == 0:
        raise InputError("pool() needs at least one expert, and for each a weight that is not negative.")
    shares = shares / shares.sum()
    if method == "linear":
        return Mixture(shares, experts, [f"expert {number + 1}" for number in range(len(experts))])
    if method not in ("log", "logarithmic"):
        raise InputError(f'the method of pool() is "linear" or "log", not "{method}".')
    counted = [(share, expert) for share, expert in zip(shares, experts, strict=True) if share > 0]
    if all(isinstance(expert, Normal) for _, expert in counted):
        precision = sum(share / expert.sd**2 for share, expert in counted)
        return Normal(
            sum(share * expert.mean / expert.sd**2 for share, expert in counted) / precision, precision**-0.5
        )
    lowers, uppers = zip(*(expert.support for _, expert in counted), strict=True)
    if np.max(lowers) >= np.min(uppers):
        raise InputError("the experts' ranges have no value in common, so they have no logarithmic pool.")

    def log_density(x: Array) -> Array:
        return floats(sum(share * expert.log_pdf(x) for share, expert in counted))

    return Gridded(
        log_density, [expert.landmarks() for _, expert in counted], (np.max(lowers), np.min(uppers))
    )


def bounds(context: Context, family: str, lower: float | None, upper: float | None) -> tuple[float, float]:
    """The stated bounds; else the parameter's own; else those that the family usually has."""
    own = (0.0, np.inf) if context.scale == "log" else (float(context.support[0]), float(context.support[1]))
    named = family_named(family)
    if np.isinf(own[0]) and named in FAMILIES[2:]:
        own = 0.0, 1.0 if named == "beta" else np.inf
    chosen = own[0] if lower is None else lower, own[1] if upper is None else upper
    if chosen[0] >= chosen[1] or (context.scale == "log" and chosen[0] < 0):
        raise InputError(
            f"the bounds {chosen[0]:g} to {chosen[1]:g} are not possible for {context.parameter}."
        )
    return chosen


def fit_in_context(context: Context, family: str, judgements: Judgements) -> Fitted:
    """The fit on the reported scale. For a ratio, the normal and the t describe its log."""
    family = family_named(family)
    if context.scale == "log" and family in FAMILIES[:2]:
        fit = fit_judgements(family, Judgements(judgements.probabilities, np.log(judgements.values)))
        fit = replace(fit, distribution=exponentiated(fit.distribution))
    else:
        fit = fit_judgements(family, judgements)
    if judgements.one_sided:
        context.warnings.append(
            "The judgements all lie on one side of the median, so the "
            "other half of the prior comes from the family alone."
        )
    if (gap := np.abs(fit.distribution.cdf(judgements.values) - judgements.probabilities).max()) > _POOR_FIT:
        context.warnings.append(
            f"The fitted {fit.family} misses a stated probability by {gap:.2f}. Check it with the expert."
        )
    return fit


def on_analysis_scale(context: Context, fit: Fitted) -> Distribution:
    if context.scale != "log":
        return fit.distribution
    if fit.family in FAMILIES[:2]:
        return fit.standard
    return fit.distribution.log if isinstance(fit.distribution, LogNormal) else LOG.of(fit.distribution)
