"""Inputs that are drawn together: shares of a whole, correlated normals, or the rows of a sheet."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from counterprior.distributions.base import Distribution
from counterprior.distributions.families import Beta, Normal
from counterprior.distributions.weighted import WeightedDraws
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats

_SCORES = np.linspace(-6.5, 6.5, 1301)


def at_scores(distribution: Distribution, scores: Array) -> Array:
    """Quantiles at normal scores, by interpolation, since those of a beta or gamma are slow."""
    place = np.clip((scores - _SCORES[0]) / (_SCORES[1] - _SCORES[0]), 0, _SCORES.size - 1.5)
    below, quantiles = place.astype(int), distribution.quantiles(ndtr(_SCORES))
    return np.asarray(quantiles[below] + (place - below) * np.diff(quantiles)[below])


class Joint(ABC):
    """Named inputs that are a function of `dimensions` independent normal scores."""

    marginals: Mapping[str, Distribution]
    dimensions: int

    @abstractmethod
    def draws(self, scores: Array) -> Mapping[str, Array]:
        """`scores` has a row for each dimension."""


class Dirichlet(Joint):
    """Shares that add up to one. A count of zero is a share that is always zero."""

    def __init__(self, names: Sequence[str], counts: ArrayLike) -> None:
        self._counts = counts = floats(counts)
        if (counts < 0).any() or np.count_nonzero(counts) < 2:
            raise InputError("dirichlet() needs counts of zero or more, with at least two above zero.")
        self.dimensions = len(names)
        self.marginals = {
            name: Beta(count, counts.sum() - count) if count else WeightedDraws(np.zeros(1))
            for name, count in zip(names, counts, strict=True)
        }

    def draws(self, scores: Array) -> Mapping[str, Array]:
        """Each share is broken off what is left, which unlike a ratio of gammas cannot give 0 / 0."""
        left, found = np.ones(scores.shape[1]), {}
        for place, name in enumerate(self.marginals):
            own, later = self._counts[place], self._counts[place + 1 :].sum()
            found[name] = left * (at_scores(Beta(own, later), scores[place]) if own and later else bool(own))
            left = left - found[name]
        return found


class MultivariateNormal(Joint):
    def __init__(self, names: Sequence[str], mean: ArrayLike, covariance: Array) -> None:
        self._mean, self.dimensions = floats(mean), len(names)
        if not (np.diag(covariance) > 0).all():
            raise InputError("every variance of multivariate_normal() must be above zero.")
        sds = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(sds, sds)
        variances, directions = np.linalg.eigh(correlation)
        if not np.allclose(correlation, correlation.T, atol=1e-6) or variances.min() < -1e-8:
            raise InputError(
                "no variables can have this covariance: it is not symmetric and positive semi-definite. Give the "
                "whole matrix, not its Cholesky factor, and with more digits if it was rounded."
            )
        self._root = sds[:, None] * (directions * np.sqrt(np.maximum(variances, 0))) @ directions.T
        self.marginals = {name: Normal(*pair) for name, *pair in zip(names, self._mean, sds, strict=True)}

    def draws(self, scores: Array) -> Mapping[str, Array]:
        return dict(zip(self.marginals, self._mean[:, None] + self._root @ scores, strict=True))


class Rows(Joint):
    """Columns of equal length, drawn a whole row at a time."""

    dimensions = 1

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self._columns, self.count = columns, len(next(iter(columns.values())))
        self.marginals = {name: WeightedDraws(values) for name, values in columns.items()}

    def draws(self, scores: Array) -> Mapping[str, Array]:
        rows = np.minimum((ndtr(scores[0]) * self.count).astype(int), self.count - 1)
        return {name: values[rows] for name, values in self._columns.items()}
