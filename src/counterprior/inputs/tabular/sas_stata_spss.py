"""SAS, Stata and SPSS files, through pyreadstat. Values that they declare missing come as empty cells."""

import io
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from counterprior.errors import InputError, located
from counterprior.inputs.tabular.cells import Cell, as_cell
from counterprior.inputs.tabular.dataset import Contents, Dataset, quoted, require_size
from counterprior.inputs.text import read_bytes
from counterprior.limits import TABLE_BYTES, TABLE_CELLS, TABLE_ROWS

_READERS: dict[str, Any] = {
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
}
_CHILD = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _serve; _serve()"
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")
_RECORD = 80  # bytes in each line of a transport file
# SAS's own formats, which need no catalogue.
_BUILT_IN = (
    r"|\$(?:CHAR|F|UPCASE)?|BESTD?|BESTX|[DEFZ]|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|PVALUE|NUMX|NL.*|[BE]8601.*|IS8601.*"
    r"|.*(?:DATE|TIME|YY|YEAR).*|HHMM|MMSS|HOUR|TOD|MONTH|MONNAME|DAY|WEEKDAY|WEEKDATX|WORDDATX"
)


def datasets_in(path: Path, data: bytes) -> Contents:
    suffix = path.suffix.lower()
    if suffix == ".sas7bcat":
        raise InputError("this is a catalogue of labels. Give the .sas7bdat file, with this one beside it.")
    if suffix == ".xpt" and data.startswith(b"**COMPRESSED**"):
        raise InputError("PROC CPORT wrote this, and only SAS can read it. Give the .sas7bdat file.")
    # The library would give the rows or the labels that are left, without a word.
    cut_dta = data.startswith(b"<stata_dta>") and b"</stata_dta>" not in data[-_RECORD:]
    if cut_dta or (suffix == ".xpt" and len(data) % _RECORD):
        raise InputError("this file is cut short or damaged. Copy or save it again.")
    if suffix in (".sav", ".zsav"):
        return {"": partial(_read_apart, suffix, data)}
    members = _members(data) if suffix == ".xpt" else {}
    return {name: partial(_read, path, part) for name, part in (members or {"": data}).items()}


def _members(data: bytes) -> dict[str, bytes]:
    """Each data set of a transport file as a file of its own. The library would read a second as rows of the first."""
    starts = [found.start() for found in _MEMBER.finditer(data) if found.start() % _RECORD == 0]
    members = {}
    for start, end in zip(starts, [*starts[1:], len(data)], strict=False):
        name = data[start + 2 * _RECORD + 8 :][: 32 if b"MEMBV8" in data[start : start + _RECORD] else 8]
        members[name.decode("ascii", "replace").strip()] = data[: starts[0]] + data[start:end]
    return members


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
        LookupError,
    ) as error:
        raise InputError(
            f"this file cannot be read ({error}). Save it again, without a password, or as CSV."
        ) from None


def _read_apart(suffix: str, data: bytes) -> Dataset:
    """Read in a process of its own, since some damage to an SPSS file crashes the library."""
    child = subprocess.run(
        [sys.executable, "-c", _CHILD, suffix, *map(str, sys.path)],
        input=data,
        capture_output=True,
        check=False,
    )
    if child.returncode:
        raise InputError("this file is damaged, and cannot be read. Save it again, or as CSV.")
    found: Dataset | InputError = pickle.loads(child.stdout)
    if isinstance(found, InputError):
        raise found
    return found


def _serve() -> None:
    """The other end of `_read_apart`."""
    try:
        pickle.dump(_read(Path(f"data{sys.argv[1]}"), sys.stdin.buffer.read()), sys.stdout.buffer)
    except InputError as error:
        pickle.dump(error, sys.stdout.buffer)


def _read(path: Path, data: bytes) -> Dataset:
    suffix = path.suffix.lower()

    def parse(**options: Any) -> Any:
        read = partial(_READERS[suffix], output_format="dict", **options)
        try:
            return read(io.BytesIO(data))
        except UnicodeDecodeError:  # a transport file does not name its encoding
            return read(io.BytesIO(data), **({} if suffix == ".por" else {"encoding": "WINDOWS-1252"}))

    with _damage_explained():
        about = parse(metadataonly=True)[1]
        width = max(about.number_columns, 1)
        require_size(about.number_rows or 0, width)
        # Some formats do not say how long they are.
        columns, about = parse(row_limit=min(TABLE_ROWS, TABLE_CELLS // width) + 1)
    require_size(max(map(len, columns.values()), default=0), width)
    dataset = Dataset()
    labels = about.variable_value_labels
    if suffix in (".sas7bdat", ".xpt"):
        labels = _sas_labels(path, about.original_variable_types, dataset.notes)
    for header, values in columns.items():
        if about.readstat_variable_types[header] == "float":  # Stata's 0.1 is not 0.10000000149
            values = [
                value if value is None or not isinstance(value, float) else float(str(np.float32(value)))
                for value in values
            ]
        named = {_cell(code): str(text) for code, text in labels.get(header, {}).items()}
        dataset.add(header, list(map(_cell, values)), named)
    return dataset


def _cell(value: object) -> Cell:
    return float(value) if isinstance(value, int) else as_cell(value)


def _sas_labels(path: Path, formats: Mapping[str, str | None], notes: list[str]) -> dict[str, Any]:
    """The labels of each column, from the catalogue beside the file."""
    wanted = {header: _format_name(each or "") for header, each in formats.items()}
    wanted = {header: name for header, name in wanted.items() if not re.fullmatch(_BUILT_IN, name)}
    known = {}
    if wanted and (catalogue := _catalogue_beside(path)):
        with located(catalogue.name), _damage_explained():
            about = pyreadstat.read_sas7bcat(
                io.BytesIO(read_bytes(catalogue, TABLE_BYTES)), output_format="dict"
            )[1]
        known = {_format_name(name): labels for name, labels in about.value_labels.items()}
        if known.keys() & wanted.values():
            notes.append(f"Its labels were taken from {catalogue.name}.")
    if lacking := [header for header, name in wanted.items() if name not in known]:
        notes.append(
            f"The labels of {quoted(lacking)} were not found, so the codes were read. Put the catalogue beside "
            f"the file, as {path.stem}.sas7bcat or formats.sas7bcat."
        )
    return {header: known[name] for header, name in wanted.items() if name in known}


def _format_name(written: str) -> str:
    """A format without its width: a name cannot end in a digit."""
    return written.upper().rstrip("0123456789.")


def _catalogue_beside(path: Path) -> Path | None:
    found = {each.stem.lower(): each for each in path.parent.iterdir() if each.suffix.lower() == ".sas7bcat"}
    only = next(iter(found.values())) if len(found) == 1 else None
    return found.get(path.stem.lower()) or found.get("formats") or only
