"""Estimates against the arms' own data beside them, which show their measure, scale and sign."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from counterprior.errors import Ambiguous
from counterprior.inputs.estimates import rounding_of
from counterprior.inputs.layouts.effects import (
    Effects,
    implied_measure,
    pasted_columns,
    read_effects,
    standard_errors,
)
from counterprior.inputs.layouts.rows import outcome
from counterprior.inputs.measures import NAMES, RATIOS
from counterprior.inputs.table import Table
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.contrasts import arm_estimate

Values = Mapping[str, float]

# Gaps between an estimate and the arms' own, in standard errors.
_SAME = 0.04  # beyond rounding: what formulas for one measure differ by
_MIRRORED = 0.7  # from no effect, for a reversed sign to be no accident
_FAR = 2  # more than adjustment explains


@dataclass(frozen=True)
class Contrast:
    """A reported effect of the first arm against the second."""

    row: int
    first: Values
    second: Values
    reported: float


@dataclass(frozen=True)
class Finding:
    measure: str | None = None  # the one that the arms' data show
    use_arms: bool = False  # whether they are to be analysed in place of the estimates


@dataclass(frozen=True)
class _Reading:
    """One thing that the estimates may be. Each array is by contrast, in the arms' own standard errors."""

    measure: str
    as_analysed: bool
    other_outcome: bool
    own: Array
    reported: Array
    slack: Array

    def agrees(self, sign: int = 1) -> Array:
        return np.asarray(np.abs(self.reported - sign * self.own) <= self.slack)

    def fits(self, signs: Sequence[int] = (1,)) -> bool:
        agreeing = np.any([self.agrees(sign) for sign in signs], axis=0)
        return bool(2 * agreeing.sum() > np.isfinite(self.own).sum())

    @property
    def mirrored(self) -> Array:
        """The estimates that are the arms' own with the sign reversed, unless together they are trivial."""
        found = self.agrees(-1) & ~self.agrees()
        return np.asarray(found & (np.sum(self.own[found] ** 2) > _MIRRORED**2) & (not self.other_outcome))

    @property
    def misfit(self) -> float:
        return float(np.nanmedian(np.abs(np.abs(self.reported) - np.abs(self.own))))


def effects_beside_arms(
    table: Table, first: Sequence[Values], second: Sequence[Values], measure: str | None
) -> tuple[Effects | None, str | None]:
    """The estimates, if they are to be analysed rather than the arms' data, and the measure that either shows."""
    header, contrasts = _contrasts(table, first, second)
    if not contrasts:
        return None, None
    found = reconcile(table, header, contrasts, measure)
    bare = [
        row for row, arms in enumerate(zip(first, second, strict=True)) if not all(map(has_own_data, arms))
    ]
    needed = bare and set(bare) <= {contrast.row for contrast in contrasts}
    if needed and len(bare) < len(table) and (found.use_arms or len(contrasts) < len(table)):
        return _effects_in(table, bare, measure or found.measure)
    if header in pasted_columns(table):
        if found.use_arms or implied_measure(header) is None or len(contrasts) < len(table):
            return None, found.measure
        pasted = read_effects(table, measure or found.measure)
        return pasted, pasted.measure if pasted else None
    errors = standard_errors(table)
    limits = all(table.has(name) and table.is_numeric(name) for name in ("lower", "upper"))
    if found.use_arms or not (errors or limits):
        return None, found.measure
    spreads = outcome(table, "lower") if errors is None else errors
    if len(contrasts) < len(table) or any(map(math.isnan, spreads)):  # zero cells often leave gaps
        table.notes.append(f'{table.source}: "{header}" has gaps, so only the arms\' own data were read.')
        return None, found.measure
    effects = read_effects(table, measure or found.measure)
    return effects, (effects.measure if effects else None) or found.measure


def has_own_data(arm: Values) -> bool:
    return any(not math.isnan(arm.get(name, math.nan)) for name in ("events", "mean"))


def _effects_in(table: Table, rows: list[int], measure: str | None) -> tuple[Effects | None, str | None]:
    """The estimates of those rows that have no arms, for a shared-parameter model. The others' are NaN."""
    if (some := read_effects(table.select(rows), measure)) is None:
        return None, measure
    y, se = [math.nan] * len(table), [math.nan] * len(table)
    for place, row in enumerate(rows):
        y[row], se[row] = some.y[place], some.se[place]
    return replace(some, y=y, se=se), some.measure or measure


def repeat_the_arms(contrasts: Sequence[Contrast]) -> bool:
    """Whether every estimate is the one that its arms' data give, under some measure."""
    return any(each.agrees().all() and not each.other_outcome for each in _readings(contrasts))


def shows_first_against_second(
    table: Table, first: Sequence[Values], second: Sequence[Values]
) -> bool | None:
    """Whether the estimates are of the first arm against the second, or the reverse; None if they do not show."""
    readings = [each for each in _readings(_contrasts(table, first, second)[1]) if not each.other_outcome]
    forward, reverse = (any(each.fits([sign]) for each in readings) for sign in (1, -1))
    return None if forward == reverse else forward


def reconcile(table: Table, header: str, contrasts: Sequence[Contrast], measure: str | None) -> Finding:
    """What the estimates under `header` are. Asks if they point the other way from the arms' data."""
    readings, named = list(_readings(contrasts)), implied_measure(header)
    if not readings:
        return Finding()
    pasted, wanted = header in pasted_columns(table), measure or named
    logged = not pasted and header != table.headers.get("estimate")
    possible = {each.measure for each in readings}
    if named in RATIOS and not logged and min(contrast.reported for contrast in contrasts) >= 0:
        readings = [each for each in readings if each.measure in RATIOS and not each.as_analysed]
    fitting = [
        each
        for each in readings
        if (each.fits() or (each.fits([1, -1]) and each.mirrored.any()))
        and not (each.other_outcome and wanted not in (None, "RR"))
        and not (each.measure == "HR" and wanted not in (None, "HR"))  # few tables work one out from counts
    ]
    if fitting:
        best = min(
            fitting,
            key=lambda each: (
                not each.fits() or each.other_outcome,
                each.measure != wanted,
                each.as_analysed != (logged or each.measure not in RATIOS),
                -each.agrees().sum(),
                each.misfit,
            ),
        )
        _check_rows(table, header, contrasts, best)
    elif logged or (pasted and named) or table.has("lower") or table.has("se"):
        _check_direction(table, header, readings, ratios=not logged and wanted in RATIOS)
    if named not in (None, "ratio", wanted) and wanted in possible:
        _note_arms_used(table, header, named, wanted)
        return Finding(use_arms=True)
    if not fitting or named == "HR":  # adjusted, or from the times of the events
        return Finding(named if named in possible else None)
    if wanted in (None, "ratio", best.measure) or (wanted, best.measure) in {("RR", "IRR"), ("HR", "IRR")}:
        # Estimates that only repeat the arms' data give way to them, unless they are ready for analysis.
        repeated = not logged and bool(np.all(best.agrees() | np.isnan(best.own)))
        misplaced = logged and not best.as_analysed
        return Finding(best.measure, use_arms=best.measure != "ratio" and (repeated or misplaced))
    if measure in possible:
        _note_arms_used(table, header, best.measure, measure)
        return Finding(use_arms=True)
    raise Ambiguous(
        f'{table.source}: the arms\' data show that "{header}" holds the {NAMES[best.measure]}, not the '
        f"{NAMES[str(wanted)]}. Which do you want?",
        {
            f"the {NAMES[best.measure]}": f"--measure {best.measure}",
            f"the {NAMES[str(wanted)]}": f"--measure {wanted}" if wanted in possible else "estimates of it",
        },
    )


def _contrasts(table: Table, first: Sequence[Values], second: Sequence[Values]) -> tuple[str, list[Contrast]]:
    estimate, pasted = table.headers.get("estimate"), pasted_columns(table)
    if "y" in table.headers or (estimate and estimate not in pasted and table.is_numeric(estimate)):
        header = table.header("y") if "y" in table.headers else str(estimate)
        values = outcome(table, "y", header)
    elif len(pasted) == 1 and (implied_measure(pasted[0]) or pasted[0] == estimate):
        header = pasted[0]
        values = [_first_number(text) for text in table.labels(header, allow_missing=True)]
    else:
        return "", []
    rows = enumerate(zip(first, second, values, strict=True))
    return header, [Contrast(row, *parts) for row, parts in rows if not math.isnan(parts[2])]


def _first_number(text: str) -> float:
    found = re.search(r"-?\d*\.?\d+", re.sub(r"(?<=\d)[,·](?=\d)", ".", re.sub("[−–]", "-", text)))
    return float(found[0]) if found else math.nan


def _readings(contrasts: Sequence[Contrast]) -> Iterator[_Reading]:
    """Every measure that the arms' data give, with ratios logged or not, and risks in either unit."""
    if not contrasts:
        return
    reported = floats([contrast.reported for contrast in contrasts])
    half = np.minimum([rounding_of([value]) for value in reported], max(10 * rounding_of(reported), 0.005))
    with np.errstate(all="ignore"):
        found = []
        usual = list(_own_effects(contrasts))
        for place, (measure, other_outcome, own, variance) in enumerate([*usual, *_corrected(contrasts)]):
            se = np.where(np.isfinite(own + variance) & (variance > 0), np.sqrt(variance), np.nan)
            scales = [(True, reported, half)]
            if measure in RATIOS:
                scales.append((False, np.log(reported), half / reported))
            elif measure == "RD":
                scales.append((False, reported / 100, half / 100))
            readings = [
                _Reading(measure, as_analysed, other_outcome, own / se, values / se, _SAME + slack / se)
                for as_analysed, values, slack in scales
                if np.isfinite(values / se).any()
            ]
            # Tools treat an empty cell differently, so a correction counts only if it explains every row.
            found += [each for each in readings if place < len(usual) or each.agrees().all()]
    yield from found


def _by_arm(contrasts: Sequence[Contrast], name: str) -> Array:
    return floats([[side.get(name, np.nan) for side in (each.first, each.second)] for each in contrasts]).T


def _corrected(contrasts: Sequence[Contrast]) -> Iterator[tuple[str, bool, Array, Array]]:
    """As `_own_effects`, with a half added to each cell of a study that has an empty one, as RevMan does."""
    events, n = _by_arm(contrasts, "events"), _by_arm(contrasts, "n")
    half = 0.5 * ((events == 0) | (events == n)).any(axis=0)
    for measure in ("OR", "RR", "RD") if half.any() else ():
        values, variances = arm_estimate(measure, events + half, n + 2 * half)
        values = events / n if measure == "RD" else values
        yield measure, False, values[0] - values[1], variances.sum(axis=0)


def _own_effects(contrasts: Sequence[Contrast]) -> Iterator[tuple[str, bool, Array, Array]]:
    """The measure, whether it counts the patients without an event, the estimates and their variances."""
    events, n, exposure, mean, sd, se = (
        _by_arm(contrasts, name) for name in ("events", "n", "exposure", "mean", "sd", "se")
    )
    counted = [(measure, False, events, n) for measure in ("OR", "RR", "RD", "HR")]
    for measure, other_outcome, count, size in (
        ("IRR", False, events, exposure),
        *counted,
        ("RR", True, n - events, n),
    ):
        values, variances = arm_estimate(measure, np.where(count > 0, count, np.nan), size)
        yield measure, other_outcome, values[0] - values[1], variances.sum(axis=0)
    # Peto's odds ratio is (O − E) / V.
    total, risk = n.sum(axis=0), events.sum(axis=0) / n.sum(axis=0)
    information = n[0] * n[1] * risk * (1 - risk) / (total - 1)
    yield "OR", False, (events[0] - n[0] * risk) / information, 1 / information
    variances = np.where(np.isnan(sd), se**2, sd**2 / n)
    yield "MD", False, mean[0] - mean[1], variances.sum(axis=0)
    cohen = (mean[0] - mean[1]) / np.sqrt(((n - 1) * sd**2).sum(axis=0) / (total - 2))
    for correction in (1 - 3 / (4 * total - 9), 1):
        yield "SMD", False, correction * cohen, (1 / n).sum(axis=0)
    yield "ratio", False, np.log(mean[0] / mean[1]), (variances / mean**2).sum(axis=0)


def _check_rows(table: Table, header: str, contrasts: Sequence[Contrast], reading: _Reading) -> None:
    """Most estimates are the arms' own, so one that is not needs explaining."""
    if reading.other_outcome:
        raise _which(table.source, header, "is the risk ratio of the patients without an event")
    differs, gap = ~reading.agrees(), np.abs(reading.reported - reading.own)
    for index in np.flatnonzero(reading.mirrored).tolist():
        found = "has the opposite sign to the arms' own data, as if the arms or the outcome were swapped"
        raise _which(table.where(contrasts[index].row), header, found)
    for index in np.flatnonzero(differs & (gap > _FAR)).tolist():
        found = f"is far from the {NAMES[reading.measure]} of the arms' own data, which most rows agree with"
        raise _which(table.where(contrasts[index].row), header, found)


def _check_direction(table: Table, header: str, readings: Sequence[_Reading], ratios: bool) -> None:
    """Adjusted estimates need not be the arms' own, but together they should point the same way."""
    for reading in readings:
        if reading.as_analysed != ratios and (not ratios or reading.measure in RATIOS):
            known = np.isfinite(reading.own + reading.reported)
            own, reported = reading.own[known], reading.reported[known]
            # Weighted by their own z, the share of the studies whose sign is reversed.
            reversed_share = np.sum(own**2 * (own * reported < 0)) / max(np.sum(own**2), 1e-300)
            if reversed_share > 0.75 and np.sum(own**2) > _FAR**2:
                raise _which(table.source, header, "points the other way from the arms' own data")
            return


def _which(place: str, header: str, found: str) -> Ambiguous:
    return Ambiguous(
        f'{place}: "{header}" {found}. Which is right?',
        {
            "the arms' data": f'the table without "{header}"',
            "the estimates": "the table without the arms' data",
        },
    )


def _note_arms_used(table: Table, header: str, held: str | None, wanted: str | None) -> None:
    table.notes.append(
        f'{table.source}: "{header}" holds the {NAMES[str(held)]}, so the {NAMES[str(wanted)]} was worked out '
        "from the arms' own data."
    )
