"""Draw from any prior times a normal likelihood whose mean differs from draw to draw.

The prior is taken as constant between close-set edges. The product is then a row of truncated normals,
whose distribution function has an exact inverse.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from counterprior.distributions import Distribution
from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.quadrature import gauss_legendre

_PEAK = (2 * np.pi) ** -0.5
_BATCH = 1024


@dataclass(frozen=True)
class SteppedPrior:
    """A prior that is constant between `edges`.

    On its `open_side` (−1, +1 or 0 for neither) the likelihood stays at its peak, as for an arm with no events.
    """

    edges: Array
    heights: Array
    open_side: int

    @classmethod
    def between(cls, prior: Distribution, marks: Array, open_side: int) -> "SteppedPrior":
        edges = np.unique(np.clip(marks[np.isfinite(marks)], *prior.support))
        edges = edges[np.append(True, np.diff(edges) > 1e-10 * np.abs(edges[1:]))]
        points, weights = gauss_legendre(4)
        logs = prior.log_pdf(edges[:-1] + points[:, None] * np.diff(edges))
        log_heights = log_sum_exp(logs + np.log(weights)[:, None])
        return cls(edges, np.exp(log_heights - log_heights.max()), open_side)

    def transform(self, normals: Array, mean: Array, sd: Array) -> tuple[Array, Array]:
        """The point with the same quantile as each standard normal, and the log of that map's slope."""
        batches = (slice(start, start + _BATCH) for start in range(0, len(normals), _BATCH))
        points, log_slopes = np.concatenate(
            [self._batch(normals[some], mean[some], sd[some]) for some in batches], axis=1
        )
        if np.mean(np.isinf(log_slopes)) > 0.05:
            raise NotAvailable(
                "The prior of an effect and the data are too far apart for the posterior to be located."
            )
        return points, log_slopes

    def _batch(self, normals: Array, mean: Array, sd: Array) -> Array:
        scores = (self.edges - mean[:, None]) / sd[:, None]
        # The area beyond each edge on its own side of the mean, which keeps its digits far out.
        tails = ndtr(-np.abs(scores))
        if self.open_side:
            tails = np.where(scores * self.open_side > 0, 0.5 - _PEAK * np.abs(scores), tails)
        areas = np.abs(np.diff(tails, axis=1))
        areas = np.where((scores[:, :-1] < 0) & (scores[:, 1:] >= 0), 1 - tails[:, :-1] - tails[:, 1:], areas)
        below = np.cumsum(areas * self.heights, axis=1)
        total, each = below[:, -1], np.arange(len(mean))
        wanted = np.clip(ndtr(normals), 1e-15, 1 - 1e-15) * total
        cell = np.minimum(np.sum(below < wanted[:, None], axis=1), len(self.heights) - 1)
        height, area = np.maximum(self.heights[cell], 1e-300), areas[each, cell]
        after = np.clip(below[each, cell] - wanted, 0, area * height) / height
        from_left = tails[each, cell] + area - after
        side = np.where((scores[each, cell] < 0) & (from_left <= 0.5), -1, 1)
        tail, level = np.where(side < 0, from_left, tails[each, cell + 1] + after), side == self.open_side
        distance = np.where(level, (0.5 - tail) / _PEAK, -ndtri(np.clip(tail, 1e-300, 0.5)))
        with np.errstate(divide="ignore"):
            log_slope = (
                np.log(sd * total) - np.log(height) + (np.where(level, 0, distance**2) - normals**2) / 2
            )
        return floats([mean + sd * side * distance, np.where(total > 1e-290, log_slope, -np.inf)])
