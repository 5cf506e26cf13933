"""Array types, and the few array idioms that every layer needs."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Any, because NumPy's stubs lose the element type in most arithmetic.
Array: TypeAlias = NDArray[Any]
Values: TypeAlias = float | Array


def floats(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float64)


def leading(values: ArrayLike, batch_ndim: int) -> Array:
    """`values` with trailing axes of length one, so that it runs along a new axis in front of a batch."""
    array = floats(values)
    return array.reshape(array.shape + (1,) * batch_ndim)


def log_sum_exp(values: Array, axis: int = 0) -> Array:
    """log Σ exp(values). SciPy's own costs 100 µs a call, which refits cannot afford."""
    top = np.max(values, axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore"):
        return floats(np.log(np.sum(np.exp(values - top), axis=axis)) + np.squeeze(top, axis))


def join_leading(arrays: Sequence[ArrayLike], batch_shape: tuple[int, ...] = ()) -> Array:
    """Concatenate along the first axis, broadcasting the axes after it together and with `batch_shape`."""
    moved = [np.moveaxis(floats(array), 0, -1) for array in arrays]
    shape = np.broadcast_shapes(batch_shape, *(array.shape[:-1] for array in moved))
    joined = np.concatenate([np.broadcast_to(array, (*shape, array.shape[-1])) for array in moved], axis=-1)
    return np.moveaxis(joined, -1, 0)


def numbered(labels: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct labels in order of appearance, and each label's place among them."""
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return list(places), np.array([places[label] for label in labels])
