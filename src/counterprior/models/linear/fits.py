"""The joint distributions of a linear model: normal, or normal given one parameter."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import scipy

from counterprior.distributions import Distribution, Normal, affine
from counterprior.errors import NotAvailable
from counterprior.models.base import Draws, Fit
from counterprior.models.contrasts import Contrast, as_contrast
from counterprior.models.linear.blurred import blurred
from counterprior.numerics.arrays import Array, floats, leading
from counterprior.numerics.sobol import sobol


class Quantities:
    """The parameters, and the named contrasts of them."""

    def __init__(self, parameters: Sequence[str], contrasts: Mapping[str, Contrast]) -> None:
        self.parameters = tuple(parameters)
        self.rows = dict(zip(parameters, np.eye(len(parameters)), strict=True))
        self.constants = dict.fromkeys(parameters, floats(0))
        for name, contrast in contrasts.items():
            self.rows[name], self.constants[name] = self.expand(contrast)

    def expand(self, contrast: Contrast) -> tuple[Array, Array]:
        """A contrast of any named quantities, as weights on the parameters (last axis) and a constant."""
        named = contrast.weights.items()
        return (
            floats(sum(floats(weight)[..., None] * self.rows[name] for name, weight in named)),
            floats(contrast.constant + sum(weight * self.constants[name] for name, weight in named)),
        )


class GaussianFit(Fit):
    """Coordinates `centre + factor @ ε`, for standard normal ε. Batches come before the last axes.

    `express` turns weights on the parameters into weights on the coordinates. A coordinate that is `flat`
    has an improper distribution.
    """

    def __init__(
        self,
        quantities: Quantities,
        centre: Array,
        factor: Array,
        express: Callable[[Array], Array] = floats,
        flat: Array | None = None,
    ) -> None:
        self.quantities, self.centre, self.factor, self.express = quantities, centre, factor, express
        self.flat = np.asarray(False) if flat is None else flat
        self.batch_ndim = max(centre.ndim - 1, factor.ndim - 2)

    @property
    def names(self) -> Sequence[str]:
        return tuple(self.quantities.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.quantities.rows

    def project(self, weights: Array) -> tuple[Array, Array, Array]:
        """The mean of each contrast, its loadings on ε, and whether it is improper."""
        along = self.express(weights)
        mean = np.einsum("...i,...i->...", along, self.centre)
        return mean, (along[..., None, :] @ self.factor)[..., 0, :], ((along != 0) & self.flat).any(axis=-1)

    def contrast(self, weights: Array, constant: Array) -> Distribution:
        mean, loadings, improper = self.project(weights)
        return Normal(mean + constant, np.where(improper, np.inf, np.linalg.norm(loadings, axis=-1)))

    def stacked(self, names: Sequence[str]) -> tuple[Array, Array]:
        """The weights and constants of named quantities, on an axis in front of the batch."""
        rows = np.stack([self.quantities.rows[name] for name in names])
        constants = leading([self.quantities.constants[name] for name in names], self.batch_ndim)
        return rows.reshape(*constants.shape, -1), constants

    def marginal(self, name: str) -> Distribution:
        return self.contrast(self.quantities.rows[name], self.quantities.constants[name])

    def marginals(self, names: Sequence[str]) -> Distribution:
        if all(name in self for name in names):
            return self.contrast(*self.stacked(names))
        return super().marginals(names)

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> Distribution:
        if contrast := as_contrast(function, names, self.batch_ndim):
            weights, constant = self.quantities.expand(contrast)
            if weights.any(axis=-1).all():
                return self.contrast(weights, constant)
        return super().derive(function, names)

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        return self.at(sobol(n, len(self.quantities.parameters), rng))

    def at(self, uniforms: Array) -> Draws:
        """The quantities at points of the unit cube, shaped (draw, parameter)."""
        if self.flat.any():
            raise NotAvailable("An improper prior cannot be drawn from.")
        weights, constants = self.stacked(self.names)
        means, loadings, _ = self.project(weights)
        scores = scipy.special.ndtri(uniforms)
        return {
            name: mean + np.tensordot(scores, loading, axes=(1, -1))
            for name, mean, loading in zip(self.names, means + constants, loadings, strict=True)
        }


class ConditionalFit(GaussianFit):
    """A normal fit in which one parameter has another `distribution`, and the rest follow it as before."""

    def __init__(self, normal: GaussianFit, parameter: str, distribution: Distribution) -> None:
        super().__init__(normal.quantities, normal.centre, normal.factor, normal.express, normal.flat)
        self.batch_ndim = max(self.batch_ndim, len(distribution.batch_shape))
        self.parameter, self.distribution = parameter, distribution
        self._row = self.quantities.rows[parameter]
        self._mean, self._loadings, _ = self.project(self._row)

    def _slope(self, loadings: Array) -> Array:
        return floats((loadings * self._loadings).sum(axis=-1) / (self._loadings**2).sum(axis=-1))

    def contrast(self, weights: Array, constant: Array) -> Distribution:
        own = weights @ self._row
        if np.array_equal(weights, own[..., None] * self._row) and own.size == 1:
            same = own.item() == 1 and not constant.any()
            return self.distribution if same else affine(self.distribution, constant, own.item())
        mean, loadings, improper = self.project(weights)
        slope = self._slope(loadings)
        noise = np.linalg.norm(loadings - slope[..., None] * self._loadings, axis=-1)
        if improper.any() or (slope.any() and not self.distribution.proper):
            return Normal(mean, np.inf)
        if (np.abs(slope) * np.linalg.norm(self._loadings, axis=-1) <= 1e-12 * noise).all():
            return Normal(mean + constant, noise)
        return blurred(self.distribution, mean + constant - slope * self._mean, slope, noise)

    def marginals(self, names: Sequence[str]) -> Distribution:
        return Fit.marginals(self, names)

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        self.distribution.require_proper()
        uniforms = sobol(n, len(self.quantities.parameters) + 1, rng)
        normal = self.at(uniforms[:, 1:])
        move = self.distribution.quantile(leading(uniforms[:, 0], self.batch_ndim)) - normal[self.parameter]
        slopes = self._slope(self.project(self.stacked(self.names)[0])[1])
        return {name: normal[name] + slope * move for name, slope in zip(self.names, slopes, strict=True)}
