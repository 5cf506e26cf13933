"""The data of a linear model, checked and reduced to independent sufficient statistics."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from counterprior import limits
from counterprior.errors import InputError
from counterprior.models.contrasts import RowSpace
from counterprior.numerics.arrays import Array, floats


class Observations:
    """A design matrix and the covariance of its observations, which may be given as their variances."""

    def __init__(self, parameters: Sequence[str], design: ArrayLike, covariance: ArrayLike) -> None:
        self.parameters = tuple(parameters)
        limits.require_within(len(parameters), limits.LINEAR_PARAMETERS, "parameters")
        if not parameters or len(set(parameters)) < len(parameters):
            raise InputError(f"parameters must be one or more different names, but found {list(parameters)}.")
        self.design = numbers(design, "design")
        if self.design.ndim != 2 or self.design.shape[1] != len(parameters):
            raise InputError(
                f"design must have a row for each observation and a column for each of the {len(parameters)} "
                f"parameters, but its shape is {' × '.join(map(str, self.design.shape))}."
            )
        limits.require_within(len(self.design), limits.LINEAR_OBSERVATIONS, "observations")
        self.root = _root(as_matrix(covariance, len(self.design)))
        self._whitener = np.linalg.inv(self.root)
        self.space = RowSpace(self._whitener @ self.design)
        self._log_constant = -np.log(np.diag(self.root)).sum() - len(self.design) * np.log(2 * np.pi) / 2

    def reduce(self, observed: Array) -> tuple[Array, Array, Array]:
        """The sufficient statistics, the residual sum of squares, and the greatest log likelihood."""
        if observed.shape[-1:] != (len(self.design),):
            found = observed.shape[-1] if observed.ndim else 1
            raise InputError(
                f"observed has {found} values, but design has {len(self.design)} rows. Give one for each row."
            )
        white = observed @ self._whitener.T
        statistics = white @ self.space.left
        residual = ((white - statistics @ self.space.left.T) ** 2).sum(axis=-1)
        return statistics, residual, self._log_constant - residual / 2

    def least_squares(self, observed: Array) -> tuple[Array, Array]:
        """Estimates and their standard errors, with whatever the data cannot see held at zero."""
        inverse = self.space.basis[:, self.space.unseen :] / self.space.singular
        return floats(self.reduce(observed)[0] @ inverse.T), floats(np.linalg.norm(inverse, axis=1))

    def simulate(self, truth: Array, rng: np.random.Generator) -> Array:
        """New observations, on the last axis, for each row of parameter values."""
        means = truth @ self.design.T
        return floats(means + rng.standard_normal(means.shape) @ self.root.T)


def numbers(values: ArrayLike, what: str) -> Array:
    try:
        array = floats(values)
    except (TypeError, ValueError):
        raise InputError(f"{what} must hold numbers only, in rows of the same length.") from None
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"{what} must hold finite numbers, and cannot be empty.")
    return array


def as_matrix(stated: ArrayLike, count: int) -> Array:
    """The covariance matrix of `count` observations, which may be stated by their variances."""
    covariance = numbers(stated, "covariance")
    if covariance.shape not in ((count,), (count, count)):
        raise InputError(
            f"covariance must be a {count} × {count} matrix, or a list of {count} variances, to match the "
            f"observations; its shape is {' × '.join(map(str, covariance.shape)) or 'one number'}."
        )
    return np.diag(covariance) if covariance.ndim == 1 else covariance


def _root(covariance: Array) -> Array:
    """The lower Cholesky factor."""
    if ((variances := np.diag(covariance)) <= 0).any():
        row = int(np.argmax(variances <= 0))
        raise InputError(f"covariance, row {row + 1}: a variance of {variances[row]:g} is not above zero.")
    sds = np.sqrt(variances)
    correlation = covariance / np.outer(sds, sds)
    if (uneven := np.abs(correlation - correlation.T) > 1e-6).any():
        row, column = np.argwhere(uneven)[0]
        raise InputError(
            f"covariance is not symmetric: row {row + 1}, column {column + 1} is "
            f"{covariance[row, column]:g}, "
            f"but row {column + 1}, column {row + 1} is {covariance[column, row]:g}."
        )
    try:
        root = np.linalg.cholesky((correlation + correlation.T) / 2)
    except np.linalg.LinAlgError:
        root = np.zeros((1, 1))
    if np.diag(root).min() < 1e-7:
        raise InputError(
            "covariance is not positive definite: it implies a correlation of 1 or more, or an observation "
            "that the others determine. Check the covariances, or leave that observation out."
        )
    return floats(sds[:, None] * root)
