"""Save findings as a report, as tables or as figures. No file of `inputs` is ever replaced."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from counterprior import progress
from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings
from counterprior.report import plot
from counterprior.report.files import check_file, check_folder, explained, write_files
from counterprior.report.spreadsheets import csv_bytes, xlsx_bytes
from counterprior.report.workbook import sheets, table_sheet

SUFFIXES = (".html", ".docx", ".xlsx", ".json")


def check_target(path: str | os.PathLike[str]) -> Path:
    """Refuse a name that `save` could not write to."""
    return check_file(path, SUFFIXES)


def save(findings: Findings, path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Path:
    """Write the kind of file that the name's ending asks for. A failure leaves an existing file as it was."""
    target = check_target(path)
    with explained(target):
        write_files({target: _rendered(findings, target.suffix.lower())}, inputs)
    return target


def save_figures(
    findings: Findings,
    folder: str | os.PathLike[str],
    formats: Iterable[str] = plot.FORMATS,
    inputs: Iterable[Path] = (),
) -> list[Path]:
    """Write every figure of the report in each of the formats: "svg", "pdf" or "png" (at 300 dpi)."""
    wanted = [name.lower().lstrip(".") for name in ([formats] if isinstance(formats, str) else formats)]
    for name in wanted:
        if name not in plot.FORMATS:
            raise InputError(f'Figures cannot be saved as "{name}". {suggestion(name, plot.FORMATS)}')
    place, contents = check_folder(folder), {}
    with explained(place):
        for block in progress.track(plot.figures(findings).values(), "Drawing figures"):
            figure = plot.draw(block)
            for name in wanted:
                contents[file_in(place, block.name, name)] = plot.export(figure, name)
        place.mkdir(parents=True, exist_ok=True)
    return write_files(contents, inputs)


def save_tables(
    findings: Findings, folder: str | os.PathLike[str], inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write each table of the result as a CSV file, at full precision."""
    place = check_folder(folder)
    with explained(place):
        contents = {
            file_in(place, name, "csv"): csv_bytes(table_sheet(findings, name)) for name in findings.tables
        }
    return write_files(contents, inputs)


def file_in(folder: Path, name: str, suffix: str) -> Path:
    """Where the table or figure of this name is saved."""
    stem = re.sub(r"[^\w-]+", "-", name)[:100]
    return folder / f"{stem}.{suffix}"


def _rendered(findings: Findings, suffix: str) -> bytes:
    match suffix:
        case ".html":
            from counterprior.report import html

            return html.render(findings).encode()
        case ".docx":
            from counterprior.report import word

            return word.render(findings)
        case ".xlsx":
            return xlsx_bytes(sheets(findings))
    return json.dumps(findings.as_json(), indent=1, allow_nan=False).encode() + b"\n"
