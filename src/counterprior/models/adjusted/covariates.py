"""How covariates spread within an arm: as its patients have them, or as a publication describes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtr, ndtri

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol_normal


class Margin(Enum):
    BERNOULLI = "Bernoulli"
    BETA = "beta"
    GAMMA = "gamma"
    NORMAL = "normal"

    @classmethod
    def of(cls, values: Array) -> "Margin":
        """The family that has the range of the patients' values."""
        if np.isin(values, (0, 1)).all():
            return cls.BERNOULLI
        if values.min() < 0:
            return cls.NORMAL
        return cls.BETA if values.max() <= 1 else cls.GAMMA

    def allows(self, mean: float, sd: float) -> bool:
        if self is Margin.BERNOULLI:
            return 0 <= mean <= 1
        if self is Margin.BETA:
            return sd**2 < mean * (1 - mean)
        return self is Margin.NORMAL or mean > 0

    def departures(self, mean: float, sd: float, scores: Array) -> Array:
        """Values at these normal scores, less their mean, with exactly the stated SD."""
        if sd == 0:
            return np.zeros(len(scores))
        if self is Margin.BERNOULLI:
            values = floats(ndtr(scores) > 1 - mean)
        elif self is Margin.BETA:
            size = mean * (1 - mean) / sd**2 - 1
            values = betaincinv(mean * size, (1 - mean) * size, ndtr(scores))
        elif self is Margin.GAMMA:
            values = gammaincinv((mean / sd) ** 2, ndtr(scores))
        else:
            values = scores
        return floats((values - values.mean()) * sd / (values.std() or 1))


def copula_root(x: Array, study: Array) -> Array:
    """A root of the correlation of the patients' normal scores within their studies."""
    scores = np.zeros(x.shape)
    for rows in (np.flatnonzero(study == each) for each in np.unique(study)):
        for column, values in enumerate(x[rows].T):
            _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
            own = ndtri((np.cumsum(counts) - counts / 2) / len(rows))[place]
            scores[rows, column] = own - own.mean()
    products = scores.T @ scores + 1e-6 * np.eye(x.shape[1])
    sizes = np.sqrt(np.diag(products))
    return floats(np.linalg.cholesky(products / np.outer(sizes, sizes)))


@dataclass(frozen=True, eq=False)
class Observed:
    """Patients' covariates, less their arm's means, with weights that add up to one."""

    departures: Array
    weights: Array

    @classmethod
    def of(cls, departures: Array, weights: Array) -> "Observed":
        distinct, place = np.unique(departures, axis=0, return_inverse=True)
        return cls(distinct, np.bincount(place.ravel(), weights) / weights.sum())

    def at(self, count: int) -> "Observed":
        return self


@dataclass(frozen=True, eq=False)
class Described:
    """A published arm's means and SDs, with the shapes and correlations that patients elsewhere have."""

    margins: list[Margin]
    means: Array
    sds: Array
    root: Array
    _found: dict[int, Observed] = field(default_factory=dict)

    def at(self, count: int) -> Observed:
        """So many quasi-random patients."""
        if count not in self._found:
            scores = sobol_normal(count, len(self.margins), np.random.default_rng(0))
            # Exact correlations remove most of the error that few points leave.
            scores = np.linalg.solve(np.linalg.cholesky(scores.T @ scores / count), scores.T)
            columns = map(Margin.departures, self.margins, self.means, self.sds, self.root @ scores)
            self._found[count] = Observed.of(np.column_stack(list(columns)), np.ones(count))
        return self._found[count]


Spread = Observed | Described


def gauss_rules(pairs: Sequence[tuple[Observed, Array]], size: int) -> tuple[Array, Array]:
    """For each spread and its slopes (covariate, draw), a rule that keeps 2·size − 1 moments of their product.

    The nodes and the weights are shaped (pair, node, draw).
    """
    jacobi = np.zeros((len(pairs), pairs[0][1].shape[1], size, size))
    for own, (spread, slopes) in zip(jacobi, pairs, strict=True):
        # Lanczos's recurrence, for all the draws at once.
        values = spread.departures @ slopes
        before, now = floats(0), np.broadcast_to(np.sqrt(spread.weights)[:, None], values.shape)
        for step in range(steps := min(size, len(values))):
            following = values * now
            own[:, step, step] = centre = np.einsum("pd,pd->d", following, now)
            if step + 1 < steps:
                following -= centre * now
                if step:
                    following -= own[:, step, step - 1] * before
                own[:, step + 1, step] = length = np.sqrt(np.einsum("pd,pd->d", following, following))
                following *= 1 / np.maximum(length, 1e-150)
                before, now = now, following
    nodes, vectors = np.linalg.eigh(np.nan_to_num(jacobi))
    return nodes.mT, vectors[:, :, 0].mT ** 2
