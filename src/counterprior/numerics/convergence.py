"""Rank-normalised split R-hat, and effective sample sizes.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as in Stan,
posterior and ArviZ. Draws run chain after chain along the last axis.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.draw_matrix import Block, DrawMatrix
from counterprior.numerics.normal import scores_at

SHORTEST_CHAIN = 12
_DIRECT_LAGS = 16
_SINGLE_RANGE = 1e10  # beyond this, distances are rescaled to suit single precision


@dataclass(frozen=True)
class Convergence:
    """One entry for each variable: NaN where it is constant or not finite, or the chains are too short."""

    rhat: Array
    ess_bulk: Array
    ess_tail: Array


def diagnose(draws: ArrayLike) -> Convergence:
    """Diagnostics for draws of shape (variables, chains, iterations).

    >>> draws = np.random.default_rng(1).normal(size=(2, 4, 1000))
    >>> draws[1, 0] += 2
    >>> (diagnose(draws).rhat > 1.01).tolist()
    [False, True]
    """
    variables, chains, length = np.shape(draws)
    return diagnose_rows(
        DrawMatrix([floats(draws).reshape(variables, -1)]), np.arange(variables), [length] * chains
    )


def diagnose_rows(matrix: DrawMatrix, rows: Array, lengths: Sequence[int], tails: bool = True) -> Convergence:
    """Diagnostics for chains of the given lengths. Without `tails`, that effective size is not computed.

    Unequal chains are compared over the length of the shortest, leaving out any under half the longest.
    """
    used = [chain for chain, length in enumerate(lengths) if 2 * length >= max(lengths)]
    length = min(lengths[chain] for chain in used)
    if length < SHORTEST_CHAIN:
        return Convergence(*np.full((3, len(rows)), np.nan))
    draws = np.cumsum([0, *lengths])[used, None] + np.arange(length)

    def work(block: Block) -> Array:
        if draws.size == matrix.count:
            return _diagnose(block, len(used), tails)
        return np.stack(astuple(diagnose(block.values[:, draws])))

    return Convergence(*matrix.map(work, rows, "Checking convergence", keep=True))


def tail_efficiency(series: Array) -> float:
    """The smaller effective sample size of the 5% and 95% quantiles, as a share of the draws.

    The series counts as one long chain, as it does in priorsense. NaN if ties leave a tail empty.
    """
    if series.size < SHORTEST_CHAIN:
        return math.nan
    series = np.maximum(series, -1e300)  # the log of a weight of zero
    below = _below_tails(series[None], np.sort(series)[None], out=np.empty((2, 1, series.size), dtype=bool))[
        :, 0
    ]
    # A series and its negative have the same two indicators, swapped and inverted, and so the same answer.
    return (
        _least_size(*sorted(np.packbits(row ^ row[0]).tobytes() for row in below), series.size) / series.size
    )


@lru_cache(maxsize=4)
def _least_size(first: bytes, second: bytes, count: int) -> float:
    bits = np.unpackbits(np.frombuffer(first + second, dtype=np.uint8).reshape(2, -1), axis=1, count=count)
    return float(np.min(effective_size(_split(floats(bits), 1))))


def mean_errors(values: Array, weights: Array) -> Array:
    """The Monte Carlo error of the weighted mean of each row, in units of its weighted SD."""
    centred = values - (values @ weights)[:, None]
    influence = centred * (weights * weights.size)
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = influence.var(axis=1) / (centred**2 @ weights)
        return floats(np.sqrt(variances / effective_size(_split(influence, 1))))


def sorted_quantile(ascending: Array, probability: float) -> Array:
    """The linearly interpolated quantile of each sorted row."""
    position = probability * (ascending.shape[-1] - 1)
    low, high = ascending[..., math.floor(position)], ascending[..., math.ceil(position)]
    return floats(low + (position % 1) * (high - low))


def effective_size(chains: Array) -> Array:
    """Effective sample size of each of (series, chains, iterations), by Geyer's initial monotone sequence."""
    series, count, length = chains.shape
    means = chains.mean(axis=2, keepdims=True)
    between = np.var(means[..., 0], axis=1, ddof=1, dtype=np.float64)
    # Well-mixed chains need only the first few lags, and plain products give those sooner than a transform.
    lags = min(_DIRECT_LAGS, length)
    padded = np.zeros((series, count + 1, length + lags), dtype=chains.dtype)
    centred = np.subtract(chains, means, out=padded[:, :count, :length])
    joined, span = padded.reshape(series, -1), count * (length + lags)
    products = np.vecdot(sliding_window_view(joined, span, axis=1)[:, :lags], joined[:, None, :span])
    times, ended = _correlation_time(floats(products) / (count * length), between, length)
    if not ended.all():
        size = 1 << (2 * length - 1).bit_length()
        spectrum = np.fft.rfft(centred[~ended], size)
        products = np.fft.irfft(np.sum(spectrum.real**2 + spectrum.imag**2, axis=1), size)[:, :length]
        times[~ended], _ = _correlation_time(floats(products) / (count * length), between[~ended], length)
    return floats(count * length / np.maximum(times, 1 / math.log10(count * length)))


def _correlation_time(covariances: Array, between: Array, length: int) -> tuple[Array, Array]:
    """τ = −1 + 2 Σ Γⱼ, over sums Γ of neighbouring autocorrelations, and whether the lags sufficed."""
    variance = covariances[:, :1]
    total = variance + between[:, None]
    correlations = 1 - (variance * length / (length - 1) - covariances) / np.where(total > 0, total, np.nan)
    correlations[:, 0] = 1
    pairs = correlations[:, :-1:2] + correlations[:, 1::2]
    index = np.arange(pairs.shape[1])
    stops = ~(pairs > 0) | (2 * index >= length - 5)
    end = stops.argmax(axis=1)
    kept = np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=index < end[:, None])
    times = 2 * kept - 1 + np.maximum(correlations[np.arange(len(end)), 2 * end], 0)
    return np.where(total[:, 0] > 0, times, np.nan), stops.any(axis=1)


def _diagnose(block: Block, chains: int, tails: bool) -> Array:
    variables, count = block.ascending.shape
    series = np.empty((3 if tails else 1, variables, count), dtype=np.float32)
    series[0].reshape(-1)[block.positions.reshape(-1)] = _normal_scores(block.ascending).reshape(-1)
    if tails:
        _below_tails(block.values, block.ascending, out=series[1:])
    halves = _split(series.reshape(-1, count), chains)
    bulk, *sides = effective_size(halves).reshape(-1, variables)
    tail = np.fmin(*sides) if tails else np.full(variables, np.nan)
    scores = halves[:variables]
    rhat = _rhat(scores.sum(axis=2), np.vecdot(scores, scores).sum(axis=1), halves.shape[2])
    varies = block.ascending[:, 0] < block.ascending[:, -1]
    return np.where(varies, [np.fmax(rhat, _folded_rhat(block, chains)), bulk, tail], np.nan)


def _folded_rhat(block: Block, chains: int) -> Array:
    """R-hat of the distances from the median, which sees chains that differ only in spread.

    Only the half chain of each rank matters, so its number rides in the lowest bits of the distance.
    """
    variables = len(block.ascending)
    extent = block.ascending[:, -1:] - block.ascending[:, :1]
    values, medians = block.values, sorted_quantile(block.ascending, 0.5)[:, None]
    if ((extent > _SINGLE_RANGE) | ((extent > 0) & (extent < 1 / _SINGLE_RANGE))).any():
        values, medians = (values - medians) / np.maximum(extent, 1e-300), np.zeros_like(medians)
    distances = np.empty(values.shape, dtype=np.float32)
    halves = _split(np.subtract(values, medians, out=distances, casting="same_kind"), chains)
    _, groups, length = halves.shape
    mask = (1 << (groups - 1).bit_length()) - 1
    keys = halves.view(np.int32)
    keys &= 0x7FFFFFFF & ~mask
    keys |= np.arange(groups, dtype=np.int32)[:, None]
    keys = keys.reshape(variables, -1)
    keys.sort(axis=1)
    owners = keys & mask
    owners += np.arange(0, variables * groups, groups, dtype=np.int32)[:, None]
    keys |= mask
    scores, sums = _normal_scores(keys), np.zeros((variables, groups), dtype=np.float32)
    np.add.at(sums.reshape(-1), owners.reshape(-1), scores.reshape(-1))
    return _rhat(sums, np.vecdot(scores, scores), length)


def _rhat(sums: Array, squares: Array, length: int) -> Array:
    """√(B/W + (n − 1)/n), from each chain's sum and the whole sum of squares.

    B is the variance of the means of chains of length n, and W the mean variance within them.
    """
    means = floats(sums) / length
    within = np.maximum(squares / means.shape[1] - length * np.mean(means**2, axis=1), 0) / (length - 1)
    between = np.var(means, axis=1, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return floats(np.sqrt(between / within + (length - 1) / length))


def _split(series: Array, chains: int) -> Array:
    """(series, draws) as (series, half chains, iterations). An odd chain loses its middle draw."""
    whole = series.reshape(len(series), chains, -1)
    half = whole.shape[2] // 2
    if whole.shape[2] % 2:
        whole = np.delete(whole, half, axis=2)
    return whole.reshape(len(series), 2 * chains, half)


def _below_tails(values: Array, ascending: Array, out: Array) -> Array:
    return np.less_equal(values, [sorted_quantile(ascending, p)[:, None] for p in (0.05, 0.95)], out=out)


def _normal_scores(ascending: Array) -> Array:
    """The normal scores of sorted rows, with ties sharing their mean rank."""
    count, flat = ascending.shape[1], ascending.reshape(-1)
    table = _scores_by_half_rank(count)
    scores = np.tile(table[::2].copy(), len(ascending))
    repeats = flat[1:] == flat[:-1]
    repeats[count - 1 :: count] = False
    if (tied := np.flatnonzero(repeats) + 1).size:
        bounds = np.flatnonzero(np.concatenate([[True], tied[1:] > tied[:-1] + 1, [True]]))
        firsts, lengths = tied[bounds[:-1]] - 1, bounds[1:] - bounds[:-1]
        shared = table[2 * (firsts % count) + lengths]
        scores[firsts], scores[tied] = shared, np.repeat(shared, lengths)
    return scores.reshape(ascending.shape)


@lru_cache(maxsize=4)
def _scores_by_half_rank(count: int) -> Array:
    """Φ⁻¹((rank − 3/8)/(S + 1/4)) at ranks 1, 1½, 2 and so on."""
    ranks = 1 + np.arange(2 * count - 1) / 2
    return np.asarray(scores_at((ranks - 0.375) / (count + 0.25)), dtype=np.float32)
