"""What a sentence says of its two arms beside the effect: a figure for each, and their names."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from counterprior.errors import InputError
from counterprior.inputs.estimates import half_unit
from counterprior.inputs.pasted.counts import find_fractions, fraction
from counterprior.inputs.pasted.medians import MEDIAN, find_medians
from counterprior.inputs.pasted.names import Names, names_beside, names_compared
from counterprior.inputs.pasted.statements import Statement
from counterprior.inputs.pasted.tokens import Tokens, measure_named

Span = tuple[int, int]

# An arm's own interval, spread or size, and changes such as "13% lower".
_ASIDES = r"[LRS][,(]*N%?(?:[-t,]N%?)?|\(N%?w?[-t,]N%?w?\)|(?<=N)\(N\)|(?<=Nw)\(N\)|N%?-N%?|<N%?|N%w?[Mdu]"
_PARTED = r"(?i)\b(?:vs?|versus|and|compared|than|against|while|whereas)\b|[;,]"


@dataclass(frozen=True)
class Arms:
    """In the order of the text. `figures` are proportions if `shares`; rounding may have moved them by `slack`."""

    names: Names
    figures: tuple[float, float] | None = None
    shares: bool = False
    slack: float = 0
    words: str = ""  # the sentence, without the effects that it states

    def contrast(self, measure: str, *, complement: bool = False) -> float | None:
        """The first figure against the second on the analysis scale, if they bear on this measure."""
        if self.figures is None:
            return None
        first, second = (1 - figure if complement else figure for figure in self.figures)
        if measure in ("RD", "MD"):
            scale = 100 if self.shares and measure == "MD" else 1
            return (first - second) * scale if self.shares or measure == "MD" else None
        if measure == "SMD" or min(first, second) <= 0:
            return None
        if not self.shares:
            if measure != "OR" and re.search(r"(?i)\bper \d|annuali[sz]ed|per (?:\w+-)?year", self.words):
                return math.log(first / second)
            timed = measure in ("HR", "IRR") and re.search(MEDIAN, self.words)
            return math.log(second) - math.log(first) if timed else None
        if measure not in ("OR", "HR"):
            return math.log(first / second)
        if max(first, second) >= 1:
            return None
        if measure == "OR":
            return math.log(first / (1 - first) * (1 - second) / second)
        return math.log(math.log1p(-first) / math.log1p(-second))


def find_arms(tokens: Tokens, effects: list[Statement], start: int = 0, end: int | None = None) -> Arms:
    """The arms between two positions. The numbers of `effects` are not theirs."""
    end = len(tokens.kinds) if end is None else end
    kinds = list(" " * start + tokens.kinds[start:end])
    for effect in effects:
        opening = min([*effect.estimates[-1:], *effect.numbers]) if effect.measure is not None else None
        for index in range(opening or min([*effect.estimates[:1], *effect.numbers]), min(effect.end, end)):
            kinds[index] = "E" if kinds[index] in "N%LBS-t" else kinds[index]
    masked = "".join(kinds)
    words = _prose(tokens, masked, start, end)
    fractions = [match for match in find_fractions(tokens) if start <= match.start() < end]
    if len(fractions) == 2:
        with suppress(InputError):
            (a, m), (b, n) = (fraction(tokens, match) for match in fractions)
            spans = [(match.start(), match.end("n")) for match in fractions]
            names = _names(tokens, masked, spans, start, end)
            return Arms(names, (a / m, b / n), True, 0, words)
    plain = re.sub(_ASIDES, lambda match: " " * len(match[0]), masked)
    hazards = [each.measure for each in effects if each.measure is not None and start <= each.measure < end]
    hazards = [index for index in hazards if measure_named(tokens[index])[0] == "HR"]
    if hazards and not fractions and (medians := find_medians(tokens, plain, hazards[0])):
        (one, time, rounding), (other, other_time, other_rounding) = medians
        names = _names(tokens, masked, [(one, one + 1), (other, other + 1)], start, end)
        return Arms(names, (time, other_time), False, rounding + other_rounding, words)
    shares = "N%" in plain
    spans = [match.span() for match in re.finditer("N%" if shares else "N", plain)]
    if len(spans) > 2:  # the arms' are the only two that are set against each other
        link = rf"(?i)\b(?:vs?|versus|compared{'|and' if shares else ''})\b"
        pairs = [(a, b) for a, b in pairwise(spans) if re.search(link, tokens.between(a[1], b[0]))]
        spans = list(pairs[0]) if len(pairs) == 1 else []
    if len(spans) != 2 or fractions or not re.search(_PARTED, tokens.between(spans[0][1], spans[1][0])):
        return Arms(names_compared(words), words=words)
    first, second = (tokens[index] for index, _ in spans)
    if not math.isfinite(first.value + second.value):
        return Arms(names_compared(words), words=words)
    scale = 100 if shares else 1
    slack = (half_unit(first.digits) + half_unit(second.digits)) / scale
    names = _names(tokens, masked, spans, start, end)
    return Arms(names, (first.value / scale, second.value / scale), shares, slack, words)


def _names(tokens: Tokens, kinds: str, spans: list[Span], start: int, end: int) -> Names:
    (first, first_end), (second, second_end) = spans
    start = max(start, kinds.rfind(".", 0, first) + 1)
    stop = re.search(r"[.;MEP]", kinds[second_end:])
    parts = (start, first), (first_end, second), (second_end, second_end + stop.start() if stop else end)
    names = names_beside(*(_prose(tokens, kinds, *part) for part in parts))
    if names.first or names.second:
        return names
    later = names_compared(_prose(tokens, kinds, second_end, end))
    return later if later.versus else names


def _prose(tokens: Tokens, kinds: str, start: int, end: int) -> str:
    """The text between two positions, with a stop for each measure and no numbers but those of doses."""
    pieces = []
    for index in range(start, end):
        following = tokens.items[index + 1].start if index + 1 < len(tokens.items) else len(tokens.text)
        text = tokens.text[tokens[index].start : following]
        dose = re.match(r"(?i)(?:mg|mcg|μg|iu|gy)\b(?!/dl)", tokens.text[following:])
        if kinds[index] in "EP%LRSB-" or (kinds[index] == "N" and not dose):
            text = " "
        elif kinds[index] == "M" and not re.match(r"(?i)reduc|lowered|[di][en]crease", text):
            text = ": "
        elif (
            kinds[index] == "t"
            and "N" in kinds[index - 1 : index]
            and "L" in kinds[max(index - 3, 0) : index]
        ):
            text = " "
        pieces.append(text)
    text = re.sub(r"(?i)\b[nk] ?= ?\d[\d,]*", "", "".join(pieces))
    text = re.sub(r"[(\[{](?:[\W_]|to\b)*[)\]}]|^\W*[)\]}]", " ", text)
    return " ".join(text.split()) + " "
