"""A linear model of log odds ratios, each observed through the events in two arms.

Row i compares two arms of n patients. Their events are binomial, with log odds mᵢ and mᵢ + cᵢ. Each mᵢ has a
flat prior, and c ~ Normal(design @ θ, heterogeneity), which is known.

It is fitted by expectation propagation (Minka 2001), for a whole batch of data sets at once. Each arm's binomial
likelihood has a normal stand-in, chosen so that the posterior of that arm's log odds has the mean and variance
that the binomial itself gives it. The posterior of θ is then reported as normal.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from counterprior.distributions import Normal
from counterprior.errors import InputError, NotAvailable
from counterprior.likelihoods import binomial, normal
from counterprior.models.base import Draws, Fit, Power, Priors, power_for, prior_for
from counterprior.models.contrasts import Contrast
from counterprior.models.linear.fits import GaussianFit
from counterprior.models.linear.model import Linear
from counterprior.numerics.arrays import Array, floats

# With fewer events than this expected in an arm, or fewer non-events, a posterior is too skewed to be called normal.
FEWEST_EXPECTED = 5
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_TOLERANCE, _MOST_SWEEPS = 1e-4, 50


@dataclass(frozen=True)
class BinaryArms:
    """For each row, the `patients` in either arm and the true risk in its control arm."""

    patients: Array
    control_risk: Array
    heterogeneity: Array

    @property
    def rough_covariance(self) -> Array:
        """Of the observed log odds ratios, were there no effect."""
        risk = self.control_risk
        return floats(self.heterogeneity + np.diag(2 / (self.patients * risk * (1 - risk))))


@dataclass(frozen=True)
class _StandIns:
    """Normal likelihoods of the arms' log odds, shaped (control or treated, data set, row)."""

    estimate: Array
    variance: Array


@dataclass(frozen=True)
class _Solution:
    """The posterior under stand-ins, whose log odds ratios have the precision matrix `weight` given θ."""

    mean: Array
    covariance: Array
    weight: Array
    residual: Array


class BinaryRows:
    """`linear` has the same design, and gives the quantities. `events` is shaped as the stand-ins are.

    A likelihood power scales the likelihood with the baselines and the random effects integrated out. It keeps
    the stand-ins of the plain fit, which at a power of 0.8 misplaces a mean by under 0.01 SD.
    """

    events: Array
    _start: _StandIns

    def __init__(self, linear: Linear, arms: BinaryArms) -> None:
        self.linear, self.arms = linear, arms
        self.parameters, self.design = linear.parameters, linear.observations.design

    def with_contrasts(self, contrasts: Mapping[str, Contrast]) -> "BinaryRows":
        return BinaryRows(self.linear.with_contrasts(contrasts), self.arms)

    def given(self, events: Array) -> "BinaryRows":
        model, others = copy(self), self.arms.patients - events
        model.events = events
        model._start = _StandIns(
            np.log((events + 0.5) / (others + 0.5)), 1 / (events + 0.5) + 1 / (others + 0.5)
        )
        model.linear = self.linear.given(model._start.estimate[1] - model._start.estimate[0])
        return model

    def true_values(self, truth: Draws, name: str) -> Array:
        return self.linear.true_values(truth, name)

    def replicate(self, truth: Draws, rng: np.random.Generator) -> Iterator[tuple["BinaryRows", slice]]:
        arms, ratios = self.arms, np.column_stack([truth[name] for name in self.parameters]) @ self.design.T
        variances, directions = np.linalg.eigh(arms.heterogeneity)
        # The symmetric root is the same whichever eigenvectors are found.
        root = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
        treated = expit(logit(arms.control_risk) + ratios + rng.standard_normal(ratios.shape) @ root)
        risks = np.stack(np.broadcast_arrays(arms.control_risk, treated))
        if (arms.patients * np.minimum(risks, 1 - risks) < FEWEST_EXPECTED).mean() > 0.01:
            raise InputError(
                f"over 1% of the simulated arms expect fewer than {FEWEST_EXPECTED} events, or non-events, which "
                "is too few for a linear design. Give more patients or milder true values, or state it as a network."
            )
        yield self.given(binomial.sample(rng, risks, arms.patients)), slice(None)

    def estimable(self, contrast: Contrast) -> bool:
        return self.linear.estimable(contrast)

    def prior_fit(self, priors: Priors) -> Fit:
        return self.linear.prior_fit(priors)

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> Fit:
        powered = [prior_for(priors, name).power(power_for(prior_power, name)) for name in self.parameters]
        normals = [prior if isinstance(prior, Normal) else Normal(0, np.inf) for prior in powered]
        means = np.stack(np.broadcast_arrays(*(prior.location for prior in normals)), axis=-1)
        precisions = np.stack(np.broadcast_arrays(*(prior.scale for prior in normals)), axis=-1) ** -2.0
        power, stand_ins = float(power_for(likelihood_power, "observed")), self._start
        for _ in range(_MOST_SWEEPS):
            solved = self._solve(stand_ins, means, precisions)
            better, log_correction = self._matched(stand_ins, solved)
            moved = np.abs(better.estimate - stand_ins.estimate) / np.sqrt(better.variance)
            if max(moved.max(), np.abs(better.variance / stand_ins.variance - 1).max()) < _TOLERANCE:
                break
            stand_ins = better
        else:
            raise NotAvailable("The fit did not settle: some arms have too few events.")
        if power != 1:
            solved = self._solve(stand_ins, means, precisions, power)
        fit = GaussianFit(self.linear.quantities, solved.mean, np.linalg.cholesky(solved.covariance))
        if power == 1 and precisions.all():
            fit.log_marginal = _log_marginal(solved, means, precisions) + log_correction
        return fit

    def _solve(self, stand_ins: _StandIns, means: Array, precisions: Array, power: float = 1) -> _Solution:
        design, ratios = self.design, stand_ins.estimate[1] - stand_ins.estimate[0]
        variances = stand_ins.variance.sum(axis=0)[..., None] * np.eye(len(design))
        weight = power * np.linalg.inv(self.arms.heterogeneity + variances)
        weighted = weight @ design
        covariance = np.linalg.inv(design.T @ weighted + precisions[..., None] * np.eye(len(self.parameters)))
        pull = np.einsum("...ij,...i->...j", weighted, ratios) + precisions * means
        mean = np.einsum("...ij,...j->...i", covariance, pull)
        return _Solution(mean, covariance, weight, ratios - mean @ design.T)

    def _matched(self, stand_ins: _StandIns, solved: _Solution) -> tuple[_StandIns, Array]:
        """Better stand-ins; and the log of the marginal likelihood over that which the present ones give."""
        weighted, estimate, variance = solved.weight @ self.design, stand_ins.estimate, stand_ins.variance
        # What all the rest predicts of a row's log odds ratio, and so of either arm's log odds.
        precision = np.linalg.diagonal(solved.weight) - np.vecdot(weighted @ solved.covariance, weighted)
        score = np.einsum("...ij,...j->...i", solved.weight, solved.residual) * floats([-1, 1])[:, None, None]
        precision = np.maximum(precision, 1e-12)
        rest_mean, rest_variance = estimate - score / precision, 1 / precision - variance
        centre, sd = estimate - variance * score, np.sqrt(variance * (1 - variance * precision))
        eta = centre + sd * _NODES[:, None, None, None]
        exact = binomial.logit_kernel(self.events, eta, self.arms.patients)
        log_ratio = exact - normal.log_density_of_squares((eta - estimate) ** 2, variance)
        peak = log_ratio[len(_NODES) // 2]
        moments = _WEIGHTS / _WEIGHTS.sum() * _NODES ** np.arange(3)[:, None]
        total, first, second = np.tensordot(moments, np.exp(log_ratio - peak), 1)
        mean, spread = centre + sd * first / total, sd**2 * (second / total - (first / total) ** 2)
        new_variance = 1 / np.maximum(1 / spread - 1 / rest_variance, 1e-3)
        better = _StandIns(mean + new_variance * (mean - rest_mean) / rest_variance, new_variance)
        constant = binomial.log_constant(self.events, self.arms.patients)
        return better, (np.log(total) + peak + constant).sum(axis=(0, 2))


def _log_marginal(solved: _Solution, means: Array, precisions: Array) -> Array:
    """Of the stand-ins' log odds ratios."""
    misfit = np.einsum("...i,...ij,...j->...", solved.residual, solved.weight, solved.residual)
    misfit += (precisions * (solved.mean - means) ** 2).sum(axis=-1)
    volume = np.linalg.slogdet(solved.weight / (2 * np.pi))[1] + np.linalg.slogdet(solved.covariance)[1]
    return floats((volume + np.log(precisions).sum(axis=-1) - misfit) / 2)
