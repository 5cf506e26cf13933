"""Counts in running text: "44/124", "44 of 124 patients (35%)", "44 (35%) of 124"."""

import re
from dataclasses import dataclass

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.estimates import half_unit
from counterprior.inputs.pasted.tokens import Tokens, tokenise

_FRACTION = re.compile(
    r"(?<![/<])(?P<events>N)(?:/|w?(?:\((?P<inside>N)%\))?w?[o/])(?P<n>N)(?![/%])(?:w{0,2}[(,](?P<after>N)%)?"
)
_TIME = r"(?i)(?:(?:person|patient|participant|child|woman)[ -]?)?(?:years?|yrs?|months?|days?|py)\b"


@dataclass(frozen=True)
class Counts:
    """Events and patients in two arms, treatment first."""

    events: tuple[int, int]
    n: tuple[int, int]
    warnings: tuple[str, ...] = ()
    names: tuple[str, str] | None = None
    measure: str | None = None  # one that the text names
    passage: str | None = None  # their own words, where the text holds several results


def read_count(text: str) -> tuple[int, int]:
    """One arm's events and patients.

    >>> read_count("6/30"), read_count("44 of 1,240 patients (3.5%)")
    ((6, 30), (44, 1240))
    """
    tokens = tokenise(text)
    found = find_fractions(tokens)
    if len(found) != 1:
        raise InputError(
            f'found {len(found)} counts in "{tokens.text}". Write one, as events/patients: 6/30.'
        )
    if mismatch := _mismatch(tokens, found[0]):
        raise InputError(mismatch)
    return fraction(tokens, found[0])


def find_fractions(tokens: Tokens) -> list[re.Match[str]]:
    """Every "events out of patients" in the text."""
    return list(_FRACTION.finditer(tokens.kinds))


def check_percentages(tokens: Tokens) -> list[str]:
    """Ask about a percentage that is far from its count; return what to say of those that are near."""
    warnings = []
    for match in find_fractions(tokens):
        if mismatch := _mismatch(tokens, match):
            events, n = fraction(tokens, match)
            stated = tokens[_percentage(tokens, match)].value
            # A Kaplan-Meier estimate, or another denominator, moves a percentage a little.
            if abs(100 * events / n - stated) > 0.1 * min(stated, 100 - stated) + 0.5:
                raise Ambiguous(
                    mismatch,
                    {"the counts": "them without percentages", "the percentage": "the counts that it is of"},
                )
            warnings.append(mismatch)
    return warnings


def fraction(tokens: Tokens, match: re.Match[str]) -> tuple[int, int]:
    """The events and patients of one count."""
    events, n = tokens[match.start("events")], tokens[match.start("n")]
    written = f"{events.text}/{n.text}"
    if re.match(_TIME, tokens.between(match.end("n"), match.end("n") + 2)):
        raise InputError(
            f"{written} counts events in time, not in patients. Paste the rate ratio with its interval, "
            "or give `events` and `exposure` in an analysis file."
        )
    if not all(re.fullmatch(r"\d{1,12}", token.digits) for token in (events, n)) or n.value == 0:
        raise InputError(f"{written} is not a count. Give whole numbers of events and of patients: 44/124.")
    if events.value > n.value:
        raise InputError(f"{events.text} events but only {n.text} patients. Write events/patients.")
    return int(events.digits), int(n.digits)


def _mismatch(tokens: Tokens, match: re.Match[str]) -> str | None:
    """What to say when the percentage printed beside a count is not that count's."""
    events, n = fraction(tokens, match)
    position = _percentage(tokens, match)
    if position < 0 or "inf" in (stated := tokens[position]).digits:
        return None
    if abs(100 * events / n - stated.value) <= 2 * half_unit(stated.digits):
        return None
    return f"{events}/{n} is {100 * events / n:.1f}%, but the text says {stated.text}%. Check the counts."


def _percentage(tokens: Tokens, match: re.Match[str]) -> int:
    """The position of the percentage inside, after or just before a count; -1 if it has none."""
    if tokens.kinds[: match.start()].endswith("N%(") and tokens.kinds[match.end("n") :].startswith(")"):
        return match.start() - 3
    return max(match.start("inside"), match.start("after"))
