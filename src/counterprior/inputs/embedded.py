"""Tables as a report holds them: only the cells that were used."""

import csv
import io
from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Any

from counterprior.errors import InputError
from counterprior.inputs.table import StoredTables, Table, read_table_bytes
from counterprior.inputs.tabular.cells import is_number, number_of, text_of
from counterprior.inputs.tabular.names import LABELS, arm_column


def used_part(table: Table, *, patients: bool = False, keep: Set[str] = frozenset()) -> Table:
    """The cells that were read, under their own headers and row numbers.

    A row in which only a study or an arm was looked up was passed over, and is left out. A column that was
    only looked for keeps its header. Of `patients`, the only labels kept are those of the design, and
    those under the headers in `keep`: no IDs.
    """
    usage, names = table.usage, dict(zip(table.columns, table.names, strict=True))
    read = {header: usage.lines(header) for header in table.columns}
    lines = set().union(*(read[header] for header, name in names.items() if name not in LABELS))
    replaced = {None, *map(arm_column, table.stated)}  # by columns that the user pointed out
    for header, name in names.items():
        if arm_column(header) not in replaced or name == "n":  # layouts move these about as they stand
            read[header] = lines
        elif patients and name not in LABELS and header not in usage.numeric | usage.choosing | keep:
            del read[header]
    kept = table.select(row for row, line in enumerate(table.lines) if line in lines)
    columns = {
        header: [cell if line in read[header] else "" for line, cell in zip(kept.lines, cells, strict=True)]
        for header, cells in kept.columns.items()
        if header in read and (read[header] or header in usage.sought)
    }
    headers = {name: header for name, header in table.headers.items() if header in columns}
    return replace(kept, columns=columns, headers=headers, rivals={})


def holds_patients(table: Table) -> bool:
    """Whether a table that is laid out as studies or arms has one patient in most of its rows."""
    sizes = table.columns.get(table.headers.get("n", ""), [])
    return 2 * sum(is_number(size) and number_of(size, ".") == 1 for size in sizes) > len(table)


def embed(tables: dict[str | None, Table]) -> dict[str, Any]:
    """The entries of a file's record that `Embedded` reads. Sheets that were named go under `sheets`."""
    parts = {sheet: used_part(table) for sheet, table in tables.items()}
    entries = {
        sheet: {"source": part.source, "lines": list(part.lines), "text": part.to_csv()}
        for sheet, part in parts.items()
    }
    record = entries.pop(None, {})
    return record | ({"sheets": entries} if entries else {})


@dataclass(frozen=True)
class Embedded(StoredTables):
    """Stands in for the file `name`, from its record in a report."""

    name: str
    record: dict[str, Any]

    def table(self, sheet: str | None, wanted: set[str]) -> Table:
        try:
            entry = self.record.get("sheets", {}).get(sheet, self.record)
            if "lines" not in entry:  # the whole of a text file
                return read_table_bytes(entry["text"].encode("utf-8-sig"), self.name, sheet, wanted)
            headers, *rows = csv.reader(io.StringIO(entry["text"], newline=""))
            lines = [int(line) for line, _ in zip(entry["lines"], rows, strict=True)]
            columns = dict(zip(map(text_of, headers), zip(*rows, strict=True), strict=True))
            return Table(str(entry["source"]), columns, {}, lines, file_digest=self.record.get("sha256"))
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, csv.Error):
            raise InputError(f"its record of {self.name} is damaged.") from None
