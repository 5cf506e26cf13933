"""One table of a SAS, Stata, SPSS or R file, as its reader builds it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from counterprior.inputs.tabular.cells import Cell, text_of
from counterprior.inputs.tabular.grid import distinct_header
from counterprior.inputs.tabular.labels import with_labels
from counterprior.limits import TABLE_CELLS, TABLE_COLUMNS, TABLE_ROWS, require_within


@dataclass
class Dataset:
    """One table of a data file."""

    columns: dict[str, Sequence[Cell]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    blanked: dict[str, list[str]] = field(default_factory=dict)  # by header, labels that were read as missing

    def add(self, header: str, cells: Sequence[Cell], labels: Mapping[Cell, str] | None = None) -> None:
        if labels:
            cells, blank = with_labels(cells, labels)
            self.blanked |= {header: blank} if blank else {}
        self.columns[distinct_header(text_of(header), self.columns)] = cells

    @property
    def warnings(self) -> list[str]:
        if not self.blanked:
            return self.notes
        label = next(iter(self.blanked.values()))[0]
        return [
            *self.notes,
            f'Numbers with a label such as "{label}" were read as missing, in {quoted(list(self.blanked))}.',
        ]


# Each table of a file, by name, to be read only if it is chosen.
Contents = Mapping[str, Callable[[], Dataset]]


def require_size(rows: int, columns: int) -> None:
    require_within(rows, TABLE_ROWS, "rows")
    require_within(columns, TABLE_COLUMNS, "columns")
    require_within(rows * columns, TABLE_CELLS, "cells")


def quoted(headers: Sequence[str]) -> str:
    """The first few headers, for a note."""
    return ", ".join(f'"{header}"' for header in headers[:5]) + (" and others" if headers[5:] else "")
