"""Rows as CSV and Excel files, in which numbers stay numbers and text never becomes a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import Any

from counterprior import progress
from counterprior.errors import InputError
from counterprior.findings import Row
from counterprior.report.format import printable

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384


@dataclass(frozen=True)
class Sheet:
    """A header and its rows, of Python's own numbers, texts, truth values and None."""

    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Sheet":
        columns = list(dict.fromkeys(column for row in rows for column in row))
        return cls(columns, ([row.get(column) for column in columns] for row in rows))


def csv_bytes(sheet: Sheet) -> bytes:
    """UTF-8 with the mark by which Excel knows it. Text that could run gets a leading apostrophe."""

    def field(value: Any) -> Any:
        value = _storable(value)
        runs = isinstance(value, str) and value != "-Inf" and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if runs else value

    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(field, row) for row in chain([sheet.columns], sheet.rows))
    return text.getvalue().encode("utf-8-sig")


def xlsx_bytes(sheets: Mapping[str, Sheet]) -> bytes:
    """A workbook. Names are shortened and numbered where Excel would refuse them."""
    import xlsxwriter

    content = io.BytesIO()
    # XlsxWriter leaves its temporary files behind when it fails, so they get a folder of their own.
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        bold = book.add_format({"bold": True, "bottom": 1})
        wrapping = book.add_format({"text_wrap": True, "valign": "top"})
        for name, sheet in zip(_sheet_names(sheets), sheets.values(), strict=True):
            _fill(book.add_worksheet(name), sheet, bold, wrapping)
    return content.getvalue()


def _fill(page: Any, sheet: Sheet, bold: Any, wrapping: Any) -> None:
    rows = iter(sheet.rows)
    first = list(islice(rows, 200))
    for index, column in enumerate(zip(sheet.columns, *first, strict=True)):
        longest = max(len(value) if isinstance(value, str) else 10 for value in column)
        page.set_column(index, index, min(longest + 2, 90), wrapping if longest > 88 else None)
    page.freeze_panes(1, 0)
    for line, row in enumerate(chain([sheet.columns], first, rows)):
        if not line % 5000:
            progress.report(f'Writing the sheet "{page.name}"')
        if line >= _EXCEL_ROWS or len(row) > _EXCEL_COLUMNS:
            raise InputError(
                f'the table "{page.name}" does not fit in the {_EXCEL_ROWS:,} rows and '
                f"{_EXCEL_COLUMNS:,} columns of an Excel sheet. Save it as CSV."
            )
        for index, value in enumerate(map(_storable, row)):
            if isinstance(value, str):
                _write_text(page, line, index, value, None if line else bold)
            elif isinstance(value, bool):
                page.write_boolean(line, index, value)
            elif value is not None:
                page.write_number(line, index, value)


def _write_text(page: Any, line: int, index: int, text: str, style: Any) -> None:
    # XlsxWriter takes text in <r> tags for its own rich-text markup, and would not escape it.
    if text.startswith("<r>") and text.endswith("</r>"):
        text += " "
    page.write_string(line, index, text, style)


def _storable(value: Any) -> Any:
    if isinstance(value, float):
        return (
            value if math.isfinite(value) else None if math.isnan(value) else "Inf" if value > 0 else "-Inf"
        )
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False)
    return printable(value) if isinstance(value, str) else value


def _sheet_names(wanted: Iterable[str]) -> list[str]:
    """Excel allows 31 characters, bans a few, ignores case, and keeps "History" for itself."""
    names: dict[str, str] = {"history": ""}
    for title in wanted:
        name = stem = re.sub(r"[\[\]:*?/\\\s]", " ", printable(title))[:31].strip("' ") or "Sheet"
        copy = 1
        while name.lower() in names:
            copy += 1
            name = f"{stem[:25]} ({copy})"
        names[name.lower()] = name
    return list(names.values())[1:]
