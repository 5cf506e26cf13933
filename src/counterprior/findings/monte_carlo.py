"""Figures that rest on a sampler's draws: their Monte Carlo errors, and how those are printed."""

import re
from typing import Protocol, runtime_checkable

from counterprior.distributions import Distribution
from counterprior.findings import Label, Row, wording
from counterprior.numerics.arrays import Array

KEY = "± is the Monte Carlo error."

_FIGURE = re.compile(r"[<>]?-?[\d,]+(?:\.(?P<decimals>\d+))?(?:e(?P<exponent>[-+]\d+))?(?P<percent>%?)")
_DECISIVE_ERRORS = 2


@runtime_checkable
class Sampled(Protocol):
    """A fit whose figures have a Monte Carlo error."""

    def probability_error(self, holds: Distribution) -> float | None:
        """That of the mean of a quantity that is 0 or 1."""

    def summary_errors(self, quantities: Distribution, levels: list[float], quantiles: Array) -> Array | None:
        """Those of the mean, the SD and the `quantiles` at `levels`, if the draws are reweighted."""


def with_error(figure: str, error: float | None) -> str:
    """A printed figure, followed by its error if that is at least half a unit of its last digit.

    >>> with_error("90.3%", 0.027), with_error("77%", 0.004), with_error("-0.21", 0.013)
    ('90.3% ± 2.7', '77%', '-0.21 ± 0.01')
    """
    if not error or not (parts := _FIGURE.fullmatch(figure)):
        return figure
    places = len(parts["decimals"] or "") - int(parts["exponent"] or 0)
    size = 100 * error if parts["percent"] else error
    if not size > 0.5 * 10.0**-places:
        return figure
    return f"{figure} ± {size:.1g}" if parts["exponent"] else f"{figure} ± {size:,.{places}f}"


def chance(row: Row, against: float | None = None) -> str:
    """The probability in a row of the `probability` table."""
    return with_error(wording.percent(row["probability"], against), row.get("error"))


def estimate(row: Row, label: Label) -> str:
    """The median and interval in a row of the `posterior` table."""
    text = wording.estimate(row["median"], row["lower"], row["upper"], label)
    if not (figures := re.fullmatch(r"(\S+) \((\S+) to (\S+)\)", text)):
        return text
    errors = (row.get(f"{column}_error") for column in ("median", "lower", "upper"))
    return "{} ({} to {})".format(*map(with_error, figures.groups(), errors))


def too_close(row: Row, certainty: float) -> bool:
    """Whether other draws could well put the row's probability on the other side of `certainty`."""
    return bool(abs(row["probability"] - certainty) < _DECISIVE_ERRORS * (row.get("error") or 0))


def points(error: float) -> str:
    """The error of a probability, in words."""
    return f"± {wording.number(100 * error, 2)} percentage points"
