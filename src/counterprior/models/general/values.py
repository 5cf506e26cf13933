"""Draws of the parameters by name, with the quantities that follow from them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from counterprior.models.base import Draws
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.emulation import emulate

# From draws by name, each shaped (draw,), to an array with the draws on its first axis.
Quantity = Callable[[Draws], Array]

_AT_ONCE = 2**15  # numbers, so that they stay in the processor's cache
_FEWEST_EMULATED, _NARROWEST_EMULATED = 1000, 2000  # draws; and numbers for each
_LOG_DENSITY_ERROR, _QUANTITY_ERROR = 2e-3, 1e-4  # the second in SDs


class Values(Mapping[str, Array]):
    """Each quantity is worked out once, when it is first asked for. Hidden names are known, but not listed."""

    def __init__(self, parameters: Draws, quantities: Mapping[str, Quantity]) -> None:
        self.parameters, self._quantities, self._found = parameters, quantities, dict(parameters)
        self.count = len(next(iter(parameters.values())))

    def __getitem__(self, name: str) -> Array:
        if name not in self._found:
            with np.errstate(all="ignore"):
                self._found[name] = floats(self._quantities[name](self))
        return self._found[name]

    def __contains__(self, name: object) -> bool:
        return name in self._found or name in self._quantities

    def __iter__(self) -> Iterator[str]:
        return iter([*self.parameters, *(name for name in self._quantities if not name.startswith("_"))])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def only(self, rows: Array) -> "Values":
        """Some of the draws, whose quantities are worked out for them alone."""
        return Values({name: values[rows] for name, values in self.parameters.items()}, self._quantities)


class Rows(Mapping[str, Array]):
    """Some of the draws."""

    def __init__(self, draws: Draws, rows: Array | slice) -> None:
        self._draws, self._rows = draws, rows

    def __getitem__(self, name: str) -> Array:
        return self._draws[name][self._rows]

    def __contains__(self, name: object) -> bool:
        return name in self._draws

    def __iter__(self) -> Iterator[str]:
        return iter(self._draws)

    def __len__(self) -> int:
        return len(self._draws)


def count_of(draws: Draws) -> int:
    return len(draws[next(iter(draws))])


def columns(draws: Draws, names: Sequence[str]) -> Array:
    """The named draws side by side: (draw, name)."""
    return np.stack([draws[name] for name in names], axis=-1) if names else np.empty((count_of(draws), 0))


def in_chunks(function: Quantity, draws: Draws, width: int) -> Array:
    """`function(draws)` a few draws at a time, for a function that works with `width` numbers for each draw."""
    # However wide, a few draws share the work that depends on the data alone.
    step = max(_AT_ONCE // max(width, 1), min(2**20 // max(width, 1), 8), 1)
    starts = range(0, count_of(draws), step)
    return np.concatenate([function(Rows(draws, slice(start, start + step))) for start in starts])


def smoothly(function: Quantity, draws: Draws, width: int, *, log_density: bool = False) -> Array:
    """As `in_chunks`, for a smooth function of the parameters. A wide one is emulated where that is accurate."""
    if not isinstance(draws, Values) or draws.count < _FEWEST_EMULATED or width < _NARROWEST_EMULATED:
        return in_chunks(function, draws, width)
    return emulate(
        lambda rows: in_chunks(function, draws.only(rows), width),
        columns(draws, list(draws.parameters)),
        _LOG_DENSITY_ERROR if log_density else _QUANTITY_ERROR,
        # More terms would cost as much to fit as they save.
        math.isqrt(25 * width),
        in_sds=not log_density,
    )
