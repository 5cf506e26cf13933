"""The mean and SD of a normal sample, from its median with its quartiles, its range or both.

The mean is that of Luo et al. (2018). The SD is that of Wan et al. (2014), or with all five numbers of Shi et al.
(2020). The test of skewness, at 5%, is that of Shi et al. (2023).
"""

import math
from dataclasses import dataclass
from statistics import NormalDist, fmean

FEWEST = 5  # patients, below which the five numbers are not distinct
Pair = tuple[float, float]


@dataclass(frozen=True)
class Moments:
    mean: float
    sd: float
    skewed: bool


def from_quartiles(n: float, median: float, quartiles: Pair) -> Moments:
    """From a median and its quartiles.

    >>> found = from_quartiles(24, 12, (8, 19))
    >>> round(found.mean, 2), round(found.sd, 2), found.skewed
    (13.07, 8.67, False)
    """
    weight = 0.7 + 0.39 / n
    return Moments(
        weight * fmean(quartiles) + (1 - weight) * median,
        (quartiles[1] - quartiles[0]) / (2 * NormalDist().inv_cdf((0.75 * n - 0.125) / (n + 0.25))),
        _asymmetry(median, quartiles) >= 2.65 / math.sqrt(n) - 6 / n**2,
    )


def from_range(n: float, median: float, extremes: Pair) -> Moments:
    weight = 4 / (4 + n**0.75)
    return Moments(
        weight * fmean(extremes) + (1 - weight) * median,
        (extremes[1] - extremes[0]) / (2 * NormalDist().inv_cdf((n - 0.375) / (n + 0.25))),
        _asymmetry(median, extremes) >= 1 / math.log(n + 9) + 2.5 / (n + 1),
    )


def from_five_numbers(n: float, median: float, quartiles: Pair, extremes: Pair) -> Moments:
    outer, inner, share = 2.2 / (2.2 + n**0.75), 0.7 - 0.72 / n**0.55, 1 / (1 + 0.07 * n**0.6)
    in_tails = 2.65 * math.log(0.6 * n) / math.sqrt(n) * _asymmetry(median, extremes)
    return Moments(
        outer * fmean(extremes) + inner * fmean(quartiles) + (1 - outer - inner) * median,
        share * from_range(n, median, extremes).sd + (1 - share) * from_quartiles(n, median, quartiles).sd,
        max(in_tails, _asymmetry(median, quartiles)) >= 3 / math.sqrt(n) - 40 / n**3,
    )


def _asymmetry(median: float, ends: Pair) -> float:
    return abs(sum(ends) - 2 * median) / (ends[1] - ends[0]) if ends[1] > ends[0] else 0.0
