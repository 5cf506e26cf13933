"""Turn one dial, or two, for any stage that asks where an answer changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.refitting import read_or_nan
from counterprior.analysis.sweep import Sweep
from counterprior.checks.tipping import UNKNOWN, Map, Scan, dial_values, scan, scan_map
from counterprior.findings import Label, Row, wording
from counterprior.models.base import Batches
from counterprior.numerics.arrays import Array, floats

Score = Callable[[Case], Array]

_MOST_LISTED = 3
_AT_ONCE = 256


@dataclass(frozen=True)
class Curves:
    """A conclusion's probability along one dial, in each case that uses it, for a figure."""

    title: str
    stated: float
    scans: dict[str, Scan]


@dataclass(frozen=True)
class Chart:
    """A conclusion's probability over two dials, for a figure. `points` are places to mark."""

    caption: str
    x: Label
    y: Label
    map: Map
    points: dict[str, tuple[float, float]]


def scores_over(
    sweep: Sweep, case: Case, dials: Sequence[str], score: Score, count: int, *, batched: bool = False
) -> Callable[..., Array]:
    """A function of one vector for each dial, which gives `count` scores at each setting, for `scan`.

    `score` reads them from the case refitted there. They are NaN where that refit fails or is unreliable.
    With `batched`, `score` can read a batch of fits, and gets one if the model offers it.
    """

    fitted = [dial for dial in dials if dial in sweep.dials_in(case)]

    @lru_cache(maxsize=1)
    def refit(*values: float) -> Case:
        return sweep.refit(case, dict(zip(fitted, values, strict=True)))

    def at(*values: Array) -> Array:
        shape, setting = (count, *np.shape(values[0])), dict(zip(dials, map(floats, values), strict=True))

        def moved() -> Case:
            if shape[1:]:
                return sweep.refit(case, setting)
            return replace(
                refit(*(float(setting[dial]) for dial in fitted)), dials={**sweep.dials, **setting}
            )

        found = read_or_nan(moved, lambda there: floats(score(there)).reshape(count, -1))
        return np.broadcast_to(found, (count, np.size(values[0]))).reshape(shape)

    def scores(*values: Array) -> Array:
        found = np.full((count, len(values[0])), np.nan)
        if batched and isinstance(case.model, Batches) and case.model.batches and len(values[0]) > 1:
            for start in range(0, len(values[0]), _AT_ONCE):
                found[:, start : start + _AT_ONCE] = at(*(each[start : start + _AT_ONCE] for each in values))
        # One impossible setting, such as a weight of exactly zero, must not take the others with it.
        left = np.flatnonzero(np.isnan(found).any(axis=0)).tolist()
        # Settings that differ only in a dial which the fit does not use are taken together, and share a refit.
        left.sort(key=lambda index: [values[dials.index(dial)][index] for dial in fitted])
        for index in progress.track(left, f"Turning {wording.listing(dials)}"):
            found[:, index] = at(*(each[index] for each in values))
        return found

    return scores


def scan_dial(
    sweep: Sweep, case: Case, dial: str, score: Score, count: int, *, batched: bool = False
) -> Scan:
    """Every value in the dial's range at which the highest of the `count` scores changes."""
    limits = sweep.spec.dials[dial]
    scores = scores_over(sweep, case, [dial], score, count, batched=batched)
    return scan(scores, limits.lower, limits.upper, 41 if isinstance(case.model, Batches) else 21)


def map_dials(
    sweep: Sweep, case: Case, dials: tuple[str, str], score: Score, count: int, *, batched: bool = False
) -> Map:
    """The scores over the ranges of two dials."""
    points = (31 if batched else 21) if isinstance(case.model, Batches) else 11
    xs, ys = (
        dial_values(sweep.spec.dials[name].lower, sweep.spec.dials[name].upper, points) for name in dials
    )
    return scan_map(scores_over(sweep, case, dials, score, count, batched=batched), xs, ys)


def tipping_rows(case: Case, statement: str, dial: str, found: Scan, answers: Sequence[str]) -> list[Row]:
    """Rows of the `tipping` table. `answers` say in words what each score's being highest means."""
    shared = {
        **case.tag,
        "statement": statement,
        "dial": dial,
        "from": found.values[0],
        "to": found.values[-1],
    }
    gaps = [f"from {wording.number(start)} to {wording.number(stop)}" for start, stop in found.unknown]
    caveat = f" It could not be computed {wording.listing(gaps, _MOST_LISTED)}." if gaps else ""
    rows = [
        {**shared, "value": c.value, "below": answers[c.below], "above": answers[c.above]}
        | {"note": f'Changes from "{answers[c.below]}" to "{answers[c.above]}".{caveat}'}
        for c in found.crossings
    ]
    seen = [answers[index] for index in np.unique(found.answers) if index != UNKNOWN]
    steady = seen[0] if len(seen) == 1 and not gaps else None
    if steady:
        note = f"Never changes {span_of(found)}: {steady}."
    elif len(seen) == 1:
        note = f"No change was found where it is known: {seen[0]}.{caveat}"
    else:
        note = f"{'It changes, but where is not known.' if seen else 'Not available.'}{caveat}"
    return rows or [{**shared, "value": None, "below": steady, "above": steady, "note": note}]


def span_of(found: Scan) -> str:
    return f"from {wording.given(found.values[0])} to {wording.given(found.values[-1])}"


def dial_title(sweep: Sweep, dial: str) -> str:
    return sweep.spec.dials[dial].title or dial


def map_cells(found: Map) -> list[tuple[float, float, Row]]:
    """Each point of a conclusion's map, with its probability and whether the conclusion holds there."""
    columns = (*np.meshgrid(found.xs, found.ys), found.scores[0], found.answers)
    return [
        (x, y, {"probability": chance, "holds": None if answer == UNKNOWN else answer == 0})
        for x, y, chance, answer in zip(*(column.ravel().tolist() for column in columns), strict=True)
    ]
