"""The meta-analytic-predictive model (Neuenschwander and others 2010, Clinical Trials 7:5), by quadrature.

Each earlier study has its own θᵢ ~ Normal(μ, τ²) on the link scale, and its exact likelihood. The prior
for a new study is the posterior of one more θ: the average of Normal(μ, τ²) over the posterior of (μ, τ).
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, Gridded, Normal, restrict
from counterprior.distributions.base import POSITIVE
from counterprior.errors import InputError
from counterprior.models.network.heterogeneity import short_rule, tau_posterior
from counterprior.models.network.outcomes import Counts, Outcome, log_normal
from counterprior.models.network.smoothing import smoothed
from counterprior.models.network.surface import Frame, Place, Surface
from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.panels import interpolant
from counterprior.numerics.quadrature import normal_scores

_TOLERANCE = 1e-6
# `smoothed` is good to about this, so that a closer interpolation would only chase its error.
_LIKELIHOOD_TOLERANCE = 5e-4
_MEAN_SCORES, _MEAN_WEIGHTS = normal_scores(49, 7.2)
_SPREAD_SCORES, _SPREAD_WEIGHTS = normal_scores(21, 6.0)


class Hierarchy:
    """The posteriors of `mean` (μ), `tau`, and a new study's θ, `predicted`, all on the link scale."""

    def __init__(self, studies: Outcome, mean: Distribution, tau: Distribution) -> None:
        self._studies, self._mean_prior = studies, mean
        self._tau_prior = restrict(tau, POSITIVE)
        if not self._tau_prior.proper:
            raise InputError("tau needs a proper prior, such as half_normal(1): few studies cannot bound it.")
        if not mean.proper and abs(studies.open_side.sum()) == len(studies.estimate):
            raise InputError(
                "no study bounds the mean (no events, or nothing but), so it needs a proper prior."
            )
        precision = 1 / studies.variance
        self._unit = float(min(np.sqrt(len(precision) / precision.sum()), self._tau_prior.median))
        centre, variance = precision @ studies.estimate / precision.sum(), 1 / precision.sum()
        self._frame = Frame(floats([centre]), floats([variance]), floats([1 / len(precision)]), floats([0]))

    def _given(self, tau: Array) -> "_GivenTau":
        grid, studies = self._frame.grid(tau), self._studies
        if isinstance(studies, Counts):
            each = smoothed(studies, grid, tau[:, None, None])
        else:
            each = log_normal(studies.estimate - grid, studies.variance + tau[:, None, None] ** 2)
        return _GivenTau(Surface(self._frame, tau, each.sum(axis=-1, keepdims=True)), tau, self._mean_prior)

    @cached_property
    def tau(self) -> Distribution:
        def log_marginal(stretched: Array) -> Array:
            given = self._given(self._unit * np.sinh(stretched.ravel()))
            return floats(given.mean.log_normaliser).reshape(stretched.shape)

        prior = self._tau_prior
        # The data can pull τ far into its prior's tail, but not far past their own spread.
        top = max(float(prior.quantile(1 - 1e-8)), 3 * float(np.ptp(self._studies.estimate)))
        top = float(np.arcsinh(min(top, float(prior.support[1])) / self._unit))
        edges = np.unique(np.minimum([0, 2, 6, 14, top], top))
        table = interpolant(log_marginal, edges, _LIKELIHOOD_TOLERANCE)
        return tau_posterior(lambda tau: table(np.arcsinh(tau / self._unit)), prior, self._unit)

    @cached_property
    def _rule(self) -> tuple["_GivenTau", Array]:
        """The values of τ that stand for its posterior, and their weights."""
        nodes, weights = short_rule(self.tau, self._unit)
        return self._given(np.maximum(nodes, 1e-9 * self._unit)), weights

    @cached_property
    def mean(self) -> Distribution:
        given, weights = self._rule
        every = np.arange(len(weights))
        return self._tabulate(lambda x: given.log_density(x[..., None], every), 0)

    @cached_property
    def predicted(self) -> Distribution:
        given, _ = self._rule
        means = given.mean.quantiles(ndtr(_MEAN_SCORES))
        # The convolution is summed over whichever of μ and θ − μ the other one's width makes smooth.
        is_narrow = given.tau < np.diff(means[8:-8], axis=0).max(axis=0)
        narrow, wide = np.flatnonzero(is_narrow), np.flatnonzero(~is_narrow)

        def log_densities(x: Array) -> Array:
            x = x[..., None, None]
            over_spread = given.log_density(x - _SPREAD_SCORES[:, None] * given.tau[narrow], narrow)
            over_mean = Normal(means[:, wide], given.tau[wide]).log_pdf(x)
            found = np.empty((*x.shape[:-2], len(is_narrow)))
            found[..., narrow] = log_sum_exp(over_spread + np.log(_SPREAD_WEIGHTS)[:, None], axis=-2)
            found[..., wide] = log_sum_exp(over_mean + np.log(_MEAN_WEIGHTS)[:, None], axis=-2)
            return found

        return self._tabulate(log_densities, 1)

    def _tabulate(self, log_densities: Callable[[Array], Array], share_of_tau: float) -> Distribution:
        """The average over τ of densities whose variance is that of μ, plus this share of τ²."""
        given, weights = self._rule
        lower, middle, upper = given.mean.quantiles(ndtr([-1, 0, 1]))
        widths = np.sqrt(((upper - lower) / 2) ** 2 + share_of_tau * given.tau**2)
        usual = widths[np.searchsorted(np.cumsum(weights), 0.5)]
        marks = weights @ middle + usual * floats([-8, -2.5, -0.8, 0, 0.8, 2.5, 8])
        return Gridded(
            lambda x: log_sum_exp(np.log(weights) + log_densities(x), axis=-1), [marks], tolerance=_TOLERANCE
        )


class _GivenTau:
    """The posterior of μ at each of several values of τ."""

    def __init__(self, likelihood: Surface, tau: Array, prior: Distribution) -> None:
        self._likelihood, self.tau, self._prior = likelihood, tau, prior
        frame, every = likelihood.frame, np.arange(len(tau))
        marks = frame.centre + frame.width(np.zeros_like(every), tau) * floats([-8, -3, 0, 3, 8])[:, None]
        self.mean = Gridded(
            lambda x: self._log_joint(x, every),
            [marks, prior.landmarks()[1::2]],
            prior.support,
            tolerance=10 * _TOLERANCE,
        )

    def _log_joint(self, mean: Array, rows: Array) -> Array:
        place = Place(self.tau[rows], rows)
        return self._likelihood.read(np.zeros_like(rows), place).value(mean) + self._prior.log_pdf(mean)

    def log_density(self, mean: Array, rows: Array) -> Array:
        """`mean` has the chosen values of τ along its last axis."""
        return floats(self._log_joint(mean, rows) - self.mean.log_normaliser[rows])
