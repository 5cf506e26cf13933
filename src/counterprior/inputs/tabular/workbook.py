"""Rows of cells from one sheet of an Excel or OpenDocument workbook."""

import html
import io
import re
import zipfile
import zlib
from collections.abc import Collection

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.tabular.cells import Cell, as_cell
from counterprior.inputs.tabular.grid import Grid, find_header
from counterprior.limits import TABLE_BYTES, TABLE_CELLS, require_within
from counterprior.options import quoted

# A cell that holds an error, or a formula that has never been calculated.
_BROKEN = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?:[^>]* t="e"[^>/]*>(?:<f[^<]*(?:</f>)?)?<v>([^<]*)'
    rb'|(?![^>]* t="str")[^>/]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)


def read_workbook(data: bytes, sheet: str | None, wanted: Collection[str]) -> Grid:
    """The named sheet, or else the only visible one that holds a table."""
    filled = [grid for grid in read_sheets(data, sheet) if grid.rows]
    tables = [grid for grid in filled if find_header(grid.rows, wanted)[1] > 1] or filled
    if not tables:
        raise InputError("the sheet is empty. Choose one that holds the table.")
    if len(tables) > 1:
        raise Ambiguous(
            "several sheets hold tables. Which is to be read?",
            {f'"{grid.sheet}"': f"--sheet {quoted(str(grid.sheet))}" for grid in tables},
        )
    return tables[0]


def read_sheets(data: bytes, sheet: str | None) -> list[Grid]:
    """The named sheet, or else every visible one."""
    try:
        parts = _worksheets(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [_read_sheet(book, name, parts.get(name, b"")) for name in _candidates(book, sheet)]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"this workbook cannot be opened ({error}). Save it again as .xlsx, without a password, or as CSV."
        ) from None


def _candidates(book: CalamineWorkbook, sheet: str | None) -> list[str]:
    sheets = [item for item in book.sheets_metadata if item.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return [item.name for item in sheets if item.visible == SheetVisibleEnum.Visible]
    names = [item.name for item in sheets]
    if found := [name for name in names if name.strip().casefold() == sheet.strip().casefold()]:
        return found[:1]
    raise InputError(f'there is no sheet "{sheet}". {suggestion(sheet, names)}')


def _read_sheet(book: CalamineWorkbook, name: str, xml: bytes) -> Grid:
    # Calamine fills the whole rectangle, so one stray cell in a far corner would exhaust memory.
    if places := re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', xml):
        width = max(map(_column_index, {letters for letters, _ in places})) + 1
        require_within(width * int(places[-1][1]), TABLE_CELLS, "cells")
    values = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    rows: list[list[Cell]] = [[as_cell(value) for value in row] for row in values]
    # Calamine gives these as empty cells, which would pass for missing outcomes.
    if b't="e"' in xml or b"<f" in xml:
        for letters, number, error in _BROKEN.findall(xml):
            row, column = int(number) - 1, _column_index(letters)
            if 0 <= row < len(rows) and column < len(rows[row]):
                rows[row][column] = error.decode(errors="replace") or "a formula with no saved value"
    return Grid(list(rows), range(1, len(rows) + 1), sheet=name)


def _worksheets(data: bytes) -> dict[str, bytes]:
    """The XML of each sheet of an .xlsx file, by name; nothing for the other formats."""
    if not data.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_within(sum(item.file_size for item in archive.infolist()), TABLE_BYTES, "bytes, unpacked")
        paths = set(archive.namelist())

        def elements(path: str, tag: str) -> list[dict[str, str]]:
            text = archive.read(path).decode(errors="replace") if path in paths else ""
            return [
                dict(re.findall(r'(\w+)="([^"]*)"', item)) for item in re.findall(rf"<{tag} [^>]*>", text)
            ]

        targets = {
            item.get("Id"): "xl/" + item.get("Target", "").removeprefix("/xl/")
            for item in elements("xl/_rels/workbook.xml.rels", "Relationship")
        }
        return {
            html.unescape(item.get("name", "")): archive.read(path)
            for item in elements("xl/workbook.xml", "sheet")
            if (path := targets.get(item.get("id"), "")) in paths
        }


def _column_index(letters: bytes) -> int:
    index = 0
    for letter in letters:
        index = 26 * index + letter - ord("A") + 1
    return index - 1
