"""The draws of many variables, left where they lie and worked on a cache-sized block at a time.

Each variable is sorted once. Its order then serves quantiles, ranks and distances under any weights.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from counterprior import progress
from counterprior.numerics.arrays import Array, keep_freed_memory

_BLOCK_VALUES = 256_000
_KEPT_VALUES = 2**22
_TILE_DRAWS = 500
_MOST_THREADS = 4  # beyond this they queue for the interpreter


@dataclass(frozen=True)
class Block:
    """A few variables, one to a row."""

    place: slice  # among the variables asked for
    order: Array
    positions: Array  # the order, as positions within the flattened values
    ascending: Array
    read: Callable[[], Array]

    @property
    def values(self) -> Array:
        return self.read()


class DrawMatrix:
    """Variables × draws, made of `parts` of any layout and type that are never copied whole."""

    def __init__(self, parts: Sequence[Array]) -> None:
        self.parts = tuple(parts)
        self.count = int(parts[0].shape[1])
        self._starts = np.cumsum([0, *(len(part) for part in parts)])
        # Untouched pages cost nothing, so only the variables that get sorted take memory.
        self._order = np.empty((len(self), self.count), dtype=np.min_scalar_type(self.count))
        self._sorted = np.zeros(len(self), dtype=bool)
        self._has_nan = np.zeros(len(self), dtype=bool)
        self._moments = np.empty((2, len(self)))
        self._ascending: dict[bytes, Array] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def values(self, rows: Array) -> Array:
        """A contiguous copy of the given rows, as floats."""
        out = np.empty((len(rows), self.count))
        for place, part, first in self._runs(rows):
            run = part[first : first + place.stop - place.start]
            # Samplers store draw after draw. Transposing that a tile at a time stays within the cache.
            tile = self.count if len(run) == 1 or run.strides[1] == run.itemsize else _TILE_DRAWS
            for start in range(0, self.count, tile):
                out[place, start : start + tile] = run[:, start : start + tile]
        return out

    def at_draws(self, draws: Array) -> Array:
        """A copy of every variable at a few of the draws, as floats."""
        return np.concatenate([part[:, draws] for part in self.parts], dtype=np.float64)

    def moments(self, rows: Array) -> Array:
        """Mean and standard deviation. NaN where a draw is not finite; the sd of a constant is exactly 0."""
        if len(self) == 1:
            return _moments(self._only_row)[:, rows]
        self._ensure_sorted(rows)
        return self._moments[:, rows]

    def weighted_moments(self, rows: Array, weights: Array) -> Array:
        """Mean and standard deviation under each row of normalised `weights`: (2, weights, variables)."""
        means, sds = self.moments(rows)

        shifts, variances = np.empty((2, len(weights), len(rows)))
        for place in self._places(rows):
            with np.errstate(over="ignore", invalid="ignore"):
                centred = self.values(rows[place]) - means[place, None]
                # A matrix product would wake BLAS's threads, which then spin on the cores that `map` needs.
                shifts[:, place] = np.vecdot(weights[:, None], centred)
                squares = np.vecdot(weights[:, None], np.square(centred, out=centred))
                variances[:, place] = squares - shifts[:, place] ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            variances = np.maximum(variances, 0) / (1 - np.vecdot(weights, weights))[:, None]
        return np.stack([means + shifts, np.where(sds == 0, 0, np.sqrt(variances))])

    def ranked(self, rows: Array, ranks: Array) -> Array:
        """The draws of given `ranks` (from 0), one column for each of `rows`, with no pass over the rest."""
        if len(self) == 1:
            return np.where(np.isnan(self._only_row[0, -1]), np.nan, self._only_row[rows, ranks[:, None]])
        self._ensure_sorted(rows)
        draws = self._order[rows, ranks[:, None]]
        out = np.empty(draws.shape)
        for place, part, first in self._runs(rows):
            out[:, place] = part[np.arange(first, first + place.stop - place.start), draws[:, place]]
        return np.where(self._has_nan[rows], np.nan, out)

    def in_order(self, rows: Array) -> Iterator[tuple[slice, Array, Array, Array]]:
        """For a few of `rows` at a time: their place, draws, the order of those, and whether any is NaN."""
        self._ensure_sorted(rows)
        for place, part, first in self._runs(rows):
            run = part[first : first + place.stop - place.start]
            in_place = run.dtype == np.float64 and run.flags.c_contiguous
            for within in self._places(rows[place], _BLOCK_VALUES // 4):
                some, start = rows[place][within], place.start + within.start
                values = run[within] if in_place else self.values(some)
                yield (
                    slice(start, start + len(some)),
                    values,
                    self._order[some].astype(np.intp),
                    self._has_nan[some],
                )

    def map(self, work: Callable[[Block], Array], rows: Array, task: str, keep: bool = False) -> Array:
        """`work` on every block of `rows`, on all cores, joined along the last axis of its results.

        Variables with a NaN draw or an infinite one get NaN. `work` is handed zeros in their place. With `keep`,
        the sorted blocks wait for the next `map` of the same rows, unless they are too many.
        """

        def run(place: slice) -> Array:
            block, unusable = self._block(rows[place], place)
            if keep and len(rows) * self.count <= _KEPT_VALUES and not unusable.any():
                self._ascending[rows[place].tobytes()] = block.ascending
            return np.where(unusable, np.nan, work(block))

        places = self._places(rows)
        if len(places) == 1:
            return run(places[0])
        keep_freed_memory()
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            pending = [pool.submit(run, place) for place in places]
            return np.concatenate([job.result() for job in progress.track(pending, task)], axis=-1)
        finally:
            pool.shutdown(cancel_futures=True)

    @cached_property
    def _only_row(self) -> Array:
        """A lone variable, sorted. Its summaries do not need the order, which takes three times as long."""
        ascending = self.values(np.arange(1))
        ascending.sort()
        return ascending

    def _runs(self, rows: Array) -> Iterator[tuple[slice, Array, int]]:
        """Stretches of `rows` that lie side by side: where in `rows`, in which part, and from which row."""
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        breaks = np.flatnonzero((rows[1:] != rows[:-1] + 1) | (owners[1:] != owners[:-1])) + 1
        for start, stop in pairwise([0, *breaks.tolist(), len(rows)] if len(rows) else []):
            yield slice(start, stop), self.parts[owners[start]], rows[start] - self._starts[owners[start]]

    def _places(self, rows: Array, values: int = _BLOCK_VALUES) -> list[slice]:
        size = max(values // self.count, 1)
        return [slice(start, start + size) for start in range(0, len(rows), size)]

    def _ensure_sorted(self, rows: Array) -> None:
        if (waiting := rows[~self._sorted[rows]]).size:
            self.map(lambda block: block.ascending[:, 0], waiting, "Sorting the draws")

    def _block(self, rows: Array, place: slice) -> tuple[Block, Array]:
        values = None
        if self._sorted[rows].all():
            order = self._order[rows].astype(np.intp)
            positions = _flattened(order)
            if (ascending := self._ascending.pop(rows.tobytes(), None)) is None:
                ascending = (values := self.values(rows)).take(positions, mode="wrap")
        else:
            order, positions, ascending = _sort(values := self.values(rows))
            self._remember(rows, order, ascending)
        unusable = np.isnan(self._moments[1, rows])

        def cleaned(array: Array) -> Array:
            return np.where(unusable[:, None], 0, array) if unusable.any() else array

        def read() -> Array:
            return cleaned(self.values(rows) if values is None else values)

        return Block(place, order, positions, cleaned(ascending), read), unusable

    def _remember(self, rows: Array, order: Array, ascending: Array) -> None:
        self._moments[:, rows] = _moments(ascending)
        self._has_nan[rows] = np.isnan(ascending[:, -1])
        self._order[rows], self._sorted[rows] = order, True


def _moments(ascending: Array) -> Array:
    count = ascending.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        middles = ascending[:, count // 2]
        centred = ascending - middles[:, None]
        # BLAS would wake its threads for a long row.
        shifts, squares = np.einsum("ij->i", centred) / count, np.einsum("ij,ij->i", centred, centred)
        sds = np.sqrt((squares - count * shifts**2) / max(count - 1, 1))
        return np.where(np.isfinite(sds), [middles + shifts, sds], np.nan)


def _flattened(order: Array) -> Array:
    positions: Array = order + np.arange(0, order.size, order.shape[1])[:, None]
    return positions


def _sort(values: Array) -> tuple[Array, Array, Array]:
    """The order of each row of `values`, the same as flat positions, and the sorted rows.

    NumPy sorts values much faster than it finds their order, so each position rides in the lowest bits
    of its value. The few values that this leaves out of order are put right afterwards.
    """
    count = values.shape[1]
    mask = (1 << count.bit_length()) - 1
    # Adding the smallest normal number keeps a zero from turning into a slow subnormal one.
    keys = values + np.finfo(np.float64).tiny
    order = keys.view(np.int64)
    order &= ~mask
    order |= np.arange(count)
    keys.sort(axis=1)
    # Marked infinities are NaN too, and sorting wipes the marks off every NaN.
    wiped = np.isnan(keys[:, -1])
    order &= mask
    order[wiped] = np.argsort(values[wiped], axis=1)
    positions = _flattened(order)
    ascending = values.take(positions, mode="wrap")
    for row in np.flatnonzero((ascending[:, 1:] < ascending[:, :-1]).any(axis=1)):
        repair = np.argsort(ascending[row], kind="stable")
        for array in (order, positions, ascending):
            array[row] = array[row, repair]
    return order, positions, ascending
