"""A general model whose likelihood may have several peaks, as when two rates or two labels can swap.

Peaks are sought by climbing from draws of the priors. Each gets a proposal of its own, and answers for the values that
are nearest to it, so the weights stay exact.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from counterprior.errors import NotAvailable
from counterprior.inference.importance import BLOCKS, Proposal, Target, Weighted, importance_sample
from counterprior.inference.laplace import approximate, piloted
from counterprior.inference.mode import LogDensity, Peak, find_peak, widths
from counterprior.models.base import Priors
from counterprior.models.general.geometry import require_proper
from counterprior.models.general.model import GeneralModel, _Assumed, _Points
from counterprior.models.general.parameters import Coordinates
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol_normal

_CANDIDATES, _CLIMBS, _ROUNDS = 256, 12, 5
_NEGLIGIBLE = 12.0  # the log of the highest peak's mass over that of one which is left out
_APART = 3.0  # SDs
_VALLEY = 1.0  # how far the log density must dip between two peaks
_MOST_PEAKS = 12
_ONE_PEAK = "Narrow the priors or the supports to one peak, or order the parameters that can swap."
_TOO_MANY = f"The posterior has too many separate peaks to be sure of finding them all. {_ONE_PEAK}"


@dataclass(frozen=True)
class Summit:
    """A peak's place, and its share of the posterior by Laplace's approximation."""

    values: dict[str, float]
    share: float


class SearchedModel(GeneralModel):
    """For parameters with no `sd` or `origin`. Draws are shared between priors only while one peak is known."""

    @cached_property
    def _search(self) -> "_Search":
        return _Search()

    @np.errstate(all="ignore")
    def summits(self, priors: Priors) -> list[Summit]:
        """The peaks that matter, the largest first; or none, if the likelihood has shown only one."""
        assumed = self._assumed(priors, 1, 1)
        if not self._has_several(assumed):
            return []
        coordinates = Coordinates(assumed.prior)
        peaks = _material(self._search.climb(self._density(assumed, coordinates), coordinates))
        values = coordinates.values(floats([each.mode for each in peaks]))[0]
        return [
            Summit({name: float(x[place]) for name, x in values.items()}, float(share))
            for place, share in enumerate(softmax([each.log_mass for each in peaks]))
        ]

    def _has_several(self, assumed: _Assumed) -> bool:
        coordinates = Coordinates(assumed.prior)
        drawn = assumed.prior.draws(_CANDIDATES, np.random.default_rng(0))
        self._search.cover(drawn, self._density(assumed, coordinates), coordinates)
        return self._search.several

    def _reweighted(self, assumed: _Assumed, target: Target[_Points]) -> Weighted[_Points] | None:
        return None if self._has_several(assumed) else super()._reweighted(assumed, target)

    def _sample(self, assumed: _Assumed, target: Target[_Points]) -> Weighted[_Points]:
        if not self._has_several(assumed):
            return super()._sample(assumed, target)
        coordinates = Coordinates(assumed.prior)
        log_density = self._density(assumed, coordinates)
        if not (found := self._search.climb(log_density, coordinates)):
            return super()._sample(assumed, target)
        peaks = _material(found)
        if len(peaks) == 1 and peaks[0] is found[0]:  # the one that the usual start leads to
            return super()._sample(assumed, target)
        parts = []
        for place, peak in enumerate(peaks):

            def own(line: Array, place: int = place) -> Array:
                return np.where(_nearest(peaks, line) == place, log_density(line), -np.inf)

            part = approximate(own, peak.mode, coordinates.units, 0, {})
            if not assumed.prior.proper:
                require_proper(part, log_density, coordinates, assumed.prior)
            parts.append(piloted(part, own))
        # Small peaks get more than their share of the draws, since they decide the SDs.
        shares = 0.7 * softmax([each.log_mass for each in peaks]) + 0.3 / len(peaks)

        def transform(points: Array, _: Array) -> tuple[_Points, Array]:
            # Each peak has a fixed share of every block of the Sobol sequence.
            run = len(points) // BLOCKS
            levels = (np.arange(len(points)) % run + 0.5) / run
            chosen = np.searchsorted(np.cumsum(shares)[:-1], levels)
            line, log_jacobian = np.empty_like(points), np.empty(len(points))
            for place, part in enumerate(parts):
                rows = chosen == place
                line[rows], log_slope = part(points[rows])
                log_jacobian[rows] = log_slope - np.log(rows.mean())
            log_jacobian[_nearest(peaks, line) != chosen] = -np.inf
            return self._points(line, coordinates, assumed), log_jacobian

        doubt = _TOO_MANY if self._search.unfinished or len(peaks) > _MOST_PEAKS else None
        proposal = Proposal(transform, len(coordinates.order), entries=self._width, doubt=doubt)
        return importance_sample(proposal, replace(target, advice=_ONE_PEAK))


class _Search:
    """The peaks that have been found, by each parameter's values, and the range that the climbs began in."""

    def __init__(self) -> None:
        self.known: dict[str, Array] = {}
        self.ranges: dict[str, tuple[float, float]] = {}
        self.several = self.unfinished = False

    def cover(self, drawn: dict[str, Array], log_density: LogDensity, coordinates: Coordinates) -> None:
        """Search from a prior's draws, unless it lies where an earlier search began."""
        if self.ranges and not any(
            np.mean((x < self.ranges[name][0]) | (x > self.ranges[name][1])) > 0.05
            for name, x in drawn.items()
        ):
            return
        for name, x in drawn.items():
            ends = np.append(x, self.ranges.get(name, ()))
            self.ranges[name] = ends.min(), ends.max()
        candidates = coordinates.line(drawn)
        # An improper prior has no draws.
        spread = sobol_normal(_CANDIDATES, len(drawn), np.random.default_rng(0)) * 3
        candidates = np.where(np.isfinite(candidates), candidates, spread)
        heights = log_density(candidates)
        candidates, heights = candidates[np.isfinite(heights)], heights[np.isfinite(heights)]
        # The highest may all be on one peak, so they alternate with draws in their own order.
        order = np.column_stack([np.argsort(-heights), np.arange(len(heights))]).ravel()
        starts = candidates[list(dict.fromkeys(order.tolist()))]
        peaks = self.climb(log_density, coordinates)
        for first in range(0, _CLIMBS * _ROUNDS, _CLIMBS):
            count = len(peaks)
            peaks = _distinct(
                [*peaks, *_climbs(starts[first : first + _CLIMBS], log_density, coordinates)], log_density
            )
            if not any(new is each for new in peaks[count:] for each in _material(peaks)):
                break
        else:
            self.unfinished = True
        if peaks:
            found = coordinates.values(floats([each.mode for each in peaks]))[0]
            self.known = {name: np.append(self.known.get(name, []), x) for name, x in found.items()}
        self.several |= len(peaks) > 1

    def climb(self, log_density: LogDensity, coordinates: Coordinates) -> list[Peak]:
        """The peak that the usual start leads to, and then those that the known peaks lead to."""
        usual = coordinates.starts()
        starts = [usual[np.argmax(log_density(usual))], *(coordinates.line(self.known) if self.known else ())]
        return _distinct(_climbs(starts, log_density, coordinates), log_density)


def _climbs(starts: Iterable[Array], log_density: LogDensity, coordinates: Coordinates) -> list[Peak]:
    peaks = []
    for start in starts:
        with suppress(NotAvailable, np.linalg.LinAlgError):
            peak = find_peak(log_density, start, np.diag(widths(log_density, start, coordinates.units)))
            if np.isfinite(peak.log_mass):
                peaks.append(peak)
    return peaks


def _distinct(peaks: Sequence[Peak], log_density: LogDensity) -> list[Peak]:
    """In their order, without any that is near an earlier one or has no valley before it."""

    def same(first: Peak, second: Peak) -> bool:
        if max(_distances(first, second.mode[None]), _distances(second, first.mode[None])) < _APART**2:
            return True
        between = log_density(np.linspace(first.mode, second.mode, 17))
        return bool(between.min() > between[[0, -1]].min() - _VALLEY)

    kept: list[Peak] = []
    for peak in peaks:
        twin = next((place for place, each in enumerate(kept) if same(each, peak)), None)
        if twin is None:
            kept.append(peak)
        elif peak.height > kept[twin].height + _VALLEY:
            kept[twin] = peak
    return kept


def _material(peaks: Sequence[Peak]) -> list[Peak]:
    ordered = sorted(peaks, key=lambda each: -each.log_mass)
    return [each for each in ordered if each.log_mass > ordered[0].log_mass - _NEGLIGIBLE]


def _distances(peak: Peak, line: Array) -> Array:
    """Squared, in the peak's own SDs."""
    return floats(np.sum(np.linalg.solve(peak.root, (line - peak.mode).T) ** 2, axis=0))


def _nearest(peaks: Sequence[Peak], line: Array) -> Array:
    """For each point, the peak whose normal approximation is highest there."""
    return np.asarray(np.argmax([each.height - _distances(each, line) / 2 for each in peaks], axis=0))
