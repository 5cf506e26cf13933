"""Find each statement of an effect in the tokens: its measure, its estimate and its uncertainty."""

import re
from dataclasses import dataclass, replace

from counterprior.inputs.measures import RATIOS
from counterprior.inputs.pasted.tokens import LOOSE, Tokens, measure_named

_UNIT = r"%?[w/]{0,3}[du]?w?"
_LIMITS = rf"(?P<lower>N){_UNIT}[-t,;]?(?P<upper>N)(?!/N|oN){_UNIT}"
_UNCERTAINTY = re.compile(
    "|".join(
        [
            rf"(?P<spread>R[,(]*(?:N{_UNIT}[-t,])?N)",
            r"(?P<one_sided>B[ow(]{0,4}L[)ow,M]{0,7}N|L[,(]*B[ow,]{0,2}N|B[ow,]{0,2}N)",
            rf"(?P<marked>L[,()owM]{{0,7}}(?:N(?=[(,]N{_UNIT}[-t,]N)[(,])?{_LIMITS.replace('?P<', '?P<l_')})",
            r"(?P<error>S[,(ow]{0,2}N)",
            # With no "CI": in brackets, after a comma, or as the cells of a row.
            rf"(?P<bare>(?:(?<=[N%wdu)M])(?:\(w?(?=N{_UNIT}[-t,;]N{_UNIT}[),;])|[,;](?=N{_UNIT}[-t]))"
            rf"|(?:(?<=^MN)|(?<=^M,N)),?(?=N[-t,]?N$)){_LIMITS})",
        ]
    )
)


@dataclass(frozen=True)
class Statement:
    """Positions of tokens. `estimates` are the numbers that could be the estimate, nearest first."""

    form: str  # "interval", "limit", "error" or "p_value"
    measure: int | None
    estimates: list[int]
    numbers: list[int]  # both limits, one limit, the standard error or the P value
    start: int
    end: int


def find_statements(tokens: Tokens) -> list[Statement]:
    """Every effect stated with an interval, a limit or a standard error; failing those, with a P value."""
    found: list[Statement] = []
    start = 0
    for match in _UNCERTAINTY.finditer(tokens.kinds):
        if statement := _statement(tokens, match, start):
            found.append(statement)
        if statement or match["spread"]:
            start = match.end()
    if found:
        return found
    for match in re.finditer("P", tokens.kinds):
        measure, estimates = _subject(tokens, start, match.start())
        if measure is not None and estimates:
            found.append(Statement("p_value", measure, estimates, [match.start()], start, match.end()))
            start = match.end()
    return found


def _statement(tokens: Tokens, match: re.Match[str], start: int) -> Statement | None:
    kinds = tokens.kinds
    if match["spread"]:
        return None
    start = max(start, kinds.rfind(".", 0, match.start()) + 1)
    measure, estimates = _subject(tokens, start, match.start())
    if match["marked"]:
        form, numbers = "interval", [match.start("l_lower"), match.start("l_upper")]
        if "prediction" in tokens[match.start()].text.lower() or tokens[match.start()].text.endswith("PI"):
            return None
        if (inner := kinds.find("N", match.start(), numbers[0])) >= 0:  # "HR (95% CI): 0.87 (0.75-1.01)"
            estimates = [inner]
    elif match["bare"]:
        form, numbers = "interval", [match.start("lower"), match.start("upper")]
        beside = re.search(rf"(N){_UNIT}M?$", kinds[: match.start()])
        if not beside or beside.start() < start:
            return None
        named = [index for index in estimates[-1:] if measure is not None and tokens.follows(measure, index)]
        estimates = list(dict.fromkeys([beside.start(), *named]))
    else:
        form, numbers = "error" if match["error"] else "limit", [match.end() - 1]
    return Statement(form, measure, estimates, numbers, start, match.end())


def _subject(tokens: Tokens, start: int, end: int) -> tuple[int | None, list[int]]:
    """The measure named between two positions, and the numbers there that could be its estimate."""
    kinds = tokens.kinds
    numbers = [
        index
        for index in range(end - 1, start - 1, -1)
        if kinds[index] == "N" and not re.match(r"N/N|NoN|[/<]N|NwoN", kinds[index : index + 4])
        if not re.search(r"(?:N/|Nw?o|<)$", kinds[:index])
    ]
    measure = _measure(tokens, start, end, numbers)
    if measure is None:
        return None, numbers
    return measure, [index for index in numbers if index > measure] or numbers[:1]


def _measure(tokens: Tokens, start: int, end: int, numbers: list[int]) -> int | None:
    named = [index for index in range(start, end) if tokens.kinds[index] == "M"]
    named = [index for index in named if not _in_passing(tokens, index, end)]
    if not named:
        return None
    # Of names with no number between them the first that is exact wins: "rate ratio [RR]",
    # "hazard ratio for the difference". After the estimate, a loose word is only commentary.
    exact = [index for index in named if measure_named(tokens[index])[0] not in LOOSE]
    last = named[-1]
    if exact and (not numbers or not any(exact[-1] < index < last for index in numbers) or last > numbers[0]):
        last = exact[-1]
        if last - 2 in exact and tokens.kinds[last - 1] in "(," and len(tokens[last].text) <= 5:
            return last - 2
    return last


def _in_passing(tokens: Tokens, index: int, end: int) -> bool:
    """Whether a loose word is part of the prose: "no difference in deaths (0.87, 95% CI ...)"."""
    if measure_named(tokens[index])[0] not in LOOSE:
        return False
    if re.search(r"(?i)\b(?:per|each|every) [^,;:(]*$", tokens.between(index - 6, index)) and re.fullmatch(
        r"(?i)increase|decrease|reduction", tokens[index].text
    ):  # a step in a covariate, if it has a ratio: "odds ratio per 10 mm Hg increase"
        earlier = [each for each in tokens.items[max(index - 9, 0) : index] if each.kind == "M"]
        if earlier and measure_named(earlier[-1])[0] in RATIOS:
            return True
    following = tokens.kinds[index + 1 : end]
    if tokens[index].text.endswith("ed"):  # "reduced by 20%", but not "reduced ejection fraction"
        return not re.search(r"\bby [^a-z]*\d", tokens.between(index, end))
    if re.match(r"[,(o]*N", following):
        return False
    denied = re.search(r"(?i)\b(?:no|not|any)\b", tokens.between(index - 3, index))
    return bool(denied or re.match(r"[^N]*\(N", following))


def effects_among(statements: list[Statement]) -> list[Statement]:
    """The statements without the arms' own summaries, which come first and name no measure."""
    while len(statements) > 1 and statements[0].measure is None and statements[-1].measure is not None:
        statements = statements[1:]
    merged: list[Statement] = []
    for each in statements:
        first = merged[-1] if merged and each.measure is None and not each.estimates else None
        if first and {first.form, each.form} == {"interval", "error"}:  # one estimate, with both
            interval = each if each.form == "interval" else first
            merged[-1] = replace(first, form="interval", numbers=interval.numbers, end=interval.end)
        else:
            merged.append(each)
    return merged
