"""Where several columns could be a strategy's cost or effect: the one that is plainly meant, or else a question."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous
from counterprior.inputs.number_sheet import Column
from counterprior.inputs.tabular.cells import label_key
from counterprior.kinds.psa.headers import COST, EFFECT, Reading, is_summary, read_header, says_total

Read = tuple[Reading, Column]

_MERITS: tuple[Callable[[Reading], bool], ...] = (
    lambda each: not each.undiscounted,
    lambda each: each.total,
    lambda each: "disc" in each.header.casefold() and not each.undiscounted,
)
_MONEY = re.compile(r"(?i)cost|spend|expen[sd]|[£$€]|\b(?:tc|gbp|usd|eur)\b")
_HEALTH = re.compile(r"(?i)[qd]aly|\bt[qe]\b")


def preferred(groups: Sequence[Sequence[Read]]) -> list[Read]:
    """A column for each strategy: discounted totals first, then those in a style that all strategies have."""
    for merit in _MERITS:
        if all(kept := [[pair for pair in group if merit(pair[0])] for group in groups]):
            groups = kept
    styles = [{_style(pair[0]) for pair in group} for group in groups]
    return [
        max(group, key=lambda pair: (all(_style(pair[0]) in each for each in styles), _merit(pair[0])))
        for group in groups
    ]


def rivals_of(chosen: dict[str, Read], unused: Sequence[Column], names: Sequence[str]) -> dict[str, Column]:
    """By strategy, an unused column that could as well be what its chosen one is. `names` are all the strategies.

    A column that only some strategies have is an input, unless it says more than the chosen one of being a total.
    """
    found = {
        name: [pair for column in unused if (pair := _as_rival(column, reading, own, names))]
        for name, (reading, own) in chosen.items()
    }
    uniform = len({_style(reading) for reading, _ in chosen.values()}) == 1
    everywhere = uniform and all(found.values())
    rivals: dict[str, Column] = {}
    for name, (reading, own) in chosen.items():
        for other, column in found[name]:
            larger = _size(column) > _size(own)
            # "TC" may be total cholesterol, and "total" may be that of a part: each must outweigh its rival.
            sure = not larger or (uniform and not (everywhere and reading.lettered)) or other.undiscounted
            if _merit(reading) > _merit(other) and sure:
                continue
            shared = all(
                any(_extra(other, reading) == _extra(each, chosen[key][0]) for each, _ in group)
                for key, group in found.items()
            )
            worded_alike = label_key(other.strategy) == label_key(reading.strategy)
            if shared or other.total or not uniform or (larger and not worded_alike):
                rivals.setdefault(name, column)
    return rivals


def which_columns(
    chosen: dict[str, tuple[Column, Column]], role: str, rivals: dict[str, Column]
) -> Ambiguous:
    """The question, with the whole of each answer. `chosen` has each strategy's cost and effect."""
    name, rival = next(iter(rivals.items()))
    own = chosen[name][role != COST]
    question = f'both "{own.header}" and "{rival.header}" could be the {role} of "{name}". Which is it?'
    if own.header == rival.header:
        return Ambiguous(question, {"either": "each column a header of its own"})

    def options(instead: dict[str, Column]) -> str:
        return " ".join(
            f'--{kind} "{each} = {(instead.get(each, column) if kind == role else column).header}"'
            for each, columns in chosen.items()
            for kind, column in zip((COST, EFFECT), columns, strict=True)
        )

    return Ambiguous(question, {f'"{own.header}"': options({}), f'"{rival.header}"': options(rivals)})


def _as_rival(column: Column, chosen: Reading, own: Column, names: Sequence[str]) -> Read | None:
    """The column as read, if it names the same strategy and looks like the same thing."""
    header, reading = column.header, read_header(column.header)
    if is_summary(header) or not column.numeric or np.array_equal(column.values, own.values):
        return None
    if reading and (reading.increment, reading.against) != (chosen.increment, chosen.against):
        return None
    same = reading is not None and label_key(reading.strategy) == label_key(chosen.strategy)
    words = _spaced(header)
    named = [name for name in names if _spaced(name) in words]
    if not same and (not chosen.strategy or max(named, key=len, default=None) != chosen.strategy):
        return None
    if reading:
        alike = reading.role == chosen.role or (
            chosen.role != COST and reading.role == EFFECT and reading.total
        )
        return (reading, column) if alike else None
    rest = words.replace(_spaced(chosen.strategy), " ")
    health = bool(_HEALTH.search(rest))
    money = bool(_MONEY.search(f"{rest} {re.sub(r'[^£$€]', '', header)}") or says_total(rest.strip()))
    if chosen.increment or not (money and not health if chosen.role == COST else health):
        return None
    total, undiscounted = says_total(rest.strip()), "undisc" in rest
    spelt = re.search(rf"(?i){re.escape(chosen.strategy)}", header)
    strategy = spelt[0] if spelt else chosen.strategy
    return replace(chosen, header=header, strategy=strategy, total=total, undiscounted=undiscounted), column


def _spaced(text: str) -> str:
    """Lower-case words, each between spaces."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2}|SoC)", " ", text))
    return f" {' '.join(words).casefold()} "


def _style(reading: Reading) -> str:
    """The header as it is typed, without the strategy's name."""
    return reading.header.replace(reading.strategy, "")


def _extra(rival: Reading, chosen: Reading) -> str:
    """The words of a rival's header besides the strategy's name."""
    return _spaced(rival.header).replace(_spaced(chosen.strategy), " ")


def _merit(reading: Reading) -> tuple[bool, ...]:
    return tuple(merit(reading) for merit in _MERITS)


def _size(column: Column) -> float:
    return float(np.abs(np.nan_to_num(column.values)).mean())
