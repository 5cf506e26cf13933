"""The limits of a pasted interval: their signs, their order, their level and their sides."""

import math
import re

from counterprior.errors import InputError
from counterprior.inputs.estimates import (
    Estimate,
    analysis_value,
    estimate_from_interval,
    estimate_from_limit,
    half_unit,
)
from counterprior.inputs.pasted.meaning import Meaning
from counterprior.inputs.pasted.statements import Statement
from counterprior.inputs.pasted.tokens import Tokens, sides_named

_CREDIBLE = r"(?i)credib|cri|posterior|hdi|hpd|density|bayes"


def read_interval(tokens: Tokens, statement: Statement, meaning: Meaning, point: int) -> Estimate:
    """The estimate at token `point`, with the standard error that its limit or limits imply."""
    words = _level_words(tokens, statement)
    stated = re.search(r"\d\d(?:[.,]\d+)?", words)
    level = round(float(stated[0].replace(",", ".")) / 100, 10) if stated else 0.95
    values, warnings = _limits(tokens, statement, point)
    if not stated and "%" in tokens.kinds[point + 2 : statement.numbers[0]]:
        raise InputError('the interval\'s level could not be read. Write it as "95% CI", from 50% to 99.9%.')
    if not stated:
        warnings.append("The interval's level is not given; 95% is assumed.")
    if re.search(_CREDIBLE, words):
        warnings.append("A credible interval includes its authors' prior, which was taken to be flat.")
    own = " ".join(token.text for token in tokens.items[point : statement.end] if token.kind != "P")
    after = re.match(r"\W*\S+[ -]?(?:sided|tailed)\W*$", tokens.between(statement.end, statement.end + 3))
    sides = sides_named(f"{words} {own} {after[0] if after else ''}")
    if sides == 1 and meaning.is_ratio and len(values) == 2 and meaning.convert(values[0]) == 0:
        values[0] = -math.inf
    estimate = meaning.convert(tokens.signed(point))
    analysis_value(meaning.measure, estimate, "estimate")
    worded_after = re.match(r"%?w?\)w?d", tokens.kinds[statement.numbers[-1] + 1 :])
    if worded_after and estimate > 0 and not meaning.is_ratio:
        raise InputError(
            "the word after the interval may reverse its sign. Write a fall as a negative number."
        )
    finite = [value for value in values if math.isfinite(value)]
    if not finite:
        raise InputError("the interval has no finite limit. Give the counts in each arm.")
    if len(finite) == 1:
        if len(values) == 2 and sides != 1 and meaning.is_ratio:
            raise InputError("an infinite limit suggests an arm with no events. Give the counts in each arm.")
        if sides is None:
            sides = 1 if level > 0.95 or len(values) == 2 else 2
            warnings.append(
                f"The limit is assumed to be that of a {('one', 'two')[sides - 1]}-sided interval."
            )
        upper = values[0] == -math.inf or "upper" in own.lower()
        side = "upper" if upper == (meaning.divisor > 0) else "lower"
        limit = meaning.convert(finite[0])
        return estimate_from_limit(meaning.measure, estimate, limit, side, level, sides).warned(*warnings)
    if sides == 1:
        warnings.append(f"Two one-sided {level:.1%} limits were read as a {2 * level - 1:.1%} interval.")
        level = round(2 * level - 1, 10)
    low, high = map(meaning.convert, values if meaning.divisor > 0 else reversed(values))
    if meaning.origin and low <= 0:
        raise InputError("a reduction of 100% at the limit is a ratio of zero. Give the counts in each arm.")
    rounding = _rounding(tokens, [point, *statement.numbers], meaning)
    return estimate_from_interval(meaning.measure, estimate, low, high, level, rounding).warned(*warnings)


def _level_words(tokens: Tokens, statement: Statement) -> str:
    """The "95% CI" that belongs to the limits, before or just after them."""
    marker = tokens.kinds.rfind("L", statement.start, statement.numbers[0])
    if marker < 0 and (later := re.match(r"%?w?[),;(]*L", tokens.kinds[statement.numbers[-1] + 1 :])):
        marker = statement.numbers[-1] + later.end()
    words = tokens[marker].text if marker >= 0 else ""
    if re.search(r"\d\d", words):
        return words
    # A level is often given once: at the first interval, or where "CI" is spelt out.
    others = [token.text for token in tokens.items if token.kind == "L" and re.search(r"\d\d", token.text)]
    levels = {re.sub(r"[^\d]", "", other) for other in others}
    if len(levels) > 1:
        raise InputError('the text has several levels. Put one beside the limits, as in "95% CI".')
    return f"{others[0]} {words}" if others else words


def _limits(tokens: Tokens, statement: Statement, point: int) -> tuple[list[float], list[str]]:
    """The limits with their signs, and any doubt about them."""
    values = [tokens.signed(index) for index in statement.numbers]
    if len(values) == 1:
        return values, []
    (low, high), estimate = values, tokens.signed(point)
    if "d" in tokens.kinds[statement.numbers[0] : statement.end]:  # "3.1 lower to 1.5 lower"
        return sorted(values), []
    if estimate != tokens[point].value:  # "2.3 lower (1.5 to 3.1)"
        if min(values) < 0 < max(values):
            raise InputError("the signs of the limits are unclear. Write a fall as a negative number.")
        doubt = f"The words after {tokens[point].text} were read as a minus sign, for the limits too."
        return sorted(-abs(value) for value in values), [doubt]
    dash = tokens[statement.numbers[1] - 1]
    if dash.kind == "-" and low < 0 < high and re.match(r" [-−]\.?\d|.−", tokens.text[dash.start - 1 :]):
        if abs(low - high - 2 * estimate) < abs(low + high - 2 * estimate):
            high = -high
        doubt = f"The dash between the limits could be a minus sign; they were read as {low:g} to {high:g}."
        return [low, high], [doubt]
    return values, []


def _rounding(tokens: Tokens, indices: list[int], meaning: Meaning) -> list[float]:
    """How far rounding may have moved the estimate and each limit, once converted."""
    halves = [half_unit(tokens[index].digits) for index in indices]
    # Beside 0.75, a limit of "1" has lost its zeros, not its precision.
    halves = [
        half if "." in tokens[index].digits else min(halves)
        for index, half in zip(indices, halves, strict=True)
    ]
    moved = [
        abs(meaning.convert(tokens[index].value + half) - meaning.convert(tokens[index].value))
        for index, half in zip(indices, halves, strict=True)
    ]
    return moved if meaning.divisor > 0 else [moved[0], moved[2], moved[1]]
