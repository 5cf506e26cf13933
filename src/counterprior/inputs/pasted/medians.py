"""The two arms' median times to an event, among the other numbers of a sentence."""

import re

from counterprior.inputs.estimates import half_unit
from counterprior.inputs.pasted.tokens import Tokens

MEDIAN = r"(?i)\bmedians?\b(?! (?:\w+ ){0,2}follow| age| of)"
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "wk": 7, "mo": 30.44, "year": 365.25, "yr": 365.25}
_LINK = r"(?i)\b(?:vs?|versus|and|compared|than|(?:with|on|in) .+ to)\b"


def find_medians(tokens: Tokens, kinds: str, end: int) -> list[tuple[int, float, float]] | None:
    """The position, size and rounding of each of two times before `end`, in one unit.

    `kinds` has an "N" only for the numbers that may be an arm's. A median that was not reached is infinite.
    """
    numbers = [
        index
        for index, kind in enumerate(kinds[:end])
        if kind == "N" and re.search(MEDIAN, tokens.between(tokens.kinds.rfind(".", 0, index) + 1, index))
        if not re.search(r"(?i)(?:follow[ -]?up(?: \w+){0,2}|\bby)\W*$", tokens.between(index - 5, index))
    ]
    units = {index: _unit(tokens, index) for index in numbers}
    times = [
        index
        for index in numbers
        if units[index]
        or tokens[index].digits == "inf"
        or re.match(rf"{_LINK}\.? \S+$", tokens.between(index + 1, index + 3))  # "10.7 vs 7.9 months"
    ]
    if len(times) != 2 or not re.search(_LINK, tokens.between(*times)):
        return None
    days = [units[index] or units[times[0]] or units[times[1]] for index in times]
    if not all(days):
        return None
    found = []
    for index, scale in zip(times, days, strict=True):
        rounding = 0 if tokens[index].digits == "inf" else half_unit(tokens[index].digits)
        found.append((index, tokens[index].value * scale / min(days), rounding * scale / min(days)))
    return found


def _unit(tokens: Tokens, index: int) -> float:
    """Days in the unit that follows a number, or follows its interval; 0 if that is no unit of time."""
    interval = re.match(r"\([LR,]*N[-t,]N\)", tokens.kinds[index + 1 :])
    after = index + 1 + (interval.end() if interval else 0)
    unit = re.match(rf"(?i)({'|'.join(_DAYS)})(?:nth)?s?\b", tokens.between(after, after + 1))
    return _DAYS[unit[1].lower()] if unit else 0
