"""The scale, level and unit of a column of effects, from its header, its limits and its standard errors."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean, median

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.estimates import (
    OFF_CENTRE_WARNED,
    Estimate,
    estimate_from_interval,
    off_centre,
    rounding_of,
)
from counterprior.inputs.layouts.described import stated_levels
from counterprior.inputs.measures import NAMES, RATIOS, find_measure
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.names import key

_LEVEL = r"(?<!\d)(\d\d(?:\.\d+)?) ?%|(?<!\d)(9[059])(?!\d)"
_DEVIATES = {level: NormalDist().inv_cdf(0.5 + level / 2) for level in (0.95, 0.9, 0.99, 0.975, 0.8)}
_ANY_DEVIATE = (1.25, 3.4)  # half-widths in standard errors, from 80% to a t interval of a small trial at 99%
_LOPSIDED = 0.005  # of the half-width, beyond rounding and on average
_LEAST_USUAL_RATIO = 0.3
_WITH_LIMITS = 'them as "estimate", with their limits as "lower" and "upper"'
_AS_RATIOS = {f"{NAMES[code]}s": f"--measure {code}" for code in ("OR", "RR", "HR", "IRR")}
_AS_DIFFERENCES = {f"{NAMES[code]}s": f"--measure {code}" for code in ("MD", "SMD", "RD")}
_WIDEST_RISK_SE = 0.25  # a risk difference from arms of eight patients


@dataclass(frozen=True)
class Reported:
    """Effects as they stand in some rows of a table. `logged`: their header is one for the analysis scale."""

    table: Table
    header: str
    rows: Sequence[int]
    values: Sequence[float]
    errors: Sequence[float] | None
    logged: bool

    @cached_property
    def limits(self) -> list[tuple[float, float]]:
        """Each row's limits. Beside standard errors they are not needed, and count only if complete."""
        table, redundant = self.table, self.errors is not None and all(error > 0 for error in self.errors)
        names = ("lower", "upper")
        if not all(table.has(name) and (not redundant or table.is_numeric(name)) for name in names):
            return []
        lower, upper = (table.numbers(name, allow_missing=True).tolist() for name in names)
        for row in self.rows:
            if redundant and self.logged and lower[row] == 0:  # perhaps a ratio's, rounded to nothing
                return []
            if math.isnan(lower[row] + upper[row]):
                if redundant:
                    return []
                raise InputError(f"{table.where(row)}: a limit is missing. Fill it in, or remove the row.")
        return [(lower[row], upper[row]) for row in self.rows]

    @cached_property
    def numbers(self) -> list[float]:
        return [*self.values, *(limit for pair in self.limits for limit in pair)]

    @cached_property
    def roundings(self) -> list[float]:
        """Of each row's estimate and limits, which a paper gives to the same number of places."""
        return [rounding_of([value, *pair]) for value, pair in zip(self.values, self.limits, strict=True)]

    def lopsidedness(self, log: bool) -> float:
        return fmean(
            max(off_centre(value, *pair, [half] * 3, log=log), 0)
            for value, pair, half in zip(self.values, self.limits, self.roundings, strict=True)
        )

    def deviates(self, log: bool, errors: Sequence[float]) -> list[tuple[float, float]]:
        """The least and the most standard errors that each half-width can be, given the rounding."""
        found = []
        for (lower, upper), half, error in zip(self.limits, self.roundings, errors, strict=True):
            width = math.log(upper / lower) if log else upper - lower
            slack = half / lower + half / upper if log else 2 * half
            own = min(rounding_of([error]), error / 10)
            found.append(((width - slack) / 2 / (error + own), (width + slack) / 2 / (error - own)))
        return found

    def spans(self, level: float, log: bool, errors: Sequence[float] | None) -> bool:
        """Whether every interval is the one that `errors` give at this level."""
        if errors is None or not all(error > 0 for error in errors):
            return False
        return all(0.98 * low <= _DEVIATES[level] <= 1.02 * high for low, high in self.deviates(log, errors))

    def unit(self, measure: str | None) -> float:
        """0.01 for risk differences in percentage points, and otherwise 1."""
        if measure != "RD":
            return 1
        errors = self.errors or [(upper - lower) / 4 for lower, upper in self.limits]
        if re.search(r"(?i)(?<![\d ]) *%|percent|points", self.header) or max(map(abs, self.numbers)) > 1:
            return 0.01
        if median(errors) > _WIDEST_RISK_SE:
            raise Ambiguous(
                f'{self.table.source}: are the risk differences under "{self.header}" proportions or '
                "percentage points? As proportions, they would be from trials of a dozen patients.",
                {"percentage points": 'the column the header "RD (%)"', "proportions": "each arm's counts"},
            )
        return 1


def on_analysis_scale(reported: Reported, measure: str | None) -> tuple[list[float], list[float], str | None]:
    """Each effect and its standard error, and "ratio" if the numbers showed that they are of one."""
    if _limits_alone_are_ratios(reported):
        _require_ratio(reported, measure)
        y, se = list(reported.values), _errors(reported, log=True)
    elif _holds_ratios(reported, measure):
        _require_ratio(reported, measure)
        y, se = _from_ratios(reported)
    else:
        if (unit := reported.unit(measure)) != 1:
            reported.table.notes.append(
                f'{reported.table.source}: "{reported.header}" was read in percentage points.'
            )
        errors = _errors(reported, log=False)
        return [unit * value for value in reported.values], [unit * error for error in errors], None
    return y, se, measure or "ratio"


def confirm_logarithms(table: Table, measure: str | None) -> None:
    """Ask about a bare `y` that would suit ratios, where no limits show its scale."""
    header = table.headers.get("y", "")
    if (
        measure not in RATIOS
        or key(header) != "y"
        or "y" in table.stated
        or table.headers.keys() & {"lower", "estimate"}
    ):
        return
    values = [y for y in table.numbers("y", allow_missing=True).tolist() if not math.isnan(y)]
    if len(values) > 1 and min(values) > _LEAST_USUAL_RATIO and abs(median(values) - 1) < 0.5:
        raise Ambiguous(
            f'{table.source}: "{header}" could hold ratios or their logarithms: all are above zero, and near 1.',
            {"logarithms": column_option({"y": header}), "ratios": _WITH_LIMITS},
        )


def level_in(header: str) -> float | None:
    found = re.search(_LEVEL, header)
    return float(found[1] or found[2]) / 100 if found else None


def note_warnings(table: Table, rows: Sequence[int], estimates: Sequence[Estimate]) -> None:
    """Note each warning once, with the first row that it applies to."""
    places: dict[str, list[int]] = {}
    for row, estimate in zip(rows, estimates, strict=True):
        for warning in estimate.warnings:
            places.setdefault(warning, []).append(row)
    for warning, (first, *others) in places.items():
        table.notes.append(f"{table.where(first)}{f' and {len(others)} more' if others else ''}: {warning}")


def _limits_alone_are_ratios(reported: Reported) -> bool:
    """Whether log ratios stand beside the limits of the ratios themselves."""
    if not reported.limits or not all(0 < lower < upper for lower, upper in reported.limits):
        return False
    rows = list(zip(reported.values, reported.limits, strict=True))
    beside = fmean(off_centre(y, math.log(lower), math.log(upper), log=False) for y, (lower, upper) in rows)
    scales = (False, True) if min(reported.values) > 0 else (False,)
    rivals = (fmean(off_centre(y, *pair, log=log) for y, pair in rows) for log in scales)
    return beside < min(2 * OFF_CENTRE_WARNED, *rivals)


def _holds_ratios(reported: Reported, measure: str | None) -> bool:
    """Whether the effects are ratios as reported, rather than their logarithms or differences."""
    table, header, logged = reported.table, reported.header, reported.logged
    place = f'{table.source}: "{header}"'
    if min(reported.numbers) <= 0:
        if measure not in RATIOS or logged:
            return False
        # A ratio cannot be negative; but one slip, or a limit that rounds to zero, does not make logarithms.
        negative = sum(number < 0 for number in reported.numbers)
        if not negative or (reported.limits and reported.lopsidedness(log=False) > OFF_CENTRE_WARNED):
            return True
        if find_measure(re.split(r"[(\[]", header)[0]) in RATIOS:
            if min(reported.values) > 0 or (negative == 1 and len(reported.values) > 1):
                raise _logarithms_or_ratios(reported, "few of its numbers are negative")
            table.notes.append(f"{place} has negative numbers, so it was read as logarithms.")
        return False
    if not reported.limits:
        if measure in RATIOS and not logged:
            raise _logarithms_or_ratios(reported, "it has standard errors but no limits")
        return False
    symmetric_on_log = _symmetric_on_log(reported)
    if logged and symmetric_on_log:
        table.notes.append(
            f"{place} was read as ratios, since its limits are symmetric on the log scale only."
        )
        return True
    if measure is not None and measure not in RATIOS:
        return bool(symmetric_on_log) and len(reported.values) > 1
    if not logged and measure is not None:
        if symmetric_on_log is False and len(reported.values) > 1:
            raise _logarithms_or_ratios(reported, "its limits are symmetric as they stand")
        return True
    plainly_logged = "y" in table.stated or re.match(r"(?i)l|diff", header)
    if logged and (symmetric_on_log is False or reported.errors or plainly_logged):
        return False
    if measure is None:
        raise Ambiguous(
            f"{place} could hold ratios or differences.",
            _AS_RATIOS | _AS_DIFFERENCES,
        )
    raise Ambiguous(
        f"{place} could hold ratios or their logarithms: every limit is above zero, and too rounded to tell.",
        {"ratios": column_option({"estimate": header}), "logarithms": column_option({"y": header})},
    )


def _symmetric_on_log(reported: Reported) -> bool | None:
    """Whether the limits were made on the log scale or on the natural one; None if they do not show."""
    natural, log = reported.lopsidedness(log=False), reported.lopsidedness(log=True)
    if natural > _LOPSIDED and log < min(natural / 5, OFF_CENTRE_WARNED):
        return True
    if log > _LOPSIDED and natural < log / 20:
        return False
    on_log, as_given = (reported.spans(0.95, log, reported.errors) for log in (True, False))
    return True if on_log and not as_given else None


def _logarithms_or_ratios(reported: Reported, reason: str) -> Ambiguous:
    return Ambiguous(
        f'{reported.table.source}: "{reported.header}" could hold ratios or their logarithms: {reason}.',
        {
            "logarithms": column_option({"y": reported.header}),
            "ratios": 'their limits from the log scale, as "lower" and "upper"',
        },
    )


def _require_ratio(reported: Reported, measure: str | None) -> None:
    if measure is not None and measure not in RATIOS:
        raise Ambiguous(
            f'{reported.table.source}: the limits of "{reported.header}" are those of ratios, but the measure '
            f"is the {NAMES[measure]}. Which is right?",
            {
                **_AS_RATIOS,
                "differences": 'their standard errors as "se", in place of the limits',
            },
        )


def _from_ratios(reported: Reported) -> tuple[list[float], list[float]]:
    """A standard error beside a ratio is that of its logarithm, or (as in Stata) that times the ratio."""
    if not reported.limits:
        raise _logarithms_or_ratios(reported, "it has standard errors but no limits")
    estimates = _from_limits(reported, "ratio", reported.values)
    y, errors = [estimate.y for estimate in estimates], reported.errors
    if errors is None or not all(error > 0 for error in errors):
        return y, [estimate.se for estimate in estimates]
    relative = [error / value for error, value in zip(errors, reported.values, strict=True)]
    for level in _DEVIATES:
        for candidate in (errors, relative):
            if reported.spans(level, True, candidate):
                return y, list(candidate)
    _require_agreement(reported, True, [errors, relative])
    return y, [estimate.se for estimate in estimates]


def _errors(reported: Reported, log: bool) -> list[float]:
    """Standard errors as given, since limits are often rounded; or else from the limits."""
    errors = reported.errors
    if errors is not None and all(error > 0 for error in errors):
        if reported.limits:
            _require_agreement(reported, log, [errors])
            _from_limits(reported, "ratio" if log else "MD", _centres(reported, log))
        return list(errors)
    if not reported.limits:
        row = next(row for row, error in zip(reported.rows, errors or (), strict=True) if not error > 0)
        raise InputError(
            f"{reported.table.where(row)}: needs a standard error above zero. Fill it in, or remove the row."
        )
    return [each.se for each in _from_limits(reported, "ratio" if log else "MD", _centres(reported, log))]


def _centres(reported: Reported, log: bool) -> Sequence[float]:
    return [math.exp(value) for value in reported.values] if log else reported.values


def _from_limits(reported: Reported, measure: str, centres: Sequence[float]) -> list[Estimate]:
    table, estimates = reported.table, []
    levels = stated_levels(table, level_in(table.header("lower")) or level_in(table.header("upper")))
    for row, centre, pair in zip(reported.rows, centres, reported.limits, strict=True):
        with located(table.where(row)):
            estimates.append(estimate_from_interval(measure, centre, *pair, level=levels[row]))
    note_warnings(table, reported.rows, estimates)
    return estimates


def _require_agreement(reported: Reported, log: bool, candidates: Sequence[Sequence[float]]) -> None:
    """Ask where limits and standard errors agree at no level, as when SDs or variances are headed "se"."""
    table, (fewest, most) = reported.table, _ANY_DEVIATE
    deviates = zip(*(reported.deviates(log, errors) for errors in candidates), strict=True)
    for row, (lower, upper), ranges in zip(reported.rows, reported.limits, deviates, strict=True):
        if lower < upper and all(high < fewest or low > most for low, high in ranges):
            header = table.header("se" if table.has("se") else "variance")
            raise Ambiguous(
                f'{table.where(row)}: the limits {lower:g} to {upper:g} do not agree with "{header}" at any '
                "usual level. Which is right?",
                {
                    "the limits": f'the table without "{header}"',
                    f'"{header}"': "the table without the limits",
                },
            )
