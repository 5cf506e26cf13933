"""Fit a table to a page: align its columns, share out the width, and split it if it is still too wide."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from counterprior.report.document import Cell, Table
from counterprior.report.format import printable

GAP = 2  # characters between columns
PAGE_ROWS = 120
UNBROKEN = "\N{NO-BREAK SPACE}"

_NUMBER = re.compile(r"[<>≤≥≈±+−-]? ?[£$€]?(\d[\d,.e+-]*(%|×|\*|$| to | \(| ±| [a-z-]+$)|infinite|∞)")
_SHORT_BRACKETS = re.compile(r"\([^()]{1,14}\)")
_LONGEST_RUN = 15  # rows, after which a group's label is given again for a reader on the next page
_LONGEST_NUMBER = 45
_LONGEST_WORD = 18


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell]
    numeric: bool  # set to the right, and never broken across lines
    least: int  # characters
    most: int


@dataclass(frozen=True)
class Part:
    """Those columns of a table that fit side by side."""

    columns: Sequence[Column]
    widths: Sequence[int]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Layout:
    parts: Sequence[Part]
    note: str
    ruled: Sequence[bool]  # for each row, whether it starts a group


def text_width(text: str) -> int:
    """The columns that text takes on a terminal, where an East Asian character takes two."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )


def lay_out(
    table: Table,
    width: int,
    most_rows: int = PAGE_ROWS,
    clean: Callable[[str], str] = printable,
    slack: int = 0,
) -> Layout:
    """Arrange a table within `width` characters. Each further part repeats the columns of labels.

    `slack` widens each column for a proportional font, in which bold letters and % are wider than most,
    and a long word by more, lest it be split.
    """

    def tidy(cell: str | Cell) -> Cell:
        cell = cell if isinstance(cell, Cell) else Cell(str(cell))
        return Cell(" ".join(clean(cell.text).split()), cell.tone)

    total = len(table.rows) + table.omitted
    # A table that must be cut anyway is only a sample, and a short one serves as well.
    rows = [
        [tidy(cell) for cell in row] for row in table.rows[: total if total <= most_rows else most_rows // 2]
    ]
    rows = _without_repeats(rows, table.groups)
    columns = [
        _column(tidy(title).text, [row[index] for row in rows], index < max(table.groups, 1), slack)
        for index, title in enumerate(table.columns)
    ]
    parts = [Part(part, _share(part, width)) for part in _split(columns, table.groups, width)]
    kept = max(1, most_rows // max(len(rows), 1))
    left = {id(column) for part in parts[kept:] for column in part.columns} - set(map(id, parts[0].columns))
    cuts = [f"{len(rows):,} of {total:,} rows"] if total > len(rows) else []
    cuts += [f"{len(columns) - len(left)} of {len(columns)} columns"] if left else []
    note = (
        f"{table.note} The first {' and '.join(cuts)}; the Excel and JSON results hold all."
        if cuts
        else table.note
    )
    return Layout(
        parts[:kept],
        clean(note.strip()),
        [not table.groups or any(cell.text for cell in row[: table.groups]) for row in rows],
    )


def _without_repeats(rows: list[list[Cell]], groups: int) -> list[list[Cell]]:
    shown, run = rows[:1], 1
    for above, row in pairwise(rows):
        same = next((index for index in range(groups) if row[index] != above[index]), groups)
        run = run % _LONGEST_RUN + 1 if same else 1
        blank = same if run > 1 else 0
        shown.append([Cell("")] * blank + row[blank:])
    return shown


def _column(title: str, cells: Sequence[Cell], is_label: bool, slack: int) -> Column:
    texts = [cell.text for cell in cells if cell.text]
    values = [cell.text for cell in cells if cell.text and cell.tone in ("plain", "strong")] or texts
    longest = max(map(text_width, texts), default=0)
    numbers = sum(bool(_NUMBER.match(text)) for text in values)
    wordy = any(len(text) > _LONGEST_WORD and not _NUMBER.match(text) for text in texts)
    numeric = not (is_label or wordy) and 2 * numbers >= len(values) > 0 and longest <= _LONGEST_NUMBER
    title = _SHORT_BRACKETS.sub(lambda found: found[0].replace(" ", UNBROKEN), title)
    words = [word for text in [title, *texts] for word in text.split(" ")]
    word = min(max(map(text_width, words), default=1), _LONGEST_WORD)
    word += slack * (word + 2) // 5
    # Enough for a title to take about three lines, and a label about four.
    least = slack + max(
        word,
        min(len(title) // 3 + 2, len(title), _LONGEST_WORD),
        longest if numeric else min(longest, max(12, min(longest // 3, 24))),
    )
    return Column(title, cells, numeric, least, max(least, slack + longest, slack + text_width(title)))


def _split(columns: Sequence[Column], groups: int, width: int) -> list[list[Column]]:
    count = groups + 1 if groups < len(columns) and not columns[groups].numeric else max(groups, 1)
    labels, rest = list(columns[:count]), columns[count:]

    def filled(most: int) -> list[list[Column]]:
        parts = [labels.copy()]
        for column in rest:
            needed = sum(each.least + GAP for each in parts[-1]) + column.least
            if len(parts[-1]) > count and (needed > width or len(parts[-1]) - count == most):
                parts.append(labels.copy())
            parts[-1].append(column)
        return parts

    # Three columns and two read better than four and one.
    greedy = filled(len(rest))
    even = filled(-(-len(rest) // len(greedy)))
    return even if len(even) == len(greedy) else greedy


def _share(columns: Sequence[Column], width: int) -> list[int]:
    """Hand out the spare width: to bring titles down to two lines, then to save cells from wrapping."""
    widths = [column.least for column in columns]
    spare = width - sum(widths) - GAP * (len(columns) - 1)
    contents = [max((text_width(cell.text) for cell in column.cells), default=0) for column in columns]
    whole = [column.most for column in columns]
    halves = [min(_two_lines(column.title), _LONGEST_WORD) for column in columns]
    for wanted in [whole] if sum(whole) - sum(widths) <= spare else [halves, contents]:
        while spare > 0 and (short := [index for index, want in enumerate(wanted) if widths[index] < want]):
            widths[min(short, key=lambda index: widths[index])] += 1
            spare -= 1
    return widths


def _two_lines(title: str) -> int:
    """The least width at which a title takes two lines."""
    breaks = [place for place, letter in enumerate(title) if letter == " "]
    return min((max(place, len(title) - place - 1) for place in breaks), default=len(title))
