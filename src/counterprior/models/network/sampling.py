"""Sobol importance sampling of (θ, τ), which measures its own error and works until that is small.

The weights use the exact likelihood, so the proposal decides only the precision. When the error is too
large the proposal is reshaped, and when that no longer helps the draws are multiplied.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from weakref import proxy

import numpy as np
from scipy.special import fdtri, gammaincinv, gammaln, ndtr

from counterprior import progress
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.models.network.joint import Joint
from counterprior.models.network.outcomes import log_normal
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.proposal import LARGEST_TAU, Proposal, propose
from counterprior.models.network.reshaping import Bend, learn_bends, reshape
from counterprior.models.network.structure import Baseline
from counterprior.models.network.studies import Studies
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.pareto import smooth_weights
from counterprior.numerics.sobol import sobol_normal

METHOD = "Sobol importance sampling"
AIM = 0.012  # the largest standard error of a mean, in posterior SDs, at which the work stops
TOLERATED = 0.02
# A fit that misses the aim despite every effort has rare large weights, which understate its error.
TOLERATED_AT_LAST = 0.015
FEWEST_EFFECTIVE = 1500
BLOCKS = 8
MOST_DRAWS = 2**17
MOST_ENTRIES = 2**24  # draws times arms, or times what is kept of each draw
ATTEMPTS = 9
WIDEST_BASELINE = 2000.0  # the largest SD whose tails the tables of study likelihoods follow
_SOBOL_COLUMNS = 7
# Pareto's k means nothing while even the largest weight is below this share of the whole.
_TINY_SHARE = 2e-3


@dataclass(frozen=True)
class Sample:
    """Draws from a proposal, with the points that they were made from."""

    proposal: Proposal
    bends: list[Bend] | None  # None on a first attempt, which also has lighter tails
    points: Array
    joint: Joint
    log_density: Array
    log_likelihoods: dict[Baseline, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Weighted:
    joint: Joint
    weights: Array
    log_marginal: float | None
    accuracy: Accuracy

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @property
    def shortfall(self) -> float:
        """The factor by which the draws would have to be multiplied: at most one when they are enough."""
        factor = max(((self.accuracy.error or 0) / AIM) ** 2, FEWEST_EFFECTIVE / self.effective_size)
        return factor if self.accuracy.reliable else max(factor, 2.5)


class Sampler:
    """The error is measured on τ and on `watched` · θ.

    `heavy` arguments mark the entries of (θ, τ) whose SD is infinite, and so cannot be checked.
    """

    def __init__(self, network: Network, studies: Studies, spares: int, watched: Array) -> None:
        self.network, self.studies, self.spares, self.watched = network, studies, spares, watched
        # A proxy, so that the draws are freed with the sampler and do not wait for the cycle collector.
        self._settled = lru_cache(maxsize=3)(partial(Sampler._settle, proxy(self)))

    def posterior(self, assumed: Assumptions, nearby: Assumptions, heavy: tuple[bool, ...]) -> Weighted:
        """Reweight the draws made for `nearby` if they will do, and otherwise make new ones."""
        sample, own = self._settled(nearby, heavy)
        if assumed == nearby:
            return own
        weighted = self._weigh(sample, assumed, heavy)
        # A small change must keep the draws, since a check reads the difference between two fits.
        gentle = weighted.effective_size > 0.8 * own.effective_size
        return weighted if gentle or weighted.shortfall <= 2 else self._settle(assumed, heavy)[1]

    def roughly(self, assumed: Assumptions, nearby: Assumptions, heavy: tuple[bool, ...]) -> Weighted | None:
        """The draws made for `nearby`, reweighted, if they give the two digits that a p-value needs."""
        sample, _ = self._settled(nearby, heavy)
        smoothed = smooth_weights(self._log_weights(sample, assumed))
        if smoothed.effective_size < FEWEST_EFFECTIVE / 2 or (
            smoothed.k > 0.7 and smoothed.weights.max() > _TINY_SHARE
        ):
            return None
        return Weighted(sample.joint, smoothed.weights, None, Accuracy(METHOD, smoothed.effective_size**-0.5))

    def enlarged(self, assumed: Assumptions, heavy: tuple[bool, ...], effective: int) -> Weighted:
        """The same posterior with about so many effective draws, as far as memory allows."""
        sample, weighted = self._settled(assumed, heavy)
        count = self._affordable(len(sample.points) * effective / weighted.effective_size)
        if count <= len(sample.points):
            return weighted
        return self._weigh(self._draw(sample.proposal, sample.bends, count, seed=0), assumed, heavy)

    def _settle(self, assumed: Assumptions, heavy: tuple[bool, ...]) -> tuple[Sample, Weighted]:
        proposal = propose(self.network, assumed)
        sample = self._draw(proposal, None, 8192 if self.network.size <= 2 else 4096, seed=0)
        weighted = self._weigh(sample, assumed, heavy)
        count, previous = len(sample.points), np.inf
        if 1 < weighted.shortfall <= 2 and weighted.effective_size > 0.8 * count:
            sample = self._draw(proposal, None, count := 2 * count, seed=0)
            weighted = self._weigh(sample, assumed, heavy)
        for attempt in range(1, ATTEMPTS + 1):
            if weighted.shortfall <= 1 or proposal.cut_short:
                break
            progress.report("Improving the sampler", attempt, ATTEMPTS)
            # The draws that this proposal would need: once bending stops lowering that, only more draws help.
            need = weighted.shortfall * len(sample.points)
            if (attempt > 2 and need > previous / 4) or weighted.effective_size < 1000:
                count = self._affordable(count * (2 if attempt < 4 else min(weighted.shortfall, 4)))
            bends = (sample.bends or []) + learn_bends(
                sample.points, self._aim(sample, weighted, heavy), proposal.directions()
            )
            trial = self._draw(proposal, bends, count, attempt)
            tried, previous = self._weigh(trial, assumed, heavy), need
            last = len(sample.points) == count == self._affordable(np.inf)
            if not last or tried.shortfall < weighted.shortfall:
                sample, weighted = trial, tried
            if last:
                break
        if weighted.accuracy.reliable and (weighted.accuracy.error or 0) > TOLERATED_AT_LAST:
            doubted = replace(weighted.accuracy, reliable=False, note=_too_rough(weighted.weights))
            weighted = replace(weighted, accuracy=doubted)
        return sample, weighted

    def _aim(self, sample: Sample, weighted: Weighted, heavy: tuple[bool, ...]) -> Array:
        """Log weights for the best proposal. It is the posterior, with more in any far tail that decides an SD."""
        values, weights = self._watched(sample, np.array(heavy)), weighted.weights
        squares = (values - (values @ weights)[:, None]) ** 2
        farthest = np.max(squares / np.maximum(squares @ weights, 1e-100)[:, None], axis=0)
        return floats(np.log(np.maximum(weights, 1e-300)) + np.log(np.hypot(1, farthest / 6)))

    def _affordable(self, wanted: float) -> int:
        width = max(len(self.network.design), 4 * (self.network.size + self.spares))
        most = min(MOST_DRAWS, max(MOST_ENTRIES // width, 16384))
        return int(min(2 ** np.ceil(np.log2(wanted)), 2 ** np.floor(np.log2(most))))

    def _draw(self, proposal: Proposal, bends: list[Bend] | None, count: int, seed: int) -> Sample:
        random = proposal.cells is not None
        size = self.network.size
        freedom = 12 + 3 * size + size**2 / 4 if bends is None else 4 + size / 2
        points, spare, log_density = _base_points(count, size, freedom, random, self.spares, seed)
        bent, log_slope = reshape(points, bends or [])
        theta, tau, log_jacobian = proposal.draw(bent)
        return Sample(
            proposal, bends, points, Joint(theta, tau, spare), log_density - log_slope - log_jacobian
        )

    def _log_weights(self, sample: Sample, assumed: Assumptions) -> Array:
        network, known = self.network, sample.log_likelihoods
        if assumed.baseline not in known:
            by_study = self.studies.log_likelihood(
                sample.joint.theta @ network.design.T, sample.joint.tau, assumed.baseline
            )
            if len(network.within.values):
                by_study += network.within.log_likelihood(sample.joint.theta, by_study.shape[1])
            if len(known) > 2:
                known.popitem()
            known[assumed.baseline] = by_study
        log_likelihood = known[assumed.baseline] @ floats(assumed.powers)
        return floats(
            log_likelihood + assumed.log_prior(sample.joint.theta, sample.joint.tau) - sample.log_density
        )

    def _weigh(self, sample: Sample, assumed: Assumptions, heavy: tuple[bool, ...]) -> Weighted:
        log_weights = self._log_weights(sample, assumed)
        top = float(log_weights.max())
        if not np.isfinite(top):
            raise NotAvailable("The prior and the data are too far apart for the posterior to be located.")
        weights = np.exp(log_weights - top)
        log_marginal = top + float(np.log(weights.mean()))
        weights /= weights.sum()
        accuracy = _accuracy(self._watched(sample, np.array(heavy)), weights, log_weights)
        if sample.proposal.cut_short:
            note = (
                f"The posterior of tau reaches past {LARGEST_TAU:,.0f}. Give tau a prior with a lighter tail."
            )
            accuracy = replace(accuracy, reliable=False, note=note)
        if self._outruns_tables(sample.joint, weights, assumed.baseline):
            note = (
                "Arms with no events let an effect run further than can be computed under so vague a "
                f"baseline prior. Give baseline an SD of at most {WIDEST_BASELINE:,.0f}."
            )
            accuracy = replace(accuracy, reliable=False, note=note)
        return Weighted(sample.joint, weights, log_marginal, accuracy)

    def _outruns_tables(self, joint: Joint, weights: Array, baseline: Baseline) -> bool:
        if not (WIDEST_BASELINE**2 < baseline.variance < np.inf and self.network.outcome.open_side.any()):
            return False
        farthest = np.abs(joint.theta @ self.network.contrasts.T).max(axis=1)
        return bool(weights @ (farthest > 2 * WIDEST_BASELINE) > 0.01)

    def _watched(self, sample: Sample, heavy: Array) -> Array:
        values, wild = self.watched @ sample.joint.theta.T, np.abs(self.watched) @ heavy[:-1] > 0
        if sample.proposal.cells is not None:
            values, wild = np.concatenate([values, [sample.joint.tau]]), np.append(wild, heavy[-1])
        values[wild] = np.arcsinh(values[wild] / self.network.unit)
        return floats(values)


def _accuracy(values: Array, weights: Array, log_weights: Array) -> Accuracy:
    """Standard errors from the scatter between blocks of the Sobol sequence, each of which is balanced.

    The blocks also complement each other, so this errs on the large side. An SD's relative error counts
    5/3 times, since 3% in an SD matters as much as 0.05 SD in a mean.
    """
    gaps = values - (values @ weights)[:, None]
    first = (gaps * weights).reshape(len(values), BLOCKS, -1)
    second = np.einsum("qbn,qbn->qb", first, gaps.reshape(first.shape))
    variance = np.maximum(second.sum(axis=1, keepdims=True), 1e-300)
    of_mean = first.sum(axis=2) / np.sqrt(variance)
    of_sd = (second / variance - weights.reshape(BLOCKS, -1).sum(axis=1)) / 2
    scatter = np.sum(np.concatenate([of_mean, of_sd * 5 / 3]) ** 2, axis=1) * BLOCKS / (BLOCKS - 1)
    error, effective = float(np.sqrt(scatter.max())), float(1 / (weights @ weights))
    k = smooth_weights(log_weights).k if weights.max() > _TINY_SHARE else None
    if error <= TOLERATED and effective >= FEWEST_EFFECTIVE / 2 and not (k is not None and k > 0.7):
        return Accuracy(METHOD, error, k)
    return Accuracy(METHOD, max(error, effective**-0.5), k, False, _too_rough(weights))


def _too_rough(weights: Array) -> str:
    return (
        f"The posterior is too far from normal for the sampler: {len(weights):,} draws were worth "
        f"{1 / (weights @ weights):,.0f}. Arms with no events can do that under priors that are very vague or "
        "heavy-tailed. Try narrower normal priors on the effects and baselines."
    )


@lru_cache(maxsize=4)
def _base_points(
    count: int, size: int, freedom: float, random: bool, spares: int, seed: int
) -> tuple[Array, Array, Array]:
    """Points for the proposal, spare normals, and the log density of the points.

    The coordinates for θ are multivariate t. Its tails outlast those of any log-concave posterior, which
    keeps the weights bounded.
    """
    rng = np.random.default_rng(seed)
    normals = _balanced(sobol_normal(count, random + size + spares, rng), rng)
    points, levels = normals[:, : random + size].copy(), ndtr(np.linspace(-7, 7, 561))
    # Each squared radius moves from its chi-squared quantile to the same quantile of size × F.
    before, after = 2 * gammaincinv(size / 2, levels), size * fdtri(size, freedom, levels)
    squares = np.sum(points[:, random:] ** 2, axis=1)
    points[:, random:] *= np.interp(squares, before, np.sqrt(after / before))[:, None]
    log_density = gammaln((freedom + size) / 2) - gammaln(freedom / 2) - size / 2 * np.log(freedom * np.pi)
    log_density -= (freedom + size) / 2 * np.log1p(np.sum(points[:, random:] ** 2, axis=1) / freedom)
    if random:
        log_density += log_normal(points[:, 0], 1.0)
    return points, normals[:, random + size :], log_density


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
