"""What a header says of its column: a cost or an effect, of which strategy, and whether it is an increment."""

import re
from dataclasses import dataclass, replace

from counterprior.inputs.controls import plain_control

COST = "cost"
# The measures of effect, the one to prefer first. A single letter counts only where no header has a word.
QALYS, DALYS, LIFE_YEARS, EFFECT = "QALYs", "DALYs", "life years", "effect"
MEASURES = (QALYS, DALYS, EFFECT, LIFE_YEARS)


def _words(pattern: str) -> re.Pattern[str]:
    """Whole words in any case, which underscores, digits and a change to a capital also end."""
    start, end = (
        r"(?:(?<![^\W\d_Δ])|(?<=[a-z])(?=[A-Z]))",
        r"(?:(?![^\W\d_])|(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z]))",
    )
    return re.compile(rf"{start}(?i:{pattern.replace(' ', '[ _.-]?')}){end}")


_ROLES = {
    COST: _words("(?:tot(?:al)?)?costs?"),
    QALYS: _words("(?:tot(?:al)?)?qal[ye]s?|quality adjusted life years?"),
    DALYS: _words("dalys?"),
    LIFE_YEARS: _words("life years?|life expectancy|lyg?s?"),
    EFFECT: _words("effectiveness|effects?|eff"),
}
_TOTAL_COST = re.compile(_words("tc").pattern + r"(?=[\W_]*[^\W_])")
_GLUED_TOTAL = _words("tot(?:al)?(?:cost|qaly)s?")
_LETTERS = {COST: re.compile(f"{_words('c').pattern}|{_TOTAL_COST.pattern}"), EFFECT: _words("[eq]")}
_RATIO = _words("cost effective|cost per (?:qaly|daly|life year|ly)|net (?:monetary |health )?benefits?")
_SUMMARY = _words("i?n[mh]?bs?|icers?|icur|ceac|evpi|wtp")
_THOUSANDS = re.compile(r"(?i)(?<![\d,.])000s?\b|thousands|millions|[£$€] ?[km]\b")
_BASIS = re.compile(
    r"(?i)(?:(?<![a-z])(?:per|(?:(?:per|for|in) (?:a |the )?)?(?:cohort|population) of)|/(?= ?10+(?:,?000|k)))[ _]?"
    r"(?:(?P<digits>\d{1,3}(?:[, ]\d{3})+|\d{3,}|\d+(?= ?(?:[km]|thousand|million)\b))[ _]?)?"
    r"(?P<word>(?:thousand|million|(?<=\d)[km])(?![a-z]))?(?(digits)|(?(word)|(?!)))"
    r"(?!\d|[ _]?(?:[mµk]?[gl]|iu|units|days|doses|tablets)\b)"
    r"(?:[ _]?(?:patients|people|persons|population|women|men|children|births))?"
)
_GROUP = _words("cohort|population")
_LOSS = re.compile(r"(?i)^(?:lost|loss(?:es)?)(?![a-z])|(?<![a-z])(?:lost|loss(?:es)?)$")
# "Extra", "total" and "mean" may also begin a name, as in "Total knee replacement".
_ALONE = r"(?![ -](?!cost|qal|daly|eff|l[iy]|disc|undisc|incr|total|mean|per )[a-z])"
_INCREMENT = re.compile(
    _words("incremental|increments?|incr?|delta|diff(?:erence)?").pattern
    + "|[Δ∆]|^[di](?=Cost|QALY|Eff|LY)|"
    + _words("extra|additional").pattern
    + "(?=[ _.-]?(?i:cost|qal|daly|eff|life|ly))"
)
_SAVED = _words("averted|avoided|saved|savings?|prevented")
_HARM = _words("lost|loss(?:es)?|decrements?|deaths?|cases|events|infections|dalys?")
_TOTAL = re.compile(_words("totals?|tot|lifetime").pattern + _ALONE)
_UNDISCOUNTED = _words("un disc(?:ounted)?")
_FILLER = re.compile(
    _words("discounted|disc|gained|per (?:patient|person)|gbp|usd|eur").pattern
    + f"|[£$€]|{_words('mean|expected').pattern}{_ALONE}"
)
_VERSUS = _words(r"vs?\.?|versus|minus")
_MINUS = re.compile(r" [-–—] |−")
_EDGES = re.compile(
    r"^(?:[\s_.:,;/|\-–]|\(\W*\)|\[\W*\]|(?:of|for|with|under) )+|(?:[\s_.:,;/|\-–]|\(\W*\)|\[\W*\])+$"
)


@dataclass(frozen=True)
class Reading:
    """`pattern` is the header with the strategy left out, and `against` the comparator that an increment names."""

    header: str
    role: str
    strategy: str
    pattern: str
    increment: bool
    against: str | None
    total: bool
    undiscounted: bool
    lettered: bool


def read_header(header: str) -> Reading | None:
    """None for a header that names no cost or effect.

    >>> found = read_header("Total discounted QALYs (Usual care)")
    >>> found.role, found.strategy, found.increment
    ('QALYs', 'Usual care', False)
    """
    if is_summary(header):
        return None
    roles = [(role, found) for role, pattern in _ROLES.items() if (found := pattern.search(header))]
    lettered = not roles
    bare = _FILLER.sub("", _TOTAL.sub("", _INCREMENT.sub("", header)))
    if lettered:
        roles = [
            (role, found) for role, each in _LETTERS.items() if (found := each.match(_EDGES.sub("", bare)))
        ]
    if not roles:
        return None
    role, found = min(roles, key=lambda pair: (pair[0] == EFFECT, pair[1].start()))
    # Each is found in the whole header, since a word's neighbours say whether it is part of a name.
    qualifiers = _UNDISCOUNTED, _INCREMENT, _TOTAL, _FILLER, _SAVED, _THOUSANDS, _BASIS
    spans = [found.span(), *(each.span() for words in qualifiers for each in words.finditer(found.string))]
    rest = "".join(" " if any(a <= at < b for a, b in spans) else c for at, c in enumerate(found.string))
    strategy, *against = map(_name, _VERSUS.split(_name(rest), maxsplit=1))
    if not against and _INCREMENT.search(header):
        strategy, *against = _subtraction(_name(rest))
    increment = bool(_INCREMENT.search(header) or _SAVED.search(header) or (against and against[0]))
    strategy = strategy if against and against[0] else _name(rest)
    pattern = re.sub(r"[\W_]+", "", header.replace(strategy, "0") if strategy else header).casefold()
    return Reading(
        header,
        role,
        strategy,
        pattern,
        increment,
        against[0] if against and against[0] else None,
        says_total(header),
        bool(_UNDISCOUNTED.search(header)),
        lettered,
    )


def is_summary(header: str) -> bool:
    """Whether a column is worked out from costs and effects, as a net benefit or an ICER is."""
    named = any(each.search(header) for each in _ROLES.values())
    return bool(
        _RATIO.search(header) or (_SUMMARY.search(header) and (not named or "ICER" in header.upper()))
    )


def says_total(header: str) -> bool:
    return bool(_TOTAL.search(header) or _GLUED_TOTAL.search(header) or _TOTAL_COST.match(header))


def in_thousands(header: str) -> bool:
    return bool(_THOUSANDS.search(_BASIS.sub("", header)))


def people_in(header: str) -> int | None:
    """How many people a column is for: one unless it says otherwise, and None for a cohort of unknown size.

    >>> [people_in(each) for each in ("Cost", "DALYs per 1,000", "QALYs per 100k", "Cohort cost")]
    [1, 1000, 100000, None]
    """
    if found := _BASIS.search(header):
        scale = {"k": 10**3, "t": 10**3, "m": 10**6}.get((found["word"] or "")[:1].lower(), 1)
        return int(re.sub(r"\D", "", found["digits"] or "1")) * scale or None
    return None if _GROUP.search(header) and not re.search(r"(?i)per[ _]?(?:patient|person)", header) else 1


def as_loss(reading: Reading) -> Reading:
    """With "loss" in "QALY loss Drug" as part of the measure, and not of the strategy's name."""
    if reading.role == COST:
        return reading
    return replace(reading, strategy=_name(_LOSS.sub("", reading.strategy, count=1)))


def counts_harm(header: str) -> bool:
    """Whether an effect's header says that less of it is better."""
    return bool(_HARM.search(header) and not _SAVED.search(header))


def counts_savings(header: str) -> bool:
    return bool(_SAVED.search(header))


def role_of_title(title: str) -> str | None:
    """The role of every column in a file or a sheet with a name such as "costs" or "psa_effects"."""
    found = read_header(title.replace("psa", "").replace("PSA", ""))
    return found.role if found and found.strategy.casefold() in ("", "df", "m", "mat", "matrix") else None


def _subtraction(text: str) -> list[str]:
    """The two sides of "A - B". A bare hyphen may be part of a name, unless one side is plainly a control."""
    if len(sides := _MINUS.split(text)) != 2:
        sides = text.split("-")
        if len(sides) != 2 or plain_control([text, "?"]) == 0 or plain_control(sides) is None:
            return [text]
    return [_name(each) for each in sides]


def _name(text: str) -> str:
    name = _EDGES.sub("", " ".join(text.split()))
    wrapped = re.fullmatch(r"\((.*)\)|\[(.*)\]", name)
    return _EDGES.sub("", wrapped[1] or wrapped[2] or "") if wrapped and ")" not in name[:-1] else name
