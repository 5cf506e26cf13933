"""Raising the prior or the likelihood to a power α multiplies each draw's weight by exp((α − 1) L)."""

from collections.abc import Mapping

import numpy as np

from counterprior.errors import InputError, NotAvailable, suggestion
from counterprior.inputs.draws import LogDensity
from counterprior.models.base import Power
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.convergence import tail_efficiency
from counterprior.numerics.pareto import SmoothedWeights, smooth_weights, tail_length

# One power for the whole, under the name None, or one for each of some terms. Powers of 1 are left out.
Exponents = tuple[tuple[str | None, float], ...]

_BLIND = " Power-scaling cannot see a flat prior, though its bounds may still matter."
_MISSING = {
    "prior": "No usable log prior was saved. Save it as lprior, name it in prior_terms, or state fitted_priors.",
    "likelihood": "No usable log likelihood was saved. Save it as log_lik, or name it in likelihood_terms.",
}


def exponents_of(power: Power) -> Exponents:
    if isinstance(power, int | float) and power == 1:
        return ()
    given = power.items() if isinstance(power, Mapping) else [(None, power)]
    arrays = {term: floats(value) for term, value in given}
    if any(array.ndim for array in arrays.values()):
        raise NotAvailable("Draws are reweighted for one power at a time.")
    numbers = {term: float(array) for term, array in arrays.items()}
    if not all(0 <= number < np.inf for number in numbers.values()):
        raise InputError(f"a power must be finite and not negative, but is {min(numbers.values())}.")
    return tuple((term, number) for term, number in numbers.items() if number != 1)


def log_weights(density: LogDensity | None, exponents: Exponents, component: str) -> Array | float:
    if not exponents:
        return 0.0
    if density is None:
        raise NotAvailable(_MISSING[component])
    return sum((power - 1) * _term(density, term, component) for term, power in exponents)


def _term(density: LogDensity, term: str | None, component: str) -> Array:
    if term is not None and term not in density.groups:
        raise InputError(f'the log {component} has no term "{term}". {suggestion(term, density.groups)}')
    values = density.total if term is None else density.groups[term]
    lowest, highest = values.min(), values.max()
    if not np.isfinite([lowest, highest]).all():
        faults = np.count_nonzero(~np.isfinite(values))
        raise NotAvailable(
            f"The log {component} is NaN or infinite in {faults:,} of the {values.size:,} draws (see "
            f"{term or density.faulty}). Correct how it is computed, or leave that term out."
        )
    if highest - lowest <= 1e-13 * abs(highest):
        blind = _BLIND if component == "prior" else ""
        raise NotAvailable(f"The log {component} is the same in every draw.{blind}")
    return values


def smoothed(logs: Array, efficiency: float | None = None) -> SmoothedWeights:
    """Pareto smoothing with a tail as long as the chains' autocorrelation calls for, as in priorsense."""
    if efficiency is None:
        efficiency = tail_efficiency(logs)
    return smooth_weights(logs, 0 if np.isnan(efficiency) else tail_length(logs.size, efficiency))
