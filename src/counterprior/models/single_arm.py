"""One arm: a proportion, a rate or a mean."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from counterprior.distributions import Distribution
from counterprior.distributions.links import IDENTITY
from counterprior.inference.conjugate import accuracy_of, update
from counterprior.models.base import (
    Draws,
    Fit,
    IndependentFit,
    Outcomes,
    Power,
    Priors,
    Statistic,
    power_for,
    prior_for,
)
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.models.predictive import statistic
from counterprior.numerics.arrays import Array

OUTCOME_TITLES = {
    Binomial.parameter: "Proportion with an event",
    Poisson.parameter: "Events per unit of exposure",
    NormalEstimate.parameter: "Mean",
}


class SingleArm:
    """The parameter is `risk`, `rate` or `mean`, as the data imply, unless it is given a name.

    >>> from counterprior.distributions import Beta
    >>> SingleArm(Binomial(events=6, n=30)).fit({"risk": Beta(1, 1)})["risk"]
    beta(7, 25)
    """

    batches = True
    link = IDENTITY

    def __init__(self, observed: Observed, parameter: str | None = None, *, exact: bool = True) -> None:
        self.observed, self.exact = observed, exact
        self.parameter = parameter or observed.parameter

    @property
    def parameters(self) -> Sequence[str]:
        return (self.parameter,)

    @property
    def summaries(self) -> Mapping[str, Observed]:
        return {self.parameter: self.observed}

    def replicator(self, priors: Priors) -> Self:
        return self

    def true_values(self, truth: Draws, name: str) -> Array:
        return truth[name]

    def replicate(self, truth: Draws, rng: np.random.Generator) -> Iterator[tuple[Self, Array | slice]]:
        """Models of new data, each with the replicates that it stands for. A count that recurs is fitted once."""
        estimates = self.observed.simulate(truth[self.parameter], rng)
        if not isinstance(self.observed, Binomial | Poisson):
            yield self._given(value=estimates), slice(None)
            return
        counts = np.rint(estimates * self.observed.size)
        for count in np.unique(counts):
            yield self._given(events=float(count)), np.flatnonzero(counts == count)

    def _given(self, **data: Any) -> Self:
        model = copy(self)
        model.observed = replace(self.observed, **data)  # type: ignore[type-var]
        return model

    def _fit_of(self, marginal: Distribution) -> Fit:
        return IndependentFit({self.parameter: marginal})

    def _prior(self, priors: Priors) -> Distribution:
        return self.observed.admit(prior_for(priors, self.parameter))

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> Fit:
        prior = self._prior(priors).power(power_for(prior_power, self.parameter))
        done = update(prior, self.observed, power_for(likelihood_power, self.parameter))
        fit = self._fit_of(done.posterior)
        fit.log_marginal, fit.accuracy = done.log_marginal, accuracy_of(done)
        fit.observations = "the observed summary" if self.exact else None
        return fit

    def prior_fit(self, priors: Priors) -> Fit:
        return self._fit_of(self._prior(priors))

    def statistics(self, priors: Priors) -> Sequence[Statistic]:
        title = "estimate" if isinstance(self.observed, NormalEstimate) else "number of events"
        return statistic(self.parameter, title, self._prior(priors), self.observed)

    @property
    def outcomes(self) -> Outcomes:
        name = self.observed.parameter
        return Outcomes(
            OUTCOME_TITLES[name], ["Observed"], self.observed.estimate[None], percent=name == "risk"
        )

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Array:
        return self.observed.simulate(draws[self.parameter], rng)[:, None]
