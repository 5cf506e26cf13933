"""Simulated patients. What is random about each is drawn once, and gives an outcome under any arm."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from counterprior.distributions.links import IDENTITY, Link
from counterprior.numerics.arrays import Array, floats

Outcome = Literal["binary", "normal", "count"]

_LARGEST_SUMMED_MEAN = 200


@dataclass(frozen=True)
class Truth:
    """How outcomes arise. `values` are the arms' risks, means or rates.

    That of the arm `anchor` moves by `drift`, and by `trend` between the first patient and the last. The others
    keep their distance from it on `link`. A normal outcome has the SD `sd`, even with Student-t errors on `df`
    degrees of freedom. `icc` is the correlation within a cluster. `overdispersion` is the variance of a gamma
    factor on the rate of each patient, or of each cluster.
    """

    outcome: Outcome
    values: tuple[float, ...]
    cluster_size: int = 1
    exposure: float = 1
    sd: float = 1
    df: float = np.inf
    icc: float = 0
    overdispersion: float = 0
    drift: float = 0
    trend: float = 0
    anchor: int = 0
    link: Link = IDENTITY

    def at(self, time: float) -> Array:
        """Each arm's value when this share of the planned patients have entered."""
        start, move = self.values[self.anchor], self.drift + self.trend * time
        return self.link.shift(self.values, self.link(start + move) - self.link(start))

    def draw(self, trials: int, units: int, rng: np.random.Generator) -> Array:
        """What is random about each unit (a patient or a cluster), shaped (trial, unit, part)."""
        shape = trials, units, self.cluster_size
        if self.outcome == "binary":
            return self._correlated(rng.random(shape), rng)
        if self.outcome == "count":
            ranks, spread = rng.random(shape[:2]), self.overdispersion
            frailty = rng.gamma(1 / spread, spread, shape[:2]) if spread else np.ones(shape[:2])
            return np.stack([ranks, frailty], axis=-1)
        errors = rng.standard_normal(shape)
        if np.isfinite(self.df):
            errors *= np.sqrt((self.df - 2) / rng.chisquare(self.df, shape))
        if self.icc:
            errors = np.sqrt(1 - self.icc) * errors + np.sqrt(self.icc) * rng.standard_normal((*shape[:2], 1))
        return self.sd * errors

    def outcomes(self, drawn: Array, values: Array) -> Array:
        """Shaped (unit, patient), given each unit's true value. A cluster's counts come as their total."""
        if self.outcome == "binary":
            return drawn < values[:, None]
        if self.outcome == "normal":
            return floats(drawn + values[:, None])
        return poisson_quantile(drawn[:, 0], values * drawn[:, 1] * self.exposure * self.cluster_size)[
            :, None
        ]

    def _correlated(self, ranks: Array, rng: np.random.Generator) -> Array:
        """By Pólya's urn a patient may take an earlier one's rank, so events are beta-binomial at any risk."""
        for patient in range(1, self.cluster_size) if self.icc else ():
            source = rng.random(ranks.shape[:2]) * (patient + 1 / self.icc - 1)
            copied = np.minimum(source, patient).astype(int)[..., None]
            ranks[..., patient] = np.take_along_axis(ranks, copied, axis=2)[..., 0]
        return ranks


def poisson_quantile(ranks: Array, means: Array) -> Array:
    """By summing the probabilities; for a large mean, by the Cornish-Fisher expansion."""
    counts, large = np.zeros(len(ranks)), means > _LARGEST_SUMMED_MEAN
    score = scipy.special.ndtri(ranks[large])
    counts[large] = np.rint(means[large] + score * np.sqrt(means[large]) + (score**2 - 1) / 6)
    places = np.flatnonzero(~large)
    term = np.exp(-means[places])
    left, count = ranks[places] - term, 0
    while (more := np.flatnonzero((left > 0) & (term > 0))).size:
        places, count = places[more], count + 1
        term = term[more] * means[places] / count
        left = left[more] - term
        counts[places] = count
    return counts
