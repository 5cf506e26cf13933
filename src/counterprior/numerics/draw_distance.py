"""The cumulative Jensen-Shannon distance between draws and the same draws reweighted, with its error.

This is `distance.cumulative_js` for the case that has to be fast. With P the distribution function of
the sorted draws and D = Q − P the change that the weights make, the integrand in nats is

    Σ cₙ Dⁿ/Pⁿ⁻¹,   cₙ = (−1)ⁿ (1 − 2¹⁻ⁿ)/(n (n − 1)),   n = 2, 3, …

P is the same for every variable, so a term costs one product and one small matrix product for both
directions. After an even term Eₙ = Σ Δ Dⁿ/Pⁿ⁻¹, what is left is at most Eₙ/(n − 1), and where |D/P| ≤ ρ at most
Eₙ ρ/((1 − ρ) n (n + 1)). We take ρ as three times the typical ratio, √(Eₙ/Eₙ₋₂). The outermost draws, where
D/P can be large, and any variable whose series does not settle, take the logarithms.
"""

import math

import numpy as np

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.distance import cumulative_js, divergence
from counterprior.numerics.draw_matrix import Block

_LAST_TERM = 12
_TINY = 1e-300
# Tolerances on a distance: 4e-9 on a sensitivity, or with many variables 1e-5, which takes half the
# terms and is still a hundredth of any Monte Carlo error.
_TOLERANCE, _BULK_TOLERANCE, _MANY = 5e-11, 1.4e-7, 250
# Single precision meets the looser tolerance while the weights move less than this share of the mass.
_GENTLE = 0.05
# Alternatives that share each NumPy call. Threads queue for the interpreter between short calls.
_TOGETHER = 4
_BINS = 80
_BATCHES = 20
_EXTREMES = 8


class Reweighting:
    """Normalised `weights` of shape (alternatives, draws), prepared once for a number of `variables`."""

    def __init__(self, weights: Array, variables: int) -> None:
        count = weights.shape[1]
        self._tolerance, most_edges = (_TOLERANCE, 64) if variables <= _MANY else (_BULK_TOLERANCE, 8)
        self._changes = weights - 1 / count
        self._changes -= self._changes.mean(axis=1, keepdims=True)
        moves = np.maximum(np.abs(self._changes).sum(axis=1) / 2, 1e-200)
        self._size = float(moves.max())
        single = variables > _MANY and self._size < _GENTLE
        self._float: type[np.floating] = np.float32 if single else np.float64
        integer = np.int32 if single else np.int64
        # NumPy adds up integers seven times as fast as floats. Their sum must be exactly zero.
        units = moves / 2.0 ** (np.iinfo(integer).bits - 2)
        running = np.rint(np.cumsum(self._changes, axis=1) / units[:, None]).astype(integer)
        running[:, -1] = 0
        self._steps = np.diff(running, axis=1, prepend=integer(0))
        # D is held as a share of the largest that it could be, so that its powers stay within range.
        self._units = (units / self._size).astype(self._float)
        self._below = np.arange(1, count + 1) / count
        # The last draw has no gap after it; any positive tail will do there.
        self._tails = np.stack([self._below, np.append(1 - self._below[:-1], 1)])
        largest = float(np.max(np.abs(self._changes))) * count
        edge = min(int((largest / 0.1) ** 2), most_edges, (count - 1) // 2)
        self._edges = np.r_[:edge, count - 1 - edge : count - 1]
        self._ratios = np.array([[-self._size], [self._size]]) / self._tails
        self._ratios[:, self._edges] = 0
        self._factors: dict[int, Array] = {}
        self._ones = np.ones((1, count), dtype=self._float)
        # Weights that mirror each other, as those of powers 0.99 and 1.01 do, share a relative error.
        sizes = np.linalg.norm(self._changes, axis=1)
        alike = np.abs(np.vecdot(self._changes[:, None], self._changes)) >= 0.98 * np.outer(sizes, sizes)
        self._twins = (alike & (sizes > 0) | np.eye(len(sizes), dtype=bool)).argmax(axis=1)
        # The error needs only a coarse grid of ranks, as long as it is fine in the tails.
        half = np.geomspace(1, count / 2, _BINS // 2).astype(int)
        self._bin_starts = np.unique(np.r_[0, half, count - half])
        self._bins = np.searchsorted(self._bin_starts, np.arange(count), side="right") - 1
        self._bin_sizes = np.bincount(self._bins)
        self._bin_tails = np.add.reduceat(self._tails, self._bin_starts, axis=1) / self._bin_sizes

    def distances(self, block: Block) -> Array:
        """Distance and Monte Carlo error, of shape (2, alternatives, variables). NaN for a constant."""
        ascending = block.ascending
        extent = ascending[:, -1] - ascending[:, 0]
        widths, spaces = np.empty(ascending.shape, dtype=self._float), np.empty(ascending.shape)
        np.subtract(ascending.reshape(-1)[1:], ascending.reshape(-1)[:-1], out=spaces.reshape(-1)[:-1])
        spaces[:, -1] = 0
        np.multiply(
            spaces, 1 / np.where(extent > _TINY, extent, np.nan)[:, None], out=widths, casting="same_kind"
        )
        areas = _products(widths, self._tails.astype(self._float))
        bins = np.empty(ascending.shape, dtype=np.intp)
        firsts = np.arange(len(bins))[:, None] * self._bin_starts.size
        bins.reshape(-1)[block.positions] = np.add(self._bins, firsts, out=spaces.view(np.intp))
        distances, relative_errors = np.empty((2, len(self._changes), len(widths)))
        for start in range(0, len(self._changes), _TOGETHER):
            some = slice(start, start + _TOGETHER)
            steps = self._steps[some].take(block.order, axis=1, mode="wrap")
            # Each row adds up to zero, so one running sum serves them all, and frees the interpreter.
            np.cumsum(steps.reshape(-1), dtype=steps.dtype, out=steps.reshape(-1))
            gaps = steps.astype(self._float)
            gaps *= self._units[some, None, None]
            term = np.multiply(widths, gaps, out=steps.view(self._float))
            leaders = [index for index, twin in enumerate(self._twins[some], start) if twin == index]
            binned = [np.add.reduceat(term[index - start], self._bin_starts, axis=1) for index in leaders]
            masses = 2 * areas + _products(term, self._ones) * [self._size, -self._size]
            squares, rough = self._squares(widths, gaps, term, masses)
            distances[some] = np.sqrt(np.maximum(squares.max(axis=2), 0))
            for own in np.flatnonzero(rough.any(axis=1)):
                other = self._below + self._size * floats(gaps[own, rough[own]])
                distances[start + own, rough[own]] = cumulative_js(widths[rough[own]], self._below, other)
            for index, moved in zip(leaders, binned, strict=True):
                sides = squares[index - start].argmax(axis=1)
                spread = self._spread(
                    self._changes[index], moved * (self._size / self._bin_tails[sides]), bins
                )
                mass = masses[index - start, np.arange(len(sides)), sides]
                leading = 4 * math.log(2) * distances[index] ** 2 * mass
                from_weights = np.divide(spread, leading, out=np.zeros_like(spread), where=leading > 0)
                relative_errors[index] = np.hypot(from_weights, _range_error(widths, areas, sides))
        for index, twin in enumerate(self._twins):
            relative_errors[index] = relative_errors[twin]
        return np.stack([distances, distances * relative_errors])

    def _squares(self, widths: Array, gaps: Array, term: Array, masses: Array) -> tuple[Array, Array]:
        """Squared distances in both directions, and which variables' series missed the tolerance.

        `gaps` and `term` are shaped (alternative, variable, rank). `term` comes in as Δ D, and is overwritten.
        """
        totals = np.zeros_like(masses)
        if self._edges.size:
            outer = self._size * floats(gaps[..., None, self._edges])
            values = divergence(2 * self._tails[:, self._edges] + outer * [[1], [-1]], outer)
            totals += np.vecdot(values, widths[:, None, self._edges]) * math.log(2)
        scale = 1 / (masses * math.log(2))
        earlier, rough = np.full_like(masses, np.nan), np.ones(masses.shape[:2], dtype=bool)
        for power in range(2, _LAST_TERM + 1):
            term *= gaps
            sums = _products(term, self._factor(power))
            totals += sums * ((1 - 2.0 ** (1 - power)) / (power * (power - 1)))
            if power % 2:
                continue
            if power > 2:
                ratio = np.minimum(3 * np.sqrt(sums / np.maximum(earlier, _TINY)), 0.99)
                left = sums * scale * np.minimum(ratio / (1 - ratio) / (power * (power + 1)), 1 / (power - 1))
                distances = np.sqrt(np.clip((totals * scale).max(axis=2), 0, 1))
                if not (rough := left.max(axis=2) > 2 * self._tolerance * distances).any():
                    break
            earlier = sums
        return totals * scale, rough

    def _factor(self, power: int) -> Array:
        """(−1)ⁿ/Pⁿ⁻¹ in both directions, for D in its own units. Most series need only the first three."""
        if power not in self._factors:
            previous = self._ratios * self._tails if power == 2 else self._factor(power - 1)
            self._factors[power] = (previous * self._ratios).astype(self._float)
        return self._factors[power]

    def _spread(self, change: Array, slopes: Array, bins: Array) -> Array:
        """Half the standard error of the leading term N = Σ Δ D²/P, by the delta method and batch means.

        A draw moves N by 2 (w − 1/S)(H − mean H), where H is the running sum of the `slopes` Δ D/P up to
        its rank.
        """
        count = change.size
        running = np.cumsum(slopes, axis=1) - slopes * (1 + 1 / self._bin_sizes) / 2
        running -= (running @ self._bin_sizes)[:, None] / count
        influence = running.astype(self._float).take(bins, mode="wrap")
        return _batch_error(np.vecdot(_batches(influence), _batches(change.astype(self._float))), count)


def between_weights(base: Array, others: Array, block: Block) -> Array:
    """As `Reweighting.distances`, from draws that have `base` weights w already.

    Under other weights q, a draw x moves the leading term N = Σ Δ D²/P, against the area A = Σ Δ P that scales
    it, by −2 (q − w) H − 2 q N ± w (G + x N/A). H and G are the running sums of Δ D/P and Δ D²/P² up to its
    rank; they and x have their means taken off.
    """
    widths = np.diff(block.ascending, axis=1)
    weights, rows = base[block.order], np.arange(len(widths))
    below = np.cumsum(weights[:, :-1], axis=1)
    found = np.empty((2, len(others), len(widths)))
    for index, other in enumerate(others):
        changes = (other - base)[block.order]
        gaps = np.cumsum(changes[:, :-1], axis=1)
        distances = cumulative_js(widths, below, below + gaps)
        with np.errstate(invalid="ignore", divide="ignore"):
            tails = np.stack([below, 1 - below])
            ratios = np.where(tails > 1e-12, gaps / tails, 0)
            areas, leading = np.vecdot(tails, widths), np.vecdot(ratios, widths * gaps)
            sides = np.argmax(leading / areas, axis=0)
            ratios, leading = ratios[sides, rows], leading[sides, rows, None]
            first, second = (np.cumsum(np.pad(widths * ratios**n, [(0, 0), (1, 0)]), axis=1) for n in (1, 2))
            first, second = (each - np.vecdot(each, weights)[:, None] for each in (first, second))
            centred = block.ascending - np.vecdot(block.ascending, weights)[:, None]
            from_base = weights * (second + centred * leading / areas[sides, rows, None])
            moves = (1 - 2 * sides[:, None]) * from_base - 2 * (
                changes * first + (weights + changes) * leading
            )
            influence = np.empty(moves.shape)
            influence.reshape(-1)[block.positions] = moves
            from_weights = _batch_error(_batches(influence).sum(axis=2), base.size) / (2 * leading[:, 0])
            relative = np.hypot(
                np.nan_to_num(from_weights), _range_error(np.pad(widths, [(0, 0), (0, 1)]), areas.T, sides)
            )
        found[:, index] = distances, distances * relative
    return found


def _batches(series: Array) -> Array:
    """Consecutive draws in equal batches on a new axis, leaving out the last few."""
    count = series.shape[-1]
    batches = min(_BATCHES, count)
    return series[..., : count // batches * batches].reshape(*series.shape[:-1], batches, -1)


def _batch_error(totals: Array, count: int) -> Array:
    """The standard error of a sum over `count` draws, from its batches' totals. It allows for autocorrelation."""
    return floats(np.sqrt(count / (count // totals.shape[1]) * np.var(floats(totals), axis=1, ddof=1)))


def _products(rows: Array, pair: Array) -> Array:
    """rows @ pair.T, without waking BLAS's threads."""
    return floats(np.vecdot(rows[..., None, :], pair))


def _range_error(widths: Array, areas: Array, sides: Array) -> Array:
    """Relative error from the most extreme draw, which ends the range that the distance is scaled by.

    An extreme has standard deviation π/√6 times the scale of its tail, and the i-th gap from the end is
    about that scale over i.
    """
    steps = np.arange(1, min(_EXTREMES, widths.shape[1] - 1) + 1)
    scales = np.where(sides == 0, widths[:, -1 - steps] @ steps, widths[:, steps - 1] @ steps) / steps.size
    return floats(math.pi / math.sqrt(6) * scales / (2 * areas[np.arange(len(sides)), sides]))
