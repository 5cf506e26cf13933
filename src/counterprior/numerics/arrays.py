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


def clip(values: Values, lowest: Values, highest: Values) -> Array:
    """As `np.clip`, whose checks cost more than the work on a small array."""
    if isinstance(values, np.ndarray) and values.size > 500:
        return values.clip(lowest, highest)
    return np.asarray(np.minimum(np.maximum(values, lowest), highest))


def leading(values: ArrayLike, batch_ndim: int) -> Array:
    """`values` with trailing axes of length one, so that it runs along a new axis in front of a batch."""
    array = floats(values)
    return array.reshape(array.shape + (1,) * batch_ndim)


def exp_or_zero(values: Array) -> Array:
    """exp(values), taken as zero below 1e-304. The processor is many times slower where a result underflows."""
    found = clip(values, -700, np.inf)
    np.exp(found, out=found)
    found[values <= -700] = 0
    return found


def log_sum_exp(values: Array, axis: int = 0) -> Array:
    """log Σ exp(values). SciPy's own costs 100 µs a call, which refits cannot afford."""
    top = values.max(axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore"):
        return floats(np.log(np.exp(values - top).sum(axis=axis)) + np.squeeze(top, axis))


def join_leading(arrays: Sequence[ArrayLike], batch_shape: tuple[int, ...] = ()) -> Array:
    """Concatenate along the first axis, broadcasting the axes after it together and with `batch_shape`."""
    given = [floats(array) for array in arrays]
    shape = np.broadcast_shapes(batch_shape, *{array.shape[1:] for array in given})
    joined, start = np.empty((sum(map(len, given)), *shape)), 0
    for array in given:
        padding = (1,) * (joined.ndim - array.ndim)
        joined[start : start + len(array)] = array.reshape(len(array), *padding, *array.shape[1:])
        start += len(array)
    return joined


def keep_freed_memory() -> None:
    """Freeing one large array makes glibc keep freed blocks, in place of faulting their pages in anew."""
    np.empty(3_840_000)


def numbered(labels: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct labels in order of appearance, and each label's place among them."""
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return list(places), np.array([places[label] for label in labels])
