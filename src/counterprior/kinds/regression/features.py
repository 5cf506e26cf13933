"""Features of a regression's data that a wrong likelihood would not reproduce. Each takes (data set, row)."""

from functools import partial

import numpy as np

from counterprior.checks.predictive import Statistic
from counterprior.kinds.regression.reading import Reading
from counterprior.numerics.arrays import Array, floats

TITLES = {
    "skewness": "Skewness",
    "kurtosis": "Weight of the tails",
    "sd_ratio": "Ratio of the arms' spreads",
    "dispersion": "Variation between patients",
    "no_events": "Share with no events",
    "curvature": "Curve along a covariate",
    "proportional": "Change in the effect across categories",
}


def features(reading: Reading, fitted: Array) -> dict[str, Statistic]:
    """`fitted` is each row's mean, without its group's own effect."""
    form, arms, groups = reading.outcome.form, reading.arms.codes, reading.patients.groups
    several = len(reading.arms.levels) > 1
    found: dict[str, Statistic] = {}

    def residuals(y: Array) -> Array:
        left = y - fitted
        if groups and np.bincount(groups.index).min() > 1:
            left -= floats([np.bincount(groups.index, each) / np.bincount(groups.index) for each in left])[
                :, groups.index
            ]
        left -= left.mean(axis=1, keepdims=True)
        return floats(left / left.std(axis=1, keepdims=True).clip(1e-300))

    def sd_ratio(y: Array) -> Array:
        left = residuals(y)
        sds = floats([left[:, arms == arm].std(axis=1) for arm in np.unique(arms)]).clip(1e-9)
        return floats(np.exp(_largest(np.log(sds[1:] / sds[0]).T)))

    if form == "continuous":
        found["skewness"] = lambda y: np.mean((left := residuals(y)) * left * left, axis=1)
        found["kurtosis"] = lambda y: np.mean(np.square(np.square(residuals(y))), axis=1)
        found |= {"sd_ratio": sd_ratio} if several and reading.sizes.min() > 2 else {}
    elif form == "count":
        found["dispersion"] = lambda y: np.mean((y - fitted) ** 2 / fitted, axis=1)
        found["no_events"] = lambda y: np.mean(y == 0, axis=1)
    elif form == "ordinal" and several and len(reading.outcome.categories) > 2:
        found["proportional"] = partial(_disproportion, arms, len(reading.outcome.categories))
    if bends := _bends(reading):
        columns = floats(list(bends.values())).T
        found["curvature"] = lambda y: _largest(y @ columns / y.std(axis=1, keepdims=True).clip(1e-300))
    return found


def in_words(feature: str, reading: Reading) -> str:
    """A feature as a sentence has it. A curve is named by the covariate along which the data bend most."""
    if feature != "curvature":
        return TITLES[feature].lower()
    bends = _bends(reading)
    name = max(bends, key=lambda each: abs(reading.outcome.y @ bends[each]))
    return f"curve along {name.removeprefix('b[').removesuffix(']')}"


def _largest(values: Array) -> Array:
    """Each data set's value that is farthest from zero, with its sign."""
    return floats(np.take_along_axis(values, np.abs(values).argmax(axis=1)[:, None], axis=1)[:, 0])


def _bends(reading: Reading) -> dict[str, Array]:
    """For each measured covariate, the part of its square that no column holds, with a length of one."""
    matrix = reading.columns.matrix / reading.columns.steps
    single = {name: place for place, name in enumerate(reading.columns.names) if ":" not in name}
    squares = matrix[:, list(single.values())] ** 2
    squares -= squares.mean(axis=0)
    left = squares - matrix @ np.linalg.lstsq(matrix, squares)[0]
    lengths = np.linalg.norm(left, axis=0)
    return {
        name: bend / length
        for name, bend, length in zip(single, left.T, lengths, strict=True)
        if length > 1e-6
    }


def _disproportion(arms: Array, categories: int, y: Array) -> Array:
    """The largest gap, in SEs, between an arm's log odds ratio at one division and its average over them all."""
    members = floats(arms[:, None] == np.unique(arms))
    below = floats([(y <= cut) @ members for cut in range(categories - 1)]) + 0.5  # (cut, data set, arm)
    above = members.sum(axis=0) + 1 - below
    log_odds, variances = np.log(above / below), 1 / above + 1 / below
    ratios, weights = log_odds[..., 1:] - log_odds[..., :1], 1 / (variances[..., 1:] + variances[..., :1])
    gaps = (ratios - np.average(ratios, axis=0, weights=weights)) * np.sqrt(weights)
    return _largest(gaps.transpose(1, 0, 2).reshape(len(y), -1))
