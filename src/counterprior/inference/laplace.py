"""A proposal for any smooth posterior on the whole space, by nested Laplace approximations.

The first coordinates are *scales*, such as the log of an SD between groups, with which the shape of the rest
changes. Each is walked from end to end, and the rest get a normal approximation at every stop. The posterior is then
cut along each axis of that normal, which shows skewness, walls and second peaks. A pilot sample corrects what
is left. All of it decides only the precision: the weights use the exact density.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from counterprior.inference.adaptation import tempered
from counterprior.inference.mode import LogDensity, Peak, find_peak, lower_root, widths
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.pareto import effective_draws
from counterprior.numerics.sobol import sobol_normal

_DEPTH = 7.0  # how far the log density of a scale falls before its walk ends
_MOST_STOPS = 24
_BINS = 12  # between two stops
_CUT = 1.5 * np.sinh(np.linspace(-3.5, 3.5, 15))
_PILOT = 1024


@dataclass(frozen=True)
class _Table:
    """A piecewise linear map from a standard normal to one coordinate."""

    scores: Array
    values: Array

    @classmethod
    def of(cls, points: Array, log_density: Array) -> "_Table":
        heights = np.maximum(log_density - log_density.max(), -60)
        slopes, gaps, t = np.gradient(heights, points), np.diff(points), np.arange(8)[:, None] / 8
        low, high = heights[:-1], heights[1:]
        bulge = (1 - t) * (slopes[:-1] * gaps - high + low) - t * (slopes[1:] * gaps - high + low)
        cubic = np.minimum(low + t * (high - low) + t * (1 - t) * bulge, np.maximum(low, high) + 0.5)
        fine = np.append((points[:-1] + t * gaps).T, points[-1])
        density = np.exp(np.append(cubic.T, heights[-1]))
        below = np.append(0, np.cumsum(np.diff(fine) * (density[1:] + density[:-1])))
        scores = ndtri(below / below[-1])
        inside = (np.abs(scores) < 3.8) & (np.diff(scores, prepend=-np.inf) > 1e-9)
        if inside.sum() < 2:
            return cls(floats([-1e3, 1e3]), fine[np.argmax(density)] + floats([-1e3, 1e3]) * gaps.min())
        scores, fine = scores[inside], fine[inside]
        # A wall must not cut the proposal short, since it may stand elsewhere off this line.
        least = np.diff(np.interp([-1, 1], scores, fine))[0] / 8
        left, right = np.maximum(np.diff(fine) / np.diff(scores), least)[[0, -1]] * 1e3
        return cls(
            np.r_[scores[0] - 1e3, scores, scores[-1] + 1e3], np.r_[fine[0] - left, fine, fine[-1] + right]
        )

    def __call__(self, scores: Array) -> tuple[Array, Array]:
        """The values, and the log of the slope."""
        piece = np.clip(np.searchsorted(self.scores, scores) - 1, 0, len(self.scores) - 2)
        slope = (np.diff(self.values) / np.diff(self.scores))[piece]
        return self.values[piece] + slope * (scores - self.scores[piece]), np.log(slope)


@dataclass(frozen=True)
class _Scale:
    """One scale's distribution, and how the normal of the other coordinates moves and stretches with it."""

    table: _Table
    stops: Array
    shifts: Array  # at each stop
    bins: Array
    stretches: Array  # in each bin: a lower triangular matrix that acts on the standardised coordinates

    @classmethod
    def of(cls, peaks: Mapping[float, Peak], centre: Peak) -> "_Scale":
        stops = floats(sorted(peaks))
        ordered = [peaks[stop] for stop in stops]
        roots = np.linalg.solve(centre.root, np.stack([peak.root for peak in ordered]))
        # Covariances are interpolated geometrically, which is exact for SDs that are constant or follow the scale.
        directions, ratios, _ = np.linalg.svd(np.linalg.solve(roots[:-1], roots[1:]))
        shares = (np.arange(_BINS) + 0.5) / _BINS
        between = (roots[:-1] @ directions)[:, None] * ratios[:, None, None] ** shares[:, None, None]
        return cls(
            # Widened a little, since it is only approximate.
            _Table.of(stops, 0.9 * floats([peak.log_mass for peak in ordered])),
            stops,
            np.stack([peak.mode for peak in ordered]) - centre.mode,
            (stops[:-1, None] + np.diff(stops)[:, None] * np.arange(_BINS) / _BINS).ravel(),
            lower_root(between.reshape(_BINS * (len(stops) - 1), *centre.root.shape)),
        )

    def apply(self, values: Array, standard: Array) -> tuple[Array, Array, Array]:
        """The stretched coordinates, the shift of their centre, and the log of the Jacobian."""
        place = np.interp(values, self.stops, np.arange(len(self.stops)))
        stop = np.minimum(place.astype(int), len(self.stops) - 2)
        shift = self.shifts[stop] + (place - stop)[:, None] * np.diff(self.shifts, axis=0)[stop]
        bins = np.maximum(np.searchsorted(self.bins, values) - 1, 0)
        order, stretched = np.argsort(bins), np.empty_like(standard)
        for rows in np.split(order, np.flatnonzero(np.diff(bins[order])) + 1):
            stretched[rows] = standard[rows] @ self.stretches[bins[rows[0]]].T
        return stretched, shift, np.log(np.diagonal(self.stretches, axis1=1, axis2=2)).sum(axis=1)[bins]


@dataclass(frozen=True)
class Approximation:
    """A map from standard normal points to roughly the posterior."""

    centre: Array
    peak: Peak  # of the coordinates after the scales
    scales: list[_Scale]
    axes: list[_Table]
    shift: Array
    mixing: Array

    @cached_property
    def root(self) -> Array:
        """Of a rough covariance of all the coordinates, in which each scale has an SD of one."""
        root, count = np.eye(len(self.centre)), len(self.scales)
        root[count:, count:] = self.peak.root
        return root

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The draws, and the log of the Jacobian."""
        tables = [scale.table for scale in self.scales] + self.axes
        mapped = [
            table(row)
            for table, row in zip(tables, self.mixing @ points.T + self.shift[:, None], strict=True)
        ]
        draws, count = np.stack([values for values, _ in mapped], axis=1), len(self.scales)
        log_jacobian = sum(slope for _, slope in mapped) + np.log(np.diag(self.mixing)).sum()
        standard, centre = draws[:, count:], self.peak.mode
        for scale, values in zip(self.scales, draws.T, strict=False):
            standard, shift, log_stretch = scale.apply(values, standard)
            centre, log_jacobian = centre + shift, log_jacobian + log_stretch
        draws[:, count:] = centre + standard @ self.peak.root.T
        return draws, floats(log_jacobian + np.log(np.diag(self.peak.root)).sum())


def approximate(
    log_density: LogDensity, start: Array, units: Array, scales: int, landmarks: Mapping[int, Array]
) -> Approximation:
    """Approximate a posterior whose first `scales` coordinates are scales. `units` guess at the widths.

    `landmarks` are values of some coordinates at which a second peak may lie. Those should come next in order.
    """
    held = start[:scales].copy()

    def given(values: Array) -> LogDensity:
        return lambda rest: log_density(np.hstack([np.broadcast_to(values, (len(rest), scales)), rest]))

    def along(axis: int, value: float, near: Peak) -> Peak:
        moved = np.where(np.arange(scales) == axis, value, held)
        return find_peak(given(moved), near.mode, near.root, tolerance=0.7)

    rest = start[scales:]
    peak = find_peak(given(held), rest, np.diag(widths(given(held), rest, units[scales:])))
    walks: list[dict[float, Peak]] = []
    for axis in range(scales):
        walks.append(_walk(partial(along, axis), held[axis], peak, landmarks.get(axis, ())))
        held[axis], peak = max(walks[axis].items(), key=lambda stop: stop[1].log_mass)
    for axis in range(scales - 1):
        if (held != start[:scales])[axis + 1 :].any():
            walks[axis] = _walk(partial(along, axis), held[axis], peak, landmarks.get(axis, ()))
    axes = _cuts(
        given(held), peak, {axis - scales: marks for axis, marks in landmarks.items() if axis >= scales}
    )
    size = len(start)
    scaled = [_Scale.of(walk, peak) for walk in walks]
    return Approximation(np.append(held, peak.mode), peak, scaled, axes, np.zeros(size), np.eye(size))


def piloted(approximation: Approximation, log_density: LogDensity) -> Approximation:
    """The same, moved and stretched to the mean and covariance of a small weighted sample."""
    size = len(approximation.centre)
    for seed in range(4):
        half = sobol_normal(max(_PILOT // 2, 16 * size), size, np.random.default_rng([seed, 7]))
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
        points = np.concatenate([half, -half])
        draws, log_jacobian = approximation(points)
        log_weights = log_density(draws) + log_jacobian + np.sum(points**2, axis=1) / 2
        if not np.isfinite(log_weights.max()):
            break
        weights = tempered(log_weights)
        mean = weights @ points
        change = (points - mean).T * weights @ (points - mean) - np.eye(size)
        # Most of a small change in the covariance is noise.
        noise = size**2 * max(1 / effective_draws(weights) - 1 / len(points), 0)
        kept = max(1 - noise / max(np.sum(change**2), 1e-12), 0)
        root = np.linalg.cholesky(1.02 * np.eye(size) + kept * change)
        shift, mixing = approximation.shift + approximation.mixing @ mean, approximation.mixing @ root
        approximation = replace(approximation, shift=shift, mixing=mixing)
        if effective_draws(weights) > 0.4 * len(points):
            break
    return approximation


def _walk(
    peak_at: Callable[[float, Peak], Peak], start: float, first: Peak, marks: Iterable[float]
) -> dict[float, Peak]:
    """Peaks at values of one scale that span its distribution, and lie close together near its mode."""
    peaks, last = {float(start): first}, None
    # A second peak may lie beyond a valley, at which the walk would end.
    for mark in sorted(mark for mark in marks if abs(mark - start) < 8):
        if (last is None or mark > last + 0.5) and abs(mark - start) > 0.05:
            peaks[float(mark)], last = peak_at(mark, first), mark
    most = len(peaks) + _MOST_STOPS
    while len(peaks) < most:
        stops = floats(sorted(peaks))
        masses = floats([peaks[stop].log_mass for stop in stops])
        falls, best, gaps = masses.max() - masses, int(np.argmax(masses)), np.diff(stops)
        steep = [side for side in (best - 1, best + 1) if 0 <= side < len(stops) and falls[side] > 5]
        if falls[-1] < _DEPTH and stops[-1] < start + 30:
            near, value = stops[-1], stops[-1] + (min(1.3 * gaps[-1], 4) if len(gaps) else 0.7)
        elif falls[0] < _DEPTH and stops[0] > start - 30:
            near, value = stops[0], stops[0] - min(1.5 * gaps[0], 4)
        elif steep:
            side = max(steep, key=lambda side: abs(stops[side] - stops[best]))
            near, value = (
                stops[best],
                stops[best] + (stops[side] - stops[best]) * max((2 / falls[side]) ** 0.5, 0.3),
            )
        else:
            break
        peaks[float(value)] = peak_at(value, peaks[near])
    return peaks


def _cuts(log_density: LogDensity, peak: Peak, landmarks: Mapping[int, Array]) -> list[_Table]:
    """The distribution along each axis of the normal approximation, on a grid that is refined where it is steep."""
    size = len(peak.mode)
    wanted = [
        np.union1d(_CUT, (landmarks[axis] - peak.mode[axis]) / peak.root[axis, axis])
        if axis in landmarks
        else _CUT
        for axis in range(size)
    ]
    grids, heights = [np.empty(0)] * size, [np.empty(0)] * size
    for _ in range(10):
        if not any(len(points) for points in wanted):
            break
        steps = np.concatenate(
            [np.outer(points, axis) for points, axis in zip(wanted, peak.root.T, strict=True)]
        )
        found = np.split(log_density(peak.mode + steps), np.cumsum([len(points) for points in wanted]))
        for axis in (axis for axis in range(size) if len(wanted[axis])):
            grids[axis], order = np.unique(np.append(grids[axis], wanted[axis]).round(9), return_index=True)
            heights[axis] = np.append(heights[axis], found[axis])[order]
            wanted[axis] = _refinements(grids[axis], heights[axis], careful=axis in landmarks)
    return [_Table.of(grid, values) for grid, values in zip(grids, heights, strict=True)]


def _refinements(grid: Array, heights: Array, careful: bool) -> Array:
    heights = np.maximum(heights - heights.max(), -60)
    most = np.exp(np.maximum(heights[1:], heights[:-1])) * np.diff(grid)
    share = most / most.sum()
    coarse = (np.abs(np.diff(heights)) > 8) & (share > 0.002) | (share > (0.05 if careful else 0.3))
    if careful:
        # A peak may hide between any point that is higher than both its neighbours and those neighbours.
        tops = (heights[1:-1] > heights[2:]) & (heights[1:-1] > heights[:-2])
        coarse |= (np.r_[tops, False] | np.r_[False, tops]) & (np.abs(np.diff(heights)) > 1)
    ends = grid[[0, -1]][heights[[0, -1]] > -12]
    return np.concatenate([(grid[1:] + grid[:-1])[coarse] / 2, 2 * ends, 4 * ends])
