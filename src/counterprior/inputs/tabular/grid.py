"""Find the table among the rows of a sheet: its header, its body, and the titles and notes around them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.tabular.cells import Cell, is_missing, is_number, label_key, number_of, text_of
from counterprior.inputs.tabular.names import arm_column, is_known, key, name_columns, named_arm_column
from counterprior.inputs.tabular.quantile_names import quantile_column
from counterprior.limits import TABLE_COLUMNS, TABLE_ROWS, require_within

HEAD = 100  # rows in which to look for the header
ROW_NAMES = "row name"  # the header given to a first column that has none

_LABEL_WORDS = 3

_NOTE = re.compile(r"(?i)(?:notes?|sources?|abbreviations?|key|legend)\s*:|[*†‡#]+\s|END$")
_TOTAL = re.compile(
    r"(?i)(?:grand |sub)?totals?|sum|overall|pooled|all(?: studies| trials)?|summary|mean|average|median|sd"
)
_POOLED = re.compile(
    r"(?i)(?:sub)?total \(\d\d% ?CI\)|(?:random|fixed|common)[ -]effects?(?: model)?|[RF]E model|total events:?"
)
POOLING = re.compile(
    r"(?i)\b(?:pooled|overall|combined|summary|(?:sub)?total|meta-? ?analysis|random|fixed|all)\b"
    r"|\b(?:I-?V|M-?H|D\+L|DL|REML|Mantel-Haenszel|inverse[ -]variance)\b"
)
_POOLING_FILLER = re.compile(
    r"(?i)\([^)]*\)|\b(?:effects?|model|estimate|result|studies|trials|ES|[OHR]R|RD|[SW]?MD|CI|\d\d ?%)|\W"
)
# For a column: units that contradict it, what its header and what those units say that it holds, and the cure.
_CONTRARY_UNITS = {
    "events": (("%", "percent", "percentage"), "counts", "percentages", "the counts in their place"),
    "sd": (("se", "sem"), "standard deviations", "standard errors", 'the column the header "se"'),
    "se": (("sd",), "standard errors", "standard deviations", 'the column the header "sd"'),
}


@dataclass
class Grid:
    """Rows of cells as saved, with the number by which the user knows each row."""

    rows: list[Sequence[Cell]]
    lines: Sequence[int]
    decimal: str | None = "."  # what the format implies where the cells do not say
    sheet: str | None = None


@dataclass
class Body:
    """Columns by their headers."""

    columns: dict[str, Sequence[Cell]]
    lines: Sequence[int]
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)


def find_header(rows: Sequence[Sequence[Cell]], wanted: Collection[str]) -> tuple[int, int]:
    """The index of the header among the first rows, and how many of its names we know."""
    best, score = 0, 0
    head = [[text for cell in row[:TABLE_COLUMNS] if (text := text_of(cell))] for row in rows[:HEAD]]
    for index, cells in enumerate(head):
        words = [cell for cell in cells if not is_number(cell)]
        known = sum(is_known(word) or key(word) in wanted for word in words)
        different = (
            known - len(words) + len(set(words))
        )  # a study's risk of bias may be "low" in many columns
        if known > score and (different > 2 or len(words) == len(cells)) and not _is_data(rows[:HEAD], index):
            best, score = index, known
        if score > 1 and len(words) < len(cells) and index > best + 5:
            break
    if score < 2:
        widths = Counter(len(cells) for cells in head if cells)
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        best = next(
            (index for index, cells in enumerate(head) if cells and len(cells) >= usual - (usual > 2)), 0
        )
    return best, score


def _is_data(rows: Sequence[Sequence[Cell]], index: int) -> bool:
    """Whether a row lies under a full row of words, and most of its own words come again in their columns."""
    row = rows[index]
    words = [(place, cell) for place, cell in enumerate(row) if text_of(cell) and not is_number(cell)]
    recur = sum(
        any(each != row and cell in each[place : place + 1] for each in rows) for place, cell in words
    )
    widths = (sum(bool(text_of(cell)) and not is_number(cell) for cell in each) for each in rows[:index])
    return 2 * recur > len(words) and max(widths, default=0) >= sum(map(bool, map(text_of, row))) - 1


def find_body(grid: Grid, wanted: Collection[str]) -> Body:
    """The table in a grid. Whatever is left out below the header is named in a note."""
    require_within(len(grid.rows), TABLE_ROWS, "rows")
    require_within(max(map(len, grid.rows), default=0), TABLE_COLUMNS, "columns")
    top, _ = find_header(grid.rows, wanted)
    kept = [
        index for index in range(top + 1, len(grid.rows)) if _holds_data(grid.rows[index], grid.rows[top])
    ]
    notes: list[str] = []
    if len(kept) > 1 and _holds_units(grid.rows[kept[0]], grid.rows[kept[1]]):
        _confirm_units(grid.rows[top], grid.rows[kept[0]], grid.lines[kept[0]])
        notes.append(f"Row {grid.lines[kept.pop(0)]} was taken to hold units, and was left out.")
    _drop_footer(grid, kept, notes)
    if not kept:
        raise InputError("found no rows of data under a header. The first row should name the columns.")
    headers = _headers(grid.rows, top)
    for index in kept:
        row = grid.rows[index]
        if len(row) > len(headers) and any(map(text_of, row[len(headers) :])):
            raise InputError(
                f"row {grid.lines[index]} has {len(row)} cells, but the header has {len(headers)}. "
                "Put quotes round any label or number that holds the separator."
            )
    columns: dict[str, Sequence[Cell]] = {}
    cells_by_column = zip_longest(*(grid.rows[index] for index in kept), headers, fillvalue="")
    for position, (header, (*cells, _)) in enumerate(zip(headers, cells_by_column, strict=False)):
        if header or any(map(text_of, cells)):
            if not header and columns:
                notes.append(f"Column {position + 1} has no header and was left out.")
            else:
                columns[distinct_header(header or ROW_NAMES, columns)] = cells
    return Body(columns, [grid.lines[index] for index in kept], grid.decimal, notes)


def distinct_header(header: str, earlier: Collection[str]) -> str:
    """A header that no earlier column has. A repeat of one that we use is refused."""
    if header not in earlier:
        return header
    if is_known(header):
        raise InputError(
            f'two columns are headed "{header}". Give each its own name, such as "{header} treatment" and '
            f'"{header} control".'
        )
    return f"{header} (column {len(earlier) + 1})"


def is_summary(label: str, of_studies: bool = False) -> bool:
    """Whether a row's label is that of a total or a pooled result."""
    # In another table "Combined" or "Fixed" may be an arm; and "IV" alone may number a study.
    words = POOLING if of_studies else r"(?i)pooled|overall|meta-? ?analysis"
    named = len(label) > 4 and re.search(words, label.split("(")[0])
    worded = named and not _POOLING_FILLER.sub("", POOLING.sub("", label))
    return bool(_TOTAL.fullmatch(label.rstrip(":")) or _POOLED.fullmatch(label) or worded)


def _headers(rows: Sequence[Sequence[Cell]], top: int) -> list[str]:
    """The header, joined with the row above where that names the arms: "Control" over "Events", "Total"."""
    headers = [text_of(cell) for cell in rows[top]]
    above = [text_of(cell) for cell in rows[top - 1]] if top else []
    repeated = {header for header, count in Counter(headers).items() if count > 1 and header}
    above += [""] * len(headers)
    groups = [next(filter(None, reversed(above[: place + 1])), "") for place in range(len(headers))]
    joined = [f"{group} {header}" for group, header in zip(groups, headers, strict=False)]
    for position, (header, over, both) in enumerate(zip(headers, above, joined, strict=False)):
        # A title over the whole table does not tell its columns apart.
        if header in repeated and (
            arm_column(both)
            or ((named_arm_column(both) or quantile_column(both)) and joined.count(both) == 1)
        ):
            headers[position] = both
        elif not header and is_known(over) and repeated:
            headers[position] = over
    return headers


def _holds_data(row: Sequence[Cell], header: Sequence[Cell]) -> bool:
    first = row[0] if row else ""
    if isinstance(first, float) or (first[:1].isalnum() and row != header):
        return True
    filled = [text for cell in row if (text := text_of(cell))]
    comment = first.startswith("#") and (len(filled) == 1 or not any(map(is_number, filled)))
    return bool(filled) and not comment and row != header


def _holds_units(row: Sequence[Cell], below: Sequence[Cell]) -> bool:
    """Whether a row has only words, and has them only over numbers."""
    filled = [(cell, under) for cell, under in zip_longest(row, below, fillvalue="") if text_of(cell)]
    numeric = all(is_number(under) or is_missing(under) for _, under in filled)
    return numeric and not any(is_number(cell) for cell, _ in filled) and len(filled) < len(below)


def _confirm_units(headers: Sequence[Cell], units: Sequence[Cell], line: int) -> None:
    """Ask where a unit says that its column holds something else than its header does."""
    for header, unit in zip(map(text_of, headers), map(text_of, units), strict=False):
        name = (arm_column(header) or list(name_columns([header], {}, lambda _: True)[0]) or [""])[0]
        if name in _CONTRARY_UNITS and key(unit) in _CONTRARY_UNITS[name][0]:
            _, usual, other, change = _CONTRARY_UNITS[name]
            raise Ambiguous(
                f'row {line} gives "{unit}" as the unit of "{header}". Are these {usual} or {other}?',
                {usual: f"the table without row {line}", other: change},
            )


def _drop_footer(grid: Grid, kept: list[int], notes: list[str]) -> None:
    dropped: list[int] = []
    # Lines of text after a blank row are notes, though each may look like a label beside the others.
    gap = next((at for at in range(len(kept) - 1, 0, -1) if kept[at] > kept[at - 1] + 1), len(kept))
    lines = [[text for cell in grid.rows[index] if (text := text_of(cell))] for index in kept[gap:][:HEAD]]
    if 1 < len(lines) < HEAD and all(
        len(line) == 1 and len(line[0].split()) > _LABEL_WORDS for line in lines
    ):
        dropped, kept[gap:] = kept[gap:], []
    while len(kept) > 1 and len(dropped) < HEAD and _is_footer(grid, kept):
        dropped.insert(0, kept.pop())
    for index in dropped:
        # A note is not quoted, since it may be about a patient.
        if "".join(map(text_of, grid.rows[index])) != "END":
            notes.append(f"Row {grid.lines[index]} is not data and was left out.")


def _is_footer(grid: Grid, kept: list[int]) -> bool:
    """Whether the last row is a note or a total. A patient or study with no outcome is neither."""
    filled = {position: text for position, cell in enumerate(grid.rows[kept[-1]]) if (text := text_of(cell))}

    def above(position: int) -> list[Cell]:
        return [grid.rows[index][position] for index in kept[:-1] if position < len(grid.rows[index])]

    first, label = next(iter(filled.items()))
    numeric = {position for position, cell in enumerate(grid.rows[kept[0]]) if is_number(cell)} - {first}
    if (
        label[0] in "*†‡#"
        and _NOTE.match(label)
        and numeric
        and all(is_number(filled.get(position, "")) for position in numeric)
    ):
        raise Ambiguous(
            f'row {grid.lines[kept[-1]]} starts with "{label[0]}" like a note, but has numbers like data.',
            {"data": f'the row without its "{label[0]}"', "a note": "the table without that row"},
        )
    if _NOTE.match(label) or _POOLED.fullmatch(label):
        return True
    if not any(map(is_number, filled.values())):
        if any(map(is_missing, filled.values())):
            return False
        earlier = {position: {text_of(cell) for cell in above(position)} for position in filled}
        if any(label_key(text) in map(label_key, earlier[position]) for position, text in filled.items()):
            return False
        full = len(filled) > 1 and len(filled) >= sum(bool(text_of(cell)) for cell in grid.rows[kept[0]])
        labelled = all(_could_be_label(text, earlier[position]) for position, text in filled.items())
        return kept[-1] > kept[-2] + 1 or not (full or labelled)
    if not is_summary(label) or label in map(text_of, above(first)):
        return False
    if len(kept) > 2 and any(_is_sum(text, above(position)) for position, text in filled.items()):
        return True

    raise InputError(
        f'row {grid.lines[kept[-1]]}, "{label}", looks like a summary. Delete it, or rename it if it is data.'
    )


def _could_be_label(text: str, column: Collection[str]) -> bool:
    """Whether text belongs with a column's labels: it is under no column of numbers, and is no sentence."""
    labels = [each for each in column if not is_number(each) and not is_missing(each)]
    longest = max((len(each.split()) for each in labels), default=0)
    return bool(labels) and len(text.split()) <= max(longest + 1, _LABEL_WORDS)


def _is_sum(text: str, cells: list[Cell]) -> bool:
    if not is_number(text):
        return False
    for mark in ".,":
        total = sum(number_of(cell, mark) for cell in cells if is_number(cell))
        if total and math.isclose(total, number_of(text, mark), rel_tol=1e-4):
            return True
    return False
