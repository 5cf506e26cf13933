"""How covariates spread within an arm: as its patients have them, or as a publication describes them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtr, ndtri

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.monomials import factors_of, monomials
from counterprior.numerics.sobol import sobol_normal

_DEGREE = 5  # of the moments that three nodes keep
_FEW_COVARIATES = 8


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

    @cached_property
    def moment_terms(self) -> Array:
        """What turns the monomials of some slopes into the mean and central moments of the patients' predictors."""
        factors = factors_of(self.departures.shape[1], _DEGREE)
        ways = [
            math.factorial(len(each)) / math.prod(map(math.factorial, Counter(each).values()))
            for each in factors
        ]
        centre = self.weights @ self.departures
        means = monomials((self.departures - centre).T, _DEGREE) @ self.weights
        means[1 : 1 + len(centre)] = centre
        return floats(np.equal.outer(range(1, _DEGREE + 1), list(map(len, factors))) * means * ways)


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
    if size == 3 and len(pairs[0][1]) <= _FEW_COVARIATES:
        return _three_node_rules(pairs)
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


def _three_node_rules(pairs: Sequence[tuple[Observed, Array]]) -> tuple[Array, Array]:
    """In closed form, from moments that need no pass over the patients. Arms with the same slopes share the work."""
    sharing: dict[bytes, list[int]] = {}
    for place, (_, slopes) in enumerate(pairs):
        sharing.setdefault(slopes.tobytes(), []).append(place)
    moments = np.empty((len(pairs), _DEGREE, pairs[0][1].shape[1]))
    for places in sharing.values():
        terms = np.concatenate([pairs[place][0].moment_terms for place in places])
        moments[places] = (terms @ monomials(pairs[places[0]][1], _DEGREE)).reshape(len(places), _DEGREE, -1)
    means, variance, third, fourth, fifth = moments.swapaxes(0, 1)
    sd = np.sqrt(np.where(variance > 1e-60, variance, 0))
    unit = 1 / np.where(sd > 0, sd, np.inf)
    cube = unit * unit * unit
    skew, fourth, fifth = third * cube, fourth * cube * unit, fifth * cube * unit * unit
    # The nodes, in SDs, are the roots of (x − last)(x² − skew x − 1) − excess x. Two values leave no excess.
    excess = fourth - skew**2 - 1
    several = excess > 1e-8
    last = np.where(several, fifth - skew * (2 * fourth - skew**2), 0) / np.maximum(excess, 1e-8)
    centre, linear = (last + skew) / 3, last * skew - 1 - excess * several
    radius = np.sqrt(centre**2 - linear / 3)
    angle = (
        np.arccos(np.clip((centre * (2 * centre**2 - linear) - last) / (2 * radius**2 * radius), -1, 1)) / 3
    )
    along = np.cos(angle)
    across = np.sqrt(3 - 3 * along**2)
    nodes = centre + radius * np.stack([2 * along, across - along, -across - along])
    one, other = nodes[[1, 2, 0]], nodes[[2, 0, 1]]
    weights = np.maximum((1 + one * other) / ((nodes - one) * (nodes - other)), 0)
    return (means + sd * nodes).swapaxes(0, 1), weights.swapaxes(0, 1)
