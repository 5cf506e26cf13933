"""A long sheet of numbers, such as a model's simulations: from text of any size, a workbook or a frame."""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from counterprior import limits, progress
from counterprior.errors import InputError, located
from counterprior.inputs.selection import select_rows
from counterprior.inputs.tabular import cells, data_files
from counterprior.inputs.tabular.cells import Cell, is_number, text_of
from counterprior.inputs.tabular.delimited import read_delimited
from counterprior.inputs.tabular.frames import read_frame
from counterprior.inputs.tabular.grid import HEAD, ROW_NAMES, Body, Grid
from counterprior.inputs.tabular.names import key
from counterprior.inputs.text import decode, encoding_of, opened, read_bytes
from counterprior.numerics.arrays import Array, floats
from counterprior.options import Where

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_READ_WHOLE = 2_000_000  # bytes
_CHUNK = 2000  # rows
_RUN = 20  # rows of numbers that show where the draws are


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are NaN where a cell is no number; `texts` has the words of such cells, by their row in the source.

    `origin` is the source and the row numbers of a column that was joined to another sheet.
    """

    header: str
    values: Array
    texts: dict[int, str]
    origin: tuple[str, Array] | None = None

    @property
    def numeric(self) -> bool:
        return bool(2 * np.count_nonzero(np.isfinite(self.values)) > self.values.size)


@dataclass(frozen=True)
class NumberSheet:
    """`title` is the name of the sheet or the file's stem, and `lines` each row's number in it."""

    source: str
    title: str
    columns: Sequence[Column]
    lines: Array
    notes: list[str] = field(default_factory=list)

    def numbers(self, column: Column) -> Array:
        """A column in which every cell is a number."""
        if (faults := np.flatnonzero(~np.isfinite(column.values))).size:
            source, lines = column.origin or (self.source, self.lines)
            line = int(lines[faults[0]])
            found = (
                f'"{column.texts[line][:60]}" is not a number'
                if line in column.texts
                else "the cell is empty"
            )
            more = f" ({faults.size:,} rows are like this)" if faults.size > 1 else ""
            raise InputError(
                f'{source}, row {line}, column "{column.header}": {found}{more}. Mend the model and run it '
                "again: to drop the draws that failed would bias the result."
            )
        return column.values

    def narrowed(self, where: Where) -> "NumberSheet":
        """The rows that match, without the columns that chose them by one value."""
        lines, sought = [int(line) for line in self.lines], set(map(key, where))
        cells = {
            each.header: [
                each.texts.get(line, x) for line, x in zip(lines, each.values.tolist(), strict=True)
            ]
            if key(each.header) in sought
            else []
            for each in self.columns
        }
        with located(self.source):
            kept = select_rows(cells, {}, lines, where)
        columns = [
            replace(each, values=each.values[kept.rows])
            for each in self.columns
            if len(kept.values.get(each.header, ())) != 1
        ]
        return replace(self, columns=columns, lines=self.lines[kept.rows])


def read_number_sheets(source: object, sheets: Sequence[str] = ()) -> list[NumberSheet]:
    """The one sheet of a text file or a frame; of a workbook, those named, or else each visible one with numbers."""
    content = getattr(source, "content", source) if isinstance(source, os.PathLike) else source
    path = Path(content) if isinstance(content, str | os.PathLike) else None
    if path and path.suffix.lower() in data_files.SUFFIXES:
        data = read_bytes(path, limits.TABLE_BYTES)
        wanted: Sequence[str | None] = sheets or [None]
        return [_from_body(*data_files.read_dataset(path, data, each), each or path.stem) for each in wanted]
    if path:
        with opened(path) as stream:
            opening = stream.read(_READ_WHOLE)
        if opening.startswith(_WORKBOOK_SIGNATURES):
            return _read_workbook(path, sheets)
    if sheets:
        raise InputError(f'there is no sheet "{sheets[0]}", since the data are not a workbook.')
    if not path:
        with located("the data frame"):
            return [_read_frame(content)]
    with located(path.name):
        if len(opening) < _READ_WHOLE:
            return [_from_grid(read_delimited(decode(opening), ()), path.name, path.stem)]
        return [_read_long_text(path, opening)]


def _read_workbook(path: Path, sheets: Sequence[str]) -> list[NumberSheet]:
    from counterprior.inputs.tabular.workbook import read_sheets

    data, found = read_bytes(path, limits.TABLE_BYTES), []
    with located(path.name):
        grids = [read_sheets(data, sheet)[0] for sheet in sheets] or read_sheets(data, None)
    for grid in grids:
        source = f'{path.name}, sheet "{grid.sheet}"'
        if sheets or len(grids) == 1:
            with located(source):
                found.append(_from_grid(grid, source, grid.sheet or ""))
        else:
            with suppress(InputError):  # a model's other sheets hold anything
                found.append(_from_grid(grid, source, grid.sheet or ""))
    if not found:
        raise InputError(f"{path.name}: no sheet has rows of numbers under a row of headers.")
    return found


def _read_frame(frame: object) -> NumberSheet:
    """Columns that are arrays of numbers already are not taken apart into cells."""
    named = [(name, np.asarray(values)) for name, values in frame.items()] if hasattr(frame, "items") else []
    plain = named and all(
        x.ndim == 1 and x.dtype.kind in "iuf" and x.size == named[0][1].size for _, x in named
    )
    if plain and all(isinstance(name, str) for name, _ in named):
        columns = [Column(name, floats(values), {}) for name, values in named]
        return NumberSheet("the data frame", "", columns, np.arange(1, named[0][1].size + 1))
    return _from_body("the data frame", read_frame(frame), "")


def _from_body(source: str, body: Body, title: str) -> NumberSheet:
    columns = [Column(header, *_converted(each, body.lines, ".")) for header, each in body.columns.items()]
    return NumberSheet(source, title, columns, np.array(body.lines), body.notes)


def _from_grid(grid: Grid, source: str, title: str) -> NumberSheet:
    top, headers = _find_headers(grid.rows)
    decimal = _decimal(grid.rows[top:][:HEAD], grid.decimal)
    return _joined(source, title, headers, [_block(grid.rows[top:], grid.lines[top:], len(headers), decimal)])


def _read_long_text(path: Path, opening: bytes) -> NumberSheet:
    """A chunk at a time, so that only the numbers are ever held."""
    # Whole lines only, or a character could be cut in two.
    encoding = encoding_of(opening[: opening.rfind(b"\n", 0, 200_000) // 4 * 4] or opening)
    with opened(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8" if encoding == "ascii" else encoding, errors="replace")
        head = list(islice(text, HEAD + _RUN))
        separator = next((mark for mark in "\t;" if mark in head[-1]), ",")
        rows = list(csv.reader(head, delimiter=separator))
        top, headers = _find_headers(rows)
        decimal = _decimal(rows[top:], "." if separator == "," else None)

        def blocks() -> Iterator[_Block]:
            chunk, first = head[top:], top + 1
            while chunk:
                progress.report(f"Reading row {first:,}")
                limits.require_within(first * len(headers), limits.SHEET_VALUES, "or more values")
                yield _text_block(chunk, first, len(headers), separator, decimal)
                chunk, first = list(islice(text, _CHUNK)), first + len(chunk)

        return _joined(path.name, path.stem, headers, blocks())


_Block = tuple[Array, list[tuple[Array, dict[int, str]]]]


def _text_block(chunk: list[str], first: int, width: int, separator: str, decimal: str | None) -> _Block:
    lines = range(first, first + len(chunk))
    with suppress(ValueError):
        if decimal == "." and chunk[0].strip():
            values = np.loadtxt(chunk, delimiter=separator, quotechar='"', comments=None, ndmin=2)
            if values.shape == (len(chunk), width) and np.isfinite(values).all():
                return np.array(lines), [(column, {}) for column in values.T]
    return _block(list(csv.reader(chunk, delimiter=separator)), lines, width, decimal)


def _block(rows: Sequence[Sequence[Cell]], lines: Sequence[int], width: int, decimal: str | None) -> _Block:
    filled = [(row, line) for row, line in zip(rows, lines, strict=False) if any(cell != "" for cell in row)]
    for row, line in filled:
        if len(row) > width and any(map(is_number, row[width:])):
            raise InputError(
                f"row {line} has {len(row)} cells, but the header has {width}. Put quotes round any number that "
                "holds the separator."
            )
    kept = [line for _, line in filled]
    columns = islice(zip_longest(*(row for row, _ in filled), range(width), fillvalue=""), width)
    return np.array(kept, dtype=int), [_converted(column[:-1], kept, decimal) for column in columns]


def _converted(
    column: Sequence[Cell], lines: Sequence[int], decimal: str | None
) -> tuple[Array, dict[int, str]]:
    if decimal == "." and (plain := cells.plain_numbers(column)) is not None:
        return floats(plain), {}
    known = {cell: _number(cell, decimal) for cell in set(column)}
    values = floats([known[cell] for cell in column])
    words = ((lines[row], text_of(column[row])) for row in np.flatnonzero(np.isnan(values)).tolist())
    return values, {line: text for line, text in words if text}


def _number(cell: Cell, decimal: str | None) -> float:
    """Excel saves cells as it shows them, so 12.5% is 0.125 and (300) is −300."""
    text = cell if isinstance(cell, float) else cell.strip()
    try:
        if isinstance(text, str) and text.endswith("%"):
            return cells.number_of(text[:-1], decimal) / 100
        if isinstance(text, str) and text.startswith("(") and text.endswith(")"):
            return -cells.number_of(text[1:-1], decimal)
        return cells.number_of(text, decimal)
    except InputError:
        return np.nan


def _decimal(rows: Sequence[Sequence[Cell]], implied: str | None) -> str | None:
    marks = cells.decimal_marks(cell for row in rows for cell in row)
    return marks.pop() if len(marks) == 1 else implied


def _find_headers(rows: Sequence[Sequence[Cell]]) -> tuple[int, list[str]]:
    """The first row under the headers, and those. A repeated header takes the one above it: "Drug" over "Cost"."""
    head = rows[: HEAD + _RUN]
    width = max(map(len, head), default=0)
    limits.require_within(width, limits.TABLE_COLUMNS, "columns")
    numbers = [{place for place, cell in enumerate(row) if np.isfinite(_number(cell, "."))} for row in head]
    if not any(numbers):
        numbers = [{place for place, cell in enumerate(row) if is_number(cell)} for row in head]
    seen = Counter(place for each in [each for each in numbers if each][-_RUN:] for place in each)
    numeric = {place for place, count in seen.items() if 2 * count > max(seen.values())}
    worded = [
        sum(place < len(row) and any(map(str.isalpha, text_of(row[place]))) for place in numeric - own)
        for row, own in zip(head, numbers, strict=True)
    ]
    candidates = [i for i, row in enumerate(head[:-1]) if 2 * worded[i] > len(numeric) and not _failed(row)]
    if not numeric or not candidates:
        raise InputError("found no rows of numbers under a row of headers. Give one row for each simulation.")
    top = max(i for i in candidates if any(numbers[i + 1 :]) or i == candidates[0])
    headers = [text_of(cell) for cell in head[top]]
    # R writes no header over its row names.
    if all(len(row) == len(headers) + 1 for row in head[top + 1 :][:_RUN]) and len(numbers[top + 1]) > 1:
        headers = ["", *headers] if text_of(head[top + 1][-1]) and top == 0 else headers
    headers += [""] * (width - len(headers))
    repeated, group = {header for header, count in Counter(headers).items() if count > 1 and header}, ""
    above = [text_of(cell) for cell in head[top - 1]] if top and repeated else []
    for place, header in enumerate(headers):
        over = above[place] if place < len(above) else ""
        group = over or group
        headers[place] = f"{group} {header}".strip() if header in repeated else header or over
    return top + 1, headers


def _failed(row: Sequence[Cell]) -> bool:
    """Whether a row's words are those of a simulation that went wrong, and so no headers."""
    words = [text for cell in row if (text := text_of(cell)) and not is_number(cell)]
    errors = [text for text in words if text[0] == "#" or cells.is_missing(text) or " formula " in text]
    return 2 * len(errors) > len(words)


def _joined(source: str, title: str, headers: Sequence[str], blocks: Iterable[_Block]) -> NumberSheet:
    lines, parts = zip(*blocks, strict=True)
    columns: list[Column] = []
    for place, header in enumerate(headers):
        values = np.concatenate([part[place][0] for part in parts])
        texts = {line: text for part in parts for line, text in part[place][1].items()}
        if texts or np.isfinite(values).any():
            columns.append(Column(header or (f"column {place + 1}" if columns else ROW_NAMES), values, texts))
    if not columns:
        raise InputError("found no rows of numbers under the headers. Give one row for each simulation.")
    return NumberSheet(source, title, columns, np.concatenate(lines))
