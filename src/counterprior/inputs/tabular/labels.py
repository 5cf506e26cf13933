"""Value labels and ordered factors: words that remember the code or the place that a data file gave them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from counterprior.inputs.tabular.cells import Cell, is_number, text_of, truth_values

_NO_VALUE = re.compile(
    r"(?i)(?:-?\d+[\W_]+)?(?:.*\b(?:unknown|missing|refused|declined to|lost to|do(?:n.?t| not) know"
    r"|no (?:answer|data)|not (?:known|done|assessed|assessable|evaluable|recorded|measured|applicable"
    r"|available|answered|asked|stated))\b.*|n/?a|n/?k|dk)"
)
_MOST_STRAYS = 2


class Level(str):
    """A cell that is a label. `code` is the number stored for it, and `rank` its place in a stated order."""

    code: float | None = None
    rank: float | None = None


def level(text: str, code: float | None = None, rank: float | None = None) -> Level:
    made = Level(text)
    made.code, made.rank = code, rank
    return made


def means_no_value(label: str) -> bool:
    """Whether a label such as "Unknown" or "9_not_done" says that there is no value."""
    return _NO_VALUE.fullmatch(label.replace("_", " ").strip()) is not None


def with_labels(cells: Sequence[Cell], labels: Mapping[Cell, str]) -> tuple[list[Cell], list[str]]:
    """A column as its labels if it holds categories, or else as its numbers; and the labels taken as missing.

    >>> with_labels([1.0, 2.0, ""], {1.0: "Dead", 2.0: "Alive"})
    (['Dead', 'Alive', ''], [])
    >>> with_labels([0.0, 4.0, 7.0, 99.0], {0.0: "No pain", 10.0: "Worst pain", 99.0: "Not asked"})
    ([0.0, 4.0, 7.0, ''], ['Not asked'])
    """
    labels = {code: text for code, label in labels.items() if (text := text_of(label)) and code != ""}
    counts = Counter(cell for cell in cells if cell != "")
    if any(isinstance(cell, str) for cell in counts):
        return [labels.get(cell, cell) for cell in cells], []
    named = {float(code): text for code, text in labels.items() if isinstance(code, float)}
    gaps = {code: text for code, text in named.items() if means_no_value(text)}
    real = {code: text for code, text in sorted(named.items()) if code not in gaps}
    if not _holds_categories({float(code): n for code, n in counts.items() if code not in gaps}, real):
        blank = [text for code, text in gaps.items() if code in counts]
        return ["" if cell in gaps else cell for cell in cells], blank
    # Stata's encode and its like number words alphabetically, which is no order.
    words = list(real.values())
    ordered = words not in (sorted(words), sorted(words, key=str.casefold))
    levels: dict[Cell, Cell] = {}
    for code in map(float, counts):
        text = named.get(code, text_of(code))
        levels[code] = text if is_number(text) else level(text, code, code if ordered else None)
    return [levels.get(cell, cell) for cell in cells], []


def _holds_categories(counts: Mapping[float, int], labels: Mapping[float, str]) -> bool:
    """Whether the labels name the values, but for a stray code, and are not just marks along a scale."""
    strays = counts.keys() - labels.keys()
    if not strays or not labels:
        return bool(labels)
    if len(labels) == 1:
        ((code, text),) = labels.items()
        return len(counts) == 2 and code in counts and truth_values([text]) != [code]
    between = any(min(labels) < stray < max(labels) for stray in strays)
    return (
        not between
        and len(strays) <= _MOST_STRAYS
        and 2 * sum(map(counts.__getitem__, strays)) < sum(counts.values())
    )


def codes_of(cells: Iterable[Cell]) -> dict[str, float]:
    """The stored number of each label in a column."""
    return {cell: cell.code for cell in set(cells) if isinstance(cell, Level) and cell.code is not None}


def stated_order(cells: Iterable[Cell], levels: Sequence[str]) -> list[str] | None:
    """Those levels in the order that their file gives, if it places every one and each is a real value."""
    ranks = {
        text_of(cell): cell.rank for cell in set(cells) if isinstance(cell, Level) and cell.rank is not None
    }
    if any(each not in ranks or means_no_value(each) for each in levels):
        return None
    return sorted(levels, key=ranks.__getitem__)


def label_for(cells: Iterable[Cell], stated: Cell) -> Cell:
    """The label of a code that the user named; anything else as it is."""
    text = text_of(stated)
    return next((label for label, code in codes_of(cells).items() if text_of(code) == text), stated)
