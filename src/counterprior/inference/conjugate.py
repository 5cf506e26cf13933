"""Bayes' rule for one parameter: in closed form for conjugate priors and their mixtures, else by quadrature."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions import Distribution, Gridded, Mixture, Normal
from counterprior.distributions.base import Support
from counterprior.distributions.mixture import GriddedMixture
from counterprior.errors import InputError
from counterprior.inference.accuracy import Accuracy
from counterprior.numerics.arrays import Array, floats, log_sum_exp

_RELIABLE_ERROR = 1e-4
_NEAR = 7.5  # SDs of a part of a mixture


class Updatable(Protocol):
    """What `update` needs of a likelihood for one parameter."""

    @property
    def support(self) -> Support: ...

    def log_likelihood(self, x: Array) -> Array: ...

    def landmarks(self) -> Array: ...

    def conjugate(self, prior: Distribution, power: Array) -> tuple[Distribution, ArrayLike] | None: ...


@dataclass(frozen=True)
class Update:
    """A posterior. `log_marginal` is None under an improper prior, and `error` is None for a closed form."""

    posterior: Distribution
    log_marginal: Array | None
    error: float | None = None


def update(prior: Distribution, likelihood: Updatable, power: ArrayLike = 1) -> Update:
    """prior × likelihood^power, for a prior that the likelihood admits. A mixture keeps its parts and names.

    >>> from counterprior.distributions import Beta
    >>> from counterprior.models.observed import Binomial
    >>> update(Beta(3, 7), Binomial(12, 40)).posterior
    beta(15, 35)
    """
    power = floats(power)
    if power.ndim == 0 and power == 0:
        return Update(prior, floats(0) if prior.proper else None)
    if not isinstance(prior, Mixture):
        return _update_whole(prior, likelihood, power)
    if not _updates_as_one(prior, likelihood, power):
        return _update_parts(prior, likelihood, power)
    whole = _update_whole(prior, likelihood, power)
    split = partial(_posterior_parts, prior, likelihood, power)
    return replace(whole, posterior=GriddedMixture(whole.posterior, split, prior.names))


def _updates_as_one(prior: Mixture, likelihood: Updatable, power: Array) -> bool:
    """Whether one quadrature serves all parts: each would need its own, and none lies far from the data."""
    if prior.batch_shape or power.ndim or (marks := likelihood.landmarks()).ndim > 1:
        return False
    return all(
        isinstance(part, Normal)
        and part.location - _NEAR * part.scale < marks.max()
        and part.location + _NEAR * part.scale > marks.min()
        and likelihood.conjugate(part, power) is None
        for part in prior.parts
    )


def _update_whole(prior: Distribution, likelihood: Updatable, power: Array) -> Update:
    with np.errstate(divide="ignore", invalid="ignore"):
        closed = likelihood.conjugate(prior, power)
    if closed:
        (posterior, log_marginal), error = closed, None
    else:
        posterior = grid = Gridded(
            lambda x: prior.log_pdf(x) + power * likelihood.log_likelihood(x),
            [prior.landmarks(), likelihood.landmarks()],
            (
                np.maximum(prior.support[0], likelihood.support[0]),
                np.minimum(prior.support[1], likelihood.support[1]),
            ),
            batch_shape=power.shape,
        )
        log_marginal, error = grid.log_normaliser, grid.error
    if not posterior.proper:
        raise InputError(
            f"the posterior under {prior} is improper: neither that prior nor these data bound the answer, "
            "as happens when no patient, or every patient, has an event. Use a proper prior."
        )
    return Update(posterior, floats(log_marginal) if prior.proper else None, error)


def accuracy_of(*updates: Update, least_error: float | None = None) -> Accuracy:
    """The accuracy of a fit made of these updates, and of any other quadrature with `least_error`."""
    errors = [error for error in (least_error, *(done.error for done in updates)) if error is not None]
    if not errors:
        return Accuracy("closed form")
    doubt = None if max(errors) < _RELIABLE_ERROR else "The quadrature did not converge."
    return Accuracy("quadrature", max(errors)).doubted(doubt)


def _posterior_parts(prior: Mixture, likelihood: Updatable, power: Array) -> Mixture:
    return cast(Mixture, _update_parts(prior, likelihood, power).posterior)


def _update_parts(prior: Mixture, likelihood: Updatable, power: Array) -> Update:
    parts = [update(part, likelihood, power) for part in prior.parts]
    marginals = [part.log_marginal for part in parts if part.log_marginal is not None]
    with np.errstate(divide="ignore"):
        terms = [np.log(weight) + each for weight, each in zip(prior.weights, marginals, strict=True)]
    stacked = np.stack(np.broadcast_arrays(*terms))
    log_marginal = log_sum_exp(stacked)
    posterior = Mixture(np.exp(stacked - log_marginal), [part.posterior for part in parts], prior.names)
    return Update(
        posterior, log_marginal, max((part.error for part in parts if part.error is not None), default=None)
    )
