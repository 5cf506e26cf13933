"""Part a text that holds several results into passages, each with one result and the words that are its own."""

import re
from dataclasses import dataclass
from itertools import pairwise

from counterprior.errors import InputError
from counterprior.inputs.pasted.meaning import OF_EVENTS, meaning_of
from counterprior.inputs.pasted.statements import Statement
from counterprior.inputs.pasted.tokens import Tokens, measure_named

# All that may stand between two measures of one comparison: "(RR 0.8, …; adjusted risk difference, …)".
_QUALIFIERS = (
    r"(?i)(?:\W|\b(?:and|an?|the|with|to|for|was|of|in|corresponding|equivalent"
    r"|(?:un|fully |multivariable-)?adjusted|crude"
    r"|absolute|estimated|mean|treatment|between|groups?|risk|non-?inferiority|superiority|percentage|points?)\b)*"
)
_COMPARING = r"(?i)\b(?:vs?|versus|compared|than)\b"
_OF_AN_ARM = r"(?i)^\W*(?:with|on|in|for|among)\b|\b(?:group|arm)\b|^\W*and\W*$"
_NEW_SUBJECT = r"(?i)\b(?:was|were|occurred|had)\b"
_OWN_MEASURE = r"(?i)\b(?:mean|median|(?:\w+ed|rose|risen|fell|grew|up|down|higher|lower|more|less) by)\b"
_LEADS_IN = r"(?i)(?:[(\[,;:]|\b(?:and|but|by))\W*$"
_SAME_SUBJECT = r"(?i)\b(?:and|but|whereas|while),? (?:that |it )?(?:was|against|for|in|among|with|at)\b"
# The surest first.
_PARTINGS = (r"\.", ";", "but|whereas|while", ", and", "and", ",")
_GOES_ON = r"(?i)(?:as )?compared|respectively|vs|versus|with|in favou?r|favou?ring"
_INHERITED = {"fall": "reduction", "rise": "increase", "efficacy": "efficacy"}


@dataclass(frozen=True)
class Passage:
    """`text` can be read alone. Passages with the same `clause` give one comparison by different measures."""

    text: str
    shown: str
    clause: int


def find_passages(tokens: Tokens, statements: list[Statement]) -> list[Passage]:
    """One for each result, in order. The intervals of single arms are no results."""
    results = _results(tokens, statements)
    clauses = [[0]] if results else []
    for place, ((before, _), (after, _)) in enumerate(pairwise(results), 1):
        if _same_comparison(tokens, before, after):
            clauses[-1].append(place)
        else:
            clauses.append([place])
    cuts = [_cut(tokens, results[one[-1]][0], results[other[0]][0]) for one, other in pairwise(clauses)]
    passages = []
    for clause, (places, (start, end)) in enumerate(
        zip(clauses, pairwise([0, *cuts, len(tokens.kinds)]), strict=False)
    ):
        members = [results[place] for place in places]
        inner = [_cut(tokens, one, other) for (one, _), (other, _) in pairwise(members)]
        first, last = (
            _qualified(tokens, start, members[0][0]),
            min(_closed(tokens, members[-1][0]), end),
        )
        for (statement, lent), (low, high) in zip(members, pairwise([first, *inner, last]), strict=True):
            point = _opening(statement)
            name = _lent_name(tokens, lent, tokens.between(start, end)) if lent else ""
            if not lent and _goes_on_absolute(tokens, results[: places[0]], statement):
                name = "absolute"
            ahead, behind = (
                (tokens.between(start, first), tokens.between(low, point)),
                (tokens.between(point, high), tokens.between(last, end)),
            )
            text = _joined(*ahead, name, *behind)
            passages.append(
                Passage(text + _levels(tokens, text, statement), _shortened(_joined(*ahead, *behind)), clause)
            )
    return passages


def _goes_on_absolute(
    tokens: Tokens, earlier: list[tuple[Statement, Statement | None]], statement: Statement
) -> bool:
    """Whether this is the second of "an 8% absolute increase (…) in one outcome and a 6% increase (…) in another"."""
    if not earlier or (before := earlier[-1][0]).measure is None or statement.measure is None:
        return False
    theirs, own = (measure_named(tokens[index])[0] for index in (before.measure, statement.measure))
    joined = re.search(r"(?i)\band(?: an?)?$", tokens.between(before.end, _opening(statement)))
    return theirs.startswith("absolute") and own in ("fall", "rise") and bool(joined)


def _same_comparison(tokens: Tokens, before: Statement, after: Statement) -> bool:
    """Whether the later statement is only another measure, or an adjusted one, of the same outcome."""
    if after.measure is None or before.measure is None:
        return False
    gap = range(before.end, max([after.measure, *after.estimates[:1]]))
    words = " ".join(tokens[index].text for index in gap if tokens.kinds[index] not in "PML")
    same = measure_named(tokens[before.measure]) == measure_named(tokens[after.measure])
    adjusted = (
        re.search(r"(?i)adjusted|crude", words) or tokens[before.measure].text != tokens[after.measure].text
    )
    return "." not in words and bool(re.fullmatch(_QUALIFIERS, words)) and bool(adjusted or not same)


def _results(tokens: Tokens, statements: list[Statement]) -> list[tuple[Statement, Statement | None]]:
    """Each result, and the earlier one that lends it a measure: "HR 0.8 (…) for death and 0.9 (…) for stroke"."""
    if all(each.measure is None for each in statements):
        return [(each, None) for each in statements]
    gaps = ["", *(tokens.between(one.end, _opening(other)) for one, other in pairwise(statements)), ""]
    found: list[tuple[Statement, Statement | None]] = []
    lender, of_arms = None, set[int]()
    for place, statement in enumerate(statements):
        if statement.measure is not None:
            found.append((lender := statement, None))
            continue
        if not found or not statement.estimates:
            continue
        paired = place + 1 < len(statements) and statements[place + 1].measure is None
        against = paired and re.search(_COMPARING, gaps[place + 1])
        if lender and not against and _runs_parallel(tokens, lender, statement, gaps[place]):
            found.append((statement, lender))
            continue
        lender = None
        if paired and (against or re.search(_OF_AN_ARM, gaps[place + 1])):
            of_arms |= {place, place + 1}
        if place not in of_arms:
            found.append((statement, None))
    return found


def _runs_parallel(tokens: Tokens, lender: Statement, statement: Statement, gap: str) -> bool:
    """Whether an estimate with no name plainly continues a list of the lender's kind. `gap` comes before it."""
    theirs, own = (_unit_of(tokens, each) for each in (lender, statement))
    continued = re.search(_SAME_SUBJECT, gap)
    if theirs != own or re.search(_OWN_MEASURE, gap) or (re.search(_NEW_SUBJECT, gap) and not continued):
        return False
    return bool(re.search(_LEADS_IN, gap) or not gap or (continued and not gap.endswith(" of")))


def _unit_of(tokens: Tokens, statement: Statement) -> str:
    """The kind of token after the estimate, if it is "%" or a word."""
    after = "".join(tokens.kinds[index + 1 : index + 2] for index in statement.estimates[:1])
    return after if after in ("%", "w") else ""


def _opening(statement: Statement) -> int:
    """The first token of a statement's measure or estimate."""
    named = [] if statement.measure is None else [statement.measure]
    return min([*named, *statement.estimates[:1], *statement.numbers])


def _qualified(tokens: Tokens, start: int, statement: Statement) -> int:
    """Where a statement starts, with words such as "adjusted"."""
    index = _opening(statement)
    while (
        index > start and tokens.kinds[index - 1] == "w" and re.fullmatch(_QUALIFIERS, tokens[index - 1].text)
    ):
        index -= 1
    return index


def _with_p_value(tokens: Tokens, statement: Statement) -> int:
    """Where a statement ends, with the P value that follows it."""
    found = re.match(r"\)?[,;]P(?:ww?(?=[;)]))?", tokens.kinds[statement.end :])
    return statement.end + (found.end() if found else 0)


def _closed(tokens: Tokens, statement: Statement) -> int:
    """The same, and with the end of any bracket that it opens."""
    end = _with_p_value(tokens, statement)
    own = tokens.kinds[_opening(statement) : end]
    return end + (own.count("(") > own.count(")") and tokens.kinds[end : end + 1] == ")")


def _cut(tokens: Tokens, before: Statement, after: Statement) -> int:
    """The first token that belongs to the later of two results."""
    kinds, start, end = tokens.kinds, _with_p_value(tokens, before), _opening(after)
    # A conjunction before a number is taken for a range's "to", and the last limit may take "and" for its unit.
    start = next(
        (index for index in range(before.numbers[-1], start) if tokens[index].text in ("and", "but")), start
    )
    start = min(start, end)
    # What is in the first one's brackets is its own.
    start = min(
        range(start, end + 1), key=lambda index: kinds.count("(", 0, index) - kinds.count(")", 0, index)
    )
    marks = {index: tokens[index].text.lower() for index in range(start, end)}
    marks |= {index: ", and" for index, mark in marks.items() if (mark, marks.get(index + 1)) == (",", "and")}
    partings = [
        index for pattern in _PARTINGS for index, mark in marks.items() if re.fullmatch(pattern, mark)
    ]
    if stops := [index for index in partings if marks[index] == "."]:
        return stops[0] + 1
    if start in partings and not re.match(_GOES_ON, tokens.between(start + 1, start + 3)):
        return start
    if after.measure is None and end - 1 in partings and marks[end - 1] != ";":
        return end - 1
    figure = (kinds[:end] + "N").index("N", start)  # the arms' figures come before their result
    return next((index for index in partings if index < figure), start)


def _lent_name(tokens: Tokens, lender: Statement, own: str) -> str:
    """Words for the lender's measure, which say what its sentence showed of the scale."""
    assert lender.measure is not None
    name = measure_named(tokens[lender.measure])[0]
    words = _INHERITED.get(name, tokens[lender.measure].text)
    if name not in ("fall", "rise", "difference") or not lender.estimates:
        return words
    try:
        measure = meaning_of(tokens, lender, lender.estimates[0], None).measure
    except InputError:
        return words
    if measure == "RD" and name != "difference":
        return f"absolute {words}"
    return f"mean {words}" if measure == "MD" and not re.search(OF_EVENTS, own) else words


def _levels(tokens: Tokens, text: str, statement: Statement) -> str:
    """A level is often given once, at the first interval."""
    levels = dict.fromkeys(
        each.text for each in tokens.items if each.kind == "L" and re.search(r"\d\d", each.text)
    )
    if statement.form not in ("interval", "limit") or any(each in text for each in levels):
        return ""
    return "".join(f"; {each}" for each in levels)


def _joined(*parts: str) -> str:
    """Pieces of a text as one, without the conjunctions and brackets that its parting left loose."""
    text = re.sub(r"(?<=[(\[])[ ;,]+|[;,] ?(?=;)| (?=[)\],;]|\.(?!\d))", "", " ".join(filter(None, parts)))
    text = re.sub(r"(?i)^(?:[,;] ?)?(?:(?:and|but|whereas|while) )?", "", text).strip(" ,;.")
    unclosed = text.count("(") - text.count(")")
    return text.removesuffix(")") if unclosed < 0 else text + ")" * unclosed


def _shortened(text: str) -> str:
    """Enough of a passage to know it by: its opening, which names the outcome, and its end."""
    return text if len(text) <= 150 else f"{text[:60].rpartition(' ')[0]} … {text[-85:].partition(' ')[2]}"
