"""The posterior of a multi-arm trial, as marginals, conditionals and joint draws."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from counterprior.distributions import Distribution, Gridded
from counterprior.inference.accuracy import Accuracy
from counterprior.models.arms.axis import ORDER, Axis
from counterprior.models.arms.quadrature import MeshPosterior
from counterprior.models.base import Draws, Fit
from counterprior.numerics import panels as piecewise
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol

_RELIABLE_ERROR = 0.005
_STEPS_IN_A_PANEL = np.arange(128) / 64


class ArmsFit(Fit):
    """`arm[NAME]` for each arm, and the nuisance parameter. `nuisance_weights` are its nodes' probabilities."""

    def __init__(self, posterior: MeshPosterior, observations: str | None, proper_priors: bool) -> None:
        self._posterior, self._axes = posterior, posterior.mesh.axes
        self._places = {axis.name: place for place, axis in enumerate(self._axes)}
        self._marginals: dict[str, Distribution] = {}
        self._likely = posterior.weights > 1e-12
        self.nuisance_weights = posterior.weights[self._likely]
        self.observations = observations
        if observations is not None and proper_priors:
            self.log_marginal = floats(posterior.log_marginal)
        reliable = posterior.converged and posterior.error < _RELIABLE_ERROR
        note = None if reliable else "the quadrature did not converge; look for a prior far from the data"
        self.accuracy = Accuracy("quadrature", posterior.error, reliable=reliable, note=note)

    @property
    def names(self) -> Sequence[str]:
        return tuple(self._places)

    @property
    def arms(self) -> Sequence[str]:
        """The quantities that are independent of each other, given the nuisance parameter."""
        return self.names[: len(self._posterior.conditionals)]

    def marginal(self, name: str) -> Distribution:
        if name not in self._marginals:
            place = self._places[name]
            self._marginals[name] = _Tabulated(self._axes[place], self._posterior.log_densities[place])
        return self._marginals[name]

    @cached_property
    def arm_means(self) -> Array:
        return floats([self.marginal(arm).mean for arm in self.arms])

    def conditional_cdf(self, arm: str, x: Array) -> Array:
        """P(arm ≤ x), with a row for each of `nuisance_weights`."""
        place = self._places[arm]
        axis = self._axes[place]
        return axis.cumulative(self._posterior.conditionals[place][self._likely], axis.stretch.to_line(x))

    def points(self, name: str) -> Array:
        """Values that span a posterior, closest together where its shape needs them."""
        place = self._places[name]
        axis = self._axes[place]
        below = np.cumsum(np.exp(self._posterior.log_densities[place]) * axis.weights)
        first, last = np.searchsorted(below, [1e-10, below[-1] - 1e-10])
        return axis.stretch.to_support(axis.line[max(first - 1, 0) : last + 2])[0]

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        """Sobol points through inverse distribution functions: the nuisance parameter's, then each arm's.

        The arms are conditioned on the quadrature node that shares the nuisance draw's probability.
        """
        points = sobol(n, len(self.arms) + 1, rng).T
        node = np.searchsorted(np.cumsum(self.nuisance_weights)[:-1], points[0])
        draws = {
            axis.name: _invert(axis, conditional[self._likely], node, probabilities)
            for axis, conditional, probabilities in zip(
                self._axes, self._posterior.conditionals, points[1:], strict=False
            )
        }
        if axis := self._posterior.mesh.nuisance:
            density = np.exp(self._posterior.log_densities[-1])[None]
            draws[axis.name] = _invert(axis, density, np.zeros(n), points[0])
        return draws


def _invert(axis: Axis, densities: Array, rows: Array, probabilities: Array) -> Array:
    """The quantile of `densities[row]` for each row and probability."""
    inner = axis.edges[:-1, None] + axis.half_widths[:, None] * _STEPS_IN_A_PANEL
    line = np.append(inner, axis.edges[-1])
    below = np.maximum.accumulate(np.clip(axis.cumulative(densities, line), 0, None), axis=1)
    # Rows laid end to end make one ascending table.
    table = below / below[:, -1:] + np.arange(len(below))[:, None]
    found = np.interp(rows + probabilities, table.ravel(), np.tile(line, len(below)))
    return axis.at(found)


class _Tabulated(Gridded):
    """A marginal whose log density on the line is known at the nodes of an axis."""

    def __init__(self, axis: Axis, log_density: Array) -> None:
        values = np.maximum(log_density, -1e6).reshape(-1, ORDER).T[..., None]
        self._panels = piecewise.Panels(axis.edges[:-1, None], axis.edges[1:, None], values)
        self._stretch, self._support = axis.stretch, (axis.stretch.lower, axis.stretch.upper)
        self._shape, self._members = (), np.zeros((), dtype=np.intp)
        self._log_density = _interpolated(axis, self._panels)
        self._integrate(self._panels)
        self._normalise()


def _interpolated(axis: Axis, panels: piecewise.Panels) -> Callable[[Array], Array]:
    """The log density between nodes. A logarithm too steep to interpolate is left for the density itself."""

    def log_density(x: Array) -> Array:
        line, values = axis.stretch.to_line(x), panels.values[..., 0]
        panel, place = panels.locate(line, np.zeros((), dtype=np.intp))
        by_log, by_height = (
            piecewise.series_value(piecewise.combine(piecewise.TO_SERIES, each)[:, panel], place)
            for each in (values, np.exp(values))
        )
        smooth = piecewise.truncation_error(values) < 1e-4
        found = np.where(smooth[panel], by_log, np.log(np.maximum(by_height, 1e-300)))
        inside = (line >= axis.edges[0]) & (line <= axis.edges[-1])
        return np.where(inside, found - axis.stretch.to_support(line)[1], -np.inf)

    return log_density
