"""Rows of cells from text whose columns are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from itertools import islice

from counterprior.errors import InputError
from counterprior.inputs.dialect import SEPARATORS, has_row_names
from counterprior.inputs.tabular.cells import Cell
from counterprior.inputs.tabular.grid import HEAD, Grid, find_header
from counterprior.limits import TABLE_ROWS, require_within

COMMENT = "#"  # the header of the column that holds what follows # in each row of a space-separated file


def read_delimited(text: str, wanted: Collection[str]) -> Grid:
    """Split text at the separator that gives the most known headers, and then the most rows as wide as those."""
    require_within(max(text.count("\n"), text.count("\r")), TABLE_ROWS, "rows")
    head = "".join(islice(io.StringIO(text[:200_000], newline=""), HEAD))

    def merit(separator: str) -> tuple[bool, int, int]:
        try:
            rows = _split(head, separator, strict=False).rows
        except InputError:
            return False, 0, 0
        top, known = find_header(rows, wanted)
        width = len(rows[top]) if rows else 0
        spaces = separator == " "  # a last resort: titles and headers have spaces of their own
        even = sum(len(row) == width for row in rows[top:])
        plausible = width > 1 + spaces and (not spaces or (known > 1 and 2 * even > len(rows) - top))
        return plausible or (spaces and known > 2 and "," not in head), known, even

    separator = max((separator for separator in SEPARATORS if separator in head), key=merit, default=",")
    if not merit(separator)[0]:
        separator = ","
    grid = _split(text, separator, strict=True)
    if separator == " ":
        _square_up(grid, find_header(grid.rows, wanted)[0])
    return grid


def _split(text: str, separator: str, *, strict: bool) -> Grid:
    rows: list[Sequence[Cell]] = []
    if separator == " ":
        for line in text.splitlines():
            words = re.findall(r'"[^"]*"|#.*|\S+', line)
            comment = words.pop() if words and words[-1].startswith("#") else ""
            rows.append([*(word.strip('"') for word in words), comment.lstrip("# \t") if words else comment])
        return Grid(rows, range(1, len(rows) + 1))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error:
        raise InputError(
            f"a cell near line {reader.line_num} does not end. Look for a stray quote."
        ) from None
    if strict and reader.line_num > len(rows):
        _refuse_swallowed_rows(rows, separator)
    in_doubt = separator == ";" or (separator != "," and re.search(r"\d,\d", text))
    return Grid(rows, range(1, len(rows) + 1), None if in_doubt else ".")


def _refuse_swallowed_rows(rows: list[Sequence[Cell]], separator: str) -> None:
    """An unclosed quote takes the following rows into one cell, and would lose them without a word."""
    least = max(max(map(len, rows)) - 1, 1)
    for number, row in enumerate(rows, start=1):
        for cell in map(str, row):
            lines = cell.splitlines()
            if len(lines) > 1 and any(
                line.count(separator) >= least and re.search(r"\d", line) for line in lines
            ):
                raise InputError(
                    f"row {number} opens a quote that runs on into the next rows. Close or remove it."
                )


def _square_up(grid: Grid, top: int) -> None:
    """With spaces between cells nothing marks an empty one, so a short row cannot be read."""
    header = [*grid.rows[top][:-1], COMMENT]
    body = [index for index in range(top + 1, len(grid.rows)) if len(grid.rows[index]) > 2]
    if has_row_names(len(header), (len(grid.rows[index]) for index in body)):
        header.insert(0, "")
    grid.rows[top] = header
    for index in body:
        if len(grid.rows[index]) != len(header):
            raise InputError(
                f"row {grid.lines[index]} has {len(grid.rows[index]) - 1} cells, but the header has "
                f"{len(header) - 1}. Write NA in empty cells, and put quotes round labels that have spaces."
            )
    if not any(grid.rows[index][-1] for index in body):
        header[-1] = ""
