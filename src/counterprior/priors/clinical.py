"""Priors that are stated in clinical terms, with values as journals report them."""

import numpy as np
from scipy.special import ndtri

from counterprior.distributions import Beta, Distribution, LogNormal, Mixture, Normal
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.measures import NAMES
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.contrasts import contrast_of_counts
from counterprior.priors.arguments import Number
from counterprior.priors.context import Context

# The z-values of 23,551 trials in the Cochrane Database (van Zwet et al. 2024, NEJM Evidence 3(1)).
_COCHRANE_WEIGHTS = (0.32, 0.31, 0.30, 0.07)
_COCHRANE_Z_SDS = (1.17, 1.74, 2.38, 5.73)


def sceptical(context: Context, value: Number, probability: Number = 0.05) -> Distribution:
    """Centred on no effect, with this `probability` of an effect beyond `value`."""
    effect, score = _effect_and_score(context, "sceptical", value, probability)
    return Normal(0, np.abs(effect) / score)


def enthusiastic(context: Context, value: Number, probability: Number = 0.05) -> Distribution:
    """Centred on `value`, with this `probability` of no effect or one in the other direction."""
    effect, score = _effect_and_score(context, "enthusiastic", value, probability)
    return Normal(effect, np.abs(effect) / score)


def cochrane(context: Context) -> Distribution:
    """The signal-to-noise ratios of trials in the Cochrane Database, times this trial's standard error.

    A z-value is the signal-to-noise ratio plus standard normal noise, so each part has SD √(z_sd² − 1).
    """
    if context.se is None or context.measure is None or context.parameter != "effect":
        raise InputError(
            "cochrane() is scaled by one trial's standard error, so it is for a trial's effect only."
        )
    return Mixture(_COCHRANE_WEIGHTS, [Normal(0, context.se * np.sqrt(sd**2 - 1)) for sd in _COCHRANE_Z_SDS])


def published(context: Context, text: str) -> Distribution:
    """An earlier result at full weight, from a `text` such as 'HR 0.80 (0.73-0.87)', or '12/100' for a risk."""
    from counterprior.inputs import pasted

    if context.unit and context.unit.family == "binomial":
        events, n = pasted.read_count(text)
        if events in (0, n):
            raise InputError(f"{events:g} of {n:g} alone gives an improper prior. State a beta() instead.")
        return Beta(events, n - events)
    try:
        reading = pasted.read_result(text)
    except Ambiguous as doubt:  # its options are the trial's own, and cannot reach inside a formula
        raise InputError(
            f"{doubt.question} Give the estimate and its interval alone, as treatment against control."
        ) from None
    if isinstance(reading, pasted.Counts):
        if context.measure not in ("OR", "RR", "HR", "RD"):
            raise InputError(
                f'"{text}" gives counts, which do not imply this effect. Give an estimate and interval.'
            )
        return Normal(*contrast_of_counts(context.measure, reading.events, reading.n))
    if (reading.scale == "log") != (context.scale == "log") and not _is_natural_ratio(context, reading.scale):
        raise InputError(f'the {reading.name} in "{text}" is on another scale than "{context.parameter}".')
    if context.measure in ("RD", "MD", "SMD") and reading.measure != context.measure:
        # A plain "difference" may be of this kind. One of another kind is in other units.
        refusal = f'"{text}" is a {reading.name}, which cannot stand for a {NAMES[context.measure]}.'
        try:
            reading = pasted.read_result(text, context.measure)
        except InputError:
            raise InputError(refusal) from None
        if not isinstance(reading, pasted.Estimate):
            raise InputError(refusal)
    if "OR" in (measures := {reading.measure, context.measure}) and measures & {"RR", "HR", "IRR"}:
        context.warnings.append(
            f'"{text}" is used as if odds ratios and other ratios were the same, as they are only for rare events.'
        )
    # Priors are customarily quoted without the 95%.
    context.warnings.extend(f'In "{text}": {warning}' for warning in reading.warnings if "95%" not in warning)
    if reading.scale == "log" and context.scale != "log":
        return LogNormal(reading.y, reading.se)
    return Normal(reading.y, reading.se)


def ratio(context: Context, centre: Number, lower: Number, upper: Number) -> Distribution:
    """A ratio's `centre` and 95% limits, `lower` and `upper`: normal on the log scale, as wide as they imply."""
    if context.scale != "log" and not _is_natural_ratio(context, "log"):
        raise InputError(
            f'ratio() is for a ratio, which "{context.parameter}" is not. Use normal(lower=, upper=).'
        )
    if not np.all((floats(lower) > 0) & (floats(lower) < centre) & (floats(centre) < upper)):
        raise InputError(
            f"ratio() needs 0 < lower < centre < upper, but has centre {centre}, from {lower} to {upper}."
        )
    family = Normal if context.scale == "log" else LogNormal
    return family(np.log(centre), np.log(floats(upper) / lower) / (2 * ndtri(0.975)))


def discount(prior: Distribution, a: Number | Distribution) -> Distribution:
    """The power prior: the same centre, with the share `a` of the information. `a` may itself have a prior."""
    if isinstance(a, Distribution):
        from counterprior.priors.robustness import normalised_power

        return normalised_power(prior, a)
    if not np.all((floats(a) >= 0) & (floats(a) <= 1)):
        raise InputError(f"discount() keeps a share of the information from 0 to 1, but was given {a}.")
    return prior.discount(a)


def _is_natural_ratio(context: Context, scale: str) -> bool:
    """Whether a ratio's own, positive, scale is that of the parameter, as for an input to a decision."""
    return scale == "log" and context.measure is None and bool(context.support[0] == 0)


def _effect_and_score(
    context: Context, recipe: str, value: Number, probability: Number
) -> tuple[Array, Array]:
    if np.isfinite(context.support).any():
        raise InputError(
            f'{recipe}() is for an effect, and "{context.parameter}" has no value that means no effect.'
        )
    effect = context.to_analysis_scale(value, f"the value of {recipe}()")
    if (effect == 0).any():
        raise InputError(
            f"{recipe}() needs an effect other than none, such as the one the trial was designed for."
        )
    if not np.all((floats(probability) > 0) & (floats(probability) < 0.5)):
        raise InputError(f"the probability of {recipe}() must lie between 0 and 0.5, but is {probability}.")
    return effect, -ndtri(probability)
