"""Patients from the points of a published Kaplan-Meier curve and its numbers at risk (Guyot et al. 2012)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from counterprior.numerics.arrays import Array, floats

_NEAR = 4


@dataclass(frozen=True, eq=False)
class Digitised:
    """One arm's points, in order of time and never rising, and its numbers at risk from time zero."""

    time: Array
    survival: Array
    risk_time: Array
    at_risk: Array


@dataclass(frozen=True)
class _Interval:
    events: list[float]
    censored: list[float]
    left: int
    survival: float
    misfit: float = 0.0  # the sum of squared gaps from the points


def rebuild(curve: Digitised) -> tuple[Array, Array]:
    """Each patient's time, and whether it is an event's.

    Between two numbers at risk, censoring is spread evenly, and its amount is changed until the events that the
    curve then implies leave the next number. After the last it goes on at the rate of the interval before.
    """
    events: list[float] = []
    censored: list[float] = []
    left, alive, rate = int(curve.at_risk[0]), 1.0, 0.0
    drops = _times_of_drops(curve)
    intervals = zip(curve.risk_time[:-1], curve.risk_time[1:], curve.at_risk[1:], strict=True)
    for start, stop, wanted in intervals:
        inside = (drops >= start) & (drops < stop)
        # The last patient was censored where the curve ends.
        end = float(np.clip(curve.time[-1], start, stop)) if wanted == 0 else stop
        walk = partial(_walk, drops[inside], curve.survival[inside], start, end, left, alive)
        tried: dict[int, _Interval] = {}
        count = 0
        while count not in tried:
            tried[count] = walk(count)
            count = int(np.clip(count + tried[count].left - wanted, 0, left))
        # Several amounts may leave the right number, with more events or fewer.
        tried |= {near: walk(near) for near in range(max(count - _NEAR, 0), min(count + _NEAR, left) + 1)}
        best = min(
            tried.values(), key=lambda each: (each.left < wanted, abs(each.left - wanted), each.misfit)
        )
        if best.left < wanted:
            # Counts are exact and heights are not, so the events too many wait for the next interval.
            events_kept = best.events[: left - int(wanted)]
            best = _Interval(events_kept, [], int(wanted), alive * wanted / left)
        spare = max(best.left - int(wanted), 0)
        rate = len(best.censored) / max(left, 1) / (stop - start)
        events += best.events
        censored += [*best.censored, *[np.nextafter(end, 0)] * spare]
        left, alive = best.left - spare, best.survival
    start = curve.risk_time[-1]
    inside, end = drops >= start, max(curve.time[-1], start)
    count = int(np.clip(round(rate * left * (end - start)), 0, max(left - 1, 0)))
    last = _walk(drops[inside], curve.survival[inside], start, end, left, alive, count)
    events += last.events
    censored += [*last.censored, *[end] * last.left]
    return floats([*events, *censored]), np.arange(len(events) + len(censored)) < len(events)


def _times_of_drops(curve: Digitised) -> Array:
    """A point is the foot of a step. But points on an even grid ignore the steps, which lie between them."""
    gaps = np.diff(curve.time)
    even = len(gaps) > 5 and np.mean(np.abs(gaps - np.median(gaps)) < 0.05 * np.median(gaps)) > 0.9
    if even and (np.diff(curve.survival)[:-1] == 0).any():
        return np.append(curve.time[0], curve.time[1:] - gaps / 2)
    return curve.time


def _walk(
    times: Array, heights: Array, start: float, end: float, left: int, alive: float, count: int
) -> _Interval:
    """Follow the points with `count` patients censored. A rounding at one point is made good at the next."""
    leaving = np.linspace(start, end, count + 2)[1:-1]
    events: list[float] = []
    gone, misfit = 0, 0.0
    for time, height, before in zip(
        times.tolist(), heights.tolist(), np.searchsorted(leaving, times), strict=True
    ):
        now = min(int(before) - gone, left)
        gone, left = gone + now, left - now
        if left and alive and (deaths := max(round(left * (1 - height / alive)), 0)):
            events += [time] * deaths
            alive, left = alive * (1 - deaths / left), left - deaths
        misfit += (alive - height) ** 2
    now = min(count - gone, left)
    return _Interval(events, leaving[: gone + now].tolist(), left - now, alive, misfit)
