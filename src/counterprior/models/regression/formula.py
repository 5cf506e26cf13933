"""Model formulas in R's notation, such as `y ~ arm * sex + log(age) + (1 | site)`. Nothing in one is run as code."""

import re
from dataclasses import dataclass, field
from itertools import combinations

from counterprior import limits
from counterprior.errors import InputError, suggestion
from counterprior.formulas import ARITHMETIC, Formula

_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_QUOTED = r"`[^`]*`|'[^']*'|\"[^\"]*\""
_FACTORS = ("factor", "as.factor", "C", "ordered")
_DEEPEST = 20
_MOST_IN_A_TERM = 4


@dataclass(frozen=True)
class Variable:
    """A column, or arithmetic on columns. `factor` says that its numbers are labels."""

    name: str
    expression: Formula | None = field(default=None, compare=False)
    factor: bool = field(default=False, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.names if self.expression else (self.name,)


Term = tuple[Variable, ...]


@dataclass(frozen=True)
class Grouping:
    """`(1 | by)`, or `(1 + slope | by)`."""

    by: Variable
    slope: Variable | None = None


@dataclass(frozen=True)
class Predictor:
    """A formula's right side. The main effects come first, and every interaction has its lower terms."""

    terms: tuple[Term, ...] = ()
    offsets: tuple[Variable, ...] = ()
    grouping: Grouping | None = None

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Those of the terms."""
        return tuple(term[0] for term in self.terms if len(term) == 1)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that it reads."""
        grouped = (self.grouping.by, self.grouping.slope) if self.grouping else ()
        variables = filter(None, (*self.variables, *self.offsets, *grouped))
        return tuple(dict.fromkeys(name for variable in variables for name in variable.columns))


@dataclass(frozen=True)
class ModelFormula:
    """With `trials`, each row's outcome is its number of events among so many patients."""

    outcome: Variable
    predictor: Predictor
    trials: Variable | None = None


def parse_formula(text: str) -> ModelFormula:
    """Read a whole formula.

    >>> model = parse_formula("y ~ arm * sex + log(age) + (1 | site)")
    >>> [":".join(variable.name for variable in term) for term in model.predictor.terms]
    ['arm', 'sex', 'log(age)', 'arm:sex']
    """
    sides = _split(_tidied(text), "~")
    if len(sides) != 2 or not all(sides):
        raise InputError('write the outcome, "~" and its predictors, as in "pain ~ arm + age".')
    left, predictor = sides[0], parse_predictor(sides[1])
    if match := re.fullmatch(r"cbind\s*\((.*)\)", left):
        if len(counts := _split(match[1], ",")) != 2:
            raise InputError("cbind() takes the events and the rest, as in cbind(events, n - events).")
        return ModelFormula(_value(counts[0]), predictor, _value(f"({counts[0]}) + ({counts[1]})"))
    if match := re.fullmatch(r"(.*?)\s*\|\s*trials\s*\((.*)\)", left):
        return ModelFormula(_value(match[1]), predictor, _value(match[2]))
    outcome = parse_variable(left)
    if outcome in predictor.variables:
        raise InputError(f'"{outcome.name}" is both the outcome and a predictor.')
    return ModelFormula(outcome, predictor)


def parse_predictor(text: str) -> Predictor:
    """Read a formula's right side alone."""
    plain, offsets, groupings = [], [], []
    for part in _split(_tidied(text), "+"):
        name, inside = _call(part) or (None, "")
        if name == "offset":
            offsets.append(_value(inside))
        elif name == "" and len(_split(inside, "|")) > 1:
            groupings.append(_grouping(inside))
        else:
            plain.append(part)
    if len(groupings) > 1:
        raise InputError(
            "there may be one grouping, such as (1 | site) or (1 + time | patient). Give any other as a factor."
        )
    terms = sorted(_sum("+".join(plain)) if plain else [], key=len)
    present = set(map(frozenset, terms))
    for term in terms:
        for lower in combinations(term, len(term) - 1):
            if lower and frozenset(lower) not in present:
                raise InputError(
                    f"the interaction {_written(term)} needs the term {_written(lower)} as well. Write "
                    f'"{_written(term, " * ")}"; or for the plain product of numbers, I({_written(term, " * ")}).'
                )
    return Predictor(tuple(terms), tuple(offsets), groupings[0] if groupings else None)


def parse_variable(text: str) -> Variable:
    """Read one column, or arithmetic on columns, such as "age >= 65"."""
    text = _tidied(text)
    return _variable(text) if _call(text) else _value(text)


def as_term(header: str) -> str:
    """A header as a formula takes it. Backticks are the last resort, since a shell may run what they hold.

    >>> as_term("Screening No."), as_term("90-day score")
    ('Screening_No.', '`90-day score`')
    """
    plain = re.sub(r"[^\w.%]+", "_", header)
    return plain if re.fullmatch(_NAME, plain) else f"`{header}`"


def _tidied(text: str) -> str:
    limits.require_within(len(text), limits.FORMULA_CHARACTERS, "characters in a formula")
    return " ".join(text.translate(str.maketrans("∼˜−–×", "~~--*")).split())


def _split(text: str, symbol: str) -> list[str]:
    """The parts between those `symbol`s that stand outside all brackets and quotes."""
    depth, cuts = 0, [-1]
    for token in re.finditer(rf"{_QUOTED}|[()]|{re.escape(symbol)}", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        limits.require_within(depth, _DEEPEST, "levels of brackets in a formula")
        if depth < 0:
            break
        if token[0] == symbol and not depth:
            cuts.append(token.start())
    if depth:
        raise InputError(f'the brackets of "{text}" do not match.')
    return [text[start + 1 : stop].strip() for start, stop in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def _call(text: str) -> tuple[str, str] | None:
    """The function's name and its arguments, if the text is one call. Plain brackets have an empty name."""
    match = re.fullmatch(r"([\w.]*)\s*\((.*)\)", text)
    depth = 0
    for token in re.findall(rf"{_QUOTED}|[()]", match[2]) if match else ():
        if (depth := depth + {"(": 1, ")": -1}.get(token, 0)) < 0:
            return None
    return (match[1], match[2].strip()) if match else None


def _sum(text: str) -> list[Term]:
    terms: list[Term] = []
    for part in _split(text, "+"):
        added, *removed = _split(part, "-")
        if added == "0" or "1" in removed:
            raise InputError("the model always has an intercept. Remove the 0 or the - 1.")
        dropped = {frozenset(term) for each in removed for term in _product(each)}
        terms = [term for term in (*terms, *_product(added)) if frozenset(term) not in dropped]
    return _distinct(terms)


def _product(text: str) -> list[Term]:
    terms: list[Term] = []
    for part in _split(text, "*"):
        other, *others = map(_power, _split(part, ":"))
        for each in others:
            other = _crossed(other, each)
        terms = _distinct([*terms, *other, *_crossed(terms, other)])
    return terms


def _power(text: str) -> list[Term]:
    base, *exponent = _split(text, "^")
    name, inside = _call(base) or (None, "")
    if exponent and (name != "" or exponent not in (["2"], ["3"])):
        raise InputError(f'write a power as I({text}), and all pairs of terms as "(a + b + c)^2".')
    if name != "":
        return [] if base == "1" else [(_variable(base),)]
    terms = single = _sum(inside)
    for _ in range(int(exponent[0]) - 1 if exponent else 0):
        terms = _distinct([*terms, *_crossed(terms, single)])
    return terms


def _crossed(first: list[Term], second: list[Term]) -> list[Term]:
    limits.require_within(len(first) * len(second), limits.PREDICTORS, "terms in a formula")
    terms = [tuple(dict.fromkeys(one + other)) for one in first for other in second]
    limits.require_within(max(map(len, terms), default=0), _MOST_IN_A_TERM, "variables in one interaction")
    return terms


def _distinct(terms: list[Term]) -> list[Term]:
    found: dict[frozenset[Variable], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    return list(found.values())


def _variable(text: str) -> Variable:
    if re.fullmatch(_NAME, text):
        return _value(text)
    if not (call := _call(text)):
        advice = (
            "Name each column in place of the dot."
            if text == "."
            else (
                "Join terms with +, put a name with spaces or symbols in `backticks`, and arithmetic inside I(…)."
            )
        )
        raise InputError(f'cannot read the term "{text}". {advice}')
    name, inside = call
    if name in _FACTORS:
        if len(_split(inside, ",")) > 1:
            raise InputError(f"{name}() takes one column here. For the base level or the order, give levels.")
        variable = _value(inside)
        return Variable(variable.name, variable.expression, factor=True)
    if name not in ("", "I", *ARITHMETIC):
        known = ["I", "factor", "offset", *ARITHMETIC]
        raise InputError(f'there is no "{name}()" in a model\'s formula. {suggestion(name, known)}')
    return _value(inside if name in ("", "I") else text)


def _value(text: str) -> Variable:
    if re.fullmatch(_NAME, text):
        return Variable(text.strip("`"))
    expression = Formula(text)
    if not expression.names:
        raise InputError(f'"{text}" names no column.')
    return Variable(text.replace("`", ""), expression)


def _grouping(text: str) -> Grouping:
    varying, *by = _split(text, "|")
    slopes = _sum(varying)
    if (
        len(by) > 1
        or not re.fullmatch(_NAME, by[0])
        or len(slopes) > 1
        or any(len(each) > 1 for each in slopes)
    ):
        raise InputError(
            f"cannot fit ({text}). Write (1 | group) or (1 + x | group), with one column for each, and no "
            "spaces in its name."
        )
    return Grouping(_value(by[0]), slopes[0][0] if slopes else None)


def _written(term: Term, joiner: str = ":") -> str:
    return joiner.join(variable.name for variable in term)
