"""Several distributions of any kinds, as one batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution
from counterprior.distributions.composite import Composite
from counterprior.numerics.arrays import Array


class Stack(Composite):
    """`members` along a new leading batch axis."""

    def __init__(self, members: Sequence[Distribution]) -> None:
        self.members = tuple(members)
        self._inner = np.broadcast_shapes(*{member.batch_shape for member in members})

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return (len(self.members), *self._inner)

    def _gather(self, read: Callable[[Distribution], Array]) -> Array:
        found = np.empty(self.batch_shape)
        for index, member in enumerate(self.members):
            found[index] = read(member)
        return found

    def _apply(self, method: str, argument: ArrayLike) -> Array:
        shape = np.broadcast(argument, np.empty(self.batch_shape)).shape
        inner = [slice(None)] * len(self._inner)
        arguments, found = np.full(shape, argument, dtype=np.float64), np.empty(shape)
        for index, member in enumerate(self.members):
            own: Any = (..., index, *inner)
            found[own] = getattr(member, method)(arguments[own])
        return found
