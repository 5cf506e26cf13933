"""A reported estimate as a point and a standard error on the analysis scale (log for ratios)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import NormalDist
from typing import Literal

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.measures import NAMES, RATIOS, read_measure

# How far an estimate may lie from the middle of its interval, as a share of the half-width, beyond
# what rounding explains. Exact and profile intervals on sparse data reach about 0.3.
OFF_CENTRE_WARNED = 0.15
OFF_CENTRE_REFUSED = 0.7
ROUGH = 0.3  # the share of an interval's width by which rounding may have changed it, unremarked
# Squares and precisions of anything between these stay finite.
SMALLEST, LARGEST = 1e-100, 1e100


@dataclass(frozen=True)
class UnitDoubt:
    """A question that matters only beside a threshold. The other reading is `factor` times as large."""

    question: Ambiguous
    factor: float


@dataclass(frozen=True)
class Estimate:
    """`y` and `se` are on `scale`; `estimate`, `lower` and `upper` are as reported, risks as proportions."""

    measure: str
    name: str
    scale: Literal["log", "identity"]
    y: float
    se: float
    estimate: float
    lower: float | None = None
    upper: float | None = None
    level: float | None = None
    sides: int | None = None
    p_value: float | None = None
    unit: str | None = None
    se_from: str = "given"
    warnings: tuple[str, ...] = ()
    names: tuple[str, str] | None = None  # of the treatment and the control
    unit_doubt: UnitDoubt | None = None
    as_reduction: bool = False  # printed as an efficacy or a reduction, of which more is better
    efficacy: str | None = None  # what the text calls it, if it is printed as an efficacy
    in_per_cent: bool = False  # printed in per cent or in percentage points
    passage: str | None = None  # its own words, where the text holds several results
    of_events: bool = True  # false for a difference in per cent that may be one of means

    @property
    def rounding(self) -> list[float]:
        """How far rounding may have moved the estimate and each limit, on the analysis scale."""
        values = [value for value in (self.estimate, self.lower, self.upper) if value is not None]
        return _slack(values, [rounding_of(values)] * len(values), self.scale == "log")

    def reversed(self) -> "Estimate":
        """The same comparison with the arms swapped."""

        def mirror(value: float) -> float:
            return 1 / value if self.scale == "log" else -value

        lower, upper = (None if limit is None else mirror(limit) for limit in (self.upper, self.lower))
        return replace(self, y=-self.y, estimate=mirror(self.estimate), lower=lower, upper=upper)

    def as_text(self) -> str:
        """The estimate and its interval, in a form that can be pasted.

        >>> estimate_from_interval("HR", 1.25, 1, 1.6).reversed().as_text()
        'HR 0.8 (95% CI 0.625 to 1)'
        """
        values, level = [self.estimate, self.lower or 0, self.upper or 0], self.level or 0.95
        if self.lower is None or self.upper is None:
            level, half = 0.95, self.se * _deviate(0.95, 2)
            ends = (self.y - half, self.y + half)
            values[1:] = [math.exp(min(end, 700)) for end in ends] if self.scale == "log" else ends
        estimate, lower, upper = (
            f"{100 * value:z.4g}%" if self.measure == "RD" else f"{value:z.5g}" for value in values
        )
        return f"{self.measure} {estimate} ({100 * level:g}% CI {lower} to {upper})"

    def warned(self, *warnings: str) -> "Estimate":
        """The same estimate with more warnings."""
        return replace(self, warnings=(*self.warnings, *warnings))


def estimate_from_se(measure: str, y: float, se: float) -> Estimate:
    """An estimate and standard error that are already on the analysis scale."""
    code = read_measure(measure)
    if not SMALLEST < se < LARGEST:
        raise InputError(f"the standard error is {se:g}, but it must be a positive number of ordinary size.")
    if code in RATIOS:
        if not abs(y) < math.log(LARGEST):
            raise InputError(f"{y:g} is not a possible log {NAMES[code]}. Give the natural logarithm.")
        return Estimate(code, NAMES[code], "log", y, se, math.exp(y))
    analysis_value(code, y, "estimate")
    return Estimate(code, NAMES[code], "identity", y, se, y, unit="proportion" if code == "RD" else None)


def estimate_from_interval(
    measure: str,
    estimate: float,
    lower: float,
    upper: float,
    level: float = 0.95,
    rounding: Sequence[float] | None = None,
) -> Estimate:
    """An estimate with a two-sided interval: se = (upper − lower) / (2 z), on the analysis scale.

    `rounding` is half a unit in the last place of each number as reported; by default it is read off them.

    >>> round(estimate_from_interval("RR", 0.87, 0.75, 1.01).se, 4)
    0.0759
    """
    code = read_measure(measure)
    y = analysis_value(code, estimate, "estimate")
    low, high = analysis_value(code, lower, "lower limit"), analysis_value(code, upper, "upper limit")
    if low >= high:
        raise InputError(
            f"the lower limit, {lower:g}, is not below the upper limit, {upper:g}. "
            "Check their order and signs, or give more decimal places."
        )
    if not low <= y <= high:
        raise InputError(
            f"the estimate, {estimate:g}, lies outside its interval, {lower:g} to {upper:g}. "
            "Check for a slip in a sign or a digit."
        )
    result = estimate_from_se(code, y, (high - low) / (2 * _deviate(level, 2)))
    values = (estimate, lower, upper)
    if rounding and sum(_slack(values, rounding, code in RATIOS)[1:]) > ROUGH * (high - low):
        result = result.warned("The limits are so coarsely rounded that the standard error is only rough.")
    shift = off_centre(*values, rounding or [rounding_of(values)] * 3, log=code in RATIOS)
    found = f"the interval {lower:g} to {upper:g} is not symmetric about {estimate:g}"
    found += " on the log scale" if code in RATIOS else ""
    if shift > OFF_CENTRE_REFUSED:
        raise InputError(
            f"{found}, and is too lopsided to give a standard error. "
            "Check each number and the measure, or give each arm's own data."
        )
    if shift > OFF_CENTRE_WARNED:
        result = result.warned(
            f"T{found[1:]}, so a normal likelihood fits it poorly. "
            "Check each number and the measure, or give each arm's own data."
        )
    return replace(
        result, estimate=estimate, lower=lower, upper=upper, level=level, sides=2, se_from="interval width"
    )


def estimate_from_limit(
    measure: str, estimate: float, limit: float, side: str, level: float, sides: int
) -> Estimate:
    """An estimate with only its "upper" or "lower" limit: se = |limit − estimate| / z."""
    y = analysis_value(measure, estimate, "estimate")
    distance = (analysis_value(measure, limit, f"{side} limit") - y) * (1 if side == "upper" else -1)
    if distance <= 0:
        raise InputError(
            f"the {side} limit, {limit:g}, is not {'above' if side == 'upper' else 'below'} the estimate, "
            f"{estimate:g}. Check for a slip in a sign or a digit."
        )
    result = estimate_from_se(measure, y, distance / _deviate(level, sides))
    lower, upper = (None, limit) if side == "upper" else (limit, None)
    return replace(
        result, estimate=estimate, lower=lower, upper=upper, level=level, sides=sides, se_from="one limit"
    ).warned("The standard error was recovered from one limit. Give both limits if you have them.")


def estimate_from_p_value(measure: str, estimate: float, p_value: float, sides: int) -> Estimate:
    """An estimate with the P value of a test of no effect: se = |y| / z."""
    y = analysis_value(measure, estimate, "estimate")
    if y == 0 or not 1e-300 < p_value / sides < 0.5:
        raise InputError(
            f"an estimate of {estimate:g} with P = {p_value:g} does not give a standard error. "
            "Give the confidence interval."
        )
    result = estimate_from_se(measure, y, abs(y / NormalDist().inv_cdf(p_value / sides)))
    return replace(result, estimate=estimate, p_value=p_value, sides=sides, se_from="P value").warned(
        "The standard error was recovered from a rounded P value. Give the interval if you have it."
    )


def analysis_value(measure: str, value: float, what: str) -> float:
    """A reported value on the analysis scale."""
    if not abs(value) < LARGEST:
        raise InputError(f"the {what} is {value:g}. Give a finite number of ordinary size.")
    if measure == "RD" and abs(value) > 1:
        raise InputError(
            f"the {what} is {value:g}, but a risk difference lies between -1 and 1. "
            "Write 5 percentage points as 0.05, or use the measure MD if the outcome is not a risk."
        )
    if measure not in RATIOS:
        return value
    if value <= 0:
        raise InputError(
            f"the {what} is {value:g}, but a ratio must be above zero. "
            "Give it unlogged and with more decimal places, or give the counts in each arm."
        )
    return math.log(value)


def off_centre(
    estimate: float, lower: float, upper: float, rounding: Sequence[float] = (0, 0, 0), *, log: bool
) -> float:
    """The estimate's distance from the middle of its interval, in half-widths, less what rounding allows."""
    values = (estimate, lower, upper)
    y, low, high = map(math.log, values) if log else values
    slack = _slack(values, rounding, log)
    return (abs(2 * y - low - high) - slack[0] - sum(slack)) / max(high - low, SMALLEST)


def _slack(values: Sequence[float], rounding: Sequence[float], log: bool) -> list[float]:
    return [half / value if log else half for value, half in zip(values, rounding, strict=True)]


def half_unit(digits: str) -> float:
    """Half a unit in the last place of a written number."""
    return float(f"5e{int(Decimal(digits).as_tuple().exponent) - 1}")


def rounding_of(values: Iterable[float]) -> float:
    """Half a unit in the last place of the most precise of some numbers."""
    return min((half_unit(f"{value:.12g}") for value in values if not math.isnan(value)), default=0)


def _deviate(level: float, sides: int) -> float:
    if not 0.5 + (sides == 1) * 0.01 <= level < 1 - 1e-12:
        raise InputError(f"the interval's level is {level:g}. Give one from 0.5 to 1, such as 0.95 for 95%.")
    return NormalDist().inv_cdf(1 - (1 - level) / sides)
