"""Tables of smooth functions of (x, τ), read by cubic interpolation in both directions.

Each function is a log likelihood in x, about as wide as √(variance + spread · τ²). Tabulating it against
z = (x − centre) / width, less the log of that width, leaves little to change with τ, and makes the
table exact for a normal likelihood. The nodes thin out with |z| so as to reach ±80,000 widths.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from counterprior.numerics.arrays import Array, floats

SINGLE = np.float32
_ROUNDING = 1e-3  # more than single precision can move z
_AT_ONCE = 32_768  # nodes or cells, which keeps the work in the cache
HALF = 128  # steps on each side of z = 0, of which some have a node
BEND = 5.0
ROW_STEP = 0.35  # in asinh(τ / unit)

# Every fourth step, until the nodes would be too far apart to follow the tail of a vague baseline prior.
_RIGHT = np.append(np.arange(4, HALF - 11, 4), HALF - np.array([9, 7, 5, 4, 3, 2, 1]))
_STEPS = np.concatenate([-_RIGHT[::-1], [0], _RIGHT])
NODES = np.sign(_STEPS) * BEND * ((1 - np.abs(_STEPS) / HALF) ** -2 - 1)


def _cubic_maps() -> tuple[Array, Array]:
    """For each cell, its four nodes and the matrix from their values to a cubic in z − NODES[cell]."""
    cells = np.arange(len(NODES) - 1)
    stencil = np.clip(cells - 1, 0, len(NODES) - 4)[:, None] + np.arange(4)
    powers = (NODES[stencil] - NODES[cells, None])[..., None] ** np.arange(4)
    maps = np.linalg.inv(powers)
    # The two outermost cells also serve everything beyond them, where only a straight line is safe.
    for cell, left in ((0, 0), (cells[-1], 2)):
        maps[cell] = 0
        maps[cell, 0, left] = 1
        maps[cell, 1, left : left + 2] = np.array([-1, 1]) / (NODES[cell + 1] - NODES[cell])
    return stencil, maps


_STENCIL, _MAPS = _cubic_maps()
_SINGLE_NODES = NODES.astype(SINGLE)
CELLS = len(_STENCIL)
_CELL_OF_STEP = np.clip(np.searchsorted(_STEPS, np.arange(-HALF, HALF), side="right") - 1, 0, CELLS - 1)


def _cell(z: Array) -> Array:
    """The inverse of `NODES`, in a form that needs no sign."""
    square = np.abs(z)
    square *= 1 / BEND
    square += 1
    square += np.sqrt(square)
    steps = np.divide(z, square, out=square)
    steps *= HALF / BEND
    steps += HALF
    return _CELL_OF_STEP.take(steps.astype(np.intp), mode="clip")


def cubic_weights(share: Array) -> Array:
    """Lagrange weights of four equally spaced nodes, at `share` of the way from the second to the third."""
    before, after, far = share + 1, share - 1, share - 2
    return np.stack(
        [
            -share * after * far / 6,
            before * after * far / 2,
            -before * share * far / 2,
            before * share * after / 6,
        ]
    )


@dataclass(frozen=True)
class Rows:
    """The values of τ at which functions are tabulated. A common-effect model has the one row τ = 0."""

    unit: float
    count: int

    @classmethod
    def reaching(cls, tau: float, unit: float) -> "Rows":
        return cls(unit, max(int(np.arcsinh(tau / unit) / ROW_STEP) + 3, 4) if tau > 0 else 1)

    @property
    def tau(self) -> Array:
        return floats(self.unit * np.sinh(ROW_STEP * np.arange(self.count)))

    def around(self, tau: Array) -> "Place":
        if self.count == 1:
            return self.at(np.zeros(len(tau), dtype=int))
        position = np.arcsinh(tau / self.unit) / ROW_STEP
        row = position.astype(int)
        weights, first = cubic_weights(position - row), row == 0
        # Every function is even in τ, so the row before the first is the second.
        before, own, second, third = weights[:, first]
        weights[:, first] = own, before + second, third, 0 * own
        return Place(tau, np.maximum(row - 1, 0), np.repeat(weights.astype(SINGLE)[..., None], 4, axis=-1))

    def at(self, row: Array) -> "Place":
        return Place(self.tau[row], row)


@dataclass(frozen=True)
class Place:
    """Values of τ, each read from one `row`, or from that and the next three in single precision.

    Their `weights` are by row, by value of τ, and again for each coefficient of a cubic.
    """

    tau: Array
    row: Array
    weights: Array | None = None

    def take(self, index: Array | slice) -> "Place":
        weights = self.weights
        if weights is not None:
            weights = weights[:, index] if isinstance(index, slice) else weights.take(index, 1)
        return Place(self.tau[index], self.row[index], weights)


@dataclass(frozen=True)
class Frame:
    """Where each function lies. `peaked` is false for one that has a plateau, whose height ignores τ."""

    centre: Array
    variance: Array
    spread: Array
    peaked: Array

    def width(self, which: Array, tau: Array, precision: DTypeLike = float) -> Array:
        variance, spread, square = (
            part.astype(precision, copy=False) for part in (self.variance[which], self.spread[which], tau**2)
        )
        total = np.asarray(spread * square)
        total += variance
        return np.asarray(np.sqrt(total, out=total))

    def grid(self, tau: Array) -> Array:
        """The x of every node, by value of τ, node and function."""
        return floats(
            self.centre + NODES[:, None] * self.width(np.arange(len(self.centre)), tau[:, None, None])
        )


class Surface:
    def __init__(self, frame: Frame, tau: Array, values: Array) -> None:
        """Tabulate the functions that have `values` on `frame.grid(tau)`."""
        self.frame, self._tau, self._rows = frame, tau, len(tau)
        self._cubics = np.empty((len(frame.centre) * len(tau) * CELLS, 4))
        self._single = np.empty(self._cubics.shape, SINGLE)
        self.update(np.arange(len(frame.centre)), values)

    def update(self, changed: Array, values: Array) -> None:
        """Tabulate the functions `changed` again, from the `values` of all."""
        frame, step = self.frame, max(_AT_ONCE // (self._rows * CELLS), 1)
        for start in range(0, len(changed), step):
            which = changed[start : start + step]
            some = values.take(which, -1)
            some += frame.peaked[which] * np.log(frame.width(which, self._tau[:, None, None]))
            cubics = _MAPS @ some.transpose(1, 2, 0).reshape(len(NODES), -1)[_STENCIL]
            # Rounding must not make a plateau climb for ever.
            cubics[0, 1], cubics[-1, 1] = np.maximum(cubics[0, 1], 0), np.minimum(cubics[-1, 1], 0)
            by_function = np.ascontiguousarray(cubics.transpose(2, 0, 1)).reshape(len(which), -1)
            for table in self._cubics, self._single:
                table.reshape(len(frame.centre), -1)[which] = by_function

    def read(self, which: Array, place: Place) -> "Reading":
        """The functions `which`, as functions of x alone. The last axis of `which` follows `place`."""
        cubics = self._cubics if place.weights is None else self._single
        width = self.frame.width(which, place.tau, cubics.dtype)
        drop = np.log(width)
        if not (peaked := self.frame.peaked[which]).all():
            drop *= peaked
        return Reading(
            cubics,
            which * (self._rows * CELLS) + place.row * CELLS,
            place.weights,
            np.broadcast_to(self.frame.centre[which], width.shape),
            1 / width,
            drop,
        )


@dataclass(frozen=True)
class Reading:
    cubics: Array
    starts: Array
    weights: Array | None
    centre: Array
    sharpness: Array
    drop: Array

    def take(self, index: Array) -> "Reading":
        starts, *rest = (
            part.take(index, -1) for part in (self.starts, self.centre, self.sharpness, self.drop)
        )
        return Reading(
            self.cubics, starts, None if self.weights is None else self.weights.take(index, 1), *rest
        )

    def value(self, x: Array) -> Array:
        return self._value(*self._local(x))

    def slopes(self, x: Array) -> tuple[Array, Array]:
        return self._slopes(*self._local(x))

    def expansion(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """The value, the `slopes` and the third derivative."""
        gap, cubic = self._local(x)
        third = 6 * cubic[3] * self.sharpness * self.sharpness * self.sharpness
        return self._value(gap, cubic), *self._slopes(gap, cubic), third

    def _value(self, gap: Array, cubic: Array) -> Array:
        constant, linear, square, cube = cubic
        total = gap * cube
        for coefficient in square, linear:
            total += coefficient
            total *= gap
        total += constant
        total -= self.drop
        return np.asarray(total)

    def _slopes(self, gap: Array, cubic: Array) -> tuple[Array, Array]:
        _, linear, square, cube = cubic
        bend = square + 3 * gap * cube
        return (linear + gap * (square + bend)) * self.sharpness, -2 * bend * self.sharpness**2

    def _local(self, x: Array) -> tuple[Array, Array]:
        z = (x - self.centre).astype(self.cubics.dtype, copy=False)
        z *= self.sharpness
        cell = _cell(z)
        cubics = self.cubics.take(index := self.starts + cell, axis=0, mode="wrap")  # the fastest mode
        if self.weights is not None:
            cubics *= self.weights[0]
            for row in range(1, 4):
                part = self.cubics[row * CELLS :].take(index, axis=0, mode="wrap")
                part *= self.weights[row]
                cubics += part
        z -= (NODES if self.weights is None else _SINGLE_NODES).take(cell, mode="wrap")
        return z, cubics.transpose(-1, *range(z.ndim))


class Table:
    """A surface whose nodes are computed when they are first needed, by `compute(rows, row, function, x)`."""

    def __init__(self, frame: Frame, compute: Callable[[Rows, Array, Array, Array], Array]) -> None:
        self._frame, self._compute = frame, compute
        self._values = np.empty((0, len(NODES), len(frame.centre)))

    def whole(self, rows: Rows) -> Surface:
        return self._surface if rows.count <= len(self._values) else self._with(rows, np.ones((), dtype=bool))

    def covering(self, rows: Rows, place: Place, x: Array, which: Array) -> Surface:
        """The surface, ready to read each function at its row `which` of `x`, along an ascending `place`."""
        every, needed = np.arange(len(which)), np.zeros((rows.count, len(NODES), len(which)), dtype=bool)
        starts = np.flatnonzero(np.diff(place.row, prepend=-1))
        ends = np.stack([end.reduceat(x, starts, axis=1)[which].T for end in (np.minimum, np.maximum)])
        tau = np.stack([end.reduceat(place.tau, starts) for end in (np.minimum, np.maximum)])
        z = (ends[:, None] - self._frame.centre) / self._frame.width(every, tau[..., None])
        z += _ROUNDING * (1 + np.abs(z)) * np.reshape([-1, 1], (2, 1, 1, 1))
        lowest, highest = _STENCIL[_cell(z[0].min(axis=0)), 0], _STENCIL[_cell(z[1].max(axis=0)), -1]
        nodes = np.arange(len(NODES))[:, None]
        for start, low, high in zip(starts, lowest, highest, strict=True):
            needed[place.row[start] : place.row[start] + 4] |= (low <= nodes) & (nodes <= high)
        known = self._values[: rows.count]
        if len(known) == rows.count and not (needed & np.isnan(known)).any():
            return self._surface
        # Other draws will reach a little further, and every addition has its cost.
        needed[:, 1:] |= needed[:, :-1]
        needed[:, :-1] |= needed[:, 1:]
        return self._with(rows, needed)

    def _with(self, rows: Rows, needed: Array) -> Surface:
        extra = max(rows.count - len(self._values), 0)
        if extra:
            self._values = np.pad(self._values, ((0, extra), (0, 0), (0, 0)), constant_values=np.nan)
        missing = np.flatnonzero(needed & np.isnan(self._values[: rows.count]))
        for start in range(0, len(missing), _AT_ONCE):
            row, node, function = np.unravel_index(missing[start : start + _AT_ONCE], self._values.shape)
            x = self._frame.centre[function] + NODES[node] * self._frame.width(function, rows.tau[row])
            self._values[row, node, function] = self._compute(rows, row, function, x)
        if extra:
            self._surface = Surface(self._frame, rows.tau, self._values)
        else:
            self._surface.update(np.flatnonzero(np.bincount(missing % len(self._frame.centre))), self._values)
        return self._surface
