"""Many one-dimensional integrals of log-concave functions at once.

A function with a peak and two sloping sides takes a Gauss-Hermite rule about its mode. The
likelihood of an arm with no events is a plateau that ends in a wall instead, and under a vague prior
its two sides differ in width a hundredfold. It takes a Gauss-Legendre rule on each side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from scipy.special import ndtri

from counterprior.numerics.arrays import Array
from counterprior.numerics.quadrature import gauss_hermite, gauss_legendre

# How far the log of a walled function has fallen where its integral is cut off.
DEPTH = 14.0
SIDE_NODES = 14
WALLED = 0


class Curves(Protocol):
    """Concave functions, one for each entry of the last axis."""

    def take(self, index: Array) -> "Curves": ...

    def value(self, x: Array) -> Array: ...

    def slopes(self, x: Array) -> tuple[Array, Array]:
        """The first derivative, and minus the second."""


def rule_for(events: Array) -> Array:
    """The Gauss-Hermite nodes needed for a likelihood that rests on so many events, or WALLED for none."""
    return np.take([WALLED, 14, 9, 6, 4], np.searchsorted([1, 3, 6, 25], events, "right"))


@dataclass(frozen=True)
class Quadrature:
    """Nodes down the first axis, with weights that sum to one, and the log of each integral."""

    nodes: Array
    weights: Array
    log_integral: Array
    edges: Array | None  # of the stretch that each node stands for, when the function is walled

    def expect(self, values: Array) -> Array:
        return np.asarray(np.einsum("k...,k...->...", self.weights, values))

    def moments(self) -> tuple[Array, Array]:
        mean = self.expect(self.nodes)
        return mean, self.expect((self.nodes - mean) ** 2)

    def quantile(self, level: Array) -> Array:
        """One approximate quantile of each function, good enough to draw from."""
        mean, variance = self.moments()
        if self.edges is None:
            gap, sd = self.nodes - mean, np.sqrt(variance)
            skew = np.clip(self.expect(gap * gap * gap) / (6 * variance * sd), -0.25, 0.25)
            score = ndtri(level)
            return np.asarray(mean + sd * (score * np.sqrt(1 - 2 * skew**2) + skew * (score**2 - 1)))
        below = np.cumsum(self.weights, axis=0)
        cell = np.minimum(np.sum(below < level, axis=0), len(below) - 1)
        each = np.arange(len(cell))
        share = (below[cell, each] - level) / np.maximum(self.weights[cell, each], 1e-300)
        drawn = self.edges[cell + 1, each] * (1 - share) + self.edges[cell, each] * share
        # Spreading each node over its stretch widens the distribution, so its moments are put back.
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        centre = self.expect(middles)
        spread = self.expect((middles - centre) ** 2 + np.diff(self.edges, axis=0) ** 2 / 12)
        return np.asarray(mean + (drawn - centre) * np.sqrt(variance / spread))


def integrate(curves: Curves, start: Array, scale: Array, rule: int) -> Quadrature:
    """∫ exp(curve) for each curve. `start` and `scale` guess at its mode and width."""
    mode, width = _mode(curves, start, scale, tolerance=0.02 if rule == WALLED else 0.25)
    edges = None
    if rule == WALLED:
        peak = curves.value(mode)
        left, right = (_reach(curves, mode, peak, side * width) for side in (-1, 1))
        points, weights, ends = _legendre()
        nodes = mode + np.concatenate([points[::-1] * left, points * right])
        edges = mode + np.concatenate([ends[:0:-1] * left, ends * right])
        spans = np.concatenate([weights[::-1] * -left, weights * right])
    else:
        points, weights = _hermite(rule)
        nodes, spans = mode + points * width, weights * width
    values = curves.value(nodes)
    top = values.max(axis=0)
    masses = np.exp(values - top) * spans
    masses /= (total := masses.sum(axis=0))
    return Quadrature(nodes, masses, top + np.log(total), edges)


def log_integral_about(value: Array, slope: Array, curvature: Array, third: Array) -> Array:
    """Laplace's method, from each curve's expansion about a point. NaN unless it is nearly normal about there.

    For a likelihood that rests on n events it errs by about 1/(12n).
    """
    width = 1 / np.sqrt(np.maximum(curvature, 1e-12))
    score, skew = slope * width, third * width * width * width
    score = np.where((np.abs(score) < 0.5) & (np.abs(skew) < 0.25), score, np.nan)
    squares = score * score
    return np.asarray(
        value + np.log(width * np.sqrt(2 * np.pi)) + squares / 2 + skew * score * (squares + 3) / 6
    )


def _mode(curves: Curves, start: Array, scale: Array, tolerance: float) -> tuple[Array, Array]:
    def newton(index: Array | None, x: Array) -> tuple[Array, Array, Array]:
        slope, curvature = (curves if index is None else curves.take(index)).slopes(x)
        curvature = np.maximum(curvature, 1e-12)
        return slope, curvature, slope * slope < tolerance**2 * curvature

    mode, curvature = _solve(newton, start, 4 * scale)
    return mode, curvature**-0.5


def _reach(curves: Curves, mode: Array, peak: Array, width: Array) -> Array:
    """The signed distance at which each curve has fallen by DEPTH, by Newton's method on log-log axes."""

    def newton(index: Array | None, log_multiple: Array) -> tuple[Array, Array, Array]:
        some, which = (curves, slice(None)) if index is None else (curves.take(index), index)
        distance = width[which] * np.exp(log_multiple)
        # A plateau may lie a little above the mode that was found, and the search must still cross it.
        fall = np.maximum(peak[which] - some.value(mode[which] + distance), 1e-2)
        short = np.log(DEPTH / fall)
        rate = -some.slopes(mode[which] + distance)[0] * distance / fall
        return short, np.maximum(rate, 1.0), np.abs(short) < 0.1

    log_multiple, _ = _solve(newton, np.full(len(mode), 0.5 * np.log(2 * DEPTH)), np.full(len(mode), 2.0))
    return np.asarray(width * np.exp(log_multiple))


def _solve(
    newton: Callable[[Array | None, Array], tuple[Array, Array, Array]], start: Array, stride: Array
) -> tuple[Array, Array]:
    """Roots of decreasing functions, and minus their slopes. Each drops out of the work once it is found."""
    roots, slopes = np.empty_like(start), np.empty_like(start)
    x, low, high = start, np.full_like(start, -np.inf), np.full_like(start, np.inf)
    index = None
    for _ in range(80):
        value, slope, done = newton(index, x)
        step = np.minimum(np.maximum(value / slope, -stride), stride)
        active = slice(None) if index is None else index
        roots[active], slopes[active] = x + step, slope
        left = np.flatnonzero(~done)
        if not len(left):
            break
        index = left if index is None else index[left]
        x, step, stride = x[left], step[left], 2 * stride[left]
        low, high = np.where(step > 0, x, low[left]), np.where(step > 0, high[left], x)
        # A step that crosses most of the bracket tends to bounce between its ends.
        bounces = np.abs(step) > 0.75 * (high - low)
        x = x + np.where(bounces, np.copysign(high - low, step) / 2, step)
    else:
        # What is left jumps through zero, as the slope of a table may where two cells meet.
        roots[index], slopes[index] = x, np.maximum(slope, value**2)[left]
    return roots, slopes


@cache
def _hermite(count: int) -> tuple[Array, Array]:
    points, weights = gauss_hermite(count)
    return points[:, None], (np.sqrt(2 * np.pi) * weights * np.exp(points**2 / 2))[:, None]


@cache
def _legendre() -> tuple[Array, Array, Array]:
    points, weights = gauss_legendre(SIDE_NODES)
    ends = np.concatenate([[0.0], np.cumsum(weights)])
    return points[:, None], weights[:, None], ends[:, None]
