"""Intervals that are no comparison of the arms: one arm's own figure or change, or a cell of a flattened table."""

import re
from itertools import pairwise

from counterprior.inputs.pasted.statements import Statement
from counterprior.inputs.pasted.tokens import Tokens, measure_named

_AGAINST_A_FIGURE = (
    r"(?i)\b(?:vs?\.?|versus|compared (?:with|to)) "
    r"(?:by |(?:an?|the) (?:mean )?(?:reduction|decrease|increase) of )?[-−+]?[\d.]+$"
)
_OVER_TIME = (
    r"(?i)\bwithin[ -](?:the )?(?:\S+[ -])?(?:group|arm)\b|\b(?:from|to|with) (?:the |their )?baseline\b"
    r"|\b(?:mean|median|average) (?:\S+ )?(?:change|decrease|increase|reduction)"
    r"|(?<!was )(?<!were )\b(?:[di][en]creased|declined|dropped|improved|fell|rose) (?:\w+ly )?(?:by|from)\b"
)
_BETWEEN_ARMS = (
    r"(?i)\b(?:vs?|versus|compared (?:with|to)|relative to)\b(?! (?:the |their )?baseline)"
    r"|\b(?:than|between|differ\w+|effects?|comparisons?|comparing|favou?r\w*|superior|placebo-\w+ed"
    r"|more|less|greater|net)\b|[Δβ]"
)


def is_loosely_named(tokens: Tokens, statement: Statement) -> bool:
    """Whether an estimate has no name, or one such as "decrease" that suits one arm as well as two."""
    return statement.measure is None or measure_named(tokens[statement.measure])[0] in ("fall", "rise")


def without_arms_own(tokens: Tokens, statements: list[Statement]) -> list[Statement]:
    """The statements but those that are set against each other: "fell by 1.1 (…) vs 0.3 (…)"."""
    own: list[Statement] = []
    for one, other in pairwise(statements):
        if other.estimates and is_loosely_named(tokens, one) and is_loosely_named(tokens, other):
            point = other.estimates[0]
            gap = f"{tokens.between(one.numbers[-1] + 1, point)} {tokens[point].text}"
            if re.search(_AGAINST_A_FIGURE, gap):
                own += [one, other]
    return [each for each in statements if each not in own]


def tells_of_one_arm(text: str) -> bool:
    """Whether a text speaks of a change over time, and nowhere of a comparison of arms."""
    return bool(re.search(_OVER_TIME, text)) and not re.search(_BETWEEN_ARMS, text)


def is_flattened_table(tokens: Tokens, statements: list[Statement]) -> bool:
    """Whether numbers follow one another with nothing between, and no estimate has its measure just before it."""
    limits = {each.numbers[0] for each in statements if re.match("NN", tokens.kinds[each.numbers[0] :])}
    joins = {found.start() for found in re.finditer(r"N(?=%?\)?N)", tokens.kinds)} - limits
    return len(joins) > 1 and not any(
        tokens.follows(each.measure, index)
        for each in statements
        if each.measure is not None
        for index in each.estimates
    )
