"""Each arm's linear predictor, given draws of θ and τ. No prior on those changes it, so refits share it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from counterprior.models.network.joint import Joint
from counterprior.models.network.outcomes import Counts
from counterprior.models.network.problem import Network
from counterprior.models.network.smoothing import tilted
from counterprior.models.network.structure import Arms, Baseline, on_first_arms
from counterprior.models.network.studies import Studies
from counterprior.numerics.arrays import Array
from counterprior.numerics.sobol import sobol

_TAKEN_COLUMNS = 7  # of the Sobol sequence, by the draws of τ and θ


@dataclass(frozen=True)
class ArmDraws:
    """By draw and arm: η, and the means of the deviance and of the expected outcome over its random effect."""

    predictors: Array
    deviance: Array
    outcome: Array


def draw_arms(
    network: Network, studies: Studies, baseline: Baseline, joint: Joint, levels: Array
) -> ArmDraws:
    """`levels` holds uniform numbers by draw: one for each study's baseline, and then one for each arm."""
    arms, outcome = network.arms, network.outcome
    offsets, (of_studies, levels) = joint.theta @ network.design.T, np.hsplit(levels, [len(arms.sizes)])
    mean = offsets + studies.baselines(offsets, joint.tau, baseline, of_studies)[:, arms.study]
    mean, variance, _ = on_first_arms(arms.is_first, mean, arms.spread * joint.tau[:, None] ** 2, baseline)
    if isinstance(outcome, Counts) and arms.random:
        sd, found = np.sqrt(variance), np.empty((3, mean.size))
        means, sds, levels = mean.ravel(), sd.ravel(), levels.ravel()
        for index, some, quadrature in tilted(outcome, means, sds):
            centre, width = means[index], sds[index]
            expected = some.fitted(centre + width * quadrature.nodes)
            found[0, index] = centre + width * quadrature.quantile(levels[index])
            found[1:, index] = quadrature.expect(some.deviance(expected)), quadrature.expect(expected)
        return ArmDraws(*found.reshape(3, *mean.shape))
    if not arms.random:
        return ArmDraws(mean, outcome.deviance(fitted := outcome.fitted(mean)), fitted)
    shrink = variance / (variance + outcome.variance)
    mean = mean + shrink * (outcome.estimate - mean)
    predictors = mean + np.sqrt(shrink * outcome.variance) * ndtri(levels)
    return ArmDraws(predictors, outcome.deviance(mean) + shrink, mean)


def independent_levels(arms: Arms, count: int, rng: np.random.Generator) -> Array:
    """Stratified levels that leave the studies independent, as joint draws need."""
    shape = len(arms.sizes) + len(arms.study), count
    return rng.permuted((np.arange(count) + rng.uniform(1e-9, 1 - 1e-9, shape)) / count, axis=1).T


def even_levels(arms: Arms, start: int, stop: int) -> Array:
    """Levels that extend these draws of a Sobol sample by more coordinates, for summaries of single studies.

    All studies use the same few coordinates, each under a digital shift of its own.
    """
    place = np.arange(len(arms.study)) - arms.first[arms.study]
    columns = np.append(np.zeros(len(arms.sizes), dtype=int), 1 + place)
    digits = _digits(1 << (stop - 1).bit_length(), int(columns.max()) + 1)[start:stop, columns]
    return np.asarray(((digits ^ np.random.default_rng(0).integers(2**30, size=len(columns))) + 0.5) / 2**30)


@lru_cache(maxsize=4)
def _digits(count: int, columns: int) -> Array:
    points = sobol(count, _TAKEN_COLUMNS + columns, np.random.default_rng(1))
    return (points[:, _TAKEN_COLUMNS:] * 2**30).astype(int)
