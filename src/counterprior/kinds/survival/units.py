"""The unit of time of the trial, of the horizon and of the outside evidence: stated, plainly implied or asked for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from counterprior.errors import Ambiguous, InputError
from counterprior.findings import wording
from counterprior.kinds.survival.headers import unit_in

YEARS = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "years": 1.0}
LIFETIME = 110  # years

_LONGEST_TRIAL = 15  # years: a longer follow-up with no unit is more likely to be in months
_FARTHEST = 200  # times the follow-up


@dataclass(frozen=True)
class Clock:
    """`trial` is the unit of the data, and `unit` that of everything else. Either may be unknown.

    `assumed` says that years were taken for granted, and `settled` that the horizon named the unit.
    """

    trial: str | None
    unit: str | None
    horizon: float | None
    assumed: bool = False
    settled: bool = False

    def factor(self, source: str | None) -> float:
        """What turns times in `source` into the analysis's."""
        return YEARS[source] / YEARS[self.unit] if source and self.unit else 1.0

    def said(self, time: float) -> str:
        number = wording.given(time) if time == round(time, 2) else wording.number(time)
        return f"{number} {self.unit[:-1] if time == 1 else self.unit}" if self.unit else f"time {number}"

    def require_unit(self, why: str) -> str:
        if self.unit is None:
            raise which_unit(why)
        return self.unit


def which_unit(why: str) -> Ambiguous:
    return Ambiguous(
        f"In what unit are the trial's times? {why}", {unit: f"--time-unit {unit}" for unit in YEARS}
    )


def set_clock(stated: str | None, named: str | None, horizon: float | str | None, longest: float) -> Clock:
    """`named` is the unit that the data name, and `longest` their last time."""
    if stated and named and stated != named:
        raise InputError(
            f"time_unit is {stated}, but the data name their times as {named}. Correct one of them."
        )
    trial = stated or named
    if trial and longest * YEARS[trial] > LIFETIME:
        raise InputError(
            f"the longest time is {wording.given(longest)} {trial}. Correct that time, or its unit."
        )
    length, unit = _horizon(horizon)
    could_be_years = longest <= _LONGEST_TRIAL and (unit == "years" if unit else (length or 0) <= LIFETIME)
    assumed = trial is None and could_be_years
    trial = "years" if assumed else trial
    if unit and trial is None:
        raise which_unit(f"They run to {wording.given(longest)}, and the horizon is in {unit}.")
    return Clock(trial, unit or trial, length, assumed, settled=unit is not None)


def _horizon(given: float | str | None) -> tuple[float | None, str | None]:
    if given is None:
        return None, None
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*([A-Za-z]*)\s*", str(given))
    unit = match and (unit_in(match[2]) or {"d": "days", "w": "weeks", "y": "years"}.get(match[2]))
    if not match or not float(match[1]) > 0 or (match[2] and not unit):
        raise InputError(f'horizon is "{given}", but should be a time above zero, such as 20 or "20 years".')
    return float(match[1]), unit


def confirm_times(
    clock: Clock, follow_up: float, horizon: float, stated: Mapping[str, Sequence[float]]
) -> None:
    """Ask about a horizon, or other `stated` times, that seem to be in another unit than the trial's."""
    number = wording.given(horizon)
    if clock.unit and horizon * YEARS[clock.unit] > LIFETIME:
        raise Ambiguous(
            f"Is the horizon of {number} in {clock.unit}, as the trial's times are? That is longer than a life.",
            {unit: f'--horizon "{horizon:g} {unit}"' for unit in YEARS if horizon * YEARS[unit] <= LIFETIME}
            | {"a slip": "a shorter horizon"},
        )
    if horizon > _FARTHEST * follow_up and not clock.settled:
        raise Ambiguous(
            f"Is the horizon of {number} in the unit of the trial, whose follow-up is {clock.said(follow_up)}?",
            {"any unit": '--horizon with that unit, as in "20 years"'},
        )
    if clock.settled or clock.unit == "years":
        return
    lists = {"horizon": [horizon]} if clock.horizon else {}
    for what, times in {**lists, **stated}.items():
        if times and _reads_as_years(max(times), follow_up, clock.unit, horizon=what == "horizon"):
            value, own = wording.given(max(times)), clock.unit or "UNIT"
            also = "" if clock.unit else ", with --time-unit"
            in_years = f'--horizon "{number} years"' if what == "horizon" else 'a horizon such as "20 years"'
            raise Ambiguous(
                f"Is {value}, in {what}, in years? The trial's follow-up is to {clock.said(follow_up)}.",
                {"years": in_years + also, "the trial's unit": f'--horizon "{number} {own}"{also}'},
            )


def confirm_waning(clock: Clock, start: float, stop: float, reach: float) -> None:
    """Ask about waning that starts after `reach`, the last time at which anything is reported."""
    if start < reach:
        return
    readings = {}
    source = "months" if clock.trial == "years" else clock.trial
    if clock.unit and start * (factor := clock.factor(source)) < reach:
        readings[str(source)] = f'--waning "{start * factor:.4g} to {stop * factor:.4g}"'
    raise Ambiguous(
        f"Does waning start at {clock.said(start)}? The horizon is {clock.said(reach)}, so it would have no effect.",
        readings | {"a later end": "a --horizon beyond that start", "a lasting effect": "no --waning"},
    )


def _reads_as_years(value: float, follow_up: float, unit: str | None, *, horizon: bool) -> bool:
    monthly = unit in ("months", None) and follow_up < 400
    if value > (LIFETIME if horizon else 50) or (monthly and value % 12 == 0):
        return False
    # A lifetime horizon is a round number of years, whereas months come in sixes.
    if horizon and monthly and value % 5 == 0 and value != follow_up:
        return True
    return value < follow_up / (2 if horizon else 3 if monthly else 8)


def outside_factor(clock: Clock, source: str, named: str | None, stated: str | None, longest: float) -> float:
    """What turns a table's times into the analysis's. Registries and life tables are mostly in years."""
    if unit := named or stated:
        clock.require_unit(f"Those of {source} are in {unit}.")
        return clock.factor(unit)
    if longest <= LIFETIME:
        clock.require_unit(f"They are needed to match those of {source}.")
    possible = {clock.trial, clock.unit} | ({"years"} if longest <= LIFETIME else set())
    if len(possible) > 1 or (possible == {"years"} and longest > LIFETIME):
        raise which_outside_unit(
            source, f"They run to {wording.given(longest)}, and the trial's are in {clock.trial}."
        )
    return 1.0


def which_outside_unit(source: str, why: str) -> Ambiguous:
    return Ambiguous(
        f"{source}: in what unit are its times? {why}", {unit: f"--outside-unit {unit}" for unit in YEARS}
    )
