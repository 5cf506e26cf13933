"""A normal approximation to θ given each of several values of τ, by expectation propagation.

Each arm's likelihood, and each prior that is not normal, is replaced by a normal *site*, chosen so that
the approximation keeps the mean and variance that the true factor would give it. Unlike
curvature at the mode, that sees how far a vague prior lets an effect run when an arm has no events.
The result only guides importance sampling, which removes its error.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, Mixture
from counterprior.inference.gaussian import Conditional
from counterprior.models.network.gaussian import Pooled, arm_levels, pool, solve
from counterprior.models.network.outcomes import Counts, Means, log_normal
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.smoothing import tilted
from counterprior.models.network.structure import on_first_arms
from counterprior.numerics.arrays import Array, floats

ROUNDS = 40
SETTLED = 0.03  # the change, in SDs, at which the rounds stop
# Normal scores at which the marginal of an effect with a non-normal prior is tabulated.
_SCORES = np.linspace(-6.4, 6.4, 129)
_GRID_SCORES = np.linspace(-7.5, 7.5, 151)
_CENTRAL = np.exp(-(_SCORES**2) / 2) * (np.abs(_SCORES) < 3.6)


@dataclass(frozen=True)
class Approximation:
    """θ given each τ, with a site in `prior_sites` for each entry whose prior is not normal."""

    conditional: Conditional
    log_marginal: Array
    prior_sites: dict[int, "PriorSite"]
    pooled: Pooled  # the arms' own sites


def propagate(network: Network, assumed: Assumptions, tau: Array, rounds: int = ROUNDS) -> Approximation:
    """Approximate θ at each τ. With no `rounds` the arms keep their usual normals, enough to locate τ."""
    powers = floats(assumed.powers)
    included, sites = floats(powers > 0), _first_sites(network, assumed, len(tau))
    prior_sites = {index: PriorSite(assumed.effects[index], len(tau)) for index in assumed.shaped}
    outcome, corrections = network.outcome, np.zeros(len(tau))

    def solved(study_powers: Array) -> tuple[Pooled, Conditional]:
        means, precisions = (np.tile(part, (len(tau), 1)) for part in assumed.normal)
        for index, site in prior_sites.items():
            means[:, index], precisions[:, index] = site.mean, site.precision
        pooled = pool(network.arms, sites, tau, assumed.baseline)
        return pooled, solve(network, pooled, study_powers, (means, precisions), assumed.unmixing)

    pooled, conditional = solved(included)
    counted = isinstance(outcome, Counts) and rounds > 0
    for step in range(max(rounds, 2) if counted or prior_sites else 0):
        damping, before = (1.0 if step == 0 else 0.7), conditional
        if counted and isinstance(outcome, Counts):
            cavity = _cavities(network, assumed, tau, pooled, conditional)
            sites, by_arm = _updated_sites(outcome, sites, cavity, damping, included[network.arms.study] > 0)
            corrections = by_arm @ powers[network.arms.study]
        for index, site in prior_sites.items():
            site.update(conditional.mean[:, index], conditional.variance[:, index], damping)
        pooled, conditional = solved(included)
        shift = np.abs(conditional.mean - before.mean) / np.sqrt(conditional.variance)
        if max(shift.max(), np.abs(np.log(conditional.variance / before.variance)).max() / 2) < SETTLED:
            break
    if (powers != included).any():
        conditional = solved(powers)[1]
    for index, site in prior_sites.items():
        corrections = corrections + site.tilt(conditional.mean[:, index], conditional.variance[:, index])
    return Approximation(conditional, conditional.log_marginal + corrections, prior_sites, pooled)


def _first_sites(network: Network, assumed: Assumptions, count: int) -> Means:
    outcome, arms = network.outcome, network.arms
    estimate, variance = outcome.estimate, outcome.variance
    if not assumed.baseline.flat:
        # A study with no events at all drifts as far as the baseline prior lets it.
        adrift = arms.empty(outcome.open_side)[arms.study]
        estimate = estimate + adrift * outcome.open_side * np.sqrt(assumed.baseline.variance)
        variance = variance + adrift * assumed.baseline.variance
    return Means(np.tile(estimate, (count, 1)), np.tile(variance, (count, 1)))


def _cavities(
    network: Network, assumed: Assumptions, tau: Array, pooled: Pooled, conditional: Conditional
) -> tuple[Array, Array]:
    """The mean and variance of each arm's η, from everything but that arm's own site."""
    arms = network.arms
    constant, rows = arm_levels(network, pooled)
    mean, variance = conditional.project(rows)
    mean, variance = mean + constant, variance + 1 / pooled.total[:, arms.study]
    cavity = 1 / np.maximum(1 / variance - pooled.weight, 1e-10 * pooled.weight)
    mean = mean + cavity * pooled.weight * (mean - pooled.estimate)
    return on_first_arms(arms.is_first, mean, cavity + arms.spread * tau[:, None] ** 2, assumed.baseline)[:2]


def _updated_sites(
    outcome: Counts, sites: Means, cavity: tuple[Array, Array], damping: float, used: Array
) -> tuple[Means, Array]:
    """New sites, and the log of the factor by which each falls short of the likelihood that it stands for."""
    mean, variance = cavity
    sd, found = np.sqrt(variance), np.empty((3, mean.size))
    for index, _, quadrature in tilted(outcome, mean, sd):
        found[:, index] = quadrature.log_integral - np.log(2 * np.pi) / 2, *quadrature.moments()
    log_integral, shift, shrink = found.reshape(3, *mean.shape)
    gain = np.maximum(1 / shrink - 1, 1e-6)
    precision, pull = gain / variance, shift * (1 + gain) / sd
    precision = damping * precision + (1 - damping) / sites.variance
    pull = damping * pull + (1 - damping) * (sites.estimate - mean) / sites.variance
    gap = pull / precision
    # The site of a study that is left out stays put, since nothing might stop it from running off.
    updated = Means(np.where(used, mean + gap, sites.estimate), np.where(used, 1 / precision, sites.variance))
    return updated, log_integral - log_normal(gap, variance + 1 / precision)


class PriorSite:
    """The normal stand-in for one prior, at each τ."""

    def __init__(self, prior: Distribution, count: int) -> None:
        self.prior = prior
        self.marks = prior.quantiles(ndtr(_GRID_SCORES)) if prior.proper else np.ones(len(_GRID_SCORES))
        low, middle, high = np.interp([-2, 0, 2], _GRID_SCORES, self.marks)
        self.mean, self.precision = np.full(count, middle), np.full(count, (high - low or 1e3) ** -2)

    def tilt(self, mean: Array, variance: Array) -> Array:
        """Tabulate the marginal with the true prior in place of the site, and give the log of their ratio."""
        self.cavity = np.maximum(1 / variance - self.precision, 1e-9 / variance)
        # About the current mean, the cavity is exp(pull · x − cavity · x² / 2).
        self.pull = self.precision * (mean - self.mean)
        own, wide = np.sqrt(variance)[:, None] * _GRID_SCORES, self.cavity[:, None] ** -0.5 * _GRID_SCORES
        grid = np.concatenate(
            [own, 4 * own, (self.pull / self.cavity)[:, None] + wide, self.marks - mean[:, None]], axis=1
        )
        lower, upper = (np.clip(end - mean[:, None], -1e150, 1e150) for end in self.prior.support)
        grid = np.sort(np.clip(grid, lower, upper), axis=1)
        middle = (grid[:, 1:] + grid[:, :-1]) / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            log_mass = self.prior.log_pdf(mean[:, None] + middle) + np.log(np.diff(grid, axis=1))
        log_mass = np.where(log_mass < np.inf, log_mass, -np.inf)
        log_mass += middle * (self.pull[:, None] - self.cavity[:, None] * middle / 2)
        top = log_mass.max(axis=1)
        below = np.pad(np.cumsum(np.exp(log_mass - top[:, None]), axis=1), ((0, 0), (1, 0)))
        self.quantiles = mean[:, None] + np.stack(
            [
                np.interp(ndtr(_SCORES) * masses[-1], masses, points)
                for masses, points in zip(below, grid, strict=True)
            ]
        )
        with_site = log_normal(mean - self.mean, 1 / self.precision) + np.log(2 * np.pi * variance) / 2
        return floats(top + np.log(below[:, -1]) - with_site)

    def landmarks(self) -> Array:
        """Points that resolve the prior wherever the posterior may be, at any τ, and that reach well past it."""
        bulk = self.quantiles[len(self.quantiles) // 2, 24:-24:4]
        low, high = self.quantiles.min(), self.quantiles.max()
        beyond = (high - low) * np.array([0, 0.1, 0.3, 1, 10])
        parts = self.prior.parts if isinstance(self.prior, Mixture) else [self.prior]
        own = [part.quantiles(ndtr(np.linspace(-3, 3, 13))) for part in parts[:8] if part.proper]
        across = np.quantile(self.quantiles[:, 24:-24], np.linspace(0, 1, 9))
        return np.concatenate(
            [bulk, across, low - beyond, high + beyond, self.marks[:45:5], self.marks[:-45:-5], *own]
        )

    def update(self, mean: Array, variance: Array, damping: float) -> None:
        self.tilt(mean, variance)
        centre = np.average(self.quantiles, axis=1, weights=_CENTRAL)
        spread = np.average((self.quantiles - centre[:, None]) ** 2, axis=1, weights=_CENTRAL)
        precision = np.maximum(1 / spread - self.cavity, 1e-3 / spread)
        pull = (centre - mean) * (self.cavity + precision) - self.pull
        pull = damping * pull - (1 - damping) * self.pull
        self.precision = damping * precision + (1 - damping) * self.precision
        self.mean = mean + pull / self.precision
