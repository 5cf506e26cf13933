"""One reader for every table: CSV, TSV, Excel and data frames become named columns that know their origin."""

import csv
import hashlib
import io
import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.inputs.measures import find_measure
from counterprior.inputs.selection import Selection, filled_down, select_rows
from counterprior.inputs.tabular import cells, data_files
from counterprior.inputs.tabular.cells import Cell, text_of
from counterprior.inputs.tabular.delimited import read_delimited
from counterprior.inputs.tabular.frames import read_frame
from counterprior.inputs.tabular.grid import find_body
from counterprior.inputs.tabular.names import LABELS, NAMES, arm_column, key, name_columns, named_arm_column
from counterprior.inputs.tabular.usage import Usage
from counterprior.inputs.text import decode, read_bytes
from counterprior.limits import TABLE_BYTES
from counterprior.options import Where, as_typed

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TABLES = {
    ".zip": "this is an archive. Unpack it and give one table: of a Cochrane data package, the file whose name "
    'ends in "data-rows.csv".',
    ".rm5": "this is a whole review. Export its data and analyses from RevMan as CSV, and give that file.",
}
_STAND_INS = {"arm": "treatment", "treatment": "arm"}


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of cells, found by our name for them or by their own header. Rows count from 0.

    A column counts as used, in the table's rows, once `header`, `where` or a reader of values names it.
    Only such cells go into a report, so find a column with `header` before taking it from `columns`.

    >>> table = read_table({"Trial": ["A", "B"], "Responders": ["1,204", "17"]})
    >>> table.names, table.counts("events").tolist()
    (('study', 'events'), [1204.0, 17.0])
    """

    source: str
    columns: Mapping[str, Sequence[Cell]]  # by header
    headers: Mapping[str, str]  # our name for a column, and its header
    lines: Sequence[int]  # each row's number in the source
    decimal: str | None = "."  # what the format implies where the cells do not say
    notes: list[str] = field(default_factory=list)
    rivals: Mapping[str, str] = field(default_factory=dict)  # a second header with as good a claim to a name
    file_digest: str | None = None

    measure: str | None = None  # where the table itself names one
    usage: Usage = field(default_factory=Usage)
    stated: Collection[str] = ()  # the names whose columns the user pointed out
    selection: Selection | None = None  # where only some of the source's rows were kept

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> tuple[str, ...]:
        """Every column, by our name where it has one."""
        ours = {header: name for name, header in self.headers.items()}
        return tuple(ours.get(header, header) for header in self.columns)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file, or of a frame written as CSV."""
        return self.file_digest or hashlib.sha256(self.to_csv().encode()).hexdigest()

    def has(self, name: str) -> bool:
        if (header := self._find(name)) is not None:
            self.usage.sought.add(header)
        return header is not None

    def header(self, name: str) -> str:
        """The header of a column that must be there."""
        if name in self.rivals:
            both = self.headers[name], self.rivals[name]
            raise Ambiguous(
                f'{self.source}: both "{both[0]}" and "{both[1]}" could be the column {name}.',
                {f'"{header}"': column_option({name: header}) for header in both},
            )
        if (header := self._find(name)) is not None:
            self.usage.record(header, self.lines)
            return header
        if name not in NAMES:
            raise InputError(f'{self.source}: there is no column "{name}". {suggestion(name, self.columns)}')
        raise InputError(f'{self.source}: there is no column "{name}". {self.advice(name)}')

    def advice(self, name: str) -> str:
        """The headers that were found, and how to say that one of them is the column `name`."""
        found = ", ".join(f'"{header}"' for header in list(self.columns)[:20])
        return f"Its headers are {found}. Rename one, or say which is which, as in {how_to_name(name)}."

    def where(self, row: int, name: str | None = None) -> str:
        """The place of a row or a cell, for a message."""
        if name is None:
            return f"{self.source}, row {self.lines[row]}"
        header = self._find(name) or name
        self.usage.record(header, self.lines)
        return f'{self.source}, row {self.lines[row]}, column "{header}"'

    def is_numeric(self, name: str) -> bool:
        """Whether a column has numbers, and nothing else but missing values."""
        return _is_numeric(self.columns[self.header(name)], share=1)

    def numbers(self, name: str, allow_missing: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers, with NaN for the missing where those are allowed."""
        return self._numbers(name, allow_missing, whole=False)

    def counts(self, name: str, allow_missing: bool = False) -> NDArray[np.float64]:
        """A column of whole numbers, none negative."""
        values = self._numbers(name, allow_missing, whole=True)
        rounded = np.round(values)  # a spreadsheet's formula may leave 12.000000000000002
        for row in np.flatnonzero((values < 0) | (np.abs(values - rounded) > 1e-9) | (values > 2**53))[:1]:
            raise InputError(
                f"{self._whose(row, name)}: {values[row]:g} is not a count. Give a whole number, 0 or more."
            )
        return rounded

    def labels(self, name: str, allow_missing: bool = False) -> list[str]:
        """A column of text. Labels that differ only in case or spacing take their commonest spelling."""
        header = self.header(name)
        column = self.columns[header]
        spellings: dict[str, Counter[str]] = {}
        keys = {}
        for cell, count in Counter(column).items():
            keys[cell] = cells.label_key(text := text_of(cell))
            spellings.setdefault(keys[cell], Counter())[text] += count
        chosen = {folded: max(texts, key=texts.__getitem__) for folded, texts in spellings.items()}
        for folded, texts in spellings.items():
            if len(texts) > 1:
                listed = " and ".join(f'"{text}"' for text in texts)
                note = f'{listed} differ only in case, spacing or punctuation, and were read as "{chosen[folded]}".'
                if not self._names_the_design(header):
                    note = f'Labels under "{header}" that differ only in case, spacing or punctuation were read as one.'
                self.notes.extend([] if note in self.notes else [note])
        labels = [chosen[keys[cell]] for cell in column]
        if "" in chosen and not allow_missing:
            hint = (
                ""
                if self.file_digest
                else ' (pandas reads "NA" and "None" as empty unless keep_default_na=False)'
            )
            raise InputError(f"{self.where(labels.index(''), name)}: the label is empty. Fill it in{hint}.")
        return labels

    def select(self, rows: Iterable[int]) -> "Table":
        """The given rows, in the given order."""
        kept = list(rows)
        columns = {header: [column[row] for row in kept] for header, column in self.columns.items()}
        lines = [self.lines[row] for row in kept]
        return replace(
            self, columns=columns, lines=lines, decimal=self._table_decimal, notes=list(self.notes)
        )

    def to_csv(self) -> str:
        """Clean CSV text, under the same headers, that reads back as the same table."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(_inert, self.columns))
        untracked = replace(self, usage=Usage())  # to copy a cell is not to use it
        writer.writerows(zip(*map(untracked._clean, self.names, self.columns), strict=True))
        return text.getvalue()

    def _names_the_design(self, header: str) -> bool:
        """Whether a column names studies, arms or stages, which a note may quote. Any other may hold IDs."""
        name = self.names[list(self.columns).index(header)]
        return (name in LABELS and name != "cluster") or arm_column(header) is not None

    def _find(self, name: str) -> str | None:
        if header := self.headers.get(name) or self.headers.get(_STAND_INS.get(name, "")):
            return header
        if name in self.columns:
            return name
        found = [header for header in self.columns if key(header) == key(name)]
        return found[0] if found and (name not in NAMES or found[0] not in self.headers.values()) else None

    def _whose(self, row: int, name: str) -> str:
        study = text_of(self.columns[self.headers["study"]][row]) if "study" in self.headers else ""
        return self.where(row, name) + (f' (study "{study}")' if study else "")

    def _numbers(self, name: str, allow_missing: bool, whole: bool) -> NDArray[np.float64]:
        self.usage.numeric.add(header := self.header(name))
        values = np.array(self._parsed(self.columns[header], name, whole))
        for row in [] if allow_missing else np.flatnonzero(np.isnan(values))[:1]:
            raise InputError(
                f"{self._whose(row, name)}: the number is missing. Fill it in, or remove the row."
            )
        return values

    def _parsed(self, column: Sequence[Cell], name: str, whole: bool) -> list[float]:
        if truths := cells.truth_values(column):
            return truths
        decimal = self._decimal(column, whole)
        if decimal == "." and (plain := cells.plain_numbers(column)) is not None:
            return plain
        known: dict[Cell, float] = {}
        for cell in dict.fromkeys(column):
            try:
                known[cell] = cells.number_of(cell, decimal)
            except InputError as error:
                raise InputError(f"{self._whose(column.index(cell), name)}: {error}") from None
        return [known[cell] for cell in column]

    def _decimal(self, column: Sequence[Cell], whole: bool) -> str | None:
        """The decimal mark of a column: by its own cells, else the table's, else the format's."""
        if marks := cells.decimal_marks(column):
            return marks.pop() if len(marks) == 1 else None
        if whole and self._table_decimal is None:
            # Among counts a lone mark parts thousands, unless every count is padded with it: 12.000, 7.000.
            texts = [
                text_of(cell) for cell in set(column) if isinstance(cell, str) and not cells.is_missing(cell)
            ]
            used = {mark for mark in ".," for text in texts if mark in text}
            if len(used) == 1:
                mark = used.pop()
                return mark if all(text.endswith(f"{mark}000") for text in texts) else ".,".replace(mark, "")
        return self._table_decimal

    @cached_property
    def _table_decimal(self) -> str | None:
        labels = {self.headers.get(name) for name in LABELS}
        marks = set().union(
            *(cells.decimal_marks(self.columns[name]) for name in self.columns.keys() - labels)
        )
        return self.decimal if not marks else marks.pop() if len(marks) == 1 else None

    def _clean(self, name: str, header: str) -> list[str]:
        column = self.columns[header]
        if name not in LABELS and _is_numeric(column, share=1):
            whole = (arm_column(header) or [name])[0] in ("events", "n")
            try:
                values = self._parsed(column, header, whole)
            except InputError:  # ambiguous, in a column that nothing has needed
                pass
            else:  # text that is plain already stays, for it may be a code: 001
                plain = isinstance(column[0], str) and cells.plain_numbers(column) == values
                return [text_of(cell) for cell in (column if plain else values)]
        texts = {cell: _inert(text_of(cell)) for cell in set(column)}
        return [texts[cell] for cell in column]


class StoredTables(ABC):
    """Tables that are held in place of their file."""

    @abstractmethod
    def table(self, sheet: str | None, wanted: set[str]) -> Table:
        """The table of a sheet, before its columns are given our names."""


@runtime_checkable
class _Tracked(Protocol):
    """An input that keeps the tables read from it, by sheet, as `files.Source` does."""

    content: Any
    tables: dict[str | None, Table]


def column_option(headers: Mapping[str, str]) -> str:
    """The options that give each of our names its header."""
    return " ".join(as_typed("--column", *pair) for pair in headers.items())


def how_to_name(name: str) -> str:
    """A table may be named in three places, and each has its own way to point at a column."""
    in_toml = f'"{name}"' if " " in name else name
    return (
        f'--column "{name} = HEADER"; in an analysis file, columns = {{{in_toml} = "HEADER"}}; or in a prior such '
        f"as historical(), columns={{'{name}': 'HEADER'}}"
    )


def read_table(
    source: object,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    where: Where | None = None,
) -> Table:
    """Read a file, a pandas or polars frame, or a mapping of columns.

    `columns` maps our names to headers that we would not recognise; `sheet` chooses in a workbook; `where`
    keeps the rows that have a value, or any of a list of values, in each of some columns.
    """
    chosen = columns or {}
    if isinstance(source, Table) and not chosen and not where:
        return source
    # A data frame may have columns called content and tables, but it is no path.
    tracked = source if isinstance(source, os.PathLike) and isinstance(source, _Tracked) else None
    wanted = {key(word) for pair in chosen.items() for word in pair}
    content = tracked.content if tracked else source
    table = _unnamed(content, sheet, wanted)
    if tracked:
        table = replace(table, usage=tracked.tables[sheet].usage if sheet in tracked.tables else Usage())
    table, chosen = _by_our_names(table, chosen)
    whole = table = _named(table, chosen)
    if where:
        whole, table = _narrowed(whole, where, stored=isinstance(content, StoredTables))
        table = _named(table, chosen)  # what a column holds may differ between outcomes
    headers = table.headers
    table.usage.sought.update(headers[name] for pair in chosen.items() for name in pair if name in headers)
    untracked = replace(table, usage=Usage())
    for name in LABELS:
        if name in headers and name not in table.rivals:
            untracked.labels(name, allow_missing=True)  # so that the notes are complete from the start
    if tracked:
        tracked.tables[sheet] = replace(whole, headers=headers, rivals=table.rivals)
    return table


def read_further_table(source: object) -> Table:
    """A table beside the main one. `sheet` chooses only the main one's, so it must not be advised."""
    try:
        return read_table(source)
    except Ambiguous as error:
        if not any(answer.startswith("--sheet") for answer in error.readings.values()):
            raise
        raise Ambiguous(error.question, dict.fromkeys(error.readings, "it as a file of its own")) from None


def _by_our_names(table: Table, chosen: Mapping[str, str]) -> tuple[Table, Mapping[str, str]]:
    """Take any header that we know for the column's name, and with "HR" or "logOR" the measure too."""
    ours: dict[str, str] = {}
    for name, header in chosen.items():
        backwards = header in NAMES and key(name) in map(key, table.columns)
        if name not in NAMES and not backwards and not named_arm_column(name):
            known = list(name_columns([name], {}, lambda _: True)[0])
            # Another level, as in "Lower 90% CI", is read from the table's own header alone.
            if known and not re.search(r"\d", name.replace("95", "")) and known[0] not in {*chosen, *ours}:
                measure = find_measure(re.sub(r"(?i)^(?:log|ln)\W*", "", name))
                if measure and known[0] in ("y", "estimate"):
                    table = replace(table, measure=measure)
                name = known[0]
        ours[name] = header
    return table, ours


def _named(table: Table, chosen: Mapping[str, str]) -> Table:
    choosing = table.selection.headers if table.selection else ()
    with located(table.source):
        headers, rivals = name_columns(
            list(table.columns),
            chosen,
            lambda header: header not in choosing and _may_be_outcome(header, table.columns[header][:5000]),
        )
    stated = [name if name in headers else header for name, header in chosen.items()]  # either way round
    return replace(table, headers=headers, rivals=rivals, stated=stated)


def _narrowed(table: Table, where: Where, stored: bool) -> tuple[Table, Table]:
    """The whole table, and its matching rows. A study's name may stand in a row that is not kept."""
    study, given = table.headers.get("study", ""), table.columns
    if study:
        table = replace(table, columns={**given, study: filled_down(given[study])})
    with located(table.source):
        selection = select_rows(table.columns, table.headers, table.lines, where, stored)
    kept = replace(table.select(selection.rows), selection=selection)
    if study and any(table.columns[study][row] != given[study][row] for row in selection.rows):
        kept.notes.append(f"{table.source}: rows that name no study were taken to belong to the study above.")
    table.usage.choosing.update(selection.headers)
    for header in selection.headers:
        table.usage.record(header, kept.lines)
    return table, kept


def _unnamed(content: object, sheet: str | None, wanted: set[str]) -> Table:
    match content:
        case Table():
            return content
        case StoredTables():
            return content.table(sheet, wanted)
        case str() | os.PathLike():
            path = Path(content)
            if path.suffix.lower() in data_files.SUFFIXES:
                return _read_dataset(path, sheet)
            return read_table_bytes(read_bytes(path, TABLE_BYTES), path.name, sheet, wanted)
    with located("the data frame"):
        body = read_frame(content)
    return Table("the data frame", body.columns, {}, body.lines)


def _read_dataset(path: Path, sheet: str | None) -> Table:
    data = read_bytes(path, TABLE_BYTES)
    source, body = data_files.read_dataset(path, data, sheet)
    return Table(
        source, body.columns, {}, body.lines, ".", body.notes, file_digest=hashlib.sha256(data).hexdigest()
    )


def read_table_bytes(data: bytes, name: str, sheet: str | None, wanted: set[str]) -> Table:
    """The table in a file's bytes, before its columns are given our names. `wanted` are headers to expect."""
    with located(name):
        if reason := _NOT_TABLES.get(Path(name).suffix.lower()):
            raise InputError(reason)
        if data.startswith(_WORKBOOK_SIGNATURES):
            from counterprior.inputs.tabular.workbook import read_workbook

            grid = read_workbook(data, sheet, wanted)
        else:
            grid = read_delimited(decode(data), wanted)
    source = name if grid.sheet is None else f'{name}, sheet "{grid.sheet}"'
    with located(source):
        body = find_body(grid, wanted)
    notes = [f"{source}: {note}" for note in body.notes]
    digest = hashlib.sha256(data).hexdigest()
    return Table(source, body.columns, {}, body.lines, body.decimal, notes, file_digest=digest)


def _is_numeric(column: Sequence[Cell], share: float) -> bool:
    if cells.plain_numbers(column) is not None:
        return True
    present = [cell for cell in set(column) if not cells.is_missing(cell)]
    return bool(present) and sum(map(cells.is_number, present)) >= share * len(present)


def _may_be_outcome(header: str, column: Sequence[Cell]) -> bool:
    if re.fullmatch(r"enrolled|evaluable|randomi[sz]ed|analy[sz]ed", key(header)):
        # A count of patients, unless it is each patient's yes or no.
        return _is_numeric(column, share=0.5) and not set(map(text_of, column)) <= {"0", "1", ""}
    return _is_numeric(column, share=0.5) or cells.truth_values(column) is not None


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula; the reader takes the apostrophe off again."""
    return f"'{text}" if re.match(r"[-=+@]", text) else text
