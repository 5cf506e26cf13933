"""One parameter's axis in a product quadrature: panels that are split and added to until they fit.

The nodes, weights and error estimate are those of `numerics.panels`. Its `refine` cannot serve here: it keeps the
values of one fixed function on a fixed range, whereas a marginal changes everywhere when another axis is refined.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from counterprior.distributions import Distribution
from counterprior.numerics import panels as piecewise
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.stretch import Stretch

ORDER = len(piecewise.NODES)
_DEEP = 25.0  # a log density this far under its maximum is nothing
_SMALLEST_LOG = -230.0  # a scale under 1e-100 would underflow when squared
_MOMENTS_REACH = 60.0  # a moment that has not converged by here is infinite


@dataclass(frozen=True)
class Axis:
    """Chebyshev panels between `edges`, on the line that `stretch` maps to the parameter's support."""

    name: str
    stretch: Stretch
    edges: Array

    @cached_property
    def half_widths(self) -> Array:
        return floats(np.diff(self.edges) / 2)

    @cached_property
    def line(self) -> Array:
        """The nodes, in ascending order."""
        return piecewise.nodes_between(self.edges[:-1], self.edges[1:]).T.ravel()

    @cached_property
    def weights(self) -> Array:
        return floats(self.half_widths[:, None] * piecewise.WEIGHTS).ravel()

    @cached_property
    def _reach(self) -> tuple[float, float]:
        first, last = self.stretch.reach()
        return max(float(first), _SMALLEST_LOG), float(last)

    @cached_property
    def values(self) -> Array:
        """The parameter at each node."""
        return self.at(self.line)

    def at(self, line: Array) -> Array:
        return self.stretch.to_support(np.clip(line, *self._reach))[0]

    @property
    def endless(self) -> bool:
        """Whether it has been extended past where any proper posterior could lie."""
        bounded = np.isfinite([self.stretch.lower, self.stretch.upper])
        return bool(np.any(np.abs(self.edges[[0, -1]]) > np.where(bounded, 1e7, 4 * _MOMENTS_REACH)))

    def log_prior(self, prior: Distribution, line: Array) -> Array:
        """The prior's log density on the line.

        Next to a bound, where floating point fails, it is continued in a straight line. That is exact for
        the beta and gamma, which matters: half of gamma(0.001, 0.001) lies under 1e-300.
        """
        first, last = self._reach[0] + 18, self._reach[1] - 18
        inside = np.clip(line, first, last)
        x, log_slope = self.stretch.to_support(np.concatenate([[first, first + 1, last - 1, last], inside]))
        logs = prior.log_pdf(x) + log_slope
        slope = np.where(line < first, logs[1] - logs[0], logs[3] - logs[2])
        return np.fmax(np.where(line == inside, logs[4:], logs[4:] + slope * (line - inside)), -np.inf)

    def cumulative(self, densities: Array, line: Array) -> Array:
        """The integral of each row of `densities`, which are given at the nodes, up to each point."""
        masses = densities.reshape(len(densities), -1, ORDER) * self.half_widths[:, None]
        totals = masses @ piecewise.WEIGHTS
        panel = np.searchsorted(self.edges[1:-1], line, side="right")
        place = np.clip((line - self.edges[panel]) / self.half_widths[panel] - 1, -1, 1)
        basis = piecewise.integral_weights(place)
        found = (np.cumsum(totals, axis=1) - totals)[:, panel]
        for each in np.unique(panel):
            found[:, panel == each] += masses[:, each] @ basis[panel == each].T
        return floats(found)

    def errors(self, log_density: Array) -> Array:
        """A generous estimate of what each panel adds to the error of a probability."""
        density = np.exp(log_density - log_density.max())
        truncation = piecewise.truncation_error(density.reshape(-1, ORDER).T)
        return floats(truncation * self.half_widths / (density @ self.weights))

    def improved(
        self, log_density: Array, log_prior: Array, marks: tuple[Array, Array], tolerance: float
    ) -> "Axis":
        """A finer or longer axis for a marginal posterior, or this one if it will do.

        `marks` are the prior's landmarks on the line, and its log density there.
        """
        depth = np.maximum(log_density - log_density.max(), -1e300)
        split = (self.errors(log_density) > tolerance) | self._hides_peak(depth)
        split &= self.half_widths > 1e-12 * np.maximum(np.abs(self.edges[1:]), 1e-3)
        added = np.concatenate(
            [
                (self.edges[:-1] + self.half_widths)[split],
                self._extensions(depth),
                self._missed(depth, log_prior, *marks),
            ]
        )
        edges = np.union1d(self.edges, added) if added.size else self.edges
        return self if edges.size == self.edges.size else replace(self, edges=edges)

    def _hides_peak(self, depth: Array) -> Array:
        """Panels in which a node stands far above its neighbours, so that a mode may rise between them."""
        heights = depth.reshape(-1, ORDER)[:, 1:].ravel()
        middle, sides = heights[1:-1], (heights[:-2], heights[2:])
        drop = middle - np.minimum(*sides)
        peaks = (middle >= np.maximum(*sides)) & (drop > 3) & (drop < 1e200) & (middle + 3 * drop > -_DEEP)
        hidden = np.zeros(self.half_widths.size, dtype=bool)
        for step in (1, 2):
            hidden[(np.flatnonzero(peaks) + step) // (ORDER - 1)] = True
        return hidden

    def _extensions(self, depth: Array) -> Array:
        """New ends, while an outermost panel still matters to the total or to the variance."""
        density = np.exp(depth)
        density /= density @ self.weights
        mode = int(np.argmax(depth))
        squares = density * (self.values - self.values[mode]) ** 2
        squares /= squares @ self.weights + 1e-300
        added = []
        for end, outermost in ((0, slice(ORDER)), (-1, slice(-ORDER, None))):
            edge = self.edges[end]
            heights = density + squares if abs(edge) < _MOMENTS_REACH else density
            step = max(abs(edge - self.line[mode]), 3 * self.half_widths[end])
            if heights[end] * step > 1e-9 or heights[outermost] @ self.weights[outermost] > 2e-4:
                added.append(edge + step if end else edge - step)
        return floats(added)

    def _missed(self, depth: Array, log_prior: Array, marks: Array, log_prior_at_marks: Array) -> Array:
        """The landmarks around any peak of the prior that lies between or beyond the nodes, and could count."""
        after = np.searchsorted(self.line, marks)
        beside = np.clip([after - 1, after], 0, self.line.size - 1)
        rise = log_prior_at_marks - log_prior[beside].max(axis=0)
        missed = (rise > 0.05) & (depth[beside].max(axis=0) + rise > -_DEEP)
        if not missed.any():
            return np.empty(0)
        return floats(marks[np.convolve(missed, np.ones(5))[2:-2] > 0])
