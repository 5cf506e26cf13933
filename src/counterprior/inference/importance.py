"""Sobol importance sampling, which measures its own error and works until that is small.

A model gives a `Proposal` and a `Target`, which agree on a type of draws. The weights use the target's exact
density, so the proposal decides only the precision. When the error is too large the proposal is adapted, and
when that stops helping the draws are multiplied.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np
from scipy.special import fdtri, gammaincinv, gammaln, ndtr

from counterprior import progress
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.adaptation import ProposalMap, apply_maps, learn_maps
from counterprior.inference.gaussian import LOG_TWO_PI
from counterprior.inference.weights import TINY_SHARE, weight_doubt
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.pareto import effective_draws, smooth_weights
from counterprior.numerics.sampling_error import average_errors
from counterprior.numerics.sobol import sobol_normal

METHOD = "Sobol importance sampling"
AIM = 0.012  # the largest standard error of a mean, in posterior SDs, at which the work stops
TOLERATED = 0.02
# A fit that misses the aim despite every effort has rare large weights, which understate its error.
TOLERATED_AT_LAST = 0.015
AIMED_EFFECTIVE = 1500
FEWEST_EFFECTIVE = 750
BLOCKS = 8
MOST_DRAWS = 2**17
MOST_ENTRIES = 2**24
ATTEMPTS = 9
_SOBOL_COLUMNS = 7

DrawsT = TypeVar("DrawsT")


@dataclass(frozen=True)
class Proposal(Generic[DrawsT]):
    """A map from points that are roughly standard normal to draws that are close to the posterior."""

    # From the points and the extra normals to the draws, and the log of the Jacobian in the points.
    transform: Callable[[Array, Array], tuple[DrawsT, Array]]
    # The coordinates that get the tails of a t distribution.
    dimensions: int
    # Coordinates before those that stay normal, for parameters whose tails `transform` widens itself.
    leading_dimensions: int = 0
    # Standard normals that take no part in the weights, as for the random effects of a new study.
    extra_dimensions: int = 0
    # Unit vectors along which the posterior is most likely to be skewed; by default the axes.
    directions: Callable[[], Array] | None = None
    # How many numbers the target works with for each draw, which limits the draws.
    entries: int = 0
    # Why the proposal misses a part of the posterior, if it is known to. No more work is then done.
    doubt: str | None = None


@dataclass(frozen=True)
class Target(Generic[DrawsT]):
    """A posterior, as functions of the draws."""

    # The log of prior times likelihood. With all its constants, it gives the marginal likelihood.
    log_density: Callable[[DrawsT], Array]
    # The quantities whose error is measured, shaped (quantity, draw). Each must have an SD.
    monitored: Callable[[DrawsT], Array]
    # What a user can do when the sampler fails.
    advice: str = "Try narrower priors."
    # The model's own reason to distrust draws with these weights, if it has one.
    doubt: Callable[[DrawsT, Array], str | None] = lambda draws, weights: None


@dataclass(frozen=True)
class Sample(Generic[DrawsT]):
    """Draws from a proposal, with the points that they were made from and their log density."""

    proposal: Proposal[DrawsT]
    maps: list[ProposalMap] | None  # None on a first attempt, which also has lighter tails
    points: Array
    draws: DrawsT
    log_density: Array


@dataclass(frozen=True)
class Weighted(Generic[DrawsT]):
    """A sample, with the normalised weights that make it stand for a target."""

    sample: Sample[DrawsT]
    weights: Array
    log_marginal: float | None
    accuracy: Accuracy

    @property
    def effective_size(self) -> float:
        return effective_draws(self.weights)

    @property
    def shortfall(self) -> float:
        """The factor by which the draws would have to be multiplied: at most one when they are enough."""
        factor = max(((self.accuracy.error or 0) / AIM) ** 2, AIMED_EFFECTIVE / self.effective_size)
        return factor if self.accuracy.reliable else max(factor, 2.5)


def importance_sample(proposal: Proposal[DrawsT], target: Target[DrawsT]) -> Weighted[DrawsT]:
    """A weighted sample of the target that meets the aim, or else is marked as unreliable."""
    count, previous = 8192 if proposal.dimensions <= 2 else 4096, np.inf
    best = _weigh(_draw(proposal, None, count), target)
    if 1 < best.shortfall <= 2 and best.effective_size > 0.8 * count:
        best = _weigh(_draw(proposal, None, count := 2 * count), target)
    for attempt in range(1, ATTEMPTS + 1):
        if best.shortfall <= 1 or proposal.doubt:
            break
        progress.report("Improving the sampler", attempt, ATTEMPTS)
        # The draws that this proposal would need: once adapting stops lowering that, only more draws help.
        need = best.shortfall * len(best.weights)
        if (attempt > 2 and need > previous / 4) or best.effective_size < 1000:
            count = _affordable(proposal, count * (2 if attempt < 4 else min(best.shortfall, 4)))
        tried, previous = _weigh(_draw(proposal, _adapted(best, target), count, attempt), target), need
        last = len(best.weights) == count == _affordable(proposal, np.inf)
        if not last or tried.shortfall < best.shortfall:
            best = tried
        if last:
            break
    if best.accuracy.reliable and (best.accuracy.error or 0) > TOLERATED_AT_LAST:
        return replace(best, accuracy=best.accuracy.doubted(_too_rough(best.weights, target)))
    return best


def reweight(known: Weighted[DrawsT], target: Target[DrawsT]) -> Weighted[DrawsT] | None:
    """The same draws weighted for another target, or None if it needs draws of its own."""
    weighted = _weigh(known.sample, target)
    # A small change must keep the draws, since a check reads the difference between two fits.
    gentle = weighted.effective_size > 0.8 * known.effective_size
    return weighted if gentle or weighted.shortfall <= 2 else None


def reweight_roughly(known: Weighted[DrawsT], target: Target[DrawsT]) -> Weighted[DrawsT] | None:
    """The same draws with smoothed weights, if they give the two digits that a p-value needs."""
    log_weights = _log_weights(known.sample, target)
    smoothed = smooth_weights(log_weights, tail=0)
    if smoothed.weights.max() > TINY_SHARE:
        smoothed = smooth_weights(log_weights)
    if weight_doubt(smoothed.weights, smoothed.k, fewest=FEWEST_EFFECTIVE, bounded=True):
        return None
    return Weighted(known.sample, smoothed.weights, None, Accuracy(METHOD, smoothed.effective_size**-0.5))


def enlarge(known: Weighted[DrawsT], target: Target[DrawsT], effective: int) -> Weighted[DrawsT]:
    """The same posterior with about so many effective draws, as far as memory allows."""
    proposal = known.sample.proposal
    count = _affordable(proposal, len(known.weights) * effective / known.effective_size)
    return known if count <= len(known.weights) else _weigh(_draw(proposal, known.sample.maps, count), target)


def _affordable(proposal: Proposal[DrawsT], wanted: float) -> int:
    entries = max(proposal.entries, 4 * (proposal.dimensions + proposal.extra_dimensions))
    most = min(MOST_DRAWS, max(MOST_ENTRIES // entries, 16384))
    return int(min(2 ** np.ceil(np.log2(wanted)), 2 ** np.floor(np.log2(most))))


def _adapted(weighted: Weighted[DrawsT], target: Target[DrawsT]) -> list[ProposalMap]:
    """Maps towards the best proposal, which is the posterior with more in any far tail that decides an SD."""
    sample, weights = weighted.sample, weighted.weights
    values = target.monitored(sample.draws)
    squares = (values - (values @ weights)[:, None]) ** 2
    farthest = np.max(squares / np.maximum(squares @ weights, 1e-100)[:, None], axis=0)
    log_weights = np.log(np.maximum(weights, 1e-300)) + np.log(np.hypot(1, farthest / 6))
    directions = (
        sample.proposal.directions() if sample.proposal.directions else np.eye(sample.points.shape[1])
    )
    return (sample.maps or []) + learn_maps(sample.points, log_weights, directions)


def _draw(
    proposal: Proposal[DrawsT], maps: list[ProposalMap] | None, count: int, seed: int = 0
) -> Sample[DrawsT]:
    size = proposal.dimensions
    df = 12 + 3 * size + size**2 / 4 if maps is None else 4 + size / 2
    points, extra, log_density = _base_points(
        count, proposal.leading_dimensions, size, proposal.extra_dimensions, df, seed
    )
    moved, log_slope = apply_maps(points, maps or [])
    draws, log_jacobian = proposal.transform(moved, extra)
    return Sample(proposal, maps, points, draws, log_density - log_slope - log_jacobian)


def _log_weights(sample: Sample[DrawsT], target: Target[DrawsT]) -> Array:
    return floats(target.log_density(sample.draws) - sample.log_density)


def _weigh(sample: Sample[DrawsT], target: Target[DrawsT]) -> Weighted[DrawsT]:
    log_weights = _log_weights(sample, target)
    top = float(log_weights.max())
    if not np.isfinite(top):
        raise NotAvailable("The prior and the data are too far apart for the posterior to be located.")
    weights = np.exp(log_weights - top)
    log_marginal = top + float(np.log(weights.mean()))
    weights /= weights.sum()
    error = _largest_error(target.monitored(sample.draws), weights)
    k = smooth_weights(log_weights).k if weights.max() > TINY_SHARE else None
    if error <= TOLERATED and not weight_doubt(weights, k or 0, fewest=FEWEST_EFFECTIVE, bounded=True):
        accuracy = Accuracy(METHOD, error, k)
    else:
        error = max(error, effective_draws(weights) ** -0.5)
        accuracy = Accuracy(METHOD, error, k).doubted(_too_rough(weights, target))
    doubt = target.doubt(sample.draws, weights) or sample.proposal.doubt
    return Weighted(sample, weights, log_marginal, accuracy.doubted(doubt))


def _largest_error(values: Array, weights: Array) -> float:
    """The largest standard error, in SDs, from the scatter between balanced blocks of the Sobol sequence.

    The blocks also complement each other, so this errs on the large side. An SD's relative error counts
    5/3 times, since 3% in an SD matters as much as 0.05 SD in a mean.
    """
    gaps = values - (values @ weights)[:, None]
    of_mean = average_errors(gaps, weights, BLOCKS)
    squares = np.square(gaps, out=gaps)
    variance = np.maximum(squares @ weights, 1e-300)
    of_mean /= np.sqrt(variance)
    of_sd = average_errors(squares, weights, BLOCKS) / (2 * variance)
    return float(np.maximum(of_mean, of_sd * 5 / 3).max())


def _too_rough(weights: Array, target: Target[DrawsT]) -> str:
    return (
        f"The posterior is too far from normal for the sampler: {len(weights):,} draws were worth "
        f"{effective_draws(weights):,.0f}. {target.advice}"
    )


@lru_cache(maxsize=4)
def _base_points(
    count: int, leading: int, size: int, extra: int, df: float, seed: int
) -> tuple[Array, Array, Array]:
    """Points for the proposal, the extra normals, and the log density of the points.

    After the `leading` normal coordinates come `size` that are multivariate t. Its tails outlast those of any
    log-concave posterior, which keeps the weights bounded.
    """
    rng = np.random.default_rng(seed)
    normals = _balanced(sobol_normal(count, leading + size + extra, rng), rng)
    points, levels = normals[:, : leading + size].copy(), ndtr(np.linspace(-7, 7, 561))
    # Each squared radius moves from its chi-squared quantile to the same quantile of size × F.
    before, after = 2 * gammaincinv(size / 2, levels), size * fdtri(size, df, levels)
    squares = np.sum(points[:, leading:] ** 2, axis=1)
    points[:, leading:] *= np.interp(squares, before, np.sqrt(after / before))[:, None]
    log_density = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
    log_density -= (df + size) / 2 * np.log1p(np.sum(points[:, leading:] ** 2, axis=1) / df)
    log_density -= np.sum(points[:, :leading] ** 2 + LOG_TWO_PI, axis=1) / 2
    return points, normals[:, leading + size :], log_density


def _balanced(normals: Array, rng: np.random.Generator) -> Array:
    """Give each block exactly the right covariance.

    In so few points, the later Sobol columns depend on the earlier ones, so those are shuffled first.
    """
    blocks = normals.reshape(BLOCKS, -1, normals.shape[1]).copy()
    blocks[..., _SOBOL_COLUMNS:] = rng.permuted(blocks[..., _SOBOL_COLUMNS:], axis=1)
    leading = blocks[..., : blocks.shape[1] // 4]
    roots = np.linalg.cholesky(leading.mT @ leading / blocks.shape[1])
    leading[:] = leading @ np.linalg.inv(roots).mT
    return blocks.reshape(normals.shape)
