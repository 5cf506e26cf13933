"""Numbers as words, rounded alike in the summary's sentences and in every report's tables."""

import math
from collections.abc import Sequence

from counterprior.findings import Label

NOT_AVAILABLE = "not available"
PLAIN = Label("")

# Outside these sizes, a row of zeros is harder to read than an exponent.
_SMALLEST, _LARGEST = 1e-5, 1e10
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
    return " to ".join(dict.fromkeys(amount(end(values, default=None), label) for end in (min, max)))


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


def _together(values: Sequence[float | None], label: Label) -> list[str]:
    """Word values of one quantity to the same decimal place, as far as their sizes allow."""
    shown = [math.nan if value is None else reported(value, label) for value in values]
    ceiling = 1 / _SMALLEST if label.scale == "log" else _LARGEST
    usual = [value for value in shown if _SMALLEST <= abs(value) < ceiling]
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

    words = [word(value) for value in shown]
    if len(shown) == 3 and shown[1] < 0 < shown[2] and abs(shown[0]) < 10.0**-decimals and shown[2] in usual:
        # Unlike a limit, a centre gains nothing from digits far finer than its interval.
        words[0] = _fixed(round(shown[0], decimals), decimals) + "%" * label.percent
    return words
