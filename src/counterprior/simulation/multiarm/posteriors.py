"""The arms' posteriors in many trials, on one grid, and the probabilities that rules ask for.

The grid is even in u, where t = centre + width × sinh(u) is the log odds, the log rate or the mean. A smooth density
is the sum of a sinc function at each point, so its distribution function anywhere is one product of matrices,
with an error that falls exponentially with the spacing (Stenger 1993).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy

from counterprior.distributions import Beta, Gamma, Normal
from counterprior.distributions.links import IDENTITY, Link
from counterprior.distributions.parts import LINK_OF, Conjugate, Parts
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.multiarm.likelihoods import Kernel

_SPACING = 0.55  # the most, in SDs of a posterior and within two of its peak
_WIDEST_SD = 0.6  # of a log odds or log rate, whose flank is that steep even with no events
_LOG_TAIL = 15
_WIDTHS = 3.0 ** -np.arange(6)
_SHARED_POINTS, _MOST_POINTS, _MOST_CELLS = 500, 3000, 250_000


@dataclass(frozen=True)
class Grid:
    centre: float
    width: float
    step: float
    places: Array  # u ÷ step

    @cached_property
    def points(self) -> Array:
        return floats(self.centre + self.width * np.sinh(self.step * self.places))

    def integrals(self, limits: Array) -> Array:
        """What each point's mass adds to the distribution function at each limit, shaped (point, limit)."""
        places = np.arcsinh((limits - self.centre) / self.width) / self.step
        return _sinc_integral(places - self.places[:, None])


def _sinc_integral(distance: Array) -> Array:
    return floats(0.5 + scipy.special.sici(np.pi * distance)[0] / np.pi)


@lru_cache(maxsize=4)
def _running_integrals(points: int) -> Array:
    places = np.arange(points)
    return floats(_sinc_integral(floats(np.arange(-points, points)))[points + places - places[:, None]])


@dataclass(frozen=True)
class Posteriors:
    """`masses` are shaped (arm, trial, point)."""

    grid: Grid
    link: Link
    masses: Array

    @cached_property
    def values(self) -> Array:
        return self.link.inverse(
            self.grid.points if self.link is IDENTITY else self.grid.points.clip(max=300)
        )

    @property
    def means(self) -> Array:
        return floats(self.masses @ self.values)

    def exceeds(self, control: int, threshold: float, link: Link) -> Array:
        """P(link(arm) − link(control) > threshold)."""
        at_most = self.masses[control] @ self._below(threshold, link).T
        return floats(1 - np.einsum("atp,tp->at", self.masses, at_most).clip(0, 1))

    def best(self, sign: int, handicaps: Array, still_open: Array) -> Array:
        """P(sign × arm − handicap is the highest of those that are open)."""
        chances = np.zeros(still_open.shape)
        for own in np.unique(handicaps):
            beaten = np.empty_like(self.masses)
            for arm, handicap in enumerate(handicaps):
                below = self._below(sign * (handicap - own), IDENTITY)
                np.matmul(self.masses[arm], below if sign > 0 else 1 - below, out=beaten[arm])
            beaten[~still_open] = 1
            # Kept from zero, so that an arm can be divided out of the product.
            everyone = np.maximum(beaten, 1e-12, out=beaten).prod(axis=0)
            for arm in np.flatnonzero(handicaps == own).tolist():
                chances[arm] = np.einsum("tp,tp->t", self.masses[arm], everyone / beaten[arm])
        return floats(chances * still_open)

    def _below(self, shift: float, link: Link) -> Array:
        if not shift:
            return _running_integrals(len(self.values))
        if link is self.link:
            return self.grid.integrals(self.grid.points + shift)
        limits = link.shift(self.values, shift)
        inside = np.nan_to_num(self.link(limits), nan=0, posinf=np.inf, neginf=-np.inf)
        outside = np.where(limits < 0, -np.inf, np.inf)
        return self.grid.integrals(np.where(np.isnan(self.link(limits)), outside, inside))


def posteriors(kernel: Kernel, priors: Sequence[Parts]) -> Iterator[tuple[Array, Posteriors]]:
    """Some of the trials at a time, with their posteriors."""
    family, extents = priors[0].family, _extents(kernel, priors)
    for trials, grid in _grids(extents, np.arange(extents.shape[-1])):
        log_priors = np.stack([prior.log_density(grid.points) for prior in priors])
        log_priors += np.log(np.cosh(grid.step * grid.places))
        batches = min(len(trials), 1 + log_priors.size * len(trials) // _MOST_CELLS)
        for some in np.array_split(trials, batches):
            masses = _log_likelihood(kernel.only(some), family, grid)
            masses += log_priors[:, None]
            masses -= masses.max(axis=-1, keepdims=True)
            np.exp(masses.clip(min=-400, out=masses), out=masses)
            masses /= masses.sum(axis=-1, keepdims=True)
            yield some, Posteriors(grid, LINK_OF[family], masses)


def _grids(extents: Array, trials: Array) -> Iterator[tuple[Array, Grid]]:
    """A grid that resolves every posterior of these trials; or, if it would be large, one for each half of them."""
    low, high, sd, left, right = extents[..., trials]
    centre = np.average((low + high) / 2, weights=sd**-2)
    far = np.maximum(high - centre, centre - low) + 2 * sd
    widths = far.max() * _WIDTHS
    steps = floats([min(_SPACING * np.sqrt(np.min(sd**2 / (width**2 + far**2))), 0.2) for width in widths])
    first, last = (np.arcsinh((end - centre) / widths) / steps for end in (left.min(), right.max()))
    best = np.argmin(last - first)
    points = last[best] - first[best]
    if points > _SHARED_POINTS and len(trials) > 1:
        # Trials go together if their narrowest posteriors are alike: in width, or failing that in place.
        narrowest = sd.min(axis=0)
        key = np.log(narrowest)
        if np.ptp(key) < 1:
            key = low[sd.argmin(axis=0), np.arange(len(trials))]
        below = np.sum(key < (key.min() + key.max()) / 2) or len(trials) // 2
        for half in np.split(trials[np.argsort(key, kind="stable")], [below]):
            yield from _grids(extents, half)
    elif points < _MOST_POINTS:
        places = np.arange(np.floor(first[best]), np.ceil(last[best]) + 1)
        yield trials, Grid(centre, widths[best], steps[best], places)
    else:
        raise InputError(
            "the arms' posteriors lie hundreds of their SDs apart. Check that the true values, the sd and the "
            "priors are in the same units."
        )


def _log_likelihood(kernel: Kernel, family: Conjugate, grid: Grid) -> Array:
    y, t, log = kernel.estimate, grid.points, scipy.special.xlogy
    if family is Beta:
        terms = y, 1 - y, -log(y, y) - log(1 - y, 1 - y)
        basis = scipy.special.log_expit(t), scipy.special.log_expit(-t)
    elif family is Gamma:
        terms, basis = (y, -np.ones_like(y), y - log(y, y)), (t, np.exp(t.clip(max=300)))
    else:
        y, t = y - grid.centre, t - grid.centre
        terms, basis = (y, np.full_like(y, -0.5), -0.5 * y**2), (t, t**2)
    found = (np.stack(terms, axis=-1) * kernel.size[..., None]) @ np.stack([*basis, np.ones_like(t)])
    if kernel.df is not None:
        df = kernel.df[..., None]
        found *= -2 / df
        np.log1p(found, out=found)
        found *= -(df + 1) / 2
    return floats(found)


def _extents(kernel: Kernel, priors: Sequence[Parts]) -> Array:
    """The least and most that a peak could be, its SD, and the ends of its tails; each shaped (peak, trial)."""
    found = []
    for arm, prior in enumerate(priors):
        y, n, first, second = (
            kernel.estimate[arm],
            kernel.size[arm],
            prior.first[:, None],
            prior.second[:, None],
        )
        heavy = 1.0 if kernel.df is None else np.exp(9 / kernel.df[arm])
        if prior.family is Normal:
            sd = (n + second**-2) ** -0.5
            centre = (n * y + first * second**-2) * sd**2
            left = right = 6 * sd * heavy
            fine, alone = sd, y
        else:
            risk = prior.family is Beta
            events, rest = first + n * y, second + n * (1 - y if risk else 1)
            centre, sd = (
                np.log((events + 0.5) / (rest + 0.5 * risk)),
                np.sqrt(1 / (events + 0.5) + risk / (rest + 0.5)),
            )
            # With few events the tail is exponential.
            left = 5 * sd * heavy + _LOG_TAIL / np.maximum(events, 1e-3)
            right = 5 * sd * heavy + (_LOG_TAIL / np.maximum(rest, 1e-3) if risk else sd)
            fine, alone = sd.clip(max=_WIDEST_SD), np.log((n * y + 0.5) / (n * (1 - y) + 0.5 if risk else n))
        low = high = centre
        if kernel.df is not None:
            # A heavy-tailed likelihood may give way to a prior that it contradicts, or the prior to it.
            low, high = np.minimum(centre, alone), np.maximum(centre, alone)
            fine = fine * np.sqrt(kernel.df[arm] / (kernel.df[arm] + 8))
        found.append([low, high, fine, low - left, high + right])
    return np.concatenate(found, axis=1)
