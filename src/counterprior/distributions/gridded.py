"""Any density, normalised by adaptive quadrature."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import LINE, Distribution, Support
from counterprior.distributions.family import Flat
from counterprior.errors import NotAvailable
from counterprior.numerics import panels as piecewise
from counterprior.numerics.arrays import Array, clip, exp_or_zero, floats, join_leading
from counterprior.numerics.panels import Panels, combine, in_cells, last_at_most, series_value
from counterprior.numerics.stretch import Stretch

_TAIL_STEPS = (1, 3, 9, 27, 81, 1000)
_INTEGRAL_AT_NODES = piecewise.integral_weights(piecewise.NODES)
_TO_INTEGRAL_AND_SLOPE = np.stack(
    [piecewise.TO_INTEGRAL, np.pad(piecewise.TO_SERIES, [(0, 1), (0, 0)])], axis=1
)
# A density that is still this high where floating point ends has no finite integral.
_IMPROPER_HEIGHT = 1e-4


class Numerical(Distribution):
    """A distribution that is widened and raised to a power by quadrature, for want of a closed form."""

    def widen(self, k: ArrayLike) -> Distribution:
        return stretched(self, floats(k))

    def _power(self, exponent: Array) -> Distribution:
        return powered(self, exponent)


class Gridded(Numerical):
    """The distribution whose log density is `log_density`, up to a constant.

    `landmarks` are arrays of points, each on a leading axis before the batch, that hint where the density's
    factors have their features. The mass may lie between or beyond them, as when prior and data are far
    apart. `log_density` must broadcast against the batch. `log_normaliser` is the log of its integral, and
    `error` estimates the largest error in a probability. The first panels end at the landmarks, and `tail_steps`
    beyond the outermost of them on the stretched scale.
    """

    def __init__(
        self,
        log_density: Callable[[Array], Array],
        landmarks: Sequence[ArrayLike],
        support: Support = LINE,
        *,
        batch_shape: tuple[int, ...] = (),
        tolerance: float = 1e-9,
        tail_steps: Sequence[float] = _TAIL_STEPS,
    ) -> None:
        self._log_density, self._support = log_density, (floats(support[0]), floats(support[1]))
        marks = join_leading([*landmarks, *(np.empty((0, *end.shape)) for end in self._support)], batch_shape)
        self._shape = marks.shape[1:]
        self._members = np.arange(math.prod(self._shape)).reshape(self._shape)
        self._stretch = _stretch_around(marks, self._support)
        edges = self._edges(marks, floats(tail_steps)[:, None])
        self._panels = piecewise.refine(self._log_height, edges, self._integrate, tolerance)
        self._normalise()

    def _integrate(self, panels: Panels) -> Array:
        """Keep the heights, as shares of the highest, and their integral. Return each panel's relative error."""
        self._top = panels.values.max(axis=(0, 1))
        top = np.where(np.isfinite(self._top), self._top, 0)
        height = self._density = exp_or_zero(panels.values - top)
        self._total = (combine(piecewise.WEIGHTS, height) * panels.half_width).sum(axis=0)
        # Refining cannot beat the rounding error of a huge log density.
        noise = 1e-14 * np.abs(top) * height.max(axis=0)
        error = np.maximum(piecewise.truncation_error(height) - noise, 0)
        self._errors = floats(error * panels.half_width / np.maximum(self._total, 1e-300))
        return self._errors

    def _normalise(self) -> None:
        with np.errstate(divide="ignore", invalid="ignore"):
            self.log_normaliser = (self._top + np.log(self._total)).reshape(self._shape)
            self._cut_off = (self._density[0, 0] + self._density[-1, -1]) / self._total
            # The density with respect to the place in each panel, from -1 to 1.
            self._density *= self._panels.half_width / self._total
        self._proper = bool(self._cut_off.max() < _IMPROPER_HEIGHT)

    @property
    def error(self) -> float:
        return float((self._errors.sum(axis=0) + self._cut_off).max())

    def _flat(self, values: Array) -> Array:
        if values.shape[1:] != self._shape:
            values = np.broadcast_to(values, (len(values), *self._shape))
        return values.reshape(len(values), -1)

    def _log_height(self, u: Array) -> Array:
        x, log_slope = self._stretch.to_support(u.reshape(len(u), *self._shape))
        with np.errstate(all="ignore"):
            values = self._log_density(x) + log_slope
        return self._flat(np.where(values < np.inf, values, -np.inf))

    def _edges(self, marks: Array, steps: Array) -> Array:
        first, last = (np.full(self._shape, end).reshape(1, -1) for end in self._stretch.reach())
        inner = self._flat(self._stretch.to_line(marks))
        # A landmark on or past a bound says nothing new, so it becomes a copy of one inside.
        usable = (inner > first) & (inner < last)
        if not usable.all():
            substitute = np.where(usable, inner, -np.inf).max(axis=0)
            inner = np.where(usable, inner, np.where(np.isfinite(substitute), substitute, 0))
        inner = np.sort(inner, axis=0)
        return clip(np.concatenate([inner[0] - steps[::-1], inner, inner[-1] + steps]), first, last)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def support(self) -> Support:
        return self._support

    @property
    def proper(self) -> bool:
        return self._proper

    @cached_property
    def _before(self) -> Array:
        """The probability to the left of each panel."""
        mass = combine(piecewise.WEIGHTS, self._density)
        return floats(np.cumsum(mass, axis=0) - mass)

    @cached_property
    def _integral_series(self) -> Array:
        return combine(piecewise.TO_INTEGRAL, self._density)

    @cached_property
    def _integral_and_slope(self) -> Array:
        """The two series side by side, shaped (term, 2, cell)."""
        return combine(_TO_INTEGRAL_AND_SLOPE, self._density).reshape(len(_TO_INTEGRAL_AND_SLOPE), 2, -1)

    @cached_property
    def _cdf_at_nodes(self) -> Array:
        return floats(
            np.maximum.accumulate(_in_order(self._before + combine(_INTEGRAL_AT_NODES, self._density)))
        )

    def log_pdf(self, x: ArrayLike) -> Array:
        inside = clip(floats(x), *self._support)
        with np.errstate(all="ignore"):
            values = self._log_density(inside) - self.log_normaliser
        return np.where((inside == x) & ~np.isnan(values), values, -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        u = self._stretch.to_line(floats(x))
        cells, place = self._panels.locate(u, self._members)
        within = series_value(in_cells(self._integral_series, cells), place)
        return np.where(np.isinf(u), u > 0, clip(self._before.take(cells) + within, 0, 1))

    def quantile(self, probability: ArrayLike) -> Array:
        probability, members = floats(probability), self._members
        table, order = self._cdf_at_nodes, len(piecewise.NODES)
        panel, node = np.divmod(
            last_at_most(table, np.minimum(probability, table[-1, members] - 2e-16), members), order
        )
        node, cells = np.minimum(node, order - 2), panel * members.size + members
        left, right = piecewise.NODES[node], piecewise.NODES[node + 1]
        low, high = table[panel * order + node, members], table[panel * order + node + 1, members]
        series, wanted = self._integral_and_slope.take(cells, axis=2), probability - self._before.take(cells)
        with np.errstate(over="ignore"):
            place = left + (right - left) * clip((probability - low) / np.maximum(high - low, 1e-300), 0, 1)
            for _ in range(3):
                integral, slope = series_value(series, place[None])
                place = clip(place - (integral - wanted) / np.maximum(slope, 1e-300), left, right)
        u = self._panels.lower.take(cells) + (place + 1) * self._panels.half_width.take(cells)
        x = self._stretch.to_support(u)[0]
        return np.where(probability <= 0, self._support[0], np.where(probability >= 1, self._support[1], x))

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        u = _in_order(self._panels.points).reshape(-1, *self._shape)
        weights = _in_order(self._density * piecewise.WEIGHTS[:, None, None]).reshape(u.shape)
        return self._stretch.to_support(u)[0], weights

    def nodes(self) -> tuple[Array, Array]:
        return self._nodes

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The outermost points, and the density there on the stretched scale."""
        ends = np.array([self._panels.lower[0], self._panels.upper[-1]]).reshape(2, *self._shape)
        log_height = self._panels.values[[0, -1], [0, -1]].reshape(ends.shape)
        with np.errstate(all="ignore"):
            return self._stretch.to_support(ends)[0], np.exp(log_height - self.log_normaliser)

    def expect(self, function: Callable[[Array], Array]) -> Array:
        # A panel of no width at either end would hide a divergent tail from the check, so look at heights.
        total, (x, height) = super().expect(function), self._ends
        with np.errstate(all="ignore"):
            tails = np.where(height > 0, height * function(x), 0)
            if not tails.any():
                return total
            size = super().expect(lambda x: np.abs(function(x)))
            divergent = (np.abs(tails) > 1e-3 * np.minimum(size, np.abs(tails) * 1e300)) | np.isinf(tails)
            return floats(total + np.where(divergent, tails * np.inf, 0).sum(axis=0))

    def landmarks(self) -> Array:
        return (
            super().landmarks() if self.proper else self._stretch.to_support(np.zeros((1, *self._shape)))[0]
        )


def powered(prior: Distribution, exponent: Array) -> Distribution:
    """Any density, raised to a power and normalised again."""
    marks = [prior.landmarks()]
    return Gridded(lambda x: exponent * prior.log_pdf(x), marks, prior.support, batch_shape=exponent.shape)


def stretched(prior: Distribution, k: Array) -> Distribution:
    """Any prior, `k` times as wide about its median, on the scale on which its support is the whole line."""
    if np.isinf(k).all():
        return Flat()
    if not prior.proper or np.isinf(k).any():
        raise NotAvailable("This prior has no width to change.")
    marks = prior.landmarks()
    line = Stretch(*prior.support) if np.isfinite(prior.support).any() else None

    def move(x: Array, factor: Array) -> tuple[Array, Array]:
        """x carried `factor` times as far from the median, and the log of that map's slope."""
        if line is None:
            return centre + (x - centre) * factor, floats(0)
        u = line.to_line(x)
        moved, log_slope = line.to_support(centre + (u - centre) * factor)
        return moved, log_slope - line.to_support(u)[1]

    def log_density(x: Array) -> Array:
        original, log_slope = move(x, 1 / k)
        return prior.log_pdf(original) + log_slope

    centre = prior.median if line is None else line.to_line(prior.median)
    with np.errstate(all="ignore"):
        return Gridded(log_density, [move(join_leading([marks], k.shape), k)[0]], prior.support)


def _stretch_around(marks: Array, support: Support) -> Stretch:
    """On the whole line, a map that is linear about the closest pair of landmarks."""
    if np.isfinite(support[0]).all() or np.isfinite(support[1]).all():
        return Stretch(*support)
    ordered = np.sort(np.where(np.isfinite(marks), marks, np.nan), axis=0)
    gaps = np.concatenate([ordered[1:], ordered[:1]]) - ordered
    gaps = np.where(gaps > 0, gaps, np.inf)
    members = np.arange(ordered[0].size).reshape(ordered.shape[1:])
    centre = ordered.take(gaps.argmin(axis=0) * members.size + members)
    scale = np.sort(gaps, axis=0)[(np.isfinite(gaps).sum(axis=0).min()) // 2]
    return Stretch(
        *support, np.where(np.isnan(centre), 0, centre), np.where(np.isfinite(scale), 4 * scale, 1)
    )


def _in_order(values: Array) -> Array:
    """(node, panel, member) as (point, member), from left to right."""
    return values.transpose(1, 0, 2).reshape(-1, values.shape[2])
