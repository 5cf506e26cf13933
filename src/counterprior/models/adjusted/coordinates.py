"""The parameters as the sampler sees them. None of this changes an answer: it makes the posterior nearer to normal."""

from dataclasses import replace
from functools import partial

import numpy as np

from counterprior.distributions import Flat
from counterprior.models.adjusted.likelihood import RESOLUTIONS, NetworkLikelihood
from counterprior.models.adjusted.reading import BASELINE_RISK
from counterprior.models.base import Draws
from counterprior.models.general import Parameter, Quantity, columns
from counterprior.numerics.arrays import Array, floats

# An average over a spread of predictors with variance v is about that at their mean over √(1 + v × this).
_FLATTENING = {"probit": 1.0, "logit": 0.346}


def parameters_of(likelihood: NetworkLikelihood) -> list[Parameter]:
    """Least squares on the large-sample estimates gives the guesses."""
    design, outcome = likelihood.design, likelihood.design.trials.outcome
    weights, total = 1 / outcome.variance, design.arms.total
    joined = np.column_stack([design.matrix, outcome.estimate])
    centres = total(joined * weights[:, None], axis=0) / total(weights)[:, None]
    joined = (joined - centres[design.trials.study]) * np.sqrt(weights)[:, None]
    rows, values = (
        np.vstack([joined[:, :-1], design.within.rows]),
        np.append(joined[:, -1], design.within.values),
    )
    sizes = np.abs(design.matrix).max(axis=0) + np.abs(design.within.rows).max(axis=0, initial=0)
    precision = rows.T @ rows + np.diag(np.where(sizes > 0, sizes, 1) ** 2 / 100)
    guesses = zip(np.linalg.solve(precision, rows.T @ values), np.diag(precision) ** -0.5, strict=True)
    found = [
        Parameter(name, start=at, unit=unit)
        for name, (at, unit) in zip(design.parameters, guesses, strict=True)
    ]
    gaps = np.diff(likelihood.data.cuts)
    found += [Parameter(name, 0, start=gap) for name, gap in zip(likelihood.gaps, gaps, strict=True)]
    return [*found, Parameter("tau", 0, start=0.2, is_scale=True)] if design.specification.random else found


def straightened(likelihood: NetworkLikelihood) -> list[Parameter]:
    """An effect that only published arms show must grow with its slopes, to give the same average."""
    design, data = likelihood.design, likelihood.data
    found = {each.name: each for each in parameters_of(likelihood)}
    for at in design.others if design.within.rows.any() and not design.specification.components else ():
        arms, name = np.flatnonzero(design.trials.treatment == at), design.name("effect", at)
        if data.published[arms].all():
            origin = partial(_flattening, likelihood, int(arms[np.argmax(data.size[arms])]))
            found[name] = replace(found.pop(name), origin=origin)
    return list(found.values())


def _flattening(likelihood: NetworkLikelihood, arm: int, draws: Draws) -> Array:
    design, data = likelihood.design, likelihood.data
    spread, names = data.spreads[arm].at(RESOLUTIONS[0].points), list(design.covariate_of)
    slopes = columns(draws, names) @ likelihood.slopes[design.trials.treatment[arm], :, -len(names) :].T
    variance = np.sum(slopes @ (spread.departures.T * spread.weights @ spread.departures) * slopes, axis=1)
    if data.link.name not in _FLATTENING:
        return floats(-variance / 2)
    return floats(
        design.trials.outcome.estimate[arm] * (np.sqrt(1 + _FLATTENING[data.link.name] * variance) - 1)
    )


def with_spikes_stretched(
    parameters: list[Parameter], likelihood: NetworkLikelihood
) -> tuple[list[Parameter], dict[str, Quantity]]:
    """A reference arm with no events allows any low baseline if the slope on it is −1, which makes a spike there.

    Such a slope becomes a quantity, of a parameter with a flat prior. Its own prior then acts as a belief.
    """
    design, trials = likelihood.design, likelihood.design.trials
    if not likelihood.on_baseline:
        return parameters, {}
    unbounded = trials.study[(trials.treatment == design.reference) & (trials.outcome.open_side != 0)]
    spiked = likelihood.modifiers(BASELINE_RISK)[trials.membership[unbounded].any(axis=0)].any(axis=0)
    width = likelihood.baseline.variance**-0.5 / 2
    slopes = {
        name: partial(_slope, name, width) for name, own in zip(design.parameters, spiked, strict=True) if own
    }
    stretched = [
        Parameter(f"_{name}", start=np.arcsinh(0.1 / width), is_scale=True, default=Flat()) for name in slopes
    ]
    return [*stretched, *(each for each in parameters if each.name not in slopes)], dict(slopes)


def _slope(name: str, width: float, draws: Draws) -> Array:
    return floats(width * np.sinh(draws[f"_{name}"]) - 1)


def log_jacobian(slopes: dict[str, Quantity], draws: Draws) -> Array:
    """Of the stretched slopes, less a constant."""
    return floats(np.log(np.cosh(columns(draws, [f"_{name}" for name in slopes]))).sum(axis=1))
