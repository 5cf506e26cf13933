"""Numbers as words, rounded alike in the summary's sentences and in every report's tables."""

import math
import re
from collections.abc import Sequence

from counterprior.findings import Label

NOT_AVAILABLE = "not available"
PLAIN = Label("")

# Outside these sizes, a row of zeros is harder to read than an exponent.
_SMALLEST, _LARGEST = 1e-5, 1e10
_VAST = 1e6  # the ratio of an interval's limits past which their digits say nothing
_LONGEST_LISTING = 160  # characters, past which fewer names are given


def number(value: float | None, digits: int = 3) -> str:
    """Round to significant digits, but never round away whole units.

    >>> [number(value) for value in (0.87123, -12.345, 12345.6, 30, 2e-9, float("inf"), None)]
    ['0.871', '-12.3', '12,346', '30', '2e-09', 'infinite', 'not available']
    """
    if value is None or math.isnan(value):
        return NOT_AVAILABLE
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if value and not _SMALLEST <= abs(value) < _LARGEST:
        return f"{value:.{min(digits, 2)}g}"
    return _fixed(value, 0 if _settled(value) == round(value) else _decimals(value, digits))


def rough(value: float) -> str:
    """A large estimate to two digits: "25,000,000"."""
    return number(float(f"{value:.2g}"), 2)


def given(value: float) -> str:
    """A number that the user chose, such as a threshold, without padding or needless rounding.

    >>> [given(value) for value in (0.85, 97.5, 20000.0, 0.1 + 0.2)]
    ['0.85', '97.5', '20,000', '0.3']
    """
    return f"{value:,.0f}" if 1e5 <= abs(value) < _LARGEST else f"{value + 0.0:,.6g}"


def percent(chance: float | None, against: float | None = None) -> str:
    """A probability as a percentage that never reads as impossible or certain.

    With `against`, digits are added until the rounded figure is on the right side of that threshold.

    >>> [percent(chance) for chance in (0.384, 0.9662, 0.004, 0.99999, 0.0)]
    ['38%', '96.6%', '0.4%', '>99.9%', '<0.1%']
    >>> percent(0.97496, against=0.975)
    '97.496%'
    """
    return _chance(chance, against, 100, "%")


def probability(chance: float | None, against: float | None = None) -> str:
    """As `percent`, on the scale from 0 to 1: for p-values.

    >>> [probability(chance) for chance in (0.384, 0.0991, 1e-8)]
    ['0.38', '0.099', '<0.001']
    """
    return _chance(chance, against, 1, "")


def reported(value: float, label: Label) -> float:
    """Move a value from the analysis scale to the one that readers know: a ratio, or a percentage."""
    if label.scale == "log":
        value = _exp(value)
    elif label.scale == "reduction":
        value = 1 - _exp(value)
    elif label.scale == "logit":
        value = 1 / (1 + _exp(-value))
    return 100 * value if label.percent else value


def amount(value: float | None, label: Label = PLAIN, within: Sequence[float | None] = ()) -> str:
    """One value of a quantity, taken on the analysis scale and worded on the reported one.

    A central value is rounded as it would be beside the two limits that it lies `within`.

    >>> amount(-0.139, Label("Rate ratio", "log")), amount(0.1234, Label("Risk", percent=True))
    ('0.87', '12.3%')
    """
    return _together([value, *within], label)[0]


def interval(lower: float | None, upper: float | None, label: Label = PLAIN) -> str:
    """Two limits on the analysis scale, worded on the reported one.

    >>> interval(-0.2877, 0.00995, Label("Rate ratio", "log"))
    '0.75 to 1.01'
    >>> interval(-19.6, 19.6, Label("Risk", "logit", percent=True))
    '<0.001% to >99.9%'
    """
    if lower is None and upper is None:
        return NOT_AVAILABLE
    return " to ".join(_together([lower, upper], label))


def estimate(centre: float | None, lower: float | None, upper: float | None, label: Label = PLAIN) -> str:
    """A central value and its interval, with enough digits to tell them apart.

    >>> estimate(1000.21, 1000.05, 1000.38)
    '1,000.21 (1,000.05 to 1,000.38)'
    """
    middle, low, high = _together([centre, lower, upper], label)
    return middle if lower is None and upper is None else f"{middle} ({low} to {high})"


def span(values: Sequence[float], label: Label = PLAIN) -> str:
    """The range of some values, or one value if they all round alike.

    >>> span([2.5, 1.2, 3.14159]), span([0.501, 0.502])
    ('1.20 to 3.14', '0.50')
    """
    ends = [end(values, default=None) for end in ((max, min) if label.scale == "reduction" else (min, max))]
    words = (bound or amount(end, label) for end, bound in zip(ends, _bounds(ends, label), strict=True))
    return " to ".join(dict.fromkeys(words))


def listing(names: Sequence[str], most: int = 6, joiner: str = "and") -> str:
    """Names as they would be said.

    >>> listing(["A", "B", "C"]), listing(list("ABCDE"), most=2)
    ('A, B and C', 'A, B and 3 others')
    """
    while most > 2 and sum(map(len, names[: most + 1])) > _LONGEST_LISTING:
        most -= 1
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else "".join(names)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "prior"), counted(1200, "study", "studies")
    ('1 prior', '1,200 studies')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def worth(size: float, unit: str) -> str:
    """An effective sample size, whose `unit` is a plural. A fraction of a patient or an event is not given.

    >>> worth(0.0004, "events"), worth(1.02, "events"), worth(37.4, "patients"), worth(0.25, "trials like this")
    ('under 1 event', '1 event', '37 patients', '0.25 trials like this')
    """
    single = re.sub(r"s\b", "", unit, count=1)
    if round(size, 2) < 1 and unit in ("events", "patients"):
        return f"under 1 {single}"
    text = "under 0.01" if size < 0.01 else number(float(f"{size:.2g}") if size < 10 else size, 2)
    return f"{text} {single if text == '1' else unit}".strip()


def _exp(value: float) -> float:
    return math.inf if value > 709 else math.exp(value)


def _settled(value: float) -> float:
    """Without the noise of integration, which must not decide how 437.5 is rounded."""
    return float(f"{value:.11g}") + 0.0


def _decimals(value: float, digits: int) -> int:
    """The decimal places that show `digits` significant digits of a value other than zero."""
    return max(0, digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2]))


def _fixed(value: float, decimals: int) -> str:
    # The sign of a value that rounds to zero stays: it says which side of no effect a limit lies.
    return f"{_settled(value):,.{decimals}f}"


def _chance(chance: float | None, against: float | None, whole: int, unit: str) -> str:
    if chance is None or math.isnan(chance):
        return NOT_AVAILABLE
    places = 2 if 0.1 <= round(chance, 3) <= (0.9 if unit else 0.99) else 3
    shown = min(max(chance, 1e-9), 1 - 1e-9)
    if against is not None:
        while places < 8 and (round(shown, places) >= against) != (shown >= against):
            places += 1
    step = 10.0**-places
    sign = "<" if shown < step else ">" if shown > 1 - step else ""
    decimals = places - 2 if whole == 100 else places
    return f"{sign}{whole * min(max(shown, step), 1 - step):.{decimals}f}{unit}"


def _bounds(values: Sequence[float | None], label: Label) -> list[str | None]:
    """For each value that is impossible, or too far out for its digits to mean anything, a bound in its place."""
    shown = [math.nan if value is None else reported(value, label) for value in values]
    known = [value for value in shown if not math.isnan(value)]
    low, high = min(known, default=1.0), max(known, default=1.0)
    if label.scale == "log":
        vast = high > _VAST * low if len(known) > 1 else not 1 / _LARGEST < low < _LARGEST
        least, most = (0.001, 1000.0) if vast else (0.0, math.inf)
    else:
        # A positive quantity whose lower limit is all but zero; any proportion is one.
        vanishing = 0 < low < _SMALLEST and (label.percent or high >= 0.01)
        least, most = 0.001 if vanishing else -math.inf, math.inf
    if label.scale == "reduction":
        most = 99.9
    if label.percent and label.scale == "identity":
        least, most = max(least, -100.0), 100.0
    # A wide interval's upper limit would round to a certainty.
    if label.percent and low < 99 and (99.95 <= high < 100 or (high == 100 and label.scale == "logit")):
        most = 99.9
    unit = "%" if label.percent else ""
    return [
        f"<{given(least)}{unit}"
        if _settled(value) < least
        else f">{given(most)}{unit}"
        if _settled(value) > most
        else None
        for value in shown
    ]


def _together(values: Sequence[float | None], label: Label) -> list[str]:
    """Word values of one quantity to the same decimal place, as far as their sizes allow."""
    if label.scale == "reduction" and len(values) > 1:  # the higher ratio is the lower reduction
        values = [*values[:-2], values[-1], values[-2]]
    shown = [math.nan if value is None else reported(value, label) for value in values]
    bounds = _bounds(values, label)
    usual = [
        value
        for value, bound in zip(shown, bounds, strict=True)
        if _SMALLEST <= abs(value) < _LARGEST and not bound
    ]
    largest = max(map(abs, usual), default=1.0)
    spread = max(usual) - min(usual) if usual else 0.0
    decimals = max(2, _decimals(largest, 2)) if largest < 1 else _decimals(largest, 3)
    if spread > 1e-9 * largest:
        decimals = max(decimals, _decimals(spread, 2) - (label.scale == "log" and spread >= 0.03))
    if label.scale == "identity" and shown[-2:] == [0, 1]:  # a quantity that is either 0 or 1
        return [number(value, 2) + "%" * label.percent for value in shown]
    one_sided = all(value > 0 for value in usual)

    def word(value: float) -> str:
        if value not in usual:
            return f"{value + 0.0:.2g}" + "%" * label.percent if math.isfinite(value) else number(value)
        # A positive quantity can span orders of magnitude, and its small end must keep its digits.
        places = max(decimals, _decimals(value, 2 if one_sided else 1))
        if label.scale == "log" and value < 10:
            places = max(places, 2)
        return _fixed(value, places if one_sided else min(places, decimals + 2)) + "%" * label.percent

    words = [bound or word(value) for value, bound in zip(shown, bounds, strict=True)]
    if len(shown) == 3 and shown[1] < 0 < shown[2] and abs(shown[0]) < 10.0**-decimals and shown[2] in usual:
        # Unlike a limit, a centre gains nothing from digits far finer than its interval.
        words[0] = _fixed(round(shown[0], decimals), decimals) + "%" * label.percent
    return words
